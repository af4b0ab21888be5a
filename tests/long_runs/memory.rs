//! Draws that stay on disk, and variables that are not kept.

use flujo::core::{Controls, SampleError};
use flujo::prelude::*;
use flujo::workflow::Cause;

use crate::support::*;

#[test]
fn draws_past_the_limit_are_refused_with_the_ways_out() {
    let model = schools();
    for fitting in [model.fitting(nuts().draws(1 << 36)), model.fitting(nuts()).memory(100_000)] {
        let outcome = fitting.run();
        assert!(matches!(outcome, Err(SampleError::Memory { .. })));
        assert_refused(outcome, &["limit on memory", "fewer draws", "`keep`", "checkpoint"]);
    }
}

#[test]
fn a_fit_on_disk_is_judged_and_summarised_as_one_in_memory() {
    let (model, sampler) = (schools(), nuts().centring(false).chains(2));
    let whole = model.fit(&sampler).unwrap();
    assert!(
        whole.method().contains("raised") && whole.trace().draws() > 1000,
        "{}",
        whole.method()
    );
    // With the second limit, the draws move to disk when the chains are lengthened.
    for bytes in [200_000, 2 * 1000 * 26 * 8] {
        let folder = tempfile::tempdir().unwrap();
        let fit = model.fitting(&sampler).checkpoint(&folder).memory(bytes).run().unwrap();
        let trace = fit.trace();
        assert_eq!((fit.summary(), fit.diagnosis()), (whole.summary(), whole.diagnosis()));
        assert_eq!(&trace.load(1).unwrap(), whole.trace());
        assert_eq!(trace.load(7).unwrap(), whole.trace().thin(7));
        assert_eq!(trace.select(["gap"]).unwrap(), whole.trace().select(["gap"]).unwrap());
        let last = trace.stored().last().unwrap().read(3..5).unwrap();
        assert_eq!(last.index_axis(ndarray::Axis(2), 1), whole.trace().element("gap[4]").unwrap());
        assert_refused(trace.element("gap[4]"), &["`gap` are on disk", "`Trace::load`"]);
    }
}

#[test]
fn a_fit_on_disk_is_saved_exported_and_predicted_from_as_one_in_memory() {
    let (model, sampler) = (schools(), nuts().chains(2).draws(300).target_accept(0.95));
    let whole = model.fit(&sampler).unwrap();
    let written = |fit: &Fit| {
        let (folder, mut csv) = (tempfile::tempdir().unwrap(), Vec::new());
        fit.save(folder.path().join("fit.nc")).unwrap();
        flujo::io::write_draws(fit.trace(), &mut csv).unwrap();
        (std::fs::read(folder.path().join("fit.nc")).unwrap(), csv)
    };
    for (bytes, stored) in [(0, 4), (600 * 11 * 8, 2), (600 * 20 * 8, 1)] {
        let folder = tempfile::tempdir().unwrap();
        let fit = model.fitting(&sampler).checkpoint(&folder).memory(bytes).run().unwrap();
        assert_eq!(fit.trace().stored().len(), stored);
        assert!(written(&fit) == written(&whole));
        assert_eq!(fit.posterior_predictive().unwrap(), whole.posterior_predictive().unwrap());
        assert_eq!(fit.loo().unwrap().to_string(), whole.loo().unwrap().to_string());
    }
}

#[test]
fn draws_on_disk_are_streamed_in_order() {
    let (folder, sampler) = (tempfile::tempdir().unwrap(), Hmc::new(0.1, 1).seed(1));
    let sampler = sampler.chains(2).warmup(0).draws(100);
    let store = std::sync::Arc::new(flujo::io::Checkpoint::new(&folder));
    let controls = Controls::default().checkpoint(store).memory(0);
    let trace = sampler.sample_with(&normal(3000), &controls).unwrap();
    let whole = sampler.sample(&normal(3000)).unwrap();
    let numbers = |trace: &Trace| trace.variables()[0].flat().to_slice().unwrap().to_vec();
    let parts: Vec<_> = trace.stored()[0].in_order().map(Result::unwrap).collect();
    assert!(parts.len() == 4 && parts.concat() == numbers(&whole));
    assert!(trace.excerpts().map(|part| numbers(&part.unwrap())).eq(parts));
    assert!(trace.excerpt(1, 98..100).unwrap() == whole.excerpt(1, 98..100).unwrap());
    assert!(trace.excerpt(2, 0..1).is_err() && trace.excerpt(0, 99..101).is_err());
}

