//! Kernel density estimates that respect bounds.

mod bandwidth;
mod cosines;
mod joint;
mod modes;

use ndarray::{AsArray, Dimension};

pub use joint::{DensitySurface, Kde2d};
pub use modes::hdi_multimodal;

use crate::histogram::evenly_spaced;
use crate::sums::is_rounding_error;
use crate::{Ecdf, Undefined, input};
use cosines::Cosines;

/// The most cells of a grid.
const MOST_CELLS: usize = 1 << 14;
/// A kernel is negligible this many bandwidths from its centre.
const REACH: f64 = 4.0;

/// How to estimate a [`DensityCurve`], with a Gaussian kernel.
///
/// What a kernel would put beyond a bound is reflected back. By default the bounds are the extreme
/// values themselves, so a scale is never given mass below 0, nor a probability above 1.
///
/// ```
/// use flujo_diagnostics::Kde;
///
/// let uniform: Vec<f64> = (0..1000).map(|i| (i as f64 + 0.5) / 1000.0).collect();
/// let density = Kde::default().bounds(0.0, 1.0).estimate(&uniform)?;
/// assert!((density.at(0.0) - 1.0).abs() < 1e-3);
/// assert_eq!(density.at(-0.01), 0.0);
/// # Ok::<(), flujo_diagnostics::Undefined>(())
/// ```
#[derive(Clone, Copy, Debug, Default)]
#[must_use]
pub struct Kde<'a> {
    bounds: Option<(f64, f64)>,
    bandwidth: Option<f64>,
    weights: Option<&'a [f64]>,
}

impl<'a> Kde<'a> {
    /// States the support. Either end may be infinite.
    pub fn bounds(self, lower: f64, upper: f64) -> Self {
        Self { bounds: Some((lower, upper)), ..self }
    }

    /// Sets the kernel's standard deviation. By default it is chosen by the improved Sheather–Jones
    /// rule, which keeps modes apart, with allowance for repeated and rounded values.
    pub fn bandwidth(self, bandwidth: f64) -> Self {
        Self { bandwidth: Some(bandwidth), ..self }
    }

    /// Gives each value a weight, on any scale.
    pub fn weights(self, weights: &'a [f64]) -> Self {
        Self { weights: Some(weights), ..self }
    }

    /// Estimates the density of all the values.
    ///
    /// # Errors
    ///
    /// If the values are constant, one is not finite or is out of bounds, or a setting is not valid.
    pub fn estimate<'b, D: Dimension>(
        self,
        values: impl AsArray<'b, f64, D>,
    ) -> Result<DensityCurve, Undefined> {
        let values = input::finite("values", values.into())?;
        let ecdf = Ecdf::new(&values, self.weights)?;
        let (span, bandwidth) = self.place("values", &values, &ecdf)?;
        let cells = cell_count(8.0 * span.width() / bandwidth, 256);
        let bandwidth = bandwidth.max(2.0 * span.width() / cells as f64);
        let cosines = Cosines::new(span.bin(&ecdf, cells));
        let outside = ecdf.steps().filter(|&(value, _)| !span.contains(value));
        let mut density = cosines.smoothed(bandwidth / span.width());
        density.iter_mut().for_each(|height| *height /= span.width());
        Ok(DensityCurve {
            points: evenly_spaced(span.lower, span.upper, cells),
            density,
            bandwidth,
            outside: outside.fold(0.0, |total, (_, share)| total + share),
        })
    }

    /// The range of the grid, and the bandwidth.
    fn place(
        &self,
        what: &'static str,
        values: &[f64],
        ecdf: &Ecdf,
    ) -> Result<(Span, f64), Undefined> {
        if let Some((lower, upper)) = self.bounds {
            input::setting("the upper bound", upper, "above the lower", lower < upper)?;
            input::each(what, values, "within the bounds", |x| (lower..=upper).contains(&x))?;
        }
        let mut span = Span::of(ecdf)?;
        let bandwidth = self.bandwidth.map_or_else(|| bandwidth::choose(ecdf, span), Ok)?;
        let valid = bandwidth > 0.0 && bandwidth.is_finite();
        input::setting("the bandwidth", bandwidth, "finite and above 0", valid)?;
        if let Some((lower, upper)) = self.bounds {
            let reach = REACH * bandwidth;
            span = Span::new(lower.max(span.lower - reach), upper.min(span.upper + reach))?;
        }
        Ok((span, bandwidth))
    }
}

