//! A model in Rust, joined to its saved draws.

use flujo::core::{Role, Variable};
use flujo::io::Archive;
use flujo::ndarray::Array3;
use flujo::prelude::*;
use flujo::workflow::Cause;

use crate::{assert_mentions, quickly, saved};

#[derive(Clone, Copy)]
struct Choices {
    y: [f64; 5],
    sites: [&'static str; 5],
    spread: f64,
    factor: f64,
    is_robust: bool,
    extra: Option<&'static str>,
}

const USUAL: Choices = Choices {
    y: [0.3, -1.2, 2.1, 0.8, 1.4],
    sites: ["a", "b", "a", "b", "b"],
    spread: 1.0,
    factor: 2.0,
    is_robust: false,
    extra: None,
};

fn model(choices: Choices) -> Model {
    let model = Model::build(|m| {
        let site = m.factor("site", choices.sites);
        let a = m.param_over("a", &site, Normal::new(0.0, choices.spread));
        m.derived("scaled", a * choices.factor);
        if let Some(name) = choices.extra {
            m.param(name, Normal::new(0.0, 1.0));
        }
        match choices.is_robust {
            true => m.observe("y", StudentT::new(30.0, a.take(&site), 1.0), choices.y),
            false => m.observe("y", Normal::new(a.take(&site), 1.0), choices.y),
        };
    });
    model.unwrap()
}

#[test]
fn another_model_or_other_data_is_refused_with_the_cause() {
    let fit = quickly(&model(USUAL));
    let file = saved(&fit, Save::default());
    assert_eq!(model(USUAL).load(&file).unwrap().trace(), fit.trace());
    // Rounding, as between releases or processors, is no difference.
    assert!(model(Choices { spread: 1.0 + 1e-12, ..USUAL }).load(&file).is_ok());
    for (choices, cause) in [
        (Choices { y: [-1.2, 0.3, 2.1, 0.8, 1.4], ..USUAL }, "the values of the column `y` differ"),
        (Choices { sites: ["a", "b", "a", "b", "a"], ..USUAL }, "the column `site` differ"),
        (Choices { sites: ["a", "b", "a", "b", "c"], ..USUAL }, "another shape or other labels"),
        (Choices { spread: 1.01, ..USUAL }, "the distribution of `a` differs"),
        (Choices { is_robust: true, ..USUAL }, "the distribution of `y` differs"),
        (Choices { factor: -2.0, ..USUAL }, "`scaled` is computed in another way"),
        (Choices { extra: Some("b"), ..USUAL }, "there is no variable `b`"),
    ] {
        let error = model(choices).load(&file).unwrap_err();
        assert!(matches!(error, WorkflowError::OtherModel { .. }));
        assert_mentions(error, cause);
    }
    assert_mentions(model(USUAL).masked(&[1]).unwrap().load(&file).unwrap_err(), "mask of y");
    assert_mentions(Fit::load(&file).unwrap_err(), "written in Rust");
}

#[test]
fn constraints_gaps_and_summed_out_labels_load() {
    let model = Model::build(|m| {
        let weights = m.param("w", Dirichlet::new(m.data("alpha", [2.0, 2.0, 2.0])));
        let k = m.param("k", Categorical::new(weights));
        let x = m.data_with_missing("x", Normal::new(0.0, 1.0), [0.5, f64::NAN, -1.0]);
        let sigma = m.param("sigma", LogNormal::new(0.0, 0.3));
        m.observe("y", Normal::new(x + k, sigma), [1.0, 2.0, f64::NAN]).allow_missing();
    });
    let (model, settings) = (model.unwrap(), Save::default().with(Extra::LogLikelihood));
    let fit = quickly(&model);
    let file = saved(&fit, settings);
    assert_eq!(model.load(&file).unwrap().imputed().unwrap(), fit.imputed().unwrap());
    let archive = Archive::open(&file).unwrap();
    let stored = archive.extras[&Extra::LogLikelihood].get("y").unwrap();
    assert_eq!(stored.flat(), fit.log_likelihood().unwrap().all().unwrap());
    assert!(archive.observed_data.numbers("y").unwrap()[2].is_nan());
    assert!(archive.constant_data.numbers("x").unwrap()[1].is_nan());
}

#[test]
fn a_loaded_fit_refits_for_loo_as_before() {
    let model = Model::build(|m| {
        let mu = m.param("mu", Normal::new(0.0, 5.0));
        let sigma = m.param("sigma", LogNormal::new(0.0, 1.0));
        m.observe("y", Normal::new(mu, sigma), [0.1, -0.2, 0.3, 0.0, -0.4, 0.2, 25.0]);
    });
    let model = model.unwrap();
    let fit = model.fit(Nuts::default().seed(1)).unwrap();
    let settings = flujo::workflow::Loo::default().most_matches(0);
    let loaded = model.load(saved(&fit, Save::default())).unwrap();
    let elpd = loaded.loo_with(settings.clone()).unwrap();
    assert!(elpd.refits > 0);
    assert_eq!(elpd, fit.loo_with(settings).unwrap());
}

#[test]
fn an_unreliable_fit_stays_so_even_without_its_model() {
    let model = Model::build(|m| {
        let sigma = m.param("sigma", Uniform::new(0.0, 10.0));
        m.observe("y", Normal::new(0.0, sigma), [31.0, -54.0, 12.0, 40.0]);
    });
    let model = model.unwrap();
    let fit = model.fit(Nuts::default().seed(1)).unwrap();
    assert!(fit.diagnosis().find(Cause::AgainstBound).is_some());
    let file = saved(&fit, Save::default());
    assert_eq!(model.load(&file).unwrap().diagnosis(), fit.diagnosis());
    let opened = Saved::open(&[&file]).unwrap();
    assert_eq!(opened.summary().to_string(), fit.summary().to_string());
    assert_mentions(opened.warnings().concat(), "`sigma`");
}

#[test]
fn a_log_likelihood_beyond_memory_is_refused_and_the_draws_are_saved() {
    // A million rows in 100,000 draws would take 800 GB.
    let model = Model::build(|m| {
        let y = Vec::from_iter((0..1_000_000).map(|row| f64::from(row % 3)));
        m.observe("y", Normal::new(m.param("mu", Normal::new(0.0, 1.0)), 1.0), y);
    });
    let mut fit = quickly(&model.unwrap());
    let own = fit.trace().element("mu").unwrap().to_owned();
    let draws = Array3::from_shape_fn((2, 50_000, 1), |at| own[[at.0, at.1 % 200]]);
    *fit.trace_mut() = Trace::new(2, 50_000);
    fit.trace_mut().insert(Variable::new("mu", Role::Parameter, vec![]), draws).unwrap();
    let file = tempfile::NamedTempFile::new().unwrap();
    let error = fit.save_with(&file, Save::default().with(Extra::LogLikelihood)).unwrap_err();
    assert_mentions(error, "but without `log_likelihood`: it would take 800.0 GB");
    assert!(Archive::open(&file).unwrap().posterior == *fit.trace());
}

#[test]
fn draws_that_lack_a_parameter_are_saved_but_give_no_fit() {
    let mut fit = quickly(&model(USUAL));
    *fit.trace_mut() = fit.trace().select(["scaled"]).unwrap();
    let file = saved(&fit, Save::default());
    assert_eq!(Saved::open(&[&file]).unwrap().trace(), fit.trace());
    assert_mentions(model(USUAL).load(&file).unwrap_err(), "lacked a parameter");
}
