//! A check that needs no basis: whether the residuals of neighbouring inputs agree.
//!
//! Doubling an approximation shows only what lies within twice its resolution. A signal beyond that
//! passes for noise, but unlike noise it is alike at neighbouring inputs.

use crate::points::{Points, span};

/// White noise gives a standard normal statistic, which passes this once in 4,000 times.
const MOST_AGREEMENT: f64 = 3.5;

/// What to tell the user when neighbours agree, to follow "the approximation".
pub(crate) const FAULT: &str = "leaves residuals that follow the inputs; make it finer, allow shorter \
    length-scales in the prior, or add a term for what varies faster";

/// For each group, the rows of each distinct input, in an order in which neighbours are near.
pub(crate) struct Neighbours(Vec<Vec<Vec<usize>>>);

impl Neighbours {
    pub(crate) fn new(points: &Points, columns: &[usize], groups: &[Vec<usize>]) -> Self {
        let columns: Vec<_> = columns.iter().map(|&column| &points.columns[column][..]).collect();
        let ranges: Vec<_> = columns.iter().map(|column| span(column)).collect();
        let order = |rows: &Vec<usize>| {
            let (mut pending, mut cells) = (vec![rows.clone()], Vec::new());
            // A cell is halved across its widest column, until its rows have one input.
            while let Some(mut rows) = pending.pop() {
                let width = |at: usize| {
                    span(&rows.iter().map(|&row| columns[at][row]).collect::<Vec<_>>())
                        / ranges[at].max(f64::MIN_POSITIVE)
                };
                let widths = (0..columns.len()).map(|at| (width(at), columns[at]));
                let Some((_, column)) =
                    widths.filter(|one| one.0 > 0.0).max_by(|a, b| a.0.total_cmp(&b.0))
                else {
                    cells.push(rows);
                    continue;
                };
                rows.sort_by(|&a, &b| column[a].total_cmp(&column[b]));
                let median = column[rows[rows.len() / 2]];
                let below = rows.partition_point(|&row| column[row] < median);
                let cut = if below > 0 {
                    below
                } else {
                    rows.partition_point(|&row| column[row] <= median)
                };
                pending.extend([rows.split_off(cut), rows]);
            }
            cells
        };
        Self(groups.iter().filter(|rows| !rows.is_empty()).map(order).collect())
    }

    /// The most distinct inputs in a group.
    pub(crate) fn most_inputs(&self) -> usize {
        self.0.iter().map(Vec::len).max().unwrap_or(0)
    }

    /// Whether neighbours' residuals agree, on average over draws of them.
    pub(crate) fn agree<'r>(&self, draws: impl ExactSizeIterator<Item = &'r [f64]>) -> bool {
        let count = draws.len() as f64;
        draws.map(|residuals| self.agreement(residuals)).sum::<f64>() > MOST_AGREEMENT * count
    }

    /// Σ ab / √Σ (ab)² over neighbours a and b, which needs no common scale of the noise.
    fn agreement(&self, residuals: &[f64]) -> f64 {
        let (mut sum, mut norm) = (0.0, 0.0_f64);
        let total = |rows: &[usize]| rows.iter().map(|&row| residuals[row]).sum::<f64>();
        for pair in self.0.iter().flat_map(|cells| cells.windows(2)) {
            let product = total(&pair[0]) * total(&pair[1]);
            (sum, norm) = (sum + product, norm.hypot(product));
        }
        sum / norm.max(f64::MIN_POSITIVE)
    }
}
