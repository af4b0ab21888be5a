//! The metric that minimises the Fisher divergence from a standard normal.
//!
//! With Cₓ and C_g the covariances of draws and of their gradients, the best inverse mass Σ solves
//! Σ C_g Σ = Cₓ. For a normal posterior that is its covariance exactly, from any draws that span
//! the space, whether or not they have converged.

use flujo_linalg::Matrix;

use super::spectrum::Spectrum;
use super::{Direction, Metric, MetricKind};
use crate::algebra::product;

/// A scale grows at most this far past both its old value and the spread of the draws.
const GROWTH: f64 = 30.0;
/// Up to this dimension a dense metric costs little beside a gradient.
const SMALL: usize = 64;
/// The most directions that are looked at.
const MOST_DIRECTIONS: usize = 256;
/// A leapfrog step under a diagonal metric is taken to cost as much as this many directions.
const STEP_COST: f64 = 16.0;
/// A posterior whose misfit is below this counts as normal. A regression of a few hundred rows is.
const NEAR_NORMAL: f64 = 0.005;
/// The same for a single direction, such as the logarithm of a scale that the data keep from zero.
const NEAR_NORMAL_DIRECTION: f64 = 0.08;
/// A direction that is left within this factor of the right width counts as fitted.
const FITTED: f64 = 1.5;
/// How often the scales are fitted again, given directions that do not span the space.
const REFITS: usize = 2;

/// Draws and their gradients, one in each row, less the means of their chains.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sample {
    pub positions: Vec<f64>,
    pub gradients: Vec<f64>,
    /// How many of the draws differ from the one before: the rank that the rows can have.
    pub moves: usize,
}

impl Sample {
    /// Changes to coordinates in units of `scale`.
    fn rescale(&mut self, scale: &[f64]) {
        let rows = self.positions.chunks_exact_mut(scale.len());
        for (position, gradient) in rows.zip(self.gradients.chunks_exact_mut(scale.len())) {
            for ((position, gradient), scale) in position.iter_mut().zip(gradient).zip(scale) {
                *position /= scale;
                *gradient *= scale;
            }
        }
    }

    /// The sample in coordinates where each direction is in units of its stretch.
    fn whitened(&self, dimension: usize, directions: &[Direction]) -> Self {
        let (rows, rank) = (self.positions.len() / dimension, directions.len());
        let units: Vec<f64> = directions.iter().flat_map(|it| &it.unit).copied().collect();
        let units = Matrix::new(&units, rank, dimension);
        let stretched = |matrix: &[f64], power: i32| {
            let mut along = product(Matrix::new(matrix, rows, dimension), units.transposed());
            for (part, direction) in along.iter_mut().zip(directions.iter().cycle()) {
                *part *= direction.stretch.powi(power) - 1.0;
            }
            let mut result = product(Matrix::new(&along, rows, rank), units);
            result.iter_mut().zip(matrix).for_each(|(change, old)| *change += old);
            result
        };
        let (positions, gradients) =
            (stretched(&self.positions, -1), stretched(&self.gradients, 1));
        Self { positions, gradients, moves: self.moves }
    }
}

/// Estimates a metric from draws made under `previous`, with trajectories of `steps` steps.
///
/// Where the sample says nothing about a coordinate, it keeps its previous scale.
pub(crate) fn estimate(
    mut sample: Sample,
    previous: &Metric,
    steps: usize,
    kind: MetricKind,
) -> Metric {
    let mut scale = diagonal(&sample, previous.scale());
    let (dimension, plain) = (scale.len(), Metric::new(&scale, &[]));
    // The search costs rows × dimension × size, so this keeps it in step with the sampling.
    let affordable = match dimension {
        ..=SMALL => dimension,
        _ => (2 * steps.max(previous.rank())).clamp(SMALL / 2, MOST_DIRECTIONS),
    };
    let size = affordable.min(dimension).min(3 * sample.moves / 4);
    if kind == MetricKind::Diagonal || dimension == 1 || size == 0 {
        return plain;
    }
    sample.rescale(&scale);
    let mut refits = if size < dimension { REFITS } else { 0 };
    let (mut metric, mut misfit, mut has_exception) = (plain, f64::INFINITY, true);
    while let Some(spectrum) = Spectrum::new(&sample, dimension, size) {
        let rest = spectrum.rest;
        // Each direction that is fitted takes up one of the draws.
        misfit = spectrum.misfit * sample.moves as f64 / (sample.moves - size) as f64;
        // The worst direction is partly one draw's own, with the misfit of all its coordinates.
        let noise = (3.0 * misfit * dimension as f64 / sample.moves as f64).min(0.5);
        let is_skewed = spectrum.worst_misfit > NEAR_NORMAL_DIRECTION + noise;
        let is_off = |it: &&Direction| !(rest / FITTED..rest * FITTED).contains(&it.stretch);
        let off = spectrum.directions.iter().filter(is_off).count();
        let directions = choose(spectrum, dimension, sample.moves, kind);
        has_exception = is_skewed || directions.len() < off;
        if directions.is_empty() {
            break;
        }
        let scaled: Vec<f64> = scale.iter().map(|scale| scale * rest).collect();
        metric = Metric::new(&scaled, &directions);
        if refits == 0 {
            break;
        }
        refits -= 1;
        // A very wide or narrow direction distorts the scale of every coordinate that it touches,
        // which in turn blurs the direction.
        let factors = diagonal(&sample.whitened(dimension, &directions), &vec![1.0; dimension]);
        sample.rescale(&factors);
        scale.iter_mut().zip(factors).for_each(|(scale, factor)| *scale *= factor);
    }
    metric.is_near_normal = misfit < NEAR_NORMAL;
    metric.is_normal_throughout = metric.is_near_normal && !has_exception && dimension > SMALL;
    metric
}

