//! A recurrence that runs its step as a small program, once for each step.

use flujo_math::simd;

use super::step::Step;
use super::tiled::Tiled;
use crate::ir::{Id, Ir};
use crate::program::Code;
use crate::{Gradients, GraphError, Inputs, Operation, Shape, execute};

/// What it costs to start a program and to move its inputs and outputs, as [`Ir::duration`] counts.
const STEP_COST: f64 = 20.0;

/// Its inputs are the first carry, the sequences, and the values that the step captures. A program
/// for one step takes one step's worth of each, in that order.
#[derive(Debug)]
pub(super) struct Stepwise {
    steps: usize,
    /// The length of one step's worth of each input.
    widths: Vec<usize>,
    sequences: usize,
    forward: Code,
    backward: Backward,
}

#[derive(Debug)]
enum Backward {
    /// It takes the next carry's adjoint too, computes the step again, and gives each input's.
    OneStep(Code),
    Tiled(Box<Tiled>),
}

impl Stepwise {
    /// `wanted` tells for each input whether its gradient may be read.
    pub(super) fn new(
        ir: &mut Ir,
        step: &Step,
        steps: usize,
        wanted: &[bool],
    ) -> Result<Self, GraphError> {
        let widths: Vec<_> = step.inputs.iter().map(|&input| ir[input].length).collect();
        let is_small = step.is_small(ir);

        // An instruction on a few numbers takes longer to start than to do one by one.
        let mut next = vec![(step.next, widths[0])];
        if is_small
            && let Some(scalars) = in_scalars(ir, step)
            && ir.duration(&scalars) < ir.duration(&next)
        {
            next = scalars;
        }
        let forward = Code::new(ir, &step.inputs, &next)?;

        let (seed, whole) = (ir.leaf(widths[0]), ir.fill(step.next, widths[0]));
        let adjoints: Vec<_> =
            ir.pull_back(whole, seed, &step.inputs).into_iter().zip(widths.clone()).collect();
        let backward = match if is_small { Tiled::new(ir, step, steps, wanted)? } else { None } {
            Some((tiled, cost)) if cost < ir.duration(&adjoints) + STEP_COST => {
                Backward::Tiled(Box::new(tiled))
            }
            _ => {
                Backward::OneStep(Code::new(ir, &[&step.inputs[..], &[seed]].concat(), &adjoints)?)
            }
        };
        Ok(Self { steps, widths, sequences: step.sequences, forward, backward })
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

fn in_scalars(ir: &mut Ir, step: &Step) -> Option<Vec<(Id, usize)>> {
    let elements = |&input: &Id| (0..ir[input].length).map(|at| ir.view(input, at, 1)).collect();
    let inputs: Vec<_> = step.inputs.iter().map(elements).collect();
    Some(step.by_elements(ir, &inputs)?.into_iter().map(|element| (element, 1)).collect())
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
        self.forward.size.max(match &self.backward {
            Backward::OneStep(code) => code.size + code.output_length,
            Backward::Tiled(tiled) => tiled.scratch(),
        })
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
        let code = match &self.backward {
            Backward::OneStep(code) => code,
            Backward::Tiled(tiled) => return tiled.pullback(inputs, gradients, scratch),
        };
        let width = self.widths[0];
        let (adjoints, arena) = scratch.split_at_mut(code.output_length);
        self.prepare(code, inputs, arena);
        adjoints.fill(0.0);
        for step in (0..self.steps).rev() {
            let seed = arena[adjoints.len()..].iter_mut().zip(&adjoints[..width]);
            for ((seed, later), own) in seed.zip(&gradients.adjoint[step * width..]) {
                *seed = later + own;
            }
            self.run(code, step, inputs, gradients.output, arena);
            code.read_output(arena, 0, adjoints);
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
