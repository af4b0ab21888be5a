//! Warm-up on posteriors that are badly scaled, far away, huge or split.

use flujo_core::{Data, FnTarget, Sampler, Target, statistic};

use crate::support::*;

#[test]
fn the_step_size_meets_its_target() {
    for (dimension, target) in [(2, 0.8), (30, 0.6), (30, 0.8), (30, 0.95)] {
        let nuts = nuts().target_accept(target).warmup(1000);
        let trace = nuts.sample(&log_gammas(dimension, 5.0)).unwrap();
        let acceptance = trace.statistic(statistic::ACCEPTANCE).unwrap().mean().unwrap();
        let rejections = (1.0 - acceptance) / (1.0 - target);
        assert!((0.85..1.15).contains(&rejections), "{acceptance} for {target}");
    }
}

/// Logarithms of independent Gamma(`shape`, `shape`) variables, which a large shape makes normal.
fn log_gammas(dimension: usize, shape: f64) -> impl flujo_core::Target {
    flujo_core::FnTarget::new(dimension, move |x, gradient| {
        gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = -shape * x.exp_m1());
        shape * x.iter().map(|x| x - x.exp()).sum::<f64>()
    })
}

#[test]
fn a_nearly_normal_posterior_takes_three_steps_a_draw_and_keeps_its_skew() {
    let trace = nuts().draws(2000).sample(&log_gammas(40, 200.0)).unwrap();
    assert!(mean_steps(&trace) < 3.5);
    assert_gamma_moments(&trace, 200.0);
}

#[test]
fn thousands_of_slightly_skewed_coordinates_take_few_more_steps() {
    let trace = nuts().draws(300).sample(&log_gammas(2000, 100.0)).unwrap();
    // Three steps this short do not turn, so a tree would take seven.
    assert!(trace.statistic(statistic::STEP_SIZE).unwrap().iter().all(|&size| size < 1.1));
    assert!(mean_steps(&trace) < 5.0, "{}", mean_steps(&trace));
    assert!(flujo_diagnostics::ess_bulk(element(&trace, 0)).unwrap() > 800.0);
    assert_gamma_moments(&trace, 100.0);
}

#[test]
fn one_skewed_coordinate_among_many_keeps_the_trajectories_doubling() {
    let target = FnTarget::new(300, |x, gradient| {
        gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = -x);
        gradient[0] = -x[0].exp_m1();
        x[0] - x[0].exp() - 0.5 * x[1..].iter().map(|x| x * x).sum::<f64>()
    });
    let trace = nuts().draws(300).sample(&target).unwrap();
    let steps = trace.statistic(statistic::STEPS).unwrap();
    let is_cut = steps.iter().filter(|&&steps| !(steps as u32 + 1).is_power_of_two());
    assert!(is_cut.count() < 30);
    assert_mean(element(&trace, 0).exp().view(), 1.0);
}

/// Central moments of a Gamma variable, averaged over the coordinates of each draw.
#[track_caller]
fn assert_gamma_moments(trace: &flujo_core::Trace, shape: f64) {
    for (power, expected) in [(1, 0.0), (2, 1.0 / shape), (3, 2.0 / (shape * shape))] {
        let powers = trace.get("x").unwrap().flat().mapv(|x| x.exp_m1().powi(power));
        let draws = powers.mean_axis(ndarray::Axis(2)).unwrap();
        let error = flujo_diagnostics::mcse_mean(draws.view()).unwrap();
        assert!((draws.mean().unwrap() - expected).abs() < 4.0 * error, "power {power}");
    }
}

#[test]
fn an_easy_posterior_gets_a_short_warmup_and_a_diagonal_metric() {
    let trace = nuts().sample(&autoregression(10, 0.0)).unwrap();
    assert!(trace.run.warmup < 150, "{}", trace.run.warmup);
    assert_eq!(trace.run.method, "NUTS with a diagonal metric");
}