/// σ = (Var x / Var ∇)^¼ for each coordinate.
fn diagonal(sample: &Sample, previous: &[f64]) -> Vec<f64> {
    let dimension = previous.len();
    let rows = (sample.positions.len() / dimension) as f64;
    let spreads = |matrix: &[f64]| {
        let mut squares = vec![0.0; dimension];
        for row in matrix.chunks_exact(dimension) {
            squares.iter_mut().zip(row).for_each(|(sum, value)| *sum += value * value);
        }
        squares.into_iter().map(|sum| (sum / rows).sqrt())
    };
    let scale = |((spread, slope), &previous): ((f64, f64), &f64)| {
        let scale = match slope {
            // The density is flat or exponential here, and only the draws show a scale.
            0.0 if spread > 0.0 => spread,
            _ => (spread / slope).sqrt(),
        };
        if scale.is_normal() { scale.min(GROWTH * spread.max(previous)) } else { previous }
    };
    spreads(&sample.positions).zip(spreads(&sample.gradients)).zip(previous).map(scale).collect()
}

/// The directions to keep, with their stretches relative to that of the rest.
fn choose(spectrum: Spectrum, dimension: usize, moves: usize, kind: MetricKind) -> Vec<Direction> {
    let Spectrum { mut directions, rest, misfit, .. } = spectrum;
    let degrees_of_freedom = (moves - directions.len()) as f64;
    directions.iter_mut().for_each(|direction| direction.stretch /= rest);
    // |ln λ| for the variance λ along a direction.
    let excess = |direction: &Direction| 2.0 * direction.stretch.ln().abs();
    directions.sort_by(|one, other| excess(other).total_cmp(&excess(one)));
    let above = |threshold: f64| directions.partition_point(|it| excess(it) > threshold);

    let rank = if kind == MetricKind::LowRank {
        above(2_f64.ln())
    } else {
        // Each entry of ln Σ has a sampling error of about √(misfit / n), which spreads its
        // eigenvalues over ±2 √(dimension × misfit / n).
        let noise = (2.5 * (dimension as f64 * misfit / degrees_of_freedom).sqrt()).max(0.2);
        // Leaving the diagonal form has a cost of its own, so one direction must stand well out.
        let credible = if above(noise + 0.4) > 0 { above(noise) } else { 0 };
        match dimension {
            ..=SMALL => credible,
            _ => cheapest_rank(&directions, credible, dimension),
        }
    };
    directions.truncate(rank);
    directions
}

/// How many of the directions, up to `most`, to correct for the least predicted work in a draw.
///
/// A trajectory must cross the widest direction left, in steps that shrink as (Σ s⁻⁴)^−¼.
fn cheapest_rank(directions: &[Direction], most: usize, dimension: usize) -> usize {
    let work = |rank: usize| {
        let left = directions[rank..].iter().map(|direction| direction.stretch);
        let widest = left.clone().fold(1.0, f64::max);
        let stiffness = (dimension - left.len()) as f64 + left.map(|s| s.powi(-4)).sum::<f64>();
        let applied = rank.min(dimension / 2);
        widest * stiffness.powf(0.25) * (STEP_COST + applied as f64)
    };
    (0..=most).min_by(|&one, &other| work(one).total_cmp(&work(other))).unwrap_or(0)
}
