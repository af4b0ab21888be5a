//! Where divergences gather, and whether a wall causes them.

use flujo_core::{Data, Draws, Role, Target, Trace};
use flujo_diagnostics::support::divergent_draws;
use flujo_diagnostics::{median, sd};
use flujo_model::Model;
use ndarray::{ArrayView2, Axis};
use rayon::prelude::*;

use super::{Case, Cause, Finding};
use crate::words::number;

/// At most this many divergent draws are ranked, among this many of all the draws.
const MOST_DIVERGENT: usize = 128;
const REFERENCE: usize = 256;
/// A wall is looked for in this many elements, this many standard deviations past their extremes.
const MOST_WALLS: usize = 16;
const OVERSTEP: f64 = 0.25;

/// An element of a continuous parameter, with how far its divergent draws lie from the others.
struct Suspect<'t> {
    draws: &'t Draws,
    index: usize,
    /// Their mean rank, in standard errors from the middle.
    shift: f64,
}

impl<'t> Suspect<'t> {
    fn values(&self) -> ArrayView2<'t, f64> {
        self.draws.flat().index_axis_move(Axis(2), self.index)
    }

    fn name(&self) -> String {
        self.draws.variable().element_name(self.index)
    }
}

/// The continuous elements, with the greatest shift first.
fn suspects<'t>(trace: &'t Trace, divergent: &[(usize, usize)]) -> Vec<Suspect<'t>> {
    if divergent.is_empty() {
        return Vec::new();
    }
    let (count, length) = (trace.chains() * trace.draws(), trace.draws());
    let ranked: Vec<_> =
        divergent.iter().step_by(divergent.len().div_ceil(MOST_DIVERGENT)).collect();
    let continuous = trace.variables().iter().filter(|all| all.variable().role == Role::Parameter);
    let elements = continuous.flat_map(|draws| {
        (0..draws.variable().size()).map(move |index| Suspect { draws, index, shift: 0.0 })
    });
    let mut suspects: Vec<_> = elements.collect();
    suspects.par_iter_mut().with_min_len(64).for_each(|suspect| {
        let values = suspect.values();
        let reference = (0..count).step_by(count.div_ceil(REFERENCE));
        let mut reference: Vec<_> =
            reference.map(|at| values[[at / length, at % length]]).collect();
        reference.sort_unstable_by(f64::total_cmp);
        let rank = |&&at: &&(usize, usize)| {
            reference.partition_point(|&other| other < values[at])
                + reference.partition_point(|&other| other <= values[at])
        };
        let [few, all] = [ranked.len(), reference.len()].map(|count| count as f64);
        let share = ranked.iter().map(rank).sum::<usize>() as f64 / (2.0 * few * all);
        suspect.shift = (share - 0.5) / ((1.0 / few + 1.0 / all) / 12.0).sqrt();
    });
    suspects.sort_by(|a, b| b.shift.abs().total_cmp(&a.shift.abs()));
    suspects
}

/// A place within the priors' bounds, just past the draws, where the density is zero or undefined.
pub(crate) fn find_wall(model: &Model, trace: &Trace) -> Option<Finding> {
    let divergent = Some(divergent_draws(trace)).filter(|divergent| !divergent.is_empty())?;
    let (layout, mut evaluator) = (model.layout(), model.evaluator());
    let (mut position, mut scratch) =
        (vec![0.0; layout.dimension()], vec![0.0; layout.dimension()]);
    let suspects = suspects(trace, &divergent);
    let sides = suspects.iter().take(MOST_WALLS).flat_map(|at| [(at, -1.0), (at, 1.0)]);
    for (suspect, side) in sides {
        let values = suspect.values();
        let outermost = values.indexed_iter().max_by(|a, b| (side * a.1).total_cmp(&(side * b.1)));
        let (((chain, draw), &extreme), spread) = (outermost?, sd(values).unwrap_or(0.0));
        let mut point = Data::new();
        for block in layout.blocks() {
            let name = &layout.variables()[block.variable].name;
            let all = trace.get(name).ok()?.view();
            let mut own = all.index_axis(Axis(0), chain).index_axis(Axis(0), draw).to_owned();
            if *name == suspect.draws.variable().name {
                *own.iter_mut().nth(suspect.index)? += side * OVERSTEP * spread;
            }
            point.insert(name, own);
        }
        if model.place(&point, &mut position).is_err()
            || evaluator.log_density_only(&position, &mut scratch).is_finite()
        {
            continue;
        }
        let (name, beyond) = (suspect.name(), if side < 0.0 { "below" } else { "above" });
        let reason = model.explain(&position).map(|why| format!(": {why}")).unwrap_or_default();
        let evidence = format!(
            "The density ends abruptly when `{name}` goes {beyond} about {}{reason}.",
            number(extreme, spread)
        );
        let remedy = format!(
            "No step size avoids a wall. Bound the prior of `{}` there, as with `Truncated`.",
            suspect.draws.variable().name
        );
        return Some(Finding::alarm(Cause::Wall, vec![name], evidence, remedy));
    }
    None
}

pub(super) fn finding(case: &Case<'_>) -> Option<Finding> {
    let count = Some(case.whole.divergences()).filter(|&count| count > 0)?;
    let (total, divergent) =
        (case.whole.chains() * case.whole.draws(), divergent_draws(case.trace));
    let mut evidence = format!("{count} of {total} transitions diverged");
    if let Some(wall) = find_wall(case.model, case.trace) {
        return Some(Finding { evidence: format!("{evidence}. {}", wall.evidence), ..wall });
    }
    evidence += ", so the estimates may be biased.";
    let mut remedy = "Reparameterise, or tighten the priors.".to_owned();

    // The greatest of n standard normal shifts is about √(2 ln n).
    let suspects = suspects(case.trace, &divergent);
    let by_chance = (2.0 * (suspects.len() as f64).ln()).sqrt().max(2.0) + 0.3;
    let telling = suspects.first().filter(|suspect| suspect.shift.abs() > by_chance);
    if let Some(suspect) = telling {
        let (name, values) = (suspect.name(), suspect.values());
        let there: Vec<_> = divergent.iter().map(|&at| values[at]).collect();
        let [there, overall] = [median(&there), median(values)].map(|x| x.unwrap_or(f64::NAN));
        let scale = (there - overall).abs().min(there.abs());
        evidence += &format!(
            " They gather where `{name}` is {}: its median is {} there, and {} overall.",
            if suspect.shift < 0.0 { "low" } else { "high" },
            number(there, scale),
            number(overall, scale.max(0.1 * (there - overall).abs())),
        );
        let funnel = case.summary.row(&name).ok().and_then(|row| case.funnel_remedy(row));
        remedy = funnel.unwrap_or_else(|| {
            format!("Reparameterise `{name}`, or give it a prior that keeps it from there.")
        });
    }
    let lead = match case.history.raised_to {
        Some(accept) => format!("A target acceptance of {accept} did not cure them."),
        None => "Shorter steps may cure them: raise `target_accept`.".to_owned(),
    };
    let variables = telling.map(Suspect::name).into_iter().collect();
    Some(Finding::alarm(Cause::Divergences, variables, evidence, format!("{lead} {remedy}")))
}
