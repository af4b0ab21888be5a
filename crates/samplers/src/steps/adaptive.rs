//! Metropolis steps that tune their own scales and covariance.

use flujo_core::{SampleError, Stream};
use rand::RngExt;
use rand_distr::StandardNormal;

use super::directions::{Directions, Line, LineMove};
use super::metropolis::decide;
use super::{Scope, Step, Stepper, sampler_of_one_step};
use crate::settings::{Settings, check_positive};

/// Random-walk Metropolis that learns the posterior's scales and covariance in warm-up, and then
/// freezes them. It needs no gradient.
///
/// For each draw it makes one proposal along each principal axis of the covariance, at a scale
/// tuned for an acceptance of 0.35. One in sixteen is up to a hundred times as long, for heavy
/// tails. Above 256 coordinates it keeps to the coordinate axes.
///
/// ```
/// use flujo_core::{FnTarget, Sampler};
/// use flujo_samplers::AdaptiveMetropolis;
///
/// // x₀ ~ N(0, 1), and x₁ ~ N(1000 x₀, 1).
/// let target =
///     FnTarget::without_gradient(2, |x| -0.5 * (x[0].powi(2) + (x[1] - 1000.0 * x[0]).powi(2)));
/// let trace = AdaptiveMetropolis::default().seed(1).sample(&target)?;
/// assert!((trace.element("x[1]")?.std(1.0) - 1000.0).abs() < 100.0);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct AdaptiveMetropolis {
    settings: Settings,
    scale: f64,
}

impl Default for AdaptiveMetropolis {
    fn default() -> Self {
        Self { settings: Settings::default(), scale: 1.0 }
    }
}

sampler_of_one_step!(AdaptiveMetropolis);

impl AdaptiveMetropolis {
    /// The standard deviation of the first proposals, on the unconstrained scale. The default is 1.
    pub fn scale(mut self, sd: f64) -> Self {
        self.scale = sd;
        self
    }
}

impl Step for AdaptiveMetropolis {
    fn name(&self) -> String {
        "adaptive Metropolis".to_owned()
    }

    fn settings(&self) -> String {
        format!("scale {}", self.scale)
    }

    fn stepper(&self, scope: &Scope<'_>) -> Result<Box<dyn Stepper>, SampleError> {
        self.settings.check_unset()?;
        check_positive("scale", self.scale)?;
        Ok(Box::new(Directions::<Bactrian>::new(scope.dimension(), self.scale)))
    }
}

/// A proposal with a hump on each side. It wastes no evaluation on a tiny step, so its draws are
/// worth about half as much again as those of a normal proposal.
struct Bactrian;

/// Where the humps lie, for a proposal with a standard deviation of 1.
const HUMP: f64 = 0.95;

impl LineMove for Bactrian {
    const ACCEPTANCE: f64 = 0.35;
    const SCALE: f64 = 2.05;
    const IS_REPORTED: bool = true;

    fn take(line: &mut Line<'_, '_>, scale: f64, stream: &mut Stream) -> f64 {
        let hump = if stream.random() { HUMP } else { -HUMP };
        let noise = (1.0 - HUMP * HUMP).sqrt() * stream.sample::<f64, _>(StandardNormal);
        let log_ratio = line.at(scale * (hump + noise)) - line.log_density();
        let (is_accepted, chance) = decide(log_ratio, stream);
        if is_accepted {
            line.accept();
        }
        chance
    }
}
