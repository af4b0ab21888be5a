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

/// Writes the largest of each row, and exp(x − that) for every x.
fn scaled_terms(inputs: Inputs<'_>, largest: &mut [f64], terms: &mut [f64]) {
    largest.fill(f64::NEG_INFINITY);
    for (largest, row) in largest.iter_mut().zip(inputs.values(0).chunks(width(inputs))) {
        *largest = row.iter().fold(*largest, |largest, &x| Real::max(largest, x));
    }
    shifted_exponentials(inputs, largest, terms);
}

/// ln Σ of a row's scaled terms, or 0 if they could not be scaled.
fn ln_sum(largest: f64, terms: &[f64]) -> f64 {
    // The largest term is exactly 1. Leaving it out keeps the digits of the others.
    let (rest, ones) = terms.iter().fold((0.0, 0.0), |(rest, ones), &term| match term {
        1.0 => (rest, ones + 1.0),
        _ => (rest + term, ones),
    });
    if largest.is_finite() { (rest + (ones - 1.0_f64)).ln_1p() } else { 0.0 }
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
        scaled_terms(inputs, output, scratch);
        for (largest, terms) in output.iter_mut().zip(scratch.chunks(width(inputs))) {
            *largest += ln_sum(*largest, terms);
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

/// x − ln Σ eˣ. As a difference it would round to 0 for the largest of a row, and so would its slope.
#[derive(Debug)]
pub(crate) struct LogSoftmax;

impl Operation for LogSoftmax {
    fn is_by_rows(&self) -> bool {
        true
    }

    fn shape(&self, inputs: &[Shape]) -> Result<Shape, String> {
        Ok(inputs[0])
    }

    fn scratch(&self, inputs: &[Shape]) -> usize {
        inputs[0].without_last().size()
    }

    fn value(&self, inputs: Inputs<'_>, output: &mut [f64], largest: &mut [f64]) {
        scaled_terms(inputs, largest, output);
        let rows = inputs.values(0).chunks(width(inputs)).zip(output.chunks_mut(width(inputs)));
        for ((row, terms), &largest) in rows.zip(&*largest) {
            let excess = ln_sum(largest, terms);
            terms.iter_mut().zip(row).for_each(|(term, x)| *term = (x - largest) - excess);
        }
    }

    /// aᵢ − pᵢ Σ a. For a share above ½ that is aᵢ Σ p − pᵢ Σ a, with both sums over the others.
    fn pullback(&self, inputs: Inputs<'_>, gradients: &mut Gradients<'_>, _: &mut [f64]) {
        let (logarithms, adjoint) = (gradients.output, gradients.adjoint);
        gradients.of(0).copy_from_slice(logarithms);
        let cells = Cell::from_mut(gradients.of(0)).as_slice_of_cells();
        Function::Exp.vector(simd::level(), &[cells], cells);
        for (shares, adjoint) in cells.chunks(width(inputs)).zip(adjoint.chunks(width(inputs))) {
            let top = shares.iter().position(|share| share.get() > 0.5);
            let others = (0..shares.len()).filter(|&at| Some(at) != top);
            let rest =
                others.fold((0.0, 0.0), |(p, a), at| (p + shares[at].get(), a + adjoint[at]));
            let total = rest.1 + top.map_or(0.0, |top| adjoint[top]);
            for (at, (share, &own)) in shares.iter().zip(adjoint).enumerate() {
                share.set(match Some(at) == top {
                    true => own.times_or_zero(rest.0) - share.get() * rest.1,
                    false => own - total.times_or_zero(share.get()),
                });
            }
        }
    }
}
