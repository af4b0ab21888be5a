//! Targets with whole-number coordinates, against their exact posteriors.

use flujo_core::{
    BlockKind, Data, Evaluator, Layout, Role, Sampler, Stream, Target, Trace, ValueError, Variable,
    statistic,
};
use ndarray::Array2;
use rand::RngExt;
use statrs::function::gamma::ln_gamma;

use crate::support::*;

const OPEN: f64 = f64::INFINITY;

/// A closure of named scalars. A gradient that it does not write is NaN. Variables with no block
/// are drawn from Uniform(0, 1).
struct Mixed<F> {
    layout: Layout,
    log_density: F,
}

/// A scalar with bounds is a whole number.
fn mixed<F>(scalars: &[(&str, Option<[f64; 2]>)], log_density: F) -> Mixed<F>
where
    F: Fn(&[f64], &mut [f64]) -> f64 + Sync,
{
    let mut layout = Layout::default();
    for &(name, bounds) in scalars {
        let (role, kind) = match bounds {
            Some([lower, upper]) => {
                (Role::Discrete, BlockKind::Integer { lower: vec![lower], upper: vec![upper] })
            }
            None => (Role::Parameter, BlockKind::Continuous),
        };
        layout.push_block(Variable::new(name, role, vec![]), 1, kind);
    }
    Mixed { layout, log_density }
}

fn lone(bounds: [f64; 2], log_density: impl Fn(f64) -> f64 + Sync) -> impl Target {
    mixed(&[("n", Some(bounds))], move |x, _| {
        assert!(x[0].fract() == 0.0 && (bounds[0]..=bounds[1]).contains(&x[0]));
        log_density(x[0])
    })
}

impl<F: Fn(&[f64], &mut [f64]) -> f64 + Sync> Target for Mixed<F> {
    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn evaluator(&self) -> Box<dyn Evaluator + '_> {
        Box::new(self)
    }

    fn place(&self, values: &Data, position: &mut [f64]) -> Result<(), ValueError> {
        for (block, elements) in self.layout.match_values(values)? {
            position[block.coordinates.clone()].copy_from_slice(&elements);
        }
        Ok(())
    }
}

impl<F: Fn(&[f64], &mut [f64]) -> f64 + Sync> Evaluator for &Mixed<F> {
    fn log_density(&mut self, position: &[f64], gradient: &mut [f64]) -> f64 {
        gradient.fill(f64::NAN);
        (self.log_density)(position, gradient)
    }

    fn values(&mut self, position: &[f64], stream: &mut Stream, values: &mut [f64]) {
        let (own, drawn) = values.split_at_mut(position.len());
        own.copy_from_slice(position);
        drawn.fill_with(|| stream.random());
    }
}

fn poisson(n: f64, mean: f64) -> f64 {
    n * mean.ln() - ln_gamma(n + 1.0)
}

fn only_if(possible: bool, log_density: f64) -> f64 {
    if possible { log_density } else { -OPEN }
}

fn indicator(trace: &Trace, name: &str, holds: impl Fn(f64) -> bool) -> Array2<f64> {
    trace.element(name).unwrap().mapv(|value| holds(value).into())
}

/// k ~ Bernoulli(0.3), a ~ N(k, 1), n ~ Poisson(20) and b ~ N(n, 5).
fn interleaved() -> impl Target {
    let scalars = [("k", Some([0.0, 1.0])), ("a", None), ("n", Some([0.0, OPEN])), ("b", None)];
    mixed(&scalars, |x, gradient| {
        let (first, second) = (x[1] - x[0], (x[3] - x[2]) / 5.0);
        (gradient[1], gradient[3]) = (-first, -second / 5.0);
        x[0] * f64::ln(0.3 / 0.7) + poisson(x[2], 20.0) - 0.5 * (first * first + second * second)
    })
}

#[test]
fn whole_numbers_among_continuous_ones_get_their_own_steps() {
    let trace = nuts().draws(5000).sample(&interleaved()).unwrap();
    let exact = [("k", 0.3, 0.21), ("a", 0.3, 1.21), ("n", 20.0, 20.0), ("b", 20.0, 45.0)];
    for (name, mean, variance) in exact {
        assert_moments(trace.element(name).unwrap(), mean, f64::sqrt(variance));
    }
    let product = &trace.element("n").unwrap() * &trace.element("b").unwrap();
    assert_mean(product.view(), 420.0);
    assert!(trace.run.method.starts_with("NUTS"));
    assert!(trace.run.method.ends_with(" for `a`, `b`; Gibbs for `k`; Metropolis for `n`"));
    assert_eq!((trace.run.undefined, trace.divergences(), trace.run.warnings.len()), (0, 0, 0));
}

