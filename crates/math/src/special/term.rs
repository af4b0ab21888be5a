//! What a series or a continued fraction needs of its terms, so that one loop serves a number, a
//! vector, and either with a derivative.

use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::lanes::{Lanes, inlined};
use crate::{Dual, Real};

pub(crate) trait Term:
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
    fn one(self) -> Self;

    /// None if adding this to `sum` changes no lane by more than rounding does. Otherwise this, with
    /// zero in such lanes, so that they do not depend on how long the others go on.
    fn unless_lost_in(self, sum: Self) -> Option<Self>;
}

#[inline(always)]
fn is_lost<V: Lanes>(term: V, sum: V) -> V::Mask {
    term.abs().at_most(sum.abs() * (0.5 * f64::EPSILON))
}

impl<V: Lanes> Term for V {
    inlined! {
        fn one(self) -> V = self.constant(1.0);
        fn unless_lost_in(self, sum: V) -> Option<V> = {
            let lost = is_lost(self, sum);
            if V::all(lost) { None } else { Some(self.except(lost, 0.0)) }
        };
    }
}

impl Term for Dual {
    inlined! {
        fn one(self) -> Self = Self::from(1.0);
        fn unless_lost_in(self, sum: Self) -> Option<Self> = {
            let lost = is_lost(self.value, sum.value) && is_lost(self.derivative, sum.derivative);
            (!lost).then_some(self)
        };
    }
}

/// One number, with or without a derivative, on which an algorithm can branch.
pub(crate) trait Point: Real + Term {
    fn value(self) -> f64;

    /// The same number, with a more accurate value.
    fn with_value(self, value: f64) -> Self;
}

impl Point for f64 {
    inlined! {
        fn value(self) -> f64 = self;
        fn with_value(self, value: f64) -> f64 = value;
    }
}

impl Point for Dual {
    inlined! {
        fn value(self) -> f64 = self.value;
        fn with_value(self, value: f64) -> Self = Self { value, ..self };
    }
}

/// Lanes with their derivatives. Unlike a [`Dual`] it has only arithmetic, on finite numbers.
#[derive(Clone, Copy)]
pub(crate) struct Sloped<V> {
    pub(crate) value: V,
    pub(crate) slope: V,
}

impl<V: Lanes> Sloped<V> {
    /// The variable in the lanes that `move`, and a constant in the others.
    #[inline(always)]
    pub(crate) fn new(value: V, moves: V::Mask) -> Self {
        Self { value, slope: value.constant(0.0).except(moves, 1.0) }
    }

    #[inline(always)]
    pub(crate) fn fixed(value: V) -> Self {
        Self { value, slope: value.constant(0.0) }
    }
}

macro_rules! operators {
    ($($name:ident<$type:ty> $method:ident($x:ident, $y:ident) = $parts:expr;)*) => {$(
        impl<V: Lanes> $name<$type> for Sloped<V> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, $y: $type) -> Self {
                let $x = self;
                let (value, slope) = $parts;
                Self { value, slope }
            }
        }
    )*};
}

operators! {
    Add<Self> add(x, y) = (x.value + y.value, x.slope + y.slope);
    Sub<Self> sub(x, y) = (x.value - y.value, x.slope - y.slope);
    Mul<Self> mul(x, y) = (x.value * y.value, x.slope.times_plus(y.value, x.value * y.slope));
    Div<Self> div(x, y) = {
        let ratio = x.value / y.value;
        (ratio, (x.slope - ratio * y.slope) / y.value)
    };
    Add<f64> add(x, y) = (x.value + y, x.slope);
    Sub<f64> sub(x, y) = (x.value - y, x.slope);
    Mul<f64> mul(x, y) = (x.value * y, x.slope * y);
}

impl<V: Lanes> Neg for Sloped<V> {
    type Output = Self;

    inlined! {
        fn neg(self) -> Self = Self { value: -self.value, slope: -self.slope };
    }
}

impl<V: Lanes> Term for Sloped<V> {
    inlined! {
        fn one(self) -> Self = Self::fixed(self.value.one());
        fn unless_lost_in(self, sum: Self) -> Option<Self> = {
            let lost = is_lost(self.value, sum.value) & is_lost(self.slope, sum.slope);
            let (value, slope) = (self.value.except(lost, 0.0), self.slope.except(lost, 0.0));
            if V::all(lost) { None } else { Some(Self { value, slope }) }
        };
    }
}
