//! Pearson's correlation.

use ndarray::{Array2, AsArray, Dimension, Ix2};

use crate::moments::Moments;
use crate::sums::dot;
use crate::{Undefined, input};

/// Pearson's correlation of two samples of the same size.
///
/// # Errors
///
/// If the sizes differ, a value is not finite, or either sample is constant.
pub fn correlation<'a, 'b, D: Dimension, E: Dimension>(
    x: impl AsArray<'a, f64, D>,
    y: impl AsArray<'b, f64, E>,
) -> Result<f64, Undefined> {
    let (x, y) = (input::finite("x", x.into())?, input::finite("y", y.into())?);
    input::length("values of y", y.len(), x.len())?;
    Ok(cosine(&Moments::direction(&x)?, &Moments::direction(&y)?))
}

/// The [`correlation`] of each pair of columns of a row × variable table. Those of a constant
/// column are undefined.
///
/// # Errors
///
/// If there are no rows, or a value is not finite.
pub fn correlation_matrix<'a>(
    table: impl AsArray<'a, f64, Ix2>,
) -> Result<Array2<Result<f64, Undefined>>, Undefined> {
    let table = table.into();
    input::finite_rows("table", table)?;
    let directions: Vec<_> =
        table.columns().into_iter().map(|column| Moments::direction(&column.to_vec())).collect();
    let mut matrix = Array2::from_elem((table.ncols(), table.ncols()), Err(Undefined::Constant));
    let varying =
        || directions.iter().enumerate().filter_map(|(at, x)| Some((at, x.as_ref().ok()?)));
    for (row, x) in varying() {
        matrix[[row, row]] = Ok(1.0);
        for (column, y) in varying().take_while(|&(column, _)| column < row) {
            matrix[[row, column]] = Ok(cosine(x, y));
            matrix[[column, row]] = matrix[[row, column]];
        }
    }
    Ok(matrix)
}

fn cosine(x: &[f64], y: &[f64]) -> f64 {
    dot(x, y).clamp(-1.0, 1.0)
}
