//! Gaussian processes beside other parts of a model.

use approx::assert_relative_eq;
use flujo::model::{ModelError, Verdict};
use flujo::prelude::*;

use crate::support::*;

const X: [f64; 5] = [0.0, 1.0, 2.0, 3.0, 5.0];
const Y: [f64; 5] = [0.2, 0.9, 1.0, 0.1, -0.8];

fn moments(statements: impl FnOnce(&Builder), x: &[f64]) -> Result<Trace, ModelError> {
    let model = Model::build(statements).unwrap();
    let posterior = model.simulation().draws(2).seed(1).run().unwrap();
    model.simulation().posterior(&posterior).data(Data::new().with("x", x)).moments().run()
}

#[test]
fn inducing_points_keep_the_kernel_that_was_fitted() {
    let statements = |m: &Builder| {
        let x = m.data("x", X);
        Inducing::new(ExpQuad::new(x.mean() / 2.0), 0.3).points(X).observe(m, "y", x, Y);
    };
    let exact = GaussianProcess::new(ExpQuad::new(1.1)).noise(0.3).condition(X, Y).unwrap();
    let found =
        moments(statements, &[0.5, 40.0]).unwrap().element("y_latent_mean[0]").unwrap()[[0, 0]];
    assert_relative_eq!(found, exact.predict([0.5]).unwrap().mean[0], max_relative = 1e-4);
}

#[test]
fn moments_leave_out_a_variance_that_another_process_adds_to() {
    let as_a_mean = |m: &Builder| {
        let x = m.data("x", X);
        let g = Latent::new(ExpQuad::new(1.0)).prior(m, "g", x);
        m.observe("y", Normal::new(Hsgp::new(ExpQuad::new(1.0)).mean(g).prior(m, "f", x), 1.0), Y);
    };
    let found = moments(as_a_mean, &[4.0]).unwrap();
    assert!(found.get("g_variance").is_ok() && found.get("f_variance").is_err());

    let as_the_noise = |m: &Builder| {
        let x = m.data("x", X);
        let g = Latent::new(ExpQuad::new(1.0)).prior(m, "g", x);
        Marginal::new(ExpQuad::new(1.0), g.exp()).observe(m, "y", x, Y);
    };
    let found = moments(as_the_noise, &[4.0]).unwrap();
    assert!(found.get("g_variance").is_ok() && found.get("y_variance").is_err());
}

#[test]
fn moments_do_not_reuse_a_parameter_of_the_training_rows() {
    let statements = |m: &Builder| {
        let u = m.param_over("u", 5, Normal::new(0.0, 1.0));
        Marginal::new(ExpQuad::new(1.0), 0.3).mean(u).observe(m, "y", m.data("x", X), Y);
    };
    let error = moments(statements, &X.map(|x| x + 0.5)).unwrap_err();
    assert_mentions(&error.to_string(), &["`u` has one element for each training row"]);
}

#[test]
fn a_check_sees_an_approximation_that_enters_a_prior() {
    let model = Model::build(|m| {
        let f = m.graph().name("f", m.param("a", Normal::new(0.0, 1.0)) * m.data("x", X));
        m.observe("y", Normal::new(m.param("theta", Normal::new(f, 0.5)), 1.0), Y);
        m.check(m.resolution("size", &[1.0]), &[f], |review| {
            let (_, gradient) = review.likelihood_in(0)?.at(0, &[0.0; 5])?;
            Ok(Verdict::Adequate { note: format!("{gradient:?}") })
        });
    })
    .unwrap();
    let draw = model.simulation().draws(1).given(Data::new().with("theta", X)).run().unwrap();
    assert_eq!(model.review(&draw).notes, [format!("{:?}", X.map(|theta| 4.0 * theta))]);
}

/// A fast cycle on a slow one, far beyond twice these resolutions, must not pass for noise.
#[test]
fn a_signal_too_fast_for_an_approximation_is_noticed() {
    let x: Vec<_> = (0..300).map(f64::from).collect();
    for (cycle, is_inducing) in [(0.0, false), (1.0, false), (0.0, true), (1.0, true)] {
        let signal =
            |(x, e): (&f64, f64)| 2.0 * (0.01 * x).sin() + cycle * (0.8976 * x).sin() + 0.2 * e;
        let y: Vec<_> = x.iter().zip(noise(1, 300)).map(signal).collect();
        let model = Model::build(|m| {
            let kernel = ExpQuad::new(m.param("ell", LogNormal::new(4.7, 0.2))).amplitude(2.0);
            let (sigma, x) = (m.param("sigma", HalfNormal::new(1.0)), m.data("x", &x));
            if is_inducing {
                Inducing::new(kernel, sigma).count(12).observe(m, "y", x, &y);
            } else {
                m.observe(
                    "y",
                    Normal::new(Hsgp::new(kernel).size(20).boundary(4.0).prior(m, "f", x), sigma),
                    &y,
                );
            }
        });
        let fit = model.unwrap().fit(Nuts::default().seed(1).draws(200)).unwrap();
        let warnings = fit.trace().run.warning_text();
        assert_eq!(
            warnings.contains("residuals that follow the inputs"),
            cycle > 0.0,
            "{warnings}"
        );
    }
}

#[test]
fn jitter_never_quietly_swamps_a_term_or_a_slope() {
    let on = |origin: f64, is_nested: bool| {
        Model::build(|m| {
            let (trend, wiggle) = (Linear::new(0.0), ExpQuad::new(1.5).amplitude(0.1));
            let kernel = if is_nested { (wiggle + trend).amplitude(2.0) } else { trend };
            Latent::new(kernel).prior(m, "f", m.data("x", X.map(|x| x + origin)));
        })
    };
    for (origin, is_nested) in [(2000.0, true), (1.7e9, false)] {
        assert_mentions(&on(origin, is_nested).unwrap_err().to_string(), &["swamps", "centre"]);
        assert!(on(0.0, is_nested).is_ok());
    }
}
