//! The in-sample density, and information criteria.

use std::fmt;

use flujo_core::Estimate;
use ndarray::aview1;

use crate::blocks::Reader;
use crate::error::{Result, at_least, finite};
use crate::means::log_mean_exp;
use crate::{Blocks, Criterion, Elpd, Method, Score};

/// The variance of a row's log likelihood above which WAIC is not to be trusted.
pub(crate) const GREATEST_VARIANCE: f64 = 0.4;

/// Each row's log pointwise predictive density: the logarithm of its mean likelihood.
///
/// For the rows that were fitted it overstates the [`Elpd`]. For new rows it is their score.
///
/// # Errors
///
/// If a log likelihood is not finite, there are no rows or fewer than two draws, or the source
/// fails.
pub fn lppd(log_likelihood: &dyn Blocks) -> Result<Vec<f64>> {
    Reader::new(log_likelihood)?.map(|values| Ok(log_mean_exp(values)))
}

/// The widely applicable information criterion, as an elpd: each row's [`lppd`] less the variance
/// of its log likelihood. A row is unreliable if that is above 0.4. Prefer [`loo`](crate::loo).
///
/// # Errors
///
/// As [`lppd`].
pub fn waic(log_likelihood: &dyn Blocks) -> Result<Elpd> {
    let reader = Reader::new(log_likelihood)?;
    let rows = reader.map(|values| {
        let (lppd, mean) = (log_mean_exp(values), mean(values));
        let deviations = &aview1(values) - mean;
        let variance = deviations.dot(&deviations) / (values.len() - 1) as f64;
        let score = Score::new(Estimate { value: lppd - variance, error: None }, Method::Variance);
        Ok(Score { lppd: Some(lppd), reliable: variance <= GREATEST_VARIANCE, ..score })
    })?;
    let estimate = Elpd::new(Criterion::Waic, rows, reader.draws);
    Ok(estimate.named(reader.names, log_likelihood.fingerprint()))
}

/// The deviance information criterion. Lower is better.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Dic {
    /// `−2 (ln p(y | θ̄) − pD)`.
    pub value: f64,
    /// `pD = 2 (ln p(y | θ̄) − E ln p(y | θ))`. It is negative if θ̄ is a poor summary.
    pub effective_parameters: f64,
}

/// DIC, given the log likelihood of all the rows at the posterior mean θ̄. It depends on the scale
/// on which that mean is taken.
///
/// # Errors
///
/// As [`lppd`].
pub fn dic(log_likelihood: &dyn Blocks, log_likelihood_at_mean: f64) -> Result<Dic> {
    let at_mean = finite("the log likelihood at the mean", log_likelihood_at_mean)?;
    let means = Reader::new(log_likelihood)?.map(|values| Ok(mean(values)))?;
    let effective_parameters = 2.0 * (at_mean - means.iter().sum::<f64>());
    Ok(Dic { value: -2.0 * (at_mean - effective_parameters), effective_parameters })
}

impl fmt::Display for Dic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "DIC {:.2}, pD {:.2}", self.value, self.effective_parameters)?;
        if self.effective_parameters < 0.0 {
            write!(out, "\nUNRELIABLE: pD is negative, so the mean is a poor summary; use LOO.")?;
        }
        Ok(())
    }
}

/// Akaike's information criterion, `2 k − 2 ln L̂`. Lower is better; `−AIC / 2` is an elpd.
///
/// # Errors
///
/// If the log likelihood is not finite.
pub fn aic(max_log_likelihood: f64, parameters: usize) -> Result<f64> {
    Ok(2.0 * parameters as f64 - 2.0 * finite("the maximum log likelihood", max_log_likelihood)?)
}

/// The Bayesian information criterion, `k ln n − 2 ln L̂`. Lower is better.
///
/// # Errors
///
/// If the log likelihood is not finite, or there are no rows.
pub fn bic(max_log_likelihood: f64, parameters: usize, rows: usize) -> Result<f64> {
    at_least("rows", rows, 1)?;
    Ok(parameters as f64 * (rows as f64).ln() + aic(max_log_likelihood, 0)?)
}

fn mean(values: &[f64]) -> f64 {
    aview1(values).sum() / values.len() as f64
}
