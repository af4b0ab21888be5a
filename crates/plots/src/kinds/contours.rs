//! Densities in two dimensions, and paths over them.

use std::collections::BTreeMap;

use flujo_diagnostics::Kde2d;
use ndarray::{Array2, ArrayView2};

use super::{MASS, spaced};
use crate::error::{About, Result, unsuitable};
use crate::{Axis, Color, Figure, Mark, Panel, Point, number};

const GRID: usize = 161;

/// The heights of the contours, as shares of the highest density.
const HEIGHTS: [f64; 5] = [0.01, 0.1, 0.3, 0.6, 0.9];

/// Contours of a density, given by its logarithm up to a constant, over ranges of x and y.
///
/// ```
/// let banana = |[x, y]: [f64; 2]| -0.5 * (x * x + (y - x * x).powi(2));
/// let figure = flujo_plots::contours(banana, [-3.0, 3.0], [-3.0, 7.0])?;
/// # Ok::<(), flujo_plots::PlotError>(())
/// ```
///
/// # Errors
///
/// If a range is empty or not finite, or the log density is NaN or +∞ somewhere or −∞ everywhere.
pub fn contours(log_density: impl Fn(Point) -> f64, x: [f64; 2], y: [f64; 2]) -> Result<Figure> {
    let grid = [spaced(x, GRID)?, spaced(y, GRID)?];
    let at = |(i, j): (usize, usize)| [grid[0][i], grid[1][j]];
    let mut values = Array2::from_shape_fn((GRID, GRID), |index| log_density(at(index)));
    if let Some((index, value)) =
        values.indexed_iter().find(|(_, value)| value.is_nan() || **value == f64::INFINITY)
    {
        let problem = format!("the log density is {value} at {:?}", at(index));
        return Err(unsuitable(
            problem,
            "return −∞ outside its support, and keep poles out of the ranges",
        ));
    }
    let peak = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    if !peak.is_finite() {
        return Err(unsuitable(
            "the density is 0 throughout",
            "choose ranges that meet its support",
        ));
    }
    values.mapv_inplace(|value| (value - peak).max(-1000.0));
    let lines = HEIGHTS
        .iter()
        .flat_map(|height| level_lines(&grid[0], &grid[1], values.view(), height.ln()));
    let heights = HEIGHTS.map(|height| number::short(100.0 * height)).join(", ");
    let lines = Mark::lines(lines).size(1.2).label(format!("density at {heights}% of its peak"));
    let panel = Panel::new(Axis::new("x").limits(x[0], x[1]), Axis::new("y").limits(y[0], y[1]));
    Ok(Figure::from(panel.with(lines).square()).width(420.0))
}

/// The contours that hold 50%, 80% and 94% of a kernel density estimate of paired values.
///
/// # Errors
///
/// If the lengths differ, a value is not finite, or x or y is constant.
pub fn kde_contours(x: &[f64], y: &[f64]) -> Result<Figure> {
    let estimate = Kde2d::default().estimate(x, y).about("x and y")?;
    let mut panel = Panel::new("x", "y");
    for (mass, opacity, size) in [(0.5, 1.0, 2.2), (0.8, 0.8, 1.5), (MASS, 0.6, 1.0)] {
        let level = estimate.level(mass).about("x and y")?;
        let lines =
            Mark::lines(level_lines(&estimate.x, &estimate.y, estimate.density.view(), level));
        panel.marks.push(
            lines
                .opacity(opacity)
                .size(size)
                .label(format!("{} of the mass", number::percent(mass))),
        );
    }
    Ok(Figure::from(panel).width(440.0).panel_height(340.0))
}

/// Named paths, such as those of HMC, over [`contours`]. Each step has a dot, and each start a
/// larger one. A path that leaves the ranges is cut at their edge.
///
/// # Errors
///
/// As for [`contours`].
pub fn trajectories(
    log_density: impl Fn(Point) -> f64,
    x: [f64; 2],
    y: [f64; 2],
    paths: &[(&str, &[Point])],
) -> Result<Figure> {
    let mut figure = contours(log_density, x, y)?;
    let marks = &mut figure.panels[0].marks;
    (marks[0].color, marks[0].opacity, marks[0].size) = (Color::Grey, 0.6, 0.9);
    for (index, (name, path)) in paths.iter().enumerate() {
        let (color, path) = (Color::Series(index), || path.iter().copied());
        marks.push(Mark::line(path()).color(color).size(1.5).label(*name));
        marks.push(Mark::points(path()).color(color).size(4.5).opacity(1.0));
    }
    let starts = paths.iter().filter_map(|(_, path)| path.first().copied());
    marks.push(Mark::points(starts).color(Color::Ink).size(8.0).label("start"));
    Ok(figure)
}

/// A side of a cell of the grid, as its two ends.
type Side = [(usize, usize); 2];

/// The lines on which `values[[i, j]]`, at `x[i]` and `y[j]`, equals `level`: marching squares.
fn level_lines(x: &[f64], y: &[f64], values: ArrayView2<'_, f64>, level: f64) -> Vec<Vec<Point>> {
    let mut links = BTreeMap::<Side, Vec<Side>>::new();
    for (i, j) in ndarray::indices((x.len() - 1, y.len() - 1)) {
        let [a, b, c, d] = [(i, j), (i + 1, j), (i + 1, j + 1), (i, j + 1)];
        let is_crossed = |[from, to]: &Side| (values[*from] >= level) != (values[*to] >= level);
        let mut crossed: Vec<_> =
            [[a, b], [b, c], [d, c], [a, d]].into_iter().filter(is_crossed).collect();
        // At a saddle, the middle decides which pair of opposite corners is joined.
        let middle = (values[a] + values[b] + values[c] + values[d]) / 4.0;
        if crossed.len() == 4 && (middle >= level) != (values[a] >= level) {
            crossed.rotate_left(1);
        }
        for pair in crossed.chunks(2) {
            links.entry(pair[0]).or_default().push(pair[1]);
            links.entry(pair[1]).or_default().push(pair[0]);
        }
    }
    let crossing = |[from, to]: Side| {
        let share = (level - values[from]) / (values[to] - values[from]);
        [x[from.0] + share * (x[to.0] - x[from.0]), y[from.1] + share * (y[to.1] - y[from.1])]
    };
    // Open lines are followed from an end, and then what remains are loops.
    let mut starts: Vec<_> = links.keys().copied().collect();
    starts.sort_by_key(|side| links[side].len());
    let mut lines = Vec::new();
    for mut side in starts {
        let mut line = vec![crossing(side)];
        while let Some(next) = links.get_mut(&side).and_then(Vec::pop) {
            links.entry(next).or_default().retain(|other| *other != side);
            line.push(crossing(next));
            side = next;
        }
        if line.len() > 1 {
            lines.push(line);
        }
    }
    lines
}
