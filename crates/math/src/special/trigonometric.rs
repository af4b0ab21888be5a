//! The sine and the cosine.

use std::f64::consts::{FRAC_2_PI, FRAC_PI_2};

use super::coefficients::{COS, SIN};
use crate::lanes::{Lanes, ROUNDER, branch};

/// π/2 in parts, of which all but the last have exact products with a whole number below 2²⁰.
const QUARTER_TURN: [f64; 4] = {
    let first = f64::from_bits(FRAC_PI_2.to_bits() & !0xf_ffff);
    let rest = 6.123_233_995_736_766e-17_f64;
    let third = f64::from_bits(rest.to_bits() & !0xf_ffff);
    [first, FRAC_PI_2 - first, third, (rest - third) - 1.497_384_904_859_169_8e-33]
};

/// sin(x + quarters · π/2) for |x| < 10⁶.
#[inline(always)]
pub(crate) fn turned_sine<V: Lanes>(x: V, quarters: u64) -> V {
    let rounded = x.times_plus(x.constant(FRAC_2_PI), x.constant(ROUNDER));
    let k = rounded - ROUNDER;
    let mut r = x;
    for part in QUARTER_TURN {
        r = k.times_plus(x.constant(-part), r);
    }
    let square = r * r;
    let sine = (r * square).times_plus(square.polynomial(&SIN), r);
    let cosine = square.times_plus(square.polynomial(&COS), x.constant(1.0));
    // The quadrant's two bits become a sign and an exponent: 0, 2, −0 and −2.
    let quadrant = rounded.add_bits(quarters).shift_left(62);
    V::select(quadrant.is(0.0), sine, cosine) * x.constant(1.0).copysign(quadrant)
}

#[inline(always)]
pub(crate) fn sin<V: Lanes>(x: V) -> V {
    branch!(x, !x.abs().below(1e6) => V::each([x], |[x]| x.sin()), turned_sine(x, 0))
}

#[inline(always)]
pub(crate) fn cos<V: Lanes>(x: V) -> V {
    branch!(x, !x.abs().below(1e6) => V::each([x], |[x]| x.cos()), turned_sine(x, 1))
}
