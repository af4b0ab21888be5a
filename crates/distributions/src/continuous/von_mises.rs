//! The von Mises distribution of angles.

use std::f64::consts::{PI, TAU};

use flujo_math::Dual;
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
fn wrap<R: Real>(angle: R) -> R {
    angle.abs().at_most(PI).branch(|| angle, || angle - ((angle + PI) / TAU).floor() * TAU)
}

impl VonMises {
    /// The mean direction: `mu`, brought into [−π, π].
    pub fn circular_mean(&self) -> f64 {
        wrap(self.mu)
    }

    /// 1 − E[cos(X − μ)] = 1 − I₁(κ) / I₀(κ).
    pub fn circular_variance(&self) -> f64 {
        -Dual::variable(self.kappa).ln_bessel_i0_scaled().derivative
    }
}

impl<R: Real> VonMises<R> {
    /// The integral of the density, relative to its value at `start`, over an arc that leads away
    /// from the mode. It stops where the density has fallen by e⁻⁴⁰.
    fn integral(&self, start: R, length: R) -> R {
        let (sine, cosine) = ((start * 0.5).sin(), (start * 0.5).cos());
        let rise = R::from(20.0) / self.kappa;
        let room = cosine.square() - rise;
        let fallen = || {
            // The difference of two arcsines, without its cancellation.
            let (far_sine, far_cosine) = ((sine.square() + rise).sqrt(), room.sqrt());
            let across = far_sine * cosine + sine * far_cosine;
            length.min((rise / across / (far_cosine * cosine + far_sine * sine)).atan() * 2.0)
        };
        let half = room.greater_than(0.0).branch(fallen, || length) * 0.5;
        let relative =
            |s: R| ((start + s * 0.5).sin() * (s * 0.5).sin() * (self.kappa * -2.0)).exp();
        half * average(|node| relative(half * node) + relative(half * (1.0 + node)))
    }

    /// The logarithm of the mass from −π to x, for a mode at `mode`, summed over the half turns on
    /// which the density only rises or only falls. One of no length counts, for its gradient.
    fn log_arc(&self, mode: R, x: R) -> R {
        let pieces =
            [(-2.0, false), (-1.0, true), (0.0, false), (1.0, true)].map(|(turn, rises)| {
                let (left, right) = (mode + turn * PI, mode + (turn + 1.0) * PI);
                let from = left.at_least(-PI).select(left, -PI);
                let to = right.less_than(x).select(right, x);
                let start = if rises { right - to } else { from - left };
                let counts = right.at_least(-PI).and(left.less_than(x));
                (counts, counts.select(self.at_angle(start), f64::NEG_INFINITY), start, to - from)
            });
        let top = pieces.iter().fold(R::from(f64::NEG_INFINITY), |top, piece| top.max(piece.1));
        let masses = pieces.map(|(counts, height, start, length)| {
            counts.branch(|| (height - top).exp() * self.integral(start, length), || R::from(0.0))
        });
        top + (masses[0] + masses[1] + masses[2] + masses[3]).ln()
    }
}

impl<R: Real> Cumulative<R> for VonMises<R> {
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        let mode = wrap(self.mu);
        by_smaller(tail, Tail::Lower, |tail| self.log_arc(tail.reflect(mode), tail.reflect(x)))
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
