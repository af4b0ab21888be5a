//! The repair of PSIS-LOO, against closed forms.

use flujo_model_comparison::*;
use ndarray::{Array2, ArrayView2};

use crate::regression::{Regression, assert_close};

/// Row 0 is an outlier, and row 1 has most of the say on one coefficient.
fn troubled(seed: u64) -> Regression {
    let mut model = Regression::simulated(30, 3, seed);
    model.y[0] += 12.0;
    model.x[[1, 2]] = 12.0;
    model
}

#[test]
fn moment_matching_gives_the_exact_loo_with_an_honest_error() {
    let (mut squares, mut count) = (0.0, 0.0);
    for seed in 0..20 {
        let model = troubled(seed);
        let mut loo = model.loo();
        let bad = loo.unreliable();
        Repair::default().moment_matching(&model).apply(&mut loo).unwrap();
        assert!(bad.contains(&1) && loo.repaired() == bad && loo.is_reliable(), "{loo}");
        for row in bad {
            let (score, exact) = (&loo.rows[row], model.exact(&[row], &[row]));
            assert!(matches!(score.method, Method::MomentMatched { k } if k.severity() <= 0.7));
            assert_close(score, exact);
            squares += ((score.elpd - exact) / score.error.unwrap()).powi(2);
            count += 1.0;
        }
    }
    assert!((0.25..2.0).contains(&(squares / count)), "{}", squares / count);
}

#[test]
fn what_moment_matching_accepts_in_many_dimensions_is_right() {
    let model = Regression::simulated(45, 30, 1);
    let mut loo = model.loo().with_parameters(30);
    Repair::default().moment_matching(&model).apply(&mut loo).unwrap();
    assert!(loo.repaired().len() >= 10, "{loo}");
    for row in loo.repaired() {
        assert_close(&loo.rows[row], model.exact(&[row], &[row]));
    }
    assert_eq!(loo.reading(), Some(Reading::TooFlexible));
}

/// A model that declines to be moved, at once or row by row, and cannot be refitted.
struct Stubborn(Option<Array2<f64>>);

impl Movable for Stubborn {
    fn positions(&self) -> Result<Option<Array2<f64>>, SourceError> {
        Ok(self.0.clone())
    }

    fn evaluate(
        &self,
        _: ArrayView2<'_, f64>,
        _: usize,
    ) -> Result<Option<Vec<(f64, f64)>>, SourceError> {
        Ok(None)
    }
}

impl Refit for Stubborn {
    fn rows(&self) -> usize {
        30
    }

    fn refit(&self, _: &[usize], _: &[usize], _: u64) -> Result<Refitted<'_>, SourceError> {
        Err("no start was found".into())
    }
}

#[test]
fn refits_take_over_when_moment_matching_is_declined() {
    let mut model = Regression::simulated(30, 3, 1);
    model.x[[1, 2]] = 20.0;
    model.y[1] += 32.0;
    for stubborn in [Stubborn(None), Stubborn(Some(model.draws(&[], 1)))] {
        let mut loo = model.loo();
        let before = loo.rows[1].clone();
        Repair::default().moment_matching(&stubborn).refits(&model).apply(&mut loo).unwrap();
        let after = &loo.rows[1];
        assert_eq!((after.method, after.k, after.lppd), (Method::Refit, before.k, before.lppd));
        assert_close(after, model.exact(&[1], &[1]));
        assert!(loo.is_reliable() && loo.refits == 1, "{loo}");
        assert!(loo.to_string().contains("Repaired by an exact refit: row 1 (k "), "{loo}");
    }
}

#[test]
fn the_budget_goes_to_the_worst_rows_and_the_rest_stay_marked() {
    let model = Regression::simulated(25, 20, 1);
    let mut loo = model.loo();
    let (bad, before) = (loo.unreliable().len(), loo.clone());
    Repair::default()
        .moment_matching(&model)
        .most_matches(0)
        .refits(&model)
        .most_refits(3)
        .apply(&mut loo)
        .unwrap();
    assert_eq!((loo.repaired().len(), model.refits.lock().unwrap().len()), (3, 3));
    let k = |row: usize| before.rows[row].greatest_k.unwrap();
    let least = loo.repaired().into_iter().map(k).fold(f64::INFINITY, f64::min);
    assert_eq!(model.all().into_iter().filter(|&row| k(row) >= least).count(), 3);
    assert!(loo.unreliable().len() >= bad - 3 && loo.to_string().contains("UNRELIABLE in"));
}

