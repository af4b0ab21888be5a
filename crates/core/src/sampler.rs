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

    /// Draws from `target`, and does as `judge` asks until it is content.
    ///
    /// A setting that the user chose is never changed, and a request that a method cannot meet ends
    /// the run. The default asks nothing of the judge.
    ///
    /// # Errors
    ///
    /// As [`Sampler::sample_with_progress`].
    fn sample_until(
        &self,
        target: &dyn Target,
        progress: &dyn Progress,
        _judge: &dyn Judge,
    ) -> Result<Trace, SampleError> {
        self.sample_with_progress(target, progress)
    }

    /// Draws from `target` under these controls: with a checkpoint, a time limit, and so on.
    ///
    /// Markov chains that are stopped return their draws so far, marked as
    /// [partial](crate::Run::partial). The default stops with an error, and refuses a checkpoint or
    /// a group.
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

    fn sample_until(
        &self,
        target: &dyn Target,
        progress: &dyn Progress,
        judge: &dyn Judge,
    ) -> Result<Trace, SampleError> {
        (**self).sample_until(target, progress, judge)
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

/// Decides whether the draws so far are good enough.
pub trait Judge: Sync {
    /// What to do next, given the whole trace as it would be returned now, and what may still
    /// change. [`Request::Stop`] returns that trace.
    fn review(&self, trace: &Trace, freedom: Freedom) -> Request;

    /// The most gradients for the whole run. The cost of a higher acceptance is hard to foresee, so
    /// a sampler may give up that request when it nears this, and return the draws that it had.
    fn budget(&self) -> u64 {
        u64::MAX
    }

    /// Hears that the last request was given up.
    fn hear_of_refusal(&self) {}

    /// What it remembers of its reviews, for a checkpoint.
    fn save(&self) -> Vec<u8> {
        Vec::new()
    }

    /// Takes up what was [saved](Judge::save), and says whether it could.
    fn restore(&self, _saved: &[u8]) -> bool {
        true
    }
}

/// The settings that the user left open, and that the method can change.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Freedom {
    /// Whether the chains may grow longer.
    pub draws: bool,
    /// The acceptance that the steps are now tuned for, if it may be raised.
    pub target_accept: Option<f64>,
}

/// What a [`Judge`] asks of a sampler.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Request {
    /// Return the draws.
    Stop,
    /// Go on until each chain has this many draws.
    Draws(usize),
    /// Discard the draws, tune again for this acceptance, and make the first number of draws anew.
    TargetAccept(f64),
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
