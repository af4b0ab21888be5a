//! Every method, crashed again and again through a store in memory, gives the draws of one run.

use std::collections::BTreeSet;
use std::sync::Arc;

use flujo::core::{Controls, FnTarget, Request, SampleError, Stream, Target};
use flujo::prelude::*;
use flujo::samplers::{Conditional, Phase, Scope, Step, Stepper};

use crate::support::*;

/// Crashes after every iteration of warm-up and of the first draws, and then now and again. Returns
/// the trace, once it has been compared, and the rounds that a crash fell in.
fn crashed(
    sampler: &dyn Sampler,
    target: &dyn Target,
    requests: &[Request],
    budget: u64,
) -> (Trace, BTreeSet<usize>) {
    let judge = Script::new(requests, budget);
    let whole = sampler.sample_with(target, &Controls::default().judge(&judge)).unwrap();
    let (store, mut rounds) = (Arc::new(Mock::default()), BTreeSet::new());
    let run = || sampler.sample_with(target, &saving(&store).judge(&Script::new(requests, budget)));
    on_threads(1, || {
        for _ in 0..100_000 {
            let (round, draws) = store.place();
            store.allow(if draws < 3 { 1 } else { 97 });
            match run() {
                Err(SampleError::Storage { .. }) => rounds.insert(round),
                outcome => return assert_eq!(outcome.unwrap(), whole),
            };
        }
        panic!("the run makes no progress");
    });
    store.allow(0);
    assert_eq!(run().unwrap(), whole, "a finished run is returned as it is");
    (whole, rounds)
}

fn resumed(sampler: &dyn Sampler, target: &dyn Target) -> Trace {
    crashed(sampler, target, &[], u64::MAX).0
}

#[test]
fn through_pooled_windows_and_a_change_of_centring() {
    assert!(resumed(&nuts().draws(30), &schools()).run.method.contains("centring"));
}

#[test]
fn through_a_low_rank_metric() {
    let ridge = FnTarget::new(70, |x, gradient| {
        let sum: f64 = x.iter().sum();
        gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = -x - 10.0 * sum);
        -0.5 * (x.iter().map(|x| x * x).sum::<f64>() + 10.0 * sum * sum)
    });
    assert!(resumed(&nuts().chains(2).draws(10), &ridge).run.method.contains("low-rank"));
}

#[test]
fn through_a_rescue() {
    let modes = FnTarget::new(1, |x, gradient| {
        let (mean, height) = if x[0] > 0.0 { (20.0, 0.0) } else { (-20.0, -30.0) };
        gradient[0] = mean - x[0];
        height - 0.5 * gradient[0].powi(2)
    });
    assert!(resumed(&nuts().chains(8).draws(10), &modes).run.method.contains("negligible"));
}

/// A normal with a far higher shelf in its tail, which chains find late.
fn shelf() -> impl Target {
    FnTarget::new(1, |x, gradient| {
        gradient[0] = -x[0];
        f64::from(x[0] > 3.7) * 60.0 - 0.5 * x[0] * x[0]
    })
}

/// A chain that finds the shelf only among its draws, and so warms up again.
fn late_finder() -> Nuts {
    let samplers = (0..200).map(|seed| nuts().chains(1).max_depth(4).draws(900).seed(seed));
    samplers.into_iter().find(|it| it.sample(&shelf()).unwrap().run.warmup > 900).unwrap()
}

#[test]
fn through_a_warmup_that_is_repeated() {
    assert!(crashed(&late_finder(), &shelf(), &[], 0).1.contains(&1));
}

#[test]
fn through_sweeps_of_whole_numbers() {
    let counts = |is_mixed: bool| {
        let model = Model::build(|m| {
            let n = m.param("n", Poisson::new(40.0));
            let p = if is_mixed { m.param("p", Beta::new(2.0, 2.0)) } else { 0.4.into() };
            m.observe("y", Binomial::new(n, p), [17.0, 15.0]);
        });
        model.unwrap()
    };
    for is_mixed in [true, false] {
        let trace = resumed(&nuts().chains(2).warmup(60).draws(20), &counts(is_mixed));
        assert!(trace.run.method.contains("Metropolis for `n`"), "{}", trace.run.method);
    }
    resumed(&Slice::default().seed(1).chains(2).warmup(60).draws(20), &counts(true));
}

#[test]
fn through_the_requests_of_a_judge() {
    let requests = [Request::Draws(1100), Request::TargetAccept(0.95), Request::Draws(1050)];
    for sampler in [&nuts().chains(2) as &dyn Sampler, &Compound::default().seed(1).chains(1)] {
        let (trace, rounds) = crashed(sampler, &normal(2), &requests, u64::MAX);
        assert_eq!((trace.draws(), rounds.len()), (1050, 2));
    }
    // A request that passes the budget is given up, and the draws from before it are returned.
    let (trace, rounds) = crashed(&nuts().chains(2), &normal(2), &requests, 0);
    assert_eq!((trace.draws(), rounds.len()), (1100, 2));
}

