//! A report on several fits of the same data.

use flujo_core::{Origin, Trace};
use flujo_model::Observations;
use flujo_model_comparison::{Comparison, ComparisonError, Elpd};
use flujo_plots::{Axis, Figure, Forest, Mark, Panel, Ticks};

use super::page::{Page, Tone};
use super::predictive::{HEIGHT, MOST_OUTCOMES};
use super::{Report, loo, opening};
use crate::Fit;
use crate::error::{Result, refuse};
use crate::validation::compare;
use crate::words::names;

/// Only the best so many models get figures and equations of their own.
const MOST_SHOWN: usize = 8;

const MOST_SHARED: usize = 8;

struct Entry<'f> {
    name: &'f str,
    fit: &'f Fit,
    outcomes: Vec<Observations>,
    scores: Result<Elpd>,
}

/// A report that ranks named fits by LOO, and sets their diagnoses, equations, estimates and
/// predictive checks side by side. A fit that cannot be scored is left out of the ranking, and
/// fits of different data get none; the report says so.
///
/// # Errors
///
/// If there are fewer than two fits, two have one name, or as [`Fit::report`].
pub fn comparison_report(fits: &[(&str, &Fit)]) -> Result<Report> {
    if fits.len() < 2 {
        return refuse("a comparison needs two fits or more", "for one, call `fit.report()`");
    }
    for (at, &(name, _)) in fits.iter().enumerate() {
        if fits[..at].iter().any(|earlier| earlier.0 == name) {
            return Err(ComparisonError::SameName(name.to_owned()).into());
        }
    }
    let mut entries = Vec::new();
    for &(name, fit) in fits {
        let outcomes = fit.model().outcomes()?;
        entries.push(Entry { name, fit, scores: loo::score(fit, &outcomes), outcomes });
    }
    let table = rank(&entries);
    if let Ok(table) = &table {
        let place = |name| table.rows.iter().position(|row| row.name == name);
        entries.sort_by_key(|entry| place(entry.name).unwrap_or(usize::MAX));
    }
    let shown = &entries[..entries.len().min(MOST_SHOWN)];

    let mut body = Page::default();
    if let Ok(table) = &table {
        ranking(&mut body, table, shown);
    }
    models(&mut body, shown);
    estimates(&mut body, shown);
    checks(&mut body, shown);

    let mut page = Page::default();
    verdict(&mut page, &table, &entries);
    page.append(body);
    Ok(Report { html: page.document(&format!("Comparison of {} models", fits.len()), None) })
}

fn scored<'e>(entries: &'e [Entry<'_>]) -> Vec<(&'e str, &'e Elpd)> {
    entries.iter().filter_map(|entry| Some((entry.name, entry.scores.as_ref().ok()?))).collect()
}

