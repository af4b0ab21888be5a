//! Moves along lines, with directions and lengths learned without a gradient.
//!
//! An update visits each direction once. Every direction has its own scale, which warm-up tunes by
//! its acceptance, so units that differ by many powers of ten cost a few dozen updates. Where the
//! distances travelled along the directions turn out to be correlated, the directions are turned to
//! the principal axes of their covariance, measured in those scales. Along such axes a normal
//! posterior is a product of independent parts. Only the axes are taken on trust, and the scales
//! are tuned again, so the poor covariance of a chain that is still climbing does no lasting harm.

use std::marker::PhantomData;

use flujo_core::{SampleError, Stream, statistic};
use flujo_linalg::{Eigen, Matrix, multiply, symmetric_eigen};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::{Conditional, Phase, Stepper};
use crate::saved::saves_fields;

/// With more coordinates than this, the directions stay the coordinate axes.
pub(super) const MOST_ROTATED: usize = 256;
/// The updates that one independent draw costs, in an estimate of a covariance.
const AUTOCORRELATION_TIME: f64 = 2.0;
/// Correlations count if an eigenvalue passes the range of sampling noise by this factor.
const MARGIN: f64 = 1.5;
/// The share of moves that are leaps, for heavy tails and gaps.
const LEAPS: f64 = 1.0 / 16.0;
/// A leap's scale is log-uniform, up to this many times the tuned one.
const REACH: f64 = 100.0;
/// Scales stay within this factor of 1.
const RANGE: f64 = 1e150;

/// An update along one line.
pub(super) trait LineMove: Send + 'static {
    /// The mean that the result of [`LineMove::take`] has at the best scale.
    const ACCEPTANCE: f64;
    /// That scale for a standard normal.
    const SCALE: f64;
    /// Whether the acceptance means anything to the user.
    const IS_REPORTED: bool;

    /// Returns a number from 0 to 1 that tends to fall as the scale grows.
    fn take(line: &mut Line<'_, '_>, scale: f64, stream: &mut Stream) -> f64;
}

/// The density along a direction through the chain's position.
pub(super) struct Line<'a, 't> {
    conditional: &'a mut Conditional<'t>,
    /// Empty for the coordinate axis with this `index`.
    direction: &'a [f64],
    index: usize,
    candidate: &'a mut [f64],
    /// The distance to the candidate.
    tried: f64,
    /// The distance that the chain has gone along this direction.
    travelled: &'a mut f64,
}

impl Line<'_, '_> {
    pub(super) fn log_density(&self) -> f64 {
        self.conditional.log_density()
    }

    /// The log density at a distance, which becomes the candidate.
    pub(super) fn at(&mut self, distance: f64) -> f64 {
        self.tried = distance;
        self.candidate.copy_from_slice(self.conditional.position());
        if self.direction.is_empty() {
            self.candidate[self.index] += distance;
        }
        self.candidate.iter_mut().zip(self.direction).for_each(|(x, slope)| *x += distance * slope);
        self.conditional.evaluate(self.candidate)
    }

    pub(super) fn accept(&mut self) {
        self.conditional.accept();
        *self.travelled += self.tried;
    }
}

/// The length of moves along one direction.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Scale {
    value: f64,
    /// The recent mean of the acceptance less its target.
    bias: f64,
    /// The mean of ln `value` while the scatter grew, in which later updates weigh more.
    mean_log: f64,
}

impl Scale {
    fn new(value: f64) -> Self {
        Self { value, bias: 0.0, mean_log: 0.0 }
    }

    /// A Robbins–Monro step on the logarithm. Its gain is high while the errors lean one way, and
    /// falls as 1/n over the `closing` updates so far.
    fn learn(&mut self, error: f64, closing: usize) {
        self.bias += (error - self.bias) / 16.0;
        let gain = match closing {
            0 => 0.2 + 25.0 * self.bias * self.bias,
            count => 3.0 / (count + 10) as f64,
        };
        let factor = (gain * error).clamp(-1.0, 1.0).exp();
        self.value = (self.value * factor).clamp(RANGE.recip(), RANGE);
    }
}

/// The running mean and scatter matrix of the distances travelled.
#[derive(Serialize, Deserialize)]
struct Scatter {
    count: usize,
    mean: Vec<f64>,
    products: Vec<f64>,
}

impl Scatter {
    fn add(&mut self, row: &[f64]) {
        self.count += 1;
        let share = (self.count as f64).recip();
        let deviations = || row.iter().zip(&self.mean).map(|(value, mean)| value - mean);
        for (products, one) in self.products.chunks_exact_mut(row.len()).zip(deviations()) {
            let weight = one * (1.0 - share);
            products.iter_mut().zip(deviations()).for_each(|(sum, other)| *sum += weight * other);
        }
        self.mean.iter_mut().zip(row).for_each(|(mean, value)| *mean += share * (value - *mean));
    }

    fn clear(&mut self) {
        self.count = 0;
        self.mean.fill(0.0);
        self.products.fill(0.0);
    }

    /// The principal axes of the covariance in these units, unless it is not finite.
    fn axes(&self, units: &[f64]) -> Option<Eigen> {
        let size = units.len();
        let entry = |(at, product): (usize, &f64)| {
            product / self.count as f64 / units[at / size] / units[at % size]
        };
        let matrix: Vec<f64> = self.products.iter().enumerate().map(entry).collect();
        matrix.iter().all(|entry| entry.is_finite()).then_some(())?;
        symmetric_eigen(&matrix, size).ok()
    }