#[test]
fn scales_from_a_millionth_to_a_million() {
    let sd = |at: usize| 10_f64.powi(at as i32 - 6);
    let target = FnTarget::new(13, |x, gradient| {
        let z = |at: usize| x[at] / sd(at) - 100.0;
        (0..13).for_each(|at| gradient[at] = -z(at) / sd(at));
        -0.5 * (0..13).map(|at| z(at).powi(2)).sum::<f64>()
    });
    for chains in [1, 4] {
        let trace = nuts().chains(chains).draws(4000).sample(&target).unwrap();
        (0..13).for_each(|at| assert_moments(element(&trace, at), 100.0 * sd(at), sd(at)));
        assert!(mean_steps(&trace) < 8.0);
    }
}

/// Intercept, slope and ln σ under flat priors, for `rows` rows whose predictor has mean `centre`
/// and variance 1, and whose least-squares line 500 + 3x leaves a mean square of 0.01.
fn regression(rows: f64, centre: f64) -> impl Target {
    FnTarget::new(3, move |x, gradient| {
        let (tilt, weight) = (x[1] - 3.0, rows * (-2.0 * x[2]).exp());
        let shift = x[0] - 500.0 + tilt * centre;
        let square = 0.01 + shift * shift + tilt * tilt;
        let slopes = [-weight * shift, -weight * (shift * centre + tilt), weight * square - rows];
        gradient.copy_from_slice(&slopes);
        -0.5 * weight * square - rows * x[2]
    })
}

#[test]
fn regressions_on_a_predictor_that_is_not_centred() {
    // The correlations are 0.99999 and 1 − 5e-11.
    for (rows, centre) in [(62.0, 224.0), (62.0, 1e5), (1e6, 224.0)] {
        for chains in [1, 4] {
            let trace = nuts().chains(chains).sample(&regression(rows, centre)).unwrap();
            let slope_sd = f64::sqrt(0.01 / (rows - 4.0));
            assert_moments(element(&trace, 0), 500.0, slope_sd * f64::hypot(centre, 1.0));
            assert_moments(element(&trace, 1), 3.0, slope_sd);
            assert!(trace.run.gradients < 10 * 1000 * chains as u64, "{}", trace.run.gradients);
            assert!(trace.run.warnings.is_empty());
        }
    }
}

#[test]
fn a_start_where_the_gradient_is_zero() {
    let nuts = nuts().start(Data::new().with("x", 0.0));
    assert_moments(element(&nuts.sample(&autoregression(1, 0.0)).unwrap(), 0), 0.0, 1.0);
}

#[test]
fn a_start_where_the_gradient_is_constant() {
    let laplace = scalar(|x| (-x.abs(), -x.signum()));
    let trace = nuts().start(Data::new().with("x", 500.0)).sample(&laplace).unwrap();
    assert_moments(element(&trace, 0), 0.0, 2_f64.sqrt());
}

#[test]
fn a_start_where_the_gradient_fades() {
    let student = scalar(|x| (-3.0 * (x * x / 5.0).ln_1p(), -6.0 * x / (5.0 + x * x)));
    let trace = nuts().start(Data::new().with("x", 1e6)).sample(&student).unwrap();
    assert_mean(element(&trace, 0), 0.0);
}

#[test]
fn starts_on_an_exponential_wall() {
    // exp(200 x) ~ Gamma(50, 1), and random starts reach exp(400).
    let target = scalar(|x| (1e4 * x - (200.0 * x).exp(), 1e4 - 200.0 * (200.0 * x).exp()));
    let trace = nuts().chains(8).sample(&target).unwrap();
    assert_moments(element(&trace, 0).mapv(|x| (200.0 * x).exp()).view(), 50.0, 50_f64.sqrt());
    assert!(trace.run.warmup < 200, "{}", trace.run.warmup);
}

#[test]
fn fifty_thousand_parameters() {
    let trace = nuts().chains(2).warmup(60).draws(5).sample(&autoregression(50_000, 0.0)).unwrap();
    // Over so many independent coordinates, each draw shows the variance to 0.6%.
    for draw in trace.get("x").unwrap().flat().rows() {
        assert!((draw.var(0.0) - 1.0).abs() < 4.0 * f64::sqrt(2.0 / 50_000.0));
    }
    assert!(mean_steps(&trace) < 128.0);
}
