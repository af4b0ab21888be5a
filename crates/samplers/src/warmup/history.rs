//! A chain's recent warm-up draws, and what they say about where it is.

use flujo_core::Evaluator;

use crate::chain::Sink;
use crate::density::Point;
use crate::metric::Sample;
use crate::tree::Transition;

/// Recent draws with their gradients, thinned to a bounded number.
#[derive(Clone, Debug)]
pub(super) struct History {
    dimension: usize,
    /// One row for each draw kept: its position, its log density and its gradient.
    rows: Vec<f64>,
    /// The iteration at which each row was drawn.
    iterations: Vec<usize>,
    iteration: usize,
    stride: usize,
}

impl History {
    pub fn new(dimension: usize) -> Self {
        Self { dimension, rows: Vec::new(), iterations: Vec::new(), iteration: 0, stride: 1 }
    }

    fn width(&self) -> usize {
        2 * self.dimension + 1
    }

    /// Makes room for `length` more iterations, after which the rows will cover the last `span`
    /// and number about `capacity` at most.
    pub fn prepare(&mut self, length: usize, span: usize, capacity: usize) {
        let oldest = (self.iteration + length).saturating_sub(span);
        let stale = self.iterations.partition_point(|&iteration| iteration < oldest);
        self.iterations.drain(..stale);
        self.rows.drain(..stale * self.width());
        self.stride = span.div_ceil(capacity);
        let added = length.div_ceil(self.stride);
        self.iterations.reserve_exact(added);
        self.rows.reserve_exact(added * self.width());
    }

    /// The moments of the first and of the second half of the rows.
    pub fn halves(&self) -> [Moments; 2] {
        let (first, second) = self.rows.split_at(self.iterations.len() / 2 * self.width());
        [first, second].map(|rows| Moments::new(rows, self.width(), self.dimension + 1))
    }

    /// Appends the rows, less their mean.
    pub fn add_to(&self, sample: &mut Sample) {
        let (dimension, rows) = (self.dimension, self.rows.chunks_exact(self.width()));
        let mean = mean(&self.rows, self.width(), self.width());
        let minus = |(value, mean): (&f64, &f64)| value - mean;
        for row in rows.clone() {
            sample.positions.extend(row[..dimension].iter().zip(&mean).map(minus));
            let gradient = row[dimension + 1..].iter().zip(&mean[dimension + 1..]);
            sample.gradients.extend(gradient.map(minus));
        }
        sample.moves += rows.clone().zip(rows.skip(1)).filter(|(old, new)| old != new).count();
    }
}

impl Sink for History {
    fn push(&mut self, point: &Point, _: &Transition, _: &mut dyn Evaluator) {
        if self.iteration.is_multiple_of(self.stride) {
            self.iterations.push(self.iteration);
            self.rows.extend_from_slice(&point.position);
            self.rows.push(point.log_density);
            self.rows.extend_from_slice(&point.gradient);
        }
        self.iteration += 1;
    }
}

/// The mean of the first `columns` columns. It is exact for a constant column.
fn mean(rows: &[f64], width: usize, columns: usize) -> Vec<f64> {
    let mut mean = vec![0.0; columns];
    for (index, row) in rows.chunks_exact(width).enumerate() {
        let share = ((index + 1) as f64).recip();
        mean.iter_mut().zip(row).for_each(|(mean, value)| *mean += share * (value - *mean));
    }
    mean
}

/// The means and variances of each coordinate and, last, of the log density.
#[derive(Clone, Debug)]
pub(super) struct Moments {
    pub means: Vec<f64>,
    pub variances: Vec<f64>,
}

impl Moments {
    fn new(rows: &[f64], width: usize, columns: usize) -> Self {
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

/// Whether two chains, each given by its halves, are in the same region: no mean of one is
/// further from the other's than their spreads allow.
pub(super) fn overlap(one: &[Moments; 2], other: &[Moments; 2]) -> bool {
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

/// The column in which the parts differ most, with the variance between their means over the
/// variance within them: about R-hat² − 1, or the reciprocal of a part's effective size.
pub(super) fn disagreement(parts: &[Moments]) -> (usize, f64) {
    let count = parts.len() as f64;
    let ratio = |at: usize| {
        let mean = parts.iter().map(|part| part.means[at]).sum::<f64>() / count;
        let between: f64 = parts.iter().map(|part| (part.means[at] - mean).powi(2)).sum();
        let within: f64 = parts.iter().map(|part| part.variances[at]).sum();
        (at, if between == 0.0 { 0.0 } else { between / (count - 1.0) / (within / count) })
    };
    let worst = (0..parts[0].means.len()).map(ratio).max_by(|a, b| a.1.total_cmp(&b.1));
    worst.unwrap_or_default()
}
