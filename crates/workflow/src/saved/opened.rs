//! Draws from a file, whoever made them.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use flujo_core::Trace;
use flujo_diagnostics::Summary;
use flujo_io::{Archive, Extra};

use super::key;
use super::load::rebuild;
use super::save::alarms;
use crate::Fit;
use crate::error::Result;

/// The draws in a file from flujo, PyMC, nutpie or ArviZ, or in the files of Stan's chains.
///
/// The fit of a formula comes with its model. Any other has what needs none: a summary, warnings,
/// and scores from a stored log likelihood.
#[derive(Debug)]
pub struct Saved {
    pub(super) path: PathBuf,
    pub(super) archive: Archive,
    fit: Result<Fit>,
    summary: OnceLock<Summary>,
}

impl Saved {
    /// Reads one netCDF file, or the CSV files of Stan's chains.
    ///
    /// # Errors
    ///
    /// As [`Archive::read`].
    pub fn open(paths: &[impl AsRef<Path>]) -> Result<Self> {
        let mut archive = Archive::read(paths, &[])?;
        let path = paths.first().map(|path| path.as_ref().to_owned()).unwrap_or_default();
        let fit = rebuild(&archive, &path);
        if archive.prior_alone().is_some() {
            archive
                .notes
                .push("The file has no posterior; these draws are the prior's.".to_owned());
        } else if let Err(error) = &fit
            && archive.tables.contains_key(key::RECIPE)
        {
            archive.notes.push(format!("{error}."));
        }
        Ok(Self { path, archive, fit, summary: OnceLock::new() })
    }

    /// The fit, if the file is that of a formula.
    pub fn fit(&self) -> Option<&Fit> {
        self.fit.as_ref().ok()
    }

    /// The fit, or the reason why there is none.
    ///
    /// # Errors
    ///
    /// As [`Fit::load`].
    pub fn into_fit(self) -> Result<Fit> {
        self.fit
    }

    /// The posterior draws, or the prior's if the file has no others.
    pub fn trace(&self) -> &Trace {
        self.archive.prior_alone().unwrap_or(&self.archive.posterior)
    }

    /// The draws with their data. For the further groups, use [`Archive::open`].
    pub fn archive(&self) -> &Archive {
        &self.archive
    }

    /// What a user should know of how the file was read.
    pub fn notes(&self) -> &[String] {
        &self.archive.notes
    }

    /// A text that was [saved with the fit](super::Save::text).
    pub fn text(&self, name: &str) -> Option<&str> {
        self.archive.texts.get(&format!("{}{name}", key::USER)).map(String::as_str)
    }

    /// Means, intervals and convergence diagnostics. It prints with the diagnosis of a fit that
    /// flujo saved, and otherwise with the warnings that the draws alone give.
    pub fn summary(&self) -> Summary {
        if let Some(fit) = self.fit() {
            return fit.summary();
        }
        let summary = self.plain_summary().clone();
        let diagnosis = self.archive.texts.get(key::DIAGNOSIS);
        match diagnosis {
            _ if self.is_diagnosed() => summary.explained(diagnosis.cloned().unwrap_or_default()),
            None => summary,
            Some(diagnosis) => {
                let warnings = summary.warnings().iter().map(|it| format!("Warning: {it}\n"));
                let warnings: String = warnings.collect();
                summary.explained(format!("{warnings}Before the draws were changed: {diagnosis}"))
            }
        }
    }

    /// Each reason not to rely on the draws.
    pub fn warnings(&self) -> Vec<String> {
        if let Some(fit) = self.fit() {
            return alarms(fit);
        }
        let stored = self.archive.texts.get(key::ALARMS).into_iter();
        let stored = stored.flat_map(|alarms| alarms.split_terminator('\0')).map(String::from);
        let found = (!self.is_diagnosed()).then(|| self.plain_summary().warnings());
        stored.chain(found.into_iter().flatten().map(ToString::to_string)).collect()
    }

    /// Whether there is no [warning](Saved::warnings).
    pub fn is_reliable(&self) -> bool {
        self.warnings().is_empty()
    }

    /// Whether these very draws were diagnosed, with their model, when they were saved.
    fn is_diagnosed(&self) -> bool {
        !self.archive.is_altered && self.archive.texts.contains_key(key::IDENTITY)
    }

    fn plain_summary(&self) -> &Summary {
        // Not `get_or_init`: a thread that waits for rayon may take up a job that asks again.
        self.summary.get().unwrap_or_else(|| {
            let summary = Summary::of(self.trace());
            self.summary.get_or_init(|| summary)
        })
    }

    /// The stored pointwise log likelihood, or the notes that may tell why there is none. It is read
    /// only now, since it is often the greater part of a file.
    pub(super) fn log_likelihood(&self) -> Result<Result<Trace, Vec<String>>> {
        if let Some(draws) = self.archive.extras.get(&Extra::LogLikelihood) {
            return Ok(Ok(draws.clone()));
        }
        let mut archive = Archive::read(&[&self.path], &[Extra::LogLikelihood])?;
        Ok(archive.extras.remove(&Extra::LogLikelihood).ok_or(archive.notes))
    }
}
