//! The Markov steps that spread the particles out again after resampling.
//!
//! Each round moves every particle once, by the kind of step that has lately done the most for
//! each evaluation. Half of the particles shape the proposals of the other half, since a proposal
//! fitted to a particle would favour it and so bias the evidence.

use std::f64::consts::FRAC_PI_2;

use fearless_simd::{Level, Simd, dispatch};
use flujo_core::{Stream, Target};
use rand::RngExt;

use super::memory::Memory;
use super::mixture::{Mixture, evenly};
use super::particle::{Particle, PathProbe};
use crate::density::Point;
use crate::integer::Sweep;
use crate::integrator::{Front, Leapfrog, draw_momentum};
use crate::metric::{Metric, MetricKind, Sample, estimate};
use crate::tree::DIVERGENCE;
use crate::vector::Vector;

/// A step size is corrected after this many particles have used it.
const BATCH: usize = 25;
/// The acceptances that leapfrog steps and the random walk are tuned for.
const HAMILTONIAN_ACCEPTANCE: f64 = 0.75;
const WALK_ACCEPTANCE: f64 = 0.3;
const LONGEST_STEP: f64 = 1.5;
const MOST_STEPS: f64 = 64.0;
/// A long trajectory lasts this many quarter periods.
const LONG: f64 = 4.0;
/// In one stage a particle takes at most this many evaluations, and twenty for each dimension if
/// there is no gradient.
const BUDGET: f64 = 300.0;
/// Moves end early if a fifth of the budget lowers the correlation by less than this, as when
/// nothing crosses between two modes.
const STALLED: f64 = 0.02;
/// The steps of whole numbers are tuned on copies of this many particles.
const SWEEP_TRIALS: usize = 24;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Kind {
    /// A draw from a [`Mixture`].
    Independent,
    /// A trajectory that lasts about this many quarter periods of a standard normal.
    Hamiltonian(f64),
    /// A multiple of the difference between two other particles (ter Braak, 2006).
    Walk,
}

/// What the steps have learned, and their working memory.
pub(super) struct Mover {
    /// The trajectories so far, and those whose energy blew up short of a wall.
    pub trajectories: [u64; 2],
    mixtures: [Option<Mixture>; 2],
    metric: Metric,
    step_size: f64,
    walk_scale: f64,
    sweep: Sweep,
    level: Level,
    proposal: Point,
    spare: Point,
    fronts: [Front; 2],
    momentum: Vector,
    work: Vector,
}

impl Mover {
    pub(super) fn new(dimension: usize) -> Self {
        Self {
            trajectories: [0; 2],
            mixtures: [None, None],
            metric: Metric::new(&vec![1.0; dimension], &[]),
            step_size: (dimension.max(1) as f64).powf(-0.25),
            walk_scale: 1.7 / (dimension.max(1) as f64).sqrt(),
            sweep: Sweep::new(&[]),
            level: flujo_math::simd::level(),
            proposal: Point::zeros(dimension),
            spare: Point::zeros(dimension),
            fronts: [Front::new(dimension), Front::new(dimension)],
            momentum: Vector::zeros(dimension),
            work: Vector::zeros(dimension),
        }
    }

    /// Moves the particles until their [correlation](Memory::correlation) is below `goal`, or will
    /// fall no further. Returns it, and their memory.
    pub(super) fn mix(
        &mut self,
        particles: &mut [Particle],
        goal: f64,
        probe: &mut PathProbe<'_>,
        stream: &mut Stream,
    ) -> (f64, Memory) {
        self.learn(particles, probe, stream);
        let (dimension, has_gradient) = (self.work.len() as f64, probe.path.has_gradient());
        // For each kind, the fall in the log correlation that an evaluation is expected to bring.
        let mut rates = vec![(Kind::Walk, 0.3 / (1.0 + dimension))];
        if has_gradient && dimension > 0.0 {
            let rate = 1.0 / self.steps(1.0);
            rates.extend([
                (Kind::Hamiltonian(1.0), rate),
                (Kind::Hamiltonian(LONG), 0.5 * rate / LONG),
            ]);
        }
        if self.mixtures.iter().any(Option::is_some) {
            rates.push((Kind::Independent, f64::INFINITY));
        }
        let budget = BUDGET + if has_gradient { 0.0 } else { 20.0 * dimension };
        let mut memory = Memory::new(particles);
        let (mut correlation, mut spent, mut mark) = (1.0, 0.0, (0.0, 1.0));
        while spent < budget && correlation > goal {
            let best = rates.iter_mut().max_by(|one, other| one.1.total_cmp(&other.1));
            let (kind, rate) = best.expect("the walk is always there");
            let cost = self.round(*kind, particles, probe, stream).max(1.0);
            let before = std::mem::replace(&mut correlation, memory.correlation(particles));
            *rate = (before / correlation).ln().max(0.0) / cost;
            // A kind that had bad luck gets another turn.
            rates.iter_mut().for_each(|(_, rate)| *rate += 1e-3 * cost / budget);
            spent += cost;
            if spent - mark.0 > 0.2 * budget {
                if mark.1 - correlation < STALLED {
                    break;
                }
                mark = (spent, correlation);
            }
        }
        (correlation, memory)
    }

