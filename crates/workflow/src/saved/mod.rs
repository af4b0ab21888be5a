//! Fits in files: saving, loading, and reading what other programs drew.

mod csv;
mod extras;
pub(crate) mod load;
mod opened;
mod save;
mod scores;

pub use csv::ExportCsv;
pub use opened::Saved;
pub use save::Save;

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
