#![doc = include_str!("../README.md")]

mod array;
pub mod conformance;
mod continuous;
mod cumulative;
mod discrete;
mod divergence;
mod elicit;
mod expectation;
mod family;
mod legendre;
mod list;
mod macros;
pub mod multivariate;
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
pub use divergence::kl_divergence;
pub use elicit::{Elicit, ElicitError, Elicitable, Moment, ParameterRole};
pub use family::{Density, Family, IntoFamily, Parameters, Support};
pub use flujo_math::Real;
pub use multivariate::{
    AR, DMatrix, DVector, Dirichlet, DirichletMultinomial, GaussianRandomWalk, Joint, LKJ,
    LKJCholesky, Multinomial, Multivariate, MvNormal, MvStudentT, ZeroSumNormal,
    assert_joint_conforms,
};
pub use requirement::{ParameterError, Requirement};
pub use unavailable::Unavailable;
pub use univariate::Univariate;
pub use wrappers::*;
