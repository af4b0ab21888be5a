//! The recurrence xₜ = aₜ·xₜ₋₁ + bₜ, as in GARCH, ARMA and exponential smoothing.

use flujo_math::Real;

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
            [slope] => run(initial, std::iter::repeat(slope).zip(offsets).zip(output)),
            slopes => run(initial, slopes.iter().zip(offsets).zip(output)),
        }
    }

    /// The total adjoint λₜ = x̄ₜ + aₜ₊₁·λₜ₊₁ is the same recurrence, run backwards.
    fn pullback(&self, inputs: Inputs<'_>, gradients: &mut Gradients<'_>, totals: &mut [f64]) {
        let (initial, slopes) = (inputs.values(0)[0], inputs.values(1));
        let (values, adjoint) = (gradients.output, gradients.adjoint);
        let last = totals.len() - 1;
        totals[last] = adjoint[last];
        let (adjoints, earlier) = (adjoint[..last].iter().rev(), totals[..last].iter_mut().rev());
        match slopes {
            [slope] => run(adjoint[last], std::iter::repeat(slope).zip(adjoints).zip(earlier)),
            _ => run(adjoint[last], slopes.iter().rev().zip(adjoints).zip(earlier)),
        }
        gradients.of(0)[0] = totals[0].times_or_zero(slopes[0]);
        gradients.of(2).copy_from_slice(totals);
        let products =
            totals[1..].iter().zip(values).map(|(total, before)| total.times_or_zero(*before));
        let (first, others) = gradients.of(1).split_at_mut(1);
        first[0] = totals[0].times_or_zero(initial);
        if others.is_empty() {
            let mut sums = [0.0; 4];
            products.enumerate().for_each(|(step, product)| sums[step % 4] += product);
            first[0] += sums.iter().sum::<f64>();
        } else {
            others.iter_mut().zip(products).for_each(|(gradient, product)| *gradient = product);
        }
    }
}
