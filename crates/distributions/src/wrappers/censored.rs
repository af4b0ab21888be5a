//! Values that are recorded as a limit once they pass it.

use rand::Rng;

use super::{IntervalCensored, greatest, least, one_sided, wrapper};
use crate::terms::{is_between, within};
use crate::{
    Cumulative, Density, IntoFamily, ParameterError, Parameters, Real, Requirement, Support, Tail,
    Tails, Unavailable, Univariate,
};

/// A value clamped to [`lower`, `upper`]: each limit has all the mass at and beyond it.
///
/// In a model each row may have limits of its own. Survival data, with a time and a flag for each
/// row, use [`Censored::right_where`].
///
/// ```
/// use flujo_distributions::{Censored, Density, Exponential};
///
/// let lifetime = Censored::right(Exponential::new(0.5), 10.0)?;
/// assert_eq!(lifetime.log_density(10.0), -5.0);
/// # Ok::<(), flujo_distributions::ParameterError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Censored<D, R = f64> {
    inner: D,
    lower: R,
    upper: R,
    /// The value of a flagged row. It is infinite otherwise.
    recorded: R,
    /// 1 if the values are counts, and else 0.
    is_discrete: R,
}

wrapper!(Censored(lower, upper; recorded, is_discrete));

impl<D, R: Real> Censored<D, R> {
    fn own_requirements(&self) -> [Requirement<R>; 4] {
        let Self { lower, upper, is_discrete, .. } = *self;
        let whole = |parameter, value: R| {
            let holds = match is_discrete.known() {
                Some(0.0) => 1.0.into(),
                _ => is_discrete.less_than(0.5).or(value.floor().equals(value)),
            };
            Requirement { parameter, value, holds, expected: "whole, as the values are" }
        };
        [
            Requirement {
                expected: "a number (a censoring flag must be 0 or 1)",
                ..Requirement::number("lower", lower)
            },
            Requirement {
                parameter: "upper",
                value: upper,
                holds: upper.greater_than(lower),
                expected: "above `lower` (a censoring flag must be 0 or 1)",
            },
            whole("lower", lower),
            whole("upper", upper),
        ]
    }
}

impl<D: Cumulative<R>, R: Real> Censored<D, R> {
    /// Censors `inner` on both sides. An infinite limit censors nothing.
    ///
    /// # Errors
    ///
    /// If `inner` is an error, `upper` is not above `lower`, or a limit on counts is not whole.
    pub fn new(
        inner: impl IntoFamily<Family = D>,
        lower: impl Into<R>,
        upper: impl Into<R>,
    ) -> Result<Self, ParameterError> {
        let inner = inner.into_family()?;
        let (recorded, is_discrete) =
            (f64::INFINITY.into(), f64::from(inner.support().discrete).into());
        Self { inner, lower: lower.into(), upper: upper.into(), recorded, is_discrete }.checked()
    }

    one_sided! {
        /// A value at or below `lower` is recorded as `lower`, as under a limit of detection.
        left(lower) = (lower, f64::INFINITY);
        /// A value at or above `upper` is recorded as `upper`, as at the end of a study.
        right(upper) = (f64::NEG_INFINITY, upper);
    }

    /// Where `is_censored` is 1, the true value is at most the recorded `value`; where it is 0,
    /// `value` is exact. A model refuses a flagged row that is observed at another value.
    ///
    /// # Errors
    ///
    /// As [`Censored::new`], and if the flag is neither 0 nor 1.
    pub fn left_where(
        inner: impl IntoFamily<Family = D>,
        value: impl Into<R>,
        is_censored: impl Into<R>,
    ) -> Result<Self, ParameterError> {
        let recorded = Self::limit(value.into(), is_censored.into(), f64::NEG_INFINITY)?;
        Ok(Self { recorded, ..Self::left(inner, recorded)? })
    }

    /// Where `is_censored` is 1, the true value is at least the recorded `value`; where it is 0,
    /// `value` is exact. A model refuses a flagged row that is observed at another value.
    ///
    /// # Errors
    ///
    /// As [`Censored::new`], and if the flag is neither 0 nor 1.
    pub fn right_where(
        inner: impl IntoFamily<Family = D>,
        value: impl Into<R>,
        is_censored: impl Into<R>,
    ) -> Result<Self, ParameterError> {
        let recorded = Self::limit(value.into(), is_censored.into(), f64::INFINITY)?;
        Ok(Self { recorded, ..Self::right(inner, recorded)? })
    }

    /// A value that is known only to be from `lower` to `upper`. See [`IntervalCensored`].
    ///
    /// # Errors
    ///
    /// If `inner` is an error, or `upper` is below `lower`.
    pub fn interval(
        inner: impl IntoFamily<Family = D>,
        lower: impl Into<R>,
        upper: impl Into<R>,
    ) -> Result<IntervalCensored<D, R>, ParameterError> {
        IntervalCensored::new(inner, lower, upper)
    }

