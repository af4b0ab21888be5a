//! Why a table cannot be read.

use flujo_core::UnknownName;

/// A table that cannot be read, or that could be read in more than one way.
#[derive(Debug, thiserror::Error)]
#[error("{file}: {problem}")]
pub struct TableError {
    /// The file, as it was named.
    pub file: String,
    /// What is wrong with it.
    pub problem: Box<TableProblem>,
}

/// One cell of a table, for a message.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("`{text}` (line {line}, column `{column}`)")]
pub struct TableCell {
    /// The line of the file, counted from 1.
    pub line: usize,
    /// The column's name.
    pub column: String,
    /// What the cell holds, cut short if it is long.
    pub text: String,
}

impl TableCell {
    pub(super) fn new(line: usize, column: &str, text: &str) -> Self {
        Self { line, column: column.to_owned(), text: clip(text) }
    }
}

/// The start of a text, with its control characters made visible, for a message.
pub(super) fn clip(text: &str) -> String {
    let (mut shown, mut characters) = (String::new(), text.chars());
    for character in characters.by_ref().take(60) {
        match character.is_control() {
            true => shown.extend(character.escape_default()),
            false => shown.push(character),
        }
    }
    shown + characters.next().map_or("", |_| "…")
}

/// What is wrong with a table. Lines are those of the file, counted from 1.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message documents its variant and fields")]
pub enum TableProblem {
    #[error("cannot be read: {0}")]
    Io(#[from] std::io::Error),
    #[error(
        "line {line} is not text in UTF-8, or in UTF-16 with a byte-order mark; \
         save the table as \"CSV UTF-8\""
    )]
    Encoding { line: usize },
    #[error("the file is empty")]
    Empty,
    #[error("there are no rows below the header")]
    NoRows,
    #[error("the separator must be an ASCII character other than a quote or a line end")]
    Separator,
    #[error(transparent)]
    UnknownColumn(#[from] UnknownName),
    #[error(
        "`{name}` could be column {} (`{}`) or column {} (`{}`) of the header on line {line}; \
         rename one of them",
        first.0, first.1, second.0, second.1
    )]
    RepeatedName { name: String, line: usize, first: (usize, String), second: (usize, String) },
    #[error(
        "line {line} holds numbers where the rows do, so it could be a header or a row; \
         ask for columns by their names, or give names if the file has none"
    )]
    HeaderOrRow { line: usize },
    #[error(
        "the quote that opens on line {line} is not closed; close it, \
         and write a quote inside a cell as \"\""
    )]
    UnclosedQuote { line: usize },
    #[error("line {line} is longer than the limit of {limit} bytes; is this file a table?")]
    LongRow { line: usize, limit: usize },
    #[error(
        "line {line} (`{start}`) ends after {found} of the table's {expected} cells; complete \
         the row or, if it is a note below the table, delete it or set the last line"
    )]
    ShortRow { line: usize, start: String, found: usize, expected: usize },
    #[error(
        "line {line} has {found} cells, but the table has {expected} columns; put quotes around \
         a cell that holds the separator, such as a number with a decimal comma"
    )]
    WideRow { line: usize, found: usize, expected: usize },
    #[error(
        "line {line} looks like a row of totals: its `{column}` is the {statistic} of the rows \
         above; delete it, or set the last line to leave it out or to keep it"
    )]
    Totals { line: usize, column: String, statistic: &'static str },
    #[error("{0} seems to begin a row of totals; delete that row, or set the last line above it")]
    TotalsLabel(TableCell),
    #[error("{0} is text, as most of its column is, but numbers are needed")]
    Words(TableCell),
    #[error("{cell} is not {expected}; correct it, or write NA if the value is missing")]
    BadCell { cell: TableCell, expected: &'static str },
    #[error(
        "{cell} is not {expected}; correct it, write NA if the value is missing, \
         or have the column read as labels"
    )]
    NumbersOrLabels { cell: TableCell, expected: &'static str },
    #[error(
        "{0} and {1} differ only in letter case, width, spacing or a final stop; spell them \
         alike, or have the column read as labels if they do differ"
    )]
    SimilarLabels(TableCell, TableCell),
    #[error(
        "{0} could have a decimal mark or a thousands separator, and no other cell settles it; \
         say which the decimal mark is"
    )]
    AmbiguousMark(TableCell),
    #[error(
        "{comma} has a comma and {point} a point, so one could be a thousands separator; \
         say which the decimal mark is, or that either is"
    )]
    MixedMarks { comma: TableCell, point: TableCell },
    #[error("{0} has thousands separators; remove them, or say which the decimal mark is")]
    Thousands(TableCell),
    #[error(
        "line {line} has no value in column `{column}` ({rows} of {of} rows have a missing \
         value); fill them in, or have those rows dropped"
    )]
    Missing { line: usize, column: String, rows: usize, of: usize },
    #[error("column `{column}` has no values")]
    NoValues { column: String },
    #[error("column `{column}` holds {found}, not {wanted}")]
    WrongKind { column: String, found: super::ColumnKind, wanted: super::ColumnKind },
}
