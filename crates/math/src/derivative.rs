//! The derivative rule of every primitive.

use std::f64::consts::{FRAC_1_SQRT_2, FRAC_2_SQRT_PI};

use crate::{Function, Real};

macro_rules! derivatives_only {
    () => {
        Self::Trigamma
            | Self::StirlingSlope
            | Self::DigammaChange
            | Self::LnGammaRatioInA
            | Self::LnGammaRatioInK
            | Self::LnGammaLowerInX
            | Self::LnGammaLowerInA
            | Self::LnGammaUpperInX
            | Self::LnGammaUpperInA
            | Self::LnBetaLowerInX
            | Self::LnBetaLowerInA
            | Self::LnBetaLowerInB
            | Self::LnBesselI0ScaledSlope
            | Self::LnUrnSeriesInA
            | Self::LnUrnSeriesInB
    };
}

impl Function {
    /// The derivative in the argument at `index`, given the arguments `x` and the function's
    /// `value` there. The chain rule must multiply it by [`Real::times_or_zero`].
    #[inline(always)]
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
            (Self::Floor | Self::Less | Self::LessOrEqual | Self::Equal | Self::Usually, _)
            | (Self::Select, 0) => zero,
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
            (Self::Ln1mExp, _) => -x[0].abs().exp_m1().recip(),
            (Self::LnGamma, _) => x[0].digamma(),
            (Self::Digamma, _) => R::apply(Self::Trigamma, x),
            (Self::LnAddExp, _) => {
                x[0].equals(x[1]).select(zero, x[index] - x[1 - index]).sigmoid()
            }
            (Self::Ln1pMinus, _) => -(x[0] / (x[0] + 1.0)),
            (Self::NormalCdf, _) => normal_hazard(x[0].square() * 0.5),
            (Self::LnNormalCdf, _) => normal_hazard(x[0].ln_normal_cdf_scaled()),
            (Self::LnNormalCdfScaled, _) => {
                // Far to the left the sum cancels, and the asymptotic series takes over.
                let u = x[0].square().recip();
                let series = (((u * 706.0 - 74.0) * u + 10.0) * u - 2.0) * u + 1.0;
                x[0].less_than(-40.0).select(-(series / x[0]), normal_hazard(value) + x[0])
            }
            (Self::StirlingRemainder, _) => R::apply(Self::StirlingSlope, x),
            (Self::LnGammaRatio, 0) => R::apply(Self::LnGammaRatioInA, x),
            (Self::LnGammaRatio, _) => R::apply(Self::LnGammaRatioInK, x),
            (Self::LnBeta, _) => -R::apply(Self::DigammaChange, &[x[index], x[1 - index]]),
            (Self::LnGammaLower, 0) => R::apply(Self::LnGammaLowerInX, x),
            (Self::LnGammaLower, _) => R::apply(Self::LnGammaLowerInA, x),
            (Self::LnGammaUpper, 0) => R::apply(Self::LnGammaUpperInX, x),
            (Self::LnGammaUpper, _) => R::apply(Self::LnGammaUpperInA, x),
            // It all goes to the smaller of x and y, whose own derivative is the more accurate.
            (Self::LnBetaLower, 0) => {
                x[0].at_most(x[1]).select(R::apply(Self::LnBetaLowerInX, x), zero)
            }
            (Self::LnBetaLower, 1) => {
                x[0].at_most(x[1]).select(zero, -R::apply(Self::LnBetaLowerInX, x))
            }
            (Self::LnBetaLower, 2) => R::apply(Self::LnBetaLowerInA, x),
            (Self::LnBetaLower, _) => R::apply(Self::LnBetaLowerInB, x),
            (Self::LnBesselI0Scaled, _) => R::apply(Self::LnBesselI0ScaledSlope, x),
            (Self::LnUrnSeries, 1) => R::apply(Self::LnUrnSeriesInA, x),
            (Self::LnUrnSeries, 3) => R::apply(Self::LnUrnSeriesInB, x),
            (Self::LnUrnSeries, _) => zero,
            (derivatives_only!(), _) => R::from(f64::NAN),
        }
    }

    /// Whether this serves only as the derivative of another. Nothing is differentiated twice, so
    /// its own [`Function::partial`] is NaN.
    pub const fn is_derivative(self) -> bool {
        matches!(self, derivatives_only!())
    }
}

/// φ(x) / Φ(x), from ln Φ(x) + x²/2.
fn normal_hazard<R: Real>(ln_cdf_scaled: R) -> R {
    (-ln_cdf_scaled).exp() * (0.5 * FRAC_2_SQRT_PI * FRAC_1_SQRT_2)
}
