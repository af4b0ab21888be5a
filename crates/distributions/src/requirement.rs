//! What a parameter must satisfy, and the error when it does not.

use flujo_math::Real;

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
        let holds = value.greater_than(0.0).and(value.less_than(f64::INFINITY));
        Self { parameter, value, holds, expected: "positive and finite" }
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
}
