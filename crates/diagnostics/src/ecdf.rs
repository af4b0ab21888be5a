//! The empirical distribution function.

use ndarray::{AsArray, Dimension};

use crate::order::{Order, check_probability};
use crate::{Undefined, input};

/// An empirical cumulative distribution function: a step up at each distinct value.
///
/// ```
/// let ecdf = flujo_diagnostics::Ecdf::of(&[2.0, 1.0, 2.0, 5.0])?;
/// assert_eq!(ecdf.values(), [1.0, 2.0, 5.0]);
/// assert_eq!(ecdf.at(3.0), 0.75);
/// # Ok::<(), flujo_diagnostics::Undefined>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
pub struct Ecdf {
    values: Vec<f64>,
    probabilities: Vec<f64>,
    /// `(Σ w)² / Σ w²`, which for equal weights is their number.
    pub(crate) size: f64,
}

impl Ecdf {
    /// Of values with equal weights.
    ///
    /// # Errors
    ///
    /// If there are none, or one is not finite.
    pub fn of<'a, D: Dimension>(values: impl AsArray<'a, f64, D>) -> Result<Self, Undefined> {
        Self::new(&input::finite("values", values.into())?, None)
    }

    /// Of values with a weight each, on any scale. A value of weight 0 is left out.
    ///
    /// # Errors
    ///
    /// As for [`Ecdf::of`], or if the weights are too few or too many, negative, or all 0.
    pub fn weighted<'a, D: Dimension>(
        values: impl AsArray<'a, f64, D>,
        weights: &[f64],
    ) -> Result<Self, Undefined> {
        Self::new(&input::finite("values", values.into())?, Some(weights))
    }

    /// For one or more finite values.
    pub(crate) fn new(sample: &[f64], weights: Option<&[f64]>) -> Result<Self, Undefined> {
        weights.map(|weights| input::weights(weights, sample.len())).transpose()?;
        let greatest = weights.map_or(1.0, |weights| input::extremes(weights.iter().copied()).1);
        let (mut values, mut probabilities) = (Vec::new(), Vec::new());
        let (mut total, mut squares) = (0.0, 0.0);
        for (_, tied) in Order::new(sample).ties() {
            let mut step = 0.0;
            for &(_, place) in tied {
                let weight = weights.map_or(1.0, |weights| weights[place] / greatest);
                step += weight;
                squares += weight * weight;
            }
            if step > 0.0 {
                total += step;
                values.push(tied[0].0);
                probabilities.push(total);
            }
        }
        probabilities.iter_mut().for_each(|probability| *probability /= total);
        Ok(Self { values, probabilities, size: total * total / squares })
    }

    /// The distinct values, in increasing order.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The share of the weight at or below each of them.
    pub fn probabilities(&self) -> &[f64] {
        &self.probabilities
    }

    /// The share of the weight at or below `x`.
    pub fn at(&self, x: f64) -> f64 {
        let steps = self.values.partition_point(|&value| value <= x);
        steps.checked_sub(1).map_or(0.0, |last| self.probabilities[last])
    }

    /// The least value at which the function reaches a probability. It does not interpolate.
    ///
    /// # Errors
    ///
    /// If the probability is not in [0, 1].
    pub fn quantile(&self, probability: f64) -> Result<f64, Undefined> {
        check_probability(probability)?;
        Ok(self.values[self.probabilities.partition_point(|&reached| reached < probability)])
    }

    /// Each distinct value with its share of the weight.
    pub(crate) fn steps(&self) -> impl Iterator<Item = (f64, f64)> + Clone {
        let before = std::iter::once(&0.0).chain(&self.probabilities);
        let shares = self.probabilities.iter().zip(before).map(|(after, before)| after - before);
        self.values.iter().copied().zip(shares)
    }

    pub(crate) fn extremes(&self) -> (f64, f64) {
        (self.values[0], self.values[self.values.len() - 1])
    }
}
