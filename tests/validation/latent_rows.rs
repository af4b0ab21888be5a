//! LOO where rows have parameters of their own, or share them with few others.

use flujo::model_comparison::{Elpd, Method};
use flujo::prelude::*;
use flujo::workflow::Loo;
use ndarray::Array2;

use crate::exact::{Gaussian, assert_all_near, assert_near};
use crate::support::{fit, noise, on_threads};

/// Integration cures all the rows but an outlier, and each is within four of its own Monte Carlo
/// errors of its exact score, or within `tolerance`.
#[track_caller]
fn assert_integrated(fit: &Fit, exact: &[f64], tolerance: f64) -> Elpd {
    let loo = fit.loo().unwrap();
    let is_cheap = |method| matches!(method, Method::Smoothed | Method::Integrated);
    let dear = loo.rows.iter().filter(|row| !is_cheap(row.method)).count();
    assert!(loo.is_reliable() && dear <= 1 && loo.repaired().len() > dear, "{loo}");
    assert_eq!(loo.reading(), None);
    for (row, &exact) in loo.rows.iter().zip(exact) {
        let allowed = tolerance.max(4.0 * row.error.unwrap());
        assert!((row.elpd - exact).abs() <= allowed, "{row:?} is not {exact}");
    }
    loo
}

#[test]
fn an_effect_for_each_row_leaves_no_score_too_high() {
    let y = noise(3, 150);
    for (is_centred, sd) in [(true, 0.5), (false, 0.6), (true, 0.02)] {
        let model = Model::build(|m| {
            let mu = m.param("mu", Normal::new(0.0, 1.0));
            let theta = match is_centred {
                true => m.param_over("theta", 150, Normal::new(mu, 1.0)),
                false => mu + m.param_over("z", 150, Normal::new(0.0, 1.0)),
            };
            m.observe("y", Normal::new(theta, sd), &y);
        });
        let exact = Gaussian::new(&y, |i, j| 1.0 + (1.0 + sd * sd) * f64::from(i == j));
        let (fit, scores) = (fit(&model.unwrap()), exact.loo());
        let loo = assert_integrated(&fit, &scores, 0.01);
        assert_near(loo.total(), scores.iter().sum(), 0.3);
        let plain = fit.loo_with(Loo::unrepaired()).unwrap();
        assert!(plain.total() > loo.total() + 3.0, "{plain}");

        let (pit, predictions) =
            (fit.loo_pit("y").unwrap(), fit.loo_predictions("y", &[]).unwrap());
        assert!(pit.is_reliable() && predictions.is_reliable(), "{pit}");
        let laws = exact.left_out();
        assert_all_near(
            &pit.values(),
            &Vec::from_iter(laws.iter().zip(&y).map(|(law, &y)| law.cdf(y))),
            0.05,
        );
        let ratios = predictions.iter().zip(&laws).map(|(found, law)| found.sd / law.sd().unwrap());
        assert_near(ratios.sum::<f64>() / 150.0, 1.0, 0.015);
    }
}

#[test]
fn a_rate_for_each_count_scores_as_the_negative_binomial_does() {
    let y = [0, 41, 3, 7, 0, 19, 2, 96, 11, 5, 1, 28, 14, 0, 8, 60, 4, 22, 9, 33].map(f64::from);
    let model = Model::build(|m| {
        let rate =
            m.param_over("rate", 20, Gamma::new(0.8, m.param("b", LogNormal::new(-3.0, 1.0))));
        m.observe("y", Poisson::new(rate), y);
    });
    // The evidence without a row, on a grid of ln b.
    let evidence = |without: usize| {
        let at = |ln_b: f64| {
            let law = NegativeBinomial::new(0.8 / ln_b.exp(), 0.8).unwrap();
            let kept = (0..20).filter(|&row| row != without).map(|row| law.log_density(y[row]));
            (kept.sum::<f64>() - 0.5 * (ln_b + 3.0).powi(2)).exp()
        };
        (-160..40).map(|step| at(0.05 * f64::from(step))).sum::<f64>().ln()
    };
    let fit = fit(&model.unwrap());
    let loo = assert_integrated(
        &fit,
        &Vec::from_iter((0..20).map(|row| evidence(20) - evidence(row))),
        0.01,
    );
    assert_eq!(loo, on_threads(1, || fit.loo().unwrap()));
}

#[test]
fn small_groups_with_intercepts_and_slopes() {
    let (x, y, groups) =
        (noise(1, 180), noise(2, 180), Vec::from_iter((0..180).map(|row| row / 3)));
    for form in ["intercepts", "two vectors", "a matrix"] {
        let model = Model::build(|m| {
            let (group, x) = (m.factor("group", &groups), m.data("x", &x));
            let vector = |name| m.param_over(name, &group, Normal::new(0.0, 1.0));
            let effect = match form {
                "intercepts" => vector("a").take(&group),
                "two vectors" => vector("a").take(&group) + vector("b").take(&group) * x,
                _ => {
                    let both = m.param_over("both", (&group, 2), Normal::new(0.0, 1.0));
                    both.column(0).take(&group) + both.column(1).take(&group) * x
                }
            };
            m.observe("y", Normal::new(m.param("mu", Normal::new(0.0, 1.0)) + effect, 0.7), &y);
        });
        let exact = Gaussian::new(&y, |i, j| {
            let shared = 1.0 + f64::from(form != "intercepts") * x[i] * x[j];
            1.0 + shared * f64::from(groups[i] == groups[j]) + 0.49 * f64::from(i == j)
        });
        assert_integrated(&fit(&model.unwrap()), &exact.loo(), 0.04);
    }
}

#[test]
fn a_latent_process_is_scored_as_its_marginal_is() {
    let (x, y) = (Vec::from_iter((0..20).map(|row| 0.8 * f64::from(row))), noise(4, 20));
    let kernel = |i: usize, j: usize| (-0.5 * (x[i] - x[j]).powi(2)).exp();
    let factor = nalgebra::DMatrix::from_fn(20, 20, kernel).cholesky().unwrap().l();
    let model = Model::build(|m| {
        let factor = m.constant(Array2::from_shape_fn((20, 20), |at| factor[at]));
        m.observe(
            "y",
            Normal::new(factor.dot(m.param_over("z", 20, Normal::new(0.0, 1.0))), 0.35),
            &y,
        );
    });
    let exact = Gaussian::new(&y, |i, j| kernel(i, j) + 0.35 * 0.35 * f64::from(i == j)).loo();
    let loo = fit(&model.unwrap()).loo().unwrap();
    for (row, &exact) in loo.rows.iter().zip(&exact) {
        assert!((row.elpd - exact).abs() <= 4.0 * row.error.unwrap(), "{row:?} is not {exact}");
    }
}
