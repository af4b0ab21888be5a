//! A model's graph with its parameters as inputs, and perhaps with new data.

use std::collections::{BTreeSet, HashSet};

use flujo_autodiff::{Compiler, NodeId, Shape};
use flujo_core::{Data, Dimension, UnknownName, Variable};

use crate::component::Combined;
use crate::structure::{Input, InputKind, Observation, Structure};
use crate::{ModelError, check, columns};

pub(crate) struct Rebound<'s> {
    pub structure: &'s Structure,
    pub compiler: Compiler<'s>,
    /// The columns that were replaced, with their new shapes.
    pub replaced: Vec<(&'s Input, Shape)>,
    /// Nodes that keep their training values.
    pub frozen: HashSet<NodeId>,
    /// Each parameter, with any new groups or new rows.
    pub parameters: Vec<Variable>,
    /// The parameters that belong to rows, and so are drawn afresh for new ones.
    pub renewed: HashSet<usize>,
    /// The standard normal draws that prediction forms need, with their sizes.
    pub fresh: Vec<(NodeId, usize)>,
    /// The nodes that have taken their forms, and those of them that have become inputs.
    pub switched: Vec<NodeId>,
    pub shared: Vec<NodeId>,
}

impl<'s> Rebound<'s> {
    pub(crate) fn new(
        structure: &'s Structure,
        data: &Data,
        allows_new_groups: bool,
    ) -> Result<Self, ModelError> {
        structure.require_rows()?;
        let mut given = Vec::new();
        for (name, column) in data.iter() {
            let input = structure.inputs.iter().find(|input| input.name == name);
            let known = structure.inputs.iter().map(|input| &input.name);
            given.push((
                input.ok_or_else(|| UnknownName::new("column of data", name, known))?,
                column,
            ));
        }
        let mut grown = Growth::default();
        for (input, column) in given.iter().filter(|_| allows_new_groups) {
            if let InputKind::Factor(levels) = &input.kind {
                grown.add(levels, columns::levels(column));
            }
        }
        for combined in &structure.components.combined {
            match combined.labels(structure, data) {
                Some(labels) if allows_new_groups => grown.add(&combined.levels, labels),
                Some(labels) => Combined::check(combined.levels.clone(), labels)?,
                None => {}
            }
        }

        let mut rebound = Self {
            structure,
            compiler: structure.recording.compiler(),
            replaced: Vec::new(),
            frozen: HashSet::new(),
            parameters: structure
                .parameters
                .iter()
                .map(|parameter| grown.variable(&parameter.variable))
                .collect(),
            renewed: HashSet::new(),
            fresh: Vec::new(),
            switched: Vec::new(),
            shared: Vec::new(),
        };
        for (input, column) in given {
            let kind = match &input.kind {
                InputKind::Factor(levels) => InputKind::Factor(grown.dimension(levels)),
                kind => kind.clone(),
            };
            rebound.compiler.fix(input.node, kind.read(&input.name, column)?)?;
            let shape = rebound.compiler.shape(input.node)?;
            if shape.axes().len() != input.shape.axes().len()
                || shape.as_columns().1 != input.shape.as_columns().1
            {
                let problem = format!(
                    "was {} when the model was built, and is now {shape}; only the number of rows can change",
                    input.shape
                );
                return Err(ModelError::invalid(&input.name, problem));
            }
            check::input(structure, input, &mut rebound.compiler)?;
            rebound.replaced.push((input, shape));
        }
        rebound.renew_rows();
        for (parameter, variable) in structure.parameters.iter().zip(&rebound.parameters) {
            rebound.compiler.free(parameter.value, shape_of(variable));
        }
        rebound.freeze()?;
        Ok(rebound)
    }

    /// The nodes of the parameters' values, the fresh draws and the shared forms: a program's inputs.
    pub(crate) fn state(&self) -> Vec<NodeId> {
        let values = self.structure.parameters.iter().map(|parameter| parameter.value);
        values.chain(self.fresh.iter().map(|fresh| fresh.0)).chain(self.shared.clone()).collect()
    }

    pub(crate) fn fresh_count(&self) -> usize {
        self.fresh.iter().map(|fresh| fresh.1).sum()
    }

    pub(crate) fn has_new_data(&self) -> bool {
        !self.replaced.is_empty()
    }

    /// The columns that the nodes are computed from.
    pub(crate) fn sources(&self, nodes: &[NodeId]) -> Vec<&'s Input> {
        let structure = self.structure;
        let is_end = |node| structure.input_at(node).is_some() || self.frozen.contains(&node);
        let sources = BTreeSet::from_iter(structure.components.sources(structure, nodes, is_end));
        sources.into_iter().filter_map(|node| structure.input_at(node)).collect()
    }

    pub(crate) fn is_replaced(&self, input: &Input) -> bool {
        self.replaced.iter().any(|(replaced, _)| replaced.node == input.node)
    }

    pub(crate) fn uses_new_data(&self, nodes: &[NodeId]) -> bool {
        self.sources(nodes).into_iter().any(|input| self.is_replaced(input))
    }

    /// The shape of a new outcome: that of its distribution's parameters, or else of its data.
    pub(crate) fn outcome_shape(&mut self, observation: &Observation) -> Result<Shape, ModelError> {
        let like = self.compiler.shape(observation.term.like)?;
        if like.axes().len() == observation.shape.axes().len() {
            return Ok(like);
        }
        Ok(self.compiler.shape(observation.data)?)
    }
}

pub(crate) fn shape_of(variable: &Variable) -> Shape {
    Shape::from_axes(&variable.shape()).expect("a model's variables have at most two axes")
}

/// Dimensions, each with what new groups have made of it.
#[derive(Default)]
struct Growth(Vec<(Dimension, Dimension)>);

impl Growth {
    /// New levels come after the old ones, which keep their positions.
    fn add(&mut self, levels: &Dimension, labels: Vec<String>) {
        let current = self.dimension(levels);
        let mut all: Vec<_> = (0..current.length()).map(|at| current.label(at)).collect();
        let mut known: HashSet<_> = all.iter().cloned().collect();
        all.extend(labels.into_iter().filter(|label| known.insert(label.clone())));
        if all.len() > current.length() {
            self.0.insert(
                0,
                (levels.clone(), Dimension::labelled(levels.name().unwrap_or("group"), all)),
            );
        }
    }

    fn dimension(&self, dimension: &Dimension) -> Dimension {
        self.0.iter().find(|(old, _)| old == dimension).map_or(dimension, |(_, new)| new).clone()
    }

    fn variable(&self, variable: &Variable) -> Variable {
        let dimensions =
            variable.dimensions.iter().map(|dimension| self.dimension(dimension)).collect();
        Variable { dimensions, ..variable.clone() }
    }
}
