//! The library's advice, in terms of the program's flags.

use std::fmt::Display;

use flujo::io::{TableCell, TableError, TableProblem};

/// Where the library's advice names a setting in Rust, the flag that stands for it. A phrase
/// comes before any that is a part of it.
const FLAGS: &[(&str, &str)] = &[
    ("`.draws(n)`", "--draws"),
    ("`draws` is now", "--draws is now"),
    ("aise `target_accept`", "aise --target-accept"),
    ("aise `max_depth`", "aise --max-depth"),
    ("`new_groups`", "--new-groups"),
    ("`keep` ", "--keep "),
    ("to `keep`", "to --keep"),
    ("with `at`", "with --at"),
    ("`Checkpoint::read`", "`flujo summary`"),
    ("give a checkpoint", "give a --checkpoint"),
    ("use `Nuts` or another Markov chain", "use --method nuts or metropolis"),
    (", or `Advi::full_rank` if parameters are correlated", ""),
    ("`Advi::mean_field`, ", ""),
    ("`Nuts` or `Slice` with a start", "--method nuts"),
    ("use `Slice`", "use --method metropolis"),
    ("`Nuts`", "--method nuts"),
    ("`Smc`", "--method smc"),
    ("`Inla`", "--method inla"),
    ("`Pathfinder`", "--method pathfinder"),
    ("use `predictions`", "use --along"),
    ("use `predict`", "use `flujo predict`"),
    ("use `contrasts`", "use --contrast"),
    ("print it to see why", "`flujo report` shows why"),
];

/// A message of the library, in the program's words.
pub(crate) fn with_flags(message: impl Display) -> String {
    FLAGS.iter().fold(message.to_string(), |text, (setting, flag)| text.replace(setting, flag))
}

/// Adds the flags that are the error's way out.
pub(crate) fn with_way_out(error: TableError) -> String {
    use TableProblem as Problem;
    let may_separate = |character: char| !character.is_alphanumeric() && character != '_';
    let flags = match &*error.problem {
        Problem::AmbiguousMark(_) | Problem::Thousands(_) => "--decimal point, or comma".to_owned(),
        Problem::MixedMarks { .. } => "--decimal point, comma or either".to_owned(),
        Problem::Missing { .. } => "--drop-missing".to_owned(),
        // Line 1 is a row only in a table that is said to have no header.
        Problem::ShortRow { line: 1, .. } => "--names must list each column".to_owned(),
        Problem::BadCell { cell, .. } | Problem::NumbersOrLabels { cell, .. } if cell.line == 1 => {
            "if that line is a header, give --first-line 2".to_owned()
        }
        Problem::NumbersOrLabels { cell, .. } if !cell.text.contains(char::is_numeric) => {
            format!("--missing {:?}, or --labels {:?}", cell.text, cell.column)
        }
        Problem::BadCell { cell, .. } if !cell.text.contains(char::is_numeric) => {
            format!("--missing {:?}", cell.text)
        }
        Problem::Words(_) => {
            "an outcome of labels needs --family bernoulli, categorical or ordinal".to_owned()
        }
        Problem::NumbersOrLabels { cell, .. } | Problem::SimilarLabels(cell, _) => {
            format!("--labels {:?}", cell.column)
        }
        Problem::ShortRow { line, .. } | Problem::TotalsLabel(TableCell { line, .. }) => {
            format!("--last-line {}", line - 1)
        }
        Problem::Totals { line, .. } => format!("--last-line {}, or {line}", line - 1),
        Problem::HeaderOrRow { .. } => "--names".to_owned(),
        Problem::UnknownColumn(unknown)
            if unknown.known.first().is_some_and(|name| name == "V1") =>
        {
            "the table has no header: name its columns with --names".to_owned()
        }
        Problem::UnknownColumn(unknown) if matches!(&unknown.known[..], [only] if only.contains(may_separate)) => {
            "if that is several columns, give the --separator".to_owned()
        }
        _ => return error.to_string(),
    };
    format!("{error} ({flags})")
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::FLAGS;

    /// The code under `path` without its comments, and with continued strings joined.
    fn code(path: &Path) -> String {
        if let Ok(entries) = path.read_dir() {
            return entries.map(|entry| code(&entry.unwrap().path())).collect();
        }
        let text = std::fs::read_to_string(path).unwrap_or_default();
        let lines = text.lines().map(str::trim).filter(|line| !line.starts_with("//"));
        lines.map(|line| line.strip_suffix('\\').unwrap_or(line)).collect()
    }

    #[test]
    fn every_phrase_stands_in_the_library_and_is_not_rewritten_by_an_earlier_one() {
        let crates = Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().read_dir().unwrap();
        let library = crates.map(|entry| entry.unwrap().path()).filter(|it| !it.ends_with("cli"));
        let mut library: String = library.map(|folder| code(&folder.join("src"))).collect();
        for (phrase, flag) in FLAGS {
            assert!(library.contains(phrase), "no message says: {phrase}");
            library = library.replace(phrase, flag);
        }
    }
}