#[test]
fn a_sampler_warns_of_draws_on_disk_as_of_those_in_memory() {
    for (step, words) in [(0.01, "had not settled on `x["), (1e3, "never moved `x`")] {
        let (folder, sampler) = (tempfile::tempdir().unwrap(), Hmc::new(step, 1).seed(1).warmup(0));
        let store = std::sync::Arc::new(flujo::io::Checkpoint::new(&folder));
        let controls = Controls::default().checkpoint(store).memory(0);
        let run = sampler.sample_with(&normal(3), &controls).unwrap().run;
        assert_eq!(run, sampler.sample(&normal(3)).unwrap().run);
        assert!(run.warning_text().contains(words), "{}", run.warning_text());
    }
}

#[test]
fn wide_rows_are_read_by_block() {
    let (folder, sampler) = (tempfile::tempdir().unwrap(), nuts().chains(2).warmup(5).draws(9));
    let store = std::sync::Arc::new(flujo::io::Checkpoint::new(&folder));
    let trace =
        sampler.sample_with(&normal(3000), &Controls::default().checkpoint(store).memory(0));
    let (trace, whole) = (trace.unwrap(), sampler.sample(&normal(3000)).unwrap());
    for elements in [0..1, 700..2100, 2999..3000, 5..5] {
        let expected = whole.variables()[0].flat();
        let expected = expected.slice_axis(ndarray::Axis(2), elements.clone().into());
        assert_eq!(trace.stored()[0].read(elements).unwrap(), expected);
    }
    assert!(trace.stored()[0].read(2999..3001).is_err());
    assert_eq!(trace.load(2).unwrap(), whole.thin(2));

    std::fs::remove_file(folder.path().join("flujo-0/draws-0-1.f64")).unwrap();
    assert!(Summary::of(&trace).notes().contains("cannot be read"));
}

#[test]
fn kept_variables_have_the_same_draws_and_prediction_says_what_is_missing() {
    let (model, sampler) = (schools(), nuts().target_accept(0.95).draws(1000));
    let whole = model.fit(&sampler).unwrap();
    for bytes in [usize::MAX, 330_000] {
        let fit = model.fitting(&sampler).keep(["tau", "mu"]).memory(bytes).run().unwrap();
        assert_eq!(fit.trace().variables(), &whole.trace().variables()[..2]);
        assert_eq!((fit.summary().rows().len(), fit.is_reliable()), (2, whole.is_reliable()));
        assert_refused(fit.posterior_predictive(), &["`theta` were not kept", "`keep`"]);
        assert_refused(fit.loo(), &["`theta` were not kept"]);
    }
    let fit = model.fitting(&sampler).keep(["mu", "tau", "theta"]).run().unwrap();
    assert_eq!(fit.trace().run.omitted, ["gap"]);
    assert_eq!(
        fit.posterior_predictive().unwrap().variables(),
        whole.posterior_predictive().unwrap().variables()
    );
    assert_refused(
        model.fitting(&sampler).keep(["thet"]).run(),
        &["no variable `thet`", "`theta`"],
    );
    let fit = model.fitting(Pathfinder::default().seed(1).draws(50)).keep(["gap"]).run().unwrap();
    assert_eq!(fit.trace().variables().len(), 1);
}

#[test]
fn dropping_a_parameter_hides_none_of_its_alarms() {
    let model = Model::build(|m| {
        m.param("healthy", Normal::new(0.0, 1.0));
        let sigma = m.param("sigma", Uniform::new(0.0, 10.0));
        m.observe("y", Normal::new(0.0, sigma), [31.0, -54.0, 12.0, 40.0]);
    });
    let model = model.unwrap();
    let whole = model.fit(nuts()).unwrap();
    let alarm = whole.diagnosis().find(Cause::AgainstBound).unwrap();
    let fit = model.fitting(nuts()).keep(["healthy"]).run().unwrap();
    assert!(!fit.is_reliable() && fit.summary().notes().contains("`sigma`"));
    assert!(fit.diagnosis().findings().iter().any(|it| it.evidence == alarm.evidence));

    // A sampler alone diagnoses nothing, so it warns.
    let trace = nuts().sample_with(&model, &Controls::default().keep(["healthy"])).unwrap();
    assert!(
        trace.variables().len() == 1 && trace.run.warning_text().contains("`sigma` was not kept")
    );
}
