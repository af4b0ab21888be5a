//! Predictions, contrasts and slopes, held draw by draw to their formulas.

use flujo::prelude::*;
use flujo::workflow::Effect;
use ndarray::{Array2, Zip};

const X: [f64; 8] = [0.5, 1.0, 1.0, 2.0, 3.0, 3.0, 5.0, 800.0];
const GROUP: [&str; 8] = ["b", "a", "b", "a", "b", "b", "a", "b"];

fn fit(statements: impl FnOnce(&Builder)) -> Fit {
    Model::build(statements).unwrap().fit(Nuts::default().seed(1).draws(400)).unwrap()
}

/// Counts with the mean exp(level[group]) · x^power.
fn counts() -> Fit {
    fit(|m| {
        let group = m.factor("group", GROUP);
        let level = m.param_over("level", &group, Normal::new(0.0, 1.0));
        let log_mean =
            level.take(&group) + m.param("power", Normal::new(0.0, 1.0)) * m.data("x", X).ln();
        m.observe("y", Poisson::from_log_rate(log_mean), [1, 0, 2, 1, 4, 3, 2, 40]);
    })
}

/// A function of three elements, in each draw.
fn exact(fit: &Fit, names: [&str; 3], formula: impl Fn(f64, f64, f64) -> f64) -> Array2<f64> {
    let [a, b, c] = names.map(|name| fit.trace().element(name).unwrap());
    Zip::from(a).and(b).and(c).map_collect(|&a, &b, &c| formula(a, b, c))
}

#[track_caller]
fn assert_draws(effect: &Effect, element: &str, expected: Array2<f64>, tolerance: f64) {
    for (&found, expected) in effect.trace().element(element).unwrap().iter().zip(expected) {
        approx::assert_relative_eq!(
            found,
            expected,
            max_relative = tolerance,
            epsilon = tolerance * 1e-3
        );
    }
}

#[test]
fn averages_contrasts_and_ratios_follow_their_definitions() {
    let fit = counts();
    let exact = |formula: &dyn Fn(f64, f64, f64) -> f64| {
        exact(&fit, ["level[a]", "level[b]", "power"], |a, b, power| {
            formula(a.exp(), b.exp(), power)
        })
    };
    let mean_power = |power| X.iter().map(|x| x.powf(power)).sum::<f64>() / 8.0;
    let check = |effect: Result<Effect, _>, element, formula: &dyn Fn(f64, f64, f64) -> f64| {
        assert_draws(&effect.unwrap(), element, exact(formula), 1e-11);
    };
    let ask = || fit.effects();
    check(ask().at([2]).predictions("x"), "y[x = 2]", &|a, b, p| {
        (3.0 * a + 5.0 * b) / 8.0 * 2_f64.powf(p)
    });
    check(ask().by("group").predictions("x"), "y[group = a, x = 5]", &|a, _, p| a * 5_f64.powf(p));
    check(ask().contrasts("group"), "y[group: b − a]", &|a, b, p| (b - a) * mean_power(p));
    check(ask().ratios("x"), "y[x: 5 / 1]", &|_, _, p| 5_f64.powf(p));
    check(ask().typical().predictions("group"), "y[group = a]", &|a, _, p| a * 2_f64.powf(p));
    check(ask().holding(Data::new().with("x", 1)).summed().average(), "y", &|a, b, _| {
        3.0 * a + 5.0 * b
    });
    let cells = Data::new().with("group", ["a", "b", "a"]).with("x", [1, 1, 1]);
    check(ask().over(cells, [1, 6, 3]).average(), "y", &|a, b, _| 0.4 * a + 0.6 * b);
}

#[test]
fn slopes_are_derivatives_however_skewed_the_covariate() {
    let fit = counts();
    let names = ["level[a]", "level[b]", "power"];
    let slope = |level: f64, power: f64, x: f64| level.exp() * power * x.powf(power - 1.0);
    let average = exact(&fit, names, |a, b, power| {
        let rows = X
            .iter()
            .zip(GROUP)
            .map(|(&x, group)| slope(if group == "a" { a } else { b }, power, x));
        rows.sum::<f64>() / 8.0
    });
    // At the ends of the range the difference is one-sided, with a step of a millionth.
    assert_draws(&fit.effects().slopes("x").unwrap(), "y[x]", average, 1e-5);
    let at_two = fit.effects().by("group").at([2]).slopes("x").unwrap();
    assert_draws(
        &at_two,
        "y[group = b, x = 2]",
        exact(&fit, names, |_, b, p| slope(b, p, 2.0)),
        1e-6,
    );
}

