//! From a fit to a file.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use flujo_io::{Archive, Extra, check_writable};

use super::{extras, key};
use crate::Fit;
use crate::error::{Result, WorkflowError};
use crate::judge::Limit;

/// The settings of [`Fit::save_with`].
#[derive(Clone, Debug, Default, PartialEq)]
#[must_use]
pub struct Save {
    extras: BTreeSet<Extra>,
    texts: BTreeMap<String, String>,
}

impl Save {
    /// Also saves this group, for other programs; flujo computes it again when it needs it. Those
    /// from the prior have 1000 draws.
    pub fn with(mut self, extra: Extra) -> Self {
        self.extras.insert(extra);
        self
    }

    /// Also saves a text of your own, which [`Saved::text`](super::Saved::text) gives back.
    pub fn text(mut self, name: &str, text: impl Into<String>) -> Self {
        self.texts.insert(format!("{}{name}", key::USER), text.into());
        self
    }
}

impl Fit {
    /// Writes the draws, the sampler's statistics and the data as ArviZ's netCDF, atomically.
    ///
    /// [`Fit::load`] reads a formula's fit back, and [the model](crate::FitModel::load) any.
    ///
    /// # Errors
    ///
    /// If the file cannot be written. An earlier one is then as it was.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.save_with(path, Save::default())
    }

    /// [`Fit::save`] with further groups, such as the pointwise log likelihood.
    ///
    /// # Errors
    ///
    /// As [`Fit::save`]. If a group is too large for memory or cannot be computed, the file is
    /// written without it, and the error says so.
    pub fn save_with(&self, path: impl AsRef<Path>, settings: Save) -> Result<()> {
        let path = path.as_ref();
        check_writable(path)?;
        let mut archive = self.archive()?;
        archive.texts.extend(settings.texts);
        let mut failure = None;
        for extra in settings.extras {
            if let Err(reason) = extras::add(self, extra, &mut archive) {
                let (path, reason) = (path.to_owned(), reason.to_string());
                failure.get_or_insert(WorkflowError::SavedWithout { path, extra, reason });
            }
        }
        archive.save(path)?;
        failure.map_or(Ok(()), Err)
    }

    fn archive(&self) -> Result<Archive> {
        let (model, history) = (self.model(), self.history());
        let mut archive = Archive::new(self.trace().clone());
        (archive.observed_data, archive.constant_data) = model.data()?;
        archive.tables.insert(key::RESOLUTIONS.to_owned(), model.resolutions());
        let identity = model.identity_at(&archive.posterior);
        let mut note = |key: &str, text: String| archive.texts.insert(key.to_owned(), text);
        match identity {
            Ok(identity) => note(key::IDENTITY, identity.to_string()),
            Err(error) => note(key::UNIDENTIFIED, error.to_string()),
        };
        // Whoever reads the file without the model cannot repeat the diagnosis.
        let diagnosis = self.diagnosis();
        if !diagnosis.findings().is_empty() {
            note(key::DIAGNOSIS, diagnosis.to_string());
            note(key::ALARMS, alarms(self).join("\0"));
        }
        match history.limit {
            Some(Limit::Gradients(budget)) => note(key::LIMIT, budget.to_string()),
            Some(Limit::Memory) => note(key::LIMIT, "memory".to_owned()),
            None => None,
        };
        if let Some(acceptance) = history.raised_to {
            note(key::RAISED_ACCEPTANCE, acceptance.to_string());
        }
        if let Some(recipe) = model.recipe() {
            note(key::RECIPE, recipe.text.clone());
            archive.tables.insert(key::RECIPE.to_owned(), recipe.data.clone());
        }
        Ok(archive)
    }
}

/// Each alarm of a fit's diagnosis, in words.
pub(super) fn alarms(fit: &Fit) -> Vec<String> {
    let alarms = fit.diagnosis().alarms();
    alarms.map(|alarm| format!("{} {}", alarm.evidence, alarm.remedy).trim().to_owned()).collect()
}
