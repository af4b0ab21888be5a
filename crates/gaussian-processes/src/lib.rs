#![doc = include_str!("../README.md")]

mod alone;
mod bins;
mod conformance;
mod distances;
mod error;
mod exact;
mod forms;
mod hilbert;
mod hyperparameter;
mod inducing;
mod kernel;
mod mask;
mod mean;
mod neighbours;
mod points;
mod review;

pub use alone::{GaussianProcess, Prediction, ProcessPosterior};
pub use bins::Bins;
pub use conformance::assert_is_covariance;
pub use distances::{
    great_circle_distances, length_scale_prior, length_scale_prior_from_distances,
};
pub use error::ProcessError;
pub use exact::{Latent, Marginal};
pub use flujo_autodiff::Real;
pub use hilbert::Hsgp;
pub use hyperparameter::{Hyperparameter, PerColumn};
pub use inducing::Inducing;
pub use kernel::{
    Constant, Cosine, ExpQuad, Kernel, Linear, Matern12, Matern32, Matern52, Pair, Periodic,
    Polynomial, RationalQuadratic, WhiteNoise,
};
pub use mean::Mean;
