//! The densities that lead from one that is easy to draw from to the posterior.

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use flujo_core::{Data, Evaluator, Layout, Parts, PriorDraws, Stream, Target, ValueError};

use super::mixture::Mixture;
use super::reference::Reference;
use crate::space::Space;

/// A prior is given up if more than [`MOST_LOST`] of this many draws have no position.
const TRIAL_DRAWS: usize = 400;
const MOST_LOST: usize = 2;

/// Where tempering begins.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Source {
    Prior,
    /// A normalised density over positions, with heavy tails: a fixed one, or one that was fitted.
    Reference,
}

impl Source {
    /// The prior, if the target can draw from it and tell it from the likelihood.
    pub(super) fn of(target: &dyn Target, stream: &mut Stream) -> Self {
        let Some(mut prior) = target.prior() else { return Self::Reference };
        let mut position = vec![0.0; target.layout().dimension()];
        let lost = (0..TRIAL_DRAWS).filter(|_| {
            prior.draw(stream, &mut position);
            !position.iter().all(|coordinate| coordinate.is_finite())
        });
        if lost.count() > MOST_LOST {
            return Self::Reference;
        }
        let (mut evaluator, mut gradient) = (target.evaluator(), position.clone());
        let has_parts = evaluator.parts(&position).is_some()
            && (!target.has_gradient()
                || evaluator.weighted_gradient(&position, weights(1.0), &mut gradient).is_some());
        if has_parts { Self::Prior } else { Self::Reference }
    }
}

fn weights(beta: f64) -> Parts {
    Parts { prior: 1.0, likelihood: beta, jacobian: 1.0 }
}

/// The log posterior density in two terms.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Split {
    /// The log density of the source.
    pub base: f64,
    /// The rest: the log likelihood, if the source is the prior.
    pub excess: f64,
}

impl Split {
    /// The tempered log density, for a positive `beta`.
    pub(super) fn at(self, beta: f64) -> f64 {
        if self.base == f64::NEG_INFINITY { self.base } else { self.base + beta * self.excess }
    }
}

/// The target with its excess multiplied by β, for one run.
///
/// The steps that move a particle see only a log density, so the terms of the latest one are kept
/// here. That saves evaluating each particle again to weigh it.
pub(super) struct Path<'t> {
    pub target: &'t dyn Target,
    pub space: &'t Space<'t>,
    source: Source,
    fitted: Option<&'t Mixture>,
    beta: AtomicU64,
    wants_gradient: AtomicBool,
    latest: [AtomicU64; 2],
}

impl<'t> Path<'t> {
    /// A `fitted` density of the continuous coordinates takes the place of the `source`.
    pub(super) fn new(
        target: &'t dyn Target,
        space: &'t Space<'t>,
        source: Source,
        fitted: Option<&'t Mixture>,
    ) -> Self {
        let source = if fitted.is_some() { Source::Reference } else { source };
        let (beta, wants_gradient) = (1_f64.to_bits().into(), false.into());
        Self { target, space, source, fitted, beta, wants_gradient, latest: Default::default() }
    }

    pub(super) fn beta(&self) -> f64 {
        f64::from_bits(self.beta.load(Relaxed))
    }

    pub(super) fn set_beta(&self, beta: f64) {
        self.beta.store(beta.to_bits(), Relaxed);
    }

    /// Whether evaluations write the gradient, or zeros.
    pub(super) fn want_gradient(&self, is_wanted: bool) {
        self.wants_gradient.store(is_wanted, Relaxed);
    }

    /// The terms at the position that was last evaluated.
    pub(super) fn latest(&self) -> Split {
        let [base, excess] = self.latest.each_ref().map(|bits| f64::from_bits(bits.load(Relaxed)));
        Split { base, excess }
    }

    /// Draws from the source.
    pub(super) fn draws(&self) -> Box<dyn PriorDraws + '_> {
        let prior = (self.source == Source::Prior).then(|| self.target.prior());
        prior.flatten().unwrap_or_else(|| Box::new(Reference::new(self.space, self.fitted)))
    }

    fn note(&self, split: Split) -> f64 {
        self.latest[0].store(split.base.to_bits(), Relaxed);
        self.latest[1].store(split.excess.to_bits(), Relaxed);
        split.at(self.beta())
    }

    fn note_parts(&self, parts: Option<Parts>) -> f64 {
        let split = |it: Parts| Split { base: it.prior + it.jacobian, excess: it.likelihood };
        self.note(parts.map_or(Split { base: f64::NAN, excess: f64::NAN }, split))
    }

    fn note_whole(&self, base: f64, log_density: f64) -> f64 {
        self.note(Split { base, excess: log_density - base })
    }
}

impl Target for Path<'_> {
    fn layout(&self) -> &Layout {
        self.target.layout()
    }

    fn evaluator(&self) -> Box<dyn Evaluator + '_> {
        Box::new(Tempered {
            path: self,
            inner: self.target.evaluator(),
            reference: Reference::new(self.space, self.fitted),
        })
    }

    fn place(&self, values: &Data, position: &mut [f64]) -> Result<(), ValueError> {
        self.target.place(values, position)
    }

    fn has_gradient(&self) -> bool {
        self.target.has_gradient()
    }
}

struct Tempered<'p> {
    path: &'p Path<'p>,
    inner: Box<dyn Evaluator + 'p>,
    reference: Reference<'p>,
}

impl Evaluator for Tempered<'_> {
    fn log_density(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        let (path, beta) = (self.path, self.path.beta());
        if !path.wants_gradient.load(Relaxed) {
            let log_density = self.log_density_only(position, gradient);
            gradient.fill(0.0);
            return log_density;
        }
        if path.source == Source::Prior {
            return path.note_parts(self.inner.weighted_gradient(
                position,
                weights(beta),
                gradient,
            ));
        }
        let log_density = self.inner.log_density(position, gradient);
        let base = self.reference.log_density(position, true);
        for (&at, slope) in path.space.continuous.iter().zip(&self.reference.gradient) {
            gradient[at] = beta * gradient[at] + (1.0 - beta) * slope;
        }
        path.note_whole(base, log_density)
    }

    fn log_density_only(&mut self, position: &[f64], scratch: &mut [f64]) -> f64 {
        match self.path.source {
            Source::Prior => self.path.note_parts(self.inner.parts(position)),
            Source::Reference => {
                let base = self.reference.log_density(position, false);
                self.path.note_whole(base, self.inner.log_density_only(position, scratch))
            }
        }
    }

    fn values(&mut self, position: &[f64], stream: &mut Stream, values: &mut [f64]) {
        self.inner.values(position, stream, values);
    }
}
