//! Exact processes inside a model.

mod conditional;
mod factor;
mod fitting;
mod jitter;
mod latent;
mod marginal;
mod operations;
mod points;
mod process;
mod semidefinite;

pub use latent::Latent;
pub use marginal::Marginal;
