//! What the rest of the model says of each element, from draws and their gradients.
//!
//! Write an element as θ = μ + σz, and let g = ∂ ln p / ∂z. If the rest of the model gives θ the
//! precision q, then E(g²) = 1 + qσ² and E(gz) = −1. So q follows from g (g + z), which has little
//! noise where the data are weak, and the slope that they give θ is (g + z) / σ. Comparing the
//! spreads of several centrings would fail for many groups, where σ hardly varies.

/// Iterations of the weighted estimate of q.
const ITERATIONS: usize = 4;
/// A variable's coordinates change if 1 − corr²(old, new), summed over its elements, is above this.
const WORTHWHILE: f64 = 0.15;

/// A normal stand-in for all that the rest of the model says of one element.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Likelihood {
    pub precision: f64,
    /// A typical value of the element, and the slope of the log likelihood there.
    pub anchor: f64,
    pub slope: f64,
}

/// One draw of one element.
#[derive(Clone, Copy, Default)]
pub(super) struct Measure {
    pub location: f64,
    pub scale: f64,
    pub standard: f64,
    /// g.
    pub gradient: f64,
    /// The coordinate that is being sampled.
    pub coordinate: f64,
}

/// The likelihoods of a variable's elements, if they are worth a change of coordinates.
/// `measures` has the `draws` of one element after those of another.
pub(super) fn choose(measures: &[Measure], draws: usize) -> Option<Vec<Likelihood>> {
    let chosen: Vec<_> = measures.chunks_exact(draws).map(Likelihood::fit).collect();
    let each = measures.chunks_exact(draws).zip(&chosen);
    let change: f64 = each.map(|(measures, likelihood)| likelihood.novelty(measures)).sum();
    (change > WORTHWHILE).then_some(chosen)
}

impl Likelihood {
    /// By least squares, weighted by 1 / (1 + qσ²). It is flat if the draws say nothing.
    fn fit(measures: &[Measure]) -> Self {
        let mut fitted = Self::default();
        for _ in 0..ITERATIONS {
            let [mut squares, mut excess, mut values, mut slopes] = [0.0; 4];
            for &Measure { location, scale, standard, gradient, .. } in measures {
                let weight = (1.0 + fitted.precision * scale * scale).recip();
                squares += weight * scale * scale;
                excess += weight * gradient * (gradient + standard);
                values += weight * scale * scale * (location + scale * standard);
                slopes += weight * scale * (gradient + standard);
            }
            let [precision, anchor, slope] = [excess, values, slopes].map(|sum| sum / squares);
            if !(precision > 0.0 && (precision + anchor + slope).is_finite()) {
                break;
            }
            fitted = Self { precision, anchor, slope };
        }
        fitted
    }

    /// 1 − corr² of the present coordinate and the one that this likelihood would give.
    fn novelty(&self, measures: &[Measure]) -> f64 {
        let pair = |&Measure { location, scale, standard, coordinate, .. }: &Measure| {
            let narrowing = (1.0 + self.precision * scale * scale).sqrt();
            let pull = scale * (self.slope + self.precision * (self.anchor - location));
            (coordinate, standard * narrowing - pull / narrowing)
        };
        let (first, count) = (pair(&measures[0]), measures.len() as f64);
        let mut sums = [0.0; 5];
        for (old, new) in measures.iter().map(pair) {
            let (old, new) = (old - first.0, new - first.1);
            let terms = [old, new, old * old, new * new, old * new];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term);
        }
        let [old, new, olds, news, cross] = sums.map(|sum| sum / count);
        let explained = (cross - old * new).powi(2) / ((olds - old * old) * (news - new * new));
        if explained.is_finite() { 1.0 - explained } else { 0.0 }
    }
}
