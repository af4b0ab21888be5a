//! Values that should be uniform, as the difference between their ECDF and the diagonal.

use flujo_diagnostics::support::groups;
use flujo_diagnostics::{Band, Undefined, Uniformity};

use super::{MOST_GROUPS, MOST_PANELS, at_most, band, require_some};
use crate::error::{About, Result, one_each};
use crate::figure::mark::paired;
use crate::{Axis, Color, Figure, Geometry, Mark, Panel, number};

const LEVEL: f64 = 0.95;

/// PIT values, LOO-PIT values or the observations' p-values, under the `label` that says which.
/// Uniform values stay inside the band everywhere, 19 times in 20.
///
/// A curve that is first high and then low means that the predictions are too narrow; first low
/// and then high, too wide; and high or low throughout, too large or too small.
///
/// # Errors
///
/// If there are no values, or one is not in [0, 1].
pub fn pit(label: &str, values: &[f64]) -> Result<Figure> {
    let mut panel = frame(label);
    fill(&mut panel, Uniformity::of(values)).about(label)?;
    Ok(panel.into())
}

/// [`pit`], with a panel for each group.
///
/// # Errors
///
/// As for [`pit`], or if there is not one group for each value.
pub fn pit_by(label: &str, values: &[f64], by: &[impl ToString]) -> Result<Figure> {
    one_each((by.len(), "group labels"), (values.len(), "value"))?;
    Uniformity::of(values).about(label)?;
    let mut groups = groups(&by.iter().map(ToString::to_string).collect::<Vec<_>>());
    let note = at_most(&mut groups, MOST_GROUPS, "groups");
    let panel = |(name, rows): (String, Vec<usize>)| {
        let values: Vec<_> = rows.into_iter().map(|row| values[row]).collect();
        frame(label).title(name).or_say(|panel| fill(panel, Uniformity::of(&values)))
    };
    Ok(Figure::wrapped(groups.into_iter().map(panel).collect()).share_x().share_y().noting(note))
}

/// The ranks of simulation-based calibration, each from 0 to `draws`, with a panel for each named
/// quantity. It reads as [`pit`] does, with the posterior for the prediction.
///
/// # Errors
///
/// If there are no quantities, one has no ranks, or a rank is above `draws`.
pub fn calibration_ranks(quantities: &[(&str, &[usize])], draws: usize) -> Result<Figure> {
    require_some(quantities.len(), "quantities")?;
    let mut quantities = quantities.to_vec();
    let note = at_most(&mut quantities, MOST_PANELS, "quantities");
    let panel = |(name, ranks): (&str, &[usize])| {
        let mut panel = frame("fractional rank of the truth").title(name);
        fill(&mut panel, Uniformity::of_ranks(ranks, draws)).about(name).map(|()| panel)
    };
    let panels = quantities.into_iter().map(panel).collect::<Result<_>>()?;
    Ok(Figure::wrapped(panels).share_x().share_y().noting(note))
}

fn frame(label: &str) -> Panel {
    Panel::new(Axis::new(label).limits(0.0, 1.0), "ECDF − uniform")
}

fn fill(
    panel: &mut Panel,
    test: std::result::Result<Uniformity, Undefined>,
) -> std::result::Result<(), Undefined> {
    let test = test?;
    let difference =
        |ecdf: &[f64]| ecdf.iter().zip(&test.points).map(|(y, x)| y - x).collect::<Vec<_>>();
    let envelope = test.band(LEVEL)?;
    let envelope = Band { lower: difference(&envelope.lower), upper: difference(&envelope.upper) };
    let label = format!("{} simultaneous band", number::percent(LEVEL));
    panel.marks.extend([
        band(&test.points, envelope).color(Color::Grey).opacity(0.2).label(label),
        Mark::new(Geometry::Horizontal(0.0)),
        Mark::line(paired(&test.points, &difference(&test.ecdf))).label("observed"),
    ]);
    panel.subtitle = match test.p_value {
        ..0.001 => "uniformity: p < 0.001".to_owned(),
        p => format!("uniformity: p = {}", number::beside(p, p.max(0.01))),
    };
    Ok(())
}
