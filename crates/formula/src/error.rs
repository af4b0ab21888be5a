//! What can be wrong with a formula, its priors or its data.

use flujo_core::UnknownName;
use flujo_model::ModelError;
use unicode_width::UnicodeWidthStr;

/// A syntax error shows this many characters on either side of its place.
const CONTEXT: usize = 60;

pub(crate) type Result<T> = std::result::Result<T, FormulaError>;

/// Why a formula gives no model.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum FormulaError {
    /// The text of a formula or a prior cannot be read at the byte `offset`.
    #[error("{problem}\n{}", pointing(.text, *.offset))]
    Syntax { text: String, offset: usize, problem: String },
    /// A column, a level, a family or the name of a prior matches nothing.
    #[error(transparent)]
    Unknown(#[from] UnknownName),
    /// A cell cannot be used. Rows count from 0, in the data as they were given.
    #[error("`{column}[{row}]` {problem}")]
    Row { column: String, row: usize, problem: String },
    /// The same for a table from a file, whose lines count from 1.
    #[error("{file}: line {line}: `{column}` {problem}")]
    Line { file: String, line: usize, column: String, problem: String },
    /// A term, a column or a setting cannot be used as it stands.
    #[error("`{name}` {problem}")]
    Invalid { name: String, problem: String },
    /// The formula asks for more than a stated limit.
    #[error("the limit on {what} is {limit}; {way_out}")]
    Limit { what: String, limit: usize, way_out: &'static str },
    /// The model cannot be built.
    #[error(transparent)]
    Model(ModelError),
}

/// A model's error about one row becomes [`FormulaError::Row`].
impl From<ModelError> for FormulaError {
    fn from(error: ModelError) -> Self {
        match (error.row(), &error) {
            (Some((column, row)), ModelError::Datum { value, problem, .. }) => {
                Self::in_row(column, row, format!("is {value}, but {problem}"))
            }
            (Some((column, row)), ModelError::Simulation { draw, reason, .. }) => {
                Self::in_row(column, row, format!("cannot be simulated in draw {draw}: {reason}"))
            }
            _ => Self::Model(error),
        }
    }
}

impl FormulaError {
    /// The column and the row that the error is about, if it is about one.
    pub fn row(&self) -> Option<(&str, usize)> {
        match self {
            Self::Row { column, row, .. } => Some((column, *row)),
            _ => None,
        }
    }

    /// Replaces a row by its `line` in a file.
    #[must_use]
    pub fn in_file(self, file: &str, line: impl FnOnce(usize) -> Option<usize>) -> Self {
        match (self.row().and_then(|(_, row)| line(row)), self) {
            (Some(line), Self::Row { column, problem, .. }) => {
                Self::Line { file: file.to_owned(), line, column, problem }
            }
            (_, other) => other,
        }
    }

    /// Counts the row as it was before the `dropped` ones, which are sorted, were left out.
    pub(crate) fn before_dropping(mut self, dropped: &[usize]) -> Self {
        if let Self::Row { row, .. } = &mut self {
            *row = dropped.iter().fold(*row, |row, &gap| row + usize::from(gap <= row));
        }
        self
    }

    pub(crate) fn invalid(name: &str, problem: impl Into<String>) -> Self {
        Self::Invalid { name: name.to_owned(), problem: problem.into() }
    }

    pub(crate) fn in_row(column: &str, row: usize, problem: impl Into<String>) -> Self {
        Self::Row { column: column.to_owned(), row, problem: problem.into() }
    }

    /// A syntax error that gets its text from [`FormulaError::within`].
    pub(crate) fn at(offset: usize, problem: impl Into<String>) -> Self {
        Self::Syntax { text: String::new(), offset, problem: problem.into() }
    }

    pub(crate) fn within(mut self, whole: &str) -> Self {
        if let Self::Syntax { text, .. } = &mut self {
            whole.clone_into(text);
        }
        self
    }
}

/// The line that holds `offset`, with a caret below it.
fn pointing(text: &str, offset: usize) -> String {
    let (before, after) = text.split_at_checked(offset).unwrap_or((text, ""));
    let shown = |character: char| if character.is_control() { ' ' } else { character };
    let before = before.chars().rev().take_while(|&character| character != '\n').take(CONTEXT);
    let before: String = Vec::from_iter(before).into_iter().rev().map(shown).collect();
    let after = after.chars().take_while(|&character| character != '\n').take(CONTEXT);
    let after: String = after.map(shown).collect();
    format!("    {before}{after}\n    {}^", " ".repeat(before.width()))
}
