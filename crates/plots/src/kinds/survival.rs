//! Survival curves.

use flujo_diagnostics as diagnostics;
use ndarray::{AsArray, Ix2};

use super::MASS;
use super::curves::Curves;
use crate::error::{About, Result, one_each};
use crate::figure::mark::paired;
use crate::{Axis, Figure, Mark, Panel};

/// The Kaplan–Meier estimate, with a tick at each censored time. An event of `false` is censored.
///
/// # Errors
///
/// If the lengths differ, there are no times, or one is not finite.
pub fn kaplan_meier(times: &[f64], events: &[bool]) -> Result<Figure> {
    one_each((events.len(), "event flags"), (times.len(), "time"))?;
    let estimate = diagnostics::kaplan_meier(times, events).about("times")?;
    let points = paired(&estimate.times, &estimate.survival);
    let censored = points.iter().zip(&estimate.censored).filter(|(_, count)| **count > 0);
    let ticks = Mark::lines(censored.map(|(&[x, y], _)| [[x, y - 0.012], [x, y + 0.012]]));
    let steps = Mark::steps(std::iter::once([points[0][0].min(0.0), 1.0]).chain(points));
    let panel = Panel::new("time", Axis::new("survival").limits(-0.02, 1.02))
        .with(ticks.size(0.8).named("censored"))
        .with(steps.size(1.2).label("Kaplan–Meier"));
    Ok(Figure::from(panel)
        .noting(events.contains(&false).then(|| "Ticks mark censored times.".to_owned())))
}

/// Draws of a survival function, as draw × point of `grid`, as a median and a 94% HDI over the
/// [`kaplan_meier`] steps of the data. For arms of a trial, [name](Figure::named) and overlay them.
///
/// # Errors
///
/// As for [`kaplan_meier`] and [`Curves::plot`].
pub fn survival<'a>(
    times: &[f64],
    events: &[bool],
    grid: &'a [f64],
    draws: impl AsArray<'a, f64, Ix2>,
) -> Result<Figure> {
    let mut figure = kaplan_meier(times, events)?;
    let mut model =
        Curves::new(grid, draws).labels("time", "survival").hdi(MASS).median().plot()?;
    let marks = model.panels.remove(0).marks.into_iter().map(|mark| mark.dashed(true));
    figure.panels[0].marks.splice(0..0, marks);
    Ok(figure)
}
