//! Expressions as the vectors and matrices of multivariate formulas.

use std::fmt;

use flujo_math::{Algebra, IntoMatrix, IntoVector, Real, nalgebra::DMatrix};
use ndarray::{ArcArray1, ArcArray2};

use super::{Array, Expr, Graph};
use crate::Shape;

const MOST_LISTED: usize = 9;

/// A vector or a matrix in a formula over [`Algebra`].
///
/// It is an expression, or plain numbers that have not met a graph yet. A formula needs those
/// [bound](Operand::bind) to one first, which a model does by itself.
#[derive(Clone, Debug)]
pub struct Operand<'g>(Kind<'g>);

#[derive(Clone, Debug)]
enum Kind<'g> {
    Plain(Array),
    Expr(Expr<'g>),
    Factored { matrix: Expr<'g>, lower: Expr<'g> },
}

impl<'g> Operand<'g> {
    /// A matrix whose Cholesky factor is known, and so is exact however near singular it is.
    pub fn factored(matrix: Expr<'g>, lower: Expr<'g>) -> Self {
        Self(Kind::Factored { matrix, lower })
    }

    /// The operand as an expression of `graph`.
    #[track_caller]
    pub fn bind(&self, graph: &'g Graph) -> Expr<'g> {
        match &self.0 {
            Kind::Plain(array) => graph.constant(array.clone()),
            _ => self.expr(),
        }
    }

    /// Unbound numbers give the error of a number that is used as an array.
    #[track_caller]
    fn expr(&self) -> Expr<'g> {
        match self.0 {
            Kind::Plain(_) => Expr::from(f64::NAN).diagonal(),
            Kind::Expr(expr) | Kind::Factored { matrix: expr, .. } => expr,
        }
    }
}

impl<'g> From<Expr<'g>> for Operand<'g> {
    fn from(expr: Expr<'g>) -> Self {
        Self(Kind::Expr(expr))
    }
}

/// A few plain numbers are listed, and many are given by their shape.
impl fmt::Display for Operand<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Kind::Plain(array) = &self.0 else { return self.expr().fmt(f) };
        let list = |items: Vec<String>| format!("[{}]", items.join(", "));
        let rows = array.rows().into_iter();
        let mut rows =
            rows.map(|row| list(row.iter().map(|x| Expr::from(x).to_string()).collect()));
        match Shape::from_axes(array.shape()) {
            Some(shape) if shape.size() > MOST_LISTED => shape.fmt(f),
            Some(Shape::Matrix(..)) => f.write_str(&list(rows.collect())),
            _ => f.write_str(&rows.next().unwrap_or_default()),
        }
    }
}

/// The expressions, with each vector repeated for every row if another is a matrix.
fn aligned<'g, const N: usize>(operands: [&Operand<'g>; N]) -> [Expr<'g>; N] {
    let exprs = operands.map(Operand::expr);
    match exprs.iter().find(|expr| matches!(expr.shape(), Shape::Matrix(..))) {
        Some(&matrix) => exprs.map(|expr| expr.as_rows_of(matrix)),
        None => exprs,
    }
}

fn graph_of<'g>(elements: &[Expr<'g>]) -> Option<&'g Graph> {
    elements.iter().find_map(|element| element.graph())
}

