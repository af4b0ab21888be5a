//! ln Γ and its kin, all by way of Stirling's remainder S(x) = ln Γ(x) − (x − ½) ln x + x − ½ ln 2π.

use super::HALF_LN_TAU;
use super::coefficients::{GAUSS_3, LN_GAMMA, STIRLING, STIRLING_SLOPE};
use super::elementary::{ln, ln_1p_and_minus};
use crate::Function;
use crate::lanes::{Lanes, branch, patch};

/// S(x) for x ≥ 1, from 1/x.
#[inline(always)]
fn large_remainder<V: Lanes>(reciprocal: V) -> V {
    reciprocal * reciprocal.rational(&STIRLING)
}

/// S′(x) for x ≥ 1, from 1/x.
#[inline(always)]
fn large_slope<V: Lanes>(reciprocal: V) -> V {
    -(reciprocal * reciprocal) * reciprocal.rational(&STIRLING_SLOPE)
}

/// ln(1 + 1/x) for x < 1, with a factor that keeps the quotient finite for a subnormal x.
#[inline(always)]
fn ln_step<V: Lanes>(x: V) -> V {
    let subnormal = x.below(f64::MIN_POSITIVE);
    let factor = x.constant(1.0).except(subnormal, 1e20);
    ln((x + 1.0) / (x.abs() * factor)) + x.constant(0.0).except(subnormal, 46.051_701_859_880_914)
}

/// Below 1, S(x) = S(x + 1) + (x + ½) ln(1 + 1/x) − 1.
#[inline(always)]
pub(crate) fn stirling_remainder<V: Lanes>(x: V) -> V {
    let small = x.below(1.0);
    let value = large_remainder(V::select(small, x + 1.0, x).recip());
    patch!(value, small => (value + ((x + 0.5) * ln_step(x) - 1.0)).except(x.below(0.0), f64::NAN))
}

/// S′(x) = ψ(x) − ln x + 1/(2x).
#[inline(always)]
pub(crate) fn stirling_slope<V: Lanes>(x: V) -> V {
    let small = x.below(1.0);
    let reciprocal = V::select(small, x + 1.0, x).recip();
    let value = large_slope(reciprocal);
    patch!(value, small => (value + (ln_step(x) - (x + 0.5) * reciprocal / x))
        .except(x.is(0.0), f64::NEG_INFINITY)
        .except(x.below(0.0), f64::NAN))
}

/// ln Γ(1 + t) for t from 0 to 3, with its zeros at 0 and 1 exact.
#[inline(always)]
pub(crate) fn ln_gamma_1p<V: Lanes>(t: V) -> V {
    // Adding 0 turns −0 into 0.
    t * (t - 1.0) * t.rational(&LN_GAMMA) + 0.0
}

#[inline(always)]
pub(crate) fn ln_gamma<V: Lanes>(x: V) -> V {
    let (small, moderate) = (x.below(1.0), x.below(4.0));
    let ln_x = if V::any(small | !moderate) { ln(x) } else { x };
    branch!(x, moderate => {
        let value = ln_gamma_1p(V::select(small, x, x - 1.0));
        V::select(small, value - ln_x, value)
    }, (x - 0.5).times_plus(ln_x - 1.0, large_remainder(x.recip()) + (HALF_LN_TAU - 0.5)))
}

/// Below 1, ψ(x) = ψ(x + 1) − 1/x.
#[inline(always)]
pub(crate) fn digamma<V: Lanes>(x: V) -> V {
    let small = x.below(1.0);
    let shifted = V::select(small, x + 1.0, x);
    let reciprocal = shifted.recip();
    let value = ln(shifted) + reciprocal.times_plus(x.constant(-0.5), large_slope(reciprocal));
    patch!(value, small => (value - x.abs().recip()).except(x.below(0.0), f64::NAN))
}

/// ψ′(x), by ψ′(x) = ψ′(x + 1) + 1/x² up to 16 and then the series in Bernoulli numbers.
pub(crate) fn trigamma(mut x: f64) -> f64 {
    const BERNOULLI: [f64; 7] =
        [1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0, -691.0 / 2730.0, 7.0 / 6.0];
    if x < 0.0 {
        return f64::NAN;
    }
    let mut sum = 0.0;
    while x < 16.0 {
        sum += 1.0 / (x * x);
        x += 1.0;
    }
    let u = 1.0 / x;
    sum + u * (1.0 + u * (0.5 + u * (u * u).polynomial(&BERNOULLI)))
}

