//! Hyperparameters by maximum marginal likelihood.

use flujo_core::{Purpose, Seed, Stream};
use flujo_linalg::{Matrix, PaddedFactor, solve_lower, solve_lower_transposed, thin_qr};
use flujo_math::{MinimiseError, minimise};
use rand::RngExt;

use super::GaussianProcess;
use super::compiled::{CompiledKernel, CompiledMean};
use super::factor::{Factor, JITTERS};
use crate::hyperparameter::{Domain, Hyperparameter};
use crate::points::{Points, dot, span};
use crate::{Kernel, ProcessError};

/// The relative gradient at which a search stops.
const TOLERANCE: f64 = 1e-5;
/// That at which a search that rounding has stalled still counts as a maximum.
const STALLED: f64 = 1e-2;
const MOST_STARTS: usize = 10_000;

/// Adds ½ tr((ααᵀ − K⁻¹) ∂K), the gradient of the log marginal likelihood, where α = K⁻¹ r.
pub(super) fn add_gradient(
    kernel: &mut CompiledKernel,
    points: &Points,
    (factor, alpha): (&Factor, &[f64]),
    work: &mut Vec<f64>,
    gradient: &mut [f64],
) {
    work.resize(PaddedFactor::inverse_length(alpha.len()), 0.0);
    factor.upper().invert(work);
    for (row, line) in
        work.chunks_mut(PaddedFactor::padded(alpha.len())).take(alpha.len()).enumerate()
    {
        let weights = &mut line[..=row];
        weights.iter_mut().zip(alpha).for_each(|(weight, a)| *weight = alpha[row] * a - *weight);
        weights[row] *= 0.5 * (1.0 + factor.jitter);
        kernel.pull_back(points, row, weights, gradient);
    }
}

pub(super) fn maximise(
    process: &GaussianProcess,
    points: &Points,
    y: &[f64],
) -> Result<GaussianProcess, ProcessError> {
    let starts = process.starts;
    if !(1..=MOST_STARTS).contains(&starts) {
        return Err(ProcessError::input(
            "starts",
            format!("is {starts}, but must be from 1 to {MOST_STARTS}"),
        ));
    }
    let mut search = Search::new(process, points, y)?;
    let (mut best, mut failure) = (None::<(f64, Vec<f64>, Vec<f64>)>, None);
    for index in 0..starts {
        if index > 0 {
            search.scatter(&mut Seed(0).stream(Purpose::Chain, index as u64));
        }
        let origin = vec![0.0; search.free.len() + search.coefficients.len()];
        let found = match minimise(|at, gradient| search.cost(at, gradient), &origin, TOLERANCE) {
            Ok(found) => found,
            Err(MinimiseError::NotConverged(found)) if found.relative_gradient() < STALLED => found,
            Err(error) => {
                failure.get_or_insert(error);
                continue;
            }
        };
        if best.as_ref().is_none_or(|best| found.value < best.0) {
            let (values, coefficients) = search.values(&found.point);
            best = Some((found.value, values, coefficients));
        }
    }
    let Some((_, values, coefficients)) = best else {
        // A covariance that is at fault explains more than a failed search does.
        super::ProcessPosterior::new(process.clone(), points.clone(), y)?;
        let reason = failure.map(|error| error.to_string()).unwrap_or_default();
        return Err(ProcessError::NoMaximum { kernel: process.kernel.to_string(), starts, reason });
    };
    let mut values = values.into_iter().chain(coefficients);
    let mut next = |old| values.next().unwrap_or(old);
    let (kernel, noise) = (process.kernel.map(&mut next), next(process.noise));
    Ok(GaussianProcess { kernel, noise, mean: process.mean.map(next), ..process.clone() })
}

/// The objective, in coordinates that are 0 at the start and do not depend on the data's units.
struct Search<'a> {
    points: &'a Points,
    y: &'a [f64],
    kernel: Kernel,
    compiled: CompiledKernel,
    mean: CompiledMean,
    /// The start's hyperparameters, and the positions of those that may move.
    start: Vec<f64>,
    free: Vec<usize>,
    /// The start's coefficients, which move by L⁻ᵀ times their coordinates.
    coefficients: Vec<f64>,
    lower: Vec<f64>,
    /// The root mean square of y about its mean function.
    spread: f64,
    ranges: Vec<f64>,
    factor: Factor,
    work: Vec<f64>,
}

impl<'a> Search<'a> {
    fn new(
        process: &GaussianProcess,
        points: &'a Points,
        y: &'a [f64],
    ) -> Result<Self, ProcessError> {
        let kernel = process.noisy_kernel();
        let compiled = CompiledKernel::new(&kernel, points)?;
        let is_free = |one: &Hyperparameter| {
            !one.is_fixed && (one.value != 0.0 || one.domain == Domain::Finite)
        };
        let free = kernel.hyperparameters.iter().enumerate().filter(|(_, one)| is_free(one));
        let mut search = Self {
            points,
            y,
            compiled,
            mean: CompiledMean::new(&process.mean, points)?,
            start: kernel.values(),
            free: free.map(|(index, _)| index).collect(),
            coefficients: process.coefficients(),
            lower: Vec::new(),
            spread: 1.0,
            ranges: points.columns.iter().map(|column| positive_or_one(span(column))).collect(),
            factor: Factor::of_size(points.rows()),
            work: Vec::new(),
            kernel,
        };
        search.prepare_mean(&process.means(points)?);
        Ok(search)
    }

