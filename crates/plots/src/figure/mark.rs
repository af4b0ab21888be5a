//! What is drawn inside a panel.

use ndarray::Array2;

/// A place in a panel, as `[x, y]` in the units of the data.
pub type Point = [f64; 2];

/// A colour. The named ones stay apart under the common kinds of colour blindness.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Color {
    /// One of eight colours for series, blue first. Lines in the next eight repeat them, dashed.
    Series(usize),
    /// Near black, for observed data.
    Ink,
    /// For references and for what is expected by chance.
    Grey,
    /// Vermilion, for what has gone wrong.
    Alarm,
    /// Red, green and blue.
    Rgb([u8; 3]),
}

/// The first five are from Okabe and Ito's palette, and the rest from Paul Tol's muted one.
const SERIES: [u32; 8] =
    [0x0072b2, 0xe69f00, 0x009e73, 0xcc79a7, 0x56b4e9, 0x882255, 0x999933, 0x332288];

impl Color {
    pub(crate) const DISTINCT: usize = SERIES.len();

    pub(crate) fn rgb(self) -> [u8; 3] {
        let [_, rgb @ ..] = u32::to_be_bytes(match self {
            Self::Series(index) => SERIES[index % Self::DISTINCT],
            Self::Ink => 0x1a1a1a,
            Self::Grey => 0x666666,
            Self::Alarm => 0xd55e00,
            Self::Rgb(rgb) => return rgb,
        });
        rgb
    }
}

/// The geometry of a [`Mark`], in the units of the data.
///
/// A value that is not finite, or not positive on a log axis, is left out, and a note beneath the
/// figure counts those.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Geometry {
    /// Lines, each through its points in order.
    Lines(Vec<Vec<Point>>),
    /// The region between two curves over the same `x`.
    Band { x: Vec<f64>, lower: Vec<f64>, upper: Vec<f64> },
    /// Round dots.
    Points(Vec<Point>),
    /// Rectangles, each by two opposite corners.
    Bars(Vec<[Point; 2]>),
    /// A line across the panel at this x.
    Vertical(f64),
    /// A line across the panel at this y.
    Horizontal(f64),
    /// The strip across the panel between two values of x.
    Span([f64; 2]),
    /// Short ticks on the x axis.
    Rug(Vec<f64>),
    /// The mark's label, written beside a point, clear of other labels.
    Text(Point),
    /// A matrix as a heat map, from the outer corner of its first cell to that of its last, with
    /// columns along x. Its colour bar runs between the `limits`, in two hues if they differ in sign.
    /// Values are printed in the cells if there is room.
    Cells { values: Array2<f64>, corners: [Point; 2], limits: [f64; 2] },
}

/// Where a mark's label appears.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shown {
    /// In the legend.
    InLegend,
    /// Beside the mark. For reference lines and text.
    InPlace,
    /// Nowhere: it only names the mark for [`Panel::mark`](crate::Panel::mark).
    Hidden,
}

/// A shape with its meaning and its look.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Mark {
    /// What is drawn.
    pub shape: Geometry,
    /// What it is, such as `94% HDI`.
    pub label: String,
    /// Where the label appears.
    pub shown: Shown,
    /// Its colour.
    pub color: Color,
    /// From 0 to 1.
    pub opacity: f64,
    /// In pixels: the width of a line, or the diameter of a dot or of the room left around text's point.
    pub size: f64,
    /// Whether lines are dashed.
    pub dashed: bool,
}

impl Mark {
    /// A mark with the usual look for its shape.
    pub fn new(shape: Geometry) -> Self {
        let is_reference = matches!(shape, Geometry::Vertical(_) | Geometry::Horizontal(_));
        let (color, opacity, size) = match shape {
            Geometry::Lines(_) | Geometry::Cells { .. } => (Color::Series(0), 1.0, 1.8),
            Geometry::Band { .. } => (Color::Series(0), 0.25, 0.0),
            Geometry::Points(_) => (Color::Series(0), 1.0, 5.0),
            Geometry::Bars(_) => (Color::Series(0), 0.65, 0.0),
            Geometry::Vertical(_) | Geometry::Horizontal(_) => (Color::Grey, 1.0, 1.0),
            Geometry::Span(_) => (Color::Grey, 0.2, 0.0),
            Geometry::Rug(_) => (Color::Ink, 0.6, 1.0),
            Geometry::Text(_) => (Color::Ink, 1.0, 5.0),
        };
        let shown =
            if matches!(shape, Geometry::Text(_)) { Shown::InPlace } else { Shown::InLegend };
        Self { shape, label: String::new(), shown, color, opacity, size, dashed: is_reference }
    }