fn rank(entries: &[Entry<'_>]) -> Result<Comparison> {
    let scored = scored(entries);
    if scored.len() < 2 {
        return refuse("fewer than two of the fits have a score", "see below for why");
    }
    let fits = entries.iter().filter(|entry| entry.scores.is_ok());
    let fits = Vec::from_iter(fits.map(|entry| (entry.name, entry.fit)));
    compare::require_same_rows(&fits)?;
    compare::rank(&scored, &fits)
}

fn verdict(page: &mut Page, table: &Result<Comparison>, entries: &[Entry<'_>]) {
    match table {
        Ok(table) => {
            let close = table.rows.iter().filter(|row| row.too_close);
            let close: Vec<_> = close.map(|row| &row.name).collect();
            let best = &table.rows[0].name;
            let lead = match close.is_empty() {
                true => format!("`{best}` predicts best."),
                false => {
                    format!("`{best}` scores best, but cannot be told from {}.", names(&close))
                }
            };
            let (tone, lead) = match (table.rows.iter().any(|row| row.warning), close.is_empty()) {
                (true, _) => {
                    (Tone::Bad, format!("THE RANKING IS UNRELIABLE. As it stands, {lead}"))
                }
                (false, true) => (Tone::Good, lead),
                (false, false) => (Tone::Plain, lead),
            };
            page.boxed(tone, &lead, &table.notes.iter().map(String::as_str).collect::<Vec<_>>());
        }
        Err(reason) => {
            page.boxed(Tone::Bad, "The models cannot be ranked.", &[&format!("Why: {reason}.")])
        }
    }
    for Entry { name, fit, scores, .. } in entries {
        if !fit.is_reliable() {
            page.boxed(Tone::Bad, &format!("`{name}`: {}", opening::verdict_line(fit)), &[]);
            opening::findings(page, fit);
        }
        if let Err(reason) = scores {
            page.absent(&format!("`{name}` has no score"), reason);
        }
    }
    if entries.len() > MOST_SHOWN {
        page.paragraph("Only the first eight models have figures and equations of their own.");
    }
}

fn ranking(page: &mut Page, table: &Comparison, entries: &[Entry<'_>]) {
    page.section("ranking", "Ranking");
    page.reading(
        "A higher elpd_loo means better predictions of rows left out. Judge a difference by its \
         own standard error, dse. The weights give the mixture of the models that predicts best.",
    );
    page.table(&table.cells());
    page.reading(
        "The differences row by row show whether the best model is better throughout, or for a \
         few rows only.",
    );
    let scored = scored(entries);
    let gain = |&(name, scores): &(&str, &Elpd)| {
        let pairs = scored[0].1.rows.iter().zip(&scores.rows).enumerate();
        let points = pairs.map(|(row, (best, other))| [row as f64, best.elpd - other.elpd]);
        let panel = Panel::new(Axis::new("observation").ticks(Ticks::Whole), "difference in elpd");
        let panel = panel.title(format!("{} − {name}", scored[0].0)).with(Mark::points(points));
        Ok(Figure::from(panel).horizontal(0.0, "").panel_height(HEIGHT))
    };
    let overview = flujo_plots::comparison(table).map_err(Into::into);
    page.figures([overview].into_iter().chain(scored[1..].iter().map(gain)));
}

fn models(page: &mut Page, entries: &[Entry<'_>]) {
    page.section("models", "Models");
    page.reading("Each model, how it was fitted, and how far its score can be trusted.");
    for Entry { name, fit, scores, .. } in entries {
        page.heading(name);
        opening::equations(page, fit.model());
        page.paragraph(&format!("{} {}", opening::verdict_line(fit), opening::method(fit)));
        if fit.is_reliable() {
            opening::findings(page, fit);
        }
        scores.iter().for_each(|scores| loo::describe(page, scores));
    }
    let scored = scored(entries);
    if !scored.is_empty() {
        page.reading("A row with a high Pareto k has much influence on that model's fit.");
        page.figures(scored.iter().map(|&(name, scores)| Ok(loo::pareto_k(scores)?.title(name))));
    }
}

fn estimates(page: &mut Page, entries: &[Entry<'_>]) {
    page.section("estimates", "Estimates");
    let traces = entries.iter().map(|entry| (entry.name, entry.fit.trace()));
    let traces: Vec<_> = traces.filter(|(_, trace)| trace.run.origin != Origin::Point).collect();
    let has = |trace: &Trace, name: &str| {
        trace.get(name).is_ok_and(|draws| draws.variable().dimensions.is_empty())
    };
    let mut shared = Vec::new();
    for draws in traces.iter().flat_map(|(_, trace)| trace.variables()) {
        let name = draws.variable().name.as_str();
        let holders = || traces.iter().filter(|(_, trace)| has(trace, name)).count();
        if shared.len() <= MOST_SHARED && !shared.contains(&name) && holders() > 1 {
            shared.push(name);
        }
    }
    if shared.is_empty() {
        return page
            .absent("There is nothing to set side by side", "no two posteriors share a scalar");
    }
    page.reading(
        "These scalars have the same name in several models. An estimate that shifts depends on \
         the choice of model, or means something else in each.",
    );
    page.figures(shared.iter().take(MOST_SHARED).map(|&name| {
        let holders: Vec<_> =
            traces.iter().copied().filter(|(_, trace)| has(trace, name)).collect();
        Ok(Forest::default().diagnostics(false).compare(&holders, &[name])?)
    }));
    if shared.len() > MOST_SHARED {
        page.absent("More shared scalars are left out", "`Forest::compare` draws any");
    }
}

fn checks(page: &mut Page, entries: &[Entry<'_>]) {
    page.section("posterior", "Posterior predictive checks");
    page.reading(
        "The best of several models may still be a poor one. The observed data, in black, should \
         look like what a model produces.",
    );
    for at in 0..MOST_OUTCOMES {
        let figures = entries.iter().filter_map(|entry| {
            let figure = entry.fit.plot_predictive(&entry.outcomes.get(at)?.name);
            Some(figure.map(|figure| figure.title(entry.name).panel_height(HEIGHT)))
        });
        page.figures(figures);
    }
    if entries.iter().any(|entry| entry.outcomes.len() > MOST_OUTCOMES) {
        page.absent("More observed variables are left out", "`fit.plot_predictive` draws any");
    }
}
