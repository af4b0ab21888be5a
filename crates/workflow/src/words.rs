//! Names and numbers in sentences and tables.

use std::fmt;

pub(crate) use flujo_diagnostics::support::by_count;
use flujo_diagnostics::support::{printable, text_table};

/// A list shows this many items, and counts the rest.
const SHOWN: usize = 4;

/// `a`, `a and b`, `a, b, c, d and 7 more`.
pub(crate) fn list(items: impl IntoIterator<Item = String>) -> String {
    let mut items: Vec<_> = items.into_iter().collect();
    if items.len() > SHOWN + 1 {
        let rest = items.split_off(SHOWN);
        items.push(format!("{} more", rest.len()));
    }
    match items.split_last() {
        Some((last, rest @ [_, ..])) => format!("{} and {last}", rest.join(", ")),
        _ => items.concat(),
    }
}

/// A [`list`] of names, each in backticks.
pub(crate) fn names(names: &[impl AsRef<str>]) -> String {
    list(names.iter().map(|name| format!("`{}`", name.as_ref())))
}

/// A value to the place of the second digit of `scale`.
pub(crate) fn number(value: f64, scale: f64) -> String {
    let place = |x: f64| if x.is_normal() { x.abs().log10().floor() as i32 } else { 0 };
    let last = place(if scale.is_normal() { scale } else { value }) - 1;
    match (last, place(value)) {
        (-6..=5, ..=11) => format!("{value:.*}", (-last).max(0) as usize),
        (_, first) => format!("{value:.*e}", (first - last).clamp(0, 15) as usize),
    }
}

/// Writes rows of cells. The first and the last column hold words, and the others numbers.
pub(crate) fn table<const N: usize>(
    out: &mut fmt::Formatter<'_>,
    headings: [&str; N],
    rows: impl Iterator<Item = [String; N]>,
) -> fmt::Result {
    let rows = rows.map(|row| Vec::from(row.map(|cell| printable(&cell))));
    let cells: Vec<_> = [Vec::from(headings.map(str::to_owned))].into_iter().chain(rows).collect();
    writeln!(out, "{}", text_table(&cells, &[0, N - 1]))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_stay_short() {
        let letters = ["a", "b", "c", "d", "e", "f", "g"];
        assert_eq!(names(&letters[..1]), "`a`");
        assert_eq!(names(&letters[..3]), "`a`, `b` and `c`");
        assert_eq!(names(&letters), "`a`, `b`, `c`, `d` and 3 more");
    }

    #[test]
    fn numbers_have_the_digits_that_tell_them_apart() {
        assert_eq!(number(2000.1234, 0.4), "2000.12");
        assert_eq!(number(341.7, 63.0), "342");
        assert_eq!(number(3.26e-12, 0.0), "3.3e-12");
    }
}
