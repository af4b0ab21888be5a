//! A target's evaluator with its calls counted, and the points that it evaluates.

use flujo_core::{Evaluator, Target};

use crate::vector::Vector;

/// A position with its log density and gradient.
#[derive(Clone, Debug)]
pub(crate) struct Point {
    pub position: Vector,
    pub gradient: Vector,
    pub log_density: f64,
}

impl Point {
    pub fn zeros(dimension: usize) -> Self {
        let zeros = || Vector::zeros(dimension);
        Self { position: zeros(), gradient: zeros(), log_density: 0.0 }
    }

    pub fn is_finite(&self) -> bool {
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
pub(crate) struct Density<'t> {
    pub evaluator: Box<dyn Evaluator + 't>,
    pub gradients: u64,
    /// How many of the evaluations gave NaN.
    pub undefined: u64,
}

impl<'t> Density<'t> {
    pub fn new(target: &'t dyn Target) -> Self {
        Self { evaluator: target.evaluator(), gradients: 0, undefined: 0 }
    }

    /// Fills in the log density and gradient at the point's position.
    #[inline(always)]
    pub fn evaluate(&mut self, point: &mut Point) {
        self.gradients += 1;
        point.log_density = self.evaluator.log_density(&point.position, &mut point.gradient);
    }

    /// Notes that a point was rejected, and counts it if NaN was the reason.
    #[cold]
    pub fn reject(&mut self, point: &Point) {
        self.undefined += u64::from(point.is_undefined());
    }
}
