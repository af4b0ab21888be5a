//! What is done with a plain covariance matrix: factor it, and draw from it.

use flujo_core::{Purpose, Seed};
use flujo_linalg::{Matrix, PaddedFactor, Scratch, cholesky, multiply, symmetric_eigen};
use flujo_math::HALF_LN_TAU;
use ndarray::Array2;
use rand::RngExt;
use rand_distr::StandardNormal;

use super::compiled::CompiledKernel;
use crate::points::{Points, dot};
use crate::{Kernel, ProcessError};

/// Shares of each variance that are added to it, in turn, until the matrix has a factor.
pub(super) const JITTERS: [f64; 4] = [0.0, 1e-10, 1e-8, 1e-6];

/// A row with less of its variance left than this is determined by the others, up to rounding.
const LEAST_PIVOT: f64 = 1e-12;

/// The Cholesky factor of a covariance matrix.
#[derive(Clone, Debug)]
pub(super) struct Factor {
    memory: Vec<f64>,
    size: usize,
    pub jitter: f64,
}

impl Factor {
    pub(super) fn of_size(size: usize) -> Self {
        Self { memory: vec![0.0; PaddedFactor::length(size)], size, jitter: 0.0 }
    }

    /// Factors the covariance of `points` with the first of the jitters that will do.
    pub(super) fn update(
        &mut self,
        (kernel, compiled): (&Kernel, &mut CompiledKernel),
        points: &Points,
        jitters: &[f64],
    ) -> Result<(), ProcessError> {
        let (mut row, mut variances) = (0, vec![0.0; self.size]);
        for &jitter in jitters {
            self.jitter = jitter;
            for (at, line) in PaddedFactor::rows_to_fill(&mut self.memory, self.size).enumerate() {
                compiled.fill_from_diagonal(points, at, line)?;
                line[0] *= 1.0 + jitter;
                variances[at] = line[0];
            }
            let lost = match PaddedFactor::decompose(&mut self.memory, self.size) {
                Ok(factor) => lost_row(factor.reciprocals().iter().map(|x| x.recip()), &variances),
                Err(error) => Some(error.pivot),
            };
            let Some(lost) = lost else { return Ok(()) };
            row = lost;
        }
        Err(ProcessError::NotPositiveDefinite { kernel: kernel.to_string(), row })
    }

    pub(super) fn upper(&self) -> PaddedFactor<'_> {
        PaddedFactor::new(&self.memory, self.size)
    }

    /// ln N(r | 0, K), after which the residuals r are K⁻¹ r.
    pub(super) fn log_density(&self, residuals: &mut Vec<f64>) -> f64 {
        residuals.resize(PaddedFactor::padded(self.size), 0.0);
        self.upper().whiten(residuals);
        let squares = dot(residuals, residuals);
        self.upper().whiten_transposed(residuals);
        residuals.truncate(self.size);
        self.upper().ln_reciprocal_determinant() - 0.5 * squares - self.size as f64 * HALF_LN_TAU
    }
}

/// The first row that the others determine, from the diagonals of a factor and of its matrix.
fn lost_row(pivots: impl Iterator<Item = f64>, variances: &[f64]) -> Option<usize> {
    pivots.zip(variances).position(|(pivot, variance)| pivot * pivot < LEAST_PIVOT * variance)
}

/// Normal draws, one in each row, from a covariance that may be singular. `scale` is the largest
/// variance that it was computed from, which sets the size of its rounding errors.
pub(super) fn draw(
    kernel: &Kernel,
    (mean, covariance): (&[f64], Vec<f64>),
    scale: f64,
    (count, seed): (usize, u64),
) -> Result<Array2<f64>, ProcessError> {
    let size = mean.len();
    let limit = super::MOST_ROWS.pow(2);
    if count.saturating_mul(size) > limit {
        return Err(ProcessError::input(
            "count",
            format!("is {count}, and the limit is {limit} numbers in all the draws; take fewer"),
        ));
    }
    let mut lower = covariance.clone();
    let variances: Vec<_> = covariance.iter().step_by(size + 1).copied().collect();
    let lost = match cholesky(&mut lower, size, &mut Scratch::new(size)) {
        Ok(()) => lost_row(lower.iter().step_by(size + 1).copied(), &variances),
        Err(error) => Some(error.pivot),
    };
    let vectors;
    let root = match lost {
        None => Matrix::new(&lower, size, size).transposed(),
        Some(row) => {
            let mut eigen = symmetric_eigen(&covariance, size)
                .ok()
                .filter(|eigen| eigen.values[0] >= -1e-8 * scale * size as f64)
                .ok_or_else(|| ProcessError::NotPositiveDefinite {
                    kernel: kernel.to_string(),
                    row,
                })?;
            for (vector, value) in eigen.vectors.chunks_mut(size).zip(&eigen.values) {
                vector.iter_mut().for_each(|element| *element *= value.max(0.0).sqrt());
            }
            vectors = eigen.vectors;
            Matrix::new(&vectors, size, size)
        }
    };
    let (mut normals, mut draws) = (vec![0.0; count * size], vec![0.0; count * size]);
    for (index, normals) in (0..).zip(normals.chunks_mut(size.max(1))) {
        let mut stream = Seed(seed).stream(Purpose::Simulation, index);
        normals.fill_with(|| stream.sample(StandardNormal));
    }
    multiply(&mut draws, Matrix::new(&normals, count, size), root);
    draws.iter_mut().zip(mean.iter().cycle()).for_each(|(draw, mean)| *draw += mean);
    Ok(super::matrix(count, size, draws))
}
