//! What a trace can refuse.

use crate::UnknownName;

/// A request that a trace cannot meet.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum TraceError {
    /// Nothing has the name.
    #[error(transparent)]
    Unknown(#[from] UnknownName),
    /// The name is taken.
    #[error("the trace already has `{name}`; choose another name")]
    Duplicate { name: String },
    /// The draws have the wrong shape.
    #[error("`{name}` needs draws of shape {expected:?}, chains first, but has {found:?}")]
    Shape { name: String, expected: Vec<usize>, found: Vec<usize> },
    /// An array has no axis for the draws, or holds text.
    #[error("`{name}` holds no draws; give numbers as chain × draw, and then its own axes")]
    NotDraws { name: String },
    /// The variable was left out of the trace.
    #[error("the draws of `{name}` were not kept; fit again with it among those to `keep`")]
    NotKept { name: String },
    /// The variable is among the [stored](crate::Trace::stored) ones.
    #[error(
        "the draws of `{name}` are on disk; bring every n-th into memory with `Trace::load`, or \
         read them by block from `Trace::stored`"
    )]
    OnDisk { name: String },
    /// The store failed.
    #[error("the draws of `{name}` cannot be read: {reason}")]
    Unreadable { name: String, reason: String },
    /// Stored draws do not fit in memory. Both sizes are in bytes.
    #[error(
        "the draws on disk need {}, but the limit on memory for draws is {}; thin them, or keep \
         fewer variables",
        crate::memory::size(*needed),
        crate::memory::size(*limit)
    )]
    Memory { needed: f64, limit: f64 },
}
