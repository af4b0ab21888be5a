//! Models against each other, and how far each can be trusted.

use flujo_diagnostics::ParetoK;
use flujo_model_comparison::{Comparison, Elpd, Method, Ranked, Scale};

use super::{MOST_ROWS, at_most, bar, require_some};
use crate::error::{Result, unsuitable};
use crate::{Axis, Color, Figure, Geometry, Mark, Panel};

/// The number of the worst observations that are named.
const NAMED: usize = 5;

/// Each model's elpd with its standard error, and a line at the best. Beneath each of the others is
/// the standard error of its difference from the best, by which that difference should be judged.
///
/// # Errors
///
/// If there are no models.
pub fn comparison(table: &Comparison) -> Result<Figure> {
    let mut rows: Vec<_> = table.rows.iter().collect();
    require_some(rows.len(), "models")?;
    let note = at_most(&mut rows, MOST_ROWS, "models");
    let scale = match table.scale {
        Scale::Log => "elpd, higher is better",
        Scale::NegativeLog => "−elpd, lower is better",
        Scale::Deviance => "−2 elpd, lower is better",
    };
    let names = Axis::categories("model", rows.iter().map(|row| &row.name));
    let placed = || rows.iter().zip(0..).map(|(&row, y)| (row, f64::from(y)));
    let errors = |skip: usize, shift: f64, error: fn(&Ranked) -> Option<f64>| {
        let around = |(row, y): (&Ranked, f64)| {
            error(row).map(|by| bar(y + shift, row.elpd - by, row.elpd + by))
        };
        Mark::lines(placed().skip(skip).filter_map(around))
    };
    let dots = |warning: bool| {
        let points: Vec<_> = placed()
            .filter(|(row, _)| row.warning == warning)
            .map(|(row, y)| [row.elpd, y])
            .collect();
        (!points.is_empty()).then(|| Mark::points(points).size(8.0).opacity(1.0))
    };
    let mut panel = Panel::new(format!("{}: {scale}", table.criterion).as_str(), names)
        .with(Mark::new(Geometry::Vertical(rows[0].elpd)).label("best"))
        .with(errors(0, 0.0, |row| row.se).label("± SE"))
        .with_all((rows.len() > 1).then(|| {
            errors(1, 0.22, |row| row.dse)
                .color(Color::Series(1))
                .label("± SE of the difference from the best")
        }))
        .with_all(dots(false).map(|dots| dots.named("estimate")))
        .with_all(dots(true).map(|dots| dots.color(Color::Alarm).label("unreliable estimate")));
    panel.height = (rows.len() as f64 * 40.0).max(80.0);
    Ok(Figure::from(panel).noting(note))
}

/// Each observation's Pareto k before any repair, with the threshold, and the names of the worst.
/// One that is unreliable is marked so even if its k is low, as where it alone holds up a bound.
///
/// # Errors
///
/// If the estimate was not made by importance sampling.
pub fn pareto_k(elpd: &Elpd) -> Result<Figure> {
    if elpd.rows.iter().all(|row| row.k.is_none()) {
        return Err(unsuitable(
            "the estimate has no Pareto k",
            "draw it for LOO by importance sampling",
        ));
    }
    let threshold = elpd.k_threshold();
    let (mut good, mut high, mut repaired, mut worst) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let (mut not_needed, mut unknown, mut unknown_but_repaired) = (0, 0, 0);
    for (index, row) in elpd.rows.iter().enumerate() {
        let Some(k) = row.k else { continue };
        let is_repaired = row.reliable
            && matches!(
                row.method,
                Method::Refit | Method::Integrated | Method::MomentMatched { .. }
            );
        let Some(value) = k.value().filter(|value| value.is_finite()) else {
            match (is_repaired, row.reliable && k == ParetoK::NotNeeded) {
                (true, _) => unknown_but_repaired += 1,
                (false, true) => not_needed += 1,
                (false, false) => unknown += 1,
            }
            continue;
        };
        let (point, is_good) = ([index as f64, value], row.reliable && value <= threshold);
        match (is_good, is_repaired) {
            (true, _) => good.push(point),
            (false, true) => repaired.push(point),
            (false, false) => high.push(point),
        }
        if !is_good {
            worst.push((point, &row.name));
        }
    }
    let [_, above, far_above] = elpd.k_counts();
    let unfitted = elpd.rows.iter().filter(|row| row.k == Some(ParetoK::Unknown)).count();
    worst.sort_by(|a, b| b.0[1].total_cmp(&a.0[1]));
    let limit = crate::number::to_place(threshold, -2);
    let mut panel = Panel::new(Axis::new("observation").whole(true), "Pareto k")
        .subtitle(format!("{} of {} above {limit}", above + far_above - unfitted, elpd.rows.len()))
        .with(Mark::new(Geometry::Horizontal(threshold)).color(Color::Alarm).label("threshold"))
        .with(Mark::points(good).label("reliable"));
    for (points, color, label) in
        [(repaired, Color::Series(2), "high, and repaired"), (high, Color::Alarm, "unreliable")]
    {
        if !points.is_empty() {
            panel.marks.push(Mark::points(points).color(color).size(7.0).opacity(1.0).label(label));
        }
    }
    panel.marks.extend(worst.iter().take(NAMED).map(|&(at, name)| Mark::text(at, name).size(7.0)));
    let left_out = [
        (not_needed, "that need no k"),
        (unknown, "that are unreliable, with no finite k"),
        (unknown_but_repaired, "that had no finite k, and were repaired"),
    ];
    let left_out = left_out.into_iter().filter(|&(count, _)| count > 0);
    Ok(Figure::from(panel)
        .noting(left_out.map(|(count, why)| format!("Observations {why}, not shown: {count}."))))
}

/// Power-scaling sensitivities, as each quantity's name with its sensitivity to the prior and to the
/// likelihood. Both beyond the `threshold` suggest a conflict; the prior alone, weak data.
///
/// # Errors
///
/// If there are no quantities.
pub fn sensitivity(quantities: &[(&str, f64, f64)], threshold: f64) -> Result<Figure> {
    require_some(quantities.len(), "quantities")?;
    let mut rows = quantities.to_vec();
    if rows.len() > MOST_ROWS {
        rows.sort_by(|a, b| b.1.total_cmp(&a.1));
    }
    let note = at_most(&mut rows, MOST_ROWS, "quantities, by sensitivity to the prior,");
    let bars = |from: f64, value: fn(&(&str, f64, f64)) -> f64| {
        let top = |y: i32| f64::from(y) + from;
        let bars =
            rows.iter().zip(0..).map(|(row, y)| [[0.0, top(y)], [value(row), top(y) + 0.35]]);
        Mark::new(Geometry::Bars(bars.collect())).opacity(0.85)
    };
    let names = Axis::categories("", rows.iter().map(|row| row.0));
    let panel = Panel::new(Axis::rising("power-scaling sensitivity"), names)
        .with(bars(-0.35, |row| row.1).color(Color::Series(1)).label("to the prior"))
        .with(bars(0.0, |row| row.2).label("to the likelihood"))
        .with(Mark::new(Geometry::Vertical(threshold)).color(Color::Ink).label("threshold"));
    Ok(Figure::from(panel.rows(rows.len())).noting(note))
}
