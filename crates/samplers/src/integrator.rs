//! The leapfrog integrator of Hamilton's equations.
//!
//! A step of size ε is a kick of ε/2, a drift, and another kick. With a drift of ε / (1 + ε²/4) in
//! place of ε, those three shears make an exact rotation of a standard normal, wherever its mean is.
//! Near such a posterior, steps can then be long in any dimension. Elsewhere the longer steps would
//! only diverge more. Either drift is reversible and keeps volume, so the chain is exact.

use fearless_simd::{Simd, SimdBase, SimdFloat, f64x8};
use flujo_core::Stream;
use rand::RngExt;
use rand_distr::StandardNormal;

use crate::density::{Density, Point};
use crate::metric::Metric;
use crate::vector::{Vector, load};

/// Three exact rotations of this size, 66° each, make the shortest trajectory that can turn. Longer
/// ones would save no step, and would near a full circle.
pub(crate) const LONGEST_ROTATION: f64 = 1.3;

/// The motion at one end of a trajectory.
///
/// It keeps its momentum half a step ahead, so that each force is computed once and not stored.
#[derive(Clone, Debug)]
pub(crate) struct Front {
    ahead: Vector,
    /// Negative when the front moves back in time.
    step_size: f64,
    drift: f64,
}

impl Front {
    pub(crate) fn new(dimension: usize) -> Self {
        Self { ahead: Vector::zeros(dimension), step_size: 0.0, drift: 0.0 }
    }
}

/// Moves [`Front`]s through a density under a metric.
pub(crate) struct Leapfrog<'a, 't> {
    pub density: &'a mut Density<'t>,
    pub metric: &'a Metric,
    /// Scratch space, as long as a position.
    pub work: &'a mut Vector,
}

impl Leapfrog<'_, '_> {
    /// Sets two fronts off from `start`, the first forward in time and the second back.
    /// Returns the energy there.
    #[inline(always)]
    pub(crate) fn launch<S: Simd>(
        &mut self,
        simd: S,
        start: &Point,
        momentum: &Vector,
        step_size: f64,
        [forward, backward]: &mut [Front; 2],
    ) -> f64 {
        (forward.step_size, backward.step_size) = (step_size, -step_size);
        let drift = match self.metric.rotates {
            true => step_size / (1.0 + 0.25 * step_size * step_size),
            false => step_size,
        };
        (forward.drift, backward.drift) = (drift, -drift);
        let (later, earlier) = (forward.ahead.blocks_mut(), backward.ahead.blocks_mut());
        let momentum = momentum.blocks();
        let mut squares = f64x8::splat(simd, 0.0);
        self.metric.force(
            simd,
            &start.gradient,
            self.work,
            #[inline(always)]
            |index, force| {
                let (now, kick) = (load(simd, &momentum[index]), force * (0.5 * step_size));
                (now + kick).store_array(&mut later[index]);
                (now - kick).store_array(&mut earlier[index]);
                squares = now.mul_add(now, squares);
            },
        );
        0.5 * squares.reduce_sum() - start.log_density
    }

    /// Takes one step from the front's last point. Writes the next point and the momentum there,
    /// and returns the energy.
    #[inline(always)]
    pub(crate) fn step<S: Simd>(
        &mut self,
        simd: S,
        front: &mut Front,
        last: &Point,
        next: &mut Point,
        momentum: &mut Vector,
    ) -> f64 {
        let Front { step_size, drift, .. } = *front;
        let (from, to) = (last.position.blocks(), next.position.blocks_mut());
        self.metric.velocity(
            simd,
            &front.ahead,
            self.work,
            #[inline(always)]
            |index, velocity| {
                velocity.mul_add(drift, load(simd, &from[index])).store_array(&mut to[index]);
            },
        );
        self.density.evaluate(next);

        let (ahead, momentum) = (front.ahead.blocks_mut(), momentum.blocks_mut());
        let mut squares = f64x8::splat(simd, 0.0);
        self.metric.force(
            simd,
            &next.gradient,
            self.work,
            #[inline(always)]
            |index, force| {
                let behind = load(simd, &ahead[index]);
                let now = force.mul_add(0.5 * step_size, behind);
                now.store_array(&mut momentum[index]);
                force.mul_add(step_size, behind).store_array(&mut ahead[index]);
                squares = now.mul_add(now, squares);
            },
        );
        0.5 * squares.reduce_sum() - next.log_density
    }
}

/// Draws a whitened momentum.
pub(crate) fn draw_momentum(momentum: &mut [f64], stream: &mut Stream) {
    momentum.fill_with(|| stream.sample(StandardNormal));
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;
    use fearless_simd::{Level, dispatch};
    use flujo_core::FnTarget;

    use super::*;

    /// Position, momentum and change in energy after ten steps on N(0, 1), from rest at 1.
    fn ten_steps(step_size: f64, side: usize, rotates: bool) -> [f64; 3] {
        let target = FnTarget::new(1, |x, gradient| {
            gradient[0] = -x[0];
            -0.5 * x[0] * x[0]
        });
        let (density, metric) = (&mut Density::new(&target), &mut Metric::new(&[1.0], &[]));
        metric.rotates = rotates;
        let (mut point, mut momentum) = (Point::zeros(1), Vector::zeros(1));
        point.position[0] = 1.0;
        density.evaluate(&mut point);
        let mut leapfrog = Leapfrog { density, metric, work: &mut Vector::zeros(1) };
        let mut fronts = [Front::new(1), Front::new(1)];
        dispatch!(Level::new(), simd => {
            let start = leapfrog.launch(simd, &point, &momentum, step_size, &mut fronts);
            let mut end = start;
            for _ in 0..10 {
                let last = point.clone();
                end = leapfrog.step(simd, &mut fronts[side], &last, &mut point, &mut momentum);
            }
            [point.position[0], momentum[0], end - start]
        })
    }

    #[test]
    fn short_steps_follow_the_orbit_both_ways() {
        for (side, sign) in [(0, 1.0), (1, -1.0)] {
            let expected = [0.539951251, sign * -0.840643512, -0.000885566];
            assert_abs_diff_eq!(ten_steps(0.1, side, false)[..], expected[..], epsilon = 1e-9);
        }
    }

    #[test]
    fn a_standard_normal_is_rotated_without_error() {
        let angle = 10.0 * 2.0 * (LONGEST_ROTATION / 2.0).atan();
        let expected = [angle.cos(), -angle.sin(), 0.0];
        assert_abs_diff_eq!(
            ten_steps(LONGEST_ROTATION, 0, true)[..],
            expected[..],
            epsilon = 1e-12
        );
    }

    #[test]
    fn steps_past_the_limit_of_stability_explode() {
        assert_abs_diff_eq!(ten_steps(2.1, 0, false)[2], 40746.38, epsilon = 0.01);
    }
}
