//! Switching a rebound model's components to their prediction forms.

use std::collections::HashSet;

use flujo_autodiff::{NodeId, Program};

use super::{Action, Components, Predicted, Step};
use crate::ModelError;
use crate::rebind::Rebound;
use crate::structure::Structure;

/// What a rebound model is to compute.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Goal {
    Draws,
    /// Draws in which each training row is given the other rows only.
    LeftOut,
    Moments,
    Likelihood,
}

impl Goal {
    /// Which form to take. A likelihood has no use for draws of what it integrates out.
    fn form(
        self,
        [draw, mean]: [NodeId; 2],
        left_out: Option<NodeId>,
        is_integrated_out: bool,
    ) -> NodeId {
        match self {
            Self::Draws => draw,
            Self::LeftOut => left_out.unwrap_or(draw),
            Self::Likelihood if !is_integrated_out => draw,
            Self::Likelihood | Self::Moments => mean,
        }
    }
}

impl Components {
    /// [`Recording::sources`](flujo_autodiff::Recording::sources), which also looks behind what is
    /// computed in plain Rust or has a form, and never behind a training value.
    pub(crate) fn sources(
        &self,
        structure: &Structure,
        nodes: &[NodeId],
        is_end: impl Fn(NodeId) -> bool,
    ) -> Vec<NodeId> {
        let stops = self.own_stops();
        let is_stop =
            |id| stops.contains(&id) || structure.parameter_at(id).is_some() || is_end(id);
        let find = |nodes: &[NodeId]| structure.recording.sources(nodes, is_stop);
        let mut found = find(nodes);
        for step in self.steps.iter().rev() {
            if step.outputs.iter().any(|output| found.contains(output) && !is_end(*output)) {
                found.extend(find(&step.inputs));
            }
        }
        found
    }

    /// Whether a quantity uses no form but its own, so that its stated variance is all of it.
    pub(crate) fn has_whole_variance(&self, structure: &Structure, predicted: &Predicted) -> bool {
        let sources = self.sources(structure, &[predicted.value, predicted.variance], |_| false);
        let forms = self.steps.iter().filter(|step| matches!(step.action, Action::Switch { .. }));
        forms.filter(|form| sources.contains(&form.outputs[0])).count() <= predicted.own_forms
    }

    /// Whether the nodes are computed from one that has a form for rows that are left out.
    pub(crate) fn has_left_out_form(&self, structure: &Structure, nodes: &[NodeId]) -> bool {
        let sources = self.sources(structure, nodes, |_| false);
        self.steps.iter().any(|step| {
            matches!(step.action, Action::Switch { left_out: Some(_), .. })
                && sources.contains(&step.outputs[0])
        })
    }

    fn own_stops(&self) -> HashSet<NodeId> {
        self.steps.iter().flat_map(|step| &step.outputs).chain(&self.training).copied().collect()
    }

    fn stops(&self, structure: &Structure) -> HashSet<NodeId> {
        let parameters = structure.parameters.iter().map(|parameter| parameter.value);
        self.own_stops().into_iter().chain(parameters).collect()
    }

    /// The explanations that may account for a NaN in a simulated node, as a sentence.
    pub(crate) fn reason(&self, structure: &Structure, node: NodeId) -> String {
        let is_explained = |id| self.explanations.iter().any(|entry| entry.0 == id);
        let causes = structure.recording.sources(&[node], is_explained);
        let explanation = self.explanations.iter().find(|entry| causes.contains(&entry.0));
        explanation.map_or("it is not a number".to_owned(), |entry| entry.1.clone())
    }
}

