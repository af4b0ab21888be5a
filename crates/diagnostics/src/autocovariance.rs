//! Autocovariances, averaged over chains.

use std::sync::Arc;

use realfft::{ComplexToReal, RealFftPlanner, RealToComplex};

use crate::plan::Plan;
use crate::sums::dot;

/// The mean over half chains of `Σᵢ xᵢ xᵢ₊ₜ / n`, for the lags `t` that are asked for.
///
/// A chain that mixes well needs only a few lags, and each is one dot product. Once those have
/// cost about as much as a Fourier transform, a transform gives all the rest.
pub(crate) struct Autocovariance<'a> {
    /// Half chains end to end, each with mean zero.
    centred: &'a [f64],
    plan: &'a Plan,
    all_lags: Option<Vec<f64>>,
}

impl<'a> Autocovariance<'a> {
    pub(crate) fn new(centred: &'a [f64], plan: &'a Plan) -> Self {
        Self { centred, plan, all_lags: None }
    }

    /// The autocovariance at a lag below the length of a half chain.
    pub(crate) fn at(&mut self, lag: usize) -> f64 {
        let length = self.plan.half();
        let chains = self.centred.chunks_exact(length);
        let products = if lag < 2 * length.ilog2() as usize {
            chains.map(|chain| dot(&chain[..length - lag], &chain[lag..])).sum()
        } else {
            self.all_lags.get_or_insert_with(|| self.plan.fourier().lagged_products(chains))[lag]
        };
        products / self.centred.len() as f64
    }
}

/// A pair of transforms, padded so that no lag wraps around.
pub(crate) struct Fourier {
    forward: Arc<dyn RealToComplex<f64>>,
    inverse: Arc<dyn ComplexToReal<f64>>,
}

impl Fourier {
    pub(crate) fn new(length: usize) -> Self {
        // Sizes of the forms 2ᵏ and 3·2ᵏ are the fastest.
        let size = 2 * length.next_power_of_two().min(3 * length.div_ceil(3).next_power_of_two());
        let mut planner = RealFftPlanner::new();
        Self { forward: planner.plan_fft_forward(size), inverse: planner.plan_fft_inverse(size) }
    }

    /// `Σ xᵢ xᵢ₊ₜ` over all chains for each lag `t`: the inverse transform of their total power.
    pub(crate) fn lagged_products<'a>(&self, chains: impl Iterator<Item = &'a [f64]>) -> Vec<f64> {
        let mut signal = self.forward.make_input_vec();
        let mut spectrum = self.forward.make_output_vec();
        let mut scratch = self.forward.make_scratch_vec();
        let mut power = self.inverse.make_input_vec();
        let normaliser = 1.0 / signal.len() as f64;
        for chain in chains {
            let (start, padding) = signal.split_at_mut(chain.len());
            start.copy_from_slice(chain);
            padding.fill(0.0);
            self.forward
                .process_with_scratch(&mut signal, &mut spectrum, &mut scratch)
                .expect("the transform made its own buffers");
            for (total, amplitude) in power.iter_mut().zip(&spectrum) {
                total.re += amplitude.norm_sqr() * normaliser;
            }
        }
        self.inverse.process(&mut power, &mut signal).expect("the power is real");
        signal
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_abs_diff_eq;

    use super::*;

    #[test]
    fn every_lag_matches_the_definition() {
        for length in [3, 9, 16, 17, 24, 25, 48, 49, 64, 65, 100] {
            let plan = Plan::new((1, 2 * length));
            let values: Vec<f64> = (0..2 * length).map(|i| ((i * i) as f64).sin()).collect();
            let mut autocovariance = Autocovariance::new(&values, &plan);
            for lag in 0..length {
                let pairs = (0..2 * length).filter(|i| i % length + lag < length);
                let expected: f64 = pairs.map(|i| values[i] * values[i + lag]).sum();
                let found = autocovariance.at(lag) * values.len() as f64;
                assert_abs_diff_eq!(found, expected, epsilon = 1e-12);
            }
        }
    }
}
