//! What can go wrong.

use flujo_core::TraceError;
use flujo_diagnostics::{Undefined, WeightError};

/// An error from the code behind one of this crate's traits.
pub type SourceError = Box<dyn std::error::Error + Send + Sync>;

pub(crate) type Result<T> = std::result::Result<T, ComparisonError>;

/// Why models cannot be scored or compared.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum ComparisonError {
    /// A log likelihood, or a value to be averaged, is not finite.
    #[error(
        "`{name}` has the value {value} in draw {draw} of chain {chain}, but it must be finite; \
         see whether the model allows that row in that draw"
    )]
    NotFinite { name: String, row: usize, chain: usize, draw: usize, value: f64 },
    /// No draw of a refit allows a held-out row.
    #[error("`{name}` is impossible in every draw of a fit without it; widen the likelihood")]
    Impossible { name: String },
    /// There is too little to work on.
    #[error("too few {what}: {found}, where at least {needed} are needed")]
    TooFew { what: &'static str, found: usize, needed: usize },
    /// Two things that must pair off do not.
    #[error("{what} must be {expected:?}, not {found:?}")]
    Shape { what: &'static str, expected: Vec<usize>, found: Vec<usize> },
    /// A number is out of range.
    #[error("{what} is {value}, but must be {expected}")]
    Invalid { what: String, value: f64, expected: String },
    /// Two results are of different observations.
    #[error(
        "`{first}` and `{second}` are of different data: {difference}. Fit both to the same \
         values in the same order, with the same rows censored (a hurdle's zeros count as such); \
         in place of a normal model of ln y, use a log-normal one of y"
    )]
    DifferentData { first: String, second: String, difference: String },
    /// Two results hold out different rows.
    #[error("`{first}` and `{second}` hold out different rows; score both in the same way")]
    DifferentTasks { first: String, second: String },
    /// Two models have one name.
    #[error("two models are called `{0}`; give each a name of its own")]
    SameName(String),
    /// Only PSIS-LOO can be repaired.
    #[error("only a result of PSIS-LOO can be repaired")]
    NotLoo,
    /// The target's integral is not an evidence.
    #[error(
        "there is no evidence unless the log density is a proper prior times a likelihood, with \
         all constants; replace flat priors, potentials and constraints, or compare by LOO"
    )]
    NotNormalised,
    /// Bridge sampling needs real coordinates.
    #[error("`{0}` is discrete; sum it out, or take the evidence from sequential Monte Carlo")]
    Discrete(String),
    /// The proposals of bridge sampling miss the posterior.
    #[error("no proposal has any posterior density; take more draws, on an unconstrained scale")]
    NoOverlap,
    /// The draws say too little of the density at a point.
    #[error(
        "too few draws lie near {point} to give the density there, so the data are strongly \
         against it; for a number, compare the two models' evidence"
    )]
    TooFarOut { point: f64 },
    /// A statistic of the draws does not exist.
    #[error("{what}: {reason}")]
    Undefined { what: String, reason: Undefined },
    /// Importance weights cannot be made or used.
    #[error(transparent)]
    Weights(#[from] WeightError),
    /// Traces lack a variable.
    #[error(transparent)]
    Trace(#[from] TraceError),
    /// The code behind a trait failed.
    #[error(transparent)]
    Source(#[from] SourceError),
}

impl ComparisonError {
    pub(crate) fn invalid(
        what: impl Into<String>,
        value: f64,
        expected: impl Into<String>,
    ) -> Self {
        Self::Invalid { what: what.into(), value, expected: expected.into() }
    }
}

pub(crate) fn at_least(what: &'static str, found: usize, needed: usize) -> Result<()> {
    if found < needed { Err(ComparisonError::TooFew { what, found, needed }) } else { Ok(()) }
}

pub(crate) fn same_shape(what: &'static str, expected: &[usize], found: &[usize]) -> Result<()> {
    if expected == found {
        return Ok(());
    }
    Err(ComparisonError::Shape { what, expected: expected.to_vec(), found: found.to_vec() })
}

pub(crate) fn finite(what: &str, value: f64) -> Result<f64> {
    if value.is_finite() { Ok(value) } else { Err(ComparisonError::invalid(what, value, "finite")) }
}

pub(crate) fn all_finite<'a>(what: &str, values: impl IntoIterator<Item = &'a f64>) -> Result<()> {
    match values.into_iter().enumerate().find(|(_, value)| !value.is_finite()) {
        Some((row, &value)) => finite(&format!("{what} of row {row}"), value).map(drop),
        None => Ok(()),
    }
}
