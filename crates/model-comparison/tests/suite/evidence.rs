//! Evidence and Bayes factors, against closed forms.

use std::f64::consts::{LN_2, PI};

use approx::assert_abs_diff_eq;
use flujo_core::FnTarget;
use flujo_math::Real;
use flujo_model_comparison::*;
use ndarray::{Array2, Array3, Axis};

use crate::draws::{autoregressive, log_normal, normals};
use crate::regression::Regression;

const EVERYWHERE: (f64, f64) = (f64::NEG_INFINITY, f64::INFINITY);

#[track_caller]
fn assert_close(estimate: Estimate, exact: f64, greatest_error: f64) {
    let error = estimate.error.unwrap();
    assert!(
        (estimate.value - exact).abs() <= 4.0 * error && error < greatest_error,
        "{estimate:?}, not {exact}"
    );
}

/// Checks that over many seeds the estimates stray about as far as their errors say.
#[track_caller]
fn assert_calibrated(exact: f64, estimate: impl Fn(u64) -> Estimate) {
    let z = |seed| {
        Some(estimate(seed)).map(|found| (found.value - exact) / found.error.unwrap()).unwrap()
    };
    let spread = ((0..60).map(|seed| z(seed).powi(2)).sum::<f64>() / 60.0).sqrt();
    assert!((0.65..1.4).contains(&spread), "{spread}");
}

/// Standard normal chains with an autocorrelation of 0.8.
fn sticky(seed: u64) -> Array2<f64> {
    autoregressive(normals((4, 1000), seed) * 0.6, 0.8)
}

fn exponential(normal: f64) -> f64 {
    -normal.ln_normal_cdf()
}

#[test]
fn bridge_sampling_gives_the_evidence_of_a_regression() {
    for predictors in [1, 5, 60] {
        let model = Regression::simulated(70, predictors, 1);
        let draws = model.draws(&[], 1).as_standard_layout().into_owned();
        let draws = draws.into_shape_with_order((4, 1000, predictors)).unwrap();
        let evidence =
            Bridge::default().evidence_of(|beta| model.log_density(beta), &draws).unwrap();
        assert_close(evidence.log, model.exact(&model.all(), &model.all()), 0.05);
        assert!(evidence.warnings.is_empty());
    }
}

#[test]
fn the_error_of_bridge_sampling_is_honest_for_skewed_sticky_chains() {
    // The logarithm of an exponential variable, with a density that integrates to e⁻³⁰⁰⁰.
    assert_calibrated(-3000.0, |seed| {
        let draws = sticky(seed).mapv(|z| exponential(z).ln()).insert_axis(Axis(2));
        Bridge::default()
            .seed(seed)
            .evidence_of(|x| x[0] - x[0].exp() - 3000.0, &draws)
            .unwrap()
            .log
    });
}

#[test]
fn bridge_sampling_crosses_a_wall_and_owns_up_to_poor_overlap() {
    let draws = normals((4, 1000), 1).mapv(exponential).insert_axis(Axis(2));
    let walled = |x: &[f64]| if x[0] > 0.0 { -x[0] } else { f64::NAN };
    assert_close(Bridge::default().evidence_of(walled, &draws).unwrap().log, 0.0, 0.02);

    let cauchy = normals((400, 60), 1).mapv(|z| (PI * (z.normal_cdf() - 0.5)).tan());
    let density = |x: &[f64]| x.iter().map(|x| -(PI * (1.0 + x * x)).ln()).sum();
    let evidence = Bridge::default().evidence_of(density, &cauchy.insert_axis(Axis(0))).unwrap();
    assert!(evidence.to_string().contains("UNRELIABLE"), "{evidence}");
}

