//! The summary and the chains. Of many parameters, they show the worst.

use std::collections::HashSet;

use flujo_core::{Origin, Role, Trace, statistic};
use flujo_diagnostics::{RHAT_LIMIT, Row, Summary};
use flujo_plots::{Figure, Forest};

use super::page::{Page, grouped};
use crate::Fit;
use crate::error::Result;
use crate::judge::least_ess;

/// A summary of up to this many rows is shown whole.
const SHOWN_ROWS: usize = 30;

/// A longer one shows this many of the worst, and then scalars.
const WORST_ROWS: usize = 10;

const FOLDED_ROWS: usize = 2000;

/// The most elements that get a figure of a kind to themselves.
const MOST_FIGURES: usize = 6;

const MOST_FORESTS: usize = 4;
const FOREST_ROWS: usize = 20;

/// The elements that a finding names, and then the others by how far R-hat and ESS fall short.
/// Standard weights, such as a process's, mean nothing to a reader, and come last if they pass.
pub(super) fn worst_first<'s>(
    trace: &Trace,
    fit: Option<&Fit>,
    summary: &'s Summary,
) -> Vec<&'s Row> {
    let alarms = fit.into_iter().flat_map(|fit| fit.diagnosis().alarms());
    let named = alarms.flat_map(|finding| finding.variables.iter().take(MOST_FIGURES / 2));
    let named: HashSet<_> = named.collect();
    let wanted = least_ess(trace.chains()) as f64;
    let priors = fit.into_iter().flat_map(|fit| fit.model().priors());
    let weights: HashSet<_> = priors.filter(|it| it.is_standardised).map(|it| it.name).collect();
    let key = |row: &Row| {
        let rhat = row.rhat.map_or(0.0, |rhat| (rhat - 1.0) / (RHAT_LIMIT - 1.0));
        let ess = row.least_ess().map_or(0.0, |ess| wanted / ess);
        let shortfall = if row.mean.is_ok() { rhat.max(ess) } else { f64::INFINITY };
        let is_idle = shortfall <= 1.0 && weights.contains(&*row.variable);
        (named.contains(&row.name), if is_idle { shortfall - 2.0 } else { shortfall })
    };
    let mut rows: Vec<_> = summary.rows().iter().map(|row| (key(row), row)).collect();
    rows.sort_by(|(a, _), (b, _)| b.0.cmp(&a.0).then(b.1.total_cmp(&a.1)));
    rows.into_iter().map(|(_, row)| row).collect()
}

fn is_scalar(row: &Row) -> bool {
    row.name == row.variable
}

pub(super) fn summary(
    page: &mut Page,
    trace: &Trace,
    fit: Option<&Fit>,
    summary: &Summary,
    worst: &[&Row],
) {
    page.section("summary", "Summary");
    let intervals = "Each quantity lies in its HDI with probability 94%.";
    page.reading(&match summary.origin() {
        Origin::Point => {
            "Each value is the best single guess. How far off it may be is unknown.".to_owned()
        }
        Origin::Chains => format!(
            "{intervals} Trust a row if its R-hat is at most {RHAT_LIMIT} and both ESS are at \
             least {}. MCSE is the error left by the finite number of draws.",
            grouped(least_ess(trace.chains()))
        ),
        _ => intervals.to_owned(),
    });
    tables(page, summary, worst);
    if summary.origin() != Origin::Point {
        fit.inspect(|fit| against_priors(page, fit, summary));
        forests(page, trace, summary);
    }
}

fn tables(page: &mut Page, summary: &Summary, worst: &[&Row]) {
    let rows = summary.rows();
    let table = |page: &mut Page, names: &[&str]| match summary.select(names) {
        Ok(part) => page.table(&part.cells()),
        Err(reason) => page.absent("The table is left out", reason),
    };
    if rows.len() <= SHOWN_ROWS {
        page.table(&summary.cells());
    } else {
        let mut shown: Vec<_> = worst[..WORST_ROWS].iter().map(|row| row.name.as_str()).collect();
        let scalars = rows.iter().filter(|row| is_scalar(row)).map(|row| row.name.as_str());
        let scalars = scalars.filter(|name| !shown.contains(name)).take(SHOWN_ROWS - WORST_ROWS);
        let scalars: Vec<_> = scalars.collect();
        let is_ranked = worst.iter().any(|row| row.rhat.is_ok());
        page.paragraph(&format!(
            "Of {} quantities, these are the {}{}.",
            grouped(rows.len()),
            if is_ranked { "ten worst by the diagnosis, R-hat and ESS" } else { "first ten" },
            if scalars.is_empty() { "" } else { ", and then other scalars" },
        ));
        shown.extend(scalars);
        table(page, &shown);
        let rest = rows.iter().map(|row| row.name.as_str()).filter(|name| !shown.contains(name));
        let (rest, count): (Vec<_>, _) =
            (rest.take(FOLDED_ROWS).collect(), rows.len() - shown.len());
        page.folded(&format!("The other {} quantities", grouped(count)), |page| {
            table(page, &rest);
            if count > rest.len() {
                let what = format!("The last {} are left out", grouped(count - rest.len()));
                page.absent(&what, "`fit.summary()` has them all");
            }
        });
    }
    summary.clone().explained(String::new()).notes().lines().for_each(|line| page.paragraph(line));
}

