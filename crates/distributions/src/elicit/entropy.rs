//! The greatest entropy with a given mass in an interval.
//!
//! The members with that mass form a surface. The search finds a member with more, walks out from
//! it to the surface in every direction, and then climbs within the surface, so that the mass is
//! exact at every step.

use std::cell::Cell;

use flujo_math::{Real, find_root, find_root_near};
use nalgebra::DMatrix;

use super::ElicitError;
use super::descend::{Chart, Descent, End, axes, descend, gradient};

use super::role::Frame;
use super::solve::Point;
use super::space::{Candidates, Space};

/// How many of the starts are climbed from, the highest first.
const MOST_CLIMBS: usize = 6;

pub(super) fn maximise(
    candidates: Candidates,

    lower: f64,
    upper: f64,
    mass: f64,
) -> Result<Vec<f64>, ElicitError> {
    ElicitError::unless(!lower.is_nan(), "lower", lower, "a number")?;
    ElicitError::unless(
        upper > lower,
        "upper",
        upper,
        format_args!("above `lower`, which is {lower}"),
    )?;
    ElicitError::unless(mass > 0.0 && mass < 1.0, "mass", mass, "above 0 and below 1")?;
    let finite =
        |end: f64, other: f64| [end, other].into_iter().find(|x| x.is_finite()).unwrap_or(0.0);
    let span = Frame::spanning(finite(lower, upper), finite(upper, lower));
    let frame = Frame { width: span.width / mass, is_covered: false, ..span };
    let surface =
        Surface { space: Space::new(candidates, frame)?, lower, upper, log_odds: mass.logit() };
    let (space, family) = (&surface.space, candidates.family);

    let (from, to) = if space.support.discrete {
        (lower.ceil() - 0.5, upper.floor() + 0.5)
    } else {
        (lower, upper)
    };
    let is_open = |end: f64| {
        space.member(&space.starts().next()?).map(|member| member.score(end).is_infinite())
    };
    let outside =
        (1.0 - mass) * if [from, to].map(is_open).contains(&Some(true)) { 1.0 } else { 0.5 };
    let seeds = space.seeds([(outside, from), (1.0 - outside.max(f64::EPSILON), to)]);

    let (mut most, mut least) = (f64::NEG_INFINITY, f64::INFINITY);
    let (mut starts, mut seen) = (Vec::new(), Vec::<Point>::new());
    for (index, seed) in seeds.enumerate() {
        if index >= 3 && !starts.is_empty() {
            break;
        }
        if seen.iter().any(|other| (other - &seed).norm() < 1e-3) {
            continue;
        }
        seen.push(seed.clone());
        if surface.excess(&seed).abs() < 1e-9 {
            starts.push(seed.clone());
        }
        let inner = surface.push(seed.clone(), 1.0);
        most = most.max(surface.excess(&inner));
        if surface.excess(&inner) > 0.0 {
            starts.extend(surface.exits(&inner));
            if starts.is_empty() {
                let outer = surface.push(seed, -1.0);
                least = least.min(surface.excess(&outer));
                starts.extend(surface.crossing(&inner, &(outer - &inner), 0.0, 1.0));
            }
        }
    }
    if starts.is_empty() {
        let [most, least] = [most, least].map(|excess| (excess + surface.log_odds).sigmoid());
        return Err(if most <= mass {
            ElicitError::TooMuchMass { family, lower, upper, mass, most }
        } else {
            ElicitError::TooLittleMass { family, lower, upper, mass, least }
        });
    }
    let summit =
        surface.summit(starts).ok_or(ElicitError::NoMaximum { family, quantity: "entropy" })?;
    Ok(space.values(&summit))
}

struct Surface<'a> {
    space: Space<'a>,
    lower: f64,
    upper: f64,
    /// Of the mass that is asked for.
    log_odds: f64,
}

