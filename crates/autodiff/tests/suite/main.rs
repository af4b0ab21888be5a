//! Tests of the crate through its public interface.

mod arrays;
mod edges;
mod errors;
mod large;
mod random_graphs;
mod recurrences;
mod rounding;
mod structure;

use flujo_autodiff::{Expr, Gradient, Graph, Shape};
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

/// The value and gradient of a function at a point.
fn evaluate(
    shape: impl Into<Shape>,
    point: &[f64],
    function: impl for<'g> FnOnce(&'g Graph, Expr<'g>) -> Expr<'g>,
) -> (f64, Vec<f64>) {
    let mut gradient = vec![f64::NAN; point.len()];
    let value = Gradient::of(shape, function).unwrap().evaluate(point, &mut gradient).unwrap();
    (value, gradient)
}

/// Numbers between −1 and 1.
fn numbers(seed: u64, count: usize) -> Vec<f64> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    (0..count).map(|_| rng.random_range(-1.0..1.0)).collect()
}

/// The derivative along `direction`, by central differences of fourth order.
fn slope(plain: &impl Fn(&[f64]) -> f64, point: &[f64], direction: &[f64]) -> f64 {
    let at = |step: f64| {
        plain(&point.iter().zip(direction).map(|(x, d)| x + step * d).collect::<Vec<_>>())
    };
    let step = 1e-5;
    (8.0 * (at(step) - at(-step)) - (at(2.0 * step) - at(-2.0 * step))) / (12.0 * step)
}

/// Holds a graph to a plain function of slices: its value, and its gradient in every element.
#[track_caller]
fn check(
    shape: impl Into<Shape>,
    point: &[f64],
    function: impl for<'g> FnOnce(&'g Graph, Expr<'g>) -> Expr<'g>,
    plain: impl Fn(&[f64]) -> f64,
) {
    let (value, gradient) = evaluate(shape, point, function);
    approx::assert_relative_eq!(value, plain(point), max_relative = 1e-11, epsilon = 1e-12);
    for (element, &found) in gradient.iter().enumerate() {
        let direction: Vec<_> = (0..point.len()).map(|at| f64::from(at == element)).collect();
        let expected = slope(&plain, point, &direction);
        let tolerance = 1e-8 * (1.0 + expected.abs() + 0.1 * value.abs());
        assert!((found - expected).abs() < tolerance, "element {element}: {found} ≠ {expected}");
    }
}
