//! Probability distributions that are right in the tails.

mod family;
mod requirement;

pub use family::{Density, Family, IntoFamily, Parameters, Support};
pub use flujo_math::Real;
pub use requirement::{ParameterError, Requirement};
