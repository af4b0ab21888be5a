#![doc = include_str!("../README.md")]

mod compile;
mod conformance;
mod dense;
mod error;
mod execute;
mod executor;
mod graph;
mod ir;
mod operation;
mod order;
mod program;
mod scan;
mod shape;

pub use compile::Compiler;
pub use conformance::assert_pullback_agrees;
pub use error::{GraphError, MAX_OPERATIONS, MAX_SIZE};
pub use executor::{Executor, Gradient, Program};
pub use flujo_math::Real;
pub use graph::{Array, ByRows, Expr, Graph, NodeId, Operand, Recording, Scaling};
pub use operation::{Gradients, Inputs, Operation};
pub use shape::Shape;
