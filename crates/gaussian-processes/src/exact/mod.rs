//! Exact processes inside a model.

mod conditional;
mod fitting;
mod jitter;
mod latent;
mod marginal;
mod operations;
mod packed;
mod points;
mod process;
mod semidefinite;

pub use latent::Latent;
pub use marginal::Marginal;
