//! Values that are known only to lie in an interval.

use rand::Rng;

use super::wrapper;
use crate::terms::{is_between, within};
use crate::{
    Cumulative, Density, IntoFamily, ParameterError, Parameters, Real, Requirement, Support,
    Unavailable, Univariate,
};

/// The likelihood of a value that is known only to be from `lower` to `upper`, both included.
///
/// Any value in the interval stands for all of it, so observe either end or the middle. Equal ends
/// mean an exact value, and an infinite end means left or right censoring, so that with a pair of
/// ends for each row this covers every kind at once. Draws and moments are those of the true value.
///
/// ```
/// use flujo_distributions::{Censored, Density, Uniform};
///
/// let between_visits = Censored::interval(Uniform::new(0.0, 10.0), 2.0, 5.0)?;
/// approx::assert_relative_eq!(between_visits.density(2.0), 0.3, epsilon = 1e-15);
/// # Ok::<(), flujo_distributions::ParameterError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct IntervalCensored<D, R = f64> {
    inner: D,
    lower: R,
    upper: R,
}

wrapper!(IntervalCensored(lower, upper;));

impl<D, R: Real> IntervalCensored<D, R> {
    fn own_requirements(&self) -> [Requirement<R>; 2] {
        super::ordered(self.lower, self.upper)
    }
}

impl<D: Cumulative<R>, R: Real> IntervalCensored<D, R> {
    /// The same as [`Censored::interval`](crate::Censored::interval).
    ///
    /// # Errors
    ///
    /// If `inner` is an error, or `upper` is below `lower`.
    pub fn new(
        inner: impl IntoFamily<Family = D>,
        lower: impl Into<R>,
        upper: impl Into<R>,
    ) -> Result<Self, ParameterError> {
        Self { inner: inner.into_family()?, lower: lower.into(), upper: upper.into() }.checked()
    }
}

impl<D: Cumulative<R>, R: Real> Density<R> for IntervalCensored<D, R> {
    fn log_density(&self, x: R) -> R {
        let Self { ref inner, lower, upper } = *self;
        // A value outside its own interval is a mistake in the data, not an exact observation.
        within(x, is_between(x, lower, upper), || {
            lower
                .equals(upper)
                .branch(|| inner.log_density(x), || inner.log_mass_between(lower, upper))
        })
    }

    fn support(&self) -> Support<R> {
        Support { lower: self.lower, upper: self.upper, discrete: false }
    }

    fn uncensored(&self) -> Option<Self> {
        let (lower, upper) = (f64::NEG_INFINITY.into(), f64::INFINITY.into());
        Some(Self { lower, upper, ..self.clone() })
    }

    fn has_atoms(&self) -> bool {
        true
    }
}

impl<D: Univariate + Cumulative<f64>> Univariate for IntervalCensored<D> {
    fn draw<G: Rng + ?Sized>(&self, rng: &mut G) -> Result<f64, Unavailable> {
        self.inner.draw(rng)
    }

    fn mean(&self) -> Result<f64, Unavailable> {
        self.inner.mean()
    }

    fn variance(&self) -> Result<f64, Unavailable> {
        self.inner.variance()
    }
}
