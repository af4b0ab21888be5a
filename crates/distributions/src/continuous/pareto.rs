//! Power-law tails.

use crate::macros::{closed_forms, family};
use crate::terms::{hazard_tail, ln_ratio, ln_share, scaled_exp, within};
use crate::{Cumulative, Density, Real, Support, Tail, Unavailable, Univariate};

family! {
    /// The Pareto distribution, whose survival function is (`minimum` / x)^`alpha`.
    Pareto(alpha: positive, minimum: positive)
}

impl<R: Real> Density<R> for Pareto<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        let Self { alpha, minimum } = *self;
        within(x, x.at_least(minimum), || alpha.ln() - x.ln() - alpha * ln_ratio(x, minimum))
    }

    fn support(&self) -> Support<R> {
        Support::continuous(self.minimum, f64::INFINITY)
    }
}

impl<R: Real> Cumulative<R> for Pareto<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        tail.given(Tail::Upper, -(self.alpha * ln_ratio(x, self.minimum)))
    }

    #[inline]
    fn cdf(&self, x: R) -> R {
        let hazard = || self.alpha * ln_ratio(x, self.minimum);
        x.at_most(self.minimum).branch(|| R::from(0.0), || -(-hazard()).exp_m1())
    }
}

impl Univariate for Pareto {
    closed_forms! {
        { alpha, minimum }
        mean() = {
            Unavailable::unless::<Self>(alpha > 1.0, "mean", "`alpha` must be above 1")?;
            minimum * (alpha / (alpha - 1.0))
        };
        variance() = {
            Unavailable::unless::<Self>(alpha > 2.0, "variance", "`alpha` must be above 2")?;
            (minimum / (alpha - 1.0)).square() * (alpha / (alpha - 2.0))
        };
        mode() = minimum;
        entropy() = minimum.ln() - alpha.ln() + 1.0 + alpha.recip();
        invert_cdf(below, above) = scaled_exp(minimum, -ln_share(above, below) / alpha);
    }
}

family! {
    /// The generalised Pareto distribution of excesses over `mu`, whose survival function is
    /// (1 + `xi` z)^(−1 / `xi`) at z = (x − `mu`) / `sigma`.
    ///
    /// It is exponential at `xi` = 0, and ends at z = −1 / `xi` if `xi` is negative.
    GeneralizedPareto(mu: finite, sigma: positive, xi: finite)
}

impl<R: Real> GeneralizedPareto<R> {
    /// ln(1 + ξ z) / ξ, smooth through ξ = 0 and infinite from the upper end on.
    #[inline]
    fn hazard(&self, x: R) -> R {
        let Self { mu, sigma, xi } = *self;
        let z = (x - mu) / sigma;
        let u = xi.times_or_zero(z);
        u.abs().less_than(1e-4).branch(
            || z * ((((u * 0.2 - 0.25) * u + 1.0 / 3.0) * u - 0.5) * u + 1.0),
            || {
                let huge = || xi.ln() + (x - mu).ln() - sigma.ln();
                u.greater_than(1e100).branch(huge, || u.max(-1.0).ln_1p()) / xi
            },
        )
    }

    #[inline(always)]
    fn end(&self) -> R {
        self.xi.less_than(0.0).branch(|| self.mu - self.sigma / self.xi, || f64::INFINITY.into())
    }
}

impl<R: Real> Density<R> for GeneralizedPareto<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        within(x, x.at_least(self.mu).and(x.at_most(self.end())), || {
            -(self.xi + 1.0).times_or_zero(self.hazard(x)) - self.sigma.ln()
        })
    }

    fn support(&self) -> Support<R> {
        // While the sign of ξ is unknown, the end may be infinite, and only the density shows it.
        let bounded = self.xi.known().is_some();
        Support::continuous(self.mu, if bounded { self.end() } else { f64::INFINITY.into() })
    }
}

impl<R: Real> Cumulative<R> for GeneralizedPareto<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        hazard_tail(tail, self.hazard(x), || (x - self.mu).ln() - self.sigma.ln())
    }
}

impl Univariate for GeneralizedPareto {
    closed_forms! {
        { mu, sigma, xi }
        mean() = {
            Unavailable::unless::<Self>(xi < 1.0, "mean", "`xi` must be below 1")?;
            mu + sigma / (1.0 - xi)
        };
        variance() = {
            Unavailable::unless::<Self>(xi < 0.5, "variance", "`xi` must be below ½")?;
            (sigma / (1.0 - xi)).square() / (1.0 - 2.0 * xi)
        };
        mode() = {
            Unavailable::unless::<Self>(xi != -1.0, "mode", "its density is level")?;
            if xi > -1.0 { mu } else { mu - sigma / xi }
        };
        entropy() = sigma.ln() + xi + 1.0;
        invert_cdf(below, above) = {
            let hazard = -ln_share(above, below);
            mu + if (xi * hazard).abs() < 1e-17 {
                sigma * hazard
            } else if xi * hazard > 40.0 {
                scaled_exp(sigma / xi, xi * hazard)
            } else {
                sigma * (xi * hazard).exp_m1() / xi
            }
        };
    }
}
