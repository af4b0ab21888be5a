//! Checks of one statistic of a whole data set.

use std::fmt;

use ndarray::{AsArray, Dimension};

use super::{PValue, Predictive};
use crate::moments::Moments;
use crate::order::Order;
use crate::summary::plain;
use crate::sums::dot;
use crate::support::printable;
use crate::{Undefined, input};

/// A statistic of a data set. It prints as its name.
///
/// A model that has a parameter for a statistic, as most have for the mean, passes its check
/// almost by construction. The others tell more.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Statistic {
    /// The mean.
    Mean,
    /// The median.
    Median,
    /// The standard deviation, with the divisor `n − 1`.
    Sd,
    /// Its square.
    Variance,
    /// The least value.
    Min,
    /// The greatest value.
    Max,
    /// The distance between the quartiles.
    InterquartileRange,
    /// The [`quantile`](crate::quantile) at a probability.
    Quantile(f64),
    /// The third central moment over the second to the power 3/2.
    Skewness,
    /// The share of values that are 0.
    Zeros,
    /// The variance over the mean, which is 1 for Poisson counts.
    Dispersion,
}

impl Statistic {
    /// The statistic of some values.
    ///
    /// # Errors
    ///
    /// If a value is not finite or the statistic does not exist, as the skewness of a constant.
    pub fn of<'a, D: Dimension>(self, values: impl AsArray<'a, f64, D>) -> Result<f64, Undefined> {
        self.of_finite(&input::finite("values", values.into())?)
    }

    fn of_finite(self, values: &[f64]) -> Result<f64, Undefined> {
        let count = values.len() as f64;
        let spread = || input::at_least("values", values.len(), 2).map(|()| Moments::of(values));
        Ok(match self {
            Self::Mean => Moments::of(values).mean,
            Self::Median => Order::new(values).median(),
            Self::Sd => spread()?.sd(),
            Self::Variance => spread()?.sd().powi(2),
            Self::Min => input::extremes(values.iter().copied()).0,
            Self::Max => input::extremes(values.iter().copied()).1,
            Self::InterquartileRange => Order::new(values).interquartile_range(),
            Self::Quantile(probability) => Order::new(values).quantile(probability)?,
            Self::Skewness => {
                let direction = Moments::direction(values)?;
                let squares: Vec<f64> = direction.iter().map(|x| x * x).collect();
                dot(&squares, &direction) / dot(&direction, &direction).powf(1.5) * count.sqrt()
            }
            Self::Zeros => values.iter().filter(|&&value| value == 0.0).count() as f64 / count,
            Self::Dispersion => {
                let (moments, expected) = (spread()?, "above 0 to give a dispersion");
                input::setting("the mean", moments.mean, expected, moments.mean > 0.0)?;
                moments.sd() / moments.mean * moments.sd()
            }
        })
    }
}

impl fmt::Display for Statistic {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(match self {
            Self::Mean => "mean",
            Self::Median => "median",
            Self::Sd => "sd",
            Self::Variance => "variance",
            Self::Min => "minimum",
            Self::Max => "maximum",
            Self::InterquartileRange => "interquartile range",
            Self::Quantile(p) => return out.pad(&format!("{}% quantile", plain(100.0 * p))),
            Self::Skewness => "skewness",
            Self::Zeros => "share of zeros",
            Self::Dispersion => "variance / mean",
        })
    }
}

/// A statistic of the observations, against the same of each replicated data set.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct StatisticCheck {
    /// The statistic's name.
    pub name: String,
    /// Its value for the observations.
    pub observed: f64,
    /// Its value for each replicated data set where that is finite.
    pub replicated: Vec<f64>,
    /// The number of data sets where it does not exist. The p-value leaves them out.
    pub undefined: usize,
    /// Where the observed value lies. Values that differ only by rounding are tied.
    pub p_value: PValue,
}

impl Predictive<'_> {
    /// Checks a built-in statistic.
    ///
    /// # Errors
    ///
    /// If it does not exist for the observations, or exists for no replicated data set.
    pub fn statistic(&self, statistic: Statistic) -> Result<StatisticCheck, Undefined> {
        statistic.of_finite(&self.0.observed)?;
        self.statistic_with(&statistic.to_string(), |data| {
            statistic.of_finite(data).unwrap_or(f64::NAN)
        })
    }

    /// Checks any function of a data set. It may return NaN where it does not exist.
    ///
    /// # Errors
    ///
    /// If it is not finite for the observations, or is finite for no replicated data set.
    pub fn statistic_with(
        &self,
        name: &str,
        statistic: impl Fn(&[f64]) -> f64 + Sync,
    ) -> Result<StatisticCheck, Undefined> {
        let observed = statistic(&self.0.observed);
        input::setting("the observed statistic", observed, "finite", observed.is_finite())?;
        let all = self.0.map_rows(statistic);
        let replicated: Vec<f64> = all.iter().copied().filter(|value| value.is_finite()).collect();
        input::at_least("replicates with a finite statistic", replicated.len(), 1)?;
        // The same counts in another order give a variance that differs in its last digits.
        let spread = Order::new(&replicated).interquartile_range().min(observed.abs().max(1.0));
        let tolerance = 64.0 * f64::EPSILON * observed.abs() + 1e-10 * spread;
        // An infinite statistic still lies on one side.
        let comparable: Vec<f64> = all.iter().copied().filter(|value| !value.is_nan()).collect();
        Ok(StatisticCheck {
            name: name.to_owned(),
            observed,
            undefined: all.len() - comparable.len(),
            p_value: PValue::counted(observed, &comparable, tolerance),
            replicated,
        })
    }
}

impl fmt::Display for StatisticCheck {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            out,
            "{}: observed {}; {}",
            printable(&self.name),
            plain(self.observed),
            self.p_value
        )?;
        if self.undefined > 0 {
            write!(out, "; undefined for {} replicates", self.undefined)?;
        }
        Ok(())
    }
}
