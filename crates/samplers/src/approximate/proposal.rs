//! Draws around an approximation, with their importance ratios.
//!
//! A Gaussian's tails are lighter than nearly any posterior's, which gives its weights no variance
//! even where it fits well. So one draw in five comes from a Student t of the same shape, and all
//! are weighted by the mixture of the two (Hesterberg's defensive importance sampling).

use flujo_core::Stream;
use flujo_diagnostics::Weights;
use flujo_linalg::{Matrix, symmetric_eigen};
use flujo_math::Real;
use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};
use rayon::prelude::*;

use super::gaussian::{Gaussian, HALF_LN_TAU};
use super::problem::{Probe, Problem, Use};
use super::{dot, product};

/// One draw in this many is wide.
pub(super) const WIDE_EVERY: usize = 5;
/// The squared scale of the Student t, which has four degrees of freedom.
const WIDE_VARIANCE: f64 = 1.5;
/// The draws that share a stream.
const BATCH: usize = 250;

/// Positions from a proposal.
#[derive(Clone, Default)]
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
    pub fn weigh(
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

    pub fn join(parts: Vec<Self>) -> Self {
        let join =
            |field: fn(&Self) -> &[f64]| parts.iter().map(field).collect::<Vec<_>>().concat();
        Self {
            positions: join(|part| &part.positions),
            log_densities: join(|part| &part.log_densities),
            log_ratios: join(|part| &part.log_ratios),
            own_log_weights: join(|part| &part.own_log_weights),
            undefined: parts.iter().map(|part| part.undefined).sum(),
        }
    }

    pub fn rows(&self) -> std::slice::Chunks<'_, f64> {
        self.positions.chunks(self.positions.len() / self.log_ratios.len())
    }
}

/// The mixture of a standard normal and its wide companion.
pub(super) struct Standard {
    size: usize,
    /// For the normal and the t: the log of its share times its density at zero.
    log_peaks: [f64; 2],
}

impl Standard {
    pub fn new(size: usize) -> Self {
        let (half, wide) = (0.5 * size as f64, (WIDE_EVERY as f64).recip());
        let normal = -2.0 * half * HALF_LN_TAU;
        let student = normal + Real::ln_gamma(2.0 + half) - half * (2.0 * WIDE_VARIANCE).ln();
        Self { size, log_peaks: [normal + (1.0 - wide).ln(), student + wide.ln()] }
    }

    /// `count` rows, and for each the log of 1 if it is normal and of 0 if it is wide.
    pub fn draw(&self, count: usize, stream: &mut Stream) -> (Vec<f64>, Vec<f64>) {
        let mut rows: Vec<f64> =
            (0..count * self.size).map(|_| stream.sample(StandardNormal)).collect();
        let mut own_log_weights = vec![0.0; count];
        for index in (stream.random_range(0..WIDE_EVERY)..count).step_by(WIDE_EVERY) {
            let gamma = stream.sample::<f64, _>(Exp1) + stream.sample::<f64, _>(Exp1);
            let widening = (2.0 * WIDE_VARIANCE / gamma).sqrt();
            rows[index * self.size..][..self.size].iter_mut().for_each(|z| *z *= widening);
            own_log_weights[index] = f64::NEG_INFINITY;
        }
        (rows, own_log_weights)
    }

    pub fn log_density(&self, row: &[f64]) -> f64 {
        let (square, power) = (dot(row, row), 2.0 + 0.5 * self.size as f64);
        let student = self.log_peaks[1] - power * (1.0 + square / (4.0 * WIDE_VARIANCE)).ln();
        Real::ln_add_exp(self.log_peaks[0] - 0.5 * square, student)
    }
}

/// Gaussians, with shares that sum to one.
pub(super) struct Proposal(pub Vec<(f64, Gaussian)>);

impl Proposal {
    /// Each `round` has its own streams.
    pub fn sample(&self, problem: &Problem<'_>, count: usize, round: u64) -> Sample {
        let (standard, batches) = (Standard::new(problem.dimension()), count.div_ceil(BATCH));
        problem.progress.expect(batches as u64);
        let batch = |probe: &mut Probe<'_>, index: usize| {
            let stream = &mut problem.stream(Use::Proposals, round << 48 | index as u64);
            let (normals, own_log_weights) = standard.draw(BATCH, stream);
            let positions = self.place(&normals, stream.random());
            let mut log_proposals = vec![f64::NEG_INFINITY; BATCH];
            for (share, gaussian) in &self.0 {
                let (offset, whitened) =
                    (share.ln() - gaussian.log_volume(), gaussian.whiten(&positions));
                for (total, row) in log_proposals.iter_mut().zip(whitened.chunks(standard.size)) {
                    let term = offset + standard.log_density(row);
                    *total = if total.is_finite() { Real::ln_add_exp(*total, term) } else { term };
                }
            }
            problem.progress.advance(1);
            Sample::weigh(probe, positions, &log_proposals, own_log_weights)
        };
        Sample::join((0..batches).into_par_iter().map_init(|| problem.probe(), batch).collect())
    }

    /// Gives each Gaussian its share of a batch, rounded at random by `offset` in [0, 1).
    fn place(&self, normals: &[f64], offset: f64) -> Vec<f64> {
        let (size, mut positions, mut covered) = (normals.len() / BATCH, Vec::new(), 0.0);
        for (index, (share, gaussian)) in self.0.iter().enumerate() {
            covered += share;
            let rows = if index + 1 == self.0.len() {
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
    pub fn matched(&self, sample: &Sample, weights: &Weights) -> Option<Self> {
        let (_, main) = self.0.iter().max_by(|one, other| one.0.total_cmp(&other.0))?;
        let (size, count) = (main.mean().len(), sample.log_ratios.len());
        let mut rows = main.whiten(&sample.positions);
        let mut mean =
            product(Matrix::new(weights.values(), 1, count), Matrix::new(&rows, count, size));
        for (row, weight) in rows.chunks_mut(size).zip(weights.values()) {
            let root = weight.sqrt();
            row.iter_mut().zip(&mean).for_each(|(z, mean)| *z = (*z - mean) * root);
        }
        let rows = Matrix::new(&rows, count, size);
        let mut eigen = symmetric_eigen(&product(rows.transposed(), rows), size).ok()?;

        // Noise alone spreads the sds over 1 ± √(size / draws), by the Marchenko–Pastur law.
        let noise = (size as f64 / weights.ess()).sqrt();
        for (vector, variance) in eigen.vectors.chunks_mut(size).zip(&eigen.values) {
            let sd = variance.max(0.0).sqrt();
            let stretch = if (sd - 1.0).abs() > noise {
                (sd + 0.5 * noise * f64::from(sd < 1.0)).max(0.5)
            } else {
                1.0
            };
            vector.iter_mut().for_each(|element| *element *= stretch);
        }
        let trust = (1.0 - noise * noise / dot(&mean, &mean)).max(0.0);
        mean.iter_mut().for_each(|mean| *mean *= trust);
        let matched = Gaussian::dense(main.place(&mean), &main.spread(&eigen.vectors));
        matched.is_finite().then(|| Self(vec![(1.0, matched)]))
    }
}
