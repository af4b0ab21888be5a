//! Checks that a family is consistent with itself. They suit a family from any crate.
//!
//! [`assert_joint_conforms`] takes a multivariate one, and [`assert_conforms!`] a univariate one:
//!
//! ```
//! use flujo_distributions::{Gamma, conformance::assert_conforms};
//!
//! assert_conforms!(|shape, rate| Gamma::new(shape, rate), [[0.5, 2.0], [40.0, 0.1]]);
//! ```
//!
//! For each set of parameters:
//!
//! - a parameter that is NaN is an error;
//! - the density is 0 outside the support, and a NaN value gives NaN;
//! - the CDF, the survival function and the quantiles agree, far into both tails;
//! - the array forms agree with the plain ones;
//! - gradients, in the value and in each parameter, match finite differences;
//! - draws follow the CDF;
//! - the density integrates to the CDF, and in all to one;
//! - the mean, the variance and the entropy match quadrature, or truly do not exist;
//! - no probe is higher than the mode, and the intervals hold their mass.
//!
//! The last three need quadrature, which fails when most of the mass is closer to a bound than
//! floats resolve. For such parameters `assert_conforms!(pointwise |…| …)` leaves them out.

mod gradients;
mod integrals;
mod joint;
mod pointwise;
mod subject;

use flujo_math::Dual;
pub use joint::{assert_joint_conforms, check_joint_conformance};
#[doc(hidden)]
pub use subject::{Differentiable, Subject, differentiable, subject};

#[doc(inline)]
pub use crate::{__assert_conforms as assert_conforms, __check_conformance as check_conformance};
use crate::{ParameterError, Univariate};

/// The masses beyond the probe points, on either side. None is ½, where kinks tend to be.
const TAIL_MASSES: [f64; 5] = [1e-9, 1e-4, 0.02, 0.17, 0.43];

/// Values that cover a distribution, in increasing order: its quantiles from 1e-9 to 1 − 1e-9. It is
/// empty for a family without quantiles.
pub fn probe_points(family: &impl Univariate) -> Vec<f64> {
    let both = TAIL_MASSES.iter().flat_map(|&p| [family.quantile(p), family.upper_quantile(p)]);
    let mut points: Vec<f64> = both.flatten().filter(|x| x.is_finite()).collect();
    points.sort_by(f64::total_cmp);
    points.dedup();
    points
}

/// A check that failed.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("at the parameters {parameters:?}: {problem}")]
pub struct Failure {
    /// The parameters that were given.
    pub parameters: Vec<f64>,
    /// What is wrong, and where.
    pub problem: String,
}

/// Which checks to run.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Depth {
    Pointwise,
    Full,
}

type Plain<'a> = &'a dyn Fn(&[f64]) -> Result<Box<dyn Subject>, ParameterError>;
type WithDuals<'a> = &'a dyn Fn(&[Dual]) -> Result<Box<dyn Differentiable>, ParameterError>;
type Outcome = Result<(), String>;

/// Fails with a message unless a condition holds.
macro_rules! ensure {
    ($condition:expr, $($message:tt)+) => {
        match $condition {
            true => {}
            false => return Err(format!($($message)+)),
        }
    };
}
use ensure;

/// What the macros call, with one constructor over two number types.
#[doc(hidden)]
pub fn check(
    depth: Depth,
    parameters: &[f64],
    plain: Plain,
    dual: WithDuals,
) -> Result<(), Failure> {
    let run = || -> Outcome {
        let family = &*plain(parameters).map_err(|error| error.to_string())?;
        for index in 0..parameters.len() {
            let mut spoilt = parameters.to_vec();
            spoilt[index] = f64::NAN;
            ensure!(plain(&spoilt).is_err(), "parameter {index} may be NaN");
        }
        pointwise::check(family)?;
        gradients::check(family, parameters, plain, dual)?;
        if depth == Depth::Full { integrals::check(family) } else { Ok(()) }
    };
    run().map_err(|problem| Failure { parameters: parameters.to_vec(), problem })
}

/// Runs the [conformance checks](crate::conformance) at one set of parameters, and returns the first
/// [`Failure`](crate::conformance::Failure). The arguments are those of
/// [`assert_conforms!`](crate::conformance::assert_conforms).
#[doc(hidden)]
#[macro_export]
macro_rules! __check_conformance {
    (pointwise $($rest:tt)*) => { $crate::__check_conformance!(@Pointwise $($rest)*) };
    (|$($name:ident),+| $($rest:tt)*) => { $crate::__check_conformance!(@Full |$($name),+| $($rest)*) };
    (@$depth:ident |$($name:ident),+| $family:expr, $parameters:expr $(,)?) => {
        $crate::conformance::check(
            $crate::conformance::Depth::$depth,
            &$parameters,
            &|parameters| {
                let &[$($name),+] = parameters else { panic!("give one number for each parameter") };
                $crate::conformance::subject($family)
            },
            &|parameters| {
                let &[$($name),+] = parameters else { panic!("give one number for each parameter") };
                $crate::conformance::differentiable($family)
            },
        )
    };
}

/// Panics unless a family passes the [conformance checks](crate::conformance).
///
/// It takes a constructor, written as a closure over its numbers, and a list of arrays of numbers.
/// The family must be [`Cumulative`](crate::Cumulative) over any [`Real`](crate::Real), and
/// [`Univariate`](crate::Univariate).
#[doc(hidden)]
#[macro_export]
macro_rules! __assert_conforms {
    ($($depth:ident)? |$($name:ident),+| $family:expr, $sets:expr $(,)?) => {
        for parameters in $sets {
            let outcome = $crate::__check_conformance!($($depth)? |$($name),+| $family, parameters);
            if let Err(failure) = outcome {
                panic!("{} does not conform {failure}", stringify!($family));
            }
        }
    };
}
