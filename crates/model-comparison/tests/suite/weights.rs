//! Model weights, and averaged predictions.

use approx::assert_abs_diff_eq;
use flujo_core::{Role, Trace, Variable};
use flujo_math::Real;
use flujo_model_comparison::*;
use ndarray::{Array2, Array3, Axis, array, aview1};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::draws::normals;

#[test]
fn weights_do_not_depend_on_a_shift_or_on_order() {
    let elpd = array![[-1.0, -1.0, -3.0, -1.5], [-2.0, -2.5, -1.0, -1.5], [-1.1, -1.1, -3.1, -1.6]];
    for (shift, order) in [(0.0, [0, 1, 2]), (1500.0, [0, 1, 2]), (1500.0, [2, 0, 1])] {
        let elpd = elpd.select(Axis(0), &order) - shift;
        let (stacking, pseudo) =
            (stacking_weights(&elpd).unwrap(), pseudo_bma_weights(&elpd).unwrap());
        for (at, model) in order.into_iter().enumerate() {
            assert_abs_diff_eq!(stacking[at], [0.632_928, 0.367_072, 0.0][model], epsilon = 1e-6);
            assert_abs_diff_eq!(
                pseudo[at],
                [0.439_203, 0.266_390, 0.294_407][model],
                epsilon = 1e-6
            );
        }
    }
}

#[test]
fn copies_share_their_weight_and_one_row_keeps_its_model() {
    // Each row is possible under one model only, so the weights are the shares of rows.
    let owner = |model: usize, row: usize| (model == 0) == (row == 0);
    let elpd = Array2::from_shape_fn(
        (3, 10_000),
        |(model, row)| if owner(model, row) { -1.0 } else { -1e4 },
    );
    let weights = stacking_weights(&elpd).unwrap();
    assert_abs_diff_eq!(weights[..], [1e-4, 0.499_95, 0.499_95], epsilon = 1e-9);
    assert_eq!(stacking_weights(&array![[-1.0, -2.0]]).unwrap(), [1.0]);
    let error = stacking_weights(&array![[-1.0, -2.0], [-1.0, f64::NAN]]).unwrap_err();
    assert_eq!(error.to_string(), "model 1's elpd of row 1 is NaN, but must be finite");
}

#[test]
fn nearly_equal_models_are_still_weighted_exactly() {
    // With densities (1 + a, 1 − b) against (1, 1), the best weight is (a − b) / 2ab.
    let (a, b) = (1e-3, 1e-3 / (1.0 + 6e-4));
    let weights = stacking_weights(&array![[f64::ln_1p(a), f64::ln_1p(-b)], [0.0, 0.0]]).unwrap();
    assert_abs_diff_eq!(weights[0], 0.3, epsilon = 1e-6);
}

#[test]
fn the_bootstrap_matches_its_integral() {
    // With two rows, the first one's share is uniform, and the mean of a sigmoid is a softplus.
    let elpd = array![[0.0, 0.0], [-3.0, 1.0]];
    let exact = (6.0.softplus() - (-2.0).softplus()) / 8.0;
    let weights = bootstrap_weights(&elpd, 1).unwrap();
    assert_abs_diff_eq!(weights[..], [exact, 1.0 - exact], epsilon = 4.0 * 0.3 / 50.0);
    assert_eq!(weights, bootstrap_weights(&elpd, 1).unwrap());
}

#[test]
fn an_average_takes_whole_distinct_draws_in_proportion() {
    let numbered = |first: f64, length: usize| {
        Array3::from_shape_fn((2, length, 3), |(chain, draw, _)| {
            first + (chain * length + draw) as f64
        })
    };
    let (low, high) = (numbered(0.0, 500), numbered(1e4, 800));
    let mixed = average(&[low.view(), high.view()], &[0.25, 0.75], 1).unwrap();
    let mut draws = mixed.column(0).to_vec();
    assert_eq!(mixed.column(0), mixed.column(2));
    assert_eq!(draws.iter().filter(|&&draw| draw < 1e4).count(), 250);
    draws.sort_by(f64::total_cmp);
    draws.dedup();
    assert_eq!(draws.len(), 1000);
    assert!(average(&[low.view(), high.view()], &[1.0], 1).is_err());
    assert!(average(&[low.view(), high.view()], &[1.0, -1.0], 1).is_err());

    let trace = |draws: &Array3<f64>, names: &[&str]| {
        let mut trace = Trace::new(2, draws.dim().1);
        for &name in names {
            let values = draws.select(Axis(2), &[0]).as_standard_layout().into_owned();
            trace.insert(Variable::new(name, Role::Parameter, vec![]), values).unwrap();
        }
        trace
    };
    let traces = [&trace(&low, &["own", "y"]), &trace(&high, &["y"])];
    let averaged = average_traces(&traces, &[0.25, 0.75], 1).unwrap();
    assert_eq!(averaged.variables().len(), 1);
    assert_eq!(averaged.element("y").unwrap().row(0), mixed.column(0));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    /// The conditions of Karush, Kuhn and Tucker: no model's mean share of the density, per unit of
    /// weight, is above 1, and it is 1 wherever there is weight.
    #[test]
    fn stacking_is_optimal(models in 2..12usize, rows in 1..200usize, spread in -3.0..3.0, seed: u64) {
        let elpd = normals((models, rows), seed) * 10f64.powf(spread);
        let weights = stacking_weights(&elpd).unwrap();
        let best = elpd.fold_axis(Axis(0), f64::MIN, |best, &value| best.max(value));
        let densities = (elpd - best).mapv(f64::exp);
        let slopes = (&densities / &aview1(&weights).dot(&densities)).mean_axis(Axis(1)).unwrap();
        prop_assert!((weights.iter().sum::<f64>() - 1.0).abs() < 1e-14);
        for (weight, slope) in weights.iter().zip(slopes) {
            prop_assert!(*weight >= 0.0 && slope < 1.0 + 1e-9 && weight * (1.0 - slope) < 1e-9, "{weight} {slope}");
        }
    }
}
