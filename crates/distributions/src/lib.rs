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
};
pub use requirement::{ParameterError, Requirement};
pub use unavailable::Unavailable;
pub use univariate::Univariate;
pub use wrappers::*;
pub use {ndarray, rand};

/// The families and the wrappers, with the traits that hold their methods.
pub mod prelude {
    pub use crate::continuous::*;
    pub use crate::discrete::*;
    pub use crate::{
        AR, Dirichlet, DirichletMultinomial, GaussianRandomWalk, LKJ, LKJCholesky, Multinomial,
        MvNormal, MvStudentT, ZeroSumNormal,
    };
    pub use crate::{Censored, Hurdle, IntervalCensored, Mixture, Truncated, ZeroInflated};
    pub use crate::{Cumulative, Density, Elicitable, Multivariate, Real, Univariate};
}
