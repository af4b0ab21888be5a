//! The logarithms of the regularised incomplete gamma functions P(a, x) and Q(a, x) = 1 − P(a, x).

use super::HALF_LN_TAU;
use super::ordinary_tails::{IN_X, VALUE};
use super::tail::{
    MOST_TERMS, bell_integral, complement, continued_fraction, deviance, is_central, ln_gamma_1p,
    series,
};
use super::term::{Point, Term};
use crate::Dual;

/// The value or a derivative, at any point.
pub(super) fn careful<const LOWER: bool, const WANTED: u8>([x, a]: [f64; 2]) -> f64 {
    let of_duals = if LOWER { ln_lower::<Dual> } else { ln_upper };
    match WANTED {
        VALUE if LOWER => ln_lower(x, a),
        VALUE => ln_upper(x, a),
        IN_X => of_duals(Dual::variable(x), a.into()).slope(),
        _ => of_duals(x.into(), Dual::variable(a)).slope(),
    }
}

fn ln_lower<P: Point>(x: P, a: P) -> P {
    let (value, is_lower) = ln_near_tail(x, a);
    if is_lower { value } else { complement(value) }
}

fn ln_upper<P: Point>(x: P, a: P) -> P {
    if x.value() == 0.0 && a.value() > 0.0 {
        // 0, with the one-sided derivative in x.
        return -x.pow(a);
    }
    let (value, is_lower) = ln_near_tail(x, a);
    if is_lower { complement(value) } else { value }
}

/// The logarithm of P or of Q, and whether it is P.
fn ln_near_tail<P: Point>(x: P, a: P) -> (P, bool) {
    let (point, shape) = (x.value(), a.value());
    if point.is_nan() || shape.is_nan() || shape <= 0.0 || point.min(shape) == f64::INFINITY {
        return (P::from(f64::NAN), true);
    }
    if point <= 0.0 || point.max(shape) == f64::INFINITY {
        return (P::from(f64::NEG_INFINITY), point < shape);
    }
    let excess = x - a;
    let is_lower = excess.value() < 1.0;
    if is_lower && shape < 1.0 {
        // Every term is proportional to a, so Q keeps its digits however small a is.
        let sum = series(a, |n| x * (-1.0 / n));
        return (a * x.ln() - ln_gamma_1p(a) + (a * sum).ln_1p(), true);
    }
    // ln(xᵃ e⁻ˣ / Γ(a)).
    let leading = deviance(a, excess, x, P::from(1.0)) + a.ln() * 0.5
        - (a.stirling_remainder() + HALF_LN_TAU);
    let rest = if is_central(shape, excess.value(), shape) {
        // The density at x (1 + s), relative to that at x.
        let side = if is_lower { -1.0 } else { 1.0 };
        let relative = |s: f64| (a - 1.0) * P::from(s).ln_1p_minus() - (excess + 1.0) * s;
        bell_integral(shape, |s| relative(side * s)).ln()
    } else if is_lower {
        -lower_fraction(x, a, excess).ln()
    } else {
        -legendre(a, excess).ln()
    };
    (leading + rest, is_lower)
}

/// Legendre's fraction for Q, divided through by its first term so that nothing overflows.
#[inline(always)]
pub(super) fn legendre<T: Term>(a: T, excess: T) -> T {
    let first = excess + 1.0;
    let unit = a.one() / first;
    first
        * continued_fraction(
            a.one(),
            #[inline(always)]
            |m| ((a - m) * unit * (unit * m), unit * (2.0 * m) + 1.0),
        )
}

/// Σ xⁿ / ((a + 1) … (a + n)). It takes more terms than a fraction, but none waits for a division.
#[inline(always)]
pub(super) fn kummer<T: Term>(x: T, a: T) -> T {
    let (mut term, mut sum) = (a.one(), a.one());
    for n in (1..MOST_TERMS).step_by(2).map(f64::from) {
        let next = a + (n + 1.0);
        let share = x / ((a + n) * next);
        sum = sum + term * (share * (next + x));
        let Some(rest) = (term * (share * x)).unless_lost_in(sum) else { break };
        term = rest;
    }
    sum
}

/// The limit of the incomplete beta function's fraction as b grows with b x fixed.
fn lower_fraction<P: Point>(x: P, a: P, excess: P) -> P {
    let gap = -excess + 1.0;
    continued_fraction(gap * (a / (a + 1.0)), |m| {
        let share = x / (a + (2.0 * m - 1.0));
        let last = (a + m) / (a + (2.0 * m + 1.0)) * (gap + 2.0 * m);
        ((a + (m - 1.0)) * share * share * m, (share + 1.0) * m + last)
    })
}
