//! Distribution functions, over any number type.

use flujo_math::Real;

use crate::{Density, Support};

/// One side of a point x.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tail {
    /// X ≤ x.
    Lower,
    /// X > x.
    Upper,
}

impl Tail {
    /// The other side.
    #[inline(always)]
    #[must_use]
    pub fn opposite(self) -> Self {
        self.pick(Self::Upper, Self::Lower)
    }

    /// `lower` for the lower tail, and `upper` for the upper.
    #[inline(always)]
    pub fn pick<T>(self, lower: T, upper: T) -> T {
        match self {
            Self::Lower => lower,
            Self::Upper => upper,
        }
    }

    /// The point whose lower tail is this tail of `z`, for a density that is symmetric about 0.
    #[inline(always)]
    pub(crate) fn reflect<R: Real>(self, z: R) -> R {
        if self == Self::Lower { z } else { -z }
    }

    /// The logarithm of this tail, from that of the tail `given`.
    #[inline(always)]
    pub(crate) fn given<R: Real>(self, given: Self, log_mass: R) -> R {
        if self == given { log_mass } else { log_mass.ln_1m_exp() }
    }
}

/// A distribution with a CDF. Over a graph or a dual number it has gradients in every parameter,
/// which is what truncation and censoring need.
///
/// ```
/// use flujo_distributions::{Cumulative, Normal};
///
/// let far = Normal::new(0.0, 1.0)?.log_cdf(-45.0);
/// approx::assert_relative_eq!(far, -1017.22609424195, max_relative = 1e-13);
/// # Ok::<(), flujo_distributions::ParameterError>(())
/// ```
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no CDF over `{R}`, so it cannot be truncated or censored here",
    note = "Flat and HalfFlat have no CDF at all: use Uniform for a flat prior between bounds"
)]
pub trait Cumulative<R: Real>: Density<R> {
    /// The logarithm of a tail's mass, for `x` strictly between the bounds of the support. For a
    /// discrete family `x` is a whole number, and may be the lower bound. This is the one method to
    /// implement; callers want [`Cumulative::log_tail`].
    fn log_tail_inside(&self, tail: Tail, x: R) -> R;

    /// The logarithm of a tail's mass, for any `x`.
    #[inline]
    fn log_tail(&self, tail: Tail, x: R) -> R {
        let Support { lower, upper, discrete } = self.support();
        if x.known().is_some_and(f64::is_nan) {
            return x;
        }
        let x = if discrete { x.floor() } else { x };
        let before = if discrete { x.less_than(lower) } else { x.at_most(lower) };
        let (none, all) = (R::from(f64::NEG_INFINITY), R::from(0.0));
        before.branch(
            || tail.pick(none, all),
            || x.at_least(upper).branch(|| tail.pick(all, none), || self.log_tail_inside(tail, x)),
        )
    }

    /// ln P(X ≤ x), accurate both where it is huge and where it is nearly 0.
    #[inline]
    fn log_cdf(&self, x: R) -> R {
        self.log_tail(Tail::Lower, x)
    }

    /// ln P(X > x), the logarithm of the survival function.
    #[inline]
    fn log_sf(&self, x: R) -> R {
        self.log_tail(Tail::Upper, x)
    }

    /// P(X ≤ x).
    #[inline]
    fn cdf(&self, x: R) -> R {
        self.log_cdf(x).exp()
    }

    /// P(X > x).
    #[inline]
    fn sf(&self, x: R) -> R {
        self.log_sf(x).exp()
    }
}

/// A [`Cumulative`] distribution of plain numbers with its type erased, which is all that the
/// searches for quantiles and intervals need. Every such distribution has it.
pub trait Tails {
    /// As [`Cumulative::log_tail`].
    fn log_beyond(&self, tail: Tail, x: f64) -> f64;
    /// As [`Density::log_density`].
    fn log_at(&self, x: f64) -> f64;
    /// As [`Density::support`].
    fn extent(&self) -> Support<f64>;
}

impl<D: Cumulative<f64>> Tails for D {
    fn log_beyond(&self, tail: Tail, x: f64) -> f64 {
        self.log_tail(tail, x)
    }

    fn log_at(&self, x: f64) -> f64 {
        self.log_density(x)
    }

    fn extent(&self) -> Support<f64> {
        self.support()
    }
}
