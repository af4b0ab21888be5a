//! Predictive checks, on predictions whose faults are known.

use approx::assert_abs_diff_eq;
use flujo_core::{Dimension, Purpose, Role, Seed, Trace, Variable};
use flujo_diagnostics::*;
use ndarray::{Array1, Array2, array};
use rand::RngExt;
use rand_distr::{Gamma, Poisson, weighted::WeightedIndex};

use crate::chains::{normals, stream};

fn share(values: &[f64], event: impl Fn(f64) -> bool) -> f64 {
    values.iter().filter(|&&value| event(value)).count() as f64 / values.len() as f64
}

#[test]
fn a_distribution_function_makes_its_own_draws_uniform() {
    let draws = normals((1, 4000), 0);
    let pit = draws.mapv(xsf::ndtr);
    assert!(Uniformity::of(&pit).unwrap().p_value > 0.01);
    assert!(pit.iter().zip(&draws).all(|(&u, z)| (xsf::ndtri(u) - z).abs() < 1e-10));
}

#[test]
fn pits_show_predictions_that_are_too_wide_too_narrow_or_shifted() {
    for count in [200, 2000] {
        let (observed, noise) = (normals((1, count), 1), normals((1000, count), 2));
        let pit = |mean: f64, sd: f64| {
            Predictive::new(observed.row(0), &(&noise * sd + mean)).unwrap().pit(1)
        };
        let error = |variance: f64| 4.0 * (variance / count as f64).sqrt();
        for (sd, expected) in [(2.0, 0.001), (0.5, 0.411), (1.0, 0.1)] {
            let pit = pit(0.0, sd);
            let outside = share(&pit, |u| !(0.05..=0.95).contains(&u));
            assert_abs_diff_eq!(outside, expected, epsilon = error(expected * (1.0 - expected)));
            assert_eq!(Uniformity::of(&pit).unwrap().p_value > 0.001, sd == 1.0);
        }
        assert_abs_diff_eq!(mean(&pit(0.5, 1.0)).unwrap(), 0.362, epsilon = error(1.0 / 12.0));
        assert!(Uniformity::of(&pit(0.5, 1.0)).unwrap().p_value < 0.001);
    }
}

#[test]
fn pits_of_counts_are_uniform_even_with_three_replicates() {
    let counts = |shape, index| normals(shape, index).mapv(|z| z.exp().floor());
    let (observed, replicated) = (counts((1, 20_000), 0), counts((3, 20_000), 1));
    let predictive = Predictive::new(observed.row(0), &replicated).unwrap();
    assert!(Uniformity::of(&predictive.pit(1)).unwrap().p_value > 0.001);
    assert_ne!(predictive.pit(1), predictive.pit(2));
    assert_abs_diff_eq!(sd(&predictive.quantile_residuals(1)).unwrap(), 1.0, epsilon = 0.02);
}

/// The yearly counts of coal-mining disasters, and replicates from the exact posterior of a
/// Poisson rate that switches once, with Exponential(1) priors.
fn coal() -> (Vec<f64>, Array2<f64>) {
    let digits = "454014340633402633545314415534252234213221111300101100310322\
                  011101010002100011023311211112420014000100000100101";
    let counts: Vec<f64> = digits.bytes().map(|digit| f64::from(digit - b'0')).collect();
    let gamma = |years: &[f64]| (1.0 + years.iter().sum::<f64>(), 1.0 + years.len() as f64);
    let posteriors = |early: usize| [gamma(&counts[..early]), gamma(&counts[early..])];
    let evidence = |(shape, rate): (f64, f64)| xsf::gammaln(shape) - shape * rate.ln();
    let weights = (1..=111).map(|early| posteriors(early).map(evidence).iter().sum::<f64>().exp());
    let (switch, mut rng) =
        (WeightedIndex::new(weights).unwrap(), Seed(1).stream(Purpose::Simulation, 0));
    let mut replicated = Array2::zeros((4000, 111));
    for mut row in replicated.rows_mut() {
        let early = 1 + rng.sample(&switch);
        let rates = posteriors(early)
            .map(|(shape, rate)| rng.sample(Gamma::new(shape, 1.0 / rate).unwrap()));
        for (year, count) in row.iter_mut().enumerate() {
            *count = rng.sample(Poisson::new(rates[usize::from(year >= early)]).unwrap());
        }
    }
    (counts, replicated)
}

