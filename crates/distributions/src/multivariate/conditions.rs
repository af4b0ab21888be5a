//! Requirements on vectors and matrices.

use super::{Algebra, TOLERANCE};
use crate::{ParameterError, Requirement};

/// The part of a parameter or a value that a [`Condition`] is about.
///
/// In a graph one condition covers all the elements, so the position there is 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// A number, or one that sums up a vector.
    Number,
    /// An element of a vector.
    Element(usize),
    /// An entry of a matrix, by row and column.
    Entry(usize, usize),
    /// A whole matrix, of which no one entry is at fault.
    Matrix,
}

/// A requirement, and where it applies.
#[derive(Clone, Copy, Debug)]
pub struct Condition<R> {
    /// What must hold.
    pub requirement: Requirement<R>,
    /// Of what.
    pub place: Place,
}

impl<R: Algebra> Condition<R> {
    pub(super) fn error(&self, family: &'static str) -> ParameterError {
        let Requirement { parameter, value, expected, .. } = self.requirement;
        let value = value.known().unwrap_or(f64::NAN);
        match self.place {
            Place::Number => self.requirement.error(family),
            Place::Element(index) => {
                ParameterError::BadElement { family, parameter, index, value, expected }
            }
            Place::Entry(row, column) => {
                ParameterError::BadEntry { family, parameter, row, column, value, expected }
            }
            Place::Matrix => ParameterError::BadMatrix { family, parameter, expected },
        }
    }
}

/// Collects the conditions that are not known to hold, up to the first that is known to fail.
#[derive(Clone, Debug)]
pub struct Conditions<R> {
    open: Vec<Condition<R>>,
    has_failed: bool,
}

impl<R> Default for Conditions<R> {
    fn default() -> Self {
        Self { open: Vec::new(), has_failed: false }
    }
}

impl<R> IntoIterator for Conditions<R> {
    type Item = Condition<R>;
    type IntoIter = std::vec::IntoIter<Condition<R>>;

    fn into_iter(self) -> Self::IntoIter {
        self.open.into_iter()
    }
}

impl<R: Algebra> Conditions<R> {
    #[inline]
    fn push(&mut self, requirement: Requirement<R>, place: Place) {
        let holds = requirement.holds.known();
        if !self.has_failed && holds != Some(1.0) {
            self.has_failed = holds.is_some();
            self.open.push(Condition { requirement, place });
        }
    }

    /// Requires something of a number.
    pub fn number(&mut self, requirement: Requirement<R>) {
        self.push(requirement, Place::Number);
    }

    /// Requires something of each element of a vector.
    pub fn elements(&mut self, vector: &R::Array, requirement: impl Fn(R) -> Requirement<R>) {
        R::visit([vector], |(_, at), [x]| self.push(requirement(x), Place::Element(at)));
    }

    /// Requires something of each entry of a matrix, which may involve others of its shape.
    pub fn entries<const N: usize>(
        &mut self,
        matrices: [&R::Array; N],
        requirement: impl Fn([R; N]) -> Requirement<R>,
    ) {
        R::visit(matrices, |(row, column), x| self.push(requirement(x), Place::Entry(row, column)));
    }

    /// Requires something of a matrix as a whole.
    pub fn matrix(&mut self, parameter: &'static str, holds: R, expected: &'static str) {
        self.push(Requirement { parameter, value: holds, holds, expected }, Place::Matrix);
    }

    /// Requires probabilities that add up to 1, but for rounding. `sum` is the name of their sum.
    pub fn simplex(&mut self, parameter: &'static str, sum: &'static str, vector: &R::Array) {
        self.elements(vector, |p| Requirement::non_negative(parameter, p));
        self.number(crate::list::sum_is_one(sum, &[super::sum::<R>(vector)]));
    }

    /// Requires a square matrix to be finite and, but for rounding, symmetric.
    pub fn symmetric(&mut self, parameter: &'static str, matrix: &R::Array) {
        self.entries([matrix], |[x]| Requirement::finite(parameter, x));
        let roots = R::each([&R::diagonal_of(matrix)], |[x]| x.abs().sqrt());
        let across = R::each([&roots, matrix], |[root, _]| root);
        let mirrored = [matrix, &across].map(R::transpose_of);
        self.entries([matrix, &mirrored[0], &across, &mirrored[1]], |[value, mirror, a, b]| {
            let holds = (value - mirror).abs().at_most(a * b * TOLERANCE);
            let expected = "equal to its mirror image across the diagonal";
            Requirement { parameter, value, holds, expected }
        });
    }

    /// Requires a matrix to be positive definite, given what [`Algebra::cholesky_of`] made of it.
    pub fn definite(&mut self, parameter: &'static str, lower: &R::Array) {
        let faults = R::total([&R::diagonal_of(lower)], |[x]| -x.greater_than(0.0) + 1.0);
        self.matrix(parameter, faults.equals(0.0), "positive definite");
    }

    /// Requires a square matrix to be a Cholesky factor: lower triangular, with a positive diagonal.
    pub fn factor(&mut self, parameter: &'static str, matrix: &R::Array) {
        self.entries([matrix, &offsets::<R>(matrix)], |[value, offset]| {
            let lower = offset.equals(0.0).select(value.greater_than(0.0), 1.0);
            let shaped = offset.greater_than(0.0).select(value.equals(0.0), lower);
            let holds = shaped.and(Requirement::finite(parameter, value).holds);
            let expected = "finite, positive on the diagonal and 0 above it";
            Requirement { parameter, value, holds, expected }
        });
    }
}

/// For each entry of a square matrix, how far it is to the right of the diagonal.
pub(super) fn offsets<R: Algebra>(matrix: &R::Array) -> R::Array {
    let columns = R::positions(matrix);
    R::each([&columns, &R::transpose_of(&columns)], |[column, row]| column - row)
}
