//! Tables of numbers: heat maps, networks and shares.

use ndarray::{ArrayView2, AsArray, Ix1, Ix2};

use super::lines::pairs_of;
use super::{MOST_ROWS, at_most, require_some, spaced};
use crate::error::{Result, one_each, unsuitable};
use crate::render::gradient;
use crate::{Axis, Color, Figure, Geometry, Mark, Panel, Point};

const MOST_NODES: usize = 500;
const MOST_CATEGORIES: usize = 24;

/// A matrix with named rows and columns, a colour bar with this `label`, and its values in the cells
/// if there is room. Values of both signs get two hues, which meet at 0.
///
/// # Errors
///
/// If the names do not match the shape, or no value is finite.
pub fn heat_map<'a>(
    label: &str,
    values: impl AsArray<'a, f64, Ix2>,
    rows: &[impl ToString],
    columns: &[impl ToString],
) -> Result<Figure> {
    let values = values.into();
    one_each((rows.len(), "row names"), (values.nrows(), "row"))?;
    one_each((columns.len(), "column names"), (values.ncols(), "column"))?;
    let corners = [[-0.5; 2], [columns.len() as f64 - 0.5, rows.len() as f64 - 0.5]];
    let x = Axis::categories("", columns.iter().map(ToString::to_string));
    let y = Axis::categories("", rows.iter().map(ToString::to_string));
    let side = |count: usize| (count as f64 * 42.0).clamp(200.0, 560.0);
    let figure = Figure::from(Panel::new(x, y).with(cells(label, values, corners)?));
    Ok(figure.width(side(columns.len()) + 210.0).panel_height(side(rows.len())))
}

/// A heat map of values on an even grid, such as a kernel's matrix. The first and last columns are
/// at the ends of `x`, and the first and last rows at those of `y`.
///
/// # Errors
///
/// If a range is empty or not finite, or no value is finite.
pub fn surface<'a>(
    label: &str,
    values: impl AsArray<'a, f64, Ix2>,
    x: [f64; 2],
    y: [f64; 2],
) -> Result<Figure> {
    let values = values.into();
    let edges = |range: [f64; 2], count: usize| {
        let half = (range[1] - range[0]) / (2 * count.max(2) - 2) as f64;
        spaced(range, 2).map(|_| [range[0] - half, range[1] + half])
    };
    let (x, y) = (edges(x, values.ncols())?, edges(y, values.nrows())?);
    let panel = Panel::new(Axis::new("x").limits(x[0], x[1]), Axis::new("y").limits(y[0], y[1]));
    let cells = cells(label, values, [[x[0], y[0]], [x[1], y[1]]])?;
    Ok(Figure::from(panel.with(cells).square()).width(440.0))
}

fn cells(label: &str, values: ArrayView2<'_, f64>, corners: [Point; 2]) -> Result<Mark> {
    let finite = || values.iter().copied().filter(|value| value.is_finite());
    require_some(finite().count(), "finite values")?;
    let (least, most) = (finite().fold(f64::MAX, f64::min), finite().fold(f64::MIN, f64::max));
    let limits = if least < 0.0 && most > 0.0 {
        [least.min(-most), most.max(-least)]
    } else {
        [least, most]
    };
    Ok(Mark::new(Geometry::Cells { values: values.to_owned(), corners, limits }).label(label))
}

