//! Exact Gaussian processes in models, against dense algebra written out here.

mod analyses;
mod densities;
mod predictions;
mod refusals;

use nalgebra::{DMatrix, DVector};

fn exp_quad(left: &[f64], right: &[f64], ell: f64) -> DMatrix<f64> {
    DMatrix::from_fn(left.len(), right.len(), |i, j| {
        (-0.5 * ((left[i] - right[j]) / ell).powi(2)).exp()
    })
}

fn matern12(left: &[f64], right: &[f64], ell: f64) -> DMatrix<f64> {
    DMatrix::from_fn(left.len(), right.len(), |i, j| (-(left[i] - right[j]).abs() / ell).exp())
}

/// 1 for the pairs within a group.
fn together(left: &[f64], right: &[f64]) -> DMatrix<f64> {
    DMatrix::from_fn(left.len(), right.len(), |i, j| f64::from(left[i] == right[j]))
}

fn plus_diagonal(matrix: DMatrix<f64>, variance: f64) -> DMatrix<f64> {
    DMatrix::identity(matrix.nrows(), matrix.nrows()) * variance + matrix
}

fn log_normal(covariance: DMatrix<f64>, residuals: &[f64]) -> f64 {
    let (factor, residuals) = (covariance.cholesky().unwrap(), DVector::from_row_slice(residuals));
    let constant = residuals.len() as f64 * std::f64::consts::TAU.ln();
    -0.5 * (residuals.dot(&factor.solve(&residuals)) + factor.ln_determinant() + constant)
}

/// The mean and covariance given `y`, from the covariances of old, of new with old, and of new.
fn conditional([old, cross, new]: [DMatrix<f64>; 3], y: &[f64]) -> (DVector<f64>, DMatrix<f64>) {
    let weights = old.cholesky().unwrap().solve(&cross.transpose());
    (weights.tr_mul(&DVector::from_row_slice(y)), new - cross * weights)
}

fn grid(start: f64, end: f64, count: usize) -> Vec<f64> {
    ndarray::Array1::linspace(start, end, count).to_vec()
}
