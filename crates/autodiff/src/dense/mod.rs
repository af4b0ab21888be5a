//! The built-in operations on whole arrays.

mod along_rows;
mod factor;
mod lookup;
mod product;

pub(crate) use along_rows::{CumulativeSum, LogSoftmax, LogSumExp};
pub(crate) use factor::{Cholesky, Solve, SolveLower};
pub(crate) use lookup::TakeRows;
pub(crate) use product::MatrixProduct;
