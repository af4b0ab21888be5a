//! What a parameter must satisfy, and the error when it does not.

use flujo_math::Real;

use crate::Family;
use crate::terms::{is_between, is_count, is_non_negative, is_positive};

/// A condition on one parameter of a distribution.
#[derive(Clone, Copy, Debug)]
pub struct Requirement<R> {
    /// The parameter's name, as in the constructor.
    pub parameter: &'static str,
    /// Its value.
    pub value: R,
    /// 1 where the condition holds, and 0 where it fails or the value is NaN.
    pub holds: R,
    /// The condition in words, to follow "must be".
    pub expected: &'static str,
}

impl<R: Real> Requirement<R> {
    /// The parameter must be finite.
    #[inline(always)]
    pub fn finite(parameter: &'static str, value: R) -> Self {
        Self { parameter, value, holds: value.abs().less_than(f64::INFINITY), expected: "finite" }
    }

    /// The parameter must be finite and above 0.
    #[inline(always)]
    pub fn positive(parameter: &'static str, value: R) -> Self {
        Self { parameter, value, holds: is_positive(value), expected: "positive and finite" }
    }

    /// The parameter must be finite and at least 0.
    #[inline(always)]
    pub fn non_negative(parameter: &'static str, value: R) -> Self {
        Self { parameter, value, holds: is_non_negative(value), expected: "finite and at least 0" }
    }

    /// The parameter must not be NaN; it may be infinite.
    #[inline(always)]
    pub fn number(parameter: &'static str, value: R) -> Self {
        Self { parameter, value, holds: value.at_most(f64::INFINITY), expected: "a number" }
    }

    /// The parameter must be from 0 to 1, both included.
    #[inline(always)]
    pub fn probability(parameter: &'static str, value: R) -> Self {
        Self { parameter, value, holds: is_between(value, 0.0, 1.0), expected: "from 0 to 1" }
    }

    /// The parameter must be strictly between 0 and 1.
    #[inline(always)]
    pub fn fraction(parameter: &'static str, value: R) -> Self {
        let holds = value.greater_than(0.0).and(value.less_than(1.0));
        Self { parameter, value, holds, expected: "above 0 and below 1" }
    }

    /// The parameter must be above 0 and at most 1.
    #[inline(always)]
    pub fn chance(parameter: &'static str, value: R) -> Self {
        let holds = value.greater_than(0.0).and(value.at_most(1.0));
        Self { parameter, value, holds, expected: "above 0 and at most 1" }
    }

    /// The parameter must be 0, 1, 2, ….
    #[inline(always)]
    pub fn count(parameter: &'static str, value: R) -> Self {
        Self { parameter, value, holds: is_count(value), expected: "a whole number from 0 up" }
    }

    /// The parameter must be a whole number, of either sign.
    #[inline(always)]
    pub fn whole(parameter: &'static str, value: R) -> Self {
        Self { parameter, value, holds: is_count(value.abs()), expected: "a whole number" }
    }

    /// An element of `logits` must be finite, or −∞ to rule its category out.
    #[inline(always)]
    pub(crate) fn logit(value: R) -> Self {
        let holds = value.less_than(f64::INFINITY);
        Self { parameter: "logits", value, holds, expected: "finite, or −∞" }
    }

    /// The parameter `upper` must be above `lower`, by a finite width.
    #[inline(always)]
    pub(crate) fn upper_bound(lower: R, upper: R) -> Self {
        let expected = "above `lower`, by a finite width";
        Self { parameter: "upper", value: upper, holds: is_positive(upper - lower), expected }
    }

    /// The value, unless the requirement is already known to fail. A named constructor of the
    /// family `D` uses this, so that its error speaks of the parameters that the user gave.
    ///
    /// # Errors
    ///
    /// If the requirement is known to fail.
    #[inline]
    pub fn check<D: Family>(self) -> Result<R, ParameterError> {
        if self.holds.known() == Some(0.0) { Err(self.error(D::NAME)) } else { Ok(self.value) }
    }

    #[cold]
    pub(crate) fn error(&self, family: &'static str) -> ParameterError {
        let value = self.value.known().unwrap_or(f64::NAN);
        ParameterError::OutOfRange {
            family,
            parameter: self.parameter,
            value,
            expected: self.expected,
        }
    }
}

/// Parameters that define no distribution.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum ParameterError {
    /// A parameter breaks its [`Requirement`].
    #[error("{family}'s `{parameter}` is {value}, but it must be {expected}")]
    OutOfRange { family: &'static str, parameter: &'static str, value: f64, expected: &'static str },
    /// One element of a parameter breaks its [`Requirement`].
    #[error("{family}'s `{parameter}[{index}]` is {value}, but it must be {expected}")]
    BadElement {
        family: &'static str,
        parameter: &'static str,
        index: usize,
        value: f64,
        expected: &'static str,
    },
    /// One entry of a matrix breaks its [`Requirement`].
    #[error("{family}'s `{parameter}[{row}, {column}]` is {value}, but it must be {expected}")]
    BadEntry {
        family: &'static str,
        parameter: &'static str,
        row: usize,
        column: usize,
        value: f64,
        expected: &'static str,
    },
    /// A matrix is wrong as a whole.
    #[error("{family}'s `{parameter}` must be {expected}")]
    BadMatrix { family: &'static str, parameter: &'static str, expected: &'static str },
    /// A number of elements or of rows is out of range.
    #[error("{family}'s `{parameter}` is {size}, but it must be from {least} to {most}")]
    BadSize {
        family: &'static str,
        parameter: &'static str,
        size: usize,
        least: usize,
        most: usize,
    },
    /// A list has too few elements, or not as many as another.
    #[error("{family}'s `{parameter}` has {length} elements, but it must have {expected}")]
    BadLength { family: &'static str, parameter: &'static str, length: usize, expected: String },
    /// A wrapper does not fit the family inside it.
    #[error("{family} cannot hold {inner}: {reason}")]
    Unsuitable { family: &'static str, inner: &'static str, reason: &'static str },
}
