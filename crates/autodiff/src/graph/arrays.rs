//! What can be done to an expression as a whole array.

use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use flujo_math::Real;

use super::{Axis, Expr, Op, Span};
use crate::dense::{Cholesky, CumulativeSum, LogSoftmax, LogSumExp, Solve, SolveLower};
use crate::{Operation, Shape};

/// Reductions. Those that work along a row take a vector as one row.
impl<'g> Expr<'g> {
    /// The sum of all elements.
    #[must_use]
    pub fn sum(self) -> Self {
        Self::record(Op::Sum(Axis::Both), &[self])
    }

    /// The mean of all elements.
    #[must_use]
    pub fn mean(self) -> Self {
        self.sum() / self.count()
    }

    /// The number of elements.
    #[must_use]
    pub fn count(self) -> Self {
        Self::record(Op::Length(Axis::Both), &[self])
    }

    /// The number of elements in a row.
    #[must_use]
    pub fn row_length(self) -> Self {
        Self::record(Op::Length(Axis::Last), &[self])
    }

    /// The sum of each row.
    #[must_use]
    pub fn row_sums(self) -> Self {
        Self::record(Op::Sum(Axis::Last), &[self])
    }

    /// The sum of each column.
    #[must_use]
    pub fn column_sums(self) -> Self {
        self.transpose().row_sums()
    }

    /// The mean of each column: `x - x.column_means().as_rows_of(x)` centres a design matrix.
    #[must_use]
    pub fn column_means(self) -> Self {
        self.column_sums() / self.transpose().row_length()
    }

    /// The running sum along each row.
    #[must_use]
    #[track_caller]
    pub fn cumulative_sum(self) -> Self {
        self.call(CumulativeSum, &[])
    }

    /// ln Σ eˣ over each row, without overflow.
    #[must_use]
    #[track_caller]
    pub fn log_sum_exp(self) -> Self {
        self.call(LogSumExp, &[])
    }

    /// eˣ / Σ eˣ over each row. Its logarithm stays accurate where it underflows, and that of its
    /// complement where it rounds to 1.
    #[must_use]
    #[track_caller]
    pub fn softmax(self) -> Self {
        self.call(LogSoftmax, &[]).exp()
    }

    #[track_caller]
    fn call(self, operation: impl Operation, others: &[Self]) -> Self {
        Self::record(Op::Call(Arc::new(operation)), &[&[self], others].concat())
    }
}

/// Indexing and rearranging. Positions count from 0, or back from the end if negative.
impl<'g> Expr<'g> {
    /// The elements of a vector, or the rows of a matrix, at the positions in `index`, as in
    /// `effect.take(group)`. These positions cannot be negative.
    #[must_use]
    #[track_caller]
    pub fn take(self, index: impl Into<Self>) -> Self {
        Self::record(Op::Take, &[self, index.into()])
    }

    /// From each row of a matrix, the element at that row's position in `index`. For a vector it is
    /// [`Expr::take`].
    #[must_use]
    #[track_caller]
    pub fn pick(self, index: impl Into<Self>) -> Self {
        Self::record(Op::Pick, &[self, index.into()])
    }

    /// One element of a vector, or one row of a matrix.
    #[must_use]
    #[track_caller]
    pub fn at(self, position: impl TryInto<isize>) -> Self {
        Self::record(Op::Item(Axis::First, signed(position)), &[self])
    }

    /// One column of a matrix, or one element of a vector.
    #[must_use]
    #[track_caller]
    pub fn column(self, position: impl TryInto<isize>) -> Self {
        Self::record(Op::Item(Axis::Last, signed(position)), &[self])
    }

    /// A range of elements of a vector, or of rows of a matrix: `y.slice(1..) - y.slice(..-1)`.
    #[must_use]
    #[track_caller]
    pub fn slice<I: TryInto<isize> + Copy>(self, range: impl RangeBounds<I>) -> Self {
        Self::record(Op::Slice(Axis::First, span(&range)), &[self])
    }

    /// A range of columns of a matrix, or of elements of a vector.
    #[must_use]
    #[track_caller]
    pub fn columns<I: TryInto<isize> + Copy>(self, range: impl RangeBounds<I>) -> Self {
        Self::record(Op::Slice(Axis::Last, span(&range)), &[self])
    }

