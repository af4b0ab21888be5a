//! Improper priors, which have a density and nothing else.

use std::marker::PhantomData;

use crate::terms::{is_non_negative, within};
use crate::{Density, Family, ParameterError, Parameters, Real, Requirement, Support, Univariate};

macro_rules! improper {
    ($(#[$doc:meta])* $name:ident, $support:ident, $inside:expr) => {
        $(#[$doc])*
        ///
        /// It does not integrate to one, so it refuses draws, quantiles and moments, and has no CDF.
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct $name<R = f64>(PhantomData<R>);

        impl<R: Real> $name<R> {
            /// The density.
            ///
            /// # Errors
            ///
            /// Never: the `Result` is there so that every family is made in the same way.
            pub fn new() -> Result<Self, ParameterError> {
                Ok(Self(PhantomData))
            }
        }

        impl<R: Real> Family for $name<R> {
            const NAME: &'static str = stringify!($name);
        }

        impl<R: Real> Parameters<R> for $name<R> {
            type With<S: Real> = $name<S>;

            fn map<S: Real>(&self, _: &mut impl FnMut(R) -> S) -> $name<S> {
                $name(PhantomData)
            }

            fn requirements(&self, _: &mut impl FnMut(Requirement<R>)) {}
        }

        impl<R: Real> Density<R> for $name<R> {
            fn log_density(&self, x: R) -> R {
                within(x, $inside(x), || R::from(0.0))
            }

            fn support(&self) -> Support<R> {
                Support::$support()
            }

            fn is_proper(&self) -> bool {
                false
            }
        }

        impl Univariate for $name {}
    };
}

improper! {
    /// A density of 1 on the whole real line.
    Flat, real, |x: R| x.abs().less_than(f64::INFINITY)
}

improper! {
    /// A density of 1 from 0 up.
    HalfFlat, positive, is_non_negative
}
