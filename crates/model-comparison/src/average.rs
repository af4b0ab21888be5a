//! Predictions from several models, mixed by weight.

use flujo_core::{Origin, Purpose, Seed, Trace};
use flujo_diagnostics::resample;
use ndarray::{Array2, ArrayView3, Axis};
use rand::seq::SliceRandom;

use crate::ComparisonError;
use crate::error::{Result, at_least, same_shape};

/// Draws from a mixture of the models' predictions, as draw × row. Each model's are chain × draw ×
/// row, and the weights need not sum to 1.
///
/// Every draw is a whole draw of one model, so joint statements over rows stay right. There are
/// as many as the model with the fewest has, and none is used twice.
///
/// # Errors
///
/// Unless each model has draws of the same rows, and a weight from 0 up.
pub fn average(
    predictions: &[ArrayView3<'_, f64>],
    weights: &[f64],
    seed: u64,
) -> Result<Array2<f64>> {
    let available: Vec<usize> =
        predictions.iter().map(|draws| draws.dim().0 * draws.dim().1).collect();
    mix(predictions, &choose(&available, weights, seed)?)
}

/// [`average`] for every variable that all the traces have, with the same draws chosen for each.
/// The result is one chain of draws in no order.
///
/// # Errors
///
/// As [`average`], if the traces share no variable, or if one differs in shape or labels.
pub fn average_traces(predictions: &[&Trace], weights: &[f64], seed: u64) -> Result<Trace> {
    let available: Vec<usize> =
        predictions.iter().map(|trace| trace.chains() * trace.draws()).collect();
    let chosen = choose(&available, weights, seed)?;
    let mut mixed = Trace::new(1, chosen.len());
    for variable in predictions[0].variables().iter().map(|draws| draws.variable()) {
        let all = predictions.iter().map(|trace| trace.get(&variable.name).ok());
        let Some(all) = all.collect::<Option<Vec<_>>>() else { continue };
        for (model, other) in all.iter().map(|draws| draws.variable()).enumerate() {
            let mut axes = variable.dimensions.iter().zip(&other.dimensions);
            let same_labels =
                axes.all(|(a, b)| a.labels().zip(b.labels()).is_none_or(|(a, b)| a == b));
            if variable.shape() != other.shape() || !same_labels {
                return Err(ComparisonError::DifferentData {
                    first: "model 0".to_owned(),
                    second: format!("model {model}"),
                    difference: format!("`{}` differs in shape or labels", variable.name),
                });
            }
        }
        let views: Vec<_> = all.iter().map(|draws| draws.flat()).collect();
        mixed.insert(variable.clone(), mix(&views, &chosen)?.insert_axis(Axis(0)))?;
    }
    at_least("variables that all the models predict", mixed.variables().len(), 1)?;
    mixed.run.method = format!("a mixture of {} models", predictions.len());
    mixed.run.seed = Some(Seed(seed));
    // The shuffled draws no longer show their autocorrelation, so this is an upper bound.
    mixed.run.origin = Origin::Independent { effective_size: chosen.len() as f64 };
    mixed.run.warnings = predictions.iter().flat_map(|trace| trace.run.warnings.clone()).collect();
    Ok(mixed)
}

/// Pairs of a model and one of its draws, in random order.
fn choose(available: &[usize], weights: &[f64], seed: u64) -> Result<Vec<(usize, usize)>> {
    at_least("models", available.len(), 1)?;
    same_shape("the number of weights", &[available.len()], &[weights.len()])?;
    let count = available.iter().copied().min().unwrap_or(0);
    at_least("draws", count, 1)?;
    let mut stream = Seed(seed).stream(Purpose::Statistic, 0);
    let mut chosen = Vec::with_capacity(count);
    for run in resample(weights, count, &mut stream)?.chunk_by(|a, b| a == b) {
        let draws = rand::seq::index::sample(&mut stream, available[run[0]], run.len());
        chosen.extend(draws.into_iter().map(|draw| (run[0], draw)));
    }
    chosen.shuffle(&mut stream);
    Ok(chosen)
}

fn mix(predictions: &[ArrayView3<'_, f64>], chosen: &[(usize, usize)]) -> Result<Array2<f64>> {
    let rows = predictions[0].dim().2;
    for draws in predictions {
        same_shape("the number of rows that a model predicts", &[rows], &[draws.dim().2])?;
    }
    let mut mixed = Array2::zeros((chosen.len(), rows));
    for (mut slot, &(model, draw)) in mixed.outer_iter_mut().zip(chosen) {
        let length = predictions[model].dim().1;
        slot.assign(&predictions[model].index_axis(Axis(0), draw / length).row(draw % length));
    }
    Ok(mixed)
}
