//! A grid as a map from indices to positions, and the evaluation of its cells.

use flujo_core::{Purpose, SampleError, Seed, Stream, Target};
use rayon::prelude::*;

use crate::probe::Probe;

use crate::settings::failed;

/// No grid has more points.
pub(super) const MOST_POINTS: usize = 10_000_000;
/// Fewer cells than this are not worth a hand-over between threads.
const FEWEST_IN_A_TASK: usize = 256;

pub(super) fn too_large(size: &str) -> SampleError {
    failed(format!(
        "the grid would have {size} points, and the most is {MOST_POINTS}; use fewer points or \
         fewer parameters, or use `Nuts`, or `Smc` for the evidence"
    ))
}

/// An index has a number for each coordinate of a position. The grid's points have whole indices,
/// and a cell reaches half-way to the next.
pub(super) trait Chart: Sync {
    /// The logarithm of the posterior mass for each unit of index. It leaves the position in
    /// `cursor`. A whole-number coordinate has only whole indices.
    fn log_mass(&self, index: &[f64], cursor: &mut Cursor<'_>) -> f64;

    /// Appends the parameters' elements at the index that `cursor` last visited.
    fn parameters(&self, index: &[f64], cursor: &mut Cursor<'_>, values: &mut Vec<f64>);
}

/// One thread's place on the grid.
pub(super) struct Cursor<'t> {
    pub target: &'t dyn Target,
    pub probe: Probe<'t>,
    pub position: Vec<f64>,
    pub scratch: Vec<f64>,
    values: Vec<f64>,
    /// Where the parameters' elements lie among the values.
    elements: Vec<usize>,
    /// For what is summed out, whose draws are thrown away.
    stream: Stream,
}

impl<'t> Cursor<'t> {
    pub(super) fn new(target: &'t dyn Target) -> Self {
        let (layout, mut end, mut elements) = (target.layout(), 0, Vec::new());
        for (index, variable) in layout.variables().iter().enumerate() {
            let start = end;
            end += variable.size();
            if layout.blocks().iter().any(|block| block.variable == index) {
                elements.extend(start..end);
            }
        }
        Self {
            target,
            probe: Probe::new(target, None),
            position: vec![0.0; layout.dimension()],
            scratch: vec![0.0; layout.dimension()],
            values: vec![0.0; end],
            elements,
            stream: Seed(0).stream(Purpose::Approximation, 0),
        }
    }

    pub(super) fn log_density(&mut self) -> f64 {
        self.probe.value(&self.position)
    }

    /// The parameters' elements at the position, on the user's scale.
    pub(super) fn parameters(&mut self) -> impl Iterator<Item = f64> {
        self.probe.evaluator.values(&self.position, &mut self.stream, &mut self.values);
        self.elements.iter().map(|&at| self.values[at])
    }
}

/// The points that have been evaluated.
#[derive(Default)]
pub(super) struct Cells {
    /// Point × coordinate.
    pub indices: Vec<i32>,
    /// Point × element of a parameter.
    pub values: Vec<f64>,
    /// Finite or −∞.
    pub log_masses: Vec<f64>,
    /// How many were NaN or ∞ instead.
    pub undefined: u64,
}

impl Cells {
    /// Evaluates `count` more points, whose indices have been added.
    pub(super) fn evaluate(&mut self, count: usize, chart: &dyn Chart, cursors: &mut [Cursor<'_>]) {
        let (dimension, first) = (cursors[0].position.len(), self.log_masses.len());
        let size = count.div_ceil(cursors.len()).max(FEWEST_IN_A_TASK);
        self.log_masses.resize(first + count, 0.0);
        let indices = &self.indices[first * dimension..];
        let tasks = self.log_masses[first..].par_chunks_mut(size).zip(cursors).enumerate();
        let parts = tasks.map(|(task, (log_masses, cursor))| {
            let (mut index, mut values, mut undefined) = (vec![0.0; dimension], Vec::new(), 0);
            for (cell, log_mass) in (task * size..).zip(log_masses) {
                let whole = &indices[cell * dimension..][..dimension];
                index.iter_mut().zip(whole).for_each(|(to, &from)| *to = from.into());
                *log_mass = chart.log_mass(&index, cursor);
                if log_mass.is_nan() || *log_mass == f64::INFINITY {
                    (*log_mass, undefined) = (f64::NEG_INFINITY, undefined + 1);
                }
                chart.parameters(&index, cursor, &mut values);
            }
            (values, undefined)
        });
        for (values, undefined) in parts.collect::<Vec<_>>() {
            self.values.extend(values);
            self.undefined += undefined;
        }
    }

    /// How much the grids of every second point disagree, as a share of the mass or of three
    /// standard deviations, and the coordinate most to blame.
    ///
    /// This is the error of a grid half as fine. Every pattern of odd and even indices is tried,
    /// since a ridge along a diagonal shows in none of the axes alone.
    pub(super) fn coarseness(&self, log_total: f64, continuous: &[usize]) -> (f64, usize) {
        let (dimension, width) = (self.indices.len() / self.log_masses.len(), 1 + continuous.len());
        // For each pattern, the sums of the weights and of their products with each index.
        let mut sums = vec![0.0; width << continuous.len()];
        let mut squares = vec![0.0; continuous.len()];
        for (index, log_mass) in self.indices.chunks(dimension.max(1)).zip(&self.log_masses) {
            let (weight, indices) =
                ((log_mass - log_total).exp(), continuous.iter().map(|&at| index[at]));
            let pattern =
                indices.clone().rev().fold(0, |bits, index| 2 * bits + (index & 1) as usize);
            let sums = &mut sums[pattern * width..][..width];
            sums[0] += weight;
            for ((sum, squares), index) in
                sums[1..].iter_mut().zip(&mut squares).zip(indices.map(f64::from))
            {
                *sum += weight * index;
                *squares += weight * index * index;
            }
        }
        // The Walsh transform gives the sums with signs that alternate along each set of axes.
        for half in (0..continuous.len()).map(|axis| width << axis) {
            for (even, odd) in sums.chunks_mut(2 * half).map(|pair| pair.split_at_mut(half)) {
                even.iter_mut().zip(odd).for_each(|(a, b)| (*a, *b) = (*a + *b, *a - *b));
            }
        }
        let (means, mut worst) = (&sums[1..width], (0.0, 0));
        for (axes, signed) in sums.chunks(width).enumerate().skip(1) {
            let shifts =
                signed[1..].iter().zip(means).zip(&squares).map(|((sum, mean), squares)| {
                    (sum - mean * signed[0]).abs()
                        / (3.0 * (squares - mean * mean).max(1e-6).sqrt())
                });
            let error = shifts.fold(signed[0].abs(), f64::max);
            if error > 1.001 * worst.0 {
                worst = (error, continuous[axes.trailing_zeros() as usize]);
            }
        }
        worst
    }
}
