//! The traits and data types that flujo's crates share.
//!
//! A [`Sampler`] takes any [`Target`] and returns a [`Trace`]; a diagnostic takes a `Trace` from
//! anywhere. This crate holds those meeting points and no algorithm.
//!
//! ```
//! use flujo_core::{FnTarget, Target};
//!
//! // A standard normal in two dimensions, written by hand.
//! let target = FnTarget::new(2, |x, gradient| {
//!     gradient[0] = -x[0];
//!     gradient[1] = -x[1];
//!     -0.5 * (x[0] * x[0] + x[1] * x[1])
//! });
//! let mut gradient = [0.0; 2];
//! let log_density = target.evaluator().log_density(&[3.0, 4.0], &mut gradient);
//! assert_eq!((log_density, gradient), (-12.5, [-3.0, -4.0]));
//! ```

mod buffer;
mod data;
mod fn_target;
mod name;
mod progress;
mod sampler;
mod seed;
mod select;
mod target;
mod trace;
mod variable;

pub use buffer::Buffer;
pub use data::{Column, Data, Element};
pub use fn_target::FnTarget;
pub use name::UnknownName;
pub use progress::{Progress, Silent};
pub use sampler::{SampleError, Sampler};
pub use seed::{Purpose, Seed, Stream};
pub use target::{Block, BlockKind, Evaluator, Layout, Parts, Target, ValueError};
pub use trace::{Draws, Run, Trace, TraceError, statistic};
pub use variable::{Dimension, Role, Variable};
