//! The components of a mixture, which may be of different families.

use rand::Rng;

use crate::{
    Cumulative, Density, Family, IntoFamily, ParameterError, Parameters, Real, Requirement,
    Support, Tail, Tails, Unavailable, Univariate,
};

/// An array or a `Vec` of distributions of one family, or a tuple of up to four of any families.
/// Each may still be the `Result` of its constructor.
pub trait IntoComponents {
    /// The one type that holds any of them.
    type Component: Family;

    /// The components, in order.
    ///
    /// # Errors
    ///
    /// The first that is an error.
    fn into_components(self) -> Result<Vec<Self::Component>, ParameterError>;
}

impl<D: IntoFamily> IntoComponents for Vec<D> {
    type Component = D::Family;

    fn into_components(self) -> Result<Vec<D::Family>, ParameterError> {
        self.into_iter().map(D::into_family).collect()
    }
}

impl<D: IntoFamily, const N: usize> IntoComponents for [D; N] {
    type Component = D::Family;

    fn into_components(self) -> Result<Vec<D::Family>, ParameterError> {
        Vec::from(self).into_components()
    }
}

impl<A: IntoFamily> IntoComponents for (A,) {
    type Component = A::Family;

    fn into_components(self) -> Result<Vec<A::Family>, ParameterError> {
        [self.0].into_components()
    }
}

macro_rules! tuple {
    ($($rest:ident $index:tt),+) => {
        impl<A: IntoFamily, $($rest: IntoFamily),+> IntoComponents for (A, $($rest),+) {
            type Component = Either<A::Family, <($($rest,)+) as IntoComponents>::Component>;

            fn into_components(self) -> Result<Vec<Self::Component>, ParameterError> {
                let first = Either::First(self.0.into_family()?);
                let rest = ($(self.$index,)+).into_components()?.into_iter().map(Either::Second);
                Ok(std::iter::once(first).chain(rest).collect())
            }
        }
    };
}

tuple!(B 1);
tuple!(B 1, C 2);
tuple!(B 1, C 2, D 3);

/// A distribution from one of two families, so that a list can hold both.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Either<A, B> {
    /// One from the first family.
    First(A),
    /// One from the second.
    Second(B),
}

/// Methods that pass their arguments on to whichever family is held.
macro_rules! forward {
    ($(fn $method:ident $([$($generics:tt)*])? ($($argument:ident: $type:ty),*) -> $output:ty;)*) => {$(
        fn $method $(<$($generics)*>)? (&self $(, $argument: $type)*) -> $output {
            match self {
                Self::First(inner) => inner.$method($($argument),*),
                Self::Second(inner) => inner.$method($($argument),*),
            }
        }
    )*};
}

impl<A: Family, B: Family> Family for Either<A, B> {
    const NAME: &'static str = "a choice of families";
}

impl<A: Parameters<R>, B: Parameters<R>, R: Real> Parameters<R> for Either<A, B> {
    type With<S: Real> = Either<A::With<S>, B::With<S>>;

    fn map<S: Real>(&self, convert: &mut impl FnMut(R) -> S) -> Self::With<S> {
        match self {
            Self::First(inner) => Either::First(inner.map(convert)),
            Self::Second(inner) => Either::Second(inner.map(convert)),
        }
    }

    forward! {
        fn requirements(require: &mut impl FnMut(Requirement<R>)) -> ();
        fn named() -> Vec<(&'static str, R)>;
        fn describe(show: &mut impl FnMut(R) -> String) -> String;
    }
}

impl<A: Density<R>, B: Density<R>, R: Real> Density<R> for Either<A, B> {
    forward! {
        fn log_density(x: R) -> R;
        fn support() -> Support<R>;
        fn is_proper() -> bool;
        fn has_atoms() -> bool;
    }
}

impl<A: Cumulative<R>, B: Cumulative<R>, R: Real> Cumulative<R> for Either<A, B> {
    forward! {
        fn log_tail_inside(tail: Tail, x: R) -> R;
        fn log_tail_before(tail: Tail, x: R) -> R;
    }
}

impl<A: Univariate, B: Univariate> Univariate for Either<A, B> {
    forward! {
        fn tails() -> Option<&dyn Tails>;
        fn draw[G: Rng + ?Sized](rng: &mut G) -> Result<f64, Unavailable>;
        fn mean() -> Result<f64, Unavailable>;
        fn variance() -> Result<f64, Unavailable>;
        fn mode() -> Result<f64, Unavailable>;
        fn entropy() -> Result<f64, Unavailable>;
        fn expectation(function: impl Fn(f64) -> f64) -> Result<f64, Unavailable>;
        fn invert_cdf(below: f64, above: f64) -> Result<f64, Unavailable>;
    }
}
