use std::collections::HashMap;
use std::ops::Range;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use flujo::core::{
    Controls, FnTarget, Freedom, Judge, Manifest, Progress, Request, SampleError, Snapshot, Store,
    Target,
};
use flujo::prelude::*;
use flujo::workflow::Fitting;

pub(crate) fn nuts() -> Nuts {
    Nuts::default().seed(1)
}

pub(crate) fn normal(dimension: usize) -> impl Target {
    FnTarget::new(dimension, |x, gradient| {
        gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = -x);
        -0.5 * x.iter().map(|x| x * x).sum::<f64>()
    })
}

/// Eight schools, whose centring warm-up changes.
pub(crate) fn schools() -> Model {
    schools_with(28.0, 5.0)
}

pub(crate) fn schools_with(first: f64, prior: f64) -> Model {
    let model = Model::build(|m| {
        let (mu, tau) =
            (m.param("mu", Normal::new(0.0, prior)), m.param("tau", HalfCauchy::new(5.0)));
        let theta = m.param_over("theta", 8, Normal::new(mu, tau));
        m.derived("gap", theta - mu);
        let sd = m.data("sd", [15.0, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0]);
        m.observe("y", Normal::new(theta, sd), [first, 8.0, -3.0, 7.0, -1.0, 1.0, 18.0, 12.0]);
    });
    model.unwrap()
}

pub(crate) fn assert_refused<T>(outcome: Result<T, impl ToString>, words: &[&str]) {
    let message = outcome.err().expect("it is refused").to_string();
    assert!(words.iter().all(|word| message.contains(word)), "{words:?}: {message}");
}

/// A store in memory, whose commits fail after a number have succeeded.
#[derive(Default)]
pub(crate) struct Mock {
    run: Mutex<Option<(Manifest, Option<Snapshot>)>>,
    rows: Mutex<HashMap<(usize, usize), Vec<f64>>>,
    width: AtomicUsize,
    commits_left: AtomicUsize,
}

impl Mock {
    pub(crate) fn allow(&self, commits: usize) {
        self.commits_left.store(commits, Relaxed);
    }

    /// The round that is shown, and the most draws of a chain in the latest.
    pub(crate) fn place(&self) -> (usize, usize) {
        let run = self.run.lock().unwrap();
        let rounds = run.iter().flat_map(|it| &it.1).flat_map(|snapshot| &snapshot.rounds);
        rounds
            .map(|(round, draws)| (*round, *draws.iter().max().unwrap()))
            .max()
            .unwrap_or_default()
    }
}

impl Store for Mock {
    fn open(&self) -> Result<Option<(Manifest, Option<Snapshot>)>, SampleError> {
        Ok(self.run.lock().unwrap().clone())
    }

    fn begin(&self, manifest: &Manifest) -> Result<(), SampleError> {
        self.width.store(manifest.width(), Relaxed);
        *self.run.lock().unwrap() = Some((manifest.clone(), None));
        Ok(())
    }

    fn append(
        &self,
        round: usize,
        chain: usize,
        first: usize,
        rows: &[f64],
    ) -> Result<(), SampleError> {
        let mut all = self.rows.lock().unwrap();
        let (own, kept) =
            (all.entry((round, chain)).or_default(), first * self.width.load(Relaxed));
        assert!(own.len() >= kept);
        own.truncate(kept);
        own.extend_from_slice(rows);
        Ok(())
    }

    fn commit(&self, snapshot: &Snapshot, _: bool) -> Result<(), SampleError> {
        let Some(left) = self.commits_left.load(Relaxed).checked_sub(1) else {
            return Err(SampleError::Storage { reason: "no space".to_owned() });
        };
        self.allow(left);
        self.run.lock().unwrap().as_mut().unwrap().1 = Some(snapshot.clone());
        Ok(())
    }

    fn read(
        &self,
        round: usize,
        chain: usize,
        draws: &[usize],
        columns: &[Range<usize>],
        values: &mut [f64],
    ) -> Result<(), SampleError> {
        let (all, width) = (self.rows.lock().unwrap(), self.width.load(Relaxed));
        let rows = &all[&(round, chain)];
        let row = |draw: &usize| {
            let row = &rows[draw * width..];
            columns.iter().flat_map(move |part| &row[part.clone()])
        };
        values.iter_mut().zip(draws.iter().flat_map(row)).for_each(|(to, from)| *to = *from);
        Ok(())
    }
}

/// Saves after every iteration.
pub(crate) fn saving(store: &Arc<Mock>) -> Controls<'static> {
    Controls::default().checkpoint(store.clone()).checkpoint_every(Duration::ZERO)
}

/// Makes its requests in turn.
pub(crate) struct Script<'r> {
    requests: &'r [Request],
    budget: u64,
    heard: AtomicUsize,
}

impl<'r> Script<'r> {
    pub(crate) fn new(requests: &'r [Request], budget: u64) -> Self {
        Self { requests, budget, heard: 0.into() }
    }
}

impl Judge for Script<'_> {
    fn review(&self, _: &Trace, _: Freedom) -> Request {
        self.requests.get(self.heard.fetch_add(1, Relaxed)).copied().unwrap_or(Request::Stop)
    }

    fn budget(&self) -> u64 {
        self.budget
    }

    fn save(&self) -> Vec<u8> {
        vec![self.heard.load(Relaxed) as u8]
    }

    fn restore(&self, saved: &[u8]) -> bool {
        self.heard.store(saved[0].into(), Relaxed);
        true
    }
}

/// Cancels once it has heard of this many iterations, or of this many reports.
pub(crate) struct Alarm {
    pub cancel: Cancel,
    counts_reports: bool,
    limit: u64,
    count: AtomicU64,
}

impl Alarm {
    pub(crate) fn at(iterations: u64) -> Self {
        Self { cancel: Cancel::new(), counts_reports: false, limit: iterations, count: 0.into() }
    }

    pub(crate) fn after_reports(reports: u64) -> Self {
        Self { counts_reports: true, ..Self::at(reports) }
    }

    /// With a checkpoint, each iteration is reported.
    pub(crate) fn stops<'a>(&'a self, fitting: Fitting<'a>) -> Result<Fit, SampleError> {
        fitting.checkpoint_every(Duration::ZERO).cancel_by(&self.cancel).progress(self).run()
    }
}

impl Progress for Alarm {
    fn expect(&self, _: u64) {}

    fn advance(&self, iterations: u64) {
        let added = if self.counts_reports { 1 } else { iterations };
        if self.count.fetch_add(added, Relaxed) + added >= self.limit {
            self.cancel.cancel();
        }
    }
}

pub(crate) fn on_threads<T: Send>(threads: usize, job: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(job)
}

/// Whether every chain of `part` begins as that of `whole` does.
pub(crate) fn is_prefix(part: &Trace, whole: &Trace) -> bool {
    let head = ndarray::Slice::from(..part.draws());
    let mut pairs = part.variables().iter().zip(whole.variables());
    let mut statistics = part.statistics().zip(whole.statistics());
    part.variables().len() == whole.variables().len()
        && pairs.all(|(part, whole)| part.flat() == whole.flat().slice_axis(ndarray::Axis(1), head))
        && statistics.all(|(part, whole)| part.1 == whole.1.slice_axis(ndarray::Axis(1), head))
}
