//! From text to tokens.

use super::Operator;
use crate::FormulaError;
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Symbol<'t> {
    Number(f64),
    Name(&'t str),
    /// In backticks.
    QuotedName(&'t str),
    Text(&'t str),
    Operator(Operator),
    Mark(char),
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'t> {
    pub symbol: Symbol<'t>,
    pub offset: usize,
    pub starts_line: bool,
}

/// What word processors put in place of the characters that a formula needs.
const LOOKALIKES: [(&str, char); 5] =
    [("−–—", '-'), ("∼～˜", '~'), ("×∗", '*'), ("‘’", '\''), ("“”", '"')];

fn lookalike(character: char) -> Option<char> {
    LOOKALIKES.iter().find(|pair| pair.0.contains(character)).map(|pair| pair.1)
}

fn is_in_name(character: char) -> bool {
    match character.is_ascii() {
        true => character.is_ascii_alphanumeric() || matches!(character, '_' | '.'),
        false => !character.is_whitespace() && lookalike(character).is_none(),
    }
}

pub(super) fn is_plain_name(name: &str) -> bool {
    number_length(name) == 0 && !name.is_empty() && name.chars().all(is_in_name)
}

/// The length of the decimal number that the text starts with, or 0.
fn number_length(text: &str) -> usize {
    let bytes = text.as_bytes();
    let digits =
        |from: usize| from + bytes[from..].iter().take_while(|b| b.is_ascii_digit()).count();
    let whole = digits(0);
    let end = if bytes.get(whole) == Some(&b'.') { digits(whole + 1) } else { whole };
    if whole == 0 && end <= 1 {
        return 0;
    }
    if !matches!(bytes.get(end), Some(b'e' | b'E')) {
        return end;
    }
    let exponent = end + 1 + usize::from(matches!(bytes.get(end + 1), Some(b'+' | b'-')));
    if digits(exponent) > exponent { digits(exponent) } else { end }
}

/// The tokens from the byte `start` on. The last is the end.
pub(super) fn tokens(text: &str, start: usize) -> Result<Vec<Token<'_>>> {
    let (mut tokens, mut offset) = (Vec::new(), start);
    loop {
        let rest = text[offset..].trim_start();
        let next = text.len() - rest.len();
        let starts_line = text[offset..next].contains('\n');
        let (symbol, length) = symbol(rest).map_err(|problem| FormulaError::at(next, problem))?;
        tokens.push(Token { symbol, offset: next, starts_line });
        if symbol == Symbol::End {
            return Ok(tokens);
        }
        offset = next + length;
    }
}

fn symbol(rest: &str) -> std::result::Result<(Symbol<'_>, usize), String> {
    let Some(first) = rest.chars().next() else { return Ok((Symbol::End, 0)) };
    if let quote @ ('`' | '\'' | '"') = first {
        let inside = rest[1..].split_once(quote).map(|parts| parts.0);
        let inside = inside.ok_or_else(|| format!("this {quote} is never closed"))?;
        let symbol = if quote == '`' { Symbol::QuotedName(inside) } else { Symbol::Text(inside) };
        return Ok((symbol, inside.len() + 2));
    }
    if let length @ 1.. = number_length(rest) {
        if rest[length..].starts_with(is_in_name) {
            return Err("a name that starts with a digit needs backticks, as in `2nd`".to_owned());
        }
        let number = rest[..length].parse().ok().filter(|number: &f64| number.is_finite());
        return Ok((Symbol::Number(number.ok_or("this number is too large")?), length));
    }
    if let length @ 1.. = rest.find(|character| !is_in_name(character)).unwrap_or(rest.len()) {
        return Ok((Symbol::Name(&rest[..length]), length));
    }
    if let Some((spelling, operator)) = Operator::SPELLINGS.iter().find(|o| rest.starts_with(o.0)) {
        return Ok((Symbol::Operator(*operator), spelling.len()));
    }
    match (first, lookalike(first)) {
        ('(' | ')' | '[' | ']' | '{' | '}' | ',' | '=' | '~' | ';', _) => {
            Ok((Symbol::Mark(first), 1))
        }
        ('&', _) => {
            Err("there is no `&`; for two conditions write `I((x > 0) * (z > 0))`, and put \
                         a name with this sign in backticks"
                .to_owned())
        }
        (_, Some(plain)) => Err(format!(
            "{first} is a typographic sign; type {plain}, or put the whole name in backticks"
        )),
        _ => Err(format!(
            "{first:?} has no meaning here; if it is part of a name, put that in backticks"
        )),
    }
}
