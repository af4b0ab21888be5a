//! How much a posterior moves when its prior or its likelihood is raised to a power.

use std::f64::consts::LN_2;

use ndarray::{ArrayView2, AsArray, Ix2};

use crate::{Undefined, Weights, input};

/// The powers are this and its inverse.
const POWER: f64 = 1.01;

/// Importance weights that weaken and strengthen one factor of a posterior, with no new fit.
///
/// Kallioinen, Paananen, Bürkner and Vehtari (2023), "Detecting and diagnosing prior and likelihood
/// sensitivity with power-scaling".
///
/// ```
/// use flujo_diagnostics::PowerScaling;
///
/// // Draws near 3, where a standard normal prior pulls hard and a wide one does not.
/// let draws = ndarray::Array2::from_shape_fn((1, 1000), |(_, at)| 3.0 + (at as f64).sin());
/// let sensitivity = |sd: f64| {
///     let log_prior = draws.mapv(|x| -0.5 * (x / sd).powi(2));
///     PowerScaling::of(&log_prior).unwrap().sensitivity(&draws).unwrap()
/// };
/// assert!(sensitivity(1.0) > PowerScaling::THRESHOLD);
/// assert!(sensitivity(10.0) < PowerScaling::THRESHOLD);
/// ```
#[derive(Clone, Debug)]
pub struct PowerScaling {
    weights: [Weights; 2],
    shape: (usize, usize),
}

impl PowerScaling {
    /// A sensitivity from this up is worth a look. For a normal posterior it means that doubling
    /// the power moves the mean by about 0.2 standard deviations.
    pub const THRESHOLD: f64 = 0.05;

    /// From the factor's log density in each draw, as chain × draw. Constants do not matter.
    ///
    /// # Errors
    ///
    /// If there are no draws, or a log density is not finite.
    pub fn of<'a>(log_densities: impl AsArray<'a, f64, Ix2>) -> Result<Self, Undefined> {
        let log_densities: ArrayView2<'_, f64> = log_densities.into();
        let values = input::finite("log densities", log_densities)?;
        let weights = [POWER.recip(), POWER].map(|power| {
            let log_ratios = Vec::from_iter(values.iter().map(|x| (power - 1.0) * x));
            Weights::smoothed(&log_ratios).expect("there are ratios, and all are finite")
        });
        Ok(Self { weights, shape: log_densities.dim() })
    }

    /// Whether the weights can be trusted: their Pareto k is low, or they are almost equal.
    pub fn is_reliable(&self) -> bool {
        let count = (self.shape.0 * self.shape.1) as f64;
        self.weights.iter().all(|weights| weights.is_reliable() || weights.ess() > 0.9 * count)
    }

    /// How fast the distribution of a quantity changes with log₂ of the power, by the cumulative
    /// Jensen–Shannon distance: that of the distribution functions or of the survival functions,
    /// whichever is greater.
    ///
    /// # Errors
    ///
    /// If the draws are constant, not finite, or of another shape than the log densities.
    pub fn sensitivity<'a>(&self, draws: impl AsArray<'a, f64, Ix2>) -> Result<f64, Undefined> {
        let draws: ArrayView2<'_, f64> = draws.into();
        input::length("chains", draws.nrows(), self.shape.0)?;
        input::length("draws in a chain", draws.ncols(), self.shape.1)?;
        if crate::sd(draws)? == 0.0 {
            return Err(Undefined::Constant);
        }
        // Halved, so that the gaps between draws cannot overflow.
        let mut sorted: Vec<_> = draws.iter().map(|draw| 0.5 * draw).zip(0..).collect();
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let distances = self.weights.iter().map(|weights| {
            let rising = distance(sorted.iter().copied(), weights.values());
            rising.max(distance(sorted.iter().rev().copied(), weights.values()))
        });
        Ok(distances.sum::<f64>() / (2.0 * POWER.log2()))
    }
}

/// √(∫ P log₂(P/M) + Q log₂(Q/M) / ∫ P + Q), where P sums equal weights along the draws, Q sums
/// `weights`, and M is their mean.
fn distance(mut draws: impl Iterator<Item = (f64, usize)>, weights: &[f64]) -> f64 {
    let (equal, mut last) = ((weights.len() as f64).recip(), draws.next().unwrap_or_default());
    let (mut plain, mut weighted, mut divergence, mut bound) = (0.0, 0.0, 0.0, 0.0);
    for draw in draws {
        (plain, weighted) = (plain + equal, weighted + weights[last.1]);
        let area = (draw.0 - last.0).abs() * 0.5 * (plain + weighted);
        let gap: f64 = (weighted - plain) / (weighted + plain);
        divergence += area
            * match gap.abs() {
                ..0.01 => gap * gap * (1.0 + gap * gap / 6.0),
                ..1.0 => (1.0 + gap) * gap.ln_1p() + (1.0 - gap) * (-gap).ln_1p(),
                _ => 2.0 * LN_2,
            };
        (bound, last) = (bound + area, draw);
    }
    (divergence / bound / (2.0 * LN_2)).sqrt()
}

