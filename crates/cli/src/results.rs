//! Results as a table for people, as JSON and as CSV.

use std::fmt::Write;

use flujo::core::Trace;
use flujo::diagnostics::{Row, Summary, printable};
use flujo::io::CsvWriter;
use flujo::workflow::ExportCsv;
use serde_json::Value;

use crate::arguments::Results;
use crate::{Result, console};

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
pub(crate) fn print_json(records: impl Iterator<Item = Record>) -> Result<()> {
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
pub(crate) fn print_csv(records: impl Iterator<Item = Record>) -> Result<()> {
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
        if self.json {
            print_json(summary.rows().iter().map(statistics))
        } else if self.csv {
            print_csv(summary.rows().iter().map(statistics))
        } else {
            console::show(summary.explained(String::new()))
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
