//! Tables of binomial and Poisson probabilities.

/// Counts this much less likely than the mode are left out.
const NEGLIGIBLE: f64 = 1e-30;

/// The probabilities of consecutive counts.
pub(super) struct Masses {
    pub first: usize,
    pub values: Vec<f64>,
}

impl Masses {
    pub(super) fn binomial(trials: usize, probability: f64) -> Self {
        let mode = (((trials + 1) as f64 * probability) as usize).min(trials);
        let odds = probability / (1.0 - probability);
        Self::around(mode, trials, |count| odds * (trials - count) as f64 / (count + 1) as f64)
    }

    pub(super) fn poisson(mean: f64) -> Self {
        Self::around(mean as usize, usize::MAX, |count| mean / (count + 1) as f64)
    }

    /// Walks both ways from the mode by `ratio(k) = P(k + 1) / P(k)`, and normalises. That needs no
    /// factorial, and keeps its digits in the tails.
    fn around(mode: usize, last: usize, ratio: impl Fn(usize) -> f64) -> Self {
        let step = |mass: &mut f64, factor: f64| {
            *mass *= factor;
            (*mass > NEGLIGIBLE).then_some(*mass)
        };
        let mut values: Vec<f64> =
            (0..mode).rev().map(|k| 1.0 / ratio(k)).scan(1.0, step).collect();
        let first = mode - values.len();
        values.reverse();
        values.push(1.0);
        values.extend((mode..last).map(ratio).scan(1.0, step));
        let total: f64 = values.iter().sum();
        values.iter_mut().for_each(|mass| *mass /= total);
        Self { first, values }
    }

    pub(super) fn at(&self, count: usize) -> f64 {
        count.checked_sub(self.first).and_then(|at| self.values.get(at)).copied().unwrap_or(0.0)
    }

    /// The lesser of `P(X ≤ k)` and `P(X ≥ k)` for each count `k`.
    pub(super) fn tails(mut self) -> Self {
        let (mut below, mut above) = (0.0, 0.0);
        let add = |sum: &mut f64, mass: f64| {
            *sum += mass;
            *sum
        };
        let upper: Vec<f64> = self.values.iter().rev().map(|&mass| add(&mut above, mass)).collect();
        for (mass, &upper) in self.values.iter_mut().zip(upper.iter().rev()) {
            *mass = add(&mut below, *mass).min(upper).min(1.0);
        }
        self
    }

    /// The masses of the sum of two independent counts.
    pub(super) fn plus(&self, other: &Self) -> Self {
        let mut values = vec![0.0; self.values.len() + other.values.len()];
        for (offset, &mass) in self.values.iter().enumerate() {
            for (total, &next) in values[offset..].iter_mut().zip(&other.values) {
                *total += mass * next;
            }
        }
        Self { first: self.first + other.first, values }
    }
}
