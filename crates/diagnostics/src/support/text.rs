//! Text that is safe to show, and tables of it.

use unicode_width::UnicodeWidthStr;

/// Escapes whatever would move the cursor, end the line or reverse its direction.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        let steers = matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
        if character.is_control() || steers {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

/// The wording for one thing, or for several.
pub fn by_count<'w>(count: usize, one: &'w str, several: &'w str) -> &'w str {
    if count == 1 { one } else { several }
}

/// Lines of cells in columns, with no final newline. Cells are set to the right, as numbers are,
/// but for those of the columns that hold `words`.
pub fn text_table(cells: &[Vec<String>], words: &[usize]) -> String {
    let width =
        |column: usize| cells.iter().filter_map(|line| Some(line.get(column)?.width())).max();
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let pad = |(column, cell): (usize, &String)| {
        let gap = " ".repeat(widths[column] - cell.width());
        if words.contains(&column) { cell.clone() + &gap } else { gap + cell }
    };
    let line = |line: &Vec<String>| {
        Vec::from_iter(line.iter().enumerate().map(pad)).join("  ").trim_end().to_owned()
    };
    Vec::from_iter(cells.iter().map(line)).join("\n")
}

/// Text that stays text inside an element or a quoted attribute of HTML or XML.
pub fn escape_html(text: &str) -> String {
    let escapes = [('&', "&amp;"), ('<', "&lt;"), ('>', "&gt;"), ('"', "&quot;"), ('\'', "&#39;")];
    escapes.into_iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to))
}

/// A table whose first line and first column are headings, with a paragraph for each line of `notes`.
pub fn html_table(cells: &[Vec<String>], notes: &str) -> String {
    let mut html = String::from("<table>");
    for (row, line) in cells.iter().enumerate() {
        html += if row == 0 { "<thead><tr>" } else { "<tr>" };
        for (column, cell) in line.iter().map(|cell| escape_html(cell)).enumerate() {
            html += &match (row, column) {
                (0, _) => format!(r#"<th scope="col">{cell}</th>"#),
                (_, 0) => format!(r#"<th scope="row">{cell}</th>"#),
                _ => format!("<td>{cell}</td>"),
            };
        }
        html += if row == 0 { "</tr></thead>" } else { "</tr>" };
    }
    html += "</table>";
    let notes = notes.lines().map(str::trim).filter(|line| !line.is_empty());
    html.extend(notes.map(|line| format!("<p>{}</p>", escape_html(line))));
    html
}
