//! Where a run is kept as it proceeds.

use std::ops::Range;

use crate::{Run, SampleError, Seed, Variable};

/// Storage for the chains and draws of one run.
///
/// Draws come in *rounds*: each warm-up begins a new one. A draw is a *row* of numbers, the
/// elements of the [variables](Manifest::variables) and then the statistics.
///
/// A [commit](Store::commit) must be all or nothing, whenever the process is killed.
#[allow(clippy::missing_errors_doc, reason = "any method fails if the medium does")]
pub trait Store: Send + Sync {
    /// What the run is kept for.
    fn purpose(&self) -> Keeping {
        Keeping::Checkpoint
    }

    /// Claims the store. Returns the run that it holds, with the latest snapshot that is whole.
    fn open(&self) -> Result<Option<(Manifest, Option<Snapshot>)>, SampleError>;

    /// What [opening](Store::open) passed over as torn or damaged, if anything.
    fn damage(&self) -> Option<String> {
        None
    }

    /// Begins a run, in place of any other.
    fn begin(&self, manifest: &Manifest) -> Result<(), SampleError>;

    /// Writes a chain's rows from its draw `first` on, in place of any that were there. Different
    /// chains may write at once.
    fn append(
        &self,
        round: usize,
        chain: usize,
        first: usize,
        rows: &[f64],
    ) -> Result<(), SampleError>;

    /// Makes this the snapshot to resume from. `is_milestone` says that no other may follow soon,
    /// or that the earlier ones are about to lose their draws.
    fn commit(&self, snapshot: &Snapshot, is_milestone: bool) -> Result<(), SampleError>;

    /// Fills `values` with these rising ranges of columns, for each of a chain's rising `draws`.
    fn read(
        &self,
        round: usize,
        chain: usize,
        draws: &[usize],
        columns: &[Range<usize>],
        values: &mut [f64],
    ) -> Result<(), SampleError>;
}

/// What a [`Store`] keeps a run for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Keeping {
    /// To be resumed. Another run is refused.
    Checkpoint,
    /// To be resumed, but it follows from an earlier run, so another replaces it.
    Sequel,
    /// Only to hold draws that do not fit in memory.
    Scratch,
}

/// What a target is, in a form that can be stored.
pub trait Identify: Sync {
    /// The form that is stored.
    fn text(&self) -> String;

    /// How the target differs from the one with this text, if it does.
    fn difference(&self, stored: &str) -> Option<String>;
}

/// What is settled when a run begins.
#[derive(Clone, Debug, PartialEq)]
pub struct Manifest {
    /// The seed, whether given or drawn.
    pub seed: Seed,
    /// The variables that are recorded.
    pub variables: Vec<Variable>,
    /// The names of the statistics.
    pub statistics: Vec<String>,
    /// The settings that must be the same to resume, by name.
    pub settings: Vec<(String, String)>,
    /// The target's [identity](Identify::text), or nothing.
    pub identity: String,
    /// The log density at each chain's start.
    pub log_densities: Vec<f64>,
}

impl Manifest {
    /// The numbers in a row.
    pub fn width(&self) -> usize {
        self.variables.iter().map(Variable::size).sum::<usize>() + self.statistics.len()
    }
}

/// A run at one moment.
#[derive(Clone, Debug, PartialEq)]
pub struct Snapshot {
    /// The rounds that are still needed, each with its number of draws in each chain. The first is
    /// the one to show.
    pub rounds: Vec<(usize, Vec<usize>)>,
    /// The account of that round: its method, warm-up, counts, warnings, and whether it is partial.
    pub run: Run,
    /// What only the sampler can read.
    pub state: Vec<u8>,
}
