//! What a component, such as a spline or a random function, adds to a model besides variables.

mod combined;
mod forecast;
mod resolution;
mod statements;

use std::fmt;
use std::sync::Arc;

use flujo_autodiff::{Array, Compiler, NodeId};

pub(crate) use combined::Combined;
pub(crate) use forecast::Goal;
pub(crate) use resolution::revise;
pub use resolution::{LocalLikelihood, Review, Reviewed, Verdict};
pub use statements::Form;

use crate::ModelError;

#[derive(Clone, Debug, Default)]
pub(crate) struct Components {
    /// In the order stated.
    steps: Vec<Step>,
    /// Nodes that are computed from the training data even in a prediction.
    pub training: Vec<NodeId>,
    /// Nodes that are 1 if the parameters come from a posterior.
    posterior_flags: Vec<NodeId>,
    pub predicted: Vec<Predicted>,
    pub notes: Vec<String>,
    pub combined: Vec<Combined>,
    /// The masks that components have taken, by the name of the outcome.
    pub masks: Vec<(String, NodeId)>,
    /// What it means if a node is not finite.
    pub explanations: Vec<(NodeId, String)>,
    /// The parameters, by index, whose length is that of a node.
    sized: Vec<(usize, NodeId)>,
    checks: Vec<resolution::Check>,
    /// Whether a sum over several processes stands in for the observations.
    pub is_sharded: bool,
}

impl Components {
    /// What plain Rust reads or computes for the fit, each node with the name of its step.
    pub(crate) fn computed(&self) -> impl Iterator<Item = (&str, NodeId)> {
        let is_fitted =
            |step: &&Step| matches!(step.action, Action::Compute { only_for_forms: false, .. });
        self.steps.iter().filter(is_fitted).flat_map(|step| {
            step.inputs.iter().chain(&step.outputs).map(|&node| (step.name.as_str(), node))
        })
    }

    /// A resolution that is checked after sampling, if there is one.
    pub(crate) fn checked(&self) -> Option<NodeId> {
        self.checks.first().map(|check| check.resolution)
    }
}

/// A quantity that simulations give.
#[derive(Clone, Debug)]
pub(crate) struct Predicted {
    pub name: String,
    pub value: NodeId,
    pub variance: NodeId,
    /// How many forms the variance accounts for.
    pub own_forms: usize,
}

/// Nodes whose meaning depends on the request.
#[derive(Clone, Debug)]
struct Step {
    name: String,
    inputs: Vec<NodeId>,
    outputs: Vec<NodeId>,
    action: Action,
}

type Function = dyn Fn(&[Array]) -> Result<Vec<Array>, String> + Send + Sync;

#[derive(Clone, Debug)]
enum Action {
    Compute {
        function: Opaque<Function>,
        only_for_forms: bool,
    },
    /// Standard normal draws in the shape of the input.
    Draw,
    Switch {
        draw: NodeId,
        mean: NodeId,
        /// A draw at the training rows, each given the other rows only.
        left_out: Option<NodeId>,
        is_integrated_out: bool,
    },
}

impl Step {
    /// The outputs of a computed step, from the inputs as the compiler has them.
    fn compute(
        &self,
        function: &Function,
        compiler: &mut Compiler<'_>,
    ) -> Result<Vec<Array>, ModelError> {
        let mut arrays = Vec::new();
        for &input in &self.inputs {
            arrays.push(compiler.constant(input)?.ok_or_else(|| {
                ModelError::invalid(&self.name, "is computed from data, but was given an unknown")
            })?);
        }
        function(&arrays).map_err(|problem| ModelError::invalid(&self.name, problem))
    }
}

/// A shared closure, in a structure that can be printed.
struct Opaque<F: ?Sized>(Arc<F>);

impl<F: ?Sized> Clone for Opaque<F> {
    fn clone(&self) -> Self {
        Self(Arc::clone(&self.0))
    }
}

impl<F: ?Sized> fmt::Debug for Opaque<F> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a closure")
    }
}
