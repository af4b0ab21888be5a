//! Weights for averaging models.
//!
//! Yao, Vehtari, Simpson and Gelman (2018), "Using stacking to average Bayesian predictive
//! distributions".

use flujo_core::{Purpose, Seed};
use flujo_diagnostics::support::log_sum_exp;
use ndarray::{Array1, Array2, ArrayView2, AsArray, Axis, Ix2};
use rand::RngExt;
use rand_distr::Gamma;
use rayon::prelude::*;

use crate::error::{Result, all_finite, at_least};

/// The number of bootstrap replicates. The weights' Monte Carlo error is at most 0.01.
const REPLICATES: u64 = 2500;

/// The weights that maximise the log score of a mixture of the models' predictions,
/// `Σᵢ ln Σₖ wₖ exp(elpdₖᵢ)`, from each model's pointwise elpd, as model × row.
///
/// A model that adds nothing gets 0, and copies of one model share its weight equally.
///
/// ```
/// let elpd = ndarray::array![[-1.0, -9.0], [-9.0, -1.0], [-9.0, -9.0]];
/// let weights = flujo_model_comparison::stacking_weights(&elpd)?;
/// assert!((weights[0] - 0.5).abs() < 1e-9 && weights[2] == 0.0);
/// # Ok::<(), flujo_model_comparison::ComparisonError>(())
/// ```
///
/// # Errors
///
/// If there are no models or no rows, or a value is not finite.
pub fn stacking_weights<'a>(elpd: impl AsArray<'a, f64, Ix2>) -> Result<Vec<f64>> {
    let elpd = elpd.into();
    stacking(elpd, &Array1::ones(elpd.ncols()))
}

/// [`stacking_weights`] for rows that each count so many times.
pub(crate) fn stacking(elpd: ArrayView2<'_, f64>, copies: &Array1<f64>) -> Result<Vec<f64>> {
    let elpd = relative(elpd)?;
    // The score cannot tell copies apart, so the first of each stands for them all.
    let original = |model| (0..model).find(|&at| elpd.row(at) == elpd.row(model)).unwrap_or(model);
    let originals: Vec<usize> = (0..elpd.nrows()).map(original).collect();
    let distinct: Vec<usize> = (0..elpd.nrows()).filter(|&at| originals[at] == at).collect();
    let weights =
        stack(&elpd.select(Axis(0), &distinct).mapv_into(f64::exp), &(copies / copies.sum()));
    let share = |original: &usize| {
        let copies = originals.iter().filter(|&other| other == original).count();
        weights[distinct.partition_point(|at| at < original)] / copies as f64
    };
    Ok(originals.iter().map(share).collect())
}

/// The best weights for densities as model × row, by a barrier method. Each row has its `part`
/// of the mean.
fn stack(densities: &Array2<f64>, parts: &Array1<f64>) -> Array1<f64> {
    let mut weights = Array1::from_elem(densities.nrows(), 1.0 / densities.nrows() as f64);
    for barrier in [1e-2, 1e-4, 1e-6, 1e-8, 1e-10, 1e-12, 1e-14] {
        for _ in 0..100 {
            if !newton_step(densities, parts, barrier, &mut weights) {
                break;
            }
        }
    }
    // The barrier alone holds these above 0. No row leans on them: that would take 1 / n.
    weights.mapv_inplace(|weight| if weight < 1e-10 { 0.0 } else { weight });
    &weights / weights.sum()
}

