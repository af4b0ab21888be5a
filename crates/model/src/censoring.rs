//! Which values are censored, and checks that each is recognised as such.

use flujo_autodiff::{Array, Compiler, NodeId};
use flujo_distributions::is_at_limit;

use crate::ModelError;
use crate::error::element_name;
use crate::observed::known;
use crate::structure::Observation;

/// Single precision can part a value from its limit by this share, after a step such as a logarithm.
const NEAR: f64 = 4.0 * f32::EPSILON as f64;
/// Such a value is no coincidence if every other is this many times as far away.
const ISOLATED: f64 = 1e4;

/// The observed values, with those that count as at a limit set to it.
///
/// It refuses a flagged row whose value is not the recorded one, and a value that misses its limit
/// by so little that it was probably meant to be there.
pub(crate) fn values(
    observation: &Observation,
    given: &Array,
    compiler: &mut Compiler<'_>,
) -> Result<Option<Vec<f64>>, ModelError> {
    let (Some(recorded), Some(inner)) = (observation.recorded, &observation.uncensored) else {
        return Ok(None);
    };
    let (mut values, shape) =
        (Vec::from_iter(given.iter().copied()), compiler.shape(observation.data)?);
    let refusal = |element: usize, value: f64, problem: String| ModelError::Datum {
        element: element_name(&observation.name, shape, element),
        value: value.to_string(),
        problem,
    };
    let recorded = known(compiler, recorded)?;
    for (element, (&value, &recorded)) in values.iter().zip(recorded.iter().cycle()).enumerate() {
        if recorded.is_finite() && !value.is_nan() && is_at_limit(value, recorded) == 0.0 {
            let problem = format!(
                "that row is flagged as censored at {recorded}; give the distribution the same \
                 values that are observed, on the same scale"
            );
            return Err(refusal(element, value, problem));
        }
    }
    for side in (0..2).filter(|_| !observation.term.is_whole) {
        let limits = known(compiler, observation.term.bounds[side])?;
        let ends = known(compiler, inner.bounds[side])?;
        let mut misses = Vec::new();
        let pairs = limits.iter().cycle().zip(ends.iter().cycle());
        for (element, (value, (&limit, &end))) in values.iter_mut().zip(pairs).enumerate() {
            if limit == end || value.is_nan() {
                continue;
            } else if is_at_limit(*value, limit) == 1.0 {
                *value = limit;
            } else {
                misses.push(((*value - limit).abs(), element, limit));
            }
        }
        let Some(&(gap, element, limit)) = misses.iter().min_by(|a, b| a.0.total_cmp(&b.0)) else {
            continue;
        };
        let next = misses.iter().map(|miss| miss.0).filter(|&other| other > gap).reduce(f64::min);
        if gap <= NEAR * limit.abs().max(1.0) && next.is_some_and(|next| next > ISOLATED * gap) {
            let problem = format!(
                "that misses its limit of {limit} by no more than single precision could; compute \
                 both from the same numbers, or flag the censored rows with `right_where` or \
                 `left_where`"
            );
            return Err(refusal(element, values[element], problem));
        }
    }
    Ok(Some(values))
}

/// How some of an outcome's elements are censored. The fields are those of `Observations`.
#[derive(Default)]
pub(crate) struct Censoring {
    pub ranges: Vec<(usize, [f64; 2])>,
    pub lacks_limits: [bool; 2],
    pub has_intervals: bool,
}

/// Finds those of these elements that stand for a range of values.
///
/// A zero that has a mass of its own in a continuous family counts as censored there, since a hurdle
/// and a tobit model both give it a probability.
pub(crate) fn find(
    observation: &Observation,
    (data, elements): (&[f64], &[usize]),
    compiler: &mut Compiler<'_>,
) -> Result<Censoring, ModelError> {
    let values = elements.iter().map(|&element| (element, data[element])).enumerate();
    let Some(inner) = &observation.uncensored else {
        let zeros = values.filter(|(_, (_, value))| observation.term.has_atoms && *value == 0.0);
        let ranges = zeros.map(|(place, _)| (place, [f64::NEG_INFINITY, 0.0])).collect();
        return Ok(Censoring { ranges, ..Censoring::default() });
    };
    let mut both = |[lower, upper]: [NodeId; 2]| {
        Ok::<_, ModelError>([known(compiler, lower)?, known(compiler, upper)?])
    };
    let (limits, ends) = (both(observation.term.bounds)?, both(inner.bounds)?);
    // A limit that depends on a parameter is NaN here, and no value is at it.
    let at = |all: &Vec<f64>, element| all.get(element % all.len().max(1)).map_or(f64::NAN, |x| *x);
    let has_limit = |side: usize, element| at(&limits[side], element) != at(&ends[side], element);
    let range = |(place, (element, value)): (usize, (usize, f64))| {
        let limits = limits.each_ref().map(|side| at(side, element));
        let is_at =
            |side: usize| has_limit(side, element) && is_at_limit(value, limits[side]) == 1.0;
        match observation.recorded {
            None => (limits[0] < limits[1]).then_some((place, limits)),
            Some(_) if is_at(0) => Some((place, [f64::NEG_INFINITY, value])),
            Some(_) => is_at(1).then_some((place, [value, f64::INFINITY])),
        }
    };
    let ranges = Vec::from_iter(values.filter_map(range));
    let has_intervals = observation.recorded.is_none() && !ranges.is_empty();
    let lacks_limits = [0, 1].map(|side| {
        let censored = ranges.iter().filter(|(_, ends)| ends[side].is_infinite()).count();
        let limited = elements.iter().filter(|&&element| has_limit(side, element)).count();
        !has_intervals && (1..elements.len()).contains(&limited) && limited == censored
    });
    Ok(Censoring { ranges, lacks_limits, has_intervals })
}
