//! Passes over all the draws, on vector registers.

use std::cell::Cell;

use flujo_math::{Function, simd};

const LANES: usize = 8;

/// Replaces each value by `function` of it.
pub(super) fn apply(function: Function, values: &mut [f64]) {
    let cells = Cell::from_mut(values).as_slice_of_cells();
    function.vector(simd::level(), &[cells], cells);
}

/// Folds with independent partial results, which `step` must be able to join.
#[inline]
fn fold(values: &[f64], start: f64, step: impl Fn(f64, f64) -> f64) -> f64 {
    let (blocks, rest) = values.as_chunks::<LANES>();
    let mut partial = [start; LANES];
    for block in blocks {
        for lane in 0..LANES {
            partial[lane] = step(partial[lane], block[lane]);
        }
    }
    partial.iter().chain(rest).fold(start, |result, &value| step(result, value))
}

pub(super) fn sum(values: &[f64]) -> f64 {
    fold(values, 0.0, |sum, value| sum + value)
}

/// The greater of the two, or the first if either is NaN. It is one instruction, unlike `max`.
#[inline]
pub(super) fn greater(first: f64, second: f64) -> f64 {
    if second > first { second } else { first }
}

/// The greatest value that is not NaN, or −∞.
pub(super) fn greatest(values: &[f64]) -> f64 {
    fold(values, f64::NEG_INFINITY, greater)
}

/// Replaces each x by `exp(x − shift)`, and returns their sum.
pub(super) fn exponentiate(values: &mut [f64], shift: f64) -> f64 {
    values.iter_mut().for_each(|value| *value -= shift);
    apply(Function::Exp, values);
    sum(values)
}

/// `Σ ln(1 + slope · xᵢ)`, for terms of one sign.
///
/// One logarithm serves a product of 64 factors, unless that leaves the range of floats, or the sum
/// is so small that the rounding of the factors would show.
pub(super) fn sum_ln_1p(values: &[f64], slope: f64) -> f64 {
    let ln_product = |values: &[f64]| {
        let (blocks, rest) = values.as_chunks::<LANES>();
        let mut partial = [1.0; LANES];
        for block in blocks {
            for lane in 0..LANES {
                partial[lane] *= 1.0 + slope * block[lane];
            }
        }
        let rest = rest.iter().map(|value| 1.0 + slope * value);
        (partial.iter().product::<f64>() * rest.product::<f64>()).ln()
    };
    let ln_products = values.chunks(64).map(ln_product);
    let quick: f64 = ln_products.map(|ln| if ln.abs() < 700.0 { ln } else { f64::NAN }).sum();
    if quick.abs() > 0.01 * values.len() as f64 {
        return quick;
    }
    let mut terms: Vec<f64> = values.iter().map(|value| slope * value).collect();
    apply(Function::Ln1p, &mut terms);
    sum(&terms)
}

/// `ln Σ exp(xᵢ)`, without overflow. It is −∞ for no values, and NaN if any is.
///
/// ```
/// let total = flujo_diagnostics::support::log_sum_exp(&[-2000.0, -2000.0, f64::NEG_INFINITY]);
/// assert_eq!(total, -2000.0 + 2f64.ln());
/// ```
pub fn log_sum_exp(values: &[f64]) -> f64 {
    let shift = Some(greatest(values)).filter(|shift| shift.is_finite()).unwrap_or(0.0);
    shift + exponentiate(&mut values.to_vec(), shift).ln()
}
