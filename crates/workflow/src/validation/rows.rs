//! The rows of a fit, as the algorithms of comparison see them.

use std::ops::Range;
use std::sync::Arc;

use flujo_core::{Column, Group, Origin, UnknownName};
use flujo_model::{LogLikelihood, Model, ModelError, Observations, Simulation};
use flujo_model_comparison::{Blocks, Fingerprint, Psis, SourceError};
use ndarray::{Array2, Axis, CowArray, Ix3};

use super::{Result, refuse};
use crate::Fit;

/// Forward draws are made in blocks of about this many numbers.
const SIMULATED_AT_ONCE: usize = 4_000_000;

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

    pub(crate) fn require_posterior(&self) -> Result<()> {
        if self.trace().run.origin == Origin::Point {
            let remedy = "sample the posterior, or use `information_criteria`";
            return refuse("the fit is a single point, which says nothing of uncertainty", remedy);
        }
        self.require_all_rows()
    }

    pub(super) fn require_all_rows(&self) -> Result<()> {
        if self.model().is_masked() {
            let remedy = "fit the whole model, or read `log_likelihood` yourself";
            return refuse("the model has masked rows, which the fit has not seen", remedy);
        }
        Ok(())
    }

    pub(super) fn require_one_process(&self) -> Result<()> {
        if self.model().is_sharded() {
            let remedy = "score the draws with a model of the rows that you want, by its \
                          `log_likelihood`";
            return refuse("the model has its rows on several ranks", remedy);
        }
        Ok(())
    }

    /// The warning that anything computed from an unreliable fit carries.
    pub(super) fn doubt(&self) -> Option<String> {
        let warning = "the fit itself is unreliable; read its diagnosis first.";
        (!self.is_reliable()).then(|| warning.to_owned())
    }

    pub(crate) fn draw_count(&self) -> usize {
        self.trace().chains() * self.trace().draws()
    }

    pub(super) fn psis(&self) -> Psis {
        psis(self.trace())
    }
}

/// Draws in no order have no autocorrelation from which to tell what they are worth.
pub(crate) fn psis(trace: &flujo_core::Trace) -> Psis {
    match trace.run.origin {
        Origin::Runs { effective_size } | Origin::Independent { effective_size } => {
            let share = effective_size.max(1.0) / (trace.chains() * trace.draws()) as f64;
            Psis::default().relative_efficiency(share.min(1.0))
        }
        _ => Psis::default(),
    }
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

    fn block(
        &self,
        rows: Range<usize>,
    ) -> std::result::Result<CowArray<'_, f64, Ix3>, SourceError> {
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

/// Of the values in order, then any weights. Names, types and missing rows make no difference.
pub(super) fn fingerprint(outcomes: &[Observations]) -> Fingerprint {
    let values = outcomes.iter().flat_map(|outcome| &outcome.values);
    let weights = outcomes.iter().filter_map(|outcome| outcome.weights.as_ref());
    let weights = weights.filter(|weights| weights.iter().any(|&weight| weight != 1.0));
    Fingerprint::of(values.chain(weights.flatten()).copied())
}

pub(crate) fn position(outcomes: &[Observations], name: &str) -> Result<usize> {
    let names = || outcomes.iter().map(|outcome| &outcome.name);
    let unknown = || ModelError::from(UnknownName::new("observed variable", name, names()));
    Ok(names().position(|known| known == name).ok_or_else(unknown)?)
}

/// A column of the model's data that has one entry for each step of the outcome's first axis.
fn aligned_column(model: &Model, outcome: &Observations, name: &str) -> Result<Column> {
    let column = model.column(name)?;
    let shape = match &column {
        Column::Labels(labels) => vec![labels.len()],
        Column::Numbers(numbers) => numbers.shape().to_vec(),
    };
    if shape != [outcome.length] {
        let Observations { name: outcome, length, .. } = outcome;
        let problem =
            format!("`{name}` has the shape {shape:?}, but `{outcome}` has {length} rows");
        return refuse(problem, "choose a column with one entry for each row");
    }
    Ok(column)
}

/// The label of each row of the outcome.
pub(super) fn labels(model: &Model, outcome: &Observations, name: &str) -> Result<Vec<String>> {
    let column = aligned_column(model, outcome, name)?;
    let label = |&step: &usize| match &column {
        Column::Labels(labels) => labels[step].clone(),
        Column::Numbers(numbers) => (numbers[[step]] + 0.0).to_string(),
    };
    Ok(outcome.steps.iter().map(label).collect())
}

/// Forward draws of some elements of an outcome, as draw × element. The others are not kept.
pub(crate) fn simulate(
    simulation: &Simulation<'_>,
    outcome: &Observations,
    elements: &[usize],
) -> Result<Array2<f64>> {
    let size = outcome.elements.last().map_or(1, |last| last + 1).max(outcome.length);
    let (mut values, mut count) = (Vec::new(), 0);
    for block in simulation.clone().only(&outcome.name).blocks(SIMULATED_AT_ONCE / size)? {
        let block = block?;
        let draws = block.get(&outcome.name).map_err(ModelError::from)?.flat();
        for draw in draws.index_axis_move(Axis(0), 0).outer_iter() {
            values.extend(elements.iter().map(|&element| draw[element]));
        }
        count += block.draws();
    }
    Ok(Array2::from_shape_vec((count, elements.len()), values).expect("each draw gave a row"))
}
