//! The types that can be given as a vector or a matrix.

use nalgebra::{Dim, Matrix, RawStorage, U1};
use ndarray::{ArrayBase, ArrayRef, Data, Ix1, Ix2};

use crate::Algebra;

/// What can be given as a vector: an array, a slice, a `Vec`, a vector of ndarray or nalgebra, or
/// an expression.
pub trait IntoVector<R: Algebra>: Sized {
    /// The vector. A single number is a vector of one.
    fn into_vector(self) -> R::Array;

    /// The vector that goes with a square matrix. A single number is repeated to fit it.
    fn into_vector_for(self, _matrix: &R::Array) -> R::Array {
        self.into_vector()
    }
}

/// What can be given as a matrix: a list of rows, a matrix of ndarray or nalgebra, or an expression.
pub trait IntoMatrix<R: Algebra> {
    /// The matrix, unless the rows differ in length or the expression is no matrix.
    fn into_matrix(self) -> Option<R::Array>;
}

impl<R: Algebra> IntoVector<R> for f64 {
    fn into_vector(self) -> R::Array {
        R::vector(vec![self.into()])
    }

    fn into_vector_for(self, matrix: &R::Array) -> R::Array {
        R::level(self.into(), matrix)
    }
}

macro_rules! lists {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<R: Algebra, T: Copy + Into<R>, $($generics)*> IntoVector<R> for $type {
            fn into_vector(self) -> R::Array {
                R::vector(self.iter().map(|&element| element.into()).collect())
            }
        }
    )*};
}

lists! {
    [const N: usize] [T; N];
    [const N: usize] &[T; N];
    [] &[T];
    [] Vec<T>;
    [] &Vec<T>;
    [S: Data<Elem = T>] ArrayBase<S, Ix1, T>;
    [S: Data<Elem = T>] &ArrayBase<S, Ix1, T>;
    [] &ArrayRef<T, Ix1>;
    [D: Dim, S: RawStorage<T, D, U1>] Matrix<T, D, U1, S>;
    [D: Dim, S: RawStorage<T, D, U1>] &Matrix<T, D, U1, S>;
}

macro_rules! tables {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<R: Algebra, T: Copy + Into<R>, $($generics)*> IntoMatrix<R> for $type {
            fn into_matrix(self) -> Option<R::Array> {
                let columns = self.first().map_or(0, |row| row.len());
                let elements = self.iter().flatten().map(|&element| element.into());
                let is_even = self.iter().all(|row| row.len() == columns);
                is_even.then(|| R::matrix(self.len(), columns, elements.collect()))
            }
        }
    )*};
}

tables! {
    [const N: usize, const M: usize] [[T; M]; N];
    [const N: usize, const M: usize] &[[T; M]; N];
    [const M: usize] &[[T; M]];
    [const M: usize] Vec<[T; M]>;
    [const M: usize] &Vec<[T; M]>;
    [] &[Vec<T>];
    [] Vec<Vec<T>>;
    [] &Vec<Vec<T>>;
}

macro_rules! matrices {
    ($([$($generics:tt)*] $type:ty;)*) => {$(
        impl<R: Algebra, $($generics)*> IntoMatrix<R> for $type {
            fn into_matrix(self) -> Option<R::Array> {
                let (rows, columns) = (self.nrows(), self.ncols());
                let elements = (0..rows * columns).map(|at| self[(at / columns, at % columns)].into());
                Some(R::matrix(rows, columns, elements.collect()))
            }
        }
    )*};
}

matrices! {
    [S: Data<Elem = f64>] ArrayBase<S, Ix2, f64>;
    [S: Data<Elem = f64>] &ArrayBase<S, Ix2, f64>;
    [] &ArrayRef<f64, Ix2>;
    [H: Dim, W: Dim, S: RawStorage<f64, H, W>] Matrix<f64, H, W, S>;
    [H: Dim, W: Dim, S: RawStorage<f64, H, W>] &Matrix<f64, H, W, S>;
}
