#![doc = include_str!("../README.md")]

mod agreement;
mod conformance;
mod diagnosis;
mod effects;
#[cfg(feature = "explorer")]
mod explorer;
mod fit;
mod fitting;
mod judge;
mod many;
mod progress;
#[cfg(feature = "plots")]
mod report;
mod saved;
mod sensitivity;
mod study;
mod validation;
mod words;

pub use conformance::{Conformance, Showing};
pub use diagnosis::{Cause, Diagnosis, Finding, Severity};
pub use effects::{Effect, Effects};
#[cfg(feature = "explorer")]
pub use explorer::{Explorer, Serving};
pub use fit::{Fit, FitModel};
pub use fitting::Fitting;
pub use many::{ManyError, ManyFits};
#[cfg(feature = "plots")]
pub use report::{Report, ReportError, comparison_report};
pub use saved::{ExportCsv, LoadFit, Save, Saved, SavedError};
pub use sensitivity::{Reliance, Response, Sensitivity};
pub use study::{Calibrate, Calibration, Ranks, Recovered, Recovery, StudyError};
pub use validation::{
    Across, CheckPrior, InformationCriteria, LeftOut, Loo, PredictiveCheck, ValidationError,
    average_predictions, compare,
};
