//! What these methods share: their settings, and a target whose evaluations are counted.

use std::sync::atomic::Ordering::Relaxed;

use flujo_core::{
    Data, PriorDraws, Progress, Purpose, SampleError, Seed, Stream, Target, Trace, statistic,
};
use rayon::prelude::*;

use crate::algebra::is_finite;
use crate::density::Density;
use crate::probe::{Probe, Tally};
use crate::record::{Record, check_room};
use crate::settings::{self, check_count, check_gradient, check_parameters, failed};
use crate::space::Space;
use crate::start::Search;

pub(super) const MOST_STARTS: usize = 4096;
/// This many starts about zero take turns with as many from the prior.
const NEAR_STARTS: usize = 4;

/// What the user chose.
#[derive(Clone, Debug)]
pub(super) struct Settings {
    pub shared: settings::Settings,
    pub starts: usize,
    pub corrects: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self { shared: settings::Settings::default(), starts: 8, corrects: true }
    }
}

/// Gives a type with a `settings` field and a method `run` the builders that every search has, a
/// public method `$name`, and an implementation of [`Sampler`](flujo_core::Sampler).
macro_rules! optimising_sampler {
    ($method:ty, $(#[$documentation:meta])* $name:ident -> $fit:ty) => {
        $crate::settings::builders!($method, settings.shared: seed, start);

        impl $method {
            /// The number of searches, from 1 to 4096. More find more modes. The default is 8.
            pub fn starts(mut self, starts: usize) -> Self {
                self.settings.starts = starts;
                self
            }

            $(#[$documentation])*
            pub fn $name(
                &self,
                target: &dyn flujo_core::Target,
            ) -> Result<$fit, flujo_core::SampleError> {
                rayon::scope(|_| self.run(target, &flujo_core::Silent))
            }
        }

        impl flujo_core::Sampler for $method {
            fn sample_with_progress(
                &self,
                target: &dyn flujo_core::Target,
                progress: &dyn flujo_core::Progress,
            ) -> Result<flujo_core::Trace, flujo_core::SampleError> {
                Ok(rayon::scope(|_| self.run(target, progress))?.trace)
            }

            $crate::settings::reseeded!();
        }
    };
}

/// [`optimising_sampler`], with the builders of a method that draws.
macro_rules! approximate_sampler {
    ($method:ty, $fit:ty) => {
        $crate::settings::builders!(
            $method,
            settings.shared: chains = "\"chains\" that the draws, which are in no order, are split into",
            draws = "The number of draws in each chain. The default is 1000."
        );

        impl $method {
            /// Whether the draws are corrected by importance resampling, as they are by default.
            /// If not, they are the approximation's own, with a warning if a mean or an sd is off
            /// by more than 0.2 sd. See [`ImportanceCheck`](crate::ImportanceCheck).
            pub fn correction(mut self, corrects: bool) -> Self {
                self.settings.corrects = corrects;
                self
            }
        }

        super::problem::optimising_sampler!(
            $method,
            /// Fits the approximation, and returns it together with its draws and their check.
            ///
            /// # Errors
            ///
            /// If a setting is invalid, no start is found, or the method does not suit the target.
            approximate -> $fit
        );
    };
}

pub(super) use {approximate_sampler, optimising_sampler};

/// What a stream is for, within a run.
#[derive(Clone, Copy)]
pub(super) enum Use {
    Start,
    Scout,
    Fit,
    Proposals,
    Resampling,
    Values,
}

/// One run on one target.
pub(super) struct Problem<'a> {
    pub target: &'a dyn Target,
    pub settings: &'a Settings,
    pub space: Space<'a>,
    pub progress: &'a dyn Progress,
    /// The method's name in messages.
    pub name: &'a str,
    seed: Seed,
    tally: Tally,
}

/// Where a search begins.
pub(super) struct Start {
    pub position: Vec<f64>,
    pub values: Data,
}

impl<'a> Problem<'a> {
    pub(super) fn new(
        name: &'a str,
        settings: &'a Settings,
        target: &'a dyn Target,
        progress: &'a dyn Progress,
    ) -> Result<Self, SampleError> {
        settings.shared.check()?;
        check_count("starts", settings.starts, 1, MOST_STARTS)?;
        check_parameters(target)?;
        check_gradient(target, name)?;
        let (space, seed) = (Space::new(target.layout())?, settings.shared.seed);
        let (seed, tally) = (seed.unwrap_or_else(Seed::random), Tally::default());
        Ok(Self { target, settings, space, progress, name, seed, tally })
    }

    /// Refuses a target that no Gaussian can stand for, and draws that do not fit in memory.
    pub(super) fn for_gaussians(self) -> Result<Self, SampleError> {
        let (name, layout) = (self.name, self.space.layout);
        if let Some(integer) = self.space.integers.first() {
            return Err(failed(format!(
                "{name} needs continuous parameters, but `{}` is a whole number that is not summed \
                 out; use `Nuts` or `Smc`",
                layout.coordinate_name(integer.coordinate)
            )));
        }
        if self.dimension() == 0 {
            return Err(failed(format!(
                "{name} needs a continuous parameter, and there is none; `Nuts` draws from this \
                 posterior exactly"
            )));
        }
        let (shared, width) = (&self.settings.shared, layout.value_count() + 6 * self.dimension());
        check_room(shared.chains(), shared.first_draws(), width + 16, 0)?;
        Ok(self)
    }

    pub(super) fn dimension(&self) -> usize {
        self.space.layout.dimension()
    }

    /// The number of draws in all.
    pub(super) fn draws(&self) -> usize {
        self.settings.shared.chains() * self.settings.shared.first_draws()
    }

    pub(super) fn stream(&self, purpose: Use, index: u64) -> Stream {
        self.seed.stream(Purpose::Approximation, (purpose as u64) << 56 | index)
    }

    pub(super) fn probe(&self) -> Probe<'_> {
        Probe::new(self.target, Some(&self.tally))
    }

    /// Starts with the `given` values. Of every eight, four lie about zero and four come from the
    /// prior, if there is one. Each second start mirrors the one before if it can, so that no
    /// coordinate starts on one side of zero, or of the prior's median, every time. The eighth is
    /// that median, where a prior may have a spike.
    pub(super) fn starts(
        &self,
        count: usize,
        given: &Data,
        purpose: Use,
    ) -> Result<Vec<Start>, SampleError> {
        let search = Search { target: self.target, space: &self.space, given };
        let (mut density, mut starts) = (Density::new(self.target), Vec::<Start>::new());
        let mut prior = (count > NEAR_STARTS).then(|| self.target.prior()).flatten();
        let (mut previous, mut median) = (Vec::<f64>::new(), None);
        for index in 0..count {
            let stream = &mut self.stream(purpose, index as u64);
            let mut point = search.find(&mut density, stream)?;
            let mut other = point.clone();
            let prior = prior.as_deref_mut().filter(|_| index / NEAR_STARTS % 2 == 1);
            let continuous = self.space.continuous.iter();
            match (prior, index % 2 == 1) {
                (None, false) => {}
                (None, true) => continuous.for_each(|&at| other.position[at] = -previous[at]),
                (Some(prior), false) => prior.draw(stream, &mut other.position),
                (Some(prior), true) => {
                    let median =
                        median.get_or_insert_with(|| medians(prior, self.dimension(), stream));
                    let reach = f64::from(index + 1 != 2 * NEAR_STARTS);
                    let mirrored = |at: usize| median[at] + reach * (median[at] - previous[at]);
                    continuous.for_each(|&at| other.position[at] = mirrored(at));
                }
            }
            previous = other.position.to_vec();
            if previous[..] != point.position[..]
                && is_finite(&previous)
                && self.target.place(given, &mut other.position).is_ok()
            {
                density.evaluate(&mut other);
                if other.is_finite() && other.log_density > 100.0 * point.log_density.min(-100.0) {
                    point = other;
                }
            }
            let values = search.values(&mut density, &point, stream);
            starts.push(Start { position: point.position.to_vec(), values });
        }
        self.tally.evaluations.fetch_add(density.gradients, Relaxed);
        self.tally.undefined.fetch_add(density.undefined, Relaxed);
        Ok(starts)
    }

    /// The values at positions, each given with its log density, and the account of the run so far.
    pub(super) fn trace(
        &self,
        chains: usize,
        points: &[(&[f64], f64)],
    ) -> Result<Trace, SampleError> {
        let draws = points.len() / chains;
        let mut record =
            Record::new(self.space.layout, &[statistic::LOG_DENSITY], chains, draws, 0)?;
        let parts = record.recorders().into_par_iter().zip(points.par_chunks(draws));
        parts.enumerate().for_each(|(chain, (mut recorder, points))| {
            let (mut evaluator, mut stream) =
                (self.target.evaluator(), self.stream(Use::Values, chain as u64));
            for &(position, log_density) in points {
                recorder.write(&mut *evaluator, position, &mut stream, &[log_density]);
            }
        });
        let mut trace = record.into_trace()?;
        trace.run.seed = Some(self.seed);
        trace.run.gradients = self.tally.evaluations.load(Relaxed);
        trace.run.undefined = self.tally.undefined.load(Relaxed);
        Ok(trace)
    }
}

/// Roughly the median of each coordinate under the prior.
fn medians(prior: &mut dyn PriorDraws, dimension: usize, stream: &mut Stream) -> Vec<f64> {
    let draws: [Vec<f64>; 31] = std::array::from_fn(|_| {
        let mut position = vec![0.0; dimension];
        prior.draw(stream, &mut position);
        position
    });
    let median = |at: usize| {
        let mut values = draws.each_ref().map(|position| position[at]);
        *values.select_nth_unstable_by(draws.len() / 2, f64::total_cmp).1
    };
    (0..dimension).map(median).collect()
}
