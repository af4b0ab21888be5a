//! An observed variable: finding it, labelling its rows, and drawing replicates of it.

use flujo_core::{Role, Trace, UnknownName};
use flujo_model::{Model, Observations, Simulation};
use ndarray::{Array2, Axis};

use crate::columns;
use crate::error::{Result, refuse};

/// Forward draws are made in blocks of about this many numbers.
const SIMULATED_AT_ONCE: usize = 4_000_000;
/// Replicates are held within this size, so that their moments exist and keep their order.
const GREATEST: f64 = 1e100;

pub(crate) fn position(outcomes: &[Observations], name: &str) -> Result<usize> {
    let names = || outcomes.iter().map(|outcome| &outcome.name);
    let unknown = || UnknownName::new("observed variable", name, names());
    Ok(names().position(|known| known == name).ok_or_else(unknown)?)
}

/// The observed variable with this name.
pub(crate) fn find(model: &Model, name: &str) -> Result<Observations> {
    let mut outcomes = model.outcomes()?;
    Ok(outcomes.swap_remove(position(&outcomes, name)?))
}

/// The label of each row of the outcome, in a column that has one for each step of its first axis.
pub(crate) fn labels(model: &Model, outcome: &Observations, name: &str) -> Result<Vec<String>> {
    let column = model.column(name)?;
    let shape = column.numbers().map(|numbers| numbers.shape().to_vec());
    let shape = shape.unwrap_or_else(|| Vec::from_iter(columns::length(&column)));
    if shape != [outcome.length] {
        let Observations { name: outcome, length, .. } = outcome;
        let problem =
            format!("`{name}` has the shape {shape:?}, but `{outcome}` has {length} rows");
        return refuse(problem, "choose a column with one entry for each row");
    }
    let labels = columns::labels(&column);
    Ok(outcome.steps.iter().map(|&step| labels[step].clone()).collect())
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
        let draws = block.get(&outcome.name)?.flat();
        for draw in draws.index_axis_move(Axis(0), 0).outer_iter() {
            values.extend(elements.iter().map(|&element| draw[element]));
        }
        count += block.draws();
    }
    Ok(Array2::from_shape_vec((count, elements.len()), values).expect("each draw gave a row"))
}

/// The draws of the observed variables, without those of any other.
pub(crate) fn draws_alone(draws: &Trace) -> Result<Trace> {
    let variables = draws.variables().iter().map(|draws| draws.variable());
    let outcomes = variables.filter(|variable| variable.role == Role::Outcome);
    Ok(draws.select(outcomes.map(|variable| &variable.name))?)
}

/// The values of an outcome that a check compares: those of the rows whose weight is not 0.
pub(crate) fn compared(outcome: &Observations) -> Result<Vec<usize>> {
    if outcome.has_copies() {
        let name = &outcome.name;
        let problem = format!("`{name}` has weights, but a replicate has one value for each row");
        return refuse(problem, "repeat the rows instead");
    }
    let (weights, count) = (outcome.weights.as_deref().unwrap_or_default(), outcome.values.len());
    let width = count / outcome.rows().max(1);
    Ok((0..count).filter(|value| weights.get(value / width) != Some(&0.0)).collect())
}

/// Replicates that have statistics, however wide the prior, and what had to be done to them.
pub(crate) fn within_range(mut replicates: Array2<f64>) -> (Array2<f64>, Option<String>) {
    let is_beyond = |value: &f64| value.is_nan() || value.abs() > GREATEST;
    let count = replicates.outer_iter().filter(|draw| draw.iter().any(is_beyond)).count();
    if count == 0 {
        return (replicates, None);
    }
    let total = replicates.nrows();
    replicates.mapv_inplace(|value| value.clamp(-GREATEST, GREATEST));
    let defined = Vec::from_iter((0..total).filter(|&draw| !replicates.row(draw).sum().is_nan()));
    let mut note = format!(
        "{count} of {total} replicates overflow, and are held at {GREATEST:e}: the priors are far too wide."
    );
    if defined.len() < total {
        note += &format!(" {} that are NaN are left out.", total - defined.len());
    }
    (replicates.select(Axis(0), &defined), Some(note))
}
