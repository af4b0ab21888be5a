//! One leg, with its pauses: to save, to stop, and to hear from other processes.

use std::time::{Duration, Instant};

use flujo_core::{Controls, SampleError, Stop};

use super::ledger::Stage;
use super::turns::{Lane, Turns};
use super::{Driver, GRACE, is_saved};

/// Pauses take at most one part in this many of the time.
const THRIFT: u32 = 40;
const SHORTEST_INTERVAL: Duration = Duration::from_millis(10);
const LONGEST_INTERVAL: Duration = Duration::from_secs(60);
/// Processes hear of each other's stops and failures only at a pause.
const LONGEST_SILENCE: Duration = Duration::from_secs(1);

/// When the chains next pause.
pub(super) struct Pace {
    began: Instant,
    due: Option<Instant>,
    cost: Duration,
}

impl Pace {
    pub(super) fn new(controls: &Controls<'_>) -> Self {
        let began = Instant::now();
        let interval = controls.interval.unwrap_or(SHORTEST_INTERVAL);
        let pauses = is_saved(controls) || controls.group.is_some();
        Self { began, due: began.checked_add(interval).filter(|_| pauses), cost: Duration::ZERO }
    }

    /// The time to the next pause, after one that had this `cost`, and for which the chains took
    /// `halting` to end their iterations.
    fn interval(&mut self, cost: Duration, halting: Duration, controls: &Controls<'_>) -> Duration {
        // One slow write says little of the next.
        self.cost = cost.min(4 * self.cost + Duration::from_millis(1));
        let longest = if controls.group.is_some() { LONGEST_SILENCE } else { LONGEST_INTERVAL };
        let share = (self.began.elapsed() / 30).clamp(SHORTEST_INTERVAL, longest);
        let interval = share.max(THRIFT * self.cost);
        // Iterations this slow may be abandoned at the deadline, with no last checkpoint.
        let deadline = controls.deadline.filter(|_| halting > GRACE);
        let left = deadline.map(|deadline| deadline.saturating_duration_since(Instant::now()));
        controls.interval.unwrap_or(left.map_or(interval, |left| interval.min(left / 2)))
    }
}

/// How this process's chains came to a pause.
struct Halt {
    paused: Instant,
    /// How long a thread waited for the others, on average.
    idle: Duration,
    /// Why an iteration was left half done, if one was.
    abandoned: Option<Stop>,
}

impl Driver<'_> {
    /// Takes every chain to the end of the leg, unless the run stops.
    pub(super) fn run_leg(&mut self) -> Result<Option<Stop>, SampleError> {
        self.tell_progress();
        let is_complete = |it: &Self| it.ledger.done.iter().all(|&done| done == it.ledger.steps());
        while !is_complete(self) {
            let began = Instant::now();
            let Halt { paused, idle, abandoned } = self.run_stretch()?;
            if abandoned.is_some() {
                return Ok(abandoned);
            }
            self.tell_progress();
            let due = self.pace.due.filter(|&due| paused >= due);
            let (stop, is_due) = self.team.poll(self.controls.stop(), due.is_some());
            if let Some(stop) = stop.filter(|_| !is_complete(self)) {
                return self.commit(Some(stop), true).map(|()| Some(stop));
            }
            if is_due {
                let halting = due.map_or(Duration::ZERO, |due| paused - due.max(began));
                let saving = Instant::now();
                self.commit(Some(Stop::Unfinished), false)?;
                // Ending an iteration is work, and only waiting for another's is a cost. That of
                // other processes cannot be seen from here.
                let idle = if self.team.is_spread() { halting / 2 } else { idle.min(halting) };
                let cost = saving.elapsed() + std::mem::take(&mut self.team.busy) + idle;
                let interval = self.team.longest(self.pace.interval(cost, halting, self.controls));
                self.pace.due = Instant::now().checked_add(interval);
            }
        }
        Ok(None)
    }

    /// Advances this process's chains until the next pause, and hears how the others' did.
    fn run_stretch(&mut self) -> Result<Halt, SampleError> {
        let Self { controls, team, chains, ledger, record, .. } = self;
        let record = record.as_mut().filter(|_| ledger.stage == Stage::Drawing);
        let width = record.as_ref().map_or(0, |record| record.width());
        let mut recorders = record.map(|record| record.recorders().into_iter());
        let wants_rows = controls.store.is_some() || team.is_spread();
        let lane = |(chain, runner)| {
            let done: usize = ledger.done[chain];
            let mut recorder = recorders.as_mut().and_then(Iterator::next);
            if let Some(recorder) = &mut recorder {
                (recorder.draw, recorder.rows) = (done, wants_rows.then(Vec::new));
            }
            Lane { chain, runner, recorder, done, failure: None, abandoned: None }
        };
        let mut lanes: Vec<_> = chains.runners().into_iter().enumerate().map(lane).collect();
        let store = controls.store.as_deref().map(|store| (store, ledger.round));
        let (length, steps) = (ledger.length, ledger.steps());
        let own_store = store.filter(|_| !team.is_spread());
        let turns = Turns { controls, length, steps, pause: self.pace.due, store: own_store };
        let idle = turns.take(lanes.iter_mut().filter(|lane| team.owns(lane.chain)).collect());
        let paused = Instant::now();
        let advance =
            |lane: &Lane<'_, '_>| lane.done.min(length) - ledger.done[lane.chain].min(length);
        self.told[1] += lanes.iter().map(advance).sum::<usize>() as u64;

        team.agree(lanes.iter_mut().find_map(|lane| lane.failure.take()).map_or(Ok(()), Err))?;
        if team.is_spread() {
            team.exchange(&mut lanes, &ledger.done)?;
            let write = |lane: &Lane<'_, '_>| {
                let rows = lane.recorder.as_ref().and_then(|recorder| recorder.rows.as_deref());
                let (Some((store, round)), Some(rows @ [_, ..])) = (store, rows) else {
                    return Ok(());
                };
                store.append(round, lane.chain, lane.done - rows.len() / width, rows)
            };
            team.lead(|| lanes.iter().try_for_each(write))?;
        }
        ledger.done.iter_mut().zip(&lanes).for_each(|(done, lane)| *done = lane.done);
        Ok(Halt { paused, idle, abandoned: lanes.iter().find_map(|lane| lane.abandoned) })
    }

    /// Announces what is newly foreseen, and what was done elsewhere or before a checkpoint.
    fn tell_progress(&mut self) {
        let (ledger, progress) = (&self.ledger, self.controls.progress);
        let coming = match ledger.stage {
            Stage::Warming => ledger.foreseen + self.job.settings.first_draws(),
            _ => ledger.length,
        };
        let total = (ledger.warmup + coming) as u64 * ledger.done.len() as u64;
        let [expected, done] = &mut self.told;
        if total > *expected {
            progress.expect(total - std::mem::replace(expected, total));
        }
        if ledger.iterations() > *done {
            progress.advance(ledger.iterations() - std::mem::replace(done, ledger.iterations()));
        }
    }
}
