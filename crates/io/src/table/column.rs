//! Gathers one column, and decides whether it holds numbers or labels.

use std::collections::HashSet;

use flujo_core::Column;
use rustc_hash::FxHashMap;

use super::error::{TableCell, TableProblem};
use super::marks::Marks;
use super::records::Record;
use super::{ColumnKind, ColumnUse, DecimalMark, cell, totals};

/// After this many values a column that looks numeric is taken to be, and its text is let go.
const TRIAL: usize = 1000;
/// With more distinct values than this, cells such as `12 kg` and `10:30` are measurements and not labels.
const MOST_DOSES: usize = 12;
const MISSING: u32 = u32::MAX;

/// What the columns of a file share.
pub(super) struct Context<'a> {
    pub decimal: Option<DecimalMark>,
    /// The user's spellings of a missing value, which replace the usual ones.
    pub missing: Option<&'a [String]>,
    pub marks: Marks,
    pub notes: Vec<String>,
}

impl Context<'_> {
    #[inline]
    fn is_missing(&self, text: &str) -> bool {
        match self.missing {
            _ if text.is_empty() => true,
            Some(spellings) => spellings.iter().any(|spelling| spelling == text),
            None => {
                text.len() <= 4
                    && !text.as_bytes()[0].is_ascii_digit()
                    && cell::MISSING.contains(&text)
            }
        }
    }
}

/// One distinct text.
struct Level {
    text: String,
    /// Where it first stands.
    line: usize,
    count: usize,
}

/// A column as it is being read: as text at first, and as values once `kind` is not `Labels`.
pub(super) struct Gatherer {
    name: String,
    usage: ColumnUse,
    kind: ColumnKind,
    values: Vec<f64>,
    zoned: Option<bool>,
    levels: Vec<Level>,
    positions: FxHashMap<String, u32>,
    codes: Vec<u32>,
    present: usize,
}

impl Gatherer {
    pub(super) fn new(name: &str, usage: ColumnUse) -> Self {
        Self {
            name: name.to_owned(),
            usage,
            kind: ColumnKind::Labels,
            values: Vec::new(),
            zoned: None,
            levels: Vec::new(),
            positions: FxHashMap::default(),
            codes: Vec::new(),
            present: 0,
        }
    }

    #[inline]
    pub(super) fn push(
        &mut self,
        record: &Record,
        position: usize,
        context: &mut Context,
    ) -> Result<(), TableProblem> {
        if self.kind == ColumnKind::Numbers
            && context.missing.is_none()
            && let Some((value, mark)) = cell::short_number(record.bytes(position))
            && mark.is_none_or(|mark| context.marks.knows(mark))
        {
            self.values.push(value);
            return Ok(());
        }
        self.push_any(record.get(position), record.line, context)
    }

    #[inline(never)]
    fn push_any(
        &mut self,
        text: &str,
        line: usize,
        context: &mut Context,
    ) -> Result<(), TableProblem> {
        let known = self.positions.get(text).copied();
        let missing = known.is_none() && context.is_missing(text);
        if self.kind != ColumnKind::Labels {
            let value = if missing { f64::NAN } else { self.value(text, line, context)? };
            self.values.push(value);
        } else if missing {
            self.codes.push(MISSING);
        } else {
            self.push_text(text, known, line);
            // A sorted column may begin with a long run of the label `None`.
            if self.present == TRIAL
                && matches!(self.usage, ColumnUse::Any | ColumnUse::Numbers)
                && !self.levels.iter().all(|level| cell::is_missing_number(&level.text))
            {
                self.decide(context)?;
            }
        }
        Ok(())
    }

    fn push_text(&mut self, text: &str, known: Option<u32>, line: usize) {
        let code = known.unwrap_or_else(|| {
            let (composed, next) = (cell::composed(text), self.levels.len() as u32);
            let code = *self.positions.entry(composed.clone()).or_insert(next);
            if composed != text {
                self.positions.insert(text.to_owned(), code);
            }
            if code == next {
                self.levels.push(Level { text: composed, line, count: 0 });
            }
            code
        });
        self.levels[code as usize].count += 1;
        self.codes.push(code);
        self.present += 1;
    }

