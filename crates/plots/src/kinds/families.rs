//! Distributions and functions that are known exactly.

use flujo_distributions::{Cumulative, IntoFamily, Univariate};

use super::spaced;
use crate::error::{PlotError, Result, unsuitable};
use crate::{Axis, Figure, Mark, Panel, number};

const POINTS: usize = 400;

/// The most counts that get a stem each.
const MOST_STEMS: f64 = 120.0;

/// The density of a distribution, or its mass if it is discrete, over the range that holds nearly
/// all of it. The legend names it, so overlays need no more labels.
///
/// ```
/// use flujo_distributions::Beta;
/// use flujo_plots::density;
///
/// let figure = density(Beta::new(1.0, 1.0))?.overlay(density(Beta::new(7.0, 15.0))?)?;
/// # Ok::<(), flujo_plots::PlotError>(())
/// ```
///
/// # Errors
///
/// If its parameters are invalid, or it has no quantiles.
pub fn density<D: Univariate>(distribution: impl IntoFamily<Family = D>) -> Result<Figure> {
    let (family, label, x) = prepare(distribution)?;
    let mut points: Vec<_> = x.iter().map(|&x| [x, family.density(x)]).collect();
    if family.support().discrete {
        let panel = Panel::new(Axis::new("value").whole(true), Axis::rising("probability"));
        let stems = Mark::lines(points.iter().map(|&[x, y]| [[x, 0.0], [x, y]])).size(1.2);
        let size = if points.len() > 40 { 3.5 } else { 6.0 };
        return Ok(panel
            .with(stems)
            .with(Mark::points(points).size(size).opacity(1.0).label(label))
            .into());
    }
    // An end of the support may be a pole, or hold a mass that is no density.
    let is_end = |x: f64| x == family.support().lower || x == family.support().upper;
    points.retain(|&[x, y]| !is_end(x) || y.is_finite() && !family.has_atoms());
    let figure = Figure::from(
        Panel::new("value", Axis::rising("density")).with(Mark::line(points).label(label)),
    );
    Ok(figure
        .noting(family.has_atoms().then(|| "Point masses are not drawn: see the CDF.".to_owned())))
}

/// The distribution function, over the same range as [`density`].
///
/// # Errors
///
/// As for [`density`].
pub fn cdf<D: Univariate + Cumulative<f64>>(
    distribution: impl IntoFamily<Family = D>,
) -> Result<Figure> {
    let (family, label, x) = prepare(distribution)?;
    let (discrete, points) = (family.support().discrete, x.iter().map(|&x| [x, family.cdf(x)]));
    let line = match discrete {
        true => Mark::steps(std::iter::once([x[0] - 1.0, family.cdf(x[0] - 1.0)]).chain(points)),
        false => Mark::line(points),
    };
    Ok(Panel::new(Axis::new("value").whole(discrete), "cumulative probability")
        .with(line.label(label))
        .into())
}

/// A function over a range of x, such as a fitted curve or a kernel against distance.
///
/// # Errors
///
/// If the range is empty or not finite.
pub fn function(function: impl Fn(f64) -> f64, range: [f64; 2]) -> Result<Figure> {
    let line = Mark::line(spaced(range, POINTS)?.into_iter().map(|x| [x, function(x)]));
    Ok(Panel::new("x", "f(x)").with(line.named("function")).into())
}

/// The distribution, its name, and the values at which to draw it.
fn prepare<D: Univariate>(
    distribution: impl IntoFamily<Family = D>,
) -> Result<(D, String, Vec<f64>)> {
    fn refuse(error: impl ToString) -> PlotError {
        unsuitable(error.to_string(), "give a proper distribution, or draw `function` over a range")
    }
    let family = distribution.into_family().map_err(refuse)?;
    let [least, lower, upper, most] =
        [0.001, 0.25, 0.75, 0.999].map(|p| family.quantile(p).map_err(refuse));
    let ([mut least, lower, upper, mut most], support) =
        ([least?, lower?, upper?, most?], family.support());
    // Heavy tails would leave the body a spike.
    let reach = 6.0 * (upper - lower).max(if support.discrete { 5.0 } else { 0.0 });
    if reach > 0.0 {
        (least, most) = (least.max(lower - reach), most.min(upper + reach));
    }
    let near = (0.3 * (most - least)).max(if support.discrete { 1.0 } else { 0.0 });
    let least = if least - support.lower <= near { support.lower } else { least };
    let most = if support.upper - most <= near { support.upper } else { most };
    let x = if support.discrete {
        let step = ((most - least) / MOST_STEMS).ceil().max(1.0);
        let counts = (0..=MOST_STEMS as u8).map(|index| least + step * f64::from(index));
        counts.filter(|&count| count <= most).collect()
    } else {
        spaced([least, most], POINTS)?
    };
    super::require_some(x.len(), "finite values")?;
    let label = family.describe(&mut number::short);
    Ok((family, label, x))
}
