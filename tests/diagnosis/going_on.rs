//! A default fit goes on until it is good enough, and a setting that the user chose stays.

use flujo::core::statistic;
use flujo::prelude::*;
use flujo::workflow::Cause;

use crate::support::{assert_mentions, assert_moments, eight_schools, fit, on_threads};

fn normal() -> Model {
    let statements = |m: &Builder| {
        m.param("x", Normal::new(0.0, 1.0));
    };
    Model::build(statements).unwrap()
}

/// A curved valley, in which steps of the default size diverge now and then.
fn banana() -> Model {
    let statements = |m: &Builder| {
        let [x, y] = ["x", "y"].map(|name| m.param(name, Normal::new(0.0, 1.0)));
        m.potential("valley", -(y - x.square()).square() * 40.0);
    };
    Model::build(statements).unwrap()
}

#[test]
fn an_easy_fit_is_the_samplers_first_round() {
    let (fit, trace) = (fit(&normal()), Nuts::default().seed(1).sample(&normal()).unwrap());
    assert_eq!(fit.trace().variables(), trace.variables());
    assert_eq!(fit.summary().to_string(), Summary::of(&trace).to_string());
}

#[test]
fn slow_chains_grow_until_they_are_good_enough_on_any_number_of_threads() {
    for chains in [1, 4, 8] {
        let walk = Metropolis::random_walk(0.3).seed(1).chains(chains);
        let fit = normal().fit(&walk).unwrap();
        let summary = fit.summary();
        let row = summary.row("x").unwrap();
        assert!(fit.is_reliable() && fit.trace().draws() > 1000, "{summary}");
        assert!(row.rhat.unwrap() <= 1.01 && row.least_ess().unwrap() >= 400.0);
        assert!(row.least_ess().unwrap() < 4000.0, "it went on too long: {summary}");
        assert_moments(fit.trace(), "x", 0.0, 1.0);
        assert_eq!(fit.trace(), on_threads(3, || normal().fit(&walk)).unwrap().trace());
    }
}

#[test]
fn a_number_of_draws_that_was_set_is_kept() {
    let fit = normal().fit(Metropolis::random_walk(0.3).seed(1).draws(1000)).unwrap();
    assert_eq!(fit.trace().draws(), 1000);
    let finding = fit.diagnosis().find(Cause::NotConverged).unwrap();
    assert_mentions(&finding.to_string(), &["`x`", "without `.draws(n)`"]);
}

#[test]
fn the_budget_is_kept_and_running_out_is_said() {
    for sd in [0.02, 0.002] {
        let fit = normal().fit(Metropolis::random_walk(sd).seed(1)).unwrap();
        assert!(fit.trace().run.gradients <= 1_000_000, "{}", fit.trace().run.gradients);
        assert_mentions(&fit.summary().to_string(), &["UNRELIABLE", "budget of 1000000 gradients"]);
    }
}

#[test]
fn the_acceptance_is_raised_to_cure_divergences_unless_it_was_set() {
    let acceptance =
        |fit: &Fit| fit.trace().statistic(statistic::ACCEPTANCE).unwrap().mean().unwrap();
    let fixed = banana().fit(Nuts::default().seed(1).target_accept(0.8)).unwrap();
    assert!(fixed.trace().divergences() > 0 && !fixed.is_reliable());
    let free = fit(&banana());
    assert!(free.is_reliable(), "{}", free.summary());
    assert!(acceptance(&free) > acceptance(&fixed));
}

#[test]
fn divergences_that_nothing_cures_end_within_the_budget() {
    let nuts = Nuts::default().seed(1).centring(false);
    let first = nuts.sample(&eight_schools(true)).unwrap().run.gradients;
    let fit = eight_schools(true).fit(nuts).unwrap();
    assert!(!fit.is_reliable(), "{}", fit.summary());
    assert!(fit.trace().run.gradients <= (10 * first).max(1_000_000));
}

#[test]
fn a_round_that_costs_far_more_than_foreseen_is_given_up() {
    for seed in 2..8 {
        let fit = eight_schools(true).fit(Nuts::default().seed(seed).centring(false).draws(1000));
        let trace = fit.unwrap().trace().clone();
        assert!(trace.run.gradients <= 1_000_000, "seed {seed}: {}", trace.run.gradients);
        // The draws are not those of idling chains.
        let steps = trace.statistic(flujo::core::statistic::STEPS).unwrap();
        assert!(
            steps.rows().into_iter().all(|chain| chain.iter().rev().take(200).sum::<f64>() > 200.0)
        );
    }
}
