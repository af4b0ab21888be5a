//! The incomplete gamma and beta functions and their derivatives, on many lanes at once.
//!
//! At ordinary shapes one route serves every lane, and the leading factor has derivatives in closed
//! form. Any other lane goes to the careful scalar function, as a dual number for a derivative.

use super::elementary::{exp_m1, ln, ln_1m_exp, ln_1p, ln_1p_and_minus};
use super::gamma::{digamma_change, stirling_remainder, stirling_slope};
use super::term::Sloped;
use super::{HALF_LN_TAU, incomplete_beta, incomplete_gamma};
use crate::lanes::{Lanes, branch, patch};

/// The value, or the derivative in an argument.
pub(crate) const VALUE: u8 = 0;
pub(crate) const IN_X: u8 = 1;
pub(crate) const IN_A: u8 = 2;
pub(crate) const IN_B: u8 = 3;

/// Below the first, the far tail can be so small that the complement loses its digits. Above the
/// second, a fraction is slow and the distance from the mean needs more than one rounding.
const SHAPES: (f64, f64) = (0.2, 300.0);
/// Within these no term overflows or underflows.
const RANGE: (f64, f64) = (1e-50, 1e50);
/// Below this logarithm a tail may underflow, and its derivative need not.
const DEEPEST: f64 = -500.0;

#[inline(always)]
fn is_within<V: Lanes>(x: V, (low, high): (f64, f64)) -> V::Mask {
    x.above(low) & x.below(high)
}

/// a ln(`mean`/a) − (`mean` − a), given that `excess`.
#[inline(always)]
fn deviance<V: Lanes>(a: V, mean: V, excess: V) -> V {
    let growth = excess / a;
    branch!(a, growth.below(-0.5) => a * ln(mean / a) - excess, a * ln_1p_and_minus(growth).1)
}

/// The other tail where `is_far`, from the logarithm of the near one; or its derivative, from that
/// of the near one's.
#[inline(always)]
fn finish<V: Lanes, const WANTED: u8>(near: V, slope: V, is_far: V::Mask) -> V {
    match WANTED {
        VALUE => patch!(near, is_far => ln_1m_exp(near)),
        _ => patch!(slope, is_far => -slope / exp_m1(-near)),
    }
}

/// `value`, but the `careful` function where a lane is not `ordinary`. It returns at once on NaN.
#[inline(always)]
fn or_else<V: Lanes, const N: usize>(
    value: V,
    ordinary: V::Mask,
    mut point: [V; N],
    careful: fn([f64; N]) -> f64,
) -> V {
    point[0] = point[0].except(ordinary, f64::NAN);
    patch!(value, !ordinary => V::each(point, careful))
}

