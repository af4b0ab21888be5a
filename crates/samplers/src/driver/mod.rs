//! The run of any Markov chain method: starts, warm-up, draws, and a judge's requests.
//!
//! A run is a series of *legs*, in which each chain advances alone: the windows of warm-up, and
//! then the draws. Between legs the chains *meet*. All that a run knows is plain data, and within a
//! leg it does not matter how far each chain has come. So a run may be saved or shared between any
//! two iterations, and the clock, which picks those moments, cannot change a draw.

mod checkpoint;
mod course;
mod ledger;
mod leg;
mod team;
mod turns;

use std::time::Duration;

use flujo_core::{
    Controls, Data, Interruptible, Keeping, Purpose, SampleError, Seed, Stream, Target, Trace,
};
use rayon::prelude::*;

use crate::density::Density;
use crate::record::{Record, Recorder, Room, Size};
use crate::settings::{Settings, check_parameters};
use crate::space::Space;
use crate::start::Search;
use ledger::Ledger;
use leg::Pace;
use team::Team;

/// How long a run that should stop waits for its iterations to end, before it abandons them.
const GRACE: Duration = Duration::from_millis(200);
/// The same where ending them allows a last checkpoint.
const GRACE_TO_SAVE: Duration = Duration::from_secs(1);

/// The settings of a Markov chain method.
pub(crate) trait Method: Sync {
    /// Checks its own settings against the target, and starts its chains by [`Job::start`].
    fn begin<'j>(&self, job: &mut Job<'j>) -> Result<Box<dyn Chains + 'j>, SampleError>;
}

/// One chain.
pub(crate) trait Runner: Send {
    /// Takes a step of the present window: an iteration, or after the last of those, its summing up.
    fn learn(&mut self, step: usize) -> Result<(), SampleError>;

    /// Makes one draw.
    fn draw(&mut self, recorder: &mut Recorder<'_>) -> Result<(), SampleError>;

    /// All that decides the chain's future.
    fn save(&self) -> Result<Vec<u8>, SampleError>;

    /// Takes up what a chain with the same index saved.
    fn restore(&mut self, saved: &[u8]) -> Option<()>;
}

/// A leg of warm-up.
pub(crate) struct Leg {
    pub length: usize,
    /// The iterations that warm-up is still sure to take, these included.
    pub foreseen: usize,
}

/// All the chains of one run.
pub(crate) trait Chains {
    /// The names of the statistics that are recorded with each draw.
    fn statistics(&self) -> Vec<&str>;

    /// The method's own settings by name, which a checkpoint must share.
    fn settings(&self) -> Vec<(&str, String)>;

    fn runners(&mut self) -> Vec<&mut dyn Runner>;

    /// Learns from the window that has ended, or else begins a warm-up from where the chains are.
    /// If it gives them no further window, they are frozen.
    fn meet(&mut self) -> Result<Option<Leg>, SampleError>;

    /// Whether the draws show that warm-up, already repeated this many times, ended too soon.
    fn was_premature(&mut self, _trace: &Trace, _repeats: usize) -> bool {
        false
    }

    /// The acceptance that warm-up tunes for, unless the user chose it or there is none.
    fn open_acceptance(&self) -> Option<f64>;

    /// Makes the next warm-up tune for another acceptance.
    fn aim_for(&mut self, acceptance: f64);

    /// Lets the chains make about this many more gradients in all, and then only idle.
    fn allow(&mut self, _gradients: u64) {}

    /// Whether a chain has used up its allowance, which makes its later draws worthless.
    fn is_spent(&self) -> bool {
        false
    }

    fn densities(&self) -> Vec<&Density<'_>>;

    /// Where each chain is now.
    fn log_densities(&self) -> Vec<f64>;

    /// Fills in the method and the warnings.
    fn describe(&self, trace: &mut Trace);

    /// What the chains know together, which changes only when they meet.
    fn save(&self) -> Option<Vec<u8>>;

