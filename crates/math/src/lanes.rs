//! What a kernel needs of a number, so that one formula serves a single value and a vector.
//!
//! Everything generic over [`Lanes`] must be `#[inline(always)]`: code that is not inlined into the
//! dispatch is compiled without the vector instructions. No lane may affect another's result.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Neg, Not, Sub};

/// Adding this rounds a number below 2⁵¹ to a whole one, which is then in the sum's lowest bits.
pub(crate) const ROUNDER: f64 = 6_755_399_441_055_744.0;

/// One `f64`, or several side by side.
pub(crate) trait Lanes:
    Copy
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
{
    /// A truth value for each lane.
    type Mask: Copy
        + BitAnd<Output = Self::Mask>
        + BitOr<Output = Self::Mask>
        + Not<Output = Self::Mask>;

    /// Whether there is one lane, for which the platform's `exp`, `ln` and their kin are quicker.
    const SINGLE: bool;

    /// `value` in every lane.
    fn constant(self, value: f64) -> Self;
    /// self · factor + term, rounded once or twice.
    fn times_plus(self, factor: Self, term: Self) -> Self;
    fn abs(self) -> Self;
    fn sqrt(self) -> Self;
    fn floor(self) -> Self;
    fn copysign(self, sign: Self) -> Self;

    fn less(self, other: Self) -> Self::Mask;
    fn at_most(self, other: Self) -> Self::Mask;
    fn equals(self, other: Self) -> Self::Mask;
    fn select(mask: Self::Mask, then: Self, otherwise: Self) -> Self;
    fn any(mask: Self::Mask) -> bool;
    fn all(mask: Self::Mask) -> bool;

    /// Sums the two bit patterns as integers, wrapping around.
    fn add_bits(self, bits: u64) -> Self;
    fn and_bits(self, bits: u64) -> Self;
    fn shift_left(self, places: u32) -> Self;
    fn shift_right(self, places: u32) -> Self;

    /// `function` of each lane in turn.
    fn each<const N: usize>(arguments: [Self; N], function: fn([f64; N]) -> f64) -> Self;

    #[inline(always)]
    fn below(self, bound: f64) -> Self::Mask {
        self.less(self.constant(bound))
    }

    #[inline(always)]
    fn above(self, bound: f64) -> Self::Mask {
        self.constant(bound).less(self)
    }

    #[inline(always)]
    fn is(self, value: f64) -> Self::Mask {
        self.equals(self.constant(value))
    }

    /// `value` where the mask is set.
    #[inline(always)]
    fn except(self, mask: Self::Mask, value: f64) -> Self {
        Self::select(mask, self.constant(value), self)
    }

    #[inline(always)]
    fn recip(self) -> Self {
        self.constant(1.0) / self
    }

    /// Estrin's scheme, whose chain of dependent operations is far shorter than Horner's.
    #[inline(always)]
    fn polynomial<const N: usize>(self, coefficients: &[f64; N]) -> Self {
        const { assert!(N <= 16) };
        let square = self * self;
        let fourth = square * square;
        // 2 · `size` terms from `start` on: the first half, plus a power of x times the second.
        macro_rules! terms {
            ($start:expr) => { self.constant(coefficients[const { if $start < N { $start } else { 0 } }]) };
            ($start:expr, $size:literal $power:ident $(, $sizes:literal $powers:ident)*) => {{
                let low = terms!($start $(, $sizes $powers)*);
                if const { $start + $size < N } {
                    terms!($start + $size $(, $sizes $powers)*).times_plus($power, low)
                } else {
                    low
                }
            }};
        }
        let (x, eighth) = (self, fourth * fourth);
        terms!(0, 8 eighth, 4 fourth, 2 square, 1 x)
    }

    #[inline(always)]
    fn rational<const N: usize, const M: usize>(self, ratio: &([f64; N], [f64; M])) -> Self {
        self.polynomial(&ratio.0) / self.polynomial(&ratio.1)
    }
}

/// `value`, but `replacement` where the mask is set, which is computed only if it is set anywhere.
macro_rules! patch {
    ($value:expr, $mask:expr => $replacement:expr) => {{
        let (value, mask) = ($value, $mask);
        if V::any(mask) { V::select(mask, $replacement, value) } else { value }
    }};
}

/// A selection that computes only the sides that some lane takes. `like` is any value of the type.
macro_rules! branch {
    ($like:expr, $mask:expr => $then:expr, $otherwise:expr) => {{
        let mask = $mask;
        $crate::lanes::patch!(if V::all(mask) { $like } else { $otherwise }, mask => $then)
    }};
}

pub(crate) use {branch, patch};

/// Defines methods that are a single expression and always inlined.
macro_rules! inlined {
    ($(fn $name:ident($($parameters:tt)*) -> $type:ty = $body:expr;)*) => {$(
        #[inline(always)]
        fn $name($($parameters)*) -> $type {
            $body
        }
    )*};
}

pub(crate) use inlined;

impl Lanes for f64 {
    type Mask = bool;
    const SINGLE: bool = true;

    inlined! {
        fn constant(self, value: f64) -> f64 = value;
        fn times_plus(self, factor: f64, term: f64) -> f64 = self * factor + term;
        fn abs(self) -> f64 = f64::abs(self);
        fn sqrt(self) -> f64 = f64::sqrt(self);
        fn floor(self) -> f64 = f64::floor(self);
        fn copysign(self, sign: f64) -> f64 = f64::copysign(self, sign);
        fn less(self, other: f64) -> bool = self < other;
        fn at_most(self, other: f64) -> bool = self <= other;
        fn equals(self, other: f64) -> bool = self == other;
        fn select(mask: bool, then: f64, otherwise: f64) -> f64 = if mask { then } else { otherwise };
        fn any(mask: bool) -> bool = mask;
        fn all(mask: bool) -> bool = mask;
        fn add_bits(self, bits: u64) -> f64 = f64::from_bits(self.to_bits().wrapping_add(bits));
        fn and_bits(self, bits: u64) -> f64 = f64::from_bits(self.to_bits() & bits);
        fn shift_left(self, places: u32) -> f64 = f64::from_bits(self.to_bits() << places);
        fn shift_right(self, places: u32) -> f64 = f64::from_bits(self.to_bits() >> places);
    }

    #[inline(always)]
    fn each<const N: usize>(arguments: [f64; N], function: fn([f64; N]) -> f64) -> f64 {
        function(arguments)
    }
}
