//! A figure as flat shapes in pixels, from which both formats are written.

use super::text;
use crate::{Color, Point};

/// A rectangle on the page, where y grows downwards.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Frame {
    pub min: Point,
    pub max: Point,
}

impl Frame {
    pub(super) fn new([left, top]: Point, [width, height]: [f64; 2]) -> Self {
        Self { min: [left, top], max: [left + width, top + height] }
    }

    /// The least frame that holds the points.
    pub(super) fn around<const N: usize>(points: [Point; N]) -> Self {
        let [min, max] = [f64::min, f64::max].map(|end| {
            points.into_iter().fold(points[0], |a, b| [end(a[0], b[0]), end(a[1], b[1])])
        });
        Self { min, max }
    }

    pub(super) fn length(&self, axis: usize) -> f64 {
        self.max[axis] - self.min[axis]
    }

    pub(super) fn middle(&self) -> Point {
        [0, 1].map(|axis| self.min[axis].midpoint(self.max[axis]))
    }

    pub(super) fn grown(&self, by: f64) -> Self {
        Self { min: self.min.map(|at| at - by), max: self.max.map(|at| at + by) }
    }

    pub(super) fn contains(&self, point: Point) -> bool {
        (0..2).all(|axis| (self.min[axis]..=self.max[axis]).contains(&point[axis]))
    }

    pub(super) fn overlaps(&self, other: &Self) -> bool {
        (0..2).all(|axis| self.min[axis] < other.max[axis] && other.min[axis] < self.max[axis])
    }

    pub(super) fn corners(&self) -> Vec<Point> {
        vec![self.min, [self.max[0], self.min[1]], self.max, [self.min[0], self.max[1]]]
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Pen {
    Line {
        width: f64,
        dashed: bool,
    },
    /// Each point is a dot.
    Dots {
        diameter: f64,
    },
    Fill,
    /// A fill without anti-aliasing, so that no seam shows between neighbours.
    Tiles,
}

/// The lengths of a dash and of a gap, in widths of the line.
pub(crate) const DASH: [f64; 2] = [4.0, 3.0];

/// Outlines that are painted as one: where they overlap, the colour does not deepen.
pub(crate) struct Path {
    pub parts: Vec<Vec<Point>>,
    pub pen: Pen,
    pub color: Color,
    pub opacity: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Anchor {
    Start,
    Middle,
    End,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Lettering {
    pub size: f64,
    pub color: Color,
    pub anchor: Anchor,
    /// Whether it reads up the page.
    pub upright: bool,
}

impl Lettering {
    pub(crate) const TITLE: Self = Self::new(15.0, Color::Ink);
    pub(crate) const HEADING: Self = Self::new(12.5, Color::Ink);
    pub(crate) const LABEL: Self = Self::new(12.0, Color::Ink).anchor(Anchor::Middle);
    pub(crate) const SMALL: Self = Self::new(11.0, Color::Ink);
    pub(crate) const NOTE: Self = Self::new(11.0, Color::Rgb([0x55; 3]));

    const fn new(size: f64, color: Color) -> Self {
        Self { size, color, anchor: Anchor::Start, upright: false }
    }

    pub(crate) const fn anchor(self, anchor: Anchor) -> Self {
        Self { anchor, ..self }
    }

    pub(crate) const fn upright(self) -> Self {
        Self { upright: true, ..self }
    }

    /// The distance from one line to the next.
    pub(crate) const fn leading(&self) -> f64 {
        1.3 * self.size
    }

    /// The height of so many lines.
    pub(crate) fn height(&self, lines: &[String]) -> f64 {
        self.leading() * lines.len() as f64
    }
}

pub(crate) struct Text {
    pub text: String,
    /// The anchor, on the baseline.
    pub at: Point,
    pub lettering: Lettering,
}

/// Paths from back to front, with all text in front of them.
#[derive(Default)]
pub(crate) struct Scene {
    pub size: [f64; 2],
    /// For readers who cannot see it.
    pub description: String,
    pub paths: Vec<Path>,
    pub texts: Vec<Text>,
}

impl Scene {
    pub(crate) fn path(
        &mut self,
        mut parts: Vec<Vec<Point>>,
        pen: Pen,
        color: Color,
        opacity: f64,
    ) {
        parts.retain(|part| !part.is_empty());
        match self.paths.last_mut() {
            _ if parts.is_empty() => {}
            Some(last)
                if (last.pen, last.color, last.opacity, opacity) == (pen, color, 1.0, 1.0) =>
            {
                last.parts.append(&mut parts);
            }
            _ => self.paths.push(Path { parts, pen, color, opacity }),
        }
    }

    /// Writes a line whose middle, across the direction of reading, is at `at`.
    pub(crate) fn text(&mut self, text: &str, mut at: Point, lettering: Lettering) {
        at[usize::from(!lettering.upright)] += 0.35 * lettering.size;
        if !text.is_empty() {
            self.texts.push(Text { text: text::printable(text), at, lettering });
        }
    }

    /// Writes lines, the first with its top at `at`.
    pub(crate) fn lines(&mut self, lines: &[String], at: Point, lettering: Lettering) {
        for (index, line) in lines.iter().enumerate() {
            let mut at = at;
            at[usize::from(!lettering.upright)] += (index as f64 + 0.5) * lettering.leading();
            self.text(line, at, lettering);
        }
    }
}
