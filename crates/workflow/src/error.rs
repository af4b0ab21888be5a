//! What can go wrong.

use std::path::PathBuf;

use flujo_core::{ColumnError, SampleError, TraceError, UnknownName};
use flujo_diagnostics::Undefined;
use flujo_distributions::ParameterError;
use flujo_formula::FormulaError;
use flujo_io::{Extra, FileError, TableError};
use flujo_model::ModelError;
use flujo_model_comparison::ComparisonError;

pub(crate) type Result<T, E = WorkflowError> = std::result::Result<T, E>;

/// Why a fit cannot be checked, scored, compared, studied, saved or shown.
///
/// The errors of the steps around those convert to it, from reading a table to saving a figure, so
/// one type serves a whole analysis.
///
/// ```
/// # use flujo_distributions::Normal;
/// # use flujo_model::Model;
/// # use flujo_samplers::Nuts;
/// use flujo_workflow::{FitModel, WorkflowError};
///
/// fn analyse(y: &[f64]) -> Result<(f64, f64), WorkflowError> {
///     let prior = Normal::<f64>::new(0.0, 10.0)?;
///     let model = Model::build(|m| {
///         m.observe("y", Normal::new(m.param("mu", prior), 1.0), y);
///     })?;
///     let fit = model.fit(Nuts::default().seed(1))?;
///     Ok((fit.summary().row("mu")?.mean?, fit.loo()?.total()))
/// }
///
/// assert!(analyse(&[0.3, 1.2, 0.8]).is_ok());
/// assert!(matches!(analyse(&[f64::INFINITY]), Err(WorkflowError::Model(_))));
/// ```
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum WorkflowError {
    /// The answer would mean nothing for this model, these draws or these settings.
    #[error("{problem}; {remedy}")]
    Refused { problem: String, remedy: &'static str },
    /// The statistic of a predictive check does not exist.
    #[error("the check of `{outcome}` is undefined: {reason}")]
    Check { outcome: String, reason: Undefined },
    /// One of several fits is at fault.
    #[error("for the model `{name}`: {source}")]
    Named { name: String, source: Box<Self> },
    /// The file was written, without a group that was asked for.
    #[error("`{path}` has been saved with the draws, but without `{}`: {reason}", extra.name())]
    SavedWithout { path: PathBuf, extra: Extra, reason: String },
    /// The file has draws, but they cannot be joined to a model.
    #[error("`{path}` has draws but no model, since {reason}")]
    NoModel { path: PathBuf, reason: String },
    /// The file's draws are of another model, or of other data.
    #[error(
        "`{path}` is a fit of another model or other data: {difference}; build the model as it \
         was, or fit this one"
    )]
    OtherModel { path: PathBuf, difference: String },
    /// The file has neither a model nor a pointwise log likelihood.
    #[error("`{path}` cannot be scored: {reason}")]
    NoLikelihood { path: PathBuf, reason: String },
    /// The prior explorer cannot listen.
    #[cfg(feature = "explorer")]
    #[error("cannot listen on 127.0.0.1:{port}: {source}; choose another port, or 0 for any")]
    Listen { port: u16, source: std::io::Error },
    /// A file cannot be read or written.
    #[error(transparent)]
    File(#[from] FileError),
    /// A table cannot be read.
    #[error(transparent)]
    Table(#[from] TableError),
    /// A column is missing, or of the wrong kind.
    #[error(transparent)]
    Column(#[from] ColumnError),
    /// A distribution's parameter is out of range.
    #[error(transparent)]
    Parameter(#[from] ParameterError),
    /// A formula gives no model.
    #[error(transparent)]
    Formula(#[from] FormulaError),
    /// The model cannot be built, or cannot give what is needed.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// A sampler failed, or one of its settings is invalid.
    #[error(transparent)]
    Sample(#[from] SampleError),
    /// A trace cannot give what is needed.
    #[error(transparent)]
    Trace(#[from] TraceError),
    /// Nothing has the name.
    #[error(transparent)]
    Unknown(#[from] UnknownName),
    /// A statistic does not exist.
    #[error(transparent)]
    Undefined(#[from] Undefined),
    /// The numbers cannot be scored or compared.
    #[error(transparent)]
    Comparison(#[from] ComparisonError),
    /// A figure cannot be drawn.
    #[cfg(feature = "plots")]
    #[error(transparent)]
    Plot(#[from] flujo_plots::PlotError),
}

pub(crate) fn refuse<T>(problem: impl Into<String>, remedy: &'static str) -> Result<T> {
    Err(WorkflowError::Refused { problem: problem.into(), remedy })
}
