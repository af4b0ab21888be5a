//! Replicates of a censored outcome, as the study would have recorded them.

use flujo_core::{Purpose, Seed, Stream};
use flujo_diagnostics::kaplan_meier;
use flujo_model::Observations;
use ndarray::{Array2, ArrayRef2};
use rand::RngExt;

use crate::error::{Result, WorkflowError};
use crate::outcome::within_range;

/// What a figure of an interval-censored outcome must say.
pub(crate) const INTERVALS: &str = "Some values stand for intervals, so only the PIT is a fair \
    comparison with the replicates.";

/// The ends of what the value at this place stands for, if it is not exact.
pub(crate) fn range_at(outcome: &Observations, place: usize) -> Option<[f64; 2]> {
    let found = outcome.ranges.binary_search_by_key(&place, |range| range.0);
    found.ok().map(|at| outcome.ranges[at].1)
}

/// Ties each replicate that lies in its row's interval with the row's value. That is all that ranks
/// need: a limit that no one knows lies beyond the value, so it changes none.
///
/// `replicates` are draw × value, for the values at `places`.
pub(crate) fn tie_intervals(
    replicates: &mut ArrayRef2<f64>,
    outcome: &Observations,
    places: &[usize],
) {
    if !outcome.has_intervals {
        return;
    }
    for (mut column, &place) in replicates.columns_mut().into_iter().zip(places) {
        if let Some([lower, upper]) = range_at(outcome, place) {
            let value = outcome.values[place];
            column
                .mapv_inplace(|drawn| if lower <= drawn && drawn <= upper { value } else { drawn });
        }
    }
}

/// The replicates that a check compares with the values at `places`: censored as those are, and
/// [within range](within_range), with what had to be done for that.
pub(crate) fn as_recorded(
    mut replicates: Array2<f64>,
    outcome: &Observations,
    places: &[usize],
    seed: Seed,
) -> Result<(Array2<f64>, Option<String>)> {
    tie_intervals(&mut replicates, outcome, places);
    // The PIT and the choice of rows take the first streams.
    let mut stream = seed.stream(Purpose::Statistic, u64::MAX);
    for side in (0..2).filter(|&side| outcome.lacks_limits[side]) {
        draw_limits(&mut replicates, outcome, places, side, &mut stream)?;
    }
    Ok(within_range(replicates))
}

/// Censors, on the left (0) or right (1), the rows whose limit is unknown because the value came first.
///
/// Such a limit C is drawn, given that it lies beyond the row's value t, from the Kaplan–Meier
/// estimate G of the limits: P(C > c) = G(c) / G(t). This is the conditional bootstrap's rule. Without
/// it only the censored rows would have a limit, and replicates would reach further than data can.
fn draw_limits(
    replicates: &mut Array2<f64>,
    outcome: &Observations,
    places: &[usize],
    side: usize,
    stream: &mut Stream,
) -> Result<()> {
    // Censoring on the left is censoring on the right of the negated values.
    let sign = [-1.0, 1.0][side];
    let times = Vec::from_iter(places.iter().map(|&place| sign * outcome.values[place]));
    let is_censored =
        |&place| range_at(outcome, place).is_some_and(|ends| ends[side].is_infinite());
    let censored = Vec::from_iter(places.iter().map(is_censored));
    let limits = kaplan_meier(&times, &censored)
        .map_err(|reason| WorkflowError::Check { outcome: outcome.name.clone(), reason })?;
    let reached = Vec::from_iter(times.iter().map(|&time| limits.at(time)));
    for ((_, row), drawn) in replicates.indexed_iter_mut() {
        if !censored[row] && sign * *drawn > times[row] {
            let level = stream.random::<f64>() * reached[row];
            let step = limits.survival.partition_point(|&share| share > level);
            if let Some(limit) = limits.times.get(step) {
                *drawn = sign * limit.min(sign * *drawn);
            }
        }
    }
    Ok(())
}
