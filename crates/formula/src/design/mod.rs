//! From terms and data to columns, in plain numbers. All that is learned from the training rows is
//! kept here, so new rows cannot change it.

mod basis;
mod coding;
mod quantity;
mod spread;
mod table;
mod term;

use flujo_autodiff::Array;
use ndarray::Array2;

pub(crate) use coding::{Atoms, Coding};
pub(crate) use quantity::{Condition, Quantity};
pub(crate) use spread::{Spread, mean_and_deviation};
pub(crate) use table::{Field, Table};
pub(crate) use term::{Part, Term};

use crate::error::Result;
use crate::limits::COMPUTED;

/// The columns of the intercept and the common terms. The model itself never forms this matrix.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct DesignMatrix {
    /// The coefficient of each column, such as `species[setosa]`.
    pub names: Vec<String>,
    /// Row × column.
    pub values: Array2<f64>,
}

impl DesignMatrix {
    pub(crate) fn of(terms: &[Term], has_intercept: bool, table: &Table) -> Result<Self> {
        let mut names = Vec::from_iter(has_intercept.then(|| "Intercept".to_owned()));
        let first = names.len();
        names.extend(terms.iter().flat_map(Term::column_names));
        COMPUTED.check(names.len().saturating_mul(table.rows))?;
        let mut values = Array2::zeros((table.rows, names.len()));
        values.columns_mut().into_iter().take(first).for_each(|mut ones| ones.fill(1.0));
        term::Rows::new(terms, table)?.visit(|row, entries| {
            entries.iter().for_each(|&(column, value)| values[[row, first + column]] = value);
        });
        Ok(Self { names, values })
    }
}

/// The elements of an array that this module made, all of which are contiguous.
pub(crate) fn elements(array: &Array) -> &[f64] {
    array.as_slice().expect("the array is contiguous")
}

pub(crate) fn vector(values: Vec<f64>) -> Array {
    ndarray::ArcArray1::from(values).into_dyn()
}

/// The same array, copied only if it is not contiguous.
pub(crate) fn contiguous(array: &Array) -> Array {
    match array.is_standard_layout() {
        true => array.clone(),
        false => array.as_standard_layout().into_owned().into_shared(),
    }
}
