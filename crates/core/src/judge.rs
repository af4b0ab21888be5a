//! Who decides whether a run has drawn enough.

use crate::Trace;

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
