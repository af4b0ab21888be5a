//! Rearranging draws and observations.

use std::collections::HashMap;
use std::hash::Hash;

use flujo_core::Draws;
use ndarray::ArrayView2;

/// A variable's draws from all chains end to end, as draw × element. Nothing is copied.
pub fn pooled(draws: &Draws) -> ArrayView2<'_, f64> {
    let (chains, length, elements) = draws.flat().dim();
    let rows = draws.flat().into_shape_with_order((chains * length, elements));
    rows.expect("a trace is in row-major order")
}

/// Each distinct label with the positions that have it, in order of first appearance.
///
/// ```
/// let groups = flujo_diagnostics::groups(&["b", "a", "b"]);
/// assert_eq!(groups, [("b", vec![0, 2]), ("a", vec![1])]);
/// ```
pub fn groups<L: Clone + Eq + Hash>(labels: &[L]) -> Vec<(L, Vec<usize>)> {
    let mut known = HashMap::new();
    let mut groups = Vec::new();
    for (position, label) in labels.iter().enumerate() {
        let group = *known.entry(label).or_insert_with(|| {
            groups.push((label.clone(), Vec::new()));
            groups.len() - 1
        });
        groups[group].1.push(position);
    }
    groups
}

/// `count` places evenly spread among `total`, or all if there are fewer: the middles of equal parts.
///
/// ```
/// assert!(flujo_diagnostics::evenly_spread(100, 2).eq([25, 75]));
/// ```
pub fn evenly_spread(total: usize, count: usize) -> impl Iterator<Item = usize> + Clone {
    let count = count.min(total);
    (0..count).map(move |index| (2 * index + 1) * total / (2 * count))
}
