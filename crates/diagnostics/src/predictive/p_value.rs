//! Where a value lies among its replicates.

use std::fmt;

use flujo_core::{Purpose, Seed};
use ndarray::{AsArray, Dimension};
use rand::RngExt;

use crate::{Undefined, input};

/// The shares of replicates below, at and above an observed value.
///
/// With counts, ties can be most of them, and then `P(rep ≤ obs)` and `P(rep < obs)` tell opposite
/// stories. So all three are kept.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PValue {
    /// `P(rep < obs)`.
    pub below: f64,
    /// `P(rep = obs)`.
    pub tied: f64,
    /// `P(rep > obs)`.
    pub above: f64,
}

impl PValue {
    /// Compares a value with its replicates.
    ///
    /// # Errors
    ///
    /// If there are no replicates, or a value is not finite.
    pub fn of<'a, D: Dimension>(
        observed: f64,
        replicates: impl AsArray<'a, f64, D>,
    ) -> Result<Self, Undefined> {
        input::setting("the observed value", observed, "finite", observed.is_finite())?;
        Ok(Self::counted(observed, &input::finite("replicates", replicates.into())?, 0.0))
    }

    /// Compares a value with replicates that have importance weights, which need not be normalised.
    ///
    /// # Errors
    ///
    /// As for [`PValue::of`], if the lengths differ, or if a log weight is NaN or +∞, or all are −∞.
    pub fn weighted<'a, 'b, D: Dimension, E: Dimension>(
        observed: f64,
        replicates: impl AsArray<'a, f64, D>,
        log_weights: impl AsArray<'b, f64, E>,
    ) -> Result<Self, Undefined> {
        input::setting("the observed value", observed, "finite", observed.is_finite())?;
        let replicates = input::finite("replicates", replicates.into())?;
        let log_weights: Vec<f64> = log_weights.into().iter().copied().collect();
        input::length("log weights", log_weights.len(), replicates.len())?;
        input::each("log_weights", &log_weights, "finite or −∞", |x| x < f64::INFINITY)?;
        let greatest = input::extremes(log_weights.iter().copied()).1;
        input::at_least("weights above 0", usize::from(greatest.is_finite()), 1)?;
        let weights = log_weights.iter().map(|log_weight| (log_weight - greatest).exp());
        Ok(Self::tally(observed, replicates.into_iter().zip(weights), 0.0))
    }

    /// Takes replicates within `tolerance` of the value for ties.
    pub(super) fn counted(observed: f64, replicates: &[f64], tolerance: f64) -> Self {
        Self::tally(observed, replicates.iter().map(|&replicate| (replicate, 1.0)), tolerance)
    }

    fn tally(observed: f64, weighted: impl Iterator<Item = (f64, f64)>, tolerance: f64) -> Self {
        let (low, high) = (observed - tolerance, observed + tolerance);
        let (mut below, mut tied, mut above) = (0.0, 0.0, 0.0);
        for (replicate, weight) in weighted {
            below += weight * f64::from(replicate < low);
            tied += weight * f64::from((low..=high).contains(&replicate));
            above += weight * f64::from(replicate > high);
        }
        let total = below + tied + above;
        Self { below: below / total, tied: tied / total, above: above / total }
    }

    /// `P(rep ≤ obs)`, the usual Bayesian p-value.
    pub fn at_most(&self) -> f64 {
        (self.below + self.tied).min(1.0)
    }

    /// `P(rep ≥ obs)`.
    pub fn at_least(&self) -> f64 {
        (self.above + self.tied).min(1.0)
    }

    /// The mid-p: `P(rep < obs) + P(rep = obs) / 2`.
    pub fn mid(&self) -> f64 {
        self.below + 0.5 * self.tied
    }

    /// Twice the lesser of `P(rep ≤ obs)` and `P(rep ≥ obs)`, up to 1. Ties never make it small.
    pub fn two_sided(&self) -> f64 {
        (2.0 * self.at_most().min(self.at_least())).min(1.0)
    }

    /// A uniform draw between `P(rep < obs)` and `P(rep ≤ obs)`: the randomised probability
    /// integral transform. Each observation has its own random stream.
    pub fn randomised(&self, seed: u64, observation: usize) -> f64 {
        if self.tied == 0.0 {
            return self.below;
        }
        let uniform: f64 = Seed(seed).stream(Purpose::Statistic, observation as u64).random();
        (self.below + uniform * self.tied).min(1.0)
    }
}

impl fmt::Display for PValue {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "P(replicated ≤ observed) = {:.3}", self.at_most())?;
        if self.tied > 0.0 {
            write!(out, ", of which {:.3} is ties (mid-p {:.3})", self.tied, self.mid())?;
        }
        Ok(())
    }
}
