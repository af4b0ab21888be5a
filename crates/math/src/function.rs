//! The table of primitives: their values and their derivatives.

use std::cell::Cell;
use std::f64::consts::LN_2;

use fearless_simd::Level;

use crate::Real;

/// The most arguments that a [`Function`] takes.
pub const MAX_ARITY: usize = 4;

macro_rules! functions {
    ($($name:ident $arity:literal),* $(,)?) => {
        /// An elementwise primitive. [`Real`] has a documented method for each that users need.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "documented on `Real`")]
        pub enum Function { $($name),* }

        impl Function {
            /// Every primitive.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The number of arguments.
            pub const fn arity(self) -> usize {
                match self { $(Self::$name => $arity),* }
            }
        }
    };
}

functions! {
    Add 2, Sub 2, Mul 2, Div 2, Neg 1, Abs 1, Sqrt 1, Floor 1, Min 2, Max 2,
    Less 2, LessOrEqual 2, Equal 2, Select 3, TimesOrZero 2,
    Exp 1, ExpM1 1, Ln 1, Ln1p 1, Pow 2, Sin 1, Cos 1, Atan 1, Tanh 1,
    Sigmoid 1, Softplus 1, Ln1mExp 1, LnGamma 1, Digamma 1, Trigamma 1,
}

impl Function {
    /// The value at one point.
    #[inline(always)]
    pub fn scalar(self, x: &[f64]) -> f64 {
        match self {
            Self::Add => x[0] + x[1],
            Self::Sub => x[0] - x[1],
            Self::Mul => x[0] * x[1],
            Self::Div => x[0] / x[1],
            Self::Neg => -x[0],
            Self::Abs => x[0].abs(),
            Self::Sqrt => x[0].sqrt(),
            Self::Floor => x[0].floor(),
            Self::Min => {
                if x[0] < x[1] || x[0].is_nan() {
                    x[0]
                } else {
                    x[1]
                }
            }
            Self::Max => {
                if x[0] > x[1] || x[0].is_nan() {
                    x[0]
                } else {
                    x[1]
                }
            }
            Self::Less => f64::from(x[0] < x[1]),
            Self::LessOrEqual => f64::from(x[0] <= x[1]),
            Self::Equal => f64::from(x[0] == x[1]),
            Self::Select => {
                if x[0] != 0.0 {
                    x[1]
                } else {
                    x[2]
                }
            }
            Self::TimesOrZero => {
                let product = x[0] * x[1];
                if product.is_nan() && (x[0] == 0.0 || x[1] == 0.0) { 0.0 } else { product }
            }
            Self::Exp => x[0].exp(),
            Self::ExpM1 => x[0].exp_m1(),
            Self::Ln => x[0].ln(),
            Self::Ln1p => x[0].ln_1p(),
            Self::Pow => x[0].powf(x[1]),
            Self::Sin => x[0].sin(),
            Self::Cos => x[0].cos(),
            Self::Atan => x[0].atan(),
            Self::Tanh => x[0].tanh(),
            Self::Sigmoid => {
                let small = (-x[0].abs()).exp();
                (if x[0] < 0.0 { small } else { 1.0 }) / (1.0 + small)
            }
            Self::Softplus => x[0].max(0.0) + (-x[0].abs()).exp().ln_1p(),
            Self::Ln1mExp => {
                if x[0] > -LN_2 {
                    (-x[0].exp_m1()).ln()
                } else {
                    (-x[0].exp()).ln_1p()
                }
            }
            Self::LnGamma => libm::lgamma(x[0]),
            Self::Digamma => xsf::digamma(x[0]),
            Self::Trigamma => xsf::zeta(2.0, x[0]),
        }
    }

    /// The values at many points. Every argument is as long as `output`, and may be `output` itself.
    pub fn vector(self, _level: Level, arguments: &[&[Cell<f64>]], output: &[Cell<f64>]) {
        for (index, output) in output.iter().enumerate() {
            let mut point = [0.0; MAX_ARITY];
            for (value, argument) in point.iter_mut().zip(arguments) {
                *value = argument[index].get();
            }
            output.set(self.scalar(&point));
        }
    }

    /// The derivative in the argument at `index`, given the arguments `x` and the function's
    /// `value` there. The chain rule must multiply it by [`Real::times_or_zero`].
    pub fn partial<R: Real>(self, index: usize, x: &[R], value: R) -> R {
        let (zero, one) = (R::from(0.0), R::from(1.0));
        match (self, index) {
            (Self::Add, _) | (Self::Sub, 0) => one,
            (Self::Sub | Self::Neg, _) => -one,
            (Self::Mul | Self::TimesOrZero, _) => x[1 - index],
            (Self::Div, 0) => x[1].recip(),
            (Self::Div, _) => -(value / x[1]),
            (Self::Abs, _) => x[0].greater_than(0.0) - x[0].less_than(0.0),
            (Self::Sqrt, _) => R::from(0.5) / value,
            (Self::Floor | Self::Less | Self::LessOrEqual | Self::Equal, _) | (Self::Select, 0) => {
                zero
            }
            (Self::Min, 0) => x[0].less_than(x[1]),
            (Self::Min, _) => x[1].at_most(x[0]),
            (Self::Max, 0) => x[0].greater_than(x[1]),
            (Self::Max, _) => x[1].at_least(x[0]),
            (Self::Select, 1) => x[0].select(one, zero),
            (Self::Select, _) => x[0].select(zero, one),
            (Self::Exp, _) => value,
            (Self::ExpM1, _) => x[0].exp(),
            (Self::Ln, _) => x[0].recip(),
            (Self::Ln1p, _) => (x[0] + 1.0).recip(),
            (Self::Pow, 0) => x[1].times_or_zero(x[0].pow(x[1] - 1.0)),
            (Self::Pow, _) => value.x_ln_y(x[0]),
            (Self::Sin, _) => x[0].cos(),
            (Self::Cos, _) => -x[0].sin(),
            (Self::Atan, _) => (x[0].square() + 1.0).recip(),
            // 1 − tanh² x would round to 0 in the tails.
            (Self::Tanh, _) => (x[0] * 2.0).sigmoid() * (x[0] * -2.0).sigmoid() * 4.0,
            (Self::Sigmoid, _) => value * (-x[0]).sigmoid(),
            (Self::Softplus, _) => x[0].sigmoid(),
            (Self::Ln1mExp, _) => -(-x[0]).exp_m1().recip(),
            (Self::LnGamma, _) => x[0].digamma(),
            (Self::Digamma, _) => R::apply(Self::Trigamma, x),
            // It serves only as a derivative, and nothing is differentiated twice.
            (Self::Trigamma, _) => R::from(f64::NAN),
        }
    }

    /// Bounds that the exact value never passes, whatever the arguments. A function that is never
    /// 0 but for underflow has [`f64::MIN_POSITIVE`] as its lower bound.
    pub fn range(self) -> (f64, f64) {
        match self {
            Self::Abs | Self::Sqrt => (0.0, f64::INFINITY),
            Self::Less | Self::LessOrEqual | Self::Equal => (0.0, 1.0),
            Self::Exp | Self::Softplus => (f64::MIN_POSITIVE, f64::INFINITY),
            Self::ExpM1 => (-1.0, f64::INFINITY),
            Self::Sin | Self::Cos | Self::Tanh => (-1.0, 1.0),
            Self::Sigmoid => (f64::MIN_POSITIVE, 1.0),
            Self::Ln1mExp => (f64::NEG_INFINITY, 0.0),
            _ => (f64::NEG_INFINITY, f64::INFINITY),
        }
    }
}
