#![doc = include_str!("../README.md")]

mod diagnosis;
mod fit;
mod judge;
mod progress;
mod sensitivity;
mod study;
mod validation;
mod words;

pub use diagnosis::{Cause, Diagnosis, Finding, Severity};
pub use fit::{Fit, FitModel};
pub use sensitivity::{Reliance, Response, Sensitivity};
pub use study::{Calibrate, Calibration, Ranks, Recovered, Recovery, StudyError};
pub use validation::{
    CheckPrior, InformationCriteria, Loo, PredictiveCheck, ValidationError, average_predictions,
    compare,
};
