//! Whole analyses: against quadrature, against each other, and against long runs of other samplers.

use flujo::gaussian_processes::length_scale_prior;
use flujo::prelude::*;
use ndarray::{Array2, ArrayView2};

use super::{exp_quad, grid, log_normal, plus_diagonal};
use crate::support::{assert_mean, assert_moments, fit, noise};

/// In millimetres, of 50 Iris setosa and then 50 Iris versicolor (Anderson, 1935; Fisher, 1936).
const SEPAL_LENGTHS: [u8; 100] = [
    51, 49, 47, 46, 50, 54, 46, 50, 44, 49, 54, 48, 48, 43, 58, 57, 54, 51, 57, 51, 54, 51, 46, 51,
    48, 50, 50, 52, 52, 47, 48, 54, 52, 55, 49, 50, 55, 49, 44, 51, 50, 45, 44, 50, 51, 48, 51, 46,
    53, 50, 70, 64, 69, 55, 65, 57, 63, 49, 66, 52, 50, 59, 60, 61, 56, 67, 56, 58, 62, 56, 59, 61,
    63, 61, 64, 66, 68, 67, 60, 57, 55, 55, 58, 60, 54, 60, 67, 63, 56, 55, 55, 61, 58, 50, 56, 57,
    57, 62, 51, 57,
];

/// The mean is within 0.15 sd of a reference, and the sd within 15%.
#[track_caller]
fn assert_near(draws: ArrayView2<f64>, mean: f64, sd: f64) {
    let found = (draws.mean().unwrap(), draws.std(1.0));
    assert!((found.0 - mean).abs() < 0.15 * sd && (found.1 / sd - 1.0).abs() < 0.15, "{found:?}");
}

#[track_caller]
fn assert_probabilities(fit: &Fit, x: &[f64], expected: &[f64]) {
    let draws = fit.simulation().data(Data::new().with("x", x)).expected().run().unwrap();
    for ((_, draws), expected) in draws.get("y").unwrap().elements().zip(expected) {
        assert!(
            (draws.mean().unwrap() - expected).abs() < 0.03,
            "{:?}, not {expected}",
            draws.mean()
        );
    }
}

#[test]
fn regression_on_a_noisy_sine_agrees_with_quadrature() {
    let x = grid(0.0, 7.0, 15);
    let y: Vec<_> = x.iter().zip(noise(1, 15)).map(|(x, error)| x.sin() + 0.15 * error).collect();
    let model = Model::build(|m| {
        let ell = m.param("ell", Exponential::new(0.5));
        let sigma = m.param("sigma", HalfNormal::new(25.0));
        Marginal::new(ExpQuad::new(ell), sigma).observe(m, "y", m.data("x", &x), &y);
    });
    let fit = fit(&model.unwrap());
    let axes = [grid(0.02, 6.0, 150), grid(0.005, 1.5, 150)];
    let weights = Array2::from_shape_fn((150, 150), |(i, j)| {
        let (ell, sigma) = (axes[0][i], axes[1][j]);
        let likelihood = log_normal(plus_diagonal(exp_quad(&x, &x, ell), sigma * sigma), &y);
        (likelihood - 0.5 * ell - 0.5 * (sigma / 25.0).powi(2)).exp()
    });
    for (axis, name) in ["ell", "sigma"].into_iter().enumerate() {
        let masses = weights.sum_axis(ndarray::Axis(1 - axis)) / weights.sum();
        let moment = |power| {
            masses.iter().zip(&axes[axis]).map(|(mass, at)| mass * at.powi(power)).sum::<f64>()
        };
        assert_moments(fit.trace(), name, moment(1), (moment(2) - moment(1).powi(2)).sqrt());
    }
}

#[test]
fn a_latent_process_with_a_kernel_of_ones_own_agrees_with_quadrature() {
    let (x, y) = (noise(1, 10), noise(2, 10));
    let model = Model::build(|m| {
        let eta = m.param("eta", Exponential::new(2.0));
        let kernel = Kernel::custom("Decay", [("eta", eta)], |pair, [eta]| {
            eta * (-0.5 * pair.distance()).exp()
        });
        m.observe("y", Normal::new(Latent::new(kernel).prior(m, "f", m.data("x", &x)), 0.7), &y);
    });
    let fit = fit(&model.unwrap());
    let (mut total, mut eta_sum, mut f_sum) = (0.0, 0.0, 0.0);
    for eta in grid(0.002, 11.998, 3000) {
        let k = |left: &[f64], right: &[f64]| eta * super::matern12(left, right, 2.0);
        let old = plus_diagonal(k(&x, &x), 0.49);
        let weight = (log_normal(old.clone(), &y) - 2.0 * eta).exp();
        let (mean, _) = super::conditional([old, k(&[1.5], &x), k(&[1.5], &[1.5])], &y);
        (total, eta_sum, f_sum) =
            (total + weight, eta_sum + weight * eta, f_sum + weight * mean[0]);
    }
    assert_mean(fit.trace().element("eta").unwrap(), eta_sum / total);
    assert_mean(
        fit.predict(Data::new().with("x", [1.5])).unwrap().element("f[0]").unwrap(),
        f_sum / total,
    );
}

#[test]
fn a_linear_term_keeps_the_tails_of_the_irises_apart() {
    let x = SEPAL_LENGTHS.map(|length| f64::from(length) / 10.0);
    let species: Vec<_> = (0..100).map(|row| f64::from(row >= 50)).collect();
    let model = Model::build(|m| {
        let ell = m.param("ell", length_scale_prior(x).unwrap());
        let (c, tau) = (m.param("c", Normal::new(4.3, 1.0)), m.param("tau", HalfNormal::new(5.0)));
        let f = Latent::new(ExpQuad::new(ell) + tau * Linear::new(c)).prior(m, "f", m.data("x", x));
        m.observe("y", Bernoulli::from_logit(f), &species);
    });
    let fit = model.unwrap().fit(Nuts::default().target_accept(0.9).seed(1)).unwrap();
    assert_eq!(fit.trace().get("f_z").unwrap().variable().size(), 28);
    assert_near(fit.trace().element("c").unwrap(), 5.30, 0.29);
    assert_near(fit.trace().element("tau").unwrap(), 6.3, 3.0);
    assert_probabilities(&fit, &[4.0, 7.0], &[0.017, 0.993]);
}
