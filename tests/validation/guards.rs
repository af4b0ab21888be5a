//! What is refused, and what is said, where a score would mislead.

use flujo::prelude::*;

use crate::exact::assert_near;
use crate::support::{assert_mentions, fit, noise, on_threads};

fn fitted(statements: impl FnOnce(&Builder)) -> Fit {
    fit(&Model::build(statements).unwrap())
}

fn location(y: &[f64]) -> Fit {
    fitted(|m| {
        m.observe("y", Normal::new(m.param("mu", Normal::new(0.0, 10.0)), 10.0), y).allow_missing();
    })
}

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, WorkflowError>, parts: &[&str]) {
    assert_mentions(&result.unwrap_err().to_string(), parts);
}

#[test]
fn models_of_different_data_are_not_compared() {
    let (y, gap) = ([1.0, 2.0, 8.0, 30.0], f64::NAN);
    let whole = location(&y);
    for other in [&y[..3], &[2.0, 1.0, 8.0, 30.0], &y.map(f64::ln)] {
        assert_refused(compare(&[("whole", &whole), ("other", &location(other))]), &["`other`"]);
        assert!(whole.bayes_factor(&location(other)).is_err());
    }
    let [first, second] = [[gap, 2.0, 8.0, 30.0], [1.0, gap, 8.0, 30.0]].map(|y| location(&y));
    assert!(compare(&[("first", &first), ("second", &second)]).is_err());
    assert!(compare(&[("gap", &first), ("dropped", &location(&y[1..]))]).is_ok());

    let counts = fitted(|m| {
        m.observe(
            "n",
            NegativeBinomial::new(m.param("mu", Exponential::new(0.1)), 1.0),
            [1, 2, 8, 30],
        );
    });
    let table = compare(&[("floats", &whole), ("integers", &counts)]).unwrap();
    assert_mentions(&table.to_string(), &["probabilities and others densities"]);
}

#[test]
fn models_that_censor_other_rows_are_not_compared() {
    let y = [0.0, 2.0, 8.0, 30.0];
    let [plain, right, flagged, interval, unreached, tobit, hurdle] =
        [0, 1, 2, 3, 4, 5, 6].map(|kind| {
            fitted(|m| {
                let (mu, y) = (m.param("mu", LogNormal::new(2.0, 0.1)), m.data("y", y));
                let (normal, is_last) = (Normal::new(mu, 10.0), m.data("is_last", [0, 0, 0, 1]));
                let upper = is_last.select(f64::INFINITY, y);
                match kind {
                    0 => m.observe("y", normal, y),
                    1 => m.observe("y", Censored::right(normal, 30.0), y),
                    2 => m.observe("y", Censored::right_where(normal, y, is_last), y),
                    3 => m.observe("y", Censored::interval(normal, y, upper), y),
                    4 => m.observe("y", Censored::right(normal, 31.0), y),
                    5 => m.observe("y", Censored::left(normal, 0.0), y),
                    _ => m.observe("y", Hurdle::new(0.7, Gamma::new(mu, 1.0)), y),
                };
            })
        });
    assert_eq!(right.model().outcomes().unwrap()[0].ranges, [(3, [30.0, f64::INFINITY])]);
    let alike = [vec![plain, unreached], vec![right, flagged, interval], vec![tobit, hurdle]];
    let all = alike.iter().enumerate().flat_map(|(set, fits)| fits.iter().map(move |it| (set, it)));
    for (ours, first) in all.clone() {
        for (theirs, second) in all.clone() {
            let table = compare(&[("first", first), ("second", second)]);
            match ours == theirs {
                true => drop(table.unwrap()),
                false => assert_refused(table, &["censoring", "the same rows censored"]),
            }
        }
    }
    assert_refused(alike[0][0].bayes_factor(&alike[1][0]), &["censoring"]);
}

#[test]
fn a_transformed_outcome_is_other_data() {
    let y = [0.5, 2.0, 8.0, 30.0];
    let [raw, logged] = [false, true].map(|is_logged| {
        fitted(|m| {
            let (mu, y) = (m.param("mu", Normal::new(1.0, 1e-6)), m.data("y", y));
            match is_logged {
                true => m.observe("y", Normal::new(mu, 1.5), y.ln()),
                false => m.observe("y", LogNormal::new(mu, 1.5), y),
            };
        })
    });
    assert_near(raw.lppd().unwrap(), -12.976442141, 1e-6);
    assert_near(logged.lppd().unwrap(), -7.4958032176, 1e-6);
    assert!(compare(&[("raw", &raw), ("logged", &logged)]).is_err());
}

