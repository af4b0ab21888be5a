//! A shorter transition, for a posterior that the metric leaves nearly normal in every direction.
//!
//! Each step then turns every orbit by a known angle, so the length needs no search. Doubling would
//! take 7 steps where 4 are enough, and draw from only halfway along them. A hop is two pairs of
//! neighbouring leaves, a third of a turn apart. The start is either leaf of the first pair, and
//! the second lies on either side, so the same four leaves are as likely from each of them. The
//! draw is chosen as in a tree of depth two, which is the hop with no leaf between its pairs.

use std::f64::consts::TAU;

use fearless_simd::Simd;
use flujo_core::Stream;
use rand::RngExt;

use super::{Kernel, Transition, Tree};
use crate::density::{Density, Point};
use crate::integrator::{Leapfrog, draw_momentum};

/// A quarter of a turn gives an independent draw. The rest makes up for rejections.
const ANGLE: f64 = TAU / 3.0;
/// The angle varies by this share, so that no direction that is a little narrow keeps coming back.
const JITTER: f64 = 0.25;

impl Kernel<'_> {
    /// The steps from one pair to the other, if a hop is allowed and is shorter than a tree.
    #[inline]
    pub(super) fn hop_length(&self, stream: &mut Stream) -> Option<u32> {
        if !(self.metric.rotates && self.metric.is_normal_throughout) {
            return None;
        }
        let mean = Some(ANGLE / (2.0 * (0.5 * self.step_size).atan())).filter(|&it| it > 2.0)?;
        let length = mean * stream.random_range(1.0 - JITTER..1.0 + JITTER);
        let length = (length + stream.random::<f64>()).floor().max(2.0);
        (length + 1.0 < f64::from(1 << self.max_depth)).then_some(length as u32)
    }
}

impl Tree {
    #[inline(always)]
    pub(super) fn hop<S: Simd>(
        &mut self,
        simd: S,
        Kernel { metric, step_size, .. }: Kernel<'_>,
        length: u32,
        density: &mut Density<'_>,
        point: &mut Point,
        stream: &mut Stream,
    ) -> Transition {
        let Self { work, fronts, total: momentum, leaves, .. } = self;
        let mut leapfrog = Leapfrog { density, metric, work };
        draw_momentum(momentum, stream);
        let directions: u32 = stream.random();
        leaves.begin(point, leapfrog.launch(simd, point, momentum, step_size, fronts));

        let mut transition = Transition { step_size, ..Transition::default() };
        for step in 0..=length {
            let side = (directions >> step.min(1)) as usize & 1;
            let [last, next] = leaves.extend(side, stream);
            let energy = leapfrog.step(simd, &mut fronts[side], last, next, momentum);
            transition.steps += 1;
            if !leaves.add(side, energy) {
                leapfrog.density.reject(leaves.end(side));
                transition.diverged = true;
                break;
            }
            if step == 0 || step == length {
                leaves.close_branch();
            } else if step + 2 == length {
                leaves.drop_branch(stream);
            }
        }
        // That of the greatest tree that these steps would pay for.
        transition.depth = (transition.steps + u32::from(!transition.diverged)).ilog2() as usize;
        leaves.finish(point, &mut transition, stream);
        transition
    }
}
