//! Cutting shapes to their panel, and thinning them to what shows. All in pixels.

use super::scene::Frame;
use crate::Point;

/// The parts of a line that lie in the frame (Liang and Barsky's method).
pub(super) fn clip_line(line: &[Point], frame: Frame) -> Vec<Vec<Point>> {
    let mut parts: Vec<Vec<Point>> = Vec::new();
    for pair in line.windows(2) {
        let (from, to) = (pair[0], pair[1]);
        let (mut enter, mut leave) = (0.0_f64, 1.0_f64);
        for axis in 0..2 {
            let change = to[axis] - from[axis];
            let [a, b] =
                [frame.min[axis], frame.max[axis]].map(|edge| (edge - from[axis]) / change);
            (enter, leave) = (enter.max(a.min(b)), leave.min(a.max(b)));
        }
        if enter <= leave {
            let end = if leave == 1.0 { to } else { between(from, to, leave) };
            match parts.last_mut() {
                Some(part) if part.last() == Some(&from) => part.push(end),
                _ => parts.push(vec![between(from, to, enter), end]),
            }
        }
    }
    parts
}

/// The part of a polygon that lies in the frame (Sutherland and Hodgman's method).
pub(super) fn clip_polygon(mut corners: Vec<Point>, frame: Frame) -> Vec<Point> {
    for axis in 0..2 {
        for (edge, inward) in [(frame.min[axis], 1.0), (frame.max[axis], -1.0)] {
            let depth = |point: Point| inward * (point[axis] - edge);
            let mut kept = Vec::with_capacity(corners.len());
            for (&from, &to) in corners.iter().zip(corners.iter().cycle().skip(1)) {
                if depth(from) >= 0.0 {
                    kept.push(from);
                }
                if (depth(from) >= 0.0) != (depth(to) >= 0.0) {
                    kept.push(between(from, to, depth(from) / (depth(from) - depth(to))));
                }
            }
            corners = kept;
        }
    }
    corners
}

pub(super) fn between(from: Point, to: Point, share: f64) -> Point {
    [0, 1].map(|axis| from[axis] + share * (to[axis] - from[axis]))
}

/// The same picture from fewer points. A run of points in one strip of a pixel, across `axis`,
/// keeps its extremes, so no spike is lost; then points that barely bend the line go.
pub(super) fn thin_line(line: &[Point], axis: usize) -> Vec<Point> {
    let mut kept = Vec::new();
    let mut start = 0;
    for run in line.chunk_by(|a, b| a[axis].floor() == b[axis].floor()) {
        let height = |&index: &usize| line[index][1 - axis];
        let (end, order) =
            (start + run.len(), |a: &usize, b: &usize| height(a).total_cmp(&height(b)));
        let is_far = |own: usize, other: usize| {
            line.get(other).is_none_or(|other| (other[axis] - line[own][axis]).abs() > 1.0)
        };
        let mut chosen = [
            is_far(start, start.wrapping_sub(1)).then_some(start),
            (start..end).min_by(order),
            (start..end).max_by(order),
            is_far(end - 1, end).then_some(end - 1),
        ];
        chosen.sort_unstable();
        kept.extend(chosen.into_iter().flatten().map(|index| line[index]));
        start = end;
    }
    kept.dedup();
    straighten(&kept)
}

/// Replaces stretches that stay within a fifth of a pixel of their chord by the chord.
fn straighten(line: &[Point]) -> Vec<Point> {
    const TOLERANCE: f64 = 0.2;
    const LONGEST: usize = 32;
    let is_straight = |stretch: &[Point]| {
        let (from, to) = (stretch[0], stretch[stretch.len() - 1]);
        let (dx, dy) = (to[0] - from[0], to[1] - from[1]);
        stretch.iter().all(|point| {
            let along =
                ((point[0] - from[0]) * dx + (point[1] - from[1]) * dy) / (dx * dx + dy * dy);
            let [x, y] = between(from, to, along.clamp(0.0, 1.0));
            (point[0] - x).powi(2) + (point[1] - y).powi(2) <= TOLERANCE * TOLERANCE
        })
    };
    let (mut kept, mut start) = (line[..line.len().min(1)].to_vec(), 0);
    while start + 1 < line.len() {
        let ends = start + 2..line.len().min(start + LONGEST);
        start = ends.take_while(|&end| is_straight(&line[start..=end])).last().unwrap_or(start + 1);
        kept.push(line[start]);
    }
    kept
}

