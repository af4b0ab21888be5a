//! From text to what it asks for. Nothing here sees the data.

mod arguments;
mod atom;
mod lexer;
mod parser;
mod process;
mod response;
mod terms;
mod tree;
mod value;

pub(crate) use arguments::numbers;
pub(crate) use atom::{Atom, AtomKind, BasisSettings, Contrast, SplineSettings};
pub(crate) use parser::{expression, statements};
pub(crate) use process::{Covariance, ProcessTerm};
pub(crate) use response::{Response, Target};
pub(crate) use terms::RightSide;
pub(crate) use tree::{Argument, Kind, Node, Operator};
pub(crate) use value::{Named, Value};

/// A name in lower case, with only its letters and digits.
pub(crate) fn folded(name: &str) -> String {
    name.chars().filter(|character| character.is_alphanumeric()).collect::<String>().to_lowercase()
}

/// One way in which a formula reads a column.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Use<'f> {
    Numbers,
    /// Numbers or levels, as the column has it.
    Either,
    /// Levels that new rows must keep to, perhaps in a stated order.
    Levels(Option<&'f [String]>),
    /// Levels to which a prediction may add.
    Groups,
}

/// The columns that a part of a formula reads.
pub(crate) type Uses<'f> = Vec<(&'f str, Use<'f>)>;
