//! What all quantities with the same numbers of chains and draws can share.

use std::sync::OnceLock;

use crate::autocovariance::Fourier;

/// A shape of draws, with tables that are built when first needed.
pub(crate) struct Plan {
    pub chains: usize,
    pub draws: usize,
    scores: OnceLock<Vec<f64>>,
    fourier: OnceLock<Fourier>,
}

impl Plan {
    pub(crate) fn new((chains, draws): (usize, usize)) -> Self {
        Self { chains, draws, scores: OnceLock::new(), fourier: OnceLock::new() }
    }

    /// The length of half a chain. The middle draw of an odd chain is in neither half.
    pub(crate) fn half(&self) -> usize {
        self.draws / 2
    }

    /// The number of draws in all the half chains.
    pub(crate) fn split_count(&self) -> usize {
        2 * self.chains * self.half()
    }

    /// The normal scores `Φ⁻¹((r − 3/8) / (S + 1/4))` of the ranks `r = 1, 1½, 2, …, S`.
    ///
    /// Draws that tie over the sorted positions `first..=last` have the score at `first + last`.
    pub(crate) fn scores(&self) -> &[f64] {
        self.scores.get_or_init(|| {
            let count = self.split_count();
            let mut scores = vec![0.0; 2 * count - 1];
            for index in 0..count - 1 {
                let rank = 1.0 + 0.5 * index as f64;
                scores[index] = xsf::ndtri((rank - 0.375) / (count as f64 + 0.25));
                scores[2 * count - 2 - index] = -scores[index];
            }
            scores
        })
    }

    /// The transforms for half chains.
    pub(crate) fn fourier(&self) -> &Fourier {
        self.fourier.get_or_init(|| Fourier::new(self.half()))
    }
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;

    use super::*;

    #[test]
    fn scores_invert_the_normal_distribution_function() {
        let plan = Plan::new((4, 25_000));
        for (index, &score) in plan.scores().iter().enumerate() {
            let probability = (0.625 + 0.5 * index as f64) / 100_000.25;
            assert_relative_eq!(xsf::ndtr(score), probability, max_relative = 1e-13);
        }
    }
}
