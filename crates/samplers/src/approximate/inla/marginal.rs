//! The posterior of the hyperparameters, with the field integrated out by Laplace's method.

use super::super::curvature::Axes;
use super::super::peak::{Care, Peak, Spot, climb_along};
use crate::probe::Probe;

/// A position's coordinates, in two sets.
pub(super) struct Split {
    /// Those of the Gaussian blocks.
    pub field: Vec<usize>,
    /// The others.
    pub hyper: Vec<usize>,
}

/// Where a search for the field's mode begins: its mode and axes for other hyperparameters.
#[derive(Clone)]
pub(super) struct Guess {
    pub field: Vec<f64>,
    pub axes: Axes,
}

impl Guess {
    pub(super) fn of(peak: Peak) -> Self {
        let axes = peak.axes.unwrap_or_else(|| Axes::near(&peak.spot.position));
        Self { field: peak.spot.position, axes }
    }
}

impl Split {
    /// The hyperparameters of a position, and a guess from its field.
    pub(super) fn part(&self, position: &[f64]) -> (Vec<f64>, Guess) {
        let gather =
            |coordinates: &[usize]| coordinates.iter().map(|&at| position[at]).collect::<Vec<_>>();
        let field = gather(&self.field);
        (gather(&self.hyper), Guess { axes: Axes::near(&field), field })
    }

    pub(super) fn join(&self, hyper: &[f64], field: &[f64]) -> Vec<f64> {
        let mut position = vec![0.0; hyper.len() + field.len()];
        let pairs = self.hyper.iter().zip(hyper).chain(self.field.iter().zip(field));
        pairs.for_each(|(&at, &x)| position[at] = x);
        position
    }

    /// The field's mode given the hyperparameters. Its mass is their marginal density.
    pub(super) fn conditional(
        &self,
        probe: &mut Probe<'_>,
        hyper: &[f64],
        guess: &Guess,
    ) -> Option<Peak> {
        let mut position = self.join(hyper, &guess.field);
        let mut slopes = position.clone();
        let surface = &mut |field: &[f64], gradient: &mut [f64]| {
            self.field.iter().zip(field).for_each(|(&at, &x)| position[at] = x);
            let value = probe.gradient(&position, &mut slopes);
            self.field.iter().zip(gradient).for_each(|(&at, slope)| *slope = slopes[at]);
            value
        };
        let start = Spot::at(surface, guess.field.clone())?;
        let near = climb_along(surface, &start, &guess.axes, 1e-5, 20 + self.field.len());
        Some(Peak::refine(surface, near, guess.axes.clone(), Care::Rough))
    }
}

/// The log marginal density as a function to climb. Each search begins at the best point so far.
pub(super) struct Marginal<'a, 'p> {
    pub split: &'a Split,
    pub probe: Probe<'p>,
    pub guess: Guess,
    pub highest: f64,
}

impl Marginal<'_, '_> {
    /// −∞ where the field has no regular mode.
    pub(super) fn value(&mut self, hyper: &[f64]) -> f64 {
        let peak = self.split.conditional(&mut self.probe, hyper, &self.guess);
        let Some(peak) = peak.filter(|peak| peak.is_regular) else { return f64::NEG_INFINITY };
        let value = peak.log_mass();
        if value > self.highest {
            (self.highest, self.guess) = (value, Guess::of(peak));
        }
        value
    }

    /// The gradient is by central differences, since the exact one needs third derivatives.
    pub(super) fn gradient(&mut self, hyper: &[f64], gradient: &mut [f64]) -> f64 {
        let value = self.value(hyper);
        for (at, slope) in gradient.iter_mut().enumerate().filter(|_| value.is_finite()) {
            let step = 1e-3 * (0.1 * hyper[at].abs()).max(1.0);
            let [behind, ahead] = [-step, step].map(|step| {
                let mut moved = hyper.to_vec();
                moved[at] += step;
                self.value(&moved)
            });
            *slope = (ahead - behind) / (2.0 * step);
        }
        value
    }
}