/// Named points whose areas follow `sizes`, joined by lines whose opacities are the `weights`, a
/// symmetric matrix of numbers from 0 to 1 whose lower triangle is read.
///
/// # Errors
///
/// If the lengths differ, there are no points or over 500, a size is negative or not finite, or a
/// weight is not in [0, 1].
pub fn network<'a, 'x, 'y, 's>(
    x: impl AsArray<'x, f64, Ix1>,
    y: impl AsArray<'y, f64, Ix1>,
    names: &[impl ToString],
    sizes: impl AsArray<'s, f64, Ix1>,
    weights: impl AsArray<'a, f64, Ix2>,
) -> Result<Figure> {
    let (points, sizes) = (pairs_of(x, y)?, sizes.into().to_vec());
    let (weights, count) = (weights.into(), (points.len(), "point"));
    if points.len() > MOST_NODES {
        return Err(unsuitable(
            format!("a network of {} points cannot be read", points.len()),
            "draw at most 500, or a `heat_map`",
        ));
    }
    one_each((names.len(), "names"), count)?;
    one_each((sizes.len(), "sizes"), count)?;
    one_each((weights.nrows(), "rows of weights"), count)?;
    one_each((weights.ncols(), "columns of weights"), count)?;
    if let Some(at) = sizes.iter().position(|size| !(size.is_finite() && *size >= 0.0)) {
        return Err(unsuitable(
            format!("`sizes[{at}]` is {}", sizes[at]),
            "give finite sizes from 0 up",
        ));
    }
    let mut panel = Panel::new("x", "y");
    for ((row, column), &weight) in weights.indexed_iter().filter(|((row, column), _)| column < row)
    {
        if !(0.0..=1.0).contains(&weight) {
            let problem = format!("`weights[{row}, {column}]` is {weight}");
            return Err(unsuitable(
                problem,
                "give weights from 0 to 1, such as squared correlations",
            ));
        }
        if weight >= 0.005 {
            panel.marks.push(
                Mark::line([points[column], points[row]])
                    .color(Color::Ink)
                    .size(1.5)
                    .opacity(weight),
            );
        }
    }
    let largest = sizes.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    for ((&at, name), size) in points.iter().zip(names).zip(sizes) {
        let diameter = (26.0 * (size / largest).sqrt()).max(4.0);
        let dot = Mark::points([at]).size(diameter).named(name.to_string());
        panel.marks.extend([dot, Mark::text(at, name.to_string()).size(diameter)]);
    }
    // Large dots and their names need more room than an axis leaves by itself.
    for (coordinate, axis) in [&mut panel.x, &mut panel.y].into_iter().enumerate() {
        let values =
            || points.iter().map(|point| point[coordinate]).filter(|value| value.is_finite());
        let (least, most) = (values().fold(f64::MAX, f64::min), values().fold(f64::MIN, f64::max));
        if least < most {
            axis.limits = [Some(least - 0.12 * (most - least)), Some(most + 0.12 * (most - least))];
        }
    }
    Ok(Figure::from(panel).panel_height(320.0))
}

/// Stacked bars of the probabilities of ordered categories, as group × category.
///
/// # Errors
///
/// If the names do not match the shape, there are no categories or over 24, or a probability is not
/// in [0, 1].
pub fn shares<'a>(
    probabilities: impl AsArray<'a, f64, Ix2>,
    groups: &[impl ToString],
    categories: &[impl ToString],
) -> Result<Figure> {
    let probabilities = probabilities.into();
    one_each((groups.len(), "group names"), (probabilities.nrows(), "row"))?;
    one_each((categories.len(), "category names"), (probabilities.ncols(), "column"))?;
    require_some(probabilities.len(), "probabilities")?;
    if categories.len() > MOST_CATEGORIES {
        return Err(unsuitable(
            format!("{} categories cannot be told apart", categories.len()),
            "draw at most 24, or a `heat_map`",
        ));
    }
    if let Some(((row, column), value)) =
        probabilities.indexed_iter().find(|(_, value)| !(0.0..=1.0).contains(*value))
    {
        return Err(unsuitable(
            format!("`probabilities[{row}, {column}]` is {value}"),
            "give numbers from 0 to 1",
        ));
    }
    let mut groups: Vec<_> = groups.iter().map(ToString::to_string).collect();
    let note = at_most(&mut groups, MOST_ROWS, "groups");
    let mut panel =
        Panel::new(Axis::rising("probability"), Axis::categories("", &groups)).rows(groups.len());
    let mut reached = vec![0.0; groups.len()];
    for (index, name) in categories.iter().enumerate() {
        let bar = |(row, start): (usize, &mut f64)| {
            let from = std::mem::replace(start, *start + probabilities[[row, index]]);
            [[from, row as f64 - 0.38], [*start, row as f64 + 0.38]]
        };
        let bars = Mark::new(Geometry::Bars(reached.iter_mut().enumerate().map(bar).collect()));
        let color =
            Color::Rgb(gradient(index as f64 / (categories.len() - 1).max(1) as f64, false));
        panel.marks.push(bars.color(color).opacity(1.0).label(name.to_string()));
    }
    Ok(Figure::from(panel).noting(note))
}
