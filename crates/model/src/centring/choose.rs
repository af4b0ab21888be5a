//! How far to centre each element, from draws and their gradients.
//!
//! Write an element as θ = μ + σz, and let q be the precision that the rest of the model gives θ.
//! The data's share in its posterior precision is w = qσ² / (1 + qσ²). For a normal model, the
//! coordinate u = wμ + σ̄ (σ/σ̄)^λ z is independent of μ, and ties ln σ down least at
//! λ = w / (2 − w): it adds (λ − λ*)² (2 − w) / (1 − w) to the information on ln σ at any other λ.
//!
//! With g = ∂ ln p / ∂z, E[g²] = 1 + qσ² and E[gz] = −1. So q follows from g (g + z), which has
//! little noise where the data are weak. Comparing the spread of u under each λ would fail for
//! many groups, where σ hardly varies.

use super::Setting;

/// Iterations of the weighted estimate of q.
const ITERATIONS: usize = 4;
/// The share w is taken this many standard deviations of ln σ below its mean, since a funnel's
/// neck does more harm than its mouth.
const CAUTION: f64 = 0.5;
/// A centring is changed if it multiplies the variance of ln σ given the rest by less than
/// 1 / (1 + this).
const WORTHWHILE: f64 = 1.0;

/// One draw of one element.
#[derive(Clone, Copy, Default)]
pub(super) struct Measure {
    pub scale: f64,
    pub log_scale: f64,
    /// g (g + z).
    pub excess: f64,
}

/// Better settings for a variable, if the gain is worth a change. `measures` has the draws of one
/// element after those of another.
pub(super) fn choose(
    measures: &[Measure],
    present: &[Setting],
    is_written_centred: bool,
) -> Option<Vec<Setting>> {
    let draws = measures.len() / present.len();
    let mut harm = 0.0;
    let each = measures.chunks_exact(draws).zip(present).map(|(measures, &present)| {
        let Some(Strength { share, pivot, variance }) = Strength::of(measures) else {
            return present;
        };
        let exponent = f64::from(is_written_centred) - share / (2.0 - share);
        let information = (2.0 - share) / (1.0 - share).max(f64::EPSILON);
        harm += variance * (exponent - present.exponent).powi(2) * information;
        let shift = if is_written_centred { share } else { share * (-pivot).exp() };
        Setting { shift, exponent, pivot }
    });
    let chosen = each.collect();
    (harm > WORTHWHILE).then_some(chosen)
}

/// How strongly the data hold one element.
struct Strength {
    /// w.
    share: f64,
    /// The mean and the variance of ln σ.
    pivot: f64,
    variance: f64,
}

impl Strength {
    fn of(measures: &[Measure]) -> Option<Self> {
        let mean = |term: &dyn Fn(&Measure) -> f64| {
            measures.iter().map(term).sum::<f64>() / measures.len() as f64
        };
        let pivot = mean(&|measure| measure.log_scale);
        let variance = mean(&|measure| (measure.log_scale - pivot).powi(2));
        // The ratio qσ̄², by least squares of the excess on σ², weighted by 1 / (1 + qσ²).
        let (unit, mut ratio) = ((-pivot).exp(), 0.0);
        for _ in 0..ITERATIONS {
            let (mut excess, mut squares) = (0.0, 0.0);
            for measure in measures {
                let square = (measure.scale * unit).powi(2);
                let weight = (1.0 + ratio * square).recip();
                (excess, squares) = (excess + weight * measure.excess, squares + weight * square);
            }
            ratio = excess / squares;
            if !ratio.is_finite() {
                return None;
            }
            ratio = ratio.max(0.0);
        }
        let ratio = ratio * (-2.0 * CAUTION * variance.sqrt()).exp();
        // A factor that changes sign is no scale.
        let is_positive = measures.iter().all(|measure| measure.scale > 0.0);
        is_positive.then_some(Self { share: ratio / (1.0 + ratio), pivot, variance })
    }
}
