//! The sets in which vectors and matrices take their values.

use super::conditions::offsets;
use super::{Algebra, Conditions, TOLERANCE, sum};
use crate::Requirement;

/// The values that a multivariate distribution can take, and so what its density is a density of.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Space<R> {
    /// Any vector of this length.
    Real(usize),
    /// This many probabilities that add up to 1. The density is that of all but the last.
    Simplex(usize),
    /// This many numbers that add up to 0. The density is per unit of volume within their plane.
    ZeroSum(usize),
    /// This many counts, with this total.
    Counts(usize, R),
    /// A correlation matrix with this many rows. The density is that of the entries below the
    /// diagonal.
    Correlation(usize),
    /// The Cholesky factor of such a matrix. The density is that of the entries below the diagonal.
    CorrelationFactor(usize),
}

impl<R: Algebra> Space<R> {
    /// The rows and columns of a value. A vector is one row, and a matrix has at least two.
    pub fn shape(&self) -> (usize, usize) {
        match *self {
            Self::Real(length)
            | Self::Simplex(length)
            | Self::ZeroSum(length)
            | Self::Counts(length, _) => (1, length),
            Self::Correlation(size) | Self::CorrelationFactor(size) => (size, size),
        }
    }

    /// States what an `x` of the right shape must satisfy. It is called "x" there, and its sum
    /// "sum(x)".
    pub fn requirements(&self, x: &R::Array, conditions: &mut Conditions<R>) {
        let of_sum =
            |value, holds, expected| Requirement { parameter: "sum(x)", value, holds, expected };
        match *self {
            Self::Real(_) => conditions.elements(x, |x| Requirement::finite("x", x)),
            Self::Simplex(_) => conditions.simplex("x", "sum(x)", x),
            Self::ZeroSum(_) => {
                conditions.elements(x, |x| Requirement::finite("x", x));
                let (total, scale) = (sum::<R>(x), R::total([x], |[x]| x.abs()));
                let holds = total.abs().at_most(scale * TOLERANCE);
                conditions.number(of_sum(total, holds, "0; subtract the mean from the elements"));
            }
            Self::Counts(_, n) => {
                conditions.elements(x, |x| Requirement::count("x", x));
                // Past 2⁵³ a sum of counts is rounded.
                let rounding = n.less_than(2f64.powi(53)).select(0.0, n * 1e-12);
                let total = sum::<R>(x);
                let holds = (total - n).abs().at_most(rounding);
                conditions.number(of_sum(total, holds, "the number of trials `n`"));
            }
            Self::Correlation(_) => {
                conditions.symmetric("x", x);
                conditions.entries([x, &offsets::<R>(x)], |[value, offset]| {
                    let holds = offset.equals(0.0).select(is_one(value), 1.0);
                    Requirement { parameter: "x", value, holds, expected: "1, on the diagonal" }
                });
                conditions.definite("x", &R::cholesky_of(x));
            }
            Self::CorrelationFactor(_) => {
                conditions.factor("x", x);
                let squares = R::transpose_of(&R::each([x], |[x]| x.square()));
                let norms = R::product(&R::level(R::from(1.0), x), &squares);
                let faults = R::total([&norms], |[norm]| -is_one(norm) + 1.0);
                conditions.matrix("x", faults.equals(0.0), "made of rows of length 1");
            }
        }
    }
}

fn is_one<R: Algebra>(x: R) -> R {
    (x - 1.0).abs().at_most(TOLERANCE)
}