/// With t = k/a: t, ln(1 + t) and ln(1 + t) − t, also where t overflows or is close to −1.
#[inline(always)]
fn growth<V: Lanes>(a: V, k: V) -> (V, V, V) {
    let t = k / a;
    let (mut ln_growth, mut minus) = ln_1p_and_minus(t);
    let extreme = t.below(-0.9) | t.above(f64::MAX);
    if V::any(extreme) {
        ln_growth = V::select(extreme, V::each([a, k], |[a, k]| (a + k).ln() - a.ln()), ln_growth);
        minus = V::select(extreme, ln_growth - t, minus);
    }
    (t, ln_growth, minus)
}

/// (a + k − ½) ln(1 + k/a) − k + S(a + k) − S(a), arranged so that nothing large cancels.
#[inline(always)]
pub(crate) fn ln_gamma_ratio<V: Lanes>(a: V, k: V) -> V {
    let (t, ln_growth, minus) = growth(a, k);
    // a (ln(1 + t) − t), also where t² underflows or t overflows.
    let bend = V::select(t.abs().below(1e-100), k * t * -0.5, a * minus);
    let bend = V::select(t.above(1e100), -k, bend);
    let close = k.abs().below(1.0 / 64.0) & t.abs().below(1.0 / 64.0) & !k.is(0.0);
    let change = branch!(a, close => V::each([a, k], small_change_in_remainder),
        stirling_remainder(a + k) - stirling_remainder(a));
    (k - 0.5).times_plus(ln_growth, bend) + change
}

/// S(a + k) − S(a) as the integral of S′, where the difference would cancel.
fn small_change_in_remainder([a, k]: [f64; 2]) -> f64 {
    let slope = |x| Function::StirlingSlope.scalar(&[x]);
    GAUSS_3.iter().map(|(node, weight)| k * weight * slope(a + k * node)).sum()
}

/// ψ(a + k) − ψ(a) − ln(1 + k/a).
#[inline(always)]
fn digamma_change_beyond_ln<V: Lanes>(a: V, k: V) -> V {
    // A step so short that the difference would cancel is widened about its middle.
    let least = a.except(a.above(1.0), 1.0) * 1e-5;
    let short = k.abs().less(least);
    let step = V::select(short, least, k);
    let start = a + (k - step) * 0.5;
    let change = stirling_slope(start + step) - stirling_slope(start);
    let change = patch!(change, short => (change * (k / step)).except(k.is(0.0), 0.0));
    change + k / (a + k) * 0.5 / a
}

/// ψ(a + k) − ψ(a).
#[inline(always)]
pub(crate) fn digamma_change<V: Lanes>(a: V, k: V) -> V {
    growth(a, k).1 + digamma_change_beyond_ln(a, k)
}

/// ψ(a + k) − ψ(a) − k/a, the derivative of [`ln_gamma_ratio`] in a.
#[inline(always)]
pub(crate) fn ln_gamma_ratio_in_a<V: Lanes>(a: V, k: V) -> V {
    growth(a, k).2 + digamma_change_beyond_ln(a, k)
}

/// ψ(a + k) − ln a, the derivative of [`ln_gamma_ratio`] in k.
#[inline(always)]
pub(crate) fn ln_gamma_ratio_in_k<V: Lanes>(a: V, k: V) -> V {
    let sum = a + k;
    growth(a, k).1 + (stirling_slope(sum) - sum.recip() * 0.5)
}

/// ln B(a, b) = ln Γ(a) + ln Γ(b) − ln Γ(a + b), with the large terms cancelled by hand.
#[inline(always)]
pub(crate) fn ln_beta<V: Lanes>(a: V, b: V) -> V {
    let ordered = a.less(b);
    let (small, large) = (V::select(ordered, a, b), V::select(ordered, b, a));
    let value = ln_gamma(small) - small * ln(large) - ln_gamma_ratio(large, small);
    patch!(value, small.above(1e10) | small.is(0.0) => V::each([small, large], ln_beta_of_extremes))
}

fn ln_beta_of_extremes([small, large]: [f64; 2]) -> f64 {
    if small == 0.0 {
        return if large.is_nan() { large } else { f64::INFINITY };
    }
    if large == f64::INFINITY {
        return f64::NEG_INFINITY;
    }
    // The remainders, below 10⁻¹¹, are lost beside terms above 10¹⁰.
    HALF_LN_TAU
        - 0.5 * large.ln()
        - (small - 0.5) * (large / small).ln_1p()
        - large * (small / large).ln_1p()
}
