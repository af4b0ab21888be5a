//! Each row's predictive distribution given all the others: LOO-PIT, and LOO predictions.

use std::collections::BTreeSet;

use flujo_core::{Purpose, Seed, run_jobs};
use flujo_diagnostics::ParetoK;
use flujo_model_comparison::{LooPit, LooPrediction, Psis};
use ndarray::Array3;
use rand::RngExt;

use super::rows::{Rows, simulate};
use super::{Loo, Result, refuse};
use crate::Fit;

/// Rows are taken in windows of about this many replicates.
const MOST_VALUES: usize = 12_000_000;

impl Fit {
    /// Where each value of an observed variable lies in its distribution given the other rows,
    /// randomised over ties. The values are uniform if the model is calibrated.
    ///
    /// Up to 20 rows whose Pareto k is too high get a fit of their own. Any that are left keep it.
    ///
    /// # Errors
    ///
    /// As [`Fit::loo`], or if the variable is multivariate or cannot be simulated.
    pub fn loo_pit(&self, outcome: &str) -> Result<Vec<LooPit>> {
        let summarise = |window: Window<'_>| {
            let Window { psis, log_likelihood, replicates, observed, seed } = window;
            Ok(psis.pit(&log_likelihood, &replicates, observed, seed)?)
        };
        self.rows(Some(outcome))?.left_out(&summarise, |pit| pit.k)
    }

    /// The mean, standard deviation and quantiles of each value of an observed variable, given the
    /// other rows. It is repaired as [`Fit::loo_pit`] is.
    ///
    /// # Errors
    ///
    /// As [`Fit::loo_pit`], or if a probability is not from 0 to 1.
    pub fn loo_predictions(&self, outcome: &str, quantiles: &[f64]) -> Result<Vec<LooPrediction>> {
        let summarise = |window: Window<'_>| {
            Ok(window.psis.predict(&window.log_likelihood, &window.replicates, quantiles)?)
        };
        self.rows(Some(outcome))?.left_out(&summarise, |prediction| prediction.k)
    }
}

/// Some rows, with their draws as chain × draw × row.
struct Window<'r> {
    psis: Psis,
    log_likelihood: Array3<f64>,
    replicates: Array3<f64>,
    observed: &'r [f64],
    seed: Seed,
}

impl Rows<'_> {
    fn left_out<T: Send>(
        &self,
        summarise: &(dyn Fn(Window<'_>) -> Result<Vec<T>> + Sync),
        k: impl Fn(&T) -> ParetoK,
    ) -> Result<Vec<T>> {
        let (outcome, draws) = (&self.outcomes[0], self.fit.draw_count());
        if outcome.values.len() != outcome.rows() {
            let problem = format!("`{}` is multivariate, so its rows have no rank", outcome.name);
            return refuse(problem, "use `predictive_check`, or observe its parts one by one");
        }
        let (mut summaries, size) = (Vec::new(), (MOST_VALUES / draws.max(1)).max(1));
        for start in (0..self.count()).step_by(size) {
            let end = self.count().min(start + size);
            let log_likelihood = self.log_likelihood.block(self.first + start..self.first + end)?;
            summaries.extend(summarise(self.window(self.fit, start, log_likelihood)?)?);
        }

        let mut doubtful = Vec::from_iter(0..self.count());
        doubtful.retain(|&row| !k(&summaries[row]).is_reliable(draws));
        doubtful
            .sort_by(|&a, &b| k(&summaries[b]).severity().total_cmp(&k(&summaries[a]).severity()));
        let hidden = BTreeSet::from_iter([self.at_a_bound()?, self.decisive()?].concat());
        doubtful.retain(|row| !hidden.contains(row));
        let mut doubtful = Vec::from_iter(hidden.into_iter().chain(doubtful));
        doubtful.truncate(Loo::default().most_refits);
        // Under a fit without the row, equal weights are exact.
        let exact = run_jobs(&doubtful, |&row| {
            let fit = self.without(&[row], row as u64)?;
            let flat = Array3::zeros((fit.trace().chains(), fit.trace().draws(), 1));
            summarise(self.window(&fit, row, flat)?)
        });
        for (&row, exact) in doubtful.iter().zip(exact) {
            summaries.splice(row..=row, exact?);
        }
        Ok(summaries)
    }

    /// The rows from `start` that have this log likelihood, with their replicates under `fit`.
    fn window(&self, fit: &Fit, start: usize, log_likelihood: Array3<f64>) -> Result<Window<'_>> {
        let (outcome, rows) = (&self.outcomes[0], start..start + log_likelihood.dim().2);
        let elements = &outcome.elements[rows.clone()];
        let replicates = simulate(&fit.simulation().left_out(), outcome, elements)?;
        Ok(Window {
            psis: fit.psis(),
            replicates: replicates.into_shape_with_order(log_likelihood.dim()).expect("as many"),
            log_likelihood,
            observed: &outcome.values[rows],
            seed: Seed(fit.seed().stream(Purpose::Statistic, start as u64).random()),
        })
    }
}
