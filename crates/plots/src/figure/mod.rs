//! A figure as plain data, and the ways to combine figures.

pub(crate) mod mark;
mod output;
pub(crate) mod panel;

use mark::{Color, Geometry, Mark, Shown};
use ndarray::{AsArray, Ix1};
use panel::{Axis, Panel, Ticks};

use crate::error::{Result, one_each};

/// Panels in a grid. It is plain data until it is [saved](Self::save).
///
/// A method that changes axes or adds a mark does so in every panel. To change one, reach it
/// through [`panels`](Self::panels).
///
/// ```
/// use flujo_plots::{Figure, ecdf, histogram};
///
/// let masses = [0.2, 0.5, 0.9, 1.4, 3.0, 8.5];
/// let figure = Figure::grid([histogram(&masses)?, ecdf(&masses)?], 2)
///     .title("Prey")
///     .x_label("mass (g)")
///     .share_x()
///     .vertical(1.0, "one gram");
/// assert!(figure.to_svg()?.contains("one gram"));
/// # Ok::<(), flujo_plots::PlotError>(())
/// ```
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[must_use = "a figure does nothing until it is saved or shown"]
pub struct Figure {
    /// Written at the top.
    pub title: String,
    /// The panels, row by row.
    pub panels: Vec<Panel>,
    /// The number of panels in a row.
    pub columns: usize,
    /// The width in pixels. The height follows from the panels and their text.
    pub width: f64,
    /// Written at the bottom: what the figure leaves out.
    pub notes: Vec<String>,
}

impl From<Panel> for Figure {
    fn from(panel: Panel) -> Self {
        Self::new([panel], 1)
    }
}

impl Figure {
    /// Panels in rows of `columns`, at the heights that they have.
    pub fn new(panels: impl IntoIterator<Item = Panel>, columns: usize) -> Self {
        let panels: Vec<_> = panels.into_iter().collect();
        let columns = columns.clamp(1, panels.len().max(1));
        let width = (400.0 + 160.0 * columns as f64).max(130.0 * columns as f64);
        Self { title: String::new(), panels, columns, width, notes: Vec::new() }
    }

    /// The panels of all the figures, in rows of `columns`. A figure's title goes to its first panel.
    pub fn grid(figures: impl IntoIterator<Item = Self>, columns: usize) -> Self {
        let (mut panels, mut notes, mut groups) = (Vec::new(), Vec::new(), 0);
        for mut figure in figures {
            let taken = groups;
            figure.axes().for_each(|axis| axis.group = axis.group.map(|group| group + taken));
            groups = groups.max(figure.unused_group());
            if let Some(first) = figure.panels.first_mut() {
                first.title = joined(&figure.title, ": ", &first.title);
            }
            panels.append(&mut figure.panels);
            notes.append(&mut figure.notes);
        }
        Self { notes, ..Self::new(panels, columns) }.compact()
    }

    /// Draws the marks of `other` over these, panel by panel and in colours not yet used. A figure
    /// of one panel goes over every panel.
    ///
    /// # Errors
    ///
    /// If the panels do not pair up, or list different categories.
    pub fn overlay(mut self, mut other: Self) -> Result<Self> {
        if other.panels.len() != 1 {
            one_each((other.panels.len(), "panels to overlay"), (self.panels.len(), "panel"))?;
        }
        let series =
            |mark: &Mark| if let Color::Series(index) = mark.color { index + 1 } else { 0 };
        let used = self.marks().map(|mark| series(mark)).max().unwrap_or(0);
        for mark in other.marks().filter(|mark| series(mark) > 0) {
            mark.color = Color::Series(series(mark) - 1 + used);
        }
        for (panel, over) in self.panels.iter_mut().zip(other.panels.iter().cycle()) {
            merge(&mut panel.x, &over.x)?;
            merge(&mut panel.y, &over.y)?;
            panel.subtitle = joined(&panel.subtitle, "; ", &over.subtitle);
            panel.message = joined(&panel.message, "; ", &over.message);
            panel.notes.extend_from_slice(&over.notes);
            panel.marks.extend_from_slice(&over.marks);
        }
        self.notes.append(&mut other.notes);
        Ok(self)
    }

    /// Puts a name on the figure's series and numbers, to tell them from another's in an overlay.
    pub fn named(mut self, name: &str) -> Self {
        for panel in &mut self.panels {
            let mut series: Vec<_> = panel
                .marks
                .iter_mut()
                .filter(|mark| matches!(mark.color, Color::Series(_)))
                .collect();
            let is_listed = |mark: &Mark| mark.shown == Shown::InLegend && !mark.label.is_empty();
            if series.iter().any(|mark| is_listed(mark)) {
                for mark in series.iter_mut().filter(|mark| is_listed(mark)) {
                    mark.label = format!("{name}: {}", mark.label);
                }
            } else if let Some(mark) = series.pop() {
                (mark.label, mark.shown) = (name.to_owned(), Shown::InLegend);
            }
            if !panel.subtitle.is_empty() {
                panel.subtitle = format!("{name}: {}", panel.subtitle);
            }
        }
        self
    }

    /// Adds a mark in front of the others.
    pub fn with(self, mark: Mark) -> Self {
        self.each(|panel| {
            let is_space = panel.is_blank() && panel.x.label.is_empty();
            if !is_space && panel.message.is_empty() {
                panel.marks.push(mark.clone());
            }
        })
    }