/// Sorts dots into layers, each painted as one, and drops those that would add no ink.
///
/// The frame is cut into cells smaller than a dot. A cell's first dot goes into the first layer, so
/// a lone point always shows. Its later dots go into deeper layers, ever more sparsely, so that
/// translucent dots darken with the logarithm of their number.
pub(super) fn layer_dots(dots: &[Point], frame: Frame, cell: f64, layers: u32) -> Vec<Vec<Point>> {
    let [columns, rows] = [0, 1].map(|axis| (frame.length(axis) / cell) as usize + 1);
    let place = |dot: &Point| {
        let [column, row] = [0, 1].map(|axis| ((dot[axis] - frame.min[axis]) / cell) as usize);
        row * columns + column
    };
    let mut counts = vec![0_u32; columns * rows];
    dots.iter().for_each(|dot| counts[place(dot)] += 1);
    let fullest = f64::from(counts.iter().copied().max().unwrap_or(1));
    let thresholds: Vec<_> = (0..layers)
        .map(|layer| (fullest.powf(f64::from(layer) / f64::from(layers)) as u32).max(layer + 1))
        .collect();
    let mut sorted = vec![Vec::new(); thresholds.len()];
    counts.fill(0);
    for dot in dots {
        let count = &mut counts[place(dot)];
        *count += 1;
        if let Ok(layer) = thresholds.binary_search(count) {
            sorted[layer].push(*dot);
        }
    }
    // Neighbours in order have short relative coordinates in an SVG.
    sorted.iter_mut().for_each(|layer| layer.sort_by_key(place));
    sorted
}

#[cfg(test)]
mod tests {
    use super::*;

    const FRAME: Frame = Frame { min: [0.0, 0.0], max: [10.0, 10.0] };

    #[test]
    fn a_line_that_leaves_and_returns_is_cut_at_the_edge() {
        let line = [[1.0, 5.0], [3.0, 15.0], [5.0, 15.0], [7.0, 5.0], [9.0, 5.0]];
        let parts = [vec![[1.0, 5.0], [2.0, 10.0]], vec![[6.0, 10.0], [7.0, 5.0], [9.0, 5.0]]];
        assert_eq!(clip_line(&line, FRAME), parts);
    }

    #[test]
    fn a_polygon_is_cut_at_the_edge() {
        let clipped = clip_polygon(vec![[0.0, 0.0], [20.0, 0.0], [0.0, 10.0]], FRAME);
        assert_eq!(clipped, [[0.0, 0.0], [10.0, 0.0], [10.0, 5.0], [0.0, 10.0]]);
    }

    #[test]
    fn thinning_keeps_a_spike_and_the_corners_of_a_step() {
        let mut line: Vec<_> = (0..10_000).map(|i| [f64::from(i) / 100.0, 0.0]).collect();
        line[5_050][1] = 40.0;
        line.extend([[200.0, 0.0], [200.0, 9.0], [300.0, 9.0]]);
        let thin = thin_line(&line, 0);
        assert!(thin.len() < 20 && thin.contains(&[50.5, 40.0]), "{thin:?}");
        assert!(thin.ends_with(&[[200.0, 0.0], [200.0, 9.0], [300.0, 9.0]]));
    }

    #[test]
    fn a_lone_dot_outlasts_a_crowd() {
        let mut dots = vec![[2.0, 2.0]; 10_000];
        dots.push([9.0, 9.0]);
        let layers = layer_dots(&dots, FRAME, 1.0, 4);
        assert_eq!(layers[0], [[2.0, 2.0], [9.0, 9.0]]);
        assert_eq!(layers.concat().len(), 5);
    }
}