/// A density on an even grid.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DensityCurve {
    /// The grid, in increasing order.
    pub points: Vec<f64>,
    /// The density at each point. By the trapezoid rule it integrates to `1 − outside`.
    pub density: Vec<f64>,
    /// The kernel's standard deviation. It is at least two steps of the grid.
    pub bandwidth: f64,
    /// The share of the values, at most 1%, that are left off the grid because they are so far out
    /// that the rest could not be seen.
    pub outside: f64,
}

impl DensityCurve {
    /// The density at `x`, interpolated linearly; 0 off the grid.
    pub fn at(&self, x: f64) -> f64 {
        let cells = self.points.len() - 1;
        let span = Span { lower: self.points[0], upper: self.points[cells] };
        let nodes = span.neighbours(x, cells);
        nodes.map_or(0.0, |nodes| nodes.iter().map(|&(at, share)| share * self.density[at]).sum())
    }

    /// The point of greatest density.
    pub fn mode(&self) -> f64 {
        let higher =
            |best: usize, at| if self.density[at] > self.density[best] { at } else { best };
        self.points[(0..self.points.len()).fold(0, higher)]
    }
}

/// The range of a grid.
#[derive(Clone, Copy)]
struct Span {
    lower: f64,
    upper: f64,
}

impl Span {
    fn new(lower: f64, upper: f64) -> Result<Self, Undefined> {
        if is_constant(lower, upper) {
            return Err(Undefined::Constant);
        }
        let (width, expected) = (upper - lower, "from 1e-300 to 1e300; rescale them");
        input::setting("the values' range", width, expected, (1e-300..=1e300).contains(&width))?;
        Ok(Self { lower, upper })
    }

    /// The range of the values, but no more than twice that of the central 99%.
    fn of(ecdf: &Ecdf) -> Result<Self, Undefined> {
        let (least, greatest) = ecdf.extremes();
        let (low, high) = (ecdf.quantile(0.005)?, ecdf.quantile(0.995)?);
        let margin = if is_constant(low, high) { f64::INFINITY } else { 0.5 * (high - low) };
        Self::new(least.max(low - margin), greatest.min(high + margin))
    }

    fn width(self) -> f64 {
        self.upper - self.lower
    }

    fn contains(self, x: f64) -> bool {
        (self.lower..=self.upper).contains(&x)
    }

    /// Where `x` lies, from 0 at the lower end to 1 at the upper.
    fn unit(self, x: f64) -> f64 {
        (x - self.lower) / self.width()
    }

    /// The nodes on either side of `x`, each with its share in a linear interpolation.
    fn neighbours(self, x: f64, cells: usize) -> Option<[(usize, f64); 2]> {
        let position = self.unit(x) * cells as f64;
        let below = (position as usize).min(cells - 1);
        let beyond = position - below as f64;
        self.contains(x).then_some([(below, 1.0 - beyond), (below + 1, beyond)])
    }

    /// The mass at each node, when each value's is divided between its neighbours.
    fn bin(self, ecdf: &Ecdf, cells: usize) -> Vec<f64> {
        let mut masses = vec![0.0; cells + 1];
        for (value, mass) in ecdf.steps() {
            for (node, share) in self.neighbours(value, cells).into_iter().flatten() {
                masses[node] += share * mass;
            }
        }
        masses
    }
}

fn is_constant(lower: f64, upper: f64) -> bool {
    is_rounding_error(upper - lower, lower.abs().max(upper.abs()).min(f64::MAX))
}

/// A power of two, near the number wanted.
fn cell_count(wanted: f64, fewest: usize) -> usize {
    (wanted as usize).clamp(fewest, MOST_CELLS).next_power_of_two()
}