    fn restore(&mut self, saved: &[u8]) -> bool;
}

/// What a run is given.
pub(crate) struct Job<'j> {
    pub settings: &'j Settings,
    pub search: &'j Search<'j>,
    room: Room<'j>,
    seed: Seed,
    starts: Vec<Data>,
}

impl Job<'_> {
    /// Makes each chain from its stream, if there is memory for `working` numbers in each beside
    /// the draws. `begin` also returns the values at the chain's start.
    pub(crate) fn start<C: Send>(
        &mut self,
        working: usize,
        begin: impl Fn(Stream) -> Result<(C, Data), SampleError> + Sync,
    ) -> Result<Vec<C>, SampleError> {
        let (chains, draws) = (self.settings.chains(), self.settings.first_draws());
        self.room.places(Size { chains, draws, working }, 0)?;
        let seed = self.seed;
        let begin = |index: usize| begin(seed.stream(Purpose::Chain, index as u64));
        // Collected whole, so that the error is the first chain's and not the fastest thread's.
        let begun: Vec<Result<_, SampleError>> = (0..chains).into_par_iter().map(begin).collect();
        let chains;
        (chains, self.starts) = begun.into_iter().collect::<Result<_, _>>()?;
        Ok(chains)
    }
}

struct Driver<'j> {
    job: Job<'j>,
    controls: &'j Controls<'j>,
    team: Team<'j>,
    chains: Box<dyn Chains + 'j>,
    ledger: Ledger,
    /// The draws of the present round.
    record: Option<Record<'j>>,
    /// Those of the [accepted](Ledger::accepted) round, unless they are only in the store.
    accepted: Option<Trace>,
    /// The run as it was when the number of draws last had decided nothing. Another number resumes
    /// from there.
    fork: Vec<u8>,
    pace: Pace,
    /// The iterations that `progress` has been told to expect, and that are done.
    told: [u64; 2],
}

/// Whether the run is to be saved, and not merely to keep its draws on disk.
fn is_saved(controls: &Controls<'_>) -> bool {
    controls.store.as_ref().is_some_and(|store| store.purpose() != Keeping::Scratch)
}

/// Runs a method until the judge, if there is one, is content or asks for what cannot be done.
pub(crate) fn run(
    method: &dyn Method,
    settings: &Settings,
    target: &dyn Target,
    controls: &Controls<'_>,
) -> Result<Trace, SampleError> {
    settings.check()?;
    check_parameters(target)?;
    let (layout, team) = (target.layout(), Team::new(controls.group));
    let grace = if is_saved(controls) { GRACE_TO_SAVE } else { GRACE };
    let target = &Interruptible::new(target, controls, grace);
    let space = &Space::new(layout)?;
    let search = &Search { target, space, given: &settings.start };
    let room = Room {
        layout,
        kept: controls.kept(layout)?,
        most_bytes: controls.memory,
        has_store: controls.store.is_some(),
        is_spread: team.is_spread(),
    };
    let drive = || {
        let mut found = None;
        let seed = Seed(team.lead(|| {
            found = controls.store.as_ref().map(|store| store.open()).transpose()?.flatten();
            let stored = found.as_ref().map(|(manifest, _)| manifest.seed);
            Ok(settings.seed.or(stored).unwrap_or_else(Seed::random).0)
        })?);
        let mut job = Job { settings, search, room, seed, starts: Vec::new() };
        let chains = Interruptible::catch(|| method.begin(&mut job));
        let chains =
            team.agree(chains.unwrap_or_else(|stop| Err(course::no_draws(stop, controls))))?;
        let (ledger, pace) = (Ledger::new(settings), Pace::new(controls));
        let (record, accepted, fork, told) = Default::default();
        let mut driver =
            Driver { job, controls, team, chains, ledger, record, accepted, fork, pace, told };
        driver.take_up(found)?;
        driver.run()
    };
    // Entering the pool once saves a hand-over between threads at every window. A group is called
    // only by the thread that brought it.
    if team.is_spread() { drive() } else { rayon::scope(|_| drive()) }
}
