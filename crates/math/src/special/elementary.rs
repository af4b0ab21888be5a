//! Exponentials, logarithms, and what is made of them.

use std::f64::consts::{FRAC_1_SQRT_2, LN_2, LOG2_E};

use super::arithmetic::max;
use super::coefficients::{EXP, LN};
use crate::lanes::{Lanes, ROUNDER, branch, patch};

/// ln 2 to 32 bits, so that its product with an exponent is exact, and the rest.
const LN_2_HIGH: f64 = f64::from_bits(LN_2.to_bits() & !0x1f_ffff);
const LN_2_LOW: f64 = (LN_2 - LN_2_HIGH) + super::LN_2_REST;

/// 2ᵏ for a whole k from −1022 to 1023.
#[inline(always)]
fn power_of_two<V: Lanes>(k: V) -> V {
    (k + (ROUNDER + 1023.0)).shift_left(52)
}

/// The whole k and the r with x = k ln 2 + r and |r| ≤ ½ ln 2.
#[inline(always)]
fn reduce<V: Lanes>(x: V) -> (V, V) {
    let k = x.times_plus(x.constant(LOG2_E), x.constant(ROUNDER)) - ROUNDER;
    (k, k.times_plus(x.constant(-LN_2_LOW), k.times_plus(x.constant(-LN_2_HIGH), x)))
}

#[inline(always)]
fn reduced_exp_m1<V: Lanes>(r: V) -> V {
    (r * r).times_plus(r.polynomial(&EXP), r)
}

#[inline(always)]
pub(crate) fn exp<V: Lanes>(x: V) -> V {
    if V::SINGLE {
        return V::each([x], |[x]| x.exp());
    }
    let (k, r) = reduce(x);
    let (fraction, scale) = (reduced_exp_m1(r), power_of_two(k));
    patch!(fraction.times_plus(scale, scale), x.abs().above(660.0) => {
        // 2ᵏ or its product with the fraction is not a normal number, so it comes in two factors.
        let first = x.constant(512.0).copysign(x);
        let value = (fraction + 1.0) * power_of_two(k - first) * power_of_two(first);
        value.except(x.below(-746.0), 0.0).except(x.above(710.0), f64::INFINITY)
    })
}

#[inline(always)]
pub(crate) fn exp_m1<V: Lanes>(x: V) -> V {
    let (k, r) = reduce(x);
    let (fraction, scale) = (reduced_exp_m1(r), power_of_two(k));
    patch!(fraction.times_plus(scale, scale - 1.0), x.abs().above(708.0) => {
        let value = (fraction + 1.0) * power_of_two(k - 1.0) * 2.0;
        value.except(x.below(0.0), -1.0).except(x.above(710.0), f64::INFINITY)
    })
}

/// The whole k and the m with x = 2ᵏ m and √½ ≤ m < √2, for a positive normal x.
#[inline(always)]
fn decompose<V: Lanes>(x: V) -> (V, V) {
    const START: u64 = FRAC_1_SQRT_2.to_bits();
    let moved = x.add_bits(1f64.to_bits() - START);
    let k = moved.shift_right(52).add_bits(ROUNDER.to_bits()) - (ROUNDER + 1023.0);
    (k, moved.and_bits((1 << 52) - 1).add_bits(START))
}

/// f − ln(1 + f) for √½ ≤ 1 + f ≤ √2, from ln(1 + f) = 2 atanh s with s = f / (2 + f).
#[inline(always)]
fn shortfall<V: Lanes>(f: V) -> V {
    let s = f / (f + 2.0);
    let square = s * s;
    s * (-square).times_plus(square.polynomial(&LN), f)
}

/// k ln 2 + f − shortfall, adding the small terms first.
#[inline(always)]
fn assemble<V: Lanes>(k: V, f: V, shortfall: V) -> V {
    k.times_plus(k.constant(LN_2_HIGH), f + k.times_plus(k.constant(LN_2_LOW), -shortfall))
}

/// `value` where x is positive and finite, and ln x elsewhere.
#[inline(always)]
fn with_edges_of_ln<V: Lanes>(x: V, value: V) -> V {
    V::select(x.below(f64::INFINITY), value, x)
        .except(x.is(0.0), f64::NEG_INFINITY)
        .except(x.below(0.0), f64::NAN)
}

