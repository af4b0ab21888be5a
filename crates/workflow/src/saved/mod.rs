//! Fits in files: saving, loading, and reading what other programs drew.

mod csv;
mod extras;
mod load;
mod opened;
mod save;
mod scores;

use std::path::PathBuf;

use flujo_io::{Extra, FileError};
use flujo_model::ModelError;

pub use csv::ExportCsv;
pub use load::LoadFit;
pub use opened::Saved;
pub use save::Save;

use crate::ValidationError;

/// The names of a fit's texts and tables in an archive. They are part of the format.
mod key {
    pub(super) const IDENTITY: &str = "identity";
    /// Why there is no identity.
    pub(super) const UNIDENTIFIED: &str = "unidentified";
    pub(super) const RECIPE: &str = "recipe";
    pub(super) const RESOLUTIONS: &str = "resolutions";
    /// What the diagnosis said, if it found anything, and its alarms alone.
    pub(super) const DIAGNOSIS: &str = "diagnosis";
    pub(super) const ALARMS: &str = "alarms";
    /// Why the chains were not made longer: `memory`, or the budget of gradients.
    pub(super) const LIMIT: &str = "limit";
    pub(super) const RAISED_ACCEPTANCE: &str = "raised_acceptance";
    /// What the names of a user's own texts begin with.
    pub(super) const USER: &str = "user.";
}

/// Why a fit cannot be saved or loaded, or a file cannot be scored.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum SavedError {
    /// The file cannot be written or read.
    #[error(transparent)]
    File(#[from] FileError),
    /// The model cannot give its data.
    #[error(transparent)]
    Model(#[from] ModelError),
    /// The file was written, without a group that was asked for.
    #[error("`{path}` has been saved with the draws, but without `{}`: {reason}", extra.name())]
    Extra { path: PathBuf, extra: Extra, reason: String },
    /// The file has draws, but they cannot be joined to a model.
    #[error("`{path}` has draws but no model, since {reason}")]
    NoModel { path: PathBuf, reason: String },
    /// The draws are of another model, or of other data.
    #[error(
        "`{path}` is a fit of another model or other data: {difference}; build the model as it \
         was, or fit this one"
    )]
    Different { path: PathBuf, difference: String },
    /// The file has neither a model nor a pointwise log likelihood.
    #[error("`{path}` cannot be scored: {reason}")]
    NoLikelihood { path: PathBuf, reason: String },
    /// The fits cannot be scored or compared.
    #[error(transparent)]
    Validation(#[from] ValidationError),
}

type Result<T> = std::result::Result<T, SavedError>;
