//! Normal data: a mean or a linear regression, with the variance known or unknown.

use std::f64::consts::TAU;

use flujo_distributions::{
    DMatrix, DVector, InverseGamma, Multivariate, MvNormal, MvStudentT, Normal, Requirement,
    StudentT,
};
use ndarray::{Array2, ArrayView2, AsArray, Ix2};

use super::rates::ln_rising;
use super::{ConjugateError, Result, Update, check_data, check_size};

/// Coefficients m + σ F u, for standard normal u.
#[derive(Clone, Debug, PartialEq)]
struct Coefficients {
    mean: DVector<f64>,
    factor: DMatrix<f64>,
}

/// What data say of [`Coefficients`], whatever σ is.
struct Solution {
    posterior: Coefficients,
    /// The least of |y − X m − X F u|² + |u|².
    squares: f64,
    /// −½ ln det(I + X F Fᵀ Xᵀ).
    ln_shrinkage: f64,
}

impl Coefficients {
    fn of(normal: &MvNormal) -> Result<Self> {
        let moments = normal.mean().ok().zip(normal.covariance().ok());
        let factored = moments.and_then(|(mean, covariance)| Some((mean, covariance.cholesky()?)));
        let (mean, cholesky) = factored.ok_or(ConjugateError::Singular)?;
        Ok(Self { mean, factor: cholesky.unpack() })
    }

    fn design(&self, design: ArrayView2<'_, f64>) -> Result<DMatrix<f64>> {
        check_size("design", "columns", design.ncols(), self.mean.len())?;
        check_data("design", design, Requirement::finite)?;
        Ok(DMatrix::from_row_iterator(design.nrows(), design.ncols(), design.iter().copied()))
    }

    /// By the QR decomposition of [X F, y − X m; I, 0], which squares no condition number.
    fn update(&self, design: ArrayView2<'_, f64>, outcomes: &[f64]) -> Result<Solution> {
        check_size("design", "rows", design.nrows(), outcomes.len())?;
        check_data("outcomes", outcomes, Requirement::finite)?;
        let (design, rows, size) = (self.design(design)?, outcomes.len(), self.mean.len());
        let residuals = DVector::from_column_slice(outcomes) - &design * &self.mean;
        let mut stacked = DMatrix::zeros(rows + size + 1, size + 1);
        stacked.view_mut((0, 0), (rows, size)).copy_from(&(design * &self.factor));
        stacked.view_mut((0, size), (rows, 1)).copy_from(&residuals);
        stacked.view_mut((rows, 0), (size, size)).fill_with_identity();
        let upper = stacked.qr().unpack_r();
        let root = upper.view((0, 0), (size, size));
        let factor = root.tr_solve_upper_triangular(&self.factor.transpose());
        let factor = factor.filter(|_| upper.iter().all(|entry| entry.is_finite()));
        let factor = factor.ok_or(ConjugateError::Overflow)?.transpose();
        let mean = &self.mean + &factor * upper.column(size).rows(0, size);
        Ok(Solution {
            posterior: Self { mean, factor },
            squares: upper[(size, size)].powi(2),
            ln_shrinkage: -(0..size).map(|at| upper[(at, at)].abs().ln()).sum::<f64>(),
        })
    }

    /// The mean of X β + noise, and its covariance where σ is 1.
    fn predict(&self, design: ArrayView2<'_, f64>) -> Result<(DVector<f64>, DMatrix<f64>)> {
        let design = self.design(design)?;
        let (spread, rows) = (&design * &self.factor, design.nrows());
        Ok((design * &self.mean, &spread * spread.transpose() + DMatrix::identity(rows, rows)))
    }

    fn covariance(&self) -> DMatrix<f64> {
        &self.factor * self.factor.transpose()
    }

    /// The update when σ is known, with the log evidence. The factors include σ.
    fn update_known(
        mut self,
        sd: f64,
        design: ArrayView2<'_, f64>,
        outcomes: &[f64],
    ) -> Result<(Self, f64)> {
        self.factor /= Normal::<f64>::new(0.0, sd)?.sigma();
        let Solution { mut posterior, squares, ln_shrinkage } = self.update(design, outcomes)?;
        posterior.factor *= sd;
        let constant = outcomes.len() as f64 * (0.5 * TAU.ln() + sd.ln());
        Ok((posterior, ln_shrinkage - constant - 0.5 * squares / sd / sd))
    }
}