/// ln Iₓ(a, b), where y = 1 − x.
#[inline(always)]
pub(crate) fn beta<V: Lanes, const WANTED: u8>(x: V, y: V, a: V, b: V) -> V {
    let point = [x, y, a, b];
    let (least, most) = (V::select(a.less(b), a, b), V::select(a.less(b), b, a));
    let ordinary = is_within(x, RANGE)
        & is_within(y, RANGE)
        & is_within(least, SHAPES)
        & is_within(most, RANGE)
        & (x.below(0.75) | y.below(0.75));
    if !V::any(ordinary) {
        return V::each(point, incomplete_beta::careful::<WANTED>);
    }
    let (a, b) = (a.except(!ordinary, 1.0), b.except(!ordinary, 1.0));
    let is_x_exact = x.at_most(y);
    let exact = V::select(is_x_exact, x, y).except(!ordinary, 0.25);
    let rest = -exact + 1.0;
    let (x, y) = (V::select(is_x_exact, exact, rest), V::select(is_x_exact, rest, exact));

    // ln(xᵃ yᵇ / B(a, b)).
    let (total, gap) = (a + b, a * y - b * x);
    let leading = deviance(a, x * total, -gap)
        + deviance(b, y * total, gap)
        + (ln(a * b / total) * 0.5 - HALF_LN_TAU)
        + (stirling_remainder(total) - stirling_remainder(a) - stirling_remainder(b));

    let is_far = gap.at_most(x - y);
    let (p, q) = (V::select(is_far, y, x), V::select(is_far, x, y));
    let (first, second) = (V::select(is_far, b, a), V::select(is_far, a, b));
    let (fraction, slope) = if WANTED == VALUE || WANTED == IN_X {
        let fraction = incomplete_beta::fraction(p, q, first, second, first * q - second * p);
        let slope = fraction / (x * y);
        (fraction, V::select(is_far, -slope, slope))
    } else {
        let moves_first = if WANTED == IN_A { !is_far } else { is_far };
        let (p, q) = (Sloped::fixed(p), Sloped::fixed(q));
        let (first, second) = (Sloped::new(first, moves_first), Sloped::new(second, !moves_first));
        let fraction = incomplete_beta::fraction(p, q, first, second, first * q - second * p);
        let (is_exact, own, other) =
            if WANTED == IN_A { (is_x_exact, a, b) } else { (!is_x_exact, b, a) };
        let ln_own = branch!(x, is_exact => ln(exact), ln_1p(-exact));
        (fraction.value, ln_own + digamma_change(own, other) - fraction.slope / fraction.value)
    };
    let near = leading - ln(fraction);
    let ordinary = ordinary & (near.above(DEEPEST) | !is_far);
    let value = finish::<V, WANTED>(near, slope, is_far);
    or_else(value, ordinary, point, incomplete_beta::careful::<WANTED>)
}

/// ln P(a, x) if `LOWER`, and otherwise ln Q(a, x).
#[inline(always)]
pub(crate) fn gamma<V: Lanes, const LOWER: bool, const WANTED: u8>(x: V, a: V) -> V {
    let point = [x, a];
    let ordinary = is_within(x, RANGE) & is_within(a, SHAPES);
    if !V::any(ordinary) {
        return V::each(point, incomplete_gamma::careful::<LOWER, WANTED>);
    }
    let (x, a) = (x.except(!ordinary, 0.01), a.except(!ordinary, 1.0));
    let excess = x - a;
    // ln(xᵃ e⁻ˣ / Γ(a)).
    let leading = deviance(a, x, excess) + ln(a) * 0.5 - (stirling_remainder(a) + HALF_LN_TAU);

    // The near tail is the leading factor over a divisor. Each route gets an easy point in the
    // lanes that take the other.
    let is_lower = excess.less(a.sqrt() + 1.0);
    let (below, above) = (x.except(!is_lower, 0.0), excess.except(is_lower, 1e10));
    let (divisor, slope) = if WANTED == IN_A {
        let (shape, all) = (Sloped::new(a, a.above(0.0)), a.constant(1.0));
        let (mut divisor, mut change) = (a, a);
        if V::any(is_lower) {
            let ratio = shape / incomplete_gamma::kummer(Sloped::fixed(below), shape);
            (divisor, change) = (ratio.value, ratio.slope);
        }
        if !V::all(is_lower) {
            let other = incomplete_gamma::legendre(shape, Sloped { value: above, slope: -all });
            divisor = V::select(is_lower, divisor, other.value);
            change = V::select(is_lower, change, other.slope);
        }
        // ln x − ψ(a).
        let of_leading = ln(x / a) + a.recip() * 0.5 - stirling_slope(a);
        (divisor, of_leading - change / divisor)
    } else {
        let divisor = branch!(x, is_lower => a / incomplete_gamma::kummer(below, a),
            incomplete_gamma::legendre(a, above));
        (divisor, V::select(is_lower, divisor, -divisor) / x)
    };
    let (near, is_far) = (leading - ln(divisor), if LOWER { !is_lower } else { is_lower });
    let ordinary = ordinary & (near.above(DEEPEST) | !is_far);
    let value = finish::<V, WANTED>(near, slope, is_far);
    or_else(value, ordinary, point, incomplete_gamma::careful::<LOWER, WANTED>)
}
