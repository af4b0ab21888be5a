//! Where inducing points go, and whether they are enough.

use flujo_model::{ModelError, Review, Verdict};
use ndarray::Array2;

use super::bound::{JITTER, MOST_VALUES};
use crate::neighbours::{self, Neighbours};
use crate::points::{Points, span};
use crate::review::{DECISIVE, exceeds, some_draws};

const MOST_AUTOMATIC: usize = 1024;
/// Residuals that agree may have other causes, so they alone earn only the cheap refits.
const MOST_FOR_RESIDUALS: usize = 64;
/// The bound lies below the evidence by one to two times its trace term, on average over data sets.
const MOST_PENALTY: f64 = 0.1;

/// The training inputs, and any points that the user gave.
pub(super) struct Placer {
    pub inputs: Points,
    pub given: Option<Array2<f64>>,
}

impl Placer {
    pub(super) fn place(&self, count: usize, is_doubled: bool) -> Array2<f64> {
        match &self.given {
            Some(given) if !is_doubled => given.clone(),
            _ => farthest_rows(&self.inputs, if is_doubled { 2 * count } else { count }),
        }
    }

    fn misses_a_signal(&self, review: &Review<'_>, draws: &[usize]) -> Result<bool, ModelError> {
        let (rows, columns) = (self.inputs.rows(), self.inputs.columns.len());
        let neighbours =
            Neighbours::new(&self.inputs, &Vec::from_iter(0..columns), &[(0..rows).collect()]);
        let residuals = review.values(1, draws)?;
        Ok(neighbours.agree(residuals.as_slice().unwrap_or_default().chunks(rows.max(1))))
    }

    /// The first watched vector is the trace term, and then what twice the points gain at shorter
    /// length-scales. The second is each row's residual from the others.
    pub(super) fn judge(
        &self,
        review: &Review<'_>,
        name: &str,
        is_fixed: bool,
    ) -> Result<Verdict, ModelError> {
        let asked = review.resolution()[0] as usize;
        let count = self.place(asked, false).nrows();
        let draws = some_draws(review, 16);
        let (mut penalty, mut shorter) = (0.0, 0.0);
        for values in review.values(0, &draws)?.outer_iter() {
            penalty += values[0] / draws.len() as f64;
            shorter +=
                values.iter().skip(1).fold(0.0, |most, gain| gain.max(most)) / draws.len() as f64;
        }
        let mut most = MOST_AUTOMATIC;
        let fault = if exceeds(penalty, MOST_PENALTY) {
            format!(
                "are too few: the bound is about {penalty:.1} or more below the log evidence, so raise `count`"
            )
        } else if shorter > DECISIVE {
            format!(
                "are too few: doubling them gains {shorter:.0} in log evidence at a shorter length-scale, so raise `count`"
            )
        } else if self.misses_a_signal(review, &draws)? {
            most = MOST_FOR_RESIDUALS;
            format!("give a fit that {}", neighbours::FAULT)
        } else {
            let note = format!(
                "`{name}` has {count} inducing points, with a relative jitter of {JITTER:e}"
            );
            return Ok(Verdict::Adequate { note });
        };
        let can_grow =
            !is_fixed && count == asked && 2 * count <= most.min(MOST_VALUES / self.inputs.rows());
        Ok(Verdict::Inadequate {
            warning: format!("The {count} inducing points of `{name}` {fault}."),
            finer: can_grow.then(|| vec![2.0 * count as f64]),
        })
    }
}

/// Up to `count` distinct rows, each the farthest from those before it, with every column scaled to
/// its range. The first few are the same whatever the count.
fn farthest_rows(points: &Points, count: usize) -> Array2<f64> {
    let mut gaps = vec![f64::INFINITY; points.rows()];
    let ranges: Vec<_> = points.columns.iter().map(|x| span(x)).collect();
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
