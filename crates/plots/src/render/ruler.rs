//! The ticks of an axis, chosen so that their labels fit.

use plotters::coord::ranged1d::Ranged;
use plotters::coord::types::RangedCoordf64;

use super::scale::Scale;
use super::scene::Lettering;
use super::text;
use crate::{Ticks, number};

const SIZE: f64 = Lettering::SMALL.size;

/// How far a label may reach beyond the end of a horizontal axis.
pub(super) const OVERHANG: f64 = 14.0;

/// The most room that a name may take beneath an axis.
const LONGEST_UPRIGHT: f64 = 120.0;

/// An axis as it is on the page.
#[derive(Clone, Debug)]
pub(super) struct Ruler {
    pub scale: Scale,
    /// Whether values grow down the page.
    pub reversed: bool,
    /// Each tick's value and label, in increasing order.
    pub ticks: Vec<(f64, String)>,
    /// Whether the labels read up the page.
    pub upright: bool,
}

impl Ruler {
    /// For an axis that runs up the page, whose names may be `room` wide.
    pub(super) fn vertical(scale: Scale, ticks: &Ticks, length: f64, room: f64) -> Self {
        let reversed = matches!(ticks, Ticks::Categories(_));
        let mut ruler = Self {
            scale,
            reversed,
            ticks: candidates(scale, ticks, length / 30.0),
            upright: false,
        };
        ruler.space_out(length, |_| 1.2 * SIZE);
        if matches!(ticks, Ticks::Categories(_) | Ticks::Named(_)) {
            ruler.shorten(room);
        }
        ruler
    }

    pub(super) fn horizontal(scale: Scale, ticks: &Ticks, length: f64) -> Self {
        let candidates = candidates(scale, ticks, length / 42.0);
        let mut ruler = Self { scale, reversed: false, ticks: candidates.clone(), upright: false };
        ruler.ticks.retain(|(value, label)| {
            let (at, half) = (length * scale.share(*value), text::width(label, SIZE) / 2.0);
            at - half >= -OVERHANG && at + half <= length + OVERHANG
        });
        ruler.space_out(length, |label| text::width(label, SIZE) + 7.0);
        let is_named = matches!(ticks, Ticks::Categories(_) | Ticks::Named(_));
        let needed = if is_named { candidates.len() } else { candidates.len().min(2) };
        if ruler.ticks.len() < needed {
            ruler = Self { ticks: candidates, upright: true, ..ruler };
            ruler.space_out(length, |_| 1.2 * SIZE);
            if is_named {
                ruler.shorten(LONGEST_UPRIGHT);
            }
        }
        ruler
    }

    /// Where a value lies, from 0 at the left or bottom to 1.
    pub(super) fn share(&self, value: f64) -> f64 {
        let share = self.scale.share(value);
        if self.reversed { 1.0 - share } else { share }
    }

    pub(super) fn widest(&self) -> f64 {
        self.ticks.iter().map(|(_, label)| text::width(label, SIZE)).fold(0.0, f64::max)
    }

    pub(super) fn drop_labels(&mut self) {
        self.ticks.iter_mut().for_each(|(_, label)| label.clear());
    }

    fn shorten(&mut self, room: f64) {
        self.ticks.iter_mut().for_each(|(_, label)| *label = text::shorten(label, SIZE, room));
    }

    /// Keeps every k-th tick, 0 among them, for the least k that leaves each label its `extent`.
    fn space_out(&mut self, length: f64, extent: impl Fn(&str) -> f64) {
        let places: Vec<_> = (self.ticks.iter())
            .map(|(value, label)| (length * self.scale.share(*value), extent(label) / 2.0))
            .collect();
        let zero = self.ticks.iter().position(|(value, _)| *value == 0.0).unwrap_or(0);
        let fits = |&step: &usize| {
            let kept = || places.iter().skip(zero % step).step_by(step);
            kept().zip(kept().skip(1)).all(|(a, b)| a.0 + a.1 <= b.0 - b.1 + 1e-6)
        };
        let step = (1..=places.len()).find(fits).unwrap_or(1);
        self.ticks = self.ticks.drain(..).skip(zero % step).step_by(step).collect();
    }
}

/// Ticks in range, about `wanted` of them if they are numbers.
fn candidates(scale: Scale, ticks: &Ticks, wanted: f64) -> Vec<(f64, String)> {
    let wanted = wanted.clamp(4.0, 10.0) as usize;
    let mut ticks = match ticks {
        Ticks::None => Vec::new(),
        Ticks::Categories(names) => (0..).map(f64::from).zip(names.iter().cloned()).collect(),
        Ticks::Named(named) => named.clone(),
        _ if scale.log => logarithmic(scale.ends, wanted),
        _ => round(scale.ends, wanted, *ticks == Ticks::Whole),
    };
    ticks.retain(|(value, _)| (-1e-9..=1.0 + 1e-9).contains(&scale.share(*value)));
    ticks.sort_by(|a, b| a.0.total_cmp(&b.0));
    ticks
}

/// Multiples of 1, 2 or 5 times a power of ten: three or more, unless they must be whole.
fn round([lower, upper]: [f64; 2], wanted: usize, whole: bool) -> Vec<(f64, String)> {
    // plotters compares with an absolute epsilon, so it is given a range near 1 in size and place.
    let unit = 10f64.powf(number::magnitude(upper - lower).into());
    let origin = (lower / unit / 10.0).floor() * 10.0;
    let range = RangedCoordf64::from(lower / unit - origin..upper / unit - origin + 1e-9);
    let mut tries = (wanted..wanted + 12).map(|most| range.key_points(most));
    let Some(points) = tries.find(|points| points.len() >= 3) else { return Vec::new() };
    let step = ((points[1] - points[0]) * 100.0).round() / 100.0 * unit;
    let step = if whole { step.max(1.0) } else { step };
    let (first, place) = ((lower / step - 1e-9).ceil(), number::magnitude(step));
    let values = (0..=points.len()).map(|index| (first + index as f64) * step);
    values.map(|value| (value, number::to_place(value, place))).collect()
}

fn logarithmic(exponents: [f64; 2], wanted: usize) -> Vec<(f64, String)> {
    let decades = exponents[1] - exponents[0];
    if decades < 1.0 {
        return round(exponents.map(|exponent| 10f64.powf(exponent).min(f64::MAX)), wanted, false);
    }
    if decades < 3.0 {
        let powers = (exponents[0].floor() as i32..=exponents[1] as i32).map(|k| 10f64.powi(k));
        let values = powers.flat_map(|power| [power, 2.0 * power, 5.0 * power]);
        return values.map(|value| (value, number::short(value))).collect();
    }
    let is_modest = exponents[0] > -4.0 && exponents[1] < 6.0;
    let tick = |(exponent, _): (f64, String)| {
        let (value, raised) =
            (10f64.powf(exponent), number::superscript(&(exponent as i32).to_string()));
        (value, if is_modest { number::short(value) } else { format!("10{raised}") })
    };
    round(exponents, wanted, true).into_iter().map(tick).collect()
}
