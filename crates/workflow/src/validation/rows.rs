//! The rows of a fit, as the algorithms of comparison see them.

use std::ops::Range;
use std::sync::Arc;

use flujo_core::Group;
use flujo_diagnostics::support::effective_size;
use flujo_model::{LogLikelihood, Observations};
use flujo_model_comparison::{Blocks, Fingerprint, Psis, SourceError};
use ndarray::{CowArray, Ix3};

use crate::Fit;
use crate::error::{Result, refuse};
use crate::outcome::{labels, position};

/// The rows of all the observed variables of a fit, or of one.
#[derive(Clone)]
pub(super) struct Rows<'f> {
    pub fit: &'f Fit,
    pub outcomes: Vec<Observations>,
    /// The model's number for the first of these rows.
    pub first: usize,
    pub log_likelihood: Arc<LogLikelihood<'f>>,
    /// Each row's weight, if any has copies and they are scored one by one.
    pub copies: Option<Vec<f64>>,
    /// Whether a refit leaves out one copy of a row, and not all.
    pub leaves_copies: bool,
    /// The processes that share out the refits.
    pub group: Option<&'f dyn Group>,
}

impl Fit {
    pub(super) fn rows(&self, only: Option<&str>) -> Result<Rows<'_>> {
        self.require_posterior()?;
        self.require_one_process()?;
        let (mut outcomes, mut first) = (self.model().outcomes()?, 0);
        if let Some(name) = only {
            let at = position(&outcomes, name)?;
            first = outcomes[..at].iter().map(Observations::rows).sum();
            outcomes = vec![outcomes.swap_remove(at)];
        }
        if outcomes.iter().all(|outcome| outcome.rows() == 0) {
            let remedy = "state the likelihood with `observe`, since a potential belongs to no row";
            return refuse("the model has no observed rows to score", remedy);
        }
        Ok(Rows {
            fit: self,
            outcomes,
            first,
            log_likelihood: self.log_likelihood()?.into(),
            copies: None,
            leaves_copies: false,
            group: None,
        })
    }

    pub(super) fn psis(&self) -> Psis {
        psis(self.trace())
    }
}

/// Draws in no order have no autocorrelation from which to tell what they are worth.
pub(crate) fn psis(trace: &flujo_core::Trace) -> Psis {
    let Some(size) = effective_size(trace.run.origin) else { return Psis::default() };
    let share = size.max(1.0) / (trace.chains() * trace.draws()) as f64;
    Psis::default().relative_efficiency(share.min(1.0))
}

impl Rows<'_> {
    pub(super) fn count(&self) -> usize {
        self.outcomes.iter().map(Observations::rows).sum()
    }

    pub(super) fn names(&self) -> Vec<String> {
        self.log_likelihood.names().skip(self.first).take(self.count()).collect()
    }

    /// What every score of these rows must say of itself.
    pub(super) fn warnings(&self) -> Vec<String> {
        let mut warnings = Vec::from_iter(self.fit.doubt());
        for Observations { name, .. } in self.outcomes.iter().filter(|one| one.informs_a_prior) {
            warnings.push(format!(
                "a prior is computed from `{name}`, so it has seen the rows that are left out."
            ));
        }
        warnings
    }

    /// The model's numbers for these rows.
    pub(super) fn numbers(&self, rows: &[usize]) -> Vec<usize> {
        rows.iter().map(|row| self.first + row).collect()
    }

    /// Each row's label in a column of the model's data.
    pub(super) fn labels(&self, column: &str) -> Result<Vec<String>> {
        let labels = self.outcomes.iter().map(|outcome| labels(self.fit.model(), outcome, column));
        Ok(labels.collect::<Result<Vec<_>>>()?.concat())
    }
}

impl Blocks for Rows<'_> {
    fn extent(&self) -> (usize, usize, usize) {
        (self.fit.trace().chains(), self.fit.trace().draws(), self.count())
    }

    fn block(&self, rows: Range<usize>) -> Result<CowArray<'_, f64, Ix3>, SourceError> {
        let values = self.log_likelihood.block(self.first + rows.start..self.first + rows.end)?;
        Ok(self.per_copy(values, rows).into())
    }

    fn row_names(&self) -> Option<Vec<String>> {
        Some(self.names())
    }

    fn fingerprint(&self) -> Option<Fingerprint> {
        Some(fingerprint(&self.outcomes))
    }
}

/// Of the values in order, then any weights and censoring. Names, types and missing rows make no
/// difference. A probability set against a density would let the outcome's unit pick the winner.
pub(crate) fn fingerprint(outcomes: &[Observations]) -> Fingerprint {
    let values = outcomes.iter().flat_map(|outcome| &outcome.values);
    let weights = outcomes.iter().filter_map(|outcome| outcome.weights.as_ref());
    let weights = weights.filter(|weights| weights.iter().any(|&weight| weight != 1.0));
    let (mut ranges, mut first) = (Vec::new(), 0);
    for outcome in outcomes {
        for &(place, [lower, upper]) in &outcome.ranges {
            ranges.extend([(first + place) as f64, lower, upper]);
        }
        first += outcome.values.len();
    }
    Fingerprint::of(values.chain(weights.flatten()).chain(&ranges).copied())
}
