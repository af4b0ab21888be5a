//! Decompositions that allocate their results.

use faer::Side;

use crate::matrix::{Matrix, row_major};

/// A = Σₖ λₖ vₖ vₖᵀ.
#[derive(Clone, Debug, PartialEq)]
pub struct Eigen {
    /// The eigenvalues λ, from least to greatest.
    pub values: Vec<f64>,
    /// The orthonormal eigenvectors v, one in each row.
    pub vectors: Vec<f64>,
}

/// A matrix whose eigenvalues were not found.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("the eigenvalues did not converge; check that every element of the matrix is finite")]
pub struct NoConvergence;

/// Decomposes a symmetric `size` × `size` matrix, of which only the lower triangle is read.
///
/// ```
/// let eigen = flujo_linalg::symmetric_eigen(&[2.0, 1.0, 1.0, 2.0], 2)?;
/// assert!((eigen.values[0] - 1.0).abs() < 1e-14 && (eigen.values[1] - 3.0).abs() < 1e-14);
/// # Ok::<(), flujo_linalg::NoConvergence>(())
/// ```
///
/// # Errors
///
/// If an element is not finite, or the iteration does not converge.
///
/// # Panics
///
/// Unless `matrix` has `size`² elements.
pub fn symmetric_eigen(matrix: &[f64], size: usize) -> Result<Eigen, NoConvergence> {
    let view = Matrix::new(matrix, size, size).0;
    if size == 0 {
        return Ok(Eigen { values: Vec::new(), vectors: Vec::new() });
    }
    if !(0..size).flat_map(|row| &matrix[row * size..][..=row]).all(|value| value.is_finite()) {
        return Err(NoConvergence);
    }
    let eigen = view.self_adjoint_eigen(Side::Lower).map_err(|_| NoConvergence)?;
    let values = eigen.S().column_vector().iter().copied().collect();
    Ok(Eigen { values, vectors: row_major(eigen.U().transpose()) })
}

/// A = Q R, for A of m rows and n columns, with k = min(m, n).
#[derive(Clone, Debug, PartialEq)]
pub struct Qr {
    /// The m × k matrix Q, whose columns are orthonormal even if A's are dependent.
    pub q: Vec<f64>,
    /// The upper triangular k × n matrix R.
    pub r: Vec<f64>,
}

/// Decomposes a matrix by Householder reflections.
///
/// ```
/// use flujo_linalg::{Matrix, thin_qr};
///
/// let qr = thin_qr(Matrix::new(&[3.0, 4.0], 2, 1));
/// assert!((qr.r[0].abs() - 5.0).abs() < 1e-14);
/// ```
pub fn thin_qr(matrix: Matrix<'_>) -> Qr {
    let qr = matrix.0.qr();
    Qr { q: row_major(qr.compute_thin_Q().as_ref()), r: row_major(qr.thin_R()) }
}
