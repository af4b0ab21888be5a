//! Counts of independent events.

use crate::macros::{closed_forms, family};
use crate::terms::{HALF_LN_TAU, LARGE, gamma_kernel, gamma_tail, hazard_tail, is_count, within};
use crate::{
    Cumulative, Density, ParameterError, Parameters, Real, Requirement, Support, Tail, Univariate,
    variates,
};

family! {
    /// The Poisson distribution with mean `mu`, which may be 0.
    Poisson(mu: non_negative) derived(ln_mu = mu.ln())
}

impl<R: Real> Poisson<R> {
    /// From the logarithm of the mean. It stays accurate where the mean underflows.
    ///
    /// # Errors
    ///
    /// If `log_rate` is NaN, or the mean overflows.
    pub fn from_log_rate(log_rate: impl Into<R>) -> Result<Self, ParameterError> {
        let ln_mu = Requirement::number("log_rate", log_rate.into()).check::<Self>()?;
        Self { mu: ln_mu.exp(), ln_mu }.checked()
    }
}

impl<R: Real> Density<R> for Poisson<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        let Self { mu, ln_mu } = *self;
        within(x, is_count(x), || {
            x.less_than(LARGE).branch(
                || x.times_or_zero(ln_mu) - mu - (x + 1.0).ln_gamma(),
                || gamma_kernel(x, mu, ln_mu) - x.ln(),
            )
        })
    }

    fn support(&self) -> Support<R> {
        Support::whole(0.0, f64::INFINITY)
    }
}

impl<R: Real> Cumulative<R> for Poisson<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        x.equals(0.0).branch(
            || hazard_tail(tail.opposite(), self.mu, || self.ln_mu),
            || gamma_tail(tail.opposite(), x + 1.0, self.mu, || self.ln_mu),
        )
    }
}

impl Univariate for Poisson {
    closed_forms! {
        { mu, ln_mu }
        draw(rng) = variates::poisson(mu, rng);
        mean() = mu;
        variance() = mu;
        mode() = mu.floor();
        entropy() = if mu < 1e4 {
            let family = Self { mu, ln_mu };
            family.expectation(|k| -family.log_density(k))?
        } else {
            HALF_LN_TAU + 0.5 * (1.0 + ln_mu) - (1.0 / 12.0 + (1.0 / 24.0 + 19.0 / 360.0 / mu) / mu) / mu
        };
        skewness() = mu.sqrt().recip();
    }
}
