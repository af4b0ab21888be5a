//! The distribution of a sample: histogram, density estimate and ECDF.

use flujo_diagnostics::{Binning, DensityCurve, Ecdf, Histogram, Kde, Undefined, mean};
use ndarray::{ArrayView, AsArray, Dimension};

use super::are_whole;
use crate::error::{About, Result};
use crate::figure::mark::{paired, stepped};
use crate::{Axis, Figure, Geometry, Mark, Panel, Point, number};

/// An ECDF with more steps than this is drawn from so many, which no eye can tell from all.
const MOST_STEPS: usize = 2000;

/// A histogram of counts. Whole numbers get a bar each.
///
/// # Errors
///
/// If there are no values, or one is not finite.
pub fn histogram<'a, D: Dimension>(values: impl AsArray<'a, f64, D>) -> Result<Figure> {
    let values = values.into();
    let histogram = Binning::default().histogram(values.view()).about("values")?;
    let widths = histogram.widths();
    let is_even = widths.iter().all(|width| (width / widths[0] - 1.0).abs() < 1e-6);
    let (y, heights) = match is_even {
        true => (Axis::rising("count").whole(true), histogram.counts.clone()),
        false => (Axis::rising("density"), histogram.density()),
    };
    Ok(binned(Axis::new("value").whole(are_whole(&values)), y, &histogram, &heights))
}

/// A histogram with chosen bins or weights, scaled as a density so that a curve can go over it.
///
/// ```
/// use flujo_diagnostics::Binning;
///
/// let (draws, weights) = ([1.2, 3.5, 4.1, 7.9], [0.1, 0.4, 0.45, 0.05]);
/// let figure = flujo_plots::histogram_with(Binning::default().weights(&weights), &draws)?.sideways();
/// # Ok::<(), flujo_plots::PlotError>(())
/// ```
///
/// # Errors
///
/// As for [`Binning::histogram`].
pub fn histogram_with<'a, D: Dimension>(
    bins: Binning<'_>,
    values: impl AsArray<'a, f64, D>,
) -> Result<Figure> {
    let histogram = bins.histogram(values).about("values")?;
    Ok(binned(Axis::new("value"), Axis::rising("density"), &histogram, &histogram.density()))
}

fn binned(x: Axis, y: Axis, histogram: &Histogram, heights: &[f64]) -> Figure {
    let figure =
        Figure::from(Panel::new(x, y).with(bars(&histogram.edges, heights).named("histogram")));
    figure.noting(beyond_bins(histogram))
}

pub(super) fn beyond_bins(histogram: &Histogram) -> Option<String> {
    (histogram.outside > 0.0).then(|| "Some values lie beyond the bars.".to_owned())
}

/// A kernel density estimate. A constant is drawn as a vertical line.
///
/// # Errors
///
/// If there are no values, or one is not finite.
pub fn kde<'a, D: Dimension>(values: impl AsArray<'a, f64, D>) -> Result<Figure> {
    kde_with(Kde::default(), values)
}

/// A kernel density estimate with chosen bounds, weights or bandwidth.
///
/// # Errors
///
/// As for [`Kde::estimate`], but for a constant.
pub fn kde_with<'a, D: Dimension>(
    settings: Kde<'_>,
    values: impl AsArray<'a, f64, D>,
) -> Result<Figure> {
    let mut panel = Panel::new("value", Axis::rising("density"));
    let estimate = Estimate::smooth(settings, values.into()).about("values")?;
    estimate.add_to(&mut panel, |mark| mark.named("density"));
    Ok(panel.into())
}

/// The empirical distribution function.
///
/// # Errors
///
/// If there are no values, or one is not finite.
pub fn ecdf<'a, D: Dimension>(values: impl AsArray<'a, f64, D>) -> Result<Figure> {
    let values = values.into();
    let line = Mark::line(staircase(values.view()).about("values")?).named("ECDF");
    Ok(Panel::new(Axis::new("value").whole(are_whole(&values)), "ECDF").with(line).into())
}

