//! Settles whether the point or the comma is a file's decimal mark.
//!
//! A single mark is read as the decimal one while the file streams by. What was seen is kept, and
//! the reading is confirmed or refused at the end.

use super::cell::{self, may_be_thousands};
use super::error::{TableCell, TableProblem};

/// The first numbers that were seen with one mark.
#[derive(Default)]
struct Seen {
    /// One such as `0,25`.
    decimal: Option<TableCell>,
    /// One such as `1,234`.
    doubtful: Option<TableCell>,
}

impl Seen {
    fn any(&self) -> Option<&TableCell> {
        self.decimal.as_ref().or(self.doubtful.as_ref())
    }
}

/// The marks that were seen in numbers.
#[derive(Default)]
pub(super) struct Marks {
    point: Seen,
    comma: Seen,
}

impl Marks {
    /// Notes the mark of `text`, which is a number.
    #[inline]
    pub(super) fn note(&mut self, text: &str, line: usize, column: &str) {
        for (seen, mark) in [(&mut self.point, b'.'), (&mut self.comma, b',')] {
            if seen.decimal.is_none() && text.bytes().any(|byte| byte == mark) {
                let doubtful = may_be_thousands(text, mark.into());
                let first = if doubtful { &mut seen.doubtful } else { &mut seen.decimal };
                first.get_or_insert_with(|| TableCell::new(line, column, text));
            }
        }
    }

    /// Looks at a cell of a column that is not used, and says whether its next may tell more.
    pub(super) fn consult(&mut self, text: &str, line: usize, column: &str) -> bool {
        if text.bytes().all(|byte| byte.is_ascii_digit()) || cell::is_missing_number(text) {
            return true;
        }
        if cell::number(text, None).is_none() {
            return false;
        }
        self.note(text, line, column);
        [',', '.'].into_iter().all(|mark| !text.contains(mark) || may_be_thousands(text, mark))
    }

    /// Whether a number has shown that `mark` can be decimal, so that others add nothing.
    #[inline]
    pub(super) fn knows(&self, mark: u8) -> bool {
        if mark == b'.' { &self.point } else { &self.comma }.decimal.is_some()
    }

    pub(super) fn is_settled(&self) -> bool {
        self.point.decimal.is_some() || self.comma.decimal.is_some()
    }

    pub(super) fn has_commas(&self) -> bool {
        self.comma.any().is_some()
    }

    /// Refuses a reading that may be wrong. The `unused` columns count only where these leave doubt.
    pub(super) fn confirm(&self, unused: &Self, separator: u8) -> Result<(), TableProblem> {
        let mixed = |comma: &TableCell, point: &TableCell| {
            Err(TableProblem::MixedMarks { comma: comma.clone(), point: point.clone() })
        };
        let (other_comma, other_point) = (&unused.comma.decimal, &unused.point.decimal);
        match (self.comma.any(), self.point.any()) {
            (Some(comma), Some(point)) => mixed(comma, point),
            _ if self.is_settled() => Ok(()),
            (Some(comma), None) => match (other_comma, other_point) {
                (_, Some(point)) => mixed(comma, point),
                (Some(_), None) => Ok(()),
                (None, None) => Err(TableProblem::AmbiguousMark(comma.clone())),
            },
            // Semicolons come from the countries that write a thousand as `1.000`.
            (None, Some(point)) => match (other_comma, other_point) {
                (Some(comma), None) => mixed(comma, point),
                (None, None) if separator == b';' => {
                    Err(TableProblem::AmbiguousMark(point.clone()))
                }
                _ => Ok(()),
            },
            (None, None) => Ok(()),
        }
    }
}
