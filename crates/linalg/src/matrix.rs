//! A view of a slice as a matrix, and the product of two.

use faer::{Accum, MatMut, MatRef, Par};

/// A row-major slice read as a matrix, or as that matrix's transpose.
#[derive(Clone, Copy, Debug)]
pub struct Matrix<'a>(pub(crate) MatRef<'a, f64>);

impl<'a> Matrix<'a> {
    /// Reads `elements` row by row.
    ///
    /// # Panics
    ///
    /// Unless there are `rows` × `columns` elements.
    pub fn new(elements: &'a [f64], rows: usize, columns: usize) -> Self {
        Self(MatRef::from_row_major_slice(elements, rows, columns))
    }

    /// Reads rows that start `stride` elements apart.
    pub(crate) fn strided(elements: &'a [f64], rows: usize, columns: usize, stride: usize) -> Self {
        Self(
            MatRef::from_column_major_slice_with_stride(elements, columns, rows, stride)
                .transpose(),
        )
    }

    /// The transpose. Nothing is copied.
    #[must_use]
    pub fn transposed(self) -> Self {
        Self(self.0.transpose())
    }

    /// The number of rows.
    pub fn rows(self) -> usize {
        self.0.nrows()
    }

    /// The number of columns.
    pub fn columns(self) -> usize {
        self.0.ncols()
    }
}

/// Overwrites `product` with `left` × `right`, row by row.
///
/// ```
/// use flujo_linalg::{Matrix, multiply};
///
/// let a = Matrix::new(&[1.0, 2.0, 3.0, 4.0, 5.0, 6.0], 3, 2);
/// let mut gram = [0.0; 4];
/// multiply(&mut gram, a.transposed(), a);
/// assert_eq!(gram, [35.0, 44.0, 44.0, 56.0]);
/// ```
///
/// # Panics
///
/// If the three shapes do not agree.
pub fn multiply(product: &mut [f64], left: Matrix<'_>, right: Matrix<'_>) {
    // (A B)ᵀ = Bᵀ Aᵀ is column-major, which is the order that faer's kernels write fastest.
    let product = MatMut::from_column_major_slice_mut(product, right.columns(), left.rows());
    let (first, second) = (right.0.transpose(), left.0.transpose());
    faer::linalg::matmul::matmul(product, Accum::Replace, first, second, 1.0, Par::Seq);
}

/// Subtracts `left` × `right` from the matrix in `target`, whose rows start `stride` apart.
///
/// # Panics
///
/// If the shapes do not agree.
pub fn subtract_product(target: &mut [f64], stride: usize, left: Matrix<'_>, right: Matrix<'_>) {
    let target = strided_mut(target, left.rows(), right.columns(), stride).transpose_mut();
    let (first, second) = (right.0.transpose(), left.0.transpose());
    faer::linalg::matmul::matmul(target, Accum::Add, first, second, -1.0, Par::Seq);
}

/// [`Matrix::strided`], to write to.
pub(crate) fn strided_mut(
    elements: &mut [f64],
    rows: usize,
    columns: usize,
    stride: usize,
) -> MatMut<'_, f64> {
    MatMut::from_column_major_slice_with_stride_mut(elements, columns, rows, stride).transpose_mut()
}

/// Copies a matrix of any layout row by row.
pub(crate) fn row_major(matrix: MatRef<'_, f64>) -> Vec<f64> {
    matrix.row_iter().flat_map(|row| row.iter().copied()).collect()
}
