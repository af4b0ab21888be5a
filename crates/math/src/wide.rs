//! Eight lanes on the processor's vector registers, and the loop that runs a kernel over slices.

use std::cell::Cell;
use std::ops::{Add, Div, Mul, Neg, Sub};

use fearless_simd::prelude::*;
use fearless_simd::{f64x8, mask64x8};

use crate::lanes::{Lanes, inlined};

/// The number of values that a kernel takes at once.
pub const WIDTH: usize = 8;

#[derive(Clone, Copy)]
pub struct Wide<S: Simd>(f64x8<S>);

impl<S: Simd> Wide<S> {
    #[inline(always)]
    fn load(simd: S, cells: &[Cell<f64>; WIDTH]) -> Self {
        let mut values = [0.0; WIDTH];
        for lane in 0..WIDTH {
            values[lane] = cells[lane].get();
        }
        Self(f64x8::simd_from(simd, values))
    }

    #[inline(always)]
    fn store(self, cells: &[Cell<f64>; WIDTH]) {
        let values = self.0.to_array();
        for lane in 0..WIDTH {
            cells[lane].set(values[lane]);
        }
    }
}

/// Applies `kernel` to every whole group of [`WIDTH`] values.
#[inline(always)]
pub fn run<S: Simd, const N: usize>(
    simd: S,
    arguments: &[&[Cell<f64>]],
    output: &[Cell<f64>],
    kernel: impl Fn([Wide<S>; N]) -> Wide<S>,
) {
    let output = output.as_chunks::<WIDTH>().0;
    let mut groups = [output; N];
    for index in 0..N {
        groups[index] = &arguments[index].as_chunks().0[..output.len()];
    }
    for position in 0..output.len() {
        let mut point = [Wide::load(simd, &groups[0][position]); N];
        for index in 1..N {
            point[index] = Wide::load(simd, &groups[index][position]);
        }
        kernel(point).store(&output[position]);
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<S: Simd> $name for Wide<S> {
            type Output = Self;
            inlined! { fn $method(self, other: Self) -> Self = Self(self.0.$method(other.0)); }
        }
        impl<S: Simd> $name<f64> for Wide<S> {
            type Output = Self;
            inlined! { fn $method(self, other: f64) -> Self = Self(self.0.$method(other)); }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl<S: Simd> Neg for Wide<S> {
    type Output = Self;
    inlined! { fn neg(self) -> Self = Self(-self.0); }
}

impl<S: Simd> Lanes for Wide<S> {
    type Mask = mask64x8<S>;
    const SINGLE: bool = false;

    inlined! {
        fn constant(self, value: f64) -> Self = Self(f64x8::splat(self.0.simd, value));
        fn times_plus(self, factor: Self, term: Self) -> Self = Self(self.0.mul_add(factor.0, term.0));
        fn abs(self) -> Self = Self(self.0.abs());
        fn sqrt(self) -> Self = Self(self.0.sqrt());
        fn floor(self) -> Self = Self(self.0.floor());
        fn copysign(self, sign: Self) -> Self = Self(self.0.copysign(sign.0));
        fn less(self, other: Self) -> Self::Mask = self.0.simd_lt(other.0);
        fn at_most(self, other: Self) -> Self::Mask = self.0.simd_le(other.0);
        fn equals(self, other: Self) -> Self::Mask = self.0.simd_eq(other.0);
        fn select(mask: Self::Mask, then: Self, otherwise: Self) -> Self =
            Self(mask.select(then.0, otherwise.0));
        fn any(mask: Self::Mask) -> bool = mask.to_bitmask() != 0;
        fn all(mask: Self::Mask) -> bool = mask.to_bitmask() == 0xff;
        fn add_bits(self, bits: u64) -> Self = Self(f64x8::from_bits(self.0.to_bits() + bits));
        fn and_bits(self, bits: u64) -> Self = Self(f64x8::from_bits(self.0.to_bits() & bits));
        fn shift_left(self, places: u32) -> Self = Self(f64x8::from_bits(self.0.to_bits() << places));
        fn shift_right(self, places: u32) -> Self = Self(f64x8::from_bits(self.0.to_bits() >> places));
        fn each(self, other: Self, function: fn(f64, f64) -> f64) -> Self =
            Self(f64x8::simd_from(self.0.simd, each(self.0.to_array(), other.0.to_array(), function)));
    }
}

#[cold]
#[inline(never)]
fn each(x: [f64; WIDTH], y: [f64; WIDTH], function: fn(f64, f64) -> f64) -> [f64; WIDTH] {
    std::array::from_fn(|lane| function(x[lane], y[lane]))
}
