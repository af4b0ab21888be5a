//! The handle with which users write formulas.

use std::fmt;
use std::panic::Location;

use flujo_math::{Function, MAX_ARITY, Real, real_operators};

use super::{Graph, NodeId, Op};
use crate::Shape;

/// A scalar, vector or matrix in a [`Graph`].
///
/// Operators and the methods of [`Real`] work element by element. Only scalars broadcast, so a
/// vector of n against an n×1 matrix is an error.
#[derive(Clone, Copy)]
pub struct Expr<'g>(pub(super) Kind<'g>);

#[derive(Clone, Copy)]
pub(super) enum Kind<'g> {
    /// Needs no graph, so that `From<f64>` exists.
    Number(f64),
    Node(&'g Graph, NodeId),
    /// A number that was used as an array, when there was no graph to tell.
    Invalid(&'static Location<'static>),
}

impl<'g> Expr<'g> {
    /// The graph that it belongs to. A plain number has none.
    pub fn graph(self) -> Option<&'g Graph> {
        match self.0 {
            Kind::Node(graph, _) => Some(graph),
            _ => None,
        }
    }

    /// Its shape with the data that it was recorded with. For a length that follows new data, use
    /// [`Expr::count`].
    pub fn shape(self) -> Shape {
        match self.0 {
            Kind::Node(graph, id) => graph.recording.borrow()[id].shape,
            _ => Shape::Scalar,
        }
    }

    /// Records `op` in the graph of the first operand that has one.
    #[track_caller]
    pub(super) fn record(op: Op, operands: &[Self]) -> Self {
        if let Some(graph) = operands.iter().find_map(|operand| operand.graph()) {
            return graph.record(op, operands);
        }
        let mut numbers = [0.0; MAX_ARITY];
        for (number, operand) in numbers.iter_mut().zip(operands) {
            let Kind::Number(value) = operand.0 else { return *operand };
            *number = value;
        }
        match op {
            Op::Map(function) => function.scalar(&numbers[..operands.len()]).into(),
            Op::Sum(_) | Op::Spread(_) | Op::Transpose => operands[0],
            Op::Length(_) => 1.0.into(),
            _ => Self(Kind::Invalid(Location::caller())),
        }
    }
}

impl From<f64> for Expr<'_> {
    fn from(value: f64) -> Self {
        Self(Kind::Number(value))
    }
}

impl From<&f64> for Expr<'_> {
    fn from(value: &f64) -> Self {
        (*value).into()
    }
}

impl<'g> From<&Expr<'g>> for Expr<'g> {
    fn from(expr: &Self) -> Self {
        *expr
    }
}

impl Real for Expr<'_> {
    #[track_caller]
    fn apply(function: Function, arguments: &[Self]) -> Self {
        Self::record(Op::Map(function), arguments)
    }

    fn known(self) -> Option<f64> {
        match self.0 {
            Kind::Number(value) => Some(value),
            _ => None,
        }
    }

    #[track_caller]
    fn usually(self) -> Self {
        Self::apply(Function::Usually, &[self])
    }

    /// One lookup in a table, where the default would compare with every option in turn.
    #[track_caller]
    fn choose(self, options: &[Self], otherwise: f64) -> Self {
        let mut all = options.to_vec();
        all.push(otherwise.into());
        let Some(graph) = all.iter().chain([&self]).find_map(|expr| expr.graph()) else {
            let numbers: Vec<_> = options.iter().filter_map(|option| option.known()).collect();
            return self.known().map_or(self, |index| index.choose(&numbers, otherwise).into());
        };
        let count = options.len() as f64;
        let exists = self.at_least(0.0).and(self.less_than(count)).and(self.floor().equals(self));
        graph.stack(all).transpose().pick(exists.select(self, count))
    }
}

real_operators!(['g] Expr<'g>);

impl std::iter::Sum for Expr<'_> {
    fn sum<I: Iterator<Item = Self>>(terms: I) -> Self {
        terms.reduce(|sum, term| sum + term).unwrap_or(0.0.into())
    }
}

impl fmt::Debug for Expr<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

/// The formula, as far back as the nearest names.
impl fmt::Display for Expr<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0 {
            Kind::Number(value) => f.write_str(&super::format::number(value)),
            Kind::Node(graph, id) => f.write_str(&graph.recording.borrow().formula(id)),
            Kind::Invalid(_) => f.write_str("invalid"),
        }
    }
}
