//! The evidence, and Bayes factors.

use flujo_core::Target;
use flujo_model_comparison::{self as comparison, BayesFactor, Bridge, Evidence, Fingerprint};

use super::rows::fingerprint;
use crate::Fit;
use crate::error::{Result, refuse};

impl Fit {
    /// The log of the data's prior predictive density, with its error: the sampler's own estimate if
    /// it makes one, and else by bridge sampling from the draws.
    ///
    /// # Errors
    ///
    /// If the model is not normalised, or bridge sampling meets a discrete parameter that is not
    /// summed out.
    pub fn log_evidence(&self) -> Result<Evidence> {
        self.require_posterior()?;
        self.require_one_process()?;
        let (model, trace) = (self.model(), self.loaded());
        if !model.is_normalised() {
            return refuse(
                "the model has no evidence, since a potential, an improper prior or an ordering of \
                 unlike priors leaves its constant unknown",
                "state it with proper priors and `observe`, or compare by `loo`",
            );
        }
        let mut evidence = match trace.run.log_evidence {
            Some(estimate) => Evidence::new(estimate),
            None => {
                let shape = (trace.chains(), trace.draws(), model.layout().dimension());
                let positions = model.positions(trace)?.into_shape_with_order(shape);
                let positions = positions.expect("there is a position for each draw");
                Bridge::default().seed(self.seed().0).evidence(model, positions.view())?
            }
        };
        evidence.fingerprint = Some(self.evidence_fingerprint()?);
        evidence.warnings.extend(self.doubt());
        for outcome in model.outcomes()?.iter().filter(|outcome| outcome.informs_a_prior) {
            let name = &outcome.name;
            let warning =
                format!("a prior is computed from `{name}`, which inflates the evidence.");
            evidence.warnings.push(warning);
        }
        Ok(evidence)
    }

    /// How many times more probable the data are under this model than under the other.
    ///
    /// # Errors
    ///
    /// As [`Fit::log_evidence`], or if the models are of different data.
    pub fn bayes_factor(&self, other: &Self) -> Result<BayesFactor> {
        let mut factor = BayesFactor::between(&self.log_evidence()?, &other.log_evidence()?)?;
        factor.warnings.extend(super::compare::unlike_measures(&[self, other])?);
        Ok(factor)
    }

    /// The Bayes factor in favour of `element` being exactly `point`, against this model: its
    /// posterior density there over its prior density.
    ///
    /// # Errors
    ///
    /// If the element's prior has no density of its own in closed form, or rules the point out.
    pub fn savage_dickey(&self, element: &str, point: f64) -> Result<BayesFactor> {
        self.require_posterior()?;
        let prior = self.model().prior_at(element, point)?;
        let draws = self.trace().element(element)?;
        let mut factor = comparison::savage_dickey(draws, point, prior.log_density, prior.support)?;
        factor.warnings.extend(self.doubt());
        Ok(factor)
    }

    /// A predictor that has a distribution is part of the data whose density the evidence is.
    fn evidence_fingerprint(&self) -> Result<Fingerprint> {
        Ok(fingerprint(&[self.model().outcomes()?, self.model().modelled_predictors()?].concat()))
    }
}
