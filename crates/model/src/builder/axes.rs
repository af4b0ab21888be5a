//! The ways to state a variable's shape.

use flujo_autodiff::Expr;
use flujo_core::Dimension;

/// A column of group labels, from [`Builder::factor`](crate::Builder::factor).
///
/// As axes, it gives a parameter one element for each level. As an expression, it is each row's
/// level, for [`Expr::take`].
#[derive(Clone, Debug)]
pub struct Factor<'g> {
    pub(crate) levels: Dimension,
    pub(crate) index: Expr<'g>,
}

impl Factor<'_> {
    /// The distinct labels, as a dimension with the column's name.
    pub fn levels(&self) -> &Dimension {
        &self.levels
    }
}

impl<'g> From<&Factor<'g>> for Expr<'g> {
    fn from(factor: &Factor<'g>) -> Self {
        factor.index
    }
}

/// The axes of a vector or a matrix: a length, a [`Dimension`], a [`Factor`], or a pair of them.
pub trait Axes {
    /// One dimension for each axis.
    fn dimensions(&self) -> Vec<Dimension>;
}

impl Axes for () {
    fn dimensions(&self) -> Vec<Dimension> {
        Vec::new()
    }
}

impl Axes for Vec<Dimension> {
    fn dimensions(&self) -> Vec<Dimension> {
        self.clone()
    }
}

impl Axes for usize {
    fn dimensions(&self) -> Vec<Dimension> {
        vec![Dimension::unnamed(*self)]
    }
}

impl Axes for Dimension {
    fn dimensions(&self) -> Vec<Dimension> {
        vec![self.clone()]
    }
}

impl Axes for Factor<'_> {
    fn dimensions(&self) -> Vec<Dimension> {
        self.levels.dimensions()
    }
}

impl<A: Axes> Axes for &A {
    fn dimensions(&self) -> Vec<Dimension> {
        (**self).dimensions()
    }
}

impl<A: Axes, B: Axes> Axes for (A, B) {
    fn dimensions(&self) -> Vec<Dimension> {
        [self.0.dimensions(), self.1.dimensions()].concat()
    }
}
