//! Reads the user's table, and words errors in terms of its lines and of the program's flags.

use std::error::Error;
use std::path::Path;

use flujo::core::UnknownName;
use flujo::formula::{Formula, FormulaError, Regression};
use flujo::io::{Decimal, Table, TableError, TableProblem, TableReader, Use};
use flujo::model::ModelError;

use crate::arguments::{Layout, Mark};
use crate::{Result, console, paths};

/// A table with no missing values, and its name for messages.
#[derive(Clone)]
pub(crate) struct Input {
    pub table: Table,
    pub name: String,
    /// The table before any rows were dropped.
    whole: Table,
}

impl Input {
    /// Reads these columns, and tells how they were read.
    pub(crate) fn read(path: &Path, layout: &Layout, columns: &[(String, Use)]) -> Result<Self> {
        let reader = reader(layout, columns)?;
        let (table, name) = if paths::is_stream(path) {
            let name = "standard input";
            (reader.read_from(std::io::stdin().lock(), name), name.to_owned())
        } else {
            (reader.read(path), path.display().to_string())
        };
        let mut table = table.map_err(with_way_out)?;
        let (complete, whole) = (table.check_complete(), table.clone());
        if layout.drop_missing {
            table = table.drop_missing();
        }
        if !layout.drop_missing || table.rows() == 0 {
            complete.map_err(|error| match &*error.problem {
                TableProblem::Missing { column, .. } if table.labels(column).is_ok() => {
                    format!("{} or, if NA is a label, give --missing \"\"", with_way_out(error))
                        .into()
                }
                _ => with_way_out(error),
            })?;
        }
        console::tell(&table);
        Ok(Self { table, name, whole })
    }

    /// The formula drops the rows itself, so that a saved fit knows which they were.
    pub(crate) fn regression(&self, formula: Formula) -> Result<Regression> {
        let formula = if self.table.dropped() > 0 { formula.drop_missing() } else { formula };
        formula.on(self.whole.data()).map_err(|error| match error {
            FormulaError::Row { .. } => {
                Self { table: self.whole.clone(), ..self.clone() }.locate(error)
            }
            _ => self.locate(error),
        })
    }

    fn at(&self, row: usize, column: &str, problem: &str) -> Option<Box<dyn Error>> {
        let (name, line) = (&self.name, self.table.line(row)?);
        Some(format!("{name}: line {line}: `{column}` {problem}").into())
    }

    /// A message that says "in row 3", with the line in its place.
    fn with_line(&self, message: &str, first: usize) -> Option<String> {
        let (before, rest) = message.split_once(" in row ")?;
        let (row, after) = rest.split_at(rest.find(|c: char| !c.is_ascii_digit())?);
        let line = self.table.line(first + row.parse::<usize>().ok()?)?;
        Some(format!("{}: line {line}: {before}{after}", self.name))
    }

    /// Replaces the index of a row by its line.
    pub(crate) fn locate(&self, error: FormulaError) -> Box<dyn Error> {
        match error {
            FormulaError::Row { ref column, row, ref problem, .. } => {
                self.at(row, column, problem).unwrap_or_else(|| error.into())
            }
            FormulaError::Model(error) => self.locate_in_model(error, 0),
            _ => error.into(),
        }
    }

    /// The same for a model that was given the rows from `first` on.
    pub(crate) fn locate_in_model(&self, error: ModelError, first: usize) -> Box<dyn Error> {
        let (element, problem) = match &error {
            ModelError::Datum { element, value, problem } => {
                (element, format!("is {value}, but {problem}"))
            }
            ModelError::Simulation { element, draw, reason } => {
                (element, format!("cannot be simulated in draw {draw}: {reason}"))
            }
            _ => return self.with_line(&error.to_string(), first).map_or(error.into(), Into::into),
        };
        let located = || {
            let (column, index) = element.strip_suffix(']')?.rsplit_once('[')?;
            self.at(first + index.split(',').next()?.parse::<usize>().ok()?, column, &problem)
        };
        located().unwrap_or_else(|| error.into())
    }
}

fn reader(layout: &Layout, columns: &[(String, Use)]) -> Result<TableReader> {
    let mut reader = TableReader::default().columns(columns.iter().map(|(name, _)| name));
    for (name, usage) in columns {
        reader = reader.column(name, *usage);
    }
    for name in &layout.labels {
        if columns.iter().all(|(used, _)| used != name) {
            let used = columns.iter().map(|(used, _)| used);
            return Err(format!("--labels: {}", UnknownName::new("used column", name, used)).into());
        }
        reader = reader.column(name, Use::Labels);
    }
    if !layout.names.is_empty() {
        reader = reader.names(layout.names.iter().map(|name| name.trim()));
    }
    if !layout.missing.is_empty() {
        reader = reader.missing(&layout.missing);
    }
    let decimal = layout.decimal.map(|mark| match mark {
        Mark::Point => Decimal::Point,
        Mark::Comma => Decimal::Comma,
        Mark::Either => Decimal::Either,
    });
    let reader = decimal.into_iter().fold(reader, TableReader::decimal);
    let reader = layout.separator.into_iter().fold(reader, TableReader::separator);
    let reader = layout.first_line.into_iter().fold(reader, TableReader::first_line);
    Ok(layout.last_line.into_iter().fold(reader, TableReader::last_line))
}

/// Adds the flags that are the error's way out.
fn with_way_out(error: TableError) -> Box<dyn Error> {
    use TableProblem as Problem;
    let may_separate = |character: char| !character.is_alphanumeric() && character != '_';
    let flags = match &*error.problem {
        Problem::AmbiguousMark(_) | Problem::Thousands(_) => "--decimal point, or comma".to_owned(),
        Problem::MixedMarks { .. } => "--decimal point, comma or either".to_owned(),
        Problem::Missing { .. } => "--drop-missing".to_owned(),
        Problem::NumbersOrLabels { cell, .. } | Problem::SimilarLabels(cell, _) => {
            format!("--labels {:?}", cell.column)
        }
        Problem::ShortRow { line, .. } => format!("--last-line {}", line - 1),
        Problem::Totals { line, .. } => format!("--last-line {}, or {line}", line - 1),
        Problem::HeaderOrRow { .. } => "--names".to_owned(),
        Problem::UnknownColumn(unknown)
            if unknown.known.first().is_some_and(|name| name == "V1") =>
        {
            "the table has no header: name its columns with --names".to_owned()
        }
        Problem::UnknownColumn(unknown) if matches!(&unknown.known[..], [only] if only.contains(may_separate)) => {
            "if that is several columns, give the --separator".to_owned()
        }
        _ => return error.into(),
    };
    format!("{error} ({flags})").into()
}
