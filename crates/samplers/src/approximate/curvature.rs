//! The Hessian from differences of the gradient, however badly a function is scaled.
//!
//! No one step suits coordinates of different sizes, and a Hessian with a condition number of 10¹⁶
//! cannot even be stored. So the differences are taken along axes, which each measurement stretches
//! and turns to make the Hessian −I. The next one then steps a fixed share of an sd in every
//! direction, and sees a matrix that is well conditioned.

use flujo_linalg::{Matrix, Scratch, cholesky, solve_lower, symmetric_eigen};

use super::Surface;
use crate::algebra::{along, diagonal_matrix, dot, is_finite, product};

/// The step of a difference, as a share of an axis.
pub(super) const STEP: f64 = 1e-3;
/// Curvatures below this are lost in rounding, so one measurement stretches an axis 10⁴ times at most.
const FLOOR: f64 = 1e-8;

/// The rows A of a change of coordinates x = x₀ + u A.
#[derive(Clone, Debug)]
pub(super) struct Axes {
    pub size: usize,
    pub rows: Vec<f64>,
    /// ln |det A|.
    pub log_volume: f64,
}

/// What a measurement found.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Reading {
    /// The function is concave, and the axes were near enough for the result to be accurate.
    Settled,
    /// The function is concave, but the axes have changed much.
    Rescaled,
    /// Along the first axis the function is convex, or too flat to tell.
    NotConcave,
    /// The function is not finite close by.
    Wall,
}

impl Axes {
    pub(super) fn diagonal(lengths: &[f64]) -> Self {
        let log_volume = lengths.iter().map(|length| length.ln()).sum();
        Self { size: lengths.len(), rows: diagonal_matrix(lengths), log_volume }
    }

    /// A first guess near a position.
    pub(super) fn near(position: &[f64]) -> Self {
        Self::diagonal(&position.iter().map(|x| 0.1 * x.abs().max(1.0)).collect::<Vec<_>>())
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &[f64]> {
        self.rows.chunks(self.size.max(1))
    }

    /// x₀ + u A.
    pub(super) fn place(&self, origin: &[f64], whitened: &[f64]) -> Vec<f64> {
        let mut position = origin.to_vec();
        for (axis, length) in self.iter().zip(whitened) {
            position.iter_mut().zip(axis).for_each(|(x, axis)| *x += length * axis);
        }
        position
    }

    /// The slope along each axis.
    pub(super) fn slopes(&self, gradient: &[f64]) -> Vec<f64> {
        self.iter().map(|axis| dot(axis, gradient)).collect()
    }

    /// The sd of each coordinate, if u is standard normal.
    pub(super) fn sd(&self) -> Vec<f64> {
        let variance = |at: usize| self.iter().map(|axis| axis[at].powi(2)).sum::<f64>();
        (0..self.size).map(|at| variance(at).sqrt()).collect()
    }

    /// Measures the Hessian H at `position` by central differences, and makes A H Aᵀ = −I. Where H
    /// is not negative definite, its eigenvalues count by their size.
    pub(super) fn measure(
        &mut self,
        surface: &mut Surface<'_>,
        position: &[f64],
        step: f64,
    ) -> Reading {
        let size = self.size;
        let Some(changes) = self.differences(surface, position, step) else { return Reading::Wall };
        let axes = Matrix::new(&self.rows, size, size);
        let raw = product(Matrix::new(&changes, size, size), axes.transposed());
        let scales: Vec<_> =
            raw.iter().step_by(size + 1).map(|own| own.abs().max(FLOOR).sqrt().recip()).collect();
        let mut scaled = vec![0.0; size * size];
        for (row, column) in (0..size).flat_map(|row| (0..=row).map(move |column| (row, column))) {
            let mean = 0.5 * (raw[row * size + column] + raw[column * size + row]);
            scaled[row * size + column] = mean * scales[row] * scales[column];
        }
        if !is_finite(&scaled) {
            return Reading::Wall;
        }
        for (axis, scale) in self.rows.chunks_mut(size).zip(&scales) {
            axis.iter_mut().for_each(|element| *element *= scale);
            self.log_volume += scale.ln();
        }
        let mut lower = scaled.clone();
        let is_factored = cholesky(&mut lower, size, &mut Scratch::new(size)).is_ok();
        let pivots = || lower.iter().step_by(size + 1);
        if is_factored && pivots().all(|pivot| pivot * pivot > FLOOR) {
            solve_lower(&lower, size, &mut self.rows);
            self.log_volume -= pivots().map(|pivot| pivot.ln()).sum::<f64>();
            let is_near =
                pivots().zip(&scales).all(|(pivot, scale)| (0.05..20.0).contains(&(pivot / scale)));
            return if is_near { Reading::Settled } else { Reading::Rescaled };
        }
        let Ok(mut eigen) = symmetric_eigen(&scaled, size) else { return Reading::Wall };
        for (vector, value) in eigen.vectors.chunks_mut(size).zip(&eigen.values) {
            let stretch = value.abs().max(FLOOR).sqrt().recip();
            vector.iter_mut().for_each(|element| *element *= stretch);
            self.log_volume += stretch.ln();
        }
        self.rows =
            product(Matrix::new(&eigen.vectors, size, size), Matrix::new(&self.rows, size, size));
        Reading::NotConcave
    }

    /// The rows of −A H. An axis is shortened until the function is finite at both ends of its step.
    fn differences(
        &mut self,
        surface: &mut Surface<'_>,
        position: &[f64],
        step: f64,
    ) -> Option<Vec<f64>> {
        let (mut changes, mut ahead) = (vec![0.0; self.rows.len()], vec![0.0; self.size]);
        for (axis, change) in self.rows.chunks_mut(self.size).zip(changes.chunks_mut(self.size)) {
            (0..4).find(|&attempt| {
                if attempt > 0 {
                    axis.iter_mut().for_each(|element| *element *= 0.01);
                    self.log_volume += 0.01_f64.ln();
                }
                let sum = surface(&along(position, axis, -step), change)
                    + surface(&along(position, axis, step), &mut ahead);
                change.iter_mut().zip(&ahead).for_each(|(behind, ahead)| {
                    *behind = (*behind - ahead) / (2.0 * step);
                });
                sum.is_finite() && is_finite(change)
            })?;
        }
        Some(changes)
    }

    /// Whether a longer, one-sided step finds the same curvature. It does not at a kink, along a
    /// curved ridge, or where the function only levels off.
    pub(super) fn is_confirmed(
        &self,
        surface: &mut Surface<'_>,
        position: &[f64],
        gradient: &[f64],
    ) -> bool {
        let mut ahead = vec![0.0; self.size];
        self.iter().all(|axis| {
            let value = surface(&along(position, axis, 10.0 * STEP), &mut ahead);
            let curvature = (dot(axis, gradient) - dot(axis, &ahead)) / (10.0 * STEP);
            value.is_finite() && (0.5..2.0).contains(&curvature)
        })
    }
}
