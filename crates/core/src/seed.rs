//! Independent random streams from one number.

use rand::SeedableRng;

/// The generator behind every random choice in flujo.
pub type Stream = rand::rngs::ChaCha8Rng;

/// What a stream is for. Streams for different purposes never overlap, even under one seed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Purpose {
    /// A chain's starting point and transitions.
    Chain = 0,
    /// One forward draw from a model.
    Simulation = 1,
    /// A split of rows into folds.
    Folds = 2,
    /// Randomisation within a statistic: ties in a PIT, a bootstrap, a choice among draws.
    Statistic = 3,
    /// The proposals of an estimate of the evidence.
    Evidence = 4,
    /// The seeds of further fits: refits, and the simulations of a calibration.
    Refit = 5,
    /// The fitting of an approximation, and its draws.
    Approximation = 6,
    /// The particles of sequential Monte Carlo.
    Particles = 7,
}

/// The number from which all the streams of a run follow.
///
/// Each chain or draw takes its own stream by index, so threads never change a result.
///
/// ```
/// use flujo_core::{Purpose, Seed};
/// use rand::RngExt;
///
/// let first = |chain| Seed(1).stream(Purpose::Chain, chain).random::<u64>();
/// assert_eq!(first(0), first(0));
/// assert_ne!(first(0), first(1));
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Seed(pub u64);

impl Seed {
    /// A fresh seed from the operating system, short enough to type back in.
    pub fn random() -> Self {
        Self(rand::random::<u32>().into())
    }

    /// A generator for your own draws, such as simulated data.
    ///
    /// ```
    /// use rand::RngExt;
    ///
    /// let mut generator = flujo_core::Seed(1).generator();
    /// assert_ne!(generator.random::<f64>(), generator.random::<f64>());
    /// ```
    pub fn generator(self) -> Stream {
        self.stream(Purpose::Simulation, 0)
    }

    /// The stream with this purpose and index.
    pub fn stream(self, purpose: Purpose, index: u64) -> Stream {
        // Each part has its own bytes of the key, so no two triples share a stream.
        let mut key = [0; 32];
        for (bytes, part) in key.chunks_exact_mut(8).zip([self.0, purpose as u64, index]) {
            bytes.copy_from_slice(&part.to_le_bytes());
        }
        Stream::from_seed(key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rand::RngExt;
    use std::collections::HashSet;

    #[test]
    fn nearby_seeds_purposes_and_indices_share_no_numbers() {
        let mut seen = HashSet::new();
        for seed in 0..8 {
            for purpose in [Purpose::Chain, Purpose::Simulation] {
                for index in 0..8 {
                    let mut stream = Seed(seed).stream(purpose, index);
                    assert!((0..100).all(|_| seen.insert(stream.random::<u64>())));
                }
            }
        }
    }
}
