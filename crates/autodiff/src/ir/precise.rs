//! A triangular factor and its product in double-double arithmetic, for badly scaled data.
//!
//! Where a residual is a small difference of large terms, each row of a plain sum has a rounding
//! error of its own, and those average out. The few rows of a factor have no such luck, and would
//! lose √n times as much.

use qd::Quad;

use super::squares::Column;
use crate::{Gradients, Inputs, Operation, Shape};

/// What is left of a column counts as nothing below this share of its norm.
const DEPENDENT: f64 = 1e-28;

/// The square R of these rows of the columns, row by row, by modified Gram–Schmidt. It takes the
/// rows a batch at a time, below the factor of the earlier ones.
pub(super) fn triangular_factor(columns: &[Column], rows: &[usize]) -> Vec<Quad> {
    let width = columns.len();
    let dot =
        |a: &[Quad], b: &[Quad]| a.iter().zip(b).fold(Quad::ZERO, |sum, (&a, &b)| sum + a * b);
    let mut upper = vec![Quad::ZERO; width * width];
    for batch in rows.chunks(1024.max(4 * width)) {
        let stack = |(at, column): (usize, &Column)| -> Vec<Quad> {
            let earlier = upper.iter().skip(at).step_by(width).copied();
            earlier.chain(batch.iter().map(|&row| column.at(row).into())).collect()
        };
        let mut stacked: Vec<_> = columns.iter().enumerate().map(stack).collect();
        let norms: Vec<_> = stacked.iter().map(|column| dot(column, column).0.sqrt()).collect();
        upper.fill(Quad::ZERO);
        for (at, row) in upper.chunks_exact_mut(width).enumerate() {
            let Some((pivot, later)) = stacked[at..].split_first_mut() else { break };
            let square = dot(pivot, pivot);
            if square.0.sqrt() <= DEPENDENT * norms[at] {
                continue;
            }
            row[at] = square.sqrt();
            for (entry, column) in row[at + 1..].iter_mut().zip(later) {
                let share = dot(pivot, column) / square;
                column.iter_mut().zip(&*pivot).for_each(|(value, &part)| *value -= share * part);
                *entry = share * square.sqrt();
            }
        }
    }
    upper
}

/// Σₖ Rᵢₖ θᵢₖ for each row i, rounded once. Input k is θₖ: one for all rows, or one for each.
#[derive(Debug)]
pub(super) struct Combination {
    pub height: usize,
    /// R, row by row.
    pub factor: Vec<Quad>,
}

impl Operation for Combination {
    fn shape(&self, _: &[Shape]) -> Result<Shape, String> {
        Ok(Shape::Vector(self.height))
    }

    fn value(&self, inputs: Inputs<'_>, output: &mut [f64], _: &mut [f64]) {
        let rows = self.factor.chunks_exact(self.factor.len() / self.height);
        for (row, (output, entries)) in output.iter_mut().zip(rows).enumerate() {
            let entries = entries.iter().enumerate().filter(|(_, entry)| entry.0 != 0.0);
            let terms = entries.map(|(at, &entry)| {
                let values = inputs.values(at);
                (entry, values[row.min(values.len() - 1)])
            });
            let sum = terms.clone().fold(Quad::ZERO, |sum, (r, x)| sum + r * Quad::from(x)).0;
            // The low part of an infinity is NaN.
            *output = if sum.is_nan() { terms.map(|(r, x)| r.0 * x).sum() } else { sum };
        }
    }

    fn pullback(&self, _: Inputs<'_>, gradients: &mut Gradients<'_>, _: &mut [f64]) {
        let (width, adjoint) = (self.factor.len() / self.height, gradients.adjoint);
        for at in 0..width {
            let gradient = gradients.of(at);
            let (last, column) = (gradient.len() - 1, self.factor[at..].iter().step_by(width));
            for (row, (entry, adjoint)) in column.zip(adjoint).enumerate() {
                gradient[row.min(last)] += entry.0 * adjoint;
            }
        }
    }
}