    /// One round of local steps, which part the copies that sit where a mixture is too thin.
    pub(super) fn stir(
        &mut self,
        particles: &mut [Particle],
        probe: &mut PathProbe<'_>,
        stream: &mut Stream,
    ) {
        let is_smooth = probe.path.has_gradient() && !self.work.is_empty();
        let kind = if is_smooth { Kind::Hamiltonian(1.0) } else { Kind::Walk };
        self.round(kind, particles, probe, stream);
    }

    fn learn(
        &mut self,
        particles: &mut [Particle],
        probe: &mut PathProbe<'_>,
        stream: &mut Stream,
    ) {
        if !self.work.is_empty() {
            let mut sample = Sample::default();
            let (first, second) = particles.split_at_mut(particles.len() / 2);
            self.mixtures = [second, first].map(|half| Mixture::fit(half, probe, &mut sample));
            if sample.moves > 0 {
                let steps = 4 * self.steps(1.0) as usize;
                self.metric = estimate(sample, &self.metric, steps, MetricKind::Automatic);
            }
        }
        if !probe.path.space.integers.is_empty() {
            self.sweep = Sweep::new(&probe.path.space.integers);
            for at in evenly(particles.len(), SWEEP_TRIALS) {
                self.sweep_integers(&mut particles[at].clone(), probe, stream);
            }
            self.sweep.freeze();
        }
    }

    /// Returns the evaluations that the continuous coordinates of a particle took, on average.
    fn round(
        &mut self,
        kind: Kind,
        particles: &mut [Particle],
        probe: &mut PathProbe<'_>,
        stream: &mut Stream,
    ) -> f64 {
        let (count, before) = (particles.len(), probe.density.gradients);
        let (first, second) = particles.split_at_mut(count / 2);
        if !self.work.is_empty() {
            self.move_half(kind, 0, first, second, probe, stream);
            self.move_half(kind, 1, second, first, probe, stream);
        }
        let cost = (probe.density.gradients - before) as f64 / count as f64;
        for particle in particles.iter_mut().filter(|particle| !particle.integers.is_empty()) {
            self.sweep_integers(particle, probe, stream);
        }
        cost
    }

    fn move_half(
        &mut self,
        kind: Kind,
        half: usize,
        particles: &mut [Particle],
        others: &[Particle],
        probe: &mut PathProbe<'_>,
        stream: &mut Stream,
    ) {
        let mut accepted = 0.0;
        for (index, batch) in particles.chunks_mut(BATCH).enumerate() {
            let mut acceptance = 0.0;
            for particle in batch.iter_mut() {
                probe.hold(particle);
                let log_odds = match kind {
                    Kind::Independent => self.propose_independent(half, particle, probe, stream),
                    Kind::Walk => self.propose_walk(particle, others, probe, stream),
                    Kind::Hamiltonian(length) => dispatch!(self.level, simd => {
                        self.propose_trajectory(simd, length, particle, probe, stream)
                    }),
                };
                acceptance += self.decide(kind, log_odds, particle, probe, stream) / BATCH as f64;
            }
            accepted += acceptance;
            match kind {
                Kind::Independent if index >= 2 && accepted < 0.01 * index as f64 => return,
                Kind::Independent => {}
                _ if batch.len() < BATCH => {}
                Kind::Walk => {
                    let scale = self.walk_scale * (acceptance - WALK_ACCEPTANCE).exp();
                    self.walk_scale = scale.clamp(1e-6, 4.0);
                }
                Kind::Hamiltonian(_) => {
                    let step_size = self.step_size * (acceptance - HAMILTONIAN_ACCEPTANCE).exp();
                    self.step_size = step_size.clamp(1e-6, LONGEST_STEP);
                }
            }
        }
    }