#[test]
fn bridge_sampling_refuses_what_it_cannot_answer() {
    let draws = normals((4, 100), 1).insert_axis(Axis(2));
    let target = FnTarget::without_gradient(1, |x| -x[0] * x[0]);
    assert!(matches!(
        Bridge::default().evidence(&target, &draws),
        Err(ComparisonError::NotNormalised)
    ));
    let message = |density: fn(&[f64]) -> f64, draws: &Array3<f64>| {
        Bridge::default().evidence_of(density, draws).unwrap_err().to_string()
    };
    assert!(message(|x| x[0].ln(), &draws).contains("use this target's own draws"));
    assert_eq!(message(|_| 0.0, &Array3::ones((4, 100, 2))), "`x[0]`: every draw is the same");
    assert_eq!(message(|_| 0.0, &(&draws * f64::NAN)), "`x[0]`: draw 0 of chain 0 is NaN");
    assert!(message(|_| 0.0, &Array3::ones((4, 3, 2))).starts_with("too few draws"));
}

#[test]
fn a_bayes_factor_refuses_other_data_and_keeps_warnings() {
    let evidence =
        |value, y: f64| Evidence::new(Estimate { value, error: Some(0.03) }).with_data(&[y]);
    assert!(BayesFactor::between(&evidence(-1.0, 1.0), &evidence(-2.0, 2.0)).is_err());
    let mut doubtful = evidence(3f64.ln() - 900.0, 1.0);
    doubtful.warnings.push("too few draws".to_owned());
    let factor = BayesFactor::between(&evidence(-900.0, 1.0), &doubtful).unwrap();
    assert_abs_diff_eq!(factor.probability(), 0.25, epsilon = 1e-12);
    assert_eq!(factor.warnings, ["the second model: too few draws"]);
}

#[test]
fn savage_dickey_gives_the_ratio_of_two_evidences() {
    let mut larger = Regression::simulated(40, 3, 1);
    larger.y.scaled_add(-0.8, &larger.x.column(2));
    let mut smaller = Regression::simulated(40, 3, 1);
    (smaller.x, smaller.y) = (larger.x.select(Axis(1), &[0, 1]), larger.y.clone());
    let all = larger.all();
    let draws = larger.draws(&[], 1).column(2).to_owned().insert_axis(Axis(0));
    let factor = savage_dickey(&draws, 0.0, log_normal(0.0, 0.0, 10.0), EVERYWHERE).unwrap();
    assert_close(factor.log, smaller.exact(&all, &all) - larger.exact(&all, &all), 0.25);
}

#[test]
fn savage_dickey_is_calibrated_in_the_bulk_in_a_tail_and_at_a_bound() {
    let density = |draws: Array2<f64>, point, support| {
        savage_dickey(&draws, point, 0.0, support).unwrap().log
    };
    let positive = (0.0, f64::INFINITY);
    for point in [0.3, 2.0] {
        assert_calibrated(log_normal(point, 0.0, 1.0), |seed| {
            density(sticky(seed), point, EVERYWHERE)
        });
    }
    assert_calibrated(LN_2, |seed| density(sticky(seed).mapv(exponential) / 2.0, 0.0, positive));
    // A log-normal density, which is skewed, at 2.
    let exact = log_normal(LN_2, 0.0, 1.0) - LN_2;
    assert_calibrated(exact, |seed| density(sticky(seed).mapv(f64::exp), 2.0, positive));
}

#[test]
fn savage_dickey_counts_whole_numbers_and_does_not_extrapolate() {
    let draws = normals((4, 1000), 1);
    let factor = savage_dickey(&draws.mapv(f64::round), 0.0, 0.0, EVERYWHERE).unwrap();
    assert_close(factor.log, (2.0 * 0.5.normal_cdf() - 1.0).ln(), 0.03);
    assert!(matches!(
        savage_dickey(&draws, 6.0, 0.0, EVERYWHERE),
        Err(ComparisonError::TooFarOut { .. })
    ));
    assert!(savage_dickey(&draws, 0.0, 0.0, (0.0, 1.0)).is_err());
    assert!(savage_dickey(&draws, f64::NAN, 0.0, EVERYWHERE).is_err());
    assert!(savage_dickey(&draws, 0.0, f64::NEG_INFINITY, EVERYWHERE).is_err());
}