/// The conjugate prior of a normal model: σ² is inverse gamma, and given that the coefficients are
/// normal with a covariance in proportion to σ².
#[derive(Clone, Debug, PartialEq)]
pub struct NormalInverseGamma {
    coefficients: Coefficients,
    variance: InverseGamma,
}

impl NormalInverseGamma {
    /// From the distribution that the coefficients have where σ is 1, and that of σ².
    ///
    /// # Errors
    ///
    /// If the covariance is singular.
    pub fn new(coefficients: &MvNormal, variance: InverseGamma) -> Result<Self> {
        Ok(Self { coefficients: Coefficients::of(coefficients)?, variance })
    }

    /// For one mean, whose prior is worth `weight` observations: N(`mean`, σ / √`weight`).
    ///
    /// # Errors
    ///
    /// Unless `mean` is finite and `weight` positive.
    pub fn of_mean(mean: f64, weight: f64, variance: InverseGamma) -> Result<Self> {
        check_data("weight", [&weight], Requirement::positive)?;
        Self::new(&MvNormal::<f64>::new([mean], [[1.0 / weight]])?, variance)
    }

    /// The distribution of σ².
    pub fn variance(&self) -> InverseGamma {
        self.variance
    }

    /// The degrees of freedom of the marginal t distributions, and their factor in place of σ².
    fn marginal(&self) -> (f64, f64) {
        (2.0 * self.variance.shape(), self.variance.scale() / self.variance.shape())
    }

    /// The joint distribution of the coefficients, with σ integrated out.
    ///
    /// # Errors
    ///
    /// If its scale overflows.
    pub fn coefficients(&self) -> Result<MvStudentT> {
        let (nu, variance) = self.marginal();
        let scale = self.coefficients.covariance() * variance;
        Ok(MvStudentT::new(nu, &self.coefficients.mean, scale)?)
    }

    /// The distribution of each coefficient, with all else integrated out.
    ///
    /// # Errors
    ///
    /// If a scale overflows.
    pub fn marginals(&self) -> Result<Vec<StudentT>> {
        let ((nu, variance), Coefficients { mean, factor }) = (self.marginal(), &self.coefficients);
        let marginal =
            |at: usize| Ok(StudentT::new(nu, mean[at], factor.row(at).norm() * variance.sqrt())?);
        (0..mean.len()).map(marginal).collect()
    }

    fn update<L>(&self, design: ArrayView2<'_, f64>, outcomes: &[f64]) -> Result<Update<Self, L>> {
        let Solution { posterior, squares, ln_shrinkage } =
            self.coefficients.update(design, outcomes)?;
        let (shape, scale) = (self.variance.shape(), self.variance.scale());
        let (half_count, half_squares) = (0.5 * outcomes.len() as f64, 0.5 * squares);
        let variance = InverseGamma::<f64>::new(shape + half_count, scale + half_squares)?;
        let log_evidence = ln_shrinkage + ln_rising(shape, half_count)
            - half_count * (TAU * variance.scale()).ln()
            - shape * (half_squares / scale).ln_1p();
        Update::new(Self { coefficients: posterior, variance }, log_evidence)
    }
}

/// The mean of normal data with a known standard deviation.
///
/// # Errors
///
/// Unless `sd` is positive and the outcomes are finite.
pub fn normal_known_sd(
    prior: &Normal,
    sd: f64,
    outcomes: &[f64],
) -> Result<Update<Normal, Normal>> {
    let mean = DVector::<f64>::from_element(1, prior.mu());
    let prior = Coefficients { mean, factor: DMatrix::from_element(1, 1, prior.sigma()) };
    let ones = Array2::ones((outcomes.len(), 1));
    let (Coefficients { mean, factor }, log_evidence) =
        prior.update_known(sd, ones.view(), outcomes)?;
    Update::new(Normal::new(mean[0], f64::abs(factor[0]))?, log_evidence)
}

impl Update<Normal, Normal> {
    /// The distribution of the next outcome, whose noise has this standard deviation.
    ///
    /// # Errors
    ///
    /// Unless `sd` is positive.
    pub fn predictive(&self, sd: f64) -> Result<Normal> {
        let noise = Normal::<f64>::new(0.0, sd)?.sigma();
        Ok(Normal::new(self.posterior.mu(), self.posterior.sigma().hypot(noise))?)
    }
}

