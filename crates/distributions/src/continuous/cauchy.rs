//! The Cauchy distribution and its positive half.

use std::f64::consts::{FRAC_1_PI, FRAC_2_PI, FRAC_PI_2, LN_2, PI};

use crate::macros::{closed_forms, family};
use crate::terms::{LN_PI, ln_1p_wide, within};
use crate::{Cumulative, Density, Real, Support, Tail, Unavailable, Univariate};

const HEAVY: &str = "its tails are too heavy; use the median and quantiles";

/// ln(1 + (distance / scale)²).
#[inline(always)]
fn ln_kernel<R: Real>(distance: R, scale: R) -> R {
    ln_1p_wide((distance / scale).square(), || (distance.abs().ln() - scale.ln()) * 2.0)
}

/// ln atan(small / large), even if the ratio underflows.
#[inline]
fn ln_angle<R: Real>(small: R, large: R) -> R {
    let ratio = small / large;
    ratio.less_than(1e-9).branch(|| small.ln() - large.ln(), || ratio.atan().ln())
}

family! {
    /// The Cauchy distribution, with median `location` and quartiles one `scale` either side.
    Cauchy(location: finite, scale: positive)
}

impl<R: Real> Density<R> for Cauchy<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        -ln_kernel(x - self.location, self.scale) - (self.scale.ln() + LN_PI)
    }

    fn support(&self) -> Support<R> {
        Support::real()
    }

    fn location_scale(&self) -> Option<(R, R)> {
        Some((self.location, self.scale * std::f64::consts::SQRT_2))
    }
}

impl<R: Real> Cumulative<R> for Cauchy<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        let distance = tail.reflect(x - self.location);
        distance.abs().at_most(self.scale).branch(
            || ((distance / self.scale).atan() * FRAC_1_PI + 0.5).ln(),
            || {
                distance.less_than(0.0).branch(
                    || ln_angle(self.scale, -distance) - LN_PI,
                    || ((self.scale / distance).atan() * -FRAC_1_PI).ln_1p(),
                )
            },
        )
    }

    #[inline]
    fn cdf(&self, x: R) -> R {
        let z = (x - self.location) / self.scale;
        let far = z.less_than(-1.0);
        far.select(-z.recip(), z).atan() * FRAC_1_PI + far.select(0.0, 0.5)
    }
}

impl Univariate for Cauchy {
    closed_forms! {
        { location, scale }
        mean() = Err(Unavailable::absent::<Self>("mean", HEAVY))?;
        variance() = Err(Unavailable::absent::<Self>("variance", HEAVY))?;
        mode() = location;
        entropy() = scale.ln() + LN_PI + 2.0 * LN_2;
        invert_cdf(below, above) = if below.min(above) > 0.25 {
            location + scale * (PI * (below - 0.5)).tan()
        } else {
            location + scale.copysign(below - above) / (PI * below.min(above)).tan()
        };
    }
}

family! {
    /// The absolute value of a Cauchy variable about 0. Its median is `scale`.
    HalfCauchy(scale: positive)
}

impl<R: Real> Density<R> for HalfCauchy<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        within(x, x.at_least(0.0), || {
            -ln_kernel(x, self.scale) - (self.scale.ln() + (LN_PI - LN_2))
        })
    }

    fn support(&self) -> Support<R> {
        Support::positive()
    }
}

impl<R: Real> Cumulative<R> for HalfCauchy<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        let (opposite, adjacent) = tail.pick((x, self.scale), (self.scale, x));
        opposite.less_than(adjacent).branch(
            || ln_angle(opposite, adjacent) + (LN_2 - LN_PI),
            || ((adjacent / opposite).atan() * -FRAC_2_PI).ln_1p(),
        )
    }
}

impl Univariate for HalfCauchy {
    closed_forms! {
        { scale }
        mean() = Err(Unavailable::absent::<Self>("mean", HEAVY))?;
        variance() = Err(Unavailable::absent::<Self>("variance", HEAVY))?;
        mode() = 0.0;
        entropy() = scale.ln() + LN_PI + LN_2;
        invert_cdf(below, above) = if below <= above {
            scale * (FRAC_PI_2 * below).tan()
        } else {
            scale / (FRAC_PI_2 * above).tan()
        };
    }
}
