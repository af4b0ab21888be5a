//! Each row's predictive distribution given all the others: LOO-PIT, and LOO predictions.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Deref;

use flujo_core::{Purpose, Seed, Trace, run_jobs};
use flujo_diagnostics::ParetoK;
use flujo_diagnostics::support::printable;
use flujo_model_comparison::{LooPit, LooPrediction, Psis};
use ndarray::Array3;
use rand::RngExt;

use super::Loo;
use super::leaving::Leaving;
use super::loo::DOUBTFUL_K;
use super::rows::Rows;
use crate::Fit;
use crate::error::{Result, refuse};
use crate::outcome::simulate;
use crate::recording::tie_intervals;
use crate::words::names;

/// Rows are taken in windows of about this many replicates.
const MOST_VALUES: usize = 12_000_000;

/// A result for each row of an observed variable, given the other rows. It reads as a slice of
/// them, and prints whether they can be trusted.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LeftOut<T> {
    /// The variable's name.
    pub outcome: String,
    /// The results, in the order of the rows.
    pub rows: Vec<T>,
    /// The rows that needed a repair beyond the budget.
    pub unreliable: Vec<usize>,
    /// Every reason for doubt, those rows included.
    pub warnings: Vec<String>,
}

impl<T> LeftOut<T> {
    /// Whether there is no warning.
    pub fn is_reliable(&self) -> bool {
        self.warnings.is_empty()
    }
}

impl LeftOut<LooPit> {
    /// Each row's [value](LooPit::value).
    pub fn values(&self) -> Vec<f64> {
        self.iter().map(|pit| pit.value).collect()
    }
}

impl<T> Deref for LeftOut<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.rows
    }
}

impl<T> fmt::Display for LeftOut<T> {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "Each of the {} rows of `{}`, given the others",
            self.len(),
            printable(&self.outcome)
        )?;
        self.warnings
            .iter()
            .try_for_each(|warning| write!(out, "\nUNRELIABLE: {}", printable(warning)))
    }
}

impl Fit {
    /// Where each value of an observed variable lies in its distribution given the other rows,
    /// randomised over ties. The values are uniform if the model is calibrated.
    ///
    /// A row whose Pareto k is high has its group's parameters drawn afresh without it. Up to 20
    /// that this does not cure get a fit of their own, and the result warns of any that are left.
    ///
    /// # Errors
    ///
    /// As [`Fit::loo`], or if the variable is multivariate or cannot be simulated.
    pub fn loo_pit(&self, outcome: &str) -> Result<LeftOut<LooPit>> {
        let rows = self.rows(Some(outcome))?.leaving(Leaving::OneCopy)?;
        let summarise = |mut window: Window| {
            let outcome = &rows.outcomes[0];
            for mut chain in window.replicates.outer_iter_mut() {
                tie_intervals(&mut chain, outcome, &window.rows);
            }
            let Window { psis, log_likelihood, replicates, rows, seed } = window;
            let observed = Vec::from_iter(rows.iter().map(|&row| outcome.values[row]));
            Ok(psis.pit(&log_likelihood, &replicates, &observed, seed)?)
        };
        rows.left_out(&summarise, |pit| pit.greatest_k)
    }

    /// The mean, standard deviation and quantiles of each value of an observed variable, given the
    /// other rows. It is repaired as [`Fit::loo_pit`] is.
    ///
    /// # Errors
    ///
    /// As [`Fit::loo_pit`], or if a probability is not from 0 to 1.
    pub fn loo_predictions(
        &self,
        outcome: &str,
        quantiles: &[f64],
    ) -> Result<LeftOut<LooPrediction>> {
        let summarise = |window: Window| {
            Ok(window.psis.predict(&window.log_likelihood, &window.replicates, quantiles)?)
        };
        let rows = self.rows(Some(outcome))?.leaving(Leaving::OneCopy)?;
        rows.left_out(&summarise, |prediction| prediction.greatest_k)
    }
}

/// Some rows, with their draws as chain × draw × row.
struct Window {
    psis: Psis,
    log_likelihood: Array3<f64>,
    replicates: Array3<f64>,
    rows: Vec<usize>,
    seed: u64,
}

