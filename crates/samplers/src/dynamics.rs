//! Leapfrog steps and whole trajectories under unit mass, for HMC and for figures.

use std::ops::Range;

use fearless_simd::{Level, dispatch};
use flujo_core::{Purpose, SampleError, Seed, Target};
use rand::RngExt;

use crate::density::{Density, Point};
use crate::integrator::{Front, Leapfrog, draw_momentum};
use crate::metric::Metric;
use crate::record::check_room;
use crate::settings::{check_count, check_gradient, check_positive, check_setting, failed};
use crate::space::Space;
use crate::tree::{DIVERGENCE, Kernel, Tree};
use crate::vector::Vector;

pub(crate) const MOST_STEPS: usize = 1 << 20;
/// The most doublings of a trajectory that is shown, which is NUTS's default.
const MAX_DEPTH: usize = 10;

/// A position and a momentum.
#[derive(Clone, Debug, PartialEq)]
pub struct PhasePoint {
    /// On the unconstrained scale.
    pub position: Vec<f64>,
    /// In the direction of forward time.
    pub momentum: Vec<f64>,
    /// The Hamiltonian, ½ |momentum|² − log density.
    pub energy: f64,
}

/// The points that an integrator visited.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Trajectory {
    /// All of them, in order of time. A point whose energy is not finite is an end.
    pub points: Vec<PhasePoint>,
    /// The index of the point where it began.
    pub start: usize,
    /// The index of the point that HMC would propose, or that NUTS drew.
    pub end: usize,
    /// The points that are not discarded. NUTS discards a last doubling that turns or diverges.
    pub kept: Range<usize>,
    /// Whether the energy rose by more than 1000, or ceased to be finite.
    pub diverged: bool,
}

impl Trajectory {
    /// The energy at the end less that at the start.
    pub fn energy_change(&self) -> f64 {
        self.points[self.end].energy - self.points[self.start].energy
    }
}

/// Hamilton's equations for a target under unit mass, by the integrator of [`Nuts`](crate::Nuts)
/// and [`Hmc`](crate::Hmc).
///
/// ```
/// use flujo_core::FnTarget;
/// use flujo_samplers::Dynamics;
///
/// let target = FnTarget::new(1, |x, gradient| {
///     gradient[0] = -x[0];
///     -0.5 * x[0] * x[0]
/// });
/// let mut dynamics = Dynamics::new(&target)?;
/// assert!(dynamics.trajectory(&[1.0], &[0.0], 0.1, 10)?.energy_change().abs() < 0.001);
/// assert!(dynamics.trajectory(&[1.0], &[0.0], 2.1, 10)?.diverged);
/// # Ok::<(), flujo_core::SampleError>(())
/// ```
pub struct Dynamics<'t> {
    target: &'t dyn Target,
    density: Density<'t>,
    flight: Flight,
}

impl<'t> Dynamics<'t> {
    /// # Errors
    ///
    /// If the target has no gradient, no coordinate, or a discrete one.
    pub fn new(target: &'t dyn Target) -> Result<Self, SampleError> {
        check_gradient(target, "a trajectory")?;
        let space = Space::new(target.layout())?;
        if let Some(range) = space.integers.first() {
            let name = space.layout.coordinate_name(range.coordinate);
            return Err(failed(format!("no trajectory can move `{name}`; sum it out or fix it")));
        }
        if space.continuous.is_empty() {
            return Err(failed("a trajectory needs a continuous parameter; add one"));
        }
        Ok(Self {
            target,
            density: Density::new(target),
            flight: Flight::new(space.continuous.len()),
        })
    }

    /// One leapfrog step: half a kick, a drift, and half a kick.
    ///
    /// # Errors
    ///
    /// As [`Dynamics::trajectory`].
    pub fn leapfrog(
        &mut self,
        position: &[f64],
        momentum: &[f64],
        step_size: f64,
    ) -> Result<PhasePoint, SampleError> {
        Ok(self.trajectory(position, momentum, step_size, 1)?.points.swap_remove(1))
    }

    /// The start and `steps` leapfrog steps from it, as in HMC.
    ///
    /// # Errors
    ///
    /// If a length or setting is wrong, or the density or its gradient is not finite at the start.
    pub fn trajectory(
        &mut self,
        position: &[f64],
        momentum: &[f64],
        step_size: f64,
        steps: usize,
    ) -> Result<Trajectory, SampleError> {
        check_positive("step_size", step_size)?;
        check_count("steps", steps, 1, MOST_STEPS)?;
        self.check_vector("momentum", momentum)?;
        let fits = check_room(1, steps, 2 * momentum.len(), 0).is_ok();
        check_setting("steps", steps, fits, "few enough to fit in memory")?;
        let start = self.start(position)?;
        let (points, diverged) = self.visit(&start, momentum, step_size, steps);
        let count = points.len();
        Ok(Trajectory { points, start: 0, end: count - 1, kept: 0..count, diverged })
    }