    /// Whether the eigenvalues of the correlation matrix lie where those of independent coordinates
    /// would: within the Marchenko–Pastur range (1 ± √(size / effective draws))².
    fn is_uncorrelated(&self) -> bool {
        let (size, count) = (self.mean.len(), self.count as f64);
        let squares = self.products.iter().step_by(size + 1);
        let spreads: Vec<f64> = squares.map(|sum| (sum / count).sqrt()).collect();
        let noise = (size as f64 * AUTOCORRELATION_TIME / count).sqrt();
        let range = (1.0 - noise).powi(2) / MARGIN..(1.0 + noise).powi(2) * MARGIN;
        self.axes(&spreads).is_some_and(|axes| axes.values.iter().all(|it| range.contains(it)))
    }
}

/// The stepper that takes a kind of move along each of the directions.
pub(super) struct Directions<M> {
    /// One direction in each row. It is empty while they are the coordinate axes.
    rows: Vec<f64>,
    scales: Vec<Scale>,
    /// Along each direction, since the scatter was cleared.
    travelled: Vec<f64>,
    scatter: Option<Scatter>,
    /// The length of the first window after a turn.
    window: usize,
    /// The length of the present window.
    due: usize,
    is_tuned: bool,
    closing: usize,
    candidate: Vec<f64>,
    statistics: [(&'static str, f64); 1],
    kind: PhantomData<M>,
}

impl<M: LineMove> Directions<M> {
    pub(super) fn new(dimension: usize, scale: f64) -> Self {
        let zeros = |length| vec![0.0; length];
        let scatter = (2..=MOST_ROTATED).contains(&dimension).then(|| Scatter {
            count: 0,
            mean: zeros(dimension),
            products: zeros(dimension * dimension),
        });
        let window = (3 * dimension).max(30);
        Self {
            rows: Vec::new(),
            scales: vec![Scale::new(scale); dimension],
            travelled: zeros(dimension),
            is_tuned: scatter.is_none(),
            scatter,
            window,
            due: window,
            closing: 0,
            candidate: zeros(dimension),
            statistics: [(statistic::ACCEPTANCE, 0.0)],
            kind: PhantomData,
        }
    }

    /// Adds an update to the scatter. At the end of a window it either confirms the directions,
    /// and a longer window follows, or turns them.
    fn learn_directions(&mut self) {
        let Some(scatter) = &mut self.scatter else { return };
        let dimension = self.scales.len();
        scatter.add(&self.travelled);
        let share = 2.0 / (scatter.count + 1) as f64;
        self.scales.iter_mut().for_each(|it| it.mean_log += share * (it.value.ln() - it.mean_log));
        if scatter.count < self.due {
            return;
        }
        // The noise in the latest scales would come out of a turn as correlation.
        let units: Vec<f64> = self.scales.iter().map(|it| it.mean_log.exp() / M::SCALE).collect();
        let axes = (!scatter.is_uncorrelated()).then(|| scatter.axes(&units));
        // One early excursion would swamp all later draws, so no draw is in two windows.
        scatter.clear();
        self.travelled.fill(0.0);
        let (length, enough) = (self.due, (12 * dimension).max(120));
        let Some(axes) = axes else {
            self.is_tuned |= length >= enough;
            self.due = (2 * length).max(enough);
            return;
        };
        self.is_tuned = false;
        self.window += self.window / 10;
        self.due = self.window;
        if let Some(axes) = axes {
            self.turn(axes, &units);
        }
    }

    fn turn(&mut self, Eigen { values, mut vectors }: Eigen, units: &[f64]) {
        let size = units.len();
        vectors.iter_mut().zip(units.iter().cycle()).for_each(|(entry, unit)| *entry *= unit);
        let old = std::mem::replace(&mut self.rows, vectors.clone());
        if !old.is_empty() {
            let square = |elements| Matrix::new(elements, size, size);
            multiply(&mut self.rows, square(&vectors), square(&old));
        }
        // In units of the conditional spreads, no direction has a variance below 1 / size.
        let scale = |variance: &f64| Scale::new(M::SCALE * variance.max(1.0 / size as f64).sqrt());
        self.scales = values.iter().map(scale).collect();
    }
}

impl<M: LineMove> Stepper for Directions<M> {
    fn advance(
        &mut self,
        conditional: &mut Conditional<'_>,
        phase: Phase,
        stream: &mut Stream,
    ) -> Result<(), SampleError> {
        self.closing = if phase == Phase::Closing { self.closing + 1 } else { 0 };
        let (dimension, mut total) = (self.scales.len(), 0.0);
        let mut rows = self.rows.chunks_exact(dimension);
        for (index, (scale, travelled)) in
            self.scales.iter_mut().zip(&mut self.travelled).enumerate()
        {
            let (direction, candidate) = (rows.next().unwrap_or(&[]), &mut self.candidate[..]);
            let line =
                &mut Line { conditional, direction, index, candidate, tried: 0.0, travelled };
            let chance: f64 = stream.random();
            if chance < LEAPS {
                // Overflow so far out says nothing of the posterior. Other moves meet any NaN near it.
                let undefined = line.conditional.density.undefined;
                total += M::take(line, scale.value * REACH.powf(chance / LEAPS), stream);
                line.conditional.density.undefined = undefined;
                continue;
            }
            let acceptance = M::take(line, scale.value, stream);
            total += acceptance;
            if phase != Phase::Frozen {
                scale.learn(acceptance - M::ACCEPTANCE, self.closing);
            }
        }
        self.statistics[0].1 = total / dimension as f64;
        if phase == Phase::Learning {
            self.learn_directions();
        }
        Ok(())
    }

    saves_fields!(rows, scales, travelled, scatter, window, due, is_tuned, closing);

    fn is_tuned(&self) -> bool {
        self.is_tuned
    }

    fn statistics(&self) -> &[(&'static str, f64)] {
        if M::IS_REPORTED { &self.statistics } else { &[] }
    }
}
