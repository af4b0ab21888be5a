//! An independence Metropolis step for a whole number, from a table of its likely values.
//!
//! A few times in warm-up, a *survey* evaluates the conditional density at every value. The mean
//! of those densities estimates the marginal one, narrow and distant modes included.

use flujo_core::Stream;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::conditional::Conditional;

/// In a range longer than the table, a survey turns back once the log density falls this far.
const DEEPEST_VALLEY: f64 = 200.0;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Table {
    /// The value of the first entry.
    first: f64,
    /// The weighted sum of the surveys' probabilities.
    masses: Vec<f64>,
    /// Running sums of the proposal's weights. These are √mass, so its tails are the heavier.
    cumulative: Vec<f64>,
}

impl Table {
    /// A table of `length` values from `first` up, which proposes nothing before a survey.
    pub(super) fn new(first: f64, length: usize) -> Self {
        Self { first, masses: vec![0.0; length], cumulative: vec![0.0; length] }
    }

    fn index_of(&self, value: f64) -> Option<usize> {
        let offset = value - self.first;
        (0.0..self.masses.len() as f64).contains(&offset).then_some(offset as usize)
    }

    /// Adds the conditional distribution to the table with this weight, and draws from it.
    pub(super) fn survey(
        &mut self,
        conditional: &mut Conditional<'_>,
        weight: f64,
        stream: &mut Stream,
    ) {
        let (range, length) = (conditional.range, self.masses.len());
        let is_whole = range.count() <= length as f64;
        let is_central = |index: &usize| (length / 8..length - length / 8).contains(index);
        if self.index_of(conditional.value).filter(is_central).is_none() {
            let centred = conditional.value - (length / 2) as f64;
            let first = centred.clamp(range.lower, range.upper - (length - 1) as f64);
            if std::mem::replace(&mut self.first, first) != first {
                self.masses.fill(0.0);
            }
        }

        let (first, log_densities) = (self.first, &mut self.cumulative);
        log_densities.fill(f64::NEG_INFINITY);
        let floor = conditional.log_density - DEEPEST_VALLEY;
        let here = (conditional.value - first) as usize;
        let mut goes_on = |index: usize| {
            log_densities[index] = conditional.at(first + index as f64);
            is_whole || log_densities[index] > floor
        };
        (here..length).all(&mut goes_on);
        (0..here).rev().all(&mut goes_on);

        let log_total = conditional.draw(first, log_densities, stream);
        let mut sum = 0.0;
        for (mass, entry) in self.masses.iter_mut().zip(log_densities) {
            *mass += weight * (*entry - log_total).exp();
            sum += mass.sqrt();
            *entry = sum;
        }
    }

    pub(super) fn step(&self, conditional: &mut Conditional<'_>, stream: &mut Stream) {
        // As differences, which are what the search below goes by.
        let weight = |index: usize| {
            self.cumulative[index] - index.checked_sub(1).map_or(0.0, |last| self.cumulative[last])
        };
        // A value that is never proposed cannot be left by this step either.
        let Some(back) = self.index_of(conditional.value).map(weight).filter(|&back| back > 0.0)
        else {
            return;
        };
        let threshold = stream.random::<f64>() * self.cumulative[self.cumulative.len() - 1];
        let index = self.cumulative.partition_point(|&sum| sum <= threshold);
        conditional.consider(self.first + index as f64, back / weight(index), stream);
    }
}
