//! The joint density of two quantities.

use ndarray::{Array2, AsArray, Dimension};

use super::{Kde, REACH};
use crate::histogram::evenly_spaced;
use crate::order::check_mass;
use crate::{Ecdf, Undefined, input};

/// The cells along each side of the grid.
const CELLS: usize = 128;

/// How to estimate a [`DensitySurface`]. Bounds work as in [`Kde`]. The kernel has the correlation of
/// the values, so a narrow ridge stays narrow.
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Kde2d<'a> {
    x: Kde<'a>,
    y: Kde<'a>,
    weights: Option<&'a [f64]>,
}

impl<'a> Kde2d<'a> {
    /// States the support of the first quantity.
    pub fn x_bounds(self, lower: f64, upper: f64) -> Self {
        Self { x: self.x.bounds(lower, upper), ..self }
    }

    /// States the support of the second quantity.
    pub fn y_bounds(self, lower: f64, upper: f64) -> Self {
        Self { y: self.y.bounds(lower, upper), ..self }
    }

    /// Gives each pair a weight, on any scale.
    pub fn weights(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Estimates the density of the pairs `(xᵢ, yᵢ)`.
    ///
    /// # Errors
    ///
    /// As for [`Kde::estimate`], or if the sizes differ.
    pub fn estimate<'b, 'c, D: Dimension, E: Dimension>(
        self,
        x: impl AsArray<'b, f64, D>,
        y: impl AsArray<'c, f64, E>,
    ) -> Result<DensitySurface, Undefined> {
        let (x, y) = (input::finite("x", x.into())?, input::finite("y", y.into())?);
        input::length("values of y", y.len(), x.len())?;
        let place = |margin: Kde<'_>, what, values: &[f64]| {
            let ecdf = Ecdf::new(values, self.weights)?;
            let (span, bandwidth) = margin.place(what, values, &ecdf)?;
            // The normal rule of thumb is 1.06 σ n^(−1/5) on a line, and σ n^(−1/6) in a plane.
            let bandwidth = bandwidth * ecdf.size.powf(1.0 / 30.0) / 1.06;
            Ok::<_, Undefined>((span, bandwidth / span.width() * CELLS as f64))
        };
        let (x_span, x_bandwidth) = place(self.x, "x", &x)?;
        let (y_span, y_bandwidth) = place(self.y, "y", &y)?;
        let area = x_span.width() * y_span.width();
        let expected = "from 1e-300 to 1e300; rescale the values";
        input::setting("the grid's area", area, expected, (1e-300..=1e300).contains(&area))?;

        let greatest = self.weights.map_or(1.0, |all| input::extremes(all.iter().copied()).1);
        let (mut masses, mut total) = (Array2::zeros((CELLS + 1, CELLS + 1)), 0.0);
        for (place, (&x, &y)) in x.iter().zip(&y).enumerate() {
            let weight = self.weights.map_or(1.0, |weights| weights[place] / greatest);
            total += weight;
            for (row, across) in x_span.neighbours(x, CELLS).into_iter().flatten() {
                for (column, up) in y_span.neighbours(y, CELLS).into_iter().flatten() {
                    masses[[row, column]] += weight * across * up;
                }
            }
        }
        let kernel = kernel(x_bandwidth, y_bandwidth, correlation(&masses));
        let mut density = spread(&masses, &kernel);
        for (node, height) in density.indexed_iter_mut() {
            *height /= total * share_of_area(node) * area;
        }
        let [x, y] = [x_span, y_span].map(|span| evenly_spaced(span.lower, span.upper, CELLS));
        Ok(DensitySurface { x, y, density })
    }
}

/// The share of the grid's area that is nearest to a node.
fn share_of_area((row, column): (usize, usize)) -> f64 {
    let side = |node| if node == 0 || node == CELLS { 0.5 } else { 1.0 };
    side(row) * side(column) / (CELLS * CELLS) as f64
}

