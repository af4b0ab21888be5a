//! Families of whole numbers.

mod bernoulli;
mod binomial;
mod negative_binomial;
mod poisson;
mod uniform;

pub use bernoulli::Bernoulli;
pub use binomial::Binomial;
pub use negative_binomial::{Geometric, NegativeBinomial};
pub use poisson::Poisson;
pub use uniform::DiscreteUniform;
