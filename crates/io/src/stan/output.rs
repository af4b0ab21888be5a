//! The rows of one file.

use std::collections::HashSet;
use std::io::Read;
use std::ops::Range;
use std::path::Path;

use super::settings::Settings;
use crate::FileError;

/// Columns that only Stan's approximate methods write.
const APPROXIMATE: [&str; 3] = ["log_g__", "log_q__", "lp_approx__"];

type Result<T> = std::result::Result<T, FileError>;

pub(crate) struct Output<'p> {
    pub(super) path: &'p Path,
    pub(super) settings: Settings,
    pub(super) names: Vec<String>,
    pub(super) header_line: usize,
    /// The draws, row after row, without the warm-up.
    pub(super) numbers: Vec<f64>,
    pub(super) notes: Vec<String>,
}

impl<'p> Output<'p> {
    pub(crate) fn read(path: &'p Path, reader: impl Read) -> Result<Self> {
        // A cell of two bytes becomes eight, which are then gathered by variable.
        let (mut bytes, most) = (Vec::new(), (flujo_core::available_memory() / 6.0) as u64);
        let read = reader.take(most).read_to_end(&mut bytes);
        if read.map_err(|cause| FileError::Read { path: path.to_owned(), cause })? as u64 == most {
            let problem = "is too large for the memory; thin it, or use a larger machine";
            return Err(FileError::unusable(path, problem));
        }
        Self::parse(path, &encoding_rs::UTF_8.decode(&bytes).0)
    }

    fn parse(path: &'p Path, text: &str) -> Result<Self> {
        let (mut settings, mut notes) = (Settings::default(), Vec::new());
        let line_end = if text.contains('\n') { '\n' } else { '\r' };
        let mut lines = (1..)
            .zip(text.split(line_end).map(str::trim))
            .filter(|(_, line)| !line.bytes().all(|byte| matches!(byte, b',' | b';' | b'"')));
        let (header_line, header) = loop {
            let empty =
                || FileError::unusable(path, "has no draws; name a netCDF file, or Stan's CSV");
            let (number, line) = lines.next().ok_or_else(empty)?;
            match comment(line) {
                Some(comment) => settings.note(comment, number),
                None => break (number, line),
            }
        };
        let (separator, names) =
            header_names(header).map_err(|it| FileError::line(path, header_line, it))?;
        let approximate = names.iter().any(|name| APPROXIMATE.contains(&name.as_str()));
        let unnamed = approximate.then(|| ("variational".to_owned(), header_line));
        if let Some((method, line)) = settings.other_method().or(unnamed.as_ref()) {
            let problem = format!(
                "this is the output of `{method}`, and not draws from the posterior; run Stan with \
                 `method=sample`"
            );
            return Err(FileError::line(path, *line, problem));
        }

        let (mut numbers, mut adapted, mut last_line) = (Vec::new(), None, header_line);
        for (number, line) in lines {
            match comment(line) {
                Some(comment) if comment.contains("Adaptation terminated") => {
                    adapted.get_or_insert(numbers.len() / names.len());
                }
                Some(_) => {}
                None => {
                    let row = read_row(line, separator, &names, &mut numbers);
                    row.map_err(|problem| FileError::line(path, number, problem))?;
                    last_line = number;
                }
            }
        }

        let (rows, expected) = (numbers.len() / names.len(), settings.draw_rows());
        let warmup = match settings.warmup_rows() {
            Some(_) if adapted == Some(0) && expected == Some(rows) => 0,
            stated => stated.or(adapted).unwrap_or(0),
        };
        let draws = rows.saturating_sub(warmup);
        let is_unended = text.split(line_end).count() == last_line;
        let problem = match expected {
            _ if rows == 0 => Some("no draws follow the header; let Stan run longer".to_owned()),
            _ if draws == 0 => Some("the file ends within the warm-up; let Stan finish".to_owned()),
            Some(expected) if draws > expected => Some(format!(
                "there are {draws} draws, but the comments say {expected}; give each chain's file \
                 as Stan wrote it"
            )),
            Some(expected) if draws < expected && is_unended => Some(CUT_SHORT.to_owned()),
            Some(expected) if draws < expected => {
                let path = path.display();
                notes.push(format!("`{path}` is unfinished, with {draws} of {expected} draws."));
                None
            }
            _ => None,
        };
        if let Some(problem) = problem {
            return Err(FileError::line(path, last_line, problem));
        }
        numbers.drain(..warmup * names.len());
        Ok(Self { path, settings, names, header_line, numbers, notes })
    }

