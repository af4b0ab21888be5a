//! The operation at the heart of fitting: a Cholesky factor fused with its one use.

use std::f64::consts::TAU;
use std::fmt;
use std::sync::Arc;

use flujo_autodiff::{Gradients, Inputs, Operation, Shape};
use flujo_linalg::PaddedFactor;

use super::packed::{factor, load, packed_rows};
use super::points::{Block, GroupedPoints};

/// Lets a kernel that is 0 everywhere be factored.
const LEAST_JITTER: f64 = 1e-290;

const COVARIANCE: usize = 0;
const NOISE: usize = 1;
const VECTOR: usize = 2;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Use {
    /// f = Uᵀ z.
    Colour,
    /// ln N(r | 0, K).
    Density,
}

/// Takes packed covariances, a noise variance for each point or for all, and z or r.
///
/// The output is the result, then for a density U⁻ᵀ r, then the jitter that was added, and then the
/// factors. Only the result has a derivative: the rest is kept for the pullback and for predictions.
pub(super) struct Factored {
    pub points: Arc<GroupedPoints>,
    /// As a share of the mean variance.
    pub jitter: f64,
    pub purpose: Use,
}

impl Factored {
    /// Where the jitter lies in the output.
    pub(super) fn jitter_place(&self) -> usize {
        self.points.rows.len() + usize::from(self.purpose == Use::Density)
    }

    fn share(&self) -> f64 {
        self.jitter / self.points.rows.len() as f64
    }
}

/// The places of the variances in packed covariances.
fn diagonal(block: &Block) -> impl Iterator<Item = usize> {
    packed_rows(block.order).map(|row| block.packed + row.start)
}

impl Operation for Factored {
    fn shape(&self, _: &[Shape]) -> Result<Shape, String> {
        Ok(Shape::Vector(self.jitter_place() + 1 + self.points.end().factor))
    }

    fn scratch(&self, _: &[Shape]) -> usize {
        let size = PaddedFactor::padded(self.points.largest_order());
        2 * size + PaddedFactor::inverse_length(size)
    }

    fn value(&self, inputs: Inputs<'_>, output: &mut [f64], scratch: &mut [f64]) {
        let [covariance, noise, given] = [COVARIANCE, NOISE, VECTOR].map(|at| inputs.values(at));
        let traces = self
            .points
            .blocks
            .iter()
            .map(|block| diagonal(block).map(|at| covariance[at]).sum::<f64>());
        let jitter = self.share() * traces.sum::<f64>() + LEAST_JITTER;
        let (results, factors) = output.split_at_mut(self.jitter_place() + 1);
        let mut log_density = -0.5 * TAU.ln() * given.len() as f64;
        let offset = self.jitter_place() - given.len();
        for block in &self.points.blocks {
            let extra = |row: usize| jitter + noise[(block.first + row).min(noise.len() - 1)];
            let own = &mut factors[block.factor..];
            let Some(own) = factor(&covariance[block.packed..], block.order, extra, own) else {
                return output.fill(f64::NAN);
            };
            let vector = load(scratch, &given[block.points()]);
            match self.purpose {
                Use::Colour => own.colour(vector),
                Use::Density => {
                    own.whiten(vector);
                    let square: f64 = vector.iter().map(|value| value * value).sum();
                    log_density += own.ln_reciprocal_determinant() - 0.5 * square;
                }
            }
            results[offset..][block.points()].copy_from_slice(&vector[..block.order]);
        }
        results[..offset].fill(log_density);
        results[self.jitter_place()] = jitter;
    }

    /// The derivative in U is z f̄ᵀ, or for a density w (U⁻¹ w)ᵀ − diag(U)⁻¹ with w = U⁻ᵀ r.
    fn pullback(&self, inputs: Inputs<'_>, gradients: &mut Gradients<'_>, scratch: &mut [f64]) {
        let (output, adjoint, mut trace) = (gradients.output, gradients.adjoint, 0.0);
        let wants_matrix = gradients.is_wanted(COVARIANCE) || gradients.is_wanted(NOISE);
        for block in &self.points.blocks {
            let own =
                PaddedFactor::new(&output[self.jitter_place() + 1 + block.factor..], block.order);
            let size = PaddedFactor::padded(block.order);
            let (left, rest) = scratch.split_at_mut(size);
            let (right, square) = rest.split_at_mut(size);
            let mut on_diagonal = 0.0;
            match self.purpose {
                Use::Colour => {
                    load(left, &inputs.values(VECTOR)[block.points()]);
                    load(right, &adjoint[block.points()]);
                }
                Use::Density => {
                    on_diagonal = -adjoint[0];
                    load(left, &output[1..][block.points()]);
                    right.iter_mut().zip(&*left).for_each(|(right, w)| *right = adjoint[0] * w);
                    own.whiten_transposed(right);
                }
            }
            if wants_matrix {
                own.pull_back((left, right, on_diagonal), square);
                let packed = &mut gradients.of(COVARIANCE)[block.packed..];
                for (at, range) in packed_rows(block.order).enumerate() {
                    packed[range].copy_from_slice(&square[at * size..][at..block.order]);
                }
                let noise = gradients.of(NOISE);
                let halves = (0..block.order).map(|at| 0.5 * square[at * (size + 1)]);
                match noise {
                    [_] => trace += halves.sum::<f64>(),
                    _ => noise[block.points()].iter_mut().zip(halves).for_each(|(noise, half)| {
                        *noise = half;
                        trace += half;
                    }),
                }
            }
            match self.purpose {
                Use::Colour => own.colour_transposed(right),
                Use::Density => right.iter_mut().for_each(|value| *value = -*value),
            }
            gradients.of(VECTOR)[block.points()].copy_from_slice(&right[..block.order]);
        }
        if let [noise] = gradients.of(NOISE) {
            *noise = trace;
        }
        let (packed, through_jitter) = (gradients.of(COVARIANCE), self.share() * trace);
        for block in &self.points.blocks {
            diagonal(block).for_each(|at| packed[at] = 0.5 * packed[at] + through_jitter);
        }
    }
}

impl fmt::Debug for Factored {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("gaussian_process")
    }
}
