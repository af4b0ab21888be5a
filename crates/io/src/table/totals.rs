//! Recognises a row of totals below a table, which would otherwise be fitted as data.

use super::error::TableProblem;
use super::records::Record;
use super::{Kind, Table, cell};

const SUMS: &str =
    "total totals totale totaal subtotal sum summe suma gesamt all overall 合计 合計 итого";
const MEANS: &str = "mean average avg mittelwert moyenne promedio";

/// Refuses `record`, which is row `row` of `table`, if it sums up the rows above it.
///
/// A row that says so needs one column that agrees. One that does not needs all of them to agree
/// exactly, over enough values to rule out chance.
pub(super) fn check(table: &Table, row: usize, record: &Record) -> Result<(), TableProblem> {
    let says = |known: &str| {
        record.iter().map(cell::folded).any(|text| {
            let mut words = text.split([' ', ':', '(']).filter(|word| !word.is_empty());
            words.clone().count() <= 3 && words.any(|word| known.split(' ').any(|it| it == word))
        })
    };
    let (says_sum, says_mean) = (says(SUMS), says(MEANS));
    let totals = |column: &str, statistic| {
        Err(TableProblem::Totals { line: record.line, column: column.to_owned(), statistic })
    };
    let (mut summed, mut all_summed) = (None, true);
    for ((name, column), kind) in table.data.iter().zip(&table.kinds) {
        if !(all_summed || says_sum || says_mean) {
            break;
        }
        let values = super::values(column).filter(|_| *kind == Kind::Numbers);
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
