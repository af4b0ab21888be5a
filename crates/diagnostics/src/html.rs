//! Tables as HTML, for notebooks and reports.

use crate::Summary;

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

impl Summary {
    /// The table and the notes beneath it, as HTML.
    pub fn to_html(&self) -> String {
        html_table(&self.cells(), &self.notes())
    }

    /// Shows the table in an evcxr notebook, which calls this on the last value of a cell.
    pub fn evcxr_display(&self) {
        println!("EVCXR_BEGIN_CONTENT text/html\n{}\nEVCXR_END_CONTENT", self.to_html());
    }
}
