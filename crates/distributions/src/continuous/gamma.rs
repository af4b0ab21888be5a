//! The gamma distribution, its inverse, and the chi-squared distribution.

use crate::macros::{closed_forms, family};
use crate::terms::{
    HALF_LN_TAU, LARGE, digamma_gap, gamma_kernel, gamma_tail, is_non_negative, is_positive,
    ln_factorial, normal_score, within,
};
use crate::variates::{self, keep_positive};
use crate::{
    Cumulative, Density, ParameterError, Real, Requirement, Support, Tail, Unavailable, Univariate,
    search,
};

family! {
    /// The gamma distribution, with density ∝ x^(`shape` − 1) exp(−`rate` x).
    Gamma(shape: positive, rate: positive)
}

impl<R: Real> Gamma<R> {
    /// From the mean and the standard deviation.
    ///
    /// # Errors
    ///
    /// Unless both are positive.
    pub fn from_mean_sd(mean: impl Into<R>, sd: impl Into<R>) -> Result<Self, ParameterError> {
        let mean = Requirement::positive("mean", mean.into()).check::<Self>()?;
        let sd = Requirement::positive("sd", sd.into()).check::<Self>()?;
        // The signs carry over, so that in a model a negative unknown breaks a requirement.
        let ratio = mean / sd;
        Self::new(ratio * ratio.abs(), ratio / sd)
    }

    /// From the shape and the scale, which is 1 / rate.
    ///
    /// # Errors
    ///
    /// Unless both are positive.
    pub fn from_shape_scale(
        shape: impl Into<R>,
        scale: impl Into<R>,
    ) -> Result<Self, ParameterError> {
        Self::new(shape, Requirement::positive("scale", scale.into()).check::<Self>()?.recip())
    }
}

impl<R: Real> Density<R> for Gamma<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        let Self { shape, rate } = *self;
        within(x, is_non_negative(x), || {
            shape.less_than(LARGE).usually().branch(
                || (shape - 1.0).x_ln_y(x) - rate * x + (shape * rate.ln() - shape.ln_gamma()),
                || {
                    within(x, x.greater_than(0.0), || {
                        gamma_kernel(shape, rate * x, rate.ln() + x.ln()) - x.ln()
                    })
                },
            )
        })
    }

    fn support(&self) -> Support<R> {
        Support::positive()
    }
}

impl<R: Real> Cumulative<R> for Gamma<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        gamma_tail(tail, self.shape, x * self.rate, || x.ln() + self.rate.ln())
    }
}

/// Roughly a quantile of Gamma(shape, 1): Wilson and Hilferty's cube, or near 0 the first term of
/// the series, which is a lower bound.
fn guess(shape: f64, below: f64, above: f64) -> f64 {
    let spread = (9.0 * shape).recip();
    let cube = shape * (1.0 - spread + normal_score(below, above) * spread.sqrt()).powi(3);
    if cube > 0.3 * shape.max(1.0) {
        return cube;
    }
    let first = ((below.ln() + ln_factorial(shape)) / shape).exp();
    cube.max(first * (1.0 + first / (shape + 1.0)))
}

/// The entropy of the logarithm of a gamma variable.
fn log_scale_entropy(shape: f64) -> f64 {
    HALF_LN_TAU - 0.5 * shape.ln() + shape.stirling_remainder() - shape * digamma_gap(shape)
}

impl Univariate for Gamma {
    closed_forms! {
        { shape, rate }
        draw(rng) = keep_positive(if shape < 0.1 {
            (variates::ln_gamma(shape, rng) - rate.ln()).exp()
        } else {
            variates::gamma(shape, rng) / rate
        });
        mean() = shape / rate;
        variance() = shape / rate / rate;
        mode() = (shape - 1.0).max(0.0) / rate;
        entropy() = log_scale_entropy(shape) + shape.digamma() - rate.ln();
        invert_cdf(below, above) =
            search::quantile(&Self { shape, rate }, below, above, guess(shape, below, above) / rate);
    }
}

family! {
    /// The reciprocal of a gamma variable, with density ∝ x^(−`shape` − 1) exp(−`scale` / x).
    InverseGamma(shape: positive, scale: positive)
}

impl<R: Real> InverseGamma<R> {
    /// From the mean and the standard deviation.
    ///
    /// # Errors
    ///
    /// Unless both are positive.
    pub fn from_mean_sd(mean: impl Into<R>, sd: impl Into<R>) -> Result<Self, ParameterError> {
        let mean = Requirement::positive("mean", mean.into()).check::<Self>()?;
        let sd = Requirement::positive("sd", sd.into()).check::<Self>()?;
        let ratio = (mean / sd).square();
        Self::new(sd.greater_than(0.0).select(ratio + 2.0, f64::NAN), mean * (ratio + 1.0))
    }
}

impl<R: Real> Density<R> for InverseGamma<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        let Self { shape, scale } = *self;
        within(x, is_positive(x), || {
            shape.less_than(LARGE).usually().branch(
                || (shape * scale.ln() - shape.ln_gamma()) - (shape + 1.0) * x.ln() - scale / x,
                || gamma_kernel(shape, scale / x, scale.ln() - x.ln()) - x.ln(),
            )
        })
    }

    fn support(&self) -> Support<R> {
        Support::positive()
    }
}

impl<R: Real> Cumulative<R> for InverseGamma<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        gamma_tail(tail.opposite(), self.shape, self.scale / x, || self.scale.ln() - x.ln())
    }
}

impl Univariate for InverseGamma {
    closed_forms! {
        { shape, scale }
        draw(rng) = keep_positive(Gamma { shape, rate: scale }.draw(rng)?.recip());
        mean() = {
            Unavailable::unless::<Self>(shape > 1.0, "mean", "`shape` must be above 1")?;
            scale / (shape - 1.0)
        };
        variance() = {
            Unavailable::unless::<Self>(shape > 2.0, "variance", "`shape` must be above 2")?;
            (scale / (shape - 1.0)).square() / (shape - 2.0)
        };
        mode() = scale / (shape + 1.0);
        entropy() = log_scale_entropy(shape) - shape.digamma() + scale.ln();
        invert_cdf(below, above) = Gamma { shape, rate: scale }.invert_cdf(above, below)?.recip();
    }
}

family! {
    /// The sum of the squares of `nu` standard normal variables, which is Gamma(ν / 2, ½).
    ChiSquared(nu: positive)
}

#[inline(always)]
fn chi_squared<R: Real>(nu: R) -> Gamma<R> {
    Gamma { shape: nu * 0.5, rate: R::from(0.5) }
}

impl<R: Real> Density<R> for ChiSquared<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        chi_squared(self.nu).log_density(x)
    }

    fn support(&self) -> Support<R> {
        Support::positive()
    }
}

impl<R: Real> Cumulative<R> for ChiSquared<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        chi_squared(self.nu).log_tail_inside(tail, x)
    }
}

impl Univariate for ChiSquared {
    closed_forms! {
        { nu }
        draw(rng) = chi_squared(nu).draw(rng)?;
        mean() = nu;
        variance() = 2.0 * nu;
        mode() = chi_squared(nu).mode()?;
        entropy() = chi_squared(nu).entropy()?;
        invert_cdf(below, above) = chi_squared(nu).invert_cdf(below, above)?;
    }
}
