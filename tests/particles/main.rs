//! Conjugate updates, the grid and sequential Monte Carlo, and every method against the first.

mod conjugate;
mod every_method;
mod grid;
mod models;
mod smc;
#[allow(dead_code, reason = "other binaries use the rest")]
#[path = "../suite/support.rs"]
mod support;
