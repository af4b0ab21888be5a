//! The number type that formulas are written over.

use std::fmt::Debug;
use std::ops::{Add, Div, Mul, Neg, Sub};

use crate::Function;

macro_rules! primitives {
    ($($(#[$doc:meta])* $method:ident($($argument:ident),*) => $function:ident;)*) => {$(
        $(#[$doc])*
        #[inline(always)]
        #[track_caller]
        #[must_use]
        fn $method(self $(, $argument: impl Into<Self>)*) -> Self {
            Self::apply(Function::$function, &[self $(, $argument.into())*])
        }
    )*};
}

/// A real number, or something that stands for one or for an array of them.
///
/// A formula written once over `Real` gives plain values, whole arrays, derivatives and graph
/// nodes. It cannot branch on a value, so it uses [`Real::select`]; a condition is 1 or 0. A
/// constant goes on the right of an operator, or through `R::from`.
///
/// ```
/// use flujo_math::Real;
///
/// fn huber<R: Real>(x: R) -> R {
///     x.abs().less_than(1.0).select(x.square() * 0.5, x.abs() - 0.5)
/// }
/// assert_eq!((huber(0.5), huber(-3.0)), (0.125, 2.5));
/// ```
pub trait Real:
    Copy
    + Debug
    + From<f64>
    + Neg<Output = Self>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
    + Add<f64, Output = Self>
    + Sub<f64, Output = Self>
    + Mul<f64, Output = Self>
    + Div<f64, Output = Self>
{
    /// Applies a primitive to [`Function::arity`] arguments. Every other method comes down to this.
    fn apply(function: Function, arguments: &[Self]) -> Self;

    /// The value, if this is one number that is known already.
    fn known(self) -> Option<f64>;

    primitives! {
        /// |x|, whose derivative at 0 is taken as 0.
        abs() => Abs;
        /// √x.
        sqrt() => Sqrt;
        /// The greatest whole number that is at most x.
        floor() => Floor;
        /// The smaller of the two, or NaN if either is.
        min(other) => Min;
        /// The larger of the two, or NaN if either is.
        max(other) => Max;
        /// 1 if x < `other`, else 0.
        less_than(other) => Less;
        /// 1 if x ≤ `other`, else 0.
        at_most(other) => LessOrEqual;
        /// 1 if x = `other`, else 0.
        equals(other) => Equal;
        /// `otherwise` where this condition is 0, and `then` elsewhere. What is not taken leaves no
        /// trace in the value or the gradient, even if it is NaN.
        select(then, otherwise) => Select;
        /// The product, except that 0 times anything is 0, infinity and NaN included.
        times_or_zero(other) => TimesOrZero;
        /// eˣ.
        exp() => Exp;
        /// eˣ − 1, accurate near 0.
        exp_m1() => ExpM1;
        /// The natural logarithm.
        ln() => Ln;
        /// ln(1 + x), accurate near 0.
        ln_1p() => Ln1p;
        /// x to the power `exponent`.
        pow(exponent) => Pow;
        /// The sine.
        sin() => Sin;
        /// The cosine.
        cos() => Cos;
        /// The inverse tangent.
        atan() => Atan;
        /// The hyperbolic tangent.
        tanh() => Tanh;
        /// 1 / (1 + e⁻ˣ), the inverse of the logit.
        sigmoid() => Sigmoid;
        /// ln(1 + eˣ).
        softplus() => Softplus;
        /// ln(1 − eˣ) for x ≤ 0, which turns a log CDF into a log survival function.
        ln_1m_exp() => Ln1mExp;
        /// ln Γ(x) for x ≥ 0.
        ///
        /// On a plain `f64` write `Real::ln_gamma(x)`, since the standard library reserves the name.
        ln_gamma() => LnGamma;
        /// ψ(x), the derivative of ln Γ, for x ≥ 0.
        digamma() => Digamma;
        /// ln(eˣ + eʸ), which is −∞ if both are.
        ln_add_exp(other) => LnAddExp;
        /// ln(1 + x) − x, accurate near 0.
        ln_1p_minus() => Ln1pMinus;
        /// ln Φ(x), where Φ is the standard normal distribution function.
        ln_normal_cdf() => LnNormalCdf;
        /// Φ(x) itself, whose relative error in the left tail is about x² units in the last place.
        normal_cdf() => NormalCdf;
        /// ln Φ(x) + x²/2, which stays small far to the left.
        ln_normal_cdf_scaled() => LnNormalCdfScaled;
        /// ln Γ(x) − ((x − ½) ln x − x + ½ ln 2π) for x ≥ 0, which falls as 1/(12x).
        stirling_remainder() => StirlingRemainder;
        /// ln Γ(x + k) − ln Γ(x) − k ln x for x > 0 and x + k > 0, accurate however large x is.
        ln_gamma_ratio(k) => LnGammaRatio;
        /// ln B(x, b) = ln Γ(x) + ln Γ(b) − ln Γ(x + b), accurate however large either is.
        ln_beta(b) => LnBeta;
        /// ln P(a, x), the log CDF at x of a gamma variable with shape a > 0 and rate 1.
        ln_gamma_lower(a) => LnGammaLower;
        /// ln Q(a, x) = ln(1 − P(a, x)), the log survival function of the same variable.
        ln_gamma_upper(a) => LnGammaUpper;
        /// ln Iₓ(a, b), the log CDF at x of a beta variable with shapes a, b > 0 whose sum is finite.
        ///
        /// The caller gives y = 1 − x as well, so that neither loses digits. The log survival
        /// function is `y.ln_beta_lower(x, b, a)`.
        ln_beta_lower(y, a, b) => LnBetaLower;
        /// ln I₀(x) − x, where I₀ is the modified Bessel function.
        ln_bessel_i0_scaled() => LnBesselI0Scaled;
        /// ln Σ tⱼ from j = 0 to x, where t₀ = 1 and each next term is (x − j)(a + j) /
        /// ((c + j)(b + x − 1 − j)) times the last. The counts x ≥ 0 and c ≥ 1 have no gradient.
        ///
        /// With a, b > 0 and x ≤ 1e8 it is a beta-binomial tail over its first mass, and with
        /// a, b ≤ −x a hypergeometric one. Otherwise it is NaN.
        ln_urn_series(a, c, b) => LnUrnSeries;
    }

    /// x².
    #[inline(always)]
    #[must_use]
    fn square(self) -> Self {
        self * self
    }

    /// 1 / x.
    #[inline(always)]
    #[must_use]
    fn recip(self) -> Self {
        Self::from(1.0) / self
    }

    /// 1 if x > `other`, else 0.
    #[inline(always)]
    #[track_caller]
    #[must_use]
    fn greater_than(self, other: impl Into<Self>) -> Self {
        other.into().less_than(self)
    }

    /// 1 if x ≥ `other`, else 0.
    #[inline(always)]
    #[track_caller]
    #[must_use]
    fn at_least(self, other: impl Into<Self>) -> Self {
        other.into().at_most(self)
    }

    /// 1 if both conditions hold, else 0.
    #[inline(always)]
    #[track_caller]
    #[must_use]
    fn and(self, other: Self) -> Self {
        self.select(other, 0.0)
    }

    /// 1 if either condition holds, else 0.
    #[inline(always)]
    #[track_caller]
    #[must_use]
    fn or(self, other: Self) -> Self {
        self.select(1.0, other)
    }

    /// x · ln y, which is 0 at x = 0 for any y, and there has no gradient in y.
    #[inline(always)]
    #[track_caller]
    #[must_use]
    fn x_ln_y(self, y: impl Into<Self>) -> Self {
        self.times_or_zero(y.into().ln())
    }

    /// ln(x / (1 − x)).
    #[inline(always)]
    #[must_use]
    fn logit(self) -> Self {
        self.ln() - (-self).ln_1p()
    }

    /// [`Real::select`] between two costly formulas, of which a plain number computes only one.
    #[inline(always)]
    #[must_use]
    fn branch(self, then: impl FnOnce() -> Self, otherwise: impl FnOnce() -> Self) -> Self {
        match self.known() {
            Some(0.0) => otherwise(),
            Some(_) => then(),
            None => self.select(then(), otherwise()),
        }
    }

    /// This condition, with the hint that it fails only at extreme values. The gradient of a graph
    /// then pays for the other side of its [branch](Real::branch) only when some element takes it.
    #[inline(always)]
    #[must_use]
    fn usually(self) -> Self {
        self
    }

    /// `options[self]`, counting from 0, and `otherwise` if there is no such option.
    #[inline(always)]
    #[track_caller]
    #[must_use]
    fn choose(self, options: &[Self], otherwise: f64) -> Self {
        let mut chosen = Self::from(otherwise);
        for (index, &option) in options.iter().enumerate() {
            chosen = self.equals(index as f64).select(option, chosen);
        }
        chosen
    }
}

impl Real for f64 {
    #[inline(always)]
    fn apply(function: Function, arguments: &[f64]) -> f64 {
        function.scalar(arguments)
    }

    #[inline(always)]
    fn known(self) -> Option<f64> {
        Some(self)
    }

    #[inline(always)]
    fn choose(self, options: &[f64], otherwise: f64) -> f64 {
        let index = self as usize;
        options.get(index).copied().filter(|_| index as f64 == self).unwrap_or(otherwise)
    }
}

/// Gives a [`Real`] type its arithmetic operators, with `f64` on either side, from [`Real::apply`].
///
/// The type's generic parameters go in square brackets: `real_operators!(['g] Expr<'g>)`.
#[macro_export]
macro_rules! real_operators {
    ([$($generics:tt)*] $type:ty) => {
        impl<$($generics)*> ::std::ops::Neg for $type {
            type Output = Self;
            #[inline(always)]
            fn neg(self) -> Self {
                $crate::Real::apply($crate::Function::Neg, &[self])
            }
        }
        $crate::real_operators!(@binary [$($generics)*] $type, Add add AddAssign add_assign);
        $crate::real_operators!(@binary [$($generics)*] $type, Sub sub SubAssign sub_assign);
        $crate::real_operators!(@binary [$($generics)*] $type, Mul mul MulAssign mul_assign);
        $crate::real_operators!(@binary [$($generics)*] $type, Div div DivAssign div_assign);
    };
    (@binary [$($generics:tt)*] $type:ty, $name:ident $method:ident $assign:ident $assign_method:ident) => {
        impl<$($generics)*> ::std::ops::$name for $type {
            type Output = Self;
            #[inline(always)]
            #[track_caller]
            fn $method(self, other: Self) -> Self {
                $crate::Real::apply($crate::Function::$name, &[self, other])
            }
        }
        impl<$($generics)*> ::std::ops::$name<f64> for $type {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: f64) -> Self {
                $crate::Real::apply($crate::Function::$name, &[self, other.into()])
            }
        }
        impl<$($generics)*> ::std::ops::$name<$type> for f64 {
            type Output = $type;
            #[inline(always)]
            fn $method(self, other: $type) -> $type {
                $crate::Real::apply($crate::Function::$name, &[self.into(), other])
            }
        }
        impl<$($generics)*> ::std::ops::$assign for $type {
            #[inline(always)]
            #[track_caller]
            fn $assign_method(&mut self, other: Self) {
                *self = $crate::Real::apply($crate::Function::$name, &[*self, other]);
            }
        }
    };
}