pub(super) fn staircase<D: Dimension>(
    values: ArrayView<'_, f64, D>,
) -> std::result::Result<Vec<Point>, Undefined> {
    let ecdf = Ecdf::of(values)?;
    let (x, y) = (ecdf.values(), ecdf.probabilities());
    let level = |index: usize| (y[index] * MOST_STEPS as f64) as usize;
    let shows =
        |&index: &usize| index == 0 || index + 1 == x.len() || level(index) > level(index - 1);
    let steps = (0..x.len()).filter(shows).map(|index| [x[index], y[index]]);
    Ok(stepped(std::iter::once([x[0], 0.0]).chain(steps)))
}

pub(super) fn bars(edges: &[f64], heights: &[f64]) -> Mark {
    let bar = |(ends, &height): (&[f64], &f64)| [[ends[0], 0.0], [ends[1], height]];
    Mark::new(Geometry::Bars(edges.windows(2).zip(heights).map(bar).collect()))
}

/// The shape of a sample's distribution, in the form that suits the sample.
pub(super) enum Estimate {
    Smooth(DensityCurve),
    Binned(Histogram),
    Constant(f64),
}

impl Estimate {
    /// A histogram of whole numbers, or else a kernel density estimate.
    pub(super) fn of<D: Dimension>(
        values: ArrayView<'_, f64, D>,
    ) -> std::result::Result<Self, Undefined> {
        if are_whole(&values) && values.iter().any(|value| Some(value) != values.first()) {
            Binning::default().histogram(values).map(Self::Binned)
        } else {
            Self::smooth(Kde::default(), values)
        }
    }

    pub(super) fn smooth<D: Dimension>(
        settings: Kde<'_>,
        values: ArrayView<'_, f64, D>,
    ) -> std::result::Result<Self, Undefined> {
        match settings.estimate(values.view()) {
            Err(Undefined::Constant) => mean(values).map(Self::Constant),
            estimate => estimate.map(Self::Smooth),
        }
    }

    /// A line: the curve, or the outline of the bars.
    pub(super) fn outline(&self) -> Mark {
        match self {
            Self::Smooth(density) => Mark::line(paired(&density.points, &density.density)),
            Self::Binned(histogram) => {
                let heights = histogram.density().into_iter().chain([0.0]);
                let tops = histogram.edges.iter().zip(heights).map(|(&x, y)| [x, y]);
                Mark::steps(std::iter::once([histogram.edges[0], 0.0]).chain(tops))
            }
            Self::Constant(value) => Mark::new(Geometry::Vertical(*value))
                .dashed(false)
                .size(1.8)
                .color(crate::Color::Series(0)),
        }
    }

    /// Adds the outline, in the look that `style` gives it.
    pub(super) fn add_to(&self, panel: &mut Panel, style: impl FnOnce(Mark) -> Mark) {
        self.annotate(panel);
        panel.marks.push(style(self.outline()));
    }

    /// Suits the ticks to the values, and notes what the shape leaves out.
    pub(super) fn annotate(&self, panel: &mut Panel) {
        let note = match self {
            Self::Smooth(density) if density.outside > 0.0 => {
                Some("Far outliers lie beyond the ends of a density curve.".to_owned())
            }
            Self::Binned(histogram) => {
                panel.x.ticks = crate::Ticks::Whole;
                beyond_bins(histogram)
            }
            _ => None,
        };
        panel.notes.extend(note);
    }

    /// For a panel of one sample: bars, a curve over a tint, or a line with the constant's value.
    pub(super) fn fill(&self, panel: &mut Panel) {
        self.annotate(panel);
        match self {
            Self::Binned(histogram) => {
                panel.marks.push(bars(&histogram.edges, &histogram.density()).named("density"));
            }
            Self::Smooth(_) => {
                panel.marks.extend(self.tint().into_iter().chain([self.outline().named("density")]))
            }
            Self::Constant(value) => {
                panel.subtitle = format!("always {}", number::short(*value));
                panel.marks.push(self.outline().named("density"));
            }
        }
    }

    /// A tint beneath the outline.
    pub(super) fn tint(&self) -> Option<Mark> {
        let Geometry::Lines(lines) = self.outline().shape else { return None };
        Some(beneath(&lines[0]).opacity(0.15))
    }
}

/// The region between a line and y = 0.
pub(super) fn beneath(line: &[Point]) -> Mark {
    let (x, upper) = line.iter().map(|&[x, y]| (x, y)).unzip();
    Mark::new(Geometry::Band { x, lower: vec![0.0; line.len()], upper })
}
