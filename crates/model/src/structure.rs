//! A model as plain data: its graph, and what each node means.

use std::collections::HashSet;
use std::sync::Arc;

use flujo_autodiff::{NodeId, Recording, Shape};
use flujo_core::{Dimension, Variable};

use crate::component::Components;
use crate::simulator::Simulator;

#[derive(Clone, Debug)]
pub(crate) struct Structure {
    pub recording: Recording,
    /// In the order of their nodes.
    pub inputs: Vec<Input>,
    /// In the order stated, so that each prior depends only on earlier ones.
    pub parameters: Vec<Parameter>,
    pub observations: Vec<Observation>,
    /// For each observation whose rows can be left out: the constant that is 0 where they are.
    pub masks: Vec<Option<NodeId>>,
    pub potentials: Vec<Potential>,
    pub derived: Vec<Derived>,
    /// In the order in which they are drawn back.
    pub summed_out: Vec<SummedOut>,
    /// The log density of a position.
    pub log_density: NodeId,
    /// Its prior, likelihood and Jacobian.
    pub parts: [NodeId; 3],
    /// Those two before any scalar is summed out, if one is.
    pub unsummed: Option<(NodeId, [NodeId; 3])>,
    /// What the user asked to freeze.
    pub frozen: Vec<NodeId>,
    /// The user's closure recorded the nodes before this one.
    pub end_of_closure: NodeId,
    pub components: Components,
    pub centring: Option<crate::centring::Candidates>,
}

/// A named column that new data can replace.
#[derive(Clone, Debug)]
pub(crate) struct Input {
    pub name: String,
    pub node: NodeId,
    pub shape: Shape,
    pub kind: InputKind,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum InputKind {
    Numbers,
    /// Numbers that an observation checks.
    Outcome,
    /// Positions among these levels.
    Factor(Dimension),
}

/// A variable's distribution, and its term in the log density.
#[derive(Clone, Debug)]
pub(crate) struct Term {
    pub family: &'static str,
    pub description: String,
    pub inputs: Vec<NodeId>,
    pub like: NodeId,
    pub event_axes: usize,
    pub event: Option<crate::multivariate::Event>,
    pub requirements: Vec<Condition>,
    pub bounds: [NodeId; 2],
    pub is_whole: bool,
    pub has_atoms: bool,
    pub simulator: Arc<dyn Simulator>,
    /// What the density is evaluated at.
    pub value: NodeId,
    /// One element for each independent value.
    pub log_density: NodeId,
}

#[derive(Clone, Debug)]
pub(crate) struct Condition {
    pub parameter: &'static str,
    pub value: NodeId,
    pub holds: NodeId,
    pub expected: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Order {
    Free,
    /// Sorted draws from one distribution.
    Sorted,
    /// Increasing, with no way to draw it forward.
    Constrained,
}

#[derive(Clone, Debug)]
pub(crate) struct Parameter {
    pub variable: Variable,
    pub shape: Shape,
    pub term: Term,
    pub is_proper: bool,
    pub order: Order,
    /// For the gaps in a column: which elements of the term's value they are.
    pub gaps: Option<Vec<usize>>,
    pub coordinates: NodeId,
    pub coordinate_count: usize,
    pub log_jacobian: NodeId,
    pub value: NodeId,
    pub bounds: [NodeId; 2],
    /// What a value must be besides within its bounds.
    pub condition: &'static str,
    /// A variable that stands for a value, and that value's coordinates.
    pub inverse: (NodeId, NodeId),
}

#[derive(Clone, Debug)]
pub(crate) struct Observation {
    pub name: String,
    pub shape: Shape,
    pub term: Term,
    /// The term with no limits, if it is censored.
    pub uncensored: Option<Term>,
    /// If it has limits of censoring: the values of the flagged rows, and infinity in the others.
    pub recorded: Option<NodeId>,
    /// The data as given, with NaN where they are missing.
    pub data: NodeId,
    pub weights: Option<NodeId>,
    pub allows_missing: bool,
    /// 1 for each element of the log density whose data are all there.
    pub is_present: NodeId,
    /// Whether it only serves to fill the gaps in a predictor.
    pub is_predictor: bool,
    /// Whether its rows depend on each other, given the parameters.
    pub is_joint: bool,
    /// The columns that make its data, and reach them or its distribution other than row for row.
    pub rearranged: Vec<NodeId>,
    /// The term's log density, with any discrete parameter of its own rows summed out.
    pub pointwise: NodeId,
}

#[derive(Clone, Debug)]
pub(crate) struct Potential {
    pub name: String,
    pub node: NodeId,
    pub formula: String,
}

#[derive(Clone, Debug)]
pub(crate) struct Derived {
    pub variable: Variable,
    pub node: NodeId,
    pub formula: String,
    /// How many parameters were stated before it.
    pub after: usize,
}

/// A discrete parameter that is no part of a position.
#[derive(Clone, Debug)]
pub(crate) struct SummedOut {
    pub parameter: usize,
    /// The values that it can take: each for one element if `by_rows`, and else for all at once.
    pub options: Vec<Vec<f64>>,
    pub by_rows: bool,
    /// The log weight of each option, option by option, given the parameters drawn back before it.
    pub log_weights: NodeId,
}

impl Structure {
    pub(crate) fn is_summed_out(&self, parameter: usize) -> bool {
        self.summed_out.iter().any(|summed| summed.parameter == parameter)
    }

