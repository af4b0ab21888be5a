//! The region of highest density, when it may be in several pieces.

use std::f64::consts::PI;

use ndarray::{AsArray, Dimension};

use super::{DensityCurve, Kde};
use crate::order::Order;
use crate::{Interval, Undefined, input};

/// A valley parts two modes if it is this many standard errors below both.
const DEPTH: f64 = 4.0;

/// The highest-density region, as disjoint intervals in increasing order.
///
/// A [density estimate](Kde) tells how many values each mode contributes, and each interval is the
/// narrowest that holds so many. A dip that noise could explain parts nothing, so with one mode the
/// result is exactly the [`hdi`](crate::hdi).
///
/// ```
/// let two_modes: Vec<f64> = (0..1000).map(|i| (i % 2 * 10) as f64 + (i as f64).sin()).collect();
/// let pieces = flujo_diagnostics::hdi_multimodal(&two_modes, 0.99)?;
/// assert!(pieces.iter().all(|piece| piece.upper <= 1.0 || piece.lower >= 9.0));
/// # Ok::<(), flujo_diagnostics::Undefined>(())
/// ```
///
/// # Errors
///
/// As for [`hdi`](crate::hdi).
pub fn hdi_multimodal<'a, D: Dimension>(
    values: impl AsArray<'a, f64, D>,
    mass: f64,
) -> Result<Vec<Interval>, Undefined> {
    let values = input::finite("values", values.into())?;
    let order = Order::new(&values);
    let held = order.span(mass)? + 1;
    let density = match Kde::default().estimate(&values) {
        Err(Undefined::Constant) => return Ok(vec![order.hdi(mass)?]),
        estimate => estimate?,
    };
    let heights: Vec<f64> = order.values().map(|value| density.at(value)).collect();
    let level = Order::new(&heights).at(values.len() - held);
    let gaps = valleys(&density, values.len()).into_iter().filter(|&x| density.at(x) < level);
    let mut ends: Vec<usize> = gaps.map(|x| order.count_up_to(x)).collect();
    if ends.is_empty() {
        return Ok(vec![order.hdi(mass)?]);
    }
    ends.push(values.len());
    let mut start = 0;
    let piece = |end| {
        let positions = std::mem::replace(&mut start, end)..end;
        let high = heights[positions.clone()].iter().filter(|&&height| height >= level).count();
        Some(order.narrowest(positions, high.checked_sub(1)?))
    };
    Ok(ends.into_iter().filter_map(piece).collect())
}

/// The lowest point between each two modes.
fn valleys(density: &DensityCurve, count: usize) -> Vec<f64> {
    // The root of an estimate has the variance 1 / (8 √π n h), however high it is.
    let depth = DEPTH / (4.0 * PI.sqrt() * count as f64 * density.bandwidth).sqrt();
    let mut valleys = Vec::new();
    let (mut peak, mut valley) = (0.0_f64, None::<(f64, f64)>);
    for (&x, height) in density.points.iter().zip(&density.density) {
        let root = height.sqrt();
        match valley {
            Some((lowest, floor)) if root > floor + depth => {
                valleys.push(lowest);
                (peak, valley) = (root, None);
            }
            Some((_, floor)) if root < floor => valley = Some((x, root)),
            None if root < peak - depth => valley = Some((x, root)),
            _ => peak = peak.max(root),
        }
    }
    valleys
}
