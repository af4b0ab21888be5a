//! The table of primitives and their values.

use std::cell::Cell;

use fearless_simd::{Level, Simd, SimdBase, dispatch, f64x2, f64x8};

use crate::Dual;
use crate::lanes::Lanes;
use crate::special::arithmetic::{self, indicator};
use crate::special::ordinary_tails::{self, IN_A, IN_B, IN_X, VALUE};
use crate::special::{bessel, elementary, gamma, normal, trigonometric, urn};
use crate::wide::{self, Floats, WIDTH};

/// The most arguments that a [`Function`] takes.
pub const MAX_ARITY: usize = 4;

/// The body of one entry of the table, at the point `$x`.
macro_rules! scalar {
    (inlined, $x:ident, ($($argument:ident),*) $body:expr) => {{
        let &[$($argument),*, ..] = $x else { too_few_arguments() };
        $body
    }};
    ($kind:ident, $x:ident, ($($argument:ident),*) $body:expr) => {{
        #[inline(never)]
        fn body($($argument: f64),*) -> f64 {
            $body
        }
        scalar!(inlined, $x, ($($argument),*) body($($argument),*))
    }};
}

/// The body of one entry of the table, over slices.
macro_rules! vector {
    (looped, $name:ident, $($rest:tt)*) => {
        |_, arguments, output| {
            const ARITY: usize = Function::$name.arity();
            one_by_one::<ARITY>(arguments, output, |x| Function::$name.scalar(&x));
        }
    };
    ($kind:ident, $name:ident, ($($argument:ident),*) $body:expr) => {{
        #[inline(always)]
        fn run<S: Simd, F: Floats<S>>(simd: S, arguments: &[&[Cell<f64>]], output: &[Cell<f64>]) {
            const ARITY: usize = Function::$name.arity();
            wide::run::<S, F, ARITY>(simd, arguments, output, #[inline(always)] |[$($argument),*]| $body);
        }
        // Two wide registers at once hide latency. Four narrow ones would only bloat the code.
        #[inline(always)]
        fn widest<S: Simd>(simd: S, arguments: &[&[Cell<f64>]], output: &[Cell<f64>]) {
            if const { S::f64s::LEN >= 4 } {
                run::<S, f64x8<S>>(simd, arguments, output);
            } else {
                run::<S, f64x2<S>>(simd, arguments, output);
            }
        }
        |level, arguments, output| dispatch!(level, simd => widest(simd, arguments, output))
    }};
}

type Kernel = fn(Level, &[&[Cell<f64>]], &[Cell<f64>]);

/// An `inlined` or `outlined` body is generic over [`Lanes`], and the word says how its scalar form
/// is compiled. A `looped` one takes `f64` alone.
macro_rules! functions {
    ($($kind:ident $name:ident($($argument:ident),*) = $body:expr;)*) => {
        /// An elementwise primitive. [`Real`](crate::Real) has a documented method for each that
        /// users need.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[non_exhaustive]
        #[allow(missing_docs, reason = "documented on `Real`")]
        pub enum Function { $($name),* }

        static KERNELS: [Kernel; Function::ALL.len()] =
            [$(vector!($kind, $name, ($($argument),*) $body)),*];

        impl Function {
            /// Every primitive.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The number of arguments.
            pub const fn arity(self) -> usize {
                match self { $(Self::$name => [$(stringify!($argument)),*].len()),* }
            }

            /// The value at one point.
            ///
            /// # Panics
            ///
            /// If there are too few arguments.
            #[inline(always)]
            pub fn scalar(self, x: &[f64]) -> f64 {
                match self { $(Self::$name => scalar!($kind, x, ($($argument),*) $body)),* }
            }
        }
    };
}

functions! {
    inlined Add(x, y) = x + y;
    inlined Sub(x, y) = x - y;
    inlined Mul(x, y) = x * y;
    inlined Div(x, y) = x / y;
    inlined Neg(x) = -x;
    inlined Abs(x) = x.abs();
    inlined Sqrt(x) = x.sqrt();
    inlined Floor(x) = x.floor();
    inlined Min(x, y) = arithmetic::min(x, y);
    inlined Max(x, y) = arithmetic::max(x, y);
    inlined Less(x, y) = indicator(x, x.less(y));
    inlined LessOrEqual(x, y) = indicator(x, x.at_most(y));
    inlined Equal(x, y) = indicator(x, x.equals(y));
    inlined Usually(condition) = indicator(condition, !condition.is(0.0));
    inlined Select(condition, x, y) = arithmetic::select(condition, x, y);
    inlined TimesOrZero(x, y) = arithmetic::times_or_zero(x, y);

    inlined Exp(x) = elementary::exp(x);
    outlined ExpM1(x) = elementary::exp_m1(x);
    inlined Ln(x) = elementary::ln(x);
    outlined Ln1p(x) = elementary::ln_1p(x);
    outlined Ln1pMinus(x) = elementary::ln_1p_and_minus(x).1;
    outlined Pow(x, y) = elementary::pow(x, y);
    outlined Sin(x) = trigonometric::sin(x);
    outlined Cos(x) = trigonometric::cos(x);
    looped Atan(x) = x.atan();
    outlined Tanh(x) = elementary::tanh(x);
    outlined Sigmoid(x) = elementary::sigmoid(x);
    outlined Softplus(x) = elementary::softplus(x);
    outlined Ln1mExp(x) = elementary::ln_1m_exp(x);
    outlined LnAddExp(x, y) = elementary::ln_add_exp(x, y);

    outlined LnGamma(x) = gamma::ln_gamma(x);
    outlined Digamma(x) = gamma::digamma(x);
    looped Trigamma(x) = gamma::trigamma(x);
    outlined StirlingRemainder(x) = gamma::stirling_remainder(x);
    outlined StirlingSlope(x) = gamma::stirling_slope(x);
    outlined LnGammaRatio(a, k) = gamma::ln_gamma_ratio(a, k);
    outlined LnGammaRatioInA(a, k) = gamma::ln_gamma_ratio_in_a(a, k);
    outlined LnGammaRatioInK(a, k) = gamma::ln_gamma_ratio_in_k(a, k);
    outlined LnBeta(a, b) = gamma::ln_beta(a, b);
    outlined DigammaChange(a, k) = gamma::digamma_change(a, k);

    outlined NormalCdf(x) = normal::cdf(x);
    outlined LnNormalCdf(x) = normal::ln_cdf(x);
    outlined LnNormalCdfScaled(x) = normal::ln_cdf_scaled(x);
    looped LnBesselI0Scaled(x) = bessel::ln_i0_scaled(x);
    looped LnBesselI0ScaledSlope(x) = bessel::ln_i0_scaled(Dual::variable(x)).slope();

    outlined LnGammaLower(x, a) = ordinary_tails::gamma::<_, true, VALUE>(x, a);
    outlined LnGammaLowerInX(x, a) = ordinary_tails::gamma::<_, true, IN_X>(x, a);
    outlined LnGammaLowerInA(x, a) = ordinary_tails::gamma::<_, true, IN_A>(x, a);
    outlined LnGammaUpper(x, a) = ordinary_tails::gamma::<_, false, VALUE>(x, a);
    outlined LnGammaUpperInX(x, a) = ordinary_tails::gamma::<_, false, IN_X>(x, a);
    outlined LnGammaUpperInA(x, a) = ordinary_tails::gamma::<_, false, IN_A>(x, a);
    outlined LnBetaLower(x, y, a, b) = ordinary_tails::beta::<_, VALUE>(x, y, a, b);
    outlined LnBetaLowerInX(x, y, a, b) = ordinary_tails::beta::<_, IN_X>(x, y, a, b);
    outlined LnBetaLowerInA(x, y, a, b) = ordinary_tails::beta::<_, IN_A>(x, y, a, b);
    outlined LnBetaLowerInB(x, y, a, b) = ordinary_tails::beta::<_, IN_B>(x, y, a, b);
    looped LnUrnSeries(m, a, c, b) = urn::ln_series(m, a, c, b);
    looped LnUrnSeriesInA(m, a, c, b) = urn::ln_series(m, Dual::variable(a), c, b.into()).slope();
    looped LnUrnSeriesInB(m, a, c, b) = urn::ln_series(m, a.into(), c, Dual::variable(b)).slope();
}

/// The kernel of a function that has only a scalar form.
fn one_by_one<const N: usize>(
    arguments: &[&[Cell<f64>]],
    output: &[Cell<f64>],
    function: fn([f64; N]) -> f64,
) {
    let (mut last, mut value) = (None, 0.0);
    for (position, output) in output[..output.len() / WIDTH * WIDTH].iter().enumerate() {
        let point: [f64; N] = std::array::from_fn(|index| arguments[index][position].get());
        // Padding and sorted data repeat a point, and these functions are costly.
        let bits = Some(point.map(f64::to_bits));
        if bits != last {
            (last, value) = (bits, function(point));
        }
        output.set(value);
    }
}

#[cold]
fn too_few_arguments() -> ! {
    panic!("a primitive takes as many arguments as its arity")
}

impl Function {
    /// The values at many points. Every argument is as long as `output`, and may be `output` itself.
    /// A length that is a multiple of 8 is quickest.
    ///
    /// # Panics
    ///
    /// If an argument is missing or shorter than `output`.
    #[inline]
    pub fn vector(self, level: Level, arguments: &[&[Cell<f64>]], output: &[Cell<f64>]) {
        KERNELS[self as usize](level, arguments, output);
        if !output.len().is_multiple_of(WIDTH) {
            self.finish(level, arguments, output);
        }
    }

    /// Runs the kernel on what follows the last whole group, so that place does not change a result.
    #[inline(never)]
    fn finish(self, level: Level, arguments: &[&[Cell<f64>]], output: &[Cell<f64>]) {
        let start = output.len() / WIDTH * WIDTH;
        let padded = [const { [const { Cell::new(0.0) }; WIDTH] }; MAX_ARITY];
        for (group, argument) in padded.iter().zip(&arguments[..self.arity()]) {
            for (lane, cell) in group.iter().enumerate() {
                cell.set(argument[(start + lane).min(output.len() - 1)].get());
            }
        }
        KERNELS[self as usize](level, &padded.each_ref().map(|group| &group[..]), &padded[0]);
        output[start..].iter().zip(&padded[0]).for_each(|(cell, value)| cell.set(value.get()));
    }

    /// About how many additions one value of the vector kernel costs, for choices between rewrites.
    pub fn cost(self) -> usize {
        // The table goes from arithmetic through elementary functions to special ones.
        match self {
            Self::Div | Self::Sqrt => 3,
            _ if self < Self::Exp => 1,
            _ if self < Self::LnGamma => 10,
            _ => 40,
        }
    }

    /// Bounds that the exact value never passes, whatever the arguments. A function that is never
    /// 0 but for underflow has [`f64::MIN_POSITIVE`] as its lower bound.
    pub fn range(self) -> (f64, f64) {
        match self {
            Self::Abs | Self::Sqrt => (0.0, f64::INFINITY),
            Self::Less | Self::LessOrEqual | Self::Equal | Self::Usually => (0.0, 1.0),
            Self::Exp | Self::Softplus => (f64::MIN_POSITIVE, f64::INFINITY),
            Self::ExpM1 => (-1.0, f64::INFINITY),
            Self::Sin | Self::Cos | Self::Tanh => (-1.0, 1.0),
            Self::Sigmoid | Self::NormalCdf => (f64::MIN_POSITIVE, 1.0),
            Self::Ln1mExp
            | Self::Ln1pMinus
            | Self::LnNormalCdf
            | Self::LnGammaLower
            | Self::LnGammaUpper
            | Self::LnBetaLower => (f64::NEG_INFINITY, 0.0),
            _ => (f64::NEG_INFINITY, f64::INFINITY),
        }
    }
}
