//! The verdict on the draws, and the model as equations.

use flujo_core::{Origin, statistic};
use flujo_model::Model;

use super::page::{Page, Tone, grouped};
use crate::words::by_count;
use crate::{Fit, Severity};

/// A model shows this many lines, and folds the rest away,
const SHOWN_LINES: usize = 40;

/// up to this many.
const MOST_LINES: usize = 1000;

const MOST_FINDINGS: usize = 30;

pub(super) fn verdict(page: &mut Page, fit: &Fit) {
    let (tone, scope) = match (fit.is_reliable(), fit.trace().run.origin) {
        (false, _) => (Tone::Bad, "Everything below that comes from the draws is in doubt too."),
        (true, Origin::Point) => (Tone::Plain, ""),
        (true, _) => (
            Tone::Good,
            "That speaks for the computation. Whether the model suits the data is for the \
             predictive checks to show.",
        ),
    };
    page.boxed(tone, verdict_line(fit), &[scope]);
    findings(page, fit);
    page.paragraph(&method(fit));
}

pub(super) fn verdict_line(fit: &Fit) -> &'static str {
    match fit.is_reliable() && fit.trace().run.origin == Origin::Point {
        true => "This fit is a single point, which says nothing of uncertainty.",
        false => fit.diagnosis().verdict(),
    }
}

pub(super) fn findings(page: &mut Page, fit: &Fit) {
    let findings = fit.diagnosis().findings();
    for finding in findings.iter().take(MOST_FINDINGS) {
        let (tone, lead) = match finding.severity {
            Severity::Alarm => (Tone::Bad, "Alarm"),
            Severity::Note => (Tone::Plain, "Note"),
        };
        page.boxed(tone, lead, &[&finding.evidence, &finding.remedy]);
    }
    if findings.len() > MOST_FINDINGS {
        page.absent("More findings are left out", "print `fit.diagnosis()` for all");
    }
}

/// How the draws were made, in a sentence or two.
pub(super) fn method(fit: &Fit) -> String {
    let trace = fit.trace();
    let (chains, draws) = (trace.chains(), grouped(trace.draws()));
    let mut facts = match trace.run.origin {
        Origin::Point => Vec::new(),
        Origin::Chains => {
            vec![format!("{chains} {} of {draws} draws", by_count(chains, "chain", "chains"))]
        }
        _ => vec![format!("{} draws", grouped(chains * trace.draws()))],
    };
    if trace.statistic(statistic::DIVERGING).is_some() {
        let count = trace.divergences();
        facts.push(format!("{} {}", grouped(count), by_count(count, "divergence", "divergences")));
    }
    facts.extend(trace.run.seed.map(|seed| format!("seed {}", seed.0)));
    match facts.join(", ") {
        facts if facts.is_empty() => format!("Method: {}.", fit.method()),
        facts => format!("Method: {}; {facts}.", fit.method()),
    }
}

pub(super) fn model(page: &mut Page, model: &Model) {
    page.section("model", "Model");
    page.reading(
        "Read ~ as “is distributed as”. The priors come first, then the observed variables.",
    );
    equations(page, model);
}

pub(super) fn equations(page: &mut Page, model: &Model) {
    let constants = model.constants().into_iter();
    let constants = constants.map(|(name, value)| [name.to_owned(), "=".into(), value.to_string()]);
    let lines: Vec<_> = constants.chain(model.equations()).collect();
    let (shown, rest) = lines.split_at(lines.len().min(SHOWN_LINES));
    page.equations(shown);
    if !rest.is_empty() {
        page.folded(&format!("The other {} lines", grouped(rest.len())), |page| {
            page.equations(&rest[..rest.len().min(MOST_LINES)]);
            if rest.len() > MOST_LINES {
                page.absent("The last lines are left out", "print `fit.model()` for all");
            }
        });
    }
}
