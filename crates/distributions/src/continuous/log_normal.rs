//! Variables that are normal on another scale.

use crate::macros::{closed_forms, family};
use crate::terms::{HALF_LN_TAU, is_positive, normal_score, within};
use crate::variates::{keep_fraction, keep_positive};
use crate::{
    Cumulative, Density, Normal, ParameterError, Real, Requirement, Support, Tail, Univariate,
};

family! {
    /// The variable whose logarithm is Normal(`mu`, `sigma`).
    LogNormal(mu: finite, sigma: positive)
}

impl<R: Real> LogNormal<R> {
    /// From the mean and the standard deviation of the variable itself, not of its logarithm.
    ///
    /// # Errors
    ///
    /// Unless both are positive.
    pub fn from_mean_sd(mean: impl Into<R>, sd: impl Into<R>) -> Result<Self, ParameterError> {
        let mean = Requirement::positive("mean", mean.into()).check::<Self>()?;
        let sd = Requirement::positive("sd", sd.into()).check::<Self>()?;
        let variance = (sd / mean).square().ln_1p();
        Self::new(mean.ln() - variance * 0.5, sd.greater_than(0.0).select(variance.sqrt(), sd))
    }
}

impl<R: Real> Density<R> for LogNormal<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        within(x, is_positive(x), || {
            let ln_x = x.ln();
            ((ln_x - self.mu) / self.sigma).square() * -0.5 - ln_x - (self.sigma.ln() + HALF_LN_TAU)
        })
    }

    fn support(&self) -> Support<R> {
        Support::positive()
    }

    fn location_scale(&self) -> Option<(R, R)> {
        Some((self.mu, self.sigma))
    }
}

impl<R: Real> Cumulative<R> for LogNormal<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        tail.reflect((x.ln() - self.mu) / self.sigma).ln_normal_cdf()
    }

    #[inline]
    fn cdf(&self, x: R) -> R {
        x.at_most(0.0).branch(|| R::from(0.0), || ((x.ln() - self.mu) / self.sigma).normal_cdf())
    }
}

impl Univariate for LogNormal {
    closed_forms! {
        { mu, sigma }
        of_normal(z) = keep_positive((mu + sigma * z).exp());
        mean() = (mu + 0.5 * sigma * sigma).exp();
        variance() = -(-sigma * sigma).exp_m1() * (2.0 * (mu + sigma * sigma)).exp();
        mode() = (mu - sigma * sigma).exp();
        entropy() = mu + sigma.ln() + HALF_LN_TAU + 0.5;
        invert_cdf(below, above) = (mu + sigma * normal_score(below, above)).exp();
    }
}

family! {
    /// The variable whose logit is Normal(`mu`, `sigma`). Its moments come from quadrature.
    LogitNormal(mu: finite, sigma: positive)
}

/// The logit, exact near ½ too.
#[inline(always)]
fn logit<R: Real>(x: R) -> R {
    x.less_than(0.25).branch(|| x.logit(), || ((x * 2.0 - 1.0) / (-x + 1.0)).ln_1p())
}

impl<R: Real> Density<R> for LogitNormal<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        within(x, x.greater_than(0.0).and(x.less_than(1.0)), || {
            ((logit(x) - self.mu) / self.sigma).square() * -0.5
                - (x.ln() + (-x).ln_1p())
                - (self.sigma.ln() + HALF_LN_TAU)
        })
    }

    fn support(&self) -> Support<R> {
        Support::continuous(0.0, 1.0)
    }

    fn location_scale(&self) -> Option<(R, R)> {
        Some((self.mu, self.sigma))
    }
}

impl<R: Real> Cumulative<R> for LogitNormal<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        tail.reflect((logit(x) - self.mu) / self.sigma).ln_normal_cdf()
    }
}

/// The logit t of the mode, which solves t = μ + σ² tanh(t / 2) on the side of μ.
fn logit_of_mode(mu: f64, sigma: f64) -> f64 {
    let (mut low, mut high) = (mu.abs(), mu.abs() + sigma * sigma);
    for _ in 0..64 {
        let t = crate::search::midway(low, high);
        *(if t < mu.abs() + sigma * sigma * (0.5 * t).tanh() { &mut low } else { &mut high }) = t;
    }
    high.copysign(mu)
}

impl Univariate for LogitNormal {
    closed_forms! {
        { mu, sigma }
        of_normal(z) = keep_fraction((mu + sigma * z).sigmoid());
        mode() = logit_of_mode(mu, sigma).sigmoid();
        // On the logit scale, since values near 1 round to it.
        entropy() = {
            let jacobian = |z: f64| (mu + sigma * z).softplus() + (-mu - sigma * z).softplus();
            sigma.ln() + HALF_LN_TAU + 0.5 - Normal::STANDARD.expectation(jacobian)?
        };
        invert_cdf(below, above) = (mu + sigma * normal_score(below, above)).sigmoid();
    }
}
