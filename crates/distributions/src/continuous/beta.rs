//! The beta distribution.

use crate::macros::{closed_forms, family};
use crate::terms::{
    HALF_LN_TAU, LARGE, Odds, beta_tail, digamma_gap, is_between, ln_share, normal_score, within,
};
use crate::{
    Cumulative, Density, Family, ParameterError, Real, Requirement, Support, Tail, Unavailable,
    Univariate, search, variates,
};

family! {
    /// The beta distribution, with density ∝ x^(`alpha` − 1) (1 − x)^(`beta` − 1).
    Beta(alpha: positive, beta: positive)
}

impl<R: Real> Beta<R> {
    /// From the mean and the concentration α + β.
    ///
    /// # Errors
    ///
    /// Unless the mean is strictly between 0 and 1 and the concentration is positive.
    pub fn from_mean_concentration(
        mean: impl Into<R>,
        concentration: impl Into<R>,
    ) -> Result<Self, ParameterError> {
        let mean = Requirement::fraction("mean", mean.into()).check::<Self>()?;
        let total = Requirement::positive("concentration", concentration.into()).check::<Self>()?;
        Self::new(mean * total, (-mean + 1.0) * total)
    }

    /// From the mean and the standard deviation.
    ///
    /// # Errors
    ///
    /// Unless the mean is strictly between 0 and 1, and 0 < sd < √(mean (1 − mean)).
    pub fn from_mean_sd(mean: impl Into<R>, sd: impl Into<R>) -> Result<Self, ParameterError> {
        let mean = Requirement::fraction("mean", mean.into()).check::<Self>()?;
        let sd: R = sd.into();
        let total = mean * (-mean + 1.0) / (sd * sd.abs()) - 1.0;
        let expected = "positive and below √(mean (1 − mean))";
        let holds = Requirement::positive("sd", total).holds;
        Requirement { parameter: "sd", value: sd, holds, expected }.check::<Self>()?;
        Self::from_mean_concentration(mean, total)
    }
}

impl<R: Real> Density<R> for Beta<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        let Self { alpha, beta } = *self;
        within(x, is_between(x, 0.0, 1.0), || {
            let odds = Odds::new(x);
            alpha.min(beta).less_than(LARGE).usually().branch(
                || {
                    (alpha - 1.0).times_or_zero(odds.ln_p) + (beta - 1.0).times_or_zero(odds.ln_q)
                        - alpha.ln_beta(beta)
                },
                || {
                    within(x, x.greater_than(0.0).and(x.less_than(1.0)), || {
                        odds.beta_kernel(alpha, beta) - odds.ln_p - odds.ln_q
                    })
                },
            )
        })
    }

    fn support(&self) -> Support<R> {
        Support::continuous(0.0, 1.0)
    }
}

impl<R: Real> Cumulative<R> for Beta<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        beta_tail(tail, self.alpha, self.beta, x, -x + 1.0)
    }
}

/// Roughly a quantile: Abramowitz and Stegun 26.5.22, or the first term of the series at an end.
fn guess(a: f64, b: f64, below: f64, above: f64) -> f64 {
    let z = -normal_score(below, above);
    if a.min(b) > 1.0 && z * z < 8.0 * a.min(b) {
        let (first, second) = ((2.0 * a - 1.0).recip(), (2.0 * b - 1.0).recip());
        let (h, lambda) = (2.0 / (first + second), (z * z - 3.0) / 6.0);
        let w =
            z * (h + lambda).sqrt() / h - (second - first) * (lambda + 5.0 / 6.0 - 2.0 / 3.0 / h);
        return a / (a + b * (2.0 * w).exp());
    }
    let (ln_beta, mean) = (a.ln_beta(b), a / (a + b));
    let left = ((ln_share(below, above) + a.ln() + ln_beta) / a).exp();
    let right = -((ln_share(above, below) + b.ln() + ln_beta) / b).exp_m1();
    if left < mean { left } else { right.max(mean) }
}

/// The mode of a density that behaves as x^(a − 1) near 0 and as (1 − x)^(b − 1) near 1.
pub(super) fn unit_mode<D: Family>(a: f64, b: f64, interior: f64) -> Result<f64, Unavailable> {
    let single = (a >= 1.0 || b >= 1.0) && (a, b) != (1.0, 1.0);
    Unavailable::unless::<D>(single, "mode", "its density is level, or unbounded at both ends")?;
    Ok(if a > 1.0 && b > 1.0 { interior } else { f64::from(a > b) })
}

impl Univariate for Beta {
    closed_forms! {
        { alpha, beta }
        draw(rng) = variates::keep_fraction(variates::beta(alpha, beta, rng));
        mean() = alpha / (alpha + beta);
        variance() = alpha / (alpha + beta) * (beta / (alpha + beta)) / (alpha + beta + 1.0);
        mode() = unit_mode::<Self>(alpha, beta, (alpha - 1.0) / (alpha + beta - 2.0))?;
        entropy() = {
            let part = |a: f64| 0.5 * a.ln() + a.stirling_remainder() - (a - 1.0) * digamma_gap(a);
            let total = alpha + beta;
            HALF_LN_TAU + part(alpha) + part(beta) - part(total) - total.digamma()
        };
        invert_cdf(below, above) =
            search::quantile(&Self { alpha, beta }, below, above, guess(alpha, beta, below, above));
    }
}
