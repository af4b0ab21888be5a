//! Counts that vary more than Poisson counts do.

use crate::macros::{closed_forms, family};
use crate::terms::{LARGE, Odds, hazard_tail, is_count, ln_1p_wide, ln_share, within};
use crate::{
    Cumulative, Density, ParameterError, Parameters, Real, Requirement, Support, Tail, Univariate,
    search, variates,
};

family! {
    /// The negative binomial distribution with mean `mu` and variance `mu` + `mu`² / `alpha`.
    ///
    /// It tends smoothly to the Poisson distribution as `alpha` grows.
    NegativeBinomial(mu: non_negative, alpha: positive) derived(ln_mu = mu.ln())
}

impl<R: Real> NegativeBinomial<R> {
    /// From the logarithm of the mean. It stays accurate where the mean underflows.
    ///
    /// # Errors
    ///
    /// If `log_mean` is NaN, the mean overflows, or `alpha` is not positive.
    pub fn from_log_mean(
        log_mean: impl Into<R>,
        alpha: impl Into<R>,
    ) -> Result<Self, ParameterError> {
        let ln_mu = Requirement::number("log_mean", log_mean.into()).check::<Self>()?;
        Self { mu: ln_mu.exp(), alpha: alpha.into(), ln_mu }.checked()
    }

    /// The number of failures before the `n`th success, in trials with probability `p`.
    ///
    /// # Errors
    ///
    /// Unless `n` is positive and 0 < `p` ≤ 1.
    pub fn from_successes(n: impl Into<R>, p: impl Into<R>) -> Result<Self, ParameterError> {
        let n = Requirement::positive("n", n.into()).check::<Self>()?;
        let p = Requirement::chance("p", p.into()).check::<Self>()?;
        Self::new(n * (-p + 1.0) / p, n)
    }

    /// ln(1 + μ / α), which is −ln p.
    #[inline(always)]
    fn ln_spread(&self) -> R {
        ln_1p_wide(self.mu / self.alpha, || self.ln_mu - self.alpha.ln())
    }

    #[inline(always)]
    fn odds(&self) -> Odds<R> {
        let Self { mu, alpha, ln_mu } = *self;
        let (total, ln_p) = (alpha + mu, -self.ln_spread());
        Odds { p: alpha / total, q: mu / total, ln_p, ln_q: ln_mu - total.ln() }
    }
}

impl<R: Real> Density<R> for NegativeBinomial<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        let Self { alpha, ln_mu, .. } = *self;
        within(x, is_count(x), || {
            x.less_than(LARGE).branch(
                || {
                    alpha.ln_gamma_ratio(x) + x.times_or_zero(ln_mu)
                        - (alpha + x) * self.ln_spread()
                        - (x + 1.0).ln_gamma()
                },
                || self.odds().beta_kernel(alpha, x) - x.ln(),
            )
        })
    }

    fn support(&self) -> Support<R> {
        Support::whole(0.0, f64::INFINITY)
    }
}

impl<R: Real> Cumulative<R> for NegativeBinomial<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        x.equals(0.0).branch(
            || hazard_tail(tail.opposite(), self.alpha * self.ln_spread(), || self.ln_mu),
            || self.odds().beta_tail(tail, self.alpha, x + 1.0),
        )
    }
}

impl Univariate for NegativeBinomial {
    closed_forms! {
        { mu, alpha, .. }
        draw(rng) = variates::poisson(mu * (variates::gamma(alpha, rng) / alpha), rng);
        mean() = mu;
        variance() = mu + mu * (mu / alpha);
        mode() = (mu * (1.0 - alpha.recip()).max(0.0)).floor();
        skewness() = (1.0 + 2.0 * mu / alpha) / (mu + mu * (mu / alpha)).sqrt();
    }
}

family! {
    /// The number of trials up to and including the first success, which has probability `p`. The
    /// least value is 1.
    Geometric(p: chance) derived(ln_p = p.ln(), ln_q = (-p).ln_1p())
}

impl<R: Real> Geometric<R> {
    /// From the log odds ln(p / (1 − p)). It stays accurate where p rounds to 1.
    ///
    /// # Errors
    ///
    /// If `logit` is NaN, or p underflows.
    pub fn from_logit(logit: impl Into<R>) -> Result<Self, ParameterError> {
        let logit = Requirement::number("logit", logit.into()).check::<Self>()?;
        let Odds { p, ln_p, ln_q, .. } = Odds::from_logit(logit);
        Self { p, ln_p, ln_q }.checked()
    }
}

impl<R: Real> Density<R> for Geometric<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        let inside = is_count(x).and(x.at_least(1.0));
        within(x, inside, || self.ln_p + (x - 1.0).times_or_zero(self.ln_q))
    }

    fn support(&self) -> Support<R> {
        Support::whole(1.0, f64::INFINITY)
    }
}

impl<R: Real> Cumulative<R> for Geometric<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        tail.given(Tail::Upper, x * self.ln_q)
    }
}

impl Univariate for Geometric {
    closed_forms! {
        { p, ln_p, ln_q }
        draw(rng) = (variates::exponential(rng) / -ln_q).floor() + 1.0;
        mean() = p.recip();
        variance() = ln_q.exp() / p / p;
        mode() = 1.0;
        entropy() = -ln_p - ln_q.exp().times_or_zero(ln_q) / p;
        invert_cdf(below, above) =
            search::quantile(&Self { p, ln_p, ln_q }, below, above, ln_share(above, below) / ln_q);
    }
}
