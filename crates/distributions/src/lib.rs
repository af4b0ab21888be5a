//! Probability distributions that are right in the tails.

mod continuous;
mod cumulative;
mod discrete;
mod family;
mod legendre;
mod macros;
mod requirement;
mod search;
mod terms;
mod unavailable;
mod univariate;
mod variates;

pub use continuous::*;
pub use cumulative::{Cumulative, Tail, Tails};
pub use discrete::*;
pub use family::{Density, Family, IntoFamily, Parameters, Support};
pub use flujo_math::Real;
pub use requirement::{ParameterError, Requirement};
pub use unavailable::Unavailable;
pub use univariate::Univariate;
