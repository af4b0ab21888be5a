//! Prior and posterior predictive checks, chosen by the kind of data.

use flujo_core::Seed;
use flujo_diagnostics::{Predictive, Statistic, Uniformity};
use flujo_model::{Observations, OutcomeKind};
use flujo_model_comparison::Elpd;
use flujo_plots::{Checks, Figure};

use super::figures::suited;
use super::page::Page;
use super::replicates::Replicates;
use super::{Result, loo};
use crate::Fit;
use crate::words::{list, names};

pub(crate) const MOST_OUTCOMES: usize = 4;

/// A check is a concern if no more than this share of replicates reach the data, on either side.
const TAIL: f64 = 0.005;

pub(crate) const HEIGHT: f64 = 170.0;

pub(crate) const PRIOR_READING: &str = "These are data sets that the priors alone produce. They \
    should cover what you could believe before seeing any data, and little that is absurd. They \
    need not match the data.";

/// Checks the first few outcomes, each under its name if there are several.
pub(crate) fn for_each_outcome<T>(
    page: &mut Page,
    outcomes: &[T],
    name: impl Fn(&T) -> &str,
    mut check: impl FnMut(&mut Page, &T) -> Result<()>,
) {
    if outcomes.is_empty() {
        return page.absent("There is nothing to check", "the model has no observed variable");
    }
    let (shown, rest) = outcomes.split_at(outcomes.len().min(MOST_OUTCOMES));
    for outcome in shown {
        if outcomes.len() > 1 {
            page.heading(name(outcome));
        }
        if let Err(reason) = check(page, outcome) {
            page.absent("This check cannot be made", reason);
        }
    }
    if !rest.is_empty() {
        let rest: Vec<_> = rest.iter().map(name).collect();
        page.absent("Other observed variables are left out", names(&rest));
    }
}

fn name_of(outcome: &Observations) -> &str {
    &outcome.name
}

pub(super) fn prior(page: &mut Page, fit: &Fit, outcomes: &[Observations]) {
    page.section("prior", "Prior predictive check");
    page.reading(PRIOR_READING);
    for_each_outcome(page, outcomes, name_of, |page, outcome| {
        let replicates = Replicates::prior(fit.model(), outcome, fit.seed())?;
        page.figures(prior_figures(&replicates)?);
        replicates.sample.note().iter().for_each(|note| page.paragraph(note));
        Ok(())
    });
}

/// The data sets themselves, unless they are of 0 and 1, and where they are centred.
pub(crate) fn prior_figures(replicates: &Replicates) -> Result<Vec<Result<Figure>>> {
    let predictive = replicates.predictive()?;
    let checks = Checks::new(replicates.name(), &predictive).prior();
    let figures = match replicates.sample.outcome.kind {
        OutcomeKind::Binary => vec![checks.statistic(Statistic::Mean)],
        _ => vec![checks.ecdf(), checks.statistic(Statistic::Median)],
    };
    Ok(figures.into_iter().map(|figure| Ok(figure?.panel_height(HEIGHT))).collect())
}

pub(super) fn posterior(page: &mut Page, fit: &Fit, outcomes: &[Observations], loo: Option<&Elpd>) {
    page.section("posterior", "Posterior predictive check");
    page.reading(
        "These are data sets that the fitted model produces. The observed data, in black, should \
         look like one of them.",
    );
    for_each_outcome(page, outcomes, name_of, |page, outcome| check(page, fit, outcome, loo));
}

fn check(page: &mut Page, fit: &Fit, outcome: &Observations, loo: Option<&Elpd>) -> Result<()> {
    use Statistic::{Max, Mean, Min, Sd, Skewness, Zeros};

    let replicates = Replicates::posterior(fit, outcome)?;
    let (name, predictive) = (outcome.name.as_str(), replicates.predictive()?);
    let (reading, statistics) = match outcome.kind {
        OutcomeKind::Binary => (
            "Among rows with a predicted probability, that share should be ones: the curve should \
             keep to the band.",
            &[Mean][..],
        ),
        OutcomeKind::Count => {
            ("Each count should be seen about as often as predicted.", &[Sd, Zeros, Max][..])
        }
        _ => ("The densities should have one shape.", &[Sd, Skewness, Min, Max][..]),
    };
    let checks = Checks::new(name, &predictive);
    let (mut figures, mut reading) = (vec![suited(&checks)], reading.to_owned());
    if let Some(covariate) = fit.sole_covariate(outcome) {
        figures.extend(fit.plot_prediction(name, covariate).ok().map(Ok));
    }
    let mut misses = Vec::new();
    if outcome.kind != OutcomeKind::Binary {
        let (label, values) = pit(fit, name, &predictive, loo, fit.seed());
        figures.push(flujo_plots::pit(&format!("{label} of {name}"), &values).map_err(Into::into));
        reading += &format!(
            " The {label} should keep to its band: high and then low means predictions that are \
             too narrow, and low and then high too wide."
        );
        if Uniformity::of(&values).is_ok_and(|test| test.p_value < 2.0 * TAIL) {
            misses.push(format!("its {label} is not uniform"));
        }
    }
    let mut extreme = Vec::new();
    for &statistic in statistics {
        // One that does not exist, or is the same in all data sets, tells nothing.
        let Some(found) = predictive.check(statistic).ok().filter(|found| found.p_value.tied < 1.0)
        else {
            continue;
        };
        figures.push(checks.statistic(statistic).map_err(Into::into));
        let p = found.p_value;
        if p.tied + p.below.min(p.above) <= TAIL {
            extreme.push(statistic.to_string());
        }
    }
    if !extreme.is_empty() {
        misses.insert(0, format!("the replicates seldom reach its {}", list(extreme)));
    }
    if !misses.is_empty() {
        page.concern(format!("the model may not suit `{name}`: {}.", misses.join("; ")));
    }
    page.reading(
        &(reading + " A statistic far out in its histogram is one that the model misses."),
    );
    page.figures(figures.into_iter().map(|figure| Ok(figure?.panel_height(HEIGHT))));
    replicates.sample.note().iter().for_each(|note| page.paragraph(note));
    if outcome.is_own_predictor {
        page.paragraph("Each row is replicated from the observed rows that it depends on.");
    }
    Ok(())
}

/// LOO-PIT where it is cheap, and otherwise the more lenient PIT, with its name.
fn pit(
    fit: &Fit,
    name: &str,
    predictive: &Predictive<'_>,
    scores: Option<&Elpd>,
    seed: Seed,
) -> (&'static str, Vec<f64>) {
    let is_cheap = scores.is_some_and(|scores| loo::affords_pit(fit, scores));
    match is_cheap.then(|| fit.loo_pit(name).ok()).flatten() {
        Some(found) => ("LOO-PIT", found.iter().map(|pit| pit.value).collect()),
        None => ("PIT", predictive.pit(seed)),
    }
}
