//! Deterministic chains, the same as those of `scripts/diagnostics_reference.R`.

use flujo_core::{Purpose, Role, Seed, Trace, Variable};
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

fn autoregressive(uniform: Array2<f64>, coefficient: f64) -> Array2<f64> {
    let mut draws = uniform - 0.5;
    draws.accumulate_axis_inplace(Axis(1), |previous, draw| *draw += coefficient * previous);
    draws
}

pub(crate) fn of_kind(kind: &str, chains: usize, draws: usize) -> Array2<f64> {
    let uniform = stream(chains, draws);
    let chain_number = Array2::from_shape_fn((chains, draws), |(chain, _)| chain as f64 + 1.0);
    match kind {
        "independent" => uniform,
        "well_behaved" => autoregressive(uniform, 0.3),
        "sticky" => autoregressive(uniform, 0.98),
        "antithetic" => autoregressive(uniform, -0.7),
        "heavy_tailed" => autoregressive(uniform.mapv(|u| 0.5 + (u - 0.5) / (u * (1.0 - u))), 0.5),
        "tied" => (3.0 * autoregressive(uniform, 0.6)).mapv(f64::floor),
        "shifted" => autoregressive(uniform, 0.3) + 0.2 * chain_number,
        "stretched" => autoregressive(uniform, 0.3) * chain_number,
        _ => panic!("no chains are called {kind}"),
    }
}

/// Independent standard normal draws. Each index gives others.
pub(crate) fn normals(shape: (usize, usize), index: u64) -> Array2<f64> {
    let mut rng = Seed(1).stream(Purpose::Simulation, index);
    Array2::from_shape_simple_fn(shape, || rng.sample(StandardNormal))
}

/// A trace of scalars, each given as chain × draw.
pub(crate) fn trace_of<const N: usize>(scalars: [(&str, Role, Array2<f64>); N]) -> Trace {
    let (chains, draws) = scalars[0].2.dim();
    let mut trace = Trace::new(chains, draws);
    for (name, role, draws) in scalars {
        trace.insert(Variable::new(name, role, vec![]), draws.insert_axis(Axis(2))).unwrap();
    }
    trace
}
