//! Text inside a panel, placed so that no two labels meet.

use super::marks::Projection;
use super::scene::{Anchor, Frame, Lettering, Pen, Scene};
use super::text;
use crate::{Color, Mark, Point, Shape, Shown};

/// More labels than this cannot be read in one panel.
const MOST: usize = 200;

const SIDES: [Point; 8] = [
    [1.0, 0.0],
    [-1.0, 0.0],
    [0.0, -1.0],
    [0.0, 1.0],
    [1.0, -1.0],
    [-1.0, -1.0],
    [1.0, 1.0],
    [-1.0, 1.0],
];

/// Writes the labels that are shown in place, and counts those for which there is no room.
pub(super) fn draw(scene: &mut Scene, marks: &[Mark], view: &Projection<'_>) -> usize {
    let labelled =
        marks.iter().filter(|mark| mark.shown == Shown::InPlace && !mark.label.is_empty());
    let labelled: Vec<_> = labelled
        .map(|mark| (mark, anchors(mark, view)))
        .filter(|(_, anchors)| anchors.iter().any(|&at| view.frame.grown(0.01).contains(at)))
        .collect();
    let shown = &labelled[..labelled.len().min(MOST)];
    let mut taken: Vec<_> = (shown.iter().filter(|(mark, _)| matches!(mark.shape, Shape::Text(_))))
        .map(|(mark, anchors)| Frame::new(anchors[0], [0.0; 2]).grown(mark.size / 2.0))
        .collect();
    let mut omitted = labelled.len() - shown.len();
    for (mark, anchors) in shown {
        let lettering = Lettering::SMALL.anchor(Anchor::Middle);
        let label = text::shorten(&mark.label, lettering.size, 0.6 * view.frame.length(0));
        let size = [text::width(&label, lettering.size) + 3.0, lettering.leading()];
        let gap = mark.size / 2.0 + 1.5;
        let beside = |at: Point, side: Point| {
            let corner =
                |axis: usize| at[axis] + side[axis] * (gap + size[axis] / 2.0) - size[axis] / 2.0;
            Frame::new([0, 1].map(corner), size)
        };
        // A label must not sit on its own line.
        let is_clear = |side: &Point| match anchors[..] {
            [first, second, ..] => side[usize::from(first[0] != second[0])] != 0.0,
            _ => true,
        };
        let sides = || SIDES.into_iter().filter(is_clear);
        let mut places = anchors.iter().flat_map(|&at| sides().map(move |side| beside(at, side)));
        let is_free = |place: &Frame| {
            [place.min, place.max].into_iter().all(|corner| view.frame.contains(corner))
                && taken.iter().all(|other| !place.overlaps(other))
        };
        let Some(place) = places.find(is_free) else {
            omitted += 1;
            continue;
        };
        scene.path(vec![place.corners()], Pen::Fill, Color::Rgb([255; 3]), 0.75);
        scene.text(&label, place.middle(), lettering);
        taken.push(place);
    }
    omitted
}

/// The points beside which a mark's label may stand, best first.
fn anchors(mark: &Mark, view: &Projection<'_>) -> Vec<Point> {
    let [from, to] = match &mark.shape {
        Shape::Text(at) => return vec![view.place(*at)],
        Shape::Points(points) => return points.iter().take(1).map(|&at| view.place(at)).collect(),
        Shape::Lines(lines) => {
            return lines.iter().flatten().last().map(|&at| view.place(at)).into_iter().collect();
        }
        Shape::Vertical(x) | Shape::Span([_, x]) => view.across(0, *x),
        Shape::Horizontal(y) => view.across(1, *y),
        _ => return Vec::new(),
    };
    let along =
        |step: u8| [0, 1].map(|axis| to[axis] + f64::from(step) / 24.0 * (from[axis] - to[axis]));
    (0..24).map(along).collect()
}