    /// A line through the points, in order.
    pub fn line(points: impl IntoIterator<Item = Point>) -> Self {
        Self::new(Geometry::Lines(vec![points.into_iter().collect()]))
    }

    /// Several lines.
    pub fn lines<L: Into<Vec<Point>>>(lines: impl IntoIterator<Item = L>) -> Self {
        Self::new(Geometry::Lines(lines.into_iter().map(Into::into).collect()))
    }

    /// A line that keeps each point's y until the next point's x.
    pub fn steps(points: impl IntoIterator<Item = Point>) -> Self {
        Self::line(stepped(points))
    }

    /// Dots, which are smaller and fainter the more there are.
    pub fn points(points: impl IntoIterator<Item = Point>) -> Self {
        let points: Vec<_> = points.into_iter().collect();
        let (size, opacity) = match points.len() {
            0..=50 => (6.0, 1.0),
            51..=500 => (4.5, 0.75),
            _ => (3.0, 0.35),
        };
        Self::new(Geometry::Points(points)).size(size).opacity(opacity)
    }

    /// Text beside a point.
    pub fn text(at: Point, text: impl Into<String>) -> Self {
        Self::new(Geometry::Text(at)).label(text)
    }

    /// Says what the mark is.
    #[must_use]
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: label.into(), ..self }
    }

    /// Moves the label.
    #[must_use]
    pub fn shown(self, shown: Shown) -> Self {
        Self { shown, ..self }
    }

    /// Sets the colour.
    #[must_use]
    pub fn color(self, color: Color) -> Self {
        Self { color, ..self }
    }

    /// Sets the opacity.
    #[must_use]
    pub fn opacity(self, opacity: f64) -> Self {
        Self { opacity, ..self }
    }

    /// Sets the [size](field@Self::size).
    #[must_use]
    pub fn size(self, size: f64) -> Self {
        Self { size, ..self }
    }

    /// Makes lines dashed or solid.
    #[must_use]
    pub fn dashed(self, dashed: bool) -> Self {
        Self { dashed, ..self }
    }

    /// A name that only code sees.
    pub(crate) fn named(self, name: impl Into<String>) -> Self {
        self.label(name).shown(Shown::Hidden)
    }

    pub(crate) fn is_dashed(&self) -> bool {
        self.dashed
            || matches!(self.color, Color::Series(index) if index / Color::DISTINCT % 2 == 1)
    }
}

impl Geometry {
    /// Visits every value on the x axis (0) or the y axis (1).
    pub(crate) fn visit(&self, axis: usize, mut visit: impl FnMut(f64)) {
        match (self, axis) {
            (Self::Lines(lines), _) => lines.iter().flatten().for_each(|at| visit(at[axis])),
            (Self::Points(points), _) => points.iter().for_each(|at| visit(at[axis])),
            (Self::Bars(bars), _) => bars.iter().flatten().for_each(|at| visit(at[axis])),
            (Self::Text(at), _) => visit(at[axis]),
            (Self::Band { x, .. } | Self::Rug(x), 0) => x.iter().copied().for_each(visit),
            (Self::Band { lower, upper, .. }, _) => {
                lower.iter().chain(upper).copied().for_each(visit);
            }
            (Self::Vertical(at), 0) | (Self::Horizontal(at), 1) => visit(*at),
            (Self::Span(ends), 0) => ends.iter().copied().for_each(visit),
            (Self::Cells { corners, .. }, _) => corners.iter().for_each(|at| visit(at[axis])),
            _ => {}
        }
    }
}

/// The corners of a staircase through the points.
pub(crate) fn stepped(points: impl IntoIterator<Item = Point>) -> Vec<Point> {
    let mut corners: Vec<Point> = Vec::new();
    for [x, y] in points {
        corners.extend(corners.last().map(|last| [x, last[1]]));
        corners.push([x, y]);
    }
    corners
}

/// Pairs each x with its y.
pub(crate) fn paired<'a>(
    x: impl IntoIterator<Item = &'a f64>,
    y: impl IntoIterator<Item = &'a f64>,
) -> Vec<Point> {
    x.into_iter().zip(y).map(|(&x, &y)| [x, y]).collect()
}
