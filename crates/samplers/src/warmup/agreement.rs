//! Whether chains are in the same place, judged from their means and variances.

use serde::{Deserialize, Serialize};

/// The mean of the first `columns` columns. It is exact for a constant column.
pub(super) fn mean(rows: &[f64], width: usize, columns: usize) -> Vec<f64> {
    let mut mean = vec![0.0; columns];
    for (index, row) in rows.chunks_exact(width).enumerate() {
        let share = ((index + 1) as f64).recip();
        mean.iter_mut().zip(row).for_each(|(mean, value)| *mean += share * (value - *mean));
    }
    mean
}

/// The means and variances of each coordinate and, last, of the log density.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Moments {
    pub means: Vec<f64>,
    pub variances: Vec<f64>,
}

impl Moments {
    pub(crate) fn new(rows: &[f64], width: usize, columns: usize) -> Self {
        let means = mean(rows, width, columns);
        let share = ((rows.len() / width).max(2) as f64 - 1.0).recip();
        let mut variances = vec![0.0; columns];
        for row in rows.chunks_exact(width) {
            for ((variance, value), mean) in variances.iter_mut().zip(row).zip(&means) {
                *variance += share * (value - mean).powi(2);
            }
        }
        Self { means, variances }
    }
}

/// Sorts chains, each given by its halves, into groups that are in the same region.
pub(super) fn groups(chains: &[[Moments; 2]]) -> Vec<Vec<usize>> {
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for (chain, halves) in chains.iter().enumerate() {
        match groups.iter_mut().find(|group| overlap(&chains[group[0]], halves)) {
            Some(group) => group.push(chain),
            None => groups.push(vec![chain]),
        }
    }
    groups
}

/// Whether every mean of one chain is within four combined standard deviations of the other's.
fn overlap(one: &[Moments; 2], other: &[Moments; 2]) -> bool {
    let whole = |[first, second]: &[Moments; 2], at: usize| {
        let (mean, gap) =
            (first.means[at].midpoint(second.means[at]), first.means[at] - second.means[at]);
        (mean, first.variances[at].midpoint(second.variances[at]) + 0.25 * gap * gap)
    };
    (0..one[0].means.len()).all(|at| {
        let ((mean, variance), (other_mean, other_variance)) = (whole(one, at), whole(other, at));
        (mean - other_mean).powi(2) <= 16.0 * (variance + other_variance)
    })
}

/// For each coordinate and then the log density, the variance between the parts' means over the
/// variance within them: about R-hat² − 1, or the reciprocal of a part's effective size.
pub(crate) fn disagreements(parts: &[Moments]) -> Vec<f64> {
    let count = parts.len() as f64;
    let ratio = |at: usize| {
        let mean = parts.iter().map(|part| part.means[at]).sum::<f64>() / count;
        let between: f64 = parts.iter().map(|part| (part.means[at] - mean).powi(2)).sum();
        let within: f64 = parts.iter().map(|part| part.variances[at]).sum();
        if between == 0.0 { 0.0 } else { between / (count - 1.0) / (within / count) }
    };
    (0..parts[0].means.len()).map(ratio).collect()
}
