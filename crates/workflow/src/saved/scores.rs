//! Leave-one-out cross-validation of draws from a file.

use std::ops::Range;

use flujo_core::{Fingerprint, Trace};
use flujo_io::Extra;
use flujo_model_comparison::{Blocks, Comparison, Elpd, SourceError};
use ndarray::{Axis, CowArray, Ix3};

use super::Saved;
use crate::Fit;
use crate::error::{Result, WorkflowError};
use crate::validation::compare::{rank, require_same_rows, score_each};
use crate::validation::rows::{fingerprint, psis};

impl Saved {
    /// How well each row is predicted from all the others.
    ///
    /// For the fit of a formula this is [`Fit::loo`](crate::Fit::loo). Otherwise it is Pareto
    /// smoothing of the group `log_likelihood`, or of Stan's `log_lik`, and rows whose k is high are
    /// reported but not repaired. The rows of several variables come one after another.
    ///
    /// # Errors
    ///
    /// If there is no log likelihood, or no memory for it, or it is not finite.
    pub fn loo(&self) -> Result<Elpd> {
        if let Some(fit) = self.fit() {
            return fit.loo();
        }
        let draws = self.log_likelihood()?.map_err(|notes| {
            let group = format!("`{}`", Extra::LogLikelihood.name());
            let reason =
                notes.into_iter().find(|note| note.starts_with(&group)).unwrap_or(format!(
                    "it has no {group}; in flujo save that group with the fit, in PyMC call \
                 `compute_log_likelihood`, and in Stan generate `log_lik`"
                ));
            WorkflowError::NoLikelihood { path: self.path.clone(), reason }
        })?;
        let observed = draws
            .variables()
            .iter()
            .map(|draws| self.archive.observed_data.get(&draws.variable().name)?.numbers());
        let fingerprint = observed.collect::<Option<Vec<_>>>().map(|observed| {
            Fingerprint::of(observed.iter().flatten().copied().filter(|value| !value.is_nan()))
        });
        let mut elpd = psis(self.trace()).loo(&Stored { draws, fingerprint })?;
        if !self.is_reliable() {
            elpd.warnings.push("the fit itself is unreliable; read its summary first.".to_owned());
        }
        Ok(elpd)
    }

    /// Ranks named files by [`Saved::loo`], with stacking weights.
    ///
    /// # Errors
    ///
    /// As [`Saved::loo`], or if the files are of different data.
    pub fn compare(files: &[(&str, &Self)]) -> Result<Comparison> {
        let fits: Vec<_> = files.iter().filter_map(|file| Some((file.0, file.1.fit()?))).collect();
        require_same_rows(&fits)?;
        let mut scores = score_each(files, Self::loo)?;
        let is_assumed = match fits.first() {
            Some((_, fit)) => assume_censoring(fit, files, &mut scores)?,
            None => false,
        };
        let mut table = rank(&Vec::from_iter(files.iter().map(|file| file.0).zip(&scores)), &fits)?;
        if scores.iter().any(|score| score.fingerprint.is_none()) {
            let note = "Not every file holds its outcomes, so only the numbers of rows were checked. \
                        The scores compare only if the outcomes have the same scale and order.";
            table.notes.push(note.to_owned());
        }
        if is_assumed {
            let note = "Not every file says which rows are censored, or are a hurdle's zeros. The \
                        scores compare only if every model treats the same rows so.";
            table.notes.push(note.to_owned());
        }
        Ok(table)
    }
}

/// A file with no model does not say which rows are censored. If it holds the values of `fit`, its
/// score is taken to be of the same data. Gives whether that made a difference.
fn assume_censoring(fit: &Fit, files: &[(&str, &Saved)], scores: &mut [Elpd]) -> Result<bool> {
    let mut outcomes = fit.model().outcomes()?;
    let whole = Some(fingerprint(&outcomes));
    outcomes.iter_mut().for_each(|outcome| outcome.ranges.clear());
    let (values, mut is_assumed) = (Some(fingerprint(&outcomes)), false);
    for ((_, file), score) in files.iter().zip(scores) {
        if file.fit().is_none() && score.fingerprint == values && values != whole {
            (score.fingerprint, is_assumed) = (whole, true);
        }
    }
    Ok(is_assumed)
}

/// The elements of all the variables of a trace, as rows.
struct Stored {
    draws: Trace,
    fingerprint: Option<Fingerprint>,
}

impl Blocks for Stored {
    fn extent(&self) -> (usize, usize, usize) {
        let rows = self.draws.variables().iter().map(|draws| draws.variable().size());
        (self.draws.chains(), self.draws.draws(), rows.sum())
    }

    fn block(&self, rows: Range<usize>) -> Result<CowArray<'_, f64, Ix3>, SourceError> {
        let (mut parts, mut first) = (Vec::new(), 0);
        for draws in self.draws.variables() {
            let (mut part, size) = (draws.flat(), draws.variable().size());
            let own = |row: usize| row.clamp(first, first + size) - first;
            part.slice_axis_inplace(Axis(2), (own(rows.start)..own(rows.end)).into());
            parts.extend((!part.is_empty()).then_some(part));
            first += size;
        }
        Ok(match parts[..] {
            [part] => part.into(),
            _ => ndarray::concatenate(Axis(2), &parts)?.into(),
        })
    }

    fn row_names(&self) -> Option<Vec<String>> {
        let elements = self.draws.variables().iter().flat_map(|draws| draws.elements());
        Some(elements.map(|(name, _)| name).collect())
    }

    fn fingerprint(&self) -> Option<Fingerprint> {
        self.fingerprint
    }
}
