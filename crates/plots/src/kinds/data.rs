//! The data before any model. Rows with a missing value (NaN) are left out, and a note counts them.

use flujo_core::{Column, Data, UnknownName};
use flujo_diagnostics::support::groups;
use flujo_diagnostics::{self as diagnostics, BoxPlot};
use ndarray::{Array2, ArrayView1};

use super::matrices::heat_map;
use super::{MOST_GROUPS, MOST_ROWS, are_whole, at_most, bar, require_some};
use crate::error::{About, Result, one_each, unsuitable};
use crate::{Axis, Color, Figure, Geometry, Mark, Panel};

/// A box plot of a column, with a box for each value of the column `by` if one is named.
///
/// ```
/// use flujo_core::Data;
///
/// let data = Data::new().with("mass", &[3.7, 3.8, 5.0, 5.7]).with("species", &["a", "a", "g", "g"]);
/// let figure = flujo_plots::box_plot(&data, "mass", Some("species"))?;
/// # Ok::<(), flujo_plots::PlotError>(())
/// ```
///
/// # Errors
///
/// If a column is unknown or of another length, the values are not a vector of numbers, or no row
/// is complete.
pub fn box_plot(data: &Data, column: &str, by: Option<&str>) -> Result<Figure> {
    let (mut panel, samples) = by_group(data, column, by)?;
    let (mut boxes, mut whiskers, mut medians, mut outliers) =
        (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (values, row) in samples.iter().zip(0..) {
        let (found, y) = (BoxPlot::of(values).about(column)?, f64::from(row));
        boxes.push([[found.lower_quartile, y - 0.3], [found.upper_quartile, y + 0.3]]);
        whiskers.push(bar(y, found.lower_whisker, found.lower_quartile));
        whiskers.push(bar(y, found.upper_quartile, found.upper_whisker));
        medians.push([[found.median, y - 0.3], [found.median, y + 0.3]]);
        outliers.extend(found.outliers.iter().map(|&x| [x, y]));
    }
    panel.marks.extend([
        Mark::new(Geometry::Bars(boxes)).opacity(0.45).label("quartiles"),
        Mark::lines(medians).color(Color::Ink).label("median"),
        Mark::lines(whiskers).size(1.2).label("within 1.5 IQR"),
    ]);
    panel
        .marks
        .extend((!outliers.is_empty()).then(|| Mark::points(outliers).size(4.0).label("beyond")));
    Ok(panel.into())
}

/// The mean and standard deviation of a column in each group, with the group's size.
///
/// # Errors
///
/// As for [`box_plot`].
pub fn group_means(data: &Data, column: &str, by: &str) -> Result<Figure> {
    let (mut panel, samples) = by_group(data, column, Some(by))?;
    let (mut means, mut spreads) = (Vec::new(), Vec::new());
    for (values, row) in samples.iter().zip(0..) {
        let (mean, y) = (diagnostics::mean(values).about(column)?, f64::from(row));
        means.push([mean, y]);
        spreads.extend(diagnostics::sd(values).map(|sd| bar(y, mean - sd, mean + sd)));
    }
    panel.marks.extend([
        Mark::points(means).size(7.0).opacity(1.0).label("mean"),
        Mark::lines(spreads).label("± sd"),
    ]);
    Ok(panel.into())
}

/// One column against another, coloured by a third if one is named. More than eight groups get a
/// panel each.
///
/// # Errors
///
/// As for [`box_plot`].
pub fn scatter(data: &Data, x: &str, y: &str, by: Option<&str>) -> Result<Figure> {
    let Table { columns, mut groups, note } = Table::read(data, &[x, y], by)?;
    let axis = |name: &str, at: usize| Axis::new(name).whole(are_whole(columns[at]));
    let frame = Panel::new(axis(x, 0), axis(y, 1));
    let dots =
        |rows: &[usize]| Mark::points(rows.iter().map(|&row| [columns[0][row], columns[1][row]]));
    if groups.len() <= Color::DISTINCT {
        let mut marks: Vec<_> = (groups.iter().enumerate())
            .map(|(index, (name, rows))| dots(rows).color(Color::Series(index)).label(name))
            .collect();
        // A small group must not look weightier than a large one.
        let look =
            marks.iter().map(|mark| (mark.size, mark.opacity)).min_by(|a, b| a.0.total_cmp(&b.0));
        marks
            .iter_mut()
            .zip(look.into_iter().cycle())
            .for_each(|(mark, look)| (mark.size, mark.opacity) = look);
        return Ok(Figure::from(frame.with_all(marks)).panel_height(320.0).noting(note));
    }
    let cut = at_most(&mut groups, MOST_GROUPS, "groups");
    let panels =
        groups.iter().map(|(name, rows)| frame.clone().title(name).with(dots(rows).size(3.5)));
    Ok(Figure::wrapped(panels.collect()).share_x().share_y().noting(note).noting(cut))
}

/// The Pearson correlations of these columns, or of all the vectors of numbers if none is named.
///
/// # Errors
///
/// As for [`box_plot`], or if every column is constant.
pub fn correlations(data: &Data, columns: &[&str]) -> Result<Figure> {
    let is_vector = |column: &Column| column.numbers().is_some_and(|numbers| numbers.ndim() == 1);
    let names: Vec<_> = match columns {
        [] => data.iter().filter(|(_, column)| is_vector(column)).map(|(name, _)| name).collect(),
        _ => columns.to_vec(),
    };
    require_some(names.len(), "columns of numbers")?;
    let Table { columns, groups, note } = Table::read(data, &names, None)?;
    let rows = &groups[0].1;
    let table =
        Array2::from_shape_fn((rows.len(), names.len()), |(row, at)| columns[at][rows[row]]);
    let matrix = diagnostics::correlation_matrix(&table).about("correlations")?;
    let mut figure =
        heat_map("correlation", &matrix.mapv(|cell| cell.unwrap_or(f64::NAN)), &names, &names)?;
    if let Geometry::Cells { limits, .. } = &mut figure.panels[0].marks[0].shape {
        *limits = [-1.0, 1.0];
    }
    let constant = matrix
        .iter()
        .any(|cell| cell.is_err())
        .then(|| "A constant column has no correlation.".to_owned());
    Ok(figure.noting(note).noting(constant))
}

/// Columns of numbers, with their complete rows in groups.
struct Table<'a> {
    columns: Vec<ArrayView1<'a, f64>>,
    groups: Vec<(String, Vec<usize>)>,
    note: Option<String>,
}

