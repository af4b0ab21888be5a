//! Draws around an approximation, with their importance ratios.
//!
//! A Gaussian's tails are lighter than nearly any posterior's, which gives its weights no variance
//! even where it fits well. So one draw in five comes from a Student t of the same shape, and all
//! are weighted by the mixture of the two (Hesterberg's defensive importance sampling).

use std::borrow::Borrow;

use flujo_core::Stream;
use flujo_linalg::{Matrix, symmetric_eigen};
use flujo_math::{Block, Real};
use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};
use rayon::prelude::*;

use super::gaussian::{Gaussian, HALF_LN_TAU};
use super::problem::{Problem, Use};
use crate::algebra::{dot, product};
use crate::probe::Probe;

/// One draw in this many is wide. After a first sample has fallen short, one in two is.
pub(super) const WIDE_EVERY: usize = 5;
/// The draws that share a stream.
const BATCH: usize = 250;

/// Positions from a proposal.
pub(super) struct Sample {
    /// Row by row.
    pub positions: Vec<f64>,
    pub log_densities: Vec<f64>,
    /// The log weights that turn them into draws from the target.
    pub log_ratios: Vec<f64>,
    /// The log weights that turn them into draws from the approximation itself.
    pub own_log_weights: Vec<f64>,
    /// At how many of the approximation's own draws the target was NaN.
    pub undefined: usize,
}

impl Sample {
    /// Evaluates positions that were drawn with these log densities.
    pub(super) fn weigh(
        probe: &mut Probe<'_>,
        positions: Vec<f64>,
        log_proposals: &[f64],
        own_log_weights: Vec<f64>,
    ) -> Self {
        let rows = positions.chunks(positions.len() / log_proposals.len());
        let log_densities: Vec<_> = rows.map(|position| probe.value(position)).collect();
        let ratios =
            log_densities.iter().zip(log_proposals).map(|(target, proposal)| target - proposal);
        let log_ratios =
            ratios.map(|ratio| if ratio.is_finite() { ratio } else { f64::NEG_INFINITY });
        let own = log_densities.iter().zip(&own_log_weights);
        let undefined = own.filter(|(value, weight)| value.is_nan() && weight.is_finite()).count();
        Self {
            positions,
            log_ratios: log_ratios.collect(),
            log_densities,
            own_log_weights,
            undefined,
        }
    }

    pub(super) fn join(parts: &[impl Borrow<Self>]) -> Self {
        let join = |field: fn(&Self) -> &[f64]| {
            parts.iter().map(|part| field(part.borrow())).collect::<Vec<_>>().concat()
        };
        Self {
            positions: join(|part| &part.positions),
            log_densities: join(|part| &part.log_densities),
            log_ratios: join(|part| &part.log_ratios),
            own_log_weights: join(|part| &part.own_log_weights),
            undefined: parts.iter().map(|part| part.borrow().undefined).sum(),
        }
    }

    /// The mean and the sd of each coordinate, under weights that sum to one.
    pub(super) fn moments(&self, weights: &[f64]) -> [Vec<f64>; 2] {
        let rows = || self.rows().zip(weights).filter(|(_, weight)| **weight > 0.0);
        let [mut means, mut sds] =
            [(); 2].map(|()| vec![0.0; self.positions.len() / weights.len()]);
        for (row, weight) in rows() {
            means.iter_mut().zip(row).for_each(|(mean, x)| *mean += weight * x);
        }
        for (row, weight) in rows() {
            let terms = sds.iter_mut().zip(row).zip(&means);
            terms.for_each(|((variance, x), mean)| *variance += weight * (x - mean).powi(2));
        }
        sds.iter_mut().for_each(|variance| *variance = variance.sqrt());
        [means, sds]
    }

    pub(super) fn rows(&self) -> std::slice::Chunks<'_, f64> {
        self.positions.chunks(self.positions.len() / self.log_ratios.len())
    }
}

/// The mixture of a standard normal and a Student t with four degrees of freedom.
pub(super) struct Standard {
    size: usize,
    wide_every: usize,
    /// The t's squared scale. In many dimensions, much more than 1 would waste its draws.
    variance: f64,
    /// For the normal and the t: the log of its share times its density at zero.
    log_peaks: [f64; 2],
}

impl Standard {
    pub(super) fn new(size: usize, wide_every: usize) -> Self {
        let (half, wide) = (0.5 * size as f64, (wide_every as f64).recip());
        let (normal, variance) = (-2.0 * half * HALF_LN_TAU, 1.0 + 2.0 / half.max(1.0));
        let student = normal + Real::ln_gamma(2.0 + half) - half * (2.0 * variance).ln();
        let log_peaks = [normal + (1.0 - wide).ln(), student + wide.ln()];
        Self { size, wide_every, variance, log_peaks }
    }

    /// `count` rows, and for each the log of 1 if it is normal and of 0 if it is wide.
    pub(super) fn draw(&self, count: usize, stream: &mut Stream) -> (Vec<f64>, Vec<f64>) {
        let mut rows: Vec<f64> =
            (0..count * self.size).map(|_| stream.sample(StandardNormal)).collect();
        let mut own_log_weights = vec![0.0; count];
        for index in (stream.random_range(0..self.wide_every)..count).step_by(self.wide_every) {
            let gamma = stream.sample::<f64, _>(Exp1) + stream.sample::<f64, _>(Exp1);
            let widening = (2.0 * self.variance / gamma).sqrt();
            rows[index * self.size..][..self.size].iter_mut().for_each(|z| *z *= widening);
            own_log_weights[index] = f64::NEG_INFINITY;
        }
        (rows, own_log_weights)
    }

