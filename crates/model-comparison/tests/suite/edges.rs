//! Log likelihoods on which LOO is known to have gone wrong elsewhere.

use std::ops::Range;
use std::sync::atomic::{AtomicUsize, Ordering};

use approx::{assert_abs_diff_eq, assert_relative_eq};
use flujo_model_comparison::*;
use ndarray::{Array2, Array3, Axis, CowArray, Ix3};

use crate::draws::{normals, stream};

fn a(u: f64) -> f64 {
    -2.0 * (u - 0.3) * (u - 0.3) - 1.0
}

/// Functions of the first uniform draws, as draw × row.
fn columns(draws: usize, functions: &[fn(f64) -> f64]) -> Array2<f64> {
    let uniform = stream(1, draws);
    Array2::from_shape_fn((draws, functions.len()), |(draw, row)| {
        functions[row](uniform[[0, draw]])
    })
}

fn psis() -> Psis {
    Psis::default().relative_efficiency(1.0)
}

#[test]
fn a_constant_row_raises_no_alarm() {
    let fit = psis().loo(&columns(400, &[a, |u| 0.8 * u.ln(), |_| -1.25])).unwrap();
    for (row, elpd, k) in
        [(0, -1.295_872_886_9, -0.532_214_494), (1, -1.116_807_873_7, 0.607_660_775)]
    {
        assert_relative_eq!(fit.rows[row].elpd, elpd, max_relative = 1e-10);
        assert_relative_eq!(fit.rows[row].k.unwrap().severity(), k, max_relative = 1e-8);
    }
    let constant = &fit.rows[2];
    assert_eq!(
        (constant.elpd, constant.lppd, constant.k),
        (-1.25, Some(-1.25), Some(ParetoK::NotNeeded))
    );
    assert_relative_eq!(fit.total(), -3.662_680_760_69, max_relative = 1e-10);
    assert_abs_diff_eq!(fit.k_threshold(), 0.6157, epsilon = 5e-5);
    assert_eq!(fit.k_counts(), [3, 0, 0]);
    assert!(fit.is_reliable());
}

#[test]
fn a_tail_of_equal_values_gets_plain_weights() {
    // The whole tail is tied; then only the part of it that is above the cutoff.
    let values = columns(400, &[|u| -(2.0 * u).floor(), |u| -f64::from(u < 0.05)]);
    let fit = loo(&values).unwrap();
    for (score, column) in fit.rows.iter().zip(values.columns()) {
        let harmonic_mean = -column.mapv(|value| (-value).exp()).mean().unwrap().ln();
        assert_relative_eq!(score.elpd, harmonic_mean, max_relative = 1e-12);
        assert_eq!(score.k, Some(ParetoK::NotNeeded));
    }
    assert!(fit.is_reliable());
}

#[test]
fn a_few_draws_that_outweigh_a_tied_rest_are_unreliable() {
    for few in [1, 4, 6] {
        let values =
            Array2::from_shape_fn((400, 1), |(draw, _)| if draw < few { -50.0 } else { -1.0 });
        assert!(!psis().loo(&values).unwrap().is_reliable(), "{few}");
    }
}

#[test]
fn nothing_underflows() {
    let fit = psis().loo(&columns(400, &[|u| a(u) - 2000.0, |u| -1e5 * u])).unwrap();
    assert_abs_diff_eq!(fit.rows[0].elpd, -2_001.295_872_886_9, epsilon = 1e-9);
    assert_relative_eq!(fit.rows[0].k.unwrap().severity(), -0.532_214_494, max_relative = 1e-8);
    assert!(fit.rows[1].elpd.is_finite());
    assert_eq!(fit.unreliable(), [1]);
    let shifted = loo(&columns(400, &[a, |u| a(u) - 2000.0])).unwrap();
    assert_relative_eq!(
        shifted.rows[0].ess.unwrap(),
        shifted.rows[1].ess.unwrap(),
        max_relative = 1e-9
    );
}

#[test]
fn a_vast_range_of_likelihoods_gives_the_same_in_any_order() {
    let mut values = columns(400, &[a]).into_raw_vec_and_offset().0;
    (values[1], values[2]) = (200.0, -200.0);
    let starting_at = |start: usize| {
        let draws = Array2::from_shape_fn((400, 1), |(draw, _)| values[(start + draw) % 400]);
        let score = psis().loo(&draws).unwrap().rows.remove(0);
        [score.elpd, score.lppd.unwrap(), score.error.unwrap()]
    };
    for start in [1, 2] {
        assert_relative_eq!(starting_at(0)[..], starting_at(start)[..], max_relative = 1e-10);
    }
}

#[test]
fn a_value_that_is_not_finite_is_named() {
    for bad in [f64::NEG_INFINITY, f64::INFINITY, f64::NAN] {
        let mut values = columns(400, &[a, a]).into_shape_with_order((4, 100, 2)).unwrap();
        values[[2, 4, 1]] = bad;
        let expected = format!("`row 1` has the value {bad} in draw 4 of chain 2");
        for error in [loo(&values).err(), waic(&values).err(), lppd(&values).err()] {
            assert!(error.unwrap().to_string().starts_with(&expected));
        }
    }
}

