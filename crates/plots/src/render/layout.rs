//! The grid of panels. Margins come from measured text, and the page grows to hold it.

use super::axes::{self, TICK};
use super::cells::ColorBar;
use super::legend::{self, Legend};
use super::marks::{self, Omitted, Projection};
use super::ruler::{OVERHANG, Ruler};
use super::scale::{Scale, scales};
use super::scene::{Anchor, Frame, Lettering, Pen, Scene};
use super::text::wrap;
use crate::error::{Result, unsuitable};
use crate::{Color, Figure, Panel, Ticks};

/// The least width between the axes of a panel.
const NARROWEST: f64 = 40.0;

/// The space between rows.
const GAP: f64 = 8.0;

/// Draws the panels from `top` down, between `left` and `right`, and returns where they end.
pub(super) fn draw(
    scene: &mut Scene,
    figure: &Figure,
    [left, right]: [f64; 2],
    mut top: f64,
    omitted: &mut Omitted,
) -> Result<f64> {
    let (panels, columns) = (&figure.panels, figure.columns.min(figure.panels.len()));
    let heights = panels.iter().map(|panel| panel.height).collect();
    let mut grid = Grid { figure, scales: scales(figure)?, columns, heights };
    let measure = |grid: &Grid<'_>| {
        let sides: Vec<_> = (0..panels.len()).map(|index| grid.sides(index)).collect();
        grid.spans(&sides, [left, right]).map(|spans| (sides, spans))
    };
    // Margins depend on heights, and a square's height on margins. Two rounds settle both.
    let (_, first_spans) = measure(&grid)?;
    for (index, _) in panels.iter().enumerate().filter(|(_, panel)| panel.square) {
        grid.heights[index] = first_spans[index % columns].width;
    }
    let (sides, spans) = measure(&grid)?;
    let is_common = legend::is_common(&figure.panels);
    if is_common {
        let legend = Legend::new(&legend::entries(&figure.panels), right - left);
        legend.draw(scene, [left, top]);
        top += legend.height() + 3.0;
    }
    for (row, sides) in sides.chunks(grid.columns).enumerate() {
        let first = row * grid.columns;
        let cells: Vec<_> = (sides.iter().zip(&spans).zip(first..))
            .filter(|(_, index)| !figure.panels[*index].is_blank())
            .map(|((sides, &span), index)| grid.cell(index, sides, span, is_common))
            .collect();
        top += cells.iter().map(Cell::above).fold(0.0, f64::max);
        let height = grid.height(first);
        for cell in &cells {
            cell.draw(scene, Frame::new([cell.span.left, top], [cell.span.width, height]), omitted);
        }
        top += height + cells.iter().map(Cell::below).fold(0.0, f64::max) + GAP;
    }
    Ok(top - GAP)
}

struct Grid<'a> {
    figure: &'a Figure,
    scales: Vec<[Scale; 2]>,
    columns: usize,
    /// Of each panel, were it alone in its row.
    heights: Vec<f64>,
}

/// What stands to the left and right of a panel. It depends on the height alone.
struct Sides {
    ruler: Ruler,
    label: Vec<String>,
    bar: Option<ColorBar>,
}

impl Sides {
    /// From the axis to the far side of the tick labels.
    fn ticks(&self) -> f64 {
        if self.ruler.ticks.is_empty() { 0.0 } else { 2.0 * TICK + self.ruler.widest() }
    }

    fn left(&self) -> f64 {
        (self.ticks() + 5.0 + Lettering::LABEL.height(&self.label)).max(OVERHANG)
    }

    fn right(&self) -> f64 {
        self.bar.as_ref().map_or(OVERHANG, |bar| bar.width() + 6.0)
    }
}

/// A panel's place across the page.
#[derive(Clone, Copy)]
struct Span {
    left: f64,
    width: f64,
    /// From the axis to the axis label, which is in line down a column.
    indent: f64,
}

