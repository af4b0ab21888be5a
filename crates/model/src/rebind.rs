//! A model's graph with its parameters as inputs, and perhaps with new data.

use std::collections::HashSet;

use flujo_autodiff::{Compiler, NodeId, Shape};
use flujo_core::{Data, Dimension, UnknownName, Variable};

use crate::structure::{Input, InputKind, Observation, Structure};
use crate::{ModelError, check, columns};

pub(crate) struct Rebound<'s> {
    pub structure: &'s Structure,
    pub compiler: Compiler<'s>,
    /// The columns that were replaced, with their new shapes.
    replaced: Vec<(&'s Input, Shape)>,
    /// Nodes that keep their training values.
    frozen: HashSet<NodeId>,
    /// Each parameter, with any new groups or new rows.
    pub parameters: Vec<Variable>,
    /// The parameters that belong to rows, and so are drawn afresh for new ones.
    pub renewed: HashSet<usize>,
    /// The standard normal draws that prediction forms need, with their sizes.
    pub fresh: Vec<(NodeId, usize)>,
}

impl<'s> Rebound<'s> {
    pub fn new(
        structure: &'s Structure,
        data: &Data,
        allows_new_groups: bool,
    ) -> Result<Self, ModelError> {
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
        rebound.freeze()?;
        rebound.renew_rows();
        for (parameter, variable) in structure.parameters.iter().zip(&rebound.parameters) {
            rebound.compiler.free(parameter.value, shape_of(variable));
        }
        Ok(rebound)
    }

    /// Keeps what was learned from the training rows, such as a predictor's mean.
    fn freeze(&mut self) -> Result<(), ModelError> {
        let structure = self.structure;
        let lengths: Vec<_> = self.replaced.iter().map(|(input, _)| rows(input.shape)).collect();
        let columns = structure.inputs.iter().filter(|input| lengths.contains(&rows(input.shape)));
        let mut learned = structure
            .recording
            .reductions_over_rows(&columns.map(|input| input.node).collect::<Vec<_>>());
        learned.retain(|&node| node < structure.end_of_closure);
        let mut training = structure.recording.compiler();
        for &node in learned.iter().chain(&structure.frozen).filter(|_| !lengths.is_empty()) {
            if let Some(value) = training.constant(node)? {
                self.compiler.fix(node, value)?;
                self.frozen.insert(node);
            }
        }
        Ok(())
    }

    /// A discrete parameter that is summed out row by row, as in a mixture, follows the new rows.
    fn renew_rows(&mut self) {
        let structure = self.structure;
        for observation in &structure.observations {
            let sources = self.sources(&[observation.term.log_density]);
            let is_of_its_rows = |(input, _): &&(&Input, Shape)| {
                rows(input.shape) == rows(observation.shape)
                    && sources.iter().any(|source| source.node == input.node)
            };
            let Some(count) =
                self.replaced.iter().find(is_of_its_rows).and_then(|replaced| rows(replaced.1))
            else {
                continue;
            };
            for &index in observation
                .row_parameters
                .iter()
                .filter(|_| observation.pointwise != observation.term.log_density)
            {
                if structure
                    .summed_out
                    .iter()
                    .any(|summed| summed.parameter == index && summed.by_rows)
                {
                    self.parameters[index].dimensions[0] = Dimension::unnamed(count);
                    self.renewed.insert(index);
                }
            }
        }
    }

    /// The nodes of the parameters' values and of the fresh draws, which are a program's inputs.
    pub fn state(&self) -> Vec<NodeId> {
        let values = self.structure.parameters.iter().map(|parameter| parameter.value);
        values.chain(self.fresh.iter().map(|fresh| fresh.0)).collect()
    }

    pub fn fresh_count(&self) -> usize {
        self.fresh.iter().map(|fresh| fresh.1).sum()
    }

    pub fn has_new_data(&self) -> bool {
        !self.replaced.is_empty()
    }

    /// The columns that the nodes are computed from.
    fn sources(&self, nodes: &[NodeId]) -> Vec<&'s Input> {
        let inputs = self.structure.inputs.iter().map(|input| input.node);
        let ends: HashSet<_> = inputs.chain(self.frozen.iter().copied()).collect();
        let sources = self.structure.components.sources(self.structure, nodes, &ends);
        self.structure.inputs.iter().filter(|input| sources.contains(&input.node)).collect()
    }

    fn is_replaced(&self, input: &Input) -> bool {
        self.replaced.iter().any(|(replaced, _)| replaced.node == input.node)
    }

    pub fn uses_new_data(&self, nodes: &[NodeId]) -> bool {
        self.sources(nodes).into_iter().any(|input| self.is_replaced(input))
    }

    /// Refuses to mix new rows with training rows in the nodes, which belong to `name`.
    pub fn check_rows(
        &self,
        name: &str,
        nodes: &[NodeId],
        row_parameters: &[usize],
    ) -> Result<(), ModelError> {
        let sources = self.sources(nodes);
        let new_with = |count: Option<usize>| {
            sources.iter().find(|input| {
                self.is_replaced(input) && count.is_some() && rows(input.shape) == count
            })
        };
        for old in sources.iter().filter(|input| !self.is_replaced(input)) {
            if let Some(new) = new_with(rows(old.shape)) {
                let problem = format!(
                    "is needed for the new rows of `{name}`; give it beside `{}`",
                    new.name
                );
                return Err(ModelError::invalid(&old.name, problem));
            }
        }
        for &index in row_parameters.iter().filter(|index| !self.renewed.contains(index)) {
            let parameter = &self.structure.parameters[index];
            if new_with(rows(parameter.shape)).is_some() {
                return Err(ModelError::invalid(
                    &parameter.variable.name,
                    format!(
                        "has one element for each training row, so it has none for the new rows of `{name}`; \
                     state it over a `factor`, and predict with `new_groups`"
                    ),
                ));
            }
        }
        Ok(())
    }

    /// The shape of a new outcome: that of its distribution's parameters, or else of its data.
    pub fn outcome_shape(&mut self, observation: &Observation) -> Result<Shape, ModelError> {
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

fn rows(shape: Shape) -> Option<usize> {
    shape.axes().first().copied()
}

/// Dimensions, each with what new groups have made of it.
#[derive(Default)]
struct Growth(Vec<(Dimension, Dimension)>);

impl Growth {
    /// New levels come after the old ones, which keep their positions.
    fn add(&mut self, levels: &Dimension, labels: Vec<String>) {
        let current = self.dimension(levels);
        let mut all: Vec<_> = (0..current.length()).map(|at| current.label(at)).collect();
        let known: HashSet<_> = all.iter().cloned().collect();
        all.extend(labels.into_iter().filter(|label| !known.contains(label)));
        if all.len() > known.len() {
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
