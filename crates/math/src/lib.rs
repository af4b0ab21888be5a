//! Special functions and vector kernels, written once over a generic number type.

mod function;
mod real;
pub mod simd;

pub use function::{Function, MAX_ARITY};
pub use real::Real;
