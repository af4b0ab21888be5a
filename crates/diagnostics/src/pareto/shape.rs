//! The Pareto k, and what it says.

use std::fmt;

/// The shape k of a generalised Pareto distribution fitted to the largest importance ratios.
///
/// The ratios have about 1/k finite moments. Above [`ParetoK::threshold`], a few draws decide
/// every estimate, and its standard error is too small.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ParetoK {
    /// The fitted shape. It is infinite if the ratios span more than a float can.
    Fitted(f64),
    /// The largest ratios are all equal, so there is no tail, and plain weights are sound.
    NotNeeded,
    /// The tail has too few draws to be fitted, so nothing vouches for the weights.
    Unknown,
}

impl ParetoK {
    /// The greatest k at which this many draws are enough: `min(1 − 1 / log₁₀ S, 0.7)`.
    pub fn threshold(draws: usize) -> f64 {
        (1.0 - 1.0 / (draws.max(2) as f64).log10()).min(0.7)
    }

    /// The shape, if one was fitted.
    pub fn value(self) -> Option<f64> {
        match self {
            Self::Fitted(k) => Some(k),
            Self::NotNeeded | Self::Unknown => None,
        }
    }

    /// A number to sort or compare by: the shape, −∞ if none is needed, and ∞ if it is unknown.
    pub fn severity(self) -> f64 {
        match self {
            Self::Fitted(k) => k,
            Self::NotNeeded => f64::NEG_INFINITY,
            Self::Unknown => f64::INFINITY,
        }
    }

    /// Whether estimates from this many weighted draws can be trusted.
    pub fn is_reliable(self, draws: usize) -> bool {
        self.severity() <= Self::threshold(draws)
    }
}

impl fmt::Display for ParetoK {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Fitted(k) => write!(out, "{k:.*}", out.precision().unwrap_or(2)),
            Self::NotNeeded => out.write_str("not needed"),
            Self::Unknown => out.write_str("unknown"),
        }
    }
}
