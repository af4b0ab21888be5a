//! Long lines in a PNG.
//!
//! tiny-skia fills a stroke's outline, which is slow where a line crosses itself thousands of times,
//! as a chain's trace does. Here a pixel's coverage comes from its distance to the nearest segment.

use tiny_skia::Pixmap;

/// Paints a line with round ends and joins onto an opaque image. All lengths are in its dots.
pub(super) fn paint(
    pixmap: &mut Pixmap,
    line: &[[f32; 2]],
    width: f32,
    rgb: [u8; 3],
    opacity: f32,
) {
    let size = [pixmap.width(), pixmap.height()].map(|length| length as usize);
    let reach = width / 2.0 + 0.5;
    // The dots on an axis whose middles are within reach of a range.
    let near = |axis: usize, a: f32, b: f32| {
        let end = ((a.max(b) + reach + 0.5) as usize).min(size[axis]);
        ((a.min(b) - reach + 0.5) as usize).min(end)..end
    };
    let [columns, rows] = [0, 1].map(|axis| {
        let values = || line.iter().map(|point| point[axis]);
        near(axis, values().fold(f32::MAX, f32::min) - 1.0, values().fold(f32::MIN, f32::max) + 1.0)
    });
    if columns.is_empty() {
        return;
    }
    let mut coverage = vec![0_u8; columns.len() * rows.len()];
    for pair in line.windows(2) {
        let ([x0, y0], [x1, y1]) = (pair[0], pair[1]);
        let (dx, dy) = (x1 - x0, y1 - y0);
        let (per_square, per_dy) = (1.0 / (dx * dx + dy * dy).max(1e-12), 1.0 / dy);
        for row in near(1, y0, y1) {
            let y = row as f32 + 0.5 - y0;
            let shares = if dy.abs() < 1e-6 {
                [0.0, 1.0]
            } else {
                [(y - reach) * per_dy, (y + reach) * per_dy]
            };
            let [a, b] = shares.map(|share| x0 + dx * share.clamp(0.0, 1.0));
            let covered = &mut coverage[(row - rows.start) * columns.len()..][..columns.len()];
            for column in near(0, a, b) {
                let x = column as f32 + 0.5 - x0;
                let along = ((x * dx + y * dy) * per_square).clamp(0.0, 1.0);
                let distance = ((x - along * dx).powi(2) + (y - along * dy).powi(2)).sqrt();
                let dot = &mut covered[column - columns.start];
                *dot = (*dot).max((255.0 * (reach - distance)) as u8);
            }
        }
    }
    let strength = (256.0 * opacity) as u32;
    let (dots, _) = pixmap.data_mut().as_chunks_mut::<4>();
    for (row, covered) in rows.zip(coverage.chunks(columns.len())) {
        let dots = dots[row * size[0]..][columns.clone()].iter_mut().zip(covered);
        for (dot, &covered) in dots.filter(|(_, covered)| **covered > 0) {
            let ink = (u32::from(covered) * strength) >> 8;
            for (channel, color) in dot.iter_mut().zip(rgb) {
                *channel = ((u32::from(*channel) * (255 - ink) + u32::from(color) * ink + 127)
                    / 255) as u8;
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
}
