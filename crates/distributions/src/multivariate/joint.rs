//! The trait that makes a multivariate family usable both alone and in a model.

use super::{Algebra, Conditions, Space};
use crate::{Family, ParameterError};

/// The joint density of a vector or a matrix, over any [`Algebra`].
///
/// A family that implements this, and [`Multivariate`](super::Multivariate) for `f64`, is a prior
/// and a likelihood. Sums and factorisations belong in these methods and not in a constructor,
/// where a model would freeze them at their values for the training data.
pub trait Joint<R: Algebra>: Family {
    /// The same family over another number type.
    type With<S: Algebra>;

    /// Converts every stored parameter, always in the same order. The result is not checked.
    fn map<S: Algebra>(&self, convert: &mut impl Convert<R, S>) -> Self::With<S>;

    /// States what the parameters must satisfy.
    fn requirements(&self, conditions: &mut Conditions<R>);

    /// The values that can occur. A model takes a parameter's shape and transform from this.
    fn space(&self) -> Space<R>;

    /// The logarithm of the density, with all constants, at an `x` that is in the space.
    fn log_density_inside(&self, x: &R::Array) -> R;

    /// Whether the density integrates to one.
    fn is_proper(&self) -> bool {
        true
    }

    /// The distribution as a reader would write it, with each parameter as `show` gives it.
    fn describe(&self, show: &mut impl FnMut(Parameter<'_, R>) -> String) -> String {
        let mut listing = Listing { show, parts: Vec::new() };
        self.map(&mut listing);
        format!("{}({})", Self::NAME, listing.parts.join(", "))
    }

    /// The distribution, unless its parameters are plain numbers that break a requirement.
    /// Constructors end with this. A model makes its own checks.
    ///
    /// # Errors
    ///
    /// The first requirement that fails.
    fn checked(self) -> Result<Self, ParameterError> {
        let mut conditions = Conditions::default();
        if R::plain(&R::vector(Vec::new())).is_some() {
            self.requirements(&mut conditions);
        }
        conditions.into_iter().next().map_or(Ok(self), |broken| Err(broken.error(Self::NAME)))
    }
}

/// Takes each kind of parameter from one number type to another.
pub trait Convert<R: Algebra, S: Algebra> {
    /// Converts a number, which in a graph may be one for each row.
    fn number(&mut self, name: &'static str, number: R) -> S;

    /// Converts a vector, which in a graph may be one for each row.
    fn vector(&mut self, name: &'static str, vector: &R::Array) -> S::Array;

    /// Converts a matrix, which all rows share.
    fn matrix(&mut self, name: &'static str, matrix: &R::Array) -> S::Array;
}

/// The value of a parameter, for [`Joint::describe`].
#[derive(Debug)]
pub enum Parameter<'a, R: Algebra> {
    /// A number.
    Number(R),
    /// A vector or a matrix.
    Array(&'a R::Array),
}

/// Notes each parameter as `name = value`.
struct Listing<'a, F> {
    show: &'a mut F,
    parts: Vec<String>,
}

impl<R: Algebra, F: FnMut(Parameter<'_, R>) -> String> Convert<R, R> for Listing<'_, F> {
    fn number(&mut self, name: &'static str, number: R) -> R {
        self.parts.push(format!("{name} = {}", (self.show)(Parameter::Number(number))));
        number
    }

    fn vector(&mut self, name: &'static str, vector: &R::Array) -> R::Array {
        self.parts.push(format!("{name} = {}", (self.show)(Parameter::Array(vector))));
        vector.clone()
    }

    fn matrix(&mut self, name: &'static str, matrix: &R::Array) -> R::Array {
        self.vector(name, matrix)
    }
}
