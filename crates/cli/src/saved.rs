//! Opening saved fits, and what the commands tell about them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use flujo::prelude::*;

use crate::console::tell;
use crate::{Result, Status, paths};

/// The text that lists, in JSON, the columns that were dates.
const DATES: &str = "date_columns";

/// Dates become numbers, so the file must say which numbers they were.
pub(crate) fn with_dates(contents: Save, dates: Vec<&str>) -> Save {
    match dates.is_empty() {
        true => contents,
        false => contents.text(DATES, serde_json::Value::from(dates).to_string()),
    }
}

/// A saved fit of a formula.
pub(crate) struct Loaded {
    pub fit: Fit,
    pub regression: Regression,
    dates: Vec<String>,
}

impl Loaded {
    pub(crate) fn open(path: &Path) -> Result<Self> {
        if paths::has_extension(path, "csv") {
            let wanted = "the first argument must be a fit that `flujo fit --out` has saved";
            return Err(format!("{} is CSV, but {wanted}", path.display()).into());
        }
        let saved = Saved::open(&[path])?;
        let dates = saved.text(DATES).map(serde_json::from_str);
        let dates = dates.transpose().map_err(|error| format!("{}: {error}", path.display()))?;
        let fit = saved.into_fit()?;
        let regression = regression(&fit)?.ok_or("the fit has no formula")?;
        Ok(Self { fit, regression, dates: dates.unwrap_or_default() })
    }

    pub(crate) fn is_date(&self, column: &str) -> bool {
        self.dates.iter().any(|date| date == column)
    }

    /// Repeats the diagnosis of an unreliable fit, which whatever follows from it inherits.
    pub(crate) fn status(&self) -> Status {
        if !self.fit.is_reliable() {
            tell(self.fit.diagnosis());
        }
        Status::of(self.fit.is_reliable())
    }
}

pub(crate) fn open(paths: &[PathBuf]) -> Result<Saved> {
    let saved = Saved::open(paths)?;
    saved.notes().iter().for_each(tell);
    Ok(saved)
}

pub(crate) fn regression(fit: &Fit) -> Result<Option<Regression>> {
    Ok(fit.model().recipe().map(Regression::from_recipe).transpose()?)
}

/// How the draws were made, in a line.
pub(crate) fn method(trace: &Trace) -> String {
    let method = if trace.run.method.is_empty() { "not recorded" } else { &trace.run.method };
    let seed = trace.run.seed.map_or_else(String::new, |seed| format!(", seed {}", seed.0));
    format!("Method: {method}; {} × {} draws{seed}.", trace.chains(), trace.draws())
}

/// The `named` rows, or else a formula's own variables in reading order, or else all.
pub(crate) fn select(
    summary: &Summary,
    regression: Option<&Regression>,
    named: &[String],
) -> Result<Summary> {
    let present: HashSet<_> = summary.rows().iter().map(|row| row.variable.as_str()).collect();
    let mut own = regression.map(Regression::variables).unwrap_or_default();
    own.retain(|name| present.contains(name.as_str()));
    match if named.is_empty() { &own } else { named } {
        [] => Ok(summary.clone()),
        names => Ok(summary.select(names)?),
    }
}

pub(crate) fn diagnosis(saved: &Saved) -> String {
    match saved.fit() {
        Some(fit) => fit.diagnosis().to_string(),
        None if saved.is_reliable() => "The draws give no warning.".to_owned(),
        None => format!("THESE DRAWS ARE UNRELIABLE.\n{}", saved.warnings().join("\n")),
    }
}

/// Opens each file as a fit of its own. It is named by its stem or, if two are alike, by its path.
pub(crate) fn open_each(paths: &[PathBuf]) -> Result<Vec<(String, Saved)>> {
    let stem = |path: &Path| path.file_stem().unwrap_or_default().display().to_string();
    let stems: HashSet<_> = paths.iter().map(|path| stem(path)).collect();
    let named = |path: &PathBuf| {
        let name = if stems.len() == paths.len() { stem(path) } else { path.display().to_string() };
        Ok((name, open(std::slice::from_ref(path))?))
    };
    paths.iter().map(named).collect()
}

/// Tells the diagnosis of each unreliable fit, and whether there was none.
pub(crate) fn all_reliable(fits: &[(String, Saved)]) -> bool {
    let unreliable = fits.iter().filter(|(_, saved)| !saved.is_reliable());
    unreliable.map(|(name, saved)| tell(format_args!("{name}: {}", diagnosis(saved)))).count() == 0
}
