//! The Cholesky factor, and solves with it.

use std::mem::MaybeUninit;

use faer::dyn_stack::MemStack;
use faer::linalg::cholesky::llt::factor::{LltError, cholesky_in_place, cholesky_in_place_scratch};
use faer::linalg::triangular_solve::{
    solve_lower_triangular_in_place, solve_upper_triangular_in_place,
};
use faer::{MatMut, MatRef, Par};

/// Working memory for [`cholesky`].
#[derive(Clone, Debug)]
pub struct Scratch(Vec<MaybeUninit<u8>>);

impl Scratch {
    /// Enough for matrices of up to `size` rows. A larger matrix makes it grow.
    pub fn new(size: usize) -> Self {
        let mut scratch = Self(Vec::new());
        scratch.stack(size);
        scratch
    }

    /// Replaces the lower triangle of a column-major matrix by its Cholesky factor.
    pub(crate) fn cholesky_in_columns(
        &mut self,
        matrix: &mut [f64],
        size: usize,
    ) -> Result<(), NotPositiveDefinite> {
        let columns = MatMut::from_column_major_slice_mut(matrix, size, size);
        cholesky_in_place(
            columns,
            Default::default(),
            Par::Seq,
            self.stack(size),
            Default::default(),
        )
        .map(drop)
        .map_err(|LltError::NonPositivePivot { index }| NotPositiveDefinite { pivot: index })
    }

    fn stack(&mut self, size: usize) -> &mut MemStack {
        let needed = cholesky_in_place_scratch::<f64>(size, Par::Seq, Default::default());
        let bytes = needed.unaligned_bytes_required().max(self.0.len());
        self.0.resize(bytes, MaybeUninit::uninit());
        MemStack::new(&mut self.0)
    }
}

/// A matrix that has no Cholesky factor.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the matrix is not positive definite: pivot {pivot} is not a positive, finite number")]
pub struct NotPositiveDefinite {
    /// The first row, from 0, at which the factorisation broke down.
    pub pivot: usize,
}

/// Replaces a symmetric `size` × `size` matrix A by the lower triangular L with L Lᵀ = A.
///
/// Only the lower triangle is read. The part above the diagonal becomes zero.
///
/// # Errors
///
/// If A is not positive definite or not finite. `matrix` then means nothing.
///
/// # Panics
///
/// Unless `matrix` has `size`² elements.
pub fn cholesky(
    matrix: &mut [f64],
    size: usize,
    scratch: &mut Scratch,
) -> Result<(), NotPositiveDefinite> {
    assert_eq!(matrix.len(), size * size, "the matrix must be square");
    // faer is vectorised down columns, so the triangle is mirrored for it and back again.
    for row in 0..size {
        for column in 0..row {
            matrix[column * size + row] = matrix[row * size + column];
        }
    }
    scratch.cholesky_in_columns(matrix, size)?;
    for row in 0..size {
        for column in 0..row {
            matrix[row * size + column] = std::mem::take(&mut matrix[column * size + row]);
        }
    }
    Ok(())
}

/// Replaces B in `right` by L⁻¹ B. B has `size` rows and any number of columns.
///
/// Only the lower triangle of `lower` is read. A zero on its diagonal gives infinities or NaN.
///
/// # Panics
///
/// Unless `lower` has `size`² elements and `right` a multiple of `size`.
pub fn solve_lower(lower: &[f64], size: usize, right: &mut [f64]) {
    let lower = MatRef::from_row_major_slice(lower, size, size);
    solve_lower_triangular_in_place(lower, with_rows(right, size), Par::Seq);
}

/// Replaces B in `right` by L⁻ᵀ B, and is otherwise like [`solve_lower`].
///
/// # Panics
///
/// As [`solve_lower`].
pub fn solve_lower_transposed(lower: &[f64], size: usize, right: &mut [f64]) {
    let upper = MatRef::from_column_major_slice(lower, size, size);
    solve_upper_triangular_in_place(upper, with_rows(right, size), Par::Seq);
}

pub(crate) fn with_rows(elements: &mut [f64], rows: usize) -> MatMut<'_, f64> {
    let columns = elements.len().checked_div(rows).unwrap_or(0);
    MatMut::from_row_major_slice_mut(elements, rows, columns)
}
