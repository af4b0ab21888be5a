//! Successes in a fixed number of independent trials.

use crate::macros::{closed_forms, family};
use crate::terms::{Odds, hazard_tail, is_count, within};
use crate::{
    Cumulative, Density, ParameterError, Parameters, Real, Requirement, Support, Tail, Univariate,
    variates,
};

family! {
    /// The number of successes in `n` trials, each with probability `p`.
    Binomial(n: count, p: probability) derived(q = -p + 1.0, ln_p = p.ln(), ln_q = (-p).ln_1p())
}

impl<R: Real> Binomial<R> {
    /// From the log odds ln(p / (1 − p)). It stays accurate where p rounds to 0 or 1.
    ///
    /// # Errors
    ///
    /// If `n` is not a count, or `logit` is NaN.
    pub fn from_logit(n: impl Into<R>, logit: impl Into<R>) -> Result<Self, ParameterError> {
        let logit = Requirement::number("logit", logit.into()).check::<Self>()?;
        let Odds { p, q, ln_p, ln_q } = Odds::from_logit(logit);
        Self { n: n.into(), p, q, ln_p, ln_q }.checked()
    }

    #[inline(always)]
    fn odds(&self) -> Odds<R> {
        Odds { p: self.p, q: self.q, ln_p: self.ln_p, ln_q: self.ln_q }
    }
}

impl<R: Real> Density<R> for Binomial<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        within(x, is_count(x).and(x.at_most(self.n)), || self.odds().binomial(x, self.n - x))
    }

    fn support(&self) -> Support<R> {
        Support::whole(0.0, self.n)
    }
}

impl<R: Real> Cumulative<R> for Binomial<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        x.equals(0.0).branch(
            || hazard_tail(tail.opposite(), -(self.n * self.ln_q), || self.n.ln() + self.ln_p),
            || self.odds().beta_tail(tail.opposite(), x + 1.0, self.n - x),
        )
    }
}

impl Univariate for Binomial {
    closed_forms! {
        { n, p, q, .. }
        draw(rng) = variates::binomial(n, p, q, rng);
        mean() = n * p;
        variance() = n * p * q;
        mode() = ((n + 1.0) * p).floor().min(n);
        skewness() = (q - p) / (n * p * q).sqrt();
    }
}
