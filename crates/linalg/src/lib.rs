#![doc = include_str!("../README.md")]

mod decomposition;
mod elimination;
mod matrix;
mod triangular;

pub use decomposition::{Eigen, NoConvergence, Qr, symmetric_eigen, thin_qr};
pub use elimination::solve;
pub use matrix::{Matrix, multiply};
pub use triangular::{NotPositiveDefinite, Scratch, cholesky, solve_lower, solve_lower_transposed};
