//! One transition of multinomial NUTS.
//!
//! A trajectory doubles, forward or back at random, until it turns on itself. Each doubling, a
//! *branch*, is a binary tree built leaf by leaf with no recursion: the bits of a leaf's index say
//! which subtrees it completes and in which buffers their momenta lie, so none is copied.

mod hop;
mod leaves;
mod turn;

use std::mem::swap;

use fearless_simd::{Level, Simd, dispatch};
use flujo_core::Stream;
use rand::RngExt;

use crate::density::{Density, Point};
use crate::integrator::{Front, Leapfrog, draw_momentum};
use crate::metric::Metric;
use crate::vector::Vector;
pub(crate) use leaves::DIVERGENCE;
use leaves::Leaves;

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
    /// The greatest finite rise in energy along the trajectory.
    pub largest_error: f64,
    pub depth: usize,
    /// Whether the trajectory had not yet turned at the greatest depth.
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
    leaves: Leaves,
}

/// The momenta of the branch under construction that U-turn tests still need.
struct Branch {
    /// Those of even leaves, which begin subtrees, by the number of ones in the leaf's index.
    firsts: Vec<Vector>,
    /// Those of odd leaves, by the height of the greatest subtree that the leaf ends.
    lasts: Vec<Vector>,
    /// Their sum over the latest subtree of each height.
    sums: Vec<Vector>,
}

impl Tree {
    pub(crate) fn new(dimension: usize, max_depth: usize) -> Self {
        let vector = || Vector::zeros(dimension);
        let stack = || (0..max_depth).map(|_| vector()).collect();
        Self {
            level: flujo_math::simd::level(),
            work: vector(),
            fronts: [Front::new(dimension), Front::new(dimension)],
            ends: [vector(), vector()],
            total: vector(),
            branch: Branch { firsts: stack(), lasts: stack(), sums: stack() },
            leaves: Leaves::new(dimension),
        }
    }

    /// Moves `point` to the next draw.
    pub(crate) fn transition(
        &mut self,
        kernel: Kernel<'_>,
        density: &mut Density<'_>,
        point: &mut Point,
        stream: &mut Stream,
    ) -> Transition {
        let Some(length) = kernel.hop_length(stream) else {
            return dispatch!(self.level, simd => self.grow(simd, kernel, density, point, stream));
        };
        dispatch!(self.level, simd => self.hop(simd, kernel, length, density, point, stream))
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
        let Self { work, fronts, ends, total, branch, leaves, .. } = self;
        let mut leapfrog = Leapfrog { density, metric, work };
        draw_momentum(total, stream);
        let directions: u32 = stream.random();
        leaves.begin(point, leapfrog.launch(simd, point, total, step_size, fronts));
        ends[0].assign(total);
        ends[1].assign(total);

        let mut transition = Transition { step_size, ..Transition::default() };
        'doubling: for height in 0..max_depth {
            let side = (directions >> height) as usize & 1;
            for leaf in 0..1_u32 << height {
                let (ones, completed) = (leaf.count_ones() as usize, leaf.trailing_ones() as usize);
                let momentum = match completed {
                    0 => &mut branch.firsts[ones],
                    _ => &mut branch.lasts[completed],
                };
                let [last, next] = leaves.extend(side, stream);
                let energy = leapfrog.step(simd, &mut fronts[side], last, next, momentum);
                transition.steps += 1;
                if !leaves.add(side, energy) {
                    leapfrog.density.reject(leaves.end(side));
                    transition.diverged = true;
                    break 'doubling;
                }
                if completed > 0 && branch.turns(simd, ones, completed) {
                    break 'doubling;
                }
            }
            leaves.close_branch();
            transition.depth += 1;

            let first = &branch.firsts[0];
            let (last, sum) = match height {
                0 => (first, first),
                _ => (&branch.lasts[height], &branch.sums[height]),
            };
            if turn::join(simd, total, [&ends[1 - side], &ends[side]], sum, [last, first]) {
                break;
            }
            let stack = if height == 0 { &mut branch.firsts } else { &mut branch.lasts };
            swap(&mut ends[side], &mut stack[height]);
            transition.reached_max_depth = height + 1 == max_depth;
        }
        leaves.finish(point, &mut transition, stream);
        transition
    }
}

impl Branch {
    /// Joins the subtrees of heights 1 to `completed` that end at the latest leaf, whose index has
    /// `ones` ones, and says whether any of them turns.
    #[inline(always)]
    fn turns<S: Simd>(&mut self, simd: S, ones: usize, completed: usize) -> bool {
        let (lower, upper) = self.sums.split_at_mut(completed);
        let (sum, last) = (&mut upper[0], &self.lasts[completed]);
        if turn::pair(simd, sum, &self.firsts[ones - 1], last) {
            return true;
        }
        for (height, earlier_sum) in lower.iter().enumerate().skip(1) {
            let earlier = [&self.firsts[ones - height - 1], &self.lasts[height]];
            if turn::join(simd, sum, [last, &self.firsts[ones - height]], earlier_sum, earlier) {
                return true;
            }
        }
        false
    }
}

#[cfg(test)]
mod tests;
