//! Families that are made from other families.

mod censored;
mod components;
mod interval;
mod mixture;
mod truncated;
mod zeros;

pub use censored::{Censored, is_at_limit};
pub use components::{Either, IntoComponents};
pub use interval::IntervalCensored;
pub use mixture::Mixture;
pub use truncated::Truncated;
pub use zeros::{Hurdle, ZeroInflated};

use crate::{Real, Requirement};

/// The ends of an interval, which may be infinite or equal.
fn ordered<R: Real>(lower: R, upper: R) -> [Requirement<R>; 2] {
    let (holds, expected) = (upper.at_least(lower), "at least `lower`");
    [
        Requirement::number("lower", lower),
        Requirement { parameter: "upper", value: upper, holds, expected },
    ]
}

/// The larger of two bounds. An infinite bound stays a known constant, as a model needs it to.
#[inline]
fn greatest<R: Real>(a: R, b: R) -> R {
    match (a.known(), b.known()) {
        (Some(f64::NEG_INFINITY), _) | (_, Some(f64::INFINITY)) => b,
        (_, Some(f64::NEG_INFINITY)) | (Some(f64::INFINITY), _) => a,
        (Some(a), Some(b)) => a.max(b).into(),
        _ => a.max(b),
    }
}

/// The smaller of two bounds, in the same way.
#[inline]
fn least<R: Real>(a: R, b: R) -> R {
    match (a.known(), b.known()) {
        (Some(f64::INFINITY), _) | (_, Some(f64::NEG_INFINITY)) => b,
        (_, Some(f64::INFINITY)) | (Some(f64::NEG_INFINITY), _) => a,
        (Some(a), Some(b)) => a.min(b).into(),
        _ => a.min(b),
    }
}

/// `Family`, `Parameters`, `inner` and rand's `Distribution` for a wrapper of one family. The
/// numbers before the semicolon are shown, and the wrapper's `own_requirements` constrain them.
macro_rules! wrapper {
    ($name:ident($($parameter:ident),+; $($derived:ident),*)) => {
        impl<D, R> $name<D, R> {
            /// The distribution inside.
            pub fn inner(&self) -> &D {
                &self.inner
            }
        }

        impl<D: $crate::Family, R: $crate::Real> $crate::Family for $name<D, R> {
            const NAME: &'static str = stringify!($name);
        }

        impl<D: $crate::Parameters<R>, R: $crate::Real> $crate::Parameters<R> for $name<D, R> {
            type With<S: $crate::Real> = $name<D::With<S>, S>;

            #[inline]
            fn map<S: $crate::Real>(&self, convert: &mut impl FnMut(R) -> S) -> Self::With<S> {
                $name {
                    inner: self.inner.map(convert),
                    $($parameter: convert(self.$parameter),)+
                    $($derived: convert(self.$derived),)*
                }
            }

            #[inline]
            fn requirements(&self, require: &mut impl FnMut($crate::Requirement<R>)) {
                self.inner.requirements(require);
                self.own_requirements().into_iter().for_each(require);
            }

            fn named(&self) -> Vec<(&'static str, R)> {
                let mut named = self.inner.named();
                named.extend([$((stringify!($parameter), self.$parameter)),+]);
                named
            }

            fn describe(&self, show: &mut impl FnMut(R) -> String) -> String {
                let parts = [
                    self.inner.describe(show),
                    $(format!("{} = {}", stringify!($parameter), show(self.$parameter))),+
                ];
                format!("{}({})", stringify!($name), parts.join(", "))
            }
        }

        $crate::macros::sampled!(
            [D: $crate::Univariate + $crate::Cumulative<f64>] $name<D>
        );
    };
}

/// Constructors that give `new` one bound of the user's, and an infinite one.
macro_rules! one_sided {
    ($($(#[$doc:meta])* $name:ident($bound:ident) = ($lower:expr, $upper:expr);)*) => {$(
        $(#[$doc])*
        ///
        /// # Errors
        ///
        /// As [`Self::new`].
        pub fn $name(
            inner: impl IntoFamily<Family = D>,
            $bound: impl Into<R>,
        ) -> Result<Self, ParameterError> {
            Self::new(inner, $lower, $upper)
        }
    )*};
}

use {one_sided, wrapper};
