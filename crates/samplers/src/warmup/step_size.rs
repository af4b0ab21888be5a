//! The step size at which the mean acceptance meets its target.

use serde::{Deserialize, Serialize};

use crate::chain::Chain;
use crate::tree::Transition;

/// The mean acceptance that is aimed at unless the user chooses one.
pub(crate) const USUAL_ACCEPTANCE: f64 = 0.8;
/// Step sizes stay within this factor of 1, which suits a well-fitted metric.
const RANGE: f64 = 1e100;
/// The most doublings or halvings in one search.
const PROBES: usize = 60;
/// Instability is averaged over about this many transitions.
const MEMORY: f64 = 30.0;
/// Each 1% of unstable transitions cuts the rejections allowed by this many percent.
const CAUTION: f64 = 7.0;
/// The cut leaves this share at least, since no step size cures a jump in the density.
const LEAST_REJECTION: f64 = 0.4;

/// Robbins–Monro iteration on ln ε.
///
/// The chance of rejection grows about as ε², which gives the slope for a Newton step. Gains that
/// fall as 1/n average those steps, so the last step size is the estimate, with none of the bias
/// toward small steps that comes from averaging widely scattered ones.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Tuner {
    /// One less the target acceptance.
    rejection: f64,
    /// The number of transitions that the present step size is worth.
    evidence: f64,
    /// The share of recent transitions with an energy error far beyond the typical one.
    instability: f64,
    /// [`CAUTION`], or 0 where the user chose the target.
    caution: f64,
}

impl Tuner {
    pub(super) fn new(target_accept: Option<f64>) -> Self {
        let rejection = 1.0 - target_accept.unwrap_or(USUAL_ACCEPTANCE);
        let caution = if target_accept.is_some() { 0.0 } else { CAUTION };
        Self { rejection, evidence: 0.0, instability: 0.0, caution }
    }

    /// The step size to use after this transition. A chain that has not `arrived` is still losing
    /// energy, and is not held back for that.
    pub(super) fn update(&mut self, transition: &Transition, arrived: bool) -> f64 {
        let mut acceptance = transition.acceptance;
        if arrived {
            acceptance = transition.symmetric_acceptance;
            // Under a normal posterior this is ten standard deviations of the error or more.
            let unstable = transition.largest_error > (25.0 * self.rejection).max(2.0);
            self.instability += (f64::from(unstable) - self.instability) / MEMORY;
        }
        // Such errors foretell divergences too rare for a short warm-up to see.
        let allowed = self.rejection * (1.0 - self.caution * self.instability).max(LEAST_REJECTION);
        let newton = (allowed - (1.0 - acceptance)) / (2.0 * self.rejection.min(0.5));
        self.evidence += 1.0;
        let change = (newton / (self.evidence + 1.0)).max(-1.0);
        (transition.step_size * change.exp()).clamp(RANGE.recip(), RANGE)
    }

    /// Forgets what was learned of another geometry.
    pub(super) fn forget(&mut self) {
        (self.evidence, self.instability) = (0.0, 0.0);
    }

    /// Trusts the present step size no more than if it came from this many transitions.
    pub(super) fn doubt(&mut self, evidence: f64) {
        self.evidence = self.evidence.min(evidence);
    }
}

/// Finds the order of magnitude: a step size at which one leapfrog step is likely to be accepted,
/// and one twice as long is not.
pub(super) fn search(chain: &mut Chain<'_>) {
    let mut step_size = chain.state.step_size;
    let mut accepts = |step_size| chain.probe(step_size) > 0.6;
    if accepts(step_size) {
        for _ in 0..PROBES {
            if !accepts(2.0 * step_size) {
                break;
            }
            step_size *= 2.0;
        }
    } else {
        for _ in 0..PROBES {
            step_size *= 0.5;
            if accepts(step_size) {
                break;
            }
        }
    }
    chain.state.step_size = step_size.clamp(RANGE.recip(), RANGE);
}