    /// Rows as columns. A vector stays as it is.
    #[must_use]
    pub fn transpose(self) -> Self {
        Self::record(Op::Transpose, &[self])
    }

    /// The same elements, row by row, in another shape.
    #[must_use]
    #[track_caller]
    pub fn reshape(self, shape: impl Into<Shape>) -> Self {
        Self::record(Op::Reshape(shape.into()), &[self])
    }

    /// The diagonal of a square matrix.
    #[must_use]
    #[track_caller]
    pub fn diagonal(self) -> Self {
        Self::record(Op::Diagonal, &[self])
    }

    /// The square matrix with this vector on its diagonal.
    #[must_use]
    #[track_caller]
    pub fn diagonal_matrix(self) -> Self {
        Self::record(Op::DiagonalMatrix, &[self])
    }

    /// An array shaped like `like` whose every row is this vector. A scalar fills it, and an array
    /// that has the shape already is kept.
    #[must_use]
    #[track_caller]
    pub fn as_rows_of(self, like: Self) -> Self {
        Self::record(Op::Spread(Axis::First), &[self, like])
    }

    /// An array shaped like `like` whose every column is this vector. A scalar fills it, and an
    /// array that has the shape already is kept.
    #[must_use]
    #[track_caller]
    pub fn as_columns_of(self, like: Self) -> Self {
        Self::record(Op::Spread(Axis::Last), &[self, like])
    }

    /// An array shaped like `like` and full of this scalar. An array that has the shape already is
    /// kept.
    #[must_use]
    #[track_caller]
    pub fn filling(self, like: Self) -> Self {
        Self::record(Op::Spread(Axis::Both), &[self, like])
    }
}

/// Linear algebra. A matrix that cannot be factored gives NaN.
impl<'g> Expr<'g> {
    /// The product of two matrices or of a matrix and a vector, or the inner product of two vectors.
    #[must_use]
    #[track_caller]
    pub fn dot(self, other: Self) -> Self {
        Self::record(Op::Dot, &[self, other])
    }

    /// The lower-triangular L with L·Lᵀ equal to this matrix, of which only the lower triangle is
    /// read.
    #[must_use]
    #[track_caller]
    pub fn cholesky(self) -> Self {
        self.call(Cholesky, &[])
    }

    /// L⁻¹·`right`, for the lower triangle L of this matrix.
    #[must_use]
    #[track_caller]
    pub fn solve_lower(self, right: Self) -> Self {
        self.call(SolveLower { transposed: false }, &[right])
    }

    /// L⁻ᵀ·`right`, for the lower triangle L of this matrix.
    #[must_use]
    #[track_caller]
    pub fn solve_lower_transposed(self, right: Self) -> Self {
        self.call(SolveLower { transposed: true }, &[right])
    }

    /// A⁻¹·`right`, for this square matrix A.
    #[must_use]
    #[track_caller]
    pub fn solve(self, right: Self) -> Self {
        self.call(Solve, &[right])
    }
}

/// The elements of a vector, or the columns of a matrix. A scalar is its only element.
impl<'g> IntoIterator for Expr<'g> {
    type Item = Self;
    type IntoIter = std::vec::IntoIter<Self>;

    #[track_caller]
    fn into_iter(self) -> Self::IntoIter {
        let count = self.shape().as_rows().1;
        let part = |position| Self::record(Op::Part(position, count), &[self]);
        match self.shape() {
            Shape::Scalar => vec![self].into_iter(),
            _ => (0..count).map(part).collect::<Vec<_>>().into_iter(),
        }
    }
}

/// A position too large for `isize` is past every end.
fn signed(position: impl TryInto<isize>) -> isize {
    position.try_into().unwrap_or(isize::MAX)
}

fn span<I: TryInto<isize> + Copy>(range: &impl RangeBounds<I>) -> Span {
    let start = match range.start_bound() {
        Bound::Included(&start) => signed(start),
        Bound::Excluded(&start) => signed(start).saturating_add(1),
        Bound::Unbounded => 0,
    };
    let end = match range.end_bound() {
        Bound::Included(&end) => Span::single(signed(end)).end,
        Bound::Excluded(&end) => Some(signed(end)),
        Bound::Unbounded => None,
    };
    Span { start, end }
}
