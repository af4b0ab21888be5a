//! What every inference method offers.

use crate::{Progress, Silent, Target, Trace, ValueError};

/// A method that draws from any [`Target`].
pub trait Sampler {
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
}
