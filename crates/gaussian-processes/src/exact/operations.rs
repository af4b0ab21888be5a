//! Operations that only predictions and pointwise likelihoods run. They have no derivatives.

use std::fmt;
use std::sync::Arc;

use flujo_autodiff::{Gradients, Inputs, Operation, Shape};
use flujo_linalg::PaddedFactor;

use super::packed::load;
use super::points::{Block, GroupedPoints};
use super::semidefinite;

/// The last input of each has the shape of the output.
///
/// The covariances of new rows list, row by row, those with the points of the row's block. A row of
/// a new group has a block past the last, and so none.
#[derive(Clone, Copy, Debug)]
pub(super) enum Task {
    /// From factors and v: K⁻¹ v.
    Solve,
    /// From factors: the diagonal of K⁻¹.
    Precisions,
    /// From weights, and new rows' covariances k and blocks: kᵀ weights.
    Combine,
    /// From factors, and new rows' covariances k and blocks: kᵀ K⁻¹ k.
    Explained,
    /// From the orders of other blocks, their packed covariances and standard normals: a draw.
    Draw,
}

pub(super) struct Predicting(pub Task, pub Arc<GroupedPoints>);

impl Predicting {
    /// Each new row's block, if it has one, with its covariances.
    fn new_rows<'a>(&self, inputs: Inputs<'a>) -> impl Iterator<Item = Option<(Block, &'a [f64])>> {
        let mut rest = inputs.values(1);
        inputs.values(2).iter().map(move |&number| {
            let block = *self.1.blocks.get(number as usize)?;
            Some((block, rest.split_off(..block.order)?))
        })
    }
}

impl Operation for Predicting {
    fn shape(&self, inputs: &[Shape]) -> Result<Shape, String> {
        Ok(inputs[inputs.len() - 1])
    }

    fn scratch(&self, inputs: &[Shape]) -> usize {
        let order = self.1.largest_order();
        match self.0 {
            Task::Solve | Task::Explained => PaddedFactor::padded(order),
            Task::Precisions => PaddedFactor::inverse_length(order),
            Task::Combine => 0,
            Task::Draw => semidefinite::scratch((2 * inputs[1].size()).isqrt()),
        }
    }

    fn value(&self, inputs: Inputs<'_>, output: &mut [f64], scratch: &mut [f64]) {
        let factor =
            |block: &Block| PaddedFactor::new(&inputs.values(0)[block.factor..], block.order);
        match self.0 {
            Task::Solve => {
                for block in &self.1.blocks {
                    let vector = load(scratch, &inputs.values(1)[block.points()]);
                    factor(block).whiten(vector);
                    factor(block).whiten_transposed(vector);
                    output[block.points()].copy_from_slice(&vector[..block.order]);
                }
            }
            Task::Precisions => {
                for block in &self.1.blocks {
                    factor(block).invert(scratch);
                    let diagonal = scratch.iter().step_by(PaddedFactor::padded(block.order) + 1);
                    output[block.points()]
                        .iter_mut()
                        .zip(diagonal)
                        .for_each(|(to, from)| *to = *from);
                }
            }
            Task::Combine => {
                for (output, row) in output.iter_mut().zip(self.new_rows(inputs)) {
                    *output =
                        row.map_or(0.0, |(block, k)| dot(k, &inputs.values(0)[block.points()]));
                }
            }
            Task::Explained => {
                for (output, row) in output.iter_mut().zip(self.new_rows(inputs)) {
                    *output = row.map_or(0.0, |(block, k)| {
                        let vector = load(scratch, k);
                        factor(&block).whiten(vector);
                        dot(vector, vector)
                    });
                }
            }
            Task::Draw => {
                for block in Block::each(inputs.values(0).iter().map(|&order| order as usize)) {
                    let (packed, normals) =
                        (&inputs.values(1)[block.packed..], &inputs.values(2)[block.points()]);
                    semidefinite::draw(packed, normals, &mut output[block.points()], scratch);
                }
            }
        }
    }

    fn pullback(&self, _: Inputs<'_>, gradients: &mut Gradients<'_>, _: &mut [f64]) {
        gradients.of(0).fill(f64::NAN);
    }
}

/// Four running sums, so that it vectorises.
fn dot(left: &[f64], right: &[f64]) -> f64 {
    let ((left, left_rest), (right, right_rest)) = (left.as_chunks::<4>(), right.as_chunks::<4>());
    let add = |sums: [f64; 4], (a, b): (&[f64; 4], &[f64; 4])| {
        std::array::from_fn(|at| sums[at] + a[at] * b[at])
    };
    let sums = left.iter().zip(right).fold([0.0; 4], add);
    left_rest.iter().zip(right_rest).map(|(a, b)| a * b).chain(sums).sum()
}

impl fmt::Debug for Predicting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
