//! Steps of blocked algorithms, in place on parts of larger row-major arrays.
//!
//! An upper triangle in rows is faer's lower triangle in columns, so nothing is copied.

use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place};
use faer::linalg::triangular_solve::solve_upper_triangular_in_place;
use faer::{Accum, MatMut, MatRef, Par};

use crate::{Matrix, NotPositiveDefinite, Scratch};

impl<'a> Matrix<'a> {
    /// Reads rows that start `stride` elements apart.
    ///
    /// # Panics
    ///
    /// If the last row runs past the end of `elements`.
    pub fn strided(elements: &'a [f64], rows: usize, columns: usize, stride: usize) -> Self {
        Self(
            MatRef::from_column_major_slice_with_stride(elements, columns, rows, stride)
                .transpose(),
        )
    }
}

fn transposed(elements: &mut [f64], rows: usize, columns: usize, stride: usize) -> MatMut<'_, f64> {
    MatMut::from_column_major_slice_with_stride_mut(elements, columns, rows, stride)
}

/// Subtracts `left` × `right` from the matrix in `target`, whose rows start `stride` apart.
///
/// # Panics
///
/// If the shapes do not agree.
pub fn subtract_product(target: &mut [f64], stride: usize, left: Matrix<'_>, right: Matrix<'_>) {
    let target = transposed(target, left.rows(), right.columns(), stride);
    let (first, second) = (right.0.transpose(), left.0.transpose());
    faer::linalg::matmul::matmul(target, Accum::Add, first, second, -1.0, Par::Seq);
}

/// Replaces B in `right`, whose rows start `stride` apart, by U⁻¹ B, for the upper triangle U.
///
/// # Panics
///
/// If the shapes do not agree.
pub fn solve_upper(upper: Matrix<'_>, right: &mut [f64], columns: usize, stride: usize) {
    let right = transposed(right, upper.rows(), columns, stride).transpose_mut();
    solve_upper_triangular_in_place(upper.0, right, Par::Seq);
}

/// Replaces the upper triangle of a symmetric A, whose rows start `stride` apart, by the U with
/// Uᵀ U = A. What lies below the diagonal then means nothing.
///
/// # Errors
///
/// If A is not positive definite or not finite.
///
/// # Panics
///
/// If the last row runs past the end of `matrix`.
pub fn cholesky_upper(
    matrix: &mut [f64],
    size: usize,
    stride: usize,
    scratch: &mut Scratch,
) -> Result<(), NotPositiveDefinite> {
    let (columns, stack) = (transposed(matrix, size, size, stride), scratch.stack(size));
    cholesky_in_place(columns, Default::default(), Par::Seq, stack, Default::default())
        .map(drop)
        .map_err(|LltError::NonPositivePivot { index }| NotPositiveDefinite { pivot: index })
}
