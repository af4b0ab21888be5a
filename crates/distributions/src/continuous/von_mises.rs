//! The von Mises distribution of angles.

use std::f64::consts::{PI, TAU};

use rand::Rng;

use crate::legendre::average;
use crate::macros::{closed_forms, family};
use crate::terms::{HALF_LN_TAU, by_smaller, is_between, normal_score, within};
use crate::{Cumulative, Density, Real, Support, Tail, Unavailable, Univariate, search, variates};

family! {
    /// The von Mises distribution on [−π, π], with density ∝ exp(`kappa` cos(x − `mu`)).
    ///
    /// The CDF starts at −π. It, the quantiles, the mean and the variance treat the angle as a
    /// number in that range; see [`VonMises::circular_mean`] and [`VonMises::circular_variance`].
    /// The CDF exists for plain numbers only, so a model cannot truncate or censor this family.
    VonMises(mu: finite, kappa: non_negative)
}

impl<R: Real> VonMises<R> {
    /// The log-density at an `angle` from the mode. cos t − 1 = −2 sin²(t / 2) does not cancel.
    #[inline(always)]
    fn at_angle(&self, angle: R) -> R {
        (angle * 0.5).sin().square() * (self.kappa * -2.0)
            - (self.kappa.ln_bessel_i0_scaled() + 2.0 * HALF_LN_TAU)
    }
}

impl<R: Real> Density<R> for VonMises<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        within(x, is_between(x, -PI, PI), || self.at_angle(x - self.mu))
    }

    fn support(&self) -> Support<R> {
        Support::continuous(-PI, PI)
    }
}

/// The same angle in [−π, π].
fn wrap(angle: f64) -> f64 {
    if angle.abs() <= PI { angle } else { angle.sin().atan2(angle.cos()) }
}

impl VonMises {
    /// The mean direction: `mu`, brought into [−π, π].
    pub fn circular_mean(&self) -> f64 {
        wrap(self.mu)
    }

    /// 1 − E[cos(X − μ)] = 1 − I₁(κ) / I₀(κ).
    pub fn circular_variance(&self) -> f64 {
        let weighted = self.integral(0.0, PI, |angle| 2.0 * (0.5 * angle).sin().square());
        weighted / self.integral(0.0, PI, |_| 1.0)
    }

    /// The integral of `weight` times the density, relative to the density at `start`, over an arc
    /// that leads away from the mode. It stops where the density has fallen by e⁻⁴⁰.
    fn integral(&self, start: f64, length: f64, weight: impl Fn(f64) -> f64) -> f64 {
        let (sine, cosine) = (0.5 * start).sin_cos();
        let rise = 20.0 / self.kappa;
        let reach = if rise < cosine * cosine {
            // The difference of two arcsines, without its cancellation.
            let across =
                (sine * sine + rise).sqrt() * cosine + sine * (cosine * cosine - rise).sqrt();
            length.min(2.0 * (rise / across).min(1.0).asin())
        } else {
            length
        };
        let relative = |s: f64| {
            weight(start + s)
                * (-2.0 * self.kappa * (start + 0.5 * s).sin() * (0.5 * s).sin()).exp()
        };
        let half = 0.5 * reach;
        half * average(|node| relative(half * node) + relative(half * (1.0 + node)))
    }

    /// The logarithm of the mass from −π to x, for a mode at `mode`, summed over the half turns on
    /// which the density only rises or only falls.
    fn log_arc(&self, mode: f64, x: f64) -> f64 {
        let mut total = f64::NEG_INFINITY;
        for (turn, peak) in [(-2.0, -TAU), (-1.0, 0.0), (0.0, 0.0), (1.0, TAU)] {
            let (from, to) = ((mode + turn * PI).max(-PI), (mode + (turn + 1.0) * PI).min(x));
            if from < to {
                let start = (from - mode - peak).abs().min((to - mode - peak).abs());
                let mass = self.at_angle(start) + self.integral(start, to - from, |_| 1.0).ln();
                total = total.ln_add_exp(mass);
            }
        }
        total
    }
}

impl Cumulative<f64> for VonMises {
    fn log_tail_inside(&self, tail: Tail, x: f64) -> f64 {
        let mode = self.circular_mean();
        let first = if x < mode { Tail::Lower } else { Tail::Upper };
        by_smaller(tail, first, |tail| self.log_arc(tail.reflect(mode), tail.reflect(x)))
    }
}

/// An angle from the mode, by rejection from a wrapped Cauchy distribution as in Best and Fisher
/// (1979). It works in half angles, which keeps its digits at any κ. Two in three are accepted.
fn deviation<G: Rng + ?Sized>(kappa: f64, rng: &mut G) -> f64 {
    // κ (r − 1), for their r = (1 + √(1 + 4κ²)) / 2κ.
    let least = 0.5 + 0.25 / (kappa.hypot(0.5) + kappa);
    let width = (least / (least + 2.0 * kappa)).sqrt();
    let mut tangent = 0.0;
    for _ in 0..1000 {
        tangent = width * (PI * (variates::uniform(rng) - 0.5)).tan();
        let c = least + 2.0 * kappa * (tangent * tangent / (1.0 + tangent * tangent));
        let u = variates::uniform(rng);
        if u < c * (2.0 - c) || u < c * (1.0 - c).exp() {
            break;
        }
    }
    2.0 * tangent.atan()
}

impl Univariate for VonMises {
    closed_forms! {
        { mu, kappa }
        draw(rng) = {
            let angle = wrap(mu) + deviation(kappa, rng);
            if angle.abs() <= PI { angle } else { angle - TAU.copysign(angle) }
        };
        mode() = {
            Unavailable::unless::<Self>(kappa > 0.0, "mode", "its density is level")?;
            wrap(mu)
        };
        entropy() = {
            let family = Self { mu, kappa };
            kappa * family.circular_variance() - family.at_angle(0.0)
        };
        invert_cdf(below, above) = {
            let guess = wrap(mu) + normal_score(below, above) / (kappa + 0.3).sqrt();
            search::quantile(&Self { mu, kappa }, below, above, guess)
        };
    }
}
