//! Predictive checks and model comparison, in one call on a [`Fit`](crate::Fit).

mod across;
pub(crate) mod checks;
pub(crate) mod compare;
mod criteria;
mod cross_validation;
mod decisive;
mod evidence;
mod integration;
mod leaving;
mod left_out;
mod loo;
mod refits;
pub(crate) mod rows;

use flujo_core::SampleError;
use flujo_diagnostics::Undefined;
use flujo_model::ModelError;
use flujo_model_comparison::ComparisonError;

pub use across::Across;
pub use checks::{CheckPrior, PredictiveCheck};
pub use compare::{average_predictions, compare};
pub use criteria::InformationCriteria;
pub use left_out::LeftOut;
pub use loo::Loo;

/// Why a fit cannot be checked, scored or compared.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum ValidationError {
    /// The model cannot give what is needed.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// A further fit failed.
    #[error(transparent)]
    Sample(#[from] SampleError),
    /// The numbers cannot be scored or compared.
    #[error(transparent)]
    Comparison(#[from] ComparisonError),
    /// A statistic does not exist.
    #[error("the check of `{outcome}` is undefined: {reason}")]
    Undefined { outcome: String, reason: Undefined },
    /// The answer would mean nothing for this model or these draws.
    #[error("{problem}; {remedy}")]
    Refused { problem: String, remedy: &'static str },
    /// One of several fits is at fault.
    #[error("for the model `{name}`: {source}")]
    Named { name: String, source: Box<ValidationError> },
}

pub(crate) type Result<T> = std::result::Result<T, ValidationError>;

pub(crate) fn refuse<T>(problem: impl Into<String>, remedy: &'static str) -> Result<T> {
    Err(ValidationError::Refused { problem: problem.into(), remedy })
}
