//! A process conditioned on observations (Rasmussen and Williams 2006, algorithm 2.1).

use std::ops::Range;

use flujo_core::Column;
use flujo_linalg::{Matrix, subtract_product};
use ndarray::{Array1, Array2};

use super::compiled::CompiledKernel;
use super::factor::{self, Factor, JITTERS};
use super::{GaussianProcess, check_size, matrix, optimise, read_like};
use crate::points::{Points, extent};
use crate::{Kernel, Mean, ProcessError};

/// New rows are predicted this many at a time, so that memory does not grow with their number.
const BLOCK: usize = 512;

/// A [`GaussianProcess`] given observations.
#[derive(Clone, Debug)]
pub struct ProcessPosterior {
    process: GaussianProcess,
    points: Points,
    factor: Factor,
    /// K⁻¹ (y − mean).
    weights: Vec<f64>,
    log_marginal_likelihood: f64,
}

/// The mean and variance at each of some new rows.
#[derive(Clone, Debug, PartialEq)]
pub struct Prediction {
    /// The mean of f, and of a new observation.
    pub mean: Array1<f64>,
    /// The variance of f, which is never negative.
    pub variance: Array1<f64>,
    /// The variance of a new observation, noise included.
    pub noisy_variance: Array1<f64>,
}

impl ProcessPosterior {
    pub(super) fn new(
        process: GaussianProcess,
        points: Points,
        y: &[f64],
    ) -> Result<Self, ProcessError> {
        let kernel = process.noisy_kernel();
        let mut compiled = CompiledKernel::new(&kernel, &points)?;
        let mut factor = Factor::of_size(points.rows());
        factor.update((&process.kernel, &mut compiled), &points, &JITTERS)?;
        let mut weights: Vec<_> =
            y.iter().zip(process.means(&points)?).map(|(y, m)| y - m).collect();
        let log_marginal_likelihood = factor.log_density(&mut weights);
        Ok(Self { process, points, factor, weights, log_marginal_likelihood })
    }

    /// The prior, with its hyperparameters.
    pub fn process(&self) -> &GaussianProcess {
        &self.process
    }

    /// The prior's kernel.
    pub fn kernel(&self) -> &Kernel {
        &self.process.kernel
    }

    /// The prior's mean.
    pub fn prior_mean(&self) -> &Mean {
        &self.process.mean
    }

    /// The noise's standard deviation.
    pub fn noise(&self) -> f64 {
        self.process.noise
    }

    /// ln p(y | x), with f integrated out.
    pub fn log_marginal_likelihood(&self) -> f64 {
        self.log_marginal_likelihood
    }

    /// The derivative of the log marginal likelihood in each of the kernel's
    /// [hyperparameters](Kernel::hyperparameters), and last in the noise.
    ///
    /// # Errors
    ///
    /// If a kernel of your own cannot be compiled.
    pub fn gradient(&self) -> Result<Vec<f64>, ProcessError> {
        let kernel = self.process.noisy_kernel();
        let mut compiled = CompiledKernel::new(&kernel, &self.points)?;
        let (mut gradient, mut work) = (vec![0.0; kernel.hyperparameters.len()], Vec::new());
        let state = (&self.factor, &self.weights[..]);
        optimise::add_gradient(&mut compiled, &self.points, state, &mut work, &mut gradient);
        Ok(gradient)
    }

    /// The share of each variance that was added to it to factor the covariance. It is 0 unless
    /// that is singular up to rounding, and at most 10⁻⁶.
    pub fn jitter(&self) -> f64 {
        self.factor.jitter
    }

