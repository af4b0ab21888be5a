//! Whether a fit finds the values that its data were simulated from.

use std::fmt;

use flujo_core::{Data, Sampler, Seed, UnknownName};
use flujo_diagnostics::Interval;
use flujo_model::Model;

use super::Trial;
use crate::Fit;
use crate::error::Result;
use crate::words::{number, table};

/// A fit to simulated data beside the truth, from [`FitModel::recover`](crate::FitModel::recover).
/// It prints as a table.
///
/// ```
/// # use flujo_core::Data;
/// # use flujo_distributions::Normal;
/// # use flujo_samplers::Nuts;
/// # use flujo_workflow::FitModel;
/// let model = flujo_model::Model::build(|m| {
///     m.observe("y", Normal::new(m.param("mu", Normal::new(0.0, 10.0)), 1.0), [0.0; 100]);
/// })?;
/// let recovery = model.recover(Data::new().with("mu", 3.0), Nuts::default(), 1)?;
/// assert!((recovery.row("mu")?.mean - 3.0).abs() < 0.4);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Recovery {
    /// One for each element that varies, in the order of the summary.
    pub rows: Vec<Recovered>,
    /// The fit, whose model holds the simulated outcomes.
    pub fit: Fit,
}

/// One row of a [`Recovery`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Recovered {
    /// The element, named as in a summary.
    pub name: String,
    /// The value that the data were simulated from.
    pub truth: f64,
    /// The posterior mean.
    pub mean: f64,
    /// The posterior standard deviation.
    pub sd: f64,
    /// The 94% highest-density interval.
    pub hdi: Interval,
}

impl Recovered {
    /// How many standard deviations the mean lies above the truth.
    pub fn z_score(&self) -> f64 {
        if self.mean == self.truth { 0.0 } else { (self.mean - self.truth) / self.sd }
    }

    /// Whether the interval holds the truth.
    pub fn is_covered(&self) -> bool {
        (self.hdi.lower..=self.hdi.upper).contains(&self.truth)
    }
}

impl Recovery {
    /// The row of a scalar or of one element.
    ///
    /// # Errors
    ///
    /// If there is none.
    pub fn row(&self, name: &str) -> Result<&Recovered, UnknownName> {
        let unknown = || UnknownName::new("element", name, self.rows.iter().map(|row| &row.name));
        self.rows.iter().find(|row| row.name == name).ok_or_else(unknown)
    }
}

pub(crate) fn recover(
    model: &Model,
    truth: Data,
    sampler: &dyn Sampler,
    seed: Seed,
) -> Result<Recovery> {
    let trial = Trial::run([model; 2], truth, sampler, (seed, 0))?;
    let summary = trial.fit.summary();
    let rows = trial.pairs(&summary).into_iter().filter_map(|(element, truth)| {
        let row = element.row;
        let (mean, sd, hdi) = (row.mean.ok()?, row.sd.ok()?, row.hdi.ok()?);
        let is_fixed = sd == 0.0 && row.role != flujo_core::Role::Discrete;
        (!is_fixed).then(|| Recovered { name: row.name.clone(), truth, mean, sd, hdi })
    });
    Ok(Recovery { rows: rows.collect(), fit: trial.fit })
}

impl fmt::Display for Recovery {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let rows = self.rows.iter().map(|row| {
            let [truth, mean, sd, lower, upper] =
                [row.truth, row.mean, row.sd, row.hdi.lower, row.hdi.upper]
                    .map(|x| number(x, row.sd));
            let (z, mark) = (row.z_score(), if row.is_covered() { "" } else { "missed" });
            [row.name.clone(), truth, mean, sd, lower, upper, format!("{z:.1}"), mark.to_owned()]
        });
        table(out, ["", "truth", "mean", "sd", "HDI from", "to", "z", ""], rows)?;
        let covered = self.rows.iter().filter(|row| row.is_covered()).count();
        write!(out, "\n{covered} of {} intervals hold the truth; 94% should.", self.rows.len())?;
        match self.fit.diagnosis() {
            diagnosis if diagnosis.findings().is_empty() => Ok(()),
            diagnosis => write!(out, "\n{diagnosis}"),
        }
    }
}