    /// Moves the coefficients to their least-squares values, and makes their coordinates
    /// orthogonal, as an intercept and a slope on years are far from being.
    fn prepare_mean(&mut self, means: &[f64]) {
        let (count, rows) = (self.coefficients.len(), means.len());
        let squares = |means: &[f64]| self.y.iter().zip(means).map(|(y, m)| (y - m).powi(2)).sum();
        let mut least: f64 = squares(means);
        if count > 0 {
            // The Jacobian by differences, transposed, with a ridge that keeps its rank full.
            let mut jacobian = vec![0.0; count * (rows + count)];
            for (index, line) in jacobian.chunks_mut(rows + count).enumerate() {
                let mut moved = self.coefficients.clone();
                let step = 1e-4 * moved[index].abs().max(1.0);
                moved[index] += step;
                for ((slope, after), before) in
                    line.iter_mut().zip(self.mean.values(&moved)).zip(means)
                {
                    *slope = (after - before) / step;
                }
                line[rows + index] = positive_or_one(1e-10 * dot(line, line).sqrt());
            }
            let qr = thin_qr(Matrix::new(&jacobian, count, rows + count).transposed());
            self.lower =
                (0..count * count).map(|at| qr.r[at % count * count + at / count]).collect();
            let mut step = vec![0.0; count];
            for ((line, y), mean) in qr.q.chunks(count).zip(self.y).zip(means) {
                step.iter_mut().zip(line).for_each(|(step, q)| *step += q * (y - mean));
            }
            solve_lower_transposed(&self.lower, count, &mut step);
            step.iter_mut().zip(&self.coefficients).for_each(|(step, old)| *step += old);
            let after = squares(&self.mean.values(&step));
            if after < least {
                (least, self.coefficients) = (after, step);
            }
        }
        self.spread = positive_or_one((least / rows as f64).sqrt());
        let unit = self.spread * (rows as f64).sqrt();
        self.lower.iter_mut().for_each(|element| *element /= unit);
    }

    /// Moves the start to a random place that suits the data.
    fn scatter(&mut self, stream: &mut Stream) {
        for &index in &self.free {
            let one = &self.kernel.hyperparameters[index];
            let range = self.ranges[stream.random_range(0..self.ranges.len())];
            let own_range =
                (0..self.ranges.len()).find(|at| one.name.ends_with(&format!("[{at}]")));
            let range = own_range.map_or(range, |column| self.ranges[column]);
            let share: f64 = stream.random();
            let between = |low: f64, high: f64| low * (high / low).powf(share);
            self.start[index] = match one.owner.as_str() {
                _ if one.domain == Domain::Finite || one.is_called("period") => one.value,
                "Amplitude" => self.spread * between(0.5, 2.0),
                "Constant" => self.spread.powi(2) * between(0.25, 4.0),
                "WhiteNoise" => self.spread * between(0.03, 0.7),
                "Periodic" | "Cosine" => one.value * between(0.5, 2.0),
                _ if one.is_called("ell") => range * between(0.02, 1.0),
                _ => one.value * between(0.1, 10.0),
            };
        }
    }

    /// The hyperparameters and the coefficients at a point.
    fn values(&self, point: &[f64]) -> (Vec<f64>, Vec<f64>) {
        let (mut values, mut coefficients) =
            (self.start.clone(), point[self.free.len()..].to_vec());
        for (&index, step) in self.free.iter().zip(point) {
            match self.kernel.hyperparameters[index].domain {
                Domain::Finite => values[index] += step * self.ranges[0],
                _ => values[index] *= step.exp(),
            }
        }
        solve_lower_transposed(&self.lower, coefficients.len(), &mut coefficients);
        coefficients.iter_mut().zip(&self.coefficients).for_each(|(step, start)| *step += start);
        (values, coefficients)
    }

    /// Minus the log marginal likelihood of y in units of its spread.
    fn cost(&mut self, point: &[f64], gradient: &mut [f64]) -> f64 {
        let (values, coefficients) = self.values(point);
        self.compiled.set(&values);
        // One jitter throughout keeps the objective smooth.
        let factored =
            self.factor.update((&self.kernel, &mut self.compiled), self.points, &JITTERS[1..2]);
        if factored.is_err() || point[..self.free.len()].iter().any(|step| step.abs() > 100.0) {
            return f64::NAN;
        }
        let means = self.mean.values(&coefficients);
        let mut alpha: Vec<_> = self.y.iter().zip(means).map(|(y, mean)| y - mean).collect();
        let (log_density, mut slopes) =
            (self.factor.log_density(&mut alpha), vec![0.0; values.len()]);
        add_gradient(
            &mut self.compiled,
            self.points,
            (&self.factor, &alpha),
            &mut self.work,
            &mut slopes,
        );
        let (of_kernel, of_mean) = gradient.split_at_mut(self.free.len());
        for (&index, slope) in self.free.iter().zip(of_kernel) {
            let is_linear = self.kernel.hyperparameters[index].domain == Domain::Finite;
            *slope = slopes[index] * if is_linear { self.ranges[0] } else { values[index] };
        }
        of_mean.copy_from_slice(&self.mean.pull_back(&coefficients, &alpha));
        solve_lower(&self.lower, coefficients.len(), of_mean);
        gradient.iter_mut().for_each(|slope| *slope = -*slope);
        -log_density - self.y.len() as f64 * self.spread.ln()
    }
}

fn positive_or_one(x: f64) -> f64 {
    if x > 0.0 { x } else { 1.0 }
}
