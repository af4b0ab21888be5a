//! The normal prior of a target's Gaussian blocks, given its other coordinates.

use flujo_core::{BlockKind, Evaluator, Parts, SampleError, Stream, Target};
use flujo_linalg::{Scratch, cholesky, solve_lower, solve_lower_transposed};
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use crate::algebra::diagonal_matrix;

/// The coordinates of the target's Gaussian blocks, in order.
pub(crate) fn gaussian_coordinates(target: &dyn Target) -> Result<Vec<usize>, SampleError> {
    let mut coordinates = Vec::new();
    for index in target.gaussian_blocks() {
        let block = target.layout().blocks().get(index);
        let Some(block) = block.filter(|block| block.kind == BlockKind::Continuous) else {
            let reason = format!(
                "the target names block {index} as Gaussian, but has no continuous block with that \
                 index; blocks count from 0"
            );
            return Err(SampleError::Failed { reason });
        };
        coordinates.extend(block.coordinates.clone());
    }
    coordinates.sort_unstable();
    coordinates.dedup();
    Ok(coordinates)
}

/// N(m, Q⁻¹) over some coordinates. Its gradient is Q (m − x), so differences give Q exactly.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct GaussianPrior {
    coordinates: Vec<usize>,
    mean: Vec<f64>,
    /// L with L Lᵀ = Q: its diagonal alone if that is all there is, and else its rows.
    root: Vec<f64>,
}

impl GaussianPrior {
    /// A standard normal, until it is [updated](Self::update).
    pub(crate) fn new(coordinates: Vec<usize>) -> Self {
        let size = coordinates.len();
        Self { coordinates, mean: vec![0.0; size], root: vec![1.0; size] }
    }

    /// Unless the mean is not finite or the covariance, given by rows, not positive definite.
    pub(crate) fn with_covariance(
        coordinates: Vec<usize>,
        mean: &[f64],
        covariance: &[f64],
    ) -> Option<Self> {
        // With J the reversal of the coordinates, J C J = R Rᵀ gives L = J R⁻ᵀ J.
        let size = coordinates.len();
        let mut lower: Vec<f64> = covariance.iter().rev().copied().collect();
        cholesky(&mut lower, size, &mut Scratch::new(size)).ok()?;
        let mut root = diagonal_matrix(&vec![1.0; size]);
        solve_lower_transposed(&lower, size, &mut root);
        root.reverse();
        let is_finite = mean.iter().chain(covariance).chain(&root).all(|value| value.is_finite());
        is_finite.then(|| Self { coordinates, mean: mean.to_vec(), root })
    }

    pub(crate) fn coordinates(&self) -> &[usize] {
        &self.coordinates
    }

    pub(crate) fn mean(&self) -> &[f64] {
        &self.mean
    }

    /// Becomes the prior given the other coordinates of `position`, and returns the gradients that
    /// took. Nothing changes if the evaluator cannot tell its prior apart, or that is not proper.
    pub(crate) fn update(
        &mut self,
        evaluator: &mut dyn Evaluator,
        position: &[f64],
    ) -> Option<u64> {
        const PRIOR: Parts = Parts { prior: 1.0, likelihood: 0.0, jacobian: 1.0 };
        let size = self.coordinates.len();
        let (mut point, mut gradient) = (position.to_vec(), vec![0.0; position.len()]);
        let mut slopes = |value: &dyn Fn(usize) -> f64| -> Option<Vec<f64>> {
            self.coordinates.iter().enumerate().for_each(|(index, &at)| point[at] = value(index));
            evaluator.weighted_gradient(&point, PRIOR, &mut gradient)?;
            Some(self.coordinates.iter().map(|&at| gradient[at]).collect())
        };
        let mut mean = slopes(&|_| 0.0)?;
        let mut product = |value: &dyn Fn(usize) -> f64| -> Option<Vec<f64>> {
            Some(mean.iter().zip(slopes(value)?).map(|(origin, slope)| origin - slope).collect())
        };
        // Only a diagonal Q scales two unrelated vectors alike.
        let uneven = |index: usize| 1.0 + ((index + 1) as f64).sin();
        let (mut root, other) = (product(&|_| 1.0)?, product(&uneven)?);
        let agrees = |at: usize| (root[at] * uneven(at) - other[at]).abs() < 1e-7 * root[at];
        let mut gradients = 3;
        if (0..size).all(agrees) {
            mean.iter_mut().zip(&root).for_each(|(mean, precision)| *mean /= precision);
            root.iter_mut().for_each(|precision| *precision = precision.sqrt());
        } else {
            root.clear();
            for row in 0..size {
                root.extend(product(&|index| f64::from(index == row))?);
            }
            gradients += size as u64;
            cholesky(&mut root, size, &mut Scratch::new(size)).ok()?;
            solve_lower(&root, size, &mut mean);
            solve_lower_transposed(&root, size, &mut mean);
        }
        mean.iter().chain(&root).all(|value| value.is_finite()).then(|| {
            (self.mean, self.root) = (mean, root);
            gradients
        })
    }

    /// Draws from N(0, Q⁻¹).
    pub(crate) fn draw_deviation(&self, stream: &mut Stream, deviation: &mut [f64]) {
        deviation.fill_with(|| stream.sample(StandardNormal));
        match self.is_diagonal() {
            true => deviation.iter_mut().zip(&self.root).for_each(|(value, root)| *value /= root),
            false => solve_lower_transposed(&self.root, self.mean.len(), deviation),
        }
    }

    /// −(x − m)ᵀ Q (x − m) / 2, at a position with all the target's coordinates.
    pub(crate) fn log_density(&self, position: &[f64]) -> f64 {
        let size = self.mean.len();
        let offset = |index: usize| position[self.coordinates[index]] - self.mean[index];
        let whitened = |column: usize| match self.is_diagonal() {
            true => self.root[column] * offset(column),
            false => (column..size).map(|row| self.root[row * size + column] * offset(row)).sum(),
        };
        -0.5 * (0..size).map(|column| whitened(column).powi(2)).sum::<f64>()
    }

    fn is_diagonal(&self) -> bool {
        self.root.len() == self.mean.len()
    }
}
