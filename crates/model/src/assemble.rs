//! From the statements to the log density.

use std::collections::HashSet;
use std::sync::Arc;

use flujo_autodiff::{Expr, Graph, NodeId, Operand, Real, Shape};

use crate::builder::{Draft, ObservationDraft, ParameterDraft};
use crate::law::Law;
use crate::structure::{
    Condition, Derived, Observation, Order, Parameter, Potential, Structure, Term,
};
use crate::transform::Domain;
use crate::{ModelError, marginal};

pub(crate) fn assemble<'g>(graph: &'g Graph, draft: Draft<'g>) -> Result<Structure, ModelError> {
    let end_of_closure = graph.id(0.0);
    let discrete = marginal::Discrete::new(graph, &draft);
    // A parameter out of range is reported as undefined. Where a discrete unknown puts it there,
    // that value of the unknown is merely impossible.
    let log_density = |law: &Law<'g>, value| {
        let is_choice = law.inputs.iter().any(|&input| !discrete.behind(input).is_empty());
        law.guarded_log_density(value, if is_choice { f64::NEG_INFINITY } else { f64::NAN })
    };
    let priors: Vec<_> =
        draft.parameters.iter().map(|parameter| prior(graph, parameter, log_density)).collect();
    let likelihoods =
        draft.observations.iter().map(|observation| likelihood(observation, log_density));
    let likelihoods: Vec<_> = likelihoods.collect::<Result<_, _>>()?;
    let potentials = draft.potentials.iter().map(|potential| potential.1);
    let (kept, masks) = crate::mask::apply(graph, &draft, &likelihoods);
    let evidence: Vec<_> = kept.into_iter().chain(potentials).collect();

    let total = |terms: &[Expr<'g>]| terms.iter().map(|term| term.sum()).sum::<Expr>();
    let marginal = marginal::sum_out(&discrete, &draft, &priors, &evidence, &likelihoods);
    let jacobians: Vec<_> =
        draft.parameters.iter().map(|parameter| parameter.log_jacobian).collect();
    let (prior, jacobian) = (total(&marginal.priors), total(&jacobians));
    let (joint, likelihood) = match marginal.summed_out.is_empty() {
        true => (prior + total(&evidence), total(&evidence)),
        false => (total(&marginal.terms), total(&marginal.terms) - prior),
    };
    let unsummed = marginal.unsummed.as_ref().map(|[terms, priors]| {
        let (joint, prior) = (total(terms), total(priors));
        (graph.id(joint + jacobian), [prior, joint - prior, jacobian].map(|part| graph.id(part)))
    });

    let observations = draft.observations.iter().zip(&likelihoods).zip(&marginal.pointwise);
    let observations = observations.map(|((observation, &term), &pointwise)| {
        observation.finish(graph, &draft.columns, term, pointwise)
    });
    let potentials = draft.potentials.iter().map(|(name, term)| Potential {
        name: name.clone(),
        node: graph.id(*term),
        formula: term.to_string(),
    });
    let derived = draft.derived.iter().cloned();
    let derived = derived.map(|(variable, value, formula, after)| Derived {
        variable,
        node: graph.id(value),
        formula,
        after,
    });
    Ok(Structure {
        parameters: draft
            .parameters
            .iter()
            .zip(priors)
            .map(|(parameter, prior)| parameter.finish(graph, prior))
            .collect(),
        observations: observations.collect(),
        masks,
        potentials: potentials.collect(),
        derived: derived.collect(),
        summed_out: marginal.summed_out,
        log_density: graph.id(joint + jacobian),
        parts: [prior, likelihood, jacobian].map(|part| graph.id(part)),
        unsummed,
        frozen: draft.frozen.iter().map(|&expr| graph.id(expr)).collect(),
        end_of_closure,
        centring: crate::centring::find(graph, &draft),
        inputs: draft.inputs,
        components: draft.components,
        recording: graph.finish()?,
    })
}

fn prior<'g>(
    graph: &'g Graph,
    parameter: &ParameterDraft<'g>,
    log_density: impl Fn(&Law<'g>, Operand<'g>) -> Expr<'g>,
) -> Expr<'g> {
    match (&parameter.gaps, parameter.order) {
        (Some((filled, rows)), _) => {
            let rows: Vec<_> = rows.iter().map(|&row| row as f64).collect();
            log_density(&parameter.law, (*filled).into()).take(graph.constant(rows))
        }
        // Any of the n! orders of n draws sorts to the same vector.
        (None, Order::Sorted) => {
            let count = parameter.value.count();
            log_density(&parameter.law, parameter.value.into()) + (count + 1.0).ln_gamma() / count
        }
        (None, _) => {
            let factored = parameter.factor.map(|lower| Operand::factored(parameter.value, lower));
            log_density(&parameter.law, factored.unwrap_or(parameter.value.into()))
        }
    }
}

