//! The terms of the log density at the values of a trace, for those who ask why a posterior is as
//! it is.

use std::collections::HashSet;
use std::ops::Range;

use flujo_autodiff::{Executor, NodeId};
use flujo_core::{Trace, UnknownName, Variable};
use ndarray::Array2;
use rayon::prelude::*;

use crate::draws::{States, on_values};
use crate::structure::{Parameter, Structure};
use crate::{Model, ModelError};

/// An [`Influence`] compiles a gradient for each prior with parents, and at most this many.
const MOST_LEVELS: usize = 64;

/// What a model states about one parameter, from [`Model::priors`].
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Prior<'m> {
    /// The parameter's name.
    pub name: &'m str,
    /// The parameters that its prior depends on.
    pub parents: Vec<&'m str>,
    /// Whether its prior has a finite mass.
    pub is_proper: bool,
    /// Whether it is an array of standard normal values that other parameters scale, as in a
    /// non-centred effect. Its prior is then part of the structure, and no belief.
    pub is_standardised: bool,
    /// Whether the model has observations, and none depends on it, even through other priors.
    pub is_unused: bool,
    /// The least and the greatest value: one for all elements, or one for each. A bound that depends
    /// on other parameters is given as infinite.
    pub bounds: [Vec<f64>; 2],
}

impl Model {
    /// What is stated about each parameter, in order.
    pub fn priors(&self) -> Vec<Prior<'_>> {
        let structure = self.structure();
        let (used, scaled) = (structure.ancestors(&structure.evidence()), structure.scaled());
        let mut compiler = structure.recording.compiler();
        let mut bound = |node, open| match compiler.constant(node) {
            Ok(Some(values)) if !values.is_empty() => values.into_iter().collect(),
            _ => vec![open],
        };
        let name = |index: usize| structure.parameters[index].variable.name.as_str();
        let priors = structure.parameters.iter().enumerate().map(|(index, parameter)| Prior {
            name: name(index),
            parents: structure.parents(parameter).into_iter().map(name).collect(),
            is_proper: parameter.is_proper,
            is_standardised: scaled.contains(&index),
            is_unused: !structure.observations.is_empty()
                && !used.contains(&index)
                && parameter.gaps.is_none(),
            bounds: [
                bound(parameter.bounds[0], f64::NEG_INFINITY),
                bound(parameter.bounds[1], f64::INFINITY),
            ],
        });
        priors.collect()
    }

    /// The sum of the log priors of these parameters in each draw, as chain × draw.
    ///
    /// # Errors
    ///
    /// If a name is not that of a parameter, or the draws lack one.
    pub fn log_prior(&self, trace: &Trace, names: &[&str]) -> Result<Array2<f64>, ModelError> {
        let structure = self.structure();
        let known = || structure.parameters.iter().map(|parameter| &parameter.variable.name);
        if let Some(name) = names.iter().find(|name| known().all(|known| known != *name)) {
            return Err(UnknownName::new("parameter", name, known()).into());
        }
        let chosen = structure.parameters.iter().filter(|p| names.contains(&&*p.variable.name));
        totals(structure, trace, &chosen.map(|p| p.term.log_density).collect::<Vec<_>>())
    }

    /// The log likelihood of all the data in each draw, as chain × draw. Potentials are included,
    /// and discrete parameters have their drawn values.
    ///
    /// # Errors
    ///
    /// If the draws lack a parameter.
    pub fn total_log_likelihood(&self, trace: &Trace) -> Result<Array2<f64>, ModelError> {
        totals(self.structure(), trace, &self.structure().evidence())
    }

    /// What bears on each parameter besides its own prior, near these draws.
    ///
    /// # Errors
    ///
    /// If the draws lack a parameter, or more than 64 priors depend on other parameters.
    pub fn influence<'m>(&'m self, trace: &'m Trace) -> Result<Influence<'m>, ModelError> {
        let structure = self.structure();
        let (mut variables, mut inputs) = (Vec::new(), Vec::new());
        let states = States::new(structure.sampled(), trace)?;
        let (mut terms, mut end) = (vec![(structure.parts[1], 0..0)], 0);
        for parameter in structure.sampled() {
            let place = end..end + parameter.variable.size();
            end = place.end;
            let parents = structure.parents(parameter);
            // A prior that a summed-out parameter enters is already part of the first term.
            if !parents.is_empty() && !parents.iter().any(|&at| structure.is_summed_out(at)) {
                terms.push((parameter.term.log_density, place.clone()));
            }
            variables.push((&parameter.variable, place));
            inputs.push(parameter.value);
        }
        if terms.len() > MOST_LEVELS + 1 {
            let problem =
                format!("has over {MOST_LEVELS} priors with parents; state them as vectors");
            return Err(ModelError::invalid("the model", problem));
        }
        let mut compiler = on_values(structure, structure.sampled())?;
        let terms = terms.into_iter().map(|(term, own)| {
            Ok::<_, ModelError>((compiler.gradient(term, &inputs)?.executor(), own))
        });
        Ok(Influence { terms: terms.collect::<Result<_, _>>()?, variables, states })
    }
}

