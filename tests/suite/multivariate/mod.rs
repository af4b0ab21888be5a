//! Multivariate families in models.

mod bad_input;
mod densities;
mod extending;
mod fitting;
mod priors;
mod transforms;

use flujo::core::Target;
use flujo::distributions::DVector;
use flujo::prelude::*;
use ndarray::Array2;
use rand::RngExt;

use crate::support::{derivative, log_density};

const COVARIANCE: [[f64; 3]; 3] = [[2.0, 0.6, -0.3], [0.6, 1.0, 0.25], [-0.3, 0.25, 0.5]];
const LOWER: [[f64; 3]; 3] = [[2.0, 0.0, 0.0], [-0.7, 0.9, 0.0], [1.5, 0.2, 1.2]];
const CENTRE: [f64; 3] = [1.0, -2.0, 0.5];

fn build(statements: impl FnOnce(&Builder)) -> Model {
    Model::build(statements).unwrap()
}

fn stream(seed: u64) -> flujo::core::Stream {
    Seed(seed).generator()
}

/// Independent draws, one in each row.
fn rows(family: impl rand::distr::Distribution<DVector<f64>>, count: usize) -> Array2<f64> {
    let draws: Vec<_> = stream(5).sample_iter(family).take(count).collect();
    Array2::from_shape_fn((count, draws[0].len()), |(row, column)| draws[row][column])
}

/// A position of the model that is nothing special.
fn somewhere(model: &Model) -> Vec<f64> {
    crate::support::noise(3, model.layout().dimension())
}

#[track_caller]
fn assert_close(found: f64, expected: f64) {
    approx::assert_relative_eq!(found, expected, epsilon = 1e-10, max_relative = 1e-10);
}

#[track_caller]
fn assert_gradient(model: &Model, position: &[f64]) {
    for (coordinate, &found) in log_density(model, position).1.iter().enumerate() {
        let expected = derivative(|point| log_density(model, point).0, position, coordinate);
        let is_close = approx::relative_eq!(found, expected, epsilon = 1e-6, max_relative = 1e-6);
        assert!(is_close, "coordinate {coordinate} has {found}, not {expected}, in\n{model}");
    }
}
