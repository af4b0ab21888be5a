//! How much the particles remember of where they were before they moved.

use super::mixture::evenly;
use super::particle::Particle;

/// Features are squashed to within this many spreads of their medians, so that no outlier counts.
const REACH: f64 = 3.0;

/// The features of every particle, when the moves began: its coordinates, and then its excess.
pub(super) struct Memory {
    /// The median of each feature, and the reciprocal of its spread.
    units: Vec<[f64; 2]>,
    /// Particle × feature.
    start: Vec<f64>,
    now: Vec<f64>,
}

fn features(particle: &Particle) -> impl Iterator<Item = f64> {
    particle.coordinates().chain([particle.split.excess])
}

impl Memory {
    pub(super) fn new(particles: &[Particle]) -> Self {
        let width = features(&particles[0]).count();
        let some = evenly(particles.len(), 128).flat_map(|at| features(&particles[at]));
        let some: Vec<f64> = some.collect();
        let unit = |feature: usize| {
            let mut values: Vec<f64> = some.iter().skip(feature).step_by(width).copied().collect();
            values.sort_unstable_by(f64::total_cmp);
            let quantile = |tenths: usize| values[(values.len() - 1) * tenths / 10];
            let spreads = [0.4 * (quantile(9) - quantile(1)), quantile(10) - quantile(0)];
            [quantile(5), spreads.into_iter().find(|it| it.is_normal()).unwrap_or(1.0).recip()]
        };
        let (units, now) = ((0..width).map(unit).collect(), vec![0.0; width * particles.len()]);
        let mut memory = Self { units, start: Vec::new(), now };
        memory.observe(particles);
        memory.start = memory.now.clone();
        memory
    }

    fn observe(&mut self, particles: &[Particle]) {
        for (row, particle) in self.now.chunks_exact_mut(self.units.len()).zip(particles) {
            let (continuous, rest) = row.split_at_mut(particle.point.position.len());
            continuous.copy_from_slice(&particle.point.position);
            rest[..particle.integers.len()].copy_from_slice(&particle.integers);
            rest[particle.integers.len()] = particle.split.excess;
            for (value, [median, per_spread]) in row.iter_mut().zip(&self.units) {
                let score = ((*value - median) * per_spread).clamp(-1e9, 1e9);
                *value = score / (REACH + score.abs());
            }
        }
    }

    fn count(&self) -> f64 {
        (self.now.len() / self.units.len()).max(1) as f64
    }

    /// About the largest that a standard normal gets, among as many as there are features.
    fn largest_score(&self) -> f64 {
        (2.0 * (self.units.len() as f64).ln()).sqrt()
    }

    /// For each feature: the means of its `transform` then and now, their variances, and their
    /// covariance.
    fn moments(&self, transform: impl Fn(f64) -> f64) -> impl Iterator<Item = [f64; 5]> {
        let (width, count) = (self.units.len(), self.count());
        let mut sums = vec![[0.0; 5]; width];
        for (start, now) in self.start.chunks_exact(width).zip(self.now.chunks_exact(width)) {
            for ((sums, &start), &now) in sums.iter_mut().zip(start).zip(now) {
                let (x, y) = (transform(start), transform(now));
                sums.iter_mut()
                    .zip([x, y, x * x, y * y, x * y])
                    .for_each(|(sum, term)| *sum += term);
            }
        }
        sums.into_iter().map(move |sums| {
            let [x, y, xx, yy, xy] = sums.map(|sum| sum / count);
            [x, y, xx - x * x, yy - y * y, xy - x * y]
        })
    }

    /// The greatest correlation of a feature with its start, less what chance gives.
    pub(super) fn correlation(&mut self, particles: &[Particle]) -> f64 {
        self.observe(particles);
        let varying = self.moments(|value| value).filter(|it| it[2] > 1e-12 && it[3] > 1e-12);
        let greatest = varying.map(|[.., xx, yy, xy]| xy / (xx * yy).sqrt()).fold(0.0, f64::max);
        (greatest - (1.0 - greatest) * self.largest_score() / self.count().sqrt()).max(0.0)
    }

    /// The feature whose centre or spread has changed most, if by more than chance allows. The
    /// moves leave a correct population as it was.
    pub(super) fn drifting(&self) -> Option<usize> {
        let change = |[x, y, xx, yy, _]: [f64; 5]| (x - y).abs() / (0.5 * (xx + yy) + 1e-12).sqrt();
        let changes = self.moments(|value| value).zip(self.moments(f64::abs));
        let changes = changes.map(|(centre, spread)| change(centre).max(change(spread)));
        let (feature, change) =
            changes.enumerate().max_by(|one, other| one.1.total_cmp(&other.1))?;
        (change > (2.5 + self.largest_score()) * 2.0 / self.count().sqrt()).then_some(feature)
    }
}
