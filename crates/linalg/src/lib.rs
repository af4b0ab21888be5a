#![doc = include_str!("../README.md")]

mod decomposition;
mod elimination;
mod matrix;
mod triangular;
mod upper;

pub use decomposition::{Eigen, NoConvergence, Qr, symmetric_eigen, thin_qr};
pub use elimination::solve;
pub use matrix::{Matrix, multiply};
pub use triangular::{NotPositiveDefinite, Scratch, cholesky, solve_lower, solve_lower_transposed};
pub use upper::{cholesky_upper, solve_upper, subtract_product};
