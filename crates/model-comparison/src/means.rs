//! Means of values that are given as logarithms, and what correlated draws are worth for a mean.

use std::cell::Cell;

use flujo_diagnostics::ess_mean;
use flujo_diagnostics::support::log_sum_exp;
use flujo_math::{Function, simd};
use ndarray::ArrayView2;

/// `ln mean eˣ`.
pub(crate) fn log_mean_exp(values: &[f64]) -> f64 {
    log_sum_exp(values) - (values.len() as f64).ln()
}

/// What each draw is worth for the mean of `eˣ`, given chains of x end to end; 1 if that cannot be
/// told.
pub(crate) fn efficiency(log_values: &[f64], chains: usize) -> f64 {
    worth(&exponentials(log_values, log_sum_exp(log_values)), chains)
}

/// What each draw is worth for the mean of some values, given their chains end to end.
pub(crate) fn worth(values: &[f64], chains: usize) -> f64 {
    let draws = ArrayView2::from_shape((chains, values.len() / chains), values);
    draws.ok().and_then(|draws| ess_mean(draws).ok()).map_or(1.0, |ess| ess / values.len() as f64)
}

/// Each `exp(x − shift)`.
pub(crate) fn exponentials(log_values: &[f64], shift: f64) -> Vec<f64> {
    let mut values: Vec<f64> = log_values.iter().map(|value| value - shift).collect();
    let cells = Cell::from_mut(&mut values[..]).as_slice_of_cells();
    Function::Exp.vector(simd::level(), &[cells], cells);
    values
}
