//! Draws and summaries as CSV.

use std::io::{self, Write};
use std::path::Path;

use flujo_core::Trace;
use flujo_diagnostics::Summary;
use flujo_io::{CsvWriter, FileError, write_atomically, write_draws};

/// Writes a [`Trace`] or a [`Summary`] as CSV, with every digit. Names that a spreadsheet would run
/// as formulas are [kept as text](CsvWriter::text).
pub trait ExportCsv {
    /// Writes the header and the rows.
    ///
    /// # Errors
    ///
    /// If the destination fails.
    fn write_csv(&self, out: impl Write) -> io::Result<()>;

    /// Writes them to a file, atomically.
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    fn save_csv(&self, path: impl AsRef<Path>) -> Result<(), FileError> {
        write_atomically(path, |out| self.write_csv(out))
    }
}

/// A row for each draw, as [`write_draws`] has it.
impl ExportCsv for Trace {
    fn write_csv(&self, out: impl Write) -> io::Result<()> {
        write_draws(self, out)
    }
}

/// A row for each element. A statistic that is undefined is an empty cell.
impl ExportCsv for Summary {
    fn write_csv(&self, out: impl Write) -> io::Result<()> {
        let mut csv = CsvWriter::new(out);
        let names =
            "variable mean sd hdi_lower hdi_upper mcse_mean mcse_sd ess_bulk ess_tail r_hat";
        names.split(' ').try_for_each(|name| csv.text(name))?;
        csv.end_row()?;
        for row in self.rows() {
            csv.text(&row.name)?;
            let (lower, upper) = (row.hdi.map(|hdi| hdi.lower), row.hdi.map(|hdi| hdi.upper));
            let estimates = [row.mean, row.sd, lower, upper, row.mcse_mean, row.mcse_sd];
            for statistic in estimates.into_iter().chain([row.ess_bulk, row.ess_tail, row.rhat]) {
                csv.number(statistic.unwrap_or(f64::NAN))?;
            }
            csv.end_row()?;
        }
        csv.finish()
    }
}
