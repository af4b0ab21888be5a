//! The standard normal distribution function Φ and its inverse.

use std::f64::consts::{LN_2, SQRT_2};

use super::LN_2_REST;
use super::coefficients::{MILLS, QUANTILE_CENTRE, QUANTILE_FAR_TAIL, QUANTILE_TAIL};
use super::elementary::{exp, ln, ln_1p};
use crate::lanes::{Lanes, branch, patch};

/// Φ(−t) exp(t²/2) for t ≥ 0, which falls as 1/t.
#[inline(always)]
fn scaled_tail<V: Lanes>(t: V) -> V {
    const LARGEST: f64 = 1e20;
    let beyond = t.above(LARGEST);
    let value = t.except(beyond, LARGEST).rational(&MILLS);
    patch!(value, beyond => value * LARGEST / t)
}

/// ln Φ(x) + x²/2 where x is negative and ln Φ(x) elsewhere, and then x²/2.
#[inline(always)]
fn ln_cdf_scaled_on_the_left<V: Lanes>(x: V) -> (V, V) {
    let (tail, half_square) = (scaled_tail(x.abs()), x * 0.5 * x);
    (branch!(x, x.below(0.0) => ln(tail), ln_1p(-tail * exp(-half_square))), half_square)
}

#[inline(always)]
pub(crate) fn cdf<V: Lanes>(x: V) -> V {
    let tail = scaled_tail(x.abs()) * exp(x * -0.5 * x);
    V::select(x.below(0.0), tail, -tail + 1.0)
}

#[inline(always)]
pub(crate) fn ln_cdf<V: Lanes>(x: V) -> V {
    let (value, half_square) = ln_cdf_scaled_on_the_left(x);
    V::select(x.below(0.0), value - half_square, value)
}

#[inline(always)]
pub(crate) fn ln_cdf_scaled<V: Lanes>(x: V) -> V {
    let (value, half_square) = ln_cdf_scaled_on_the_left(x);
    V::select(x.below(0.0), value, value + half_square)
}

/// Φ⁻¹(p), the quantile of the standard normal distribution; NaN unless 0 ≤ p ≤ 1.
///
/// ```
/// assert!((flujo_math::normal_quantile(0.975) - 1.959963984540054).abs() < 1e-14);
/// ```
pub fn normal_quantile(p: f64) -> f64 {
    let offset = p - 0.5;
    central_quantile(offset)
        .unwrap_or_else(|| tail_quantile(if p < 0.5 { p } else { 1.0 - p }.ln()).copysign(offset))
}

/// Φ⁻¹(p) from ln p, for a p too close to 0 or 1 to be written down; NaN unless ln p ≤ 0.
pub fn normal_quantile_from_ln(ln_p: f64) -> f64 {
    central_quantile(0.5 * (ln_p + LN_2 + LN_2_REST).exp_m1()).unwrap_or_else(|| {
        if ln_p < -LN_2 { -tail_quantile(ln_p) } else { tail_quantile((-ln_p.exp_m1()).ln()) }
    })
}

#[inline]
fn central_quantile(offset: f64) -> Option<f64> {
    let room = 0.1875 - offset * offset;
    (room >= 0.0).then(|| offset * room.rational(&QUANTILE_CENTRE))
}

/// The z > 0 with ln Φ(−z) = `ln_p`.
fn tail_quantile(ln_p: f64) -> f64 {
    let r = (-ln_p).sqrt();
    if r < 6.0 {
        (r - 1.5).rational(&QUANTILE_TAIL)
    } else if r < 28.0 {
        (r - 6.0).rational(&QUANTILE_FAR_TAIL)
    } else if r.is_finite() {
        // Each turn of z²/2 = ln(Φ(−z) exp(z²/2)) − ln p divides the error by z² > 1500.
        (0..5).fold(SQRT_2 * r, |z, _| SQRT_2 * (scaled_tail(z).ln() - ln_p).sqrt())
    } else {
        r
    }
}
