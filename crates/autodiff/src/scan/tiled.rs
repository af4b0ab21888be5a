//! The backward pass of a recurrence, for many steps at a time.
//!
//! Once the carries are known, only their total adjoints λₜ = x̄ₜ + Jₜ₊₁ᵀ λₜ₊₁ are sequential. The
//! Jacobians Jₜ of the steps in their carries, and the pullback of λₜ to everything else, are
//! computed across steps with vector instructions.

use flujo_math::{Real, simd};

use super::step::Step;
use crate::ir::{Id, Ir};
use crate::program::Code;
use crate::{Gradients, GraphError, Inputs, execute};

/// The most steps in a tile, whose working values should stay in the L1 cache.
const MOST_ROWS: usize = 128;

/// A column holds one element for each step of a tile. Both programs take the columns of the carry
/// and of the items, then the captured values, then the columns of λ.
#[derive(Debug)]
pub(super) struct Tiled {
    rows: usize,
    /// The columns of Jₜ, row by row.
    jacobian: Code,
    /// The gradients in the inputs that are `wanted`, laid out as those are.
    gradients: Code,
    wanted: Vec<bool>,
    /// How many inputs change from step to step.
    changing: usize,
    widths: Vec<usize>,
}

impl Tiled {
    /// With the cost of a step. None if the step cannot be written element by element.
    pub(super) fn new(
        ir: &mut Ir,
        step: &Step,
        steps: usize,
        wanted: &[bool],
    ) -> Result<Option<(Self, f64)>, GraphError> {
        let rows = steps.div_ceil(steps.div_ceil(MOST_ROWS));
        let widths: Vec<_> = step.inputs.iter().map(|&input| ir[input].length).collect();
        let changing = 1 + step.sequences;
        let mut leaves = |count, length| (0..count).map(|_| ir.leaf(length)).collect::<Vec<_>>();
        let length = |input| if input < changing { rows } else { 1 };
        let inputs: Vec<_> =
            widths.iter().enumerate().map(|(input, &width)| leaves(width, length(input))).collect();
        let totals = leaves(widths[0], rows);
        let Some(next) = step.by_elements(ir, &inputs) else { return Ok(None) };

        let one = ir.number(1.0);
        let slopes = next.iter().flat_map(|&element| ir.pull_back(element, one, &inputs[0]));
        let slopes: Vec<_> = slopes.map(|slope| (slope, rows)).collect();
        let [whole, seed] =
            [&next, &totals].map(|all| ir.concatenate(all.iter().map(|&id| (rows, id))));
        // The carry's own gradient is λ's business.
        let wanted = [&[false], &wanted[1..]].concat();
        let sources = inputs.iter().zip(&wanted).filter(|pair| *pair.1);
        let sources: Vec<Id> = sources.flat_map(|pair| pair.0).copied().collect();
        let whole = ir.fill(whole, widths[0] * rows);
        let gradients = ir.pull_back(whole, seed, &sources).into_iter();
        let gradients: Vec<_> = gradients.zip(sources.iter().map(|&id| ir[id].length)).collect();

        let programs = ir.duration(&slopes) + ir.duration(&gradients);
        let cost = programs / rows as f64 + (slopes.len() + sources.len()) as f64;
        let inputs = [inputs.concat(), totals].concat();
        let (jacobian, gradients) =
            (Code::new(ir, &inputs, &slopes)?, Code::new(ir, &inputs, &gradients)?);
        Ok(Some((Self { rows, jacobian, gradients, wanted, changing, widths }, cost)))
    }

    pub(super) fn scratch(&self) -> usize {
        self.widths[0] + self.output_length() + self.jacobian.size.max(self.gradients.size)
    }

    fn output_length(&self) -> usize {
        self.jacobian.output_length.max(self.gradients.output_length)
    }

    pub(super) fn pullback(
        &self,
        inputs: Inputs<'_>,
        gradients: &mut Gradients<'_>,
        scratch: &mut [f64],
    ) {
        let (width, rows) = (self.widths[0], self.rows);
        let steps = gradients.output.len() / width;
        // Jᵀ λ of the step after the current one.
        let (later, scratch) = scratch.split_at_mut(width);
        let (output, arena) = scratch.split_at_mut(self.output_length());
        later.fill(0.0);
        for first in (0..steps).step_by(rows).rev() {
            let count = rows.min(steps - first);
            let end = self.load(inputs, gradients.output, first, count, arena);
            run(&self.jacobian, arena, output);
            let totals = &mut arena[end..][..width * rows];
            // Rows past the last step get a λ of zero, and so add nothing.
            totals.fill(0.0);
            for row in (0..count).rev() {
                let own = &gradients.adjoint[(first + row) * width..][..width];
                for (element, (own, later)) in own.iter().zip(&*later).enumerate() {
                    totals[element * rows + row] = own + later;
                }
                for (from, later) in later.iter_mut().enumerate() {
                    let slope = |to: usize| output[(to * width + from) * rows + row];
                    *later =
                        (0..width).map(|to| totals[to * rows + row].times_or_zero(slope(to))).sum();
                }
            }
            run(&self.gradients, arena, output);
            self.add(output, first, count, gradients);
        }
        gradients.of(0).copy_from_slice(later);
    }

    /// Writes the inputs of `count` steps from `first` on, and returns where they end. The last
    /// step is repeated to fill the tile.
    fn load(
        &self,
        inputs: Inputs<'_>,
        carries: &[f64],
        first: usize,
        count: usize,
        arena: &mut [f64],
    ) -> usize {
        let mut end = 0;
        for (input, &width) in self.widths.iter().enumerate() {
            let values = inputs.values(input);
            if input >= self.changing {
                arena[end..][..width].copy_from_slice(values);
                end += width;
                continue;
            }
            let (head, rest) = match (input, first) {
                (0, 0) => (values, carries),
                (0, _) => carries[(first - 1) * width..].split_at(width),
                _ => values[first * width..].split_at(width),
            };
            for (element, column) in arena[end..].chunks_mut(self.rows).take(width).enumerate() {
                column[0] = head[element];
                let others = column[1..count].iter_mut().zip(rest.chunks_exact(width));
                others.for_each(|(cell, row)| *cell = row[element]);
                let last = column[count - 1];
                column[count..].fill(last);
            }
            end += width * self.rows;
        }
        end
    }

    /// Adds the output of the second program to the gradients.
    fn add(&self, mut output: &[f64], first: usize, count: usize, gradients: &mut Gradients<'_>) {
        for (input, &width) in self.widths.iter().enumerate().filter(|pair| self.wanted[pair.0]) {
            let (rows, first, count) =
                if input < self.changing { (self.rows, first, count) } else { (1, 0, 1) };
            let sums = &mut gradients.of(input)[first * width..][..count * width];
            for (element, column) in output.chunks(rows).take(width).enumerate() {
                sums.chunks_exact_mut(width).zip(column).for_each(|(row, x)| row[element] += x);
            }
            output = &output[width * rows..];
        }
    }
}

fn run(code: &Code, arena: &mut [f64], output: &mut [f64]) {
    code.prepare(arena);
    execute::run(simd::level(), code, &[], arena);
    code.read_output(arena, 0, output);
}
