//! Tables of text, as people save them.

mod cell;
mod column;
mod error;
mod header;
mod marks;
mod reader;
mod records;
mod totals;

use std::collections::BTreeSet;
use std::fmt;
use std::path::Path;

use flujo_core::{Column, Data, UnknownName};

pub use error::{TableCell, TableError, TableProblem};
pub use flujo_core::ColumnUse;
pub use reader::{DecimalMark, TableReader};

/// What a column was found to hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnKind {
    /// Numbers.
    Numbers,
    /// Dates or times, as days since 1970-01-01 00:00 UTC. A time with no offset counts as UTC.
    Dates,
    /// `TRUE` and `FALSE` in any letter case, as 1 and 0.
    Booleans,
    /// Text.
    Labels,
}

impl fmt::Display for ColumnKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Numbers => "numbers",
            Self::Dates => "dates",
            Self::Booleans => "TRUE and FALSE",
            Self::Labels => "labels",
        })
    }
}

/// Named columns from a file of comma-, semicolon- or tab-separated text.
///
/// A missing value is NaN among numbers and an empty text among labels. Printing a table shows
/// how each column was read.
///
/// ```no_run
/// let table = flujo_io::Table::read("penguins.csv")?.drop_missing();
/// let (mass, species) = (table.numbers("body_mass")?, table.labels("species")?);
/// # Ok::<(), flujo_io::TableError>(())
/// ```
#[derive(Clone, Debug)]
pub struct Table {
    file: String,
    data: Data,
    kinds: Vec<ColumnKind>,
    rows: usize,
    lines: Lines,
    dropped: usize,
    notes: Vec<String>,
}

impl Table {
    /// Reads every column that has a name; [`TableReader`] has the options.
    ///
    /// If the first row holds only numbers, there is no header and the columns are `V1`, `V2`, ….
    pub fn read(path: impl AsRef<Path>) -> Result<Self, TableError> {
        TableReader::default().read(path)
    }

    /// An ISO date, or date and time, on the axis of [`ColumnKind::Dates`].
    ///
    /// ```
    /// assert_eq!(flujo_io::Table::days("1970-01-03 12:00"), Some(2.5));
    /// ```
    pub fn days(date: &str) -> Option<f64> {
        cell::moment(date).map(|moment| moment.days)
    }

    /// The file, as it was named.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The columns.
    pub fn data(&self) -> &Data {
        &self.data
    }

    /// The columns, without the rest.
    pub fn into_data(self) -> Data {
        self.data
    }

    /// The number of rows.
    pub fn rows(&self) -> usize {
        self.rows
    }

    /// The line of the file on which a row starts. Rows count from 0 and lines from 1.
    pub fn line(&self, row: usize) -> Option<usize> {
        (row < self.rows).then(|| self.lines.get(row))
    }

    /// What the column of that name holds.
    pub fn kind(&self, name: &str) -> Option<ColumnKind> {
        self.column(name).ok().map(|(_, kind)| kind)
    }

    /// The column of that name, unless it holds labels.
    pub fn numbers(&self, name: &str) -> Result<&[f64], TableError> {
        let (column, found) = self.column(name)?;
        values(column).ok_or_else(|| self.wrong_kind(name, found, ColumnKind::Numbers))
    }

    /// The column of that name, if it holds labels.
    pub fn labels(&self, name: &str) -> Result<&[String], TableError> {
        match self.column(name)? {
            (Column::Labels(labels), _) => Ok(labels),
            (_, found) => Err(self.wrong_kind(name, found, ColumnKind::Labels)),
        }
    }

    /// One value, spelt in the standard way: `0.25`, `2024-01-31`, `TRUE`. A missing one is empty.
    pub fn text(&self, name: &str, row: usize) -> Option<String> {
        let (value, kind) = match self.column(name).ok()? {
            (Column::Labels(labels), _) => return labels.get(row).cloned(),
            (column, kind) => (*values(column)?.get(row)?, kind),
        };
        Some(match kind {
            _ if value.is_nan() => String::new(),
            ColumnKind::Dates => date(value),
            ColumnKind::Booleans => (value == 1.0).to_string().to_uppercase(),
            _ => number(value),
        })
    }

    /// Refuses a table with a missing value, by the line and column of the first.
    pub fn check_complete(&self) -> Result<(), TableError> {
        let incomplete = self.incomplete();
        let Some(row) = incomplete.iter().position(|&is| is) else { return Ok(()) };
        let empty = self.data.iter().find(|(_, column)| missing(column).all(|is| is));
        if let Some((name, _)) = empty {
            return Err(self.error(TableProblem::NoValues { column: name.to_owned() }));
        }
        let first = self.data.iter().find(|(_, column)| missing(column).nth(row) == Some(true));
        Err(self.error(TableProblem::Missing {
            line: self.lines.get(row),
            column: first.map_or("", |(name, _)| name).to_owned(),
            rows: incomplete.iter().filter(|&&is| is).count(),
            of: self.rows,
        }))
    }

