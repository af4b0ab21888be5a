//! Importance sampling, against closed forms.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use flujo_core::{Purpose, Seed};
use flujo_diagnostics::support::log_sum_exp;
use flujo_diagnostics::{ParetoK, WeightError, Weights, resample};
use flujo_math::{Real, normal_quantile};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::RngExt;

fn uniforms(count: usize, seed: u64) -> Vec<f64> {
    let mut stream = Seed(seed).stream(Purpose::Statistic, 0);
    (0..count).map(|_| stream.random()).collect()
}

/// Draws of Normal(0, 10), and their log ratios towards the gamma with mean 4 and sd 1.5.
fn towards_gamma(count: usize) -> (Vec<f64>, Vec<f64>) {
    let (shape, rate): (f64, f64) = (16.0 / 2.25, 4.0 / 2.25);
    let draws: Vec<f64> =
        uniforms(count, 1).into_iter().map(|u| 10.0 * normal_quantile(u)).collect();
    let log_ratio = |&x: &f64| {
        let gamma =
            shape * rate.ln() - Real::ln_gamma(shape) + (shape - 1.0) * x.max(0.0).ln() - rate * x;
        gamma + x * x / 200.0 + (10.0 * std::f64::consts::TAU.sqrt()).ln()
    };
    let log_ratios = draws.iter().map(log_ratio).collect();
    (draws, log_ratios)
}

#[test]
fn normal_draws_stand_for_a_gamma() {
    for count in [1000, 200_000] {
        let (draws, log_ratios) = towards_gamma(count);
        let noise = (1000.0 / count as f64).sqrt();
        for weights in
            [Weights::plain(&log_ratios).unwrap(), Weights::smoothed(&log_ratios).unwrap()]
        {
            let (mean, total) = (weights.mean(&draws).unwrap(), weights.log_mean_ratio());
            assert!(weights.is_reliable());
            assert_abs_diff_eq!(weights.ess() / count as f64, 0.186_160, epsilon = 0.045 * noise);
            assert_abs_diff_eq!(mean.value, 4.0, epsilon = 4.0 * 0.078 * noise);
            assert_relative_eq!(mean.error.unwrap(), 0.078 * noise, max_relative = 0.15);
            assert_abs_diff_eq!(weights.variance(&draws).unwrap(), 2.25, epsilon = 0.7 * noise);
            assert_abs_diff_eq!(total.value, 0.0, epsilon = 4.0 * total.error.unwrap());
            assert!(weights.quantiles(&draws, &[0.0]).unwrap()[0] > 0.0);
        }
    }
}

#[test]
fn the_shape_of_a_pareto_sample_is_recovered() {
    for shape in [0.2, 0.6, 0.9, 1.5] {
        let log_ratios: Vec<f64> = uniforms(100_000, 1).iter().map(|u| -shape * u.ln()).collect();
        let weights = Weights::smoothed(&log_ratios).unwrap();
        // Four standard errors, for a tail of 949.
        assert_abs_diff_eq!(weights.k().severity(), shape, epsilon = 4.0 * (1.0 + shape) / 30.8);
        assert!(shape == 0.6 || weights.is_reliable() == (shape < 0.7));
    }
}

#[test]
fn a_draw_that_is_ruled_out_gets_no_weight_from_smoothing() {
    for allowed in [1, 3, 55, 60] {
        let mut log_ratios = uniforms(400, 1);
        log_ratios[allowed..].fill(f64::NEG_INFINITY);
        let weights = Weights::smoothed(&log_ratios).unwrap();
        assert!(weights.values()[allowed..].iter().all(|&weight| weight == 0.0));
        assert_eq!(weights.k() == ParetoK::Unknown, allowed < 5);
    }
}

#[test]
fn bad_input_is_named() {
    let infinite = WeightError::LogRatio { draw: 1, value: f64::INFINITY };
    assert_eq!(Weights::smoothed(&[0.0, f64::INFINITY]), Err(infinite));
    assert!(matches!(Weights::plain(&[f64::NAN]), Err(WeightError::LogRatio { draw: 0, .. })));
    assert_eq!(Weights::smoothed(&[]), Err(WeightError::NoWeight));
    assert_eq!(Weights::smoothed(&[f64::NEG_INFINITY; 3]), Err(WeightError::NoWeight));
    let weights = Weights::plain(&[0.0, 1.0]).unwrap();
    assert_eq!(weights.mean(&[1.0]), Err(WeightError::Length { values: 1, weights: 2 }));
    assert!(weights.mean(&[1.0, f64::NEG_INFINITY]).is_err());
    assert_eq!(weights.quantiles(&[1.0, 2.0], &[1.5]), Err(WeightError::Probability(1.5)));
    assert!(resample(&[1.0, -1.0], 3, &mut Seed(1).stream(Purpose::Statistic, 0)).is_err());
    assert!(log_sum_exp(&[f64::NAN, 1.0]).is_nan() && log_sum_exp(&[]) == f64::NEG_INFINITY);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn smoothing_keeps_the_order_and_resampling_the_proportions(
        count in 1..600usize, levels in 1.0..1e3f64, scale in -14.0..6.0f64, seed: u64,
    ) {
        let level = |u: &f64| (u.ln() * levels).floor() / -levels * 10f64.powf(scale);
        let mut log_ratios: Vec<f64> = uniforms(count, seed).iter().map(level).collect();
        log_ratios.sort_by(f64::total_cmp);
        let weights = Weights::smoothed(&log_ratios).unwrap();
        let values = weights.values();
        prop_assert!((values.iter().sum::<f64>() - 1.0).abs() < 1e-12);
        for at in (1..count).filter(|&at| log_ratios[at] > log_ratios[at - 1]) {
            prop_assert!(values[at] >= values[at - 1] * (1.0 - 1e-9) - 1e-300);
        }
        let mut times = vec![0.0; count];
        for draw in weights.resample(1000, &mut Seed(seed).stream(Purpose::Statistic, 1)) {
            times[draw] += 1.0;
        }
        prop_assert!(times.iter().zip(values).all(|(times, weight)| (times - 1000.0 * weight).abs() < 1.0));
    }
}
