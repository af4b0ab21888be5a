//! From a closure to a summary.

use approx::assert_relative_eq;
use flujo::core::{SampleError, Target, statistic};
use flujo::diagnostics::Warning;
use flujo::prelude::*;

use crate::support::*;

#[test]
fn eight_schools_gives_its_exact_moments() {
    let mut fit = fit(&eight_schools(false));
    assert_moments(fit.trace(), "mu", 4.3968, 3.3177);
    assert_moments(fit.trace(), "tau", 3.5977, 3.2200);
    fit.trace_mut().derive("is_small", ["tau"], |[tau]| f64::from(tau < 1.0)).unwrap();
    assert_mean(fit.trace().element("is_small").unwrap(), 0.1999);
    let summary = fit.summary();
    assert!(summary.row("is_small").unwrap().ess_bulk.unwrap() > 400.0);
    assert_mentions(&summary.to_string(), &["theta[Choate]", "z[St Paul's]"]);
}

#[test]
fn centred_eight_schools_warns_and_names_a_remedy() {
    let as_written = Nuts::default().seed(1).centring(false).target_accept(0.8).draws(1000);
    let summary = eight_schools(true).fit(as_written).unwrap().summary();
    assert!(
        summary.warnings().iter().any(|warning| matches!(warning, Warning::Divergences { .. }))
    );
    assert_mentions(
        &summary.to_string(),
        &["diverged", "raise `target_accept`", "`theta` non-centred"],
    );
}

/// With a known noise the posterior is normal, with precision XᵀX/σ² + I/s².
#[test]
fn a_regression_matches_its_conjugate_posterior() {
    let x = nalgebra::DMatrix::from_row_slice(200, 3, &noise(1, 600));
    let y = &x * nalgebra::DVector::from_vec(vec![1.0, -2.0, 0.5])
        + nalgebra::DVector::from_vec(noise(2, 200));
    let covariance =
        (x.transpose() * &x + nalgebra::DMatrix::identity(3, 3) / 4.0).try_inverse().unwrap();
    let mean = &covariance * x.transpose() * &y;
    let model = Model::build(|m| {
        let beta = m.param_over("beta", 3, Normal::new(0.0, 2.0));
        let design = m.data("x", ndarray::Array2::from_shape_fn((200, 3), |at| x[at]));
        m.observe("y", Normal::new(design.dot(beta), 1.0), y.as_slice());
    });
    let fit = fit(&model.unwrap());
    for at in 0..3 {
        assert_moments(fit.trace(), &format!("beta[{at}]"), mean[at], covariance[(at, at)].sqrt());
    }
}

#[test]
fn the_parts_of_the_log_density_have_all_constants() {
    let model = Model::build(|m| {
        let rate = m.param("rate", Gamma::new(2.0, 3.0));
        m.observe("y", Poisson::new(rate), [0, 3]);
    })
    .unwrap();
    let (rate, found) = (2.0_f64, parts(&model, &[2.0_f64.ln()]));
    assert_relative_eq!(found.prior, (9.0 * rate).ln() - 3.0 * rate, max_relative = 1e-13);
    assert_relative_eq!(found.likelihood, (8.0_f64 / 6.0).ln() - 2.0 * rate, max_relative = 1e-13);
    assert_relative_eq!(found.jacobian, rate.ln());
    let total = found.prior + found.likelihood + found.jacobian;
    assert_relative_eq!(log_density(&model, &[rate.ln()]).0, total, max_relative = 1e-13);
    assert!(model.is_normalised());
}

#[test]
fn draws_depend_on_the_seed_alone() {
    let (model, nuts) = (eight_schools(false), Nuts::default().seed(7).draws(50));
    let run = |threads| {
        on_threads(threads, || {
            let fit = model.fit(&nuts).unwrap();
            (fit.trace().clone(), fit.posterior_predictive().unwrap())
        })
    };
    let (first, predicted) = run(1);
    assert!([run(4), run(1)].iter().all(|other| *other == (first.clone(), predicted.clone())));

    let next = model.fit(nuts.clone().seed(8)).unwrap();
    let traces = [
        (&first, "mu"),
        (next.trace(), "mu"),
        (&predicted, "y[0]"),
        (&next.posterior_predictive().unwrap(), "y[0]"),
    ];
    let all: Vec<_> = traces
        .iter()
        .flat_map(|(trace, name)| trace.element(name).unwrap().column(49).to_vec())
        .collect();
    assert!(all.iter().enumerate().all(|(at, draw)| !all[..at].contains(draw)));
}

fn taxis() -> Model {
    let statements = |m: &Builder| {
        let t = m.param("t", Exponential::new(0.01));
        m.observe("y", Uniform::new(0.0, t), [120.0, 340.0, 95.0]);
    };
    Model::build(statements).unwrap()
}

