//! Small steps of arithmetic on slices, away from the hot paths.

use flujo_linalg::{Matrix, multiply};

pub(crate) fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

/// `origin` + `length` · `direction`.
pub(crate) fn along(origin: &[f64], direction: &[f64], length: f64) -> Vec<f64> {
    origin.iter().zip(direction).map(|(origin, direction)| origin + length * direction).collect()
}

/// The square matrix with this diagonal.
pub(crate) fn diagonal_matrix(diagonal: &[f64]) -> Vec<f64> {
    let mut matrix = vec![0.0; diagonal.len().pow(2)];
    matrix.iter_mut().step_by(diagonal.len() + 1).zip(diagonal).for_each(|(to, from)| *to = *from);
    matrix
}

/// The product of two matrices, row by row.
pub(crate) fn product(left: Matrix<'_>, right: Matrix<'_>) -> Vec<f64> {
    let mut product = vec![0.0; left.rows() * right.columns()];
    multiply(&mut product, left, right);
    product
}

pub(crate) fn is_finite(values: &[f64]) -> bool {
    values.iter().all(|value| value.is_finite())
}

/// Where the greatest value is, or 0 if there is none.
pub(crate) fn index_of_greatest(values: &[f64]) -> usize {
    (0..values.len()).max_by(|&one, &other| values[one].total_cmp(&values[other])).unwrap_or(0)
}
