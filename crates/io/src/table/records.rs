//! From bytes to rows of cells, a piece of the file at a time.
//!
//! The `csv` crate is not used here because it accepts an unclosed quote, ignores a quote that
//! follows a space, and does not count a lone carriage return as a line.

use std::io::Read;
use std::ops::Range;

use encoding_rs::{Decoder, DecoderResult, UTF_8};

use super::error::TableProblem;

/// Bytes that are read at a time.
const PIECE: usize = 1 << 16;
/// The longest row, which bounds what an unclosed quote can make the reader hold.
const LONGEST_ROW: usize = 16 << 20;

/// The cells of one row, without their quotes and outer spaces.
#[derive(Clone, Debug, Default)]
pub(super) struct Record {
    /// The line on which the row starts.
    pub line: usize,
    /// Whether a cell goes on over further lines.
    pub is_multiline: bool,
    /// Whether the first cell was in quotes.
    pub opens_quoted: bool,
    text: String,
    cells: Vec<Range<usize>>,
    filled: usize,
}

impl Record {
    pub(super) fn len(&self) -> usize {
        self.cells.len()
    }

    /// The cell at `index`, or an empty one past the end.
    #[inline]
    pub(super) fn get(&self, index: usize) -> &str {
        self.cells.get(index).map_or("", |cell| trim(&self.text[cell.clone()]))
    }

    /// The cell at `index` with any outer spaces, which is quicker to get.
    #[inline]
    pub(super) fn bytes(&self, index: usize) -> &[u8] {
        self.cells.get(index).map_or(&[], |cell| &self.text.as_bytes()[cell.clone()])
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = &str> {
        (0..self.len()).map(|index| self.get(index))
    }

    /// The number of cells up to the last that is not empty.
    pub(super) fn filled(&self) -> usize {
        self.filled
    }
}

/// Removes spaces, and the invisible characters that exports leave around a cell.
#[inline]
fn trim(text: &str) -> &str {
    match text.as_bytes() {
        [only] if only.is_ascii_graphic() => text,
        [first, .., last] if first.is_ascii_graphic() && last.is_ascii_graphic() => text,
        _ => text.trim_matches(|c: char| {
            c.is_whitespace() || matches!(c, '\0' | '\u{200b}' | '\u{feff}')
        }),
    }
}

/// A place in the decoded text.
#[derive(Clone, Copy)]
pub(super) struct Position {
    offset: usize,
    line: usize,
}

/// Splits a stream into rows.
pub(super) struct Records<'a> {
    input: &'a mut dyn Read,
    decoder: Decoder,
    bytes: Vec<u8>,
    text: String,
    next: Position,
    /// While set, text that has been split is kept, so that it can be split again another way.
    pub keep: bool,
    state: State,
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Open,
    Ended,
    /// `text` stops at bytes that cannot be decoded.
    Malformed,
}

/// The outcome of splitting one row off the text in hand.
enum Split {
    Row { length: usize, lines: usize },
    NeedsMore { in_quotes: bool },
    Unclosed,
}

impl<'a> Records<'a> {
    pub(super) fn new(input: &'a mut dyn Read) -> Self {
        Self {
            input,
            // A byte-order mark turns this into a decoder of the encoding that it stands for.
            decoder: UTF_8.new_decoder(),
            bytes: Vec::new(),
            text: String::new(),
            next: Position { offset: 0, line: 1 },
            keep: false,
            state: State::Open,
        }
    }

    pub(super) fn position(&self) -> Position {
        self.next
    }

    /// Goes back to a position that was taken while `keep` was set.
    pub(super) fn rewind(&mut self, position: Position) {
        self.next = position;
    }

    /// Passes over the lines before `line`, whatever they hold.
    pub(super) fn skip_to(&mut self, line: usize) -> Result<(), TableProblem> {
        while self.next.line < line {
            let rest = &self.text.as_bytes()[self.next.offset..];
            match memchr::memchr2(b'\n', b'\r', rest) {
                Some(end) if end + 1 < rest.len() || self.state != State::Open => {
                    self.next.offset += end + line_end(&rest[end..]);
                    self.next.line += 1;
                }
                _ if self.state == State::Ended => return Err(TableProblem::NoRows),
                _ => self.fill(false)?,
            }
        }
        Ok(())
    }

    /// Reads the next row that is not empty and starts no later than line `last`, if there is one.
    pub(super) fn read(
        &mut self,
        separator: u8,
        last: usize,
        record: &mut Record,
    ) -> Result<bool, TableProblem> {
        loop {
            let (rest, ended) = (&self.text[self.next.offset..], self.state == State::Ended);
            if self.next.line > last || (ended && rest.is_empty()) {
                return Ok(false);
            }
            match split(rest, separator, ended, record) {
                Split::Row { length, lines } => {
                    (record.line, record.is_multiline) = (self.next.line, lines > 1);
                    self.next.offset += length;
                    self.next.line += lines;
                    let last = (0..record.len()).rfind(|&index| !record.get(index).is_empty());
                    if let Some(last) = last {
                        record.filled = last + 1;
                        return Ok(true);
                    }
                }
                Split::NeedsMore { in_quotes } => self.fill(in_quotes)?,
                Split::Unclosed => {
                    return Err(TableProblem::UnclosedQuote { line: self.next.line });
                }
            }
        }
    }

