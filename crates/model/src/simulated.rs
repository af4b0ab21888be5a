//! The same model on simulated outcomes, whose true parameters are known.

use flujo_autodiff::{Array, NodeId};
use flujo_core::{Data, Trace};

use crate::component::revise;
use crate::structure::{Observation, Structure};
use crate::{Model, ModelError};

impl Model {
    /// One forward draw, of the `given` parameters, the rest from their priors, and the outcomes.
    /// Derived quantities that are computed from the observed outcomes are left out.
    ///
    /// # Errors
    ///
    /// As [`Simulation::run`](crate::Simulation::run), or if the draw would not be one from the
    /// model: when it has no outcome, or when an outcome is also a predictor or sets a prior.
    pub fn simulate_truth(&self, given: Data, seed: u64) -> Result<Trace, ModelError> {
        let structure = self.structure();
        check_generative(structure)?;
        let drawn = self.simulation().given(given).draws(1).seed(seed).run()?;
        let is_stale = |name: &str| {
            let mut derived = structure.derived.iter();
            let derived = derived.find(|derived| derived.variable.name == name);
            derived.is_some_and(|derived| outcome_in(structure, &[derived.node]).is_some())
        };
        let names = drawn.variables().iter().map(|draws| &draws.variable().name);
        Ok(drawn.select(names.filter(|name| !is_stale(name)))?)
    }

    /// The model with each outcome replaced by the first draw of that name. Missing rows stay so.
    ///
    /// ```
    /// # use flujo_core::Data;
    /// # use flujo_distributions::Normal;
    /// let model = flujo_model::Model::build(|m| {
    ///     m.observe("y", Normal::new(m.param("mu", Normal::new(0.0, 100.0)), 1.0), [0.0; 3]);
    /// })?;
    /// let truth = model.simulate_truth(Data::new().with("mu", 50.0), 1)?;
    /// let simulated = model.with_outcomes(&truth)?;
    /// assert!(simulated.total_log_likelihood(&truth)?[[0, 0]] > -20.0);
    /// assert!(model.total_log_likelihood(&truth)?[[0, 0]] < -3000.0);
    /// # Ok::<(), flujo_model::ModelError>(())
    /// ```
    ///
    /// # Errors
    ///
    /// If an outcome has no draw of its shape, or its distribution cannot give the values drawn.
    pub fn with_outcomes(&self, simulated: &Trace) -> Result<Self, ModelError> {
        let structure = self.structure();
        let (mut compiler, mut constants) = (structure.recording.compiler(), Vec::new());
        for Observation { name, shape, data, .. } in structure.outcomes() {
            let draws = simulated.get(name)?;
            if draws.variable().shape() != shape.axes() || draws.flat().len() < shape.size() {
                let problem = format!("is {shape} in the model, but has no draw of that shape");
                return Err(ModelError::invalid(name, problem));
            }
            let mut values: Vec<_> = draws.flat().iter().copied().take(shape.size()).collect();
            for (new, old) in values.iter_mut().zip(compiler.constant(*data)?.iter().flatten()) {
                *new = if old.is_nan() { *old } else { *new };
            }
            let values = Array::from_shape_vec(shape.axes(), values);
            constants.push((*data, values.expect("its shape was checked")));
        }
        Self::compile(revise(structure, constants)?)
    }
}

/// An outcome that the nodes are computed from.
fn outcome_in<'s>(structure: &'s Structure, nodes: &[NodeId]) -> Option<&'s Observation> {
    let owner = |node| structure.outcomes().find(|observation| observation.data == node);
    structure.recording.sources(nodes, |node| owner(node).is_some()).into_iter().find_map(owner)
}

fn check_generative(structure: &Structure) -> Result<(), ModelError> {
    if structure.outcomes().next().is_none() {
        return Err(ModelError::invalid("the model", "has no outcome to simulate; `observe` one"));
    }
    let mut predictors = structure.observations.iter().filter(|stated| stated.is_predictor);
    if let Some(predictor) =
        predictors.find(|stated| !structure.parameters_of(&stated.term.inputs).is_empty())
    {
        let problem = "informs the parameters of its distribution, but is not simulated; fill its \
                       gaps, or give that distribution plain numbers";
        return Err(ModelError::invalid(&predictor.name, problem));
    }
    // An outcome that a component predicts is drawn by a form, which does not read the old one.
    let is_drawn_by_form = |stated: &Observation| {
        structure.components.predicted.iter().any(|predicted| predicted.name == stated.name)
    };
    let priors = structure.parameters.iter().map(|p| (&p.variable.name, &p.term));
    let likelihoods = structure.outcomes().filter(|stated| !is_drawn_by_form(stated));
    for (name, term) in priors.chain(likelihoods.map(|stated| (&stated.name, &stated.term))) {
        if let Some(outcome) = outcome_in(structure, &term.inputs) {
            let problem = format!(
                "cannot be replaced by a simulation, since the distribution of `{name}` is computed \
                 from it; give that a column of data of its own"
            );
            return Err(ModelError::invalid(&outcome.name, problem));
        }
    }
    Ok(())
}
