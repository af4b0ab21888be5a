//! The logarithm of the regularised incomplete beta function Iₓ(a, b).

use super::HALF_LN_TAU;
use super::ordinary_tails::{IN_A, IN_X, VALUE};
use super::tail::{
    bell_integral, complement, continued_fraction, deviance, is_central, ln_gamma_1p, series,
};
use super::term::{Point, Term};
use crate::Dual;

/// The value or a derivative, at any point.
pub(super) fn careful<const WANTED: u8>([x, y, a, b]: [f64; 4]) -> f64 {
    match WANTED {
        VALUE => ln_lower(x, y, a, b),
        IN_X => ln_lower(Dual::variable(x), Dual::new(y, -1.0), a.into(), b.into()).slope(),
        IN_A => ln_lower(x.into(), y.into(), Dual::variable(a), b.into()).slope(),
        _ => ln_lower(x.into(), y.into(), a.into(), Dual::variable(b)).slope(),
    }
}

/// ln Iₓ(a, b), where y = 1 − x. The smaller of x and y is taken as exact.
fn ln_lower<P: Point>(x: P, y: P, a: P, b: P) -> P {
    let is_shape = |shape: P| shape.value() > 0.0 && shape.value() < f64::INFINITY;
    if x.value().is_nan() || y.value().is_nan() || ![a, b, a + b].into_iter().all(is_shape) {
        return P::from(f64::NAN);
    }
    if x.value() <= 0.0 {
        return P::from(f64::NEG_INFINITY);
    }
    if y.value() <= 0.0 {
        // 0, with the one-sided derivative in y.
        return if y.value() == 0.0 { -a * y.pow(b) } else { P::from(0.0) };
    }
    let (x, y, gap) = if x.value() <= y.value() {
        (x, -x + 1.0, gap(x, a, b))
    } else {
        (-y + 1.0, y, -gap(y, b, a))
    };
    // That is, x < (a + 1) / (a + b + 2).
    if gap.value() > x.value() - y.value() {
        ln_near_tail(x, y, a, b, gap)
    } else {
        complement(ln_near_tail(y, x, b, a, -gap))
    }
}

/// a − (a + b) x, free of the rounding errors of the sum and the product.
fn gap<P: Point>(x: P, a: P, b: P) -> P {
    let plain = a * (-x + 1.0) - b * x;
    let (x, a, b) = (x.value(), a.value(), b.value());
    let sum = a + b;
    let lost = a.min(b) - (sum - a.max(b));
    if sum.is_finite() { plain.with_value(sum.mul_add(-x, a) - lost * x) } else { plain }
}

fn ln_near_tail<P: Point>(x: P, y: P, a: P, b: P, gap: P) -> P {
    if a.value() < 1.0 {
        // Every term vanishes with a, so the other tail keeps its digits however small a is.
        let sum = series(a, |n| (-b + n) * x * (1.0 / n));
        let ln_product = if (x * b).value() > 1e-150 { (x * b).ln() } else { x.ln() + b.ln() };
        return a * ln_product - ln_gamma_1p(a) + b.ln_gamma_ratio(a) + (a * sum).ln_1p();
    }
    // ln(xᵃ yᵇ / B(a, b)).
    let total = a + b;
    let (small, large) = if a.value() < b.value() { (a, b) } else { (b, a) };
    let leading = deviance(a, -gap, x, total)
        + deviance(b, gap, y, total)
        + ((small / (small / large + 1.0)).ln() * 0.5 - HALF_LN_TAU)
        + (total.stirling_remainder() - a.stirling_remainder() - b.stirling_remainder());
    let variance = a.value() * y.value() * y.value() + b.value() * x.value() * x.value();
    if is_central(small.value(), gap.value(), variance) {
        // The density at x (1 − y s), relative to that at x.
        let relative = |s: f64| {
            (a - 1.0) * (y * -s).ln_1p_minus() + (b - 1.0) * (x * s).ln_1p_minus()
                - (gap + (x - y)) * s
        };
        return leading + bell_integral(variance, relative).ln();
    }
    leading - fraction(x, y, a, b, gap).ln()
}

/// The even part of the usual fraction, written in the gap so that nothing cancels near the mean.
#[inline(always)]
pub(super) fn fraction<T: Term>(x: T, y: T, a: T, b: T, gap: T) -> T {
    let (first, total) = (gap + 1.0, a + b);
    continued_fraction(
        first * (a / (a + 1.0)),
        #[inline(always)]
        |m| {
            let unit = a.one() / (a + (2.0 * m - 1.0));
            let shared = (b - m) * x * unit * m;
            let last = (a + m) / (a + (2.0 * m + 1.0)) * (first + (y + 1.0) * m);
            ((a + (m - 1.0)) * unit * ((total + (m - 1.0)) * x) * shared, shared + last + m)
        },
    )
}