    /// Moves the particle to the proposal, or leaves it. Returns the chance that it had.
    fn decide(
        &mut self,
        kind: Kind,
        log_odds: Option<f64>,
        particle: &mut Particle,
        probe: &mut PathProbe<'_>,
        stream: &mut Stream,
    ) -> f64 {
        let Some(log_odds) = log_odds else { return 0.0 };
        let has_gradient = matches!(kind, Kind::Hamiltonian(_));
        if !self.proposal.log_density.is_finite() || log_odds.is_nan() {
            // An unstable trajectory overflows in healthy models too.
            let is_undefined = !has_gradient && self.proposal.log_density != f64::NEG_INFINITY;
            probe.density.undefined += u64::from(is_undefined);
            return 0.0;
        }
        let chance = log_odds.min(0.0).exp();
        if stream.random::<f64>() < chance {
            std::mem::swap(&mut particle.point, &mut self.proposal);
            (particle.split, particle.has_gradient) = (probe.path.latest(), has_gradient);
        }
        chance
    }

    fn propose_independent(
        &mut self,
        half: usize,
        particle: &Particle,
        probe: &mut PathProbe<'_>,
        stream: &mut Stream,
    ) -> Option<f64> {
        let Self { mixtures, proposal, work, .. } = self;
        let mixture = mixtures[half].as_ref()?;
        mixture.draw(stream, work, &mut proposal.position);
        probe.evaluate(proposal, false);
        let mut log_weight = |it: &Point| it.log_density - mixture.log_density(&it.position, work);
        Some(log_weight(proposal) - log_weight(&particle.point))
    }

    fn propose_walk(
        &mut self,
        particle: &Particle,
        others: &[Particle],
        probe: &mut PathProbe<'_>,
        stream: &mut Stream,
    ) -> Option<f64> {
        let [from, to] =
            [(); 2].map(|()| &others[stream.random_range(0..others.len())].point.position);
        let (scale, start) = (self.walk_scale * jitter(stream), &particle.point);
        for (at, coordinate) in self.proposal.position.iter_mut().enumerate() {
            *coordinate = start.position[at] + scale * (to[at] - from[at]);
        }
        probe.evaluate(&mut self.proposal, false);
        Some(self.proposal.log_density - start.log_density)
    }

    /// The leapfrog steps in a trajectory of this many quarter periods.
    fn steps(&self, length: f64) -> f64 {
        (length * FRAC_PI_2 / self.step_size).round().clamp(1.0, MOST_STEPS)
    }

    #[inline(always)]
    fn propose_trajectory<S: Simd>(
        &mut self,
        simd: S,
        length: f64,
        particle: &mut Particle,
        probe: &mut PathProbe<'_>,
        stream: &mut Stream,
    ) -> Option<f64> {
        if !probe.differentiate(particle) {
            return None;
        }
        let steps = self.steps(length * stream.random_range(0.7..1.4)) as usize;
        let Self { metric, proposal, spare, fronts, momentum, work, step_size, .. } = self;
        draw_momentum(momentum, stream);
        probe.path.want_gradient(true);
        let mut leapfrog = Leapfrog { density: &mut probe.density, metric, work };
        let step_size = *step_size * jitter(stream);
        let start = leapfrog.launch(simd, &particle.point, momentum, step_size, fronts);
        let mut end = start;
        for step in 0..steps {
            std::mem::swap(proposal, spare);
            let last = if step == 0 { &particle.point } else { &*spare };
            end = leapfrog.step(simd, &mut fronts[0], last, proposal, momentum);
            if !end.is_finite() || end - start > DIVERGENCE {
                break;
            }
        }
        let diverged = end - start > DIVERGENCE && proposal.log_density.is_finite();
        self.trajectories[0] += 1;
        self.trajectories[1] += u64::from(diverged);
        Some(start - end)
    }

    fn sweep_integers(
        &mut self,
        particle: &mut Particle,
        probe: &mut PathProbe<'_>,
        stream: &mut Stream,
    ) {
        probe.hold(particle);
        probe.path.want_gradient(false);
        self.sweep.run(&mut probe.density, &mut particle.point, stream);
        let mut moved = false;
        for (value, range) in particle.integers.iter_mut().zip(&probe.path.space.integers) {
            let held = probe.density.held()[range.coordinate];
            moved |= std::mem::replace(value, held) != held;
        }
        if moved {
            (particle.split, particle.has_gradient) =
                (probe.evaluate(&mut particle.point, false), false);
        }
    }
}

/// A factor that is mostly near 1, and at times small enough for the neck of a funnel.
fn jitter(stream: &mut Stream) -> f64 {
    (-2.5 * stream.random::<f64>().powi(5)).exp()
}
