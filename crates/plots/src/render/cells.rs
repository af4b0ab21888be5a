//! Heat maps and their colour bars.

use ndarray::ArrayView2;
use plotters::style::RGBColor;
use plotters::style::colors::colormaps::{ColorMap, DerivedColorMap, ViridisRGB};

use super::geometry::clip_polygon;
use super::marks::Projection;
use super::ruler::Ruler;
use super::scale::Scale;
use super::scene::{Anchor, Frame, Lettering, Pen, Scene};
use super::text;
use crate::{Color, Geometry, Panel, Point, Ticks, number};

/// The number of colours. It is odd, so that 0 has one of its own.
const LEVELS: usize = 65;

/// Cells smaller than this many pixels are averaged.
const SMALLEST: f64 = 2.0;

const GAP: f64 = 12.0;
const BAR: f64 = 12.0;

struct Colors {
    scale: Scale,
    diverging: bool,
}

impl Colors {
    fn new(limits: [f64; 2]) -> Self {
        Self { scale: Scale::around(limits, false), diverging: limits[0] < 0.0 && limits[1] > 0.0 }
    }

    fn level(&self, value: f64) -> Option<usize> {
        let share = self.scale.share(value);
        share.is_finite().then(|| ((share * LEVELS as f64) as usize).min(LEVELS - 1))
    }

    fn color(&self, level: usize) -> [u8; 3] {
        gradient(level as f64 / (LEVELS - 1) as f64, self.diverging)
    }
}

/// The colour at a share of the way along viridis, or from blue through grey to orange.
pub(crate) fn gradient(share: f64, diverging: bool) -> [u8; 3] {
    let RGBColor(red, green, blue) = if diverging {
        let stops = [RGBColor(0, 84, 147), RGBColor(240, 240, 240), RGBColor(184, 74, 0)];
        DerivedColorMap::new(&stops).get_color(share)
    } else {
        ViridisRGB::get_color(share)
    };
    [red, green, blue]
}

/// Draws the cells, and counts those that are not finite.
pub(super) fn draw(
    scene: &mut Scene,
    values: ArrayView2<'_, f64>,
    [first, last]: [Point; 2],
    limits: [f64; 2],
    view: &Projection<'_>,
) -> usize {
    let (colors, (rows, columns)) = (Colors::new(limits), values.dim());
    let corner = |row: usize, column: usize| {
        let shares = [column as f64 / columns as f64, row as f64 / rows as f64];
        view.place([0, 1].map(|axis| first[axis] + shares[axis] * (last[axis] - first[axis])))
    };
    let size = [0, 1].map(|direction| (corner(1, 1)[direction] - corner(0, 0)[direction]).abs());
    if !size.iter().all(|length| length.is_finite()) {
        return values.len();
    }
    let block = |coordinate| ((SMALLEST / size[view.direction(coordinate)]).ceil() as usize).max(1);
    let (wide, high) = (block(0).min(columns.max(1)), block(1).min(rows.max(1)));
    let mut tiles = vec![Vec::new(); LEVELS];
    for top in (0..rows).step_by(high) {
        let bottom = (top + high).min(rows);
        let level = |left: usize| {
            let ranges = [top..bottom, left..(left + wide).min(columns)];
            let cells = values.slice_each_axis(|of| ranges[of.axis.index()].clone().into());
            colors.level(cells.mean()?)
        };
        let levels: Vec<_> = (0..columns).step_by(wide).map(level).collect();
        let mut left = 0;
        for run in levels.chunk_by(PartialEq::eq) {
            let right = (left + wide * run.len()).min(columns);
            if let Some(level) = run[0] {
                let tile = Frame { min: corner(top, left), max: corner(bottom, right) };
                tiles[level].push(clip_polygon(tile.corners(), view.frame));
            }
            left = right;
        }
    }
    for (level, tiles) in tiles.into_iter().enumerate() {
        scene.path(tiles, Pen::Tiles, Color::Rgb(colors.color(level)), 1.0);
    }
    let cell = |row, column| Frame { min: corner(row, column), max: corner(row + 1, column + 1) };
    let middle =
        |row, column| Some(cell(row, column).middle()).filter(|&at| view.frame.contains(at));
    print(scene, values, &colors, middle, size);
    values.iter().filter(|value| !value.is_finite()).count()
}

/// Writes the values in their cells, if all of them fit.
fn print(
    scene: &mut Scene,
    values: ArrayView2<'_, f64>,
    colors: &Colors,
    middle: impl Fn(usize, usize) -> Option<Point>,
    [width, height]: [f64; 2],
) {
    let lettering = Lettering { size: 10.0, ..Lettering::SMALL }.anchor(Anchor::Middle);
    let spread = (colors.scale.ends[1] - colors.scale.ends[0]) / 3.0;
    let label =
        |value: f64| if value.is_finite() { number::beside(value, spread) } else { "–".into() };
    let fits = |&value: &f64| text::width(&label(value), lettering.size) + 2.0 <= width;
    if height < lettering.leading() || !values.iter().all(fits) {
        return;
    }
    for ((row, column), &value) in values.indexed_iter() {
        let [red, green, blue] = colors.level(value).map_or([255; 3], |level| colors.color(level));
        let is_dark =
            0.3 * f64::from(red) + 0.59 * f64::from(green) + 0.11 * f64::from(blue) < 135.0;
        let color = if is_dark { Color::Rgb([255; 3]) } else { Color::Ink };
        if let Some(at) = middle(row, column) {
            scene.text(&label(value), at, Lettering { color, ..lettering });
        }
    }
}

/// The key to a heat map, which stands to the right of its panel.
pub(super) struct ColorBar {
    colors: Colors,
    ruler: Ruler,
    label: Vec<String>,
}

impl ColorBar {
    pub(super) fn of(panel: &Panel, height: f64) -> Option<Self> {
        panel.marks.iter().find_map(|mark| {
            let Geometry::Cells { limits, .. } = mark.shape else { return None };
            let colors = Colors::new(limits);
            let ruler = Ruler::vertical(colors.scale, &Ticks::Numbers, height, 0.0);
            let label = text::wrap(&mark.label, Lettering::LABEL.size, height, 2);
            Some(Self { colors, ruler, label })
        })
    }

    pub(super) fn width(&self) -> f64 {
        GAP + BAR + 8.0 + self.ruler.widest() + Lettering::LABEL.height(&self.label)
    }

    pub(super) fn draw(&self, scene: &mut Scene, panel: Frame) {
        let (left, height) = (panel.max[0] + GAP, panel.length(1));
        let step = height / LEVELS as f64;
        for level in 0..LEVELS {
            let tile = Frame::new([left, panel.max[1] - step * (level + 1) as f64], [BAR, step]);
            scene.path(vec![tile.corners()], Pen::Tiles, Color::Rgb(self.colors.color(level)), 1.0);
        }
        for (value, label) in &self.ruler.ticks {
            let y = panel.max[1] - height * self.ruler.share(*value);
            let pen = Pen::Line { width: 0.8, dashed: false };
            scene.path(vec![vec![[left + BAR, y], [left + BAR + 2.5, y]]], pen, Color::Grey, 1.0);
            scene.text(label, [left + BAR + 4.0, y], Lettering::SMALL);
        }
        let at = [left + BAR + 8.0 + self.ruler.widest(), panel.middle()[1]];
        scene.lines(&self.label, at, Lettering::LABEL.upright());
    }
}
