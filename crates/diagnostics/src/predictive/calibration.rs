//! Whether events happen as often as they are predicted to.

use super::{Predictive, is_binary};
use crate::order::Order;
use crate::{Band, Undefined, input};

/// The most points of a curve.
const MOST_POINTS: usize = 512;

/// The frequency of an event against its predicted probability, which should be the diagonal.
///
/// The frequency is an isotonic regression, so there are no bins to choose: Dimitriadis, Gneiting
/// and Jordan (2021), "Stable reliability diagrams for probabilistic classifiers".
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CalibrationCurve {
    /// The distinct predicted probabilities in increasing order, thinned evenly to at most 512.
    pub predicted: Vec<f64>,
    /// The frequency of the event at each.
    pub observed: Vec<f64>,
    /// The equal-tailed interval, at each, of the same curve for the replicated data sets.
    pub band: Band,
}

impl Predictive<'_> {
    /// The calibration of 0/1 data, with each probability taken as the mean of the replicates.
    ///
    /// # Errors
    ///
    /// If a value is not 0 or 1, or the mass of the band is not in (0, 1].
    pub fn calibration(&self, mass: f64) -> Result<CalibrationCurve, Undefined> {
        self.require("0 or 1", is_binary)?;
        // A plain sum is exact, so equal shares tie.
        let share =
            |_, replicates: &[f64]| replicates.iter().sum::<f64>() / replicates.len() as f64;
        self.calibration_of(&self.0.map_columns(share), mass)
    }

    /// The calibration of given probabilities, such as those of leave-one-out.
    ///
    /// # Errors
    ///
    /// As for [`Predictive::calibration`], or unless each observation has one probability.
    pub fn calibration_of(
        &self,
        probabilities: &[f64],
        mass: f64,
    ) -> Result<CalibrationCurve, Undefined> {
        self.require("0 or 1", is_binary)?;
        input::length("probabilities", probabilities.len(), self.0.observed.len())?;
        input::probabilities("probabilities", probabilities)?;
        let order = Order::new(probabilities);
        let levels: Vec<&[(f64, usize)]> = order.ties().map(|(_, tied)| tied).collect();
        let count = levels.len().min(MOST_POINTS);
        let shown = || (0..count).map(|point| point * (levels.len() - 1) / (count - 1).max(1));
        let curve = |data: &[f64]| {
            let pool = |tied: &&[(f64, usize)]| {
                (tied.iter().map(|&(_, place)| data[place]).sum(), tied.len() as f64)
            };
            let fitted = isotonic(levels.iter().map(pool));
            shown().map(|level| fitted[level]).collect()
        };
        Ok(CalibrationCurve {
            predicted: shown().map(|level| levels[level][0].0).collect(),
            band: self.curves(count, curve)?.equal_tailed(mass)?,
            observed: curve(&self.0.observed),
        })
    }
}

/// The least-squares fit that never falls, to groups given by their sums and sizes. Neighbours
/// that are out of order are pooled until none is.
fn isotonic(groups: impl Iterator<Item = (f64, f64)>) -> Vec<f64> {
    let mut pools: Vec<(f64, f64, usize)> = Vec::new();
    for (mut sum, mut size) in groups {
        let mut length = 1;
        while let Some(last) = pools.pop_if(|last| last.0 * size >= sum * last.1) {
            (sum, size, length) = (sum + last.0, size + last.1, length + last.2);
        }
        pools.push((sum, size, length));
    }
    pools
        .into_iter()
        .flat_map(|(sum, size, length)| std::iter::repeat_n(sum / size, length))
        .collect()
}
