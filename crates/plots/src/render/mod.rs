//! From a [`Figure`] to a [`Scene`] of shapes in pixels, and from that to SVG or PNG.

mod axes;
mod cells;
mod geometry;
mod labels;
mod layout;
mod legend;
mod marks;
#[cfg(feature = "png")]
pub(crate) mod png;
mod ruler;
mod scale;
mod scene;
#[cfg(feature = "png")]
mod stroke;
pub(crate) mod svg;
mod text;

use std::ops::RangeInclusive;

pub(crate) use cells::gradient;
use marks::Omitted;
use scene::{Lettering, Scene};

use crate::error::{Result, one_each, unsuitable};
use crate::{Figure, Geometry};

const MARGIN: f64 = 10.0;
const MOST_PANELS: usize = 400;
const MOST_CORNERS: usize = 1_000_000;

pub(crate) fn scene(figure: &Figure) -> Result<Scene> {
    check(figure)?;
    let mut scene = Scene { description: describe(figure), ..Scene::default() };
    let room = figure.width - 2.0 * MARGIN;
    let write = |scene: &mut Scene, text: &str, top: f64, lettering: Lettering| {
        let lines = text::wrap(text, lettering.size, room, 4);
        scene.lines(&lines, [MARGIN, top], lettering);
        if lines.is_empty() { top } else { top + lettering.height(&lines) + 3.0 }
    };
    let top = write(&mut scene, &figure.title, MARGIN, Lettering::TITLE);
    let mut omitted = Omitted::default();
    let mut bottom =
        layout::draw(&mut scene, figure, [MARGIN, MARGIN + room], top, &mut omitted)? + 4.0;

    let has_log = figure.panels.iter().any(|panel| panel.x.log || panel.y.log);
    let reason = if has_log { "not finite, or not positive on a log axis" } else { "not finite" };
    let mut notes = figure.notes.clone();
    notes.extend(figure.panels.iter().flat_map(|panel| &panel.notes).cloned());
    let counted = [
        (omitted.values, format!("Values left out as {reason}")),
        (omitted.labels, "Labels left out for want of room".into()),
    ];
    notes.extend(
        counted
            .iter()
            .filter(|(count, _)| *count > 0)
            .map(|(count, what)| format!("{what}: {count}.")),
    );
    let mut seen = std::collections::HashSet::new();
    for note in notes.iter().filter(|note| seen.insert(*note)) {
        bottom = write(&mut scene, note, bottom, Lettering::NOTE);
    }
    scene.size = [figure.width.ceil(), (bottom + MARGIN - 4.0).ceil()];

    let corners: usize = scene.paths.iter().flat_map(|path| &path.parts).map(Vec::len).sum();
    if corners > MOST_CORNERS {
        return Err(unsuitable(
            format!(
                "the figure has {corners} corners even when thinned, of at most {MOST_CORNERS}"
            ),
            "draw fewer lines, sort a line by x, or draw its points as dots",
        ));
    }
    Ok(scene)
}

fn check(figure: &Figure) -> Result<()> {
    let within = |what: &str, value: f64, range: RangeInclusive<f64>| {
        let problem =
            || format!("{what} is {value}, not from {} to {}", range.start(), range.end());
        if range.contains(&value) {
            Ok(())
        } else {
            Err(unsuitable(problem(), "bring it into that range"))
        }
    };
    within("the number of panels", figure.panels.len() as f64, 1.0..=MOST_PANELS as f64)?;
    within("the number of columns", figure.columns as f64, 1.0..=MOST_PANELS as f64)?;
    within("the width", figure.width, 120.0..=10_000.0)?;
    for panel in &figure.panels {
        within("a panel's height", panel.height, 30.0..=10_000.0)?;
        within("a panel's weight", panel.weight, 0.01..=100.0)?;
        for mark in &panel.marks {
            within("a mark's opacity", mark.opacity, 0.0..=1.0)?;
            within("a mark's size", mark.size, 0.0..=200.0)?;
            match &mark.shape {
                Geometry::Band { x, lower, upper } => {
                    one_each((lower.len(), "lower edges"), (x.len(), "x"))?;
                    one_each((upper.len(), "upper edges"), (x.len(), "x"))?;
                }
                Geometry::Cells { limits: [lower, upper], .. }
                    if !(lower.is_finite() && upper.is_finite() && lower <= upper) =>
                {
                    let problem = format!("colours cannot run from {lower} to {upper}");
                    return Err(unsuitable(problem, "give finite limits, the lower first"));
                }
                _ => {}
            }
        }
    }
    Ok(())
}

/// The title, or else what the first panel shows.
fn describe(figure: &Figure) -> String {
    let panel = &figure.panels[0];
    let description = match (figure.title.as_str(), panel.y.label.as_str()) {
        ("", "") => panel.x.label.clone(),
        ("", y) => format!("{y} against {}", panel.x.label),
        (title, _) => title.to_owned(),
    };
    text::printable(&text::shorten(&description, 1.0, 100.0))
}
