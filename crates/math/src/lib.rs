#![doc = include_str!("../README.md")]

mod algebra;
mod block;
mod box_muller;
mod conversion;
mod derivative;
mod dual;
mod function;
mod lanes;
mod minimise;
mod quadrature;
mod real;
mod root;
pub mod simd;
mod special;
mod wide;

pub use algebra::Algebra;
pub use block::Block;
pub use box_muller::box_muller;
pub use conversion::{IntoMatrix, IntoVector};
pub use dual::Dual;
pub use function::{Function, MAX_ARITY};
pub use minimise::{MinimiseError, Minimum, minimise, minimise_within};
pub use nalgebra;
pub use quadrature::{IntegralError, integrate};
pub use real::Real;
pub use root::{RootError, find_root, find_root_near};
pub use special::HALF_LN_TAU;
pub use special::normal::{normal_quantile, normal_quantile_from_ln};