#[test]
fn a_predictor_with_a_distribution_is_part_of_the_evidence() {
    let [plain, modelled] = [false, true].map(|is_modelled| {
        fitted(|m| {
            let values = [0.1, -0.4, 0.8];
            let x = match is_modelled {
                true => m.data_with_missing("x", Normal::new(0.0, 1.0), values),
                false => m.data("x", values),
            };
            m.observe(
                "y",
                Normal::new(m.param("b", Normal::new(0.0, 1.0)) * x, 1.0),
                [0.3, 0.1, 0.5],
            );
        })
    });
    assert!(compare(&[("plain", &plain), ("modelled", &modelled)]).is_ok());
    assert!(plain.bayes_factor(&modelled).is_err());
    assert_refused(modelled.information_criteria(), &["`x` has a distribution", "`loo`"]);
}

#[test]
fn an_outcome_that_predicts_itself_is_noticed() {
    let series = noise(1, 41);
    let noticed = |form: &str| {
        let model = Model::build(|m| {
            let (y, rho) = (m.data("series", &series), m.param("rho", Uniform::new(0.0, 1.0)));
            let smoothed = || m.scan(0.0, [y], |level, [y]| rho * level + 0.1 * y);
            match form {
                "slice" => m.observe("y", Normal::new(rho * y.slice(..-1), 1.0), y.slice(1..)),
                "column" => m.observe(
                    "y",
                    Normal::new(rho * m.data("lag", &series[..38]), 1.0),
                    &series[3..],
                ),
                "scan" => m.observe("y", Normal::new(smoothed(), 1.0), y),
                "same row" => {
                    m.observe("y", Normal::new(rho * y, 1.0), m.data("after", noise(2, 41)) - y)
                }
                _ => m.observe("y", Normal::new(rho * m.data("x", noise(2, 41)), 1.0), y),
            };
        });
        model.unwrap()
    };
    let forms = ["slice", "column", "scan", "same row", "other"];
    let found = forms.map(|form| noticed(form).outcomes().unwrap()[0].is_own_predictor);
    assert_eq!(found, [true, true, true, false, false]);

    let fit = fit(&noticed("slice"));
    for result in [fit.loo(), fit.waic(), fit.k_fold(2)] {
        assert_refused(result, &["`y` is also a predictor", "leave_future_out"]);
    }
    assert_refused(fit.loo_pit("y"), &["leave_future_out"]);
    assert!(fit.leave_future_out(35, 1).unwrap().is_reliable());
}

#[test]
fn potentials_weights_and_priors_from_the_data_are_spoken_of() {
    let y = noise(1, 20);
    let tilted = fitted(|m| {
        let y = m.data("y", &y);
        let mu = m.param("mu", Normal::new(y.mean(), 1.0));
        m.observe("y", Normal::new(mu, 1.0), y).weighted(2.0);
        m.potential("more", m.log_density(Normal::new(mu, 5.0), y));
    });
    for result in [tilted.loo(), tilted.waic(), tilted.k_fold(2), tilted.leave_future_out(15, 1)] {
        assert_refused(result, &["potential `more`", "`observe`", "`constant`"]);
    }
    let peeking = fitted(|m| {
        let y = m.data("y", &y);
        m.observe("y", Normal::new(m.param("mu", Normal::new(y.mean(), 1.0)), 1.0), y);
    });
    assert_mentions(&peeking.loo().unwrap().to_string(), &["prior is computed from `y`"]);
    assert_refused(tilted.log_evidence(), &["no evidence", "potential"]);
    assert_refused(tilted.savage_dickey("mu", 0.0), &["`mu`", "potential"]);
    assert_refused(tilted.predictive_check("y"), &["`y` has weights"]);

    let only_potential =
        fitted(|m| m.potential("all", -m.param("mu", Normal::new(0.0, 1.0)).square()));
    assert_refused(only_potential.loo(), &["no observed rows", "`observe`"]);
}

#[test]
fn hierarchies_have_no_aic_and_no_density_ratio() {
    let fit = fitted(|m| {
        let group = m.factor("group", [0, 0, 0, 0, 1, 1, 1, 1]);
        let level =
            m.param_over("level", &group, Normal::new(m.param("mu", Normal::new(0.0, 1.0)), 1.0));
        m.observe("y", Normal::new(level.take(&group), 1.0), noise(1, 8));
    });
    assert_refused(fit.information_criteria(), &["`level`", "`loo`"]);
    assert_refused(fit.savage_dickey("level[0]", 0.0), &["`level[0]`", "other parameters"]);
    assert_refused(fit.savage_dickey("nu", 0.0), &["`nu`", "`mu`"]);
    assert_refused(fit.loo_pit("z"), &["`z`", "`y`"]);
    assert_refused(fit.k_fold_by_group("grope", 2), &["`grope`", "`group`"]);
    assert!(
        fit.k_fold(1).is_err() && fit.k_fold(9).is_err() && fit.leave_future_out(8, 1).is_err()
    );
}

