//! From the numbers of a fit to what is wrong with it.
//!
//! Symptoms, such as a high R-hat, are reported under their cause where one is found.

mod bounds;
mod divergences;
mod finding;
mod identification;
mod mixing;
mod outskirts;
mod reported;

use std::borrow::Cow;

use flujo_core::{Origin, Role, Trace};
use flujo_diagnostics::support::evenly_spread;
use flujo_diagnostics::{Row, Summary};
use flujo_model::{Model, Prior};
use ndarray::{ArrayView2, Axis};

pub(crate) use divergences::find_wall;
pub use finding::{Cause, Diagnosis, Finding, Severity};
pub(crate) use mixing::Grouping;
pub(crate) use reported::is_improper;

use crate::judge::History;
use crate::words::names;

/// A scalar's draws, as chain × draw, with their statistics.
pub(crate) struct Element<'f> {
    pub row: &'f Row,
    pub draws: ArrayView2<'f, f64>,
    /// Its place within its variable.
    index: usize,
}

impl<'f> Element<'f> {
    /// The elements of a trace, given its summary.
    pub(crate) fn all(trace: &'f Trace, summary: &'f Summary) -> Vec<Self> {
        let columns = trace.variables().iter().flat_map(|draws| {
            let column = |index| (index, draws.flat().index_axis_move(Axis(2), index));
            (0..draws.variable().size()).map(column)
        });
        columns
            .zip(summary.rows())
            .map(|((index, draws), row)| Self { row, draws, index })
            .collect()
    }
}

/// All that is known of a fit.
struct Case<'f> {
    model: &'f Model,
    /// Every variable, [thinned](in_memory) if some stay on disk.
    trace: &'f Trace,
    /// Every draw, for the sampler's statistics.
    whole: &'f Trace,
    summary: &'f Summary,
    history: History,
    elements: Vec<Element<'f>>,
    priors: Vec<Prior<'f>>,
}

impl<'f> Case<'f> {
    fn draw_count(&self) -> usize {
        self.trace.chains() * self.trace.draws()
    }

    /// This many draws, evenly spread through the chains, or all if there are fewer.
    fn spread(&self, count: usize) -> impl Iterator<Item = usize> + use<> {
        evenly_spread(self.draw_count(), count)
    }

    /// The parameters whose priors are improper.
    fn flat(&self) -> Vec<String> {
        let flat = self.priors.iter().filter(|prior| !prior.is_proper);
        flat.map(|prior| prior.name.to_owned()).collect()
    }

    /// The elements of the continuous parameters.
    fn continuous(&self) -> impl Iterator<Item = &Element<'f>> {
        self.elements.iter().filter(|element| element.row.role == Role::Parameter)
    }

    /// What to do about a parameter that sets the spread of others, if it enters any prior.
    fn funnel_remedy(&self, row: &Row) -> Option<String> {
        let children = self.priors.iter().filter(|prior| prior.parents.contains(&&*row.variable));
        // Writing a variable otherwise changes nothing once warm-up has chosen its centring.
        let chosen = self.trace.run.method.split_once("centring chosen for ").unwrap_or_default().1;
        let chosen = chosen.split(" for ").next().and_then(|rest| rest.split(';').next());
        let is_chosen =
            |name: &&str| chosen.is_some_and(|list| list.contains(&format!("`{name}`")));
        let children: Vec<_> =
            children.map(|prior| prior.name).filter(|it| !is_chosen(it)).collect();
        (!children.is_empty()).then(|| {
            format!(
                "Write {} non-centred, as a location plus a scale times standard values, or give \
                 `{}` a tighter prior.",
                names(&children),
                row.variable
            )
        })
    }
}

/// The trace, or if some of it stays on disk, evenly spaced draws of all its variables.
pub(crate) fn in_memory(trace: &Trace) -> Cow<'_, Trace> {
    const MOST_NUMBERS: usize = 1 << 24;
    if trace.stored().is_empty() {
        return Cow::Borrowed(trace);
    }
    let width: usize = trace.stored().iter().map(|stored| stored.variable().size()).sum();
    let step = (trace.chains() * trace.draws() * width).div_ceil(MOST_NUMBERS);
    // The summary reports draws that cannot be read.
    trace.load(step).map_or(Cow::Borrowed(trace), Cow::Owned)
}

pub(crate) fn diagnose(
    model: &Model,
    trace: &Trace,
    summary: &Summary,
    history: History,
) -> Diagnosis {
    let (whole, trace) = (trace, &*in_memory(trace));
    let (elements, priors) = (Element::all(trace, summary), model.priors());
    let case = &Case { model, trace, whole, summary, history, elements, priors };
    let symptom = mixing::not_converged(case);
    let mut findings = mixing::broken_chains(case);
    findings.extend(divergences::finding(case));
    findings.extend(identification::unused(case));

    let is_spread = trace.run.origin != Origin::Point && case.draw_count() >= 50;
    if let Some(mut probe) = is_spread.then(|| identification::Probe::new(case)).flatten() {
        let uninformed = probe.uninformed();
        findings.extend(bounds::findings(case, &mut probe, &uninformed));
        findings.extend(probe.unidentified(symptom.as_ref()));
        findings.extend(identification::uninformed(uninformed));
    }
    findings.extend(reported::findings(case, &findings));
    if is_spread && findings.iter().all(|finding| finding.cause != Cause::Improper) {
        let is_alarmed = findings.iter().any(|finding| finding.severity == Severity::Alarm);
        findings.extend(outskirts::finding(case, symptom.is_none() && !is_alarmed));
    }

    let explains = |finding: &&mut Finding| {
        use Cause::{Improper, SeparateModes, Stuck, Unidentified};
        finding.severity == Severity::Alarm
            && matches!(finding.cause, Improper | Stuck | SeparateModes | Unidentified)
    };
    let is_mixing_badly = symptom.is_some();
    match findings.iter_mut().filter(explains).min_by_key(|finding| finding.cause) {
        Some(cause) => cause.evidence.extend(symptom.map(|found| format!(" {}", found.evidence))),
        None => {
            findings.extend(mixing::tree_depth(case, is_mixing_badly));
            findings.extend(mixing::low_bfmi(case, is_mixing_badly));
            findings.extend(symptom);
        }
    }
    Diagnosis::new(findings)
}
