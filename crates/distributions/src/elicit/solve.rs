//! Equations in a few unknowns, by Levenberg and Marquardt's method.

use nalgebra::{DMatrix, DVector};

pub(super) type Point = DVector<f64>;

/// Some numbers at each point, or `None` where there is no distribution.
pub(super) type Residuals<'a> = &'a dyn Fn(&Point) -> Option<Vec<f64>>;

/// The step of a central difference, along a direction of a [`Basis`].
pub(super) const STEP: f64 = 1e-4;

fn finite(residuals: Residuals, point: &Point) -> Option<Point> {
    residuals(point)
        .filter(|values| values.iter().all(|value| value.is_finite()))
        .map(Point::from_vec)
}

/// Directions along which some residuals change independently and at about unit rate.
///
/// A narrow gamma distribution, for one, is thousands of times more sensitive to the ratio of its
/// parameters than to their size, and differences along the axes would lose the latter. The matrix
/// is upper triangular, so only the last direction moves the last coordinate.
pub(super) struct Basis(pub DMatrix<f64>);

impl Basis {
    pub(super) fn axes(dimension: usize) -> Self {
        Self(DMatrix::identity(dimension, dimension))
    }

    /// Fits the directions to the residuals at `point`, and returns the derivatives along them.
    pub(super) fn refine(&mut self, residuals: Residuals, point: &Point) -> Option<DMatrix<f64>> {
        let mut slopes = None;
        for _ in 0..8 {
            let columns: Option<Vec<_>> =
                (0..point.len()).map(|index| self.slope(residuals, point, index)).collect();
            let jacobian = DMatrix::from_columns(&columns?);
            // The extra rows bound a direction in which the residuals do not change at all.
            let mut stacked =
                jacobian.clone().resize_vertically(jacobian.nrows() + point.len(), 0.0);
            stacked.rows_mut(jacobian.nrows(), point.len()).copy_from(&(&self.0 * 0.3));
            let triangle = stacked.qr().r();
            let mut change = Self::axes(point.len()).0;
            triangle.solve_upper_triangular_mut(&mut change).then_some(())?;
            self.0 *= &change;
            slopes = Some(jacobian * &change);
            if triangle.amax().max(change.amax()) < 30.0 {
                break;
            }
        }
        slopes
    }

    /// The derivative along one direction, which is shortened until it stays in the domain.
    fn slope(&mut self, residuals: Residuals, point: &Point, index: usize) -> Option<Point> {
        for _ in 0..6 {
            let step = self.0.column(index) * STEP;
            let ahead = finite(residuals, &(point + &step));
            if let Some((ahead, behind)) = ahead.zip(finite(residuals, &(point - &step))) {
                return Some((ahead - behind) / (2.0 * STEP));
            }
            self.0.column_mut(index).scale_mut(0.01);
        }
        None
    }
}

/// Where a search for a root ended.
pub(super) struct Solution {
    pub point: Point,
    /// The length of the vector of residuals.
    pub miss: f64,
    /// The number of directions that the residuals depend on.
    pub rank: usize,
}

/// Brings the residuals within `tolerance` of 0, or as near as they go. `None` if they are not
/// finite at the start.
pub(super) fn solve(residuals: Residuals, mut point: Point, tolerance: f64) -> Option<Solution> {
    let mut current = finite(residuals, &point)?;
    let (mut basis, mut damping, mut rank) = (Basis::axes(point.len()), 1e-4, 0);
    for _ in 0..300 {
        let Some(jacobian) = basis.refine(residuals, &point) else { break };
        let (curvature, gradient) = (jacobian.tr_mul(&jacobian), jacobian.tr_mul(&current));
        rank = curvature.symmetric_eigenvalues().iter().filter(|&&value| value > 1e-14).count();
        let before = current.norm();
        while before > tolerance && damping < 1e8 {
            let damped = &curvature + Basis::axes(point.len()).0 * damping;
            let step = damped.cholesky().map(|factor| factor.solve(&gradient).cap_magnitude(3.0));
            let next = step.map(|step| &point - &basis.0 * step);
            match next.and_then(|next| Some((finite(residuals, &next)?, next))) {
                Some((values, next)) if values.norm() < before => {
                    // A step that gains little has probably overshot a valley's floor.
                    let slope = gradient.norm_squared() / (1.0 + damping);
                    let is_poor =
                        before * before - values.norm_squared() < 0.01 * slope.min(gradient.norm());
                    damping = if is_poor { damping * 10.0 } else { (damping / 10.0).max(1e-13) };
                    (current, point) = (values, next);
                    break;
                }
                _ => damping *= 10.0,
            }
        }
        if current.norm() <= tolerance || current.norm() > (1.0 - 1e-13) * before {
            break;
        }
    }
    Some(Solution { point, miss: current.norm(), rank })
}

/// The first solution that is exact but for rounding, or else the best.
pub(super) fn solve_from(
    residuals: Residuals,
    starts: impl Iterator<Item = Point>,
) -> Option<Solution> {
    let mut best: Option<Solution> = None;
    for solution in starts.filter_map(|start| solve(residuals, start, 1e-15)).take(6) {
        if solution.miss < 1e-9 {
            return Some(solution);
        }
        best = best.filter(|best| best.miss <= solution.miss + 1e-9).or(Some(solution));
    }
    best
}
