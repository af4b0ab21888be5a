//! Predictive checks, cross-validation and model comparison, through a `Fit`.

mod censoring;
mod checks;
mod closed_forms;
mod copies;
mod course;
mod exact;
mod guards;
mod latent_rows;
mod masks;
#[allow(dead_code, reason = "each binary uses a part")]
#[path = "../suite/support.rs"]
mod support;
