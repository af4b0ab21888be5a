#![doc = include_str!("../README.md")]

mod design;
mod error;
mod family;
mod formula;
mod limits;
mod model;
mod notation;
mod recipe;
mod regression;

pub use design::DesignMatrix;
pub use error::FormulaError;
pub use family::{Likelihood, Link};
pub use flujo_core::ColumnUse;
pub use formula::Formula;
pub use model::{Expressions, StatedPrior};
pub use regression::Regression;
