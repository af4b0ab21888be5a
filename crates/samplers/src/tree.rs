//! One transition of multinomial NUTS.
//!
//! A trajectory doubles, forward or back at random, until it turns on itself. Each doubling is a
//! binary tree built leaf by leaf, with no recursion: the bits of a leaf's index say which subtrees
//! it completes and in which buffers their momenta lie, so no momentum is copied.

use std::mem::swap;

use fearless_simd::{Level, Simd, SimdBase, SimdFloat, dispatch, f64x8};
use flujo_core::Stream;
use rand::RngExt;

use crate::density::{Density, Point};
use crate::integrator::{Front, Leapfrog, draw_momentum};
use crate::metric::Metric;
use crate::vector::{Vector, load};

/// A rise in energy beyond this is a divergence.
const DIVERGENCE: f64 = 1000.0;
/// Weights are rescaled before their logarithm passes this, so that their sum cannot overflow.
const LARGEST_LOG_WEIGHT: f64 = 300.0;

/// What a transition is run with.
#[derive(Clone, Copy)]
pub(crate) struct Kernel<'a> {
    pub metric: &'a Metric,
    pub step_size: f64,
    pub max_depth: usize,
}

/// What happened in a transition.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Transition {
    pub diverged: bool,
    /// The Hamiltonian at the draw.
    pub energy: f64,
    pub depth: usize,
    pub reached_max_depth: bool,
    pub steps: u32,
    pub step_size: f64,
    /// The mean of min(1, w) over the steps, where w = exp(−energy error).
    pub acceptance: f64,
    /// The mean of 2 min(1, w) / (1 + w). At equilibrium it has the same expectation as
    /// `acceptance`, and less variance.
    pub symmetric_acceptance: f64,
}

/// The buffers in which trajectories are built. Nothing in them outlives a transition.
pub(crate) struct Tree {
    level: Level,
    work: Vector,
    /// The forward and the backward end.
    fronts: [Front; 2],
    /// The momenta at those ends.
    ends: [Vector; 2],
    /// The sum of all the trajectory's momenta.
    total: Vector,
    branch: Branch,
}

/// The doubling under construction.
struct Branch {
    /// Momenta of even leaves, which begin subtrees, by the number of ones in the leaf's index.
    firsts: Vec<Vector>,
    /// Momenta of odd leaves, by the height of the greatest subtree that the leaf ends.
    lasts: Vec<Vector>,
    /// Sums of momenta over the latest subtree of each height.
    sums: Vec<Vector>,
    /// The leaf chosen so far, and its energy.
    choice: Point,
    energy: f64,
}

/// The running totals of a transition. A leaf's weight is exp(`reference` − its energy).
struct Tally {
    start_energy: f64,
    reference: f64,
    trajectory_weight: f64,
    branch_weight: f64,
    transition: Transition,
}

impl Tree {
    pub fn new(dimension: usize, max_depth: usize) -> Self {
        let vector = || Vector::zeros(dimension);
        let stack = || vec![vector(); max_depth];
        Self {
            level: Level::new(),
            work: vector(),
            fronts: [Front::new(dimension), Front::new(dimension)],
            ends: [vector(), vector()],
            total: vector(),
            branch: Branch {
                firsts: stack(),
                lasts: stack(),
                sums: stack(),
                choice: Point::zeros(dimension),
                energy: 0.0,
            },
        }
    }

    /// Moves `point` to the next draw.
    pub fn transition(
        &mut self,
        kernel: Kernel<'_>,
        density: &mut Density<'_>,
        point: &mut Point,
        stream: &mut Stream,
    ) -> Transition {
        dispatch!(self.level, simd => self.grow(simd, kernel, density, point, stream))
    }

