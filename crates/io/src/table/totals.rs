//! Recognises a row of totals below a table, which would otherwise be fitted as data.

use std::collections::VecDeque;

use super::error::TableProblem;
use super::records::Record;
use super::{ColumnKind, Table, cell};

const SUMS: &str =
    "total totals totale totaal subtotal sum summe suma gesamt all overall 合计 合計 итого";
const MEANS: &str = "mean average avg mittelwert moyenne promedio";

/// So many of the last rows are kept, and so many of those may be totals, as in `Sum`, `Mean`, `SD`.
const KEPT: usize = 32;
const SUSPECT: usize = 4;

/// The last rows of a table, with their indices.
#[derive(Default)]
pub(super) struct Tail(VecDeque<(usize, Record)>);

impl Tail {
    /// Keeps `record`, and leaves in its place one that can be filled again.
    pub(super) fn take(&mut self, row: usize, record: &mut Record) {
        let spare = if self.0.len() == KEPT { self.0.pop_front() } else { None };
        self.0.push_back((row, std::mem::replace(record, spare.unwrap_or_default().1)));
    }

    /// Refuses the first of the last rows that sums up those above it.
    pub(super) fn check(&mut self, table: &Table) -> Result<(), TableProblem> {
        let rows = &*self.0.make_contiguous();
        (rows.len().saturating_sub(SUSPECT)..rows.len())
            .try_for_each(|at| check(table, &rows[..at], &rows[at], at + 1 == rows.len()))
    }
}

/// Whether a cell is a few words, of which one is among the `known`.
fn says(text: &str, known: &str) -> bool {
    let text = cell::folded(text);
    let mut words = text.split([' ', ':', '(']).filter(|word| !word.is_empty());
    words.clone().count() <= 3 && words.any(|word| known.split(' ').any(|it| it == word))
}

/// Whether a cell is such as `Total` or `Mean:`.
pub(super) fn announces(text: &str) -> bool {
    says(text, SUMS) || says(text, MEANS)
}

/// A row that says that it is totals needs one column that agrees. One that does not must be the
/// last, and needs all of them to agree exactly, over enough values to rule out chance. A word that
/// also stands in the rows `before`, such as the rating `average`, is a label and so a sign of data.
fn check(
    table: &Table,
    before: &[(usize, Record)],
    &(row, ref record): &(usize, Record),
    is_last: bool,
) -> Result<(), TableProblem> {
    let words = record.iter().enumerate().filter(|(_, text)| text.contains(char::is_alphabetic));
    let (labels, new): (Vec<_>, Vec<_>) =
        words.partition(|&(at, text)| before.iter().any(|(_, above)| above.get(at) == text));
    let [says_sum, says_mean] = [SUMS, MEANS].map(|known| new.iter().any(|it| says(it.1, known)));
    let totals = |column: &str, statistic| {
        Err(TableProblem::Totals { line: record.line, column: column.to_owned(), statistic })
    };
    let (mut summed, mut all_summed) = (None, is_last && labels.is_empty());
    for ((name, column), kind) in table.data.iter().zip(&table.kinds) {
        if !(all_summed || says_sum || says_mean) {
            break;
        }
        let values = super::values(column).filter(|_| *kind == ColumnKind::Numbers);
        let Some(values) = values.filter(|values| values[row].is_finite()) else { continue };
        let (last, above) = (values[row], values[..row].iter().filter(|value| !value.is_nan()));
        let (sum, count) = (above.clone().sum::<f64>(), above.clone().count());
        let is = |value: f64, tolerance: f64| (last - value).abs() <= tolerance * last.abs();
        // Where the same value stands above, as among zeros and ones, a match means nothing.
        let is_new = count > 1 && above.clone().all(|&value| value != last);
        if says_sum && is_new && is(sum, 5e-3) {
            return totals(name, "sum");
        }
        if says_mean && is_new && is(sum / count as f64, 5e-3) {
            return totals(name, "mean");
        }
        let adds_up = is_new && is(sum, 1e-9);
        all_summed &= adds_up;
        let mut sizes = above.filter(|&&value| value != 0.0).map(|value| value.abs());
        if adds_up && sizes.clone().count() >= 5 && sizes.all(|size| size < last.abs()) {
            summed.get_or_insert(name);
        }
    }
    summed.filter(|_| all_summed).map_or(Ok(()), |name| totals(name, "sum"))
}
