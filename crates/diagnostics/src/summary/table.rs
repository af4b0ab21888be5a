//! Rows as an aligned table of plain text.

use flujo_core::Origin;

use super::{Row, Summary, compares_chains, digits};
use crate::Undefined;
use crate::support::{effective_size, printable, text_table};

type Cell = fn(&Row) -> Result<String, Undefined>;

/// The columns that mean something for the draws' origin, each with its heading.
pub(super) fn columns(summary: &Summary) -> Vec<(String, Vec<String>)> {
    let percent = digits::plain(100.0 * summary.mass);
    let (low, high) = (format!("hdi{percent}_low"), format!("hdi{percent}_high"));
    let spread = summary.origin != Origin::Point;
    let ordered = spread && effective_size(summary.origin).is_none();
    let compared = compares_chains(summary.origin, summary.chains);
    let centre = if spread { "mean" } else { "value" };
    let columns: [(bool, &str, Cell); 9] = [
        (true, centre, |row| Ok(digits::supported(row.mean?, row.mcse_mean.ok()))),
        (spread, "sd", |row| Ok(digits::supported(row.sd?, row.mcse_sd.or(row.mcse_mean).ok()))),
        (spread, &low, |row| Ok(interval_end(row, row.hdi?.lower, 0))),
        (spread, &high, |row| Ok(interval_end(row, row.hdi?.upper, 1))),
        (spread, "mcse_mean", |row| row.mcse_mean.map(standard_error)),
        (spread, "mcse_sd", |row| row.mcse_sd.map(standard_error)),
        (ordered, "ess_bulk", |row| row.ess_bulk.map(digits::ess)),
        (ordered, "ess_tail", |row| row.ess_tail.map(digits::ess)),
        (compared, "rhat", |row| row.rhat.map(digits::rhat)),
    ];
    let fill = |(_, heading, cell): (bool, &str, Cell)| {
        let cells = summary.rows.iter().map(|row| cell(row).unwrap_or_else(|_| "-".into()));
        (heading.to_owned(), cells.collect())
    };
    columns.into_iter().filter(|&(shown, ..)| shown).map(fill).collect()
}

/// Columns with their headings as lines, each of which begins with the name of its row.
pub(super) fn lines(rows: &[Row], columns: impl Iterator<Item = Vec<String>>) -> Vec<Vec<String>> {
    let names = std::iter::once(String::new()).chain(rows.iter().map(|row| printable(&row.name)));
    let mut lines: Vec<_> = names.map(|name| vec![name]).collect();
    for column in columns {
        lines.iter_mut().zip(column).for_each(|(line, cell)| line.push(cell));
    }
    lines
}

/// The headings and a line for each row, with no final newline.
pub(super) fn text(summary: &Summary) -> String {
    let columns = columns(summary).into_iter().map(|(heading, cells)| align(&heading, cells));
    text_table(&lines(&summary.rows, columns), &[0])
}

fn standard_error(error: f64) -> String {
    digits::supported(error, Some(error))
}

/// Ends that are known about equally well get the same digits, but in a skewed distribution one
/// may be known a thousand times better than the other. Among tied draws an end's error is 0, and
/// the mean's stands in for it. Whole numbers are counts, and take no decimals.
fn interval_end(row: &Row, value: f64, end: usize) -> String {
    let own = row.end_errors.ok().map(|errors| {
        let greater = errors[0].max(errors[1]);
        if greater < 5.0 * errors[end] { greater } else { errors[end] }
    });
    let error = own.filter(|&error| error > 0.0).or(row.mcse_mean.ok());
    let whole = row.hdi.is_ok_and(|hdi| hdi.lower.fract() == 0.0 && hdi.upper.fract() == 0.0);
    digits::supported(value, error.map(|error| if whole { error.max(1.0) } else { error }))
}

/// The heading and the cells, padded to one width: numbers with their units digits in line, and
/// anything else to the right.
fn align(heading: &str, cells: Vec<String>) -> Vec<String> {
    let parts = || cells.iter().filter_map(|cell| split_number(cell));
    let after = parts().map(|(_, fraction)| fraction.len()).max().unwrap_or(0);
    let width = parts().map(|(whole, _)| whole.len() + after).fold(heading.len(), usize::max);
    let width = cells.iter().map(String::len).fold(width, usize::max);
    let padded = cells.iter().map(|cell| match split_number(cell) {
        Some((whole, fraction)) => format!("{whole:>0$}{fraction:after$}", width - after),
        None => format!("{cell:>width$}"),
    });
    std::iter::once(format!("{heading:>width$}")).chain(padded).collect()
}

/// A number's text, cut after its units digit.
fn split_number(cell: &str) -> Option<(&str, &str)> {
    let is_number = cell.ends_with(|last: char| last.is_ascii_digit());
    is_number.then(|| cell.split_at(cell.find(['.', 'e']).unwrap_or(cell.len())))
}