    #[inline(always)]
    fn grow<S: Simd>(
        &mut self,
        simd: S,
        Kernel { metric, step_size, max_depth }: Kernel<'_>,
        density: &mut Density<'_>,
        point: &mut Point,
        stream: &mut Stream,
    ) -> Transition {
        let Self { work, fronts, ends, total, branch, .. } = self;
        let mut leapfrog = Leapfrog { density, metric, work };
        draw_momentum(total, stream);
        let directions: u32 = stream.random();
        let energy = leapfrog.launch(simd, point, total, step_size, fronts.each_mut());
        ends[0].assign(total);
        ends[1].assign(total);
        let mut tally = Tally::new(energy, step_size);

        for height in 0..max_depth {
            let side = (directions >> height) as usize & 1;
            if !branch.grow(simd, height, &mut leapfrog, &mut fronts[side], &mut tally, stream) {
                break;
            }
            tally.transition.depth += 1;
            // Favouring the new half over the old moves the draw further from the start.
            let (old, new) = (tally.trajectory_weight, tally.branch_weight);
            if new >= old || stream.random::<f64>() * old < new {
                swap(point, &mut branch.choice);
                tally.transition.energy = branch.energy;
            }
            tally.trajectory_weight += new;

            let first = &branch.firsts[0];
            let (last, sum) = match height {
                0 => (first, first),
                _ => (&branch.lasts[height], &branch.sums[height]),
            };
            if join(simd, total, [&ends[1 - side], &ends[side]], sum, [last, first]) {
                break;
            }
            let stack = if height == 0 { &mut branch.firsts } else { &mut branch.lasts };
            swap(&mut ends[side], &mut stack[height]);
            tally.transition.reached_max_depth = height + 1 == max_depth;
        }
        tally.finish()
    }
}

impl Branch {
    /// Adds 2^`height` leaves at `front`, and chooses one in proportion to its weight.
    /// Returns false if they diverge or any subtree turns, in which case none may be drawn.
    #[inline(always)]
    fn grow<S: Simd>(
        &mut self,
        simd: S,
        height: usize,
        leapfrog: &mut Leapfrog<'_, '_>,
        front: &mut Front,
        tally: &mut Tally,
        stream: &mut Stream,
    ) -> bool {
        tally.branch_weight = 0.0;
        // A leaf chosen at total weight W survives to W′ with probability W / W′, so one uniform
        // number for each change of choice does the work of one for each leaf.
        let mut next_choice = 0.0;
        let leaves = 1_u32 << height;
        for leaf in 0..leaves {
            let (ones, completed) = (leaf.count_ones() as usize, leaf.trailing_ones() as usize);
            let momentum = match completed {
                0 => &mut self.firsts[ones],
                _ => &mut self.lasts[completed],
            };
            let energy = leapfrog.step(simd, front, momentum);
            if !tally.add(energy, &mut next_choice) {
                leapfrog.density.reject(&front.point);
                return false;
            }
            if completed > 0 && self.turns(simd, ones, completed) {
                return false;
            }
            if tally.branch_weight >= next_choice {
                self.choice.assign(&front.point);
                self.energy = energy;
                if leaf + 1 < leaves {
                    next_choice = tally.branch_weight / (1.0 - stream.random::<f64>());
                }
            }
        }
        true
    }

    /// Joins the subtrees of heights 1 to `completed` that end at the latest leaf, whose index has
    /// `ones` ones, and says whether any of them turns.
    #[inline(always)]
    fn turns<S: Simd>(&mut self, simd: S, ones: usize, completed: usize) -> bool {
        let (lower, upper) = self.sums.split_at_mut(completed);
        let (sum, last) = (&mut upper[0], &self.lasts[completed]);
        if pair(simd, sum, &self.firsts[ones - 1], last) {
            return true;
        }
        for (height, earlier_sum) in lower.iter().enumerate().skip(1) {
            let earlier = [&self.firsts[ones - height - 1], &self.lasts[height]];
            if join(simd, sum, [last, &self.firsts[ones - height]], earlier_sum, earlier) {
                return true;
            }
        }
        false
    }
}

impl Tally {
    #[inline(always)]
    fn new(energy: f64, step_size: f64) -> Self {
        Self {
            start_energy: energy,
            reference: energy,
            trajectory_weight: 1.0,
            branch_weight: 0.0,
            transition: Transition { energy, step_size, ..Transition::default() },
        }
    }

