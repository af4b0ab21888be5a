//! The rows of variables whose draws stay on disk.

use std::collections::HashMap;

use flujo_core::{RunWarning, Trace, WarningKind};
use ndarray::{Array3, Axis};
use rayon::prelude::*;

use super::{Row, Warning};
use crate::plan::Plan;

/// Reads a block at a time, and puts all the rows in the order of the model. A block that cannot be
/// read has undefined statistics, and gives a warning.
pub(super) fn add_rows(
    trace: &Trace,
    rows: &mut Vec<Row>,
    plan: &Plan,
    mass: f64,
) -> Option<Warning> {
    trace.stored().first()?;
    let mut failure = None;
    for stored in trace.stored() {
        for block in stored.blocks() {
            let values = stored.read(block.clone()).unwrap_or_else(|error| {
                failure = Some(error.to_string());
                Array3::from_elem((trace.chains(), trace.draws(), block.len()), f64::NAN)
            });
            rows.par_extend(block.into_par_iter().enumerate().map(|(column, element)| {
                let draws = values.index_axis(Axis(2), column);
                Row::new(stored.variable(), element, draws, plan, mass, trace.run.origin)
            }));
        }
    }
    let places: HashMap<_, _> =
        trace.all_variables().into_iter().map(|it| &it.name).zip(0..).collect();
    rows.sort_by_cached_key(|row| places.get(&row.variable).copied().unwrap_or(usize::MAX));
    failure.map(|failure| Warning::Sampler(RunWarning::new(WarningKind::Other, failure, "")))
}