#[test]
fn every_value_has_its_exact_probability() {
    for count in [3, 16, 17, 40] {
        let weight = |n: f64| (7.0 * (n + 5.0)) % 5.0;
        let values = || (0..count).map(|index| f64::from(index) - 5.0);
        let target = lone([-5.0, f64::from(count) - 6.0], |n| weight(n).ln());
        let trace = nuts().draws(10_000).sample(&target).unwrap();
        let total: f64 = values().map(weight).sum();
        for value in values() {
            let hits = indicator(&trace, "n", |n| n == value);
            match weight(value) {
                0.0 => assert_eq!(hits.sum(), 0.0),
                weight => assert_mean(hits.view(), weight / total),
            }
        }
        let step = if count <= 16 { "Gibbs" } else { "Metropolis" };
        assert_eq!(trace.run.method, format!("{step} for `n`"));
        let statistics: Vec<_> = trace.statistics().collect();
        let log_densities = trace.element("n").unwrap().mapv(|n| weight(n).ln());
        assert_eq!(statistics, [(statistic::LOG_DENSITY, log_densities.view())]);
    }
}

#[test]
fn fair_coins_are_independent() {
    let target = mixed(&[("a", Some([0.0, 1.0])), ("b", Some([0.0, 1.0]))], |_, _| 0.0);
    let trace = nuts().chains(1).sample(&target).unwrap();
    assert_mean((&trace.element("a").unwrap() * &trace.element("b").unwrap()).view(), 0.25);
}

#[test]
fn narrow_and_distant_modes_get_their_shares() {
    let bump = |n: f64, centre: f64| (-0.5 * (n - centre).powi(2)).exp();
    let target = lone([1.0, 3000.0], |n| (bump(n, 40.0) + 3.0 * bump(n, 2900.0) + 1e-200).ln());
    let trace = nuts().sample(&target).unwrap();
    assert_mean(indicator(&trace, "n", |n| n > 1500.0).view(), 0.75);

    // The lower bound is known to the density alone.
    let target = lone([-OPEN, 300.0], |n| {
        only_if(n > 0.0, (bump(n, 40.0) + 3.0 * bump(n, 290.0) + 1e-30).ln())
    });
    assert_mean(indicator(&nuts().sample(&target).unwrap(), "n", |n| n > 150.0).view(), 0.75);
}

#[test]
fn counts_of_any_size_are_found_and_scaled_for() {
    for mean in [0.3, 5e3, 1e9] {
        let trace = nuts().sample(&lone([0.0, OPEN], |n| poisson(n, mean))).unwrap();
        assert_moments(trace.element("n").unwrap(), mean, mean.sqrt());
    }
    let trace = nuts().sample(&lone([-OPEN, OPEN], |n| -(n + 3e6).abs() / 1e5)).unwrap();
    assert_moments(trace.element("n").unwrap(), -3e6, 1e5 * 2_f64.sqrt());
}

#[test]
fn a_start_has_huge_counts_beside_moderate_reals() {
    let scalars = [("m", Some([0.0, OPEN])), ("x", None), ("n", Some([-OPEN, 0.0]))];
    let target = mixed(&scalars, |x, gradient| {
        gradient[1] = -x[1];
        let (m, n) = (x[0] - 7000.0, -x[2] - 5000.0);
        let log_density = poisson(m, 900.0) + poisson(n, 4.0) - 0.5 * x[1] * x[1];
        only_if(m >= 0.0 && n >= 0.0 && x[1].abs() < 20.0, log_density)
    });
    let trace = nuts().sample(&target).unwrap();
    assert_moments(trace.element("m").unwrap(), 7900.0, 30.0);
    assert_moments(trace.element("n").unwrap(), -5004.0, 2.0);
    assert_moments(trace.element("x").unwrap(), 0.0, 1.0);
}

#[test]
fn a_try_that_repeats_does_not_end_the_search() {
    let target = lone([0.0, OPEN], |n| only_if(n >= 3000.0, poisson(n - 3000.0, 9.0)));
    assert_moments(nuts().chains(32).sample(&target).unwrap().element("n").unwrap(), 3009.0, 3.0);
}

