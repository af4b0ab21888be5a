//! Local minima over distributions, of costs that may have kinks, flat limits or no minimum at all.

use flujo_math::minimise;
use nalgebra::DMatrix;

use super::solve::{Point, STEP};
use super::space::Space;

/// Coordinates around a point, in which the distribution changes at about unit rate.
pub(super) struct Chart<'a> {
    pub dimension: usize,
    pub place: Box<Place<'a>>,
}

type Place<'a> = dyn Fn(&Point) -> Option<Point> + 'a;

impl Chart<'_> {
    /// The chart of the whole space.
    pub(super) fn flat(space: &Space, point: &Point) -> Option<Self> {
        let (basis, origin) = (space.basis(point)?, point.clone());
        Some(Self {
            dimension: point.len(),
            place: Box::new(move |offset| Some(&origin + &basis.0 * offset)),
        })
    }
}

/// How a descent ended.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum End {
    /// Where the gradient vanishes.
    Smooth,
    /// At a kink, or so near a limit that nothing more is gained.
    Rough,
    /// As `Rough`, but the cost jumps or ends on one side.
    Edge,
    /// Still falling, or at the foot of a spike.
    Runaway,
}

#[derive(Clone, Debug)]
pub(super) struct Descent {
    pub point: Point,
    pub cost: f64,
    pub end: End,
}

/// A cost in the coordinates of one chart, and infinite where it has no value.
type Local<'a> = &'a dyn Fn(&Point) -> f64;

/// Follows `cost` down from `start`, taking a new chart whenever the last is left behind. `None` if
/// the cost is not finite at the start.
pub(super) fn descend<'a>(
    chart_at: &dyn Fn(&Point) -> Option<Chart<'a>>,
    cost: &dyn Fn(&Point) -> f64,
    start: Point,
) -> Option<Descent> {
    let mut best = Descent {
        cost: Some(cost(&start)).filter(|cost| cost.is_finite())?,
        point: start,
        end: End::Runaway,
    };
    for _ in 0..40 {
        let Some(chart) = chart_at(&best.point) else {
            return Some(Descent { end: End::Runaway, ..best });
        };
        let local = |offset: &Point| {
            let change = (chart.place)(offset).map(|point| cost(&point) - best.cost);
            change.filter(|change| change.is_finite()).unwrap_or(f64::INFINITY)
        };
        let (mut offset, is_level) = follow_gradient(&local, chart.dimension);
        let end = if offset.norm() > 1.0 {
            None
        } else if is_level {
            offset = newton_step(&local, offset);
            Some(End::Smooth)
        } else {
            offset = compass_search(&local, offset);
            (offset.norm() < 1e-3).then(|| classify(&local, &offset))
        };
        let point = (chart.place)(&offset).unwrap_or(best.point);
        let (now, before) = (cost(&point), best.cost);
        let creeping = if before - now < 1e-7 { End::Rough } else { End::Runaway };
        best = Descent { point, cost: now, end: end.unwrap_or(creeping) };
        if end.is_some() || before - now < 1e-11 {
            break;
        }
    }
    Some(best)
}

/// What kind of point a search without gradients has ended at.
fn classify(cost: Local, point: &Point) -> End {
    let at = cost(point);
    let is_tame: Vec<_> =
        axes(point.len()).map(|axis| (cost(&(point + axis * 1e-6)) - at).abs() < 1e-2).collect();
    if is_tame.chunks(2).any(|sides| sides == [false, false]) {
        End::Runaway
    } else if is_tame.contains(&false) {
        End::Edge
    } else {
        End::Rough
    }
}

/// Both unit vectors along each axis.
pub(super) fn axes(dimension: usize) -> impl Iterator<Item = Point> {
    (0..2 * dimension).map(move |index| {
        Point::from_fn(dimension, |axis, _| {
            f64::from(axis == index / 2) * if index % 2 == 0 { 1.0 } else { -1.0 }
        })
    })
}

pub(super) fn gradient(function: Local, point: &Point) -> Point {
    let values: Vec<_> = axes(point.len()).map(|axis| function(&(point + axis * STEP))).collect();
    Point::from_fn(point.len(), |axis, _| (values[2 * axis] - values[2 * axis + 1]) / (2.0 * STEP))
}

/// The best point of a quasi-Newton search from the origin, and whether the cost is level there.
fn follow_gradient(cost: Local, dimension: usize) -> (Point, bool) {
    let (mut best, mut lowest, mut calls) = (Point::zeros(dimension), f64::INFINITY, 0);
    let mut was_cut_short = false;
    let objective = |offset: &[f64], slope: &mut [f64]| {
        calls += 1;
        if calls > 15 + 10 * dimension || best.norm() > 2.0 {
            // A level point below all others ends the search.
            was_cut_short = true;
            slope.fill(0.0);
            return lowest - 1.0;
        }
        let offset = Point::from_column_slice(offset);
        let value = if offset.norm() < 8.0 { cost(&offset) } else { f64::INFINITY };
        if value.is_finite() {
            slope.copy_from_slice(gradient(cost, &offset).as_slice());
        }
        if value < lowest {
            (best, lowest) = (offset, value);
        }
        value
    };
    match minimise(objective, &vec![0.0; dimension], 1e-6) {
        Ok(minimum) if !was_cut_short => (Point::from_vec(minimum.point), true),
        _ => (best, false),
    }
}

/// Comparing costs places a minimum to seven digits; the gradient adds two or three more.
fn newton_step(cost: Local, point: Point) -> Point {
    let slope = gradient(cost, &point);
    let columns: Vec<_> = axes(point.len())
        .step_by(2)
        .map(|axis| (gradient(cost, &(&point + axis * STEP)) - &slope) / STEP)
        .collect();
    let curvature = (!columns.is_empty()).then(|| DMatrix::from_columns(&columns));
    match curvature.and_then(|curvature| Some(curvature.cholesky()?.solve(&slope))) {
        Some(step) if step.norm() < 1e-2 && cost(&(&point - &step)) < cost(&point) + 1e-12 => {
            point - step
        }
        _ => point,
    }
}

/// Tries a step each way along each axis, and shortens it when none helps. It needs no gradient.
fn compass_search(cost: Local, mut point: Point) -> Point {
    let (mut lowest, mut length) = (cost(&point), 0.03);
    for _ in 0..200 {
        let before = lowest;
        for axis in axes(point.len()) {
            let trial = &point + axis * length;
            let value = cost(&trial);
            if value < lowest {
                (point, lowest) = (trial, value);
            }
        }
        length *= if lowest < before { 1.5 } else { 0.25 };
        if length < 1e-11 || point.norm() > 2.0 {
            break;
        }
    }
    point
}