    pub(super) fn rows(&self, rows: Range<usize>) -> &[f64] {
        &self.numbers[rows.start * self.names.len()..rows.end * self.names.len()]
    }
}

const CUT_SHORT: &str = "the row is cut short; let Stan finish, or delete the line";

fn comment(line: &str) -> Option<&str> {
    const ERRORS: [&str; 7] = ["DIV/0!", "N/A", "NAME?", "NULL!", "NUM!", "REF!", "VALUE!"];
    // A row whose first cell a spreadsheet has made an error must not vanish as a comment.
    let comment = line.trim_start_matches('"').strip_prefix('#')?;
    ERRORS.iter().all(|error| !comment.starts_with(error)).then_some(comment)
}

/// The separator, and the names.
fn header_names(header: &str) -> std::result::Result<(u8, Vec<String>), String> {
    let split = |separator: u8| {
        let mut builder = csv::ReaderBuilder::new();
        builder.has_headers(false).delimiter(separator).trim(csv::Trim::All);
        let record = builder.from_reader(header.as_bytes()).into_records().next();
        let record = record.and_then(std::result::Result::ok).unwrap_or_default();
        (separator, record.iter().map(String::from).collect::<Vec<_>>())
    };
    let (separator, names) =
        [b'\t', b';'].map(split).into_iter().fold(split(b','), |most, other| {
            if other.1.len() > most.1.len() { other } else { most }
        });
    let mut seen = HashSet::new();
    if let Some(name) = names.iter().find(|&name| !name.is_empty() && !seen.insert(name)) {
        return Err(format!("two columns are named `{name}`; give a file as Stan wrote it"));
    } else if names.iter().all(|name| name.parse::<f64>().is_ok()) {
        return Err("the names of the columns are missing; give a file as Stan wrote it".to_owned());
    }
    Ok((separator, names))
}

fn read_row(
    line: &str,
    separator: u8,
    names: &[String],
    numbers: &mut Vec<f64>,
) -> std::result::Result<(), String> {
    let (before, mut start) = (numbers.len(), 0);
    let ends = || memchr::memchr_iter(separator, line.as_bytes()).chain([line.len()]);
    let count_problem = || match ends().count() {
        count if count == names.len() => None,
        count if count < names.len() => {
            Some(format!("with {count} of {} cells, {CUT_SHORT}", names.len()))
        }
        count => Some(format!(
            "there are {count} cells under {} names; give a file as Stan wrote it",
            names.len()
        )),
    };
    for (column, end) in ends().enumerate() {
        let cell = &line[start..end];
        let tidy = || match cell.trim().trim_matches('"').trim() {
            "NA" => Some(f64::NAN),
            // A column with no name, such as R's row names, is not read.
            _ if names.get(column).is_some_and(String::is_empty) => Some(f64::NAN),
            cell => cell.parse().ok(),
        };
        let Some(number) = cell.parse().ok().or_else(tidy) else {
            let shown: String = cell.chars().take(40).collect();
            return Err(count_problem().unwrap_or_else(|| match shown.is_empty() && end == line.len() {
                true => CUT_SHORT.to_owned(),
                false => format!(
                    "`{}` is {shown:?}, which is no number as Stan writes one; give the file that \
                     Stan wrote or, if this is a table of data, a saved fit of it",
                    names[column]
                ),
            }));
        };
        numbers.push(number);
        start = end + 1;
    }
    if numbers.len() - before == names.len() { Ok(()) } else { count_problem().map_or(Ok(()), Err) }
}
