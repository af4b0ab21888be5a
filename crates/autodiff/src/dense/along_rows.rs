//! Operations along each row of a matrix, or along a vector.

use std::cell::Cell;

use flujo_math::{Function, Real, simd};

use crate::{Gradients, Inputs, Operation, Shape};

/// The length of a row, but at least 1, so that it can size chunks.
fn width(inputs: Inputs<'_>) -> usize {
    inputs.shape(0).as_rows().1.max(1)
}

#[derive(Debug)]
pub(crate) struct CumulativeSum;

fn accumulate<'a>(values: impl Iterator<Item = &'a f64>, sums: impl Iterator<Item = &'a mut f64>) {
    let mut total = 0.0;
    for (value, sum) in values.zip(sums) {
        total += value;
        *sum = total;
    }
}

impl Operation for CumulativeSum {
    fn is_by_rows(&self) -> bool {
        true
    }

    fn shape(&self, inputs: &[Shape]) -> Result<Shape, String> {
        Ok(inputs[0])
    }

    fn value(&self, inputs: Inputs<'_>, output: &mut [f64], _: &mut [f64]) {
        for (row, sums) in
            inputs.values(0).chunks(width(inputs)).zip(output.chunks_mut(width(inputs)))
        {
            accumulate(row.iter(), sums.iter_mut());
        }
    }

    fn pullback(&self, inputs: Inputs<'_>, gradients: &mut Gradients<'_>, _: &mut [f64]) {
        let rows = gradients.adjoint.chunks(width(inputs));
        for (row, sums) in rows.zip(gradients.of(0).chunks_mut(width(inputs))) {
            accumulate(row.iter().rev(), sums.iter_mut().rev());
        }
    }
}

#[derive(Debug)]
pub(crate) struct LogSumExp;

/// Writes exp(x − the shift of its row) for every x.
fn shifted_exponentials(inputs: Inputs<'_>, shifts: &[f64], output: &mut [f64]) {
    let rows = inputs.values(0).chunks(width(inputs)).zip(output.chunks_mut(width(inputs)));
    for ((row, shifted), &shift) in rows.zip(shifts) {
        // An infinite shift would turn its own element into NaN.
        let shift = if shift.is_finite() { shift } else { 0.0 };
        shifted.iter_mut().zip(row).for_each(|(shifted, x)| *shifted = x - shift);
    }
    let cells = Cell::from_mut(output).as_slice_of_cells();
    Function::Exp.vector(simd::level(), &[cells], cells);
}

impl Operation for LogSumExp {
    fn is_by_rows(&self) -> bool {
        true
    }

    fn shape(&self, inputs: &[Shape]) -> Result<Shape, String> {
        Ok(inputs[0].without_last())
    }

    fn scratch(&self, inputs: &[Shape]) -> usize {
        inputs[0].size()
    }

    fn value(&self, inputs: Inputs<'_>, output: &mut [f64], scratch: &mut [f64]) {
        output.fill(f64::NEG_INFINITY);
        for (largest, row) in output.iter_mut().zip(inputs.values(0).chunks(width(inputs))) {
            *largest = row.iter().fold(*largest, |largest, &x| Real::max(largest, x));
        }
        shifted_exponentials(inputs, output, scratch);
        for (largest, terms) in output.iter_mut().zip(scratch.chunks(width(inputs))) {
            // The largest term is exactly 1. Leaving it out keeps the digits of the others.
            let (rest, ones) = terms.iter().fold((0.0, 0.0), |(rest, ones), &term| match term {
                1.0 => (rest, ones + 1.0),
                _ => (rest + term, ones),
            });
            if largest.is_finite() {
                *largest += (rest + (ones - 1.0_f64)).ln_1p();
            }
        }
    }

    fn pullback(&self, inputs: Inputs<'_>, gradients: &mut Gradients<'_>, _: &mut [f64]) {
        let (totals, adjoint) = (gradients.output, gradients.adjoint);
        shifted_exponentials(inputs, totals, gradients.of(0));
        for (shares, adjoint) in gradients.of(0).chunks_mut(width(inputs)).zip(adjoint) {
            shares.iter_mut().for_each(|share| *share = adjoint.times_or_zero(*share));
        }
    }
}
