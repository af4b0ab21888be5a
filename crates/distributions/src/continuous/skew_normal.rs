//! The skew-normal distribution.

use std::f64::consts::{FRAC_1_PI, FRAC_2_PI, FRAC_PI_2, LN_2};

use super::normal::central_mass;
use crate::legendre::average;
use crate::macros::{closed_forms, family};
use crate::terms::{HALF_LN_TAU, LN_PI, within};
use crate::{Cumulative, Density, Real, Support, Tail, Univariate, search, variates};

family! {
    /// The skew-normal distribution, with density 2 φ(z) Φ(`alpha` z) / `sigma` at
    /// z = (x − `mu`) / `sigma`.
    SkewNormal(mu: finite, sigma: positive, alpha: finite)
}

impl<R: Real> Density<R> for SkewNormal<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        within(x, x.abs().less_than(f64::INFINITY), || {
            let z = (x - self.mu) / self.sigma;
            z.square() * -0.5 + (self.alpha * z).ln_normal_cdf()
                - (self.sigma.ln() + (HALF_LN_TAU - LN_2))
        })
    }

    fn support(&self) -> Support<R> {
        Support::real()
    }

    fn location_scale(&self) -> Option<(R, R)> {
        // The information is approximate.
        Some((self.mu, self.sigma / (self.alpha.square() * 0.5 + 1.0).sqrt()))
    }
}

/// The logarithm of the short tail, h ≥ 0 scales out, for a slant a ≥ 0. That tail is
/// Φ(−h) − 2 T(h, a) = ∫ exp(−h² (1 + t²) / 2) / (π (1 + t²)) dt over t > a, with Owen's T.
fn short_tail<R: Real>(h: R, a: R) -> R {
    let u = a * h;
    let radius = h.square() + u.square();
    radius.less_than(4.0).branch(
        || {
            // T(h, a) for a > 1 follows from T(a h, 1 / a).
            let steep = a.greater_than(1.0);
            let (height, slope) = (steep.select(u, h), steep.select(a.recip(), a));
            let exponent = height.square() * -0.5;
            let mean = average(|node| {
                let width = (slope * node).square() + 1.0;
                (exponent * width).exp() / width
            });
            let (twice_owen, beyond) = (mean * slope * FRAC_1_PI, (-height).ln_normal_cdf().exp());
            steep.branch(|| twice_owen - beyond * central_mass(h), || beyond - twice_owen).ln()
        },
        || {
            // In v = h (t − a), as far as the integrand takes to fall by e⁻³⁶.
            let reach = R::from(72.0) / ((u.square() + 72.0).sqrt() + u);
            let mean = average(|node| {
                let v = reach * node;
                let rise = v * (u * 2.0 + v);
                (rise * -0.5).exp() / (rise / radius + 1.0)
            });
            let log_tail = radius * -0.5 + (mean * reach).ln() + h.ln() - radius.ln() - LN_PI;
            radius.less_than(f64::INFINITY).select(log_tail, f64::NEG_INFINITY)
        },
    )
}

impl<R: Real> Cumulative<R> for SkewNormal<R> {
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        // The upper tail is the lower tail of the mirror image.
        let (z, alpha) = (tail.reflect((x - self.mu) / self.sigma), tail.reflect(self.alpha));
        // `abs` would lose the gradient at 0.
        let (left, slants_left) = (z.less_than(0.0), alpha.less_than(0.0));
        let h = left.select(-z, z);
        let short = short_tail(h, slants_left.select(-alpha, alpha));
        left.equals(slants_left).branch(
            || {
                // The tails of the two slants add up to 2 Φ(−h).
                let both = (-h).ln_normal_cdf() + LN_2;
                let long = within(h, both.greater_than(f64::NEG_INFINITY), || {
                    both + (short - both).ln_1m_exp()
                });
                left.branch(
                    || long,
                    || {
                        let near = || (central_mass(h) + short.exp()).ln();
                        long.less_than(-LN_2).branch(|| long.ln_1m_exp(), near)
                    },
                )
            },
            || left.branch(|| short, || short.ln_1m_exp()),
        )
    }
}

/// The mode for a scale of 1 and a slant a ≥ 0, where z = a φ(a z) / Φ(a z).
fn standard_mode(a: f64) -> f64 {
    let (mut low, mut high) = (0.0, 1.0);
    for _ in 0..64 {
        let z = search::midway(low, high);
        let pull = a * (-(a * z).ln_normal_cdf_scaled() - HALF_LN_TAU).exp();
        *(if z < pull { &mut low } else { &mut high }) = z;
    }
    low
}

impl Univariate for SkewNormal {
    closed_forms! {
        { mu, sigma, alpha }
        draw(rng) = {
            let (z, gate) = (variates::normal(rng), variates::normal(rng));
            mu + sigma * if gate <= alpha * z { z } else { -z }
        };
        mean() = mu + sigma * FRAC_2_PI.sqrt() * (alpha / alpha.hypot(1.0));
        variance() = sigma * sigma * (1.0 - FRAC_2_PI * (alpha / alpha.hypot(1.0)).square());
        mode() = mu + sigma * standard_mode(alpha.abs()).copysign(alpha);
        skewness() = {
            let mean = FRAC_2_PI.sqrt() * (alpha / alpha.hypot(1.0));
            (2.0 - FRAC_PI_2) * (mean / (1.0 - mean * mean).sqrt()).powi(3)
        };
    }
}
