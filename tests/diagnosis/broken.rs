//! Each model is broken in its own way, and the diagnosis must name the cause and the variable.

use flujo::prelude::*;
use flujo::samplers::MetricKind;
use flujo::workflow::{Cause, Finding, Severity};

use crate::support::{assert_mentions, eight_schools, fit, noise};

fn build(statements: impl FnOnce(&Builder)) -> Model {
    Model::build(statements).unwrap()
}

/// The finding with this cause, whose first variables are these.
#[track_caller]
fn found<'f>(fit: &'f Fit, cause: Cause, severity: Severity, variables: &[&str]) -> &'f Finding {
    let diagnosis = fit.diagnosis();
    println!("{diagnosis}\n");
    let finding =
        diagnosis.find(cause).unwrap_or_else(|| panic!("no {cause:?} in {}", fit.summary()));
    assert_eq!(finding.severity, severity, "{diagnosis}");
    assert!(finding.variables.iter().take(variables.len()).eq(variables), "{finding:?}");
    let shown = fit.summary().to_string();
    assert_eq!(shown.matches(&finding.evidence).count(), 1, "{shown}");
    assert_eq!(shown.matches("UNRELIABLE").count(), usize::from(!fit.is_reliable()), "{shown}");
    assert!(shown.matches("R-hat is above").count() <= 1 && shown.matches("diverged").count() <= 1);
    finding
}

#[track_caller]
fn alarm<'f>(fit: &'f Fit, cause: Cause, variables: &[&str]) -> &'f Finding {
    found(fit, cause, Severity::Alarm, variables)
}

#[track_caller]
fn note<'f>(fit: &'f Fit, cause: Cause, variables: &[&str]) -> &'f Finding {
    assert!(fit.is_reliable(), "{}", fit.summary());
    found(fit, cause, Severity::Note, variables)
}

#[test]
fn divergences_gather_in_the_neck_of_a_funnel() {
    let nuts = Nuts::default().seed(1).centring(false).target_accept(0.8);
    let fit = eight_schools(true).fit(nuts).unwrap();
    let finding = alarm(&fit, Cause::Divergences, &["tau"]);
    assert_mentions(&finding.to_string(), &["`tau` is low", "Write `theta` non-centred"]);
}

#[test]
fn chains_in_mirrored_modes_are_told_apart_at_once() {
    let model = build(|m| {
        let [level, root] = ["level", "root"].map(|name| m.param(name, Normal::new(0.0, 3.0)));
        m.observe("y", Normal::new(root.square(), 0.3), [9.1, 8.8, 9.3]);
        m.observe("z", Normal::new(level, 1.0), [0.4]);
    });
    let fit = model.fit(Nuts::default().seed(1).chains(12)).unwrap();
    let finding = alarm(&fit, Cause::SeparateModes, &["root"]);
    assert_mentions(&finding.to_string(), &["near -3.0", "near 3.0", "equally high"]);
    assert_eq!((fit.trace().draws(), fit.diagnosis().findings().len()), (1000, 1));
}

fn only_a_sum(prior_sd: f64) -> Model {
    build(|m| {
        let [a, slope, b] =
            ["a", "slope", "b"].map(|name| m.param(name, Normal::new(0.0, prior_sd)));
        let mean = a + slope * m.data("x", noise(1, 30)) - 2.0 * b;
        m.observe("y", Normal::new(mean, 1.0), noise(2, 30));
    })
}

#[test]
fn a_sum_is_an_alarm_if_it_stops_the_chains_and_else_a_note() {
    let nuts = Nuts::default().seed(1).metric(MetricKind::Diagonal).max_depth(5).draws(500);
    let slow = only_a_sum(100.0).fit(nuts).unwrap();
    let finding = alarm(&slow, Cause::Unidentified, &["a", "b"]);
    assert_mentions(&finding.evidence, &["only the sum `a` − 2 `b`", "ESS is below"]);
    note(&fit(&only_a_sum(100.0)), Cause::Unidentified, &["a", "b"]);
}

