//! A row with a weight is scored as that many rows would be.

use flujo::model_comparison::{Compare, Elpd, Folds, Method, Weighting};
use flujo::prelude::*;
use flujo::workflow::Loo;

use crate::exact::{Gaussian, assert_all_near, assert_near};
use crate::support::{assert_mentions, fit};

const Y: [f64; 6] = [0.3, -1.1, 0.9, 2.4, -0.2, 7.0];
const WEIGHTS: [f64; 6] = [3.0, 1.0, 0.0, 2.0, 5.0, 2.0];

/// The row of each copy.
fn repeated() -> Vec<usize> {
    (0..6).flat_map(|row| vec![row; WEIGHTS[row] as usize]).collect()
}

/// The last row has most of the precision, and so needs repair.
fn sd(row: usize) -> f64 {
    if row == 5 { 0.4 } else { 3.0 }
}

fn weighted(weights: [f64; 6], effect_sd: f64) -> Fit {
    let model = Model::build(|m| {
        let mut mean = m.param("mu", Normal::new(0.0, 3.0));
        if effect_sd > 0.0 {
            mean += m.param_over("effect", 6, Normal::new(0.0, effect_sd));
        }
        let sds = m.data("sd", Vec::from_iter((0..6).map(sd)));
        m.observe("y", Normal::new(mean, sds), Y).weighted(m.data("w", weights));
    });
    fit(&model.unwrap())
}

fn exact(effect_sd: f64) -> Gaussian {
    let rows = repeated();
    Gaussian::new(&Vec::from_iter(rows.iter().map(|&row| Y[row])), |i, j| {
        let own = effect_sd.powi(2) * f64::from(rows[i] == rows[j]);
        9.0 + own + sd(rows[i]).powi(2) * f64::from(i == j)
    })
}

fn of_copies(elpd: &Elpd) -> Vec<f64> {
    repeated().iter().map(|&row| elpd.rows[row].elpd).collect()
}

#[test]
fn loo_leaves_out_one_copy() {
    let (plain, grouped) = (weighted(WEIGHTS, 0.0), weighted(WEIGHTS, 6.0));
    let refitted = plain.loo_with(Loo::default().most_matches(0)).unwrap();
    assert_eq!(refitted.rows[5].method, Method::Refit);
    let scores = [(plain.loo().unwrap(), 0.0), (refitted, 0.0), (grouped.loo().unwrap(), 6.0)];
    for (loo, effect_sd) in &scores {
        assert!(loo.is_reliable(), "{loo}");
        for (row, exact) in repeated().into_iter().zip(exact(*effect_sd).loo()) {
            assert_near(
                loo.rows[row].elpd,
                exact,
                0.01_f64.max(4.0 * loo.rows[row].error.unwrap()),
            );
        }
        let rows = Elpd::from_pointwise(&of_copies(loo)).unwrap();
        assert_all_near(
            &[loo.total(), loo.se().unwrap()],
            &[rows.total(), rows.se().unwrap()],
            1e-9,
        );
    }
    let pits = exact(6.0).left_out().into_iter().zip(repeated()).map(|(law, row)| law.cdf(Y[row]));
    let found = grouped.loo_pit("y").unwrap();
    assert_all_near(
        &Vec::from_iter(repeated().iter().map(|&row| found[row].value)),
        &Vec::from_iter(pits),
        0.04,
    );

    let (first, second) = (&scores[0].0, &scores[2].0);
    let rows = [first, second].map(|loo| Elpd::from_pointwise(&of_copies(loo)).unwrap());
    for weighting in [Weighting::Stacking, Weighting::PseudoBma, Weighting::PseudoBmaBootstrap] {
        let table =
            |a, b| Compare::default().weighting(weighting).table(&[("a", a), ("b", b)]).unwrap();
        let (found, expected) = (table(first, second), table(&rows[0], &rows[1]));
        let tolerance = if weighting == Weighting::PseudoBmaBootstrap { 0.04 } else { 1e-6 };
        assert_all_near(&found.weights(), &expected.weights(), tolerance);
        assert_near(found.rows[1].dse.unwrap(), expected.rows[1].dse.unwrap(), 1e-9);
    }
}

#[test]
fn k_fold_leaves_out_every_copy_and_scores_each_alone() {
    let (rows, exact) = (repeated(), exact(6.0));
    let outside =
        |copy: usize| exact.score(copy, (0..13).filter(|&other| rows[other] / 3 != rows[copy] / 3));
    let expected = Vec::from_iter((0..13).map(outside));
    let halves = Folds::given(&[0, 0, 0, 1, 1, 1]).unwrap();
    let found = weighted(WEIGHTS, 6.0).k_fold_with(&halves).unwrap();
    for (&row, expected) in rows.iter().zip(expected) {
        assert_near(found.rows[row].elpd, expected, 4.0 * found.rows[row].error.unwrap());
    }
}

#[test]
fn a_fraction_of_a_row_has_no_loo() {
    let fit = weighted([0.5, 1.5, 1.0, 1.0, 1.0, 1.0], 6.0);
    for refusal in [fit.loo().unwrap_err(), fit.waic().unwrap_err(), fit.loo_pit("y").unwrap_err()]
    {
        assert_mentions(&refusal.to_string(), &["`y` has a weight of 0.5", "`k_fold`"]);
    }
    let folds = fit.k_fold(2).unwrap();
    let scores = folds.pointwise();
    assert_near(folds.total(), scores.iter().sum::<f64>() + 0.5 * (scores[1] - scores[0]), 1e-9);
}
