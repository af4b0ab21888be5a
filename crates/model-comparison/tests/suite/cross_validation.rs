//! Cross-validation against closed forms.

use approx::assert_abs_diff_eq;
use flujo_model_comparison::*;
use ndarray::Array2;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::regression::{Regression, assert_close};

#[test]
fn psis_and_refits_give_the_exact_loo() {
    let model = Regression::simulated(60, 3, 1);
    let (smoothed, refitted) =
        (model.loo(), k_fold(&model, &Folds::given(&model.all()).unwrap()).unwrap());
    for row in model.all() {
        assert_close(&smoothed.rows[row], model.exact(&[row], &[row]));
        assert_close(&refitted.rows[row], model.exact(&[row], &[row]));
    }
    assert!(smoothed.is_reliable() && refitted.is_reliable());
    assert_abs_diff_eq!(smoothed.effective_parameters().unwrap(), 3.0, epsilon = 1.0);
}

#[test]
fn k_fold_scores_each_row_without_its_fold() {
    let model = Regression::simulated(200, 3, 1);
    let folds = Folds::random(200, 7, 1).unwrap();
    let estimate = k_fold(&model, &folds).unwrap();
    for (row, &fold) in folds.of_each_row().iter().enumerate() {
        let masked: Vec<usize> = (0..200).filter(|&row| folds.of_each_row()[row] == fold).collect();
        assert_close(&estimate.rows[row], model.exact(&masked, &[row]));
        assert_eq!(estimate.rows[row].name, format!("row {row}"));
    }
    assert_eq!((estimate.refits, estimate.fingerprint), (7, Refit::fingerprint(&model)));
    // Four binomial standard errors.
    assert_abs_diff_eq!(estimate.coverage(0.9).unwrap(), 0.9, epsilon = 0.085);
    assert!(k_fold(&model, &Folds::random(199, 7, 1).unwrap()).is_err());
}

#[test]
fn forecasts_match_their_closed_forms_with_few_refits() {
    // Two rows a step, and not in order of time.
    let times: Vec<usize> = (0..80).map(|row| 1900 + 10 * (row * 7 % 40)).collect();
    let from = |steps: std::ops::Range<usize>| -> Vec<usize> {
        (0..80).filter(|&row| steps.contains(&((times[row] - 1900) / 10))).collect()
    };
    for (ahead, joint, has_joint) in
        [(1, true, false), (4, true, false), (3, false, false), (4, true, true), (2, false, true)]
    {
        let model = Regression { has_joint, ..Regression::simulated(80, 3, 1) };
        let settings = LeaveFutureOut::after(5).ahead(ahead).times(times.clone()).joint(joint);
        let estimate = settings.run(&model).unwrap();
        assert_eq!(estimate.rows.len(), 36 - ahead);
        for (score, origin) in estimate.rows.iter().zip(5..) {
            let (masked, scored) = (from(origin..40), from(origin..origin + ahead));
            let singly = scored.iter().map(|&row| model.exact(&masked, &[row])).sum();
            assert_close(score, if joint { model.exact(&masked, &scored) } else { singly });
            let was_refitted = model.refits.lock().unwrap().contains(&masked);
            assert_eq!(score.method == Method::Refit, was_refitted);
            assert!(score.k.is_none_or(|k| k.severity() <= 0.7));
        }
        assert!((1..=8).contains(&estimate.refits) && estimate.is_reliable(), "{estimate}");
        assert!(has_joint || estimate.pit.len() == 2 * ahead * estimate.rows.len());
    }
}

#[test]
fn a_change_in_the_series_forces_a_refit() {
    let mut model = Regression::simulated(60, 1, 1);
    model.y.iter_mut().skip(40).for_each(|y| *y += 6.0);
    let estimate = LeaveFutureOut::after(30).run(&model).unwrap();
    assert!(estimate.rows[11..].iter().any(|score| score.method == Method::Refit));
    assert_eq!(estimate.rows[0].name, "time 30");
    let exact = LeaveFutureOut::after(30).threshold(f64::NEG_INFINITY).run(&model).unwrap();
    assert_eq!(exact.refits, 30);
    // One step ahead, the scores multiply to the joint density of the whole future.
    let future: Vec<usize> = (30..60).collect();
    let error = exact.monte_carlo_error().unwrap();
    assert_abs_diff_eq!(exact.total(), model.exact(&future, &future), epsilon = 4.0 * error);
}

#[test]
fn overlapping_forecasts_widen_the_standard_error() {
    let model = Regression::simulated(300, 1, 1);
    let se = |ahead| LeaveFutureOut::after(50).ahead(ahead).run(&model).unwrap().se().unwrap();
    // Each step counts four times, where independent forecasts would give twice the error.
    assert_abs_diff_eq!(se(4) / se(1), 4.0, epsilon = 1.0);
}

#[test]
fn settings_that_leave_nothing_to_score_are_refused() {
    let model = Regression::simulated(10, 1, 1);
    let after = LeaveFutureOut::after;
    for settings in [
        after(10),
        after(usize::MAX),
        after(8).ahead(3),
        after(2).ahead(0),
        after(2).times([1, 2]),
        after(2).threshold(f64::NAN),
    ] {
        assert!(settings.run(&model).is_err(), "{settings:?}");
    }
    assert!(Folds::random(10, 1, 1).is_err() && Folds::random(3, 4, 1).is_err());
    assert!(Folds::by_group(&[1, 1, 2], 3, 1).is_err() && Folds::given(&[7, 7]).is_err());
}

/// Two rows, whose likelihood is 1 in so many of four draws and 0 in the rest.
struct Bounded(usize);

impl Refit for Bounded {
    fn rows(&self) -> usize {
        2
    }

    fn refit(&self, _: &[usize], scored: &[usize], _: u64) -> Result<Refitted<'_>, SourceError> {
        Ok(Refitted::new(Array2::from_shape_fn((4, scored.len()), |at| {
            f64::from(at.0 < self.0).ln()
        })))
    }
}

#[test]
fn a_held_out_row_may_be_impossible_in_some_draws_but_not_in_all() {
    let folds = Folds::given(&[0, 1]).unwrap();
    assert_abs_diff_eq!(
        k_fold(&Bounded(2), &folds).unwrap().total(),
        0.25f64.ln(),
        epsilon = 1e-14
    );
    assert!(
        k_fold(&Bounded(0), &folds).unwrap_err().to_string().starts_with("`row 0` is impossible")
    );
    assert!(matches!(
        LeaveFutureOut::after(0).run(&Bounded(0)),
        Err(ComparisonError::Impossible { .. })
    ));
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn folds_balance_strata_and_keep_groups_whole(
        labels in prop::collection::vec(0..8usize, 6..100),
        count in 2..6usize,
        seed: u64,
    ) {
        let folds = Folds::stratified(&labels, count, seed).unwrap();
        for stratum in (0..8).map(Some).chain([None]) {
            let mut sizes = vec![0; count];
            for (&fold, &label) in folds.of_each_row().iter().zip(&labels) {
                sizes[fold] += usize::from(stratum.is_none_or(|stratum| stratum == label));
            }
            prop_assert!(sizes.iter().max().unwrap() - sizes.iter().min().unwrap() <= 1);
        }
        if let Ok(folds) = Folds::by_group(&labels, count, seed) {
            let pairs: Vec<_> = labels.iter().zip(folds.of_each_row()).collect();
            prop_assert!(pairs.iter().all(|a| pairs.iter().all(|b| a.0 != b.0 || a.1 == b.1)));
            prop_assert_eq!(folds.count(), count);
        }
    }
}
