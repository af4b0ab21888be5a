//! Starts at which the density is zero, given starts, and posteriors that defeat tuning.

use flujo::prelude::*;

use crate::{assert_moments, methods};

fn wall() -> Model {
    let model = Model::build(|m| {
        let t = m.param("t", Exponential::new(0.01));
        m.observe("y", Uniform::new(0.0, t), [120.0, 340.0, 95.0]);
    });
    model.unwrap()
}

fn at(name: &str, value: f64) -> Data {
    Data::new().with(name, value)
}

#[test]
fn a_start_is_found_beyond_a_wall() {
    for method in methods!(6.0, 0.15, .seed(1).draws(5000)) {
        assert_moments(&method.sample(&wall()).unwrap(), "t", 400.03, 63.10);
    }
}

#[test]
fn a_given_start_is_used_on_the_users_scale_or_refused() {
    for method in methods!(6.0, 0.15, .seed(1).draws(5000).start(at("t", 500.0))) {
        let trace = method.sample(&wall()).unwrap();
        assert_moments(&trace, "t", 400.03, 63.10);
        let start = |data: &Data| data.get("t").unwrap().numbers().unwrap().sum();
        assert!(trace.run.starts.iter().all(|data| (start(data) - 500.0).abs() < 1e-10));
    }
    for (start, expected) in [(at("t", -1.0), "`t` is -1"), (at("tt", 500.0), "no parameter `tt`")]
    {
        for method in methods!(6.0, 0.15, .start(start.clone())) {
            let error = method.sample(&wall()).unwrap_err().to_string();
            assert!(error.contains(expected), "{error}");
        }
    }
}

#[test]
fn separated_outcomes_under_a_flat_prior_are_never_passed_off() {
    let model = Model::build(|m| {
        let predictor = m.param("b", Flat::new()) * m.data("x", [-2.0, -1.0, 1.0, 2.0]);
        m.observe("y", Bernoulli::from_logit(predictor), [0.0, 0.0, 1.0, 1.0]);
    });
    let model = model.unwrap();
    for seed in 0..3 {
        // Trajectories never turn here, so the compound's are kept short.
        let short = Compound::default().step(["b"], Nuts::default().max_depth(4)).seed(seed);
        let mut methods =
            [methods!(0.0, 1.0, .seed(seed).warmup(3000)), methods!(0.0, 1.0, .seed(seed))];
        methods[0][5] = Box::new(short.clone().warmup(3000));
        methods[1][5] = Box::new(short);
        for (index, method) in methods.iter().flatten().enumerate() {
            let message = match method.sample(&model) {
                Ok(trace) => trace.run.warning_text(),
                Err(error) => error.to_string(),
            };
            assert!(message.contains("improper") && message.contains("`b`"), "{index}: {message}");
        }
    }
    let error = EllipticalSlice::default().sample(&model).unwrap_err();
    assert!(error.to_string().contains("known to be normal"));
}

#[test]
fn a_zero_or_constant_gradient_at_the_start_does_no_harm() {
    let normal = Model::build(|m| {
        m.param("x", Normal::new(0.0, 1.0));
    });
    let laplace = Model::build(|m| {
        m.param("x", Laplace::new(0.0, 1.0));
    });
    for (model, start, sd) in [(normal.unwrap(), 0.0, 1.0), (laplace.unwrap(), 500.0, 2_f64.sqrt())]
    {
        for method in methods!(0.0, sd, .seed(1).draws(4000).start(at("x", start))) {
            let trace = method.sample(&model).unwrap();
            // Ellipses from a normal cannot leave a tail that is so much heavier than their own.
            if start > 0.0 && trace.run.method.starts_with("elliptical") {
                assert!(trace.run.warnings[0].to_string().contains("had not settled"));
                continue;
            }
            assert_moments(&trace, "x", 0.0, sd);
        }
    }
}
