//! The points of a trajectory, and the choice of one in proportion to exp(−energy).
//!
//! Leaves wait in a small pool and are weighed in batches, without branches. A choice made at each
//! step would hold up the next gradient for an exponential and a jump that no processor can
//! predict, and would have to copy the point.

use std::hint::select_unpredictable;
use std::mem::swap;

use flujo_core::Stream;
use rand::RngExt;

use super::Transition;
use crate::density::Point;

/// A rise in energy beyond this is a divergence.
pub(crate) const DIVERGENCE: f64 = 1000.0;
/// Weights are rescaled before their logarithm passes this, so that their sum cannot overflow.
const LARGEST_LOG_WEIGHT: f64 = 300.0;
/// The points that outlive a batch: two ends and two choices.
const HELD: usize = 4;

#[derive(Clone, Copy, Debug, Default)]
struct Leaf {
    /// Its place in the pool.
    slot: usize,
    energy: f64,
    /// Whether it is the last of a branch that neither diverged nor turned.
    closes_branch: bool,
}

/// The leaf chosen from some leaves, and their total weight.
#[derive(Clone, Copy, Debug, Default)]
struct Choice {
    slot: usize,
    weight: f64,
}

pub(super) struct Leaves {
    pool: Vec<Point>,
    /// The energy of each point of the pool, once it is weighed.
    energies: Vec<f64>,
    /// One bit for each slot that can be written.
    free: u64,
    /// The slots of the forward and the backward end.
    ends: [usize; 2],
    waiting: Vec<Leaf>,
    start_energy: f64,
    /// A leaf's weight is exp(`reference` − its energy).
    reference: f64,
    /// The choice among the closed branches, and that within the open one.
    trajectory: Choice,
    branch: Choice,
    /// Totals for the fields of [`Transition`] that have these names.
    largest_error: f64,
    acceptance: f64,
    symmetric_acceptance: f64,
}

impl Leaves {
    pub(super) fn new(dimension: usize) -> Self {
        // Long points come in short batches, which stay in the cache.
        let size = HELD + (1024 / dimension.max(1)).clamp(1, 16);
        Self {
            pool: (0..size).map(|_| Point::zeros(dimension)).collect(),
            energies: vec![0.0; size],
            free: 0,
            ends: [0; 2],
            waiting: Vec::with_capacity(size),
            start_energy: 0.0,
            reference: 0.0,
            trajectory: Choice::default(),
            branch: Choice::default(),
            largest_error: 0.0,
            acceptance: 0.0,
            symmetric_acceptance: 0.0,
        }
    }

    /// Takes `start` as the only leaf, until [`Leaves::finish`] gives a point back.
    #[inline(always)]
    pub(super) fn begin(&mut self, start: &mut Point, energy: f64) {
        swap(&mut self.pool[0], start);
        (self.energies[0], self.start_energy, self.reference) = (energy, energy, energy);
        self.ends = [0; 2];
        (self.trajectory, self.branch) = (Choice { slot: 0, weight: 1.0 }, Choice::default());
        (self.largest_error, self.acceptance, self.symmetric_acceptance) = (0.0, 0.0, 0.0);
        self.release();
    }

    /// Moves one end to a free slot. Returns the point that was the end, and the one to write.
    #[inline(always)]
    pub(super) fn extend(&mut self, side: usize, stream: &mut Stream) -> [&mut Point; 2] {
        if self.free == 0 {
            self.weigh(stream);
            self.release();
        }
        let slots = [self.ends[side], self.free.trailing_zeros() as usize];
        self.free &= self.free - 1;
        self.ends[side] = slots[1];
        self.pool.get_disjoint_mut(slots).expect("the slot of an end is not free")
    }

    pub(super) fn end(&self, side: usize) -> &Point {
        &self.pool[self.ends[side]]
    }

    /// Adds the point at one end to the open branch. Returns false instead if it diverged.
    #[inline(always)]
    pub(super) fn add(&mut self, side: usize, energy: f64) -> bool {
        if !energy.is_finite() {
            return false;
        }
        let error = energy - self.start_energy;
        self.largest_error = if error > self.largest_error { error } else { self.largest_error };
        if error > DIVERGENCE {
            return false;
        }
        self.waiting.push(Leaf { slot: self.ends[side], energy, closes_branch: false });
        true
    }

    /// Lets the leaves of the open branch be drawn. It must follow a successful [`Leaves::add`].
    #[inline(always)]
    pub(super) fn close_branch(&mut self) {
        if let Some(last) = self.waiting.last_mut() {
            last.closes_branch = true;
        }
    }

    /// Empties the open branch, whose leaves then count in the statistics alone.
    pub(super) fn drop_branch(&mut self, stream: &mut Stream) {
        self.weigh(stream);
        self.branch.weight = 0.0;
    }

    /// Gives back the draw, and fills in the statistics that come from energies.
    #[inline(always)]
    pub(super) fn finish(
        &mut self,
        draw: &mut Point,
        transition: &mut Transition,
        stream: &mut Stream,
    ) {
        self.weigh(stream);
        swap(&mut self.pool[self.trajectory.slot], draw);
        let steps = f64::from(transition.steps);
        transition.energy = self.energies[self.trajectory.slot];
        transition.largest_error = self.largest_error;
        transition.acceptance = self.acceptance / steps;
        transition.symmetric_acceptance = self.symmetric_acceptance / steps;
    }

    #[inline(always)]
    fn release(&mut self) {
        let held: [usize; HELD] =
            [self.ends[0], self.ends[1], self.trajectory.slot, self.branch.slot];
        self.free = held.iter().fold((1 << self.pool.len()) - 1, |free, slot| free & !(1 << slot));
    }

    fn weigh(&mut self, stream: &mut Stream) {
        let (mut trajectory, mut branch) = (self.trajectory, self.branch);
        for Leaf { slot, energy, closes_branch } in self.waiting.drain(..) {
            self.energies[slot] = energy;
            if self.reference - energy > LARGEST_LOG_WEIGHT {
                let factor = rare_exp(energy - self.reference);
                trajectory.weight *= factor;
                branch.weight *= factor;
                self.reference = energy;
            }
            let weight = (self.reference - energy).exp();
            let rescaled = self.reference != self.start_energy;
            let ratio = if rescaled { rare_exp(self.start_energy - energy) } else { weight };
            self.acceptance += ratio.min(1.0);
            self.symmetric_acceptance += 2.0 * ratio.min(1.0) / (1.0 + ratio);

            branch.weight += weight;
            let chosen = uniform(stream) * branch.weight <= weight;
            branch.slot = select_unpredictable(chosen, slot, branch.slot);
            if closes_branch {
                // Favouring the new half over the old moves the draw further from the start.
                let chosen = uniform(stream) * trajectory.weight < branch.weight;
                trajectory.slot = select_unpredictable(chosen, branch.slot, trajectory.slot);
                trajectory.weight += std::mem::take(&mut branch.weight);
            }
        }
        (self.trajectory, self.branch) = (trajectory, branch);
    }
}

/// A number in (0, 1) from 32 random bits.
#[inline(always)]
fn uniform(stream: &mut Stream) -> f64 {
    (f64::from(stream.random::<u32>()) + 0.5) / (1_u64 << 32) as f64
}

/// Out of line, or the compiler would compute it for every leaf.
#[cold]
#[inline(never)]
fn rare_exp(exponent: f64) -> f64 {
    exponent.exp()
}
