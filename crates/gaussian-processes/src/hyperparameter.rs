//! The named numbers on which kernels and means depend.

use flujo_autodiff::{Expr, Real, Shape};

use crate::ProcessError;

/// One number of a kernel or a mean.
#[derive(Clone, Debug, PartialEq)]
pub struct Hyperparameter<R = f64> {
    /// Its name, such as `ell` or `period[1]`.
    pub name: String,
    /// The name of the kernel that it belongs to.
    pub owner: String,
    /// Its value.
    pub value: R,
    pub(crate) domain: Domain,
    pub(crate) is_fixed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Domain {
    Positive,
    NotNegative,
    Finite,
}

impl<R: Real> Hyperparameter<R> {
    pub(crate) fn new(owner: &str, name: &str, domain: Domain, value: R) -> Self {
        Self { name: name.to_owned(), owner: owner.to_owned(), value, domain, is_fixed: false }
    }

    /// One for each value, numbered if there are several.
    pub(crate) fn each(owner: &str, name: &str, domain: Domain, values: Vec<R>) -> Vec<Self> {
        let is_single = values.len() == 1;
        let name = |index| if is_single { name.to_owned() } else { format!("{name}[{index}]") };
        let values = values.into_iter().enumerate();
        values.map(|(index, value)| Self::new(owner, &name(index), domain, value)).collect()
    }

    pub(crate) fn with<S>(&self, value: S) -> Hyperparameter<S> {
        let (name, owner) = (self.name.clone(), self.owner.clone());
        Hyperparameter { name, owner, value, domain: self.domain, is_fixed: self.is_fixed }
    }

    /// Whether this is `name`, or one of its elements.
    pub(crate) fn is_called(&self, name: &str) -> bool {
        self.name == name || self.name.split('[').next() == Some(name)
    }

    pub(crate) fn describe(&self) -> String {
        match self.value.known() {
            Some(value) => format!("{} = {}", self.name, Expr::from(value)),
            None => format!("{} = {:?}", self.name, self.value),
        }
    }
}

impl Hyperparameter<Expr<'_>> {
    pub(crate) fn check(&self) -> Result<(), ProcessError> {
        let (value, expected) = match (self.value.known(), self.domain) {
            _ if self.value.shape() != Shape::Scalar => {
                (self.value.shape().to_string(), "one number")
            }
            (Some(x), _) if !x.is_finite() => (x.to_string(), "finite"),
            (Some(x @ ..=0.0), Domain::Positive) => (x.to_string(), "positive"),
            (Some(x @ ..0.0), Domain::NotNegative) => (x.to_string(), "zero or more"),
            _ => return Ok(()),
        };
        let (owner, parameter) = (self.owner.clone(), self.name.clone());
        Err(ProcessError::Hyperparameter { owner, parameter, value, expected })
    }
}

/// One value for all the columns of the inputs, or one for each: a number, a scalar or vector
/// expression, or a list.
pub trait PerColumn<R> {
    /// The values.
    fn values(self) -> Vec<R>;
}

impl<R: Real> PerColumn<R> for f64 {
    fn values(self) -> Vec<R> {
        vec![self.into()]
    }
}

impl<'g> PerColumn<Expr<'g>> for Expr<'g> {
    fn values(self) -> Vec<Self> {
        self.into_iter().collect()
    }
}

impl<R, T: Into<R>, const N: usize> PerColumn<R> for [T; N] {
    fn values(self) -> Vec<R> {
        self.into_iter().map(Into::into).collect()
    }
}

impl<R, T: Into<R>> PerColumn<R> for Vec<T> {
    fn values(self) -> Vec<R> {
        self.into_iter().map(Into::into).collect()
    }
}

impl<R, T: Into<R> + Copy> PerColumn<R> for &[T] {
    fn values(self) -> Vec<R> {
        self.iter().map(|&value| value.into()).collect()
    }
}

/// The value for a column, from one for all or one for each.
pub(crate) fn for_column<R: Copy>(values: &[R], column: usize) -> R {
    values[if values.len() == 1 { 0 } else { column }]
}
