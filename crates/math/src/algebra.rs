//! The vectors and matrices that multivariate formulas are written over.

use std::fmt::Debug;

use nalgebra::DMatrix;

use crate::Real;

/// A number type that has vectors and matrices.
///
/// A vector is a row. In a graph it may also be a matrix with one vector in each row, and a number
/// is then one number for each row. A formula written for one vector thus serves for many.
///
/// ```
/// use flujo_math::Algebra;
///
/// /// |L⁻¹ (x − centre)|, where L Lᵀ is the covariance.
/// fn distance<R: Algebra>(x: &R::Array, centre: &R::Array, covariance: &R::Array) -> R {
///     let offset = R::each([x, centre], |[x, centre]| x - centre);
///     R::total([&R::whiten(&R::cholesky_of(covariance), &offset)], |[z]| z.square()).sqrt()
/// }
/// let [x, centre] = [vec![7.0, 4.0], vec![1.0, 0.0]].map(f64::vector);
/// assert_eq!(distance::<f64>(&x, &centre, &f64::matrix(2, 2, vec![4.0, 0.0, 0.0, 1.0])), 5.0);
/// ```
///
/// With plain numbers, sizes that do not fit give NaN.
pub trait Algebra: Real {
    /// A vector or a matrix.
    type Array: Clone + Debug;

    /// The vector of these elements.
    fn vector(elements: Vec<Self>) -> Self::Array;

    /// The matrix of these elements, row by row.
    fn matrix(rows: usize, columns: usize, elements: Vec<Self>) -> Self::Array;

    /// The vector that has `value` once for each column of a square matrix.
    fn level(value: Self, matrix: &Self::Array) -> Self::Array;

    /// The numbers themselves, if this type is plain.
    fn plain(array: &Self::Array) -> Option<&DMatrix<f64>>;

    /// The numbers of rows and columns, for checks. A formula uses [`Algebra::length`].
    fn shape_of(array: &Self::Array) -> (usize, usize);

    /// The number of elements in a row. In a graph it follows new data.
    fn length(array: &Self::Array) -> Self;

    /// Applies a formula element by element. A vector beside a matrix stands in each of its rows.
    ///
    /// A number that may differ from row to row must come in through [`Algebra::repeat`].
    fn each<const N: usize>(
        arrays: [&Self::Array; N],
        formula: impl Fn([Self; N]) -> Self,
    ) -> Self::Array;

    /// The sum of [`Algebra::each`] over a vector.
    fn total<const N: usize>(
        vectors: [&Self::Array; N],
        formula: impl Fn([Self; N]) -> Self,
    ) -> Self;

    /// Shows `visitor` each element with its row and column. A graph shows it whole arrays, once.
    fn visit<const N: usize>(
        arrays: [&Self::Array; N],
        visitor: impl FnMut((usize, usize), [Self; N]),
    );

    /// An array shaped as `like` and full of `value`.
    fn repeat(value: Self, like: &Self::Array) -> Self::Array;

    /// An array shaped as `like` whose every row is 0, 1, 2, ….
    fn positions(like: &Self::Array) -> Self::Array;

    /// One element of a vector.
    fn element(vector: &Self::Array, position: usize) -> Self;

    /// A vector without its `first` few and `last` few elements.
    fn trim(vector: &Self::Array, first: usize, last: usize) -> Self::Array;

    /// ln Σ eˣ over a vector, without overflow.
    fn ln_sum_exp(vector: &Self::Array) -> Self;

    /// The diagonal of a square matrix.
    fn diagonal_of(matrix: &Self::Array) -> Self::Array;

    /// A matrix with its rows as columns.
    fn transpose_of(matrix: &Self::Array) -> Self::Array;

    /// A vector or a matrix, times a matrix.
    fn product(left: &Self::Array, matrix: &Self::Array) -> Self::Array;

    /// The lower-triangular L with L Lᵀ equal to the matrix, of which only the lower triangle is
    /// read. It is NaN unless the matrix is positive definite.
    fn cholesky_of(matrix: &Self::Array) -> Self::Array;

    /// The vector z with L z = `vector`, for the lower triangle L of `lower`.
    fn whiten(lower: &Self::Array, vector: &Self::Array) -> Self::Array;
}

/// The shape that all the arrays have, once a vector is repeated for each row of a matrix.
fn common_shape(arrays: &[&DMatrix<f64>]) -> Option<(usize, usize)> {
    let (rows, columns) = arrays.iter().map(|array| array.shape()).max()?;
    let fits = |array: &&DMatrix<f64>| [(rows, columns), (1, columns)].contains(&array.shape());
    arrays.iter().all(fits).then_some((rows, columns))
}

#[inline]
fn entries<const N: usize>(arrays: [&DMatrix<f64>; N], row: usize, column: usize) -> [f64; N] {
    arrays.map(|array| array[(row.min(array.nrows() - 1), column)])
}

