//! An approximation is right or says that it is not, and raises no false alarm.

use flujo::core::{FnTarget, Target};
use flujo::prelude::*;

use crate::support::{assert_mentions, eight_schools};
use crate::{assert_close, assert_right, error, methods, normal};

/// Each method refuses the target, warns, or has these moments to 0.2 sd.
#[track_caller]
fn assert_right_or_flagged(target: &dyn Target, element: &str, mean: f64, sd: f64) {
    for seed in 0..4 {
        for (name, method) in methods(seed, &Data::new()) {
            let Ok(trace) = method.sample(target) else { continue };
            let error = error(&trace, element, mean, sd);
            assert!(
                error < 0.2 || !trace.run.warnings.is_empty(),
                "{name}, seed {seed}: {error} sd"
            );
        }
    }
}

fn funnel(width: usize) -> Model {
    let statements = |m: &Builder| {
        let v = m.param("v", Normal::new(0.0, 3.0));
        m.param_over("x", width, Normal::new(0.0, (0.5 * v).exp()));
    };
    Model::build(statements).unwrap()
}

#[test]
fn a_normal_posterior_raises_no_false_alarm() {
    for (seed, (size, spread)) in
        (0..).zip([(1, 10_f64), (2, 10.0), (5, 10.0), (40, 1.5), (40, 10.0)])
    {
        let sds: Vec<_> = (0..size).map(|at| spread.powi(at % 5 - 2)).collect();
        let target = normal(sds.iter().map(|sd| 30.0 * sd).collect(), sds.clone(), 0.0);
        for (name, method) in methods(seed, &Data::new()) {
            let trace = method.sample(&target).unwrap();
            if trace.run.warnings.is_empty() {
                assert_right(&trace, "x[0]", 30.0 * sds[0], sds[0]);
                continue;
            }
            // L-BFGS alone does not cross a condition number of 10⁸ in 40 dimensions.
            assert!((size, spread) == (40, 10.0) && name.to_lowercase().contains("path"), "{name}");
            assert!(error(&trace, "x[4]", 30.0 * sds[4], sds[4]) > 0.2, "{name}");
        }
    }
}

#[test]
fn laplace_finds_a_covariance_whose_condition_number_is_10_to_the_28() {
    let (means, sds) = (vec![1e-3, 5.0, -3e7], vec![1e-6, 1.0, 1e6]);
    let target = normal(means.clone(), sds.clone(), 0.9999);
    let fit = LaplaceApproximation::default().seed(1).approximate(&target).unwrap();
    let covariance = fit.gaussian.covariance();
    for (row, column) in [(0, 0), (0, 1), (1, 1), (0, 2), (2, 2)] {
        let correlation = covariance[[row, column]] / (sds[row] * sds[column]);
        assert_close(correlation, if row == column { 1.0 } else { 0.9999 }, 1e-6);
        assert_close(fit.gaussian.mean()[column], means[column], 1e-6 * sds[column]);
    }
    assert_right(&fit.trace, "x[2]", means[2], sds[2]);
}

#[test]
fn correlations_are_corrected_or_flagged() {
    for (size, correlation) in [(2, 0.8), (2, 0.99), (2, 0.999_999), (30, 0.2), (30, 0.9)] {
        assert_right_or_flagged(
            &normal(vec![1.0; size], vec![2.0; size], correlation),
            "x[0]",
            1.0,
            2.0,
        );
    }
}

#[test]
fn funnels_are_corrected_or_flagged() {
    assert_right_or_flagged(&funnel(1), "v", 0.0, 3.0);
    assert_right_or_flagged(&funnel(9), "v", 0.0, 3.0);
    assert_right_or_flagged(&eight_schools(true), "tau", 3.5977, 3.2200);
    let fit = LaplaceApproximation::default().seed(1).approximate(&funnel(9)).unwrap();
    assert_mentions(&fit.trace.run.warning_text(), &["Pareto k", "`Nuts`"]);
    assert!(!fit.check.is_corrected && fit.trace.run.log_evidence.is_none());
    assert_right(&Inla::default().seed(1).sample(&funnel(9)).unwrap(), "v", 0.0, 3.0);
}

#[test]
fn a_curved_posterior_with_thin_arms_is_corrected_or_flagged() {
    let banana = Model::build(|m| {
        let v = m.param("v", Normal::new(0.0, 1.0));
        m.param("x", Normal::new(v * v, 0.5));
    });
    assert_right_or_flagged(&banana.unwrap(), "x", 1.0, 1.5);
}

#[test]
fn draws_that_are_not_corrected_are_the_approximations_own_and_are_judged_as_such() {
    let sample = |correlation| {
        let target = normal(vec![0.0; 2], vec![1.0; 2], correlation);
        Advi::mean_field().seed(1).correction(false).sample(&target).unwrap()
    };
    assert_right(&sample(0.3), "x[0]", 0.0, 0.91_f64.sqrt());
    let narrow = sample(0.8);
    assert!(error(&narrow, "x[0]", 0.0, 0.6) < 0.07);
    assert_mentions(&narrow.run.warnings[0].to_string(), &["is off by 0.4", "`correction`"]);
}

