//! Text inside a panel, placed so that no two labels meet.

use std::collections::HashSet;

use super::geometry::between;
use super::marks::Projection;
use super::scene::{Anchor, Frame, Lettering, Path, Pen, Scene};
use super::text;
use crate::{Color, Geometry, Mark, Point, Shown};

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
/// Each goes where it hides least of the scene's paths from `first_path` on.
pub(super) fn draw(
    scene: &mut Scene,
    marks: &[Mark],
    view: &Projection<'_>,
    first_path: usize,
) -> usize {
    let labelled =
        marks.iter().filter(|mark| mark.shown == Shown::InPlace && !mark.label.is_empty());
    let labelled: Vec<_> = labelled
        .map(|mark| (mark, anchors(mark, view)))
        .filter(|(_, anchors)| anchors.iter().any(|&at| view.frame.grown(0.01).contains(at)))
        .collect();
    if labelled.is_empty() {
        return 0;
    }
    let ink = Ink::of(&scene.paths[first_path..]);
    let shown = &labelled[..labelled.len().min(MOST)];
    let mut taken: Vec<_> =
        (shown.iter().filter(|(mark, _)| matches!(mark.shape, Geometry::Text(_))))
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
        let places = anchors.iter().flat_map(|&at| sides().map(move |side| beside(at, side)));
        let is_free = |place: &Frame| {
            [place.min, place.max].into_iter().all(|corner| view.frame.contains(corner))
                && taken.iter().all(|other| !place.overlaps(other))
        };
        let Some(place) = places.filter(is_free).min_by_key(|place| ink.under(place)) else {
            omitted += 1;
            continue;
        };
        scene.path(vec![place.corners()], Pen::Fill, Color::Rgb([255; 3]), 0.75);
        scene.text(&label, place.middle(), lettering);
        taken.push(place);
    }
    omitted
}

/// The squares of a panel that lines and dots pass through.
struct Ink(HashSet<[i32; 2]>);

impl Ink {
    const SQUARE: f64 = 3.0;

    fn square(point: Point) -> [i32; 2] {
        point.map(|at| (at / Self::SQUARE) as i32)
    }

    fn of(paths: &[Path]) -> Self {
        let mut squares = HashSet::new();
        for Path { parts, pen, .. } in paths {
            match pen {
                Pen::Dots { .. } => {
                    squares.extend(parts.iter().flatten().map(|&dot| Self::square(dot)))
                }
                Pen::Line { .. } => {
                    for pair in parts.iter().flat_map(|part| part.windows(2)) {
                        let length = (pair[1][0] - pair[0][0]).hypot(pair[1][1] - pair[0][1]);
                        let steps = (length / Self::SQUARE) as u32 + 1;
                        let at =
                            |step| between(pair[0], pair[1], f64::from(step) / f64::from(steps));
                        squares.extend((0..steps).map(|step| Self::square(at(step))));
                    }
                }
                Pen::Fill | Pen::Tiles => {}
            }
        }
        Self(squares)
    }

    fn under(&self, place: &Frame) -> usize {
        let inner = place.grown(-2.0);
        let ([left, top], [right, bottom]) = (Self::square(inner.min), Self::square(inner.max));
        let squares = (left..=right).flat_map(|x| (top..=bottom).map(move |y| [x, y]));
        squares.filter(|square| self.0.contains(square)).count()
    }
}

/// The points beside which a mark's label may stand, best first.
fn anchors(mark: &Mark, view: &Projection<'_>) -> Vec<Point> {
    let [from, to] = match &mark.shape {
        Geometry::Text(at) => return vec![view.place(*at)],
        Geometry::Points(points) => {
            return points.iter().take(1).map(|&at| view.place(at)).collect();
        }
        Geometry::Lines(lines) => {
            return lines.iter().flatten().last().map(|&at| view.place(at)).into_iter().collect();
        }
        Geometry::Vertical(x) | Geometry::Span([_, x]) => view.across(0, *x),
        Geometry::Horizontal(y) => view.across(1, *y),
        _ => return Vec::new(),
    };
    (0..24).map(|step| between(to, from, f64::from(step) / 24.0)).collect()
}
