//! The Gumbel distribution, and the logistic, which is the difference of two Gumbel variables.

use std::f64::consts::PI;

use crate::macros::{closed_forms, family};
use crate::terms::{EULER, hazard_tail, ln_share, within};
use crate::{Cumulative, Density, Real, Support, Tail, Univariate};

family! {
    /// The logistic distribution, whose CDF is the sigmoid of (x − `mu`) / `scale`.
    Logistic(mu: finite, scale: positive)
}

impl<R: Real> Density<R> for Logistic<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        let fall = -((x - self.mu) / self.scale).abs();
        fall - fall.exp().ln_1p() * 2.0 - self.scale.ln()
    }

    fn support(&self) -> Support<R> {
        Support::real()
    }

    fn location_scale(&self) -> Option<(R, R)> {
        Some((self.mu, self.scale * 3f64.sqrt()))
    }
}

impl<R: Real> Cumulative<R> for Logistic<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        -tail.reflect((self.mu - x) / self.scale).softplus()
    }

    #[inline]
    fn cdf(&self, x: R) -> R {
        ((x - self.mu) / self.scale).sigmoid()
    }
}

impl Univariate for Logistic {
    closed_forms! {
        { mu, scale }
        mean() = mu;
        variance() = (scale * PI).square() / 3.0;
        mode() = mu;
        entropy() = scale.ln() + 2.0;
        invert_cdf(below, above) = mu + scale * (below / above).ln();
    }
}

family! {
    /// The Gumbel distribution of maxima, whose CDF is exp(−exp(−(x − `mu`) / `scale`)).
    Gumbel(mu: finite, scale: positive)
}

impl<R: Real> Density<R> for Gumbel<R> {
    #[inline]
    fn log_density(&self, x: R) -> R {
        within(x, x.greater_than(f64::NEG_INFINITY), || {
            let fall = (self.mu - x) / self.scale;
            fall - fall.exp() - self.scale.ln()
        })
    }

    fn support(&self) -> Support<R> {
        Support::real()
    }

    fn location_scale(&self) -> Option<(R, R)> {
        Some((self.mu, self.scale))
    }
}

impl<R: Real> Cumulative<R> for Gumbel<R> {
    #[inline]
    fn log_tail_inside(&self, tail: Tail, x: R) -> R {
        let fall = (self.mu - x) / self.scale;
        hazard_tail(tail.opposite(), fall.exp(), || fall)
    }

    #[inline]
    fn cdf(&self, x: R) -> R {
        (-((self.mu - x) / self.scale).exp()).exp()
    }
}

impl Univariate for Gumbel {
    closed_forms! {
        { mu, scale }
        mean() = mu + scale * EULER;
        variance() = (scale * PI).square() / 6.0;
        mode() = mu;
        entropy() = scale.ln() + EULER + 1.0;
        invert_cdf(below, above) = mu - scale * (-ln_share(below, above)).ln();
    }
}
