//! Whole fits, with their judge and their refits, stopped and resumed through a folder.

use flujo::core::SampleError;
use flujo::io::Checkpoint;
use flujo::prelude::*;

use crate::support::*;

/// Stops the fit after every so many iterations, and compares its end with a fit that went through.
fn interrupted(model: &Model, sampler: &dyn Sampler, every: u64) -> Fit {
    let (folder, whole) = (tempfile::tempdir().unwrap(), model.fit(sampler).unwrap());
    let fitting = || model.fitting(sampler).checkpoint(&folder);
    let mut attempts = (0..1000).map(|_| Alarm::after_reports(every).stops(fitting())).enumerate();
    let (stops, fit) = attempts
        .find_map(|(stops, outcome)| match outcome {
            Err(SampleError::Stopped { .. }) => None,
            outcome => Some((stops, outcome.unwrap())).filter(|it| !it.1.is_partial()),
        })
        .unwrap();
    assert!(stops >= 10, "{stops}");
    for fit in [fit, Alarm::at(0).stops(fitting()).unwrap()] {
        assert_eq!((fit.trace(), fit.diagnosis()), (whole.trace(), whole.diagnosis()));
    }
    assert_eq!(Checkpoint::read(&folder).unwrap().variables(), whole.trace().variables());
    whole
}

#[test]
fn a_raised_acceptance() {
    let sampler = nuts().centring(false).chains(2).draws(1000);
    let fit = interrupted(&schools(), &sampler, 173);
    assert!(fit.method().contains("raised"), "{}", fit.method());
}

#[test]
fn longer_chains() {
    let model = Model::build(|m| _ = m.param("x", Normal::new(0.0, 1.0))).unwrap();
    let fit = interrupted(&model, &Metropolis::random_walk(1.5).seed(1).chains(2), 293);
    assert!(fit.trace().draws() > 1000);
}

fn wiggle() -> Model {
    let x: Vec<f64> = (0..40).map(|at| f64::from(at) / 4.0).collect();
    let y: Vec<f64> = x.iter().map(|x| (3.0 * x).sin() + 0.2 * (57.0 * x * x).cos()).collect();
    let model = Model::build(|m| {
        let ell = m.param("ell", LogNormal::new(1.0, 0.5));
        let f = Hsgp::new(ExpQuad::new(ell)).prior(m, "f", m.data("x", &x));
        m.observe("y", Normal::new(f, 0.2), &y);
    });
    model.unwrap()
}

#[test]
fn a_finer_basis() {
    let (model, sampler) =
        (wiggle(), |draws| nuts().chains(2).max_depth(6).target_accept(0.8).draws(draws));
    let fit = interrupted(&model, &sampler(60), 47);
    assert!(fit.method().contains("each finer"), "{}", fit.method());

    // More draws may ask for another basis.
    let folder = tempfile::tempdir().unwrap();
    for draws in [20, 90] {
        let extended = model.fitting(sampler(draws)).checkpoint(&folder).run().unwrap();
        assert_eq!(extended.trace(), model.fit(sampler(draws)).unwrap().trace());
    }
}

#[test]
fn another_model_or_other_data_are_refused() {
    let folder = tempfile::tempdir().unwrap();
    let run = |model: Model| model.fitting(nuts().draws(5)).checkpoint(&folder).run();
    run(schools()).unwrap();
    assert_refused(run(schools_with(28.000001, 5.0)), &["another model or other data", "`y`"]);
    assert_refused(run(schools_with(28.0, 5.1)), &["another model or other data", "`mu`"]);
    let model = schools();
    let narrower = model.fitting(nuts().draws(5)).checkpoint(&folder).keep(["mu"]).run();
    assert_refused(narrower, &["it keeps `gap`"]);
}
