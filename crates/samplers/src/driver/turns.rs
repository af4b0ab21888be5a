//! Chains taking turns on the threads, the one that is furthest behind first.
//!
//! So all have about as many draws when a run stops, and all end a leg at about the same time,
//! however they differ in cost and however many threads there are.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use flujo_core::{Controls, Interruptible, SampleError, Stop, Store};
use rayon::prelude::*;

use super::Runner;
use crate::record::Recorder;

/// Long enough that refilling the caches after a change of chain costs little.
const TURN: Duration = Duration::from_millis(10);
/// The clock is read after each batch of steps. Batches grow while they take less than this.
const BATCH: Duration = Duration::from_micros(100);
const LARGEST_BATCH: usize = 32;

/// A chain within a leg. The alignment keeps two threads from writing to one cache line.
#[repr(align(128))]
pub(super) struct Lane<'l, 'r> {
    pub chain: usize,
    pub runner: &'l mut dyn Runner,
    /// None in warm-up.
    pub recorder: Option<Recorder<'r>>,
    pub done: usize,
    pub failure: Option<SampleError>,
    /// Why its last step was left half done, if it was.
    pub abandoned: Option<Stop>,
}

/// A stretch of a leg.
pub(super) struct Turns<'t> {
    pub controls: &'t Controls<'t>,
    /// The leg's iterations and steps.
    pub length: usize,
    pub steps: usize,
    /// When the stretch ends, if the leg has not.
    pub pause: Option<Instant>,
    /// Where the rows go after each turn, with their round.
    pub store: Option<(&'t dyn Store, usize)>,
}

impl Turns<'_> {
    /// Returns how long a thread then waited for the others to end their iterations, on average.
    pub(super) fn take(&self, lanes: Vec<&mut Lane<'_, '_>>) -> Duration {
        let lanes: Vec<_> = lanes.into_iter().filter(|lane| lane.done < self.steps).collect();
        let waiting = lanes.iter().enumerate().map(|(at, lane)| Reverse((lane.done, at)));
        let waiting = Mutex::new(waiting.collect::<BinaryHeap<_>>());
        let lanes: Vec<_> = lanes.into_iter().map(Mutex::new).collect();
        let is_over = AtomicBool::new(false);
        let threads = rayon::current_num_threads();
        let has_worked: Vec<_> = (0..threads).map(|_| AtomicBool::new(false)).collect();
        // A thread never waits for a chain: if none is free, the rest all have a thread.
        let work = |_| {
            // One whose target waits in rayon may be handed this job again. Taking it would leave
            // its own chain in the middle of a gradient until the others had ended.
            let thread = rayon::current_thread_index();
            if thread.is_some_and(|thread| has_worked[thread].swap(true, Relaxed)) {
                return None;
            }
            let mut last = None;
            while !is_over.load(Relaxed) && self.controls.stop().is_none() {
                let next = {
                    let mut waiting = lock(&waiting);
                    waiting.extend(last.take());
                    waiting.pop()
                };
                let Some(Reverse((_, at))) = next else { break };
                let mut lane = lock(&lanes[at]);
                if !self.take_turn(&mut lane) {
                    is_over.store(true, Relaxed);
                }
                let goes_on = lane.done < self.steps && lane.failure.is_none();
                last = goes_on.then_some(Reverse((lane.done, at)));
            }
            Some(Instant::now())
        };
        let ends: Vec<_> = (0..lanes.len().min(threads)).into_par_iter().filter_map(work).collect();
        let Some(&last) = ends.iter().max() else { return Duration::ZERO };
        ends.iter().map(|&end| last - end).sum::<Duration>() / ends.len() as u32
    }

    /// Advances a chain by one step or more, and says whether the stretch goes on.
    fn take_turn(&self, lane: &mut Lane<'_, '_>) -> bool {
        let (first, mut now, mut batch) = (lane.done, Instant::now(), 1);
        let end = self.pause.map_or(now + TURN, |pause| pause.min(now + TURN));
        let steps = Interruptible::catch(|| {
            loop {
                for step in lane.done..self.steps.min(lane.done + batch) {
                    match &mut lane.recorder {
                        Some(recorder) => lane.runner.draw(recorder)?,
                        None => lane.runner.learn(step)?,
                    }
                    lane.done += 1;
                }
                let before = std::mem::replace(&mut now, Instant::now());
                if lane.done == self.steps || now >= end || self.controls.stop().is_some() {
                    return Ok(());
                }
                batch = if now - before < BATCH { batch * 2 } else { batch / 2 };
                batch = batch.clamp(1, LARGEST_BATCH);
            }
        });
        match steps {
            Ok(steps) => lane.failure = steps.err(),
            Err(stop) => lane.abandoned = Some(stop),
        }
        if let iterations @ 1.. = lane.done.min(self.length) - first.min(self.length) {
            self.controls.progress.advance(iterations as u64);
        }
        let rows = lane.recorder.as_mut().and_then(|recorder| recorder.rows.as_mut());
        if let (Some((store, round)), Some(rows)) = (self.store, rows) {
            if let Err(error) = store.append(round, lane.chain, first, rows) {
                lane.failure = Some(error);
                return false;
            }
            rows.clear();
        }
        lane.abandoned.is_none() && self.pause.is_none_or(|pause| now < pause)
    }
}

/// A panic elsewhere is on its way to the caller, and has left nothing that matters half done.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
