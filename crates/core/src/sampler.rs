//! What every inference method offers.

use crate::{Controls, Progress, Seed, Silent, Stop, Target, Trace, UnknownName, ValueError};

/// A method that draws from any [`Target`].
pub trait Sampler: Sync {
    /// Draws from `target`, and reports to `progress` on the way.
    ///
    /// # Errors
    ///
    /// If a setting is invalid, no start is found, or the method breaks down.
    fn sample_with_progress(
        &self,
        target: &dyn Target,
        progress: &dyn Progress,
    ) -> Result<Trace, SampleError>;

    /// Draws from `target` under these controls: with a checkpoint, a time limit, and so on.
    ///
    /// Markov chains do as a [judge](Controls::judge) asks until it is content. A setting that the
    /// user chose is never changed, and a request that cannot be met ends the run. If they are
    /// stopped they return their draws so far, marked as [partial](crate::Run::partial).
    ///
    /// The default hears no judge, stops with an error, and refuses a checkpoint or a group.
    ///
    /// # Errors
    ///
    /// As [`Sampler::sample_with_progress`]; if the run stops before it has draws; or if the
    /// checkpoint is another run's or cannot be written.
    fn sample_with(
        &self,
        target: &dyn Target,
        controls: &Controls<'_>,
    ) -> Result<Trace, SampleError> {
        controls.run_whole(self, target)
    }

    /// A copy with this seed, for further fits of the same kind: the refits of cross-validation,
    /// and the simulations of a calibration. Those are refused for a method that gives none.
    fn reseeded(&self, _seed: Seed) -> Option<Box<dyn Sampler + Send>> {
        None
    }

    /// Draws from `target` silently.
    ///
    /// # Errors
    ///
    /// As [`Sampler::sample_with_progress`].
    fn sample(&self, target: &dyn Target) -> Result<Trace, SampleError> {
        self.sample_with_progress(target, &Silent)
    }
}

impl<S: Sampler + ?Sized> Sampler for &S {
    fn sample_with_progress(
        &self,
        target: &dyn Target,
        progress: &dyn Progress,
    ) -> Result<Trace, SampleError> {
        (**self).sample_with_progress(target, progress)
    }

    fn sample_with(
        &self,
        target: &dyn Target,
        controls: &Controls<'_>,
    ) -> Result<Trace, SampleError> {
        (**self).sample_with(target, controls)
    }

    fn reseeded(&self, seed: Seed) -> Option<Box<dyn Sampler + Send>> {
        (**self).reseeded(seed)
    }
}

/// Why a sampler returned no draws.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "the messages explain the fields")]
pub enum SampleError {
    /// A setting is out of range.
    #[error("the setting `{setting}` is {value}, but it must be {expected}")]
    Setting { setting: &'static str, value: String, expected: String },
    /// The user's start is not a point of the parameter space.
    #[error("the start cannot be used: {0}")]
    Start(#[from] ValueError),
    /// No start had a finite log density and gradient.
    #[error(
        "no start with a finite log density and gradient was found in {tries} tries: {reason}; \
         correct the model, or give a start that it allows"
    )]
    NoStart { tries: usize, reason: String },
    /// The method cannot go on with this target.
    #[error("sampling failed: {reason}")]
    Failed { reason: String },
    /// A variable that was to be kept does not exist.
    #[error("`keep` cannot be met: {0}")]
    Keep(UnknownName),
    /// The run was stopped in warm-up, or before a method that draws at its end had got there.
    #[error("the run is partial: it {stop} before it had any draws; {way_out}")]
    Stopped { stop: Stop, way_out: String },
    /// The checkpoint is another run's, in use or damaged, or the method cannot keep one.
    #[error("the checkpoint cannot be used: {reason}")]
    Checkpoint { reason: String },
    /// The checkpoint cannot be written or read, as on a full disk.
    #[error("{reason}")]
    Storage { reason: String },
    /// The draws do not fit in memory. Both sizes are in bytes.
    #[error(
        "{chains} chains of {draws} draws need {}, but the limit on memory for draws is {}; \
         {way_out}",
        crate::memory::size(*needed),
        crate::memory::size(*limit)
    )]
    Memory { chains: usize, draws: usize, needed: f64, limit: f64, way_out: String },
}
