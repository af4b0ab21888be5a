//! The traits that make a family usable both alone and in a model.

use std::fmt::Debug;

use flujo_math::Real;

use crate::{ParameterError, Requirement};

/// A family of distributions, over any number type.
pub trait Family: Clone + Debug {
    /// The name that messages use, such as "Normal".
    const NAME: &'static str;
}

/// A distribution, or the `Result` of its constructor, so that constructors nest without `?`.
pub trait IntoFamily {
    /// The distribution's type.
    type Family: Family;

    /// The distribution, or the reason that there is none.
    ///
    /// # Errors
    ///
    /// If this is an `Err`.
    fn into_family(self) -> Result<Self::Family, ParameterError>;
}

impl<D: Family> IntoFamily for D {
    type Family = D;

    fn into_family(self) -> Result<D, ParameterError> {
        Ok(self)
    }
}

impl<D: Family> IntoFamily for Result<D, ParameterError> {
    type Family = D;

    fn into_family(self) -> Self {
        self
    }
}

/// A distribution's parameters, which are numbers of type `R`.
pub trait Parameters<R: Real>: Family {
    /// The same family over another number type.
    type With<S: Real>: Parameters<S>;

    /// Converts every stored number, always in the same order. The result is not checked.
    fn map<S: Real>(&self, convert: &mut impl FnMut(R) -> S) -> Self::With<S>;

    /// States what the parameters must satisfy. A constructor checks what it can at once; a model
    /// checks data when it is built, and gives zero density where its unknowns break the rest.
    fn requirements(&self, require: &mut impl FnMut(Requirement<R>));

    /// The parameters as a reader would name them, in the constructor's order.
    fn named(&self) -> Vec<(&'static str, R)> {
        let mut named: Vec<(&'static str, R)> = Vec::new();
        self.requirements(&mut |requirement| {
            if named.iter().all(|(name, _)| *name != requirement.parameter) {
                named.push((requirement.parameter, requirement.value));
            }
        });
        named
    }

    /// The distribution as a reader would write it, such as `Normal(mu = 0, sigma = 1)`, with each
    /// number as `show` gives it. A wrapper includes the families inside it.
    fn describe(&self, show: &mut impl FnMut(R) -> String) -> String {
        let named = self.named().into_iter();
        let parts: Vec<_> =
            named.map(|(name, value)| format!("{name} = {}", show(value))).collect();
        format!("{}({})", Self::NAME, parts.join(", "))
    }

    /// The distribution, unless a requirement is already known to fail. Constructors end with this.
    ///
    /// # Errors
    ///
    /// The first requirement that fails.
    #[inline]
    fn checked(self) -> Result<Self, ParameterError> {
        let mut outcome = Ok(());
        self.requirements(&mut |requirement| {
            if requirement.holds.known() == Some(0.0) && outcome.is_ok() {
                outcome = Err(requirement.error(Self::NAME));
            }
        });
        outcome.map(|()| self)
    }
}

/// The values that a univariate distribution can take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Support<R> {
    /// The least value, or −∞.
    pub lower: R,
    /// The greatest value, or ∞.
    pub upper: R,
    /// Whether only whole numbers occur.
    pub discrete: bool,
}

impl<R: Real> Support<R> {
    /// The real numbers from `lower` to `upper`.
    #[inline(always)]
    pub fn continuous(lower: impl Into<R>, upper: impl Into<R>) -> Self {
        Self { lower: lower.into(), upper: upper.into(), discrete: false }
    }

    /// The whole real line.
    #[inline(always)]
    pub fn real() -> Self {
        Self::continuous(f64::NEG_INFINITY, f64::INFINITY)
    }

    /// The real numbers from 0 up.
    #[inline(always)]
    pub fn positive() -> Self {
        Self::continuous(0.0, f64::INFINITY)
    }

    /// The whole numbers from `lower` to `upper`.
    #[inline(always)]
    pub fn whole(lower: impl Into<R>, upper: impl Into<R>) -> Self {
        Self { lower: lower.into(), upper: upper.into(), discrete: true }
    }
}

/// A univariate density, or a mass function.
pub trait Density<R: Real>: Parameters<R> {
    /// The logarithm of the density at `x`, with all constants; −∞ outside the support.
    fn log_density(&self, x: R) -> R;

    /// Where the density can be positive. A model takes a parameter's transform from this.
    fn support(&self) -> Support<R>;

    /// Whether the density integrates to one.
    fn is_proper(&self) -> bool {
        true
    }

    /// Whether single points of a continuous support have mass of their own, as a censoring limit
    /// does. There [`Density::log_density`] gives that mass. Such a distribution is a sound
    /// likelihood, but no prior for a sampler that moves continuously.
    fn has_atoms(&self) -> bool {
        false
    }

    /// For a family that censors another: the same with no limits, whose values are the true ones.
    fn uncensored(&self) -> Option<Self> {
        None
    }

    /// For a family that censors at limits: the value that a flagged row was recorded as, which is
    /// then the only one that can be observed. It is infinite where there is no flag.
    fn recorded(&self) -> Option<R> {
        None
    }

    /// For a location-scale family: the location, and the scale in units where the Fisher
    /// information on the location is 1. Where the support is bounded they are those of the
    /// logarithm or the logit. A sampler chooses the centring from them, so only speed is at stake.
    fn location_scale(&self) -> Option<(R, R)> {
        None
    }

    /// The density at `x`.
    fn density(&self, x: R) -> R {
        self.log_density(x).exp()
    }
}
