//! Predictive checks, cross-validation and model comparison, through a `Fit`.

mod checks;
mod closed_forms;
mod course;
mod exact;
mod guards;
mod masks;
#[allow(dead_code, reason = "each binary uses a part")]
#[path = "../suite/support.rs"]
mod support;
