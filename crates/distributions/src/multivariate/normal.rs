//! The multivariate normal and t distributions.

use rand::Rng;

use super::scale::{Form, Scale};
use super::{
    Algebra, Conditions, Convert, DMatrix, DVector, IntoMatrix, IntoVector, Joint, Multivariate,
    Space, column, joint_family,
};
use crate::terms::{HALF_LN_TAU, digamma_gap, ln_1p_wide};
use crate::{ParameterError, Real, Requirement, Unavailable, variates};

/// The multivariate normal distribution with mean `mu`, which may be one number for all elements.
///
/// ```
/// use flujo_distributions::{Multivariate, MvNormal};
///
/// let normal = MvNormal::new([1.0, 2.0], [[4.0, 1.0], [1.0, 0.5]])?;
/// approx::assert_relative_eq!(normal.density([1.0, 2.0]), 1.0 / std::f64::consts::TAU);
/// assert_eq!(normal.draw(&mut rand::rng())?.len(), 2);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// A plain covariance may be singular. The draws then lie in a plane, and the density and the
/// entropy are per unit of volume within it. A model needs a positive definite one.
#[derive(Clone, Debug)]
pub struct MvNormal<R: Algebra = f64> {
    mu: R::Array,
    scale: Scale<R>,
}

joint_family!(MvNormal => DVector);

impl<R: Algebra> MvNormal<R> {
    /// From the covariance matrix.
    ///
    /// # Errors
    ///
    /// Unless `cov` is symmetric and positive semi-definite, and `mu` is finite and fits it.
    pub fn new(mu: impl IntoVector<R>, cov: impl IntoMatrix<R>) -> Result<Self, ParameterError> {
        Self::from_parts(Scale::with_centre::<Self>(mu, "cov", Form::Covariance, cov)?)
    }

    /// From the inverse of the covariance matrix.
    ///
    /// # Errors
    ///
    /// Unless `tau` is symmetric and positive definite, and `mu` is finite and fits it.
    pub fn from_precision(
        mu: impl IntoVector<R>,
        tau: impl IntoMatrix<R>,
    ) -> Result<Self, ParameterError> {
        Self::from_parts(Scale::with_centre::<Self>(mu, "tau", Form::Precision, tau)?)
    }

    /// From the L for which the covariance matrix is L Lᵀ.
    ///
    /// # Errors
    ///
    /// Unless `chol` is lower triangular with a positive diagonal, and `mu` is finite and fits it.
    pub fn from_cholesky(
        mu: impl IntoVector<R>,
        chol: impl IntoMatrix<R>,
    ) -> Result<Self, ParameterError> {
        Self::from_parts(Scale::with_centre::<Self>(mu, "chol", Form::Cholesky, chol)?)
    }

    fn from_parts((mu, scale): (R::Array, Scale<R>)) -> Result<Self, ParameterError> {
        Self { mu, scale }.checked()
    }
}

impl<R: Algebra> Joint<R> for MvNormal<R> {
    type With<S: Algebra> = MvNormal<S>;

    fn map<S: Algebra>(&self, convert: &mut impl Convert<R, S>) -> MvNormal<S> {
        MvNormal { mu: convert.vector("mu", &self.mu), scale: self.scale.map(convert) }
    }

    fn requirements(&self, conditions: &mut Conditions<R>) {
        conditions.elements(&self.mu, |mu| Requirement::finite("mu", mu));
        self.scale.requirements(conditions);
    }

    fn space(&self) -> Space<R> {
        Space::Real(self.scale.size())
    }

    fn log_density_inside(&self, x: &R::Array) -> R {
        let z = self.scale.whiten(x, &self.mu);
        R::total([&z], |[z]| z.square()) * -0.5
            - (R::length(&z) * HALF_LN_TAU + self.scale.ln_volume())
    }
}

impl Multivariate for MvNormal {
    type Value = DVector<f64>;

    fn draw<G: Rng + ?Sized>(&self, rng: &mut G) -> Result<DVector<f64>, Unavailable> {
        Ok(column(&self.mu) + self.scale.draw(rng))
    }

    fn mean(&self) -> Result<DVector<f64>, Unavailable> {
        Ok(column(&self.mu))
    }

    fn covariance(&self) -> Result<DMatrix<f64>, Unavailable> {
        Ok(self.scale.covariance())
    }

    fn mode(&self) -> Result<DVector<f64>, Unavailable> {
        self.mean()
    }

    fn entropy(&self) -> Result<f64, Unavailable> {
        Ok(self.scale.rank() as f64 * (HALF_LN_TAU + 0.5) + self.scale.ln_volume())
    }
}

/// The multivariate t distribution with `nu` degrees of freedom, about `mu`.
///
/// It is a [`MvNormal`] whose covariance, the `scale` matrix, is multiplied by ν / χ²(ν).
#[derive(Clone, Debug)]
pub struct MvStudentT<R: Algebra = f64> {
    nu: R,
    normal: MvNormal<R>,
}

