//! The graph that a user's closure leaves behind.

mod algebra;
mod arrays;
mod by_rows;
mod expr;
mod format;
mod op;
mod recording;
mod recurrence;
mod rows;
mod scaling;
mod substitute;

use std::cell::{OnceCell, RefCell};
use std::panic::Location;
use std::sync::Arc;

use ndarray::{ArcArray, IxDyn};

pub use algebra::Operand;
pub use by_rows::ByRows;
pub use expr::Expr;
pub(crate) use op::{Axis, Op, Span};
pub use recording::{NodeId, Recording};
pub use scaling::Scaling;

use crate::{GraphError, Operation, Shape};
use recording::Node;

/// An array of numbers that a graph shares with its owner.
pub type Array = ArcArray<f64, IxDyn>;

/// Records what is done to its [`Expr`]s.
///
/// Operators cannot return errors, so the graph keeps the first, and [`Graph::finish`] returns it.
#[derive(Debug, Default)]
pub struct Graph {
    recording: RefCell<Recording>,
    /// The first error, and the NaN that stands for whatever has failed.
    failure: OnceCell<(GraphError, NodeId)>,
    /// The carries of the scans whose steps are being recorded, outermost first.
    open_scans: RefCell<Vec<NodeId>>,
}

impl Graph {
    /// An empty graph.
    pub fn new() -> Self {
        Self::default()
    }

    /// A graph that goes on from a recording, whose nodes keep their ids.
    pub fn resuming(recording: Recording) -> Self {
        Self { recording: RefCell::new(recording), ..Self::default() }
    }

    /// A value that is given each time the program runs.
    #[track_caller]
    pub fn variable(&self, name: &str, shape: impl Into<Shape>) -> Expr<'_> {
        self.name(name, self.record(Op::Variable(shape.into()), &[]))
    }

    /// A value that is known when the graph is compiled: a scalar, vector or matrix.
    #[track_caller]
    pub fn constant<D: ndarray::Dimension>(&self, array: impl Into<ArcArray<f64, D>>) -> Expr<'_> {
        self.record(Op::Constant(Box::new(array.into().into_dyn())), &[])
    }

    /// Scalars as a vector, or vectors as the rows of a matrix.
    #[track_caller]
    pub fn stack<'g>(&'g self, items: impl IntoIterator<Item = impl Into<Expr<'g>>>) -> Expr<'g> {
        self.record(Op::Stack, &items.into_iter().map(Into::into).collect::<Vec<_>>())
    }

    /// Scalars and vectors end to end, or matrices one below another.
    #[track_caller]
    pub fn concatenate<'g>(
        &'g self,
        parts: impl IntoIterator<Item = impl Into<Expr<'g>>>,
    ) -> Expr<'g> {
        self.record(Op::Concatenate, &parts.into_iter().map(Into::into).collect::<Vec<_>>())
    }

    /// Applies an operation of your own.
    #[track_caller]
    pub fn call<'g>(&'g self, operation: impl Operation, inputs: &[Expr<'g>]) -> Expr<'g> {
        self.record(Op::Call(Arc::new(operation)), inputs)
    }

    /// The same value as a node of its own, which messages call by this name.
    #[track_caller]
    pub fn name<'g>(&'g self, name: &str, expr: impl Into<Expr<'g>>) -> Expr<'g> {
        let mut id = self.id(expr);
        let is_unnamed_leaf = {
            let recording = self.recording.borrow();
            recording[id].operands.is_empty() && !recording.names.contains_key(&id)
        };
        if !is_unnamed_leaf {
            id = self.push(Op::Alias, vec![id]);
        }
        self.recording.borrow_mut().names.insert(id, name.to_owned());
        self.expr(id)
    }

    /// The node of an expression, by which a [`Compiler`](crate::Compiler) knows it.
    #[track_caller]
    pub fn id<'g>(&'g self, expr: impl Into<Expr<'g>>) -> NodeId {
        let misuse = |problem: &str, location| {
            self.fail(GraphError::Misuse { problem: problem.to_owned(), location })
        };
        match expr.into().0 {
            expr::Kind::Number(value) => self.push(Op::Number(value), Vec::new()),
            expr::Kind::Invalid(location) => {
                misuse("a plain number is used as a vector or a matrix", location)
            }
            expr::Kind::Node(graph, _) if !std::ptr::eq(graph, self) => {
                misuse("an expression from another graph is used here", Location::caller())
            }
            expr::Kind::Node(_, id) if self.has_leaked(id) => misuse(
                "a value from inside a scan's step is used outside it; return it in the carry, or \
                 compute it from the scan's result",
                Location::caller(),
            ),
            expr::Kind::Node(_, id) => id,
        }
    }

    /// The first error so far.
    pub fn error(&self) -> Option<GraphError> {
        self.failure.get().map(|(error, _)| error.clone())
    }

    /// The graph as plain data, ready to compile.
    ///
    /// # Errors
    ///
    /// The first mistake that was made while recording.
    pub fn finish(&self) -> Result<Recording, GraphError> {
        self.error().map_or_else(|| Ok(self.recording.borrow().clone()), Err)
    }

    #[track_caller]
    pub(crate) fn record<'g>(&'g self, op: Op, operands: &[Expr<'g>]) -> Expr<'g> {
        let mut ids = Vec::with_capacity(operands.len());
        for &operand in operands {
            ids.push(self.id(operand));
        }
        self.expr(self.push(op, ids))
    }

    /// The expression of one of this graph's nodes.
    pub fn expr(&self, id: NodeId) -> Expr<'_> {
        Expr(expr::Kind::Node(self, id))
    }

    #[track_caller]
    fn push(&self, op: Op, operands: Vec<NodeId>) -> NodeId {
        let location = Location::caller();
        let pushed = self.recording.borrow_mut().push(Node::new(op, operands, location));
        pushed.unwrap_or_else(|error| self.fail(error))
    }

    /// Keeps the first error, and returns a node to carry on with.
    fn fail(&self, error: GraphError) -> NodeId {
        let stand_in = || {
            let nodes = &mut self.recording.borrow_mut().nodes;
            nodes.push(Node::new(Op::Number(f64::NAN), Vec::new(), Location::caller()));
            (error, NodeId(nodes.len() - 1))
        };
        self.failure.get_or_init(stand_in).1
    }

    fn has_leaked(&self, id: NodeId) -> bool {
        let open = self.open_scans.borrow();
        self.recording.borrow()[id].scans.iter().any(|scan| !open.contains(scan))
    }
}
