//! What a search needs of a distribution, with its type erased.

use flujo_math::{Real, integrate, normal_quantile_from_ln};

use super::Moment;
use crate::{Cumulative, Support, Tail, Tails, Univariate};

/// A quantity that does not exist is NaN here, which a search steers clear of.
pub(super) trait Member: Tails {
    fn entropy(&self) -> f64;
    fn quantile(&self, p: f64) -> f64;
    /// This distribution's own moment of the same kind.
    fn moment(&self, kind: Moment) -> f64;
    /// The log odds of a value from `lower` to `upper`.
    fn log_odds(&self, lower: f64, upper: f64) -> f64;
}

impl<D: Univariate + Cumulative<f64>> Member for D {
    fn entropy(&self) -> f64 {
        Univariate::entropy(self).unwrap_or(f64::NAN)
    }

    fn quantile(&self, p: f64) -> f64 {
        Univariate::quantile(self, p).unwrap_or(f64::NAN)
    }

    fn moment(&self, kind: Moment) -> f64 {
        let standardised = |power: i32| {
            let (mean, sd) = (self.mean()?, self.sd()?);
            self.expectation(|x| ((x - mean) / sd).powi(power))
        };
        match kind {
            Moment::Mean(_) => self.mean(),
            Moment::Sd(_) => self.sd(),
            Moment::Skewness(_) => standardised(3),
            Moment::ExcessKurtosis(_) => standardised(4).map(|kurtosis| kurtosis - 3.0),
        }
        .unwrap_or(f64::NAN)
    }

    fn log_odds(&self, lower: f64, upper: f64) -> f64 {
        let outside = self.log_tail_before(Tail::Lower, lower).ln_add_exp(self.log_sf(upper));
        let inside =
            if outside < -0.01 { outside.ln_1m_exp() } else { self.log_mass_between(lower, upper) };
        inside - outside
    }
}

impl dyn Member + '_ {
    /// The normal score Φ⁻¹(F(x)). A count's mass is spread evenly to ½ on either side of it, which
    /// makes the score continuous.
    pub(super) fn score(&self, x: f64) -> f64 {
        let log_tail = |tail: Tail| {
            if !self.extent().discrete {
                return self.log_beyond(tail, x);
            }
            let count = x.round();
            let share = 0.5 + tail.pick(x - count, count - x);
            let beyond = self.log_beyond(tail, tail.pick(count - 1.0, count));
            beyond.ln_add_exp(share.ln() + self.log_at(count))
        };
        match log_tail(Tail::Lower) {
            below if below < -1e-3 => normal_quantile_from_ln(below),
            _ => -normal_quantile_from_ln(log_tail(Tail::Upper)),
        }
    }
}

/// A light-tailed density whose expected values are integrals over its values. The default
/// integrates over the quantiles, which is far slower where each of them takes a search.
pub(super) struct OverValues(pub Box<dyn Member>);

impl OverValues {
    /// E[`function`(Z, ln p(Z))] for Z = (X − `centre`) / `scale`.
    fn expectation(&self, centre: f64, scale: f64, function: impl Fn(f64, f64) -> f64) -> f64 {
        let (Support { lower, upper, .. }, ln_scale) = (self.extent(), scale.ln());
        let term = |z: f64| {
            let log_density = self.log_at(centre + scale * z) + ln_scale;
            log_density.exp().times_or_zero(function(z, log_density))
        };
        let points =
            [((lower - centre) / scale).min(-1.0), -1.0, 1.0, ((upper - centre) / scale).max(1.0)];
        integrate(term, &points, 1e-10).unwrap_or(f64::NAN)
    }

    /// The middle and half the width of nearly all the mass. A steep edge lies at one end of that.
    fn bulk(&self) -> (f64, f64) {
        let (low, high) = (self.quantile(1e-6), self.quantile(1.0 - 1e-6));
        (low.midpoint(high), 0.5 * (high - low))
    }
}

impl Tails for OverValues {
    fn log_beyond(&self, tail: Tail, x: f64) -> f64 {
        self.0.log_beyond(tail, x)
    }

    fn log_at(&self, x: f64) -> f64 {
        self.0.log_at(x)
    }

    fn extent(&self) -> Support<f64> {
        self.0.extent()
    }
}

impl Member for OverValues {
    fn entropy(&self) -> f64 {
        let (centre, scale) = self.bulk();
        scale.ln() - self.expectation(centre, scale, |_, log_density| log_density)
    }

    fn quantile(&self, p: f64) -> f64 {
        self.0.quantile(p)
    }

    fn moment(&self, kind: Moment) -> f64 {
        let (centre, scale) = self.bulk();
        let mean = self.expectation(centre, scale, |z, _| z);
        let central = |power: i32| self.expectation(centre, scale, |z, _| (z - mean).powi(power));
        match kind {
            Moment::Mean(_) => centre + scale * mean,
            Moment::Sd(_) => scale * central(2).sqrt(),
            Moment::Skewness(_) => central(3) / central(2).powf(1.5),
            Moment::ExcessKurtosis(_) => central(4) / central(2).square() - 3.0,
        }
    }

    fn log_odds(&self, lower: f64, upper: f64) -> f64 {
        self.0.log_odds(lower, upper)
    }
}