#[test]
fn a_start_is_found_far_from_the_default() {
    assert_moments(fit(&taxis()).trace(), "t", 400.03, 63.10);
}

#[test]
fn a_given_start_is_used_on_the_users_scale() {
    let from = |name, value: f64| {
        taxis().fit(Nuts::default().seed(1).start(Data::new().with(name, value)))
    };
    let fit = from("t", 500.0).unwrap();
    for start in &fit.trace().run.starts {
        assert_relative_eq!(
            start.get("t").unwrap().numbers().unwrap().sum(),
            500.0,
            max_relative = 1e-15
        );
    }
    assert_moments(fit.trace(), "t", 400.03, 63.10);
    assert_mentions(&from("t", -1.0).unwrap_err().to_string(), &["`t` is -1", "above 0"]);
    assert_mentions(&from("tt", 500.0).unwrap_err().to_string(), &["no parameter `tt`", "`t`"]);
    let error = from("t", 100.0).unwrap_err();
    assert!(matches!(error, SampleError::NoStart { .. }));
    assert_mentions(
        &error.to_string(),
        &["`y[1]` = 340", "Uniform(lower = 0, upper = 100)", "`t` = 100"],
    );
}

#[test]
fn a_term_that_is_never_finite_is_named() {
    let failure = |statements: &dyn Fn(&Builder)| {
        Model::build(statements).unwrap().fit(Nuts::default().seed(1)).unwrap_err().to_string()
    };
    let negative_scale = failure(&|m| {
        let s = m.param("s", HalfNormal::new(1.0));
        m.observe("y", Normal::new(0.0, s * m.data("x", [1.0, -1.0])), [0.5, 0.5]);
    });
    assert_mentions(&negative_scale, &["`y[1]`", "`sigma` is -", "must be positive", "`s` ="]);
    let edge = failure(&|m| {
        m.observe("y", LogNormal::new(m.param("mu", Flat::new()), 1.0), [1.0, 0.0]);
    });
    assert_mentions(&edge, &["`y[1]` = 0 has zero density under LogNormal"]);
    let potential =
        failure(&|m| m.potential("wall", (-1.0 - m.param("x", Flat::new()).square()).sqrt()));
    assert_mentions(&potential, &["potential `wall` is NaN", "`x` ="]);
}

#[test]
fn an_improper_posterior_ends_with_an_error_or_a_warning() {
    let model = Model::build(|m| {
        let b = m.param("b", Flat::new());
        m.observe("y", Bernoulli::new((b * m.data("x", [-2, -1, 1, 2])).sigmoid()), [0, 0, 1, 1]);
    })
    .unwrap();
    assert!(!model.is_normalised());
    match model.fit(Nuts::default().seed(1).warmup(3000)) {
        Ok(fit) => assert!(!fit.summary().warnings().is_empty(), "{}", fit.summary()),
        Err(error) => assert_mentions(&error.to_string(), &["improper"]),
    }
}

#[test]
fn an_undefined_density_is_rejected_and_reported() {
    let model = Model::build(|m| {
        let variance = m.param("variance", Normal::new(0.3, 1.0));
        m.observe("y", Normal::new(0.0, variance.sqrt()), [0.05]);
    });
    let fit = fit(&model.unwrap());
    assert!(fit.trace().element("variance").unwrap().iter().all(|&variance| variance > 0.0));
    assert!(fit.trace().run.undefined > 0);
    assert_mentions(&fit.summary().to_string(), &["NaN"]);
}

#[test]
fn a_zero_or_constant_gradient_at_the_start_does_no_harm() {
    let from = |model: Result<Model, _>, start: f64| {
        model.map(|model: Model| {
            model.fit(Nuts::default().seed(1).start(Data::new().with("x", start))).unwrap()
        })
    };
    let normal = from(Model::build(|m| _ = m.param("x", Normal::new(0.0, 1.0))), 0.0).unwrap();
    assert_moments(normal.trace(), "x", 0.0, 1.0);
    let laplace = from(Model::build(|m| _ = m.param("x", Laplace::new(0.0, 1.0))), 500.0).unwrap();
    assert_moments(laplace.trace(), "x", 0.0, 2.0_f64.sqrt());
}

