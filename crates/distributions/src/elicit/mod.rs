//! The member of a family that fits what someone knows.
//!
//! A family joins by naming the [`ParameterRole`] of each parameter. The roles give coordinates that have no
//! units and no bounds (`space`), in which equations are solved (`solve`) and maxima found
//! (`descend`).

mod descend;
mod entropy;
mod error;
mod families;
mod likelihood;
mod member;
mod moments;
mod quantiles;
mod role;
mod solve;
mod space;

use std::fmt;

use flujo_math::Block;

pub use error::ElicitError;
pub use moments::Moment;
pub use role::ParameterRole;

use crate::{Cumulative, Density, ParameterError, Univariate};
use member::{Member, OverValues};
use space::{Candidates, Parameter};

/// A family whose parameters can be found from what is known of its values.
///
/// A family of your own joins in a few lines; see [`Elicit::new`].
pub trait Elicitable: Sized {
    /// All the members of the family, from which to choose one.
    fn elicit() -> Elicit<Self>;
}

/// A family with some parameters left open, and the ways to choose them.
///
/// No result depends on the units of the values. Each search is local and runs from several
/// starts. Where the best member is a limit, as a `StudentT` that becomes normal, the result is a
/// member that is practically the same as the limit.
///
/// ```
/// use flujo_distributions::{Elicitable, Gamma, StudentT};
///
/// let prior = Gamma::elicit().max_entropy(2.0, 9.0, 0.9)?;
/// assert!((prior.shape() - 6.0877).abs() < 1e-4);
///
/// let wide = StudentT::elicit().fix("nu", 4.0).quantiles(&[(0.25, -1.0), (0.75, 3.0)])?;
/// assert!((wide.mu() - 1.0).abs() < 1e-9);
/// # Ok::<(), flujo_distributions::ElicitError>(())
/// ```
pub struct Elicit<D> {
    parameters: Vec<Parameter>,
    build: Box<Build<D>>,
    /// A name given to [`Elicit::fix`] that no parameter has.
    unknown: Option<String>,
    /// Whether expected values are found by [`OverValues`].
    over_values: bool,
}

type Build<D> = dyn Fn(&[f64]) -> Result<D, ParameterError> + Send + Sync;

impl<D> fmt::Debug for Elicit<D> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Elicit").field(&self.parameters).finish()
    }
}

impl<D: Univariate + Cumulative<f64> + 'static> Elicit<D> {
    /// The distributions that `build` makes from parameters with these names and roles.
    ///
    /// This serves a new family, a wrapper, or another parameterisation:
    ///
    /// ```
    /// use flujo_distributions::{Elicit, Gamma, ParameterRole, Univariate};
    ///
    /// let by_mean = Elicit::new([("mean", ParameterRole::Scale), ("shape", ParameterRole::Shape)], |[mean, shape]| {
    ///     Gamma::new(shape, shape / mean)
    /// });
    /// let prior = by_mean.fix("mean", 4.0).max_entropy(1.0, 10.0, 0.9)?;
    /// assert!((prior.mean()? - 4.0).abs() < 1e-12);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn new<const N: usize>(
        parameters: [(&'static str, ParameterRole); N],
        build: impl Fn([f64; N]) -> Result<D, ParameterError> + Send + Sync + 'static,
    ) -> Self {
        Self {
            parameters: parameters.map(|(name, role)| Parameter { name, role, fixed: None }).into(),
            build: Box::new(move |values| build(std::array::from_fn(|index| values[index]))),
            unknown: None,
            over_values: false,
        }
    }

    /// Holds a parameter at a value. A wrong name or value is an error of the search that follows.
    #[must_use]
    pub fn fix(mut self, name: &str, value: f64) -> Self {
        match self.parameters.iter_mut().find(|parameter| parameter.name == name) {
            Some(parameter) => parameter.fixed = Some(value),
            None => self.unknown = Some(name.to_owned()),
        }
        self
    }

    /// The member of greatest entropy among those with exactly `mass` from `lower` to `upper`.
    ///
    /// Both ends are included, and either may be infinite. Of members that tie, as uniform ones do,
    /// it prefers equal tails.
    ///
    /// # Errors
    ///
    /// If no member has that mass there, with the most or least that one can have. Also if the
    /// entropy has no maximum, an argument makes no sense, or no parameter is free.
    pub fn max_entropy(&self, lower: f64, upper: f64, mass: f64) -> Result<D, ElicitError> {
        self.choose(|candidates| entropy::maximise(candidates, lower, upper, mass))
    }

    /// The member with these quantiles, each given as (probability, value).
    ///
    /// With as many quantiles as free parameters, the match is exact. With more, it is by least
    /// squares in the normal scores Φ⁻¹(p), so check the result against what you meant.
    ///
    /// # Errors
    ///
    /// If an exact match is due but impossible, with the nearest quantiles that are possible. Also
    /// if there are too few quantiles, or the values do not rise with the probabilities.
    pub fn quantiles(&self, quantiles: &[(f64, f64)]) -> Result<D, ElicitError> {
        self.choose(|candidates| quantiles::fit(candidates, quantiles))
    }

    /// The member with exactly these moments.
    ///
    /// ```
    /// use flujo_distributions::{Elicitable, Moment, Weibull};
    ///
    /// let waiting = Weibull::elicit().moments(&[Moment::Mean(3.0), Moment::Sd(3.0)])?;
    /// assert!((waiting.shape() - 1.0).abs() < 1e-9);
    /// # Ok::<(), flujo_distributions::ElicitError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If no member has them, with the nearest that are possible when the lower moments are kept.
    /// Also if they are too few to settle the free parameters.
    pub fn moments(&self, moments: &[Moment]) -> Result<D, ElicitError> {
        self.choose(|candidates| moments::fit(candidates, moments))
    }

    /// The member under which a sample of independent values is most likely.
    ///
    /// # Errors
    ///
    /// If the sample is empty or has a value that the family cannot give, or the likelihood has no
    /// maximum, as when all the values are equal.
    pub fn max_likelihood(&self, sample: &[f64]) -> Result<D, ElicitError>
    where
        for<'b> D::With<Block<'b>>: Density<Block<'b>>,
    {
        let log_densities =
            |values: &[f64], at: &[f64]| Some((self.build)(values).ok()?.log_density_array(at));
        self.choose(|candidates| likelihood::maximise(candidates, sample, &log_densities))
    }

    /// Runs a search, which knows nothing of the family's type and returns every parameter's value.
    fn choose(
        &self,
        search: impl FnOnce(Candidates) -> Result<Vec<f64>, ElicitError>,
    ) -> Result<D, ElicitError> {
        let build = |values: &[f64]| {
            let member: Box<dyn Member> = Box::new((self.build)(values)?);
            Ok(if self.over_values { Box::new(OverValues(member)) } else { member })
        };
        let candidates =
            Candidates { family: D::NAME, parameters: &self.parameters, build: &build };
        candidates.check(self.unknown.as_deref())?;
        Ok((self.build)(&search(candidates)?)?)
    }
}
