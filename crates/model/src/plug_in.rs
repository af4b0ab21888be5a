//! What the criteria need of a model besides its pointwise likelihood: densities at single points,
//! and the rows on which its support rests.

use flujo_autodiff::{Array, NodeId};
use flujo_core::{Trace, UnknownName};

use crate::draws::States;
use crate::observed::{known, present_rows};
use crate::structure::Order;
use crate::{Model, ModelError};

const SIZED: &str = "the program gives every element";

/// A bound rests on a value if its draws come within this share of their range.
const CLOSE: f64 = 0.01;

/// One element's prior at a point, from [`Model::prior_at`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct PriorAt {
    /// The log density there.
    pub log_density: f64,
    /// The bounds of the prior's support.
    pub support: (f64, f64),
}

impl Model {
    /// The log likelihood when each row's distribution has the posterior means of its parameters,
    /// such as each row's mean rate, or its mean logit if that is what was stated. Unlike the means of
    /// the model's own parameters, these exist for discrete unknowns too.
    ///
    /// # Errors
    ///
    /// If the draws lack a parameter, or a row's likelihood has something integrated out.
    pub fn log_likelihood_at_mean(&self, trace: &Trace) -> Result<f64, ModelError> {
        let (structure, mut total) = (self.structure(), 0.0);
        for observation in structure.outcomes() {
            let term = &observation.term;
            let refusal = || {
                let problem = "has unknowns integrated out of its likelihood, so they have no mean \
                               to plug in; use LOO or WAIC";
                ModelError::invalid(&observation.name, problem)
            };
            if observation.pointwise != term.log_density {
                return Err(refusal());
            }
            let unknown = structure.narrowest_cut(&term.inputs);
            let size = unknown.iter().map(|&input| structure.recording.shape(input).size()).sum();
            let (mut means, mut count) = (vec![0.0; size], 0.0);
            self.in_each_draw(trace, &unknown, |values| {
                // A running mean leaves a value that never changes exactly as it is.
                count += 1.0;
                means.iter_mut().zip(values).for_each(|(mean, x)| *mean += (x - *mean) / count);
            })?;
            let mut plugged = structure.recording.compiler();
            let mut means = means.into_iter();
            for input in unknown {
                let shape = structure.recording.shape(input);
                let mean = means.by_ref().take(shape.size()).collect();
                plugged.fix(input, Array::from_shape_vec(shape.axes(), mean).expect(SIZED))?;
            }
            total += plugged.constant(term.log_density)?.ok_or_else(refusal)?.sum();
        }
        Ok(total)
    }

    /// The rows that hold up a bound of their own support, as the greatest value does the upper end
    /// of a uniform. Without such a row the posterior would reach where no draw can lie, so no
    /// reweighting of the draws can leave it out.
    ///
    /// # Errors
    ///
    /// If the draws lack a parameter.
    pub fn rows_at_a_bound(&self, trace: &Trace) -> Result<Vec<usize>, ModelError> {
        let structure = self.structure();
        let (mut compiler, mut found, mut first) = (structure.recording.compiler(), Vec::new(), 0);
        for observation in structure.outcomes() {
            let (term, rows) = (&observation.term, present_rows(observation, &mut compiler)?);
            let moves = |&bound: &NodeId| {
                term.event_axes == 0 && !structure.parameters_of(&[bound]).is_empty()
            };
            for bound in term.bounds.into_iter().filter(moves) {
                let size = structure.recording.shape(bound).size();
                let mut ranges = vec![(f64::INFINITY, f64::NEG_INFINITY); size];
                self.in_each_draw(trace, &[bound], |values| {
                    for (range, &value) in ranges.iter_mut().zip(values) {
                        *range = (range.0.min(value), range.1.max(value));
                    }
                })?;
                let data = known(&mut compiler, observation.data)?;
                let is_close = |&row: &usize| {
                    let (value, (least, most)) = (data[rows[row]], ranges[rows[row] % size]);
                    (least - value).abs().min((most - value).abs()) <= CLOSE * (most - least)
                };
                found.extend((0..rows.len()).filter(is_close).map(|row| first + row));
            }
            first += rows.len();
        }
        found.sort_unstable();
        found.dedup();
        Ok(found)
    }

