//! Distribution functions, over any number type.

use flujo_math::Real;

use crate::legendre::NODE;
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
    /// discrete family `x` is a whole number. It may be the lower bound if that can have mass. This
    /// is the one method to implement; callers want [`Cumulative::log_tail`].
    fn log_tail_inside(&self, tail: Tail, x: R) -> R;

    /// The logarithm of a tail's mass, for any `x`.
    #[inline]
    fn log_tail(&self, tail: Tail, x: R) -> R {
        let Support { lower, upper, discrete } = self.support();
        if x.known().is_some_and(f64::is_nan) {
            return x;
        }
        let x = if discrete { x.floor() } else { x };
        let before =
            if discrete || self.has_atoms() { x.less_than(lower) } else { x.at_most(lower) };
        let (none, all) = (R::from(f64::NEG_INFINITY), R::from(0.0));
        before.branch(
            || tail.pick(none, all),
            || x.at_least(upper).branch(|| tail.pick(all, none), || self.log_tail_inside(tail, x)),
        )
    }

    /// As [`Cumulative::log_tail`], but with the mass at `x` itself counted in the upper tail. A
    /// family that [has atoms](Density::has_atoms) must implement this.
    #[inline]
    fn log_tail_before(&self, tail: Tail, x: R) -> R {
        self.log_tail(tail, if self.support().discrete { -(-x).floor() - 1.0 } else { x })
    }

    /// ln P(`lower` ≤ X ≤ `upper`), accurate far out in either tail and for a narrow interval.
    fn log_mass_between(&self, lower: R, upper: R) -> R {
        log_mass(self, (lower, Edge::Before), (upper, Edge::After))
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

/// The side of a point on which an interval starts or ends, which matters if the point has mass.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Edge {
    Before,
    After,
}

impl Edge {
    #[inline]
    pub(crate) fn log_tail<R: Real>(self, family: &impl Cumulative<R>, tail: Tail, x: R) -> R {
        match self {
            Self::Before => family.log_tail_before(tail, x),
            Self::After => family.log_tail(tail, x),
        }
    }
}

/// The logarithm of the mass between two edges, as a difference of the tails that are smaller.
pub(crate) fn log_mass<R: Real>(family: &impl Cumulative<R>, from: (R, Edge), to: (R, Edge)) -> R {
    let at = |tail: Tail, (x, edge): (R, Edge)| edge.log_tail(family, tail, x);
    if from.0.known() == Some(f64::NEG_INFINITY) {
        return at(Tail::Lower, to);
    } else if to.0.known() == Some(f64::INFINITY) {
        return at(Tail::Upper, from);
    }
    let (below, above) = (at(Tail::Lower, from), at(Tail::Upper, to));
    let is_low = below.less_than(above);
    let outer = is_low.branch(|| at(Tail::Lower, to), || at(Tail::Upper, from));
    let fall = (is_low.select(below, above) - outer).min(0.0);
    let difference = outer.equals(f64::NEG_INFINITY).select(outer, outer + fall.ln_1m_exp());
    if family.support().discrete || family.has_atoms() {
        return difference;
    }
    // Where the tails nearly cancel, three-point Gauss quadrature serves if its error is smaller.
    // The gap to the two-point rule bounds that error.
    let narrow = || {
        let width = to.0 - from.0;
        let height = |node: f64| family.log_density(from.0 + width * node);
        let centre = height(0.5);
        let pair = |node: f64| (height(node) - centre).exp() + (height(1.0 - node) - centre).exp();
        let relative = pair(0.5 - 0.15_f64.sqrt()) * (5.0 / 18.0) + 4.0 / 9.0;
        let (mean, error) = (centre + relative.ln(), (relative - pair(NODE) * 0.5).abs());
        let better = (error * -fall).less_than((-outer + 1.0) * 1e-15).and(error.less_than(1e-4));
        better.and(width.greater_than(0.0)).select(mean + width.ln(), difference)
    };
    fall.greater_than(-0.02).branch(narrow, || difference)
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