/// One damped step towards the least `−mean ln(w · p) + Σ w − barrier · Σ ln w`, a convex function
/// whose minimum without the barrier sums to 1 by itself. Returns whether to take another.
fn newton_step(
    densities: &Array2<f64>,
    parts: &Array1<f64>,
    barrier: f64,
    weights: &mut Array1<f64>,
) -> bool {
    // In units of each weight, the derivatives need only each model's share of each row.
    let mut shares = densities * &weights.view().insert_axis(Axis(1));
    shares /= &shares.sum_axis(Axis(0));
    let models = shares.nrows();
    let downhill = shares.dot(parts) - &*weights + barrier;
    let hessian = (&shares * parts).dot(&shares.t()) + Array2::<f64>::eye(models) * barrier;
    let (mut hessian, mut step): (Vec<f64>, _) = (hessian.into_iter().collect(), downhill.to_vec());
    flujo_linalg::solve(&mut hessian, models, &mut step);
    let step = Array1::from(step);
    let gain = step.dot(&downhill);
    if gain.is_nan() || gain <= 1e-10 * barrier {
        return false;
    }
    // The change is summed from logarithms of ratios, so it keeps its digits when it is tiny.
    let of_rows = step.dot(&shares);
    let logs = |steps: &Array1<f64>, size: f64| steps.mapv(|x| (size * x).ln_1p());
    let change = |size| {
        size * step.dot(&*weights)
            - logs(&of_rows, size).dot(parts)
            - barrier * logs(&step, size).sum()
    };
    let longest = 0.99 / step.fold(0.99, |most: f64, &step| most.max(-step));
    let mut sizes = (0..30).map(|halvings| longest * 0.5f64.powi(halvings));
    let Some(size) = sizes.find(|&size| change(size) <= -0.1 * size * gain) else { return false };
    *weights *= &(step * size + 1.0);
    true
}

/// Weights in proportion to `exp(elpd)`, from each model's pointwise elpd, as model × row. They
/// ignore the uncertainty of the elpd, which [`bootstrap_weights`] allows for.
///
/// # Errors
///
/// As [`stacking_weights`].
pub fn pseudo_bma_weights<'a>(elpd: impl AsArray<'a, f64, Ix2>) -> Result<Vec<f64>> {
    let elpd = elpd.into();
    pseudo_bma(elpd, &Array1::ones(elpd.ncols()))
}

pub(crate) fn pseudo_bma(elpd: ArrayView2<'_, f64>, copies: &Array1<f64>) -> Result<Vec<f64>> {
    Ok(softmax(relative(elpd)?.dot(copies)).to_vec())
}

/// The mean of [`pseudo_bma_weights`] over 2,500 Bayesian bootstraps of the rows, known as
/// pseudo-BMA+.
///
/// # Errors
///
/// As [`stacking_weights`].
pub fn bootstrap_weights<'a>(elpd: impl AsArray<'a, f64, Ix2>, seed: u64) -> Result<Vec<f64>> {
    let elpd = elpd.into();
    bootstrap(elpd, &Array1::ones(elpd.ncols()), seed)
}

pub(crate) fn bootstrap(
    elpd: ArrayView2<'_, f64>,
    copies: &Array1<f64>,
    seed: u64,
) -> Result<Vec<f64>> {
    let (elpd, total) = (relative(elpd)?, copies.sum());
    // The exponential counts of a row's copies add up to a gamma variable.
    let laws = copies.mapv(|copies| Gamma::new(copies, 1.0).ok());
    let replicate = |index| {
        let mut stream = Seed(seed).stream(Purpose::Statistic, index);
        let counts = laws.map(|law| law.as_ref().map_or(0.0, |law| stream.sample(law)));
        softmax(elpd.dot(&counts) * (total / counts.sum()))
    };
    let replicates: Vec<Array1<f64>> = (0..REPLICATES).into_par_iter().map(replicate).collect();
    let total = replicates.iter().fold(Array1::<f64>::zeros(elpd.nrows()), |sum, one| sum + one);
    Ok((total / REPLICATES as f64).to_vec())
}

/// Each elpd less the best of its row, on which no weight depends.
fn relative(elpd: ArrayView2<'_, f64>) -> Result<Array2<f64>> {
    at_least("models", elpd.nrows(), 1)?;
    at_least("rows", elpd.ncols(), 1)?;
    for (model, row) in elpd.outer_iter().enumerate() {
        all_finite(&format!("model {model}'s elpd"), row)?;
    }
    let best = elpd.fold_axis(Axis(0), f64::NEG_INFINITY, |best, &value| best.max(value));
    Ok(elpd.as_standard_layout().into_owned() - best)
}

fn softmax(values: Array1<f64>) -> Array1<f64> {
    let total = log_sum_exp(&values.to_vec());
    let shares = values.mapv_into(|value| (value - total).exp());
    &shares / shares.sum()
}