#[test]
fn every_other_method() {
    macro_rules! check {
        ($($sampler:expr),*) => {$(
            resumed(&$sampler.seed(1).chains(2).warmup(130).draws(20), &schools());
        )*};
    }
    check!(Slice::default(), AdaptiveMetropolis::default(), EllipticalSlice::default());
    check!(Hmc::new(0.2, 4), Metropolis::random_walk(0.5).on_user_scale());
    check!(Compound::default().step(["tau"], Slice::default()));
}

#[test]
fn more_draws_give_the_run_that_asked_for_them_at_first() {
    let (raise, sampler) = ([Request::TargetAccept(0.95)], late_finder());
    let cases: [(&dyn Target, &[Request]); 3] =
        [(&normal(2), &[]), (&normal(2), &raise), (&shelf(), &[])];
    for (target, requests) in cases {
        let store = Arc::new(Mock::default());
        let run = |draws, controls: Controls<'_>| {
            let judge = Script::new(requests, u64::MAX);
            sampler.clone().draws(draws).sample_with(target, &controls.judge(&judge))
        };
        let stored = || Controls::default().checkpoint(store.clone());
        // The first run crashes before it has all its draws.
        store.allow(200);
        run(5000, saving(&store)).unwrap_err();
        store.allow(usize::MAX);
        for draws in [200, 201, 900, 2000] {
            assert_eq!(run(draws, stored()).unwrap(), run(draws, Controls::default()).unwrap());
        }
        assert_refused(run(1999, stored()), &["has made 2000 draws", "ask for 2000 or more"]);
    }
}

#[test]
fn a_drawn_seed_is_stored() {
    let (store, sampler) = (Arc::new(Mock::default()), Nuts::default().draws(20));
    store.allow(50);
    sampler.sample_with(&normal(2), &saving(&store)).unwrap_err();
    store.allow(usize::MAX);
    let trace = sampler.sample_with(&normal(2), &saving(&store)).unwrap();
    assert_eq!(trace, sampler.seed(trace.run.seed.unwrap().0).sample(&normal(2)).unwrap());
}

#[test]
fn other_settings_and_targets_are_refused_with_what_differs() {
    let store = Arc::new(Mock::default());
    store.allow(usize::MAX);
    let (sampler, controls) = (|| nuts().draws(5), Controls::default().checkpoint(store));
    let trace = sampler().sample_with(&normal(2), &controls).unwrap();
    let others: [(&dyn Sampler, &str); 7] = [
        (&sampler().seed(2), "`seed` was 1, and is now 2"),
        (&sampler().chains(3), "`chains` was 4, and is now 3"),
        (&sampler().warmup(9), "`warmup` was automatic, and is now 9"),
        (&sampler().target_accept(0.9), "`target_accept`"),
        (&sampler().max_depth(3), "`max_depth`"),
        (&sampler().start(Data::new().with("x", 0.5)), "`start` was random, and is now x = 0.5"),
        (&Slice::default().seed(1).draws(5), "`method` was NUTS"),
    ];
    for (other, words) in others {
        assert_refused(other.sample_with(&normal(2), &controls), &[words, "another folder"]);
    }
    assert_refused(sampler().sample_with(&normal(3), &controls), &["`x` differs in its axes"]);
    let shifted = FnTarget::new(2, |x, gradient| {
        gradient.copy_from_slice(&[1e-6 - x[0], -x[1]]);
        1e-6 * x[0] - 0.5 * (x[0] * x[0] + x[1] * x[1])
    });
    assert_refused(sampler().sample_with(&shifted, &controls), &["another model or other data"]);
    assert_eq!(sampler().sample_with(&normal(2), &controls).unwrap(), trace);
}

struct Idle;

impl Step for Idle {
    fn name(&self) -> String {
        "idling".to_owned()
    }

    fn stepper(&self, _: &Scope<'_>) -> Result<Box<dyn Stepper>, SampleError> {
        Ok(Box::new(Idle))
    }
}

impl Stepper for Idle {
    fn advance(
        &mut self,
        _: &mut Conditional<'_>,
        _: Phase,
        _: &mut Stream,
    ) -> Result<(), SampleError> {
        Ok(())
    }
}

#[test]
fn what_cannot_be_saved_says_so() {
    let controls = saving(&Arc::default());
    let compound = Compound::default().step(["x"], Idle);
    assert_refused(compound.sample_with(&normal(1), &controls), &["idling", "`Stepper::save`"]);
    for sampler in [&Smc::default() as &dyn Sampler, &Grid::default(), &Advi::default()] {
        assert_refused(sampler.sample_with(&normal(1), &controls), &["cannot be saved", "`Nuts`"]);
    }
}
