//! Posteriors that lie against a bound of their prior.

use std::collections::HashMap;

use flujo_diagnostics::quantile;

use super::identification::Probe;
use super::{Case, Cause, Element, Finding};
use crate::words::{by_count, names};

/// The distance from a bound to the 10% quantile, as a share of that to the median, is at most 0.2
/// if the density is greatest at the bound, and over 0.3 if it falls to zero in proportion.
const PILED: f64 = 0.23;
/// The data contradict a bound if the log likelihood rises by this much beyond it, which puts its
/// peak over three standard errors away.
const CONTRADICTION: f64 = 5.0;
/// That is tested for this many elements of each variable.
const MOST_TESTED: usize = 32;

/// An alarm for each bound that the data contradict, and one note for the others.
pub(super) fn findings(case: &Case<'_>, probe: &mut Probe<'_>, passed: &[String]) -> Vec<Finding> {
    let priors: HashMap<_, _> = case.priors.iter().map(|prior| (prior.name, prior)).collect();
    let passed: std::collections::HashSet<_> = passed.iter().collect();
    let (mut findings, mut resting) = (Vec::<Finding>::new(), Vec::new());
    let mut tested = HashMap::<&str, usize>::new();
    for element in case.continuous().filter(|element| !passed.contains(&element.row.name)) {
        let (name, variable) = (&element.row.name, element.row.variable.as_str());
        let Some(prior) = priors.get(variable).filter(|prior| !prior.is_unused) else { continue };
        let bounds = prior.bounds.each_ref().map(|side| side[element.index % side.len()]);
        let Some((bound, median)) = piled(element, bounds) else { continue };
        let count = tested.entry(variable).or_default();
        *count += 1;
        if *count > MOST_TESTED || probe.gain_beyond(element, bound, median) < CONTRADICTION {
            resting.push((name.clone(), bound));
            continue;
        }
        let remedy = format!(
            "Widen the prior of `{variable}`. If the bound is certain, the data or the rest of the \
             model are at fault."
        );
        match findings.last_mut().filter(|finding| finding.remedy == remedy) {
            Some(finding) => finding.variables.push(name.clone()),
            None => {
                let evidence = format!(
                    "`{name}` is pressed against its bound of {bound}, and the data favour values \
                     well beyond it."
                );
                findings.push(Finding::alarm(
                    Cause::AgainstBound,
                    vec![name.clone()],
                    evidence,
                    remedy,
                ));
            }
        }
    }
    findings.extend(note(resting));
    findings
}

fn note(resting: Vec<(String, f64)>) -> Option<Finding> {
    let first = resting.first()?.1;
    let place = match resting.iter().all(|(_, bound)| *bound == first) {
        true => format!("the bound of {first}"),
        false => "a bound".to_owned(),
    };
    let variables: Vec<_> = resting.into_iter().map(|(name, _)| name).collect();
    let verb = by_count(variables.len(), "is", "are");
    let evidence = format!("{} {verb} densest at {place}.", names(&variables));
    let remedy = "That is normal for a small scale or rate. Widen the prior only if values beyond \
                  the bound are possible.";
    Some(Finding::alarm(Cause::AgainstBound, variables, evidence, remedy).only_if(false))
}

/// The bound at which the draws are densest, and their median.
fn piled(element: &Element<'_>, [lower, upper]: [f64; 2]) -> Option<(f64, f64)> {
    let interval = element.row.hdi.ok()?;
    let width = interval.upper - interval.lower;
    let sides = [(lower, interval.lower, 0.1), (upper, interval.upper, 0.9)];
    let near = |(bound, end, _): &(f64, f64, f64)| (end - bound).abs() < 0.01 * width;
    let (bound, _, tenth) =
        sides.into_iter().find(near).filter(|_| width < 0.85 * (upper - lower))?;
    let [tenth, median] = [tenth, 0.5].map(|share| quantile(element.draws, share).ok());
    ((tenth? - bound) / (median? - bound) < PILED).then_some((bound, median?))
}
