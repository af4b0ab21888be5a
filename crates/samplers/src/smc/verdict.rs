//! What independent runs say together: the evidence, its error, and reasons for doubt.

use flujo_core::{Estimate, Layout, Origin, RunWarning, Trace, WarningKind};
use flujo_diagnostics::support::log_sum_exp;
use flujo_diagnostics::{ess_bulk, rhat};

use super::run::Population;

/// The standard deviation of the runs' log evidences beyond which some run has missed much mass.
const MOST_EVIDENCE_SD: f64 = 1.0;
const MOST_DIVERGING: f64 = 0.01;

/// The standard deviation of the runs' log evidences, if there are several.
pub(super) fn evidence_sd(runs: &[Population]) -> Option<f64> {
    let logs: ndarray::Array1<f64> = runs.iter().map(|run| run.log_evidence).collect();
    (runs.len() > 1).then(|| logs.std(1.0))
}

/// The standard deviation that a run's log evidence would have if the moves were perfect.
fn least_sd(runs: &[Population]) -> f64 {
    (runs.iter().map(|run| run.least_variance).sum::<f64>() / runs.len() as f64).sqrt()
}

pub(super) fn have_lagged(runs: &[Population]) -> bool {
    runs.iter().any(|run| run.has_lagged)
}

/// Whether the path was too hard for the moves.
pub(super) fn is_doubtful(runs: &[Population]) -> bool {
    have_lagged(runs) || evidence_sd(runs).is_some_and(|sd| sd > 2.5 * least_sd(runs).max(0.04))
}

/// The logarithm of the runs' mean evidence, each of which is unbiased.
pub(super) fn log_evidence(runs: &[Population]) -> Estimate {
    let (logs, count): (Vec<f64>, _) =
        (runs.iter().map(|run| run.log_evidence).collect(), runs.len() as f64);
    // A few runs often agree by chance, more closely than the weights allow.
    let error = evidence_sd(runs).map(|sd| sd.max(least_sd(runs)) / count.sqrt());
    Estimate { value: log_sum_exp(&logs) - count.ln(), error }
}

/// Fills in the effective size and the warnings.
pub(super) fn judge(trace: &mut Trace, layout: &Layout, runs: &[Population], is_from_prior: bool) {
    // What never mixes gathers about the noise of one more sample at each stage.
    let worth = |run: &Population| {
        trace.draws() as f64 / (1.0 + 2.0 * run.stages as f64 * run.correlation.powi(2))
    };
    let mut effective_size: f64 = runs.iter().map(worth).sum();
    // The allowance is for the noise in R-hat itself.
    let mut worst = (1.01 + 6.0 / trace.draws() as f64, None);
    let parameters = layout.blocks().iter().map(|block| &trace.variables()[block.variable]);
    for (name, draws) in parameters.flat_map(|draws| draws.elements()).filter(|_| runs.len() > 1) {
        if let Some(rhat) = rhat(draws).ok().filter(|rhat| *rhat > worst.0) {
            worst = (rhat, Some(name));
            effective_size = effective_size.min(ess_bulk(draws).unwrap_or(runs.len() as f64));
        }
    }

    let warnings = &mut trace.run.warnings;
    if let Some(feature) = runs.iter().find_map(|run| run.drifting.as_ref()) {
        warnings.push(feature.concerned_in(RunWarning::new(
            WarningKind::Improper,
            format!(
                "the particles were still drifting in {feature} at the end, so the posterior may \
                 be improper"
            ),
            "give every parameter a proper prior, or use more particles",
        )));
    } else if have_lagged(runs) {
        warnings.push(RunWarning::new(
            WarningKind::MissedMass,
            "the particles fell behind the tempering, so they may have missed part of the posterior",
            "use more particles, or narrower priors",
        ));
    }
    if let (rhat, Some(name)) = worst {
        warnings.push(
            RunWarning::new(
                WarningKind::Unsettled,
                format!("the runs disagree on `{name}`, with an R-hat of {rhat:.3}"),
                "use more particles, or `Nuts` if the posterior has one mode",
            )
            .about(name),
        );
    }
    if let Some(sd) = evidence_sd(runs).filter(|sd| *sd > MOST_EVIDENCE_SD) {
        warnings.push(RunWarning::new(
            WarningKind::MissedMass,
            format!(
                "the runs disagree on the log evidence, with a standard deviation of {sd:.1}, \
                 so some may have missed part of the posterior"
            ),
            "use more particles, or narrower priors",
        ));
    }
    // Draws from the prior start out in the neck of a funnel. Others must be moved there, and if
    // they cannot be, all the runs miss it alike.
    let mean = |of: fn(&Population) -> f64| runs.iter().map(of).sum::<f64>() / runs.len() as f64;
    if (runs.len() == 1 || !is_from_prior) && mean(|run| run.correlation) > 0.5 {
        warnings.push(RunWarning::new(
            WarningKind::MissedMass,
            "the last moves did not mix the particles, so they may have missed part of the posterior",
            "reparameterise the model, or use several chains and proper priors",
        ));
    }
    let diverging = mean(|run| run.diverging);
    if !is_from_prior && diverging > MOST_DIVERGING {
        warnings.push(RunWarning::new(
            WarningKind::MissedMass,
            format!(
                "{:.1}% of the last trajectories diverged, so the particles may have missed the \
                 neck of a funnel",
                100.0 * diverging
            ),
            "reparameterise the model",
        ));
    }
    let undefined: u64 = runs.iter().map(|run| run.undefined_at_end).sum();
    let fate = " near the posterior, which were rejected as if their density were zero";
    warnings.extend(crate::account::undefined(undefined, fate));
    trace.run.origin = Origin::Runs { effective_size };
}
