//! A conjugate model, for which everything is known: y ~ N(x · β, 1) with β ~ N(0, 10² I).

use std::sync::Mutex;

use flujo_math::Real;
use flujo_math::nalgebra::{DMatrix, DVector};
use flujo_model_comparison::*;
use ndarray::{Array1, Array2, ArrayView2, Axis};

use crate::draws::{log_normal, normals};

pub(crate) const DRAWS: usize = 4000;
const PRIOR_SD: f64 = 10.0;

pub(crate) struct Regression {
    pub x: Array2<f64>,
    pub y: Array1<f64>,
    pub seed: u64,
    /// Whether refits give a joint likelihood of their own.
    pub has_joint: bool,
    /// The masked rows of each refit so far.
    pub refits: Mutex<Vec<Vec<usize>>>,
}

impl Regression {
    pub(crate) fn simulated(rows: usize, predictors: usize, seed: u64) -> Self {
        let mut x = normals((rows, predictors), 1000);
        x.column_mut(0).fill(1.0);
        let y = x.sum_axis(Axis(1)) + normals((1, rows), 1001).row(0);
        Self { x, y, seed, has_joint: false, refits: Mutex::default() }
    }

    fn design(&self, rows: &[usize]) -> (DMatrix<f64>, DVector<f64>) {
        let x =
            DMatrix::from_fn(rows.len(), self.x.ncols(), |at, column| self.x[[rows[at], column]]);
        (x, DVector::from_fn(rows.len(), |at, _| self.y[rows[at]]))
    }

    /// The posterior's mean and covariance.
    fn posterior(&self, masked: &[usize]) -> (DVector<f64>, DMatrix<f64>) {
        let kept: Vec<usize> = (0..self.y.len()).filter(|row| !masked.contains(row)).collect();
        let (x, y) = self.design(&kept);
        let prior = DMatrix::identity(x.ncols(), x.ncols()) / PRIOR_SD.powi(2);
        let covariance = (x.tr_mul(&x) + prior).try_inverse().unwrap();
        (&covariance * x.tr_mul(&y), covariance)
    }

    /// The exact joint log density of some rows, given all but the masked ones.
    pub(crate) fn exact(&self, masked: &[usize], scored: &[usize]) -> f64 {
        let ((mean, covariance), (x, y)) = (self.posterior(masked), self.design(scored));
        let noise = DMatrix::identity(scored.len(), scored.len());
        let lower = (&x * covariance * x.transpose() + noise).cholesky().unwrap().unpack();
        let standard = lower.solve_lower_triangular(&(y - x * mean)).unwrap();
        (0..scored.len()).map(|at| log_normal(standard[at], 0.0, 1.0) - lower[(at, at)].ln()).sum()
    }

    /// Exact draws, as draw × coefficient.
    pub(crate) fn draws(&self, masked: &[usize], seed: u64) -> Array2<f64> {
        let (mean, covariance) = self.posterior(masked);
        let (lower, size) = (covariance.cholesky().unwrap().unpack(), mean.len());
        let upper = Array2::from_shape_fn((size, size), |(row, column)| lower[(column, row)]);
        normals((DRAWS, size), seed).dot(&upper) + Array1::from_iter(mean.iter().copied())
    }

    /// As draw × row.
    fn residuals(&self, draws: ArrayView2<'_, f64>, rows: &[usize]) -> Array2<f64> {
        -draws.dot(&self.x.select(Axis(0), rows).t()) + self.y.select(Axis(0), rows)
    }

    pub(crate) fn log_likelihood(&self, draws: ArrayView2<'_, f64>, rows: &[usize]) -> Array2<f64> {
        let constant = log_normal(0.0, 0.0, 1.0);
        self.residuals(draws, rows).mapv_into(|residual| constant - 0.5 * residual * residual)
    }

    pub(crate) fn all(&self) -> Vec<usize> {
        (0..self.y.len()).collect()
    }

    pub(crate) fn log_density(&self, beta: &[f64]) -> f64 {
        let residuals = &self.y - self.x.dot(&ndarray::aview1(beta));
        let prior: f64 = beta.iter().map(|&beta| log_normal(beta, 0.0, PRIOR_SD)).sum();
        prior + self.y.len() as f64 * log_normal(0.0, 0.0, 1.0) - 0.5 * residuals.dot(&residuals)
    }

    pub(crate) fn loo(&self) -> Elpd {
        loo(&self.log_likelihood(self.draws(&[], self.seed).view(), &self.all())).unwrap()
    }
}

impl Refit for Regression {
    fn rows(&self) -> usize {
        self.y.len()
    }

    fn refit(
        &self,
        masked: &[usize],
        scored: &[usize],
        index: u64,
    ) -> Result<Refitted<'_>, SourceError> {
        assert!(masked.is_sorted() && scored.iter().all(|row| masked.contains(row)));
        self.refits.lock().unwrap().push(masked.to_vec());
        let draws = self.draws(masked, 10_000 * (self.seed + 1) + index);
        let mut refitted = Refitted::new(self.log_likelihood(draws.view(), scored));
        refitted.below =
            Some(Box::new(self.residuals(draws.view(), scored).mapv_into(Real::normal_cdf)));
        if self.has_joint {
            let joint = move |rows: &[usize]| {
                Ok(self.log_likelihood(draws.view(), rows).sum_axis(Axis(1)).to_vec())
            };
            refitted.joint = Some(Box::new(joint));
        }
        Ok(refitted)
    }

    fn fingerprint(&self) -> Option<Fingerprint> {
        Some(Fingerprint::of(self.y.iter().copied()))
    }
}

impl Movable for Regression {
    fn positions(&self) -> Result<Option<Array2<f64>>, SourceError> {
        Ok(Some(self.draws(&[], self.seed)))
    }

    fn evaluate(
        &self,
        positions: ArrayView2<'_, f64>,
        row: usize,
    ) -> Result<Option<Vec<(f64, f64)>>, SourceError> {
        let densities =
            positions.outer_iter().map(|beta| self.log_density(beta.as_slice().unwrap()));
        Ok(Some(densities.zip(self.log_likelihood(positions, &[row])).collect()))
    }
}

/// Checks that a score is within four of its Monte Carlo errors of the truth.
#[track_caller]
pub(crate) fn assert_close(score: &Score, exact: f64) {
    assert!((score.elpd - exact).abs() <= 4.0 * score.error.unwrap(), "{score:?}, not {exact}");
}
