//! The evidence lower bound of a Gaussian on fixed draws, and its maximisation.

use flujo_core::Stream;
use flujo_linalg::{Matrix, thin_qr};
use rand::RngExt;
use rand_distr::StandardNormal;
use rayon::prelude::*;

use super::gaussian::Gaussian;
use super::peak::climb;
use super::problem::Problem;
use super::survey::Survey;
use crate::algebra::{along, diagonal_matrix, dot, product};
use crate::probe::Probe;

/// For one set of draws, L-BFGS starts this many times at most, each from new coordinates.
const MOST_ROUNDS: usize = 8;
const EVALUATIONS_IN_A_ROUND: usize = 100;
/// The multiplications that placing the draws may take in all. Only a large full-rank fit gets near.
const MOST_WORK: f64 = 1e11;

/// Normal rows and their negatives, with variances of exactly one and, if there are rows enough,
/// covariances of exactly zero. The ELBO of a Gaussian posterior then has no error at all.
pub(super) fn balanced_normals(pairs: usize, size: usize, stream: &mut Stream) -> Vec<f64> {
    let mut rows: Vec<f64> = (0..pairs * size).map(|_| stream.sample(StandardNormal)).collect();
    let mut signs = vec![1.0; size];
    if pairs > size {
        let qr = thin_qr(Matrix::new(&rows, pairs, size));
        (rows, signs) = (qr.q, qr.r.iter().step_by(size + 1).map(|pivot| pivot.signum()).collect());
    }
    for (column, sign) in signs.iter().enumerate() {
        let square: f64 = rows[column..].iter().step_by(size).map(|z| z * z).sum();
        let factor = sign * (pairs as f64 / square).sqrt();
        rows[column..].iter_mut().step_by(size).for_each(|z| *z *= factor);
    }
    rows.chunks(size).flat_map(|row| row.iter().copied().chain(row.iter().map(|z| -z))).collect()
}

pub(super) struct State {
    pub(super) gaussian: Gaussian,
    /// The Laplace approximation, if the search began at one: it scales the steps of the mean,
    /// which independent coordinates cannot where the posterior is a narrow ridge.
    guide: Option<Gaussian>,
    pub(super) elbo: f64,
}

/// The ELBO of fixed draws.
pub(super) struct Objective<'p> {
    probes: Vec<Probe<'p>>,
    size: usize,
    is_full_rank: bool,
    pub(super) normals: Vec<f64>,
    /// What is left of [`MOST_WORK`].
    work: f64,
}

impl<'p> Objective<'p> {
    pub(super) fn new(problem: &'p Problem<'p>, is_full_rank: bool, normals: Vec<f64>) -> Self {
        let probes = (0..rayon::current_num_threads().min(8)).map(|_| problem.probe()).collect();
        Self { probes, size: problem.dimension(), is_full_rank, normals, work: MOST_WORK }
    }

    pub(super) fn free_numbers(&self) -> usize {
        self.size + if self.is_full_rank { self.size * (self.size + 1) / 2 } else { self.size }
    }

    /// The best of the Laplace approximation and some round Gaussians, which are for a posterior
    /// whose mode is untypical or missing.
    pub(super) fn begin(&mut self, survey: &Survey) -> Option<State> {
        let laplace = survey.main_peak().and_then(|peak| {
            let guide = Gaussian::dense(peak.spot.position.clone(), &peak.axes.as_ref()?.rows);
            let scales =
                guide.precisions().iter().map(|precision| precision.sqrt().recip()).collect();
            let independent = Gaussian::diagonal(guide.mean().to_vec(), scales);
            Some(if self.is_full_rank { (guide, None) } else { (independent, Some(guide)) })
        });
        let mut best = None;
        let mut consider = |gaussian: Gaussian, guide| {
            let (elbo, highest) =
                (self.value(&gaussian), best.as_ref().map(|best: &State| best.elbo));
            if elbo > highest.unwrap_or(f64::NEG_INFINITY) {
                best = Some(State { gaussian, guide, elbo });
            }
            elbo
        };
        if let Some((gaussian, guide)) = laplace {
            consider(gaussian, guide);
        }
        let (peak, start) = (&survey.peaks[0].spot.position, &survey.starts[0].position);
        for centre in [peak, start, &vec![0.0; peak.len()]] {
            let mut last = f64::NEG_INFINITY;
            for scale in [0.5, 0.05, 5e-3, 5e-5] {
                let elbo =
                    consider(Gaussian::diagonal(centre.clone(), vec![scale; peak.len()]), None);
                if elbo < last {
                    break;
                }
                last = elbo;
            }
        }
        let mut state = best?;
        if self.is_full_rank {
            state.gaussian =
                Gaussian::dense(state.gaussian.mean().to_vec(), &state.gaussian.axes());
        }
        Some(state)
    }

    /// The mean log density at the positions, whose gradients replace them.
    fn evaluate(&mut self, positions: &mut [f64]) -> f64 {
        let (size, count) = (self.size, positions.len() / self.size);
        let (share, mut values) = (count.div_ceil(self.probes.len()), vec![0.0; count]);
        let parts = positions.par_chunks_mut(share * size).zip(values.par_chunks_mut(share));
        parts.zip(&mut self.probes).for_each(|((rows, values), probe)| {
            let mut gradient = vec![0.0; size];
            for (row, value) in rows.chunks_mut(size).zip(values) {
                *value = probe.gradient(row, &mut gradient);
                row.copy_from_slice(&gradient);
            }
        });
        values.iter().sum::<f64>() / count as f64
    }

