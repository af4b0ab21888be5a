//! What can be wrong with a kernel, its inputs or a process.

use flujo_autodiff::{Expr, GraphError};
use flujo_model::{Builder, ModelError};

/// Why a Gaussian process cannot be built or used.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum ProcessError {
    /// A hyperparameter has a value that it cannot have.
    #[error("{owner}'s `{parameter}` is {value}, but it must be {expected}")]
    Hyperparameter { owner: String, parameter: String, value: String, expected: &'static str },
    /// A kernel or a mean does not suit its inputs, or what is asked of it.
    #[error("{kernel} {problem}")]
    Unsuitable { kernel: String, problem: String },
    /// Data or a setting cannot be used.
    #[error("`{name}` {problem}")]
    Input { name: String, problem: String },
    /// A covariance matrix has no Cholesky factor, even with jitter.
    #[error(
        "the covariance of {kernel} is not positive definite at row {row}; add noise, and if the \
         kernel or its distance is your own, check that the two suit each other"
    )]
    NotPositiveDefinite { kernel: String, row: usize },
    /// A covariance matrix would not fit in memory.
    #[error(
        "an exact Gaussian process on {rows} rows is past the limit of {limit}; use `Hsgp` in up \
         to three dimensions, or `Inducing` in more"
    )]
    TooLarge { rows: usize, limit: usize },
    /// No search for hyperparameters ended at a maximum.
    #[error(
        "the marginal likelihood of {kernel} has no maximum that {starts} starts found: {reason}"
    )]
    NoMaximum { kernel: String, starts: usize, reason: String },
    /// A formula of the user's is malformed.
    #[error(transparent)]
    Graph(#[from] GraphError),
}

impl ProcessError {
    pub(crate) fn input(name: &str, problem: impl Into<String>) -> Self {
        Self::Input { name: name.to_owned(), problem: problem.into() }
    }

    pub(crate) fn unsuitable(kernel: impl ToString, problem: impl Into<String>) -> Self {
        Self::Unsuitable { kernel: kernel.to_string(), problem: problem.into() }
    }

    /// Fails the model for its variable `name`, and gives what stands in for that.
    pub(crate) fn fail<'g>(self, m: &Builder<'g>, name: &str) -> Expr<'g> {
        m.fail(match self {
            Self::Graph(error) => error.into(),
            _ => ModelError::Invalid { name: name.to_owned(), problem: format!("fails: {self}") },
        });
        f64::NAN.into()
    }
}
