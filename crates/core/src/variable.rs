//! The names, shapes and labels of variables.

use std::sync::Arc;

/// One axis of a variable: a name, a length and perhaps a label for each position.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Dimension {
    name: Option<String>,
    length: usize,
    labels: Option<Arc<[String]>>,
}

impl Dimension {
    /// An axis whose positions are numbered from 0.
    pub fn new(name: &str, length: usize) -> Self {
        Self { name: Some(name.to_owned()), length, labels: None }
    }

    /// An axis with no name.
    pub fn unnamed(length: usize) -> Self {
        Self { name: None, length, labels: None }
    }

    /// An axis with one position for each label.
    pub fn labelled(name: &str, labels: impl IntoIterator<Item = impl ToString>) -> Self {
        let labels: Arc<[String]> = labels.into_iter().map(|label| label.to_string()).collect();
        Self { name: Some(name.to_owned()), length: labels.len(), labels: Some(labels) }
    }

    /// The axis's name, if it has one.
    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// The number of positions.
    pub fn length(&self) -> usize {
        self.length
    }

    /// The labels, unless positions are only numbered.
    pub fn labels(&self) -> Option<&[String]> {
        self.labels.as_deref()
    }

    /// The label of a position, or its number.
    ///
    /// # Panics
    ///
    /// If the axis is labelled and has no such position.
    pub fn label(&self, position: usize) -> String {
        self.labels().map_or_else(|| position.to_string(), |labels| labels[position].clone())
    }
}

/// The part that a variable plays in a model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Role {
    /// A free, continuous unknown.
    Parameter,
    /// A free unknown whose values are whole numbers.
    Discrete,
    /// A function of the unknowns, which may well be constant.
    Derived,
    /// A simulated or predicted observation.
    Outcome,
}

/// A named scalar or array. Its elements are in row-major order.
///
/// ```
/// use flujo_core::{Dimension, Role, Variable};
///
/// let county = Dimension::labelled("county", ["Anoka", "Hennepin"]);
/// let a = Variable::new("a", Role::Parameter, vec![county]);
/// assert_eq!(a.element_name(1), "a[Hennepin]");
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Variable {
    /// The user's name for it.
    pub name: String,
    /// Its part in the model.
    pub role: Role,
    /// Its axes; none for a scalar.
    pub dimensions: Vec<Dimension>,
}

impl Variable {
    /// A variable with these axes.
    pub fn new(name: &str, role: Role, dimensions: Vec<Dimension>) -> Self {
        Self { name: name.to_owned(), role, dimensions }
    }

    /// The length of each axis.
    pub fn shape(&self) -> Vec<usize> {
        self.dimensions.iter().map(Dimension::length).collect()
    }

    /// The number of elements; 1 for a scalar.
    pub fn size(&self) -> usize {
        self.dimensions.iter().map(Dimension::length).product()
    }

    /// The name of one element, such as `sigma`, `a[Hennepin]` or `m[0, 2]`.
    pub fn element_name(&self, mut element: usize) -> String {
        if self.dimensions.is_empty() {
            return self.name.clone();
        }
        let mut labels = Vec::new();
        for dimension in self.dimensions.iter().rev() {
            labels.insert(0, dimension.label(element % dimension.length));
            element /= dimension.length;
        }
        format!("{}[{}]", self.name, labels.join(", "))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn elements_are_named_in_row_major_order() {
        let axes = vec![Dimension::labelled("side", ["left", "right"]), Dimension::unnamed(3)];
        let matrix = Variable::new("m", Role::Derived, axes);
        assert_eq!(matrix.element_name(2), "m[left, 2]");
        assert_eq!(matrix.element_name(3), "m[right, 0]");
        assert_eq!(Variable::new("s", Role::Parameter, vec![]).element_name(0), "s");
    }
}