    pub(super) fn value(&mut self, gaussian: &Gaussian) -> f64 {
        self.evaluate(&mut gaussian.place(&self.normals)) + gaussian.entropy()
    }

    /// Raises the ELBO until a round gains little beside what is `allowed`, and says if that came.
    pub(super) fn maximise(
        &mut self,
        state: &mut State,
        allowed: f64,
        history: &mut Vec<f64>,
    ) -> bool {
        let origin = vec![0.0; self.free_numbers()];
        let tolerance = (0.1 * allowed / origin.len() as f64).sqrt();
        for round in 0..MOST_ROUNDS {
            let (mut first, mut highest) = (None, f64::NEG_INFINITY);
            let cost = (self.normals.len() * if self.is_full_rank { self.size } else { 1 }) as f64;
            let evaluations = EVALUATIONS_IN_A_ROUND.min((self.work / cost) as usize);
            if evaluations < 10 {
                break;
            }
            let surface = &mut |change: &[f64], gradient: &mut [f64]| {
                self.work -= cost;
                let elbo = self.gradient(state, change, gradient);
                if elbo > highest {
                    history.extend((first.is_some() || round == 0).then_some(elbo));
                    highest = elbo;
                }
                elbo - *first.get_or_insert(elbo)
            };
            let Some(end) = climb(surface, &origin, tolerance, evaluations) else {
                break;
            };
            let gaussian = self.changed(state, &end.position);
            if !gaussian.is_finite() {
                break;
            }
            (state.gaussian, state.elbo) = (gaussian, first.unwrap_or(0.0) + end.value);
            if end.value <= 0.2 * allowed || end.value <= 1.0 && end.is_level(tolerance) {
                return true;
            }
        }
        false
    }

    /// A change is a step of the mean, the logarithms of a stretch of each axis and, for full rank,
    /// the rest of an upper triangle T. The factor A becomes T A.
    fn changed(&self, state: &State, change: &[f64]) -> Gaussian {
        let (mean, stretches) =
            (self.changed_mean(state, change), &change[self.size..][..self.size]);
        if self.is_full_rank {
            return Gaussian::dense(mean, &state.gaussian.spread(&self.triangle(change)));
        }
        let scales = state.gaussian.sd().into_iter().zip(stretches).map(|(sd, log)| sd * log.exp());
        Gaussian::diagonal(mean, scales.collect())
    }

    fn changed_mean(&self, state: &State, change: &[f64]) -> Vec<f64> {
        let step = state.guide.as_ref().unwrap_or(&state.gaussian).spread(&change[..self.size]);
        along(state.gaussian.mean(), &step, 1.0)
    }

    fn triangle(&self, change: &[f64]) -> Vec<f64> {
        let size = self.size;
        let stretches: Vec<_> = change[size..][..size].iter().map(|log| log.exp()).collect();
        let mut triangle = diagonal_matrix(&stretches);
        above_diagonal(size).zip(&change[2 * size..]).for_each(|(at, &value)| triangle[at] = value);
        triangle
    }

    /// The ELBO after a change, and its gradient.
    fn gradient(&mut self, state: &State, change: &[f64], gradient: &mut [f64]) -> f64 {
        let (size, count) = (self.size, self.normals.len() / self.size);
        let (mean, log_stretches) = (self.changed_mean(state, change), &change[size..][..size]);
        let stretches: Vec<_> = log_stretches.iter().map(|log| log.exp()).collect();
        let mut rows = match self.is_full_rank {
            true => {
                let axes = state.gaussian.spread(&self.triangle(change));
                product(Matrix::new(&self.normals, count, size), Matrix::new(&axes, size, size))
            }
            false => {
                let scales = state.gaussian.spread(&stretches);
                self.normals.iter().zip(scales.iter().cycle()).map(|(z, scale)| z * scale).collect()
            }
        };
        rows.iter_mut().zip(mean.iter().cycle()).for_each(|(x, mean)| *x += mean);
        let elbo =
            self.evaluate(&mut rows) + state.gaussian.entropy() + log_stretches.iter().sum::<f64>();

        let shares = vec![(count as f64).recip(); count];
        let average =
            |rows: &[f64]| product(Matrix::new(&shares, 1, count), Matrix::new(rows, count, size));
        let (for_mean, rest) = gradient.split_at_mut(size);
        let (for_stretches, for_triangle) = rest.split_at_mut(size);
        for_mean.copy_from_slice(
            &state.guide.as_ref().unwrap_or(&state.gaussian).pull_back(&average(&rows)),
        );
        let moments = if self.is_full_rank {
            let normals = Matrix::new(&self.normals, count, size).transposed();
            let mut moments =
                state.gaussian.pull_back(&product(normals, Matrix::new(&rows, count, size)));
            moments.iter_mut().for_each(|sum| *sum /= count as f64);
            above_diagonal(size).zip(for_triangle).for_each(|(at, slope)| *slope = moments[at]);
            moments.into_iter().step_by(size + 1).collect()
        } else {
            rows.iter_mut().zip(&self.normals).for_each(|(slope, z)| *slope *= z);
            state.gaussian.pull_back(&average(&rows))
        };
        for ((slope, moment), stretch) in for_stretches.iter_mut().zip(moments).zip(stretches) {
            *slope = moment * stretch + 1.0;
        }
        if dot(gradient, gradient).is_finite() { elbo } else { f64::NAN }
    }
}

/// The places above the diagonal of a square matrix.
fn above_diagonal(size: usize) -> impl Iterator<Item = usize> {
    (0..size).flat_map(move |row| (row + 1..size).map(move |column| row * size + column))
}