#[test]
fn a_second_mode_is_reported_even_from_a_start_in_the_first() {
    for share in [0.5, 0.01] {
        let target = FnTarget::new(1, move |x, gradient| {
            let term = |centre: f64, share: f64| share.ln() - 8.0 * (x[0] - centre).powi(2);
            let (left, right) = (term(-3.0, share), term(3.0, 1.0 - share));
            let total = left.max(right) + (-(left - right).abs()).exp().ln_1p();
            gradient[0] = 16.0 * (3.0 - x[0] - 6.0 * (left - total).exp());
            total
        });
        let target = target.with_gaussian_blocks([0]);
        for start in [Data::new(), Data::new().with("x", 3.0)] {
            for (_, method) in methods(1, &start) {
                let warnings = method.sample(&target).unwrap().run.warning_text();
                assert_mentions(&warnings, &["more than one mode", "`x[0]`", "`Smc`"]);
            }
        }
    }
}

/// There is one mode and no valley, and neither a draw nor a random point lands on the spike.
#[test]
fn a_spike_that_only_the_searches_find_is_reported_if_its_mass_matters() {
    let warnings = |share: f64| {
        let target = FnTarget::new(3, move |x, gradient| {
            let squares: f64 = x.iter().map(|x| x * x).sum();
            let term = |share: f64, sd: f64| (share / sd.powi(3)).ln() - 0.5 * squares / (sd * sd);
            let (spike, slab) = (term(share, 1e-3), term(1.0 - share, 1.0));
            let total = spike.ln_add_exp(slab);
            let precision = 1e6 * (spike - total).exp() + (slab - total).exp();
            gradient.iter_mut().zip(x).for_each(|(slope, x)| *slope = -precision * x);
            total
        });
        Advi::mean_field().seed(1).sample(&target).unwrap().run.warning_text()
    };
    assert_mentions(&warnings(0.1), &["mass that the draws do not account for", "`Smc`"]);
    assert_eq!(warnings(0.001), "");
}

#[test]
fn a_summed_out_switchpoint_is_drawn_back() {
    let model = Model::build(|m| {
        let is_on = m.param("is_on", Bernoulli::new(0.5));
        m.observe("y", Normal::new(m.param("mu", Normal::new(0.0, 1.0)) + is_on, 1.0), 2.0);
    });
    let share = 1.0 / (1.0 + (-0.75_f64).exp());
    for (_, method) in methods(1, &Data::new()) {
        let trace = method.sample(model.as_ref().unwrap()).unwrap();
        assert_right(&trace, "is_on", share, (share * (1.0 - share)).sqrt());
    }
}

#[test]
fn a_mode_that_no_start_about_zero_leads_to_is_found_from_the_prior() {
    // By symmetry, half of the mass is at 1 and half at 21.
    let model = Model::build(|m| {
        let t = m.param("t", Normal::new(11.0, 10.0));
        m.observe("y", Normal::new((t - 11.0).square(), 5.0), [100.0, 101.0, 99.0]);
    });
    assert_right_or_flagged(&model.unwrap(), "t", 11.0, 10.0);
}

#[test]
fn a_second_mode_is_reported_where_both_have_a_kink() {
    let model = Model::build(|m| {
        let t = m.param("t", Normal::new(0.0, 3.0));
        m.observe("y", Laplace::new(t.square(), 0.1), [1.0, 1.1, 0.9]);
    });
    assert_right_or_flagged(&model.unwrap(), "t", 0.0, 1.0);
}

#[test]
fn a_likelihood_that_levels_off_under_a_wide_prior_is_not_overlooked() {
    // Half of 100 answers are right, and the chance is never below ¼ or above ¾.
    let model = Model::build(|m| {
        let b = m.param("b", Normal::new(0.0, 1e4));
        m.observe("right", Binomial::new(100.0, b.sigmoid() * 0.5 + 0.25), 50.0);
    });
    let chance = |b: f64| 0.25 + 0.5 / (1.0 + (-b).exp());
    let density = |b: f64| (chance(b) * chance(-b)).powi(50) * (-0.5 * (b / 1e4).powi(2)).exp();
    let moment = |power: i32| -> f64 {
        (-400_000..=400_000).map(|at| f64::from(at) / 8.0).map(|b| b.powi(power) * density(b)).sum()
    };
    assert_right_or_flagged(&model.unwrap(), "b", 0.0, (moment(2) / moment(0)).sqrt());
}

#[test]
fn the_slab_under_a_narrow_spike_is_not_overlooked() {
    let (y, noise) = (0.1, 0.2_f64);
    let model = Model::build(|m| {
        let sd = m.param("is_slab", Bernoulli::new(0.5)).select(1.0, 1e-5);
        m.observe("y", Normal::new(m.param("b", Normal::new(0.0, sd)), noise), y);
    });
    let evidence = |sd: f64| (-0.5 * (y / sd).powi(2)).exp() / sd;
    let share = 1.0 / (1.0 + evidence(noise) / evidence(noise.hypot(1.0)));
    let gain = 1.0 / (1.0 + noise * noise);
    let (mean, square) = (share * gain * y, share * ((gain * y).powi(2) + gain * noise * noise));
    assert_right_or_flagged(&model.unwrap(), "b", mean, (square - mean * mean).sqrt());
}