impl Structure {
    /// The terms of the observations, and the potentials.
    fn evidence(&self) -> Vec<NodeId> {
        let observations = self.observations.iter().map(|stated| stated.term.log_density);
        observations.chain(self.potentials.iter().map(|potential| potential.node)).collect()
    }

    fn parents(&self, parameter: &Parameter) -> Vec<usize> {
        self.parameters_of(&parameter.term.inputs)
    }

    /// The standard normal arrays that an operation joins directly to other parameters.
    pub(crate) fn scaled(&self) -> Vec<usize> {
        let standard = self.parameters.iter().filter(|Parameter { variable, term, .. }| {
            let inputs = term.inputs.iter().map(|&input| self.recording.formula(input));
            variable.size() > 1 && term.family == "Normal" && inputs.eq(["0", "1"])
        });
        let standard: HashSet<_> = standard.map(|parameter| parameter.value).collect();
        let is_standard = |node: &NodeId| standard.contains(node);
        let terms = self.terms();
        let inputs: Vec<_> = terms.flat_map(|term| term.inputs.iter().copied()).collect();
        let operands = |node| self.recording.operands(node);
        let joins = |node| {
            self.parameter_at(node).is_none()
                && operands(node).iter().any(is_standard)
                && self.parameters_of(operands(node)).len() > 1
        };
        let joined = self.recording.sources(&inputs, joins).into_iter().flat_map(operands);
        joined
            .filter(|node| is_standard(node))
            .filter_map(|&node| self.parameter_at(node))
            .collect()
    }
}

/// The sum of the terms in each draw.
fn totals(
    structure: &Structure,
    trace: &Trace,
    terms: &[NodeId],
) -> Result<Array2<f64>, ModelError> {
    let parameters = &structure.parameters;
    let states = States::new(parameters, trace)?;
    let inputs: Vec<_> = parameters.iter().map(|parameter| parameter.value).collect();
    let program = on_values(structure, parameters.iter())?.program(&inputs, terms)?;
    let mut sums = vec![0.0; trace.chains() * trace.draws()];
    sums.par_iter_mut().enumerate().with_min_len(64).for_each_init(
        || (program.executor(), Vec::new(), vec![0.0; program.output_length()]),
        |(executor, state, elements), (draw, sum)| {
            states.load(draw, state);
            executor.run(state, elements);
            *sum = elements.iter().sum();
        },
    );
    let sums = Array2::from_shape_vec((trace.chains(), trace.draws()), sums);
    Ok(sums.expect("there is a sum for each draw"))
}

/// The log likelihood, with the priors that depend on parameters, from [`Model::influence`].
///
/// It is a function of a *state*: the values, on the user's scale, of the parameters that are not
/// summed out. They need not lie within their priors' bounds.
pub struct Influence<'m> {
    variables: Vec<(&'m Variable, Range<usize>)>,
    states: States<'m>,
    /// Each with the part of the state whose prior it is.
    terms: Vec<(Executor, Range<usize>)>,
}

impl<'m> Influence<'m> {
    /// The parameters, each with its part of a state.
    pub fn variables(&self) -> &[(&'m Variable, Range<usize>)] {
        &self.variables
    }

    /// The state in a draw, counting through the chains.
    ///
    /// # Panics
    ///
    /// If there is no such draw.
    pub fn state(&self, draw: usize) -> Vec<f64> {
        self.states.at(draw)
    }

    /// The value at a state, and for each element the slope of every term but its own prior.
    ///
    /// # Panics
    ///
    /// Unless `state` has the length of one.
    pub fn at(&mut self, state: &[f64]) -> (f64, Vec<f64>) {
        let (mut value, mut total) = (0.0, vec![0.0; state.len()]);
        let mut gradient = total.clone();
        for (executor, own) in &mut self.terms {
            value += executor.gradient(state, &mut gradient);
            gradient[own.clone()].fill(0.0);
            total.iter_mut().zip(&gradient).for_each(|(total, slope)| *total += slope);
        }
        (value, total)
    }
}