impl Grid<'_> {
    fn height(&self, index: usize) -> f64 {
        let row = self.heights.iter().skip(index - index % self.columns).take(self.columns);
        row.copied().fold(0.0, f64::max)
    }

    fn scale(&self, index: usize, direction: usize) -> Scale {
        self.scales[index][direction ^ usize::from(self.figure.panels[index].sideways)]
    }

    /// Whether a neighbour shows the same tick labels, and whether it has the same axis label too.
    fn repeats(&self, index: usize, neighbour: Option<usize>, direction: usize) -> (bool, bool) {
        let panels = &self.figure.panels;
        let neighbour =
            neighbour.and_then(|at| panels.get(at)).filter(|panel| !panel.marks.is_empty());
        let Some(other) = neighbour.map(|panel| panel.on_page()[direction]) else {
            return (false, false);
        };
        let own = panels[index].on_page()[direction];
        let is_shared = own.group.is_some()
            && (own.group, own.log, &own.ticks) == (other.group, other.log, &other.ticks);
        let is_bare = direction == 1 && own.ticks == Ticks::None && other.ticks == Ticks::None;
        (is_shared, (is_shared || is_bare) && own.label == other.label)
    }

    fn sides(&self, index: usize) -> Sides {
        let (panel, height) = (&self.figure.panels[index], self.height(index));
        let axis = panel.on_page()[1];
        let room = (0.4 * self.figure.width / (self.columns as f64).sqrt()).min(240.0);
        let ticks = if panel.marks.is_empty() { &Ticks::None } else { &axis.ticks };
        let mut ruler = Ruler::vertical(self.scale(index, 1), ticks, height, room);
        let before = (!index.is_multiple_of(self.columns)).then(|| index - 1);
        let (same_ticks, same_label) = self.repeats(index, before, 1);
        if same_ticks {
            ruler.drop_labels();
        }
        let label = if same_label || panel.is_blank() { "" } else { &axis.label };
        let label = wrap(label, Lettering::LABEL.size, height + 8.0, 2);
        Sides { ruler, label, bar: ColorBar::of(panel, height) }
    }

    fn spans(&self, sides: &[Sides], [mut left, right]: [f64; 2]) -> Result<Vec<Span>> {
        let most = |column: usize, measure: &dyn Fn(usize) -> f64| {
            (column..sides.len()).step_by(self.columns).map(measure).fold(0.0, f64::max)
        };
        let columns: Vec<_> = (0..self.columns)
            .map(|column| {
                let indent = most(column, &|index| sides[index].ticks()) + 5.0;
                let label = most(column, &|index| Lettering::LABEL.height(&sides[index].label));
                let before = most(column, &|index| sides[index].left()).max(indent + label);
                let after = most(column, &|index| sides[index].right());
                (before, indent, after, most(column, &|index| self.figure.panels[index].weight))
            })
            .collect();
        let margins: f64 = columns.iter().map(|(before, _, after, _)| before + after).sum();
        let unit = (right - left - margins) / columns.iter().map(|column| column.3).sum::<f64>();
        if columns.iter().any(|column| column.3 * unit < NARROWEST) {
            return Err(unsuitable(
                format!("{} columns do not fit in {} pixels", self.columns, self.figure.width),
                "set a greater `width` or fewer `columns`",
            ));
        }
        let span = |(before, indent, after, weight): (f64, f64, f64, f64)| {
            let span = Span { left: left + before, width: weight * unit, indent };
            left = span.left + span.width + after;
            span
        };
        Ok(columns.into_iter().map(span).collect())
    }

    fn cell<'a>(&'a self, index: usize, sides: &'a Sides, span: Span, is_common: bool) -> Cell<'a> {
        let panel = &self.figure.panels[index];
        let axis = panel.on_page()[0];
        let ticks = if panel.marks.is_empty() { &Ticks::None } else { &axis.ticks };
        let mut ruler = Ruler::horizontal(self.scale(index, 0), ticks, span.width);
        let (same_ticks, same_label) = self.repeats(index, Some(index + self.columns), 0);
        if same_ticks {
            ruler.drop_labels();
        }
        let room = span.width + OVERHANG - 4.0;
        let entries =
            if is_common { Vec::new() } else { legend::entries(std::slice::from_ref(panel)) };
        Cell {
            panel,
            sides,
            span,
            title: wrap(&panel.title, Lettering::HEADING.size, room, 2),
            subtitle: wrap(&panel.subtitle, Lettering::NOTE.size, room, 4),
            legend: Legend::new(&entries, room),
            label: wrap(if same_label { "" } else { &axis.label }, Lettering::LABEL.size, room, 2),
            rulers: [ruler, sides.ruler.clone()],
        }
    }
}

/// A panel with all that stands around it.
struct Cell<'a> {
    panel: &'a Panel,
    sides: &'a Sides,
    span: Span,
    title: Vec<String>,
    subtitle: Vec<String>,
    legend: Legend<'a>,
    label: Vec<String>,
    rulers: [Ruler; 2],
}

impl Cell<'_> {
    fn above(&self) -> f64 {
        let text = Lettering::HEADING.height(&self.title) + Lettering::NOTE.height(&self.subtitle);
        text + self.legend.height() + 6.0
    }

    fn ticks(&self) -> f64 {
        match self.rulers[0].widest() {
            0.0 => 2.0 * TICK,
            widest if self.rulers[0].upright => 2.0 * TICK + widest + 3.0,
            _ => 2.0 * TICK + Lettering::SMALL.leading(),
        }
    }

    fn below(&self) -> f64 {
        self.ticks() + Lettering::LABEL.height(&self.label)
    }

    fn draw(&self, scene: &mut Scene, frame: Frame, omitted: &mut Omitted) {
        let ([left, top], middle) = (frame.min, frame.middle());
        let mut y = top - self.above();
        for (lines, lettering) in
            [(&self.title, Lettering::HEADING), (&self.subtitle, Lettering::NOTE)]
        {
            scene.lines(lines, [left, y], lettering);
            y += lettering.height(lines);
        }
        self.legend.draw(scene, [left, y]);

        axes::draw(scene, frame, &self.rulers);
        scene.lines(&self.label, [middle[0], frame.max[1] + self.ticks()], Lettering::LABEL);
        let x = left - self.span.indent - Lettering::LABEL.height(&self.sides.label);
        scene.lines(&self.sides.label, [x, middle[1]], Lettering::LABEL.upright());
        if let Some(bar) = &self.sides.bar {
            bar.draw(scene, frame);
        }

        let view = Projection { frame, rulers: &self.rulers, sideways: self.panel.sideways };
        marks::draw(scene, self.panel, &view, omitted);

        let lettering = Lettering::NOTE.anchor(Anchor::Middle);
        let most = (frame.length(1) / lettering.leading()) as usize;
        let message = wrap(&self.panel.message, lettering.size, frame.length(0) - 8.0, most);
        if !message.is_empty() {
            let height = lettering.height(&message);
            let backing =
                Frame::new([left + 2.0, middle[1] - height / 2.0], [frame.length(0) - 2.0, height]);
            scene.path(vec![backing.corners()], Pen::Fill, Color::Rgb([255; 3]), 0.75);
            scene.lines(&message, [middle[0], backing.min[1]], lettering);
        }
    }
}
