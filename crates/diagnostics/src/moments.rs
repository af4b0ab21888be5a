//! The mean and the deviations from it, in units that keep their powers in range.

use crate::sums::{dot, is_rounding_error, mean, squares_about};
use crate::{Undefined, input};

/// Draws as `mean + unit · deviation`.
///
/// The unit is a power of two near the largest draw, so dividing by it is exact, and the fourth
/// powers of deviations that matter neither overflow nor underflow.
pub(crate) struct Moments {
    pub mean: f64,
    pub deviations: Vec<f64>,
    unit: f64,
    sum_of_squares: f64,
}

impl Moments {
    /// For finite values whose greatest absolute value is `magnitude`.
    pub(crate) fn new(values: &[f64], magnitude: f64) -> Self {
        let exponent_mask = f64::INFINITY.to_bits();
        let unit = f64::from_bits(magnitude.to_bits() & exponent_mask).max(f64::MIN_POSITIVE);
        let inverse = unit.recip();
        // Subtracting in two steps keeps the rounding of a large mean out of the deviations.
        let origin = values[0] * inverse;
        let mut deviations: Vec<f64> = values.iter().map(|x| x * inverse - origin).collect();
        let offset = mean(&deviations);
        deviations.iter_mut().for_each(|deviation| *deviation -= offset);
        let sum_of_squares = dot(&deviations, &deviations);
        Self { mean: (origin + offset) * unit, deviations, unit, sum_of_squares }
    }

    /// For one or more finite values.
    pub(crate) fn of(values: &[f64]) -> Self {
        Self::new(values, values.iter().fold(0.0, |greatest, x| x.abs().max(greatest)))
    }

    /// For one or more finite values, unless they are constant.
    pub(crate) fn varying(values: &[f64]) -> Result<Self, Undefined> {
        let (least, greatest) = input::extremes(values.iter().copied());
        let magnitude = least.abs().max(greatest.abs());
        if is_rounding_error(greatest - least, magnitude) {
            return Err(Undefined::Constant);
        }
        Ok(Self::new(values, magnitude))
    }

    /// The deviations of values that vary, scaled so that their squares sum to 1.
    pub(crate) fn direction(values: &[f64]) -> Result<Vec<f64>, Undefined> {
        let Self { mut deviations, sum_of_squares, .. } = Self::varying(values)?;
        let scale = sum_of_squares.sqrt().recip();
        deviations.iter_mut().for_each(|deviation| *deviation *= scale);
        Ok(deviations)
    }

    /// The standard deviation, with the divisor `S − 1`.
    pub(crate) fn sd(&self) -> f64 {
        (self.sum_of_squares / (self.deviations.len() - 1) as f64).sqrt() * self.unit
    }

    /// The squares of the deviations.
    pub(crate) fn squares(&self) -> Vec<f64> {
        self.deviations.iter().map(|deviation| deviation * deviation).collect()
    }

    /// The standard error of the sd from one independent draw: `√(Var d² / (4 E d²))`.
    pub(crate) fn sd_error_of_one_draw(&self) -> f64 {
        let variance = self.sum_of_squares / self.deviations.len() as f64;
        (squares_about(&self.squares(), variance) / (4.0 * self.sum_of_squares)).sqrt() * self.unit
    }
}
