//! What every family with a fixed number of parameters has in common.

/// Defines a family: its struct, `new`, a getter for each parameter, `Family`, `Parameters` and
/// rand's `Distribution`.
///
/// Each parameter names the constructor of its `Requirement`. After `derived` come numbers that are
/// stored because another constructor knows them more exactly, and after `requires` the conditions
/// that tie parameters together.
macro_rules! family {
    (
        $(#[$doc:meta])*
        $name:ident($($parameter:ident: $requirement:ident),+)
        $(derived($($derived:ident = $formula:expr),+))?
        $(requires($($joint:expr),+))?
    ) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub struct $name<R = f64> {
            $($parameter: R,)+
            $($($derived: R,)+)?
        }

        impl<R: $crate::Real> $name<R> {
            /// The distribution with these parameters.
            ///
            /// # Errors
            ///
            /// If a parameter is NaN or out of its range.
            #[inline]
            pub fn new($($parameter: impl Into<R>),+) -> Result<Self, $crate::ParameterError> {
                $(let $parameter: R = $parameter.into();)+
                $crate::Parameters::checked(Self { $($parameter,)+ $($($derived: $formula,)+)? })
            }

            $(
                #[doc = concat!("The parameter `", stringify!($parameter), "`.")]
                pub fn $parameter(&self) -> R {
                    self.$parameter
                }
            )+
        }

        impl<R: $crate::Real> $crate::Family for $name<R> {
            const NAME: &'static str = stringify!($name);
        }

        impl<R: $crate::Real> $crate::Parameters<R> for $name<R> {
            type With<S: $crate::Real> = $name<S>;

            #[inline]
            fn map<S: $crate::Real>(&self, convert: &mut impl FnMut(R) -> S) -> $name<S> {
                $name {
                    $($parameter: convert(self.$parameter),)+
                    $($($derived: convert(self.$derived),)+)?
                }
            }

            #[inline]
            fn requirements(&self, require: &mut impl FnMut($crate::Requirement<R>)) {
                let Self { $($parameter,)+ .. } = *self;
                $(require($crate::Requirement::$requirement(stringify!($parameter), $parameter));)+
                $($(require($joint);)+)?
            }
        }

        $crate::macros::sampled!([] $name);
    };
}

/// Gives rand's `Distribution` to a family whose draws cannot fail.
macro_rules! sampled {
    ([$($generics:tt)*] $type:ty) => {
        impl<$($generics)*> rand::distr::Distribution<f64> for $type {
            #[inline]
            fn sample<G: rand::Rng + ?Sized>(&self, rng: &mut G) -> f64 {
                $crate::Univariate::draw(self, rng).unwrap_or(f64::NAN)
            }
        }
    };
}

/// The methods of `Univariate` that are one expression each, after `tails`, which is always the
/// same. The parameters named first are in scope in each expression. A `skewness` stands for
/// `invert_cdf`, by a search that starts from the first three moments, and `of_normal` for `draw` too.
macro_rules! closed_forms {
    (@one $fields:tt draw($rng:ident) $body:expr) => {
        #[inline]
        #[allow(unused_variables)]
        fn draw<G: rand::Rng + ?Sized>(&self, $rng: &mut G) -> Result<f64, $crate::Unavailable> {
            let Self $fields = *self;
            Ok($body)
        }
    };
    (@one $fields:tt of_normal($z:ident) $body:expr) => {
        $crate::macros::closed_forms!(@one $fields draw(rng) {
            let $z = $crate::variates::normal(rng);
            $body
        });

        #[inline]
        fn of_normal(&self, $z: f64) -> Option<f64> {
            let Self $fields = *self;
            Some($body)
        }
    };
    (@one $fields:tt skewness() $skewness:expr) => {
        #[allow(unused_variables)]
        fn invert_cdf(&self, below: f64, above: f64) -> Result<f64, $crate::Unavailable> {
            let Self $fields = *self;
            let guess = $crate::search::guess(self.mean()?, self.sd()?, $skewness, below, above);
            Ok($crate::search::quantile(self, below, above, guess))
        }
    };
    (@one $fields:tt $method:ident($($argument:ident),*) $body:expr) => {
        #[inline]
        #[allow(unused_variables)]
        fn $method(&self $(, $argument: f64)*) -> Result<f64, $crate::Unavailable> {
            let Self $fields = *self;
            Ok($body)
        }
    };
    ($fields:tt $($method:ident($($argument:ident),*) = $body:expr;)*) => {
        fn tails(&self) -> Option<&dyn $crate::Tails> {
            Some(self)
        }

        $($crate::macros::closed_forms!(@one $fields $method($($argument),*) $body);)*
    };
}

/// `Univariate::log_density_array` for a log-density with only arithmetic on the value.
macro_rules! arithmetic_density {
    () => {
        fn log_density_array<'a, I: ndarray::Dimension>(
            &self,
            values: impl ndarray::AsArray<'a, f64, I>,
        ) -> ndarray::Array<f64, I> {
            let family = *self;
            $crate::array::map_arithmetic(
                &values.into(),
                #[inline(always)]
                move |x| family.log_density(x),
            )
        }
    };
}

pub(crate) use {arithmetic_density, closed_forms, family, sampled};
