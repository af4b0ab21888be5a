//! Quantiles without a closed form, by bounded searches on the logarithm of the smaller tail.

use crate::terms::normal_score;
use crate::{Support, Tail, Tails};

/// The least x with P(X ≤ x) ≥ `below` = 1 − `above`. Any `guess` will do, even NaN.
pub(crate) fn quantile(tails: &dyn Tails, below: f64, above: f64, guess: f64) -> f64 {
    let (tail, mass) = if below <= above { (Tail::Lower, below) } else { (Tail::Upper, above) };
    if tails.extent().discrete {
        count(tails, tail, mass.ln(), guess)
    } else {
        point(tails, tail, mass.ln(), guess)
    }
}

/// Roughly a quantile, by the Cornish–Fisher expansion as far as that keeps rising.
pub(crate) fn guess(mean: f64, sd: f64, skewness: f64, below: f64, above: f64) -> f64 {
    let z = normal_score(below, above);
    let usable = skewness * z > -3.0 && skewness.abs() < 3.0;
    mean + sd * if usable { z + skewness * (z * z - 1.0) / 6.0 } else { z }
}

/// The number halfway between two in the order of all floats, so that 64 halvings find any.
pub(crate) fn midway(low: f64, high: f64) -> f64 {
    let flip = |bits: i64| if bits < 0 { i64::MIN.wrapping_sub(bits) } else { bits };
    let rank = |x: f64| flip(x.to_bits().cast_signed());
    f64::from_bits(flip(rank(low).midpoint(rank(high))).cast_unsigned())
}

/// Newton's method inside a bracket. Near a bound a tail is close to a power of the distance from
/// it, so steps are taken in the logarithm of that distance.
fn point(tails: &dyn Tails, tail: Tail, target: f64, guess: f64) -> f64 {
    const NEWTON_STEPS: usize = 40;
    let Support { lower, upper, .. } = tails.extent();
    let (mut low, mut high) = (lower, upper);
    let mut x = if low < guess && guess < high { guess } else { midway(low, high) };
    let mut previous = f64::INFINITY;
    for iteration in 0..NEWTON_STEPS + 66 {
        let log_mass = tails.log_beyond(tail, x);
        let excess = tail.reflect(log_mass - target);
        *(if excess < 0.0 { &mut low } else { &mut high }) = x;
        if excess == 0.0 {
            return x;
        }
        let log_slope = tails.log_at(x) - log_mass;
        let distance = if x - lower <= upper - x { x - lower } else { x - upper };
        let next = if distance.is_finite() {
            let step = -excess * (-log_slope - distance.abs().ln()).exp() * distance.signum();
            if step > -0.5 {
                x + distance * step.exp_m1()
            } else {
                (if distance > 0.0 { lower } else { upper }) + distance * step.exp()
            }
        } else {
            x - excess * (-log_slope).exp()
        };
        // Convergence is quadratic, so after a step this small only rounding is left.
        let settled = excess.abs() < 1e-7 && (next - x).abs() <= 1e-4 * distance.abs();
        if (settled || next == x && excess.abs() < 1.0) && low <= next && next <= high {
            return next;
        }
        let gaining = iteration < NEWTON_STEPS && excess.abs() < 0.7 * previous;
        previous = excess.abs();
        x = if gaining && low < next && next < high { next } else { midway(low, high) };
        if x <= low || x >= high {
            break;
        }
    }
    if low == lower { low } else { high }
}

/// Strides that double from the guess until they pass the answer, and then bisection.
fn count(tails: &dyn Tails, tail: Tail, target: f64, guess: f64) -> f64 {
    let Support { lower, upper, .. } = tails.extent();
    // The slack makes the quantile of a count's own CDF that count.
    let slack = 2e-14 * (1.0 - target);
    let reaches = |k: f64| tail.reflect(tails.log_beyond(tail, k) - target) >= -slack;
    let (mut low, mut high) = (lower - 1.0, upper);
    let mut k = if guess.is_finite() { guess.round() } else { 0.0 }.max(lower).min(upper);
    let mut stride = (k.abs() * f64::EPSILON).ceil().max(1.0);
    for iteration in 0..200 {
        let reached = reaches(k);
        *(if reached { &mut high } else { &mut low }) = k;
        k += if reached { -stride } else { stride };
        stride *= 2.0;
        if iteration >= 12 || k <= low || k >= high {
            k = midway(low, high).floor().max(low + 1.0);
        }
        if k <= low || k >= high {
            break;
        }
    }
    high + 0.0
}