    /// Decodes more text. A long row doubles what is read, so splitting it anew stays linear.
    fn fill(&mut self, in_quotes: bool) -> Result<(), TableProblem> {
        let (pending, line) = (&self.text[self.next.offset..], self.next.line);
        if self.state == State::Malformed {
            return Err(TableProblem::Encoding { line: line + count_lines(pending.as_bytes()) });
        }
        if pending.len() > LONGEST_ROW {
            return Err(match in_quotes {
                true => TableProblem::UnclosedQuote { line },
                false => TableProblem::LongRow { line, limit: LONGEST_ROW },
            });
        }
        let wanted = pending.len().max(PIECE);
        if !self.keep {
            self.text.drain(..self.next.offset);
            self.next.offset = 0;
        }
        self.bytes.clear();
        let ended = self.input.take(wanted as u64).read_to_end(&mut self.bytes)? < wanted;
        let room = self.decoder.max_utf8_buffer_length_without_replacement(wanted);
        self.text.reserve(room.expect("a row is far shorter than memory"));
        let (result, _) =
            self.decoder.decode_to_string_without_replacement(&self.bytes, &mut self.text, ended);
        self.state = match result {
            DecoderResult::InputEmpty if ended => State::Ended,
            DecoderResult::InputEmpty => State::Open,
            _ => State::Malformed,
        };
        Ok(())
    }
}

/// The length of the line end with which `bytes` start.
fn line_end(bytes: &[u8]) -> usize {
    if bytes.starts_with(b"\r\n") { 2 } else { bytes.len().min(1) }
}

fn count_lines(bytes: &[u8]) -> usize {
    let ends = memchr::memchr2_iter(b'\n', b'\r', bytes);
    ends.filter(|&end| line_end(&bytes[end..]) == 1).count()
}

/// Splits the first row off `text`, which is all that is left of the file if `ended`.
fn split(text: &str, separator: u8, ended: bool, record: &mut Record) -> Split {
    let bytes = text.as_bytes();
    record.text.clear();
    record.cells.clear();
    record.opens_quoted = false;
    let (end, inner_lines) = match memchr::memchr3(b'\n', b'\r', b'"', bytes) {
        Some(quote) if bytes[quote] == b'"' => match split_quoted(text, separator, ended, record) {
            Ok(end) => (end, count_lines(&bytes[..end])),
            Err(outcome) => return outcome,
        },
        None if !ended => return Split::NeedsMore { in_quotes: false },
        end => {
            let end = end.unwrap_or(bytes.len());
            record.text.push_str(&text[..end]);
            split_plain(&bytes[..end], separator, &mut record.cells);
            (end, 0)
        }
    };
    // A carriage return at the edge of the text may be half of a line end.
    if !ended && matches!(&bytes[end..], b"" | b"\r") {
        return Split::NeedsMore { in_quotes: false };
    }
    Split::Row { length: end + line_end(&bytes[end..]), lines: inner_lines + 1 }
}

/// Splits a row that holds no quote, eight bytes at a time: cells are too short for `memchr` to pay.
fn split_plain(row: &[u8], separator: u8, cells: &mut Vec<Range<usize>>) {
    const LOW: u64 = u64::from_le_bytes([0x7f; 8]);
    let (words, tail) = row.as_chunks::<8>();
    let mut last = [!separator; 8];
    last[..tail.len()].copy_from_slice(tail);
    let mut start = 0;
    for (index, word) in words.iter().chain([&last]).enumerate() {
        let differences = u64::from_le_bytes(*word) ^ u64::from_le_bytes([separator; 8]);
        // The top bit of each byte that is zero.
        let mut found = !(((differences & LOW) + LOW) | differences | LOW);
        while found != 0 {
            let stop = 8 * index + found.trailing_zeros() as usize / 8;
            cells.push(start..stop);
            (start, found) = (stop + 1, found & (found - 1));
        }
    }
    cells.push(start..row.len());
}

/// Splits a row that holds a quote, and gives the offset of its line end.
fn split_quoted(
    text: &str,
    separator: u8,
    ended: bool,
    record: &mut Record,
) -> Result<usize, Split> {
    let bytes = text.as_bytes();
    let ends_cell = |byte: u8| byte == separator || byte == b'\n' || byte == b'\r';
    let first = |from: usize, is: &dyn Fn(u8) -> bool| {
        bytes[from..].iter().position(|&byte| is(byte)).map_or(bytes.len(), |found| from + found)
    };
    let past_spaces =
        |from| first(from, &|byte| byte == separator || !matches!(byte, b' ' | b'\t'));
    let mut start = 0;
    loop {
        let (opening, cell) = (past_spaces(start), record.text.len());
        let mut quoted_end = None;
        if bytes.get(opening) == Some(&b'"') {
            let mut from = opening + 1;
            let closing = loop {
                let Some(quote) = memchr::memchr(b'"', &bytes[from..]).map(|at| from + at) else {
                    let more = Split::NeedsMore { in_quotes: true };
                    return Err(if ended { Split::Unclosed } else { more });
                };
                record.text.push_str(&text[from..quote]);
                if bytes.get(quote + 1) != Some(&b'"') {
                    break quote;
                }
                record.text.push('"');
                from = quote + 2;
            };
            let end = past_spaces(closing + 1);
            if bytes.get(end).is_none_or(|&byte| ends_cell(byte)) {
                record.opens_quoted |= start == 0;
                quoted_end = Some(end);
            } else if bytes[opening..closing].iter().any(|&byte| ends_cell(byte)) {
                // What seemed to close the cell opens another.
                return Err(Split::Unclosed);
            }
        }
        // Quotes that do not enclose the cell are part of it, as in `5" nails` or `"Big" Joe`.
        let end = quoted_end.unwrap_or_else(|| {
            let end = first(start, &ends_cell);
            record.text.truncate(cell);
            record.text.push_str(&text[start..end]);
            end
        });
        record.cells.push(cell..record.text.len());
        if bytes.get(end) != Some(&separator) {
            return Ok(end);
        }
        start = end + 1;
    }
}
