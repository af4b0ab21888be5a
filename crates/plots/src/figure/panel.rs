//! One pair of axes, with its marks.

use super::mark::{Geometry, Mark};

/// What is written along an axis.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub enum Ticks {
    /// Round numbers.
    #[default]
    Numbers,
    /// Round whole numbers.
    Whole,
    /// Names for the positions 0, 1, …, from the left or from the top.
    Categories(Vec<String>),
    /// Names for chosen values.
    Named(Vec<(f64, String)>),
    /// Nothing, where the scale says nothing.
    None,
}

/// An axis of a [`Panel`].
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Axis {
    /// What it measures.
    pub label: String,
    /// What is written along it.
    pub ticks: Ticks,
    /// Its least and greatest value. An end that is `None` follows the marks.
    pub limits: [Option<f64>; 2],
    /// Whether it is logarithmic.
    pub log: bool,
    /// Axes of a figure that have the same group have the same range.
    pub group: Option<usize>,
}

impl Axis {
    /// An axis of numbers.
    pub fn new(label: impl Into<String>) -> Self {
        Self { label: label.into(), ..Self::default() }
    }

    /// An axis with a position for each name.
    pub fn categories(label: &str, names: impl IntoIterator<Item = impl ToString>) -> Self {
        let names = names.into_iter().map(|name| name.to_string()).collect();
        Self::new(label).ticks(Ticks::Categories(names))
    }

    /// Sets what is written along it.
    #[must_use]
    pub fn ticks(self, ticks: Ticks) -> Self {
        Self { ticks, ..self }
    }

    /// Fixes both ends.
    #[must_use]
    pub fn limits(self, lower: f64, upper: f64) -> Self {
        Self { limits: [Some(lower), Some(upper)], ..self }
    }

    /// Gives it the same range as the other axes of this group.
    #[must_use]
    pub fn group(self, group: usize) -> Self {
        Self { group: Some(group), ..self }
    }

    /// An axis that starts at 0.
    pub(crate) fn rising(label: impl Into<String>) -> Self {
        Self { limits: [Some(0.0), None], ..Self::new(label) }
    }

    /// The height of an estimated density, whose numbers nobody reads.
    pub(crate) fn density() -> Self {
        Self::rising("density").ticks(Ticks::None)
    }

    pub(crate) fn whole(self, whole: bool) -> Self {
        if whole { self.ticks(Ticks::Whole) } else { self }
    }
}

impl From<&str> for Axis {
    fn from(label: &str) -> Self {
        Self::new(label)
    }
}

/// One pair of axes, with its marks. One with neither marks nor a message is an empty space.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Panel {
    /// Written above it.
    pub title: String,
    /// Written beneath the title, smaller: the numbers that go with the picture.
    pub subtitle: String,
    /// Written in the middle: why there is nothing to draw.
    pub message: String,
    /// Written at the bottom of the figure: what the panel leaves out.
    pub notes: Vec<String>,
    /// The axis of the first coordinate.
    pub x: Axis,
    /// The axis of the second.
    pub y: Axis,
    /// What is drawn, from back to front.
    pub marks: Vec<Mark>,
    /// Whether x runs up the page and y across it.
    pub sideways: bool,
    /// The height between the axes, in pixels. A row is as high as its highest panel.
    pub height: f64,
    /// Whether its height is set to its width, so that a circle is round.
    pub square: bool,
    /// The width, relative to other columns. A column is as wide as its widest panel.
    pub weight: f64,
}

impl Panel {
    /// A panel with no marks yet.
    pub fn new(x: impl Into<Axis>, y: impl Into<Axis>) -> Self {
        Self {
            title: String::new(),
            subtitle: String::new(),
            message: String::new(),
            notes: Vec::new(),
            x: x.into(),
            y: y.into(),
            marks: Vec::new(),
            sideways: false,
            height: 260.0,
            square: false,
            weight: 1.0,
        }
    }

    /// Adds a mark in front of the others.
    #[must_use]
    pub fn with(self, mark: Mark) -> Self {
        self.with_all([mark])
    }

    /// Sets the title.
    #[must_use]
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Sets the subtitle.
    #[must_use]
    pub fn subtitle(self, subtitle: impl Into<String>) -> Self {
        Self { subtitle: subtitle.into(), ..self }
    }

    /// The shape of the first mark with this label.
    pub fn mark(&self, label: &str) -> Option<&Geometry> {
        self.marks.iter().find(|mark| mark.label == label).map(|mark| &mark.shape)
    }

    pub(crate) fn with_all(mut self, marks: impl IntoIterator<Item = Mark>) -> Self {
        self.marks.extend(marks);
        self
    }

    /// Fills the panel, or says in it why not: one broken variable must not hide the others.
    pub(crate) fn or_say<E: ToString>(
        mut self,
        fill: impl FnOnce(&mut Self) -> Result<(), E>,
    ) -> Self {
        if let Err(reason) = fill(&mut self) {
            (self.message, self.marks) = (reason.to_string(), Vec::new());
        }
        self
    }

    pub(crate) fn square(self) -> Self {
        Self { square: true, ..self }
    }

    pub(crate) fn weight(self, weight: f64) -> Self {
        Self { weight, ..self }
    }

    /// Makes room for a line of text in each of so many rows.
    pub(crate) fn rows(self, rows: usize) -> Self {
        let each = if rows <= 12 { 24.0 } else { 16.0 };
        Self { height: (rows as f64 * each).max(72.0), ..self }
    }

    /// The axes that run across and up the page.
    pub(crate) fn on_page(&self) -> [&Axis; 2] {
        if self.sideways { [&self.y, &self.x] } else { [&self.x, &self.y] }
    }

    pub(crate) fn is_blank(&self) -> bool {
        self.marks.is_empty() && self.message.is_empty()
    }
}
