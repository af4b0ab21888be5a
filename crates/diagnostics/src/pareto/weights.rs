//! Normalised importance weights, and the estimates that they give.

use flujo_core::{Estimate, Stream};
use rand::seq::SliceRandom;

use super::kernels::{exponentiate, greatest, sum};
use super::tail::Tail;
use super::{ParetoK, WeightError, resample};
use crate::order::Order;
use crate::sums::{dot, squares_about};

/// Weights that make draws from a proposal stand for draws from a target.
///
/// They are made from each draw's log ratio, `ln target − ln proposal`, up to any constant. A log
/// ratio of −∞ is a weight of 0. Check [`Weights::is_reliable`] before trusting an estimate.
///
/// ```
/// use flujo_diagnostics::Weights;
///
/// // Uniform draws, weighted towards the density 2x.
/// let draws: Vec<f64> = (0..1000).map(|i| (i as f64 + 0.5) / 1000.0).collect();
/// let log_ratios: Vec<f64> = draws.iter().map(|x| x.ln()).collect();
/// let weights = Weights::smoothed(&log_ratios)?;
/// assert!(weights.is_reliable());
/// assert!((weights.ess() - 750.0).abs() < 1.0);
/// assert!((weights.mean(&draws)?.value - 2.0 / 3.0).abs() < 1e-3);
/// # Ok::<(), flujo_diagnostics::WeightError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Weights {
    values: Vec<f64>,
    log_values: Vec<f64>,
    /// ln Σ ratio.
    log_total: f64,
    k: ParetoK,
    relative_efficiency: f64,
}

impl Weights {
    /// Pareto smoothed weights of independent draws: the largest ratios are replaced by the order
    /// statistics of a distribution fitted to them, which trades a little bias for much variance.
    ///
    /// # Errors
    ///
    /// If a log ratio is NaN or +∞, or none is finite.
    pub fn smoothed(log_ratios: &[f64]) -> Result<Self, WeightError> {
        Self::new(log_ratios, 1.0, true)
    }

    /// [Smoothed](Self::smoothed) weights of draws that are each worth `relative_efficiency`
    /// independent ones. That sets the length of the tail, and scales the errors.
    ///
    /// # Errors
    ///
    /// As [`Weights::smoothed`], or if the efficiency is not a positive number.
    pub fn smoothed_with(
        log_ratios: &[f64],
        relative_efficiency: f64,
    ) -> Result<Self, WeightError> {
        Self::new(log_ratios, relative_efficiency, true)
    }

    /// Weights in proportion to the ratios themselves. The tail is still fitted, for its k.
    ///
    /// # Errors
    ///
    /// As [`Weights::smoothed`].
    pub fn plain(log_ratios: &[f64]) -> Result<Self, WeightError> {
        Self::new(log_ratios, 1.0, false)
    }

    fn new(
        log_ratios: &[f64],
        relative_efficiency: f64,
        smooth: bool,
    ) -> Result<Self, WeightError> {
        if !(relative_efficiency > 0.0 && relative_efficiency.is_finite()) {
            return Err(WeightError::Efficiency(relative_efficiency));
        }
        if let Some((draw, value)) = first_fault(log_ratios, f64::NEG_INFINITY) {
            return Err(WeightError::LogRatio { draw, value });
        }
        let top = greatest(log_ratios);
        if top == f64::NEG_INFINITY {
            return Err(WeightError::NoWeight);
        }
        let tail = Tail::fit(log_ratios, relative_efficiency);
        let mut log_values: Vec<f64> = log_ratios.iter().map(|ratio| ratio - top).collect();
        let mut shift = 0.0;
        if smooth && let Some(&(_, largest)) = tail.smoothed.last() {
            tail.smoothed.iter().for_each(|&(draw, value)| log_values[draw] = value);
            shift = largest;
        }
        let mut values = log_values.clone();
        let total = exponentiate(&mut values, shift);
        let (share, log_total) = (1.0 / total, shift + total.ln());
        values.iter_mut().for_each(|value| *value *= share);
        log_values.iter_mut().for_each(|value| *value -= log_total);
        Ok(Self { values, log_values, log_total: top + log_total, k: tail.k, relative_efficiency })
    }

    /// The weights, which sum to 1.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// Their logarithms, which do not underflow.
    pub fn log_values(&self) -> &[f64] {
        &self.log_values
    }

    /// How heavy the tail of the ratios is.
    pub fn k(&self) -> ParetoK {
        self.k
    }

    /// Whether k is low enough for this number of draws.
    pub fn is_reliable(&self) -> bool {
        self.k.is_reliable(self.values.len())
    }

    /// About how many independent draws from the target these are worth: `r_eff / Σ w²`.
    pub fn ess(&self) -> f64 {
        self.relative_efficiency / dot(&self.values, &self.values)
    }

    /// The logarithm of the mean ratio. If the proposal's density is normalised, that estimates
    /// the logarithm of the target's integral.
    pub fn log_mean_ratio(&self) -> Estimate {
        let draws = self.values.len() as f64;
        let variance = squares_about(&self.values, 1.0 / draws) / self.relative_efficiency;
        Estimate { value: self.log_total - draws.ln(), error: Some(variance.sqrt()) }
    }

