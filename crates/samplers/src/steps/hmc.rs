//! Hamiltonian Monte Carlo with a given step size and number of steps.

use flujo_core::{SampleError, Stream, statistic};

use super::metropolis::decide;
use super::{Conditional, Phase, Scope, Step, Stepper, sampler_of_one_step};
use crate::density::Point;
use crate::dynamics::{Flight, MOST_STEPS};
use crate::integrator::draw_momentum;
use crate::saved::saves_fields;
use crate::settings::{Settings, check_count, check_positive};

/// Hamiltonian Monte Carlo with unit mass, a given step size and a given number of steps.
///
/// Nothing is tuned, so it suits teaching and comparison; [`Nuts`](crate::Nuts) chooses all three by
/// itself. [`Dynamics`](crate::Dynamics) shows the trajectories.
///
/// ```
/// use flujo_core::{FnTarget, Sampler};
/// use flujo_samplers::Hmc;
///
/// let target = FnTarget::new(1, |x, gradient| {
///     gradient[0] = -x[0];
///     -0.5 * x[0] * x[0]
/// });
/// let trace = Hmc::new(0.15, 10).seed(1).draws(10_000).sample(&target)?;
/// assert!((trace.element("x[0]")?.std(1.0) - 1.0).abs() < 0.05);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Hmc {
    settings: Settings,
    step_size: f64,
    steps: usize,
}

sampler_of_one_step!(Hmc);

impl Hmc {
    /// Trajectories of `steps` leapfrog steps, from 1 to 2²⁰, on the unconstrained scale.
    pub fn new(step_size: f64, steps: usize) -> Self {
        Self { settings: Settings::default(), step_size, steps }
    }
}

impl Step for Hmc {
    fn name(&self) -> String {
        format!("HMC with {} steps of {}", self.steps, self.step_size)
    }

    fn stepper(&self, scope: &Scope<'_>) -> Result<Box<dyn Stepper>, SampleError> {
        self.settings.check_unset()?;
        check_positive("step_size", self.step_size)?;
        check_count("steps", self.steps, 1, MOST_STEPS)?;
        Ok(Box::new(HmcStepper {
            step_size: self.step_size,
            steps: self.steps,
            point: Point::unevaluated(scope.dimension()),
            flight: Flight::new(scope.dimension()),
            statistics: STATISTICS.map(|name| (name, 0.0)),
        }))
    }

    fn needs_gradient(&self) -> bool {
        true
    }
}

const STATISTICS: [&str; 3] = [statistic::DIVERGING, statistic::ENERGY, statistic::ACCEPTANCE];

struct HmcStepper {
    step_size: f64,
    steps: usize,
    point: Point,
    flight: Flight,
    statistics: [(&'static str, f64); STATISTICS.len()],
}

impl Stepper for HmcStepper {
    fn advance(
        &mut self,
        conditional: &mut Conditional<'_>,
        _: Phase,
        stream: &mut Stream,
    ) -> Result<(), SampleError> {
        let Self { step_size, steps, point, flight, statistics } = self;
        let values = conditional.follow(point, |density, point| {
            draw_momentum(&mut flight.momentum, stream);
            let landing = flight.fly(density, point, *step_size, *steps, &mut |_, _, _| {});
            let [before, after] = landing.energies;
            let log_ratio = if after.is_finite() { before - after } else { f64::NEG_INFINITY };
            let (is_accepted, chance) = decide(log_ratio, stream);
            if is_accepted {
                std::mem::swap(point, &mut flight.end);
            }
            [landing.diverged.into(), if is_accepted { after } else { before }, chance]
        });
        statistics.iter_mut().zip(values).for_each(|(statistic, value)| statistic.1 = value);
        Ok(())
    }

    saves_fields!(point);

    fn statistics(&self) -> &[(&'static str, f64)] {
        &self.statistics
    }
}