#[test]
fn too_few_draws_are_not_smoothed_and_not_trusted() {
    let fit = psis().loo(&columns(20, &[a])).unwrap();
    assert_relative_eq!(fit.total(), -1.208_437_995_9, max_relative = 1e-10);
    assert_eq!((fit.rows[0].k, fit.is_reliable(), fit.se()), (Some(ParetoK::Unknown), false, None));
    assert!(
        fit.to_string().contains("UNRELIABLE in 1 row: row 0 (k unknown). Too few draws"),
        "{fit}"
    );
    for shape in [(0, 10, 3), (4, 0, 3), (1, 1, 3), (4, 10, 0)] {
        assert!(matches!(loo(&Array3::<f64>::zeros(shape)), Err(ComparisonError::TooFew { .. })));
    }
    assert!(Psis::default().relative_efficiency(0.0).loo(&columns(50, &[a])).is_err());
}

#[test]
fn the_pit_of_a_count_is_uniform_between_its_bounds() {
    let log_likelihood = columns(400, &[a as fn(f64) -> f64; 500]);
    let replicates = columns(400, &[(|u| (4.0 * u).floor()) as fn(f64) -> f64; 500]);
    let run = |seed| psis().pit(&log_likelihood, &replicates, &[1.0; 500], seed).unwrap();
    let pit = run(1);
    assert_relative_eq!(pit[0].below, 0.184_084_827_44, max_relative = 1e-10);
    assert_relative_eq!(pit[0].at_or_below, 0.358_892_181_84, max_relative = 1e-10);
    let share = |row: &LooPit| (row.value - row.below) / (row.at_or_below - row.below);
    let shares: Vec<f64> = pit.iter().map(share).collect();
    assert!(flujo_diagnostics::Uniformity::of(&shares).unwrap().p_value > 0.001);
    assert!(pit == run(1) && pit != run(2));
    assert!(psis().pit(&log_likelihood, &columns(400, &[a]), &[1.0; 500], 1).is_err());
}

/// Rows that repeat seven columns, and the size of the largest block that was asked for.
struct Computed {
    columns: Array2<f64>,
    rows: usize,
    largest: AtomicUsize,
}

impl Blocks for Computed {
    fn extent(&self) -> (usize, usize, usize) {
        (1, self.columns.nrows(), self.rows)
    }

    fn block(&self, rows: Range<usize>) -> Result<CowArray<'_, f64, Ix3>, SourceError> {
        self.largest
            .fetch_max(rows.len() * self.columns.nrows() * size_of::<f64>(), Ordering::Relaxed);
        let columns: Vec<usize> = rows.map(|row| row % 7).collect();
        Ok(self.columns.select(Axis(1), &columns).insert_axis(Axis(0)).into())
    }
}

#[test]
fn a_large_source_is_read_in_small_blocks() {
    let columns = normals((4000, 7), 1) * 0.3;
    let source = Computed { columns, rows: 2500, largest: AtomicUsize::new(0) };
    let criteria: [fn(&dyn Blocks) -> Elpd; 2] =
        [|of| psis().loo(of).unwrap(), |of| waic(of).unwrap()];
    for criterion in criteria {
        let (all, seven) = (criterion(&source).pointwise(), criterion(&source.columns).pointwise());
        assert_eq!(all.len(), 2500);
        assert!(all.iter().zip(seven.iter().cycle()).all(|(a, b)| a == b));
    }
    assert!(source.largest.into_inner() <= 32 << 20);
}

#[test]
fn threads_and_memory_order_change_nothing() {
    let values = normals((400, 50), 1).into_shape_with_order((4, 100, 50)).unwrap();
    let by_row = values.t().as_standard_layout().into_owned().reversed_axes();
    let on = |threads, values: &Array3<f64>| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| loo(values).unwrap())
    };
    assert_eq!(on(1, &values), on(3, &by_row));
}

#[test]
fn information_criteria_follow_their_formulas() {
    assert_abs_diff_eq!(aic(-167.955_862_5, 3).unwrap(), 341.911_725, epsilon = 1e-6);
    assert_abs_diff_eq!(bic(-167.955_862_5, 3, 111).unwrap(), 350.040_316, epsilon = 1e-6);
    assert!(aic(f64::NAN, 1).is_err() && bic(-1.0, 1, 0).is_err());
    let values = ndarray::array![[-1.0, -2.0], [-3.0, -4.0]];
    let Dic { value, effective_parameters, .. } = dic(&values, -4.5).unwrap();
    assert_eq!((value, effective_parameters), (11.0, 1.0));
    assert!(waic(&values).unwrap().to_string().contains("p_waic is above 0.4"));
}

#[test]
fn high_k_is_read_against_the_numbers_of_parameters_and_rows() {
    assert_eq!(Reading::of(2.0, 20, 1000), Reading::Misspecified);
    assert_eq!(Reading::of(45.0, 60, 100), Reading::TooFlexible);
    assert_eq!(Reading::of(30.0, 3, 1000), Reading::BadlyMisspecified { checks_may_miss: false });
    assert_eq!(Reading::of(90.0, 60, 100), Reading::BadlyMisspecified { checks_may_miss: true });
    assert_eq!(Reading::of(3.09, 3, 111), Reading::Influential);
    assert_eq!(psis().loo(&columns(400, &[a])).unwrap().with_parameters(1).reading(), None);
}