    /// The weighted mean of a value for each draw, with the error `√(Σ w² (x − mean)² / r_eff)`.
    ///
    /// # Errors
    ///
    /// Unless each draw has a finite value.
    pub fn mean(&self, values: &[f64]) -> Result<Estimate, WeightError> {
        self.check(values, f64::MIN)?;
        let mean = dot(&self.values, values);
        let terms: Vec<f64> = self.values.iter().zip(values).map(|(w, x)| w * (x - mean)).collect();
        let variance = dot(&terms, &terms) / self.relative_efficiency;
        Ok(Estimate { value: mean, error: Some(variance.sqrt()) })
    }

    /// `ln Σ w eˣ`: the logarithm of the [mean](Self::mean) of densities that are given as
    /// logarithms. Its error is that of a log-normal estimate with the same relative error.
    ///
    /// # Errors
    ///
    /// Unless each draw has a value, finite or −∞.
    pub fn log_mean_exp(&self, log_values: &[f64]) -> Result<Estimate, WeightError> {
        self.check(log_values, f64::NEG_INFINITY)?;
        let mut terms: Vec<f64> =
            self.log_values.iter().zip(log_values).map(|(w, x)| w + x).collect();
        let top = greatest(&terms);
        if top == f64::NEG_INFINITY {
            return Ok(Estimate { value: top, error: None });
        }
        let total = exponentiate(&mut terms, top);
        let share = 1.0 / total;
        terms.iter_mut().zip(&self.values).for_each(|(term, w)| *term = *term * share - w);
        let variance = (dot(&terms, &terms) / self.relative_efficiency).ln_1p();
        Ok(Estimate { value: top + total.ln(), error: Some(variance.sqrt()) })
    }

    /// The weighted variance, `Σ w (x − mean)² / (1 − Σ w²)`; 0 if one draw has all the weight.
    ///
    /// # Errors
    ///
    /// As [`Weights::mean`].
    pub fn variance(&self, values: &[f64]) -> Result<f64, WeightError> {
        let mean = self.mean(values)?.value;
        let squares: Vec<f64> = values.iter().map(|x| (x - mean) * (x - mean)).collect();
        let divisor = 1.0 - dot(&self.values, &self.values);
        Ok(if divisor > 0.0 { dot(&self.values, &squares) / divisor } else { 0.0 })
    }

    /// Weighted quantiles, by linear interpolation of the weighted distribution function.
    ///
    /// # Errors
    ///
    /// As [`Weights::mean`], or if a probability is not in [0, 1].
    pub fn quantiles(
        &self,
        values: &[f64],
        probabilities: &[f64],
    ) -> Result<Vec<f64>, WeightError> {
        self.check(values, f64::MIN)?;
        if let Some(&bad) = probabilities.iter().find(|p| !(0.0..=1.0).contains(*p)) {
            return Err(WeightError::Probability(bad));
        }
        if self.values.iter().all(|&weight| weight == self.values[0]) {
            let order = Order::new(values);
            return Ok(probabilities.iter().filter_map(|&p| order.quantile(p).ok()).collect());
        }
        // Each value that has any weight, with the weight up to and including it.
        let pairs = values.iter().copied().zip(self.values.iter().copied());
        let mut steps: Vec<(f64, f64)> = pairs.filter(|&(_, weight)| weight > 0.0).collect();
        steps.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut total = 0.0;
        for (_, weight) in &mut steps {
            total += *weight;
            *weight = total;
        }
        let quantile = |&probability: &f64| {
            let level = probability * total;
            match steps.partition_point(|&(_, reached)| reached < level) {
                0 => steps[0].0,
                step => {
                    let ((low, before), (high, after)) = (steps[step - 1], steps[step]);
                    low + (high - low) * (level - before) / (after - before)
                }
            }
        };
        Ok(probabilities.iter().map(quantile).collect())
    }

    /// Chooses `count` draws by weight, as [`resample`] does, and shuffles them.
    pub fn resample(&self, count: usize, stream: &mut Stream) -> Vec<usize> {
        let mut draws = resample(&self.values, count, stream).expect("the weights sum to 1");
        draws.shuffle(stream);
        draws
    }

    fn check(&self, values: &[f64], least: f64) -> Result<(), WeightError> {
        if values.len() != self.values.len() {
            return Err(WeightError::Length { values: values.len(), weights: self.values.len() });
        }
        first_fault(values, least)
            .map_or(Ok(()), |(draw, value)| Err(WeightError::Value { draw, value }))
    }
}

/// The first value that is NaN, +∞ or below `least`, which is −∞ or the least finite number.
fn first_fault(values: &[f64], least: f64) -> Option<(usize, f64)> {
    // A finite sum clears them all at once.
    if sum(values).is_finite() {
        return None;
    }
    values.iter().copied().enumerate().find(|(_, value)| !(least..f64::INFINITY).contains(value))
}
