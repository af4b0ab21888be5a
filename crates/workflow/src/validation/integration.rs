//! The repair of rows that have parameters of their own, or share them with few others.

use flujo_diagnostics::ParetoK;
use flujo_model::Separable;
use flujo_model_comparison::{Elpd, Method, Score};
use ndarray::{Array3, Axis};

use super::loo::DOUBTFUL_K;
use super::rows::Rows;
use crate::error::Result;

/// Draws are thinned until there are about this many integrals, but not below this many draws.
/// Ratios that hardly vary need few.
const INTEGRALS: usize = 250_000;
const FEWEST_DRAWS: usize = 500;
/// So many integrals are held at once.
const AT_ONCE: usize = 1_000_000;
/// Integration is so cheap that scores get it from this k, where they begin to err by more than they say.
const IMPROVABLE_K: f64 = 0.3;
/// So do those whose p_loo, about the variance of the log likelihood, is above this.
const IMPROVABLE_VARIANCE: f64 = 0.1;
/// So many rows of one group are integrated.
const MOST_ROUNDS: usize = 16;

/// The rows of a round whose integrals converged.
pub(super) struct Converged {
    pub rows: Vec<usize>,
    /// Chain × draw × row.
    pub log_likelihood: Array3<f64>,
}

impl Converged {
    /// A bound on a row's k. An estimate of k means nothing for ratios that hardly vary, and the
    /// logarithms of ratios with a tail of shape k have a variance of k² / 2 at least.
    pub(super) fn k(&self, at: usize, estimate: f64) -> f64 {
        estimate.min((2.0 * self.log_likelihood.index_axis(Axis(2), at).var(0.0)).sqrt())
    }
}

impl Rows<'_> {
    /// Replaces the scores of the doubtful rows, but for the `declined`, where integration helps.
    pub(super) fn integrate_scores(&self, elpd: &mut Elpd, declined: &[usize]) -> Result<()> {
        // To choose by k alone would keep just the rows whose draws missed their tails.
        let k = |row: &Score| {
            let varies = row.lppd.is_some_and(|lppd| lppd - row.elpd > IMPROVABLE_VARIANCE);
            row.greatest_k.unwrap_or(0.0).max(if varies { DOUBTFUL_K } else { 0.0 })
        };
        let mut ks = Vec::from_iter(elpd.rows.iter().map(k));
        let scores = self.integrate(&mut ks, IMPROVABLE_K, declined, |separable, round| {
            let found = self.converged(round, &separable.log_likelihood(round)?);
            if found.rows.is_empty() {
                return Ok(Vec::new());
            }
            let scores = self.fit.psis().loo(&found.log_likelihood)?.rows.into_iter().enumerate();
            let scores = scores.map(|(at, score)| {
                (found.rows[at], found.k(at, score.greatest_k.unwrap_or(0.0)), score)
            });
            // Fewer draws may be used, so a sound score gives way only to a more precise one.
            let is_better = |(row, _, new): &(usize, f64, Score)| {
                let old = &elpd.rows[*row];
                old.greatest_k > Some(DOUBTFUL_K) || new.error < old.error
            };
            Ok(scores.filter(is_better).collect())
        })?;
        for (row, new) in scores {
            let old = &mut elpd.rows[row];
            (old.elpd, old.error, old.ess) = (new.elpd, new.error, new.ess);
            (old.method, old.greatest_k) = (Method::Integrated, Some(ks[row]));
            old.reliable = ks[row] <= ParetoK::threshold(FEWEST_DRAWS.min(elpd.draws));
        }
        Ok(())
    }

    /// Offers the rows whose k is above `threshold` to `attempt`, a round at a time and by the model's
    /// numbers. It gives rows with their new k and their results. Those that lower k are returned,
    /// the best last.
    pub(super) fn integrate<T>(
        &self,
        ks: &mut [f64],
        threshold: f64,
        declined: &[usize],
        attempt: impl Fn(&Separable<'_>, &[usize]) -> Result<Vec<(usize, f64, T)>>,
    ) -> Result<Vec<(usize, T)>> {
        let doubtful = |ks: &[f64]| {
            let rows = (0..ks.len()).filter(|row| ks[*row] > threshold && !declined.contains(row));
            Vec::from_iter(rows.map(|row| self.first + row))
        };
        let (count, draws, mut results) = (doubtful(ks).len(), self.fit.draw_count(), Vec::new());
        if count == 0 {
            return Ok(results);
        }
        let trace = self.fit.loaded().thin((draws * count / INTEGRALS).min(draws / FEWEST_DRAWS));
        let size = (AT_ONCE / (trace.chains() * trace.draws())).max(1);
        for separable in self.fit.model().separable(&trace)? {
            let rounds = separable.rounds(&doubtful(ks));
            for round in rounds.iter().take(MOST_ROUNDS).flat_map(|round| round.chunks(size)) {
                for (row, k, result) in attempt(&separable, round)? {
                    if k < ks[row] {
                        ks[row] = k;
                        results.push((row, result));
                    }
                }
            }
        }
        Ok(results)
    }

    pub(super) fn converged(&self, round: &[usize], log_likelihood: &Array3<f64>) -> Converged {
        let kept =
            Vec::from_iter((0..round.len()).filter(|&at| !log_likelihood[[0, 0, at]].is_nan()));
        Converged {
            rows: kept.iter().map(|&at| round[at] - self.first).collect(),
            log_likelihood: log_likelihood.select(Axis(2), &kept).as_standard_layout().into_owned(),
        }
    }
}
