#![doc = include_str!("../README.md")]

mod error;
mod hyperparameter;
mod kernel;
mod mean;

pub use error::GpError;
pub use flujo_autodiff::Real;
pub use hyperparameter::{Hyperparameter, PerColumn};
pub use kernel::{
    Constant, Cosine, ExpQuad, Kernel, Linear, Matern12, Matern32, Matern52, Pair, Periodic,
    Polynomial, RationalQuadratic, WhiteNoise,
};
pub use mean::Mean;