impl<'s> Rebound<'s> {
    /// Puts the forms that the goal needs in place. Nothing else may have been compiled yet.
    pub(crate) fn forecast(&mut self, goal: Goal, is_posterior: bool) -> Result<(), ModelError> {
        let components = &self.structure.components;
        let (steps, needed) = self.needed_steps(goal);
        let training = components.training.iter().filter(|node| needed.contains(node));
        self.compiler.pin(&training.copied().collect::<Vec<_>>(), &self.state())?;
        for &flag in &components.posterior_flags {
            let value = ndarray::arr0(f64::from(is_posterior));
            self.compiler.fix(flag, value.into_dyn().into_shared())?;
        }
        // Rows that do not belong together are reported before any shape fails to fit.
        for step in &steps {
            self.check_rows(&step.name, &step.inputs)?;
        }
        for step in steps {
            match &step.action {
                Action::Compute { function, .. } => {
                    let values = step.compute(&*function.0, &mut self.compiler)?;
                    for (&node, value) in step.outputs.iter().zip(values) {
                        self.compiler.fix(node, value)?;
                    }
                }
                Action::Draw => {
                    let shape = self.compiler.shape(step.inputs[0])?;
                    self.compiler.free(step.outputs[0], shape);
                    self.fresh.push((step.outputs[0], shape.size()));
                }
                &Action::Switch { draw, mean, left_out, is_integrated_out } => {
                    let form = goal.form([draw, mean], left_out, is_integrated_out);
                    self.compiler.redirect(step.outputs[0], form)?;
                    self.switched.push(step.outputs[0]);
                }
            }
        }
        Ok(())
    }

    /// The program that computes all the forms. Later programs take its output as the end of their
    /// state, so that a form is computed once however many outputs use it.
    pub(crate) fn share_forms(&mut self) -> Result<Program, ModelError> {
        let program = self.compiler.program(&self.state(), &self.switched)?;
        self.shared = std::mem::take(&mut self.switched);
        for &node in &self.shared {
            let shape = self.compiler.shape(node)?;
            self.compiler.free(node, shape);
        }
        Ok(program)
    }

    /// The steps to take, in order, and the special nodes that the goal is computed from.
    fn needed_steps(&self, goal: Goal) -> (Vec<&'s Step>, HashSet<NodeId>) {
        let structure = self.structure;
        let stops = structure.components.stops(structure);
        let find = |nodes: &[NodeId]| structure.recording.sources(nodes, |id| stops.contains(&id));
        let mut needed: HashSet<_> = find(&self.roots(goal)).into_iter().collect();
        let mut steps = Vec::new();
        for step in structure.components.steps.iter().rev() {
            // Sources do not show what is used for its shape alone, as computed data may be.
            let is_data = matches!(step.action, Action::Compute { only_for_forms: false, .. });
            if !is_data && !step.outputs.iter().any(|output| needed.contains(output)) {
                continue;
            }
            let is_changed = self.uses_new_data(&step.inputs);
            let (is_taken, form) = match step.action {
                Action::Compute { only_for_forms, .. } => (is_changed || only_for_forms, None),
                Action::Draw => (true, None),
                Action::Switch { draw, mean, left_out, is_integrated_out } => (
                    is_changed || is_integrated_out || goal == Goal::Moments,
                    Some(goal.form([draw, mean], left_out, is_integrated_out)),
                ),
            };
            if is_taken {
                needed.extend(find(form.as_ref().map_or(&step.inputs, std::slice::from_ref)));
                steps.insert(0, step);
            } else {
                needed.extend(find(structure.recording.operands(step.outputs[0])));
            }
        }
        (steps, needed)
    }

    fn roots(&self, goal: Goal) -> Vec<NodeId> {
        let structure = self.structure;
        let is_asked = |nodes: &[NodeId]| !self.has_new_data() || self.uses_new_data(nodes);
        let priors = structure.parameters.iter().flat_map(|known| known.term.inputs.clone());
        let observations = structure.observations.iter();
        let predicted = structure.components.predicted.iter().filter(|one| is_asked(&[one.value]));
        match goal {
            Goal::Likelihood => {
                let asked = observations.filter(|stated| is_asked(&[stated.pointwise]));
                asked
                    .flat_map(|stated| [&stated.term.inputs[..], &[stated.pointwise]].concat())
                    .collect()
            }
            Goal::Moments => {
                priors.chain(predicted.flat_map(|one| [one.value, one.variance])).collect()
            }
            Goal::Draws | Goal::LeftOut => priors
                .chain(predicted.map(|one| one.value))
                .chain(structure.derived.iter().map(|derived| derived.node))
                .chain(
                    observations
                        .filter(|stated| is_asked(&[stated.term.log_density]))
                        .flat_map(|stated| stated.term.inputs.clone()),
                )
                .collect(),
        }
    }
}
