//! Saving a run to its store, and taking it up again.

use flujo_core::{Column, Fingerprint, Keeping, Manifest, SampleError, Snapshot, Stop, Variable};

use super::ledger::{Ledger, Stage};
use super::{Driver, is_saved};
use crate::record::Record;
use crate::saved::{STATE_VERSION, decode, encode, pack, unpack};

/// Draws are read back this many numbers at a time.
const BLOCK: usize = 1 << 18;
/// Log densities that differ by less than this share come from one model on two processors.
const TOLERANCE: f64 = 1e-10;

fn refused(reason: impl Into<String>) -> SampleError {
    SampleError::Checkpoint { reason: reason.into() }
}

impl<'j> Driver<'j> {
    /// Goes on from what the first process found in the store, or begins.
    pub(super) fn take_up(
        &mut self,
        found: Option<(Manifest, Option<Snapshot>)>,
    ) -> Result<(), SampleError> {
        let (controls, first_draws) = (self.controls, self.job.settings.first_draws());
        if self.team.is_spread() {
            let ours = (self.settings(), self.ledger.asked, self.chains.log_densities());
            self.team.check_alike((ours, is_saved(controls), &self.job.room.kept))?;
        }
        if self.team.is_spread() || is_saved(controls) {
            // A step that cannot be saved is refused before any work.
            self.chains.runners()[0].save()?;
        }
        let state = self.team.lead(|| {
            let Some(store) = &controls.store else { return Ok(None) };
            let (manifest, damage) = (self.manifest(), store.damage());
            let state = match found.map(|(old, snapshot)| self.resumable(&old, &manifest, snapshot))
            {
                Some(Err(error)) if store.purpose() == Keeping::Checkpoint => return Err(error),
                Some(Ok(state)) => state,
                _ => store.begin(&manifest).map(|()| None)?,
            };
            if let Some(damage) = damage {
                let outcome = match state {
                    Some(_) => "goes on from the latest state that is whole",
                    None => "begins again",
                };
                controls
                    .progress
                    .mishap(&format!("{damage}, so the run {outcome}; no draw changes"));
            }
            Ok(state)
        })?;
        if let Some(state) = state {
            self.restore(&state).ok_or_else(unreadable)?;
        }
        let ledger = &self.ledger;
        if ledger.stage != Stage::Finished {
            let length = if ledger.stage == Stage::Drawing { ledger.length } else { first_draws };
            let mut record = self.new_record(length)?;
            self.read_back(&mut record, ledger.round, &ledger.draws())?;
            self.record = Some(record);
        }
        if std::mem::replace(&mut self.ledger.asked, self.job.settings.draws) != self.ledger.asked {
            self.commit(Some(Stop::Unfinished), true)?;
        }
        Ok(())
    }

    fn settings(&self) -> Vec<(String, String)> {
        let settings = self.job.settings;
        let start = settings.start.iter().map(|(name, column)| match column {
            Column::Numbers(numbers) if numbers.len() == 1 => format!("{name} = {}", numbers.sum()),
            Column::Numbers(numbers) => {
                format!("{name} #{:x}", Fingerprint::of(numbers.iter().copied()).0)
            }
            Column::Labels(_) => name.to_owned(),
        });
        let start = Some(start.collect::<Vec<_>>().join(", ")).filter(|start| !start.is_empty());
        let shared = [
            ("chains", settings.chains().to_string()),
            ("warmup", settings.warmup.map_or("automatic".to_owned(), |it| it.to_string())),
            ("start", start.unwrap_or_else(|| "random".to_owned())),
            ("judge", if self.controls.judge.is_some() { "set" } else { "not set" }.to_owned()),
        ];
        let all = self.chains.settings().into_iter().chain(shared);
        all.map(|(name, value)| (name.to_owned(), value)).collect()
    }