#[test]
fn an_intercept_beside_every_group_a_copied_column_and_a_product_are_ridges() {
    let groups = build(|m| {
        let group = m.factor("group", (0..200).map(|row| row % 100).collect::<Vec<i32>>());
        let alpha = m.param("alpha", Normal::new(0.0, 50.0));
        let effect = m.param_over("effect", &group, Normal::new(0.0, 50.0));
        m.observe("y", Normal::new(alpha + effect.take(&group), 1.0), noise(1, 200));
    });
    assert_mentions(
        &note(&fit(&groups), Cause::Unidentified, &["alpha", "effect"]).remedy,
        &["ZeroSum"],
    );

    let columns = [1, 2, 3].map(|seed| noise(seed, 40));
    let x = ndarray::Array2::from_shape_fn((40, 4), |(row, column)| match column {
        3 => columns[0][row] + 3.0 * columns[2][row],
        _ => columns[column][row],
    });
    let collinear = build(|m| {
        let beta = m.param_over("beta", 4, Normal::new(0.0, 20.0));
        m.observe("y", Normal::new(m.data("x", &x).dot(beta), 1.0), noise(4, 40));
    });
    note(&fit(&collinear), Cause::Unidentified, &["beta[0]", "beta[2]", "beta[3]"]);

    let product = build(|m| {
        let [a, b] = ["a", "b"].map(|name| m.param(name, LogNormal::new(0.0, 1.0)));
        m.observe("count", Poisson::new(a * b), [30, 41, 37, 28, 35]);
    });
    assert_mentions(
        &note(&fit(&product), Cause::Unidentified, &["a", "b"]).evidence,
        &["`a` × `b`"],
    );
}

#[test]
fn a_strong_correlation_alone_is_no_ridge() {
    let model = build(|m| {
        let year = m.data("year", (3950..4012).collect::<Vec<i32>>());
        let [alpha, beta] = ["alpha", "beta"].map(|name| m.param(name, Normal::new(0.0, 100.0)));
        m.observe("y", Normal::new(alpha + beta * year, 1.0), noise(1, 62));
    });
    assert_eq!(fit(&model).diagnosis().findings(), []);
}

#[test]
fn a_bound_is_an_alarm_only_if_the_data_lie_beyond_it() {
    let slope = |truth: f64| {
        let (x, errors) = (noise(1, 50), noise(2, 50));
        let y: Vec<_> = x.iter().zip(errors).map(|(x, error)| truth * x + error).collect();
        fit(&build(|m| {
            let slope = m.param("slope", Uniform::new(-5.0, 2.0));
            let sigma = m.param("sigma", HalfNormal::new(5.0));
            m.observe("y", Normal::new(slope * m.data("x", &x), sigma), y);
        }))
    };
    assert_mentions(&alarm(&slope(4.0), Cause::AgainstBound, &["slope"]).evidence, &["bound of 2"]);
    assert_eq!(slope(0.5).diagnosis().findings(), []);

    note(&fit(&eight_schools(false)), Cause::AgainstBound, &["tau"]);
    let no_failure = build(|m| {
        m.observe("y", Binomial::new(200.0, m.param("p", Beta::new(1.0, 1.0))), [200]);
    });
    note(&fit(&no_failure), Cause::AgainstBound, &["p"]);
}

#[test]
fn shallow_trees_name_the_slowest_parameter() {
    let model = build(|m| {
        let first = m.param("first", Normal::new(0.0, 1.0));
        m.param("easy", Normal::new(0.0, 1.0));
        m.param("second", Normal::new(first, 0.02));
    });
    let nuts = Nuts::default().seed(1).centring(false).metric(MetricKind::Diagonal);
    let fit = model.fit(nuts.max_depth(3).draws(1000)).unwrap();
    assert_ne!(alarm(&fit, Cause::TreeDepth, &[]).variables[0], "easy");
}

#[test]
fn a_low_bfmi_names_the_scale_that_the_energy_follows() {
    let model = build(|m| {
        let log_scale = m.param("log_scale", Normal::new(0.0, 1.0));
        m.param_over("effect", 60, Normal::new(0.0, log_scale.exp()));
    });
    let nuts = Nuts::default().seed(1).centring(false).target_accept(0.8).draws(500);
    let fit = model.fit(nuts).unwrap();
    assert_mentions(&alarm(&fit, Cause::LowBfmi, &["log_scale"]).remedy, &["`effect` non-centred"]);
}

#[test]
fn a_wall_is_found_and_no_shorter_steps_are_tried_on_it() {
    let model = build(|m| {
        m.observe("z", Normal::new(m.param("mu", Normal::new(0.0, 1.0)), 1.0), [0.3]);
        m.observe(
            "y",
            Uniform::new(0.0, m.param("t", Exponential::new(0.01))),
            [120.0, 340.0, 95.0],
        );
    });
    let nuts = Nuts::default().seed(1).draws(1000).start(Data::new().with("t", 500.0));
    let fit = model.fit(&nuts).unwrap();
    assert_mentions(&alarm(&fit, Cause::Wall, &["t"]).evidence, &["below about 340", "y[1]"]);
    assert_eq!(fit.trace().run.gradients, nuts.sample(&model).unwrap().run.gradients);
}