#[test]
fn ties_dominate_the_p_values_of_counts() {
    let (counts, replicated) = coal();
    let predictive = Predictive::new(&counts, &replicated).unwrap();
    for (statistic, observed, at_most, below) in [
        (Statistic::Mean, 1.7207, 0.562, 0.541),
        (Statistic::Median, 1.0, 0.866, 0.0),
        (Statistic::InterquartileRange, 3.0, 0.999, 0.755),
    ] {
        let check = predictive.statistic(statistic).unwrap();
        assert_abs_diff_eq!(check.observed, observed, epsilon = 5e-5);
        assert_abs_diff_eq!(check.p_value.at_most(), at_most, epsilon = 0.03);
        assert_abs_diff_eq!(check.p_value.below, below, epsilon = 0.03);
    }
    let total = predictive.statistic_with("total", |y| y.iter().sum()).unwrap();
    assert_eq!(total.p_value, predictive.statistic(Statistic::Mean).unwrap().p_value);
    let average =
        |of: fn(&PValue) -> f64| predictive.p_values().iter().map(of).sum::<f64>() / 111.0;
    assert_abs_diff_eq!(average(PValue::at_most), 0.6372, epsilon = 0.003);
    assert_abs_diff_eq!(average(PValue::mid), 0.5051, epsilon = 0.003);
}

#[test]
fn the_same_counts_in_any_order_tie_on_every_statistic() {
    let counts = coal().0;
    let turned = Array2::from_shape_fn((111, 111), |(turn, year)| counts[(year + turn) % 111]);
    let predictive = Predictive::new(&counts, &turned).unwrap();
    use Statistic::*;
    for statistic in [Mean, Sd, Variance, Skewness, Dispersion, Zeros, Quantile(0.9)] {
        assert_eq!(predictive.statistic(statistic).unwrap().p_value.tied, 1.0, "{statistic}");
    }
}

#[test]
fn statistics_have_their_textbook_values() {
    use Statistic::*;
    let all = [Mean, Median, Variance, Min, Max, InterquartileRange, Skewness, Zeros, Dispersion];
    let found = all.map(|statistic| statistic.of(&[0.0, 0.0, 2.0, 6.0]).unwrap());
    let expected = [2.0, 1.0, 8.0, 0.0, 6.0, 3.0, 12.0 / 6f64.powf(1.5), 0.5, 4.0];
    assert_abs_diff_eq!(found[..], expected[..], epsilon = 1e-14);
}

#[test]
fn a_check_prints_its_ties_and_what_it_left_out() {
    let replicated = array![[0.0, 0.0], [0.0, 2.0], [1.0, 1.0], [0.0, 9.0], [2.0, 0.0]];
    let check = Predictive::new(&[2.0, 0.0], &replicated).unwrap().statistic(Statistic::Dispersion);
    assert_eq!(
        check.unwrap().to_string(),
        "variance / mean: observed 2; P(replicated ≤ observed) = 0.750, of which 0.500 is ties \
         (mid-p 0.500); undefined for 1 replicates"
    );
}

#[test]
fn weighted_pits_fall_evenly_within_the_weighted_ties() {
    let replicated = Array2::from_shape_fn((4, 2000), |(draw, _)| [0.0, 1.0, 1.0, 2.0][draw]);
    let log_weights =
        Array2::from_shape_fn((4, 2000), |(draw, _)| (draw as f64 + 1.0).ln() - 2000.0);
    let predictive = Predictive::new(&[1.0; 2000], &replicated).unwrap();
    let pit = Array1::from(predictive.weighted_pit(&log_weights, 1).unwrap());
    assert!(Uniformity::of(&((pit - 0.1) / 0.5)).unwrap().p_value > 0.001);
    for bad in [f64::NAN, f64::INFINITY, f64::NEG_INFINITY] {
        assert!(predictive.weighted_pit(&Array2::from_elem((4, 2000), bad), 1).is_err());
    }
}

#[test]
fn groups_show_a_fault_that_pooling_hides() {
    let labels: Vec<&str> = (0..200).map(|at| ["high", "low"][at % 2]).collect();
    let observed: Vec<f64> = (0..200).map(|at| [1.0, -1.0][at % 2]).collect();
    let mut trace = Trace::new(2, 200);
    let variable = Variable::new("y", Role::Outcome, vec![Dimension::unnamed(200)]);
    trace
        .insert(variable, normals((400, 200), 0).into_shape_with_order((2, 200, 200)).unwrap())
        .unwrap();
    let pooled = Predictive::from_draws(&observed, trace.get("y").unwrap()).unwrap();
    assert!(pooled.statistic(Statistic::Mean).unwrap().p_value.two_sided() > 0.5);
    for (first, (label, group)) in pooled.by(&labels).unwrap().into_iter().enumerate() {
        assert_eq!(
            group.statistic(Statistic::Mean).unwrap().p_value.below,
            f64::from(label == "high")
        );
        assert!(group.pit(1).iter().eq(pooled.pit(1)[first..].iter().step_by(2)));
    }
    assert!(pooled.by(&[1, 2]).is_err());
}

