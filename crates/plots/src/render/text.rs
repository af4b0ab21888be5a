//! Measuring, shortening and wrapping text, in the font that is built in.

use std::sync::LazyLock;

use ttf_parser::Face;

pub(super) static FONT: LazyLock<Face<'static>> =
    LazyLock::new(|| Face::parse(dejavu::sans::regular(), 0).expect("the built-in font is valid"));

/// Spaces for the characters that XML forbids or that would break a line.
pub(super) fn printable(text: &str) -> String {
    text.chars().map(shown).collect()
}

fn shown(character: char) -> char {
    let is_forbidden = character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}');
    if is_forbidden { ' ' } else { character }
}

/// A character's width in ems. One that the font lacks gets the room of a Chinese character.
pub(super) fn advance(character: char) -> f64 {
    let units = FONT.glyph_index(shown(character)).and_then(|glyph| FONT.glyph_hor_advance(glyph));
    units.map_or(1.0, |units| f64::from(units) / f64::from(FONT.units_per_em()))
}

pub(super) fn width(text: &str, size: f64) -> f64 {
    size * text.chars().map(advance).sum::<f64>()
}

/// The length in bytes of as many of the characters as fit.
fn fitting(characters: impl Iterator<Item = char>, size: f64, mut room: f64) -> usize {
    let fits = |character: &char| {
        room -= size * advance(*character);
        room >= -1e-6
    };
    characters.take_while(fits).map(char::len_utf8).sum()
}

/// The text, less its middle if it is too wide: names tend to differ at their ends.
pub(super) fn shorten(text: &str, size: f64, room: f64) -> String {
    if fitting(text.chars(), size, room) == text.len() {
        return text.to_owned();
    }
    let half = (room - width("…", size)) / 2.0;
    let [head, tail] = [fitting(text.chars(), size, half), fitting(text.chars().rev(), size, half)];
    format!("{}…{}", &text[..head], &text[text.len() - tail..])
}

/// At most `most` lines, broken at newlines, and at spaces where there are any.
pub(super) fn wrap(text: &str, size: f64, room: f64, most: usize) -> Vec<String> {
    let (mut rest, mut lines) = (text.trim(), Vec::new());
    while !rest.is_empty() {
        let end = fitting(rest.chars().take_while(|&next| next != '\n'), size, room);
        if end == rest.len() || end == 0 || lines.len() + 1 >= most {
            lines.push(shorten(rest, size, room));
            break;
        }
        let end = if rest[end..].starts_with([' ', '\n']) {
            end
        } else {
            rest[..end].rfind(' ').unwrap_or(end)
        };
        lines.push(rest[..end].trim_end().to_owned());
        rest = rest[end..].trim_start();
    }
    lines
}
