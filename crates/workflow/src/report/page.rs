//! HTML from plain text, tables and figures. All text is escaped here, and nowhere else.

use std::fmt::Display;

use flujo_diagnostics::support::{escape_html, html_table, printable};
use flujo_plots::Figure;

use crate::error::Result;

/// Every figure is this wide, so that one fills a phone and two a screen or a sheet of paper.
const FIGURE_WIDTH: f64 = 380.0;

const STYLE: &str = include_str!("style.css");

/// The browser itself then refuses whatever else a page might ask for.
const POLICY: &str = "default-src 'none'; style-src 'unsafe-inline'; img-src data:";

/// How a boxed statement should be taken.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Tone {
    Good,
    Bad,
    Doubt,
    Plain,
}

/// The body of a page, or part of one.
#[derive(Default)]
pub(crate) struct Page {
    html: String,
    /// The anchor and the title of each section.
    sections: Vec<(&'static str, &'static str)>,
    /// What the top of the page should point to, with the number of its section.
    concerns: Vec<(usize, String)>,
}

/// Text that stays text, in an element or an attribute.
pub(crate) fn text(text: &str) -> String {
    escape_html(&printable(text))
}

/// [`text`], with what stands between backticks set as code.
fn prose(words: &str) -> String {
    let parts: Vec<_> = words.split('`').map(text).collect();
    if parts.len() % 2 == 0 {
        return text(words);
    }
    let pair = |pair: &[String]| match pair {
        [plain, code] => format!("{plain}<code>{code}</code>"),
        _ => pair.concat(),
    };
    parts.chunks(2).map(pair).collect()
}

/// A count with commas between its thousands.
pub(crate) fn grouped(count: usize) -> String {
    match count {
        ..1000 => count.to_string(),
        _ => format!("{},{:03}", grouped(count / 1000), count % 1000),
    }
}

impl Page {
    /// Adds markup in which all text has been through [`text`].
    pub(crate) fn markup(&mut self, html: &str) {
        self.html += html;
        self.html.push('\n');
    }

    /// Starts a section.
    pub(crate) fn section(&mut self, anchor: &'static str, title: &'static str) {
        self.sections.push((anchor, title));
        self.markup(&format!(r#"<h2 id="{anchor}">{title}</h2>"#));
    }

    pub(crate) fn heading(&mut self, words: &str) {
        self.markup(&format!("<h3>{}</h3>", text(words)));
    }

    pub(crate) fn paragraph(&mut self, words: &str) {
        self.markup(&format!("<p>{}</p>", prose(words)));
    }

    /// Says how to read what follows.
    pub(crate) fn reading(&mut self, words: &str) {
        self.markup(&format!(r#"<p class="reading">{}</p>"#, prose(words)));
    }

    /// Says why something is not there.
    pub(crate) fn absent(&mut self, what: &str, reason: impl Display) {
        let reason = reason.to_string();
        let words = format!("{what}: {}.", reason.trim_end_matches('.'));
        self.markup(&format!(r#"<p class="absent">{}</p>"#, prose(&words)));
    }

    /// A statement in a box, and any lines that go with it.
    pub(crate) fn boxed(&mut self, tone: Tone, lead: &str, lines: &[&str]) {
        let class = ["good", "bad", "doubt", "plain"][tone as usize];
        let lines = lines.iter().filter(|line| !line.is_empty());
        let lines: String = lines.map(|line| format!("<p>{}</p>", prose(line))).collect();
        let lead = prose(lead);
        self.markup(&format!(r#"<div class="box {class}"><strong>{lead}</strong>{lines}</div>"#));
    }

    /// Notes something in the current section for the top of the page to point to.
    pub(crate) fn concern(&mut self, words: String) {
        self.concerns.push((self.sections.len() - 1, words));
    }

    /// A table whose first line and first column are headings.
    pub(crate) fn table(&mut self, cells: &[Vec<String>]) {
        let table = html_table(cells, "");
        self.markup(r#"<p class="hint">The table scrolls sideways.</p>"#);
        self.markup(&format!(r#"<div class="table" tabindex="0">{table}</div>"#));
    }

    /// Statements as subject, relation and object, lined up at the relation.
    pub(crate) fn equations(&mut self, equations: &[[String; 3]]) {
        let span = |part: &String| format!("<span>{}</span> ", text(part));
        let line =
            |parts: &[String; 3]| format!("<div>{}</div>", parts.each_ref().map(span).concat());
        self.markup(&format!(
            r#"<div class="equations">{}</div>"#,
            equations.iter().map(line).collect::<String>()
        ));
    }

    /// Content that shows when its title is clicked.
    pub(crate) fn folded(&mut self, title: &str, fill: impl FnOnce(&mut Self)) {
        self.markup(&format!("<details><summary>{}</summary>", prose(title)));
        fill(self);
        self.markup("</details>");
    }

    /// Figures side by side, and then the reason for each that cannot be drawn.
    pub(crate) fn figures(&mut self, figures: impl IntoIterator<Item = Result<Figure>>) {
        let (mut drawn, mut reasons) = (String::new(), Vec::new());
        for figure in figures {
            match figure.and_then(|figure| Ok(figure.width(FIGURE_WIDTH).to_svg()?)) {
                Ok(svg) => drawn += &format!("<figure>{svg}</figure>\n"),
                Err(reason) => reasons.push(reason.to_string()),
            }
        }
        if !drawn.is_empty() {
            self.markup(&format!(r#"<div class="figures">{drawn}</div>"#));
        }
        reasons.dedup();
        reasons.iter().for_each(|reason| self.absent("A figure is left out", reason));
    }

    /// Adds the concerns of `body`, links to its sections, and then all of it.
    pub(crate) fn append(&mut self, body: Self) {
        let link = |(anchor, title): (&str, &str)| format!(r##"<a href="#{anchor}">{title}</a>"##);
        if !body.concerns.is_empty() {
            self.markup(r#"<div class="box doubt"><strong>Worth a look</strong>"#);
            for (section, words) in &body.concerns {
                self.markup(&format!("<p>{}: {}</p>", link(body.sections[*section]), prose(words)));
            }
            self.markup("</div>");
        }
        let links: Vec<_> = body.sections.iter().copied().map(link).collect();
        self.markup(&format!("<nav>{}</nav>", links.join(" ")));
        self.html += &body.html;
    }

    /// The markup so far, to go inside another page.
    #[cfg(feature = "explorer")]
    pub(crate) fn fragment(self) -> String {
        self.html
    }

    /// A whole file. With the path of a `script`, it may load that and ask its own server.
    pub(crate) fn document(self, title: &str, script: Option<&str>) -> String {
        let (title, body, version) = (text(title), self.html, env!("CARGO_PKG_VERSION"));
        let (allowed, script) = script.map_or(("", String::new()), |path| {
            (
                "; script-src 'self'; connect-src 'self'",
                format!(r#"<script src="{path}"></script>"#),
            )
        });
        format!(
            r#"<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="{POLICY}{allowed}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<link rel="icon" href="data:,">
<title>{title}</title>
<style>{STYLE}</style></head>
<body><main><h1>{title}</h1>
{body}</main><footer>Made by flujo {version}</footer>{script}</body></html>
"#
        )
    }
}
