//! Several fits of the same data: their ranking, and their predictions averaged.

use std::collections::HashMap;

use flujo_core::{Data, Trace};
use flujo_formula::Regression;
use flujo_model::{ModelError, OutcomeKind};
use flujo_model_comparison::{self as comparison, Comparison, Elpd};

use crate::Fit;
use crate::columns::length;
use crate::error::{Result, WorkflowError, refuse};
use crate::outcome;

/// Ranks named fits by [`Fit::loo`], with stacking weights.
///
/// For another criterion or other weights, score each fit and use
/// [`Compare`](flujo_model_comparison::Compare).
///
/// # Errors
///
/// As [`Fit::loo`], or if the models are of different data.
pub fn compare(fits: &[(&str, &Fit)]) -> Result<Comparison> {
    require_same_rows(fits)?;
    let scores = score_each(fits, Fit::loo)?;
    rank(&Vec::from_iter(fits.iter().map(|fit| fit.0).zip(&scores)), fits)
}

/// The score of each, or the first error, with the name of the one at fault.
pub(crate) fn score_each<T>(
    named: &[(&str, &T)],
    score: impl Fn(&T) -> Result<Elpd>,
) -> Result<Vec<Elpd>> {
    let blame =
        |name: &str, error| WorkflowError::Named { name: name.into(), source: Box::new(error) };
    named.iter().map(|&(name, one)| score(one).map_err(|error| blame(name, error))).collect()
}

/// The table of these scores, with any note that their models call for.
pub(crate) fn rank(scores: &[(&str, &Elpd)], fits: &[(&str, &Fit)]) -> Result<Comparison> {
    let mut table = comparison::compare(scores)?;
    table.notes.extend(unlike_measures(&Vec::from_iter(fits.iter().map(|fit| fit.1)))?);
    Ok(table)
}

/// Refuses formulas that dropped different rows of one table. The outcomes cannot always show it,
/// since a sorted column of 0 and 1 may read the same either way.
pub(crate) fn require_same_rows(fits: &[(&str, &Fit)]) -> Result<()> {
    let mut tables = HashMap::new();
    for &(name, fit) in fits {
        let Some(Ok(regression)) = fit.model().recipe().map(Regression::from_recipe) else {
            continue;
        };
        let dropped = regression.dropped();
        let (first, known) =
            tables.entry(regression.rows() + dropped.len()).or_insert((name, dropped.to_vec()));
        if known != dropped {
            let problem = format!(
                "`{first}` and `{name}` are of different data: they dropped different rows for \
                 their missing values, {} and {}",
                known.len(),
                dropped.len()
            );
            return refuse(problem, "fit both to the rows that are complete for both formulas");
        }
    }
    Ok(())
}

/// The warning for models of which some give the data probabilities, and others densities.
pub(super) fn unlike_measures(fits: &[&Fit]) -> Result<Option<String>> {
    let mut counts = Vec::new();
    for fit in fits {
        let mut outcomes = fit.model().outcomes()?;
        outcomes.retain(|outcome| outcome.kind == OutcomeKind::Continuous);
        counts.push(outcomes.iter().map(|outcome| outcome.values.len()).sum::<usize>());
    }
    let warning = "Some models give the data probabilities and others densities. These compare \
                   only where a density changes little from one whole number to the next.";
    Ok(counts.iter().any(|&count| count != counts[0]).then(|| warning.to_owned()))
}

/// New observations from a mixture of fits: each draw comes from one of them, in proportion to its
/// weight, such as [`Comparison::weights`] gives. With no data, they are for the training rows.
///
/// Each fit takes the columns that its model has.
///
/// # Errors
///
/// If the weights do not match the fits, no model has one of the columns, or a fit cannot predict.
pub fn average_predictions(fits: &[&Fit], weights: &[f64], data: &Data) -> Result<Trace> {
    let Some(first) = fits.first() else {
        return refuse("there are no fits to average", "give at least one");
    };
    for (name, _) in data.iter().filter(|(name, _)| !fits.iter().any(|fit| has(fit, name))) {
        first.model().column(name)?;
    }
    let predictions = fits.iter().map(|fit| predict(fit, data)).collect::<Result<Vec<_>>>()?;
    Ok(comparison::average_traces(&Vec::from_iter(&predictions), weights, first.seed().0)?)
}

fn has(fit: &Fit, column: &str) -> bool {
    !matches!(fit.model().column(column), Err(ModelError::Unknown(_)))
}

/// The outcomes alone, from the columns that the model has.
fn predict(fit: &Fit, data: &Data) -> Result<Trace> {
    fit.require_posterior()?;
    let columns = data.iter().filter(|(name, _)| has(fit, name));
    let mut own = columns.fold(Data::new(), |own, (name, column)| own.with(name, column));
    let rows = data.iter().find_map(|(_, column)| length(column));
    // A model with no predictors learns the number of new rows from a stand-in for its outcome.
    if let Some(rows) = rows.filter(|_| own.is_empty()) {
        for outcome in fit.model().outcomes()? {
            own.insert(&outcome.name, vec![outcome.values.first().copied().unwrap_or(0.0); rows]);
        }
    }
    outcome::draws_alone(&fit.predict(own)?)
}