    /// The log density of each row, plus `offset`.
    pub(super) fn log_densities(&self, rows: &[f64], offset: f64) -> Vec<f64> {
        let squares: Vec<_> = rows.chunks(self.size).map(|row| dot(row, row)).collect();
        let ([normal, student], power) = (self.log_peaks, 2.0 + 0.5 * self.size as f64);
        let mut values = vec![0.0; squares.len()];
        Block::map([&squares], &mut values, |[square]| {
            let student = (square * (0.25 / self.variance) + 1.0).ln() * -power + student;
            (square * -0.5 + normal).ln_add_exp(student) + offset
        });
        values
    }
}

/// A mixture of Gaussians, each with its wide companion.
pub(super) struct Proposal {
    /// With shares that sum to one.
    gaussians: Vec<(f64, Gaussian)>,
    wide_every: usize,
}

impl Proposal {
    pub(super) fn new(gaussians: Vec<(f64, Gaussian)>) -> Self {
        Self { gaussians, wide_every: WIDE_EVERY }
    }

    /// Each `round` has its own streams.
    pub(super) fn sample(&self, problem: &Problem<'_>, count: usize, round: u64) -> Sample {
        let (standard, batches) =
            (Standard::new(problem.dimension(), self.wide_every), count.div_ceil(BATCH));
        problem.progress.expect(batches as u64);
        let batch = |probe: &mut Probe<'_>, index: usize| {
            let stream = &mut problem.stream(Use::Proposals, round << 48 | index as u64);
            let (normals, own_log_weights) = standard.draw(BATCH, stream);
            let positions = self.place(&normals, stream.random());
            let terms = self.gaussians.iter().map(|(share, gaussian)| {
                standard
                    .log_densities(&gaussian.whiten(&positions), share.ln() - gaussian.log_volume())
            });
            let log_proposals = terms.reduce(|one, other| {
                let mut sum = vec![0.0; BATCH];
                Block::map([&one, &other], &mut sum, |[one, other]| one.ln_add_exp(other));
                sum
            });
            let log_proposals = log_proposals.expect("a proposal has a Gaussian");
            problem.progress.advance(1);
            Sample::weigh(probe, positions, &log_proposals, own_log_weights)
        };
        let parts: Vec<_> =
            (0..batches).into_par_iter().map_init(|| problem.probe(), batch).collect();
        Sample::join(&parts)
    }

    /// Gives each Gaussian its share of a batch, rounded at random by `offset` in [0, 1).
    fn place(&self, normals: &[f64], offset: f64) -> Vec<f64> {
        let (size, mut positions, mut covered) = (normals.len() / BATCH, Vec::new(), 0.0);
        for (index, (share, gaussian)) in self.gaussians.iter().enumerate() {
            covered += share;
            let rows = if index + 1 == self.gaussians.len() {
                BATCH
            } else {
                (covered * BATCH as f64 + offset) as usize
            };
            positions.extend(gaussian.place(&normals[positions.len()..rows.min(BATCH) * size]));
        }
        positions
    }

    /// The largest Gaussian, moved to the weighted mean of a sample and stretched to its covariance
    /// as far as they stand out from their noise.
    pub(super) fn matched(&self, sample: &Sample) -> Option<Self> {
        let (_, main) = self.gaussians.iter().max_by(|one, other| one.0.total_cmp(&other.0))?;
        let (size, count) = (main.mean().len(), sample.log_ratios.len());
        // A few heavy draws would each look like a direction, so the heaviest are levelled.
        let mut ratios = sample.log_ratios.clone();
        let cap = *ratios.select_nth_unstable_by(count - 2 * size, f64::total_cmp).1;
        let cap = Some(cap).filter(|cap| cap.is_finite())?;
        let level = |ratio: &f64| (ratio - cap).min(0.0).exp();
        let mut weights: Vec<_> = sample.log_ratios.iter().map(level).collect();
        let total: f64 = weights.iter().sum();
        weights.iter_mut().for_each(|weight| *weight /= total);

        let mut rows = main.whiten(&sample.positions);
        let mut mean = product(Matrix::new(&weights, 1, count), Matrix::new(&rows, count, size));
        for (row, weight) in rows.chunks_mut(size).zip(&weights) {
            let root = weight.sqrt();
            row.iter_mut().zip(&mean).for_each(|(z, mean)| *z = (*z - mean) * root);
        }
        let rows = Matrix::new(&rows, count, size);
        let mut eigen = symmetric_eigen(&product(rows.transposed(), rows), size).ok()?;

        // Noise alone spreads the sds over 1 ± √(size / draws), by the Marchenko–Pastur law.
        let noise = (size as f64 * dot(&weights, &weights)).sqrt();
        for (vector, variance) in eigen.vectors.chunks_mut(size).zip(&eigen.values) {
            // Too narrow a proposal does far more harm than too wide a one.
            let stretch = match variance.max(0.0).sqrt() {
                sd if sd > 1.0 + 1.2 * noise => sd,
                sd if sd < 1.0 - 1.2 * noise => (sd + 0.5 * noise).max(0.5),
                _ => 1.0,
            };
            vector.iter_mut().for_each(|element| *element *= stretch);
        }
        let trust = (1.0 - noise * noise / dot(&mean, &mean)).max(0.0);
        mean.iter_mut().for_each(|mean| *mean *= trust);
        let matched = Gaussian::dense(main.place(&mean), &main.spread(&eigen.vectors));
        matched.is_finite().then(|| Self { gaussians: vec![(1.0, matched)], wide_every: 2 })
    }
}