fn correlation(masses: &Array2<f64>) -> f64 {
    let total = masses.sum();
    let mean = |of: &dyn Fn(f64, f64) -> f64| {
        let terms = masses.indexed_iter().map(|((x, y), mass)| mass * of(x as f64, y as f64));
        terms.sum::<f64>() / total
    };
    let (x_mean, y_mean) = (mean(&|x, _| x), mean(&|_, y| y));
    let variances = mean(&|x, _| (x - x_mean).powi(2)) * mean(&|_, y| (y - y_mean).powi(2));
    let covariance = mean(&|x, y| (x - x_mean) * (y - y_mean));
    if variances > 0.0 { (covariance / variances.sqrt()).clamp(-1.0, 1.0) } else { 0.0 }
}

/// A Gaussian that sums to 1, for bandwidths in cells. It is never thinner than the grid can show.
fn kernel(x_bandwidth: f64, y_bandwidth: f64, correlation: f64) -> Array2<f64> {
    let [xx, yy] = [x_bandwidth, y_bandwidth].map(|bandwidth| bandwidth * bandwidth + 0.25);
    let xy = correlation * x_bandwidth * y_bandwidth;
    let [rows, columns] = [xx, yy].map(|v| ((REACH * v.sqrt()).ceil() as usize).min(CELLS));
    let kernel = Array2::from_shape_fn((2 * rows + 1, 2 * columns + 1), |(row, column)| {
        let (x, y) = (row as f64 - rows as f64, column as f64 - columns as f64);
        (-0.5 * (yy * x * x - 2.0 * xy * x * y + xx * y * y) / (xx * yy - xy * xy)).exp()
    });
    &kernel / kernel.sum()
}

/// Spreads each mass by the kernel, and folds back what passes an edge.
fn spread(masses: &Array2<f64>, kernel: &Array2<f64>) -> Array2<f64> {
    let (rows, columns) = kernel.dim();
    let width = CELLS + columns;
    let mut padded = vec![0.0; (CELLS + rows) * width];
    let weights: Vec<f64> = kernel.iter().copied().collect();
    for ((row, column), &mass) in masses.indexed_iter().filter(|&(_, &mass)| mass > 0.0) {
        let lines = padded[row * width + column..].chunks_mut(width);
        for (line, weights) in lines.zip(weights.chunks_exact(columns)) {
            line.iter_mut().zip(weights).for_each(|(total, weight)| *total += mass * weight);
        }
    }
    let fold = |node: usize, side: usize| CELLS - node.abs_diff(side / 2).abs_diff(CELLS);
    let mut folded = Array2::zeros(masses.dim());
    for (node, mass) in padded.into_iter().enumerate() {
        folded[[fold(node / width, rows), fold(node % width, columns)]] += mass;
    }
    folded
}

/// A joint density on an even grid.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DensitySurface {
    /// The grid of the first quantity, in increasing order.
    pub x: Vec<f64>,
    /// The grid of the second.
    pub y: Vec<f64>,
    /// The density at `(x[i], y[j])` is at `[i, j]`.
    pub density: Array2<f64>,
}

impl DensitySurface {
    /// The height of the contour that holds this mass; 0 if the whole grid holds less.
    ///
    /// # Errors
    ///
    /// If the mass is not in (0, 1].
    pub fn level(&self, mass: f64) -> Result<f64, Undefined> {
        let area = (self.x[CELLS] - self.x[0]) * (self.y[CELLS] - self.y[0]);
        let mut left = check_mass(mass)?;
        let mut nodes: Vec<_> = self.density.indexed_iter().collect();
        nodes.sort_unstable_by(|a, b| b.1.total_cmp(a.1));
        let last = nodes.into_iter().find(|&(node, height)| {
            left -= height * area * share_of_area(node);
            left <= 0.0
        });
        Ok(last.map_or(0.0, |(_, &height)| height))
    }
}
