//! Long lines in a PNG.
//!
//! tiny-skia fills a stroke's outline, which is slow where a line crosses itself thousands of times,
//! as a chain's trace does. Here a pixel's coverage comes from its distance to the nearest segment.

use std::ops::Range;

use rayon::prelude::*;
use tiny_skia::Pixmap;

/// A line is painted in strips of this many rows, each on its own.
const STRIP: usize = 32;

/// Distances are computed for this many dots at a time, which compiles to vector instructions.
const LANES: usize = 4;

/// Paints a line with round ends and joins onto an opaque image. All lengths are in its dots.
pub(super) fn paint(
    pixmap: &mut Pixmap,
    line: &[[f32; 2]],
    width: f32,
    rgb: [u8; 3],
    opacity: f32,
) {
    let size = [pixmap.width(), pixmap.height()].map(|length| length as usize);
    let brush = Brush { size, reach: width / 2.0 + 0.5, rgb, opacity };
    let rows = brush.around(1, line.iter());
    let (dots, _) = pixmap.data_mut().as_chunks_mut::<4>();
    let strips = dots[rows.start * size[0]..rows.end * size[0]].par_chunks_mut(STRIP * size[0]);
    strips.enumerate().for_each(|(at, dots)| brush.strip(dots, rows.start + at * STRIP, line));
}

struct Brush {
    /// Of the image.
    size: [usize; 2],
    /// A dot whose middle is this far from the line gets no ink.
    reach: f32,
    rgb: [u8; 3],
    opacity: f32,
}

impl Brush {
    /// The dots on an axis whose middles are within reach of a range.
    fn near(&self, axis: usize, a: f32, b: f32) -> Range<usize> {
        let (lower, upper) = if a < b { (a, b) } else { (b, a) };
        let end = ((upper + self.reach + 0.5) as u32 as usize).min(self.size[axis]);
        ((lower - self.reach + 0.5) as u32 as usize).min(end)..end
    }

    /// The same for some points, with a dot to spare for rounding.
    fn around<'p>(&self, axis: usize, points: impl Iterator<Item = &'p [f32; 2]>) -> Range<usize> {
        let ends = points.map(|point| (point[axis], point[axis]));
        let ends = ends.reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
        ends.map_or(0..0, |(lower, upper)| self.near(axis, lower - 1.0, upper + 1.0))
    }

    /// Paints whole rows, of which the first is `top`.
    fn strip(&self, dots: &mut [[u8; 4]], top: usize, line: &[[f32; 2]]) {
        let (height, reach) = (dots.len() / self.size[0], self.reach);
        let rows_of = |segment: &[[f32; 2]]| {
            let rows = self.near(1, segment[0][1], segment[1][1]);
            rows.start.max(top)..rows.end.min(top + height)
        };
        let segments: Vec<_> = line.windows(2).filter(|pair| !rows_of(pair).is_empty()).collect();
        let columns = self.around(0, segments.iter().copied().flatten());
        let stride = columns.len() + LANES;
        // The square of each dot's distance to the nearest segment.
        let mut squares = vec![reach * reach; stride * height];
        for segment in segments {
            let ([x0, y0], [x1, y1]) = (segment[0], segment[1]);
            let (dx, dy) = (x1 - x0, y1 - y0);
            let (per_square, per_dy) = (1.0 / (dx * dx + dy * dy).max(1e-12), 1.0 / dy);
            for row in rows_of(segment) {
                let y = row as f32 + 0.5 - y0;
                let x_at = |y: f32| x0 + dx * (y * per_dy).clamp(0.0, 1.0);
                let span = match dy.abs() < 1e-6 {
                    true => self.near(0, x0, x1),
                    false => self.near(0, x_at(y - reach), x_at(y + reach)),
                };
                let own = &mut squares[(row - top) * stride + span.start - columns.start..];
                let mut left = span.start as f32 + 0.5 - x0;
                for lanes in &mut own.as_chunks_mut::<LANES>().0[..span.len().div_ceil(LANES)] {
                    *lanes = std::array::from_fn(|lane| {
                        let x = left + lane as f32;
                        let along = ((x * dx + y * dy) * per_square).clamp(0.0, 1.0);
                        let square = (x - along * dx).powi(2) + (y - along * dy).powi(2);
                        if square < lanes[lane] { square } else { lanes[lane] }
                    });
                    left += LANES as f32;
                }
            }
        }
        for (dots, squares) in dots.chunks_mut(self.size[0]).zip(squares.chunks(stride)) {
            let dots = dots[columns.clone()].iter_mut().zip(squares);
            for (dot, square) in dots.filter(|(_, square)| **square < reach * reach) {
                let ink = (255.0 * self.opacity * (reach - square.sqrt()).min(1.0) + 0.5) as u32;
                for (channel, color) in dot.iter_mut().zip(self.rgb) {
                    let mixed = u32::from(*channel) * (255 - ink) + u32::from(color) * ink;
                    *channel = ((mixed + 127) / 255) as u8;
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_ink_is_that_of_the_stroke_however_often_it_is_retraced() {
        let darkness = |line: &[[f32; 2]]| {
            let mut pixmap = Pixmap::new(100, 100).unwrap();
            pixmap.fill(tiny_skia::Color::WHITE);
            paint(&mut pixmap, line, 2.0, [0; 3], 0.5);
            pixmap.pixels().iter().map(|dot| f32::from(255 - dot.red()) / 255.0).sum::<f32>()
        };
        // Each line is 50 long, and its two ends make a disc.
        let expected = 0.5 * (50.0 * 2.0 + std::f32::consts::PI);
        for end in [[40.3, 60.0], [60.3, 20.0], [10.3, 70.0]] {
            let start = [10.3, 20.0];
            assert!((darkness(&[start, end, end, start, end]) / expected - 1.0).abs() < 0.02);
        }
        assert!((darkness(&[[-50.0, 50.0], [150.0, 50.0]]) / 100.0 - 1.0).abs() < 0.02);
    }

    #[test]
    fn strips_leave_no_seam_and_the_edges_of_the_image_cut_the_line() {
        let mut pixmap = Pixmap::new(50, 150).unwrap();
        pixmap.fill(tiny_skia::Color::WHITE);
        paint(&mut pixmap, &[[-20.0, -20.0], [170.0, 170.0]], 3.0, [0; 3], 1.0);
        for (at, dot) in pixmap.pixels().iter().enumerate() {
            let distance = (at % 50).abs_diff(at / 50) as f32 / 2f32.sqrt();
            let expected = 255.0 * (distance - 1.0).clamp(0.0, 1.0);
            assert!((f32::from(dot.red()) - expected).abs() <= 1.0, "{at}");
        }
    }
}