#[test]
fn links_that_saturate_keep_their_logarithms() {
    let at = |t: f64,
              statement: &dyn for<'g> Fn(&Builder<'g>, Expr<'g>),
              value: f64,
              slope: f64| {
        let (found, gradient) =
            log_density(&Model::build(|m| statement(m, m.param("t", Flat::new()))).unwrap(), &[t]);
        assert_relative_eq!(found, value, max_relative = 1e-10);
        assert_relative_eq!(gradient[0], slope, max_relative = 1e-8);
    };
    at(45.0, &|m, t| _ = m.observe("y", Bernoulli::new(t.sigmoid()), 0.0), -45.0, -1.0);
    at(
        45.0,
        &|m, t| _ = m.observe("y", Bernoulli::new(1.0 / (1.0 + (-t).exp())), [0; 50]),
        -2250.0,
        -50.0,
    );
    at(800.0, &|m, t| _ = m.observe("y", Binomial::new(3.0, t.sigmoid()), 0.0), -2400.0, -3.0);
    at(-800.0, &|m, t| _ = m.observe("y", Poisson::new(t.exp()), 2.0), -1600.69314718056, 2.0);
    at(
        -800.0,
        &|m, t| _ = m.observe("y", Poisson::new(m.data("e", [1.0, 1.0]) * t.exp()), [2, 0]),
        -1600.69314718056,
        2.0,
    );
    at(-800.0, &|m, t| _ = m.observe("y", Poisson::from_log_rate(t), 2.0), -1600.69314718056, 2.0);
    at(
        -60.0,
        &|m, t| _ = m.observe("y", OrderedLogistic::new(t, [-1.0, 2.0]), 1.0),
        -59.0510691809427,
        1.0,
    );
    at(
        45.0,
        &|m, t| {
            _ = m.observe("y", Bernoulli::new(m.stack([t.sigmoid(), (t + 1.0).sigmoid()])), [0, 0])
        },
        -91.0,
        -2.0,
    );
    at(1.0, &|m, p| _ = m.observe("y", Binomial::new(7.0, p), 7.0), 0.0, 7.0);
    at(0.0, &|m, mu| _ = m.observe("y", Poisson::new(mu), 0.0), 0.0, -1.0);
}

/// Whatever a run allocates, it allocates once: four times the draws cost no allocation more.
#[test]
fn no_gradient_or_leapfrog_step_allocates() {
    let groups: Vec<_> = (0..600).map(|row| row % 7).collect();
    let model = Model::build(|m| {
        let group = m.factor("group", &groups);
        let effect = m.param_over("effect", &group, Normal::new(0.0, 1.0));
        let beta = m.param_over("beta", 3, Normal::new(0.0, 1.0));
        let x = m.data("x", ndarray::Array2::from_shape_vec((600, 3), noise(1, 1800)).unwrap());
        let nu = m.param("nu", Gamma::new(2.0, 0.1));
        m.observe("y", StudentT::new(nu, effect.take(&group) + x.dot(beta), 1.0), noise(2, 600));
    })
    .unwrap();
    let count = |draws| {
        on_threads(1, || {
            let mut steps = 0.0;
            let allocations = allocation_counter::measure(|| {
                let trace = Nuts::default().seed(1).chains(1).draws(draws).sample(&model).unwrap();
                steps = trace.statistic(statistic::STEPS).unwrap().sum();
            });
            (allocations.count_total, steps)
        })
    };
    count(10);
    let (short, long) = (count(100), count(400));
    assert!(short.0 > 0 && long.1 >= short.1 + 900.0);
    assert_eq!(short.0, long.0);
}

/// The forward algorithm in a scan, against a sum over all eight paths.
#[test]
fn a_hidden_markov_model_from_log_densities() {
    let (y, stay) = ([0.3, 2.5, 1.0], 0.8_f64);
    let model = Model::build(|m| {
        let means = m.param("shift", Flat::new()) + m.constant([0.0, 2.0]);
        let moves = m.constant(ndarray::array![[stay, 1.0 - stay], [1.0 - stay, stay]]).ln();
        let forward = m.scan(m.constant([0.5, 0.5]).ln(), [m.data("y", y)], |before, [y]| {
            (moves + before.as_rows_of(moves)).log_sum_exp()
                + m.log_density(Normal::new(means, 1.0), y)
        });
        m.potential("paths", forward.at(-1).log_sum_exp());
    });
    let path = |(a, b, c): (usize, usize, usize)| {
        let emitted = [a, b, c]
            .into_iter()
            .zip(y)
            .map(|(state, y)| Normal::STANDARD.density(y - 0.1 - 2.0 * state as f64));
        emitted.product::<f64>()
            * 0.5
            * [a == b, b == c]
                .map(|stays| if stays { stay } else { 1.0 - stay })
                .iter()
                .product::<f64>()
    };
    let expected: f64 = ndarray::indices((2, 2, 2)).into_iter().map(path).sum();
    assert_relative_eq!(
        log_density(&model.unwrap(), &[0.1]).0,
        expected.ln(),
        max_relative = 1e-13
    );
}

#[test]
fn the_fixed_elements_of_a_correlation_raise_no_alarm() {
    let model = Model::build(|m| {
        m.param("r", LKJ::new(3, 4.0));
        m.param("factor", LKJCholesky::new(3, 4.0));
    });
    let summary = fit(&model.unwrap()).summary();
    assert!(
        !summary.warnings().iter().any(|warning| matches!(warning, Warning::Undefined { .. })),
        "{summary}"
    );
}
