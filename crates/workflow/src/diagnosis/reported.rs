//! What the method and the model's approximations say of themselves.

use flujo_core::{Origin, Trace};
use flujo_model::Model;

use super::{Case, Cause, Finding};
use crate::words::{by_count, names};

/// Importance weights with a Pareto k above this cannot correct an approximation.
///
/// Vehtari, Simpson, Gelman, Yao and Gabry (2024), "Pareto smoothed importance sampling".
const PARETO_LIMIT: f64 = 0.7;

/// The word by which a warning says that the posterior may have no finite mass.
const IMPROPER: &str = "improper";

/// Whether the sampler saw the signs of an improper posterior, in a model that can have one.
pub(crate) fn is_improper(model: &Model, trace: &Trace) -> bool {
    trace.run.warnings.iter().any(|warning| warning.contains(IMPROPER))
        && model.priors().iter().any(|prior| !prior.is_proper)
}

/// The run's warnings, but for those that the `earlier` findings say better.
pub(super) fn findings(case: &Case<'_>, earlier: &[Finding]) -> Vec<Finding> {
    let has_modes = earlier.iter().any(|finding| finding.cause == Cause::SeparateModes);
    let run = &case.trace.run;
    let warnings =
        run.warnings.iter().filter(|text| !(has_modes && text.contains("several modes")));
    let mut findings: Vec<_> = warnings.map(|warning| read(case, warning)).collect();
    // Weights that are almost equal do no harm, whatever the shape of their tail.
    let are_even = matches!(run.origin, Origin::Independent { effective_size }
        if 2.0 * effective_size > case.draw_count() as f64);
    if let Some(k) = run.pareto_k.filter(|&k| k > PARETO_LIMIT && !are_even)
        && findings.iter().all(|finding| finding.cause != Cause::PoorApproximation)
    {
        let evidence = format!(
            "The approximation is far from the posterior: its importance weights have a Pareto k \
             of {k:.2}, above {PARETO_LIMIT}, and cannot correct it."
        );
        let remedy = "Use `Nuts`, or `Smc` if there may be several modes.";
        findings.push(Finding::alarm(Cause::PoorApproximation, Vec::new(), evidence, remedy));
    }
    findings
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
    if warning.contains("Pareto k") {
        finding.cause = Cause::PoorApproximation;
    } else if warning.contains(IMPROPER) && !flat.is_empty() {
        let verb = by_count(flat.len(), "has a flat prior", "have flat priors");
        finding.cause = Cause::Improper;
        finding.remedy = format!("{} {verb}. Give every parameter a proper one.", names(&flat));
        let new: Vec<_> =
            flat.into_iter().filter(|name| !finding.variables.contains(name)).collect();
        finding.variables.extend(new);
    }
    finding
}

fn sentence(text: &str) -> String {
    let words = text.split_whitespace().collect::<Vec<_>>().join(" ");
    let mut letters = words.trim_end_matches('.').chars();
    let first = letters.next();
    first.map_or_else(String::new, |first| format!("{}{}.", first.to_uppercase(), letters.as_str()))
}