#[test]
fn a_start_is_found_for_many_numbers_in_order() {
    let names: Vec<_> = (1..=10).map(|rank| format!("s{rank}")).collect();
    let scalars: Vec<_> = names.iter().map(|name| (name.as_str(), Some([1.0, 109.0]))).collect();
    let target = mixed(&scalars, |x, _| only_if(x.is_sorted_by(|a, b| a < b), 0.0));
    let trace = nuts().draws(4000).sample(&target).unwrap();
    // The k-th of n values drawn without replacement from 1..=N has the mean k (N + 1) / (n + 1).
    for (rank, name) in (1..).zip(&names) {
        assert_mean(trace.element(name).unwrap(), 10.0 * f64::from(rank));
    }
}

#[test]
fn a_chain_that_leaves_a_negligible_mode_takes_its_whole_numbers_along() {
    let target = mixed(&[("k", Some([0.0, 1.0])), ("x", None)], |x, gradient| {
        let offset = x[1] - (100.0 * x[0] - 50.0);
        gradient[1] = -offset;
        only_if((x[1] > 0.0) == (x[0] == 1.0), 40.0 * x[0] - 0.5 * offset * offset)
    });
    let trace = nuts().chains(12).sample(&target).unwrap();
    assert!(trace.element("k").unwrap().iter().all(|&k| k == 1.0));
    assert_moments(trace.element("x").unwrap(), 50.0, 1.0);
}

#[test]
fn draws_that_find_a_far_better_mode_are_drawn_again() {
    // From (0, 0), the way to (1, 1) is through a state that comes up once in 20,000 sweeps.
    let coin = Some([0.0, 1.0]);
    let target = mixed(&[("a", coin), ("b", coin), ("x", None)], |x, gradient| {
        gradient[2] = -x[2];
        [0.0, -10.0, 40.0][(x[0] + x[1]) as usize] - 0.5 * x[2] * x[2]
    });
    let start = Data::new().with("a", 0.0).with("b", 0.0);
    let trace = nuts().draws(50_000).start(start).sample(&target).unwrap();
    assert!(trace.run.warmup > 50_000);
    assert!(trace.element("a").unwrap().iter().all(|&a| a == 1.0));
}

#[test]
fn a_target_with_no_blocks_is_drawn_from_directly() {
    let mut target = mixed(&[], |_, _| 0.0);
    target.layout.push_variable(Variable::new("u", Role::Derived, vec![]));
    let trace = nuts().sample(&target).unwrap();
    assert_moments(trace.element("u").unwrap(), 0.5, f64::sqrt(1.0 / 12.0));
    assert_eq!((trace.statistics().count(), trace.run.warmup), (0, 0));
    assert_eq!(trace.run.method, "independent draws");

    let impossible = Mixed { layout: target.layout, log_density: |_: &[f64], _: &mut [f64]| -OPEN };
    assert!(nuts().sample(&impossible).unwrap_err().to_string().contains("density is -inf"));
}

#[test]
fn threads_change_nothing_and_draws_allocate_nothing() {
    let run = |draws| nuts().draws(draws).sample(&interleaved()).unwrap();
    assert_eq!(on_threads(1, || run(100)), on_threads(3, || run(100)));
    let [_, few, many] = on_threads(1, || {
        [1, 1, 300].map(|draws| allocation_counter::measure(|| drop(run(draws))).count_total)
    });
    assert_eq!(few, many);
}

#[test]
fn bad_bounds_starts_and_posteriors_are_named() {
    let error =
        |bounds, start| nuts().start(start).sample(&lone(bounds, |_| 0.0)).unwrap_err().to_string();
    for bounds in [[3.0, 2.0], [0.2, 0.8], [f64::NAN, 1.0], [OPEN, OPEN]] {
        assert!(error(bounds, Data::new()).contains("`n` has the bounds"));
    }
    for value in [2.5, 10.0] {
        let message = error([0.0, 9.0], Data::new().with("n", value));
        assert!(message.contains("`n`") && message.contains("a whole number from 0 to 9"));
    }
    assert!(error([0.0, OPEN], Data::new()).contains("`n` ran off"));
}

#[test]
fn nan_and_locked_values_earn_warnings() {
    let trace = nuts().sample(&lone([0.0, 3.0], |n| (n - 0.5).ln())).unwrap();
    assert_mean(trace.element("n").unwrap(), 11.0 / 4.5);
    assert!(trace.run.warnings[0].to_string().contains("NaN"));

    let scalars = [("a", Some([0.0, 50.0])), ("b", Some([0.0, 50.0]))];
    let target = mixed(&scalars, |x, _| only_if(x[0] + x[1] == 50.0, 0.0));
    let trace = nuts().start(Data::new().with("a", 20.0).with("b", 30.0)).sample(&target).unwrap();
    assert!(trace.run.warnings[0].to_string().contains("`a` never left its start"));
}