#[test]
fn a_slope_is_refused_where_it_is_not_finite() {
    let data = Data::new().with("x", [0, 1, 2, 3, 4, 5, 6, 7]).with("y", [1, 0, 2, 1, 4, 3, 6, 4]);
    let fitted = |terms: &str| {
        let regression = Regression::new(&format!("y ~ {terms}"), Likelihood::Gaussian, &data);
        regression.unwrap().fit(Nuts::default().seed(1).draws(400)).unwrap()
    };
    for terms in ["x + I(x >= 4)", "I(x > 0)", "sqrt(x)"] {
        let fit = fitted(terms);
        let message = fit.effects().slopes("x").unwrap_err().to_string();
        assert!(message.contains("no finite slope"), "{terms}: {message}");
        fit.effects().at([2.5]).slopes("x").unwrap();
    }
    for terms in ["I(x > 3.5)", "abs(x - 4)", "poly(x, 3)", "bs(x, df=2, degree=1)"] {
        fitted(terms).effects().by("x").slopes("x").unwrap();
    }
}

/// With a fixed kernel the slope of the posterior mean is known, and the draws must centre on it.
#[test]
fn the_slope_of_an_exact_process_is_not_swamped_by_its_jitter() {
    let x: Vec<_> = (0..12).map(|at| f64::from(at) / 2.0).collect();
    let y: Vec<_> = x.iter().map(|x| x.sin()).collect();
    let fit = fit(|m| {
        let f = Latent::new(ExpQuad::new(1.5).in_model()).prior(m, "f", m.data("x", &x));
        m.observe("y", Normal::new(f, 0.3), &y);
    });
    let known = GaussianProcess::new(ExpQuad::new(1.5)).noise(0.3).condition(&x, &y).unwrap();
    let (ends, step) = ([2.69, 2.71], 0.02);
    let (mean, covariance) = (known.predict(ends).unwrap().mean, known.covariance(ends).unwrap());
    let sd = (covariance[[0, 0]] + covariance[[1, 1]] - 2.0 * covariance[[0, 1]]).sqrt() / step;
    let summary = fit.effects().at([2.7]).slopes("x").unwrap().summary();
    let row = &summary.rows()[0];
    assert!((row.mean.unwrap() - (mean[1] - mean[0]) / step).abs() < 4.0 * row.mcse_mean.unwrap());
    assert!((row.sd.unwrap() - sd).abs() < 4.0 * row.mcse_sd.unwrap(), "{row:?} against {sd}");
}

#[test]
fn labelled_outcomes_give_probabilities_and_no_mean() {
    let fit = fit(|m| {
        let levels = Dimension::labelled("answer", ["low", "middle", "high"]);
        let answer =
            m.factor_in("answer", &levels, ["low", "low", "middle", "high", "middle", "high"]);
        let eta = m.param("b", Normal::new(0.0, 1.0)) * m.data("x", [0, 1, 1, 2, 3, 4]);
        m.observe(
            "answer",
            OrderedLogistic::new(eta, m.ordered("c", 2, Normal::new(0.0, 2.0))),
            &answer,
        );
    });
    let middle = exact(&fit, ["b", "c[0]", "c[1]"], |b, low, high| {
        (high - 3.0 * b).sigmoid() - (low - 3.0 * b).sigmoid()
    });
    assert_draws(&fit.effects().predictions("x").unwrap(), "answer[x = 3, middle]", middle, 1e-9);
    assert!(fit.simulation().expected().run().unwrap_err().to_string().contains("`probabilities`"));
    let figure = fit.plot_prediction("answer", "x").unwrap();
    assert!(figure.panels[0].marks.iter().any(|mark| mark.label.contains("middle")));
    let labels = plots::Ticks::Categories(["low", "middle", "high"].map(String::from).to_vec());
    let prior = fit.model().prior_check("answer", 1).unwrap();
    assert!(prior.to_string().contains("share of `middle`: observed 0.333333"), "{prior}");
    for figure in [prior.plot(), fit.plot_predictive("answer")] {
        assert_eq!(figure.unwrap().panels[0].x.ticks, labels);
    }
    let report = fit.report().unwrap();
    assert!(report.html().contains(">middle<") && !report.html().contains("share of zeros"));
}

