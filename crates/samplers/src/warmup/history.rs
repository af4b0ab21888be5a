//! A chain's recent warm-up draws.

use flujo_core::Stream;
use serde::{Deserialize, Serialize};

use super::agreement::{Moments, mean};
use crate::chain::Sink;
use crate::density::{Density, Point};
use crate::metric::Sample;
use crate::tree::Transition;

/// Recent draws with their gradients, thinned to about `capacity` at most.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct History {
    dimension: usize,
    capacity: usize,
    /// One row for each draw kept: its position, its log density and its gradient.
    rows: Vec<f64>,
    /// The iteration at which each row was drawn.
    iterations: Vec<usize>,
    iteration: usize,
    stride: usize,
}

impl History {
    pub(super) fn new(dimension: usize, capacity: usize) -> Self {
        Self {
            dimension,
            capacity,
            rows: Vec::new(),
            iterations: Vec::new(),
            iteration: 0,
            stride: 1,
        }
    }

    fn width(&self) -> usize {
        2 * self.dimension + 1
    }

    /// Makes room for `length` more iterations, after which the rows will cover the last `span`.
    pub(super) fn prepare(&mut self, length: usize, span: usize) {
        let oldest = (self.iteration + length).saturating_sub(span);
        let stale = self.iterations.partition_point(|&iteration| iteration < oldest);
        self.iterations.drain(..stale);
        self.rows.drain(..stale * self.width());
        self.stride = span.div_ceil(self.capacity);
        let added = length.div_ceil(self.stride);
        self.iterations.reserve_exact(added);
        self.rows.reserve_exact(added * self.width());
    }

    pub(super) fn clear(&mut self) {
        self.iterations.clear();
        self.rows.clear();
    }

    /// Each position with its gradient.
    pub(super) fn draws(&self) -> impl Iterator<Item = (&[f64], &[f64])> {
        let rows = self.rows.chunks_exact(self.width());
        rows.map(|row| (&row[..self.dimension], &row[self.dimension + 1..]))
    }

    /// Replaces the draws with the same ones in other coordinates, but for any that are not finite.
    pub(super) fn replace(&mut self, points: &[Point]) {
        self.rows.clear();
        let mut points = points.iter();
        self.iterations.retain(|_| {
            let kept = points.next().filter(|point| point.is_finite());
            kept.map(|point| append(&mut self.rows, point)).is_some()
        });
    }

    /// The moments of whole rows, gradients included.
    pub(super) fn moments(&self) -> Moments {
        Moments::new(&self.rows, self.width(), self.width())
    }

    /// The moments of the first and of the second half of the rows.
    pub(super) fn halves(&self) -> [Moments; 2] {
        let (first, second) = self.rows.split_at(self.iterations.len() / 2 * self.width());
        [first, second].map(|rows| Moments::new(rows, self.width(), self.dimension + 1))
    }

    /// Appends the rows, less their mean.
    pub(super) fn add_to(&self, sample: &mut Sample) {
        let (dimension, rows) = (self.dimension, self.rows.chunks_exact(self.width()));
        let mean = mean(&self.rows, self.width(), self.width());
        let minus = |(value, mean): (&f64, &f64)| value - mean;
        // Doubling would ask for up to twice the largest block of memory that warm-up takes.
        sample.positions.reserve_exact(rows.len() * dimension);
        sample.gradients.reserve_exact(rows.len() * dimension);
        for row in rows.clone() {
            sample.positions.extend(row[..dimension].iter().zip(&mean).map(minus));
            let gradient = row[dimension + 1..].iter().zip(&mean[dimension + 1..]);
            sample.gradients.extend(gradient.map(minus));
        }
        sample.moves += rows.clone().zip(rows.skip(1)).filter(|(old, new)| old != new).count();
    }
}

impl Sink for History {
    fn push(&mut self, point: &Point, _: &Transition, _: &mut Density<'_>, _: &mut Stream) {
        if self.iteration.is_multiple_of(self.stride) {
            self.iterations.push(self.iteration);
            append(&mut self.rows, point);
        }
        self.iteration += 1;
    }
}

fn append(rows: &mut Vec<f64>, point: &Point) {
    rows.extend_from_slice(&point.position);
    rows.push(point.log_density);
    rows.extend_from_slice(&point.gradient);
}
