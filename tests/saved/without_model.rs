//! Summaries, scores and exports of files that hold no model.

use approx::assert_abs_diff_eq;
use flujo::core::{Role, Variable};
use flujo::ndarray::Array3;
use flujo::prelude::*;
use flujo::workflow::Loo;

use crate::{assert_mentions, quickly, saved};

/// The outcomes of the fits in flujo-io's test files.
const Y: [f64; 6] = [0.3, -1.2, 2.1, 0.8, 1.4, -0.1];

fn foreign(name: &str) -> String {
    format!("{}/../crates/io/tests/archives/files/{name}", env!("CARGO_MANIFEST_DIR"))
}

fn fit_to(y: [f64; 6]) -> Fit {
    let model = Model::build(|m| {
        m.observe("y", Normal::new(m.param("mu", Normal::new(0.0, 1.0)), 1.0), y);
    });
    quickly(&model.unwrap())
}

#[test]
fn pymcs_and_stans_files_get_arvizs_elpd_and_their_warnings() {
    for (files, reference) in
        [(&["pymc.nc"][..], "pymc.json"), (&["stan_1.csv", "stan_2.csv"], "stan.json")]
    {
        let opened = Saved::open(&Vec::from_iter(files.iter().copied().map(foreign))).unwrap();
        let reference = std::fs::read(foreign(reference)).unwrap();
        let reference: serde_json::Value = serde_json::from_slice(&reference).unwrap();
        let elpd = opened.loo().unwrap();
        assert_abs_diff_eq!(elpd.total(), reference["elpd"].as_f64().unwrap(), epsilon = 0.05);
        assert!(!opened.is_reliable() && !elpd.is_reliable());
        assert_mentions(opened.summary(), "ESS is below");
        assert_mentions(opened.into_fit().unwrap_err(), "no fit that flujo saved");
    }
    let diverging = Saved::open(&[foreign("arviz.nc")]).unwrap();
    assert_mentions(diverging.warnings().concat(), "1 of 100 transitions diverged");
    assert_mentions(diverging.loo().unwrap_err(), "compute_log_likelihood");
}

#[test]
fn the_rows_of_several_outcomes_are_scored_as_with_the_model() {
    let model = Model::build(|m| {
        let mu = m.param("mu", Normal::new(0.0, 1.0));
        m.observe("y", Normal::new(mu, 1.0), Y);
        m.observe("count", Poisson::new(mu.exp()), [1, 3, 2]);
    });
    let fit = quickly(&model.unwrap());
    let file = saved(&fit, Extra::ALL.into_iter().fold(Save::default(), Save::with));
    let (stored, own) =
        (Saved::open(&[&file]).unwrap().loo().unwrap(), fit.loo_with(Loo::unrepaired()).unwrap());
    assert_eq!((stored.pointwise(), stored.fingerprint), (own.pointwise(), own.fingerprint));
    let extras = flujo::io::Archive::open(&file).unwrap().extras;
    let names =
        |extra| Vec::from_iter(extras[&extra].variables().iter().map(|it| &*it.variable().name));
    assert_eq!(
        (names(Extra::Prior), names(Extra::PriorPredictive)),
        (vec!["mu"], vec!["y", "count"])
    );
    let predictive = fit.posterior_predictive().unwrap();
    assert_eq!(extras[&Extra::PosteriorPredictive].get("y"), predictive.get("y"));
}

#[test]
fn files_compare_across_programs_unless_their_data_differ() {
    let mut reordered = Y;
    reordered.swap(0, 1);
    let files =
        [Y, reordered].map(|y| saved(&fit_to(y), Save::default().with(Extra::LogLikelihood)));
    let [ours, other] = files.each_ref().map(|file| Saved::open(&[file]).unwrap());
    let [pymc, stan] = ["pymc.nc", "stan_1.csv"].map(|name| Saved::open(&[foreign(name)]).unwrap());
    let table = Saved::compare(&[("flujo", &ours), ("pymc", &pymc), ("stan", &stan)]).unwrap();
    assert_mentions(table, "only the numbers of rows were checked");
    let refusal = Saved::compare(&[("flujo", &other), ("pymc", &pymc)]).unwrap_err();
    assert_mentions(refusal, "the observed values differ, or their order");
}

#[test]
fn a_file_with_no_model_is_taken_to_be_censored_as_the_fit_beside_it() {
    let data = Data::new().with("y", Y).with("status", [0, 0, 1, 0, 0, 0]);
    let files = ["y | cens(status) ~ 1", "y ~ 1"].map(|formula| {
        let regression = Regression::new(formula, Likelihood::Gaussian, &data).unwrap();
        saved(&quickly(&regression), Save::default())
    });
    let [censored, plain] = files.each_ref().map(|file| Saved::open(&[file]).unwrap());
    let pymc = Saved::open(&[foreign("pymc.nc")]).unwrap();
    let table = Saved::compare(&[("censored", &censored), ("pymc", &pymc)]).unwrap();
    assert_mentions(table, "Not every file says which rows are censored");
    let all = [("censored", &censored), ("pymc", &pymc), ("plain", &plain)];
    assert_mentions(Saved::compare(&all).unwrap_err(), "censoring");
}

#[test]
fn exported_names_stay_text_and_negative_numbers_stay_numbers() {
    let mut trace = Trace::new(1, 2);
    for name in ["=1+1", "+a", "-a", "@a"] {
        let draws = Array3::from_shape_vec((1, 2, 1), vec![-0.1, -0.2]).unwrap();
        trace.insert(Variable::new(name, Role::Derived, vec![]), draws).unwrap();
    }
    let (mut draws, mut summary) = (Vec::new(), Vec::new());
    trace.write_csv(&mut draws).unwrap();
    Summary::of(&trace).write_csv(&mut summary).unwrap();
    let [draws, summary] = [draws, summary].map(|bytes| String::from_utf8(bytes).unwrap());
    assert!(draws.starts_with("chain,draw,'=1+1,'+a,'-a,'@a\n0,0,-0.1,-0.1,-0.1,-0.1\n"));
    assert_mentions(&summary, "r_hat\n'=1+1,-0.15000000000000002,");
    assert_mentions(&summary, ",,,\n'@a,");
}
