//! Where the replicates of a predictive check come from: the prior, or a posterior.

use std::sync::Arc;

use flujo_core::{Seed, Trace};
use flujo_model::{Model, Observations, Simulation};
use ndarray::Array2;

use crate::error::Result;
use crate::outcome::{find, simulate};
use crate::{Fit, PredictiveCheck};

/// Draws are thinned until the replicates hold about this many numbers,
const MOST_VALUES: usize = 25_000_000;
/// but never to fewer than this.
const FEWEST_DRAWS: usize = 100;
const PRIOR_DRAWS: usize = 1000;

impl Fit {
    /// An observed variable beside one replicate for each posterior draw. Missing rows are left out.
    /// For long data the draws are thinned, to 25 million numbers or 100 replicates.
    ///
    /// # Errors
    ///
    /// If no observed variable has the name, it has unequal weights, or it cannot be simulated.
    pub fn predictive_check(&self, outcome: &str) -> Result<PredictiveCheck> {
        self.require_one_process()?;
        let outcome = find(self.model(), outcome)?;
        self.require_posterior()?;
        let posterior = match self.draw_count().div_ceil(most_draws(&outcome)) {
            1 => self.loaded().clone(),
            step => self.loaded().thin(step),
        };
        let source = Source::prior(self.model(), outcome, self.seed());
        PredictiveCheck::new(Source { posterior: Some(posterior), doubt: self.doubt(), ..source })
    }
}

impl PredictiveCheck {
    pub(crate) fn of_prior(model: &Model, outcome: &str, seed: Seed) -> Result<Self> {
        Self::new(Source::prior(model, find(model, outcome)?, seed))
    }
}

#[derive(Clone, Debug)]
pub(super) struct Source {
    pub model: Model,
    pub posterior: Option<Trace>,
    pub seed: Seed,
    pub outcome: Arc<Observations>,
    pub doubt: Option<String>,
}

impl Source {
    fn prior(model: &Model, outcome: Observations, seed: Seed) -> Self {
        Self { model: model.clone(), posterior: None, seed, outcome: outcome.into(), doubt: None }
    }

    pub(super) fn simulation(&self) -> Simulation<'_> {
        let simulation = self.model.simulation().seed(self.seed.0);
        match &self.posterior {
            Some(trace) => simulation.posterior(trace),
            None => simulation.draws(PRIOR_DRAWS.min(most_draws(&self.outcome))),
        }
    }

    /// Draws of these of the outcome's values, as draw × value.
    pub(super) fn draws(&self, simulation: &Simulation<'_>, kept: &[usize]) -> Result<Array2<f64>> {
        let elements: Vec<_> = kept.iter().map(|&value| self.outcome.elements[value]).collect();
        simulate(simulation, &self.outcome, &elements)
    }
}

fn most_draws(outcome: &Observations) -> usize {
    (MOST_VALUES / outcome.values.len().max(1)).max(FEWEST_DRAWS)
}
