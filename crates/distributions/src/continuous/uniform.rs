//! Densities made of straight lines.

use crate::macros::{closed_forms, family};
use crate::terms::{is_between, ln_share, within};
use crate::{Cumulative, Density, Real, Requirement, Support, Tail, Unavailable, Univariate};

family! {
    /// The uniform distribution from `lower` to `upper`.
    Uniform(lower: finite, upper: finite) requires(Requirement::upper_bound(lower, upper))
}

impl<R: Real> Density<R> for Uniform<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        within(x, is_between(x, self.lower, self.upper), || -(self.upper - self.lower).ln())
    }

    fn support(&self) -> Support<R> {
        Support::continuous(self.lower, self.upper)
    }
}

impl<R: Real> Cumulative<R> for Uniform<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        let width = self.upper - self.lower;
        let (below, above) = ((x - self.lower) / width, (self.upper - x) / width);
        ln_share(tail.pick(below, above), tail.pick(above, below))
    }

    #[inline]
    fn cdf(&self, x: R) -> R {
        ((x - self.lower) / (self.upper - self.lower)).max(0.0).min(1.0)
    }
}

impl Univariate for Uniform {
    closed_forms! {
        { lower, upper }
        mean() = lower.midpoint(upper);
        variance() = (upper - lower).square() / 12.0;
        mode() = Err(Unavailable::absent::<Self>("mode", "its density is level"))?;
        entropy() = (upper - lower).ln();
        invert_cdf(below, above) = if below <= above {
            lower + below * (upper - lower)
        } else {
            upper - above * (upper - lower)
        };
    }
}

family! {
    /// The triangular distribution from `lower` to `upper`, with its mode at `peak`.
    Triangular(lower: finite, upper: finite, peak: finite)
    requires(
        Requirement::upper_bound(lower, upper),
        Requirement {
            parameter: "peak",
            value: peak,
            holds: is_between(peak, lower, upper),
            expected: "from `lower` to `upper`",
        }
    )
}

impl<R: Real> Density<R> for Triangular<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        let Self { lower, upper, peak } = *self;
        within(x, is_between(x, lower, upper), || {
            let rising = x.less_than(peak).or(peak.equals(upper));
            let height = rising.select((x - lower) / (peak - lower), (upper - x) / (upper - peak));
            height.ln() - ((upper - lower) * 0.5).ln()
        })
    }

    fn support(&self) -> Support<R> {
        Support::continuous(self.lower, self.upper)
    }
}

impl<R: Real> Cumulative<R> for Triangular<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        let Self { lower, upper, peak } = *self;
        let width = upper - lower;
        // From one end, x is at `near` and the peak at `run`, which is `gap` past x and `rest`
        // short of the other end.
        let side = |outer: bool, near: R, run: R, gap: R, rest: R| {
            let corner = near / width * (near / run);
            let remainder = (rest + gap * (near / run + 1.0)) / width;
            if outer {
                let ln_corner = || (near / width).ln() + (near / run).ln();
                corner.less_than(0.5).branch(ln_corner, || (-remainder).ln_1p())
            } else {
                ln_share(remainder, corner)
            }
        };
        x.less_than(peak).branch(
            || side(tail == Tail::Lower, x - lower, peak - lower, peak - x, upper - peak),
            || side(tail == Tail::Upper, upper - x, upper - peak, x - peak, peak - lower),
        )
    }
}

impl Univariate for Triangular {
    closed_forms! {
        { lower, upper, peak }
        mean() = peak + ((lower - peak) + (upper - peak)) / 3.0;
        variance() = ((upper - lower).square() - (peak - lower) * (upper - peak)) / 18.0;
        mode() = peak;
        entropy() = 0.5 + (0.5 * (upper - lower)).ln();
        invert_cdf(below, above) = {
            let width = upper - lower;
            let (rise, fall) = ((peak - lower) / width, (upper - peak) / width);
            // The shares of the width on either side of the quantile, by 1 − √u = (1 − u) / (1 + √u).
            let (left, right) = if below * fall < above * rise {
                let left = below.sqrt() * rise.sqrt();
                (left, (above + below * fall) / (1.0 + left))
            } else {
                let right = above.sqrt() * fall.sqrt();
                ((below + above * rise) / (1.0 + right), right)
            };
            if left <= right { lower + left * width } else { upper - right * width }
        };
    }
}
