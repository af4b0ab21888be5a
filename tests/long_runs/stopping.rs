//! Runs that are cancelled, or reach a time limit.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Barrier};
use std::time::Duration;

use flujo::core::{Controls, FnTarget, Request, SampleError, Stop, Target};
use flujo::prelude::*;
use flujo::workflow::Cause;

use crate::support::*;

#[test]
fn a_stopped_fit_has_the_first_draws_of_every_chain_and_says_that_it_is_partial() {
    let (model, sampler) = (schools(), nuts().warmup(50).draws(500).target_accept(0.8));
    let whole = model.fit(&sampler).unwrap();
    for draws in [1, 2, 7, 60, 450] {
        let folder = tempfile::tempdir().unwrap();
        let fitting = || model.fitting(&sampler).checkpoint(&folder);
        // Four chains share one thread.
        let fit = on_threads(1, || Alarm::at(4 * (50 + draws) + 2).stops(fitting())).unwrap();
        assert_eq!(
            (fit.trace().draws() as u64, fit.trace().run.partial),
            (draws, Some(Stop::Cancelled))
        );
        assert!(is_prefix(fit.trace(), whole.trace()) && fit.is_partial() && !fit.is_reliable());
        assert!(fit.diagnosis().find(Cause::Partial).is_some());
        for summary in [fit.summary(), Summary::of(fit.trace())] {
            assert!(summary.to_string().contains("draws are partial: the run was cancelled"));
        }
        assert_eq!(fit.posterior_predictive().unwrap().draws() as u64, draws);
        assert_eq!(fitting().run().unwrap().trace(), whole.trace());
    }
}

#[test]
fn warmup_has_no_draws_to_return() {
    let model = schools();
    let outcome = model.fitting(nuts()).time_limit(Duration::ZERO).run();
    assert!(matches!(outcome, Err(SampleError::Stopped { stop: Stop::TimeLimit, .. })));
    assert_refused(
        outcome,
        &["is partial", "reached its time limit", "warm-up", "give a checkpoint"],
    );
    let fit = model.fitting(nuts().draws(20)).time_limit(Duration::MAX).run().unwrap();
    assert_eq!(fit.trace(), model.fit(nuts().draws(20)).unwrap().trace());
}

#[test]
fn chains_with_no_checkpoint_also_advance_in_turn() {
    let (sampler, alarm) = (nuts().warmup(0).draws(200_000), Alarm::after_reports(6));
    let controls = Controls::default().cancel_by(&alarm.cancel).progress(&alarm);
    let trace = on_threads(1, || sampler.sample_with(&normal(10), &controls)).unwrap();
    assert!(trace.run.partial.is_some());
    assert!(is_prefix(&trace, &sampler.draws(trace.draws()).sample(&normal(10)).unwrap()));
}

#[test]
fn a_target_that_waits_in_rayon_leaves_no_chain_behind() {
    let target = FnTarget::new(1, |x, gradient| {
        rayon::yield_now();
        gradient[0] = -x[0];
        -0.5 * x[0] * x[0]
    });
    let (sampler, alarm) = (nuts().chains(2).warmup(0).draws(1_000_000), Alarm::after_reports(8));
    let controls = Controls::default().cancel_by(&alarm.cancel).progress(&alarm);
    // The pool's second thread is held, so the first finds both chains' jobs.
    let [begun, ended] = [2, 2].map(Barrier::new);
    let hold = || [&begun, &ended].map(Barrier::wait);
    let run = || {
        begun.wait();
        let outcome = sampler.sample_with(&target, &controls);
        ended.wait();
        outcome
    };
    assert!(on_threads(2, || rayon::join(run, hold).0).unwrap().draws() > 1);
}

#[test]
fn slow_iterations_are_each_saved() {
    let (cancel, count, store) = (Cancel::new(), AtomicU64::new(0), Arc::new(Mock::default()));
    let sampler = Hmc::new(0.1, 1).seed(1).chains(1).warmup(0).draws(24);
    let target = cancelling(0, &cancel, &count, 30);
    store.allow(12);
    let outcome = sampler.sample_with(&target, &Controls::default().checkpoint(store));
    assert_refused(outcome, &["no space"]);
}

#[test]
fn while_a_higher_acceptance_is_tried_the_earlier_draws_are_returned() {
    let (sampler, store) = (nuts().warmup(50).draws(100), Arc::new(Mock::default()));
    store.allow(usize::MAX);
    // The second run has those draws only in the store.
    for iterations in [4 * 160, 4 * 250] {
        let (alarm, judge) =
            (Alarm::at(iterations), Script::new(&[Request::TargetAccept(0.9)], u64::MAX));
        let controls = saving(&store).judge(&judge).cancel_by(&alarm.cancel).progress(&alarm);
        let trace = sampler.sample_with(&normal(2), &controls).unwrap();
        assert_eq!(trace.variables(), sampler.sample(&normal(2)).unwrap().variables());
        assert!(trace.run.partial.is_some() && !trace.run.method.contains("raised"));
    }
}

/// A normal that cancels at one of its evaluations, and then takes this long for each.
fn cancelling<'c>(
    at: u64,
    cancel: &'c Cancel,
    count: &'c AtomicU64,
    delay: u64,
) -> impl Target + 'c {
    FnTarget::new(3, move |x, gradient| {
        if count.fetch_add(1, Relaxed) >= at {
            cancel.cancel();
            std::thread::sleep(Duration::from_millis(delay));
        }
        gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = -x);
        -0.5 * x.iter().map(|x| x * x).sum::<f64>()
    })
}

#[test]
fn a_long_trajectory_is_abandoned() {
    let (cancel, count) = (Cancel::new(), AtomicU64::new(0));
    let sampler = Hmc::new(0.001, 10_000).seed(1).chains(1).warmup(0);
    let target = cancelling(35_000, &cancel, &count, 1);
    let trace = sampler.sample_with(&target, &Controls::default().cancel_by(&cancel)).unwrap();
    assert!(trace.draws() == 3 && count.load(Relaxed) < 36_000);
    assert!(is_prefix(&trace, &sampler.draws(3).sample(&normal(3)).unwrap()));
}

#[test]
fn every_other_method_stops_within_a_few_evaluations() {
    let methods: [&dyn Sampler; 5] = [
        &Smc::default(),
        &Grid::default(),
        &Advi::default(),
        &Pathfinder::default(),
        &LaplaceApproximation::default(),
    ];
    for (method, at) in methods.into_iter().flat_map(|method| [(method, 0), (method, 2000)]) {
        let (cancel, count) = (Cancel::new(), AtomicU64::new(0));
        let controls = Controls::default().cancel_by(&cancel);
        let outcome =
            on_threads(1, || method.sample_with(&cancelling(at, &cancel, &count, 0), &controls));
        assert_refused(outcome, &["was cancelled before it had any draws"]);
        assert!(count.into_inner() < at + 600);
    }
}
