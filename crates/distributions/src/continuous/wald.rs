//! The Wald and the exponentially modified normal distributions, whose tails share one formula.

use flujo_math::Function;

use crate::legendre::NODE;
use crate::macros::{closed_forms, family};
use crate::terms::{HALF_LN_TAU, by_smaller, is_positive, normal_score, within};
use crate::{Cumulative, Density, Real, Support, Tail, Univariate, search, variates};

/// k² / 2 − k z + ln Φ(z − k), without its cancellation.
#[inline]
fn shifted<R: Real>(z: R, k: R) -> R {
    let w = z - k;
    let exponent = w.less_than(0.0).select(z.square() * -0.5, k * (k * 0.5 - z));
    exponent + w.less_than(0.0).branch(|| w.ln_normal_cdf_scaled(), || w.ln_normal_cdf())
}

/// The derivative of s(t) = ln Φ(t) + t² / 2.
fn slope<R: Real>(t: R) -> R {
    Function::LnNormalCdfScaled.partial(0, &[t], t.ln_normal_cdf_scaled())
}

/// s(z) − s(z − k), by two-point Gauss quadrature of s′ where the difference would cancel.
fn gap<R: Real>(z: R, k: R) -> R {
    k.less_than((-z).max(1.0) * 1e-3).branch(
        || (slope(z - k * NODE) + slope(z - k * (1.0 - NODE))) * k * 0.5,
        || {
            z.less_than(0.0).branch(
                || z.ln_normal_cdf_scaled() - (z - k).ln_normal_cdf_scaled(),
                || z.ln_normal_cdf() - shifted(z, k),
            )
        },
    )
}

/// A tail of Z + E / k at z, for a standard normal Z and a standard exponential E.
fn shifted_tail<R: Real>(tail: Tail, z: R, k: R) -> R {
    by_smaller(tail, Tail::Lower, |tail| match tail {
        Tail::Lower => z.ln_normal_cdf() + (-gap(z, k)).ln_1m_exp(),
        Tail::Upper => (-z).ln_normal_cdf().ln_add_exp(shifted(z, k)),
    })
}

family! {
    /// The sum of a Normal(`mu`, `sigma`) variable and an exponential one with mean `nu`.
    ExGaussian(mu: finite, sigma: positive, nu: positive)
}

impl<R: Real> Density<R> for ExGaussian<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        shifted((x - self.mu) / self.sigma, self.sigma / self.nu) - self.nu.ln()
    }

    fn support(&self) -> Support<R> {
        Support::real()
    }
}

impl<R: Real> Cumulative<R> for ExGaussian<R> {
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        shifted_tail(tail, (x - self.mu) / self.sigma, self.sigma / self.nu)
    }
}

/// The z at which the density is level, where z = s′(z − k).
fn standard_mode(k: f64) -> f64 {
    let (mut low, mut high) = (0.0, 40.0);
    for _ in 0..64 {
        let z = search::midway(low, high);
        let rising = if k < 1.0 {
            -(z - k).ln_normal_cdf_scaled() - HALF_LN_TAU > k.ln()
        } else {
            z < slope(z - k)
        };
        *(if rising { &mut low } else { &mut high }) = z;
    }
    low
}

impl Univariate for ExGaussian {
    closed_forms! {
        { mu, sigma, nu }
        draw(rng) = mu + sigma * variates::normal(rng) + nu * variates::exponential(rng);
        mean() = mu + nu;
        variance() = sigma * sigma + nu * nu;
        mode() = mu + sigma * standard_mode(sigma / nu);
        skewness() = 2.0 * (nu / nu.hypot(sigma)).powi(3);
    }
}

family! {
    /// The Wald or inverse Gaussian distribution, with mean `mu` and variance `mu`³ / `lambda`.
    Wald(mu: positive, lambda: positive)
}

impl<R: Real> Density<R> for Wald<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        let Self { mu, lambda } = *self;
        within(x, is_positive(x), || {
            ((x - mu) / mu / x.sqrt()).square() * (lambda * -0.5) - x.ln() * 1.5
                + (lambda.ln() * 0.5 - HALF_LN_TAU)
        })
    }

    fn support(&self) -> Support<R> {
        Support::positive()
    }
}

impl<R: Real> Cumulative<R> for Wald<R> {
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        let root = self.lambda.sqrt() / x.sqrt();
        shifted_tail(tail.opposite(), root * ((self.mu - x) / self.mu), root * 2.0)
    }
}

impl Univariate for Wald {
    closed_forms! {
        { mu, lambda }
        // Michael, Schucany and Haas (1976), with the root written so that it does not cancel.
        draw(rng) = {
            let w = 0.5 * mu / lambda * variates::normal(rng).square();
            let factor = 1.0 + w + w.sqrt() * (2.0 + w).sqrt();
            let larger = variates::uniform(rng) * (1.0 + factor) < 1.0;
            variates::keep_positive(if larger { mu * factor } else { mu / factor })
        };
        mean() = mu;
        variance() = mu * mu * (mu / lambda);
        mode() = mu / ((1.5 * mu / lambda).hypot(1.0) + 1.5 * mu / lambda);
        invert_cdf(below, above) = {
            // From the first of the two terms of the CDF, which is the main one in both tails.
            let w = 0.5 * normal_score(below, above) * (mu / lambda).sqrt() - 0.25 * (mu / lambda).min(1.0);
            let factor = (w.abs() + w.hypot(1.0)).square();
            let guess = if w > 0.0 { mu * factor } else { mu / factor };
            search::quantile(&Self { mu, lambda }, below, above, guess)
        };
    }
}
