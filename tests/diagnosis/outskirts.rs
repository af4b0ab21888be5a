//! Posteriors with mass where no chain goes, and their sound neighbours.

use flujo::prelude::*;
use flujo::workflow::Cause;

use crate::support::{fit, noise};

/// Six rows near `mu`, of which each may be an outlier. Far away, all are.
fn contaminated<'g>(m: &Builder<'g>, mu: Expr<'g>) {
    let parts = (Normal::new(mu, 1.0), Normal::new(0.0, 30.0));
    m.observe("y", Mixture::new([0.9, 0.1], parts), noise(1, 6));
}

#[track_caller]
fn assert_alarm(fit: &Fit, cause: Cause, variable: &str) {
    let found = fit.diagnosis().alarms().find(|alarm| alarm.cause == cause);
    assert!(
        found.is_some_and(|alarm| alarm.variables.iter().any(|name| name == variable)),
        "{}",
        fit.summary()
    );
}

#[test]
fn a_likelihood_that_levels_off_under_a_flat_prior_is_improper_by_any_method() {
    let model = Model::build(|m| contaminated(m, m.param("mu", Flat::new()))).unwrap();
    let fits = [
        model.fit(Nuts::default().seed(1)),
        model.fit(Metropolis::random_walk(1.0).seed(1)),
        model.fit(Slice::default().seed(1)),
        model.fit(Smc::default().seed(1)),
    ];
    fits.iter().for_each(|fit| assert_alarm(fit.as_ref().unwrap(), Cause::Improper, "mu"));
}

#[test]
fn a_flat_prior_on_the_logarithm_of_a_spread_is_improper_however_the_effects_are_written() {
    for is_centred in [true, false] {
        let model = Model::build(|m| {
            let tau = m.param("ln_tau", Flat::new()).exp();
            let effects = match is_centred {
                true => m.param_over("effect", 20, Normal::new(0.0, tau)),
                false => tau * m.param_over("z", 20, Normal::new(0.0, 1.0)),
            };
            m.observe("y", Normal::new(effects, 0.3), noise(2, 20));
        });
        assert_alarm(&fit(&model.unwrap()), Cause::Improper, "ln_tau");
    }
}

#[test]
fn a_flat_dispersion_levels_off_at_the_poisson() {
    let model = Model::build(|m| {
        let family = NegativeBinomial::new(8.0, m.param("alpha", HalfFlat::new()));
        m.observe("y", family, [0, 31, 2, 0, 14, 1, 40, 3, 0, 9, 22, 0]);
    });
    assert_alarm(&fit(&model.unwrap()), Cause::Improper, "alpha");
}

#[test]
fn a_proper_prior_can_be_wide_enough_to_hide_most_of_the_mass() {
    // The level is about e⁻³¹ of the peak, whose width is about 1.
    let with = |sd: f64| {
        let model = Model::build(|m| contaminated(m, m.param("mu", Normal::new(0.0, sd))));
        let start = Data::new().with("mu", 0.0);
        model.unwrap().fit(Nuts::default().seed(1).start(start)).unwrap()
    };
    assert_alarm(&with(1e15), Cause::MissedMass, "mu");
    assert!(with(1e6).is_reliable());
}

#[test]
fn flat_priors_with_heavy_tails_but_finite_mass_pass() {
    let model = Model::build(|m| {
        let (mu, sigma) = (m.param("mu", Flat::new()), m.param("sigma", HalfFlat::new()));
        let slope = m.param("slope", Flat::new());
        m.observe("y", Cauchy::new(mu + slope * m.data("x", noise(1, 12)), sigma), noise(2, 12));
    });
    let fit = fit(&model.unwrap());
    assert!(fit.is_reliable(), "{}", fit.summary());
}

#[test]
fn a_non_centred_horseshoe_is_not_called_unidentified() {
    let x = ndarray::Array2::from_shape_vec((60, 5), noise(1, 300)).unwrap();
    let y = &x.column(0) * 3.0 - &x.column(1) * 2.0 + ndarray::Array1::from(noise(2, 60));
    let model = Model::build(|m| {
        let (tau, lambda) =
            (m.param("tau", HalfCauchy::new(1.0)), m.param_over("lambda", 5, HalfCauchy::new(1.0)));
        let beta = tau * lambda * m.param_over("z", 5, Normal::new(0.0, 1.0));
        m.observe("y", Normal::new(m.data("x", x.clone()).dot(beta), 1.0), y.to_vec());
    });
    let fit = model.unwrap().fit(Nuts::default().seed(1).draws(500).target_accept(0.95)).unwrap();
    println!("{}", fit.diagnosis());
    assert_eq!(fit.diagnosis().find(Cause::Unidentified), None);
}
