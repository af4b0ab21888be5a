//! What the text of one cell stands for.

use jiff::civil::Time;
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;
use unicode_normalization::UnicodeNormalization;

use super::{ColumnKind, DecimalMark};

/// What marks a missing value in any column. `None` and `Na` are left out, since they are labels.
pub(super) const MISSING: [&str; 10] =
    ["NA", "N/A", "n/a", "#N/A", "<NA>", "NaN", "nan", "NaT", "NULL", "null"];

/// Whether the cell marks a missing value in a column that does not hold labels.
pub(super) fn is_missing_number(text: &str) -> bool {
    let others = ["None", ".", "-nan", "n.a.", "\\N"];
    MISSING.iter().chain(&others).any(|spelling| spelling.eq_ignore_ascii_case(text))
}

/// Whether the cell is something that people and spreadsheets put where they have no number.
pub(super) fn is_placeholder(text: &str) -> bool {
    let words = ["n.d.", "nd", "missing", "unknown"];
    (text.len() <= 3 && !text.contains(char::is_alphanumeric))
        || (text.starts_with('#') && text.ends_with(['!', '?']))
        || words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Whether the cell begins or ends as a bound does: `<18`, `65+`.
pub(super) fn is_bound(text: &str) -> bool {
    text.starts_with(['<', '>', '≤', '≥']) || text.ends_with('+')
}

/// Reads a number in which a single point or comma is the decimal mark, unless `decimal` says
/// that it separates thousands.
#[inline]
pub(super) fn number(text: &str, decimal: Option<DecimalMark>) -> Option<f64> {
    if decimal != Some(DecimalMark::Comma)
        && let Ok(value) = text.parse::<f64>()
        && value.is_finite()
    {
        return Some(value);
    }
    respelt_number(text, decimal)
}

/// The commonest numbers, read in one pass: digits with at most one mark, which is also given.
///
/// Fifteen digits and their power of ten are exact in an `f64`, so the quotient is correctly rounded.
#[inline]
pub(super) fn short_number(text: &[u8]) -> Option<(f64, Option<u8>)> {
    const POWERS: [f64; 15] =
        [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14];
    if let [digit @ b'0'..=b'9'] = *text {
        return Some((f64::from(digit - b'0'), None));
    }
    let is_negative = text.first() == Some(&b'-');
    let unsigned = &text[usize::from(is_negative)..];
    if unsigned.len() > POWERS.len() || !unsigned.last()?.is_ascii_digit() {
        return None;
    }
    let (mut digits, mut mark, mut decimals) = (0, None, 0);
    for (index, &byte) in unsigned.iter().enumerate() {
        match byte {
            b'0'..=b'9' => digits = 10 * digits + i64::from(byte - b'0'),
            b'.' | b',' if mark.is_none() => {
                (mark, decimals) = (Some(byte), unsigned.len() - index - 1)
            }
            _ => return None,
        }
    }
    Some(((digits as f64 / POWERS[decimals]).copysign(0.5 - f64::from(is_negative)), mark))
}

fn respelt_number(text: &str, decimal: Option<DecimalMark>) -> Option<f64> {
    let (sign, unsigned) = without_sign(text);
    if unsigned.starts_with(['+', '-']) {
        return None;
    }
    let (mark, other) = match decimal {
        Some(DecimalMark::Point) => ('.', Some(',')),
        Some(DecimalMark::Comma) => (',', Some('.')),
        _ => (if unsigned.contains(',') { ',' } else { '.' }, None),
    };
    let whole = unsigned.split(mark).next()?;
    let separates =
        |c: char| Some(c) == other || matches!(c, ' ' | '\u{a0}' | '\u{202f}' | '\'' | '’');
    let grouped = whole.contains(separates);
    if unsigned[whole.len()..].contains(separates)
        || (grouped && (decimal.is_none() || !in_thousands(whole, separates)))
    {
        return None;
    }
    let value: f64 = match grouped {
        true => unsigned.replace(separates, "").replace(',', ".").parse().ok()?,
        false => unsigned.replace(',', ".").parse().ok()?,
    };
    // An infinity must be spelt out: `1e999` is a slip.
    (value.is_finite() || unsigned.starts_with(['i', 'I'])).then_some(sign * value)
}

fn without_sign(text: &str) -> (f64, &str) {
    match text.strip_prefix(['-', '−']) {
        Some(unsigned) => (-1.0, unsigned),
        None => (1.0, text.strip_prefix('+').unwrap_or(text)),
    }
}

/// Whether `whole` is one to three digits, then groups of three.
fn in_thousands(whole: &str, separates: impl Fn(char) -> bool) -> bool {
    !whole.starts_with('0')
        && whole.split(separates).enumerate().all(|(index, group)| {
            let lengths = if index == 0 { 1..=3 } else { 3..=3 };
            lengths.contains(&group.len()) && group.bytes().all(|byte| byte.is_ascii_digit())
        })
}

/// Whether the `mark` in a number could separate thousands: so in `1,234`, but not in `0,234`.
pub(super) fn may_be_thousands(text: &str, mark: char) -> bool {
    in_thousands(without_sign(text).1, |c| c == mark)
}

/// Whether the cell is a number once it is known which mark is the decimal one.
pub(super) fn has_thousands(text: &str) -> bool {
    [DecimalMark::Point, DecimalMark::Comma]
        .into_iter()
        .any(|mark| number(text, Some(mark)).is_some())
}

pub(super) fn boolean(text: &str) -> Option<f64> {
    let is = |word: &str| word.eq_ignore_ascii_case(text);
    (is("true") || is("false")).then(|| f64::from(is("true")))
}

/// A date or a date and time.
pub(super) struct Moment {
    /// Days since 1970-01-01 00:00 UTC.
    pub days: f64,
    /// Whether the time has an offset from UTC, if there is a time.
    pub zoned: Option<bool>,
}

/// Reads an ISO 8601 date or date and time; the date may also be written `2024/01/31`.
pub(super) fn moment(text: &str) -> Option<Moment> {
    match text.as_bytes() {
        [_, _, _, _, b'-', _, _, b'-', ..] => {}
        [_, _, _, _, b'/', _, _, b'/', ..] => return moment(&text.replacen('/', "-", 2)),
        _ => return None,
    }
    if let Some(time) = text.strip_suffix(" UTC") {
        return moment(&format!("{time}Z"));
    }
    let pieces = Pieces::parse(text).ok()?;
    let offset = pieces.to_numeric_offset();
    let clock = pieces.date().to_datetime(pieces.time().unwrap_or(Time::midnight()));
    let since = offset.unwrap_or(Offset::UTC).to_timestamp(clock).ok()?.as_duration();
    let zoned = pieces.time().map(|_| offset.is_some());
    Some(Moment { days: since.as_secs_f64() / 86_400.0, zoned })
}

/// The kind of column in which the cell would be at home.
pub(super) fn kind(text: &str) -> ColumnKind {
    if number(text, None).is_some() || has_thousands(text) {
        ColumnKind::Numbers
    } else if boolean(text).is_some() {
        ColumnKind::Booleans
    } else if moment(text).is_some() {
        ColumnKind::Dates
    } else {
        ColumnKind::Labels
    }
}

/// What a cell that cannot be read was probably meant to be: `$5`, `12%` and `(3.5)` are numbers,
/// `31/01/2024`, `31 Jan 2024` and `2024-01` are dates. Ranges such as `18-24` are labels.
pub(super) fn resembles(text: &str) -> Option<ColumnKind> {
    let bare = text.trim_matches(|c| "$€£¥%()<>≤≥~=+-−' \u{a0}".contains(c));
    let parts: Vec<_> = text.split(['/', '-', '.', ' ', ',']).filter(|p| !p.is_empty()).collect();
    let digits = |part: &str| part.len() <= 4 && part.bytes().all(|byte| byte.is_ascii_digit());
    let month = |part: &str| {
        let months = "jan feb mar apr may jun jul aug sep oct nov dec".split(' ');
        part.get(..3).is_some_and(|start| months.into_iter().any(|m| m.eq_ignore_ascii_case(start)))
    };
    let date = match parts[..] {
        [a, b] => digits(a) && digits(b) && a.len() == 4 && b.len() == 2 && text.contains('-'),
        [a, b, c, ..] => {
            let (day_first, month_first) = (digits(a) && month(b), month(a) && digits(b));
            let c = c.split('T').next().unwrap_or(c);
            (digits(a) && digits(b) && b.len() <= 2 || day_first || month_first)
                && digits(c)
                && c.len() != 3
                && c.len() + a.len() > 2
        }
        _ => false,
    };
    let numeric = |c: char| c.is_numeric() || ".,．".contains(c);
    if date {
        Some(ColumnKind::Dates)
    } else {
        (bare.contains(char::is_numeric) && bare.chars().all(numeric))
            .then_some(ColumnKind::Numbers)
    }
}

/// One spelling for texts that look the same: an accent may be stored apart from its letter.
pub(super) fn composed(text: &str) -> String {
    if text.is_ascii() { text.to_owned() } else { text.nfc().collect() }
}

/// The text without its letter case and width.
pub(super) fn folded(text: &str) -> String {
    match text.is_ascii() {
        true => text.to_ascii_lowercase(),
        false => text.nfkc().collect::<String>().to_lowercase(),
    }
}
