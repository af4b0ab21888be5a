//! The checks that every statistic makes of its input.

use ndarray::{ArrayView, ArrayView2, Dimension, Ix2};

use crate::Undefined;

/// One or more finite values, in row-major order. Two axes are taken for chain × draw.
pub(crate) fn finite<D: Dimension>(
    what: &'static str,
    values: ArrayView<'_, f64, D>,
) -> Result<Vec<f64>, Undefined> {
    at_least(what, values.len(), 1)?;
    let flat = values.as_slice().map_or_else(|| values.iter().copied().collect(), <[f64]>::to_vec);
    match (each(what, &flat, "finite", f64::is_finite), values.into_dimensionality::<Ix2>()) {
        (Err(Undefined::Invalid { index, value, .. }), Ok(chains)) => {
            let length = chains.ncols();
            Err(Undefined::NotFinite { chain: index / length, draw: index % length, value })
        }
        (checked, _) => checked.map(|()| flat),
    }
}

/// Checks that a table has a row, and only finite values.
pub(crate) fn finite_rows(what: &'static str, rows: ArrayView2<'_, f64>) -> Result<(), Undefined> {
    each_cell(what, rows, "finite", f64::is_finite)
}

/// Checks that a table has a row, and that every value passes a test.
pub(crate) fn each_cell(
    what: &'static str,
    rows: ArrayView2<'_, f64>,
    expected: &'static str,
    passes: impl Fn(f64) -> bool,
) -> Result<(), Undefined> {
    at_least("rows", rows.nrows(), 1)?;
    if rows.fold(true, |all, &value| all & passes(value)) {
        return Ok(());
    }
    let first = rows.indexed_iter().find(|&(_, &value)| !passes(value));
    first.map_or(Ok(()), |((row, column), &value)| {
        Err(Undefined::InvalidCell { what, row, column, value, expected })
    })
}

/// Checks that every value passes a test.
pub(crate) fn each(
    what: &'static str,
    values: &[f64],
    expected: &'static str,
    passes: impl Fn(f64) -> bool,
) -> Result<(), Undefined> {
    let first = values.iter().position(|&value| !passes(value));
    first.map_or(Ok(()), |index| {
        Err(Undefined::Invalid { what, index, value: values[index], expected })
    })
}

pub(crate) fn probabilities(what: &'static str, values: &[f64]) -> Result<(), Undefined> {
    each(what, values, "from 0 to 1", |value| (0.0..=1.0).contains(&value))
}

/// Checks that there are `count` weights, none negative and not all 0.
pub(crate) fn weights(weights: &[f64], count: usize) -> Result<(), Undefined> {
    length("weights", weights.len(), count)?;
    each("weights", weights, "finite and at least 0", |weight| (0.0..=f64::MAX).contains(&weight))?;
    at_least("weights above 0", weights.iter().filter(|&&weight| weight > 0.0).count(), 1)
}

pub(crate) fn length(what: &'static str, found: usize, expected: usize) -> Result<(), Undefined> {
    if found == expected { Ok(()) } else { Err(Undefined::Length { what, found, expected }) }
}

pub(crate) fn at_least(what: &'static str, found: usize, needed: usize) -> Result<(), Undefined> {
    if found >= needed { Ok(()) } else { Err(Undefined::TooFew { what, found, needed }) }
}

pub(crate) fn setting(
    what: &'static str,
    value: f64,
    expected: &'static str,
    passes: bool,
) -> Result<(), Undefined> {
    if passes { Ok(()) } else { Err(Undefined::Setting { what, value, expected }) }
}

/// Checks a number of parts, each of which costs a pass over the draws.
pub(crate) fn parts(what: &'static str, count: usize) -> Result<(), Undefined> {
    setting(what, count as f64, "from 1 to 1000", (1..=1000).contains(&count))
}

/// Whether a value is a whole number, small enough that a half can be added to it.
pub(crate) fn is_whole(value: f64) -> bool {
    value.abs() < 1e15 && value as i64 as f64 == value
}

/// The least and the greatest of some values.
pub(crate) fn extremes(values: impl IntoIterator<Item = f64>) -> (f64, f64) {
    let none = (f64::INFINITY, f64::NEG_INFINITY);
    values.into_iter().fold(none, |(least, greatest), x| (least.min(x), greatest.max(x)))
}