impl Rows<'_> {
    fn left_out<T: Send>(
        &self,
        summarise: &(dyn Fn(Window) -> Result<Vec<T>> + Sync),
        k: impl Fn(&T) -> f64,
    ) -> Result<LeftOut<T>> {
        let (fit, outcome, draws) = (self.fit, &self.outcomes[0], self.fit.draw_count());
        if outcome.values.len() != outcome.rows() {
            let problem = format!("`{}` is multivariate, so its rows have no rank", outcome.name);
            return refuse(problem, "use `predictive_check`, or observe its parts one by one");
        }
        let mut rows = Vec::new();
        for window in Vec::from_iter(0..self.count()).chunks((MOST_VALUES / draws.max(1)).max(1)) {
            let log_likelihood = self.log_likelihood.at(&self.numbers(window))?;
            let log_likelihood = self.per_copy(log_likelihood, window.iter().copied());
            rows.extend(summarise(self.window(fit, fit.loaded(), window, log_likelihood)?)?);
        }

        let hidden =
            Vec::from_iter(BTreeSet::from_iter([self.at_a_bound()?, self.decisive()?].concat()));
        let mut ks = Vec::from_iter(rows.iter().map(&k));
        let redrawn = self.integrate(&mut ks, DOUBTFUL_K, &hidden, |separable, round| {
            let seed = Seed(fit.seed().stream(Purpose::Simulation, round[0] as u64).random());
            let (log_likelihood, trace) = separable.redraw(round, seed)?;
            let found = self.converged(round, &log_likelihood);
            if found.rows.is_empty() {
                return Ok(Vec::new());
            }
            let window = self.window(fit, &trace, &found.rows, found.log_likelihood.clone())?;
            let results = summarise(window)?.into_iter().enumerate();
            Ok(results
                .map(|(at, result)| (found.rows[at], found.k(at, k(&result)), result))
                .collect())
        })?;
        redrawn.into_iter().for_each(|(row, result)| rows[row] = result);

        hidden.iter().for_each(|&row| ks[row] = f64::INFINITY);
        let mut doubtful =
            Vec::from_iter((0..ks.len()).filter(|&row| ks[row] > ParetoK::threshold(draws)));
        doubtful.sort_by(|&a, &b| ks[b].total_cmp(&ks[a]));
        let mut unreliable = doubtful.split_off(doubtful.len().min(Loo::default().most_refits));
        // Under a fit without the row, equal weights are exact.
        let exact = run_jobs(&doubtful, |&row| -> Result<_> {
            let fit = self.without(&[row], row as u64)?;
            let flat = Array3::zeros((fit.trace().chains(), fit.trace().draws(), 1));
            Ok((summarise(self.window(&fit, fit.trace(), &[row], flat)?)?, fit.is_reliable()))
        });
        for (&row, exact) in doubtful.iter().zip(exact) {
            let (exact, is_reliable) = exact?;
            rows.splice(row..=row, exact);
            unreliable.extend((!is_reliable).then_some(row));
        }
        unreliable.sort_unstable();
        let mut warnings = self.warnings();
        if !unreliable.is_empty() {
            let all = self.names();
            let names = names(&Vec::from_iter(unreliable.iter().map(|&row| &all[row])));
            warnings.push(format!("{names} could not be left out; use the PIT of `k_fold`."));
        }
        Ok(LeftOut { outcome: outcome.name.clone(), rows, unreliable, warnings })
    }

    /// The rows that have this log likelihood, with their replicates from draws of a fit's model.
    fn window(
        &self,
        fit: &Fit,
        trace: &Trace,
        rows: &[usize],
        log_likelihood: Array3<f64>,
    ) -> Result<Window> {
        let outcome = &self.outcomes[0];
        let elements = Vec::from_iter(rows.iter().map(|&row| outcome.elements[row]));
        let simulation = fit.model().simulation().posterior(trace).seed(fit.seed().0).left_out();
        let replicates = simulate(&simulation, outcome, &elements)?;
        Ok(Window {
            psis: fit.psis(),
            replicates: replicates.into_shape_with_order(log_likelihood.dim()).expect("as many"),
            log_likelihood,
            rows: rows.to_vec(),
            seed: fit.seed().stream(Purpose::Statistic, rows[0] as u64).random(),
        })
    }
}
