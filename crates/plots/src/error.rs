//! Why a figure cannot be made or saved.

use std::path::PathBuf;

use flujo_core::{TraceError, UnknownName};
use flujo_diagnostics::Undefined;

pub(crate) type Result<T> = std::result::Result<T, PlotError>;

/// Why a figure cannot be made or saved.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum PlotError {
    /// The trace cannot give what was asked for.
    #[error(transparent)]
    Trace(#[from] TraceError),
    /// Nothing has the name.
    #[error(transparent)]
    Unknown(#[from] UnknownName),
    /// The statistic that the figure shows does not exist.
    #[error("cannot draw `{name}`: {reason}")]
    Undefined { name: String, reason: Undefined },
    /// Inputs that go together differ in length.
    #[error("there are {found} {what}, but {expected} are needed: one for each {each}")]
    Length { what: &'static str, found: usize, expected: usize, each: &'static str },
    /// The input does not suit the figure.
    #[error("{problem}; {remedy}")]
    Unsuitable { problem: String, remedy: &'static str },
    /// A PNG cannot show a character. An SVG leaves that to its viewer.
    #[error("a PNG cannot show `{character}` in `{text}`; {remedy}")]
    Character { character: char, text: String, remedy: &'static str },
    /// The file cannot be written.
    #[error("cannot write {}: {source}", .path.display())]
    Write { path: PathBuf, source: std::io::Error },
}

pub(crate) fn unsuitable(problem: impl Into<String>, remedy: &'static str) -> PlotError {
    PlotError::Unsuitable { problem: problem.into(), remedy }
}

/// Requires `found` of `what` to be the `expected` number of `each`.
pub(crate) fn one_each(
    (found, what): (usize, &'static str),
    (expected, each): (usize, &'static str),
) -> Result<()> {
    if found == expected { Ok(()) } else { Err(PlotError::Length { what, found, expected, each }) }
}

/// Gives a missing statistic the name of its quantity.
pub(crate) trait About<T> {
    fn about(self, name: &str) -> Result<T>;
}

impl<T> About<T> for std::result::Result<T, Undefined> {
    fn about(self, name: &str) -> Result<T> {
        self.map_err(|reason| PlotError::Undefined { name: name.to_owned(), reason })
    }
}