#[inline(always)]
pub(crate) fn ln<V: Lanes>(x: V) -> V {
    if V::SINGLE {
        return V::each([x], |[x]| x.ln());
    }
    let (mut k, mut m) = decompose(x);
    let usual = V::all(x.above(f64::MIN_POSITIVE) & x.below(f64::INFINITY));
    if !usual {
        let subnormal = x.below(f64::MIN_POSITIVE);
        (k, m) = decompose(V::select(subnormal, x * (1u64 << 54) as f64, x));
        k = V::select(subnormal, k - 54.0, k);
    }
    let f = m - 1.0;
    let value = assemble(k, f, shortfall(f));
    if usual { value } else { with_edges_of_ln(x, value) }
}

/// ln(1 + x) and ln(1 + x) − x.
#[inline(always)]
pub(crate) fn ln_1p_and_minus<V: Lanes>(x: V) -> (V, V) {
    let sum = x + 1.0;
    let (k, m) = decompose(sum);
    // m − 1 again, from x itself, which has the digits that the sum lost.
    let scale = power_of_two(-k);
    let mut f = x.times_plus(scale, scale - 1.0);
    let usual = V::all(x.above(-1.0) & x.below(1e300));
    if !usual {
        f = V::select(x.below(1e300), f, m - 1.0);
    }
    let shortfall = shortfall(f);
    let value = assemble(k, f, shortfall);
    let minus =
        k.times_plus(x.constant(LN_2_HIGH), f - x) + k.times_plus(x.constant(LN_2_LOW), -shortfall);
    if usual {
        (value, minus)
    } else {
        let minus = with_edges_of_ln(sum, minus).except(x.is(f64::INFINITY), f64::NEG_INFINITY);
        (with_edges_of_ln(sum, value), minus)
    }
}

#[inline(always)]
pub(crate) fn ln_1p<V: Lanes>(x: V) -> V {
    ln_1p_and_minus(x).0
}

/// exp(y ln x), with the exponent carried in two parts so that its rounding is not magnified.
#[inline(always)]
pub(crate) fn pow<V: Lanes>(x: V, y: V) -> V {
    /// Keeps 26 bits, so that the product of two such numbers is exact.
    const HALF: u64 = !0 << 27;
    if V::SINGLE {
        return V::each([x, y], |[x, y]| x.powf(y));
    }
    let (k, m) = decompose(x);
    let f = m - 1.0;
    let shortfall = shortfall(f);
    let ln_high = assemble(k, f, shortfall).and_bits(HALF);
    let ln_low = ((k * LN_2_HIGH - ln_high) + f) - shortfall + k * LN_2_LOW;
    let y_high = y.and_bits(HALF);
    let exponent = y_high * ln_high;
    let (k, r) = reduce(exponent);
    let r = r + y.times_plus(ln_low, (y - y_high) * ln_high);
    let value = (reduced_exp_m1(r) + 1.0) * power_of_two(k);
    let zero = x.is(0.0) & y.above(0.0);
    let usual = x.above(f64::MIN_POSITIVE)
        & x.below(f64::INFINITY)
        & exponent.abs().below(708.0)
        & (y * shortfall).abs().below(1.0);
    patch!(value.except(zero, 0.0), !(usual | zero) => V::each([x, y], |[x, y]| x.powf(y)))
}

#[inline(always)]
pub(crate) fn tanh<V: Lanes>(x: V) -> V {
    let less_one = exp_m1(x.abs() * -2.0);
    (less_one / (less_one + 2.0)).copysign(x)
}

#[inline(always)]
pub(crate) fn sigmoid<V: Lanes>(x: V) -> V {
    let small = exp(-x.abs());
    small.except(x.above(0.0), 1.0) / (small + 1.0)
}

#[inline(always)]
pub(crate) fn softplus<V: Lanes>(x: V) -> V {
    x.except(x.below(0.0), 0.0) + ln_1p(exp(-x.abs()))
}

/// Each side avoids the cancellation that ruins the other.
#[inline(always)]
pub(crate) fn ln_1m_exp<V: Lanes>(x: V) -> V {
    branch!(x, x.above(-LN_2) => ln(-exp_m1(x)), ln_1p(-exp(x)))
}

#[inline(always)]
pub(crate) fn ln_add_exp<V: Lanes>(x: V, y: V) -> V {
    let gap = (x - y).except(x.equals(y), 0.0);
    max(x, y) + ln_1p(exp(-gap.abs()))
}