    fn manifest(&self) -> Manifest {
        let room = &self.job.room;
        let variables = room.layout.variables().iter().zip(&room.kept).filter(|it| *it.1);
        Manifest {
            seed: self.job.seed,
            variables: variables.map(|it| it.0.clone()).collect(),
            statistics: self.chains.statistics().into_iter().map(str::to_owned).collect(),
            settings: self.settings(),
            identity: self.controls.identity.map(|it| it.text()).unwrap_or_default(),
            log_densities: self.chains.log_densities(),
        }
    }

    /// The state to go on from, if the stored run is this one.
    fn resumable(
        &self,
        old: &Manifest,
        new: &Manifest,
        snapshot: Option<Snapshot>,
    ) -> Result<Option<Vec<u8>>, SampleError> {
        // First, since another release's chains may also start elsewhere, as another model's do.
        let saved = snapshot.as_ref().map(|it| Saved::read(&it.state).ok_or_else(unreadable));
        let saved = saved.transpose()?;
        let identity = self.controls.identity.filter(|_| !old.identity.is_empty());
        let model = identity.and_then(|it| it.difference(&old.identity));
        let model = model.map(|difference| format!("another model or other data: {difference}"));
        if let Some(difference) = model.or_else(|| difference(old, new)) {
            return Err(refused(format!(
                "it was made with {difference}; run it as it was, or use another folder"
            )));
        }
        let Some(Saved { ledger, fork, .. }) = saved else { return Ok(None) };
        let is_as_asked = ledger.asked == self.job.settings.draws;
        let held =
            if fork.is_empty() { ledger.draws().into_iter().max() } else { Some(ledger.forked) };
        match (held.unwrap_or(0), self.job.settings.first_draws()) {
            (held, draws) if held > draws && !is_as_asked => Err(refused(format!(
                "it has made {held} draws in a chain, and `draws` is now {draws}; ask for {held} or \
                 more, or use another folder"
            ))),
            _ => Ok(snapshot.map(|snapshot| snapshot.state)),
        }
    }

    pub(super) fn save(&mut self, fork: &[u8]) -> Result<Vec<u8>, SampleError> {
        let judge = self.controls.judge.map(|judge| judge.save()).unwrap_or_default();
        let shared = self.chains.save().unwrap_or_default();
        let mut parts =
            vec![vec![STATE_VERSION], encode(&self.ledger), fork.to_vec(), judge, shared];
        for runner in self.chains.runners() {
            parts.push(runner.save()?);
        }
        Ok(pack(&parts))
    }

    /// With another number of draws, it goes back to before the old one decided anything. The
    /// draws are then those of a run that had asked for the new number at first.
    fn restore(&mut self, state: &[u8]) -> Option<()> {
        let mut saved = Saved::read(state)?;
        let asked = saved.ledger.asked;
        if asked == self.job.settings.draws {
            self.controls.judge.is_none_or(|judge| judge.restore(saved.judge)).then_some(())?;
        } else {
            if !saved.fork.is_empty() {
                saved = Saved::read(saved.fork)?;
            }
            let ledger = &mut saved.ledger;
            (ledger.asked, ledger.is_confirmed, ledger.requests) = (asked, false, 0);
            if ledger.stage == Stage::Drawing {
                ledger.length = self.job.settings.first_draws();
            }
        }
        (self.ledger, self.fork) = (saved.ledger, saved.fork.to_vec());
        let is_whole = self.chains.restore(saved.shared);
        let runners = self.chains.runners();
        (is_whole && runners.len() == saved.chains.len()).then_some(())?;
        runners.into_iter().zip(saved.chains).try_for_each(|(runner, saved)| runner.restore(saved))
    }

