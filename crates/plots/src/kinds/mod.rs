//! The kinds of figure. Each asks other crates for its statistics, and turns them into marks.

pub(crate) mod chains;
pub(crate) mod checks;
pub(crate) mod comparison;
pub(crate) mod contours;
pub(crate) mod curves;
pub(crate) mod data;
pub(crate) mod efficiency;
pub(crate) mod families;
pub(crate) mod forest;
pub(crate) mod lines;
pub(crate) mod matrices;
pub(crate) mod posterior;
pub(crate) mod samples;
pub(crate) mod selection;
pub(crate) mod survival;
pub(crate) mod uniformity;

use flujo_diagnostics::Band;
use ndarray::ArrayView2;

use crate::error::{Result, unsuitable};
use crate::{Geometry, Mark, Point};

/// The mass of an interval, unless another is asked for.
const MASS: f64 = 0.94;

/// The most panels that a figure makes for the elements of variables.
const MOST_PANELS: usize = 36;

/// The most panels that it makes for groups.
const MOST_GROUPS: usize = 100;

/// The most named rows in one panel.
const MOST_ROWS: usize = 200;

fn band(x: &[f64], Band { lower, upper }: Band) -> Mark {
    Mark::new(Geometry::Band { x: x.to_vec(), lower, upper })
}

/// An interval of x in a row.
fn bar(row: f64, lower: f64, upper: f64) -> [Point; 2] {
    [[lower, row], [upper, row]]
}

/// Keeps the first `most`, and gives the note that says so.
fn at_most<T>(items: &mut Vec<T>, most: usize, what: &str) -> Option<String> {
    let total = items.len();
    items.truncate(most);
    (total > most).then(|| format!("Only the first {most} of {total} {what} are shown."))
}

/// `count` evenly spaced values, from one end to the other.
fn spaced([lower, upper]: [f64; 2], count: usize) -> Result<Vec<f64>> {
    if !(lower < upper && (upper - lower).is_finite()) {
        let problem = format!("a range cannot run from {lower} to {upper}");
        return Err(unsuitable(problem, "give finite ends, the lower first"));
    }
    let share = |index: usize| index as f64 / (count - 1) as f64;
    Ok((0..count).map(|index| lower * (1.0 - share(index)) + upper * share(index)).collect())
}

/// Whether the values are counts, to be drawn as bars.
fn are_whole<'a>(values: impl IntoIterator<Item = &'a f64>) -> bool {
    values.into_iter().all(|&value| value == value as i64 as f64 && value.abs() < 1e15)
}

/// Refuses draws, as draw × point, of which one is not finite.
fn require_finite(name: &str, draws: ArrayView2<'_, f64>) -> Result<()> {
    let Some(((draw, point), value)) = draws.indexed_iter().find(|(_, value)| !value.is_finite())
    else {
        return Ok(());
    };
    Err(unsuitable(
        format!("`{name}[{point}]` is {value} in draw {draw}"),
        "leave out that point or that draw",
    ))
}

fn require_some(count: usize, what: &str) -> Result<()> {
    if count > 0 {
        Ok(())
    } else {
        Err(unsuitable(format!("there are no {what} to draw"), "give at least one"))
    }
}
