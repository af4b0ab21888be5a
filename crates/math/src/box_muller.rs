//! Normal numbers from uniform ones, a vector at a time.

use std::cell::Cell;
use std::f64::consts::TAU;

use fearless_simd::{Simd, dispatch, f64x8};

use crate::lanes::Lanes;
use crate::special::elementary::ln;
use crate::special::trigonometric::turned_sine;
use crate::wide::{WIDTH, Wide};

/// Replaces independent uniform numbers on (0, 1) by independent standard normal ones.
///
/// Each pair (u, v) becomes √(−2 ln u) · (sin 2πv, cos 2πv), by Box and Muller (1958). Unlike a
/// ziggurat it has no branch, so it runs on vector registers. In each group of 16, the first eight
/// are the u of the last eight.
pub fn box_muller(groups: &mut [[f64; 2 * WIDTH]]) {
    let cells = Cell::from_mut(groups.as_flattened_mut()).as_slice_of_cells();
    dispatch!(crate::simd::level(), simd => transform(simd, cells));
}

#[inline(always)]
fn transform<S: Simd>(simd: S, cells: &[Cell<f64>]) {
    for group in cells.as_chunks::<{ 2 * WIDTH }>().0 {
        let (first, second) = group.split_at(WIDTH);
        let radius = (ln(Wide::<S, f64x8<S>>::load(simd, first)) * -2.0).sqrt();
        let angle = Wide::load(simd, second) * TAU;
        (radius * turned_sine(angle, 0)).store(first);
        (radius * turned_sine(angle, 1)).store(second);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_pair_follows_the_formula() {
        let uniform = |group: usize| {
            std::array::from_fn(|at| ((group * 16 + at + 1) as f64 * 0.618_033_988_7).fract())
        };
        let mut groups: Vec<[f64; 16]> = (0..100).map(uniform).collect();
        (groups[0][0], groups[0][1]) = (f64::EPSILON / 2.0, 1.0 - f64::EPSILON / 2.0);
        let uniforms = groups.clone();
        box_muller(&mut groups);
        for (normal, uniform) in groups.iter().zip(uniforms) {
            for at in 0..WIDTH {
                let (radius, angle) = ((-2.0 * uniform[at].ln()).sqrt(), TAU * uniform[at + WIDTH]);
                assert!((normal[at] - radius * angle.sin()).abs() < 1e-14 * radius);
                assert!((normal[at + WIDTH] - radius * angle.cos()).abs() < 1e-14 * radius);
            }
        }
    }
}
