//! Recovery and calibration. `cargo xtask calibration` has the large runs.

use flujo::core::{Progress, SampleError, Seed, Target};
use flujo::prelude::*;
use flujo::workflow::Calibration;

use crate::support::{assert_mentions, assert_moments, noise, on_threads};

fn location(noise_sd: f64) -> Model {
    let statements = |m: &Builder| {
        let mu = m.param("mu", Normal::new(0.0, 1.0));
        m.derived("is_positive", mu.at_least(0.0));
        m.observe("y", Normal::new(mu, noise_sd), [0.0; 4]);
    };
    Model::build(statements).unwrap()
}

fn quick() -> Nuts {
    Nuts::default().chains(2).draws(100).target_accept(0.8)
}

#[test]
fn recovery_fits_the_outcomes_that_it_simulated() {
    let statements = |m: &Builder| {
        let mu = m.param("mu", Flat::new());
        m.observe("seen", Normal::new(mu, 2.0), [0.0, f64::NAN, 0.0, 0.0, 0.0]).allow_missing();
        let y = m.outcome("y", [0.0]);
        m.derived("residual", y - mu);
        m.observe("vague", Normal::new(mu, 1e6), y);
    };
    let model = Model::build(statements).unwrap();
    let recovery = model.recover(Data::new().with("mu", 40.0), Nuts::default(), 1).unwrap();
    println!("{recovery}");
    let seen = &recovery.fit.model().outcomes().unwrap()[0].values;
    assert_eq!(seen.len(), 4);
    assert_moments(recovery.fit.trace(), "mu", seen.iter().sum::<f64>() / 4.0, 1.0);
    assert!(recovery.row("residual[0]").is_err());
    let row = recovery.row("mu").unwrap();
    assert!(row.truth == 40.0 && row.z_score().abs() < 4.0);
    assert_mentions(
        &model.recover(Data::new(), Nuts::default(), 1).unwrap_err().to_string(),
        &["mu"],
    );
}

#[test]
fn an_outcome_that_sets_a_prior_is_refused() {
    let statements = |m: &Builder| {
        let y = m.data("y", noise(1, 5));
        m.observe("seen", Normal::new(m.param("mu", Normal::new(y.mean(), 1.0)), 1.0), y);
    };
    let error = Model::build(statements).unwrap().calibration().run(quick()).unwrap_err();
    assert_mentions(&error.to_string(), &["`seen`", "`mu` is computed from it"]);
}

#[test]
fn an_exact_sampler_passes_with_ties_and_with_sticky_chains_on_any_threads() {
    let model = location(1.0);
    let request = model.calibration().simulations(400).seed(1);
    let calibration = request.run(quick()).unwrap();
    println!("{calibration}");
    assert!(calibration.passes());
    let names: Vec<_> = calibration.quantities.iter().map(|ranks| &ranks.name).collect();
    assert_eq!(names, ["mu", "is_positive", Calibration::LOG_LIKELIHOOD]);
    assert_eq!(calibration, on_threads(1, || request.run(quick())).unwrap());

    let sticky = request.run(Metropolis::random_walk(0.15).draws(400)).unwrap();
    assert!(sticky.passes() && sticky.unreliable.len() > 300, "{sticky}");
}

#[test]
fn posteriors_that_are_too_narrow_or_ignore_the_data_are_caught() {
    let (model, narrow, deaf) = (location(1.0), location(0.5), location(1e6));
    let request = model.calibration().simulations(300).seed(1);
    let calibration = request.clone().fitted_model(&narrow).run(quick()).unwrap();
    assert_mentions(&calibration.to_string(), &["NOT CALIBRATED", "`mu`", "too narrow"]);
    let calibration = request.fitted_model(&deaf).run(quick()).unwrap();
    let caught: Vec<_> = calibration.miscalibrated().map(|ranks| &ranks.name).collect();
    assert_eq!(caught, [Calibration::LOG_LIKELIHOOD]);
}

/// NUTS, but it fails for one seed in this many.
#[derive(Clone, Copy)]
struct Flaky(u64, Seed);

impl Sampler for Flaky {
    fn sample_with_progress(
        &self,
        target: &dyn Target,
        _: &dyn Progress,
    ) -> Result<Trace, SampleError> {
        match self.1.0 % self.0 {
            0 => Err(SampleError::Failed { reason: "by design".to_owned() }),
            _ => quick().seed(self.1.0).sample(target),
        }
    }

    fn reseeded(&self, seed: Seed) -> Option<Box<dyn Sampler + Send>> {
        Some(Box::new(Self(self.0, seed)))
    }
}

#[test]
fn a_failed_fit_does_not_stop_the_rest() {
    let model = location(1.0);
    let request = model.calibration().simulations(100).seed(1);
    let calibration = request.run(Flaky(4, Seed(0))).unwrap();
    assert_eq!(calibration.failures.len() + calibration.quantities[0].shares.len(), 100);
    assert_mentions(&calibration.to_string(), &["too many fits failed", "by design"]);
    assert_mentions(&request.run(Flaky(1, Seed(0))).unwrap_err().to_string(), &["by design"]);
}

#[test]
fn bad_settings_are_refused() {
    let model = location(1.0);
    let message = |result: Result<Calibration, WorkflowError>| result.unwrap_err().to_string();
    assert_mentions(&message(model.calibration().simulations(0).run(quick())), &["`simulations`"]);
    assert_mentions(&message(model.calibration().level(f64::NAN).run(quick())), &["`level`"]);
    assert_mentions(
        &message(model.calibration().run(MaximumAPosteriori::default())),
        &["single point"],
    );
}
