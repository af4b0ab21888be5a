//! Metropolis steps for a whole number, with symmetric proposals.

use flujo_core::Stream;
use rand::RngExt;
use rand_distr::StandardNormal;
use serde::{Deserialize, Serialize};

use super::conditional::Conditional;

/// The best acceptance for a random walk in one dimension.
const ACCEPTANCE: f64 = 0.44;
/// A leap is up to this many times the walk's scale.
const REACH: f64 = 1000.0;
/// A step that gains this much log density is taken to be on a slope, far from the bulk.
const STEEP: f64 = 3.0;
/// Doublings enough to cross any range.
const DOUBLINGS: usize = 53;

/// A random walk whose steps are normal, rounded away from zero.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Walk {
    scale: f64,
    /// The number of steps that the scale has learned from.
    evidence: f64,
}

impl Walk {
    pub(super) fn new() -> Self {
        Self { scale: 2.0, evidence: 0.0 }
    }

    /// Returns the chance that the step had of being accepted.
    pub(super) fn step(&self, conditional: &mut Conditional<'_>, stream: &mut Stream) -> f64 {
        let step = self.scale * stream.sample::<f64, _>(StandardNormal);
        conditional.consider(conditional.value + step.abs().ceil().copysign(step), 1.0, stream)
    }

    /// A step for warm-up, which is not exact: it tunes the scale by Robbins–Monro iteration, and
    /// runs up a slope in doubling strides.
    pub(super) fn learn(&mut self, conditional: &mut Conditional<'_>, stream: &mut Stream) {
        let (start, before) = (conditional.value, conditional.log_density);
        let acceptance = self.step(conditional, stream);
        self.evidence += 1.0;
        let change = 2.0 * (acceptance - ACCEPTANCE) / self.evidence.sqrt();
        self.scale = (self.scale * change.exp()).clamp(1.0, conditional.range.count());
        if conditional.log_density - before < STEEP {
            return;
        }
        for _ in 0..DOUBLINGS {
            let further = 2.0 * conditional.value - start;
            let log_density = conditional.at(further);
            if log_density <= conditional.log_density {
                break;
            }
            (conditional.value, conditional.log_density) = (further, log_density);
        }
    }

    /// A step that can reach a distant mode. Its length is log-uniform, or half the time, between
    /// two bounds, it goes to any value alike.
    pub(super) fn leap(&self, conditional: &mut Conditional<'_>, stream: &mut Stream) {
        let range = conditional.range;
        let proposal = if range.has_bounds() == [true; 2] && stream.random() {
            stream.random_range(range.lower as i64..=range.upper as i64) as f64
        } else {
            let length = (REACH * self.scale).min(range.count()).powf(stream.random()).floor();
            conditional.value + if stream.random() { length } else { -length }
        };
        conditional.consider(proposal, 1.0, stream);
    }
}
