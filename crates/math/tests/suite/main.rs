//! Tests of the primitives, the number types and the numerical tools.

mod block;
mod edges;
mod reference;
mod sweeps;
mod tools;

use std::cell::Cell;

use flujo_math::{Function, simd};
use proptest::test_runner::{Config, RngSeed};

fn cells(values: impl IntoIterator<Item = f64>) -> Vec<Cell<f64>> {
    values.into_iter().map(Cell::new).collect()
}

/// The values at `points` by the scalar form, and by the vector form at every level.
fn every_form(function: Function, points: &[Vec<f64>]) -> Vec<(&'static str, Vec<f64>)> {
    let columns: Vec<_> =
        (0..function.arity()).map(|index| cells(points.iter().map(|point| point[index]))).collect();
    let slices: Vec<&[Cell<f64>]> = columns.iter().map(Vec::as_slice).collect();
    let mut forms = vec![("scalar", points.iter().map(|point| function.scalar(point)).collect())];
    for (name, level) in simd::levels() {
        let output = cells(points.iter().map(|_| 0.0));
        function.vector(level, &slices, &output);
        forms.push((name, output.iter().map(Cell::get).collect()));
    }
    forms
}

/// The error in units of ε times the expected value, or times `floor` if that is larger.
fn ulps(found: f64, expected: f64, floor: f64) -> f64 {
    if found == expected || found.is_nan() && expected.is_nan() {
        return 0.0;
    }
    let error = (found - expected).abs() / expected.abs().max(floor).max(f64::MIN_POSITIVE);
    if error.is_nan() { f64::INFINITY } else { error / f64::EPSILON }
}

/// The error allowed of a function in ulps, and the size below which that error is absolute.
fn accuracy(function: Function) -> (f64, f64) {
    use Function::*;
    match function {
        Exp | Ln | Ln1p | Sin | Cos | Atan => (2.0, 0.0),
        ExpM1 | Pow | Tanh | Sigmoid | Softplus | Ln1mExp => (3.0, 0.0),
        Ln1pMinus | LnGamma => (6.0, 0.0),
        // These cross zero.
        LnAddExp | Digamma | LnNormalCdfScaled => (4.0, 1.0),
        StirlingRemainder | LnBesselI0Scaled => (50.0, 0.0),
        LnBeta => (50.0, 1.0),
        _ => (1e-13 / f64::EPSILON, 0.0),
    }
}

fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

#[track_caller]
fn assert_none(failures: &[String]) {
    let shown = &failures[..failures.len().min(60)];
    assert!(failures.is_empty(), "{} failures:\n{}", failures.len(), shown.join("\n"));
}
