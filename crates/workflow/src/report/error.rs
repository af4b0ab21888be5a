//! Why a report, a figure or an explorer cannot be made.

use flujo_core::TraceError;
use flujo_model::ModelError;
use flujo_model_comparison::ComparisonError;
use flujo_plots::PlotError;

use crate::ValidationError;

pub(crate) type Result<T> = std::result::Result<T, ReportError>;

/// Why a report, a figure of a fit or a prior explorer cannot be made.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum ReportError {
    /// The model cannot give what is needed.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The trace lacks a variable.
    #[error(transparent)]
    Trace(#[from] TraceError),
    /// The fit cannot be checked or scored, or the figure would mean nothing.
    #[error(transparent)]
    Validation(#[from] ValidationError),
    /// The fits cannot be compared.
    #[error(transparent)]
    Comparison(#[from] ComparisonError),
    /// A figure cannot be drawn.
    #[error(transparent)]
    Plot(#[from] PlotError),
    /// The file cannot be written.
    #[error(transparent)]
    Write(#[from] flujo_io::FileError),
    /// The explorer cannot listen.
    #[error("cannot listen on 127.0.0.1:{port}: {source}; choose another port, or 0 for any")]
    Listen { port: u16, source: std::io::Error },
}

pub(crate) fn refuse<T>(problem: impl Into<String>, remedy: &'static str) -> Result<T> {
    Err(ValidationError::Refused { problem: problem.into(), remedy }.into())
}
