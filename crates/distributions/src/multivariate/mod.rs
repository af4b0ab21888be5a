//! Distributions of vectors and matrices, and what it takes to write another.
//!
//! A vector can be an array, a slice or a `Vec`, and a matrix a list of rows. Either can come from
//! ndarray or nalgebra; draws and moments are nalgebra's. In a model either can also be an
//! expression, or a list of them. There an expression that is a matrix holds one vector for each
//! row, and one that is a vector holds one number for each.
//!
//! A family of your own implements [`Joint`] over any [`Algebra`] and [`Multivariate`] for `f64`.
//! [`assert_joint_conforms`](crate::conformance::assert_joint_conforms) then checks it, and a model
//! takes it as it takes these.

mod conditions;
mod counts;
mod dirichlet;
mod joint;
mod lkj;
mod normal;
mod plain;
mod scale;
mod series;
mod space;
mod zero_sum;

pub use conditions::{Condition, Conditions, Place};
pub use counts::{DirichletMultinomial, Multinomial};
pub use dirichlet::Dirichlet;
pub use flujo_math::{Algebra, IntoMatrix, IntoVector};
pub use joint::{Convert, Joint, Parameter};
pub use lkj::{LKJ, LKJCholesky, correlation_from_factor};
pub use nalgebra::{DMatrix, DVector};
pub use normal::{MvNormal, MvStudentT};
pub(crate) use plain::log_density_at;
pub use plain::{Event, IntoEvent, Multivariate};
pub use series::{AR, GaussianRandomWalk};
pub use space::Space;
pub use zero_sum::ZeroSumNormal;

use std::ops::RangeInclusive;

use crate::terms::HALF_LN_TAU;
use crate::{Family, ParameterError, Unavailable};

/// The most elements that a vector may have.
const LONGEST: usize = 100_000_000;
/// The most rows of a square matrix that is made here, which then takes 2 GiB.
const LARGEST: usize = 1 << 14;
/// How far rounding may take a sum from its target, or a matrix from symmetry, relative to scale.
const TOLERANCE: f64 = 1e-8;

/// Passes a size that is given as a number, if it is in range.
fn check_size<D: Family>(
    parameter: &'static str,
    size: usize,
    range: RangeInclusive<usize>,
) -> Result<usize, ParameterError> {
    let (least, most) = range.clone().into_inner();
    let error = ParameterError::BadSize { family: D::NAME, parameter, size, least, most };
    if range.contains(&size) { Ok(size) } else { Err(error) }
}

/// The vector, if it has at least `least` elements.
fn check_length<D: Family, R: Algebra>(
    parameter: &'static str,
    vector: impl IntoVector<R>,
    least: usize,
) -> Result<R::Array, ParameterError> {
    let vector = vector.into_vector();
    let (family, length) = (D::NAME, R::shape_of(&vector).1);
    if length < least {
        let expected = format!("at least {least}");
        return Err(ParameterError::BadLength { family, parameter, length, expected });
    }
    Ok(vector)
}

/// The covariance matrix of `size` elements, unless it is too large to hold.
fn covariance_matrix<D: Family>(
    size: usize,
    entry: impl FnMut(usize, usize) -> f64,
) -> Result<DMatrix<f64>, Unavailable> {
    if size > LARGEST {
        return Err(Unavailable::TooLarge { family: D::NAME, size, limit: LARGEST });
    }
    Ok(DMatrix::from_fn(size, size, entry))
}

/// The log-density of `errors` that span `count` dimensions, each normal about 0.
fn normal_errors<R: Algebra>(errors: &R::Array, sigma: R, count: R) -> R {
    let squares = R::total([errors, &R::repeat(sigma, errors)], |[e, sigma]| (e / sigma).square());
    squares * -0.5 - count * (sigma.ln() + HALF_LN_TAU)
}

fn sum<R: Algebra>(vector: &R::Array) -> R {
    R::total([vector], |[x]| x)
}

/// A vector of [`Algebra`], which is a row, as the column that users get.
fn column(vector: &DMatrix<f64>) -> DVector<f64> {
    DVector::from_column_slice(vector.as_slice())
}

/// `Family` and rand's `Distribution` for a family with a value of this type.
macro_rules! joint_family {
    ($name:ident $(<$inner:ident>)? => $value:ident) => {
        impl<$($inner: $crate::Family,)? R: super::Algebra> $crate::Family for $name<$($inner,)? R> {
            const NAME: &'static str = stringify!($name);
        }

        impl<$($inner: $crate::Univariate)?> rand::distr::Distribution<nalgebra::$value<f64>>
            for $name<$($inner)?>
        {
            fn sample<G: rand::Rng + ?Sized>(&self, rng: &mut G) -> nalgebra::$value<f64> {
                $crate::Multivariate::draw(self, rng).unwrap_or_else(|_| {
                    let (rows, columns) = $crate::Joint::space(self).shape();
                    super::Event::from_array(DMatrix::from_element(rows, columns, f64::NAN))
                })
            }
        }
    };
}

use joint_family;
