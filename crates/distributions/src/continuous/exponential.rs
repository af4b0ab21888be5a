//! The exponential distribution.

use crate::macros::{arithmetic_density, closed_forms, family};
use crate::terms::{hazard_tail, ln_share, within};
use crate::variates;
use crate::{Cumulative, Density, ParameterError, Real, Requirement, Support, Tail, Univariate};

family! {
    /// The exponential distribution, with mean 1 / `rate`.
    Exponential(rate: positive)
}

impl<R: Real> Exponential<R> {
    /// From the mean, which is also called the scale.
    ///
    /// # Errors
    ///
    /// Unless it is positive.
    pub fn from_mean(mean: impl Into<R>) -> Result<Self, ParameterError> {
        Self::new(Requirement::positive("mean", mean.into()).check::<Self>()?.recip())
    }
}

impl<R: Real> Density<R> for Exponential<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        within(x, x.at_least(0.0), || self.rate.ln() - self.rate * x)
    }

    fn support(&self) -> Support<R> {
        Support::positive()
    }
}

impl<R: Real> Cumulative<R> for Exponential<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        hazard_tail(tail, self.rate * x, || self.rate.ln() + x.ln())
    }

    #[inline]
    fn cdf(&self, x: R) -> R {
        x.at_most(0.0).branch(|| R::from(0.0), || -(-(self.rate * x)).exp_m1())
    }
}

impl Univariate for Exponential {
    arithmetic_density!();

    closed_forms! {
        { rate }
        draw(rng) = variates::exponential(rng) / rate;
        mean() = rate.recip();
        variance() = rate.recip().square();
        mode() = 0.0;
        entropy() = 1.0 - rate.ln();
        invert_cdf(below, above) = -ln_share(above, below) / rate;
    }
}
