//! The step size at which the mean acceptance meets its target.

use crate::chain::Chain;

/// Step sizes stay within this factor of 1, which suits a well-fitted metric.
const RANGE: f64 = 1e100;
const PROBES: usize = 60;

/// Robbins–Monro iteration on ln ε.
///
/// The chance of rejection grows about as ε², which gives the slope for a Newton step. Gains that
/// fall as 1/n average those steps, so the last step size is the estimate, with none of the bias
/// toward small steps that comes from averaging widely scattered ones.
#[derive(Clone, Debug)]
pub(super) struct Tuner {
    target: f64,
    /// The number of transitions that the present step size is worth.
    evidence: f64,
}

impl Tuner {
    pub fn new(target: f64) -> Self {
        Self { target, evidence: 0.0 }
    }

    /// The step size to use after a transition with this acceptance.
    pub fn update(&mut self, step_size: f64, acceptance: f64) -> f64 {
        self.evidence += 1.0;
        let newton = (acceptance - self.target) / (2.0 * (1.0 - self.target).min(0.5));
        let change = (newton / (self.evidence + 1.0)).max(-1.0);
        (step_size * change.exp()).clamp(RANGE.recip(), RANGE)
    }

    /// Trusts the present step size no more than if it came from this many transitions.
    pub fn doubt(&mut self, evidence: f64) {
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
