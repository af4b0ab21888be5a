//! Kumaraswamy's distribution.

use super::beta::unit_mode;
use crate::macros::{closed_forms, family};
use crate::terms::{EULER, hazard_tail, is_between, ln_factorial, ln_share, within};
use crate::{Cumulative, Density, Real, Support, Tail, Univariate, variates};

family! {
    /// Kumaraswamy's distribution on [0, 1], whose survival function is (1 − x^`a`)^`b`.
    Kumaraswamy(a: positive, b: positive)
}

impl<R: Real> Density<R> for Kumaraswamy<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        let Self { a, b } = *self;
        within(x, is_between(x, 0.0, 1.0), || {
            let ln_x = x.ln();
            (a - 1.0).times_or_zero(ln_x)
                + (b - 1.0).times_or_zero((a * ln_x).ln_1m_exp())
                + (a.ln() + b.ln())
        })
    }

    fn support(&self) -> Support<R> {
        Support::continuous(0.0, 1.0)
    }
}

impl<R: Real> Cumulative<R> for Kumaraswamy<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        let ln_power = self.a * x.ln();
        let far = ln_power.less_than(-40.0);
        let ln_hazard = self.b.ln() + ln_power;
        let hazard = far.branch(|| ln_hazard.exp(), || -(self.b * ln_power.ln_1m_exp()));
        hazard_tail(tail, hazard, || ln_hazard)
    }
}

/// ln E[(b + 1)ᶜ X^(a c)].
fn ln_scaled_moment(b: f64, c: f64) -> f64 {
    ln_factorial(c) - (b + 1.0).ln_gamma_ratio(c)
}

/// The x at which the survival function is exp(−`hazard`).
fn at_hazard(a: f64, b: f64, hazard: f64) -> f64 {
    (hazard_tail(Tail::Lower, hazard / b, || hazard.ln() - b.ln()) / a).exp()
}

impl Univariate for Kumaraswamy {
    closed_forms! {
        { a, b }
        draw(rng) = variates::keep_fraction(at_hazard(a, b, variates::exponential(rng)));
        mean() = (ln_scaled_moment(b, a.recip()) - b.ln_1p() / a).exp();
        variance() = {
            let (first, second) = (ln_scaled_moment(b, a.recip()), ln_scaled_moment(b, 2.0 / a));
            -(second - 2.0 * b.ln_1p() / a).exp() * (2.0 * first - second).exp_m1()
        };
        mode() = unit_mode::<Self>(a, b, ((a - 1.0) / (a * b - 1.0)).powf(a.recip()))?;
        entropy() =
            1.0 - b.recip() + (1.0 - a.recip()) * ((b + 1.0).digamma() + EULER) - a.ln() - b.ln();
        invert_cdf(below, above) = at_hazard(a, b, -ln_share(above, below));
    }
}
