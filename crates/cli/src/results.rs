//! Results as a table for people, as JSON and as CSV.

use std::fmt::Write;
use std::path::PathBuf;

use clap::Args;
use flujo::core::Trace;
use flujo::diagnostics::support::printable;
use flujo::diagnostics::{Row, Summary};
use flujo::io::CsvWriter;
use flujo::workflow::ExportCsv;
use serde_json::Value;

use crate::{Result, console};

#[derive(Args)]
#[command(next_help_heading = "Results")]
pub(crate) struct Results {
    #[command(flatten)]
    pub format: Format,
    /// The mass of the highest-density intervals [default: 0.94]
    #[arg(long, value_name = "MASS", value_parser = mass)]
    pub hdi: Option<f64>,
    /// Write every draw to a CSV file
    #[arg(long, value_name = "FILE")]
    pub export_draws: Option<PathBuf>,
}

fn mass(text: &str) -> Result<f64, &'static str> {
    let mass = text.parse().ok().filter(|&mass| 0.0 < mass && mass <= 1.0);
    mass.ok_or("write a share between 0 and 1, such as 0.9")
}

#[derive(Args)]
pub(crate) struct Format {
    /// Print a JSON list, at full precision, with null where a statistic is undefined
    #[arg(long, conflicts_with = "csv")]
    pub json: bool,
    /// Print CSV, at full precision
    #[arg(long)]
    csv: bool,
}

impl Format {
    pub(crate) fn is_for_people(&self) -> bool {
        !self.json && !self.csv
    }

    /// Prints JSON or CSV.
    pub(crate) fn print(&self, records: impl Iterator<Item = Record>) -> Result<()> {
        if self.json { print_json(records) } else { print_csv(records) }
    }
}

/// Named values in order: one object of a JSON list, or one row of CSV. NaN becomes null.
pub(crate) type Record = Vec<(String, Value)>;

pub(crate) fn record<const N: usize>(fields: [(&str, Value); N]) -> Record {
    fields.into_iter().map(|(key, value)| (key.to_owned(), value)).collect()
}

/// The statistics of a summary's row, under ArviZ's names.
pub(crate) fn statistics(row: &Row) -> Record {
    record([
        ("variable", row.name.as_str().into()),
        ("mean", row.mean.ok().into()),
        ("sd", row.sd.ok().into()),
        ("hdi_lower", row.hdi.ok().map(|interval| interval.lower).into()),
        ("hdi_upper", row.hdi.ok().map(|interval| interval.upper).into()),
        ("mcse_mean", row.mcse_mean.ok().into()),
        ("mcse_sd", row.mcse_sd.ok().into()),
        ("ess_bulk", row.ess_bulk.ok().into()),
        ("ess_tail", row.ess_tail.ok().into()),
        ("r_hat", row.rhat.ok().into()),
    ])
}

/// Prints a list with one object to a line.
fn print_json(records: impl Iterator<Item = Record>) -> Result<()> {
    let object = |record: Record| {
        let field = |(key, value): (String, Value)| format!("{}: {value}", Value::from(key));
        format!("\n  {{{}}}", record.into_iter().map(field).collect::<Vec<_>>().join(", "))
    };
    let mut text = String::new();
    // JSON itself escapes only the control characters below the space.
    for character in records.map(object).collect::<Vec<_>>().join(",").chars() {
        let mut bytes = [0; 4];
        let alone = &*character.encode_utf8(&mut bytes);
        if character < '\u{7f}' || printable(alone) == alone {
            text.push(character);
        } else {
            write!(text, "\\u{:04x}", u32::from(character))?;
        }
    }
    console::emit(&format!("[{text}\n]\n"))
}

/// Prints records, which have the same keys, under a header.
fn print_csv(records: impl Iterator<Item = Record>) -> Result<()> {
    let mut bytes = Vec::new();
    let mut csv = CsvWriter::new(&mut bytes);
    for (index, record) in records.enumerate() {
        if index == 0 {
            record.iter().try_for_each(|(key, _)| csv.text(key))?;
            csv.end_row()?;
        }
        for (_, value) in record {
            match value {
                Value::String(text) => csv.text(&text),
                Value::Bool(is) => csv.text(if is { "TRUE" } else { "FALSE" }),
                _ => csv.number(value.as_f64().unwrap_or(f64::NAN)),
            }?;
        }
        csv.end_row()?;
    }
    csv.finish()?;
    console::emit(std::str::from_utf8(&bytes)?)
}

impl Results {
    /// A summary with the intervals that were asked for.
    pub(crate) fn summarise(&self, trace: &Trace) -> Result<Summary> {
        self.hdi.map_or_else(|| Ok(Summary::of(trace)), |mass| Ok(Summary::with_mass(trace, mass)?))
    }

    /// Prints the rows of a summary. Its warnings belong on standard error, and are left out.
    pub(crate) fn print(&self, summary: Summary) -> Result<()> {
        match self.format.is_for_people() {
            true => console::show(summary.explained(String::new())),
            false => self.format.print(summary.rows().iter().map(statistics)),
        }
    }

    /// Writes the draws, if that was asked for.
    pub(crate) fn export(&self, trace: &Trace) -> Result<()> {
        let Some(path) = &self.export_draws else { return Ok(()) };
        trace.save_csv(path)?;
        console::tell(format_args!("Wrote the draws to {}.", path.display()));
        Ok(())
    }
}
