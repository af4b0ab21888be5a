//! Mending the rows of PSIS-LOO that importance sampling cannot reach.

use flujo_core::run_jobs;
use flujo_diagnostics::support::printable;

use crate::error::Result;
use crate::fingerprint::Identity;
use crate::matching::match_moments;
use crate::refit::hold_out_each;
use crate::{ComparisonError, Criterion, Elpd, Method, Movable, Refit, Score};

/// Replaces the unreliable scores of PSIS-LOO, highest k first: by moment matching where that
/// works, and else by an exact refit. Rows beyond the budgets stay marked as unreliable.
///
/// Matching a row takes from four to about ninety evaluations of the density at every draw.
#[derive(Clone, Copy)]
pub struct Repair<'a> {
    movable: Option<&'a dyn Movable>,
    refit: Option<&'a dyn Refit>,
    most_matches: usize,
    most_refits: usize,
    threshold: f64,
}

impl Default for Repair<'_> {
    fn default() -> Self {
        Self {
            movable: None,
            refit: None,
            most_matches: 100,
            most_refits: 20,
            threshold: f64::INFINITY,
        }
    }
}

impl<'a> Repair<'a> {
    /// Tries moment matching on this posterior.
    #[must_use]
    pub fn moment_matching(self, posterior: &'a dyn Movable) -> Self {
        Self { movable: Some(posterior), ..self }
    }

    /// Refits this model without each row that is left.
    #[must_use]
    pub fn refits(self, model: &'a dyn Refit) -> Self {
        Self { refit: Some(model), ..self }
    }

    /// The most rows on which moment matching is tried. The default is 100.
    #[must_use]
    pub fn most_matches(self, rows: usize) -> Self {
        Self { most_matches: rows, ..self }
    }

    /// The most refits. The default is 20.
    #[must_use]
    pub fn most_refits(self, refits: usize) -> Self {
        Self { most_refits: refits, ..self }
    }

    /// Also repairs rows that pass as reliable but [may have](Score::greatest_k) a k above this.
    /// An estimate of k errs by about 0.1, so 0.5 catches most rows that only seem to be below 0.7.
    /// Such rows get what the unreliable ones leave of the budgets, and a refit too if matching
    /// leaves their k above this.
    #[must_use]
    pub fn threshold(self, k: f64) -> Self {
        Self { threshold: k, ..self }
    }

    /// Repairs `loo`. Afterwards [`Elpd::repaired`] lists the rows, and each one's
    /// [`method`](Score::method) says how. A refit that fails leaves its row as it was, and a
    /// warning.
    ///
    /// # Errors
    ///
    /// If the estimate is not from PSIS-LOO, the model is of other data, or the posterior cannot
    /// be evaluated.
    pub fn apply(&self, loo: &mut Elpd) -> Result<()> {
        if loo.criterion != Criterion::Loo {
            return Err(ComparisonError::NotLoo);
        }
        if let Some(model) = self.refit {
            let (rows, fingerprint) = (Some(model.rows()), model.fingerprint());
            loo.identity("the estimate").matches(Identity {
                name: "the model",
                rows,
                fingerprint,
            })?;
        }
        if let Some(posterior) = self.movable {
            let is_open = |method| matches!(method, Method::Smoothed | Method::Integrated);
            match_rows(posterior, &self.worst(loo, self.most_matches, is_open), loo)?;
        }
        if let Some(model) = self.refit {
            let is_open = |method| method != Method::Refit;
            refit_rows(model, &self.worst(loo, self.most_refits, is_open), loo)?;
        }
        Ok(())
    }

    /// Up to `most` rows that need repair and are open to it: the unreliable ones, and then the
    /// doubtful ones, each with the highest k first.
    fn worst(&self, loo: &Elpd, most: usize, is_open: fn(Method) -> bool) -> Vec<usize> {
        let severity = |row: usize| match loo.rows[row].method {
            Method::MomentMatched { k } => k.severity(),
            _ => loo.rows[row].greatest_k.unwrap_or(0.0),
        };
        let is_bad = |row: usize| !loo.rows[row].reliable || severity(row) > self.threshold;
        let is_due = |&row: &usize| is_open(loo.rows[row].method) && is_bad(row);
        let mut rows: Vec<usize> = (0..loo.rows.len()).filter(is_due).collect();
        rows.sort_by(|&a, &b| severity(b).total_cmp(&severity(a)));
        rows.sort_by_key(|&row| loo.rows[row].reliable);
        rows.truncate(most);
        rows
    }
}

fn match_rows(posterior: &dyn Movable, rows: &[usize], loo: &mut Elpd) -> Result<()> {
    if rows.is_empty() {
        return Ok(());
    }
    let Some(positions) = posterior.positions()?.filter(|positions| !positions.is_empty()) else {
        return Ok(());
    };
    let positions = positions.as_standard_layout();
    let run = |&row: &usize| match_moments(posterior, positions.view(), row);
    for (&row, score) in rows.iter().zip(run_jobs(rows, run)) {
        if let Some(score) = score? {
            replace(&mut loo.rows[row], score);
        }
    }
    Ok(())
}

fn refit_rows(model: &dyn Refit, rows: &[usize], loo: &mut Elpd) -> Result<()> {
    if rows.is_empty() && model.group().is_none() {
        return Ok(());
    }
    let names: Vec<String> = loo.rows.iter().map(|row| row.name.clone()).collect();
    let sets = Vec::from_iter(rows.iter().map(|&row| (row, vec![row])));
    for (&row, result) in rows.iter().zip(hold_out_each(model, &sets, &names)?) {
        let warning = match result {
            Ok(mut held_out) => {
                let (old, new) = (&mut loo.rows[row], held_out.scores.swap_remove(0));
                let is_sound = new.reliable && held_out.warning.is_none();
                // A poor refit that agrees with a reliable score takes nothing from it.
                if !is_sound && old.reliable && agree(old, &new) {
                    None
                } else {
                    replace(old, new);
                    held_out.warning
                }
            }
            Err(error) => Some(error.to_string()),
        };
        let name = printable(&names[row]);
        loo.warnings.extend(warning.map(|why| format!("the fit without {name}: {why}")));
        loo.refits += 1;
    }
    Ok(())
}

/// Puts in a better score, and keeps what is known of the row under the full fit.
fn replace(old: &mut Score, new: Score) {
    *old = Score {
        name: std::mem::take(&mut old.name),
        copies: old.copies,
        lppd: old.lppd,
        k: old.k,
        ..new
    };
}

/// Whether two scores differ by at most three times their Monte Carlo error.
fn agree(first: &Score, second: &Score) -> bool {
    let error = first.error.unwrap_or(0.0).hypot(second.error.unwrap_or(0.0));
    (first.elpd - second.elpd).abs() <= 3.0 * error
}
