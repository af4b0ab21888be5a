//! The chance that the running count of uniform values strays.

use std::ops::Range;

use super::masses::Masses;

/// The distribution of the path of counts, of `count` uniform values, up to each of some points.
///
/// That path is a Poisson process, given that it ends at `count`. The process's steps are
/// independent, so each is one convolution.
pub(super) struct Paths {
    count: usize,
    points: Vec<Point>,
}

struct Point {
    /// The binomial tail probability of each count here.
    tails: Masses,
    /// The process's rise since the point before.
    rise: Masses,
    /// Its rise from here to the end.
    rest: Masses,
}

impl Paths {
    /// For increasing points, from 0 to 1.
    pub(super) fn new(points: &[f64], count: usize) -> Self {
        let point = |(&here, &before): (&f64, &f64)| Point {
            tails: Masses::binomial(count, here).tails(),
            rise: Masses::poisson(count as f64 * (here - before)),
            rest: Masses::poisson(count as f64 * (1.0 - here)),
        };
        Self { count, points: points.iter().zip([0.0].iter().chain(points)).map(point).collect() }
    }

    /// The least tail probability along a path.
    pub(super) fn least_tail(&self, path: &[usize]) -> f64 {
        self.points
            .iter()
            .zip(path)
            .map(|(point, &count)| point.tails.at(count))
            .fold(1.0, f64::min)
    }

    /// The counts at each point whose tail probability is above `tail`.
    pub(super) fn limits(&self, tail: f64) -> impl Iterator<Item = Range<usize>> {
        self.points.iter().map(move |Point { tails, .. }| {
            let start = tails.values.iter().take_while(|&&own| own <= tail).count();
            let length = tails.values[start..].iter().take_while(|&&own| own > tail).count();
            tails.first + start..tails.first + start + length
        })
    }

    /// The probability that a path has a tail probability of at most `tail` somewhere.
    ///
    /// It adds up the paths as they first leave the limits. One less the probability of staying
    /// would lose the digits of a small result.
    pub(super) fn chance_of_tail(&self, tail: f64) -> f64 {
        if tail == 0.0 {
            return 0.0;
        }
        let (mut inside, mut left) = (Masses { first: 0, values: vec![1.0] }, 0.0);
        for (point, limits) in self.points.iter().zip(self.limits(tail)) {
            let reached = inside.plus(&point.rise);
            for (count, mass) in (reached.first..=self.count).zip(&reached.values) {
                if !limits.contains(&count) {
                    left += mass * point.rest.at(self.count - count);
                }
            }
            inside =
                Masses { first: limits.start, values: limits.map(|k| reached.at(k)).collect() };
        }
        left / self.points[0].rest.at(self.count)
    }
}