    #[inline]
    fn value(
        &mut self,
        text: &str,
        line: usize,
        context: &mut Context,
    ) -> Result<f64, TableProblem> {
        let value = match self.kind {
            ColumnKind::Booleans => cell::boolean(text),
            ColumnKind::Dates => cell::moment(text)
                .filter(|time| time.zoned.is_none_or(|is| is == *self.zoned.get_or_insert(is)))
                .map(|time| time.days),
            _ => cell::number(text, context.decimal)
                .inspect(|_| context.marks.note(text, line, &self.name)),
        };
        match value {
            Some(value) => Ok(value),
            None if cell::is_missing_number(text) && context.missing.is_none() => Ok(f64::NAN),
            None => Err(self.refuse(text, line, context)),
        }
    }

    #[cold]
    fn refuse(&self, text: &str, line: usize, context: &Context) -> TableProblem {
        let cell = TableCell::new(line, &self.name, text);
        if totals::announces(text) {
            return TableProblem::TotalsLabel(cell);
        }
        let expected = match (self.kind, context.decimal) {
            (ColumnKind::Booleans, _) => "TRUE or FALSE, as others in its column are",
            (ColumnKind::Dates, _) if cell::moment(text).is_some() => {
                "like the times above it: either all have an offset from UTC, or none"
            }
            (ColumnKind::Dates, _) => "a date in the form 2024-01-31 or 2024-01-31 14:30",
            (_, None) if cell::has_thousands(text) => return TableProblem::Thousands(cell),
            (_, Some(DecimalMark::Comma)) => "a plain number with a decimal comma",
            (_, Some(DecimalMark::Point)) => "a plain number with a decimal point",
            _ => "a plain number",
        };
        match self.usage {
            ColumnUse::Any => TableProblem::NumbersOrLabels { cell, expected },
            _ => TableProblem::BadCell { cell, expected },
        }
    }

    /// Turns the text gathered so far into values, unless it is labels.
    fn decide(&mut self, context: &mut Context) -> Result<(), TableProblem> {
        self.kind = match self.usage {
            ColumnUse::Any => self.vote(),
            ColumnUse::Numbers => match self.vote() {
                ColumnKind::Labels => {
                    let is_word = |it: &&Level| cell::kind(&it.text) == ColumnKind::Labels;
                    let word = self.levels.iter().find(is_word).unwrap_or(&self.levels[0]);
                    let cell = TableCell::new(word.line, &self.name, &word.text);
                    return Err(TableProblem::Words(cell));
                }
                kind => kind,
            },
            ColumnUse::Categories if self.is_numbered(context.decimal) => ColumnKind::Numbers,
            ColumnUse::Categories
                if self.levels.iter().all(|it| cell::boolean(&it.text).is_some()) =>
            {
                ColumnKind::Booleans
            }
            ColumnUse::Categories | ColumnUse::Labels => ColumnKind::Labels,
        };
        if self.kind != ColumnKind::Labels {
            let levels = std::mem::take(&mut self.levels);
            let values = levels.iter().map(|level| self.value(&level.text, level.line, context));
            let values = values.collect::<Result<Vec<_>, _>>()?;
            let value = |code: u32| values.get(code as usize).copied().unwrap_or(f64::NAN);
            self.values = std::mem::take(&mut self.codes).into_iter().map(value).collect();
            self.positions = FxHashMap::default();
        }
        Ok(())
    }

    /// A column holds labels only if words outnumber the rest, both as cells and as distinct
    /// values. So `1, oops` is numeric, and so are a few numbers among many `unknown`s.
    fn vote(&self) -> ColumnKind {
        const KINDS: [ColumnKind; 3] =
            [ColumnKind::Booleans, ColumnKind::Dates, ColumnKind::Numbers];
        let (mut cells, mut distinct) = ([0; 3], 0);
        let (mut word_cells, mut words, mut has_placeholder) = (0, 0, false);
        // With no number beside them, a few bounds are classes, as in `<18`, `18-64`, `65+`.
        let has_classes = self.levels.len() <= MOST_DOSES
            && self.levels.iter().all(|level| cell::kind(&level.text) == ColumnKind::Labels);
        for Level { text, count, .. } in &self.levels {
            if cell::is_missing_number(text)
                || cell::number(text, None).is_some_and(f64::is_infinite)
            {
                continue;
            }
            let kind = match cell::kind(text) {
                _ if has_classes && cell::is_bound(text) => None,
                ColumnKind::Labels => cell::resembles(text).or_else(|| self.measurement(text)),
                kind => Some(kind),
            };
            match KINDS.iter().position(|&known| Some(known) == kind) {
                Some(index) => (cells[index], distinct) = (cells[index] + count, distinct + 1),
                None if cell::is_placeholder(text) => has_placeholder = true,
                None => (word_cells, words) = (word_cells + count, words + 1),
            }
        }
        let words_win = word_cells > cells.iter().sum() && words > distinct;
        if words_win || (self.usage == ColumnUse::Any && has_placeholder && distinct == 0) {
            return ColumnKind::Labels;
        }
        let votes = KINDS.into_iter().zip(cells);
        votes.max_by_key(|&(_, cells)| cells).map_or(ColumnKind::Numbers, |(kind, _)| kind)
    }

