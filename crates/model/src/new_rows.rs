//! What follows new rows in a prediction, what keeps its training value, and what is refused.

use std::collections::HashSet;

use flujo_autodiff::{NodeId, Shape};
use flujo_core::Dimension;

use crate::ModelError;
use crate::rebind::Rebound;
use crate::structure::{Input, Observation, Structure, Term};

/// The columns and the parameters that have one element for each row of an outcome.
#[derive(Default)]
pub(crate) struct Aligned<'s> {
    columns: Vec<&'s Input>,
    pub parameters: Vec<usize>,
}

impl Structure {
    /// What is aligned with a term's rows, directly or through the prior of something that is.
    pub(crate) fn aligned(&self, term: &Term, frozen: &HashSet<NodeId>) -> Aligned<'_> {
        let (mut aligned, mut pending) = (Aligned::default(), vec![term]);
        while let Some(term) = pending.pop() {
            let rank = |node| self.recording.shape(node).axes().len();
            let mut inputs = term.inputs.clone();
            // Each row of a multivariate outcome may share one vector or one matrix.
            inputs.retain(|&input| {
                rank(input) == rank(term.value) && (term.event_axes == 0 || input == term.like)
            });
            let is_end = |node| {
                frozen.contains(&node)
                    || self.parameter_at(node).is_some()
                    || self.input_at(node).is_some()
            };
            for node in self.recording.row_sources(&inputs, is_end) {
                aligned.columns.extend(self.input_at(node));
                if let Some(index) =
                    self.parameter_at(node).filter(|index| !aligned.parameters.contains(index))
                {
                    aligned.parameters.push(index);
                    pending.push(&self.parameters[index].term);
                }
            }
        }
        aligned
    }
}

impl<'s> Rebound<'s> {
    /// Keeps what the model's distributions learned from the training rows, such as a predictor's
    /// mean. A sum that serves only a derived quantity follows the new rows.
    pub(crate) fn freeze(&mut self) -> Result<(), ModelError> {
        let structure = self.structure;
        if !self.has_new_data() {
            return Ok(());
        }
        for (index, old) in structure.parameters.iter().enumerate() {
            let has_new_groups =
                old.variable != self.parameters[index] && !self.renewed.contains(&index);
            if has_new_groups && !self.used_reductions(&[old.value]).is_empty() {
                return Err(ModelError::invalid(
                    &old.variable.name,
                    "cannot get new groups, since a sum over its groups would change the old ones; \
                     include them when fitting, with `factor_in`",
                ));
            }
        }
        let lengths: Vec<_> = self.replaced.iter().map(|(input, _)| rows(input.shape)).collect();
        let alike = structure.inputs.iter().filter(|input| lengths.contains(&rows(input.shape)));
        let mut learned = self.used_reductions(&alike.map(|input| input.node).collect::<Vec<_>>());
        learned.extend(&structure.frozen);
        self.compiler.pin(&learned, &self.state())?;
        self.frozen.extend(learned);
        Ok(())
    }

    /// The user's reductions over the rows of `arrays` on which a distribution depends.
    fn used_reductions(&self, arrays: &[NodeId]) -> Vec<NodeId> {
        let structure = self.structure;
        let mut reductions: HashSet<_> =
            structure.recording.reductions_over_rows(arrays).into_iter().collect();
        reductions.retain(|&node| node < structure.end_of_closure);
        let terms = structure.terms();
        let weights = structure.observations.iter().filter_map(|observation| observation.weights);
        let roots: Vec<_> = terms
            .flat_map(|term| term.inputs.iter().copied().chain([term.value]))
            .chain(weights)
            .collect();
        let mut used =
            structure.components.sources(structure, &roots, |node| reductions.contains(&node));
        used.retain(|node| reductions.contains(node));
        used
    }

    /// A column that gives an outcome new rows, with its new shape.
    fn new_rows_of(
        &self,
        observation: &Observation,
        aligned: &Aligned<'_>,
    ) -> Option<(&'s Input, Shape)> {
        let is_column = |node| self.structure.input_at(node).is_some();
        let outcome = self.structure.recording.row_sources(&[observation.term.value], is_column);
        let is_aligned = |node| {
            outcome.contains(&node) || aligned.columns.iter().any(|column| column.node == node)
        };
        self.replaced.iter().copied().find(|(input, _)| is_aligned(input.node))
    }

