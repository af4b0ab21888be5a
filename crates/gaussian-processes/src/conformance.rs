//! The check that a formula is a covariance.

use flujo_core::Column;

use crate::Kernel;

/// Panics unless a kernel's matrix at these inputs is finite, symmetric and positive
/// semi-definite, to rounding. Include repeated rows, and rows far apart.
///
/// ```
/// use flujo_gaussian_processes::{Matern32, assert_is_covariance};
///
/// assert_is_covariance(&Matern32::new(2.0), [0.0, 0.1, 0.1, 3.0, 500.0]);
/// ```
#[track_caller]
pub fn assert_is_covariance(kernel: &Kernel, x: impl Into<Column>) {
    let x = x.into();
    // A cross-covariance computes both triangles.
    let [both, matrix] = [kernel.cross_covariance(&x, &x), kernel.covariance(&x)].map(|matrix| {
        matrix.unwrap_or_else(|error| panic!("{kernel} cannot be computed: {error}"))
    });
    let rounding = 1e-10 * matrix.diag().sum().abs();
    for ((row, column), &value) in both.indexed_iter() {
        let mirrored = both[[column, row]];
        assert!(
            (value - mirrored).abs() <= rounding,
            "{kernel} is not symmetric: rows {row} and {column} give {value} and {mirrored}"
        );
    }
    let values: Vec<_> = matrix.iter().copied().collect();
    let least = flujo_linalg::symmetric_eigen(&values, matrix.nrows()).map(|eigen| eigen.values[0]);
    assert!(
        least.as_ref().is_ok_and(|&least| least >= -rounding),
        "{kernel} is not positive semi-definite: its least eigenvalue is {least:?}"
    );
}