    /// The table without the rows that have a missing value. The others keep their lines.
    #[must_use]
    pub fn drop_missing(mut self) -> Self {
        let incomplete = self.incomplete();
        let kept: Vec<_> = (0..self.rows).filter(|&row| !incomplete[row]).collect();
        if kept.len() == self.rows {
            return self;
        }
        // One column at a time, so that the table is never held twice.
        let names: Vec<_> = self.data.iter().map(|(name, _)| name.to_owned()).collect();
        for name in &names {
            let shorter = match self.data.get(name) {
                Some(Column::Labels(labels)) => {
                    Column::Labels(kept.iter().map(|&row| labels[row].clone()).collect())
                }
                Some(Column::Numbers(numbers)) => kept.iter().map(|&row| numbers[row]).collect(),
                None => continue,
            };
            self.data.insert(name, shorter);
        }
        let mut lines = Lines::default();
        kept.iter().enumerate().for_each(|(new, &old)| lines.push(new, self.lines.get(old)));
        Self { dropped: self.dropped + self.rows - kept.len(), rows: kept.len(), lines, ..self }
    }

    /// The number of rows that [`Table::drop_missing`] has left out.
    pub fn dropped(&self) -> usize {
        self.dropped
    }

    fn incomplete(&self) -> Vec<bool> {
        let mut incomplete = vec![false; self.rows];
        for (_, column) in self.data.iter() {
            incomplete.iter_mut().zip(missing(column)).for_each(|(row, is)| *row |= is);
        }
        incomplete
    }

    fn column(&self, name: &str) -> Result<(&Column, ColumnKind), TableError> {
        let found = self.data.iter().zip(&self.kinds).find(|((known, _), _)| *known == name);
        found.map(|((_, column), &kind)| (column, kind)).ok_or_else(|| {
            let known = self.data.iter().map(|(known, _)| known);
            self.error(UnknownName::new("column", name, known).into())
        })
    }

    fn wrong_kind(&self, name: &str, found: ColumnKind, wanted: ColumnKind) -> TableError {
        self.error(TableProblem::WrongKind { column: name.to_owned(), found, wanted })
    }

    fn error(&self, problem: TableProblem) -> TableError {
        TableError { file: self.file.clone(), problem: Box::new(problem) }
    }
}

fn values(column: &Column) -> Option<&[f64]> {
    column.numbers()?.to_slice()
}

/// For each row, whether its value is missing.
fn missing(column: &Column) -> impl Iterator<Item = bool> {
    let labels = match column {
        Column::Labels(labels) => &labels[..],
        Column::Numbers(_) => &[],
    };
    let numbers = values(column).unwrap_or_default().iter().map(|value| value.is_nan());
    numbers.chain(labels.iter().map(String::is_empty))
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} row{}", self.file, self.rows, if self.rows == 1 { "" } else { "s" })?;
        if self.dropped > 0 {
            write!(f, ", after dropping {} with missing values", self.dropped)?;
        }
        self.notes.iter().try_for_each(|note| write!(f, "; {note}"))?;
        let width = self.data.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
        let width = width.min(60);
        for ((name, column), &kind) in self.data.iter().zip(&self.kinds) {
            write!(f, "\n  {name:width$}  {}", describe(column, kind))?;
            match missing(column).filter(|&is| is).count() {
                0 => {}
                count => write!(f, "; {count} missing")?,
            }
        }
        Ok(())
    }
}

fn describe(column: &Column, kind: ColumnKind) -> String {
    const LISTED: usize = 6;
    if let Column::Labels(labels) = column {
        let mut levels = BTreeSet::new();
        levels.extend(labels.iter().filter(|label| !label.is_empty()));
        let listed: Vec<_> = levels.iter().take(LISTED).map(|label| error::clip(label)).collect();
        let (count, more) = (levels.len(), if levels.len() > LISTED { ", …" } else { "" });
        return format!(
            "{count} label{}: {}{more}",
            if count == 1 { "" } else { "s" },
            listed.join(", ")
        );
    }
    let values = values(column).unwrap_or_default().iter().copied();
    let (least, most) = (values.clone().fold(f64::NAN, f64::min), values.fold(f64::NAN, f64::max));
    match kind {
        _ if least.is_nan() => "no values".to_owned(),
        ColumnKind::Dates => {
            format!("dates from {} to {}, as days since 1970-01-01", date(least), date(most))
        }
        ColumnKind::Booleans => "TRUE and FALSE, as 1 and 0".to_owned(),
        _ => format!("numbers from {} to {}", number(least), number(most)),
    }
}

fn date(days: f64) -> String {
    let moment = jiff::Timestamp::from_millisecond((days * 86_400_000.0).round() as i64);
    moment.map_or_else(|_| days.to_string(), |at| at.to_string().replace("T00:00:00Z", ""))
}

fn number(value: f64) -> String {
    match value == 0.0 || (1e-5..1e15).contains(&value.abs()) {
        true => value.to_string(),
        false => format!("{value:e}"),
    }
}

/// The line of each row, kept as the rows at which the count of lines jumps.
#[derive(Clone, Debug, Default)]
struct Lines(Vec<(usize, usize)>);

impl Lines {
    fn push(&mut self, row: usize, line: usize) {
        if self.0.last().is_none_or(|&(first, its_line)| its_line + row - first != line) {
            self.0.push((row, line));
        }
    }

    fn get(&self, row: usize) -> usize {
        let (first, line) = self.0[self.0.partition_point(|&(first, _)| first <= row) - 1];
        line + row - first
    }
}
