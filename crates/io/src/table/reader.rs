//! The options for reading a table, and the pass over its rows.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use flujo_core::Data;

use super::ColumnUse;
use super::column::{Context, Gatherer};
use super::error::{TableError, TableProblem, clip};
use super::header::{self, Header};
use super::marks::Marks;
use super::records::{Record, Records};
use super::totals::Tail;
use super::{Lines, Table, cell};

/// The mark between the whole and the fractional part of a number.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DecimalMark {
    /// `1234.5`. Commas, spaces and apostrophes may separate thousands.
    Point,
    /// `1234,5`. Points, spaces and apostrophes may separate thousands.
    Comma,
    /// Whichever of the two a number has.
    Either,
}

/// Reads chosen columns of a table, or one that [`Table::read`] finds ambiguous.
///
/// ```
/// use flujo_io::{ColumnUse, TableReader};
///
/// let text = "Trial of May\n\nPlot;Yield;Remark\n007;0,25;dry\n2a;1,5;\n";
/// let reader = TableReader::of([("yield", ColumnUse::Numbers), ("plot", ColumnUse::Labels)]);
/// let table = reader.read_from(text.as_bytes(), "trial.csv")?;
/// assert_eq!(table.numbers("yield")?, [0.25, 1.5]);
/// assert_eq!(table.labels("plot")?, ["007", "2a"]);
/// assert_eq!(table.line(1), Some(5));
/// # Ok::<(), flujo_io::TableError>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct TableReader {
    pub(super) wanted: Vec<(String, ColumnUse)>,
    /// Whether columns were chosen, even if none was.
    pub(super) is_choice: bool,
    pub(super) names: Option<Vec<String>>,
    pub(super) separator: Option<u8>,
    pub(super) last_line: Option<usize>,
    first_line: usize,
    decimal: Option<DecimalMark>,
    missing: Option<Vec<String>>,
}

impl TableReader {
    /// Asks for these columns, each with its use, as a formula lists them.
    pub fn of(columns: impl IntoIterator<Item = (impl AsRef<str>, ColumnUse)>) -> Self {
        let none = Self { is_choice: true, ..Self::default() };
        columns.into_iter().fold(none, |reader, (name, usage)| reader.column(name.as_ref(), usage))
    }

    /// Asks for a column, or changes its use. Once any is asked for, the others are not read.
    ///
    /// The header is the row that holds the names asked for, so a title may stand above it. It
    /// may spell a name in another letter case; the table has the name as given here.
    pub fn column(mut self, name: &str, usage: ColumnUse) -> Self {
        match self.wanted.iter_mut().find(|(known, _)| known == name) {
            Some((_, old)) => *old = usage,
            None => self.wanted.push((name.to_owned(), usage)),
        }
        Self { is_choice: true, ..self }
    }

    /// Asks for several columns, each with [`ColumnUse::Any`]. With none, the rows are only counted.
    pub fn columns(self, names: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let reader = Self { is_choice: true, ..self };
        names.into_iter().fold(reader, |reader, name| reader.column(name.as_ref(), ColumnUse::Any))
    }

