//! A recurrence that runs its step as a small program, once for each step.

use flujo_math::simd;

use super::Recurrence;
use crate::ir::{Id, Ir};
use crate::program::Code;
use crate::{Gradients, GraphError, Inputs, Operation, Shape, execute};

/// Its inputs are the first carry, the sequences, and the values that the step captures.
///
/// Both programs take one step's worth of each, in that order. The backward one takes the next
/// carry's adjoint too, computes the step again, and gives the adjoint of each.
#[derive(Debug)]
pub(super) struct Stepwise {
    steps: usize,
    /// The length of one step's worth of each input.
    widths: Vec<usize>,
    sequences: usize,
    forward: Code,
    backward: Code,
}

impl Stepwise {
    pub(super) fn new(
        ir: &mut Ir,
        scan: &Recurrence,
        items: &[Id],
        captures: &[Id],
    ) -> Result<Self, GraphError> {
        let inputs = [&[scan.carry], items, captures].concat();
        let widths: Vec<_> = inputs.iter().map(|&input| ir[input].length).collect();
        let seed = ir.leaf(widths[0]);
        let next = ir.fill(scan.next, widths[0]);
        let adjoints: Vec<_> =
            ir.pull_back(next, seed, &inputs).into_iter().zip(widths.clone()).collect();
        Ok(Self {
            steps: scan.steps,
            sequences: items.len(),
            forward: Code::new(ir, &inputs, &[(scan.next, widths[0])])?,
            backward: Code::new(ir, &[&inputs[..], &[seed]].concat(), &adjoints)?,
            widths,
        })
    }

    /// Where each input but the carry starts in a program's input, with its number and its width.
    fn places(&self) -> impl Iterator<Item = (usize, usize, usize)> {
        self.widths.iter().enumerate().skip(1).scan(self.widths[0], |end, (input, &width)| {
            *end += width;
            Some((*end - width, input, width))
        })
    }

    fn prepare(&self, code: &Code, inputs: Inputs<'_>, arena: &mut [f64]) {
        code.prepare(arena);
        for (place, input, width) in self.places().skip(self.sequences) {
            arena[place..][..width].copy_from_slice(inputs.values(input));
        }
    }

    /// Runs `code` for one step, given the carries up to that step.
    #[inline]
    fn run(
        &self,
        code: &Code,
        step: usize,
        inputs: Inputs<'_>,
        carries: &[f64],
        arena: &mut [f64],
    ) {
        let width = self.widths[0];
        copy(
            if step == 0 { inputs.values(0) } else { &carries[(step - 1) * width..][..width] },
            arena,
        );
        for (place, input, width) in self.places().take(self.sequences) {
            copy(&inputs.values(input)[step * width..][..width], &mut arena[place..]);
        }
        execute::run(simd::level(), code, &[], arena);
    }
}

/// These are a few numbers, for which a call to `memcpy` would cost more than the copy.
#[inline(always)]
fn copy(values: &[f64], to: &mut [f64]) {
    match *values {
        [a] => to[0] = a,
        [a, b] => (to[0], to[1]) = (a, b),
        _ => to[..values.len()].copy_from_slice(values),
    }
}

impl Operation for Stepwise {
    fn shape(&self, _: &[Shape]) -> Result<Shape, String> {
        Ok(Shape::Matrix(self.steps, self.widths[0]))
    }

    fn scratch(&self, _: &[Shape]) -> usize {
        self.forward.size.max(self.backward.size + self.backward.output_length)
    }

    fn value(&self, inputs: Inputs<'_>, output: &mut [f64], arena: &mut [f64]) {
        let width = self.widths[0];
        self.prepare(&self.forward, inputs, arena);
        for step in 0..self.steps {
            self.run(&self.forward, step, inputs, output, arena);
            self.forward.read_output(arena, 0, &mut output[step * width..][..width]);
        }
    }

    fn pullback(&self, inputs: Inputs<'_>, gradients: &mut Gradients<'_>, scratch: &mut [f64]) {
        let width = self.widths[0];
        let (adjoints, arena) = scratch.split_at_mut(self.backward.output_length);
        self.prepare(&self.backward, inputs, arena);
        adjoints.fill(0.0);
        for step in (0..self.steps).rev() {
            let seed = arena[adjoints.len()..].iter_mut().zip(&adjoints[..width]);
            for ((seed, later), own) in seed.zip(&gradients.adjoint[step * width..]) {
                *seed = later + own;
            }
            self.run(&self.backward, step, inputs, gradients.output, arena);
            self.backward.read_output(arena, 0, adjoints);
            let mut start = width;
            for (place, input, width) in self.places() {
                let (offset, length) = if input <= self.sequences {
                    (step * width, self.steps * width)
                } else {
                    (0, width)
                };
                let sums = gradients.gradients[start + offset..].iter_mut();
                sums.zip(&adjoints[place..][..width]).for_each(|(sum, value)| *sum += value);
                start += length;
            }
        }
        gradients.of(0).copy_from_slice(&adjoints[..width]);
    }
}
