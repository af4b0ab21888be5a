//! Local regression, to take the Monte Carlo noise out of a curve.

use crate::order::{Order, half_distance};
use crate::{Undefined, input};

/// One fit looks at no more than about this many of its neighbours.
const MOST_NEIGHBOURS: usize = 256;

/// Smooths a curve, such as the edge of a [`Band`](crate::Band), at its own points.
///
/// Each value comes from a quadratic through the nearest sixth of the points (at least seven), with
/// tricube weights, and stays within the range of those. The points may be uneven, repeated and in
/// any order. Features narrower than the neighbourhood are flattened.
///
/// # Errors
///
/// If there are no points, the lengths differ, or a value is not finite.
pub fn smooth(x: &[f64], y: &[f64]) -> Result<Vec<f64>, Undefined> {
    let order = Order::new(&input::finite("x", x.into())?);
    input::length("values of y", y.len(), x.len())?;
    input::each("y", y, "finite", f64::is_finite)?;
    let height =
        |tied: &[(f64, usize)]| tied.iter().map(|&(_, at)| y[at] / tied.len() as f64).sum();
    let points: Vec<(f64, f64)> = order.ties().map(|(_, tied)| (tied[0].0, height(tied))).collect();
    let size = (points.len() / 6).max(7).min(points.len());
    let (mut smoothed, mut start) = (vec![0.0; x.len()], 0);
    for (_, tied) in order.ties() {
        let here = tied[0].0;
        while start + size < points.len() && points[start + size].0 - here < here - points[start].0
        {
            start += 1;
        }
        let fitted = quadratic_at(here, &points[start..start + size]);
        tied.iter().for_each(|&(_, place)| smoothed[place] = fitted);
    }
    Ok(smoothed)
}

/// A weighted least-squares quadratic, as a sum of orthogonal polynomials. One that the points
/// cannot determine is left out.
fn quadratic_at(here: f64, points: &[(f64, f64)]) -> f64 {
    let farthest =
        half_distance(points[0].0, here).max(half_distance(points[points.len() - 1].0, here));
    let radius = (1.1 * farthest).max(f64::MIN_POSITIVE);
    let near = points.iter().step_by(points.len().div_ceil(MOST_NEIGHBOURS));
    let near: Vec<(f64, f64, f64)> = near
        .map(|&(x, y)| {
            let u = (0.5 * x - 0.5 * here) / radius;
            (u, y, (1.0 - u.abs().powi(3)).powi(3))
        })
        .collect();
    let total: f64 = near.iter().map(|&(_, _, weight)| weight).sum();
    let mean = |of: &dyn Fn(f64, f64) -> f64| -> f64 {
        near.iter().map(|&(u, y, weight)| weight / total * of(u, y)).sum()
    };
    let (centre, mut fitted) = (mean(&|u, _| u), mean(&|_, y| y));
    let variance = mean(&|u, _| (u - centre).powi(2));
    let skew = mean(&|u, _| (u - centre).powi(3)) / variance;
    let linear = |u: f64| u - centre;
    let quadratic = |u: f64| linear(u) * (linear(u) - skew) - variance;
    let level = fitted;
    for polynomial in [&linear as &dyn Fn(f64) -> f64, &quadratic] {
        let norm = mean(&|u, _| polynomial(u).powi(2));
        if norm > 1e-12 {
            fitted += mean(&|u, y| polynomial(u) * (y - level)) / norm * polynomial(0.0);
        }
    }
    let last = points[points.len() - 1].1;
    let (least, greatest) = input::extremes(near.iter().map(|&(_, y, _)| y).chain([last]));
    fitted.max(least).min(greatest)
}
