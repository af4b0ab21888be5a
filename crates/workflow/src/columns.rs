//! The rows of columns of data.

use std::collections::HashMap;

use flujo_core::{Column, Data};
use ndarray::{ArrayView1, Axis};

/// The number of rows; none for a single number.
pub(crate) fn length(column: &Column) -> Option<usize> {
    match column {
        Column::Labels(labels) => Some(labels.len()),
        Column::Numbers(numbers) => numbers.shape().first().copied(),
    }
}

pub(crate) fn pick(column: &Column, rows: &[usize]) -> Column {
    match column {
        Column::Labels(labels) => {
            Column::Labels(rows.iter().map(|&row| labels[row].clone()).collect())
        }
        Column::Numbers(numbers) => numbers.select(Axis(0), rows).into(),
    }
}

pub(crate) fn pick_rows(data: &Data, rows: &[usize]) -> Data {
    data.iter().fold(Data::new(), |picked, (name, column)| picked.with(name, pick(column, rows)))
}

/// A column of so many rows, each with the commonest label or the lower median of each number.
pub(crate) fn typical(column: &Column, rows: usize) -> Column {
    let one: Column = match column {
        Column::Labels(labels) => {
            let mut counts = HashMap::new();
            labels.iter().for_each(|label| *counts.entry(label).or_insert(0) += 1);
            let commonest = labels.iter().rev().max_by_key(|label| counts[label]);
            Column::Labels(commonest.into_iter().cloned().collect())
        }
        Column::Numbers(numbers) => {
            // The lower median is one of the values, as a number of trials must be.
            let middle = |all: ArrayView1<'_, f64>| {
                *all.to_vec().select_nth_unstable_by((all.len() - 1) / 2, f64::total_cmp).1
            };
            numbers.map_axis(Axis(0), middle).insert_axis(Axis(0)).into()
        }
    };
    pick(&one, &vec![0; rows])
}

pub(crate) fn labels(column: &Column) -> Vec<String> {
    match column {
        Column::Labels(labels) => labels.to_vec(),
        Column::Numbers(numbers) => {
            numbers.iter().map(|&number| (number + 0.0).to_string()).collect()
        }
    }
}
