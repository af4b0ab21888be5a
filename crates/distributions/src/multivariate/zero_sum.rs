//! Normal variables that add up to 0.

use rand::Rng;

use super::{
    Algebra, Conditions, Convert, DMatrix, DVector, Joint, LONGEST, Multivariate, Space,
    check_size, covariance_matrix, joint_family, normal_errors,
};
use crate::terms::HALF_LN_TAU;
use crate::{ParameterError, Requirement, Unavailable, variates};

/// Independent normal variables with standard deviation `sigma`, less their mean.
///
/// As the effects of K groups, they leave an intercept identified. Each has the standard deviation
/// σ √(1 − 1/K).
///
/// ```
/// use flujo_distributions::{Multivariate, ZeroSumNormal};
///
/// assert!(ZeroSumNormal::new(1.0, 5)?.draw(&mut rand::rng())?.sum().abs() < 1e-12);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct ZeroSumNormal<R: Algebra = f64> {
    sigma: R,
    length: usize,
}

joint_family!(ZeroSumNormal => DVector);

impl<R: Algebra> ZeroSumNormal<R> {
    /// The distribution of `length` elements.
    ///
    /// # Errors
    ///
    /// Unless `sigma` is positive and `length` is from 2 to 10⁸.
    pub fn new(sigma: impl Into<R>, length: usize) -> Result<Self, ParameterError> {
        let length = check_size::<Self>("length", length, 2..=LONGEST)?;
        Self { sigma: sigma.into(), length }.checked()
    }
}

impl<R: Algebra> Joint<R> for ZeroSumNormal<R> {
    type With<S: Algebra> = ZeroSumNormal<S>;

    fn map<S: Algebra>(&self, convert: &mut impl Convert<R, S>) -> ZeroSumNormal<S> {
        ZeroSumNormal { sigma: convert.number("sigma", self.sigma), length: self.length }
    }

    fn requirements(&self, conditions: &mut Conditions<R>) {
        conditions.number(Requirement::positive("sigma", self.sigma));
    }

    fn space(&self) -> Space<R> {
        Space::ZeroSum(self.length)
    }

    fn log_density_inside(&self, x: &R::Array) -> R {
        normal_errors(x, self.sigma, R::length(x) - 1.0)
    }
}

impl Multivariate for ZeroSumNormal {
    type Value = DVector<f64>;

    fn draw<G: Rng + ?Sized>(&self, rng: &mut G) -> Result<DVector<f64>, Unavailable> {
        let mut z = DVector::from_fn(self.length, |_, _| variates::normal(rng));
        // The second pass removes the rounding of the first, which shows if the elements are close.
        (0..2).for_each(|_| z.add_scalar_mut(-z.mean()));
        Ok(z * self.sigma)
    }

    fn mean(&self) -> Result<DVector<f64>, Unavailable> {
        Ok(DVector::zeros(self.length))
    }

    fn covariance(&self) -> Result<DMatrix<f64>, Unavailable> {
        let (variance, share) = (self.sigma * self.sigma, (self.length as f64).recip());
        covariance_matrix::<Self>(self.length, |a, b| variance * (f64::from(a == b) - share))
    }

    fn mode(&self) -> Result<DVector<f64>, Unavailable> {
        self.mean()
    }

    fn entropy(&self) -> Result<f64, Unavailable> {
        Ok((self.length - 1) as f64 * (self.sigma.ln() + HALF_LN_TAU + 0.5))
    }
}
