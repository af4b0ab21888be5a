//! The generalised U-turn test, fused with the sums of momenta that it needs.

use fearless_simd::{Simd, SimdBase, SimdFloat, f64x8};

use crate::vector::{Vector, load};

/// [`join`] for two single leaves.
#[inline(always)]
pub(super) fn pair<S: Simd>(simd: S, sum: &mut Vector, first: &Vector, last: &Vector) -> bool {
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
pub(super) fn join<S: Simd>(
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
