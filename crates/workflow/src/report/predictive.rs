//! Prior and posterior predictive checks, chosen by the kind of data.

use flujo_diagnostics::{Interval, Predictive, Statistic, Uniformity, equal_tailed};
use flujo_model::{Observations, OutcomeKind};
use flujo_model_comparison::Elpd;
use flujo_plots::{Checks, Figure};

use super::figures::{labelled, suited};
use super::loo;
use super::page::Page;
use super::replicates::{FEWEST_DRAWS, Replicates};
use crate::Fit;
use crate::error::Result;
use crate::words::{list, names, number};

pub(crate) const MOST_OUTCOMES: usize = 4;

/// A check is a concern if no more than this share of replicates reach the data, on either side.
const TAIL: f64 = 0.005;

pub(crate) const HEIGHT: f64 = 170.0;

pub(crate) const PRIOR_READING: &str = "Data sets that the priors alone produce should cover \
    what you could believe before seeing any data, and little that is absurd. They need not match \
    the data.";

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
        show_prior(page, &replicates, &[])
    });
}

/// The prior's data sets, where they are centred, and their range in words.
pub(crate) fn show_prior(
    page: &mut Page,
    replicates: &Replicates,
    references: &[(f64, String)],
) -> Result<()> {
    let (name, predictive) = (replicates.name(), replicates.predictive()?);
    let (outcome, kind) = (&replicates.sample.outcome, replicates.sample.outcome.kind);
    let (mut figures, mut lines) =
        (vec![prior_figure(name, kind, &predictive, references)], Vec::new());
    if kind != OutcomeKind::Binary && outcome.categories().is_none() {
        let medians = Checks::new(name, &predictive).prior().statistic(Statistic::Median);
        figures.push(medians.map_err(Into::into));
        let Interval { lower, upper } = bulk(&predictive);
        let scale =
            if kind == OutcomeKind::Count { 10f64.max(upper - lower) } else { upper - lower };
        let [lower, upper] = [lower, upper].map(|end| number(end, scale));
        lines.push(format!("94% of the simulated `{name}` lie from {lower} to {upper}."));
    }
    page.figures(
        figures.into_iter().map(|figure| Ok(labelled(outcome, figure?).panel_height(HEIGHT))),
    );
    lines.extend(replicates.overflow.clone());
    lines.extend(replicates.sample.notes());
    if !lines.is_empty() {
        page.paragraph(&lines.join(" "));
    }
    Ok(())
}

/// The central 94% of all the simulated values.
fn bulk(predictive: &Predictive<'_>) -> Interval {
    equal_tailed(predictive.replicates(), 0.94).expect("a check has values, and all are finite")
}

/// The ECDFs of the data sets, or for 0 and 1 the share of ones, with lines at the references.
pub(super) fn prior_figure<'a>(
    name: &'a str,
    kind: OutcomeKind,
    predictive: &'a Predictive<'a>,
    references: &[(f64, String)],
) -> Result<Figure> {
    let checks = Checks::new(name, predictive).prior().draws(FEWEST_DRAWS);
    let mark = |figure: Figure, (x, label): &(f64, String)| figure.vertical(*x, label);
    if kind == OutcomeKind::Binary {
        return Ok(references.iter().fold(checks.statistic(Statistic::Mean)?, mark));
    }
    let mut figure = references.iter().fold(checks.ecdf()?, mark);

    // One value from a heavy tail would squeeze all the rest into a line.
    let widen = |[low, high]: [f64; 2], x: f64| [low.min(x), high.max(x)];
    let Interval { lower, upper } = bulk(predictive);
    let kept =
        predictive.observed().into_iter().copied().chain(references.iter().map(|line| line.0));
    let [low, high] = kept.filter(|x| x.is_finite()).fold([lower, upper], widen);
    let [least, most] = predictive.replicates().iter().copied().fold([low, high], widen);
    let reach = 2.0 * (high - low);
    let limits = [
        Some(low - reach).filter(|&limit| least < limit),
        Some(high + reach).filter(|&limit| limit < most),
    ];
    if reach > 0.0 && limits != [None; 2] {
        let [least, most] = [least, most].map(|end| number(end, 0.0));
        figure.panels[0].x.limits = limits;
        figure.notes.push(format!("Values go beyond the axis: from {least} to {most}."));
    }
    Ok(figure)
}

pub(super) fn posterior(page: &mut Page, fit: &Fit, outcomes: &[Observations], loo: Option<&Elpd>) {
    page.section("posterior", "Posterior predictive check");
    page.reading(
        "The observed data should look like the data sets that the fitted model produces.",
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
        _ if outcome.has_intervals => ("The densities need not have one shape.", &[][..]),
        _ if outcome.categories().is_some() => {
            ("Each category should be seen about as often as predicted.", &[][..])
        }
        OutcomeKind::Count => {
            ("Each count should be seen about as often as predicted.", &[Sd, Zeros, Max][..])
        }
        _ => ("The densities should have one shape.", &[Sd, Skewness, Min, Max][..]),
    };
    let checks = Checks::new(name, &predictive);
    let (mut figures, mut reading) = (vec![suited(&checks)], reading.to_owned());
    if let Some(covariate) = fit.sole_covariate(outcome) {
        figures.extend(fit.plot_prediction(name, &covariate).ok().map(Ok));
    }
    let mut misses = Vec::new();
    if outcome.kind != OutcomeKind::Binary {
        let left_out = loo_pit(fit, name, loo);
        if left_out
            .as_ref()
            .is_some_and(|all| Uniformity::of(all).is_ok_and(|test| test.p_value < 2.0 * TAIL))
        {
            misses.push("its LOO-PIT is not uniform".to_owned());
        }
        let (label, ending) = match left_out {
            Some(_) => ("LOO-PIT", "and low and then high too wide"),
            None => ("PIT", "but low and then high may mean only that the fit has seen these rows"),
        };
        reading += &format!(
            " The {label} should keep to its band: high and then low means predictions that are \
             too narrow, {ending}."
        );
        let values = left_out.unwrap_or_else(|| predictive.pit(fit.seed().0));
        figures.push(flujo_plots::pit(&format!("{label} of {name}"), &values).map_err(Into::into));
    }
    let mut extreme = Vec::new();
    for &statistic in statistics {
        // One that does not exist, or is the same in all data sets, tells nothing.
        let Some(found) =
            predictive.statistic(statistic).ok().filter(|found| found.p_value.tied < 1.0)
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
    if !statistics.is_empty() {
        reading += " A statistic far out in its histogram is one that the model misses.";
    }
    page.reading(&reading);
    page.figures(
        figures.into_iter().map(|figure| Ok(labelled(outcome, figure?).panel_height(HEIGHT))),
    );
    replicates.sample.notes().for_each(|note| page.paragraph(&note));
    if outcome.is_own_predictor {
        page.paragraph("Each row is replicated from the observed rows that it depends on.");
    }
    Ok(())
}

/// The LOO-PIT values, if they are cheap.
fn loo_pit(fit: &Fit, name: &str, scores: Option<&Elpd>) -> Option<Vec<f64>> {
    let found = loo::affords_pit(fit, scores?).then(|| fit.loo_pit(name).ok())??;
    found.unreliable.is_empty().then(|| found.values())
}