fn likelihood<'g>(
    observation: &ObservationDraft<'g>,
    log_density: impl Fn(&Law<'g>, Operand<'g>) -> Expr<'g>,
) -> Result<Expr<'g>, ModelError> {
    let mut value = observation.filled.unwrap_or(observation.data);
    if observation.allows_missing && observation.law.event_axes > 0 {
        // A matrix product would carry the NaN of a row that is left out into the gradient.
        value = value.equals(value).select(value, 0.0);
    }
    if let Some([joint, _]) = observation.joint {
        let problem = "has rows that are not independent, so they cannot be weighted";
        return observation
            .weights
            .map_or(Ok(joint), |_| Err(ModelError::invalid(&observation.name, problem)));
    }
    let mut term = log_density(&observation.law, value.into());
    if let Some(weights) = observation.weights {
        if ![Shape::Scalar, term.shape()].contains(&weights.shape()) {
            let (variable, source_of_shape) =
                (observation.name.clone(), format!("its weight `{weights}`"));
            return Err(ModelError::Shape {
                variable,
                found: term.shape(),
                source_of_shape,
                expected: weights.shape(),
            });
        }
        term = weights.times_or_zero(term);
    }
    Ok(if observation.allows_missing { observation.is_present().select(term, 0.0) } else { term })
}

impl<'g> ObservationDraft<'g> {
    fn is_present(&self) -> Expr<'g> {
        let is_absent = 1.0 - self.data.equals(self.data);
        (0..self.law.event_axes).fold(is_absent, |absent, _| absent.row_sums()).equals(0.0)
    }

    fn finish(
        &self,
        graph: &'g Graph,
        columns: &HashSet<NodeId>,
        term: Expr<'g>,
        pointwise: Expr<'g>,
    ) -> Observation {
        Observation {
            name: self.name.clone(),
            shape: self.data.shape(),
            term: self.law.term(graph, self.filled.unwrap_or(self.data), term),
            uncensored: self.law.uncensored.as_ref().map(|law| law.term(graph, self.data, term)),
            recorded: self.law.recorded.map(|recorded| graph.id(recorded)),
            data: graph.id(self.data),
            weights: self.weights.map(|weights| graph.id(weights)),
            allows_missing: self.allows_missing,
            is_present: graph.id(self.is_present()),
            is_predictor: self.filled.is_some(),
            is_joint: self.joint.is_some(),
            rearranged: self.rearranged(graph, columns),
            pointwise: graph.id(self.joint.map_or(pointwise, |joint| joint[1])),
        }
    }
}

impl<'g> ParameterDraft<'g> {
    fn finish(&self, graph: &'g Graph, prior: Expr<'g>) -> Parameter {
        let given = graph.variable(&self.variable.name, self.value.shape());
        let standard = self.frame.map_or(given, |frame| frame.standardise(given));
        let (lower, upper) = self.domain.bounds();
        Parameter {
            variable: self.variable.clone(),
            shape: self.value.shape(),
            term: self.law.term(graph, self.gaps.as_ref().map_or(self.value, |gaps| gaps.0), prior),
            is_proper: self.law.is_proper,
            order: self.order,
            gaps: self.gaps.as_ref().map(|gaps| gaps.1.clone()),
            coordinates: graph.id(self.coordinates),
            coordinate_count: self.coordinates.shape().size(),
            log_jacobian: graph.id(self.log_jacobian),
            value: graph.id(self.value),
            bounds: [graph.id(lower), graph.id(upper)],
            condition: self.domain.condition(),
            inverse: (graph.id(given), graph.id(self.domain.unconstrain(graph, standard))),
        }
    }
}

impl<'g> Law<'g> {
    fn term(&self, graph: &'g Graph, value: Expr<'g>, log_density: Expr<'g>) -> Term {
        let conditions = self.requirements.iter().map(|requirement| Condition {
            parameter: requirement.parameter,
            value: graph.id(requirement.value),
            holds: graph.id(requirement.holds),
            expected: requirement.expected,
        });
        let (lower, upper) = self.domain.bounds();
        Term {
            family: self.family,
            description: self.description.clone(),
            inputs: self.inputs.iter().map(|&input| graph.id(input)).collect(),
            like: graph.id(self.like),
            event_axes: self.event_axes,
            event: self.event.clone(),
            requirements: conditions.collect(),
            bounds: [graph.id(lower), graph.id(upper)],
            is_whole: matches!(self.domain, Domain::Whole { .. }),
            has_atoms: self.has_atoms,
            simulator: Arc::clone(&self.simulator),
            value: graph.id(value),
            log_density: graph.id(log_density),
        }
    }
}
