//! The range of each axis, and the place of a value along it.

use std::collections::HashMap;

use crate::error::{Result, unsuitable};
use crate::{Axis, Figure, Panel, Ticks};

/// The share of the marks' range that is left free at each end.
const PADDING: f64 = 0.04;

/// Ranges end here, so that their lengths are finite.
const LARGEST: f64 = f64::MAX / 2.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Scale {
    /// The ends, as their decimal logarithms on a log axis.
    pub ends: [f64; 2],
    pub log: bool,
}

impl Scale {
    /// 0 at the lower end and 1 at the upper. It is not finite for a value that has no place.
    pub(super) fn share(&self, value: f64) -> f64 {
        let value = if self.log { value.log10() } else { value };
        let share = (value - self.ends[0]) / (self.ends[1] - self.ends[0]);
        if value.is_finite() { share.clamp(-1e6, 1e6) } else { value }
    }

    /// The same range, or a little room around it if it is as good as a point.
    pub(super) fn around([lower, upper]: [f64; 2], log: bool) -> Self {
        let size = lower.abs().max(upper.abs());
        let room = match size {
            _ if upper - lower > (1e-13 * size).max(1e-300) => 0.0,
            _ if log || size < 1e-290 => 1.0,
            _ => 0.1 * size,
        };
        Self { ends: [lower - room, upper + room].map(|end| end.clamp(-LARGEST, LARGEST)), log }
    }
}

/// The scales of x and y in each panel.
pub(super) fn scales(figure: &Figure) -> Result<Vec<[Scale; 2]>> {
    let mut shared = HashMap::new();
    let mut own = Vec::new();
    for panel in &figure.panels {
        let ranges = [range(panel, 0, &panel.x)?, range(panel, 1, &panel.y)?];
        for (axis, [lower, upper]) in [&panel.x, &panel.y].into_iter().zip(ranges) {
            if let Some(group) = axis.group {
                let ends = shared.entry((group, axis.log)).or_insert([lower, upper]);
                *ends = [ends[0].further(lower, -1.0), ends[1].further(upper, 1.0)];
            }
        }
        own.push(ranges);
    }
    let finish = |axis: &Axis, own: [End; 2]| {
        let [lower, upper] = axis.group.map_or(own, |group| shared[&(group, axis.log)]);
        let found = [lower.value, upper.value];
        let found = match found.map(f64::is_finite) {
            [true, true] => found,
            [true, false] => [lower.value, lower.value + 1.0],
            [false, true] => [upper.value - 1.0, upper.value],
            [false, false] => [0.0, 1.0],
        };
        let found = found.map(|end| end.clamp(-LARGEST, LARGEST));
        let [from, to] = Scale::around([found[0], found[1].max(found[0])], axis.log).ends;
        let padding = PADDING * (to - from);
        let from = if lower.fixed && found[0] < to { found[0] } else { from - padding };
        let to = if upper.fixed && found[1] > from { found[1] } else { to + padding };
        Scale::around([from, to], axis.log)
    };
    let both =
        |(panel, [x, y]): (&Panel, [[End; 2]; 2])| [finish(&panel.x, x), finish(&panel.y, y)];
    Ok(figure.panels.iter().zip(own).map(both).collect())
}

#[derive(Clone, Copy)]
struct End {
    value: f64,
    /// Whether it was chosen, and so takes no padding.
    fixed: bool,
}

impl End {
    fn further(self, other: Self, direction: f64) -> Self {
        if direction * other.value > direction * self.value { other } else { self }
    }
}

fn range(panel: &Panel, coordinate: usize, axis: &Axis) -> Result<[End; 2]> {
    let mut limits = axis.limits;
    let is_reversed = matches!(limits, [Some(lower), Some(upper)] if lower >= upper);
    if is_reversed || limits.iter().flatten().any(|limit| !limit.is_finite()) {
        let [lower, upper] = limits.map(|end| end.map_or("any".into(), |end| end.to_string()));
        return Err(unsuitable(
            format!("the axis `{}` cannot run from {lower} to {upper}", axis.label),
            "give finite limits, the lower first",
        ));
    }
    if let (Ticks::Categories(names), [None, None]) = (&axis.ticks, limits) {
        limits = [Some(-0.5), Some(names.len().max(1) as f64 - 0.5)];
    }
    let has_place = |value: &f64| value.is_finite() && (*value > 0.0 || !axis.log);
    let mut found = [f64::INFINITY, f64::NEG_INFINITY];
    for mark in &panel.marks {
        mark.shape.visit(coordinate, |value| {
            if has_place(&value) {
                found = [found[0].min(value), found[1].max(value)];
            }
        });
    }
    Ok([0, 1].map(|end| {
        let limit = limits[end].filter(has_place);
        let value = limit.unwrap_or(found[end]);
        let value = if axis.log && value.is_finite() { value.log10() } else { value };
        End { value, fixed: limit.is_some() }
    }))
}
