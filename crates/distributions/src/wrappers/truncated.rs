//! A distribution given that it falls between two bounds.

use rand::Rng;

use super::{greatest, least, one_sided, wrapper};
use crate::cumulative::{Edge, log_mass};
use crate::terms::{by_smaller, is_between, within};
use crate::univariate::{highest, split};
use crate::{
    Cumulative, Density, Family, IntoFamily, ParameterError, Parameters, Real, Requirement,
    Support, Tail, Tails, Unavailable, Univariate, search, variates,
};

/// A distribution given that its value is from `lower` to `upper`, both included.
///
/// ```
/// use flujo_distributions::{Normal, Truncated, Univariate};
///
/// let far = Truncated::new(Normal::new(0.0, 1.0), 40.0, 42.0)?;
/// approx::assert_relative_eq!(far.mean()?, 40.02497, epsilon = 1e-5);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Truncated<D, R = f64> {
    inner: D,
    lower: R,
    upper: R,
}

wrapper!(Truncated(lower, upper;));

impl<D, R: Real> Truncated<D, R> {
    fn own_requirements(&self) -> [Requirement<R>; 2] {
        super::ordered(self.lower, self.upper)
    }
}

impl<D: Cumulative<R>, R: Real> Truncated<D, R> {
    /// Keeps the part of `inner` from `lower` to `upper`. Either may be infinite.
    ///
    /// # Errors
    ///
    /// If `inner` is an error, or has no mass between the bounds.
    pub fn new(
        inner: impl IntoFamily<Family = D>,
        lower: impl Into<R>,
        upper: impl Into<R>,
    ) -> Result<Self, ParameterError> {
        let inner = inner.into_family()?;
        let truncated = Self { inner, lower: lower.into(), upper: upper.into() }.checked()?;
        if truncated.log_kept().known() == Some(f64::NEG_INFINITY) {
            let reason = "it has no mass between the bounds; widen them";
            return Err(ParameterError::Unsuitable { family: Self::NAME, inner: D::NAME, reason });
        }
        Ok(truncated)
    }

    one_sided! {
        /// Keeps the part of `inner` from `lower` up.
        at_least(lower) = (lower, f64::INFINITY);
        /// Keeps the part of `inner` up to `upper`.
        at_most(upper) = (f64::NEG_INFINITY, upper);
    }

    fn log_kept(&self) -> R {
        self.inner.log_mass_between(self.lower, self.upper)
    }

    fn tail_at(&self, tail: Tail, cut: (R, Edge)) -> R {
        let kept = self.log_kept();
        by_smaller(tail, Tail::Lower, |tail| {
            let (from, to) =
                tail.pick(((self.lower, Edge::Before), cut), (cut, (self.upper, Edge::After)));
            (log_mass(&self.inner, from, to) - kept).min(0.0)
        })
    }
}

impl<D: Cumulative<R>, R: Real> Density<R> for Truncated<D, R> {
    fn log_density(&self, x: R) -> R {
        within(x, is_between(x, self.lower, self.upper), || {
            let kept = self.log_kept();
            within(x, kept.greater_than(f64::NEG_INFINITY), || self.inner.log_density(x) - kept)
        })
    }

    fn support(&self) -> Support<R> {
        let Support { lower, upper, discrete } = self.inner.support();
        let round = |bound: R, whole: R| match bound.known() {
            Some(known) if known.is_infinite() => bound,
            _ => whole,
        };
        let (from, to) = if discrete {
            (round(self.lower, -(-self.lower).floor() + 0.0), round(self.upper, self.upper.floor()))
        } else {
            (self.lower, self.upper)
        };
        Support { lower: greatest(lower, from), upper: least(upper, to), discrete }
    }

    fn has_atoms(&self) -> bool {
        self.inner.has_atoms()
    }
}

impl<D: Cumulative<R>, R: Real> Cumulative<R> for Truncated<D, R> {
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        self.tail_at(tail, (x, Edge::After))
    }

    fn log_tail_before(&self, tail: Tail, x: R) -> R {
        let (none, all) = (R::from(f64::NEG_INFINITY), R::from(0.0));
        let inside = || self.tail_at(tail, (x, Edge::Before));
        let from_lower = || x.greater_than(self.upper).branch(|| tail.pick(all, none), inside);
        x.at_most(self.lower).branch(|| tail.pick(none, all), from_lower)
    }
}

impl<D: Univariate + Cumulative<f64>> Univariate for Truncated<D> {
    fn tails(&self) -> Option<&dyn Tails> {
        Some(self)
    }

    fn draw<G: Rng + ?Sized>(&self, rng: &mut G) -> Result<f64, Unavailable> {
        // Rejection is quickest when much is kept, and inversion ends in bounded time when not.
        for _ in 0..8 {
            match self.inner.draw(rng) {
                Ok(x) if self.lower <= x && x <= self.upper => return Ok(x),
                Ok(_) => {}
                Err(_) => break,
            }
        }
        let below = variates::uniform(rng);
        self.invert_cdf(below, 1.0 - below)
    }

    fn mode(&self) -> Result<f64, Unavailable> {
        let kept = self.inner.mode().ok().filter(|mode| (self.lower..=self.upper).contains(mode));
        kept.map_or_else(|| highest(self), Ok)
    }

    fn invert_cdf(&self, below: f64, above: f64) -> Result<f64, Unavailable> {
        // The quantile of `inner` is only a start, since these masses may round or underflow.
        let kept = self.log_kept().exp();
        let before = self.inner.log_tail_before(Tail::Lower, self.lower).exp() + below * kept;
        let after = self.inner.sf(self.upper) + above * kept;
        let guess = split(&self.inner, before, after).unwrap_or(f64::NAN);
        Ok(search::quantile(self, below, above, guess))
    }
}
