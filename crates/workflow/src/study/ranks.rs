//! The result of a calibration: the ranks of the truth, and the verdict on them.

use std::fmt;

use flujo_core::{Seed, UnknownName};
use flujo_diagnostics::Uniformity;
use flujo_diagnostics::support::printable;

use crate::words::{names, table};

/// A calibration does not pass if more than this share of its fits fail.
const MOST_FAILED: f64 = 0.05;
/// A table or a figure shows this many quantities.
const SHOWN: usize = 12;

/// The ranks of the truth in many fits, and a test of their uniformity. It prints as a table.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Calibration {
    /// Every element that varies, and then the [log likelihood](Calibration::LOG_LIKELIHOOD).
    pub quantities: Vec<Ranks>,
    /// The number of simulations, those that failed included.
    pub simulations: usize,
    /// The simulations that gave no fit, by number, each with the reason.
    pub failures: Vec<(usize, String)>,
    /// The simulations whose fits were unreliable. Their ranks count like the others.
    pub unreliable: Vec<usize>,
    /// The greatest chance that an exact sampler does not pass.
    pub level: f64,
    /// The seed that reproduces it.
    pub seed: Seed,
}

/// Where the truth fell among the draws of one quantity.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Ranks {
    /// The element, named as in a summary.
    pub name: String,
    /// For each fit, the rank as a share from 0 to 1. The draws are thinned to their ESS, and the
    /// share is drawn evenly within the rank and its ties, so that it is uniform for an exact sampler.
    pub shares: Vec<f64>,
    /// The test of these alone.
    pub uniformity: Uniformity,
}

impl Ranks {
    /// What is wrong with the posteriors, if the ranks are not uniform.
    fn reading(&self) -> &'static str {
        let mean = |of: fn(f64) -> f64| {
            self.shares.iter().map(|&share| of(share - 0.5)).sum::<f64>() / self.shares.len() as f64
        };
        // Each is in standard deviations of its own term under uniform ranks.
        let shift = mean(|x| x) * 12_f64.sqrt();
        let spread = mean(|x| x * x - 1.0 / 12.0) * 180_f64.sqrt();
        match (shift.abs() > 0.7 * spread.abs(), shift > 0.0, spread > 0.0) {
            (true, true, _) => "the draws are too low",
            (true, false, _) => "the draws are too high",
            (false, _, true) => "the draws are too narrow",
            (false, _, false) => "the draws are too wide",
        }
    }
}

impl Calibration {
    /// The name of the quantity that is the joint log likelihood of the simulated data.
    pub const LOG_LIKELIHOOD: &'static str = "log likelihood";

    /// Whether no quantity is [miscalibrated](Calibration::miscalibrated), and at most 5% of the
    /// fits failed.
    pub fn passes(&self) -> bool {
        self.miscalibrated().next().is_none() && !self.has_too_many_failures()
    }

    /// The least p-value times the number of quantities, which allows for testing them all.
    pub fn p_value(&self) -> f64 {
        self.quantities.iter().map(|ranks| self.adjusted(ranks)).fold(1.0, f64::min)
    }

    /// The quantities whose ranks are not uniform, at the family-wise level.
    pub fn miscalibrated(&self) -> impl Iterator<Item = &Ranks> {
        self.quantities.iter().filter(|ranks| self.adjusted(ranks) < self.level)
    }

    /// The ranks of one quantity.
    ///
    /// # Errors
    ///
    /// If there is none of that name.
    pub fn ranks(&self, name: &str) -> Result<&Ranks, UnknownName> {
        let known = self.quantities.iter().map(|ranks| &ranks.name);
        let found = self.quantities.iter().find(|ranks| ranks.name == name);
        found.ok_or_else(|| UnknownName::new("quantity", name, known))
    }

    /// The quantities that are shown, the worst first.
    pub(crate) fn worst(&self) -> Vec<&Ranks> {
        let mut worst: Vec<_> = self.quantities.iter().collect();
        worst.sort_by(|a, b| a.uniformity.p_value.total_cmp(&b.uniformity.p_value));
        worst.truncate(SHOWN);
        worst
    }

    fn adjusted(&self, ranks: &Ranks) -> f64 {
        ranks.uniformity.p_value * self.quantities.len() as f64
    }

    fn has_too_many_failures(&self) -> bool {
        self.failures.len() as f64 > MOST_FAILED * self.simulations as f64
    }
}

impl fmt::Display for Calibration {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.worst().into_iter().map(|ranks| {
            let p = ranks.uniformity.p_value;
            let shown = if p < 0.001 { format!("{p:.0e}") } else { format!("{p:.3}") };
            let reading = if self.adjusted(ranks) < self.level { ranks.reading() } else { "" };
            [ranks.name.clone(), shown, reading.to_owned()]
        });
        table(out, ["", "p-value", ""], rows)?;
        if let more @ 1.. = self.quantities.len().saturating_sub(SHOWN) {
            writeln!(out, "and {more} more, with higher p-values")?;
        }
        let wrong: Vec<_> = self.miscalibrated().map(|ranks| printable(&ranks.name)).collect();
        let verdict = match (&wrong[..], self.has_too_many_failures()) {
            ([], false) => "Calibrated: all ranks pass as uniform".to_owned(),
            ([], true) => "NOT CALIBRATED: too many fits failed".to_owned(),
            _ => format!("NOT CALIBRATED: the ranks of {} are not uniform", names(&wrong)),
        };
        let Self { simulations, level, .. } = self;
        write!(
            out,
            "\n{verdict}, in {simulations} simulations at a family-wise level of {level}."
        )?;
        if !self.unreliable.is_empty() {
            write!(out, "\nUnreliable fits, whose ranks count: {}.", self.unreliable.len())?;
        }
        self.failures.first().map_or(Ok(()), |(index, error)| {
            write!(out, "\nFailed fits: {}. Simulation {index}: {error}.", self.failures.len())
        })
    }
}
