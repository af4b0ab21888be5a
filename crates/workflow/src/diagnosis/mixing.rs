//! Chains that are stuck, apart or slow.

use flujo_core::{Origin, Role, statistic};
use flujo_diagnostics::{
    EBFMI_LIMIT, Undefined, Warning, correlation, ebfmi, equal_tailed, median, rhat,
};
use ndarray::Axis;

use super::{Case, Cause, Element, Finding};
use crate::judge::{Limit, least_ess};
use crate::words::{by_count, list, names, number};

/// Chains that do not overlap have an R-hat well above this.
const APART: f64 = 1.03;
/// A chain whose halves have an R-hat below this has settled.
const SETTLED: f64 = 1.1;
/// An E-BFMI below this is an alarm even if the chains agree.
const LEAST_BFMI: f64 = 0.2;

/// Chains that have each settled, in groups that do not overlap.
pub(crate) struct Grouping {
    /// In increasing order of their values.
    groups: Vec<Vec<usize>>,
    /// The chains that do not move at all, though they should.
    stuck: Vec<usize>,
}

impl Grouping {
    /// The groups that an element shows, if there are several or a chain is stuck.
    pub(crate) fn of(element: &Element<'_>) -> Option<Self> {
        element.row.rhat.ok().filter(|&rhat| rhat > APART)?;
        let (mut ranges, mut stuck, mut has_settled) = (Vec::new(), Vec::new(), true);
        for (chain, draws) in element.draws.axis_chunks_iter(Axis(0), 1).enumerate() {
            match rhat(draws) {
                Err(Undefined::Constant) if element.row.role == Role::Parameter => {
                    stuck.push(chain)
                }
                result => has_settled &= !result.is_ok_and(|rhat| rhat > SETTLED),
            }
            ranges.push((equal_tailed(draws, 0.99).ok()?, chain));
        }
        ranges.sort_by(|a, b| a.0.lower.total_cmp(&b.0.lower));
        let (mut groups, mut reach) = (Vec::<Vec<usize>>::new(), f64::NEG_INFINITY);
        for (range, chain) in ranges {
            match groups.last_mut() {
                Some(group) if range.lower <= reach => group.push(chain),
                _ => groups.push(vec![chain]),
            }
            reach = reach.max(range.upper);
        }
        groups.iter_mut().for_each(|group| group.sort_unstable());
        (has_settled && groups.len() > 1 || !stuck.is_empty()).then_some(Self { groups, stuck })
    }
}

fn chains(numbers: &[usize]) -> String {
    let word = by_count(numbers.len(), "chain", "chains");
    format!("{word} {}", list(numbers.iter().map(usize::to_string)))
}

/// Draws that are not finite, and chains that are stuck or in different modes.
pub(super) fn broken_chains(case: &Case<'_>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for warning in case.summary.warnings() {
        let Warning::Undefined { elements } = warning else { continue };
        let cause = match elements.first() {
            Some((_, Undefined::NotFinite { .. })) => Cause::NotFinite,
            Some((_, Undefined::Constant | Undefined::Tied)) => Cause::Stuck,
            _ => Cause::NotConverged,
        };
        findings.push(adopt(cause, warning, elements));
    }
    if case.trace.run.origin != Origin::Chains {
        return findings;
    }

    let mut worst: Vec<_> = case.elements.iter().filter(|found| found.row.rhat.is_ok()).collect();
    let order = |element: &Element<'_>| -element.row.rhat.unwrap_or(0.0);
    worst.sort_by(|a, b| order(a).total_cmp(&order(b)));
    worst.sort_by_key(|element| element.row.role == Role::Derived);
    let candidates = worst.into_iter().filter(|element| -order(element) > APART).take(256);
    let apart: Vec<_> = candidates.filter_map(|at| Some((at, Grouping::of(at)?))).collect();
    let (stuck, apart): (Vec<_>, Vec<_>) = apart.iter().partition(|at| !at.1.stuck.is_empty());
    let named = |found: &[&(&Element<'_>, Grouping)]| -> Vec<_> {
        found.iter().map(|(element, _)| element.row.name.clone()).collect()
    };
    if let Some((_, grouping)) = stuck.first() {
        let variables = named(&stuck);
        let evidence = format!("{} never moved in {}.", names(&variables), chains(&grouping.stuck));
        let remedy = "Every step was rejected. Check the starting values and the scales of the \
                      priors, and shorten any step that you set.";
        findings.retain(|finding| finding.cause != Cause::Stuck);
        findings.push(Finding::alarm(Cause::Stuck, variables, evidence, remedy));
    } else if let Some((element, grouping)) = apart.first() {
        findings.push(modes(case, element, &grouping.groups, named(&apart)));
    }
    findings
}

fn adopt<T>(cause: Cause, warning: &Warning, elements: &[(String, T)]) -> Finding {
    let variables = elements.iter().map(|(name, _)| name.clone()).collect();
    Finding::alarm(cause, variables, warning.finding(), warning.remedy().unwrap_or_default())
}

