//! Cross-validation whose refits are spread over several processes.

use flujo_core::Group;
use flujo_model_comparison::{Elpd, Folds};

use super::Loo;
use super::rows::Rows;
use crate::Fit;
use crate::agreement::{agree, agree_on_model, digest};
use crate::error::Result;

/// A fit whose refits are spread over the ranks of a group, from [`Fit::across`].
///
/// Every rank makes the same call, and gets what one process would. A call fails on all of them if
/// they differ in their models, data, draws or settings.
#[derive(Clone, Copy)]
#[must_use]
pub struct Across<'f> {
    fit: &'f Fit,
    group: &'f dyn Group,
}

impl Fit {
    /// Spreads the refits of cross-validation over ranks that each hold this same fit.
    pub fn across<'f>(&'f self, group: &'f dyn Group) -> Across<'f> {
        Across { fit: self, group }
    }
}

impl Across<'_> {
    /// [`Fit::k_fold`].
    ///
    /// # Errors
    ///
    /// As that, or if the ranks differ.
    pub fn k_fold(self, folds: usize) -> Result<Elpd> {
        agree(self.group, "the number of folds", &folds.to_string())?;
        self.rows(None)?.score_at_random(folds)
    }

    /// [`Fit::k_fold_with`], which also serves stratified and grouped [`Folds`].
    ///
    /// # Errors
    ///
    /// As that, or if the ranks differ.
    pub fn k_fold_with(self, folds: &Folds) -> Result<Elpd> {
        self.rows(None)?.score(folds)
    }

    /// [`Fit::loo`].
    ///
    /// # Errors
    ///
    /// As that, or if the ranks differ.
    pub fn loo(self) -> Result<Elpd> {
        self.loo_with(Loo::default())
    }

    /// [`Fit::loo_with`].
    ///
    /// # Errors
    ///
    /// As that, or if the ranks differ.
    pub fn loo_with(self, settings: Loo) -> Result<Elpd> {
        agree(self.group, "the settings of LOO", &format!("{settings:?}"))?;
        self.fit.loo_of(&self.rows(settings.outcome.as_deref())?, &settings)
    }

    fn rows(&self, only: Option<&str>) -> Result<Rows<'_>> {
        agree_on_model(self.group, self.fit.model())?;
        agree(self.group, "their draws, as fits with no seed do", &digest(self.fit.trace()))?;
        Ok(Rows { group: Some(self.group), ..self.fit.rows(only)? })
    }
}
