//! Leave-one-out cross-validation by Pareto smoothed importance sampling.

use flujo_core::Estimate;
use flujo_diagnostics::{ParetoK, Weights};
use ndarray::aview1;

use crate::blocks::Reader;
use crate::error::Result;
use crate::means::{efficiency, exponentials, log_mean_exp, worth};
use crate::{Blocks, Criterion, Elpd, Method, Score};

/// PSIS-LOO with the default [settings](Psis), from the pointwise log likelihood.
///
/// # Errors
///
/// As [`Psis::loo`].
pub fn loo(log_likelihood: &dyn Blocks) -> Result<Elpd> {
    Psis::default().loo(log_likelihood)
}

/// Leaves out each row in turn without refitting, by weighting every draw with the reciprocal of
/// that row's likelihood and smoothing the largest weights.
///
/// Vehtari, Gelman and Gabry (2017), "Practical Bayesian model evaluation using leave-one-out
/// cross-validation and WAIC".
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Psis {
    relative_efficiency: Option<f64>,
}

impl Psis {
    /// How many independent draws each draw is worth. That sets the length of the smoothed tail
    /// and the Monte Carlo errors. By default it is estimated for each row, from the
    /// autocorrelation of its likelihood; 1 is right for independent draws, and quicker.
    #[must_use]
    pub fn relative_efficiency(self, efficiency: f64) -> Self {
        Self { relative_efficiency: Some(efficiency) }
    }

    /// Each row's elpd, with its Pareto k. Rows with high k are marked unreliable, and
    /// [`Repair`](crate::Repair) mends them.
    ///
    /// # Errors
    ///
    /// If a log likelihood is not finite, there are no rows or fewer than two draws, the
    /// efficiency is not positive, or the source fails.
    pub fn loo(&self, log_likelihood: &dyn Blocks) -> Result<Elpd> {
        let reader = Reader::new(log_likelihood)?;
        let rows = reader.map(|values| self.score(values, reader.chains))?;
        let estimate = Elpd::new(Criterion::Loo, rows, reader.draws);
        Ok(estimate.named(reader.names, log_likelihood.fingerprint()))
    }

    /// The weights that leave out the row with this log likelihood.
    pub(crate) fn weights(&self, log_likelihood: &[f64], chains: usize) -> Result<Weights> {
        self.weights_with(log_likelihood, || efficiency(log_likelihood, chains))
    }

    fn weights_with(
        &self,
        log_likelihood: &[f64],
        estimate: impl FnOnce() -> f64,
    ) -> Result<Weights> {
        let log_ratios: Vec<f64> = log_likelihood.iter().map(|value| -value).collect();
        Ok(Weights::smoothed_with(&log_ratios, self.relative_efficiency.unwrap_or_else(estimate))?)
    }

    fn score(&self, log_likelihood: &[f64], chains: usize) -> Result<Score> {
        let first = log_likelihood[0];
        let relative = exponentials(log_likelihood, first);
        let mean = aview1(&relative).sum() / relative.len() as f64;
        // One pass of exponentials serves three purposes, unless they or their squares leave the
        // range of floats.
        let mut quick = None;
        if mean < 1e100 {
            let weights = self.weights_with(log_likelihood, || worth(&relative, chains))?;
            let Estimate { value, error } = weights.mean(&relative)?;
            let error = error.map(|error| (error / value).powi(2).ln_1p().sqrt());
            let elpd = Estimate { value: first + value.ln(), error };
            quick = (value > 1e-100).then(|| (weights, elpd, first + mean.ln()));
        }
        let (weights, elpd, lppd) = match quick {
            Some(quick) => quick,
            None => {
                let weights = self.weights(log_likelihood, chains)?;
                let elpd = weights.log_mean_exp(log_likelihood)?;
                (weights, elpd, log_mean_exp(log_likelihood))
            }
        };
        let mut score = Score { lppd: Some(lppd), ..Score::new(elpd, Method::Smoothed) };
        (score.k, score.ess) = (Some(weights.k()), Some(weights.ess()));
        score.greatest_k = Some(greatest_k(weights.k(), log_likelihood));
        score.reliable &= weights.is_reliable();
        // A constant is its own mean, to the last bit.
        if weights.k() == ParetoK::NotNeeded && log_likelihood.iter().all(|&value| value == first) {
            (score.elpd, score.lppd, score.error) = (first, Some(first), Some(0.0));
        }
        Ok(score)
    }
}

/// How high the k of the ratios that leave a row out may be, given its estimate.
///
/// Under a normal posterior, a normal row with leverage h has k = h. The cumulants of its negative
/// log likelihood then bound h, by √(2κ₂) and by κ₃ / 2κ₂, with less noise than a fit to the tail has.
pub(crate) fn greatest_k(estimate: ParetoK, log_likelihood: &[f64]) -> f64 {
    /// An estimate is seldom too low by more than this, and one below the next is never near 0.5.
    const SHORTFALL: f64 = 0.3;
    const HARMLESS: f64 = 0.2;

    let (k, count) = (estimate.severity(), log_likelihood.len() as f64);
    if k <= HARMLESS {
        return k;
    }
    let deviations = aview1(log_likelihood).sum() / count - &aview1(log_likelihood);
    let squares = &deviations * &deviations;
    let (variance, third) = (squares.sum() / count, squares.dot(&deviations) / count);
    k.max((2.0 * variance).sqrt().min(0.5 * third / variance).min(k + SHORTFALL))
}
