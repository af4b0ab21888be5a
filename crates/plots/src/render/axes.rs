//! Axes, grid lines and tick labels, drawn by plotters onto a [`Scene`].

use std::convert::Infallible;
use std::ops::Range;

use plotters::chart::ChartBuilder;
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::drawing::IntoDrawingArea;
use plotters::style::{FontTransform, IntoFont, RGBColor, ShapeStyle};
use plotters_backend::text_anchor::HPos;
use plotters_backend::{
    BackendColor, BackendCoord, BackendStyle, BackendTextStyle, DrawingBackend, DrawingErrorKind,
};

use super::ruler::Ruler;
use super::scene::{Anchor, Frame, Lettering, Pen, Scene};
use crate::{Color, Point};

/// plotters works in whole units, so it is given this many to a pixel.
const UNITS: f64 = 10.0;

/// The length of a tick. Its label is twice as far from the axis.
pub(super) const TICK: f64 = 3.5;

/// Draws the horizontal and the vertical axis of the panel in `frame`.
pub(super) fn draw(scene: &mut Scene, frame: Frame, [across, up]: &[Ruler; 2]) {
    let units = |pixels: f64| (pixels * UNITS).round() as i32;
    let gutter = units(2.0 * TICK);
    let area = Canvas(scene).into_drawing_area().shrink(
        (units(frame.min[0]) - gutter, units(frame.min[1])),
        (units(frame.length(0)) + gutter, units(frame.length(1)) + gutter),
    );
    let turn = if across.upright { FontTransform::Rotate270 } else { FontTransform::None };
    let hairline = |grey| ShapeStyle { stroke_width: 8, ..RGBColor(grey, grey, grey).into() };
    let drawn = ChartBuilder::on(&area)
        .set_left_and_bottom_label_area_size(gutter)
        .build_cartesian_2d(across, up)
        .and_then(|mut chart| {
            chart
                .configure_mesh()
                .bold_line_style(hairline(236))
                .axis_style(hairline(90))
                .set_all_tick_mark_size(units(TICK))
                .x_label_style(("sans-serif", 1.0).into_font().transform(turn))
                .draw()
        });
    drawn.expect("drawing onto a scene cannot fail");
}

impl Ranged for &Ruler {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        from + (self.share(*value) * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        let ticks = self.ticks.iter().filter(|_| !hint.weight().allow_light_points());
        ticks.map(|(value, _)| *value).collect()
    }

    fn range(&self) -> Range<f64> {
        let scale = self.scale;
        let [lower, upper] = scale.ends.map(|end| if scale.log { 10f64.powf(end) } else { end });
        lower..upper
    }
}

impl ValueFormatter<f64> for &Ruler {
    fn format_ext(&self, value: &f64) -> String {
        let tick = self.ticks.iter().find(|(at, _)| at == value);
        tick.map(|(_, label)| label.clone()).unwrap_or_default()
    }
}

struct Canvas<'a>(&'a mut Scene);

type Drawn = Result<(), DrawingErrorKind<Infallible>>;

fn pixels((x, y): BackendCoord) -> Point {
    [x, y].map(|units| f64::from(units) / UNITS)
}

impl DrawingBackend for Canvas<'_> {
    type ErrorType = Infallible;

    /// The page grows to hold whatever is drawn.
    fn get_size(&self) -> (u32, u32) {
        (1 << 30, 1 << 30)
    }

    fn ensure_prepared(&mut self) -> Drawn {
        Ok(())
    }

    fn present(&mut self) -> Drawn {
        Ok(())
    }

    fn draw_pixel(&mut self, at: BackendCoord, color: BackendColor) -> Drawn {
        self.draw_line(at, at, &color)
    }

    fn draw_line<S: BackendStyle>(
        &mut self,
        from: BackendCoord,
        to: BackendCoord,
        style: &S,
    ) -> Drawn {
        self.draw_path([from, to], style)
    }

    fn draw_path<S: BackendStyle, I: IntoIterator<Item = BackendCoord>>(
        &mut self,
        path: I,
        style: &S,
    ) -> Drawn {
        let pen = Pen::Line { width: f64::from(style.stroke_width()) / UNITS, dashed: false };
        let BackendColor { alpha, rgb } = style.color();
        self.0.path(
            vec![path.into_iter().map(pixels).collect()],
            pen,
            Color::Rgb(rgb.into()),
            alpha,
        );
        Ok(())
    }

    fn draw_text<S: BackendTextStyle>(&mut self, text: &str, style: &S, at: BackendCoord) -> Drawn {
        let (small, [x, y]) = (Lettering::SMALL, pixels(at));
        match (style.transform(), style.anchor().h_pos) {
            (FontTransform::Rotate270, _) => {
                self.0.text(text, [x, y], small.anchor(Anchor::End).upright());
            }
            (_, HPos::Center) => {
                self.0.text(text, [x, y + 0.5 * small.size], small.anchor(Anchor::Middle));
            }
            _ => self.0.text(text, [x, y], small.anchor(Anchor::End)),
        }
        Ok(())
    }
}
