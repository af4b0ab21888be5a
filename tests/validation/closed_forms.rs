//! Scores of models whose predictive distributions are known exactly.

use flujo::model_comparison::{Elpd, Folds, LeaveFutureOut, Method};
use flujo::prelude::*;
use flujo::workflow::Loo;

use crate::exact::{Gaussian, assert_all_near, assert_near};
use crate::support::{assert_mentions, fit, noise, on_threads};

/// A line with known noise. The last of its 16 rows lies far out and far off if `has_outlier`.
fn line(has_outlier: bool) -> (Model, Gaussian, Gaussian) {
    let mut x = noise(1, 16);
    let mut y: Vec<_> = x.iter().zip(noise(2, 16)).map(|(x, e)| 1.0 + 0.3 * x + e).collect();
    if has_outlier {
        (x[15], y[15]) = (12.0, 18.0);
    }
    let model = Model::build(|m| {
        m.factor("pair", Vec::from_iter((0..16).map(|row| row / 2)));
        let [level, slope] = ["level", "slope"].map(|name| m.param(name, Normal::new(0.0, 2.0)));
        m.observe("y", Normal::new(level + slope * m.data("x", &x), 1.0), &y);
    });
    let with = |slope: f64| Gaussian::new(&y, |i, j| 4.0 + slope * x[i] * x[j] + f64::from(i == j));
    (model.unwrap(), with(4.0), with(0.0))
}

/// Each row is within 4 of its own Monte Carlo errors, or within 0.01 for the bias of smoothing.
#[track_caller]
fn assert_scores(elpd: &Elpd, expected: &[f64]) {
    assert!(elpd.is_reliable(), "{elpd}");
    assert_eq!(elpd.rows.len(), expected.len());
    for (row, &expected) in elpd.rows.iter().zip(expected) {
        let tolerance = (4.0 * row.error.unwrap()).max(0.01);
        assert!((row.elpd - expected).abs() <= tolerance, "{row:?} is not {expected}");
    }
}

#[test]
fn an_outlier_is_repaired_by_either_means() {
    let (model, exact, _) = line(true);
    let fit = fit(&model);
    assert_eq!(fit.loo_with(Loo::unrepaired()).unwrap().unreliable(), [15]);

    let matched = fit.loo().unwrap();
    assert!(matches!(matched.rows[15].method, Method::MomentMatched { .. }), "{matched}");
    assert_scores(&matched, &exact.loo());

    let refitted = fit.loo_with(Loo::default().most_matches(0)).unwrap();
    assert_eq!((refitted.refits, refitted.rows[15].method), (1, Method::Refit));
    assert_mentions(&refitted.to_string(), &["y[15]"]);
    assert_all_near(&refitted.pointwise()[..15], &exact.loo()[..15], 0.05);
    assert_eq!(matched, on_threads(1, || fit.loo().unwrap()));
}

#[test]
fn pit_and_predictions_are_given_the_other_rows() {
    let (model, exact, _) = line(true);
    assert_left_out(&fit(&model), &exact);
}

#[track_caller]
fn assert_left_out(fit: &Fit, exact: &Gaussian) {
    let (pits, predictions) =
        (fit.loo_pit("y").unwrap(), fit.loo_predictions("y", &[0.5]).unwrap());
    let observed = fit.predictive_check("y").unwrap().observed().to_vec();
    for (row, (pit, prediction)) in pits.iter().zip(predictions.iter()).enumerate() {
        let law = exact.conditional(row, exact.others(row));
        let (mean, sd) = (law.mean().unwrap(), law.sd().unwrap());
        assert_near(pit.value, law.cdf(observed[row]), 0.04);
        assert_near(prediction.mean.value, mean, 0.15 * sd);
        assert_near(prediction.quantiles[0], mean, 0.15 * sd);
        assert_near(prediction.sd, sd, 0.15 * sd);
    }
}

