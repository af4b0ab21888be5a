//! Rows that alone decide a discrete unknown, as the two beside a sharp switchpoint do.
//!
//! Without such a row the unknown would take a value that no draw has. Its weights then look
//! harmless and are wrong, so it is found by trying other values in a few draws.

use flujo_core::{Data, Draws, Role, Trace};
use flujo_diagnostics::pooled;
use flujo_diagnostics::support::evenly_spread;
use flujo_model::Prior;
use ndarray::Axis;

use super::rows::Rows;
use crate::error::Result;

/// Other values are tried in this many draws,
const DRAWS: usize = 8;
/// until that has taken about this many numbers, or twice as many tries as draws if that is more.
const MOST_NUMBERS: usize = 4_000_000;
/// An unknown with a range up to this gets every value, and any other just the next ones.
const WIDEST: i32 = 8;
/// A row decides a value if the odds of that value are too low with it for the draws to show,
const UNSEEN: f64 = 0.002;
/// and high enough without it to move the row's score.
const MATERIAL: f64 = 0.05;

/// Another value for one element in one draw.
struct Change {
    /// The draw's place among those that are tried.
    base: usize,
    parameter: usize,
    element: usize,
    value: f64,
}

impl Rows<'_> {
    /// The rows without which a discrete unknown would take a value that the draws hardly have.
    pub(super) fn decisive(&self) -> Result<Vec<usize>> {
        let (model, trace, total) = (self.fit.model(), self.fit.loaded(), self.fit.draw_count());
        let priors = model.priors();
        let parameters = priors.iter().map(|prior| trace.get(prior.name).ok());
        let Some(parameters) = parameters.collect::<Option<Vec<_>>>() else {
            return Ok(Vec::new());
        };
        let bases = Vec::from_iter(evenly_spread(total, DRAWS));
        let size: usize = parameters.iter().map(|draws| draws.variable().size()).sum();
        let most = (MOST_NUMBERS / (size + self.log_likelihood.rows())).max(2 * DRAWS);
        let changes = changes(&priors, &parameters, &bases, most);
        if changes.is_empty() {
            return Ok(Vec::new());
        }

        let origins = bases.iter().copied().chain(changes.iter().map(|change| bases[change.base]));
        let origins = Vec::from_iter(origins);
        let mut tried = Trace::new(1, origins.len());
        for (parameter, draws) in parameters.iter().enumerate() {
            let mut values = pooled(draws).select(Axis(0), &origins);
            for (at, change) in changes.iter().enumerate().filter(|it| it.1.parameter == parameter)
            {
                values[[bases.len() + at, change.element]] = change.value;
            }
            let variable = draws.variable().clone();
            tried.insert(variable, values.insert_axis(Axis(0)))?;
        }
        let names = Vec::from_iter(priors.iter().map(|prior| prior.name));
        let joint = model.log_prior(&tried, &names)? + model.total_log_likelihood(&tried)?;
        let pointwise = model.log_likelihood(&tried, &Data::new())?;
        let pointwise = pointwise.block(self.first..self.first + self.count())?;
        let decides = |&row: &usize| {
            changes.iter().zip(bases.len()..).any(|(&Change { base, .. }, at)| {
                let with = joint[[0, at]] - joint[[0, base]];
                let without = with - (pointwise[[0, at, row]] - pointwise[[0, base, row]]);
                with < UNSEEN.ln() && without > MATERIAL.ln()
            })
        };
        Ok((0..self.count()).filter(decides).collect())
    }
}

/// Up to `most` changes: draw by draw, and in each the smallest parameters first.
fn changes(
    priors: &[Prior<'_>],
    parameters: &[&Draws],
    bases: &[usize],
    most: usize,
) -> Vec<Change> {
    let mut discrete = Vec::from_iter(0..parameters.len());
    discrete.retain(|&at| parameters[at].variable().role == Role::Discrete);
    discrete.sort_by_key(|&at| parameters[at].variable().size());
    let mut changes = Vec::new();
    for (base, &draw) in bases.iter().enumerate() {
        for &parameter in &discrete {
            for (element, &drawn) in pooled(parameters[parameter]).row(draw).iter().enumerate() {
                let bounds = priors[parameter].bounds.each_ref();
                let [lower, upper] = bounds.map(|side| side[element % side.len()]);
                let reach = if upper - lower <= f64::from(WIDEST) { WIDEST } else { 1 };
                let values = (-reach..=reach).map(|step| drawn + f64::from(step));
                let others =
                    values.filter(|&value| value != drawn && (lower..=upper).contains(&value));
                changes.extend(others.map(|value| Change { base, parameter, element, value }));
                if changes.len() >= most {
                    return changes;
                }
            }
        }
    }
    changes
}
