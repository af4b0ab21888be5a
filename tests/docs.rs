//! The code in the README and the manual, run as tests.

#![cfg(doctest)]

#[doc = include_str!("../README.md")]
pub mod readme {}

#[doc = include_str!("../docs/first-model.md")]
pub mod first_model {}

#[doc = include_str!("../docs/workflow.md")]
pub mod workflow {}

#[doc = include_str!("../docs/models.md")]
pub mod models {}

#[doc = include_str!("../docs/formulas.md")]
pub mod formulas {}

#[doc = include_str!("../docs/prediction.md")]
pub mod prediction {}

#[doc = include_str!("../docs/gaussian-processes.md")]
pub mod gaussian_processes {}

#[doc = include_str!("../docs/diagnosis.md")]
pub mod diagnosis {}

#[doc = include_str!("../docs/comparison.md")]
pub mod comparison {}

#[doc = include_str!("../docs/figures.md")]
pub mod figures {}

#[doc = include_str!("../docs/report.md")]
pub mod report {}

#[doc = include_str!("../docs/files.md")]
pub mod files {}

#[doc = include_str!("../docs/methods.md")]
pub mod methods {}

#[doc = include_str!("../docs/long-runs.md")]
pub mod long_runs {}

#[doc = include_str!("../docs/program.md")]
pub mod program {}

#[doc = include_str!("../docs/clusters.md")]
pub mod clusters {}
