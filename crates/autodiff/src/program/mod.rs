//! A compiled graph: flat instructions over one arena.

pub(crate) mod code;
mod emit;
mod plan;
mod schedule;
pub(crate) mod split;

use std::ops::Range;
use std::sync::Arc;

use ndarray::ArcArray1;

use crate::ir::{Id, Ir};
use crate::{GraphError, MAX_SIZE};
use code::Step;
use plan::Plan;
use split::Split;

/// Instructions, and the layout of the arena that they work in. The input lies at its start.
#[derive(Debug, Default)]
pub(crate) struct Code {
    pub steps: Vec<Step>,
    /// The loops that threads can share.
    pub splits: Vec<Arc<Split>>,
    /// What the arena holds before the first run, and where.
    pub constants: Vec<(usize, ArcArray1<f64>)>,
    pub output_length: usize,
    /// Elements of the output that are copied one by one, as (place, position).
    pub scattered_outputs: Vec<(usize, usize)>,
    /// Longer stretches of the output, as (places, first position).
    pub output_runs: Vec<(Range<usize>, usize)>,
    /// The length of the arena.
    pub size: usize,
}

/// Up to this length a loop of single copies beats a call to `memcpy`.
const LONGEST_SCATTERED: usize = 4;

impl Code {
    /// Compiles `outputs`, each with its length, as functions of `inputs`.
    pub(crate) fn new(ir: &Ir, inputs: &[Id], outputs: &[(Id, usize)]) -> Result<Self, GraphError> {
        let (outputs, lengths): (Vec<_>, Vec<_>) = outputs.iter().copied().unzip();
        let input_length = inputs.iter().map(|&input| ir[input].length).sum();
        let code = emit::emit(&Plan::new(ir, inputs, &outputs), input_length, &lengths);
        match code.size {
            ..=MAX_SIZE => Ok(code),
            size => Err(GraphError::TooLarge { what: "the program's memory".to_owned(), size }),
        }
    }

    fn push_output(&mut self, place: usize, length: usize, is_scalar: bool) {
        let first = self.output_length;
        if is_scalar || length <= LONGEST_SCATTERED {
            let step = usize::from(!is_scalar);
            self.scattered_outputs.extend((0..length).map(|at| (place + at * step, first + at)));
        } else {
            self.output_runs.push((place..place + length, first));
        }
        self.output_length += length;
    }

    /// Writes the constants into a fresh arena.
    pub(crate) fn prepare(&self, arena: &mut [f64]) {
        for (place, values) in &self.constants {
            let room =
                if values.len() == 1 { 1 } else { values.len().next_multiple_of(code::LANES) };
            // The unused lanes repeat real values, so that they take no slow path.
            let values = values.iter().cycle();
            arena[*place..][..room].iter_mut().zip(values).for_each(|(cell, &value)| *cell = value);
        }
    }

    /// Copies the output from position `skipped` on, which is 0, or 1 if the first is a scalar.
    #[inline]
    pub(crate) fn read_output(&self, arena: &[f64], skipped: usize, output: &mut [f64]) {
        for &(place, position) in &self.scattered_outputs[skipped..] {
            output[position - skipped] = arena[place];
        }
        for (places, first) in &self.output_runs {
            output[first - skipped..][..places.len()].copy_from_slice(&arena[places.clone()]);
        }
    }
}
