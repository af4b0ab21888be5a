//! Chains spread over threads that stand in for processes.

use std::sync::{Arc, Barrier, Mutex};

use flujo::core::{Controls, Group, Request, SampleError};
use flujo::prelude::*;

use crate::support::*;

struct Rank<'w> {
    rank: usize,
    barrier: &'w Barrier,
    slots: &'w Mutex<Vec<Vec<u8>>>,
}

impl Group for Rank<'_> {
    fn rank(&self) -> usize {
        self.rank
    }

    fn size(&self) -> usize {
        self.slots.lock().unwrap().len()
    }

    fn all_gather(&self, bytes: &[u8]) -> Vec<Vec<u8>> {
        self.slots.lock().unwrap()[self.rank] = bytes.to_vec();
        self.barrier.wait();
        let all = self.slots.lock().unwrap().clone();
        self.barrier.wait();
        all
    }
}

fn on_ranks<T: Send>(size: usize, job: impl Fn(&dyn Group) -> T + Sync) -> Vec<T> {
    let (barrier, slots, job) = (&Barrier::new(size), &Mutex::new(vec![Vec::new(); size]), &job);
    std::thread::scope(|scope| {
        let start = |rank| scope.spawn(move || job(&Rank { rank, barrier, slots }));
        let ranks: Vec<_> = (0..size).map(start).collect();
        ranks.into_iter().map(|rank| rank.join().unwrap()).collect()
    })
}

#[test]
fn any_number_of_ranks_gives_the_fit_of_one() {
    let (model, slice) = (schools(), Slice::default().seed(1).draws(100));
    for sampler in [&nuts() as &dyn Sampler, &nuts().centring(false).draws(200), &slice] {
        let whole = model.fit(sampler).unwrap();
        for size in [2, 3, 5] {
            for fit in on_ranks(size, |group| model.fitting(sampler).group(group).run().unwrap()) {
                assert_eq!(fit.trace(), whole.trace());
            }
        }
    }
}

#[test]
fn a_stop_on_one_rank_stops_all_and_another_number_of_ranks_resumes() {
    let requests = [Request::TargetAccept(0.9)];
    let (sampler, store) = (Nuts::default().warmup(20).draws(30), Arc::new(Mock::default()));
    store.allow(usize::MAX);
    let run = |size, iterations| {
        let outcomes = on_ranks(size, |group| {
            let alarm = Alarm::at(if group.rank() == size - 1 { iterations } else { u64::MAX });
            let judge = Script::new(&requests, u64::MAX);
            let controls = saving(&store).judge(&judge).cancel_by(&alarm.cancel).progress(&alarm);
            sampler.sample_with(&schools(), &controls.group(group))
        });
        assert!(outcomes.iter().all(|outcome| *outcome == outcomes[0]));
        outcomes[0].clone()
    };
    assert!(matches!(run(3, 40), Err(SampleError::Stopped { .. })));
    for (size, iterations) in [(2, 130), (1, 170), (3, 240), (4, 330)] {
        assert!(run(size, iterations).unwrap().run.partial.is_some());
    }
    let (trace, judge) = (run(2, u64::MAX).unwrap(), Script::new(&requests, u64::MAX));
    let alone = sampler.clone().seed(trace.run.seed.unwrap().0);
    assert_eq!(trace, alone.sample_with(&schools(), &Controls::default().judge(&judge)).unwrap());
    assert_eq!(run(3, 0).unwrap(), trace);
}

#[test]
fn a_failure_on_one_rank_is_an_error_on_all() {
    let store = Arc::new(Mock::default());
    store.allow(5);
    for outcome in on_ranks(3, |group| nuts().sample_with(&normal(1), &saving(&store).group(group)))
    {
        assert!(matches!(outcome, Err(SampleError::Storage { .. })));
    }
    let differing = |group: &dyn Group| {
        let model = schools_with(group.rank() as f64, 5.0);
        model.fitting(nuts()).group(group).run()
    };
    on_ranks(2, differing)
        .into_iter()
        .for_each(|it| assert_refused(it, &["differ in their model"]));
    let particles = |group: &dyn Group| schools().fitting(Smc::default()).group(group).run();
    on_ranks(2, particles).into_iter().for_each(|it| assert_refused(it, &["cannot be spread"]));
}