fn undefined(rows: usize, columns: usize) -> DMatrix<f64> {
    DMatrix::from_element(rows, columns, f64::NAN)
}

impl Algebra for f64 {
    type Array = DMatrix<f64>;

    fn vector(elements: Vec<f64>) -> DMatrix<f64> {
        DMatrix::from_vec(1, elements.len(), elements)
    }

    fn matrix(rows: usize, columns: usize, elements: Vec<f64>) -> DMatrix<f64> {
        match rows.checked_mul(columns) == Some(elements.len()) {
            true => DMatrix::from_row_slice(rows, columns, &elements),
            false => undefined(1, 1),
        }
    }

    fn level(value: f64, matrix: &DMatrix<f64>) -> DMatrix<f64> {
        DMatrix::from_element(1, matrix.ncols(), value)
    }

    fn plain(array: &DMatrix<f64>) -> Option<&DMatrix<f64>> {
        Some(array)
    }

    fn shape_of(array: &DMatrix<f64>) -> (usize, usize) {
        array.shape()
    }

    fn length(array: &DMatrix<f64>) -> f64 {
        array.ncols() as f64
    }

    #[inline]
    fn each<const N: usize>(
        arrays: [&DMatrix<f64>; N],
        formula: impl Fn([f64; N]) -> f64,
    ) -> DMatrix<f64> {
        let Some((rows, columns)) = common_shape(&arrays) else { return undefined(1, 1) };
        DMatrix::from_fn(rows, columns, |row, column| formula(entries(arrays, row, column)))
    }

    #[inline]
    fn total<const N: usize>(
        vectors: [&DMatrix<f64>; N],
        formula: impl Fn([f64; N]) -> f64,
    ) -> f64 {
        let Some((1, length)) = common_shape(&vectors) else { return f64::NAN };
        let vectors = vectors.map(DMatrix::as_slice);
        (0..length).map(|at| formula(vectors.map(|vector| vector[at]))).sum()
    }

    #[inline]
    fn visit<const N: usize>(
        arrays: [&DMatrix<f64>; N],
        mut visitor: impl FnMut((usize, usize), [f64; N]),
    ) {
        let Some((rows, columns)) = common_shape(&arrays) else {
            return visitor((0, 0), [f64::NAN; N]);
        };
        for place in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column))) {
            visitor(place, entries(arrays, place.0, place.1));
        }
    }

    fn repeat(value: f64, like: &DMatrix<f64>) -> DMatrix<f64> {
        DMatrix::from_element(like.nrows(), like.ncols(), value)
    }

    fn positions(like: &DMatrix<f64>) -> DMatrix<f64> {
        DMatrix::from_fn(like.nrows(), like.ncols(), |_, column| column as f64)
    }

    fn element(vector: &DMatrix<f64>, position: usize) -> f64 {
        vector.get((0, position)).copied().unwrap_or(f64::NAN)
    }

    fn trim(vector: &DMatrix<f64>, first: usize, last: usize) -> DMatrix<f64> {
        match vector.ncols().checked_sub(first.saturating_add(last)) {
            Some(length) => vector.columns(first, length).into_owned(),
            None => undefined(1, 1),
        }
    }

    fn ln_sum_exp(vector: &DMatrix<f64>) -> f64 {
        vector.iter().fold(f64::NEG_INFINITY, |total, &x| total.ln_add_exp(x))
    }

    fn diagonal_of(matrix: &DMatrix<f64>) -> DMatrix<f64> {
        let element = |_, at: usize| matrix.get((at, at)).copied().unwrap_or(f64::NAN);
        DMatrix::from_fn(1, matrix.ncols(), element)
    }

    fn transpose_of(matrix: &DMatrix<f64>) -> DMatrix<f64> {
        matrix.transpose()
    }

    fn product(left: &DMatrix<f64>, matrix: &DMatrix<f64>) -> DMatrix<f64> {
        if left.ncols() == matrix.nrows() { left * matrix } else { undefined(1, 1) }
    }

    fn cholesky_of(matrix: &DMatrix<f64>) -> DMatrix<f64> {
        let factored = matrix.is_square().then(|| matrix.clone().cholesky()).flatten();
        factored.map_or_else(|| undefined(matrix.nrows(), matrix.ncols()), |root| root.unpack())
    }

    fn whiten(lower: &DMatrix<f64>, vector: &DMatrix<f64>) -> DMatrix<f64> {
        let mut solution = vector.transpose();
        let fits = lower.is_square() && lower.nrows() == solution.nrows();
        if !(fits && lower.solve_lower_triangular_mut(&mut solution)) {
            solution.fill(f64::NAN);
        }
        solution.transpose()
    }
}
