//! From a user's column to the numbers in a graph.

use std::collections::{HashMap, HashSet};

use flujo_autodiff::{Array, Shape};
use flujo_core::{Column, Dimension};

use crate::ModelError;
use crate::error::element_name;
use crate::structure::InputKind;

/// Each row's label. A number is written as it would print, so 3 and 3.0 are one label.
pub(crate) fn labels(column: &Column) -> Vec<String> {
    match column {
        Column::Labels(labels) => labels.to_vec(),
        Column::Numbers(numbers) => {
            numbers.iter().map(|number| (number + 0.0).to_string()).collect()
        }
    }
}

/// The distinct labels, sorted as numbers or as text.
pub(crate) fn levels(column: &Column) -> Vec<String> {
    let mut levels = match column {
        Column::Labels(labels) => {
            let mut distinct: Vec<_> =
                labels.iter().collect::<HashSet<_>>().into_iter().cloned().collect();
            distinct.sort_unstable();
            distinct
        }
        Column::Numbers(numbers) => {
            let mut numbers: Vec<_> = numbers.iter().copied().collect();
            numbers.sort_unstable_by(f64::total_cmp);
            numbers.dedup();
            labels(&numbers.into())
        }
    };
    levels.retain(|level| !is_missing(level));
    levels
}

pub(crate) fn is_missing(label: &str) -> bool {
    label.is_empty() || label == "NaN"
}

pub(crate) fn repeated_label(dimension: &Dimension) -> Option<&String> {
    let mut seen = HashSet::new();
    dimension.labels()?.iter().find(|&label| !seen.insert(label))
}

impl InputKind {
    /// The numbers that stand for `column` in the graph.
    pub(crate) fn read(&self, name: &str, column: &Column) -> Result<Array, ModelError> {
        let numbers = match (self, column) {
            (Self::Factor(levels), _) => return positions(name, levels, column),
            (_, Column::Numbers(numbers)) => numbers,
            (_, Column::Labels(_)) => {
                return Err(ModelError::invalid(
                    name,
                    "is text, but numbers are needed; for group labels use `factor`",
                ));
            }
        };
        if Shape::from_axes(numbers.shape()).is_none() {
            return Err(ModelError::invalid(
                name,
                "has more than two axes; reshape it to a matrix",
            ));
        }
        if *self == Self::Numbers {
            let problem = "data cannot be missing; drop that row, or state the column with `data_with_missing`";
            require(name, numbers, |value| !value.is_nan(), problem)?;
        }
        Ok(numbers.clone())
    }
}

/// The error for the first element that does not pass `test`.
pub(crate) fn require(
    name: &str,
    numbers: &Array,
    test: impl Fn(f64) -> bool,
    problem: &str,
) -> Result<(), ModelError> {
    // A contiguous array is searched as a slice, which is many times faster.
    if numbers.as_slice_memory_order().is_some_and(|all| all.iter().all(|&value| test(value))) {
        return Ok(());
    }
    match numbers.iter().enumerate().find(|(_, value)| !test(**value)) {
        None => Ok(()),
        Some((element, value)) => Err(ModelError::Datum {
            element: element_name(
                name,
                Shape::from_axes(numbers.shape()).unwrap_or(Shape::Scalar),
                element,
            ),
            value: value.to_string(),
            problem: problem.to_owned(),
        }),
    }
}

fn positions(name: &str, levels: &Dimension, column: &Column) -> Result<Array, ModelError> {
    if column.numbers().is_some_and(|numbers| numbers.ndim() != 1) {
        return Err(ModelError::invalid(
            name,
            "is a factor, so it must be a list with one label for each row",
        ));
    }
    if let Column::Numbers(numbers) = column {
        let problem =
            "numbers this large cannot be told from their neighbours; give the labels as text";
        require(name, numbers, |label| label.is_nan() || label.abs() < 2.0_f64.powi(53), problem)?;
    }
    let known: HashMap<_, _> =
        (0..levels.length()).map(|at| (levels.label(at), at as f64)).collect();
    let position = |(row, label): (usize, &String)| {
        known.get(label).copied().ok_or_else(|| ModelError::Datum {
            element: format!("{name}[{row}]"),
            value: format!("`{label}`"),
            problem: match is_missing(label) {
                true => "a group cannot be missing; drop that row, or give it a label".to_owned(),
                false => format!(
                    "that is none of the {} levels; correct the label, or in a prediction ask for `new_groups`",
                    levels.length()
                ),
            },
        })
    };
    let positions: Result<ndarray::Array1<f64>, _> =
        labels(column).iter().enumerate().map(position).collect();
    Ok(positions?.into_dyn().into_shared())
}