impl Surface<'_> {
    /// How far the log odds of the interval are above those asked for.
    fn excess(&self, point: &Point) -> f64 {
        self.space
            .member(point)
            .map_or(f64::NAN, |member| member.log_odds(self.lower, self.upper) - self.log_odds)
    }

    /// Moves to where the excess is well above 0 (`sign` 1) or below it (−1), or as far as it goes.
    fn push(&self, start: Point, sign: f64) -> Point {
        let shortfall =
            |point: &Point| Real::max(1.0 - sign * self.excess(point), 0.0).asinh().square();
        let descent = descend(&|point| Chart::flat(&self.space, point), &shortfall, start.clone());
        descent.map_or(start, |descent| descent.point)
    }

    /// Where rays from a point with too much mass first meet the surface.
    fn exits(&self, inner: &Point) -> Vec<Point> {
        let Some(basis) = self.space.basis(inner) else { return Vec::new() };
        let exit = |axis: Point| {
            let direction = &basis.0 * axis;
            let mut lengths = (0..30).map(|power| 0.25 * 1.5_f64.powi(power));
            let far = lengths.find(|&length| self.excess(&(inner + &direction * length)) < 0.0)?;
            self.crossing(inner, &direction, if far > 0.25 { far / 1.5 } else { 0.0 }, far)
        };
        axes(inner.len()).filter_map(exit).collect()
    }

    /// The point of the surface on a line, between two distances along it.
    fn crossing(&self, origin: &Point, direction: &Point, near: f64, far: f64) -> Option<Point> {
        let distance =
            find_root(|distance| self.miss(&(origin + direction * distance)), near, far).ok()?;
        self.verified(origin + direction * distance)
    }

    /// The excess, or 0 if that is only rounding, which spares a root search its last steps.
    fn miss(&self, point: &Point) -> f64 {
        Some(self.excess(point))
            .filter(|excess| excess.is_nan() || excess.abs() > 2e-14)
            .unwrap_or(0.0)
    }

    /// A change of sign may also be a jump.
    fn verified(&self, point: Point) -> Option<Point> {
        (self.excess(&point).abs() < 1e-5).then_some(point)
    }

    /// The tangent plane at a point, projected onto the surface along the normal.
    fn chart(&self, point: &Point) -> Option<Chart<'_>> {
        let (basis, origin, dimension) = (self.space.basis(point)?.0, point.clone(), point.len());
        let slope =
            gradient(&|offset| self.excess(&(point + &basis * offset)), &Point::zeros(dimension));
        let steepness = Some(slope.norm()).filter(|steepness| steepness.is_normal())?;
        // The first column of Q is along the slope, and the others span the plane.
        let square =
            DMatrix::from_fn(
                dimension,
                dimension,
                |row, column| if column == 0 { slope[row] } else { 0.0 },
            );
        let tangents = &basis * square.qr().q().columns(1, dimension - 1);
        let normal = &basis * (slope / steepness);
        let place = move |offset: &Point| {
            // The height counts from −4, so that the search does not chase digits near 0.
            let foot = &origin + &tangents * offset;
            let at = |height: f64| &foot + &normal * (height - 4.0);
            let guess = (-self.excess(&foot) / steepness).clamp(-1.0, 1.0);
            let height = find_root_near(
                |height| self.miss(&at(height)),
                4.0 + guess,
                0.1 * guess,
                (1.0, 7.0),
            );
            self.verified(at(height.ok()?))
        };
        Some(Chart { dimension: dimension - 1, place: Box::new(place) })
    }

    /// The highest point reached from the starts, of which the earliest wins a tie. `None` if the
    /// entropy was still rising there.
    fn summit(&self, starts: Vec<Point>) -> Option<Point> {
        let cost =
            |point: &Point| self.space.member(point).map_or(f64::NAN, |member| -member.entropy());
        let mut costs: Vec<_> = starts.iter().map(cost).map(|cost| cost.min(f64::MAX)).collect();
        let mut starts: Vec<_> = starts.into_iter().zip(costs.clone()).collect();
        costs.sort_by(f64::total_cmp);
        starts.retain(|start| costs.get(MOST_CLIMBS - 1).is_none_or(|&last| start.1 <= last));
        // Each summit so far, with the matrix that measures distances from it.
        let mut summits: Vec<(Descent, DMatrix<f64>)> = Vec::new();
        let mut climb = |start: Point| {
            if start.len() == 1 {
                let only = Descent { cost: cost(&start), point: start, end: End::Smooth };
                return Some(only).filter(|only| !only.cost.is_nan());
            }
            // A climb is given up below a known summit, if it is on that one's slope or has gone on long.
            let charts = Cell::new(0);
            let chart = |point: &Point| {
                let is_long = charts.replace(charts.get() + 1) >= 6;
                let is_futile = summits.iter().any(|(summit, metric)| {
                    (is_long || (metric * (point - &summit.point)).norm() < 0.7)
                        && cost(point) >= summit.cost
                });
                if is_futile { None } else { self.chart(point) }
            };
            let descent = descend(&chart, &cost, start)?;
            if descent.end == End::Smooth {
                let metric =
                    self.space.basis(&descent.point).and_then(|basis| basis.0.try_inverse());
                summits.extend(metric.map(|metric| (descent.clone(), metric)));
            }
            Some(descent)
        };
        // Entropy has no jumps, so an edge is where the numbers overflow.
        let is_summit = |descent: &Descent| matches!(descent.end, End::Smooth | End::Rough);
        let higher = |best: Descent, next: Descent| {
            let margin = match (is_summit(&best), is_summit(&next)) {
                (_, false) => 1e-5,
                (false, true) => -1e-5,
                (true, true) => 1e-7,
            };
            if next.cost < best.cost - margin { next } else { best }
        };
        let best = starts.into_iter().filter_map(|start| climb(start.0)).reduce(higher)?;
        is_summit(&best).then_some(best.point)
    }
}
