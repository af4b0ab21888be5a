//! Numbers and text as CSV that a spreadsheet can open safely.

use std::io::{self, BufWriter, Write};

use flujo_core::Trace;
use ndarray::Axis;

/// Writes CSV a cell at a time.
///
/// ```
/// let mut bytes = Vec::new();
/// let mut csv = flujo_io::CsvWriter::new(&mut bytes);
/// csv.text("=1+1")?;
/// csv.text("a[0, 1]")?;
/// csv.number(-0.1)?;
/// csv.end_row()?;
/// csv.finish()?;
/// assert_eq!(bytes, b"'=1+1,\"a[0, 1]\",-0.1\n");
/// # Ok::<(), std::io::Error>(())
/// ```
#[derive(Debug)]
pub struct CsvWriter<W: Write> {
    out: BufWriter<W>,
    cells: usize,
    is_blank: bool,
}

#[allow(clippy::missing_errors_doc, reason = "each fails only if the destination does")]
impl<W: Write> CsvWriter<W> {
    /// A writer with its own buffer.
    pub fn new(out: W) -> Self {
        Self { out: BufWriter::new(out), cells: 0, is_blank: true }
    }

    /// A cell of text. If a spreadsheet would run it as a formula, because it begins with `=`, `+`,
    /// `-`, `@`, a tab or a carriage return, it gets a leading apostrophe.
    pub fn text(&mut self, text: &str) -> io::Result<()> {
        self.begin_cell(text.is_empty())?;
        let is_formula = text.trim_start_matches(' ').starts_with(['=', '+', '-', '@', '\t', '\r']);
        let guard = if is_formula { "'" } else { "" };
        // Some spreadsheets split at semicolons or tabs, which would begin a cell that has no guard.
        if text.contains([',', ';', '\t', '"', '\n', '\r']) {
            write!(self.out, "\"{guard}{}\"", text.replace('"', "\"\""))
        } else {
            write!(self.out, "{guard}{text}")
        }
    }

    /// A number, in the fewest digits that read back as the same one. NaN is an empty cell.
    pub fn number(&mut self, number: f64) -> io::Result<()> {
        self.begin_cell(number.is_nan())?;
        if number.is_nan() {
            Ok(())
        } else if number == 0.0 || (1e-5..1e16).contains(&number.abs()) {
            write!(self.out, "{number}")
        } else {
            write!(self.out, "{number:e}")
        }
    }

    /// Ends the row.
    pub fn end_row(&mut self) -> io::Result<()> {
        // Readers skip a blank line.
        let end: &[u8] = if self.is_blank && self.cells == 1 { b"\"\"\n" } else { b"\n" };
        (self.cells, self.is_blank) = (0, true);
        self.out.write_all(end)
    }

    /// Flushes what is left.
    pub fn finish(mut self) -> io::Result<()> {
        self.out.flush()
    }

    fn begin_cell(&mut self, is_empty: bool) -> io::Result<()> {
        (self.cells, self.is_blank) = (self.cells + 1, self.is_blank && is_empty);
        if self.cells > 1 { self.out.write_all(b",") } else { Ok(()) }
    }
}

/// Writes a row for each draw: `chain` and `draw`, counted from 0, each element under its name in
/// a summary, and the sampler's statistics, whose names end in `__` as Stan's do.
///
/// # Errors
///
/// If the destination fails, or draws that are on disk cannot be read.
pub fn write_draws(trace: &Trace, out: impl Write) -> io::Result<()> {
    let (all, mut csv) = (trace.all_variables(), CsvWriter::new(out));
    for mut name in ["chain", "draw"].map(String::from) {
        while all.iter().any(|variable| variable.name == name) {
            name.insert(0, '.');
        }
        csv.text(&name)?;
    }
    for variable in all {
        (0..variable.size()).try_for_each(|element| csv.text(&variable.element_name(element)))?;
    }
    trace.statistics().try_for_each(|(name, _)| csv.text(&format!("{name}__")))?;
    csv.end_row()?;
    let mut places = ndarray::indices((trace.chains(), trace.draws())).into_iter();
    for excerpt in trace.excerpts() {
        let excerpt = excerpt.map_err(io::Error::other)?;
        let variables = excerpt.variables().iter().map(|draws| draws.flat());
        let variables: Vec<_> = variables.map(|all| all.index_axis_move(Axis(0), 0)).collect();
        for (row, (chain, draw)) in (0..excerpt.draws()).zip(&mut places) {
            let elements = variables.iter().flat_map(|own| own.row(row));
            let statistics = excerpt.statistics().map(|(_, values)| values[[0, row]]);
            let place = [chain as f64, draw as f64].into_iter();
            for number in place.chain(elements.copied()).chain(statistics) {
                if number.is_nan() { csv.text("NaN") } else { csv.number(number) }?;
            }
            csv.end_row()?;
        }
    }
    csv.finish()
}