joint_family!(MvStudentT => DVector);

impl<R: Algebra> MvStudentT<R> {
    /// From the scale matrix.
    ///
    /// # Errors
    ///
    /// Unless `nu` is positive, and as [`MvNormal::new`].
    pub fn new(
        nu: impl Into<R>,
        mu: impl IntoVector<R>,
        scale: impl IntoMatrix<R>,
    ) -> Result<Self, ParameterError> {
        Self::from_parts(nu, Scale::with_centre::<Self>(mu, "scale", Form::Covariance, scale)?)
    }

    /// From the inverse of the scale matrix.
    ///
    /// # Errors
    ///
    /// Unless `nu` is positive, and as [`MvNormal::from_precision`].
    pub fn from_precision(
        nu: impl Into<R>,
        mu: impl IntoVector<R>,
        tau: impl IntoMatrix<R>,
    ) -> Result<Self, ParameterError> {
        Self::from_parts(nu, Scale::with_centre::<Self>(mu, "tau", Form::Precision, tau)?)
    }

    /// From the L for which the scale matrix is L Lᵀ.
    ///
    /// # Errors
    ///
    /// Unless `nu` is positive, and as [`MvNormal::from_cholesky`].
    pub fn from_cholesky(
        nu: impl Into<R>,
        mu: impl IntoVector<R>,
        chol: impl IntoMatrix<R>,
    ) -> Result<Self, ParameterError> {
        Self::from_parts(nu, Scale::with_centre::<Self>(mu, "chol", Form::Cholesky, chol)?)
    }

    fn from_parts(
        nu: impl Into<R>,
        (mu, scale): (R::Array, Scale<R>),
    ) -> Result<Self, ParameterError> {
        Self { nu: nu.into(), normal: MvNormal { mu, scale } }.checked()
    }

    /// The log-density at the centre, for this many dimensions.
    fn ln_peak(&self, dimensions: R) -> R {
        (self.nu * 0.5).ln_gamma_ratio(dimensions * 0.5)
            - (dimensions * HALF_LN_TAU + self.normal.scale.ln_volume())
    }
}

impl<R: Algebra> Joint<R> for MvStudentT<R> {
    type With<S: Algebra> = MvStudentT<S>;

    fn map<S: Algebra>(&self, convert: &mut impl Convert<R, S>) -> MvStudentT<S> {
        MvStudentT { nu: convert.number("nu", self.nu), normal: self.normal.map(convert) }
    }

    fn requirements(&self, conditions: &mut Conditions<R>) {
        conditions.number(Requirement::positive("nu", self.nu));
        self.normal.requirements(conditions);
    }

    fn space(&self) -> Space<R> {
        self.normal.space()
    }

    fn log_density_inside(&self, x: &R::Array) -> R {
        let (nu, z) = (self.nu, self.normal.scale.whiten(x, &self.normal.mu));
        let kernel = ln_1p_wide(R::total([&z], |[z]| z.square()) / nu, || {
            R::ln_sum_exp(&R::each([&z], |[z]| z.abs().ln() * 2.0)) - nu.ln()
        });
        kernel * ((nu + R::length(&z)) * -0.5) + self.ln_peak(R::length(&z))
    }
}

impl Multivariate for MvStudentT {
    type Value = DVector<f64>;

    fn draw<G: Rng + ?Sized>(&self, rng: &mut G) -> Result<DVector<f64>, Unavailable> {
        let half = 0.5 * self.nu;
        let stretch = (0.5 * (half.ln() - variates::ln_gamma(half, rng))).exp();
        let offset = self.normal.scale.draw(rng).map(|x| x.times_or_zero(stretch));
        Ok((column(&self.normal.mu) + offset).map(|x| x.clamp(f64::MIN, f64::MAX)))
    }

    fn mean(&self) -> Result<DVector<f64>, Unavailable> {
        Unavailable::unless::<Self>(self.nu > 1.0, "mean", "`nu` is at most 1")?;
        self.normal.mean()
    }

    fn covariance(&self) -> Result<DMatrix<f64>, Unavailable> {
        Unavailable::unless::<Self>(self.nu > 2.0, "covariance", "`nu` is at most 2")?;
        Ok(self.normal.scale.covariance() * (self.nu / (self.nu - 2.0)))
    }

    fn mode(&self) -> Result<DVector<f64>, Unavailable> {
        self.normal.mean()
    }

    fn entropy(&self) -> Result<f64, Unavailable> {
        let (half, rank) = (0.5 * self.nu, self.normal.scale.rank() as f64);
        let sum = half + 0.5 * rank;
        let kernel = digamma_gap(sum) - digamma_gap(half) + (rank / self.nu).ln_1p();
        Ok(sum * kernel - self.ln_peak(rank))
    }
}