    /// Counts a leaf, and returns false if it diverged. `threshold` is kept on the weights' scale.
    #[inline(always)]
    fn add(&mut self, energy: f64, threshold: &mut f64) -> bool {
        self.transition.steps += 1;
        if !energy.is_finite() || energy - self.start_energy > DIVERGENCE {
            self.transition.diverged = true;
            return false;
        }
        if self.reference - energy > LARGEST_LOG_WEIGHT {
            let factor = (energy - self.reference).exp();
            self.trajectory_weight *= factor;
            self.branch_weight *= factor;
            *threshold *= factor;
            self.reference = energy;
        }
        let weight = (self.reference - energy).exp();
        self.branch_weight += weight;
        let rescaled = self.reference != self.start_energy;
        let ratio = if rescaled { rescaled_ratio(self.start_energy - energy) } else { weight };
        self.transition.acceptance += ratio.min(1.0);
        self.transition.symmetric_acceptance += 2.0 * ratio.min(1.0) / (1.0 + ratio);
        true
    }

    #[inline(always)]
    fn finish(mut self) -> Transition {
        self.transition.acceptance /= f64::from(self.transition.steps);
        self.transition.symmetric_acceptance /= f64::from(self.transition.steps);
        self.transition
    }
}

/// Out of line, or the compiler would compute this exponential at every step.
#[cold]
#[inline(never)]
fn rescaled_ratio(log_ratio: f64) -> f64 {
    log_ratio.exp()
}

/// [`join`] for two single leaves.
#[inline(always)]
fn pair<S: Simd>(simd: S, sum: &mut Vector, first: &Vector, last: &Vector) -> bool {
    let mut dots = [f64x8::splat(simd, 0.0); 2];
    for ((sum, first), last) in sum.blocks_mut().iter_mut().zip(first.blocks()).zip(last.blocks()) {
        let (first, last) = (load(simd, first), load(simd, last));
        let both = first + last;
        both.store_array(sum);
        dots = [both.mul_add(first, dots[0]), both.mul_add(last, dots[1])];
    }
    (dots[0].reduce_sum() <= 0.0) | (dots[1].reduce_sum() <= 0.0)
}

/// Joins two adjacent runs of leaves: adds `other_sum` to `sum`, and says whether they turn.
///
/// Each run comes with the momenta at its outer end and at the seam. A run turns when the sum of
/// its momenta points against the momentum at either end. The whole is tested, and so is each run
/// with the first leaf across the seam, which catches an orbit that closes between the two.
#[inline(always)]
fn join<S: Simd>(
    simd: S,
    sum: &mut Vector,
    [outer, seam]: [&Vector; 2],
    other_sum: &Vector,
    [other_outer, other_seam]: [&Vector; 2],
) -> bool {
    let sum = sum.blocks_mut();
    let count = sum.len();
    let (outer, seam) = (&outer.blocks()[..count], &seam.blocks()[..count]);
    let (other_outer, other_seam) = (&other_outer.blocks()[..count], &other_seam.blocks()[..count]);
    let other_sum = &other_sum.blocks()[..count];
    let mut dots = [f64x8::splat(simd, 0.0); 6];
    for at in 0..count {
        let (outer, seam) = (load(simd, &outer[at]), load(simd, &seam[at]));
        let (other_outer, other_seam) = (load(simd, &other_outer[at]), load(simd, &other_seam[at]));
        let (own, other) = (load(simd, &sum[at]), load(simd, &other_sum[at]));
        let (whole, extended, other_extended) = (own + other, own + other_seam, other + seam);
        whole.store_array(&mut sum[at]);
        dots = [
            whole.mul_add(outer, dots[0]),
            whole.mul_add(other_outer, dots[1]),
            extended.mul_add(outer, dots[2]),
            extended.mul_add(other_seam, dots[3]),
            other_extended.mul_add(other_outer, dots[4]),
            other_extended.mul_add(seam, dots[5]),
        ];
    }
    let mut turned = false;
    for dot in dots {
        turned |= dot.reduce_sum() <= 0.0;
    }
    turned
}
