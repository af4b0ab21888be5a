//! Legends. They stand above what they explain, so they hide no data.

use super::scene::{Frame, Lettering, Pen, Scene};
use super::text;
use crate::{Color, Geometry, Mark, Panel, Point, Shown};

const KEY: f64 = 20.0;
const GAP: f64 = 14.0;
const ROW: f64 = 17.0;

/// Entries beyond this many are counted and not listed.
const MOST: usize = 24;

#[derive(Clone, Copy, PartialEq)]
enum Symbol {
    Line { dashed: bool, thick: bool },
    Patch,
    Dot,
    Tick,
}

#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    symbol: Symbol,
    mark: &'a Mark,
}

/// The first mark with each label.
pub(super) fn entries(panels: &[Panel]) -> Vec<Entry<'_>> {
    let mut seen = std::collections::HashSet::new();
    let marks = panels.iter().flat_map(|panel| &panel.marks);
    marks.filter_map(Entry::of).filter(|entry| seen.insert(&entry.mark.label)).collect()
}

/// Whether one legend serves all the panels: a label has one look, and a look has one label.
pub(super) fn is_common(panels: &[Panel]) -> bool {
    let all = entries(panels);
    let agrees = |panel: &Panel| {
        let own = entries(std::slice::from_ref(panel));
        let is_own =
            |other: &Entry<'_>| own.iter().any(|entry| entry.mark.label == other.mark.label);
        own.iter().all(|entry| {
            all.iter().all(|other| match entry.mark.label == other.mark.label {
                true => entry.look() == other.look(),
                false => entry.look() != other.look() || is_own(other),
            })
        })
    };
    panels.len() > 1 && all.len() <= MOST && panels.iter().all(agrees)
}

impl<'a> Entry<'a> {
    fn of(mark: &'a Mark) -> Option<Self> {
        let symbol = match mark.shape {
            Geometry::Lines(_) | Geometry::Vertical(_) | Geometry::Horizontal(_) => {
                Symbol::Line { dashed: mark.is_dashed(), thick: mark.size > 3.0 }
            }
            Geometry::Band { .. } | Geometry::Bars(_) | Geometry::Span(_) => Symbol::Patch,
            Geometry::Points(_) => Symbol::Dot,
            Geometry::Rug(_) => Symbol::Tick,
            Geometry::Text(_) | Geometry::Cells { .. } => return None,
        };
        (mark.shown == Shown::InLegend && !mark.label.is_empty()).then_some(Self { symbol, mark })
    }

    fn look(&self) -> (Symbol, Color) {
        (self.symbol, self.mark.color)
    }

    fn draw(&self, scene: &mut Scene, [x, y]: Point) {
        let Mark { color, opacity, size, .. } = *self.mark;
        let (middle, width) = (x + KEY / 2.0, size.clamp(1.0, 6.0));
        let (part, pen) = match self.symbol {
            Symbol::Line { dashed, .. } => {
                (vec![[x, y], [x + KEY, y]], Pen::Line { width, dashed })
            }
            Symbol::Patch => (Frame::new([x, y - 5.0], [KEY, 10.0]).corners(), Pen::Fill),
            Symbol::Dot => (vec![[middle, y]], Pen::Dots { diameter: size.clamp(5.0, 10.0) }),
            Symbol::Tick => {
                (vec![[middle, y - 5.0], [middle, y + 5.0]], Pen::Line { width, dashed: false })
            }
        };
        scene.path(vec![part], pen, color, opacity.max(if pen == Pen::Fill { 0.15 } else { 0.6 }));
    }
}

/// Entries in rows, each with its offset from the top left corner.
#[derive(Default)]
pub(super) struct Legend<'a> {
    placed: Vec<(Option<Entry<'a>>, String, Point)>,
}

impl<'a> Legend<'a> {
    pub(super) fn new(entries: &[Entry<'a>], width: f64) -> Self {
        let size = Lettering::SMALL.size;
        let listed =
            entries.iter().take(MOST).map(|entry| (Some(*entry), entry.mark.label.clone()));
        let rest =
            (entries.len() > MOST).then(|| (None, format!("and {} more", entries.len() - MOST)));
        let (mut placed, [mut x, mut y]) = (Vec::new(), [0.0, ROW / 2.0]);
        for (entry, label) in listed.chain(rest) {
            let label = text::shorten(&label, size, width - KEY - 5.0);
            let length = KEY + 5.0 + text::width(&label, size);
            if x > 0.0 && x + length > width {
                [x, y] = [0.0, y + ROW];
            }
            placed.push((entry, label, [x, y]));
            x += length + GAP;
        }
        Self { placed }
    }

    pub(super) fn height(&self) -> f64 {
        self.placed.last().map_or(0.0, |(_, _, [_, y])| y + ROW / 2.0)
    }

    pub(super) fn draw(&self, scene: &mut Scene, [left, top]: Point) {
        for (entry, label, [x, y]) in &self.placed {
            if let Some(entry) = entry {
                entry.draw(scene, [left + x, top + y]);
            }
            scene.text(label, [left + x + KEY + 5.0, top + y], Lettering::SMALL);
        }
    }
}
