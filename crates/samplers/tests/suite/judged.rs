//! Runs that go on as a judge asks.

use std::sync::Mutex;

use flujo_core::{Controls, Freedom, Judge, Request, Sampler, Target, Trace, statistic};
use flujo_samplers::{AdaptiveMetropolis, Compound, Hmc, Metropolis, Slice};

use crate::support::*;

/// Makes its requests in turn, and notes what it was shown.
struct Script<'r>(&'r [Request], Mutex<Vec<(usize, Freedom)>>);

impl Judge for Script<'_> {
    fn review(&self, trace: &Trace, freedom: Freedom) -> Request {
        let mut seen = self.1.lock().unwrap();
        seen.push((trace.draws(), freedom));
        self.0.get(seen.len() - 1).copied().unwrap_or(Request::Stop)
    }
}

fn judged(
    sampler: &dyn Sampler,
    target: &dyn Target,
    requests: &[Request],
) -> (Trace, Vec<(usize, Freedom)>) {
    let script = Script(requests, Mutex::default());
    let trace = sampler.sample_with(target, &Controls::default().judge(&script)).unwrap();
    (trace, script.1.into_inner().unwrap())
}

#[test]
fn chains_go_on_exactly_where_they_stopped() {
    let target = autoregression(3, 0.5);
    macro_rules! check {
        ($($sampler:expr),*) => {$(
            let sampler = $sampler.seed(1);
            let (trace, seen) = judged(&sampler, &target, &[1001, 1700].map(Request::Draws));
            assert_eq!(trace, sampler.draws(1700).sample(&target).unwrap());
            assert!(seen.iter().map(|it| it.0).eq([1000, 1001, 1700]));
        )*};
    }
    check!(nuts(), Slice::default(), AdaptiveMetropolis::default(), Compound::default());
    check!(Hmc::new(0.3, 4), Metropolis::random_walk(1.0));
}

#[test]
fn a_higher_acceptance_is_tuned_for_with_the_first_number_of_draws() {
    let target = autoregression(10, 0.0);
    for sampler in [&nuts() as &dyn Sampler, &Compound::default().seed(1)] {
        let plain = sampler.sample(&target).unwrap();
        let requests = [Request::Draws(1500), Request::TargetAccept(0.99)];
        let (trace, seen) = judged(sampler, &target, &requests);
        let shown: Vec<_> = seen.iter().map(|it| (it.0, it.1.target_accept.unwrap())).collect();
        assert_eq!(shown, [(1000, 0.8), (1500, 0.8), (1000, 0.99)]);
        assert!(trace.statistic(statistic::ACCEPTANCE).unwrap().mean().unwrap() > 0.97);
        assert!(trace.run.warmup > plain.run.warmup + 1500);
        assert!(trace.run.gradients > 2 * plain.run.gradients);
        assert!(trace.run.method.ends_with("target acceptance raised to 0.99"));
        assert_moments(element(&trace, 0), 0.0, 1.0);
    }
}

#[test]
fn what_the_user_chose_is_kept() {
    let target = autoregression(2, 0.0);
    let (more, higher) = (Request::Draws(2000), Request::TargetAccept(0.95));
    let cases: [(&dyn Sampler, _, _); 6] = [
        (&nuts().draws(50), more, Some((false, Some(0.8)))),
        (&nuts().target_accept(0.7), higher, Some((true, None))),
        (&nuts().warmup(0), higher, Some((true, None))),
        (&nuts().draws(50).target_accept(0.7), more, None),
        (&Slice::default().seed(1), higher, Some((true, None))),
        (&Slice::default().seed(1).draws(50), more, None),
    ];
    for (sampler, request, freedom) in cases {
        let (trace, seen) = judged(sampler, &target, &[request]);
        assert_eq!(trace, sampler.sample(&target).unwrap());
        assert!(seen.iter().map(|it| (it.1.draws, it.1.target_accept)).eq(freedom));
    }
}

#[test]
fn a_request_that_cannot_be_met_ends_the_run() {
    let target = autoregression(2, 0.0);
    let draws = [0, 1000, 1 << 40, usize::MAX].map(Request::Draws);
    for request in draws.into_iter().chain([0.5, 0.8, 1.0, f64::NAN].map(Request::TargetAccept)) {
        let (trace, seen) = judged(&nuts(), &target, &[request, Request::Draws(1200)]);
        assert_eq!((trace, seen.len()), (nuts().sample(&target).unwrap(), 1));
    }
}
