//! What the method and the model's approximations say of themselves.

use flujo_core::{RunWarning, Trace, WarningKind};
use flujo_model::Model;

use super::outskirts::flat_remedy;
use super::{Case, Cause, Finding, Severity};

/// Whether the sampler saw the signs of an improper posterior, in a model that can have one.
pub(crate) fn is_improper(model: &Model, trace: &Trace) -> bool {
    trace.run.warnings.iter().any(|warning| warning.kind == WarningKind::Improper)
        && model.priors().iter().any(|prior| !prior.is_proper)
}

/// The run's warnings, but for those that the `others` among the findings say better.
pub(super) fn findings(case: &Case<'_>, others: &[Finding]) -> Vec<Finding> {
    let is_said = |warning: &RunWarning| {
        let mut alarms = others.iter().filter(|other| other.severity == Severity::Alarm);
        alarms.any(|other| match other.cause {
            Cause::Stuck => warning.kind == WarningKind::Stuck,
            Cause::SeparateModes | Cause::Unidentified => warning.kind == WarningKind::Unsettled,
            _ => false,
        })
    };
    let unsaid = case.trace.run.warnings.iter().filter(|warning| !is_said(warning));
    unsaid.map(|warning| finding(case, warning)).collect()
}

fn finding(case: &Case<'_>, warning: &RunWarning) -> Finding {
    let (evidence, remedy) = (sentence(&warning.evidence), sentence(&warning.remedy));
    let mut finding = Finding::alarm(Cause::Reported, warning.variables.clone(), evidence, remedy);
    let mut flat = case.flat();
    match warning.kind {
        WarningKind::Partial => finding.cause = Cause::Partial,
        WarningKind::PoorApproximation => finding.cause = Cause::PoorApproximation,
        WarningKind::Improper if flat.is_empty() => {
            let remedy = "Every prior is proper, so one is too vague for these data, or a \
                          potential has no upper bound. Tighten it.";
            finding.remedy = remedy.to_owned();
        }
        WarningKind::Improper => {
            (finding.cause, finding.remedy) = (Cause::Improper, flat_remedy(case));
            flat.retain(|name| !finding.variables.contains(name));
            finding.variables.extend(flat);
        }
        _ => {}
    }
    finding
}

fn sentence(text: &str) -> String {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut letters = words.trim_end_matches('.').chars();
    let first = letters.next();
    first.map_or_else(String::new, |first| format!("{}{}.", first.to_uppercase(), letters.as_str()))
}
