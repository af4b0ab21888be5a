//! What happens between legs: the next window, a repeated warm-up, the judge, and the end.

use flujo_core::{
    Controls, Freedom, Interruptible, Request, Run, RunWarning, SampleError, Stop, Trace,
    WarningKind,
};

use super::ledger::{Account, Stage};
use super::{Driver, Leg, is_saved};
use crate::account;
use crate::density::Density;
use crate::record::{Record, Size};

/// Draws that show their warm-up to have been premature are discarded at most this many times.
const MOST_REPEATS: usize = 2;
/// A judge that is never content is heard this many times.
const MOST_REQUESTS: usize = 1000;

impl<'j> Driver<'j> {
    pub(super) fn run(&mut self) -> Result<Trace, SampleError> {
        while self.ledger.stage != Stage::Finished {
            let stop = match self.run_leg()? {
                None if self.ledger.stage == Stage::Warming => self.next_window()?,
                None => self.review_draws()?,
                stop => stop,
            };
            if let Some(stop) = stop {
                return self.partial(stop);
            }
        }
        self.accepted_trace()
    }

    fn next_window(&mut self) -> Result<Option<Stop>, SampleError> {
        let leg = match Interruptible::catch(|| self.chains.meet()) {
            Ok(leg) => leg?,
            Err(stop) => return Ok(Some(stop)),
        };
        self.ledger.warmup += self.ledger.length;
        self.ledger.done.fill(0);
        match leg {
            Some(Leg { length, foreseen }) => {
                (self.ledger.length, self.ledger.foreseen) = (length, foreseen);
            }
            None => self.draw_until(self.job.settings.first_draws()),
        }
        Ok(None)
    }

    fn draw_until(&mut self, draws: usize) {
        self.ledger.all_undefined = self.count(|density| density.undefined);
        (self.ledger.stage, self.ledger.length) = (Stage::Drawing, draws);
    }

    /// Discards the draws, and begins another warm-up.
    fn begin_round(&mut self) -> Result<(), SampleError> {
        self.record = Some(self.new_record(self.job.settings.first_draws())?);
        let ledger = &mut self.ledger;
        ledger.warmup += ledger.length;
        ledger.round += 1;
        ledger.done.fill(1);
        (ledger.stage, ledger.length, ledger.foreseen) = (Stage::Warming, 0, 0);
        (ledger.is_confirmed, ledger.undefined) = (false, 0);
        Ok(())
    }

    /// Decides what follows a leg of draws.
    fn review_draws(&mut self) -> Result<Option<Stop>, SampleError> {
        if is_saved(self.controls) && self.ledger.round == 0 && !self.ledger.is_disturbed {
            self.ledger.forked = self.ledger.length;
            self.fork = self.save(&[])?;
        }
        let mut trace = self.take_trace(self.ledger.length)?;
        if !self.ledger.is_confirmed {
            let (repeats, gradients) = (self.ledger.repeats, self.gradients());
            let check = || repeats < MOST_REPEATS && self.chains.was_premature(&trace, repeats);
            match Interruptible::catch(check) {
                Ok(false) => {}
                Ok(true) => {
                    drop(trace);
                    self.ledger.repeats += 1;
                    return self.begin_round().map(|()| None);
                }
                Err(stop) => {
                    self.accept(trace);
                    return Ok(Some(stop));
                }
            }
            self.ledger.is_disturbed |= self.gradients() != gradients;
            (self.ledger.is_confirmed, self.ledger.repeats) = (true, 0);
            if self.chains.is_spent() {
                self.controls.judge.inspect(|judge| judge.hear_of_refusal());
                return self.finish();
            }
            self.chains.allow(u64::MAX);
        }
        (self.accepted, self.ledger.accepted) = (None, None);
        self.describe(&mut trace);
        match self.hear_judge(&trace)? {
            (Some(draws), _) => {
                if let Ok(record) = self.new_record(draws) {
                    self.lengthen(record, trace)?;
                    self.draw_until(draws);
                    return Ok(None);
                }
            }
            (_, Some((aim, budget))) => {
                self.chains.aim_for(aim);
                self.chains.allow(budget.saturating_sub(trace.run.gradients));
                self.ledger.raised = Some(aim);
                self.hold(trace);
                if self.begin_round().is_ok() {
                    return Ok(None);
                }
                // There is no memory for a second round beside the first.
                self.controls.judge.inspect(|judge| judge.hear_of_refusal());
                return self.finish();
            }
            _ => {}
        }
        self.hold(trace);
        self.finish()
    }

    /// More draws, or a higher acceptance with its budget, if the judge asks for what is open.
    fn hear_judge(&mut self, trace: &Trace) -> Result<Wish, SampleError> {
        let settings = self.job.settings;
        let open = self.chains.open_acceptance().filter(|_| settings.warmup != Some(0));
        let freedom = Freedom { draws: settings.draws.is_none(), target_accept: open };
        let is_heard = freedom != Freedom::default() && self.ledger.requests < MOST_REQUESTS;
        let Some(judge) = self.controls.judge.filter(|_| is_heard) else { return Ok((None, None)) };
        self.ledger.requests += 1;
        let wish = match judge.review(trace, freedom) {
            Request::Draws(total) if freedom.draws && total > trace.draws() => (Some(total), None),
            Request::TargetAccept(aim) if open.is_some_and(|now| now < aim && aim < 1.0) => {
                (None, Some((aim, judge.budget())))
            }
            _ => (None, None),
        };
        self.team.lead(|| Ok(wish))
    }