    /// The first parameter whose prior depends on another, as in a hierarchical model, or else the
    /// first array of standard values that another scales, as in its non-centred form.
    pub fn partially_pooled(&self) -> Option<&str> {
        let structure = self.structure();
        let mut parameters = structure.sampled();
        let found = parameters.find(|one| !structure.parameters_of(&one.term.inputs).is_empty());
        let candidates = structure.centring.iter().flat_map(|candidates| &candidates.ordered);
        let scaled = structure.scaled().into_iter().chain(candidates.map(|one| one.parameter));
        let mut scaled = scaled.map(|index| &structure.parameters[index]);
        let found = found.or_else(|| scaled.find(|parameter| parameter.shape.size() > 1));
        found.map(|parameter| parameter.variable.name.as_str())
    }

    /// Hands the values of the nodes to `visit`, draw by draw.
    fn in_each_draw(
        &self,
        trace: &Trace,
        nodes: &[NodeId],
        mut visit: impl FnMut(&[f64]),
    ) -> Result<(), ModelError> {
        let structure = self.structure();
        let needed = structure.parameters_of(nodes);
        let parameters = needed.iter().map(|&index| &structure.parameters[index]);
        let (mut compiler, states) =
            (structure.recording.compiler(), States::new(parameters.clone(), trace)?);
        parameters.clone().for_each(|parameter| compiler.free(parameter.value, parameter.shape));
        let state: Vec<_> = parameters.map(|parameter| parameter.value).collect();
        let program = compiler.program(&state, nodes)?;
        let (mut executor, mut given) = (program.executor(), Vec::new());
        let mut values = vec![0.0; program.output_length()];
        for draw in 0..trace.chains() * trace.draws() {
            states.load(draw, &mut given);
            executor.run(&given, &mut values);
            visit(&values);
        }
        Ok(())
    }

    /// The prior of one element, named as in a summary, at `point`.
    ///
    /// # Errors
    ///
    /// Unless it is a continuous parameter whose stated prior is proper, univariate, of known
    /// numbers and not changed by a potential or an ordering.
    pub fn prior_at(&self, element: &str, point: f64) -> Result<PriorAt, ModelError> {
        let structure = self.structure();
        let names = || {
            structure.parameters.iter().enumerate().flat_map(|(index, parameter)| {
                let variable = &parameter.variable;
                (0..variable.size()).map(move |at| (variable.element_name(at), index, at))
            })
        };
        let (_, index, at) = names().find(|found| found.0 == element).ok_or_else(|| {
            UnknownName::new("element of a parameter", element, names().map(|found| found.0))
        })?;
        let parameter = &structure.parameters[index];
        let constrained = structure.parameters.iter().filter(|one| one.order == Order::Constrained);
        let tilts = structure.potentials.iter().map(|potential| potential.node);
        let tilts: Vec<_> = tilts.chain(constrained.map(|one| one.value)).collect();
        let refusal = |problem: &str| {
            let remedy = "so its prior has no density in closed form; fit both models, and take \
                          their Bayes factor";
            ModelError::invalid(element, format!("{problem}, {remedy}"))
        };
        if parameter.term.is_whole {
            let problem = "is discrete, so it has no density; divide its posterior probability of \
                           the point by its prior probability";
            return Err(ModelError::invalid(element, problem));
        } else if !parameter.is_proper {
            let problem = "has an improper prior, under which a Bayes factor means nothing; give \
                           it a proper one";
            return Err(ModelError::invalid(element, problem));
        } else if parameter.order != Order::Free || parameter.term.event_axes > 0 {
            return Err(refusal("is part of an ordered or multivariate value"));
        } else if structure.ancestors(&tilts).contains(&index) {
            return Err(refusal("is reweighted by a potential or an ordering"));
        }
        let mut compiler = structure.recording.compiler();
        compiler.fix(parameter.value, Array::from_elem(parameter.shape.axes(), point))?;
        let mut own = |node| {
            let values = compiler.constant(node)?;
            let value = values.and_then(|values| values.iter().cycle().nth(at).copied());
            value.ok_or_else(|| refusal("has a prior that depends on other parameters"))
        };
        let support = (own(parameter.bounds[0])?, own(parameter.bounds[1])?);
        Ok(PriorAt { log_density: own(parameter.term.log_density)?, support })
    }
}
