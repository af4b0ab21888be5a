//! Seeds, threads, statistics, progress and allocations.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use flujo_core::{FnTarget, Progress, Sampler, statistic};
use flujo_samplers::{MetricKind, Nuts};

use crate::support::*;

#[test]
fn threads_and_earlier_runs_change_nothing() {
    let nuts = nuts().draws(100);
    for dimension in [3, 80] {
        let target = autoregression(dimension, 0.95);
        let traces = [1, 4, 1, 3].map(|threads| on_threads(threads, || nuts.sample(&target)));
        assert!(traces[0].is_ok() && traces.iter().all(|trace| *trace == traces[0]));
    }
}

#[test]
fn no_two_chains_are_alike_even_under_nearby_seeds() {
    let mut seen = HashSet::new();
    for seed in 0..6 {
        let trace = nuts().seed(seed).draws(50).sample(&autoregression(1, 0.0)).unwrap();
        for chain in element(&trace, 0).rows() {
            let values: HashSet<u64> = chain.iter().map(|x| x.to_bits()).collect();
            assert!(seen.is_disjoint(&values));
            seen.extend(values);
        }
    }
}

#[test]
fn a_run_without_a_seed_records_the_one_that_repeats_it() {
    let (nuts, target) = (Nuts::default().draws(10), autoregression(2, 0.5));
    let trace = nuts.sample(&target).unwrap();
    assert_eq!(nuts.seed(trace.run.seed.unwrap().0).sample(&target).unwrap(), trace);
}

#[test]
fn the_statistics_describe_the_draws() {
    let calls = AtomicU64::new(0);
    let target = scalar(|x| {
        calls.fetch_add(1, Relaxed);
        (-0.5 * x * x, -x)
    });
    let trace = nuts().max_depth(2).target_accept(0.99).sample(&target).unwrap();
    assert_eq!(trace.run.gradients, calls.load(Relaxed));
    let get = |name| trace.statistic(name).unwrap();
    assert_eq!(get(statistic::LOG_DENSITY), element(&trace, 0).mapv(|x| -0.5 * x * x));
    // What the energy holds beside the potential is ½ χ²₁.
    let kinetic = &get(statistic::ENERGY) + &get(statistic::LOG_DENSITY);
    assert_moments(kinetic.view(), 0.5, 0.5_f64.sqrt());
    for ((chain, draw), &depth) in get(statistic::TREE_DEPTH).indexed_iter() {
        let at = |name| get(name)[[chain, draw]];
        let leaves = depth.exp2();
        assert!(depth <= 2.0 && (leaves - 1.0..2.0 * leaves).contains(&at(statistic::STEPS)));
        assert!(at(statistic::REACHED_MAX_TREE_DEPTH) == 0.0 || depth == 2.0);
        assert!((0.0..=1.0).contains(&at(statistic::ACCEPTANCE)));
        assert_eq!(at(statistic::STEP_SIZE), get(statistic::STEP_SIZE)[[chain, 0]]);
    }
    assert!(get(statistic::REACHED_MAX_TREE_DEPTH).sum() > 0.0);
    assert_eq!((get(statistic::DIVERGING).sum(), trace.run.warnings.len()), (0.0, 0));
}

#[derive(Default)]
struct Counter {
    expected: AtomicU64,
    done: AtomicU64,
    calls: AtomicU64,
}

impl Progress for Counter {
    fn expect(&self, total: u64) {
        self.expected.fetch_add(total, Relaxed);
    }

    fn advance(&self, iterations: u64) {
        self.calls.fetch_add(1, Relaxed);
        let done = self.done.fetch_add(iterations, Relaxed) + iterations;
        assert!(done <= self.expected.load(Relaxed));
    }
}

#[test]
fn any_length_of_warmup_is_kept_to_and_reported() {
    for length in (0..30).chain([100, 777]).map(Some).chain([None]) {
        let nuts = length.map_or(nuts(), |length| nuts().warmup(length)).chains(3).draws(7);
        let counter = Counter::default();
        let trace = nuts.sample_with_progress(&autoregression(3, 0.5), &counter).unwrap();
        assert_eq!(trace.run.warmup, length.unwrap_or(trace.run.warmup));
        let total = 3 * (trace.run.warmup as u64 + 7);
        assert_eq!((counter.expected.into_inner(), counter.done.into_inner()), (total, total));
    }
}

#[test]
fn progress_comes_in_batches_unless_iterations_are_slow() {
    let fast = Counter::default();
    nuts().draws(10_000).sample_with_progress(&autoregression(1, 0.0), &fast).unwrap();
    assert!(fast.calls.into_inner() < 2000);

    let slow = Counter::default();
    let target = FnTarget::new(1, |x, gradient| {
        std::thread::sleep(Duration::from_millis(11));
        gradient[0] = -x[0];
        -0.5 * x[0] * x[0]
    });
    nuts().chains(1).warmup(0).draws(6).max_depth(1).sample_with_progress(&target, &slow).unwrap();
    assert_eq!(slow.calls.into_inner(), 6);
}

#[test]
fn more_draws_take_no_more_allocations() {
    for (dimension, kind) in
        [(10, MetricKind::Diagonal), (10, MetricKind::LowRank), (200, MetricKind::LowRank)]
    {
        let target = autoregression(dimension, 0.8);
        let [_, few, many] = on_threads(1, || {
            // The first run also fills the buffers that libraries keep for each thread.
            [1, 1, 300].map(|draws| {
                let run =
                    || drop(nuts().chains(2).metric(kind).draws(draws).sample(&target).unwrap());
                allocation_counter::measure(run).count_total
            })
        });
        assert!(few > 0 && few == many, "{few} and {many}");
    }
}

#[test]
fn warmup_allocates_for_each_window_and_not_for_each_draw() {
    let count = |length| {
        let run = || drop(nuts().chains(1).warmup(length).draws(1).sample(&autoregression(3, 0.5)));
        on_threads(1, || allocation_counter::measure(run).count_total)
    };
    assert!(count(100_000) < 2 * count(1000));
}
