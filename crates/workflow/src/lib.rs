#![doc = include_str!("../README.md")]

mod agreement;
mod columns;
mod conformance;
mod diagnosis;
mod effects;
mod error;
#[cfg(feature = "explorer")]
mod explorer;
mod fit;
mod fitting;
mod guards;
mod judge;
mod many;
mod model;
mod outcome;
mod progress;
mod recording;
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
pub use error::WorkflowError;
#[cfg(feature = "explorer")]
pub use explorer::{Explorer, Serving};
pub use fit::Fit;
pub use fitting::Fitting;
pub use many::{ManyError, ManyFits};
pub use model::FitModel;
#[cfg(feature = "plots")]
pub use report::{Report, comparison_report};
pub use saved::{ExportCsv, Save, Saved};
pub use sensitivity::{Reliance, Response, Sensitivity};
pub use study::{Calibrate, Calibration, Ranks, Recovered, Recovery};
pub use validation::{
    Across, InformationCriteria, LeftOut, Loo, PredictiveCheck, average_predictions, compare,
};
