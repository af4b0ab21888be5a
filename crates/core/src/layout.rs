//! The variables of a target, their places in a position, and the values that they can be given.

use std::collections::HashSet;
use std::ops::Range;

use crate::{Column, Data, UnknownName, Variable};

/// The variables of a target, and where its parameters lie in a position.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Layout {
    variables: Vec<Variable>,
    blocks: Vec<ParameterBlock>,
}

/// The coordinates of a position that belong to one parameter.
#[derive(Clone, Debug, PartialEq)]
pub struct ParameterBlock {
    /// The parameter's index in [`Layout::variables`].
    pub variable: usize,
    /// Its coordinates. A constraint, such as summing to one, leaves fewer than it has elements.
    pub coordinates: Range<usize>,
    /// What the coordinates range over.
    pub kind: BlockKind,
}

/// What the coordinates of a [`ParameterBlock`] range over.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum BlockKind {
    /// All real numbers, with a gradient.
    Continuous,
    /// Whole numbers, whose part of the gradient means nothing. The log density may rule out more
    /// than the bounds do.
    Integer {
        /// The least value of each coordinate, or −∞.
        lower: Vec<f64>,
        /// The greatest value of each coordinate, or ∞.
        upper: Vec<f64>,
    },
}

impl Layout {
    /// Adds a variable that takes the next `coordinates` coordinates of a position.
    pub fn push_block(&mut self, variable: Variable, coordinates: usize, kind: BlockKind) {
        let start = self.dimension();
        let coordinates = start..start + coordinates;
        self.blocks.push(ParameterBlock { variable: self.variables.len(), coordinates, kind });
        self.variables.push(variable);
    }

    /// Adds a variable that has no coordinates of its own.
    pub fn push_variable(&mut self, variable: Variable) {
        self.variables.push(variable);
    }

    /// The variables, in the order in which [`Evaluator::values`](crate::Evaluator::values) writes them.
    pub fn variables(&self) -> &[Variable] {
        &self.variables
    }

    /// The blocks, in the order of their coordinates.
    pub fn blocks(&self) -> &[ParameterBlock] {
        &self.blocks
    }

    /// The length of a position.
    pub fn dimension(&self) -> usize {
        self.blocks.last().map_or(0, |block| block.coordinates.end)
    }

    /// The name to give a coordinate in a message: its element's, or its variable's where
    /// coordinates and elements do not pair off.
    ///
    /// # Panics
    ///
    /// If a position has no such coordinate.
    pub fn coordinate_name(&self, coordinate: usize) -> String {
        let block = self.blocks.partition_point(|block| block.coordinates.end <= coordinate);
        let ParameterBlock { variable, coordinates, .. } = &self.blocks[block];
        let variable = &self.variables[*variable];
        match coordinates.len() == variable.size() {
            true => variable.element_name(coordinate - coordinates.start),
            false => variable.name.clone(),
        }
    }

    /// The number of values that [`Evaluator::values`](crate::Evaluator::values) writes.
    pub fn value_count(&self) -> usize {
        self.variables.iter().map(Variable::size).sum()
    }

    /// Matches given values to blocks, in the order of the blocks. One number stands for all the
    /// elements of its variable.
    ///
    /// # Errors
    ///
    /// If a name is not that of a parameter, a shape is wrong or a value is not finite.
    pub fn match_values(
        &self,
        values: &Data,
    ) -> Result<Vec<(&ParameterBlock, Vec<f64>)>, ValueError> {
        if values.is_empty() {
            return Ok(Vec::new());
        }
        let names = || self.blocks.iter().map(|block| &self.variables[block.variable].name);
        let known: HashSet<_> = names().map(String::as_str).collect();
        if let Some((name, _)) = values.iter().find(|(name, _)| !known.contains(name)) {
            return Err(UnknownName::new("parameter", name, names()).into());
        }
        let given = self.blocks.iter().filter_map(|block| {
            let variable = &self.variables[block.variable];
            let column = values.get(&variable.name)?;
            Some(elements(variable, column).map(|elements| (block, elements)))
        });
        given.collect()
    }
}

fn elements(variable: &Variable, column: &Column) -> Result<Vec<f64>, ValueError> {
    let expected = variable.shape();
    let Some(numbers) = column.numbers() else {
        return Err(ValueError::NotNumbers { variable: variable.name.clone() });
    };
    if numbers.ndim() != 0 && numbers.shape() != expected {
        let found = numbers.shape().to_vec();
        return Err(ValueError::Shape { variable: variable.name.clone(), expected, found });
    }
    let elements: Vec<f64> = numbers.iter().copied().cycle().take(variable.size()).collect();
    match elements.iter().position(|value| !value.is_finite()) {
        None => Ok(elements),
        Some(index) => Err(ValueError::Outside {
            element: variable.element_name(index),
            value: elements[index],
            support: "a finite number".to_owned(),
        }),
    }
}

/// Values that a target's parameters cannot take.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum ValueError {
    /// No parameter has the name.
    #[error(transparent)]
    Unknown(#[from] UnknownName),
    /// Labels were given.
    #[error("the value given for `{variable}` is text; give numbers")]
    NotNumbers { variable: String },
    /// The array has another shape than the variable.
    #[error(
        "`{variable}` has shape {expected:?}, but its value has shape {found:?}; give one number \
         for each element, or a single number for all"
    )]
    Shape { variable: String, expected: Vec<usize>, found: Vec<usize> },
    /// A value is outside the support, or on its edge.
    #[error("the value given for `{element}` is {value}, but it must be {support}")]
    Outside { element: String, value: f64, support: String },
}
