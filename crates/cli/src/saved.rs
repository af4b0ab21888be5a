//! Opening saved fits, and the commands that only read them: `summary`, `compare` and `report`.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use flujo::core::Column;
use flujo::formula::Regression;
use flujo::io::{Checkpoint, Use, write_atomically};
use flujo::model_comparison::Ranked;
use flujo::prelude::*;
use flujo::workflow::{Save, Saved};

use crate::arguments::{CompareArguments, ReportArguments, SummaryArguments};
use crate::console::{show, tell, with_flags};
use crate::results::{print_csv, print_json, record};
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

    /// Whether the fit had labels in this column, which new values must then be too.
    pub(crate) fn has_labels(&self, column: &str) -> bool {
        matches!(self.regression.data().get(column), Some(Column::Labels(_)))
    }

    /// How to read the columns that new rows need.
    pub(crate) fn columns(&self) -> Vec<(String, Use)> {
        let usage = |name: &str, usage| match usage {
            _ if self.has_labels(name) => Use::Labels,
            flujo::formula::Usage::Factor if !self.is_date(name) => Use::Categories,
            _ => Use::Numbers,
        };
        let columns = self.regression.columns().into_iter();
        columns.map(|(name, it)| (name.clone(), usage(&name, it))).collect()
    }

    /// Repeats the diagnosis of an unreliable fit, which whatever follows from it inherits.
    pub(crate) fn status(&self) -> Status {
        if !self.fit.is_reliable() {
            tell(self.fit.diagnosis());
        }
        Status::of(self.fit.is_reliable())
    }
}

fn open(paths: &[PathBuf]) -> Result<Saved> {
    let saved = Saved::open(paths)?;
    saved.notes().iter().for_each(tell);
    Ok(saved)
}

fn regression(fit: &Fit) -> Result<Option<Regression>> {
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
        names => Ok(summary.only(names)?),
    }
}

pub(crate) fn summary(arguments: &SummaryArguments) -> Result<Status> {
    let SummaryArguments { files, results, only } = arguments;
    paths::check(&Vec::from_iter(files), &[("--export-draws", results.export_draws.as_ref())])?;
    if let [folder] = &files[..]
        && folder.is_dir()
    {
        return summarise_checkpoint(arguments, folder);
    }
    let saved = open(files)?;
    let regression = saved.fit().map(regression).transpose()?.flatten();
    regression.iter().for_each(tell);
    tell(method(saved.trace()));
    let summary = match results.hdi {
        None => saved.summary(),
        Some(_) => results.summarise(saved.trace())?,
    };
    results.print(select(&summary, regression.as_ref(), only)?)?;
    tell(diagnosis(&saved));
    results.export(saved.trace())?;
    Ok(Status::of(saved.is_reliable()))
}

/// The draws so far, of a run that may still be going on.
fn summarise_checkpoint(arguments: &SummaryArguments, folder: &Path) -> Result<Status> {
    let (results, trace) = (&arguments.results, Checkpoint::read(folder)?);
    tell(method(&trace));
    let summary = results.summarise(&trace)?;
    results.print(select(&summary, None, &arguments.only)?)?;
    summary.warnings().iter().for_each(|warning| tell(format_args!("Warning: {warning}")));
    tell("A checkpoint has no model, so only its draws are checked; `flujo fit` checks the rest.");
    results.export(&trace)?;
    Ok(Status::of(summary.warnings().is_empty() && trace.run.partial.is_none()))
}

fn diagnosis(saved: &Saved) -> String {
    match saved.fit() {
        Some(fit) => fit.diagnosis().to_string(),
        None if saved.is_reliable() => "The draws give no warning.".to_owned(),
        None => format!("THESE DRAWS ARE UNRELIABLE.\n{}", saved.warnings().join("\n")),
    }
}

/// Opens each file as a fit of its own. It is named by its stem or, if two are alike, by its path.
fn open_each(paths: &[PathBuf]) -> Result<Vec<(String, Saved)>> {
    let stem = |path: &Path| path.file_stem().unwrap_or_default().display().to_string();
    let stems: HashSet<_> = paths.iter().map(|path| stem(path)).collect();
    let named = |path: &PathBuf| {
        let name = if stems.len() == paths.len() { stem(path) } else { path.display().to_string() };
        Ok((name, open(std::slice::from_ref(path))?))
    };
    paths.iter().map(named).collect()
}

/// Tells the diagnosis of each unreliable fit, and whether there was none.
fn all_reliable(fits: &[(String, Saved)]) -> bool {
    let unreliable = fits.iter().filter(|(_, saved)| !saved.is_reliable());
    unreliable.map(|(name, saved)| tell(format_args!("{name}: {}", diagnosis(saved)))).count() == 0
}

pub(crate) fn compare(arguments: &CompareArguments) -> Result<Status> {
    let fits = open_each(&arguments.fits)?;
    let named: Vec<_> = fits.iter().map(|(name, saved)| (name.as_str(), saved)).collect();
    let comparison = Saved::compare(&named)?;
    let records = comparison.rows.iter().map(|row: &Ranked| {
        record([
            ("model", row.name.as_str().into()),
            ("rank", row.rank.into()),
            ("elpd", row.elpd.into()),
            ("se", row.se.into()),
            ("p", row.effective_parameters.into()),
            ("elpd_diff", row.difference.into()),
            ("dse", row.dse.into()),
            ("weight", row.weight.into()),
            ("warning", row.warning.into()),
        ])
    });
    if arguments.json || arguments.csv {
        if arguments.json { print_json(records) } else { print_csv(records) }?;
        comparison.notes.iter().for_each(tell);
        for row in comparison.rows.iter().filter(|row| row.warning) {
            tell(format_args!("The estimate for `{}` is UNRELIABLE.", row.name));
        }
    } else {
        show(with_flags(&comparison))?;
    }
    Ok(Status::of(all_reliable(&fits) && comparison.rows.iter().all(|row| !row.warning)))
}

pub(crate) fn report(arguments: &ReportArguments) -> Result<Status> {
    paths::check(&Vec::from_iter(&arguments.fits), &[("--out", Some(&arguments.out))])?;
    let is_stan =
        |path: &PathBuf| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("csv"));
    let (report, is_reliable) = if arguments.fits.len() == 1 || arguments.fits.iter().all(is_stan) {
        let saved = open(&arguments.fits)?;
        tell(diagnosis(&saved));
        (saved.report()?, saved.is_reliable())
    } else {
        let saved = open_each(&arguments.fits)?;
        let (is_reliable, mut fits) = (all_reliable(&saved), Vec::new());
        for (name, saved) in saved {
            fits.push((name, saved.into_fit()?));
        }
        let named: Vec<_> = fits.iter().map(|(name, fit)| (name.as_str(), fit)).collect();
        (comparison_report(&named)?, is_reliable)
    };
    write_atomically(&arguments.out, |out| out.write_all(report.html().as_bytes()))?;
    tell(format_args!("Wrote the report to {}.", arguments.out.display()));
    Ok(Status::of(is_reliable))
}
