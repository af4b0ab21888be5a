#![doc = include_str!("../README.md")]

mod decomposition;
mod elimination;
mod matrix;
mod padded;
mod triangular;

pub use decomposition::{Eigen, NoConvergence, Qr, symmetric_eigen, thin_qr};
pub use elimination::solve;
pub use matrix::{Matrix, multiply, subtract_product};
pub use padded::PaddedFactor;
pub use triangular::{NotPositiveDefinite, Scratch, cholesky, solve_lower, solve_lower_transposed};
