//! Deterministic draws, the same as those of `scripts/comparison_reference.R`.

use flujo_core::{Purpose, Seed};
use ndarray::{Array2, Axis};
use rand::RngExt;
use rand_distr::StandardNormal;

/// Uniform draws from the minimal standard generator, as chain × draw.
pub(crate) fn stream(chains: usize, draws: usize) -> Array2<f64> {
    let mut state = 12_345_u64;
    Array2::from_shape_simple_fn((chains, draws), || {
        state = 48_271 * state % 2_147_483_647;
        state as f64 / 2_147_483_647.0
    })
}

pub(crate) fn autoregressive(mut draws: Array2<f64>, coefficient: f64) -> Array2<f64> {
    draws.accumulate_axis_inplace(Axis(1), |previous, draw| *draw += coefficient * previous);
    draws
}

pub(crate) fn of_kind(kind: &str, chains: usize, draws: usize) -> Array2<f64> {
    let uniform = stream(chains, draws);
    let heavy = |u: f64| 0.5 + (u - 0.5) / (u * (1.0 - u));
    match kind {
        "well_behaved" => autoregressive(uniform - 0.5, 0.3),
        "sticky" => autoregressive(uniform - 0.5, 0.98),
        "antithetic" => autoregressive(uniform - 0.5, -0.7),
        "heavy_tailed" => autoregressive(uniform.mapv(heavy) - 0.5, 0.5),
        "tied" => (256.0 * autoregressive(uniform - 0.5, 0.6)).mapv(f64::floor) / 256.0,
        _ => panic!("no chains are called {kind}"),
    }
}

/// Independent standard normal draws.
pub(crate) fn normals(shape: (usize, usize), seed: u64) -> Array2<f64> {
    let mut stream = Seed(seed).stream(Purpose::Chain, 0);
    Array2::from_shape_simple_fn(shape, || stream.sample(StandardNormal))
}

pub(crate) fn log_normal(x: f64, mean: f64, sd: f64) -> f64 {
    -0.5 * ((x - mean) / sd).powi(2) - sd.ln() - 0.5 * std::f64::consts::TAU.ln()
}
