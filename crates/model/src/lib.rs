#![doc = include_str!("../README.md")]

mod assemble;
mod builder;
mod check;
mod columns;
mod component;
mod conformance;
mod error;
mod explain;
mod law;
mod marginal;
mod model;
mod multivariate;
mod new_rows;
mod pointwise;
mod print;
mod rebind;
mod shapes;
mod simulation;
mod simulator;
mod structure;
mod target;
mod transform;

pub use builder::{Axes, Builder, Factor, Observed, Outcome};
pub use component::{Conditional, Form, Review, Reviewed, Verdict};
pub use conformance::assert_graph_agrees;
pub use error::ModelError;
pub use flujo_autodiff::{Expr, Real};
pub use law::Distribution;
pub use model::Model;
pub use pointwise::LogLikelihood;
pub use simulation::Simulation;