impl<'a> Table<'a> {
    fn read(data: &'a Data, names: &[&str], by: Option<&str>) -> Result<Self> {
        let columns = names.iter().map(|name| numbers(data, name)).collect::<Result<Vec<_>>>()?;
        let total = columns[0].len();
        let labels = by.map(|by| labels(data, by)).transpose()?;
        for length in columns.iter().map(|column| column.len()).chain(labels.as_ref().map(Vec::len))
        {
            one_each((length, "values in a column"), (total, "row of the first"))?;
        }
        let mut groups = labels
            .map_or_else(|| vec![(String::new(), (0..total).collect())], |labels| groups(&labels));
        for (_, rows) in &mut groups {
            rows.retain(|&row| columns.iter().all(|column| column[row].is_finite()));
        }
        groups.retain(|(_, rows)| !rows.is_empty());
        if groups.iter().all(|(name, _)| name.parse::<f64>().is_ok()) {
            let value = |name: &str| name.parse().unwrap_or(f64::NAN);
            groups.sort_by(|a, b| value(&a.0).total_cmp(&value(&b.0)));
        }
        let complete: usize = groups.iter().map(|(_, rows)| rows.len()).sum();
        require_some(complete, "complete rows")?;
        let note =
            || format!("Rows left out for a value that is not finite: {}.", total - complete);
        Ok(Self { columns, groups, note: (complete < total).then(note) })
    }
}

fn column<'a>(data: &'a Data, name: &str) -> Result<&'a Column> {
    let known = data.iter().map(|(name, _)| name);
    Ok(data.get(name).ok_or_else(|| UnknownName::new("column", name, known))?)
}

fn numbers<'a>(data: &'a Data, name: &str) -> Result<ArrayView1<'a, f64>> {
    let vector =
        column(data, name)?.numbers().and_then(|numbers| numbers.into_dimensionality().ok());
    vector.ok_or_else(|| {
        unsuitable(format!("`{name}` is not a vector of numbers"), "name a column that is")
    })
}

fn labels(data: &Data, name: &str) -> Result<Vec<String>> {
    match column(data, name)? {
        Column::Labels(labels) => Ok(labels.to_vec()),
        Column::Numbers(_) => Ok(numbers(data, name)?.iter().map(f64::to_string).collect()),
    }
}

/// A panel with a row for each group, and each group's values.
fn by_group(data: &Data, column: &str, by: Option<&str>) -> Result<(Panel, Vec<Vec<f64>>)> {
    let Table { columns, mut groups, note } = Table::read(data, &[column], by)?;
    let cut = at_most(&mut groups, MOST_ROWS, "groups");
    let names = groups.iter().map(|(name, rows)| format!("{name} (n = {})", rows.len()));
    let mut panel =
        Panel::new(column, Axis::categories(by.unwrap_or_default(), names)).rows(groups.len());
    panel.height = panel.height.max(40.0 * groups.len().min(5) as f64);
    panel.notes.extend(note.into_iter().chain(cut));
    let values = groups.iter().map(|(_, rows)| rows.iter().map(|&row| columns[0][row]).collect());
    Ok((panel, values.collect()))
}