#[cfg(test)]
mod tests {
    use approx::assert_relative_eq;
    use ndarray::Array2;

    use super::*;

    const COUNT: usize = 20_000;

    /// The distance between two normal distributions over a range, straight from its definition.
    fn exact_distance([first, second]: [(f64, f64); 2], (lower, upper): (f64, f64)) -> f64 {
        let distances = [1.0, -1.0].map(|side| {
            let (mut divergence, mut bound) = (0.0, 0.0);
            for step in 0..4000 {
                let x = lower + (upper - lower) * (f64::from(step) + 0.5) / 4000.0;
                let [p, q] = [first, second].map(|(mean, sd)| xsf::ndtr(side * (x - mean) / sd));
                divergence += p * (2.0 * p / (p + q)).log2() + q * (2.0 * q / (p + q)).log2();
                bound += p + q;
            }
            (divergence / bound).sqrt()
        });
        distances[0].max(distances[1])
    }

    #[test]
    fn a_conjugate_normal_has_the_sensitivities_of_its_closed_form() {
        // The prior is N(0, 1/a), and the likelihood that of one observation y with precision b.
        for (a, b, y) in [(1.0_f64, 1.0, 4.0), (0.01, 25.0, 1.0), (9.0, 0.1, -2.0)] {
            let posterior = |[prior, likelihood]: [f64; 2]| {
                let precision = prior * a + likelihood * b;
                (likelihood * b * y / precision, precision.sqrt().recip())
            };
            let (mean, sd) = posterior([1.0; 2]);
            let draws = Array2::from_shape_fn((1, COUNT), |(_, at)| {
                mean + sd * xsf::ndtri((at as f64 + 0.5) / COUNT as f64)
            });
            let factors =
                [draws.mapv(|x| -0.5 * a * x * x), draws.mapv(|x| -0.5 * b * (x - y).powi(2))];
            for (factor, log_densities) in factors.iter().enumerate() {
                let distances = [POWER.recip(), POWER].map(|power| {
                    let mut powers = [1.0; 2];
                    powers[factor] = power;
                    exact_distance(
                        [(mean, sd), posterior(powers)],
                        (draws[[0, 0]], draws[[0, COUNT - 1]]),
                    )
                });
                let expected = (distances[0] + distances[1]) / (2.0 * POWER.log2());
                let scaling = PowerScaling::of(log_densities).unwrap();
                assert_relative_eq!(
                    scaling.sensitivity(&draws).unwrap(),
                    expected,
                    max_relative = 0.01
                );
                assert!(scaling.is_reliable());
            }
        }
    }

    #[test]
    fn units_and_direction_do_not_matter_and_a_flat_factor_moves_nothing() {
        let draws =
            Array2::from_shape_fn((2, 300), |(chain, at)| ((at + 300 * chain) as f64).sin().exp());
        let scaling = PowerScaling::of(&draws.mapv(|x| -x * x)).unwrap();
        let plain = scaling.sensitivity(&draws).unwrap();
        for unit in [-1.0, 1e-200, 1e300] {
            assert_relative_eq!(
                scaling.sensitivity(&(&draws * unit)).unwrap(),
                plain,
                max_relative = 1e-9
            );
        }
        let flat = PowerScaling::of(&Array2::from_elem((2, 300), -3.0)).unwrap();
        assert!(flat.sensitivity(&draws).unwrap() < 1e-10);
    }

    #[test]
    fn bad_input_is_an_error() {
        let draws = Array2::from_shape_fn((1, 50), |(_, at)| at as f64);
        let scaling = PowerScaling::of(&draws).unwrap();
        assert!(matches!(scaling.sensitivity(draws.t()), Err(Undefined::Length { .. })));
        assert_eq!(scaling.sensitivity(&(&draws * 0.0)), Err(Undefined::Constant));
        assert!(scaling.sensitivity(&(&draws / 0.0)).is_err());
        assert!(PowerScaling::of(&draws.mapv(f64::ln)).is_err());
        assert!(PowerScaling::of(&Array2::zeros((0, 0))).is_err());
    }
}