#[test]
fn folds_and_forecasts() {
    let (model, exact, _) = line(false);
    let fit = fit(&model);
    let outside = |size: usize| {
        Vec::from_iter(
            (0..16).map(|row| exact.score(row, (0..16).filter(|other| other / size != row / size))),
        )
    };
    assert_scores(&fit.k_fold_by_group("pair", 8).unwrap(), &outside(2));
    let folds = Folds::stratified(&Vec::from_iter((0..16).map(|row| row / 2)), 2, 0).unwrap();
    let fold = folds.of_each_row();
    let others = |row: usize| (0..16).filter(move |&other| fold[other] != fold[row]);
    let stratified = Vec::from_iter((0..16).map(|row| exact.score(row, others(row))));
    assert_scores(&fit.k_fold_stratified("pair", 2).unwrap(), &stratified);
    let halves = Folds::given(&Vec::from_iter((0..16).map(|row| row / 8))).unwrap();
    let halves = fit.k_fold_with(&halves).unwrap();
    assert_scores(&halves, &outside(8));
    let y = fit.predictive_check("y").unwrap().observed().to_vec();
    let pits = (0..16).map(|row| {
        exact.conditional(row, (0..16).filter(|other| other / 8 != row / 8)).cdf(y[row])
    });
    assert_all_near(&halves.pit, &Vec::from_iter(pits), 0.04);

    let forecasts = Vec::from_iter((4..16).map(|row| exact.score(row, 0..row)));
    assert_all_near(&fit.leave_future_out(4, 1).unwrap().pointwise(), &forecasts, 0.15);
    let by_pair: f64 = (4..16).map(|row| exact.score(row, 0..row)).sum();
    assert_near(
        fit.leave_future_out_by("pair", LeaveFutureOut::after(2)).unwrap().total(),
        by_pair,
        0.3,
    );
    let backwards = LeaveFutureOut::after(4).times(Vec::from_iter((0..16).rev()));
    let hindcasts: f64 = (0..12).map(|row| exact.score(row, row + 1..16)).sum();
    assert_near(fit.leave_future_out_with(backwards).unwrap().total(), hindcasts, 0.3);
}

#[test]
fn fits_with_other_seeds_share_their_folds() {
    let model = line(false).0;
    let [first, second] =
        [1, 2].map(|seed| model.fit(Nuts::default().seed(seed)).unwrap().k_fold(2).unwrap());
    assert_all_near(&first.pointwise(), &second.pointwise(), 0.1);
    assert!(flujo::model_comparison::compare(&[("first", &first), ("second", &second)]).is_ok());
    let wrong = Folds::random(15, 3, 1).unwrap();
    assert!(fit(&model).k_fold_with(&wrong).is_err());
}

#[test]
fn evidence_by_bridge_and_by_density_ratio() {
    let (model, exact, flat) = line(false);
    let fit = fit(&model);
    assert_near(fit.log_evidence().unwrap().log.value, exact.log_evidence(), 0.02);
    let ratio = fit.savage_dickey("slope", 0.0).unwrap().log;
    assert_near(
        ratio.value,
        flat.log_evidence() - exact.log_evidence(),
        4.0 * ratio.error.unwrap(),
    );
}

#[test]
fn dic_counts_the_parameters_however_a_family_is_stated() {
    let (x, hits) = (noise(1, 400), Vec::from_iter(noise(2, 400).iter().map(|&z| z > 0.3)));
    for form in ["probability", "logit", "log rate", "wrapped"] {
        let model = Model::build(|m| {
            let [a, b] = ["a", "b"].map(|name| m.param(name, Normal::new(0.0, 10.0)));
            let line = a + b * m.data("x", &x);
            match form {
                "probability" => m.observe("y", Bernoulli::new(line.sigmoid()), &hits),
                "logit" => m.observe("y", Bernoulli::from_logit(line), &hits),
                "log rate" => m.observe("y", Poisson::from_log_rate(line), &hits),
                _ => m.observe("y", ZeroInflated::new(0.9, Poisson::from_log_rate(line)), &hits),
            };
        });
        assert_near(fit(&model.unwrap()).dic().unwrap().effective_parameters, 2.0, 0.25);
    }
}

#[test]
fn draws_in_no_order_are_scored_and_refitted_too() {
    let (model, exact, _) = line(true);
    let fit = model.fit(Smc::default().seed(1)).unwrap();
    assert_scores(&fit.loo().unwrap(), &exact.loo());
    assert_eq!(fit.loo_with(Loo::default().most_matches(0)).unwrap().refits, 1);
    assert_eq!(Some(fit.log_evidence().unwrap().log), fit.trace().run.log_evidence);
}

