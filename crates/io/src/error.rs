//! What can go wrong with a file of draws.

use std::io;
use std::path::{Path, PathBuf};

/// Why a file cannot be read or written.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum FileError {
    /// The system could not read it.
    #[error("`{path}` cannot be read: {cause}")]
    Read { path: PathBuf, cause: io::Error },
    /// The system could not write it. An earlier file of that name is as it was.
    #[error("`{path}` cannot be written: {cause}")]
    Write { path: PathBuf, cause: io::Error },
    /// It is cut short, or its content contradicts itself or its checksums.
    #[error("`{path}` is damaged: {problem}; use another copy, or save the fit again")]
    Damaged { path: PathBuf, problem: String },
    /// A later release wrote it, in a format that this one does not know.
    #[error(
        "`{path}` is in format {found}, from flujo {release}, and this release reads up to format \
         {known}; upgrade flujo"
    )]
    LaterFormat { path: PathBuf, found: u64, known: u64, release: String },
    /// It may be sound, but it is not what was asked for.
    #[error("`{path}` {problem}")]
    Unusable { path: PathBuf, problem: String },
    /// A line of a text file is at fault. Lines are counted from 1.
    #[error("`{path}`, line {line}: {problem}")]
    Line { path: PathBuf, line: usize, problem: String },
    /// There is not enough memory for a part of it.
    #[error(
        "`{path}` holds {numbers} numbers in `{part}`, and there is no memory for them; thin the \
         draws, or use a larger machine"
    )]
    TooLarge { path: PathBuf, part: String, numbers: usize },
    /// The list of files is empty.
    #[error("no file was given; name a netCDF file, or the CSV files of Stan's chains")]
    NoFile,
}

impl FileError {
    pub(crate) fn damaged(path: &Path, problem: impl ToString) -> Self {
        Self::Damaged { path: path.to_owned(), problem: problem.to_string() }
    }

    pub(crate) fn unusable(path: &Path, problem: impl Into<String>) -> Self {
        Self::Unusable { path: path.to_owned(), problem: problem.into() }
    }

    pub(crate) fn line(path: &Path, line: usize, problem: impl Into<String>) -> Self {
        Self::Line { path: path.to_owned(), line, problem: problem.into() }
    }

    pub(crate) fn too_large(path: &Path, part: &str, numbers: usize) -> Self {
        Self::TooLarge { path: path.to_owned(), part: part.to_owned(), numbers }
    }
}