#[test]
fn an_improper_posterior_names_the_flat_prior_and_gets_no_more_draws() {
    let model = build(|m| {
        let [a, b] = ["a", "b"].map(|name| m.param(name, Flat::new()));
        m.observe("y", Normal::new(a + b, 1.0), [0.3, 1.2]);
    });
    match model.fit(Nuts::default().seed(1).max_depth(8)) {
        Ok(fit) => {
            alarm(&fit, Cause::Unidentified, &["a", "b"]);
            assert_mentions(
                &alarm(&fit, Cause::Improper, &[]).remedy,
                &["`a` and `b` have flat priors"],
            );
            assert_eq!(fit.trace().draws(), 1000);
        }
        Err(error) => assert_mentions(&error.to_string(), &["improper"]),
    }
}

#[test]
fn draws_that_are_not_finite_are_an_alarm_and_constant_ones_only_for_a_parameter() {
    let model = build(|m| {
        let mu = m.param("mu", Normal::new(0.0, 1.0));
        m.derived("log_mu", mu.ln());
    });
    alarm(&fit(&model), Cause::NotFinite, &["log_mu"]);

    let model = build(|m| {
        m.derived("is_huge", m.param("mu", Normal::new(0.0, 1.0)).at_least(100.0));
        m.param("sure", Bernoulli::new(1.0));
    });
    assert_eq!(fit(&model).diagnosis().findings(), []);
}

#[test]
fn steps_that_are_always_rejected_leave_chains_stuck() {
    let model = build(|m| {
        m.param("mu", Normal::new(0.0, 1.0));
    });
    let apart = model.fit(Metropolis::random_walk(1e12).seed(1)).unwrap();
    assert_mentions(&alarm(&apart, Cause::Stuck, &["mu"]).evidence, &["never moved"]);
    let together = Metropolis::random_walk(1e12).seed(1).start(Data::new().with("mu", 0.5));
    let together = model.fit(together).unwrap();
    alarm(&together, Cause::Stuck, &["mu"]);
    assert_eq!([&apart, &together].map(|fit| fit.diagnosis().findings().len()), [1; 2]);
    assert_eq!([apart.trace().draws(), together.trace().draws()], [1000; 2]);
}

#[test]
fn parameters_that_no_data_inform_are_noted() {
    let model = build(|m| {
        let x = ndarray::Array2::from_shape_fn((9, 2), |(row, column)| (row * (1 - column)) as f64);
        let beta = m.param_over("beta", 2, Normal::new(0.0, 1.0));
        let step = m.param("step", Normal::new(0.0, 1.0)).at_least(0.0);
        m.observe("y", Normal::new(m.data("x", &x).dot(beta) + 0.1 * step, 1.0), noise(1, 9));
    });
    assert_eq!(note(&fit(&model), Cause::Uninformed, &[]).variables, ["beta[1]"]);

    let model = build(|m| {
        m.param("spare", Normal::new(0.0, 1.0));
        m.observe("y", Normal::new(m.param("mu", Normal::new(0.0, 1.0)), 1.0), [0.3]);
    });
    note(&fit(&model), Cause::Uninformed, &["spare"]);
}

#[test]
fn an_approximation_that_misses_a_funnel_says_what_to_use() {
    let model = build(|m| {
        let log_scale = m.param("log_scale", Normal::new(0.0, 1.5));
        m.param_over("effect", 9, Normal::new(0.0, log_scale.exp()));
    });
    let fit = model.fit(LaplaceApproximation::default().seed(1)).unwrap();
    assert_mentions(&alarm(&fit, Cause::PoorApproximation, &[]).to_string(), &["Nuts"]);
}

#[test]
fn a_sound_fit_of_any_origin_has_no_finding() {
    let model = build(|m| {
        m.observe("y", Normal::new(m.param("mu", Normal::new(0.0, 1.0)), 1.0), [0.3, 0.9]);
    });
    let samplers: [&dyn Sampler; 5] = [
        &Slice::default().seed(1),
        &Smc::default().seed(1),
        &Grid::default().seed(1),
        &LaplaceApproximation::default().seed(1),
        &MaximumAPosteriori::default().seed(1),
    ];
    for sampler in samplers {
        let fit = model.fit(sampler).unwrap();
        assert_eq!(fit.diagnosis().findings(), [], "{}", fit.method());
    }
}

#[test]
fn the_diagnosis_follows_a_changed_trace() {
    let mut fit = fit(&eight_schools(false));
    assert!(fit.is_reliable());
    for step in [50, 1000] {
        *fit.trace_mut() = fit.trace().thin(step);
        alarm(&fit, Cause::NotConverged, &[]);
    }
    *fit.trace_mut() = Trace::new(0, 0);
    assert!(fit.summary().rows().is_empty());
}
