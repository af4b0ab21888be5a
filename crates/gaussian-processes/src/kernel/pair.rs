//! The two rows of inputs whose covariance a kernel gives.

use flujo_autodiff::{Expr, Real};

/// Keeps the slope of a square root finite at 0, and is far below any distance.
const TINY: f64 = 1e-300;

/// Two rows of inputs. Each expression may be an array with one element for each of many pairs.
#[derive(Clone, Debug)]
pub struct Pair<'g> {
    pub(crate) left: Vec<Expr<'g>>,
    pub(crate) right: Vec<Expr<'g>>,
    pub(crate) same: Expr<'g>,
}

impl<'g> Pair<'g> {
    /// Pairs from the columns of their first and second rows. `same` is 1 where the two are one
    /// and the same row, and 0 elsewhere, even if their inputs are equal.
    ///
    /// # Panics
    ///
    /// If the two have different numbers of columns.
    pub(crate) fn new(
        left: Vec<Expr<'g>>,
        right: Vec<Expr<'g>>,
        same: impl Into<Expr<'g>>,
    ) -> Self {
        assert_eq!(left.len(), right.len(), "both rows must have the same columns");
        Self { left, right, same: same.into() }
    }

    /// Each row with itself, which gives variances.
    pub(crate) fn diagonal(columns: &[Expr<'g>]) -> Self {
        Self::new(columns.to_vec(), columns.to_vec(), 1.0)
    }

    /// The number of columns.
    pub fn columns(&self) -> usize {
        self.left.len()
    }

    /// A column of the first row, or NaN if there is no such column.
    pub fn left(&self, column: usize) -> Expr<'g> {
        self.left.get(column).copied().unwrap_or(f64::NAN.into())
    }

    /// A column of the second row, or NaN if there is no such column.
    pub fn right(&self, column: usize) -> Expr<'g> {
        self.right.get(column).copied().unwrap_or(f64::NAN.into())
    }

    /// x − x′ in one column.
    pub fn difference(&self, column: usize) -> Expr<'g> {
        self.left(column) - self.right(column)
    }

    /// Σ (x − x′)².
    pub fn squared_distance(&self) -> Expr<'g> {
        (0..self.columns()).map(|column| self.difference(column).square()).sum()
    }

    /// The Euclidean distance, whose gradient is 0 where it is 0.
    pub fn distance(&self) -> Expr<'g> {
        match self.columns() {
            1 => self.difference(0).abs(),
            _ => root(self.squared_distance()),
        }
    }

    /// The same pairs with both rows transformed.
    pub(crate) fn map(&self, transform: impl Fn(&[Expr<'g>]) -> Vec<Expr<'g>>) -> Self {
        Self::new(transform(&self.left), transform(&self.right), self.same)
    }

    /// Pairs on a line, this far apart.
    pub(crate) fn at_distance(&self, distance: Expr<'g>) -> Self {
        Self::new(vec![distance], vec![0.0.into()], self.same)
    }
}

/// √x, with a finite slope at 0.
pub(crate) fn root(square: Expr<'_>) -> Expr<'_> {
    (square + TINY).sqrt()
}
