//! Reading the user's table.

use std::path::Path;

use clap::{Args, ValueEnum};
use flujo::core::UnknownName;
use flujo::formula::FormulaError;
use flujo::io::{ColumnUse, DecimalMark, Table, TableProblem, TableReader};

use crate::advice::with_way_out;
use crate::{Result, console, paths};

#[derive(Clone, Copy, ValueEnum)]
enum Mark {
    #[value(alias = ".")]
    Point,
    #[value(alias = ",")]
    Comma,
    Either,
}

#[derive(Args)]
#[command(next_help_heading = "Reading the table")]
pub(crate) struct Layout {
    /// Leave out the rows that have a missing value in a used column
    #[arg(long)]
    drop_missing: bool,
    /// What marks a missing value, in place of NA and its like; may be repeated
    #[arg(long, value_name = "TEXT", allow_negative_numbers = true)]
    missing: Vec<String>,
    /// The decimal mark; the other then separates thousands [default: as the cells show]
    #[arg(long, value_name = "MARK")]
    decimal: Option<Mark>,
    /// The character between cells, or `tab` [default: found among comma, semicolon and tab]
    #[arg(long, value_name = "CHARACTER", value_parser = separator)]
    separator: Option<u8>,
    /// The columns of a table that has no header, separated by commas
    #[arg(long, value_delimiter = ',')]
    names: Vec<String>,
    /// Ignore the lines before this one
    #[arg(long, value_name = "LINE")]
    first_line: Option<usize>,
    /// Ignore the lines after this one
    #[arg(long, value_name = "LINE")]
    last_line: Option<usize>,
    /// Read this column as labels, whatever it looks like; may be repeated
    #[arg(long, value_name = "COLUMN")]
    labels: Vec<String>,
}

impl Layout {
    /// Reads these columns, and tells how they were read. Gives the whole table, and its rows that
    /// have no missing value.
    pub(crate) fn read(
        &self,
        path: &Path,
        columns: &[(String, ColumnUse)],
    ) -> Result<(Table, Table)> {
        let reader = self.reader(columns)?;
        let whole = match paths::is_stream(path) {
            true => reader.read_from(std::io::stdin().lock(), "standard input"),
            false => reader.read(path),
        };
        let whole = whole.map_err(with_way_out)?;
        let complete = whole.clone().drop_missing();
        if !self.drop_missing || complete.rows() == 0 {
            whole.check_complete().map_err(|error| match &*error.problem {
                TableProblem::Missing { column, .. } if whole.labels(column).is_ok() => {
                    format!("{} or, if NA is a label, give --missing \"\"", with_way_out(error))
                }
                _ => with_way_out(error),
            })?;
        }
        console::tell(&complete);
        Ok((whole, complete))
    }

    fn reader(&self, columns: &[(String, ColumnUse)]) -> Result<TableReader> {
        let mut reader = TableReader::of(columns.iter().cloned());
        for name in &self.labels {
            if columns.iter().all(|(used, _)| used != name) {
                let used = columns.iter().map(|(used, _)| used);
                return Err(
                    format!("--labels: {}", UnknownName::new("used column", name, used)).into()
                );
            }
            reader = reader.column(name, ColumnUse::Labels);
        }
        if !self.names.is_empty() {
            reader = reader.names(self.names.iter().map(|name| name.trim()));
        }
        if !self.missing.is_empty() {
            reader = reader.missing(&self.missing);
        }
        let decimal = self.decimal.map(|mark| match mark {
            Mark::Point => DecimalMark::Point,
            Mark::Comma => DecimalMark::Comma,
            Mark::Either => DecimalMark::Either,
        });
        let reader = decimal.into_iter().fold(reader, TableReader::decimal);
        let reader = self.separator.into_iter().fold(reader, TableReader::separator);
        let reader = self.first_line.into_iter().fold(reader, TableReader::first_line);
        Ok(self.last_line.into_iter().fold(reader, TableReader::last_line))
    }
}

fn separator(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err("write one ASCII character, or `tab`"),
    }
}

/// An error about a row of `table`, with the file's line in its place.
pub(crate) fn located(error: FormulaError, table: &Table) -> FormulaError {
    error.in_file(table.file(), |row| table.line(row))
}
