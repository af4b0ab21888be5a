//! Predictions for each row from the others, by the weights of PSIS-LOO.

use flujo_core::Estimate;
use flujo_diagnostics::{PValue, ParetoK};

use crate::blocks::{Reader, map_rows};
use crate::error::{Result, all_finite, same_shape};
use crate::loo::greatest_k;
use crate::{Blocks, ComparisonError, Psis};

/// Where an observation lies in its prediction from the other rows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LooPit {
    /// A uniform draw between `below` and `at_or_below`. Over the rows of a calibrated model it is
    /// uniform on [0, 1], for counts too.
    pub value: f64,
    /// The probability that a replicate is below the observation.
    pub below: f64,
    /// The probability that it is below or equal.
    pub at_or_below: f64,
    /// The Pareto k of the weights. If it is high, the others cannot be trusted.
    pub k: ParetoK,
    /// [How high](crate::Score::greatest_k) the true k may be.
    pub greatest_k: f64,
}

/// The distribution of some value of a row, such as its replicate or its mean, given the other
/// rows.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct LooPrediction {
    /// Its mean, with the Monte Carlo error.
    pub mean: Estimate,
    /// Its standard deviation.
    pub sd: f64,
    /// The quantiles that were asked for.
    pub quantiles: Vec<f64>,
    /// The Pareto k of the weights. If it is high, the others cannot be trusted.
    pub k: ParetoK,
    /// [How high](crate::Score::greatest_k) the true k may be.
    pub greatest_k: f64,
}

impl Psis {
    /// The leave-one-out probability integral transform of each observation. `replicates` has a
    /// draw from the posterior predictive distribution for each value of `log_likelihood`.
    ///
    /// # Errors
    ///
    /// As [`Psis::loo`], or unless the replicates and observations are finite and pair off with
    /// the log likelihood.
    pub fn pit(
        &self,
        log_likelihood: &dyn Blocks,
        replicates: &dyn Blocks,
        observed: &[f64],
        seed: u64,
    ) -> Result<Vec<LooPit>> {
        let reader = Reader::new(log_likelihood)?;
        same_shape("the number of observations", &[reader.rows()], &[observed.len()])?;
        all_finite("the observation", observed)?;
        let readers = [&reader, &reader.beside(replicates)?];
        map_rows(readers, 0..reader.rows(), |row, [log_likelihood, replicates]| {
            let weights = self.weights(log_likelihood, reader.chains)?;
            let shares =
                PValue::weighted(observed[row], replicates, weights.log_values()).map_err(
                    |reason| ComparisonError::Undefined { what: reader.names[row].clone(), reason },
                )?;
            let (value, k) = (shares.randomised(seed, row), weights.k());
            Ok(LooPit {
                value,
                below: shares.below,
                at_or_below: shares.at_most(),
                k,
                greatest_k: greatest_k(k, log_likelihood),
            })
        })
    }

    /// Each row's leave-one-out mean, sd and quantiles of `values`, which has one for each value
    /// of `log_likelihood`.
    ///
    /// # Errors
    ///
    /// As [`Psis::loo`], unless the values are finite and pair off with the log likelihood, or if
    /// a probability is not in [0, 1].
    pub fn predict(
        &self,
        log_likelihood: &dyn Blocks,
        values: &dyn Blocks,
        probabilities: &[f64],
    ) -> Result<Vec<LooPrediction>> {
        let reader = Reader::new(log_likelihood)?;
        let readers = [&reader, &reader.beside(values)?];
        map_rows(readers, 0..reader.rows(), |_, [log_likelihood, values]| {
            let weights = self.weights(log_likelihood, reader.chains)?;
            let quantiles = match probabilities {
                [] => Vec::new(),
                _ => weights.quantiles(values, probabilities)?,
            };
            let (mean, sd) = (weights.mean(values)?, weights.variance(values)?.sqrt());
            let k = weights.k();
            Ok(LooPrediction { mean, sd, quantiles, k, greatest_k: greatest_k(k, log_likelihood) })
        })
    }
}
