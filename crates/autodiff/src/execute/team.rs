//! Sharing the blocks of a long loop with the idle threads of the current pool.
//!
//! The *owner* of an executor takes blocks from the front, and *assistants* from the back. An
//! assistant is a job left in rayon's queue, which only a thread with nothing else to do takes. The
//! owner waits for nothing but blocks that have been begun, and not through rayon, where it could
//! be handed another chain. While its jobs lie untaken, it copies nothing and queues no more.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, RwLock, RwLockWriteGuard};

use fearless_simd::Level;
use flujo_math::Function;

use super::{Memory, Window, run_window};
use crate::program::split::{Reduction, Split};

/// How often the owner looks whether the last blocks are done, before it sleeps.
const PATIENCE: usize = 200;

/// What the threads that run one loop of one executor share.
#[derive(Debug)]
pub(crate) struct Team {
    split: Arc<Split>,
    level: Level,
    /// The loop's tables and inputs, end to end. Assistants hold it for as long as they work.
    posted: RwLock<Vec<f64>>,
    unclaimed: Mutex<Range<usize>>,
    /// For each block that an assistant took: its outputs, then its sums.
    results: Vec<Mutex<Vec<f64>>>,
    /// The assistants that no thread has taken up yet.
    queued: AtomicUsize,
    arenas: Mutex<Vec<Memory>>,
}

/// Runs a loop, with help if there is a `team` and a thread is free.
#[inline(never)]
pub(super) fn run(level: Level, split: &Split, team: Option<&Arc<Team>>, arena: &mut [f64]) {
    for reduction in &split.reductions {
        arena[reduction.total..][..reduction.partial.length].fill(reduction.neutral());
    }
    let team = team.filter(|team| team.invite(arena));
    let mut done = 0;
    while done < split.blocks() && team.is_none_or(|it| done == 0 || it.claim_first()) {
        split.reductions.iter().for_each(|it| it.clear(done, &mut arena[it.partial.own..]));
        run_window(level, &split.own, arena, Window { rows: split.rows_of(done), origin: 0 });
        for reduction in &split.reductions {
            let (before, partial) = arena.split_at_mut(reduction.partial.own);
            reduction.add(done, &partial[reduction.spans[done].clone()], before);
        }
        done += 1;
    }
    if let Some(team) = team {
        team.collect(done..split.blocks(), arena);
    }
}

impl Team {
    pub(crate) fn new(split: &Arc<Split>, level: Level) -> Arc<Self> {
        Arc::new(Self {
            split: Arc::clone(split),
            level,
            posted: RwLock::default(),
            unclaimed: Mutex::new(0..0),
            results: (0..split.blocks()).map(|_| Mutex::default()).collect(),
            queued: AtomicUsize::new(0),
            arenas: Mutex::default(),
        })
    }

    /// Offers all blocks but the first, unless the last offer is still waiting for every thread.
    fn invite(self: &Arc<Self>, arena: &[f64]) -> bool {
        let wanted = rayon::current_num_threads().min(self.split.most_threads) - 1;
        let missing = wanted.saturating_sub(self.queued.load(Ordering::Relaxed));
        if missing == 0 {
            return false;
        }
        let mut posted = self.alone();
        posted.clear();
        for link in self.split.tables.iter().chain(&self.split.inputs) {
            posted.extend_from_slice(&arena[link.own..][..link.length]);
        }
        *lock(&self.unclaimed) = 1..self.split.blocks();
        drop(posted);
        self.queued.fetch_add(missing, Ordering::Relaxed);
        for _ in 0..missing {
            let team = Arc::downgrade(self);
            rayon::spawn(move || team.upgrade().iter().for_each(|team| team.assist()));
        }
        true
    }

    fn claim_first(&self) -> bool {
        lock(&self.unclaimed).next().is_some()
    }

    fn claim_last(&self) -> Option<usize> {
        lock(&self.unclaimed).next_back()
    }

    /// Waits until no assistant is at work.
    fn alone(&self) -> RwLockWriteGuard<'_, Vec<f64>> {
        for _ in 0..PATIENCE {
            match self.posted.try_write() {
                Ok(posted) => return posted,
                Err(_) => std::thread::yield_now(),
            }
        }
        self.posted.write().expect("only the owner writes")
    }

    fn assist(&self) {
        self.queued.fetch_sub(1, Ordering::Relaxed);
        let (split, posted) = (&*self.split, self.posted.read().expect("only the owner writes"));
        let Some(last) = self.claim_last() else { return };
        let spare = lock(&self.arenas).pop();
        let mut memory = spare.unwrap_or_else(|| Memory::new(split.lent_size));
        let (arena, mut inputs) = (memory.arena(), &posted[..]);
        for link in &split.tables {
            arena[link.lent..][..link.length].copy_from_slice(take(&mut inputs, link.length));
        }
        for block in std::iter::once(last).chain(std::iter::from_fn(|| self.claim_last())) {
            let rows = split.rows_of(block);
            for (link, values) in split.inputs.iter().zip(inputs.chunks(split.rows)) {
                arena[link.lent..][..rows.len()].copy_from_slice(&values[rows.clone()]);
            }
            split.reductions.iter().for_each(|it| it.clear(block, &mut arena[it.partial.lent..]));
            let window = Window { rows: rows.clone(), origin: rows.start };
            run_window(self.level, &split.lent, arena, window);
            let mut result = lock(&self.results[block]);
            result.clear();
            for link in &split.outputs {
                result.extend_from_slice(&arena[link.lent..][..rows.len()]);
            }
            for Reduction { partial, spans, .. } in &split.reductions {
                result.extend_from_slice(&arena[partial.lent..][spans[block].clone()]);
            }
        }
        lock(&self.arenas).push(memory);
    }

    /// Takes in the blocks of the assistants, in order.
    fn collect(&self, blocks: Range<usize>, arena: &mut [f64]) {
        drop(self.alone());
        for block in blocks {
            let (rows, result) = (self.split.rows_of(block), lock(&self.results[block]));
            let mut result = &result[..];
            for link in &self.split.outputs {
                arena[link.own..][rows.clone()].copy_from_slice(take(&mut result, rows.len()));
            }
            for reduction in &self.split.reductions {
                reduction.add(block, take(&mut result, reduction.spans[block].len()), arena);
            }
        }
    }
}

impl Reduction {
    fn neutral(&self) -> f64 {
        match self.function {
            Function::Min => f64::INFINITY,
            Function::Max => f64::NEG_INFINITY,
            _ => 0.0,
        }
    }

    fn clear(&self, block: usize, partial: &mut [f64]) {
        let span = &self.spans[block];
        partial[span.start..span.end + self.scratch].fill(self.neutral());
    }

    /// Adds a block's span of its results to the total.
    fn add(&self, block: usize, partial: &[f64], arena: &mut [f64]) {
        let totals = &mut arena[self.total..][self.spans[block].clone()];
        match self.function {
            Function::Add => totals.iter_mut().zip(partial).for_each(|(sum, part)| *sum += part),
            extreme => totals[0] = extreme.scalar(&[totals[0], partial[0]]),
        }
    }
}

fn take<'a>(values: &mut &'a [f64], count: usize) -> &'a [f64] {
    values.split_off(..count).expect("it is read as it was written")
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
