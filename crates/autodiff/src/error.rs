//! What can be wrong with a graph.

use std::panic::Location;

use crate::Shape;

/// The most numbers that one array, or a program's whole working memory, may hold (16 GiB).
pub const MAX_SIZE: usize = 1 << 31;

/// The most operations that a graph may record. One on a whole array counts once.
pub const MAX_OPERATIONS: usize = 2_000_000;

/// Why a graph cannot be compiled.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum GraphError {
    /// An operation does not apply to operands of these shapes.
    #[error("{} (at {location}): {advice}", list(.operands))]
    Shape { operands: Vec<(String, Shape)>, advice: String, location: &'static Location<'static> },
    /// An index is not a position of what it indexes.
    #[error(
        "element {position} of {index} is {value}, but it indexes {array}, which has {length} \
         entries; an index is a whole number from 0 up to one less than that"
    )]
    Index { index: String, position: usize, value: f64, array: String, length: usize },
    /// An expression is used where it has no value.
    #[error("{problem} (at {location})")]
    Misuse { problem: String, location: &'static Location<'static> },
    /// An array or a program is past [`MAX_SIZE`].
    #[error("{what} would hold {size} numbers, and the limit is {MAX_SIZE}; use smaller arrays")]
    TooLarge { what: String, size: usize },
    /// A graph is past [`MAX_OPERATIONS`].
    #[error(
        "the graph has more operations than the limit of {MAX_OPERATIONS}; in place of a loop of \
         scalar statements, write one statement about a vector, or a `scan`"
    )]
    TooManyOperations,
    /// A program was given slices of the wrong length.
    #[error("the program's {what} has {expected} numbers, but a slice of {found} was given")]
    Length { what: &'static str, expected: usize, found: usize },
}

fn list(operands: &[(String, Shape)]) -> String {
    let parts = operands.iter().map(|(name, shape)| format!("{name} is {shape}"));
    parts.collect::<Vec<_>>().join(", and ")
}
