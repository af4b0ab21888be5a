//! Several fits of the same data: their ranking, and their predictions averaged.

use std::collections::HashMap;

use flujo_core::{Column, Data, Role, Trace};
use flujo_formula::Regression;
use flujo_model::{ModelError, OutcomeKind};
use flujo_model_comparison::{self as comparison, Comparison};

use super::{Result, ValidationError, refuse};
use crate::Fit;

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
    let score = |&(name, fit): &(&str, &Fit)| {
        let named =
            |error| ValidationError::Named { name: name.to_owned(), source: Box::new(error) };
        fit.loo().map_err(named)
    };
    let scores = fits.iter().map(score).collect::<Result<Vec<_>>>()?;
    let named: Vec<_> = fits.iter().map(|fit| fit.0).zip(&scores).collect();
    let mut table = comparison::compare(&named)?;
    table.notes.extend(unlike_measures(&fits.iter().map(|fit| fit.1).collect::<Vec<_>>())?);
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
pub(crate) fn unlike_measures(fits: &[&Fit]) -> Result<Option<String>> {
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
    Ok(comparison::average_traces(&Vec::from_iter(&predictions), weights, first.seed())?)
}

fn has(fit: &Fit, column: &str) -> bool {
    !matches!(fit.model().column(column), Err(ModelError::Unknown(_)))
}

/// The outcomes alone, from the columns that the model has.
fn predict(fit: &Fit, data: &Data) -> Result<Trace> {
    fit.require_posterior()?;
    let columns = data.iter().filter(|(name, _)| has(fit, name));
    let mut own = columns.fold(Data::new(), |own, (name, column)| own.with(name, column));
    let rows = data.iter().find_map(|(_, column)| match column {
        Column::Labels(labels) => Some(labels.len()),
        Column::Numbers(numbers) => numbers.shape().first().copied(),
    });
    // A model with no predictors learns the number of new rows from a stand-in for its outcome.
    if let Some(rows) = rows.filter(|_| own.iter().next().is_none()) {
        for outcome in fit.model().outcomes()? {
            own.insert(&outcome.name, vec![outcome.values.first().copied().unwrap_or(0.0); rows]);
        }
    }
    let draws = fit.predict(own)?;
    let variables = draws.variables().iter().map(|draws| draws.variable());
    let outcomes = variables.filter(|variable| variable.role == Role::Outcome);
    Ok(draws.select(outcomes.map(|variable| &variable.name)).map_err(ModelError::from)?)
}
