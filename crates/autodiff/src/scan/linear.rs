//! The recurrence xₜ = aₜ·xₜ₋₁ + bₜ, as in GARCH, ARMA and exponential smoothing.

use flujo_math::Real;
use ndarray::ArrayView1;

use crate::{Gradients, Inputs, Operation, Shape};

/// Its inputs are x₀, the slopes (one for all steps, or one for each), and the offsets.
#[derive(Debug)]
pub(super) struct LinearRecurrence;

/// Runs the recurrence over (a, b, where x goes). Two steps are composed into one, which halves
/// the chain of dependent operations.
#[inline(always)]
fn run<'a>(mut x: f64, mut steps: impl Iterator<Item = ((&'a f64, &'a f64), &'a mut f64)>) {
    while let Some(((a, b), first)) = steps.next() {
        *first = a * x + b;
        let Some(((c, d), second)) = steps.next() else { break };
        x = (c * a) * x + (c * b + d);
        *second = x;
    }
}

/// [`run`] for one slope, from the first offset on or from the last one back. Each block of steps
/// is run from zero, which waits for nothing, and the x carried in is then added to all of them.
#[inline(always)]
fn run_steady<const FORWARD: bool>(mut x: f64, slope: f64, offsets: &[f64], output: &mut [f64]) {
    let square = slope * slope;
    let powers = [slope, square, square * slope, square * square];
    let mut block = |offsets: [f64; 4]| {
        let second = slope * offsets[0] + offsets[1];
        let third = slope * second + offsets[2];
        let from_zero = [offsets[0], second, third, slope * third + offsets[3]];
        let values: [f64; 4] = std::array::from_fn(|at| powers[at] * x + from_zero[at]);
        x = values[3];
        values
    };
    let slopes = std::iter::repeat(&slope);
    if FORWARD {
        let ((blocks, rest), (outputs, last)) = (offsets.as_chunks(), output.as_chunks_mut());
        blocks.iter().zip(outputs).for_each(|(offsets, output)| *output = block(*offsets));
        run(x, slopes.zip(rest).zip(last));
    } else {
        let ((rest, blocks), (last, outputs)) = (offsets.as_rchunks(), output.as_rchunks_mut());
        let reversed = |[a, b, c, d]: [f64; 4]| [d, c, b, a];
        for (offsets, output) in blocks.iter().zip(outputs).rev() {
            *output = reversed(block(reversed(*offsets)));
        }
        run(x, slopes.zip(rest.iter().rev()).zip(last.iter_mut().rev()));
    }
}

/// Σ a·b, in which zero times anything is zero.
fn chained(a: &[f64], b: &[f64]) -> f64 {
    match ArrayView1::from(a).dot(&ArrayView1::from(b)) {
        sum if sum.is_nan() => crate::execute::guarded_dot(a.iter().copied(), b.iter().copied()),
        sum => sum,
    }
}

impl Operation for LinearRecurrence {
    fn shape(&self, inputs: &[Shape]) -> Result<Shape, String> {
        Ok(inputs[2])
    }

    fn scratch(&self, inputs: &[Shape]) -> usize {
        inputs[2].size()
    }

    fn value(&self, inputs: Inputs<'_>, output: &mut [f64], _: &mut [f64]) {
        let (initial, offsets) = (inputs.values(0)[0], inputs.values(2));
        match inputs.values(1) {
            [slope] => run_steady::<true>(initial, *slope, offsets, output),
            slopes => run(initial, slopes.iter().zip(offsets).zip(output)),
        }
    }

    /// The total adjoint λₜ = x̄ₜ + aₜ₊₁·λₜ₊₁ is the same recurrence, run backwards.
    fn pullback(&self, inputs: Inputs<'_>, gradients: &mut Gradients<'_>, totals: &mut [f64]) {
        let (initial, slopes) = (inputs.values(0)[0], inputs.values(1));
        let (values, adjoint) = (gradients.output, gradients.adjoint);
        let last = totals.len() - 1;
        totals[last] = adjoint[last];
        let (adjoints, earlier) = (&adjoint[..last], &mut totals[..last]);
        match slopes {
            [slope] => run_steady::<false>(adjoint[last], *slope, adjoints, earlier),
            _ => run(adjoint[last], slopes[1..].iter().zip(adjoints).zip(earlier).rev()),
        }
        gradients.of(0)[0] = totals[0].times_or_zero(slopes[0]);
        gradients.of(2).copy_from_slice(totals);
        let (first, others) = gradients.of(1).split_at_mut(1);
        first[0] = totals[0].times_or_zero(initial);
        if others.is_empty() {
            first[0] += chained(&totals[1..], &values[..last]);
        }
        for ((gradient, total), before) in others.iter_mut().zip(&totals[1..]).zip(values) {
            *gradient = total.times_or_zero(*before);
        }
    }
}
