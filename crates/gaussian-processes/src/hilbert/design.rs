//! A basis at the rows of the training data or of a prediction.

use std::collections::HashMap;

use flujo_autodiff::{Array, Shape};
use ndarray::ArcArray2;

use super::basis::Basis;
use super::plan::{MOST_VALUES, Plan};
use crate::points::{Points, numbers};

/// What is frozen about a basis, from which its values at any rows follow.
pub(super) struct Design {
    basis: Basis,
    /// How far from the centre each axis may be asked, if not as far as the boundary.
    reach: Option<Vec<f64>>,
    groups: usize,
    /// Whether rows with equal inputs are computed once.
    pub merges: bool,
}

impl Design {
    pub(super) fn of(plan: &Plan) -> Self {
        let reach = (!plan.is_boundary_fixed).then(|| plan.reach.clone());
        let design =
            Self { basis: plan.basis.clone(), reach, groups: plan.groups.len(), merges: true };
        let mut groups = vec![0; plan.points.rows()];
        for (group, rows) in plan.groups.iter().enumerate() {
            rows.iter().for_each(|&row| groups[row] = group);
        }
        Self {
            merges: 2 * design.distinct(&plan.points, &groups).0.len() <= groups.len(),
            ..design
        }
    }

    /// The rows to compute, and the place of every row among them.
    fn distinct(&self, points: &Points, groups: &[usize]) -> (Vec<usize>, Vec<usize>) {
        if !self.merges {
            return ((0..groups.len()).collect(), Vec::new());
        }
        let (mut places, mut firsts) = (HashMap::new(), Vec::new());
        let place = |(row, &group): (usize, &usize)| {
            let bits = |at: usize| {
                self.basis.axes.get(at).map(|axis| points.columns[axis.column][row].to_bits())
            };
            *places.entry((group, [0, 1, 2].map(bits))).or_insert_with(|| {
                firsts.push(row);
                firsts.len() - 1
            })
        };
        let places = groups.iter().enumerate().map(place).collect();
        (firsts, places)
    }

    /// From the resolution, the inputs and any groups: the basis at the rows to compute, their
    /// groups, and the place of every row among them.
    pub(super) fn at(&self, arrays: &[Array]) -> Result<[Array; 3], String> {
        let (basis, points) = (self.basis.with_settings(&arrays[0]), Points::of(arrays[1].view())?);
        for (at, axis) in basis.axes.iter().enumerate().filter(|(_, axis)| axis.period.is_none()) {
            let limit = self.reach.as_ref().map_or(axis.half_width(), |reach| reach[at]);
            let column = &points.columns[axis.column];
            if let Some(row) =
                column.iter().position(|x| (x - axis.centre).abs() > limit * (1.0 + 1e-9))
            {
                return Err(format!(
                    "is asked for at {} in row {row}, but its basis holds only from {} to {}; fit \
                     again with a wider `{}`",
                    column[row],
                    axis.centre - limit,
                    axis.centre + limit,
                    if self.reach.is_some() { "covering" } else { "boundary" },
                ));
            }
        }
        let groups: Vec<_> = match arrays.get(2) {
            Some(groups) => groups.iter().map(|&group| group as usize).collect(),
            None => vec![0; points.rows()],
        };
        if groups.len() != points.rows() || groups.iter().any(|&group| group >= self.groups) {
            return Err("needs, for each row, one of the groups that it was fitted to".to_owned());
        }
        let (rows, places) = self.distinct(&points, &groups);
        let shape = (rows.len(), basis.functions());
        if Shape::from(shape).size() > MOST_VALUES {
            return Err(format!(
                "has {} rows by {} functions, over the limit of {MOST_VALUES}; lower `size`",
                shape.0, shape.1
            ));
        }
        let values = ArcArray2::from_shape_vec(shape, basis.values(&points, &rows));
        let values = values.expect("it was sized for this shape").into_dyn();
        Ok([values, numbers(rows.iter().map(|&row| groups[row])), numbers(places)])
    }
}
