//! Probability distributions that are right in the tails.

mod array;
mod continuous;
mod cumulative;
mod discrete;
mod expectation;
mod family;
mod legendre;
mod list;
mod macros;
mod peak;
mod requirement;
mod search;
mod terms;
mod unavailable;
mod univariate;
mod variates;
mod wrappers;

pub use continuous::*;
pub use cumulative::{Cumulative, Tail, Tails};
pub use discrete::*;
pub use family::{Density, Family, IntoFamily, Parameters, Support};
pub use flujo_math::Real;
pub use requirement::{ParameterError, Requirement};
pub use unavailable::Unavailable;
pub use univariate::Univariate;
pub use wrappers::*;