    /// The indices of the parameters that a sampler moves.
    pub(crate) fn sampled_indices(&self) -> impl Iterator<Item = usize> + use<> {
        let mut is_sampled = vec![true; self.parameters.len()];
        self.summed_out.iter().for_each(|summed| is_sampled[summed.parameter] = false);
        (0..is_sampled.len()).filter(move |&index| is_sampled[index])
    }

    pub(crate) fn sampled(&self) -> impl Iterator<Item = &Parameter> {
        self.sampled_indices().map(|index| &self.parameters[index])
    }

    /// The observations, less those that only fill the gaps in a predictor.
    pub(crate) fn outcomes(&self) -> impl Iterator<Item = &Observation> {
        self.observations.iter().filter(|observation| !observation.is_predictor)
    }

    /// The priors, and then the likelihoods.
    pub(crate) fn terms(&self) -> impl Iterator<Item = &Term> {
        let priors = self.parameters.iter().map(|parameter| &parameter.term);
        priors.chain(self.observations.iter().map(|observation| &observation.term))
    }

    /// The nodes of a position, followed by those of the first `count` parameters drawn back.
    pub(crate) fn position(&self, count: usize) -> Vec<NodeId> {
        let drawn =
            self.summed_out[..count].iter().map(|summed| &self.parameters[summed.parameter]);
        self.sampled().chain(drawn).map(|parameter| parameter.coordinates).collect()
    }

    /// The column whose values this node is.
    pub(crate) fn input_at(&self, node: NodeId) -> Option<&Input> {
        self.inputs.binary_search_by_key(&node, |input| input.node).ok().map(|at| &self.inputs[at])
    }

    /// The levels of the factor whose positions this node is.
    pub(crate) fn levels_at(&self, node: NodeId) -> Option<&Dimension> {
        match &self.input_at(node)?.kind {
            InputKind::Factor(levels) => Some(levels),
            _ => None,
        }
    }

    /// The parameter whose value this node is.
    pub(crate) fn parameter_at(&self, node: NodeId) -> Option<usize> {
        self.parameters.binary_search_by_key(&node, |parameter| parameter.value).ok()
    }

    /// The parameters that the nodes are computed from directly, in order.
    pub(crate) fn parameters_of(&self, nodes: &[NodeId]) -> Vec<usize> {
        let index = |node| self.parameter_at(node);
        let sources = self.recording.sources(nodes, |node| index(node).is_some());
        sources.into_iter().filter_map(index).collect()
    }

    /// Those parameters, and all that their priors depend on.
    pub(crate) fn ancestors(&self, nodes: &[NodeId]) -> HashSet<usize> {
        let mut found: HashSet<_> = self.parameters_of(nodes).into_iter().collect();
        for (index, parameter) in self.parameters.iter().enumerate().rev() {
            if found.contains(&index) && !parameter.term.inputs.is_empty() {
                found.extend(self.parameters_of(&parameter.term.inputs));
            }
        }
        found
    }
}
