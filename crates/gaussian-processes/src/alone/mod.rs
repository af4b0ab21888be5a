//! Gaussian processes on plain numbers, with no model or sampler.

mod compiled;
mod factor;
mod optimise;
mod posterior;

use flujo_core::Column;
use ndarray::Array2;

pub use posterior::{Prediction, ProcessPosterior};

use crate::points::{Points, extent};
use crate::{Kernel, Mean, ProcessError, WhiteNoise};
use compiled::{CompiledKernel, CompiledMean};

/// One covariance matrix of this many rows takes 3.2 GB.
const MOST_ROWS: usize = 20_000;

impl Kernel {
    /// The covariance matrix of these inputs: a vector, or a matrix with a row for each point.
    ///
    /// # Errors
    ///
    /// If the kernel has a mistake or does not suit the inputs, an input is not finite, or there
    /// are over 20,000 rows.
    pub fn covariance(&self, x: impl Into<Column>) -> Result<Array2<f64>, ProcessError> {
        let points = Points::read("x", x)?;
        Ok(matrix(points.rows(), points.rows(), self.covariance_of(&points)?))
    }

    /// The covariance of each row of `x` with each row of `other`. No two are the same row.
    ///
    /// # Errors
    ///
    /// As [`Kernel::covariance`], or if the two differ in their number of columns.
    pub fn cross_covariance(
        &self,
        x: impl Into<Column>,
        other: impl Into<Column>,
    ) -> Result<Array2<f64>, ProcessError> {
        let points = Points::read("x", x)?;
        let others = read_like("other", other, &points)?;
        let (rows, columns) = (points.rows(), others.rows());
        check_size((rows * columns).isqrt())?;
        let (mut compiled, mut values) =
            (CompiledKernel::new(self, &others)?, vec![0.0; rows * columns]);
        for (row, line) in values.chunks_mut(columns.max(1)).enumerate() {
            compiled.fill(&points.row(row), None, &others, 0..columns, line)?;
        }
        Ok(matrix(rows, columns, values))
    }

    fn covariance_of(&self, points: &Points) -> Result<Vec<f64>, ProcessError> {
        let size = check_size(points.rows())?;
        let mut values = vec![0.0; size * size];
        let mut compiled = CompiledKernel::new(self, points)?;
        for row in 0..size {
            compiled.fill_from_diagonal(points, row, &mut values[row * size..][row..size])?;
            for column in 0..row {
                values[row * size + column] = values[column * size + row];
            }
        }
        Ok(values)
    }
}

/// A Gaussian process f with known hyperparameters, seen as y = f(x) + noise.
///
/// Inputs are a vector, or a matrix with a row for each point.
#[derive(Clone, Debug)]
pub struct GaussianProcess {
    kernel: Kernel,
    mean: Mean,
    noise: f64,
    is_noise_fixed: bool,
    starts: usize,
}

impl GaussianProcess {
    /// The process with this kernel, a mean of 0 and no noise.
    pub fn new(kernel: Kernel) -> Self {
        Self { kernel, mean: Mean::zero(), noise: 0.0, is_noise_fixed: false, starts: 5 }
    }

    /// Sets the mean.
    #[must_use]
    pub fn mean(self, mean: impl Into<Mean>) -> Self {
        Self { mean: mean.into(), ..self }
    }

    /// Sets the noise's standard deviation, which [`GaussianProcess::optimise`] may change.
    #[must_use]
    pub fn noise(self, sigma: f64) -> Self {
        Self { noise: sigma, is_noise_fixed: false, ..self }
    }

    /// Sets the noise's standard deviation for good.
    #[must_use]
    pub fn fixed_noise(self, sigma: f64) -> Self {
        Self { noise: sigma, is_noise_fixed: true, ..self }
    }

    /// Sets the number of searches that [`GaussianProcess::optimise`] makes, which is 5 by default.
    #[must_use]
    pub fn starts(self, starts: usize) -> Self {
        Self { starts, ..self }
    }