#[test]
fn residuals_and_r_squared_match_their_definitions() {
    let (observed, rows) = ([1.0, 2.0, 6.0], array![[1.0, 3.0, 5.0], [3.0, 3.0, 3.0]]);
    let predictive = Predictive::new(&observed, &rows).unwrap();
    assert_eq!(predictive.residuals(), [-1.0, -1.0, 2.0]);
    let standardised = predictive.standardised_residuals();
    assert_abs_diff_eq!(standardised[2].unwrap(), 2f64.sqrt(), epsilon = 1e-14);
    assert_eq!(standardised[1], Err(Undefined::Constant));
    let fitted = Fitted::new(&observed, &rows).unwrap();
    assert_eq!(fitted.residuals(), array![[0.0, -1.0, 1.0], [-2.0, -1.0, 3.0]]);
    assert_abs_diff_eq!(fitted.r_squared().unwrap()[..], [0.8, 0.0], epsilon = 1e-14);
    let groups = fitted.by(&['a', 'a', 'b']).unwrap();
    assert_abs_diff_eq!(groups[0].1.r_squared().unwrap()[0], 0.8, epsilon = 1e-14);
    assert!(groups[1].1.r_squared().is_err());
}

#[test]
fn a_rootogram_counts_and_ignores_one_wild_replicate() {
    let replicated = array![[0.0, 1.0, 1.0], [0.0, 0.0, 2.0], [1.0, 1.0, 1e25]];
    let predictive = Predictive::new(&[0.0, 0.0, 3.0], &replicated).unwrap();
    assert!(predictive.is_discrete() && !predictive.is_binary());
    let rootogram = predictive.rootogram(1.0).unwrap();
    assert_eq!(rootogram.edges, [-0.5, 0.5, 1.5, 2.5, 3.5]);
    assert_eq!(rootogram.observed, [2.0, 0.0, 0.0, 1.0]);
    assert_abs_diff_eq!(rootogram.expected[..], [1.0, 4.0 / 3.0, 1.0 / 3.0, 0.0], epsilon = 1e-14);
    assert_abs_diff_eq!(rootogram.outside, 1.0 / 3.0, epsilon = 1e-14);
    assert_eq!(rootogram.band.upper, [2.0, 2.0, 1.0, 0.0]);
    let band = predictive.ecdf_band(&[0.0, 1.0], 1.0).unwrap();
    assert_eq!((band.lower, band.upper), (vec![0.0, 2.0 / 3.0], vec![2.0 / 3.0, 1.0]));
}

#[test]
fn a_calibration_curve_pools_what_is_out_of_order() {
    let outcomes = array![[1.0, 0.0, 1.0, 0.0, 0.0, 1.0]];
    let predictive = Predictive::new(outcomes.row(0), &outcomes).unwrap();
    let curve = predictive.calibration_of(&[0.9, 0.1, 0.3, 0.5, 0.5, 0.7], 0.9).unwrap();
    assert_eq!(curve.predicted, [0.1, 0.3, 0.5, 0.7, 0.9]);
    assert_eq!(curve.observed, [0.0, 1.0 / 3.0, 1.0 / 3.0, 1.0, 1.0]);
}

#[test]
fn overconfident_probabilities_leave_the_calibration_band() {
    let logits = normals((1, 1500), 0);
    let events = |rows, index, scale: f64| {
        (scale * &logits - normals((rows, 1500), index)).mapv(|x| f64::from(x > 0.0))
    };
    let replicated = events(1000, 1, 1.0);
    let outside = |scale| {
        let curve = Predictive::new(events(1, 2, scale).row(0), &replicated)
            .unwrap()
            .calibration(0.95)
            .unwrap();
        let (band, points) = (curve.band, 0..curve.predicted.len());
        let outside =
            points.filter(|&at| !(band.lower[at]..=band.upper[at]).contains(&curve.observed[at]));
        outside.count() as f64 / curve.predicted.len() as f64
    };
    assert!(outside(1.0) < 0.25 && outside(0.3) > 0.5, "{} {}", outside(1.0), outside(0.3));
}

#[test]
fn bad_input_is_named() {
    let (observed, mut replicated) = ([0.0, 1.0, 0.5], stream(4, 3));
    let message = |rows: &Array2<f64>| Predictive::new(&observed, rows).unwrap_err().to_string();
    assert_eq!(
        message(&stream(3, 4)),
        "there are 4 columns (one for each observation), but there must be 3"
    );
    assert!(message(&stream(0, 3)).starts_with("too few"));
    let predictive = Predictive::new(&observed, &replicated).unwrap();
    let expected = "`observations[2]` is 0.5, but must be a whole number";
    assert_eq!(predictive.rootogram(0.9).unwrap_err().to_string(), expected);
    assert!(
        predictive.calibration(0.9).is_err()
            && predictive.statistic_with("", |_| f64::NAN).is_err()
    );
    replicated[[2, 1]] = f64::INFINITY;
    assert_eq!(message(&replicated), "`replicates[2, 1]` is inf, but must be finite");
}