fn against_priors(page: &mut Page, fit: &Fit, summary: &Summary) {
    let mut rows: Vec<_> = summary.rows().iter().filter(|row| row.role != Role::Derived).collect();
    let parameters: HashSet<_> = fit.model().priors().iter().map(|prior| prior.name).collect();
    rows.retain(|row| parameters.contains(row.variable.as_str()));
    let total = rows.len();
    rows.sort_by_key(|row| !is_scalar(row));
    let scalars = rows.iter().filter(|row| is_scalar(row)).count();
    // A few elements of a long vector would say little, and a forest has them all.
    rows.truncate(if total <= MOST_FIGURES { total } else { scalars.min(MOST_FIGURES) });
    let names: Vec<_> = rows.iter().map(|row| row.name.as_str()).collect();
    if names.is_empty() {
        return;
    }
    page.heading("Priors and posteriors");
    let figure = match fit.plot_prior_posterior(&names) {
        Ok(figure) => {
            page.reading(
                "A posterior much like its prior has learned little from the data. One far out in \
                 the prior's tail is in conflict with it.",
            );
            Ok(figure)
        }
        Err(reason) => {
            page.absent("The priors are not drawn", reason);
            flujo_plots::posterior(fit.trace(), &names).map_err(Into::into)
        }
    };
    page.figures(apart(figure));
    if scalars > names.len() {
        page.paragraph("These are the first scalars. `fit.plot_prior_posterior` draws any others.");
    }
}

/// Each panel as a figure of its own.
fn apart(figure: Result<Figure>) -> Vec<Result<Figure>> {
    let alone = |panel| Ok(Figure::from(panel).panel_height(110.0));
    figure
        .map_or_else(|reason| vec![Err(reason)], |all| all.panels.into_iter().map(alone).collect())
}

fn forests(page: &mut Page, trace: &Trace, summary: &Summary) {
    let arrays = summary.rows().chunk_by(|a, b| a.variable == b.variable);
    let arrays: Vec<_> = arrays.filter(|rows| rows.len() > 1).collect();
    if arrays.is_empty() {
        return;
    }
    page.heading("Vectors and matrices");
    page.reading("Where two intervals barely overlap, the elements probably differ.");
    let (shown, rest) = arrays.split_at(arrays.len().min(MOST_FORESTS));
    page.figures(shown.iter().map(|&all| {
        let (mut rows, mut title) = (Vec::from_iter(all), all[0].variable.clone());
        if rows.len() > FOREST_ROWS {
            rows.sort_by(|a, b| a.mean.unwrap_or(0.0).total_cmp(&b.mean.unwrap_or(0.0)));
            rows.drain(FOREST_ROWS / 2..all.len() - FOREST_ROWS / 2);
            title += &format!(": lowest and highest of {}", grouped(all.len()));
        }
        let names: Vec<_> = rows.iter().map(|row| row.name.as_str()).collect();
        Ok(Forest::default().diagnostics(false).plot(trace, &names)?.title(title))
    }));
    if !rest.is_empty() {
        let rest: Vec<_> = rest.iter().map(|rows| &rows[0].variable).collect();
        page.absent("Other vectors and matrices are left out", crate::words::names(&rest));
    }
}

pub(super) fn chains(page: &mut Page, trace: &Trace, worst: &[&Row]) {
    page.section("chains", "Chains");
    if trace.run.origin != Origin::Chains {
        let reason = match trace.run.origin {
            Origin::Point => "the fit is a single point",
            _ => "this method's draws come in no order, so the verdict rests on its own checks",
        };
        return page.absent("There are no chains", reason);
    }
    page.reading(
        "Healthy chains have one density, and their draws in order look like noise with no trend. \
         A chain that stays apart or stands still has not explored the posterior.",
    );
    let names: Vec<_> = worst.iter().take(MOST_FIGURES).map(|row| row.name.as_str()).collect();
    if worst.len() > names.len() {
        page.paragraph(&format!("These are the six worst of {} quantities.", grouped(worst.len())));
    }
    let history =
        |name: &&str| Ok(flujo_plots::trace(trace, &[name])?.columns(1).panel_height(80.0));
    page.figures(names.iter().map(history));

    let (mut figures, mut reading) = (Vec::new(), Vec::new());
    if let Some(name) = names.first().filter(|_| trace.chains() > 1) {
        figures.push(flujo_plots::ranks(trace, &[name]));
        reading.push("Chains that agree have flat histograms of ranks.");
    }
    if trace.statistic(statistic::ENERGY).is_some() {
        figures.push(flujo_plots::energy(trace));
        reading.push("The two curves of energy should be about as wide as each other.");
    }
    if trace.divergences() > 0 && names.len() > 1 {
        let others = names[1..].iter().take(2);
        figures.extend(others.map(|other| flujo_plots::pairs(trace, &[other, names[0]])));
        reading.push("Divergences that gather in one place show where the sampler fails.");
    }
    if !figures.is_empty() {
        page.reading(&reading.join(" "));
        page.figures(figures.into_iter().map(|figure| Ok(figure?.panel_height(180.0))));
    }
}
