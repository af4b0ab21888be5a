//! Where inducing points go.

use ndarray::Array2;

use crate::points::{Points, extent};

/// Up to `count` distinct rows, each the farthest from those before it, with every column scaled to
/// its range. The first few are the same whatever the count.
pub(super) fn farthest_rows(points: &Points, count: usize) -> Array2<f64> {
    let mut gaps = vec![f64::INFINITY; points.rows()];
    let ranges: Vec<_> = points.columns.iter().map(|x| extent(x).1 - extent(x).0).collect();
    let (mut rows, mut next) = (Vec::new(), 0);
    while rows.len() < count && gaps[next] > 0.0 {
        rows.push(next);
        let varying = || points.columns.iter().zip(&ranges).filter(|(_, range)| **range > 0.0);
        for (row, gap) in gaps.iter_mut().enumerate() {
            *gap = gap.min(varying().map(|(x, range)| ((x[row] - x[next]) / range).powi(2)).sum());
        }
        next = (0..gaps.len()).max_by(|&a, &b| gaps[a].total_cmp(&gaps[b])).unwrap_or(0);
    }
    Array2::from_shape_fn((rows.len(), ranges.len()), |(at, column)| {
        points.columns[column][rows[at]]
    })
}

/// The points as a matrix.
pub(super) fn matrix(points: &Points) -> Array2<f64> {
    Array2::from_shape_fn((points.rows(), points.columns.len()), |(row, at)| {
        points.columns[at][row]
    })
}