#[test]
fn a_marginal_process_with_an_unknown_level() {
    let (x, y) = (Vec::from_iter((0..12).map(|row| 0.5 * f64::from(row))), noise(4, 12));
    let model = Model::build(|m| {
        let process = Marginal::new(ExpQuad::new(1.0), 0.7);
        process.mean(m.param("level", Normal::new(0.0, 2.0))).observe(m, "y", m.data("x", &x), &y);
    });
    let covariance =
        |i: usize, j: usize| (-0.5 * (x[i] - x[j]).powi(2)).exp() + 0.49 * f64::from(i == j);
    let (fit, exact) = (fit(&model.unwrap()), Gaussian::new(&y, |i, j| 4.0 + covariance(i, j)));
    assert_scores(&fit.loo().unwrap(), &exact.loo());
    assert_left_out(&fit, &exact);
    let thirds = Folds::given(&Vec::from_iter((0..12).map(|row| row / 4))).unwrap();
    let outside = (0..12).map(|row| exact.score(row, (0..12).filter(|other| other / 4 != row / 4)));
    assert_scores(&fit.k_fold_with(&thirds).unwrap(), &Vec::from_iter(outside));
    let forecasts = (7..11).map(|row| exact.score(row, 0..row) + exact.score(row + 1, 0..=row));
    assert_scores(&fit.leave_future_out(7, 2).unwrap(), &Vec::from_iter(forecasts));
    assert_near(fit.log_evidence().unwrap().log.value, exact.log_evidence(), 0.02);
    assert_mentions(&fit.dic().unwrap_err().to_string(), &["`y`", "integrated out"]);
}

#[test]
fn a_mixture_label_does_not_give_its_row_away() {
    let y = [-2.1, -1.7, 2.2, 1.9, 2.4, -2.3];
    let model = Model::build(|m| {
        let label = m.param_over("label", 6, Bernoulli::new(m.param("share", Beta::new(1.0, 1.0))));
        m.observe("y", Normal::new(4.0 * label - 2.0, 0.2), y);
    });
    // Of the other five rows, two share a row's label, so it has a chance of 3 in 7.
    for (prediction, y) in fit(&model.unwrap()).loo_predictions("y", &[]).unwrap().iter().zip(y) {
        assert_near(prediction.mean.value, -2.0 * f64::signum(y) / 7.0, 0.15);
    }
}

#[test]
fn the_row_that_holds_up_a_bound_gets_a_refit() {
    // With a density ∝ t⁻² above 0.1, n values up to m have the evidence 0.1 m⁻⁽ⁿ⁺¹⁾ / (n + 1).
    let y = [0.3, 0.9, 0.5, 1.0, 0.7, 0.2];
    let model = Model::build(|m| {
        m.observe("y", Uniform::new(0.0, m.param("top", Pareto::new(1.0, 0.1))), y);
    });
    let fit = model.unwrap().fit(Slice::default().seed(1)).unwrap();
    let loo = fit.loo().unwrap();
    assert_eq!(loo.repaired(), [3], "{loo}");
    let mut expected = [(6.0_f64 / 7.0).ln(); 6];
    expected[3] += 6.0 * 0.9_f64.ln();
    assert_all_near(&loo.pointwise(), &expected, 0.1);
}

#[test]
fn one_of_two_observed_variables() {
    let y = [0.3, -0.5, 0.1, 0.9, 0.4, 6.0];
    let model = Model::build(|m| {
        let mu = m.param("mu", Normal::new(0.0, 1.0));
        m.observe("a", Normal::new(mu, 1.0), [y[0], f64::NAN, y[1], y[2]]).allow_missing();
        m.observe("b", Normal::new(mu, m.data("sd", [1.0, 1.0, 0.1])), &y[3..]);
    });
    let variance = |row| if row == 5 { 0.01 } else { 1.0 };
    let (fit, exact) =
        (fit(&model.unwrap()), Gaussian::new(&y, |i, j| 1.0 + variance(i) * f64::from(i == j)));
    let (both, one) = (fit.loo().unwrap(), fit.loo_with(Loo::default().outcome("b")).unwrap());
    let names = Vec::from_iter(both.rows.iter().map(|row| &row.name));
    assert_eq!(names, ["a[0]", "a[2]", "a[3]", "b[0]", "b[1]", "b[2]"]);
    assert_all_near(&both.pointwise()[..5], &exact.loo()[..5], 0.1);
    assert_all_near(&one.pointwise()[..2], &exact.loo()[3..5], 0.1);
    // So far a value is either scored rightly or marked as beyond any draws.
    assert!(!one.rows[2].reliable || (one.rows[2].elpd - exact.loo()[5]).abs() < 0.3, "{one}");
}

