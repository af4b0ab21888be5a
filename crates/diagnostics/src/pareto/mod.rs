//! Importance sampling, with Pareto smoothing.
//!
//! Vehtari, Simpson, Gelman, Yao and Gabry (2024), "Pareto smoothed importance sampling".

mod kernels;
mod resample;
mod shape;
mod tail;
mod weights;

pub use kernels::log_sum_exp;
pub use resample::resample;
pub use shape::ParetoK;
pub use weights::Weights;

/// Why weights cannot be made or used.
#[derive(Clone, Copy, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum WeightError {
    /// There are no draws, or all have weight 0.
    #[error("no draw has any weight; draw from a proposal that covers the target")]
    NoWeight,
    /// A log ratio is NaN or +∞.
    #[error("the log ratio of draw {draw} is {value}, but must be finite, or -inf for no weight")]
    LogRatio { draw: usize, value: f64 },
    /// A weight is negative or not finite.
    #[error("weight {draw} is {value}, but must be a finite number from 0 up")]
    Weight { draw: usize, value: f64 },
    /// A value to be averaged is not finite.
    #[error("the value of draw {draw} is {value}, but must be finite")]
    Value { draw: usize, value: f64 },
    /// Values and weights do not pair off.
    #[error("there are {values} values for {weights} weights; give one for each draw")]
    Length { values: usize, weights: usize },
    /// The relative efficiency is not a positive number.
    #[error("a relative efficiency is a positive number, 1 for independent draws, not {0}")]
    Efficiency(f64),
    /// The probability of a quantile is not in [0, 1].
    #[error("a probability is a number from 0 to 1, not {0}")]
    Probability(f64),
}
