//! Replicates of a censored outcome, as the study would have recorded them.

use flujo_core::{Purpose, Seed};
use flujo_diagnostics::kaplan_meier;
use flujo_model::Observations;
use ndarray::{Array2, ArrayRef2};
use rand::RngExt;

use crate::error::{Result, WorkflowError};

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

/// Ties intervals, and censors the rows whose limit is unknown because the value came first.
///
/// Such a limit C is drawn, given that it lies beyond the row's value t, from the Kaplan–Meier
/// estimate G of the limits: P(C > c) = G(c) / G(t). This is the conditional bootstrap's rule. Without
/// it only the censored rows would have a limit, and replicates would reach further than data can.
pub(crate) fn record(
    replicates: &mut Array2<f64>,
    outcome: &Observations,
    places: &[usize],
    seed: Seed,
) -> Result<()> {
    tie_intervals(replicates, outcome, places);
    // The PIT and the choice of rows take the first streams.
    let mut stream = seed.stream(Purpose::Statistic, u64::MAX);
    // Censoring on the left is censoring on the right of the negated values.
    for (side, sign) in [(0, -1.0), (1, 1.0)] {
        if !outcome.lacks_limits[side] {
            continue;
        }
        let times = Vec::from_iter(places.iter().map(|&place| sign * outcome.values[place]));
        let is_censored =
            |&place| range_at(outcome, place).is_some_and(|ends| ends[side].is_infinite());
        let censored = Vec::from_iter(places.iter().map(is_censored));
        let limits = kaplan_meier(&times, &censored)
            .map_err(|reason| WorkflowError::Check { outcome: outcome.name.clone(), reason })?;
        let reached = Vec::from_iter(times.iter().map(|&time| limits.at(time)));
        for mut draw in replicates.outer_iter_mut() {
            for (row, drawn) in draw.iter_mut().enumerate() {
                if !censored[row] && sign * *drawn > times[row] {
                    let level = stream.random::<f64>() * reached[row];
                    let step = limits.survival.partition_point(|&share| share > level);
                    if let Some(limit) = limits.times.get(step) {
                        *drawn = sign * limit.min(sign * *drawn);
                    }
                }
            }
        }
    }
    Ok(())
}
