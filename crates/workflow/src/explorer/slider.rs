//! The range of a constant, and its controls.

use crate::error::{Result, refuse};
use crate::report::page::text;

/// An end that the model refuses is moved half way to the value, at most this many times.
const MOST_RETREATS: usize = 12;

pub(super) struct Slider {
    pub name: String,
    pub value: f64,
    ends: [f64; 2],
    is_log: bool,
}

impl Slider {
    pub(super) fn new(
        name: &str,
        value: f64,
        [lower, upper]: [f64; 2],
        is_log: bool,
    ) -> Result<Self> {
        let holds_value = lower <= value && value <= upper;
        if !(holds_value && (upper - lower).is_finite() && (lower > 0.0 || !is_log)) {
            let problem = format!("`{name}` is {value}, and cannot slide from {lower} to {upper}");
            let remedy =
                "give finite ends on each side of it, positive if the scale is logarithmic";
            return refuse(problem, remedy);
        }
        Ok(Self { name: name.to_owned(), value, ends: [lower, upper], is_log })
    }

    /// A slider about the value, whose ends the model `accepts`.
    pub(super) fn around(name: &str, value: f64, accepts: impl Fn(f64) -> bool) -> Result<Self> {
        let is_log = value > 0.0 && accepts(value / 100.0) && !accepts(-value / 100.0);
        let reach = 3.0 * value.abs().max(1.0);
        let ends =
            if is_log { [value / 100.0, value * 100.0] } else { [value - reach, value + reach] };
        let nearer =
            |&end: &f64| Some(if is_log { end.sqrt() * value.sqrt() } else { end.midpoint(value) });
        let accepted = |end: f64| {
            let mut tries = std::iter::successors(Some(end), nearer).take(MOST_RETREATS);
            tries.find(|&end| accepts(end)).unwrap_or(value)
        };
        Self::new(name, value, ends.map(accepted), is_log)
    }

    /// A slider, and a box in which any number can be typed. A logarithmic slider holds logarithms.
    pub(super) fn html(&self) -> String {
        let (name, value) = (text(&self.name), self.value);
        let place = |x: f64| if self.is_log { x.ln() } else { x };
        let ([lower, upper], at) = (self.ends.map(place), place(value));
        let scale = if self.is_log { "log" } else { "linear" };
        format!(
            r#"<div class="slider"><code>{name}</code>
<input type="range" aria-label="{name}" data-scale="{scale}" min="{lower}" max="{upper}" step="any" value="{at}" autocomplete="off">
<input type="number" aria-label="{name}" step="any" value="{value}" autocomplete="off"></div>"#
        )
    }
}