    /// A discrete parameter that is summed out row by row, as in a mixture, follows the new rows.
    pub(crate) fn renew_rows(&mut self) {
        let structure = self.structure;
        let mixtures = structure
            .observations
            .iter()
            .filter(|stated| stated.pointwise != stated.term.log_density);
        for observation in mixtures {
            let aligned = structure.aligned(&observation.term, &self.frozen);
            let Some((column, shape)) = self.new_rows_of(observation, &aligned) else { continue };
            for summed in structure.summed_out.iter().filter(|summed| summed.by_rows) {
                if aligned.parameters.contains(&summed.parameter)
                    && self.renewed.insert(summed.parameter)
                {
                    let axis = &mut self.parameters[summed.parameter].dimensions[0];
                    let count = (axis.length() + shape.as_columns().0)
                        .saturating_sub(column.shape.as_columns().0);
                    *axis = Dimension::unnamed(count);
                }
            }
        }
    }

    /// Whether the request is about this outcome. If so, `nodes` must not mix new rows with old ones.
    pub(crate) fn concerns(
        &self,
        observation: &Observation,
        nodes: &[NodeId],
    ) -> Result<bool, ModelError> {
        let name = &observation.name;
        let aligned = self.structure.aligned(&observation.term, &self.ends());
        let new = self.new_rows_of(observation, &aligned);
        if let Some((new, _)) = new
            && let Some(old) = aligned.columns.iter().find(|column| !self.is_replaced(column))
        {
            return Err(missing_column(old, new, name));
        }
        // A component's rows cannot be followed through the graph, so equal lengths count too.
        let has_new_rows =
            new.is_some() || self.new_column_with(nodes, rows(observation.shape)).is_some();
        if let Some(&index) =
            aligned.parameters.iter().find(|index| has_new_rows && !self.renewed.contains(index))
        {
            return Err(self.has_no_new_rows(index, name));
        }
        self.check_rows(name, nodes)?;
        Ok(!self.has_new_data()
            || has_new_rows
            || self.uses_new_data(&[observation.term.log_density, observation.pointwise]))
    }

    /// Where rows stop. A node that has taken its form does not depend on what it was fitted from.
    fn ends(&self) -> HashSet<NodeId> {
        self.frozen.iter().chain(&self.switched).chain(&self.shared).copied().collect()
    }

    /// Refuses a parameter of the training rows in a component's prediction for new ones.
    pub(crate) fn check_parameters(&self, name: &str, nodes: &[NodeId]) -> Result<(), ModelError> {
        let (structure, ends) = (self.structure, self.ends());
        let is_end = |node| ends.contains(&node) || structure.parameter_at(node).is_some();
        let sources = structure.recording.row_sources(nodes, is_end).into_iter();
        let is_stale = |&index: &usize| {
            let count = rows(structure.parameters[index].shape);
            !self.renewed.contains(&index) && self.new_column_with(nodes, count).is_some()
        };
        let stale = sources.filter_map(|node| structure.parameter_at(node)).find(is_stale);
        stale.map_or(Ok(()), |index| Err(self.has_no_new_rows(index, name)))
    }

    fn has_no_new_rows(&self, index: usize, name: &str) -> ModelError {
        ModelError::invalid(
            &self.structure.parameters[index].variable.name,
            format!(
                "has one element for each training row, so it has none for the new rows of `{name}`; \
                     state it over a `factor`, and predict with `new_groups`"
            ),
        )
    }

    fn new_column_with(&self, nodes: &[NodeId], count: Option<usize>) -> Option<&'s Input> {
        self.sources(nodes)
            .into_iter()
            .find(|input| self.is_replaced(input) && count.is_some() && rows(input.shape) == count)
    }

    /// Refuses columns of one length of which the nodes, which belong to `name`, get only some anew.
    pub(crate) fn check_rows(&self, name: &str, nodes: &[NodeId]) -> Result<(), ModelError> {
        for old in self.sources(nodes).into_iter().filter(|input| !self.is_replaced(input)) {
            if let Some(new) = self.new_column_with(nodes, rows(old.shape)) {
                return Err(missing_column(old, new, name));
            }
        }
        Ok(())
    }

    /// The error for new data on which nothing that was asked for depends.
    pub(crate) fn unused_data(&self) -> Option<ModelError> {
        let problem =
            "was given, but no outcome follows it; give the columns of the rows to predict";
        self.replaced.first().map(|(input, _)| ModelError::invalid(&input.name, problem))
    }
}

fn missing_column(old: &Input, new: &Input, name: &str) -> ModelError {
    ModelError::invalid(
        &old.name,
        format!("is needed for the new rows of `{name}`; give it beside `{}`", new.name),
    )
}

fn rows(shape: Shape) -> Option<usize> {
    shape.axes().first().copied()
}