fn modes(
    case: &Case<'_>,
    element: &Element<'_>,
    groups: &[Vec<usize>],
    variables: Vec<String>,
) -> Finding {
    let medians = |values: ndarray::ArrayView2<'_, f64>| -> Vec<f64> {
        let of = |group: &Vec<usize>| median(&values.select(Axis(0), group)).unwrap_or(f64::NAN);
        groups.iter().map(of).collect()
    };
    let centres = medians(element.draws);
    let gap = centres.windows(2).map(|pair| pair[1] - pair[0]).fold(f64::INFINITY, f64::min);
    let places = groups.iter().zip(&centres);
    let places =
        places.map(|(group, &centre)| format!("near {} in {}", number(centre, gap), chains(group)));
    let mut evidence = format!(
        "The chains are in different modes: `{}` is {}.",
        element.row.name,
        places.take(4).collect::<Vec<_>>().join(", and ")
    );
    let mut remedy = "Longer chains will not weigh the modes. Use `Smc`, which does, or rule out \
                      the modes that make no sense with priors.";
    if let Some(densities) = case.trace.statistic(statistic::LOG_DENSITY) {
        let heights = medians(densities);
        let [low, high] =
            [f64::min, f64::max].map(|pick| heights.iter().copied().fold(f64::NAN, pick));
        if high - low < 0.5 * densities.row(0).std(0.0) {
            evidence += " The modes are equally high, as under a symmetry.";
            remedy = "If labels or signs can be swapped, fix them with `m.ordered` or a positive \
                      prior. Otherwise use `Smc`, which weighs the modes.";
        } else {
            evidence += &format!(" Their log densities differ by up to {:.1}.", high - low);
        }
    }
    Finding::alarm(Cause::SeparateModes, variables, evidence, remedy)
}

/// A high R-hat and too few effective draws, as one finding.
pub(super) fn not_converged(case: &Case<'_>) -> Option<Finding> {
    let mut parts = Vec::new();
    for warning in case.summary.warnings() {
        match warning {
            Warning::HighRhat { elements } => {
                parts.push(adopt(Cause::NotConverged, warning, elements));
            }
            Warning::LowEss { .. }
            | Warning::Divergences { .. }
            | Warning::MaxTreeDepth { .. }
            | Warning::Undefined { .. }
            | Warning::Sampler(_) => {}
            _ => parts.push(adopt::<()>(Cause::NotConverged, warning, &[])),
        }
    }
    let limit = least_ess(case.trace.chains());
    let low = case.summary.rows().iter().filter_map(|row| {
        row.least_ess().filter(|&ess| ess < limit as f64).map(|ess| (row.name.clone(), ess))
    });
    let mut elements: Vec<_> = low.collect();
    if !elements.is_empty() {
        elements.sort_by(|a, b| a.1.total_cmp(&b.1));
        let warning = Warning::LowEss { limit, elements: elements.clone() };
        parts.push(adopt(Cause::NotConverged, &warning, &elements));
    }

    let mut finding = parts.into_iter().reduce(|mut all, part| {
        let known: std::collections::HashSet<_> = all.variables.iter().cloned().collect();
        all.variables.extend(part.variables.into_iter().filter(|name| !known.contains(name)));
        all.evidence += &format!(" {}", part.evidence);
        all
    })?;
    if case.trace.run.origin == Origin::Chains {
        let draws = case.whole.draws();
        finding.remedy = match case.history.limit {
            None => {
                "Take more draws: without `.draws(n)`, a fit goes on until it has enough.".into()
            }
            Some(limit) => format!(
                "The fit stopped at {draws} draws a chain, since enough would not fit in {}. \
                 Reparameterise, or ask for more with `.draws(n)`.",
                match limit {
                    Limit::Gradients(budget) => format!("its budget of {budget} gradients"),
                    Limit::Memory => "4 GB".to_owned(),
                }
            ),
        };
    }
    Some(finding)
}

/// Trajectories that were cut short, which is slow but does no other harm.
pub(super) fn tree_depth(case: &Case<'_>, is_mixing_badly: bool) -> Option<Finding> {
    let is_cut = |warning: &&Warning| match **warning {
        Warning::MaxTreeDepth { count, total } => 100 * count >= total,
        _ => false,
    };
    let mut evidence = case.summary.warnings().iter().find(is_cut)?.finding();
    let sizes = case.continuous().filter_map(|at| Some((at.row.ess_bulk.ok()?, &at.row.name)));
    let slowest = sizes.min_by(|a, b| a.0.total_cmp(&b.0)).map(|(_, name)| name.clone());
    evidence.extend(slowest.iter().map(|name| format!(" `{name}` moves slowest.")));
    let remedy = "Raise `max_depth`, or centre and scale the predictors so that the parameters are \
                  less entangled.";
    let finding = Finding::alarm(Cause::TreeDepth, slowest.into_iter().collect(), evidence, remedy);
    Some(finding.only_if(is_mixing_badly))
}

/// Betancourt (2016), "Diagnosing suboptimal cotangent disintegrations in Hamiltonian Monte Carlo".
pub(super) fn low_bfmi(case: &Case<'_>, is_mixing_badly: bool) -> Option<Finding> {
    let energy = case.whole.statistic(statistic::ENERGY).filter(|_| case.whole.draws() >= 50)?;
    let least = ebfmi(energy).ok()?.into_iter().reduce(f64::min).filter(|&x| x < EBFMI_LIMIT)?;
    let mut evidence = format!(
        "E-BFMI is {:.2}, below {EBFMI_LIMIT}, so the chains are slow to reach the tails.",
        (100.0 * least).floor() / 100.0
    );
    let links = case.continuous().filter_map(|at| Some((correlation(at.draws, energy).ok()?, at)));
    let closest = links.max_by(|a, b| a.0.abs().total_cmp(&b.0.abs()));
    let mut remedy = "Reparameterise, or give heavy-tailed parameters tighter priors.".to_owned();
    if let Some((link, element)) = closest {
        let name = &element.row.name;
        evidence += &format!(" The energy follows `{name}` (correlation {link:.2}).");
        remedy = case.funnel_remedy(element.row).unwrap_or(remedy);
    }
    let variables = closest.map(|(_, element)| element.row.name.clone()).into_iter().collect();
    let finding = Finding::alarm(Cause::LowBfmi, variables, evidence, remedy);
    Some(finding.only_if(is_mixing_badly || least < LEAST_BFMI))
}