    fn lengthen(&mut self, mut record: Record<'j>, trace: Trace) -> Result<(), SampleError> {
        if record.is_in_memory() && trace.stored().is_empty() {
            record.resume(trace);
        } else {
            drop(trace);
            self.read_back(&mut record, self.ledger.round, &self.ledger.done)?;
        }
        self.record = Some(record);
        Ok(())
    }

    /// Makes these the draws to return, unless earlier ones are.
    fn accept(&mut self, mut trace: Trace) {
        if self.ledger.accepted.is_none() {
            self.describe(&mut trace);
            self.hold(trace);
        }
    }

    fn hold(&mut self, mut trace: Trace) {
        let run = std::mem::take(&mut trace.run);
        self.ledger.accepted = Some(Account::new(self.ledger.round, trace.draws(), &run));
        self.accepted = Some(trace);
    }

    fn finish(&mut self) -> Result<Option<Stop>, SampleError> {
        self.ledger.stage = Stage::Finished;
        self.commit(None, true).map(|()| None)
    }

    /// The draws that all chains have made. While a higher acceptance is being tried, they are
    /// those from before it. Warm-up's are never returned, since they are not the posterior's.
    fn partial(&mut self, stop: Stop) -> Result<Trace, SampleError> {
        let draws = self.ledger.draws().into_iter().min().unwrap_or(0);
        if self.ledger.accepted.is_none() && draws > 0 {
            let trace = self.take_trace(draws)?;
            self.accept(trace);
        }
        if self.ledger.accepted.is_none() {
            return Err(no_draws(stop, self.controls));
        }
        self.record = None;
        let mut trace = self.accepted_trace()?;
        let draws = trace.draws();
        self.mark_partial(&mut trace.run, stop, draws);
        Ok(trace)
    }

    pub(super) fn mark_partial(&self, run: &mut Run, stop: Stop, draws: usize) {
        let evidence = format!("the draws are partial: the run {stop} with {draws} in each chain");
        run.warnings
            .insert(0, RunWarning::new(WarningKind::Partial, evidence, way_on(self.controls)));
        run.partial = Some(stop);
    }

    fn accepted_trace(&mut self) -> Result<Trace, SampleError> {
        let account = self.ledger.accepted.clone().expect("some draws were accepted");
        let mut trace = match self.accepted.take() {
            Some(trace) => trace,
            None => {
                let mut record = self.new_record(account.draws)?;
                let draws = vec![account.draws; self.ledger.done.len()];
                self.read_back(&mut record, account.round, &draws)?;
                record
                    .into_trace_with(self.controls.store.as_ref().map(|it| (it, account.round)))?
            }
        };
        trace.run = self.account();
        trace.run.starts = std::mem::take(&mut self.job.starts);
        account.write(&mut trace.run);
        Ok(trace)
    }

    pub(super) fn new_record(&self, draws: usize) -> Result<Record<'j>, SampleError> {
        let (room, chains) = (&self.job.room, self.job.settings.chains());
        let statistics = self.chains.statistics();
        let places = room.places(Size { chains, draws, working: 0 }, statistics.len());
        let record = |places| Record::placed(room.layout, places, &statistics, chains, draws);
        self.team.agree(places.and_then(record))
    }

    /// Ends a leg of draws, and returns the first of each chain's.
    fn take_trace(&mut self, draws: usize) -> Result<Trace, SampleError> {
        self.ledger.undefined += self.count(|it| it.undefined) - self.ledger.all_undefined;
        let mut record = self.record.take().expect("a round has a record");
        if draws < self.ledger.length {
            record.shorten(draws);
        }
        record.into_trace_with(self.controls.store.as_ref().map(|it| (it, self.ledger.round)))
    }

    fn count(&self, counter: fn(&Density<'_>) -> u64) -> u64 {
        self.chains.densities().into_iter().map(counter).sum()
    }

    fn gradients(&self) -> u64 {
        self.count(|density| density.gradients)
    }

    /// The part of the account that needs no draws.
    pub(super) fn account(&self) -> Run {
        let mut run = Run::default();
        (run.seed, run.warmup) = (Some(self.job.seed), self.ledger.warmup);
        (run.gradients, run.undefined) = (self.gradients(), self.count(|it| it.undefined));
        run
    }

    fn describe(&self, trace: &mut Trace) {
        trace.run = self.account();
        self.chains.describe(trace);
        if let Some(aim) = self.ledger.raised {
            trace.run.method += &format!("; target acceptance raised to {aim}");
        }
        trace.run.starts = self.job.starts.clone();
        // The wild steps of early warm-up overflow in healthy models too, and bias nothing.
        let fate = " after warm-up, which were rejected as if their density were zero";
        trace.run.warnings.extend(account::undefined(self.ledger.undefined, fate));
        self.controls.omit(self.job.room.layout, trace);
    }
}

type Wish = (Option<usize>, Option<(f64, u64)>);

fn way_on(controls: &Controls<'_>) -> &'static str {
    match is_saved(controls) {
        true => "run it again with the same checkpoint, and it goes on from there",
        false => "let it run longer, or give a checkpoint so that it can be resumed",
    }
}

pub(super) fn no_draws(stop: Stop, controls: &Controls<'_>) -> SampleError {
    SampleError::Stopped {
        stop,
        way_out: format!("warm-up had to end first: {}", way_on(controls)),
    }
}
