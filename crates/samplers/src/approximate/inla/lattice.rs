//! Nodes for integrating over the hyperparameters.
//!
//! A lattice fills the unit cube evenly, and a logistic quantile function spreads it along the axes
//! of the marginal posterior, farther on the side where that has the longer tail. In one dimension
//! this is the midpoint rule. Unlike a grid's, its size need not grow with the dimension, and no two
//! nodes share a coordinate.

use super::super::curvature::Axes;
use crate::algebra::along;

/// A normal's log density has fallen this much at three sds.
const FALL: f64 = 4.5;
/// Nodes beyond this share of either end of an axis are on the rim.
const RIM: f64 = 0.005;

pub(super) struct Node {
    pub hyper: Vec<f64>,
    /// The log density of the nodes there.
    pub log_density: f64,
    pub is_on_rim: bool,
}

/// For each axis, a third of the way backwards and forwards to where the log density has fallen as a
/// normal's has at three sds. The error is an axis along which it never does.
pub(super) fn reaches(
    log_density: &mut dyn FnMut(&[f64]) -> f64,
    centre: &[f64],
    axes: &Axes,
) -> Result<Vec<[f64; 2]>, usize> {
    let least = log_density(centre) - FALL;
    let mut reach = |axis: &[f64], sign: f64| {
        let mut is_inside = |length: f64| log_density(&along(centre, axis, sign * length)) > least;
        let mut outer = (0..12)
            .map(|doubling| 4.0 * 2_f64.powi(doubling))
            .find(|&length| !is_inside(length))?;
        let mut inner = if outer > 4.0 { 0.5 * outer } else { 0.0 };
        for _ in 0..4 {
            let middle = 0.5 * (inner + outer);
            *(if is_inside(middle) { &mut inner } else { &mut outer }) = middle;
        }
        Some(outer / 3.0)
    };
    let both = |(index, axis)| {
        Some([reach(axis, -1.0), reach(axis, 1.0)])
            .and_then(|[back, forth]| Some([back?, forth?]))
            .ok_or(index)
    };
    axes.iter().enumerate().map(both).collect()
}

pub(super) fn nodes(centre: &[f64], axes: &Axes, reaches: &[[f64; 2]], count: usize) -> Vec<Node> {
    // The powers of the root of xᵈ = x + 1 are strides that stay far from every fraction.
    let root = (0..60).fold(2.0_f64, |x, _| (1.0 + x).powf((axes.size.max(2) as f64).recip()));
    // A wide logistic covers the tails better, but in each dimension it wastes some nodes.
    let width = if axes.size <= 2 { 0.9 } else { 0.65 };
    let node = |index: usize| {
        let (mut lengths, mut log_density, mut is_on_rim) = (Vec::new(), -axes.log_volume, false);
        for (axis, &[back, forth]) in reaches.iter().enumerate() {
            let share = match axis {
                0 => (index as f64 + 0.5) / count as f64,
                _ => ((index + 1) as f64 * root.powi(-(axis as i32))).fract(),
            };
            // Each side has mass in proportion to its reach, which makes the density continuous.
            let middle = back / (back + forth);
            let (tail, reach) = match share < middle {
                true => (0.5 * share / middle, -back),
                false => (0.5 * (1.0 - share) / (1.0 - middle), forth),
            };
            lengths.push(width * reach * ((1.0 - tail) / tail).ln());
            log_density += (2.0 * tail * (1.0 - tail) / (width * (back + forth))).ln();
            is_on_rim |= share.min(1.0 - share) < RIM;
        }
        Node { hyper: axes.place(centre, &lengths), log_density, is_on_rim }
    };
    (0..count).map(node).collect()
}