    /// Adds a reference line at `x`, with its label beside it.
    pub fn vertical(self, x: f64, label: &str) -> Self {
        self.with(Mark::new(Geometry::Vertical(x)).label(label).shown(Shown::InPlace))
    }

    /// Adds a reference line at `y`, with its label beside it.
    pub fn horizontal(self, y: f64, label: &str) -> Self {
        self.with(Mark::new(Geometry::Horizontal(y)).label(label).shown(Shown::InPlace))
    }

    /// Shades an interval of x, such as the HDI of a boundary.
    pub fn interval(self, lower: f64, upper: f64, label: &str) -> Self {
        self.with(Mark::new(Geometry::Span([lower, upper])).label(label))
    }

    /// Adds a tick on the x axis for each value.
    pub fn rug<'x>(self, x: impl AsArray<'x, f64, Ix1>, label: &str) -> Self {
        self.with(Mark::new(Geometry::Rug(x.into().to_vec())).label(label))
    }

    /// Sets the title.
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Adds a note at the bottom.
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Labels the x axes.
    pub fn x_label(self, label: &str) -> Self {
        self.each(|panel| panel.x.label = label.to_owned())
    }

    /// Labels the y axes.
    pub fn y_label(self, label: &str) -> Self {
        self.each(|panel| panel.y.label = label.to_owned())
    }

    /// Fixes the range of x.
    pub fn x_limits(self, lower: f64, upper: f64) -> Self {
        self.each(|panel| panel.x.limits = [Some(lower), Some(upper)])
    }

    /// Fixes the range of y.
    pub fn y_limits(self, lower: f64, upper: f64) -> Self {
        self.each(|panel| panel.y.limits = [Some(lower), Some(upper)])
    }

    /// Makes the x axes logarithmic.
    pub fn log_x(self) -> Self {
        self.each(|panel| panel.x.log = true)
    }

    /// Makes the y axes logarithmic.
    pub fn log_y(self) -> Self {
        self.each(|panel| panel.y.log = true)
    }

    /// Gives all panels one range of x.
    pub fn share_x(mut self) -> Self {
        let group = Some(self.unused_group());
        self.each(|panel| panel.x.group = group)
    }

    /// Gives all panels one range of y.
    pub fn share_y(mut self) -> Self {
        let group = Some(self.unused_group());
        self.each(|panel| panel.y.group = group)
    }

    /// Runs x up the page and y across it.
    pub fn sideways(self) -> Self {
        self.each(|panel| panel.sideways = true)
    }

    /// Sets the number of panels in a row.
    pub fn columns(self, columns: usize) -> Self {
        Self { columns, ..self }
    }

    /// Sets the width in pixels. Text keeps its size, so a narrow figure suits a narrow screen.
    pub fn width(self, width: f64) -> Self {
        Self { width, ..self }
    }

    /// Sets the height of the panels in pixels.
    pub fn panel_height(self, height: f64) -> Self {
        self.each(|panel| (panel.height, panel.square) = (height, false))
    }

    /// Panels of one kind, in as square a grid as fits a page.
    pub(crate) fn wrapped(panels: Vec<Panel>) -> Self {
        let columns = match panels.len() {
            4 => 2,
            0..=9 => 3,
            _ => 4,
        };
        Self::new(panels, columns).compact()
    }

    pub(crate) fn noting(mut self, notes: impl IntoIterator<Item = String>) -> Self {
        self.notes.extend(notes);
        self
    }

    /// Lowers the panels of a grid to suit their width, unless they hold rows of text.
    fn compact(self) -> Self {
        let most = match (self.panels.len(), self.columns) {
            (1, _) => return self,
            (_, 1 | 2) => 180.0,
            _ => 140.0,
        };
        self.each(|panel| {
            if !matches!(panel.on_page()[1].ticks, Ticks::Categories(_)) {
                panel.height = panel.height.min(most);
            }
        })
    }

    fn each(mut self, change: impl FnMut(&mut Panel)) -> Self {
        self.panels.iter_mut().for_each(change);
        self
    }

    fn axes(&mut self) -> impl Iterator<Item = &mut Axis> {
        self.panels.iter_mut().flat_map(|panel| [&mut panel.x, &mut panel.y])
    }

    fn marks(&mut self) -> impl Iterator<Item = &mut Mark> {
        self.panels.iter_mut().flat_map(|panel| &mut panel.marks)
    }

    fn unused_group(&mut self) -> usize {
        self.axes().filter_map(|axis| axis.group).max().map_or(0, |last| last + 1)
    }
}

/// Widens an axis to show what another did.
fn merge(axis: &mut Axis, other: &Axis) -> Result<()> {
    if let (Ticks::Categories(own), Ticks::Categories(others)) = (&axis.ticks, &other.ticks)
        && own != others
    {
        return Err(crate::error::unsuitable(
            "the figures list different categories",
            "give both the same names in the same order, or use `Figure::grid`",
        ));
    }
    let wider = [f64::min, f64::max];
    axis.limits = [0, 1].map(|end| Some(wider[end](axis.limits[end]?, other.limits[end]?)));
    if axis.ticks == Ticks::Whole && other.ticks == Ticks::Numbers {
        axis.ticks = Ticks::Numbers;
    }
    Ok(())
}

fn joined(first: &str, separator: &str, second: &str) -> String {
    let separator = if first.is_empty() || second.is_empty() { "" } else { separator };
    format!("{first}{separator}{second}")
}
