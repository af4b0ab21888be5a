//! Observations beside draws of something for each.

use std::hash::Hash;

use ndarray::{Array2, ArrayView1, ArrayView2, CowArray, Ix2};
use rayon::prelude::*;

use crate::support::groups;
use crate::{Undefined, input};

/// One or more finite observations, with one or more rows of as many finite values.
#[derive(Clone, Debug)]
pub(super) struct Paired<'a> {
    pub observed: Vec<f64>,
    pub rows: CowArray<'a, f64, Ix2>,
    /// Where each observation stood before any grouping.
    pub places: Vec<usize>,
}

impl<'a> Paired<'a> {
    pub(super) fn new(
        observed: ArrayView1<'_, f64>,
        what: &'static str,
        rows: ArrayView2<'a, f64>,
    ) -> Result<Self, Undefined> {
        let observed = input::finite("observations", observed)?;
        input::length("columns (one for each observation)", rows.ncols(), observed.len())?;
        input::finite_rows(what, rows)?;
        Ok(Self { places: (0..observed.len()).collect(), observed, rows: rows.into() })
    }

    pub(super) fn by<L: Clone + Eq + Hash, T>(
        &self,
        labels: &[L],
        wrap: impl Fn(Paired<'static>) -> T,
    ) -> Result<Vec<(L, T)>, Undefined> {
        input::length("labels of groups", labels.len(), self.observed.len())?;
        let select = |members: &[usize]| {
            let shape = (self.rows.nrows(), members.len());
            Paired {
                observed: members.iter().map(|&at| self.observed[at]).collect(),
                rows: Array2::from_shape_fn(shape, |(row, at)| self.rows[[row, members[at]]])
                    .into(),
                places: members.iter().map(|&at| self.places[at]).collect(),
            }
        };
        Ok(groups(labels).into_iter().map(|(label, own)| (label, wrap(select(&own)))).collect())
    }

    /// A function of each row, on all threads.
    pub(super) fn map_rows<T: Send>(&self, function: impl Fn(&[f64]) -> T + Sync) -> Vec<T> {
        let of_row = |draw| {
            let row = self.rows.row(draw);
            row.as_slice().map_or_else(|| function(&row.to_vec()), &function)
        };
        (0..self.rows.nrows()).into_par_iter().map(of_row).collect()
    }

    /// A function of each observation and its column, on all threads.
    pub(super) fn map_columns<T: Send>(
        &self,
        function: impl Fn(f64, &[f64]) -> T + Sync,
    ) -> Vec<T> {
        let of_column = |at: usize| function(self.observed[at], &self.rows.column(at).to_vec());
        (0..self.observed.len()).into_par_iter().map(of_column).collect()
    }
}
