//! Inducing points against the exact process.

use flujo_core::Data;
use flujo_distributions::{HalfNormal, InverseGamma, Normal};
use flujo_gaussian_processes::*;
use flujo_model::Model;
use ndarray::{Array1, Array2, Axis, array};

use crate::alone::assert_close;
use crate::hilbert::{draws, log_density, noise, quickly};

fn data(rows: usize) -> (Array2<f64>, Array1<f64>) {
    let x = Array2::from_shape_fn((rows, 4), |(row, at)| {
        ((row * row) as f64 * [2.0f64, 3.0, 5.0, 7.0][at].sqrt()) % 2.0
    });
    let y = x.sum_axis(Axis(1)).sin() + noise(rows) * 0.3;
    (x, y)
}

/// A model whose only parameter plays no part, so that its density is the bound.
fn known(x: &Array2<f64>, y: &Array1<f64>, count: usize) -> Model {
    let model = Model::build(|m| {
        m.param("idle", Normal::new(0.0, 1.0));
        let process = Inducing::new(Matern52::new(2.0).amplitude(1.5), 0.3).mean(0.1).count(count);
        process.observe(m, "y", m.data("x", x), y);
    });
    model.unwrap()
}

fn exact() -> GaussianProcess {
    GaussianProcess::new(Matern52::new(2.0).amplitude(1.5)).mean(0.1).noise(0.3)
}

#[test]
fn the_bound_rises_to_the_evidence() {
    let (x, y) = data(120);
    let evidence = exact().condition(&x, &y).unwrap().log_marginal_likelihood();
    let idle = -0.5 * std::f64::consts::TAU.ln();
    let gaps = [5, 20, 80, 120]
        .map(|count| evidence + idle - log_density(&known(&x, &y, count), &[0.0]).0);
    assert!(gaps.is_sorted_by(|a, b| a > b) && (0.0..1e-5).contains(&gaps[3]), "{gaps:?}");
}

#[test]
fn with_every_row_as_a_point_predictions_are_exact() {
    let (x, y) = data(25);
    let (fit, posterior) = (quickly(&known(&x, &y, 25)), exact().condition(&x, &y).unwrap());
    let new = array![[1.0, 1.0, 1.0, 1.0], [5.0, 5.0, 5.0, 5.0], [5.0, 5.0, 5.0, 5.5]];
    let (expected, request) = (posterior.predict(&new).unwrap(), Data::new().with("x", &new));
    let moments = fit.simulation().data(request.clone()).moments().run().unwrap();
    assert_close(draws(&moments, "y_latent_mean").row(0), &expected.mean, 1e-6);
    assert_close(draws(&moments, "y_latent_variance").row(0), &expected.variance, 1e-6);
    assert_close(draws(&moments, "y_variance").row(0), &expected.noisy_variance, 1e-6);
    let scale = expected.variance.sqrt();
    let scores = (draws(&fit.predict(request).unwrap(), "y_latent") - expected.mean) / &scale;
    let correlation = posterior.covariance(&new).unwrap() / &scale / scale.insert_axis(Axis(1));
    assert_close(&(scores.t().dot(&scores) / 1000.0), &correlation, 0.18);

    let rest = Vec::from_iter(1..25);
    let others = exact().condition(x.select(Axis(0), &rest), y.select(Axis(0), &rest)).unwrap();
    let left_out = posterior.log_marginal_likelihood() - others.log_marginal_likelihood();
    let pointwise = fit.log_likelihood().unwrap().all().unwrap();
    assert_close([pointwise.first().unwrap()], &[left_out], 1e-6);
}

#[test]
fn too_few_points_are_doubled_or_reported() {
    let x = Array1::linspace(0.0, 30.0, 150);
    let y = (&x * 2.0).sin() + noise(150) * 0.3;
    let fit = |set: fn(Inducing<'_>) -> Inducing<'_>| {
        let model = Model::build(|m| {
            let ell = m.param("ell", InverseGamma::new(3.0, 3.0));
            let sigma = m.param("sigma", HalfNormal::new(1.0));
            set(Inducing::new(ExpQuad::new(ell), sigma)).observe(m, "y", m.data("x", &x), &y);
        });
        quickly(&model.unwrap())
    };
    let automatic = fit(|process| process);
    assert!(automatic.method().contains("64 inducing points"), "{}", automatic.method());
    assert!((draws(automatic.trace(), "sigma").mean().unwrap() - 0.3).abs() < 0.05);
    assert_eq!(
        draws(&automatic.predict(Data::new().with("x", [3.0, 4.0])).unwrap(), "y").ncols(),
        2
    );
    let fixed = fit(|process| process.count(16));
    let warnings = fixed.trace().run.warning_text();
    assert!(warnings.contains("16 inducing points of `y` are too few"), "{}", fixed.summary());
}

#[test]
fn mistakes_are_named() {
    let fails = |process: fn() -> Inducing<'static>, y: &[f64], words: &str| {
        let model = Model::build(|m| process().observe(m, "y", m.data("x", [0.0, 1.0]), y));
        let message = model.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    };
    fails(|| Inducing::new(WhiteNoise::new(1.0), 1.0), &[0.0; 2], "move it to `sigma`");
    fails(|| Inducing::new(ExpQuad::new(1.0), 1.0).count(0), &[0.0; 2], "`count` is 0");
    fails(
        || Inducing::new(ExpQuad::new(1.0), 1.0).points(array![[1.0, 2.0]]),
        &[0.0; 2],
        "`points`",
    );
    fails(|| Inducing::new(ExpQuad::new(1.0), 1.0), &[0.0; 3], "each of the 2 rows");
    fails(|| Inducing::new(ExpQuad::new(1.0), 1.0), &[0.0, f64::NAN], "`y[1]`");
}