    /// Saves the run, which has ended unless there is a `stop`.
    pub(super) fn commit(
        &mut self,
        stop: Option<Stop>,
        is_milestone: bool,
    ) -> Result<(), SampleError> {
        let (controls, team) = (self.controls, self.team);
        let Some(store) = controls.store.as_ref().filter(|_| is_saved(controls)) else {
            return Ok(());
        };
        team.lead(|| {
            let (rounds, mut run) = (self.ledger.rounds(), self.account());
            self.ledger.accepted.iter().for_each(|account| account.write(&mut run));
            if let Some(stop) = stop {
                self.mark_partial(&mut run, stop, rounds[0].1.iter().copied().min().unwrap_or(0));
            }
            let state = self.save(&self.fork.clone())?;
            store.commit(&Snapshot { rounds, run, state }, is_milestone)
        })
    }

    /// Fills a record with each chain's first draws of a round.
    pub(super) fn read_back(
        &self,
        record: &mut Record<'j>,
        round: usize,
        draws: &[usize],
    ) -> Result<(), SampleError> {
        let Some(store) = &self.controls.store else { return Ok(()) };
        let columns = record.resident_columns();
        let width: usize = columns.iter().map(|columns| columns.len()).sum();
        let block = BLOCK.div_ceil(width.max(1));
        for ((chain, mut recorder), &draws) in record.recorders().into_iter().enumerate().zip(draws)
        {
            for first in (0..draws).step_by(block) {
                recorder.copy(&self.team.lead(|| {
                    let draws: Vec<_> = (first..draws.min(first + block)).collect();
                    let mut rows = vec![0.0; draws.len() * width];
                    store.read(round, chain, &draws, &columns, &mut rows).map(|()| rows)
                })?);
            }
        }
        Ok(())
    }
}

/// The parts of a saved state.
struct Saved<'s> {
    ledger: Ledger,
    fork: &'s [u8],
    judge: &'s [u8],
    shared: &'s [u8],
    chains: Vec<&'s [u8]>,
}

impl<'s> Saved<'s> {
    fn read(state: &'s [u8]) -> Option<Self> {
        let [[STATE_VERSION], ledger, fork, judge, shared, ref chains @ ..] = unpack(state)?[..]
        else {
            return None;
        };
        Some(Self { ledger: decode(ledger)?, fork, judge, shared, chains: chains.to_vec() })
    }
}

fn unreadable() -> SampleError {
    refused(
        "its chains were saved by another release of flujo; resume it with that one, or read its \
         draws with `Checkpoint::read` and use another folder",
    )
}

/// What the first run was made with, if the second differs.
fn difference(old: &Manifest, new: &Manifest) -> Option<String> {
    let changed = |name: &str, old: &dyn std::fmt::Display, new: &dyn std::fmt::Display| {
        Some(format!("other settings: `{name}` was {old}, and is now {new}"))
    };
    if let Some(((name, old), (_, new))) =
        old.settings.iter().zip(&new.settings).find(|it| it.0 != it.1)
    {
        return changed(name, old, new);
    }
    if old.seed != new.seed {
        return changed("seed", &old.seed.0, &new.seed.0);
    }
    let lacking = |one: &Manifest, other: &Manifest| {
        let is_alone = |it: &&Variable| other.variables.iter().all(|known| known.name != it.name);
        one.variables.iter().find(is_alone).map(|variable| variable.name.clone())
    };
    if old.variables != new.variables {
        let unlike = || old.variables.iter().zip(&new.variables).find(|it| it.0 != it.1);
        return Some(match (lacking(old, new), lacking(new, old)) {
            (Some(name), _) => {
                format!("other variables: it keeps `{name}`, and this run would not")
            }
            (_, Some(name)) => format!("other variables: it does not keep `{name}`"),
            _ => format!("another model: `{}` differs in its axes or its place", unlike()?.0.name),
        });
    }
    let is_far = |(old, new): &(&f64, &f64)| (*old - *new).abs() > TOLERANCE * (1.0 + old.abs());
    if let Some((old, new)) = old.log_densities.iter().zip(&new.log_densities).find(is_far) {
        return Some(format!(
            "another model or other data: the log density at a chain's start was {old}, and is now \
             {new}"
        ));
    }
    (old.statistics != new.statistics).then(|| "steps that record other statistics".to_owned())
}
