//! What a request gives for one outcome: draws, means or probabilities, censored or not.

use std::borrow::Cow;

use flujo_autodiff::Shape;
use flujo_core::{Dimension, Role, Variable};

use super::Simulation;
use super::plan::{Output, draw};
use crate::ModelError;
use crate::observed::known;
use crate::rebind::Rebound;
use crate::simulator::Request;
use crate::structure::Observation;

/// Probabilities are given for at most this many values.
const MOST_CATEGORIES: usize = 10_000;

/// The observation without its censoring, if that was asked for or new rows bring no limits.
pub(super) fn as_requested<'o>(
    request: &Simulation<'_>,
    rebound: &Rebound<'_>,
    observation: &'o Observation,
) -> Cow<'o, Observation> {
    let Some(term) = &observation.uncensored else { return Cow::Borrowed(observation) };
    let (inner, mut limits) =
        (rebound.sources(&term.inputs), rebound.sources(&observation.term.inputs));
    limits.retain(|limit| {
        limit.shape != Shape::Scalar && inner.iter().all(|column| column.node != limit.node)
    });
    let has_new_rows = rebound.replaced.iter().any(|&(_, shape)| shape != Shape::Scalar);
    let lacks_limits = has_new_rows
        && !limits.is_empty()
        && limits.iter().all(|limit| !rebound.is_replaced(limit));
    match request.is_uncensored || lacks_limits {
        true => Cow::Owned(Observation { term: term.clone(), ..observation.clone() }),
        false => Cow::Borrowed(observation),
    }
}

pub(super) fn output(
    request: &Simulation<'_>,
    rebound: &mut Rebound<'_>,
    observation: &Observation,
) -> Result<Option<(Variable, Output)>, ModelError> {
    let Observation { name, term, .. } = observation;
    let shape = rebound.outcome_shape(observation)?;
    let mut draw = draw(rebound, name, term, shape)?;
    let mut dimensions: Vec<_> = shape.axes().into_iter().map(Dimension::unnamed).collect();
    let levels = rebound.structure.levels_at(observation.data);
    draw.request = request.quantity;
    if request.only_missing {
        let values = known(&mut rebound.compiler, observation.data)?;
        let is_gap = |&element: &usize| values.len() == shape.size() && values[element].is_nan();
        let gaps: Vec<_> = (0..values.len()).filter(is_gap).collect();
        if gaps.is_empty() {
            return Ok(None);
        }
        let label = |&gap: &usize| {
            crate::error::element_name("", shape, gap).trim_matches(['[', ']']).to_owned()
        };
        dimensions = vec![Dimension::labelled(&format!("{name}_row"), gaps.iter().map(label))];
        draw.kept = Some(gaps);
    }
    let labels: Vec<_> = match request.quantity {
        Request::Mean | Request::Survival if levels.is_some_and(|levels| levels.length() > 2) => {
            let problem = "has categories, which are no numbers; ask for their `probabilities`";
            return Err(ModelError::invalid(name, problem));
        }
        Request::Draw | Request::Mean => Vec::new(),
        Request::Mass => {
            let (first, count) = range(rebound, observation)?;
            draw.points = (0..count).map(|at| first + at as f64).collect();
            match levels.filter(|levels| first == 0.0 && levels.length() == count) {
                Some(levels) => (0..count).map(|at| levels.label(at)).collect(),
                None => draw.points.iter().map(f64::to_string).collect(),
            }
        }
        Request::Survival => {
            if request.points.is_empty() || request.points.iter().any(|point| point.is_nan()) {
                return Err(ModelError::invalid("survival", "needs some values, none of them NaN"));
            }
            draw.points.clone_from(&request.points);
            draw.points.iter().map(|point| format!("above {point}")).collect()
        }
    };
    if let count @ 1.. = labels.len() {
        let spread = |rows: Vec<usize>| {
            rows.into_iter().flat_map(|row| row * count..(row + 1) * count).collect()
        };
        (draw.shape, draw.kept) = (Shape::Matrix(shape.size(), count), draw.kept.map(spread));
        dimensions.push(Dimension::labelled(&format!("{name}_value"), labels));
    }
    Ok(Some((Variable::new(name, Role::Outcome, dimensions), Output::Outcome(draw))))
}

/// The least value that any row can take, and how many there are up to the greatest.
fn range(rebound: &mut Rebound<'_>, observation: &Observation) -> Result<(f64, usize), ModelError> {
    let Observation { name, term, .. } = observation;
    let lower = known(&mut rebound.compiler, term.bounds[0])?.into_iter().reduce(f64::min);
    let upper = known(&mut rebound.compiler, term.bounds[1])?.into_iter().reduce(f64::max);
    let is_few = |(lower, upper): &(f64, f64)| upper - lower < MOST_CATEGORIES as f64;
    match lower.zip(upper).filter(is_few).filter(|_| term.is_whole && term.event_axes == 0) {
        Some((lower, upper)) => Ok((lower + 0.0, (upper - lower) as usize + 1)),
        None => Err(ModelError::invalid(
            name,
            format!(
                "has no probabilities to list, since its values are not among {MOST_CATEGORIES} or \
                 fewer whole numbers that the data fix; take draws, or `expected` values"
            ),
        )),
    }
}
