//! A normalised density over positions, for a target whose prior will not serve.

use std::f64::consts::{LN_2, PI};

use flujo_core::{PriorDraws, Stream};
use rand::RngExt;
use rand_distr::{Open01, StudentT};

use super::mixture::Mixture;
use crate::space::{Integer, Space};

/// Unless it was fitted, the density of a continuous coordinate is Student's t with 3 degrees of freedom and
/// this scale.
const SCALE: f64 = 4.0;
/// That of a whole number with an open side is m / ((k + m)(k + m + 1)) at the distance k from its
/// bound, for this median m.
const MEDIAN: f64 = 16.0;

pub(super) struct Reference<'s> {
    space: &'s Space<'s>,
    fitted: Option<&'s Mixture>,
    /// In the continuous coordinates, like the working memory.
    pub gradient: Vec<f64>,
    part: Vec<f64>,
    work: Vec<f64>,
}

impl<'s> Reference<'s> {
    pub(super) fn new(space: &'s Space<'s>, fitted: Option<&'s Mixture>) -> Self {
        let zeros = || vec![0.0; space.continuous.len()];
        Self { space, fitted, gradient: zeros(), part: zeros(), work: zeros() }
    }

    pub(super) fn log_density(&mut self, position: &[f64], with_gradient: bool) -> f64 {
        let Self { space, fitted, gradient, part, work } = self;
        part.iter_mut().zip(&space.continuous).for_each(|(value, &at)| *value = position[at]);
        let fixed = |(x, slope): (&f64, &mut f64)| {
            let spread = 3.0 * SCALE * SCALE + x * x;
            *slope = -4.0 * x / spread;
            (6.0 * 3_f64.sqrt() * SCALE.powi(3) / PI).ln() - 2.0 * spread.ln()
        };
        let continuous = match fitted {
            Some(mixture) if with_gradient => mixture.gradient(part, work, gradient),
            Some(mixture) => mixture.log_density(part, work),
            None => part.iter().zip(gradient).map(fixed).sum(),
        };
        let whole = |range: &Integer| {
            let value = position[range.coordinate];
            let tail =
                |distance: f64| (MEDIAN / (distance + MEDIAN) / (distance + MEDIAN + 1.0)).ln();
            match range.has_bounds() {
                [true, true] => -range.count().ln(),
                [true, false] => tail(value - range.lower),
                [false, true] => tail(range.upper - value),
                [false, false] => tail(value.max(-1.0 - value)) - LN_2,
            }
        };
        continuous + space.integers.iter().map(whole).sum::<f64>()
    }
}

impl PriorDraws for Reference<'_> {
    fn draw(&mut self, stream: &mut Stream, position: &mut [f64]) {
        let student = StudentT::new(3.0).expect("3 is positive");
        match self.fitted {
            Some(mixture) => mixture.draw(stream, &mut self.work, &mut self.part),
            None => self.part.fill_with(|| SCALE * stream.sample(student)),
        }
        self.space.continuous.iter().zip(&self.part).for_each(|(&at, &value)| position[at] = value);
        for range in &self.space.integers {
            let uniform: f64 = stream.sample(Open01);
            let distance = (MEDIAN / uniform - MEDIAN).floor();
            let value = match range.has_bounds() {
                [true, true] => range.lower + (uniform * range.count()).floor(),
                [true, false] => range.lower + distance,
                [false, true] => range.upper - distance,
                [false, false] if stream.random() => distance,
                [false, false] => -1.0 - distance,
            };
            position[range.coordinate] = value.clamp(range.lower, range.upper);
        }
    }
}
