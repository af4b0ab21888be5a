//! One trial.

use crate::macros::{closed_forms, family};
use crate::terms::{Odds, within};
use crate::{
    Cumulative, Density, ParameterError, Parameters, Real, Requirement, Support, Tail, Univariate,
    variates,
};

family! {
    /// 1 with probability `p`, and otherwise 0.
    Bernoulli(p: probability) derived(ln_p = p.ln(), ln_q = (-p).ln_1p())
}

impl<R: Real> Bernoulli<R> {
    /// From the log odds ln(p / (1 − p)). It stays accurate where p rounds to 0 or 1.
    ///
    /// # Errors
    ///
    /// If `logit` is NaN.
    pub fn from_logit(logit: impl Into<R>) -> Result<Self, ParameterError> {
        let logit = Requirement::number("logit", logit.into()).check::<Self>()?;
        let Odds { p, ln_p, ln_q, .. } = Odds::from_logit(logit);
        Self { p, ln_p, ln_q }.checked()
    }

    /// From the probit z, for which p = Φ(z).
    ///
    /// # Errors
    ///
    /// If `probit` is NaN.
    pub fn from_probit(probit: impl Into<R>) -> Result<Self, ParameterError> {
        let z = Requirement::number("probit", probit.into()).check::<Self>()?;
        let ln_p = z.ln_normal_cdf();
        Self { p: ln_p.exp(), ln_p, ln_q: (-z).ln_normal_cdf() }.checked()
    }
}

impl<R: Real> Density<R> for Bernoulli<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        let success = x.equals(1.0);
        within(x, success.or(x.equals(0.0)), || success.select(self.ln_p, self.ln_q))
    }

    fn support(&self) -> Support<R> {
        Support::whole(0.0, 1.0)
    }
}

impl<R: Real> Cumulative<R> for Bernoulli<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, _: R) -> R {
        tail.pick(self.ln_q, self.ln_p)
    }
}

impl Univariate for Bernoulli {
    closed_forms! {
        { p, ln_p, ln_q }
        draw(rng) = f64::from(variates::uniform(rng) < p);
        mean() = p;
        variance() = p * ln_q.exp();
        mode() = f64::from(p > 0.5);
        entropy() = -p.times_or_zero(ln_p) - ln_q.exp().times_or_zero(ln_q);
    }
}
