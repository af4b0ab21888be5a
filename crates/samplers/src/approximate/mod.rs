//! Methods that optimise: modes, and approximations that check themselves.

mod advi;
mod check;
mod curvature;
mod gaussian;
mod inla;
mod laplace;
mod mode;
mod outskirts;
mod pathfinder;
mod peak;
mod problem;
mod proposal;
mod survey;
mod trial;

pub use advi::{Advi, AdviFit};
pub use check::ImportanceCheck;
pub use gaussian::Gaussian;
pub use inla::{Inla, InlaFit};
pub use laplace::{LaplaceApproximation, LaplaceFit};
pub use mode::{Ending, MaximumAPosteriori, MaximumLikelihood, Mode};
pub use pathfinder::{Path, Pathfinder, PathfinderFit};

/// A function to maximise. It returns its value at the first argument, and writes its gradient.
type Surface<'a> = dyn FnMut(&[f64], &mut [f64]) -> f64 + 'a;

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

/// `origin` + `length` · `direction`.
fn along(origin: &[f64], direction: &[f64], length: f64) -> Vec<f64> {
    origin.iter().zip(direction).map(|(origin, direction)| origin + length * direction).collect()
}

/// The square matrix with this diagonal.
fn diagonal_matrix(diagonal: &[f64]) -> Vec<f64> {
    let mut matrix = vec![0.0; diagonal.len().pow(2)];
    matrix.iter_mut().step_by(diagonal.len() + 1).zip(diagonal).for_each(|(to, from)| *to = *from);
    matrix
}

/// The product of two matrices, row by row.
fn product(left: flujo_linalg::Matrix<'_>, right: flujo_linalg::Matrix<'_>) -> Vec<f64> {
    let mut product = vec![0.0; left.rows() * right.columns()];
    flujo_linalg::multiply(&mut product, left, right);
    product
}

fn is_finite(values: &[f64]) -> bool {
    values.iter().all(|value| value.is_finite())
}
