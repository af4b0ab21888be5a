//! What the method and the model's approximations say of themselves.

use flujo_core::Trace;
use flujo_model::Model;

use super::{Case, Cause, Finding, Severity};
use crate::words::{by_count, names};

/// Chains that have not settled may merely be slow.
fn suggests_no_finite_mass(warning: &str) -> bool {
    warning.contains("improper") && !warning.contains("settled")
}

/// Whether the sampler saw the signs of an improper posterior, in a model that can have one.
pub(crate) fn is_improper(model: &Model, trace: &Trace) -> bool {
    trace.run.warnings.iter().any(|warning| suggests_no_finite_mass(warning))
        && model.priors().iter().any(|prior| !prior.is_proper)
}

/// The run's warnings, but for those that the `others` among the findings say better.
pub(super) fn findings(case: &Case<'_>, others: &[Finding]) -> Vec<Finding> {
    let is_said = |finding: &Finding| {
        let mut alarms = others.iter().filter(|other| other.severity == Severity::Alarm);
        finding.cause == Cause::Reported
            && alarms.any(|other| match other.cause {
                Cause::Stuck => finding.evidence.contains("never moved"),
                Cause::SeparateModes | Cause::Unidentified => finding.evidence.contains("settled"),
                _ => false,
            })
    };
    let findings = case.trace.run.warnings.iter().map(|warning| read(case, warning));
    findings.filter(|finding| !is_said(finding)).collect()
}

/// A warning gives its evidence, and after the last semicolon its remedy.
fn read(case: &Case<'_>, warning: &str) -> Finding {
    let (evidence, remedy) = warning.rsplit_once("; ").unwrap_or((warning, ""));
    let is_known = |name: &&str| {
        case.trace.get(name.split_once('[').map_or(*name, |(variable, _)| variable)).is_ok()
    };
    let quoted = warning.split('`').skip(1).step_by(2).filter(is_known).map(str::to_owned);
    let mut finding =
        Finding::alarm(Cause::Reported, quoted.collect(), sentence(evidence), sentence(remedy));

    let flat = case.priors.iter().filter(|prior| !prior.is_proper);
    let flat: Vec<_> = flat.map(|prior| prior.name.to_owned()).collect();
    // The method judges its own k, since weights that hardly vary can have any.
    if warning.contains("Pareto k") {
        finding.cause = Cause::PoorApproximation;
    } else if suggests_no_finite_mass(warning) && !flat.is_empty() {
        let verb = by_count(flat.len(), "has a flat prior", "have flat priors");
        finding.cause = Cause::Improper;
        finding.remedy = format!("{} {verb}. Give every parameter a proper one.", names(&flat));
        let new: Vec<_> =
            flat.into_iter().filter(|name| !finding.variables.contains(name)).collect();
        finding.variables.extend(new);
    } else if suggests_no_finite_mass(warning) {
        let remedy = "Every prior is proper, so one is too vague for these data, or a potential \
                      has no upper bound. Tighten it.";
        finding.remedy = remedy.to_owned();
    }
    finding
}

fn sentence(text: &str) -> String {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut letters = words.trim_end_matches('.').chars();
    let first = letters.next();
    first.map_or_else(String::new, |first| format!("{}{}.", first.to_uppercase(), letters.as_str()))
}
