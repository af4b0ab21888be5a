//! What holds for any draws.

use approx::relative_eq;
use flujo_core::Role;
use flujo_diagnostics::*;
use ndarray::{Array2, Axis};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::chains::trace_of;
use crate::edges::{errors, unitless};

fn chains_of(
    draw: impl Strategy<Value = f64> + Clone,
    lengths: std::ops::Range<usize>,
) -> impl Strategy<Value = Array2<f64>> {
    (1..5_usize, lengths).prop_flat_map(move |shape| {
        let values = prop::collection::vec(draw.clone(), shape.0 * shape.1);
        values.prop_map(move |values| Array2::from_shape_vec(shape, values).unwrap())
    })
}

/// Correlated whole numbers, with ties, so that shifts and folds are exact.
fn whole_chains() -> impl Strategy<Value = Array2<f64>> {
    (chains_of(-50.0..50.0, 20..150), -0.5..1.0).prop_map(|(mut draws, coefficient)| {
        draws.accumulate_axis_inplace(Axis(1), |previous, draw| *draw += coefficient * previous);
        draws.mapv(f64::round)
    })
}

fn close(a: Result<f64, Undefined>, b: Result<f64, Undefined>) -> bool {
    a == b || matches!((a, b), (Ok(a), Ok(b)) if relative_eq!(a, b, max_relative = 1e-9))
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn only_the_errors_follow_scale(draws in whole_chains(), power in -900..900) {
        let scale = 2f64.powi(power);
        let scaled = &draws * scale;
        prop_assert_eq!(unitless(&scaled), unitless(&draws));
        prop_assert_eq!(errors(&scaled), errors(&draws).map(|error| Ok(error? * scale)));
    }

    #[test]
    fn a_shift_changes_nothing(draws in whole_chains(), shift in -1e9..1e9_f64) {
        let shifted = &draws + shift.round();
        let all = |draws| unitless(draws).into_iter().chain(errors(draws));
        for (found, expected) in all(&shifted).zip(all(&draws)) {
            prop_assert!(close(found, expected), "{found:?} is not {expected:?}");
        }
    }

    #[test]
    fn ranks_ignore_monotone_maps(draws in whole_chains()) {
        let increasing = draws.mapv(|x| (x / 10.0).exp());
        prop_assert_eq!(ess_bulk(&increasing), ess_bulk(&draws));
        prop_assert_eq!(ess_tail(&increasing), ess_tail(&draws));
        prop_assert!(close(ess_bulk(&draws.mapv(|x| -x.powi(3))), ess_bulk(&draws)));
        prop_assert!(close(rhat(&-&draws), rhat(&draws)));
    }

    #[test]
    fn the_order_of_chains_and_of_time_does_not_matter(draws in whole_chains(), axis in 0..2_usize) {
        let mut reversed = draws.clone();
        reversed.invert_axis(Axis(axis));
        for (found, expected) in unitless(&reversed).into_iter().zip(unitless(&draws)) {
            prop_assert!(close(found, expected), "{found:?} is not {expected:?}");
        }
    }

    #[test]
    fn the_hdi_is_as_narrow_as_any_interval_that_holds_as_much(
        steps in chains_of(-300.0..300.0, 1..40),
        percent in 1..=100_usize,
    ) {
        // These differ in their last bits only, which the sort must not overlook.
        let draws = steps.mapv(|step| -1.0 + step * f64::EPSILON);
        let needed = (percent * draws.len() / 100 + 1).min(draws.len());
        let holds = |lower, upper| draws.iter().filter(|&&x| lower <= x && x <= upper).count();
        let mut sorted: Vec<f64> = draws.iter().copied().collect();
        sorted.sort_by(f64::total_cmp);
        let Interval { lower, upper } = hdi(&draws, percent as f64 / 100.0).unwrap();
        prop_assert!(holds(lower, upper) >= needed);
        prop_assert!(sorted.windows(needed).all(|run| run[needed - 1] - run[0] >= upper - lower));
    }

    #[test]
    fn no_finite_values_give_a_density_or_a_check_with_nan(
        draws in chains_of(prop_oneof![
            any::<f64>(),
            -3.0..3.0,
            prop::sample::select(vec![0.0, 1.0, 1.0 + f64::EPSILON, 5e-324, f64::MAX, f64::MIN]),
        ], 1..6),
        scale in prop::sample::select(vec![1.0, 1e-290, 5e-324]),
    ) {
        let draws = draws * scale;
        let (first, last) = (draws.row(0).to_vec(), draws.row(draws.nrows() - 1).to_vec());
        let predictive = Predictive::new(&first, &draws).unwrap();
        let histogram = Binning::default().histogram(&draws).unwrap();
        prop_assert_eq!(histogram.counts.iter().sum::<f64>(), draws.len() as f64);
        prop_assert!(histogram.edges.is_sorted_by(|a, b| a < b));
        let mut numbers = smooth(&first, &last).unwrap();
        numbers.extend(Kde::default().estimate(&draws).map_or(vec![], |found| found.density));
        numbers.extend(Kde2d::default().estimate(&first, &last).into_iter().flat_map(|x| x.density));
        numbers.extend(Fitted::new(&first, &draws).unwrap().r_squared().unwrap_or_default());
        numbers.extend(predictive.quantile_residuals(1));
        prop_assert_eq!(numbers.iter().enumerate().find(|(_, x)| !x.is_finite()), None);
        let rest = (BoxPlot::of(&draws), hdi_multimodal(&draws, 0.5), predictive.rootogram(0.9));
        let checks = [Statistic::Sd, Statistic::Skewness].map(|own| predictive.statistic(own).ok());
        let text = format!("{rest:?} {checks:?} {:?}", correlation_matrix(&draws));
        prop_assert!(!text.contains("NaN"), "{text}");
    }

    #[test]
    fn ranks_fill_every_bin_and_every_chain(draws in whole_chains(), bins in 1..50_usize) {
        let histogram = rank_histogram(&draws, bins).unwrap();
        let by_bin = histogram.counts.mean_axis(Axis(0)).unwrap();
        let by_chain = histogram.counts.mean_axis(Axis(1)).unwrap();
        prop_assert!(by_bin.iter().chain(&by_chain).all(|&x| close(Ok(x), Ok(histogram.expected))));
    }

    #[test]
    fn no_finite_draws_give_nan_or_an_unprintable_table(
        draws in chains_of(prop_oneof![
            any::<f64>(),
            prop::sample::select(vec![0.0, 1.0, 5e-324, f64::MAX, f64::MIN]),
        ], 0..12),
        scale in prop::sample::select(vec![1.0, 1e-300, 5e-324]),
    ) {
        let draws = draws * scale;
        for value in unitless(&draws).into_iter().chain(errors(&draws)).flatten() {
            prop_assert!(value >= 0.0);
        }
        let table = Summary::of(&trace_of([("x", Role::Parameter, draws)])).to_string();
        prop_assert!(!table.contains("NaN"), "{table}");
    }
}
