//! What can be wrong with a model, or with what is asked of it.

use flujo_autodiff::{GraphError, Shape};
use flujo_core::{TraceError, UnknownName, ValueError};
use flujo_distributions::ParameterError;

/// Why a model cannot be built, or cannot simulate or predict.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum ModelError {
    /// A distribution's constructor failed.
    #[error("in `{variable}`, {source}")]
    Distribution { variable: String, source: ParameterError },
    /// Data give a distribution a parameter that it cannot have.
    #[error("for `{element}`, {family}'s `{parameter}` is {value}, but it must be {expected}")]
    Requirement {
        element: String,
        family: &'static str,
        parameter: &'static str,
        value: f64,
        expected: &'static str,
    },
    /// A datum cannot be used.
    #[error("`{element}` is {value}, but {problem}")]
    Datum { element: String, value: String, problem: String },
    /// A variable and its distribution, or its dimensions, differ in shape.
    #[error(
        "`{variable}` is {found}, but {source_of_shape} is {expected}; only scalars broadcast, so give both the same shape"
    )]
    Shape { variable: String, found: Shape, source_of_shape: String, expected: Shape },
    /// A statement or a request cannot be met as it stands.
    #[error("`{name}` {problem}")]
    Invalid { name: String, problem: String },
    /// A forward draw or an expected value does not exist.
    #[error("`{element}` cannot be simulated in draw {draw}: {reason}")]
    Simulation { element: String, draw: usize, reason: String },
    /// The result would not fit in memory.
    #[error(
        "the result would hold {size} numbers, and the limit is {limit}; take it in blocks, or use fewer draws"
    )]
    TooLarge { size: usize, limit: usize },
    /// The system has no room for the result.
    #[error("there is no memory for {size} numbers; take the result in blocks, or use fewer draws")]
    OutOfMemory { size: usize },
    /// A name matches nothing in the model.
    #[error(transparent)]
    Unknown(#[from] UnknownName),
    /// A value that was given for a parameter cannot be used.
    #[error(transparent)]
    Value(#[from] ValueError),
    /// The draws lack a parameter.
    #[error(transparent)]
    Trace(#[from] TraceError),
    /// An expression is malformed.
    #[error(transparent)]
    Graph(#[from] GraphError),
}

impl ModelError {
    /// The variable and the row of the datum or the simulated element that the error is about.
    pub fn row(&self) -> Option<(&str, usize)> {
        let (Self::Datum { element, .. } | Self::Simulation { element, .. }) = self else {
            return None;
        };
        // The inverse of `element_name`.
        let (name, indices) = element.strip_suffix(']')?.rsplit_once('[')?;
        Some((name, indices.split(',').next()?.parse().ok()?))
    }

    pub(crate) fn invalid(name: &str, problem: impl Into<String>) -> Self {
        Self::Invalid { name: name.to_owned(), problem: problem.into() }
    }

    pub(crate) fn no_row(row: usize, count: usize) -> Self {
        Self::invalid("rows", format!("includes {row}, but there are {count}, counted from 0"))
    }
}

/// The name of one element of an array that has no labels.
pub(crate) fn element_name(name: &str, shape: Shape, element: usize) -> String {
    match shape {
        Shape::Scalar => name.to_owned(),
        Shape::Vector(_) => format!("{name}[{element}]"),
        Shape::Matrix(_, columns) => {
            format!("{name}[{}, {}]", element / columns, element % columns)
        }
    }
}
