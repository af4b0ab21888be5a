//! A target's evaluator with its calls counted, and the points that it evaluates.

use flujo_core::{Coordinates, Evaluator, Target};
use serde::{Deserialize, Serialize};

use crate::saved::{decode, encode};
use crate::vector::Vector;

/// A position with its log density and gradient.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Point {
    pub position: Vector,
    pub gradient: Vector,
    pub log_density: f64,
}

impl Point {
    pub(crate) fn zeros(dimension: usize) -> Self {
        let zeros = || Vector::zeros(dimension);
        Self { position: zeros(), gradient: zeros(), log_density: 0.0 }
    }

    /// A point whose log density equals no other.
    pub(crate) fn unevaluated(dimension: usize) -> Self {
        Self { log_density: f64::NAN, ..Self::zeros(dimension) }
    }

    pub(crate) fn is_finite(&self) -> bool {
        self.log_density.is_finite() && self.gradient.iter().all(|slope| slope.is_finite())
    }

    /// Whether the target has no answer here. A density of zero is an answer.
    fn is_undefined(&self) -> bool {
        match self.log_density {
            f64::NEG_INFINITY => false,
            value => !value.is_finite() || self.gradient.iter().any(|slope| slope.is_nan()),
        }
    }
}

/// One chain's access to the target.
///
/// Once it [holds](Density::hold) whole numbers, it is the density of the continuous coordinates
/// given those, and points have only the continuous coordinates.
pub(crate) struct Density<'t> {
    evaluator: Box<dyn Evaluator + 't>,
    /// Where a point's coordinates lie in `whole`.
    continuous: Vec<usize>,
    /// A point with all the target's coordinates. It is empty unless some are held.
    whole: Point,
    pub coordinates: Coordinates,
    /// Whether a start must have a finite gradient.
    pub uses_gradient: bool,
    /// The evaluations so far, with a gradient or without.
    pub gradients: u64,
    /// How many of the evaluations gave NaN.
    pub undefined: u64,
}

impl<'t> Density<'t> {
    pub(crate) fn new(target: &'t dyn Target) -> Self {
        let (evaluator, whole) = (target.evaluator(), Point::zeros(0));
        let coordinates = Coordinates::default();
        Self {
            evaluator,
            continuous: Vec::new(),
            whole,
            coordinates,
            uses_gradient: target.has_gradient(),
            gradients: 0,
            undefined: 0,
        }
    }

    /// The held position, the coordinates and the counts.
    pub(crate) fn save(&self) -> Vec<u8> {
        encode(&(&self.whole.position, &self.coordinates, self.gradients, self.undefined))
    }

    pub(crate) fn restore(&mut self, saved: &[u8]) -> Option<()> {
        let coordinates: Coordinates;
        (self.whole.position, coordinates, self.gradients, self.undefined) = decode(saved)?;
        if coordinates != self.coordinates {
            self.change_coordinates(&coordinates, &mut []);
        }
        Some(())
    }

    /// The evaluator, for calls that are not counted.
    pub(crate) fn evaluator(&mut self) -> &mut dyn Evaluator {
        &mut *self.evaluator
    }

    /// Holds all but the `continuous` coordinates at their values in `whole`, and returns the rest.
    pub(crate) fn hold(&mut self, whole: Point, continuous: &[usize]) -> Point {
        if continuous.len() == whole.position.len() {
            return whole;
        }
        let mut point = Point { log_density: whole.log_density, ..Point::zeros(continuous.len()) };
        gather(&whole.position, continuous, &mut point.position);
        gather(&whole.gradient, continuous, &mut point.gradient);
        (self.whole, self.continuous) = (whole, continuous.to_vec());
        point
    }

    /// Lets points have these of the held coordinates.
    pub(crate) fn focus(&mut self, coordinates: &[usize]) {
        self.continuous.clear();
        self.continuous.extend_from_slice(coordinates);
    }

    /// Lets points have all the coordinates again.
    pub(crate) fn release(&mut self) {
        (self.whole, self.continuous) = (Point::zeros(0), Vec::new());
    }

    /// Holds the values that `other` holds.
    pub(crate) fn hold_as(&mut self, other: &Self) {
        self.whole.position.copy_from_slice(&other.whole.position);
    }