#[test]
fn a_lower_threshold_repairs_more() {
    let model = Regression::simulated(30, 3, 1);
    let mut loo = model.loo();
    let above: Vec<usize> =
        (0..30).filter(|&row| loo.rows[row].k.unwrap().severity() > 0.2).collect();
    Repair::default().refits(&model).threshold(0.2).apply(&mut loo).unwrap();
    assert!(!above.is_empty() && loo.repaired() == above);
}

#[test]
fn a_failed_refit_keeps_the_estimate_and_says_why() {
    let mut loo = troubled(1).loo();
    let before = loo.pointwise();
    Repair::default().refits(&Stubborn(None)).apply(&mut loo).unwrap();
    assert_eq!(loo.pointwise(), before);
    assert!(loo.to_string().contains("UNRELIABLE: the fit without row 1: no start was found"));
}

#[test]
fn a_model_of_other_data_is_refused() {
    let mut loo = troubled(1).loo().with_data(&[0.0; 30]);
    assert!(Repair::default().refits(&troubled(1)).apply(&mut loo).is_err());
    assert!(Repair::default().apply(&mut Elpd::from_pointwise(&[-1.0]).unwrap()).is_err());
}

#[test]
fn unreliable_rows_come_before_doubtful_ones() {
    let model = Regression::simulated(30, 3, 1);
    let mut loo = model.loo();
    loo.rows.iter_mut().for_each(|row| row.greatest_k = Some(0.6));
    (loo.rows[7].greatest_k, loo.rows[7].reliable) = (Some(0.1), false);
    Repair::default().refits(&model).threshold(0.5).most_refits(1).apply(&mut loo).unwrap();
    assert!(loo.repaired() == [7] && loo.is_reliable(), "{loo}");
}

#[test]
fn a_match_that_leaves_a_doubt_gets_a_refit() {
    let model = Regression::simulated(30, 3, 1);
    let mut loo = model.loo();
    for (row, k) in [(2, 0.6), (3, 0.3)] {
        loo.rows[row].greatest_k = Some(2.0);
        loo.rows[row].method = Method::MomentMatched { k: ParetoK::Fitted(k) };
    }
    Repair::default().refits(&model).threshold(0.5).apply(&mut loo).unwrap();
    assert!(loo.rows[2].method == Method::Refit && loo.rows[3].method != Method::Refit, "{loo}");
    assert_close(&loo.rows[2], model.exact(&[2], &[2]));
}

/// A model whose refits all come with a warning.
struct Shaky(Regression);

impl Refit for Shaky {
    fn rows(&self) -> usize {
        Refit::rows(&self.0)
    }

    fn refit(
        &self,
        masked: &[usize],
        scored: &[usize],
        index: u64,
    ) -> Result<Refitted<'_>, SourceError> {
        let warning = Some("it diverged".to_owned());
        Ok(Refitted { warning, ..self.0.refit(masked, scored, index)? })
    }
}

#[test]
fn a_poor_refit_spoils_a_reliable_row_only_if_it_disagrees() {
    let model = Shaky(Regression::simulated(30, 3, 1));
    for (mistake, is_reliable) in [(0.0, true), (1.0, false)] {
        let mut loo = model.0.loo();
        loo.rows.iter_mut().for_each(|row| row.greatest_k = Some(0.1));
        loo.rows[4].greatest_k = Some(0.6);
        loo.rows[4].elpd = model.0.exact(&[4], &[4]) + mistake;
        Repair::default().refits(&model).threshold(0.5).apply(&mut loo).unwrap();
        assert_eq!((loo.refits, loo.is_reliable()), (1, is_reliable), "{loo}");
    }
}
