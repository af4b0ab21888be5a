//! The diagnosis of a fit, the fit that goes on until it is good enough, and fits to simulations.

mod broken;
mod going_on;
mod healthy;
mod outskirts;
mod sensitivity;
mod studies;
#[path = "../suite/support.rs"]
#[allow(dead_code, reason = "other tests use the rest")]
mod support;