    /// Draws of f from the prior, one in each row. The covariance may be singular.
    ///
    /// # Errors
    ///
    /// As [`Kernel::covariance`], or if the covariance is not positive semi-definite.
    pub fn draws(
        &self,
        x: impl Into<Column>,
        count: usize,
        seed: u64,
    ) -> Result<Array2<f64>, ProcessError> {
        let points = Points::read("x", x)?;
        let covariance = self.kernel.covariance_of(&points)?;
        let scale = extent(&covariance).1;
        factor::draw(&self.kernel, (&self.means(&points)?, covariance), scale, (count, seed))
    }

    /// The process given these observations.
    ///
    /// # Errors
    ///
    /// As [`Kernel::covariance`], or if `y` lacks a finite number for each row, or the covariance
    /// is not positive definite.
    pub fn condition(
        &self,
        x: impl Into<Column>,
        y: impl Into<Column>,
    ) -> Result<ProcessPosterior, ProcessError> {
        let (points, y) = read_observations(x, y)?;
        ProcessPosterior::new(self.clone(), points, &y)
    }

    /// The process given these observations, with the hyperparameters, mean and noise that
    /// maximise the marginal likelihood.
    ///
    /// The first search starts from the present values, and the others from values that suit the
    /// scales of `x` and `y`. A hyperparameter that is [fixed](Kernel::fixed) stays, and so does a
    /// variance of 0.
    ///
    /// # Errors
    ///
    /// As [`GaussianProcess::condition`], or if no search ends at a maximum.
    pub fn optimise(
        &self,
        x: impl Into<Column>,
        y: impl Into<Column>,
    ) -> Result<ProcessPosterior, ProcessError> {
        let (points, y) = read_observations(x, y)?;
        ProcessPosterior::new(optimise::maximise(self, &points, &y)?, points, &y)
    }

    /// The kernel of y, whose last hyperparameter is the noise.
    fn noisy_kernel(&self) -> Kernel {
        let noise = WhiteNoise::new(self.noise);
        self.kernel.clone() + if self.is_noise_fixed { noise.fixed("sigma") } else { noise }
    }

    fn coefficients(&self) -> Vec<f64> {
        self.mean.coefficients.iter().map(|coefficient| coefficient.value).collect()
    }

    fn means(&self, points: &Points) -> Result<Vec<f64>, ProcessError> {
        if points.rows() == 0 {
            return Ok(Vec::new());
        }
        let means = CompiledMean::new(&self.mean, points)?.values(&self.coefficients());
        match means.iter().position(|mean| !mean.is_finite()) {
            Some(row) => {
                Err(ProcessError::unsuitable("the mean", format!("is {} in row {row}", means[row])))
            }
            None => Ok(means),
        }
    }
}

fn check_size(rows: usize) -> Result<usize, ProcessError> {
    if rows > MOST_ROWS { Err(ProcessError::TooLarge { rows, limit: MOST_ROWS }) } else { Ok(rows) }
}

fn read_observations(
    x: impl Into<Column>,
    y: impl Into<Column>,
) -> Result<(Points, Vec<f64>), ProcessError> {
    let (points, mut y) = (Points::read("x", x)?, Points::read("y", y)?);
    match check_size(points.rows())? {
        0 => Err(ProcessError::input("x", "has no rows")),
        rows if y.rows() != rows || y.columns.len() != 1 => Err(ProcessError::input(
            "y",
            format!("must have one number for each of the {rows} rows of `x`"),
        )),
        _ => Ok((points, y.columns.remove(0))),
    }
}

fn read_like(name: &str, values: impl Into<Column>, like: &Points) -> Result<Points, ProcessError> {
    let points = Points::read(name, values)?;
    let (found, expected) = (points.columns.len(), like.columns.len());
    if found != expected {
        return Err(ProcessError::input(
            name,
            format!("has {found} column(s), but must have {expected}"),
        ));
    }
    Ok(points)
}

fn matrix(rows: usize, columns: usize, values: Vec<f64>) -> Array2<f64> {
    Array2::from_shape_vec((rows, columns), values).expect("it was sized for this shape")
}
