//! What the incomplete gamma and beta functions share.
//!
//! Both find the logarithm of the tail that x lies in, as a leading factor times a continued
//! fraction, and the other tail from that. Run on a dual number, the same steps give derivatives.

use super::coefficients::GAUSS_28;
use super::term::{Point, Term};

/// More terms than any series or fraction takes within its region.
pub(super) const MOST_TERMS: u32 = 500;

/// Whether a fraction would be slow: the shapes are large and x is within a few standard
/// deviations of the mean.
pub(super) fn is_central(least_shape: f64, offset: f64, variance: f64) -> bool {
    least_shape > 1000.0 && offset.abs() < 3.0 * variance.sqrt()
}

/// b₀ + a₁/(b₁ + a₂/(b₂ + …)) by Steed's method, where `terms(m)` is (aₘ, bₘ).
#[inline(always)]
pub(super) fn continued_fraction<P: Term>(first: P, terms: impl Fn(f64) -> (P, P)) -> P {
    let (numerator, denominator) = terms(1.0);
    let mut ratio = first.one() / denominator;
    let mut change = numerator * ratio;
    let mut sum = first + change;
    for m in 2..MOST_TERMS {
        let (numerator, denominator) = terms(f64::from(m));
        let carried = numerator * ratio;
        ratio = first.one() / (denominator + carried);
        change = -(change * carried * ratio);
        sum = sum + change;
        let Some(rest) = change.unless_lost_in(sum) else { break };
        change = rest;
    }
    sum
}

/// Σ tₙ / (a + n) from n = 1, where t₀ = 1 and `ratio(n)` is tₙ / tₙ₋₁.
#[inline(always)]
pub(super) fn series<P: Point>(a: P, ratio: impl Fn(f64) -> P) -> P {
    let (mut term, mut sum) = (P::from(1.0), P::from(0.0));
    for n in (1..MOST_TERMS).map(f64::from) {
        term = term * ratio(n);
        let change = term / (a + n);
        sum = sum + change;
        if change.unless_lost_in(sum).is_none() {
            break;
        }
    }
    sum
}

/// ∫ exp(exponent(s)) ds from 0 up, for an exponent that falls much as −variance · s²/2 does.
pub(super) fn bell_integral<P: Point>(variance: f64, exponent: impl Fn(f64) -> P) -> P {
    let width = 9.5 / variance.sqrt();
    let mut sum = P::from(0.0);
    for (node, weight) in GAUSS_28 {
        sum = sum + exponent(node * width).exp() * weight;
    }
    sum * width
}

/// a ln(μ/a) − (μ − a) for μ = `x` · `n`, given the `excess` μ − a to full precision.
pub(super) fn deviance<P: Point>(a: P, excess: P, x: P, n: P) -> P {
    if excess.value().abs() <= 0.5 * a.value() {
        return a * (excess / a).ln_1p_minus();
    }
    let ratio = x * (n / a);
    let is_safe = (1e-150..1e150).contains(&ratio.value());
    a * if is_safe { ratio.ln() } else { x.ln() + n.ln() - a.ln() } - excess
}

/// ln Γ(1 + a) for a from 0 to 1, without rounding 1 + a.
pub(super) fn ln_gamma_1p<P: Point>(a: P) -> P {
    (a + 1.0).ln_gamma().with_value(super::gamma::ln_gamma_1p(a.value()))
}

/// ln(1 − p) from ln p. Where p underflows its derivative need not, so eˣ comes in two factors.
pub(super) fn complement<P: Point>(ln_p: P) -> P {
    if ln_p.value() < -700.0 { (ln_p + 700.0).exp() * -(-700f64).exp() } else { ln_p.ln_1m_exp() }
}