    /// Fills in the log density and gradient at the point's position.
    #[inline(always)]
    pub(crate) fn evaluate(&mut self, point: &mut Point) {
        self.gradients += 1;
        point.log_density = match self.whole.position.is_empty() {
            true => self.evaluator.log_density(&point.position, &mut point.gradient),
            false => self.evaluate_embedded(point),
        };
    }

    #[inline(never)]
    fn evaluate_embedded(&mut self, point: &mut Point) -> f64 {
        self.embed(point);
        let log_density =
            self.evaluator.log_density(&self.whole.position, &mut self.whole.gradient);
        gather(&self.whole.gradient, &self.continuous, &mut point.gradient);
        log_density
    }

    /// Copies a point's coordinates to their places among those that are held.
    pub(crate) fn embed(&mut self, point: &Point) {
        for (&coordinate, &value) in self.continuous.iter().zip(point.position.iter()) {
            self.whole.position[coordinate] = value;
        }
    }

    /// The target's whole position, with the point that was last embedded.
    pub(crate) fn held(&mut self) -> &mut [f64] {
        &mut self.whole.position
    }

    /// The latest gradient at a held position.
    pub(crate) fn held_gradient(&self) -> &[f64] {
        &self.whole.gradient
    }

    /// The log density at the held position, or −∞ if no trajectory could start from there.
    pub(crate) fn evaluate_held(&mut self) -> f64 {
        self.gradients += 1;
        let Point { position, gradient, .. } = &mut self.whole;
        let log_density = match self.continuous.is_empty() {
            true => self.evaluator.log_density_only(position, gradient),
            false => self.evaluator.log_density(position, gradient),
        };
        if log_density.is_finite() && self.continuous.iter().all(|&at| gradient[at].is_finite()) {
            return log_density;
        }
        self.undefined += u64::from(log_density != f64::NEG_INFINITY);
        f64::NEG_INFINITY
    }

    /// The evaluator, and the target's whole position at a point.
    pub(crate) fn locate<'a>(&'a mut self, point: &'a Point) -> (&'a mut dyn Evaluator, &'a [f64]) {
        self.embed(point);
        let whole = if self.whole.position.is_empty() { point } else { &self.whole };
        (&mut *self.evaluator, &whole.position)
    }

    /// Coordinates that would suit these positions and gradients better, if the target has any.
    pub(crate) fn better_coordinates(&mut self, draws: &[(&[f64], &[f64])]) -> Option<Coordinates> {
        if self.whole.position.is_empty() {
            return self.evaluator.better_coordinates(draws);
        }
        let wide: Vec<_> =
            draws.iter().map(|draw| [draw.0, draw.1].map(|it| self.widen(it))).collect();
        let draws: Vec<_> =
            wide.iter().map(|[position, slope]| (&position[..], &slope[..])).collect();
        self.evaluator.better_coordinates(&draws)
    }

    /// Takes up other coordinates, and moves and evaluates the points.
    pub(crate) fn change_coordinates(&mut self, coordinates: &Coordinates, points: &mut [Point]) {
        let mut moved: Vec<_> = points.iter().flat_map(|it| self.widen(&it.position)).collect();
        self.evaluator.change_coordinates(coordinates, &mut moved);
        self.coordinates = coordinates.clone();
        let length = moved.len() / points.len().max(1);
        for (point, whole) in points.iter_mut().zip(moved.chunks(length.max(1))) {
            match self.whole.position.is_empty() {
                true => point.position.copy_from_slice(whole),
                false => gather(whole, &self.continuous, &mut point.position),
            }
            self.evaluate(point);
        }
    }

    /// A point's coordinates among those that are held.
    fn widen(&self, part: &[f64]) -> Vec<f64> {
        let mut whole =
            if self.whole.position.is_empty() { part } else { &self.whole.position }.to_vec();
        self.continuous
            .iter()
            .zip(part)
            .for_each(|(&coordinate, &value)| whole[coordinate] = value);
        whole
    }

    /// Notes that a point was rejected, and counts it if NaN was the reason.
    #[cold]
    pub(crate) fn reject(&mut self, point: &Point) {
        self.undefined += u64::from(point.is_undefined());
    }
}

pub(crate) fn gather(whole: &[f64], coordinates: &[usize], part: &mut [f64]) {
    part.iter_mut().zip(coordinates).for_each(|(value, &coordinate)| *value = whole[coordinate]);
}
