//! How much of the posterior lies where a chain has been.
//!
//! A mode's log mass is its mean log density plus its entropy. Up to a constant, the entropy is at
//! most Σ ln sd(x), that of independent normals, and at least −Σ ln sd(∇), by Stam's inequality.
//! Height alone would not do: the neck of a funnel is high, and holds almost nothing.

use serde::{Deserialize, Serialize};

use super::agreement::Moments;
use super::history::History;
use crate::space::Space;

/// A region with e⁻¹⁰ of another's mass deserves less than one draw in 20,000.
const NEGLIGIBLE: f64 = 10.0;

/// Bounds on the log mass around a chain's recent draws.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Region {
    /// The mean log density.
    height: f64,
    pub least_mass: f64,
    most_mass: f64,
    /// The gap that counts as proof, in height or in mass.
    margin: f64,
    /// Whether the log density has stopped rising.
    pub is_level: bool,
}

impl Region {
    /// The metric's `scale` stands in for the spread of a chain that has hardly moved.
    pub(super) fn new(history: &History, scale: &[f64], space: &Space<'_>) -> Self {
        let dimension = scale.len();
        let Moments { means, variances } = history.moments();
        let (positions, gradients) = (&variances[..dimension], &variances[dimension + 1..]);
        let narrow = positions.iter().zip(gradients).map(|(x, slope)| x.min(slope.recip()).ln());
        let wide = positions.iter().zip(scale).map(|(x, scale)| x.max(scale * scale).ln());
        let whole_numbers: f64 = space.integers.iter().map(|range| range.count().ln()).sum();
        let (height, spread) = (means[dimension], log_density_spread(dimension));
        let [before, after] = history.halves().map(|half| half.means[dimension]);
        Self {
            height,
            least_mass: height + 0.5 * narrow.sum::<f64>(),
            most_mass: height + 0.5 * wide.sum::<f64>() + whole_numbers,
            margin: NEGLIGIBLE + 2.0 * spread,
            is_level: after < before + spread + 1.0,
        }
    }

    pub(super) fn is_far_below(&self, log_density: f64) -> bool {
        self.height + self.margin < log_density
    }

    /// Whether it is far lower than `other`, and far lighter even with every doubt in its favour.
    pub(super) fn is_negligible_beside(&self, other: &Self) -> bool {
        self.is_far_below(other.height) && self.most_mass + self.margin < other.least_mass
    }
}

/// The standard deviation of the log density of a normal posterior.
pub(super) fn log_density_spread(dimension: usize) -> f64 {
    (0.5 * dimension as f64).sqrt()
}
