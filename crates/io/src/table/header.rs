//! Finds the separator and the header from the first rows, and the wanted columns in the header.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use flujo_core::UnknownName;

use super::error::{TableProblem, clip};
use super::records::{Position, Record, Records};
use super::{ColumnKind, ColumnUse, TableReader, cell};

/// In order of preference: commas also stand in numbers and in prose.
const SEPARATORS: [u8; 3] = [b'\t', b';', b','];
/// The header is looked for in so many rows, or so many cells.
const HEAD: (usize, usize) = (200, 200_000);

/// How the rows of a file are laid out.
pub(super) struct Header {
    pub separator: u8,
    /// The header's line, unless there is none.
    pub line: Option<usize>,
    /// A name for each cell of a row; that of a column of row names is empty.
    pub names: Vec<String>,
}

/// The first rows, as one separator splits them.
struct Head {
    separator: u8,
    rows: Vec<(Position, Record)>,
    end: Position,
    /// What stopped the splitting early.
    problem: Option<TableProblem>,
}

impl Head {
    fn read(records: &mut Records, separator: u8, last: usize) -> Result<Self, TableProblem> {
        let start = records.position();
        let mut head = Self { separator, rows: Vec::new(), end: start, problem: None };
        let (mut record, mut cells) = (Record::default(), 0);
        while head.rows.len() < HEAD.0 && (cells < HEAD.1 || head.rows.len() < 3) {
            match records.read(separator, last, &mut record) {
                Ok(true) => head.rows.push((head.end, record.clone())),
                Ok(false) => break,
                Err(problem @ (TableProblem::Io(_) | TableProblem::Encoding { .. })) => {
                    return Err(problem);
                }
                Err(problem) => {
                    head.problem = Some(problem);
                    break;
                }
            }
            (head.end, cells) = (records.position(), cells + record.len());
        }
        records.rewind(start);
        Ok(head)
    }

    fn from(&self, row: usize) -> impl Iterator<Item = &Record> {
        self.rows.iter().skip(row).map(|(_, record)| record)
    }

    /// The percentage of the rows from `row` on that have `width` cells.
    fn agreement(&self, row: usize, width: usize) -> usize {
        let agreeing = self.from(row).filter(|record| record.len() == width).count();
        100 * agreeing / self.from(row).count().max(1)
    }

    /// The commonest number of cells in a row.
    fn width(&self) -> usize {
        let widths = self.from(0).map(Record::len);
        widths.max_by_key(|&width| (self.agreement(0, width), width)).unwrap_or(0)
    }

    /// Whether the rows below `row` start with a name for which it has no cell, as R's
    /// `write.table` leaves them. An unquoted decimal comma also adds a cell, so between commas
    /// the names must be in quotes. So does a last column with no name, so bare numbers must count
    /// the rows.
    fn has_row_names(&self, row: usize) -> bool {
        let (width, mut names) = (self.rows[row].1.len() + 1, HashSet::new());
        self.from(row + 1).any(|record| record.filled() == width)
            && self.from(row + 1).zip(1..).all(|(record, number): (_, usize)| {
                let is_name = !is_number(record.get(0)) || record.get(0).parse() == Ok(number);
                record.len() == width
                    && (record.opens_quoted || (is_name && self.separator != b','))
                    && names.insert(record.get(0))
            })
    }

    /// Whether `row` could name the columns of the next row and most below it. A title seldom can,
    /// even if it holds their names: it has a number, or too few or too many cells.
    fn spans_table(&self, row: usize) -> bool {
        let record = &self.rows[row].1;
        let width = record.filled() + usize::from(self.has_row_names(row));
        let spans = |below: &&Record| (below.filled()..=below.len()).contains(&width);
        self.from(row + 1).next().is_some_and(|next| spans(&next))
            && 2 * self.from(row + 1).filter(spans).count() > self.from(row + 1).count()
            && !record.iter().any(is_number)
    }

    /// The line of a quote that stopped the splitting.
    fn unclosed(&self) -> Option<usize> {
        match self.problem {
            Some(TableProblem::UnclosedQuote { line }) => Some(line),
            _ => None,
        }
    }

    /// The header in `row`, and where the rows below it start.
    fn header(&self, row: usize) -> (Header, Position) {
        let record = &self.rows[row].1;
        let row_names = self.has_row_names(row).then(String::new);
        let names = row_names.into_iter().chain(record.iter().map(cell::composed)).collect();
        let start = self.rows.get(row + 1).map_or(self.end, |(start, _)| *start);
        (Header { separator: self.separator, line: Some(record.line), names }, start)
    }
}

/// Finds the header, and leaves `records` at the first row below it.
pub(super) fn find(records: &mut Records, reader: &TableReader) -> Result<Header, TableProblem> {
    records.keep = true;
    let separators = reader.separator.as_ref().map_or(&SEPARATORS[..], std::slice::from_ref);
    let last = reader.last_line.unwrap_or(usize::MAX);
    let read_heads = |records: &mut Records| -> Result<Vec<_>, _> {
        separators.iter().map(|&separator| Head::read(records, separator, last)).collect()
    };
    let mut heads = read_heads(records)?;
    let mut found = match &reader.names {
        Some(names) => Some(unheaded(&heads, names)),
        None => by_names(&heads, &reader.wanted),
    };
    // The quotes of a title need not enclose cells.
    if found.is_none()
        && let Some(line) = heads.iter().filter_map(Head::unclosed).min()
        && records.skip_to(line + 1).is_ok()
    {
        found = by_names(&read_heads(records)?, &reader.wanted);
    }
    let (header, start) = match found {
        Some(found) => found,
        None => match heads.iter_mut().rev().find(|head| head.rows.is_empty()) {
            Some(head) if head.problem.is_none() => return Err(TableProblem::Empty),
            _ => by_shape(&mut heads, reader.wanted.is_empty())?,
        },
    };
    records.rewind(start);
    records.keep = false;
    Ok(header)
}

