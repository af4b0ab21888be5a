//! What the other crates of flujo share with this one. It may change in any release.

mod text;

use std::collections::HashMap;
use std::hash::Hash;

use flujo_core::{Origin, Trace, statistic};

pub use crate::pareto::log_sum_exp;
pub use text::{by_count, escape_html, html_table, printable, text_table};

/// Each distinct label with the positions that have it, in order of first appearance.
///
/// ```
/// let groups = flujo_diagnostics::support::groups(&["b", "a", "b"]);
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
/// assert!(flujo_diagnostics::support::evenly_spread(100, 2).eq([25, 75]));
/// ```
pub fn evenly_spread(total: usize, count: usize) -> impl Iterator<Item = usize> + Clone {
    let count = count.min(total);
    (0..count).map(move |index| (2 * index + 1) * total / (2 * count))
}

/// What the draws are all worth, if they are in no order.
pub fn effective_size(origin: Origin) -> Option<f64> {
    match origin {
        Origin::Runs { effective_size } | Origin::Independent { effective_size } => {
            Some(effective_size)
        }
        _ => None,
    }
}

/// The chain and the draw of each divergent transition.
pub fn divergent_draws(trace: &Trace) -> Vec<(usize, usize)> {
    let Some(flags) = trace.statistic(statistic::DIVERGING) else { return Vec::new() };
    flags.indexed_iter().filter(|(_, flag)| **flag != 0.0).map(|(at, _)| at).collect()
}
