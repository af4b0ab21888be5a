//! Forward-mode derivatives.

use crate::{Function, MAX_ARITY, Real, real_operators};

/// A value with its derivative along one direction.
///
/// ```
/// use flujo_math::{Dual, Real};
///
/// let y = (Dual::variable(3.0).square() + 1.0).ln();
/// assert!((y.derivative - 0.6).abs() < 1e-15);
/// ```
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Dual {
    /// The value.
    pub value: f64,
    /// The rate at which it changes.
    pub derivative: f64,
}

impl Dual {
    /// A value that changes at the given rate.
    #[inline]
    pub const fn new(value: f64, derivative: f64) -> Self {
        Self { value, derivative }
    }

    /// The variable that derivatives are taken in. A constant comes from `Dual::from`.
    #[inline]
    pub const fn variable(value: f64) -> Self {
        Self::new(value, 1.0)
    }

    /// The derivative, which is NaN if the value is.
    pub(crate) fn slope(self) -> f64 {
        if self.value.is_nan() { f64::NAN } else { self.derivative }
    }
}

impl From<f64> for Dual {
    #[inline]
    fn from(value: f64) -> Self {
        Self::new(value, 0.0)
    }
}

#[inline(always)]
fn chain_rule(function: Function, arguments: &[Dual]) -> Dual {
    let mut point = [0.0; MAX_ARITY];
    for (value, argument) in point.iter_mut().zip(arguments) {
        *value = argument.value;
    }
    let point = &point[..arguments.len()];
    let mut result = Dual::from(function.scalar(point));
    for (index, argument) in arguments.iter().enumerate() {
        if argument.derivative != 0.0 {
            let partial = function.partial(index, point, result.value);
            result.derivative += partial.times_or_zero(argument.derivative);
        }
    }
    result
}

impl Real for Dual {
    #[inline(always)]
    fn apply(function: Function, arguments: &[Self]) -> Self {
        #[inline(never)]
        fn any(function: Function, arguments: &[Dual]) -> Dual {
            chain_rule(function, arguments)
        }
        // Arithmetic gets its own copy of the rule, which shrinks to a few instructions.
        #[inline]
        fn binary<const INDEX: usize>(x: Dual, y: Dual) -> Dual {
            chain_rule(Function::ALL[INDEX], &[x, y])
        }
        match (function, arguments) {
            (Function::Add, &[x, y]) => binary::<{ Function::Add as usize }>(x, y),
            (Function::Sub, &[x, y]) => binary::<{ Function::Sub as usize }>(x, y),
            (Function::Mul, &[x, y]) => binary::<{ Function::Mul as usize }>(x, y),
            (Function::Div, &[x, y]) => binary::<{ Function::Div as usize }>(x, y),
            (Function::Neg, &[x]) => binary::<{ Function::Mul as usize }>(x, Self::from(-1.0)),
            _ => any(function, arguments),
        }
    }

    /// A number that has a derivative is not known, since its value alone would lose that.
    #[inline(always)]
    fn known(self) -> Option<f64> {
        (self.derivative == 0.0).then_some(self.value)
    }
}

real_operators!([] Dual);