fn numbers(elements: &[Expr<'_>]) -> Vec<f64> {
    elements.iter().map(|element| element.known().unwrap_or(f64::NAN)).collect()
}

impl<'g> Algebra for Expr<'g> {
    type Array = Operand<'g>;

    /// An element that is itself a vector has one value for each row.
    fn vector(elements: Vec<Self>) -> Operand<'g> {
        match graph_of(&elements) {
            Some(graph) => graph.stack(elements).transpose().into(),
            None => Operand(Kind::Plain(ArcArray1::from(numbers(&elements)).into_dyn())),
        }
    }

    fn matrix(rows: usize, columns: usize, elements: Vec<Self>) -> Operand<'g> {
        if let Some(graph) = graph_of(&elements) {
            return graph.stack(elements).reshape((rows, columns)).into();
        }
        let array = ArcArray2::from_shape_vec((rows, columns), numbers(&elements));
        array.map_or(Self::from(f64::NAN).into(), |array| Operand(Kind::Plain(array.into_dyn())))
    }

    fn level(value: Self, matrix: &Operand<'g>) -> Operand<'g> {
        match &matrix.0 {
            Kind::Plain(_) => Self::vector(vec![value; Self::shape_of(matrix).1]),
            _ => value.filling(matrix.expr().diagonal()).into(),
        }
    }

    fn plain<'a>(_: &'a Operand<'g>) -> Option<&'a DMatrix<f64>> {
        None
    }

    fn shape_of(array: &Operand<'g>) -> (usize, usize) {
        match &array.0 {
            Kind::Plain(array) => Shape::from_axes(array.shape()).map_or((0, 0), Shape::as_rows),
            _ => array.expr().shape().as_rows(),
        }
    }

    fn length(array: &Operand<'g>) -> Self {
        array.expr().row_length()
    }

    fn each<const N: usize>(
        arrays: [&Operand<'g>; N],
        formula: impl Fn([Self; N]) -> Self,
    ) -> Operand<'g> {
        let arrays = aligned(arrays);
        arrays.first().map_or(f64::NAN.into(), |&like| formula(arrays).filling(like)).into()
    }

    fn total<const N: usize>(
        vectors: [&Operand<'g>; N],
        formula: impl Fn([Self; N]) -> Self,
    ) -> Self {
        Self::each(vectors, formula).expr().row_sums()
    }

    fn visit<const N: usize>(
        arrays: [&Operand<'g>; N],
        mut visitor: impl FnMut((usize, usize), [Self; N]),
    ) {
        visitor((0, 0), aligned(arrays));
    }

    fn repeat(value: Self, like: &Operand<'g>) -> Operand<'g> {
        value.as_columns_of(like.expr()).into()
    }

    fn positions(like: &Operand<'g>) -> Operand<'g> {
        (Self::from(1.0).filling(like.expr()).cumulative_sum() - 1.0).into()
    }

    fn element(vector: &Operand<'g>, position: usize) -> Self {
        vector.expr().column(position)
    }

    fn trim(vector: &Operand<'g>, first: usize, last: usize) -> Operand<'g> {
        let rest = vector.expr().columns(first..);
        let end = isize::try_from(last).map_or(isize::MIN, |last| -last);
        if last == 0 { rest.into() } else { rest.columns(..end).into() }
    }

    fn ln_sum_exp(vector: &Operand<'g>) -> Self {
        vector.expr().log_sum_exp()
    }

    fn diagonal_of(matrix: &Operand<'g>) -> Operand<'g> {
        matrix.expr().diagonal().into()
    }

    fn transpose_of(matrix: &Operand<'g>) -> Operand<'g> {
        matrix.expr().transpose().into()
    }

    fn product(left: &Operand<'g>, matrix: &Operand<'g>) -> Operand<'g> {
        left.expr().dot(matrix.expr()).into()
    }

    fn cholesky_of(matrix: &Operand<'g>) -> Operand<'g> {
        match matrix.0 {
            Kind::Factored { lower, .. } => lower.into(),
            _ => matrix.expr().cholesky().into(),
        }
    }

    fn whiten(lower: &Operand<'g>, vector: &Operand<'g>) -> Operand<'g> {
        lower.expr().solve_lower(vector.expr().transpose()).transpose().into()
    }
}

impl<'g> IntoVector<Expr<'g>> for Expr<'g> {
    fn into_vector(self) -> Operand<'g> {
        if self.shape() == Shape::Scalar { Self::vector(vec![self]) } else { self.into() }
    }

    fn into_vector_for(self, matrix: &Operand<'g>) -> Operand<'g> {
        if self.shape() == Shape::Scalar { Self::level(self, matrix) } else { self.into() }
    }
}

impl<'g> IntoMatrix<Expr<'g>> for Expr<'g> {
    fn into_matrix(self) -> Option<Operand<'g>> {
        matches!(self.shape(), Shape::Matrix(..)).then(|| self.into())
    }
}