#[test]
fn the_rows_beside_a_sharp_switch_are_not_predicted_from_themselves() {
    let y =
        Vec::from_iter(noise(5, 12).iter().zip(0..).map(|(e, row)| e + f64::from(row / 6 * 12)));
    // The evidence of some rows, summed over the switch.
    let evidence = |rows: Vec<usize>| {
        let values = Vec::from_iter(rows.iter().map(|&row| y[row]));
        let given = |switch: usize| {
            let is_shared = |i: usize, j: usize| (rows[i] <= switch) == (rows[j] <= switch);
            Gaussian::new(&values, |i, j| 100.0 * f64::from(is_shared(i, j)) + f64::from(i == j))
        };
        (0..12).map(|switch| given(switch).log_evidence().exp()).sum::<f64>().ln()
    };
    let without = |row| evidence((0..12).filter(|&other| other != row).collect());
    let exact = Vec::from_iter((0..12).map(|row| evidence((0..12).collect()) - without(row)));
    for is_summed in [true, false] {
        let model = Model::build(|m| {
            let switch = m.param("switch", DiscreteUniform::new(0.0, 11.0));
            if !is_summed {
                m.do_not_sum_out(switch);
            }
            let [early, late] = ["early", "late"].map(|name| m.param(name, Normal::new(0.0, 10.0)));
            let mean = m.data("time", Vec::from_iter(0..12)).at_most(switch).select(early, late);
            m.observe("y", Normal::new(mean, 1.0), &y);
        });
        let fit = fit(&model.unwrap());
        let loo = fit.loo().unwrap();
        assert!(loo.is_reliable(), "{loo}");
        assert_all_near(&loo.pointwise(), &exact, 0.15);
        // Either level is as likely for the last early row.
        assert_near(fit.loo_predictions("y", &[]).unwrap()[5].mean.value, 6.0, 1.5);
    }
}

#[test]
fn a_centred_funnel_leaves_the_evidence_as_it_is() {
    let model = Model::build(|m| {
        m.param_over("x", 30, Normal::new(0.0, m.param("scale", LogNormal::new(0.0, 1.5))));
        m.observe("y", Normal::new(m.param("mu", Normal::new(0.0, 1.0)), 1.0), [1.0]);
    });
    let evidence = fit(&model.unwrap()).log_evidence().unwrap();
    assert!(evidence.warnings.is_empty(), "{evidence}");
    assert_near(evidence.log.value, Gaussian::new(&[1.0], |_, _| 2.0).log_evidence(), 0.03);
}

#[test]
fn the_error_of_the_evidence_allows_for_a_random_walk_that_seldom_enters_a_funnel() {
    let (y, prior) = (noise(7, 3), HalfNormal::new(1.0).unwrap());
    let model = Model::build(|m| {
        let effects = m.param_over("effect", 3, Normal::new(0.0, m.param("tau", prior)));
        m.observe("y", Normal::new(effects, 1.0), &y);
    });
    let given =
        |tau: f64| Gaussian::new(&y, |i, j| (1.0 + tau * tau) * f64::from(i == j)).log_evidence();
    let taus = (0..160).map(|step| 0.05 * (f64::from(step) + 0.5));
    let exact =
        taus.map(|tau| 0.05 * (given(tau) + prior.log_density(tau)).exp()).sum::<f64>().ln();
    let model = model.unwrap();
    let errors = Vec::from_iter((0..8).map(|seed| {
        let fit = model.fit(Metropolis::random_walk(0.9).seed(seed).draws(10_000)).unwrap();
        let found = fit.log_evidence().unwrap().log;
        (found.value - exact, found.error.unwrap())
    }));
    println!("{errors:.4?}");
    // The squares of eight standard normal values exceed 26 once in a thousand times.
    assert!(errors.iter().map(|(error, stated)| (error / stated).powi(2)).sum::<f64>() < 26.0);
}
