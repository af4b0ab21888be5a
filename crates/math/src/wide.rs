//! Lanes on the processor's vector registers, and the loop that runs a kernel over slices.

use std::cell::Cell;
use std::marker::PhantomData;
use std::ops::{Add, Div, Mul, Neg, Sub};

use fearless_simd::prelude::*;

use crate::lanes::{Lanes, inlined};

/// Every vector's length divides this.
pub(crate) const WIDTH: usize = 8;

/// A vector of `f64`.
pub(crate) trait Floats<S: Simd>:
    SimdFloat<S, Element = f64, Bits: SimdInt<S, Element = u64>>
{
}

impl<S: Simd, F: SimdFloat<S, Element = f64, Bits: SimdInt<S, Element = u64>>> Floats<S> for F {}

#[derive(Clone, Copy)]
pub(crate) struct Wide<S, F>(F, PhantomData<S>);

impl<S: Simd, F: Floats<S>> Wide<S, F> {
    inlined! { fn new(values: F) -> Self = Self(values, PhantomData); }

    #[inline(always)]
    pub(crate) fn load(simd: S, cells: &[Cell<f64>]) -> Self {
        // Converting from an array leaves a pointer check in builds with debug assertions.
        let mut values = F::splat(simd, 0.0);
        for lane in 0..F::LEN {
            values[lane] = cells[lane].get();
        }
        Self::new(values)
    }

    /// Writes the lanes to the first cells.
    #[inline(always)]
    pub(crate) fn store(self, cells: &[Cell<f64>]) {
        for (lane, cell) in cells[..F::LEN].iter().enumerate() {
            cell.set(self.0[lane]);
        }
    }
}

/// Applies `kernel` to every whole group of [`WIDTH`] values.
#[inline(always)]
pub(crate) fn run<S: Simd, F: Floats<S>, const N: usize>(
    simd: S,
    arguments: &[&[Cell<f64>]],
    output: &[Cell<f64>],
    kernel: impl Fn([Wide<S, F>; N]) -> Wide<S, F>,
) {
    let output = output.as_chunks::<WIDTH>().0;
    let mut groups = [output; N];
    for index in 0..N {
        groups[index] = &arguments[index].as_chunks().0[..output.len()];
    }
    for position in 0..output.len() {
        for part in 0..WIDTH / F::LEN {
            let start = part * F::LEN;
            let mut point = [Wide::load(simd, &groups[0][position][start..]); N];
            for index in 1..N {
                point[index] = Wide::load(simd, &groups[index][position][start..]);
            }
            kernel(point).store(&output[position][start..]);
        }
    }
}

macro_rules! operators {
    ($($name:ident $method:ident),*) => {$(
        impl<S: Simd, F: Floats<S>> $name for Wide<S, F> {
            type Output = Self;
            inlined! { fn $method(self, other: Self) -> Self = Self::new(self.0.$method(other.0)); }
        }
        impl<S: Simd, F: Floats<S>> $name<f64> for Wide<S, F> {
            type Output = Self;
            inlined! { fn $method(self, other: f64) -> Self = Self::new(self.0.$method(other)); }
        }
    )*};
}

operators!(Add add, Sub sub, Mul mul, Div div);

impl<S: Simd, F: Floats<S>> Neg for Wide<S, F> {
    type Output = Self;
    inlined! { fn neg(self) -> Self = Self::new(-self.0); }
}

impl<S: Simd, F: Floats<S>> Lanes for Wide<S, F> {
    type Mask = F::Mask;
    const SINGLE: bool = false;

    inlined! {
        fn constant(self, value: f64) -> Self = Self::new(F::splat(self.0.token(), value));
        fn times_plus(self, factor: Self, term: Self) -> Self =
            Self::new(self.0.mul_add(factor.0, term.0));
        fn abs(self) -> Self = Self::new(self.0.abs());
        fn sqrt(self) -> Self = Self::new(self.0.sqrt());
        fn floor(self) -> Self = Self::new(self.0.floor());
        fn copysign(self, sign: Self) -> Self = Self::new(self.0.copysign(sign.0));
        fn less(self, other: Self) -> F::Mask = self.0.simd_lt(other.0);
        fn at_most(self, other: Self) -> F::Mask = self.0.simd_le(other.0);
        fn equals(self, other: Self) -> F::Mask = self.0.simd_eq(other.0);
        fn select(mask: F::Mask, then: Self, otherwise: Self) -> Self =
            Self::new(mask.select(then.0, otherwise.0));
        fn any(mask: F::Mask) -> bool = mask.any_true();
        fn all(mask: F::Mask) -> bool = mask.all_true();
        fn add_bits(self, bits: u64) -> Self = Self::new(F::from_bits(self.0.to_bits() + bits));
        fn and_bits(self, bits: u64) -> Self = Self::new(F::from_bits(self.0.to_bits() & bits));
        fn shift_left(self, places: u32) -> Self =
            Self::new(F::from_bits(self.0.to_bits() << places));
        fn shift_right(self, places: u32) -> Self =
            Self::new(F::from_bits(self.0.to_bits() >> places));
    }

    #[inline(always)]
    fn each<const N: usize>(arguments: [Self; N], function: fn([f64; N]) -> f64) -> Self {
        // Copies, so that only this rare path needs the vectors in memory.
        let (mut values, copies) = (arguments[0].0, arguments);
        each(values.as_mut_slice(), copies.each_ref().map(|copy| copy.0.as_slice()), function);
        Self::new(values)
    }
}

#[cold]
#[inline(never)]
fn each<const N: usize>(values: &mut [f64], arguments: [&[f64]; N], function: fn([f64; N]) -> f64) {
    for (lane, value) in values.iter_mut().enumerate() {
        *value = function(arguments.map(|argument| argument[lane]));
    }
}
