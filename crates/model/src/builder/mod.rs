//! The statements of which a model is made.

mod around;
mod axes;
mod inputs;
mod outcomes;
mod variables;

use std::cell::RefCell;
use std::collections::HashSet;
use std::rc::Rc;

use flujo_autodiff::{Expr, Graph, NodeId};
use flujo_core::{Column, Variable};

pub use around::Around;
pub use axes::{Axes, Factor};
pub use outcomes::{Observed, Outcome};

use crate::ModelError;
use crate::component::Components;
use crate::law::Law;
use crate::structure::{Input, InputKind, Order};

/// About this many scalar statements fill a graph, which would take much longer to find out.
const MOST_STATEMENTS: usize = 50_000;

/// Collects a model's statements, inside [`Model::build`](crate::Model::build).
///
/// Its methods return no errors, so that formulas read plainly. It keeps the first, and `build`
/// returns it.
pub struct Builder<'g> {
    graph: &'g Graph,
    pub(crate) draft: RefCell<Draft<'g>>,
}

/// The statements so far.
#[derive(Default)]
pub(crate) struct Draft<'g> {
    pub error: Option<ModelError>,
    pub components: Components,
    pub inputs: Vec<Input>,
    /// The inputs that hold numbers.
    pub columns: HashSet<NodeId>,
    pub input_names: HashSet<String>,
    pub parameters: Vec<ParameterDraft<'g>>,
    pub observations: Vec<ObservationDraft<'g>>,
    pub potentials: Vec<(String, Expr<'g>)>,
    /// Each with its formula in words, and how many parameters came before it.
    pub derived: Vec<(Variable, Expr<'g>, String, usize)>,
    pub frozen: Vec<Expr<'g>>,
    /// Discrete parameters that the user wants sampled.
    pub sampled: Vec<Expr<'g>>,
    pub names: HashSet<String>,
}

pub(crate) struct ParameterDraft<'g> {
    pub variable: Variable,
    pub law: Rc<Law<'g>>,
    pub domain: crate::transform::Domain<'g>,
    pub frame: Option<around::Frame<'g>>,
    pub coordinates: Expr<'g>,
    pub value: Expr<'g>,
    pub log_jacobian: Expr<'g>,
    /// For a matrix: the Cholesky factor that it was made from.
    pub factor: Option<Expr<'g>>,
    pub order: Order,
    /// For the gaps in a column: the column with its gaps filled, and their positions in it.
    pub gaps: Option<(Expr<'g>, Vec<usize>)>,
}

pub(crate) struct ObservationDraft<'g> {
    pub name: String,
    pub law: Rc<Law<'g>>,
    /// The data as given, with NaN where they are missing.
    pub data: Expr<'g>,
    pub weights: Option<Expr<'g>>,
    pub allows_missing: bool,
    /// For a predictor with a distribution: its values, gaps filled.
    pub filled: Option<Expr<'g>>,
    /// If the rows are not independent: their joint log density, and each one's given the others.
    pub joint: Option<[Expr<'g>; 2]>,
}

impl<'g> ObservationDraft<'g> {
    fn new(name: &str, law: Rc<Law<'g>>, data: Expr<'g>) -> Self {
        let (weights, filled, joint) = (None, None, None);
        Self { name: name.to_owned(), law, data, weights, allows_missing: false, filled, joint }
    }
}

impl<'g> Builder<'g> {
    pub(crate) fn new(graph: &'g Graph) -> Self {
        Self { graph, draft: RefCell::default() }
    }

    pub(crate) fn finish(self) -> Result<Draft<'g>, ModelError> {
        let mut draft = self.draft.into_inner();
        let error = draft.error.take().or_else(|| self.graph.error().map(Into::into));
        error.map_or(Ok(draft), Err)
    }

    /// The graph under the model, for [`Graph::call`].
    pub fn graph(&self) -> &'g Graph {
        self.graph
    }

    /// A recurrence along sequences: see [`Graph::scan`].
    #[track_caller]
    pub fn scan<const N: usize>(
        &self,
        initial: impl Into<Expr<'g>>,
        sequences: [Expr<'g>; N],
        step: impl FnOnce(Expr<'g>, [Expr<'g>; N]) -> Expr<'g>,
    ) -> Expr<'g> {
        self.graph.scan(initial, sequences, step)
    }

    /// Scalars as a vector, or vectors as the rows of a matrix.
    #[track_caller]
    pub fn stack(&self, items: impl IntoIterator<Item = impl Into<Expr<'g>>>) -> Expr<'g> {
        self.graph.stack(items)
    }

    /// Scalars and vectors end to end, or matrices one below another.
    #[track_caller]
    pub fn concatenate(&self, parts: impl IntoIterator<Item = impl Into<Expr<'g>>>) -> Expr<'g> {
        self.graph.concatenate(parts)
    }

    /// Runs a statement and keeps its error, unless something has failed already.
    pub(crate) fn attempt(
        &self,
        statement: impl FnOnce() -> Result<Expr<'g>, ModelError>,
    ) -> Expr<'g> {
        if self.graph.error().is_some() || self.draft.borrow().error.is_some() {
            return f64::NAN.into();
        }
        statement().unwrap_or_else(|error| {
            self.fail(error);
            f64::NAN.into()
        })
    }

    /// Fails the build with this error, unless there is an earlier one.
    pub fn fail(&self, error: ModelError) {
        let error = self.graph.error().map_or(error, Into::into);
        self.draft.borrow_mut().error.get_or_insert(error);
    }

    /// Reserves the name of a variable or a term.
    pub(crate) fn claim(&self, name: &str) -> Result<(), ModelError> {
        if name.is_empty() || name.contains(['[', ']']) {
            return Err(ModelError::invalid(
                name,
                "is no name for a variable: it is empty, or has the brackets that mark an element",
            ));
        }
        let names = &mut self.draft.borrow_mut().names;
        if names.len() >= MOST_STATEMENTS {
            let problem = format!(
                "is past the limit of {MOST_STATEMENTS} named variables and terms; in place of a \
                 loop of scalar statements, write one statement about a vector"
            );
            return Err(ModelError::invalid(name, problem));
        }
        match names.insert(name.to_owned()) {
            true => Ok(()),
            false => Err(ModelError::invalid(name, "is the name of two things; rename one")),
        }
    }

    /// Adds a named column that new data can replace.
    fn input(&self, name: &str, column: &Column, kind: InputKind) -> Result<Expr<'g>, ModelError> {
        let expr = self.graph.name(name, self.graph.constant(kind.read(name, column)?));
        self.register(name, expr, kind).map(|()| expr)
    }

    fn register(&self, name: &str, expr: Expr<'g>, kind: InputKind) -> Result<(), ModelError> {
        let Draft { inputs, columns, input_names, .. } = &mut *self.draft.borrow_mut();
        columns.extend((!matches!(kind, InputKind::Factor(_))).then(|| self.graph.id(expr)));
        if !input_names.insert(name.to_owned()) {
            return Err(ModelError::invalid(
                name,
                "is the name of two columns of data; rename one, or use the first again",
            ));
        }
        inputs.push(Input {
            name: name.to_owned(),
            node: self.graph.id(expr),
            shape: expr.shape(),
            kind,
        });
        Ok(())
    }
}
