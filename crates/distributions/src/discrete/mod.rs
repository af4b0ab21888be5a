//! Families of whole numbers.

mod bernoulli;
mod binomial;
mod categorical;
mod negative_binomial;
mod ordered;
mod poisson;
mod uniform;
mod urn;

pub use bernoulli::Bernoulli;
pub use binomial::Binomial;
pub use categorical::Categorical;
pub use negative_binomial::{Geometric, NegativeBinomial};
pub use ordered::{OrderedLogistic, OrderedProbit};
pub use poisson::Poisson;
pub use uniform::DiscreteUniform;
pub use urn::{BetaBinomial, Hypergeometric};
