//! The methods that a model gains.

use std::path::Path;

use flujo_core::{Data, SampleError, Sampler, Seed};
use flujo_io::Archive;
use flujo_model::Model;

use crate::error::Result;
use crate::saved::load::join;
use crate::study::recover;
use crate::{Calibrate, Fit, Fitting, PredictiveCheck, Recovery};

/// What this crate adds to a [`Model`]: every way to get a [`Fit`] of it, and checks before one.
pub trait FitModel {
    /// Draws from the posterior with this sampler.
    ///
    /// Unless the number of draws is set, chains go on until every R-hat is at most 1.01 and every
    /// bulk and tail ESS at least 400 (100 a chain, if that is more). Unless the target acceptance
    /// is set, it is raised while that cures divergences. A further round begins only if it should
    /// keep the gradients within ten times those of the first, or within a million. What remains
    /// wrong is in the [diagnosis](Fit::diagnosis).
    ///
    /// An approximation that the draws show to be too coarse is made finer and the model is fitted
    /// again, so [`Fit::model`] may differ from this one.
    ///
    /// # Errors
    ///
    /// If a setting is invalid, no start is found, or the sampler breaks down.
    fn fit(&self, sampler: impl Sampler) -> Result<Fit, SampleError>;

    /// Starts a request for a [fit](FitModel::fit) with a checkpoint, a time limit, a way to cancel
    /// it, or only some of its variables.
    fn fitting<'f>(&'f self, sampler: impl Sampler + 'f) -> Fitting<'f>;

    /// Simulates outcomes with the parameters at `truth`, fits them, and compares. Parameters that
    /// `truth` leaves out are drawn from their priors. `seed` fixes the data and the fit.
    ///
    /// # Errors
    ///
    /// If the outcomes cannot be simulated from these values, or the fit fails.
    fn recover(&self, truth: Data, sampler: impl Sampler, seed: u64) -> Result<Recovery>;

    /// Starts a request for simulation-based calibration, which tests a sampler on this model.
    fn calibration(&self) -> Calibrate<'_>;

    /// Reads a [saved](Fit::save) fit of this model, which then does all that it did before.
    ///
    /// The model is checked against the file: its data, its shapes, and each of its statements at
    /// three of the draws. An approximation takes the resolution that the fit ended with. Refits,
    /// as in [`Fit::loo`], are by the default [`Nuts`](flujo_samplers::Nuts), whichever method made
    /// the draws.
    ///
    /// # Errors
    ///
    /// If the file cannot be read or is not as flujo saved it, or if the model or its data differ.
    fn load(&self, path: impl AsRef<Path>) -> Result<Fit>;

    /// An observed variable beside 1000 replicates from the prior.
    ///
    /// # Errors
    ///
    /// As [`Fit::predictive_check`], or if the prior cannot be drawn from.
    fn prior_check(&self, outcome: &str, seed: u64) -> Result<PredictiveCheck>;
}

impl FitModel for Model {
    fn fit(&self, sampler: impl Sampler) -> Result<Fit, SampleError> {
        self.fitting(sampler).run()
    }

    fn fitting<'f>(&'f self, sampler: impl Sampler + 'f) -> Fitting<'f> {
        Fitting::new(self, Box::new(sampler))
    }

    fn recover(&self, truth: Data, sampler: impl Sampler, seed: u64) -> Result<Recovery> {
        recover(self, truth, &sampler, Seed(seed))
    }

    fn calibration(&self) -> Calibrate<'_> {
        Calibrate::new(self)
    }

    fn load(&self, path: impl AsRef<Path>) -> Result<Fit> {
        join(self, &Archive::read(&[path.as_ref()], &[])?, path.as_ref())
    }

    fn prior_check(&self, outcome: &str, seed: u64) -> Result<PredictiveCheck> {
        PredictiveCheck::of_prior(self, outcome, Seed(seed))
    }
}