/// The mean and the variance of normal data. The prior is [of a mean](NormalInverseGamma::of_mean).
///
/// # Errors
///
/// If the prior has several coefficients, or an outcome is not finite.
pub fn normal(
    prior: &NormalInverseGamma,
    outcomes: &[f64],
) -> Result<Update<NormalInverseGamma, Normal>> {
    check_size("prior", "coefficients", prior.coefficients.mean.len(), 1)?;
    prior.update(Array2::ones((outcomes.len(), 1)).view(), outcomes)
}

impl Update<NormalInverseGamma, Normal> {
    /// The distribution of the next outcome.
    ///
    /// # Errors
    ///
    /// If its scale overflows.
    pub fn predictive(&self) -> Result<StudentT> {
        let (nu, variance) = self.posterior.marginal();
        let Coefficients { mean, factor } = &self.posterior.coefficients;
        Ok(StudentT::new(nu, mean[0], factor[0].hypot(1.0) * variance.sqrt())?)
    }
}

/// The coefficients of a linear regression whose noise has a known standard deviation.
///
/// # Errors
///
/// Unless `design` has a row for each outcome and a column for each coefficient, all numbers are
/// finite, `sd` is positive and the prior is not singular.
pub fn regression_known_sd<'a>(
    prior: &MvNormal,
    sd: f64,
    design: impl AsArray<'a, f64, Ix2>,
    outcomes: &[f64],
) -> Result<Update<MvNormal, MvNormal>> {
    let prior = Coefficients::of(prior)?;
    let (Coefficients { mean, factor }, log_evidence) =
        prior.update_known(sd, design.into(), outcomes)?;
    // F Fᵀ = Rᵀ R where Fᵀ = Q R.
    let mut lower = factor.transpose().qr().unpack_r().transpose();
    for (at, mut column) in lower.column_iter_mut().enumerate() {
        let sign = column[at].signum();
        column *= sign;
    }
    Update::new(MvNormal::from_cholesky(mean, lower)?, log_evidence)
}

impl Update<MvNormal, MvNormal> {
    /// The joint distribution of the outcomes at new rows, whose noise has this standard deviation.
    ///
    /// # Errors
    ///
    /// Unless `sd` is positive, and `design` is finite with a column for each coefficient.
    pub fn predictive<'a>(&self, sd: f64, design: impl AsArray<'a, f64, Ix2>) -> Result<MvNormal> {
        let mut coefficients = Coefficients::of(&self.posterior)?;
        coefficients.factor /= Normal::<f64>::new(0.0, sd)?.sigma();
        let (mean, covariance) = coefficients.predict(design.into())?;
        Ok(MvNormal::new(mean, covariance * (sd * sd))?)
    }
}

/// The coefficients and the variance of a linear regression.
///
/// ```
/// use flujo_distributions::{InverseGamma, MvNormal};
/// use flujo_samplers::conjugate::{NormalInverseGamma, regression};
///
/// let wide = MvNormal::new([0.0, 0.0], [[1e6, 0.0], [0.0, 1e6]])?;
/// let prior = NormalInverseGamma::new(&wide, InverseGamma::new(2.0, 1.0)?)?;
/// let design = ndarray::array![[1.0, 0.0], [1.0, 1.0], [1.0, 2.0]];
/// let update = regression(&prior, &design, &[1.0, 3.0, 5.0])?;
/// assert!((update.posterior.marginals()?[1].mu() - 2.0).abs() < 1e-5);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// # Errors
///
/// Unless `design` has a row for each outcome and a column for each coefficient, and all numbers
/// are finite. The index in an error counts along the rows.
pub fn regression<'a>(
    prior: &NormalInverseGamma,
    design: impl AsArray<'a, f64, Ix2>,
    outcomes: &[f64],
) -> Result<Update<NormalInverseGamma, MvNormal>> {
    prior.update(design.into(), outcomes)
}

impl Update<NormalInverseGamma, MvNormal> {
    /// The joint distribution of the outcomes at new rows.
    ///
    /// # Errors
    ///
    /// Unless `design` is finite, with a column for each coefficient.
    pub fn predictive<'a>(&self, design: impl AsArray<'a, f64, Ix2>) -> Result<MvStudentT> {
        let (nu, variance) = self.posterior.marginal();
        let (mean, covariance) = self.posterior.coefficients.predict(design.into())?;
        Ok(MvStudentT::new(nu, mean, covariance * variance)?)
    }
}