    /// Names the columns of a file that has no header.
    pub fn names(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { names: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Sets the character between cells. By default it is found among comma, semicolon and tab.
    pub fn separator(self, separator: u8) -> Self {
        Self { separator: Some(separator), ..self }
    }

    /// Sets the decimal mark. By default a cell such as `0,25` or `0.25` settles it for the file.
    pub fn decimal(self, decimal: DecimalMark) -> Self {
        Self { decimal: Some(decimal), ..self }
    }

    /// Sets what marks a missing value besides an empty cell, in place of `NA` and its like.
    pub fn missing(self, spellings: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { missing: Some(spellings.into_iter().map(Into::into).collect()), ..self }
    }

    /// Ignores the lines before this one. Lines count from 1.
    pub fn first_line(self, line: usize) -> Self {
        Self { first_line: line, ..self }
    }

    /// Ignores the lines after this one, and takes the last row as data even if it looks like totals.
    pub fn last_line(self, line: usize) -> Self {
        Self { last_line: Some(line), ..self }
    }

    /// Reads the file at `path`.
    pub fn read(&self, path: impl AsRef<Path>) -> Result<Table, TableError> {
        let file = path.as_ref().display().to_string();
        match File::open(path) {
            Ok(input) => self.read_from(input, &file),
            Err(error) => Err(TableError { file, problem: Box::new(error.into()) }),
        }
    }

    /// Reads `input`, which messages call `name`. It needs no buffer, and is never held whole.
    pub fn read_from(&self, mut input: impl Read, name: &str) -> Result<Table, TableError> {
        let table = self.gather(&mut input, name);
        table.map_err(|problem| TableError { file: name.to_owned(), problem: Box::new(problem) })
    }

    fn gather(&self, input: &mut dyn Read, file: &str) -> Result<Table, TableProblem> {
        if self.separator.is_some_and(|byte| !byte.is_ascii() || b"\"\r\n".contains(&byte)) {
            return Err(TableProblem::Separator);
        }
        let mut records = Records::new(input);
        records.skip_to(self.first_line)?;
        let header = header::find(&mut records, self)?;
        let named = header.names.iter().filter(|name| !name.is_empty());
        let wanted = match self.is_choice {
            true => self.wanted.clone(),
            false => named.map(|name| (name.clone(), ColumnUse::Any)).collect(),
        };
        let positions = header.locate(&wanted)?;
        let mut columns: Vec<_> =
            wanted.iter().map(|(name, usage)| Gatherer::new(name, *usage)).collect();
        let mut context = Context {
            decimal: self.decimal,
            missing: self.missing.as_deref(),
            marks: Marks::default(),
            notes: Vec::new(),
        };
        let mut witnesses = Witnesses::new(&header, &positions);

        let (mut widths, mut tail) = (Widths::new(&header), Tail::default());
        let (mut record, mut lines, mut rows) = (Record::default(), Lines::default(), 0);
        while records.read(header.separator, self.last_line.unwrap_or(usize::MAX), &mut record)? {
            widths.check(&record)?;
            check_quotes(&record, header.separator)?;
            for (column, &position) in columns.iter_mut().zip(&positions) {
                column.push(&record, position, &mut context)?;
            }
            if !context.marks.is_settled() {
                witnesses.consult(&record, &header);
            }
            lines.push(rows, record.line);
            // A note in the first cell may follow the totals.
            if record.filled() > 1 || widths.shortest == 1 {
                tail.take(rows, &mut record);
            }
            rows += 1;
        }
        if rows == 0 {
            return Err(TableProblem::NoRows);
        }

        let (mut data, mut kinds) = (Data::new(), Vec::new());
        for (column, (name, _)) in columns.into_iter().zip(&wanted) {
            let (kind, column) = column.finish(self.is_choice, &mut context)?;
            data.insert(name, column);
            kinds.push(kind);
        }
        if self.decimal.is_none() {
            context.marks.confirm(&witnesses.marks, header.separator)?;
        }
        let mut notes = context.notes;
        if context.marks.has_commas() && self.decimal.is_none() {
            notes.push("commas in numbers are decimal marks".to_owned());
        }
        match header.line {
            None if self.names.is_none() => notes.push("there is no header".to_owned()),
            Some(line @ 2..) => notes.push(format!("the header is on line {line}")),
            _ => {}
        }
        let table = Table { file: file.to_owned(), data, kinds, rows, lines, dropped: 0, notes };
        if self.last_line.is_none() {
            tail.check(&table)?;
        }
        Ok(table)
    }
}

/// Checks the number of cells in each row. Unnamed last columns may be left out.
///
/// Empty cells past the last column do no harm, unless rows may end in an empty cell anyway: under
/// `x,y,note`, `1,5,2,` is as likely `1,2,` with a decimal comma.
struct Widths {
    shortest: usize,
    longest: usize,
    /// The cells, and the filled ones, of the narrowest row whose last column is empty.
    open: Option<(usize, usize)>,
    /// The same of the widest row that runs past the last column, and its line.
    wide: Option<((usize, usize), usize)>,
}

impl Widths {
    fn new(header: &Header) -> Self {
        let last = header.names.iter().rposition(|name| !name.is_empty());
        let (shortest, longest) = (last.map_or(0, |last| last + 1), header.names.len());
        let open = (shortest < longest).then_some((longest, shortest));
        Self { shortest, longest, open, wide: None }
    }

    fn check(&mut self, record: &Record) -> Result<(), TableProblem> {
        let (line, size @ (found, filled)) = (record.line, (record.len(), record.filled()));
        if found < self.shortest {
            let start = clip(record.get(0));
            return Err(TableProblem::ShortRow { line, start, found, expected: self.shortest });
        } else if filled > self.longest {
            return Err(TableProblem::WideRow { line, found, expected: self.longest });
        }
        if filled < self.longest && self.open.is_none_or(|open| size < open) {
            self.open = Some(size);
        }
        if found > self.longest && self.wide.is_none_or(|(wide, _)| size > wide) {
            self.wide = Some((size, line));
        }
        match self.open.zip(self.wide) {
            Some((open, ((found, filled), line))) if found > open.0 && filled > open.1 => {
                Err(TableProblem::WideRow { line, found, expected: self.longest })
            }
            _ => Ok(()),
        }
    }
}

/// Two stray quotes in one column make a single cell of the rows between them. Its first line then
/// holds the rest of a row, and its last the start of one.
fn check_quotes(record: &Record, separator: u8) -> Result<(), TableProblem> {
    let holds_rows = |(position, text): (usize, &str)| {
        let (first, rest) = text.split_once(['\n', '\r']).unwrap_or((text, ""));
        let last = rest.rsplit(['\n', '\r']).next().unwrap_or(rest);
        let [first, last] = [first, last].map(|line| line.split(char::from(separator)));
        !rest.is_empty()
            && (first.clone().count(), last.clone().count())
                == (record.len() - position, position + 1)
            && first
                .skip(1)
                .chain(last.take(position))
                .any(|text| cell::number(text, None).is_some())
    };
    match record.is_multiline && record.iter().enumerate().any(holds_rows) {
        true => Err(TableProblem::UnclosedQuote { line: record.line }),
        false => Ok(()),
    }
}

/// The unused columns that may yet show which the decimal mark is.
struct Witnesses {
    positions: Vec<usize>,
    marks: Marks,
}

impl Witnesses {
    fn new(header: &Header, used: &[usize]) -> Self {
        let mut unused = vec![true; header.names.len()];
        used.iter().for_each(|&position| unused[position] = false);
        let positions = (0..unused.len()).filter(|&position| unused[position]).collect();
        Self { positions, marks: Marks::default() }
    }

    fn consult(&mut self, record: &Record, header: &Header) {
        let marks = &mut self.marks;
        self.positions.retain(|&at| marks.consult(record.get(at), record.line, &header.names[at]));
    }
}
