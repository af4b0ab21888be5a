//! Power scaling of a fit.

use approx::assert_relative_eq;
use flujo::diagnostics::PowerScaling;
use flujo::prelude::*;
use flujo::workflow::Reliance;

use crate::support::{assert_mentions, eight_schools, fit};

#[test]
fn a_conflict_a_weak_likelihood_and_a_harmless_prior_are_told_apart() {
    let statements = |m: &Builder| {
        m.observe("a", Normal::new(m.param("torn", Normal::new(0.0, 1.0)), 1.0), [6.0]);
        m.observe("b", Normal::new(m.param("vague", Normal::new(0.0, 1.0)), 30.0), [0.5]);
        m.observe("c", Normal::new(m.param("known", Normal::new(0.0, 50.0)), 1.0), [6.0]);
    };
    let sensitivity = fit(&Model::build(statements).unwrap()).sensitivity().unwrap();
    println!("{sensitivity}");
    let readings: Vec<_> = sensitivity.rows.iter().map(|row| row.reliance()).collect();
    assert_eq!(readings, [Reliance::Conflict, Reliance::WeakLikelihood, Reliance::Robust]);
    assert_eq!(sensitivity.warnings, [""; 0]);
}

#[test]
fn the_densities_are_those_of_the_users_scale() {
    let statements = |m: &Builder| {
        m.observe("count", Poisson::new(m.param("rate", Gamma::new(3.0, 2.0))), [7, 4]);
    };
    let fit = fit(&Model::build(statements).unwrap());
    let rate = fit.trace().element("rate").unwrap();
    let expected = [2.0, 11.0].map(|power| {
        let kernel = rate.mapv(|rate| power * rate.ln() - 2.0 * rate);
        PowerScaling::of(&kernel).unwrap().sensitivity(rate).unwrap()
    });
    let sensitivity = fit.sensitivity().unwrap();
    let row = sensitivity.row("rate").unwrap();
    assert_relative_eq!([row.prior, row.likelihood][..], expected[..], max_relative = 1e-6);
}

#[test]
fn only_the_priors_at_the_top_are_scaled_however_the_effects_are_written() {
    for is_centred in [true, false] {
        let fit = fit(&eight_schools(is_centred));
        assert_eq!(fit.sensitivity().unwrap().scaled, ["mu", "tau"]);
        assert_eq!(fit.sensitivity_to(&["mu"]).unwrap().scaled, ["mu"]);
        assert_mentions(&fit.sensitivity_to(&["nu"]).unwrap_err().to_string(), &["`nu`", "`mu`"]);
    }
}

#[test]
fn matrices_and_summed_out_parameters_have_their_densities() {
    let statements = |m: &Builder| {
        m.param("correlation", LKJ::new(2, 3.0));
        let heads = m.param("heads", Bernoulli::new(0.3));
        m.observe("y", Normal::new(heads + m.param("mu", Normal::new(0.0, 1.0)), 1.0), [0.4]);
    };
    let fit = fit(&Model::build(statements).unwrap());
    let prior = fit.model().log_prior(fit.trace(), &["correlation", "heads"]).unwrap();
    let [r, heads] = ["correlation[0, 1]", "heads"].map(|name| fit.trace().element(name).unwrap());
    for (at, &found) in prior.indexed_iter().step_by(97) {
        let mass: f64 = if heads[at] == 1.0 { 0.3 } else { 0.7 };
        let expected = (15.0 / 16.0 * (1.0 - r[at] * r[at]).powi(2) * mass).ln();
        assert_relative_eq!(found, expected, max_relative = 1e-9);
    }
    assert!(fit.sensitivity().unwrap().row("correlation[0, 0]").is_err());
}

#[test]
fn a_label_that_is_almost_certain_shows_no_conflict() {
    let statements = |m: &Builder| {
        let label = m.param("label", Bernoulli::new(m.param("share", Beta::new(8.0, 8.0))));
        m.observe("y", Normal::new(3.5 * label, 1.0), [3.5]);
    };
    let fit = fit(&Model::build(statements).unwrap());
    assert!(fit.trace().element("label").unwrap().iter().any(|&label| label == 0.0));
    let sensitivity = fit.sensitivity().unwrap();
    assert!(sensitivity.row("label").is_err() && sensitivity.row("share").is_ok(), "{sensitivity}");
}
