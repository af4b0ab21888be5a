//! Values that are known without draws, against x: lines, dots, and a mean with its bands.

use flujo_diagnostics::Band;
use ndarray::{AsArray, Ix1};

use super::{band, require_some};
use crate::error::{Result, one_each, unsuitable};
use crate::figure::mark::paired;
use crate::{Figure, Mark, Panel, Point, number};

/// A line through paired values, in the order given.
///
/// # Errors
///
/// If the lengths differ, or there are no points.
pub fn line<'x, 'y>(
    x: impl AsArray<'x, f64, Ix1>,
    y: impl AsArray<'y, f64, Ix1>,
) -> Result<Figure> {
    Ok(Panel::new("x", "y").with(Mark::line(pairs_of(x, y)?)).into())
}

/// Paired values as dots. [`scatter`](crate::scatter) takes them from named columns.
///
/// ```
/// use flujo_plots::{line, points};
///
/// let x = [1.0, 2.0, 3.0];
/// let figure = points(&x, &[1.2, 1.9, 3.1])?.named("data").overlay(line(&x, &x)?.named("fit"))?;
/// # Ok::<(), flujo_plots::PlotError>(())
/// ```
///
/// # Errors
///
/// As for [`line()`].
pub fn points<'x, 'y>(
    x: impl AsArray<'x, f64, Ix1>,
    y: impl AsArray<'y, f64, Ix1>,
) -> Result<Figure> {
    Ok(Panel::new("x", "y").with(Mark::points(pairs_of(x, y)?)).into())
}

pub(super) fn pairs_of<'x, 'y>(
    x: impl AsArray<'x, f64, Ix1>,
    y: impl AsArray<'y, f64, Ix1>,
) -> Result<Vec<Point>> {
    let (x, y) = (x.into(), y.into());
    one_each((y.len(), "y"), (x.len(), "x"))?;
    require_some(x.len(), "points")?;
    Ok(paired(x, y))
}

/// A mean with bands of one and two standard deviations, where those are known without draws.
///
/// # Errors
///
/// If the lengths differ, or there are no points.
pub fn mean_sd<'x, 'm, 's>(
    x: impl AsArray<'x, f64, Ix1>,
    mean: impl AsArray<'m, f64, Ix1>,
    sd: impl AsArray<'s, f64, Ix1>,
) -> Result<Figure> {
    let (x, mean, sd) = (&copied(x), &copied(mean), &copied(sd));
    one_each((mean.len(), "means"), (x.len(), "x"))?;
    one_each((sd.len(), "standard deviations"), (x.len(), "x"))?;
    let order = sorted(x, (0..x.len()).collect())?;
    let [x, mean, sd] = [x, mean, sd].map(|values| pick(values, &order));
    let bands = [2.0, 1.0].map(|count| band(&x, around(&mean, &sd, count)).label(sd_label(count)));
    let bands = bands.into_iter().zip([0.2, 0.38]).map(|(band, opacity)| band.opacity(opacity));
    Ok(Panel::new("x", "y")
        .with_all(bands)
        .with(Mark::line(paired(&x, &mean)).label("mean"))
        .into())
}

pub(super) fn copied<'v>(values: impl AsArray<'v, f64, Ix1>) -> Vec<f64> {
    values.into().to_vec()
}

/// The points in increasing order of x.
pub(super) fn sorted(x: &[f64], mut points: Vec<usize>) -> Result<Vec<usize>> {
    require_some(points.len(), "points")?;
    if let Some(&at) = points.iter().find(|&&at| !x[at].is_finite()) {
        return Err(unsuitable(format!("`x[{at}]` is {}", x[at]), "leave that point out"));
    }
    points.sort_by(|&a, &b| x[a].total_cmp(&x[b]));
    Ok(points)
}

pub(super) fn pick(values: &[f64], order: &[usize]) -> Vec<f64> {
    order.iter().map(|&at| values[at]).collect()
}

pub(super) fn around(mean: &[f64], sd: &[f64], count: f64) -> Band {
    let edge = |count: f64| mean.iter().zip(sd).map(|(mean, sd)| mean + count * sd).collect();
    Band { lower: edge(-count), upper: edge(count) }
}

pub(super) fn sd_label(count: f64) -> String {
    format!("mean ± {} sd", number::short(count))
}