    /// Means and variances at new inputs.
    ///
    /// # Errors
    ///
    /// If the inputs are not finite, or have other columns than those that were observed.
    pub fn predict(&self, x: impl Into<Column>) -> Result<Prediction, ProcessError> {
        let new = read_like("x", x, &self.points)?;
        let mut compiled = CompiledKernel::new(&self.process.kernel, &new)?;
        let (mut mean, mut variance) = (self.process.means(&new)?, Vec::with_capacity(new.rows()));
        for (start, mean) in (0..).step_by(BLOCK).zip(mean.chunks_mut(BLOCK)) {
            let (rows, mut explained) = (start..start + mean.len(), vec![0.0; mean.len()]);
            for line in self.project(&mut compiled, &new, rows.clone(), mean)?.chunks(rows.len()) {
                explained.iter_mut().zip(line).for_each(|(sum, v)| *sum += v * v);
            }
            for (row, explained) in rows.zip(explained) {
                let prior = compiled.variance(&new, row)?;
                if explained > prior * (1.0 + 1e-3) {
                    let kernel = self.process.kernel.to_string();
                    return Err(ProcessError::NotPositiveDefinite { kernel, row });
                }
                variance.push((prior - explained).max(0.0));
            }
        }
        let variance = Array1::from(variance);
        let noisy_variance = &variance + self.process.noise.powi(2);
        Ok(Prediction { mean: mean.into(), variance, noisy_variance })
    }

    /// The covariance matrix of f at new inputs.
    ///
    /// # Errors
    ///
    /// As [`ProcessPosterior::predict`], or if there are over 20,000 rows.
    pub fn covariance(&self, x: impl Into<Column>) -> Result<Array2<f64>, ProcessError> {
        let (mean, covariance, _) = self.joint(x.into())?;
        Ok(matrix(mean.len(), mean.len(), covariance))
    }

    /// Joint draws of f at new inputs, one in each row.
    ///
    /// # Errors
    ///
    /// As [`ProcessPosterior::covariance`].
    pub fn draws(
        &self,
        x: impl Into<Column>,
        count: usize,
        seed: u64,
    ) -> Result<Array2<f64>, ProcessError> {
        self.draw(x.into(), 0.0, (count, seed))
    }

    /// [`ProcessPosterior::draws`] with noise added, which are draws of new observations.
    ///
    /// # Errors
    ///
    /// As [`ProcessPosterior::covariance`].
    pub fn noisy_draws(
        &self,
        x: impl Into<Column>,
        count: usize,
        seed: u64,
    ) -> Result<Array2<f64>, ProcessError> {
        self.draw(x.into(), self.process.noise, (count, seed))
    }

    fn draw(
        &self,
        x: Column,
        noise: f64,
        request: (usize, u64),
    ) -> Result<Array2<f64>, ProcessError> {
        let (mean, mut covariance, scale) = self.joint(x)?;
        covariance
            .iter_mut()
            .step_by(mean.len() + 1)
            .for_each(|variance| *variance += noise * noise);
        factor::draw(&self.process.kernel, (&mean, covariance), scale, request)
    }

    /// The mean and the covariance, and the largest prior variance.
    fn joint(&self, x: Column) -> Result<(Vec<f64>, Vec<f64>, f64), ProcessError> {
        let new = read_like("x", x, &self.points)?;
        let (size, kernel) = (check_size(new.rows())?, &self.process.kernel);
        let (mut mean, mut covariance) = (self.process.means(&new)?, kernel.covariance_of(&new)?);
        let scale = extent(&covariance).1;
        if size > 0 {
            let white =
                self.project(&mut CompiledKernel::new(kernel, &new)?, &new, 0..size, &mut mean)?;
            let white = Matrix::new(&white, self.points.rows(), size);
            subtract_product(&mut covariance, size, white.transposed(), white);
            covariance
                .iter_mut()
                .step_by(size + 1)
                .for_each(|variance| *variance = variance.max(0.0));
        }
        Ok((mean, covariance, scale))
    }

    /// U⁻ᵀ K(observed, new) for some new rows, to whose prior means it adds what the data say.
    fn project(
        &self,
        compiled: &mut CompiledKernel,
        new: &Points,
        rows: Range<usize>,
        mean: &mut [f64],
    ) -> Result<Vec<f64>, ProcessError> {
        let mut cross = vec![0.0; self.points.rows() * rows.len()];
        for (row, line) in cross.chunks_mut(rows.len()).enumerate() {
            compiled.fill(&self.points.row(row), None, new, rows.clone(), line)?;
            mean.iter_mut().zip(line).for_each(|(mean, k)| *mean += self.weights[row] * *k);
        }
        self.factor.upper().whiten_columns(&mut cross);
        Ok(cross)
    }
}
