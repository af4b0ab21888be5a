//! Leave-one-out cross-validation, with no more repair than a report can wait for.

use flujo_core::Target;
use flujo_model::Observations;
use flujo_model_comparison::{Elpd, Method, Score};

use super::page::{Page, Tone, grouped};
use super::predictive::HEIGHT;
use crate::error::{Result, refuse};
use crate::words::by_count;
use crate::{Fit, Loo};

/// The most terms of the pointwise likelihood, rows times draws, for LOO and for LOO-PIT.
const MOST_TERMS: usize = 200_000_000;
const MOST_PIT_TERMS: usize = 8_000_000;

/// Each kind of repair may take about this many operations.
const REPAIR_BUDGET: f64 = 1e9;

/// The operations that go with an evaluation however small the model is: the sampler's or the
/// weights' own arithmetic. For a few hundred rows they are most of the cost.
const OVERHEAD: f64 = 1000.0;

/// Moment matching evaluates the density at every draw about this many times.
const PASSES_FOR_A_MATCH: f64 = 20.0;

/// With its diagnosis and its score, a refit costs about this many times the fit's own gradients.
const FITS_FOR_A_REFIT: f64 = 4.0;

/// How many rows can get moment matching, and how many a refit. None do if the fit is unreliable.
fn affordable(fit: &Fit, outcomes: &[Observations]) -> [usize; 2] {
    // A latent process or a dense metric makes the cost grow as the square of the dimension.
    let cost = |outcome: &Observations| {
        (outcome.values.len() as f64).powi(if outcome.is_joint { 2 } else { 1 })
    };
    let dimension = fit.model().layout().dimension() as f64;
    let each = outcomes.iter().map(cost).sum::<f64>() + dimension * dimension + OVERHEAD;
    let (draws, gradients) = (fit.draw_count() as f64, fit.trace().run.gradients as f64);
    let budget = if fit.is_reliable() { REPAIR_BUDGET } else { 0.0 };
    let count =
        |evaluations: f64, most: usize| ((budget / (evaluations * each)) as usize).min(most);
    [count(PASSES_FOR_A_MATCH * draws, 100), count(FITS_FOR_A_REFIT * gradients.max(draws), 20)]
}

pub(super) fn score(fit: &Fit, outcomes: &[Observations]) -> Result<Elpd> {
    let (rows, draws) = (outcomes.iter().map(Observations::rows).sum::<usize>(), fit.draw_count());
    if rows.saturating_mul(draws) > MOST_TERMS {
        let (rows, draws) = (grouped(rows), grouped(draws));
        let problem = format!("{rows} rows and {draws} draws would take too long for a report");
        return refuse(problem, "call `fit.loo()`");
    }
    let [matches, refits] = affordable(fit, outcomes);
    fit.loo_with(Loo::default().most_matches(matches).most_refits(refits))
}

/// Whether LOO-PIT is quick, with the refits that it makes.
pub(super) fn affords_pit(fit: &Fit, scores: &Elpd) -> bool {
    // It does not refit a row that moment matching only made more precise.
    let is_refitted = |row: &&Score| {
        let is_high =
            row.method != Method::Integrated && row.k.is_some_and(|k| !k.is_reliable(scores.draws));
        is_high || !row.reliable || row.method == Method::Refit
    };
    let doubtful = scores.rows.iter().filter(is_refitted).count();
    let refits = || fit.model().outcomes().map_or(0, |outcomes| affordable(fit, &outcomes)[1]);
    scores.rows.len() * scores.draws <= MOST_PIT_TERMS && (doubtful == 0 || doubtful <= refits())
}

pub(super) fn section(page: &mut Page, fit: &Fit, scores: &Result<Elpd>) {
    page.section("loo", "Leave-one-out cross-validation");
    let scores = match scores {
        Ok(scores) => scores,
        Err(reason) => return page.absent("LOO is left out", reason),
    };
    page.reading(
        "elpd_loo says how well each row is predicted from the others. Higher is better, but it \
         means something only beside another model's. p_loo is the effective number of parameters. \
         A row with a high Pareto k has much influence on the fit.",
    );
    describe(page, scores);
    page.figures([pareto_k(scores)]);
    let count = scores.unreliable().len();
    if count > 0 {
        let rows = by_count(count, "row", "rows");
        page.concern(format!("the estimate is unreliable in {} {rows}.", grouped(count)));
    } else if fit.is_reliable() && !scores.is_reliable() {
        page.concern("the estimate is unreliable for this model.".to_owned());
    }
}

pub(super) fn describe(page: &mut Page, scores: &Elpd) {
    let printed = scores.to_string();
    let mut lines: Vec<_> = printed.lines().collect();
    if !scores.unreliable().is_empty() && scores.warnings.is_empty() {
        lines.push("A report limits its repairs, so `fit.loo()` may cure more rows.");
    }
    let tone = if scores.is_reliable() { Tone::Plain } else { Tone::Doubt };
    page.boxed(tone, lines[0], &lines[1..]);
}

pub(super) fn pareto_k(scores: &Elpd) -> Result<flujo_plots::Figure> {
    Ok(flujo_plots::pareto_k(scores)?.panel_height(HEIGHT))
}