    /// A bad flag in data that are not known yet becomes a NaN limit, which breaks a requirement.
    fn limit(value: R, flag: R, none: f64) -> Result<R, ParameterError> {
        let holds = flag.equals(0.0).or(flag.equals(1.0));
        Requirement { parameter: "is_censored", value: flag, holds, expected: "0 or 1" }
            .check::<Self>()?;
        Ok(holds.select(flag.select(value, none), f64::NAN))
    }
}

/// 1 where [`Censored`] takes a continuous value to be at a limit, and else 0.
///
/// They may differ by a few roundings, as when both went through a logarithm, or by the rounding of
/// either to single precision.
///
/// ```
/// use flujo_distributions::is_at_limit;
///
/// assert_eq!([f64::from(0.7_f32), 0.699_999_99].map(|x| is_at_limit(x, 0.7)), [1.0, 0.0]);
/// ```
#[inline(always)]
pub fn is_at_limit<R: Real>(x: R, limit: R) -> R {
    // Veltkamp's split keeps so many bits.
    let has_bits = |value: R, bits: u32| {
        let scaled = value * ((1_u64 << (53 - bits)) + 1) as f64;
        (scaled - (scaled - value)).equals(value)
    };
    // Whole numbers, such as times, and short fractions, such as 2.5, were never rounded.
    let is_single = |value: R| {
        has_bits(value, 24).and(has_bits(value, 12).equals(0.0)).and(value.floor().less_than(value))
    };
    let (single, double) = (0.5 * f64::from(f32::EPSILON), 8.0 * f64::EPSILON);
    (x - limit)
        .abs()
        .at_most(x.abs() * is_single(x).or(is_single(limit)).select(single, double))
        .and(x.abs().less_than(f64::INFINITY))
}

#[inline(always)]
fn snapped<R: Real>(x: R, limit: R) -> R {
    if limit.known().is_some_and(f64::is_infinite) {
        return x;
    }
    is_at_limit(x, limit).select(limit, x)
}

/// `mass` where x is at a `limit`, and `otherwise` elsewhere.
#[inline(always)]
fn at_limit<R: Real>(x: R, limit: R, mass: impl FnOnce() -> R, otherwise: impl FnOnce() -> R) -> R {
    if limit.known().is_some_and(f64::is_infinite) {
        otherwise()
    } else {
        x.equals(limit).branch(mass, otherwise)
    }
}

impl<D: Cumulative<R>, R: Real> Density<R> for Censored<D, R> {
    fn log_density(&self, x: R) -> R {
        let Self { ref inner, lower, upper, .. } = *self;
        let x = if inner.support().discrete { x } else { snapped(snapped(x, lower), upper) };
        within(x, is_between(x, lower, upper), || {
            let beyond = || inner.log_tail_before(Tail::Upper, upper);
            let above_lower = || at_limit(x, upper, beyond, || inner.log_density(x));
            at_limit(x, lower, || inner.log_cdf(lower), above_lower)
        })
    }

    fn support(&self) -> Support<R> {
        let Support { lower, upper, discrete } = self.inner.support();
        let clamp = |bound: R| least(greatest(bound, self.lower), self.upper);
        Support { lower: clamp(lower), upper: clamp(upper), discrete }
    }

    fn uncensored(&self) -> Option<Self> {
        let (lower, upper) = (f64::NEG_INFINITY.into(), f64::INFINITY.into());
        Some(Self { lower, upper, recorded: upper, ..self.clone() })
    }

    fn recorded(&self) -> Option<R> {
        Some(self.recorded)
    }

    fn has_atoms(&self) -> bool {
        !self.inner.support().discrete
    }
}

impl<D: Cumulative<R>, R: Real> Cumulative<R> for Censored<D, R> {
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        self.inner.log_tail(tail, x)
    }

    fn log_tail_before(&self, tail: Tail, x: R) -> R {
        let beyond = x.greater_than(self.upper).select(f64::INFINITY, x);
        self.inner.log_tail_before(tail, x.at_most(self.lower).select(f64::NEG_INFINITY, beyond))
    }
}

impl<D: Univariate + Cumulative<f64>> Univariate for Censored<D> {
    fn tails(&self) -> Option<&dyn Tails> {
        Some(self)
    }

    fn draw<G: Rng + ?Sized>(&self, rng: &mut G) -> Result<f64, Unavailable> {
        self.inner.draw(rng).map(|x| Real::min(Real::max(x, self.lower), self.upper))
    }

    fn mean(&self) -> Result<f64, Unavailable> {
        match self.lower.is_infinite() && self.upper.is_infinite() {
            true => self.inner.mean(),
            false => self.expectation(|x| x).map_err(|error| error.about("mean")),
        }
    }

    fn invert_cdf(&self, below: f64, above: f64) -> Result<f64, Unavailable> {
        let x = self.inner.invert_cdf(below, above)?;
        Ok(Real::min(Real::max(x, self.lower), self.upper))
    }
}