    /// One transition of NUTS, which takes its momentum and its other choices from `seed`, and
    /// doubles at most 10 times.
    ///
    /// # Errors
    ///
    /// As [`Dynamics::trajectory`].
    pub fn nuts_trajectory(
        &mut self,
        position: &[f64],
        step_size: f64,
        seed: u64,
    ) -> Result<Trajectory, SampleError> {
        check_positive("step_size", step_size)?;
        let start = self.start(position)?;
        // The tree keeps no path, so its first random choices are read from a copy of the stream,
        // and its steps are taken again.
        let stream = || Seed(seed).stream(Purpose::Chain, 0);
        let (mut copy, mut momentum) = (stream(), vec![0.0; position.len()]);
        draw_momentum(&mut momentum, &mut copy);
        let directions: u32 = copy.random();

        let kernel = Kernel { metric: &self.flight.metric, step_size, max_depth: MAX_DEPTH };
        let (mut tree, mut draw) = (Tree::new(position.len(), MAX_DEPTH), start.clone());
        let transition = tree.transition(kernel, &mut self.density, &mut draw, &mut stream());

        // The doubling of height h has 2ʰ leaves, and goes back in time if bit h is set.
        let (directions, leaves) = (directions as usize, (1 << transition.depth) - 1);
        let (steps, kept_back) = (transition.steps as usize, directions & leaves);
        let back = kept_back + (directions >> transition.depth & 1) * (steps - leaves);
        let (mut points, _) = self.visit(&start, &momentum, -step_size, back);
        points.reverse();
        points.pop();
        points.extend(self.visit(&start, &momentum, step_size, steps - back).0);

        let kept = back - kept_back..back - kept_back + leaves + 1;
        let end = kept.clone().find(|&at| points[at].position[..] == draw.position[..]);
        let end = end.ok_or_else(|| failed("the target gave two answers at one position"))?;
        Ok(Trajectory { points, start: back, end, kept, diverged: transition.diverged })
    }

    fn check_vector(&self, setting: &'static str, vector: &[f64]) -> Result<(), SampleError> {
        let dimension = self.flight.momentum.len();
        let is_valid = vector.len() == dimension && vector.iter().all(|x| x.is_finite());
        let expected = format!("{dimension} finite numbers");
        check_setting(setting, format_args!("{vector:?}"), is_valid, &expected)
    }

    fn start(&mut self, position: &[f64]) -> Result<Point, SampleError> {
        self.check_vector("position", position)?;
        let mut point = Point::zeros(position.len());
        point.position.copy_from_slice(position);
        self.density.evaluate(&mut point);
        if !point.is_finite() {
            let reason = crate::start::explain(self.target, &point);
            return Err(failed(format!("no trajectory can start here: {reason}; start elsewhere")));
        }
        Ok(point)
    }

    /// The start with the points after it, and whether they diverged.
    fn visit(
        &mut self,
        start: &Point,
        momentum: &[f64],
        step_size: f64,
        steps: usize,
    ) -> (Vec<PhasePoint>, bool) {
        self.flight.momentum.copy_from_slice(momentum);
        let mut points = Vec::new();
        let keep = &mut |position: &[f64], momentum: &[f64], energy| {
            let (position, momentum) = (position.to_vec(), momentum.to_vec());
            points.push(PhasePoint { position, momentum, energy });
        };
        let landing = self.flight.fly(&mut self.density, start, step_size, steps, keep);
        (points, landing.diverged)
    }
}

/// The buffers for a trajectory in one direction.
pub(crate) struct Flight {
    /// That at the start, until a flight replaces it with that at the end.
    pub momentum: Vector,
    pub end: Point,
    next: Point,
    level: Level,
    metric: Metric,
    work: Vector,
    fronts: [Front; 2],
}

/// How a flight ended.
pub(crate) struct Landing {
    /// At the start and at the end.
    pub energies: [f64; 2],
    pub diverged: bool,
}

/// Is shown each position, momentum and energy of a flight.
type Observer<'a> = dyn FnMut(&[f64], &[f64], f64) + 'a;

impl Flight {
    pub(crate) fn new(dimension: usize) -> Self {
        Self {
            momentum: Vector::zeros(dimension),
            end: Point::zeros(dimension),
            next: Point::zeros(dimension),
            level: flujo_math::simd::level(),
            metric: Metric::new(&vec![1.0; dimension], &[]),
            work: Vector::zeros(dimension),
            fronts: [Front::new(dimension), Front::new(dimension)],
        }
    }

    /// Takes all the steps unless the energy ceases to be finite. Stopping at a mere rise would
    /// depend on which end was the start.
    pub(crate) fn fly(
        &mut self,
        density: &mut Density<'_>,
        start: &Point,
        step_size: f64,
        steps: usize,
        observe: &mut Observer<'_>,
    ) -> Landing {
        let Self { momentum, end, next, level, metric, work, fronts } = self;
        let mut leapfrog = Leapfrog { density, metric, work };
        dispatch!(*level, simd => {
            let first = leapfrog.launch(simd, start, momentum, step_size, fronts);
            observe(&start.position, momentum, first);
            end.position.assign(&start.position);
            let (mut energy, mut diverged) = (first, false);
            for _ in 0..steps {
                energy = leapfrog.step(simd, &mut fronts[0], end, next, momentum);
                std::mem::swap(end, next);
                observe(&end.position, momentum, energy);
                diverged |= !energy.is_finite() || energy - first > DIVERGENCE;
                if !energy.is_finite() {
                    leapfrog.density.reject(end);
                    break;
                }
            }
            Landing { energies: [first, energy], diverged }
        })
    }
}
