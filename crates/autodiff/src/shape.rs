//! The shapes of values.

use std::fmt;

/// The shape of a value. Matrices are stored row by row.
///
/// It converts from `()`, a length, or `(rows, columns)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Shape {
    /// One number.
    Scalar,
    /// This many numbers.
    Vector(usize),
    /// Rows, then columns.
    Matrix(usize, usize),
}

impl Shape {
    /// The shape with these axes, unless there are more than two.
    pub fn from_axes(axes: &[usize]) -> Option<Self> {
        match *axes {
            [] => Some(Self::Scalar),
            [length] => Some(Self::Vector(length)),
            [rows, columns] => Some(Self::Matrix(rows, columns)),
            _ => None,
        }
    }

    /// The length of each axis.
    pub fn axes(self) -> Vec<usize> {
        match self {
            Self::Scalar => vec![],
            Self::Vector(length) => vec![length],
            Self::Matrix(rows, columns) => vec![rows, columns],
        }
    }

    /// The number of elements.
    pub fn size(self) -> usize {
        let (rows, columns) = self.as_rows();
        rows.saturating_mul(columns)
    }

    /// Rows and columns, where a vector is one row.
    pub fn as_rows(self) -> (usize, usize) {
        match self {
            Self::Scalar => (1, 1),
            Self::Vector(length) => (1, length),
            Self::Matrix(rows, columns) => (rows, columns),
        }
    }

    /// Rows and columns, where a vector is one column.
    pub fn as_columns(self) -> (usize, usize) {
        match self {
            Self::Vector(length) => (length, 1),
            _ => self.as_rows(),
        }
    }

    /// The length of the first axis, and the shape of each item along it.
    pub(crate) fn split_first(self) -> Option<(usize, Self)> {
        match self {
            Self::Scalar => None,
            Self::Vector(length) => Some((length, Self::Scalar)),
            Self::Matrix(rows, columns) => Some((rows, Self::Vector(columns))),
        }
    }

    /// The shape of `count` items of this shape.
    pub(crate) fn repeated(self, count: usize) -> Option<Self> {
        match self {
            Self::Scalar => Some(Self::Vector(count)),
            Self::Vector(length) => Some(Self::Matrix(count, length)),
            Self::Matrix(..) => None,
        }
    }

    /// The shape left when each row becomes one number.
    pub(crate) fn without_last(self) -> Self {
        match self {
            Self::Matrix(rows, _) => Self::Vector(rows),
            _ => Self::Scalar,
        }
    }
}

impl From<()> for Shape {
    fn from((): ()) -> Self {
        Self::Scalar
    }
}

impl From<usize> for Shape {
    fn from(length: usize) -> Self {
        Self::Vector(length)
    }
}

impl From<(usize, usize)> for Shape {
    fn from((rows, columns): (usize, usize)) -> Self {
        Self::Matrix(rows, columns)
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scalar => write!(f, "a scalar"),
            Self::Vector(length) => write!(f, "a vector of {length}"),
            Self::Matrix(rows, columns) => write!(f, "a {rows}×{columns} matrix"),
        }
    }
}
