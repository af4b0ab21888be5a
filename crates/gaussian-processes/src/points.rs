//! Rows of inputs, checked and stored by column.

use flujo_autodiff::{Array, Expr, Shape};
use flujo_core::Column;
use flujo_model::Builder;
use ndarray::ArrayViewD;

use crate::ProcessError;

/// At least one column, of finite numbers.
#[derive(Clone, Debug)]
pub(crate) struct Points {
    pub columns: Vec<Vec<f64>>,
}

impl Points {
    /// Reads a vector as one column, or a matrix with a row for each point.
    pub(crate) fn read(name: &str, values: impl Into<Column>) -> Result<Self, ProcessError> {
        let values = values.into();
        let numbers =
            values.numbers().ok_or_else(|| ProcessError::input(name, "must hold numbers"))?;
        Self::of(numbers).map_err(|problem| ProcessError::input(name, problem))
    }

    /// [`Points::read`] for an array, with an error that follows its name.
    pub(crate) fn of(numbers: ArrayViewD<'_, f64>) -> Result<Self, String> {
        let columns: Vec<Vec<f64>> = match *numbers.shape() {
            [] | [_] => vec![numbers.iter().copied().collect()],
            [_, count] if count > 0 => {
                numbers.axis_iter(ndarray::Axis(1)).map(|x| x.iter().copied().collect()).collect()
            }
            _ => return Err("must be a vector, or a matrix with a row for each point".to_owned()),
        };
        for column in &columns {
            if let Some(row) = column.iter().position(|x| !x.is_finite()) {
                return Err(format!("has {} in row {row}; drop or fill that row", column[row]));
            }
        }
        Ok(Self { columns })
    }

    /// The training rows of a model's inputs, and an expression for each column.
    pub(crate) fn in_model<'g>(
        m: &Builder<'g>,
        x: Expr<'g>,
    ) -> Result<(Self, Vec<Expr<'g>>), ProcessError> {
        let values = m.value_of(x).filter(|values| values.ndim() > 0 && !values.is_empty());
        let values = values.ok_or_else(|| {
            ProcessError::input("x", "must be a vector or matrix of data, with at least one row")
        })?;
        let columns =
            if matches!(x.shape(), Shape::Vector(_)) { vec![x] } else { x.into_iter().collect() };
        Ok((Self::of(values.view()).map_err(|problem| ProcessError::input("x", problem))?, columns))
    }

    pub(crate) fn rows(&self) -> usize {
        self.columns[0].len()
    }

    pub(crate) fn row(&self, row: usize) -> Vec<f64> {
        self.columns.iter().map(|column| column[row]).collect()
    }
}

/// The least and the greatest.
pub(crate) fn extent(values: &[f64]) -> (f64, f64) {
    values
        .iter()
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(low, high), &x| (low.min(x), high.max(x)))
}

/// The greatest less the least.
pub(crate) fn span(values: &[f64]) -> f64 {
    let (low, high) = extent(values);
    high - low
}

/// Positions, as a graph holds them.
pub(crate) fn numbers(positions: impl IntoIterator<Item = usize>) -> Array {
    positions.into_iter().map(|at| at as f64).collect::<ndarray::ArcArray1<_>>().into_dyn()
}

pub(crate) fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(a, b)| a * b).sum()
}
