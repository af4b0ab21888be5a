//! Where a run has got to.

use flujo_core::{Run, RunWarning};
use serde::{Deserialize, Serialize};

use crate::settings::Settings;

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub(super) enum Stage {
    #[default]
    Warming,
    Drawing,
    Finished,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Ledger {
    /// The draws that the user asked for.
    pub asked: Option<usize>,
    pub stage: Stage,
    /// The iterations of the present leg.
    pub length: usize,
    /// The steps of it that each chain has taken.
    pub done: Vec<usize>,
    /// The iterations of warm-up that are sure to come, from the start of this leg.
    pub foreseen: usize,
    /// The warm-ups before the present one.
    pub round: usize,
    /// Whether this round's first draws have shown its warm-up to be long enough.
    pub is_confirmed: bool,
    /// How many times in a row they have not.
    pub repeats: usize,
    /// Whether finding that out has moved a chain.
    pub is_disturbed: bool,
    pub requests: usize,
    /// The iterations of each chain that were discarded, before this leg.
    pub warmup: usize,
    /// The evaluations that gave NaN among the draws that are kept, before this leg.
    pub undefined: u64,
    /// Those among all evaluations before this leg.
    pub all_undefined: u64,
    /// The target acceptance that the judge last asked for.
    pub raised: Option<f64>,
    /// The draws to return if no better come: those before a higher acceptance, or the last.
    pub accepted: Option<Account>,
    /// The draws of round 0 that the fork needs.
    pub forked: usize,
}

impl Ledger {
    /// At the end of an empty leg.
    pub(super) fn new(settings: &Settings) -> Self {
        Self { asked: settings.draws, done: vec![1; settings.chains()], ..Self::default() }
    }

    /// The steps of the present leg.
    pub(super) fn steps(&self) -> usize {
        self.length + usize::from(self.stage == Stage::Warming)
    }

    /// The iterations of all chains so far.
    pub(super) fn iterations(&self) -> u64 {
        self.done.iter().map(|&done| (self.warmup + done.min(self.length)) as u64).sum()
    }

    /// The draws of each chain in the present round.
    pub(super) fn draws(&self) -> Vec<usize> {
        self.done.iter().map(|&done| if self.stage == Stage::Warming { 0 } else { done }).collect()
    }

    /// The rounds that a store must hold, beginning with the one to show.
    pub(super) fn rounds(&self) -> Vec<(usize, Vec<usize>)> {
        let even = |round, draws| (round, vec![draws; self.done.len()]);
        let accepted = self.accepted.as_ref().map(|it| even(it.round, it.draws));
        let present = (self.stage != Stage::Finished).then(|| (self.round, self.draws()));
        let mut rounds: Vec<_> = accepted.into_iter().chain(present).collect();
        if rounds.iter().all(|&(round, _)| round != 0) {
            rounds.push(even(0, self.forked));
        }
        rounds
    }
}

/// What a run said of a round's draws.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Account {
    pub round: usize,
    pub draws: usize,
    method: String,
    warmup: usize,
    undefined: u64,
    warnings: Vec<RunWarning>,
    omitted: Vec<String>,
}

impl Account {
    pub(super) fn new(round: usize, draws: usize, run: &Run) -> Self {
        let Run { method, warmup, undefined, warnings, omitted, .. } = run.clone();
        Self { round, draws, method, warmup, undefined, warnings, omitted }
    }

    pub(super) fn write(&self, run: &mut Run) {
        let Self { method, warmup, undefined, warnings, omitted, .. } = self.clone();
        (run.method, run.warmup, run.undefined) = (method, warmup, undefined);
        (run.warnings, run.omitted) = (warnings, omitted);
    }
}