    fn measurement(&self, text: &str) -> Option<ColumnKind> {
        let number = text.trim_end_matches(|c: char| !c.is_ascii_digit());
        let unit = &text[number.len()..];
        // Without a space or a decimal mark, `12a` is as likely a name.
        let spelt_so = unit.starts_with(char::is_whitespace) || number.contains(['.', ',']);
        let is_clock = text.contains(':') && text.bytes().all(|byte| matches!(byte, b'0'..=b':'));
        let is = self.levels.len() > MOST_DOSES
            && (is_clock || (spelt_so && cell::number(number, None).is_some()));
        is.then_some(ColumnKind::Numbers)
    }

    /// Whether numbers can stand for the labels: not for `007` or `1e3`, for `1.1` beside `1.10`,
    /// or for more digits than a number holds.
    fn is_numbered(&self, decimal: Option<DecimalMark>) -> bool {
        let mut seen = HashSet::new();
        self.levels.iter().all(|Level { text, .. }| {
            let digits = text.trim_start_matches('-');
            let padded = matches!(digits.as_bytes(), [b'0', b'0'..=b'9', ..]);
            let plain = digits.bytes().all(|byte| byte.is_ascii_digit() || b".,".contains(&byte));
            let value = cell::number(text, decimal).filter(|value| value.abs() < 1e15);
            // `12` and `12.0` are one group.
            let mut is_new = |value: f64| seen.insert(value.to_bits()) || value.fract() == 0.0;
            plain && !padded && value.is_some_and(&mut is_new)
        })
    }

    /// The first two labels that are probably one.
    fn similar_labels(&self) -> Option<(TableCell, TableCell)> {
        let fold = |level: &Level| {
            let words = level.text.trim_end_matches('.').split_whitespace();
            cell::folded(&Vec::from_iter(words).join(" "))
        };
        let mut seen = HashSet::new();
        // Case is what tells short labels apart, such as the genotypes `AA` and `Aa`.
        let mut long = self.levels.iter().filter(|level| level.text.chars().count() > 2);
        let second = long.find(|level| !seen.insert(fold(level)))?;
        let folded = fold(second);
        let first = self.levels.iter().find(|level| fold(level) == folded)?;
        let cell = |level: &Level| TableCell::new(level.line, &self.name, &level.text);
        Some((cell(first), cell(second)))
    }

    /// The finished column. Only one that was `asked` for by name is refused for similar labels.
    pub(super) fn finish(
        mut self,
        asked: bool,
        context: &mut Context,
    ) -> Result<(ColumnKind, Column), TableProblem> {
        if self.kind == ColumnKind::Labels {
            self.decide(context)?;
        }
        if self.kind != ColumnKind::Labels {
            self.values.shrink_to_fit();
            return Ok((self.kind, self.values.into()));
        }
        match self.similar_labels() {
            Some((first, second)) if asked && self.usage != ColumnUse::Labels => {
                return Err(TableProblem::SimilarLabels(first, second));
            }
            Some((first, second)) => {
                context.notes.push(format!("{first} and {second} are read as different labels"));
            }
            None => {}
        }
        let level = |&code: &u32| self.levels.get(code as usize);
        let labels =
            self.codes.iter().map(|code| level(code).map_or_else(String::new, |l| l.text.clone()));
        Ok((ColumnKind::Labels, Column::Labels(labels.collect())))
    }
}