/// The first of the best.
fn best<T, K: Ord>(candidates: impl Iterator<Item = T>, score: impl Fn(&T) -> K) -> Option<T> {
    candidates.min_by_key(|candidate| Reverse(score(candidate)))
}

fn unheaded(heads: &[Head], names: &[String]) -> (Header, Position) {
    let head = best(heads.iter(), |head| (head.agreement(0, names.len()), head.width()));
    let head = head.expect("there is a separator");
    let start = head.rows.first().map_or(head.end, |(start, _)| *start);
    (Header { separator: head.separator, line: None, names: names.to_vec() }, start)
}

/// The header is the row with most of the wanted names; among equals, the widest that spans the rows
/// below it, and then the first.
fn by_names(heads: &[Head], wanted: &[(String, ColumnUse)]) -> Option<(Header, Position)> {
    let wanted: HashSet<_> = wanted.iter().map(|(name, _)| cell::folded(name)).collect();
    let rows = heads.iter().flat_map(|head| (0..head.rows.len()).map(move |row| (head, row)));
    let scored = rows.filter_map(|(head, row)| {
        let record = &head.rows[row].1;
        let names = record.iter().map(cell::folded).filter(|name| wanted.contains(name));
        let found = names.collect::<HashSet<_>>().len();
        (found > 0).then(|| {
            let agreement = head.agreement(row + 1, record.len());
            let fits = agreement > 50 || head.has_row_names(row) || record.len() > 1;
            let span = head.spans_table(row).then(|| record.filled());
            ((found, span, fits, Reverse(record.line), agreement), head, row)
        })
    });
    best(scored, |&(score, ..)| score).map(|(_, head, row)| head.header(row))
}

/// Without names to look for, the header is the first row that is as wide as most are.
fn by_shape(heads: &mut [Head], all: bool) -> Result<(Header, Position), TableProblem> {
    let splits = |head: &Head| {
        let width = head.width();
        // Under a single name, commas are decimal.
        let lone_name = head.separator == b','
            && head.from(0).next().is_some_and(|first| first.len() == 1)
            && head.from(1).all(|record| record.len() <= 2 && record.iter().all(is_number));
        width > 1 && !lone_name && head.agreement(0, width) >= 50
    };
    let head = &mut heads[heads.iter().position(splits).unwrap_or(0)];
    let width = head.width();
    let is_table = |row: usize| {
        let record = &head.rows[row].1;
        let is_title = width > 1 && record.filled() == 1 && !is_number(record.get(0));
        (record.len() == width && !is_title)
            || head.has_row_names(row)
            || record.len() > width
            || (record.filled() > 1
                && head.from(row + 1).all(|below| below.filled() <= record.len()))
    };
    let row = (0..head.rows.len()).find(|&row| is_table(row)).unwrap_or(0);
    let Some((start, first)) = head.rows.get(row) else {
        return Err(head.problem.take().unwrap_or(TableProblem::Empty));
    };
    if first.iter().all(|text| is_number(text) || text.is_empty() || cell::is_missing_number(text))
    {
        let names = (1..=first.len()).map(|column| format!("V{column}")).collect();
        return Ok((Header { separator: head.separator, line: None, names }, *start));
    }
    let like_first = |below: &Record| below.iter().map(is_number).eq(first.iter().map(is_number));
    if all && first.iter().any(is_number) && head.from(row + 1).any(like_first) {
        return Err(TableProblem::HeaderOrRow { line: first.line });
    }
    Ok(head.header(row))
}

fn is_number(text: &str) -> bool {
    matches!(cell::kind(text), ColumnKind::Numbers | ColumnKind::Dates)
}

impl Header {
    /// The position of each wanted column. An exact match wins over one in another letter case.
    pub(super) fn locate(
        &self,
        wanted: &[(String, ColumnUse)],
    ) -> Result<Vec<usize>, TableProblem> {
        let composed: Vec<_> = wanted.iter().map(|(name, _)| cell::composed(name)).collect();
        let asked: HashSet<_> = composed.iter().collect();
        let (mut exact, mut loose) = (HashMap::<_, Vec<_>>::new(), HashMap::<_, Vec<_>>::new());
        for (position, name) in self.names.iter().enumerate() {
            match asked.contains(name) {
                true => exact.entry(name).or_default().push(position),
                false => loose.entry(cell::folded(name)).or_default().push(position),
            }
        }
        let column = |position: usize| (position + 1, clip(&self.names[position]));
        let locate = |name: &String| {
            // Taking a loose match out keeps `x` and `X` from both meaning one column.
            let found = exact.remove(name).or_else(|| loose.remove(&cell::folded(name)));
            match found.as_deref().unwrap_or_default() {
                [] => {
                    let known = self.names.iter().filter(|name| !name.is_empty());
                    Err(UnknownName::new("column", name, known.map(|name| clip(name))).into())
                }
                &[position] => Ok(position),
                &[first, second, ..] => Err(TableProblem::RepeatedName {
                    name: name.clone(),
                    line: self.line.unwrap_or(1),
                    first: column(first),
                    second: column(second),
                }),
            }
        };
        composed.iter().map(locate).collect()
    }
}