#[test]
fn a_non_centred_hierarchy_has_no_aic_either() {
    for form in ["scaled", "looked up first", "summing to zero", "no hierarchy"] {
        let model = Model::build(|m| {
            let group = m.factor("group", Vec::from_iter((0..24).map(|row| row % 3)));
            let tau = m.param("tau", HalfNormal::new(1.0));
            let z = match form {
                "summing to zero" => m.param_over("z", &group, ZeroSumNormal::new(1.0, 3)),
                _ => m.param_over("z", &group, Normal::new(0.0, 1.0)),
            };
            let family = match form {
                "looked up first" => Normal::new(tau * z.take(&group), 1.0),
                "no hierarchy" => Normal::new(z.take(&group), tau),
                _ => Normal::new((tau * z).take(&group), 1.0),
            };
            m.observe("y", family, noise(1, 24));
        });
        let fit = model.unwrap().fit(MaximumLikelihood::default().seed(1)).unwrap();
        match form {
            "no hierarchy" => assert_eq!(fit.information_criteria().unwrap().parameters, 4),
            _ => assert_refused(fit.information_criteria(), &["`loo`"]),
        }
    }
}

#[test]
fn draws_that_are_no_good_posterior() {
    let model = location(&noise(1, 20)).model().clone();
    let short = model.fit(Nuts::default().seed(1).draws(30)).unwrap();
    assert_mentions(&short.waic().unwrap().to_string(), &["fit itself is unreliable"]);
    assert_mentions(
        &short.predictive_check("y").unwrap().to_string(),
        &["fit itself is unreliable"],
    );
    let (check, pit) = (short.predictive_check("y").unwrap(), short.loo_pit("y").unwrap());
    assert_mentions(&pit.to_string(), &["fit itself is unreliable"]);
    assert!(!short.loo_predictions("y", &[]).unwrap().is_reliable());
    let checks = check.figures();
    for figure in
        [check.plot().unwrap(), pit.plot().unwrap(), checks.ecdf().unwrap(), checks.pit(1).unwrap()]
    {
        assert_mentions(&figure.notes.concat(), &["UNRELIABLE"]);
    }
    assert_refused(
        model.fit(MaximumLikelihood::default().seed(1)).unwrap().loo(),
        &["single point"],
    );
    assert_refused(fit(&model.masked(&[0]).unwrap()).loo(), &["masked rows"]);
}

#[test]
fn a_score_that_fails_leaves_the_draws() {
    let mut fit = location(&noise(1, 20));
    let mut trace = Trace::new(1, 100);
    let variable = fit.trace().get("mu").unwrap().variable().clone();
    trace
        .insert(variable, ndarray::Array3::from_shape_fn((1, 100, 1), |at| 1e200 * at.1 as f64))
        .unwrap();
    *fit.trace_mut() = trace.clone();
    assert_refused(fit.loo(), &["`y[0]`", "draw 1"]);
    assert_refused(fit.waic(), &["`y[0]`", "draw 1"]);
    assert_eq!(fit.trace(), &trace);
}

#[test]
fn loo_of_long_data_stores_no_likelihood() {
    let (x, y) = (noise(1, 25_000), noise(2, 25_000));
    let fit = fitted(|m| {
        let slope = m.param("slope", Normal::new(0.0, 1.0));
        m.observe("y", Normal::new(slope * m.data("x", &x), 1.0), &y);
    });
    assert_eq!(
        (fit.trace().variables().len(), fit.trace().get("slope").unwrap().flat().len()),
        (1, 4000)
    );
    let mut total = 0.0;
    // Allocations are counted for one thread, so all the work is done on it.
    let both = || total = fit.loo().unwrap().total().midpoint(fit.waic().unwrap().total());
    let measure = || allocation_counter::measure(both);
    let peak = on_threads(1, measure).bytes_max;
    assert!(peak < 200_000_000, "{peak} bytes, where the whole likelihood takes 800 MB");
    let slope = fit.trace().element("slope").unwrap().mean().unwrap();
    let at_mean = x.iter().zip(&y).map(|(x, y)| Normal::STANDARD.log_density(y - slope * x));
    assert_near(total, at_mean.sum::<f64>() - 1.0, 0.1);
}
