//! The values at which a covariate is studied.

use ndarray::{ArcArray, Array1, ArrayView1, IxDyn};

/// The distinct values, or [`spaced`] ones if there are more than `count`.
pub(super) fn grid(values: Vec<f64>, count: usize) -> Vec<f64> {
    let values = distinct(values);
    if values.len() <= count { values } else { spaced(values, count) }
}

fn distinct(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_unstable_by(f64::total_cmp);
    values.dedup();
    values
}

/// `count` points over the values' range, or fewer where whole values keep them whole.
pub(crate) fn spaced(values: Vec<f64>, count: usize) -> Vec<f64> {
    let sorted = distinct(values);
    let [lower, .., upper] = sorted[..] else { return sorted };
    let is_whole = sorted.iter().all(|value| value.fract() == 0.0);
    // Points are rounded to a tenth of their spacing or less, so that they print short.
    let digits =
        if is_whole { 0 } else { 1 - ((upper - lower) / count as f64).log10().floor() as i32 };
    let round = |point: f64| match digits {
        1.. => format!("{point:.*}", digits as usize).parse().unwrap_or(point),
        _ => point.round(),
    };
    let points = Array1::linspace(lower, upper, count);
    let mut points: Vec<_> = points.iter().map(|&point| round(point).clamp(lower, upper)).collect();
    points.dedup();
    points
}

/// The lower and the upper quartile, which are among the values, or the extremes if those are equal.
pub(super) fn quartiles(mut values: Vec<f64>) -> Vec<f64> {
    values.sort_unstable_by(f64::total_cmp);
    let Some(last) = values.len().checked_sub(1) else { return values };
    let margin = if values[last / 4] < values[last - last / 4] { last / 4 } else { 0 };
    let mut ends = vec![values[margin], values[last - margin]];
    ends.dedup();
    ends
}

/// The half-width of a central difference.
pub(super) struct Step {
    share: f64,
    spread: f64,
    range: [f64; 2],
}

impl Step {
    /// A random function is drawn with jitter, which a short step would magnify.
    pub(super) fn new(training: &ArcArray<f64, IxDyn>, is_random: bool) -> Self {
        let lower = training.iter().copied().fold(f64::INFINITY, f64::min);
        let upper = training.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let spread = if upper > lower { upper - lower } else { 1.0 };
        Self { share: if is_random { 2e-3 } else { 1e-6 }, spread, range: [lower, upper] }
    }

    pub(super) fn times(&self, factor: f64) -> Self {
        Self { share: self.share * factor, ..*self }
    }

    /// The two sides of `x`. They stay within the training range if `x` does, since a spline or a
    /// square root may end there.
    pub(super) fn around(&self, x: f64) -> [f64; 2] {
        let [lower, upper] = self.range;
        // A positive covariate may enter by its logarithm, whose scale is the value itself.
        let scale = if lower > 0.0 && x > 0.0 { self.spread.min(x) } else { self.spread };
        let step = (self.share * scale).max(x.abs() * 8.0 * f64::EPSILON);
        match lower <= x && x <= upper && lower < upper {
            true => [(x - step).max(lower), (x + step).min(upper)],
            false => [x - step, x + step],
        }
    }
}

/// Whether difference quotients, in each draw and for steps that grow threefold, have no limit.
///
/// Their successive changes shrink by 3 at a jump, and by √3 where a square root starts. They grow
/// for a smooth function, and rounding errors keep no proportion from draw to draw.
pub(super) fn is_unbounded([short, middle, long]: [ArrayView1<'_, f64>; 3]) -> bool {
    let (first, second) = (&short - &middle, &middle - &long);
    let [size, next, whole] = [first.view(), second.view(), short.view()].map(|x| x.dot(&x).sqrt());
    size > 1e-3 * whole && size > 1.5 * next && first.dot(&second) > 0.999 * size * next
}
