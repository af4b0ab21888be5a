//! Seeds, starts, improper posteriors and bad settings.

use flujo::core::{FnTarget, SampleError, Seed};
use flujo::prelude::*;

use crate::support::{assert_mentions, eight_schools, on_threads};
use crate::{assert_close, assert_right, error, methods, normal};

/// Those that draw, and the two modes.
fn all(seed: u64, start: &Data) -> Vec<(&'static str, Box<dyn Sampler>)> {
    let mut all = Vec::from(methods(seed, start));
    all.push(("MAP", Box::new(MaximumAPosteriori::default().seed(seed).start(start.clone()))));
    all.push(("ML", Box::new(MaximumLikelihood::default().seed(seed).start(start.clone()))));
    all
}

#[test]
fn a_seed_fixes_the_draws_whatever_the_threads() {
    let model = eight_schools(false);
    for (name, method) in all(7, &Data::new()) {
        let trace = on_threads(1, || method.sample(&model).unwrap());
        assert!(trace == on_threads(4, || method.sample(&model).unwrap()), "{name}");
        let other = method.reseeded(Seed(8)).unwrap().sample(&model).unwrap();
        assert!(trace.run.starts.iter().all(|start| !other.run.starts.contains(start)), "{name}");
        let (ours, theirs) = (trace.element("mu").unwrap(), other.element("mu").unwrap());
        let chains: Vec<_> = ours.rows().into_iter().chain(theirs.rows()).collect();
        let is_new = |at: usize| !chains[..at].contains(&chains[at]);
        assert!(trace.draws() == 1 || (0..chains.len()).all(is_new), "{name}");
    }
    let unseeded = Pathfinder::default().sample(&model).unwrap();
    assert!(
        unseeded
            == Pathfinder::default().seed(unseeded.run.seed.unwrap().0).sample(&model).unwrap()
    );
}

#[test]
fn a_wall_gives_the_right_values_a_refusal_or_a_warning() {
    let model = Model::build(|m| {
        m.observe(
            "y",
            Uniform::new(0.0, m.param("t", Exponential::new(0.01))),
            [120.0, 340.0, 95.0],
        );
    });
    let (model, start) = (&model.unwrap(), |name, value: f64| Data::new().with(name, value));
    for given in [Data::new(), start("t", 500.0)] {
        for (name, method) in all(1, &given) {
            let trace = match method.sample(model) {
                Ok(trace) => trace,
                Err(refusal) => {
                    assert_mentions(&refusal.to_string(), &["`Nuts`"]);
                    continue;
                }
            };
            assert!(
                !trace.run.warnings.is_empty() || error(&trace, "t", 400.03, 63.10) < 0.2,
                "{name}"
            );
            if trace.draws() == 1 {
                assert_close(trace.element("t").unwrap()[[0, 0]], 340.0, 0.01);
            }
            for used in trace.run.starts.iter().filter(|_| given.get("t").is_some()) {
                assert_close(used.get("t").unwrap().numbers().unwrap().sum(), 500.0, 1e-10);
            }
        }
    }
    for bad in [start("t", -1.0), start("tt", 500.0)] {
        for (name, method) in all(1, &bad).into_iter().filter(|(name, _)| *name != "INLA") {
            assert!(matches!(method.sample(model), Err(SampleError::Start(_))), "{name}");
        }
    }
}

#[test]
fn an_improper_posterior_never_passes() {
    let separated = Model::build(|m| {
        let logit = m.param("b", Flat::new()) * m.data("x", [-2.0, -1.0, 1.0, 2.0]);
        m.observe("y", Bernoulli::from_logit(logit), [0.0, 0.0, 1.0, 1.0]);
    });
    let flat_scale = Model::build(|m| {
        let x = m.param("x", Normal::new(0.0, m.param("scale", HalfFlat::new())));
        m.observe("y", Normal::new(x, 1.0), 1.0);
    });
    for seed in 0..4 {
        let cases = all(seed, &Data::new()).into_iter().map(|method| (method, &separated));
        for ((name, method), model) in
            cases.chain(methods(seed, &Data::new()).map(|method| (method, &flat_scale)))
        {
            let warnings = method.sample(model.as_ref().unwrap()).map(|trace| trace.run.warnings);
            assert_ne!(warnings, Ok(Vec::new()), "{name}, seed {seed}");
        }
    }
}

#[test]
fn a_zero_or_constant_gradient_at_the_start_does_no_harm() {
    for (_, method) in methods(1, &Data::new().with("x", 0.0)) {
        assert_right(&method.sample(&normal(vec![0.0], vec![1.0], 0.0)).unwrap(), "x[0]", 0.0, 1.0);
    }
    let kinked = Model::build(|m| _ = m.param("x", Laplace::new(0.0, 1.0))).unwrap();
    for (name, method) in methods(1, &Data::new().with("x", 500.0)) {
        match method.sample(&kinked) {
            Ok(trace) if trace.run.warnings.is_empty() => {
                assert_right(&trace, "x", 0.0, 2_f64.sqrt())
            }
            Ok(_) => assert!(!name.contains('-'), "{name} needs no curvature"),
            Err(refusal) => assert_mentions(&refusal.to_string(), &["`Nuts`"]),
        }
    }
}

#[test]
fn nan_is_a_rejection_and_is_reported() {
    let target = FnTarget::new(1, |x, gradient| {
        gradient[0] = -x[0];
        if x[0] > 3.0 { f64::NAN } else { -0.5 * x[0] * x[0] }
    });
    let trace = LaplaceApproximation::default().seed(1).sample(&target).unwrap();
    assert!(trace.run.undefined > 0 && trace.element("x[0]").unwrap().iter().all(|&x| x <= 3.0));
    assert_mentions(&trace.run.warnings[0].to_string(), &["NaN"]);
}

#[test]
fn bad_settings_and_unsuitable_targets_are_refused() {
    let target = normal(vec![0.0], vec![1.0], 0.0);
    let bad: [(&str, &dyn Sampler); 8] = [
        ("draws", &Advi::default().draws(0)),
        ("draws", &Inla::default().draws(0)),
        ("chains", &LaplaceApproximation::default().chains(0)),
        ("tolerance", &Advi::default().tolerance(f64::NAN)),
        ("paths", &Pathfinder::default().paths(0)),
        ("history", &Pathfinder::default().history(0)),
        ("nodes", &Inla::default().nodes(1)),
        ("starts", &MaximumAPosteriori::default().starts(0)),
    ];
    for (name, method) in bad {
        assert!(
            matches!(method.sample(&target), Err(SampleError::Setting { setting, .. }) if setting == name)
        );
    }
    let outcome = Inla::default().draws(usize::MAX).sample(&target);
    assert!(matches!(outcome, Err(SampleError::Memory { .. })));
    let count = Model::build(|m| _ = m.param("n", Poisson::new(3.0))).unwrap();
    let blind = FnTarget::without_gradient(1, |x| -x[0] * x[0]);
    for (_, method) in methods(1, &Data::new()) {
        assert_mentions(
            &method.sample(&count).unwrap_err().to_string(),
            &["`n` is a whole number"],
        );
        assert_mentions(&method.sample(&blind).unwrap_err().to_string(), &["needs a gradient"]);
    }
    let trace = Advi::default().seed(1).chains(1).draws(3).sample(&target).unwrap();
    assert!(trace.draws() == 3 && trace.run.warnings.is_empty());
}