#[test]
fn censoring_is_left_out_unless_new_rows_bring_limits() {
    let fit = fit(|m| {
        let (time, is_censored) = (m.data("time", [1, 4, 2, 9]), m.data("censored", [0, 1, 0, 1]));
        let rate = m.param("rate", Gamma::new(3.0, 9.0)) * m.data("dose", [1, 1, 2, 2]);
        m.observe("life", Censored::right_where(Exponential::new(rate), time, is_censored), time);
    });
    let of_rate = |formula: fn(f64) -> f64| fit.trace().element("rate").unwrap().mapv(formula);
    let means = fit.effects().predictions("dose").unwrap();
    assert_draws(&means, "life[dose = 2]", of_rate(|rate| 0.5 / rate), 1e-12);
    assert!(means.description().contains("before censoring"));
    let curve = fit.effects().survival(&[0.0, 7.0]).predictions("dose").unwrap();
    assert_draws(&curve, "life[dose = 1, above 7]", of_rate(|rate| (-7.0 * rate).exp()), 1e-12);

    let rows = Data::new().with("dose", [1]);
    let longest =
        |rows| fit.predict(rows).unwrap().element("life[0]").unwrap().fold(0.0, |a, &b| b.max(a));
    assert!(longest(rows.clone()) > 9.0);
    assert_eq!(longest(rows.clone().with("time", [3]).with("censored", [1])), 3.0);
    assert!(fit.predict(rows.with("time", [3])).unwrap_err().to_string().contains("`censored`"));
}

/// A total of equal rows is Poisson given the draw, which it would not be if they shared their noise.
#[test]
fn drawn_totals_have_independent_rows_and_agree_with_their_parts() {
    let fit = counts();
    let rows = Data::new().with("group", ["a", "a", "a", "b"]);
    let request = fit.effects().over(rows, 1).at([1]).drawn().summed();
    let (total, parts) =
        (request.predictions("x").unwrap(), request.by("group").predictions("x").unwrap());
    let part = |name| parts.trace().element(name).unwrap().to_owned();
    assert_draws(
        &total,
        "y[x = 1]",
        part("y[group = a, x = 1]") + part("y[group = b, x = 1]"),
        1e-15,
    );
    let mean = fit.trace().element("level[a]").unwrap().mapv(|level| 3.0 * level.exp());
    let squares = (part("y[group = a, x = 1]") - &mean).mapv(|x| x * x) / mean;
    assert!(
        (squares.mean().unwrap() - 1.0).abs()
            < 4.0 * flujo::diagnostics::mcse_mean(&squares).unwrap()
    );
}

#[test]
fn questions_with_no_answer_are_refused_with_the_way_out() {
    let (counts, cells) = (counts(), || Data::new().with("group", ["a", "c"]).with("x", [1, 2]));
    let running = fit(|m| {
        let total = m.data("x", [1, 1, 2, 3]).cumulative_sum();
        m.observe(
            "y",
            Normal::new(m.param("b", Normal::new(0.0, 1.0)) * total, 1.0),
            [-1, 0, -4, 1],
        );
    });
    let ask = || counts.effects();
    for (result, words) in [
        (ask().slopes("group"), "use `contrasts`"),
        (ask().contrasts("groop"), "did you mean `group`"),
        (ask().at([1]).contrasts("x"), "give two"),
        (ask().at([f64::NAN]).predictions("x"), "`x[0]`"),
        (ask().at(["a"]).slopes("x"), "give numbers"),
        (ask().at([1]).average(), "use `predictions`"),
        (ask().holding(Data::new().with("z", 1)).average(), "no predictor `z`"),
        (ask().holding(Data::new().with("x", [1, 2])).average(), "give one"),
        (ask().over(cells(), 1).average(), "`new_groups`"),
        (ask().over(cells(), [1, -1]).average(), "weight 1 is -1"),
        (ask().over(cells(), 0).average(), "no weight"),
        (ask().over(cells(), 2).drawn().average(), "the weight 1"),
        (ask().over(Data::new().with("x", [1]), 1).average(), "lack `group`"),
        (ask().probabilities().average(), "no probabilities"),
        (running.effects().predictions("x"), "order of the rows"),
    ] {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    }
}
