//! Missing values and weights.

use approx::assert_relative_eq;
use flujo::prelude::*;

use crate::support::*;

const NAN: f64 = f64::NAN;

fn line(x: &[f64], y: &[f64], weights: Option<&[f64]>) -> Model {
    let statements = |m: &Builder| {
        let mean = m.param("b", Normal::new(0.0, 1.0)) * m.data("x", x);
        let observed = m.observe("y", Normal::new(mean, 1.0), y).allow_missing();
        weights.map(|weights| observed.weighted(m.data("w", weights)));
    };
    Model::build(statements).unwrap()
}

#[track_caller]
fn assert_same(a: &Model, b: &Model) {
    let (a, b) = (log_density(a, &[0.7]), log_density(b, &[0.7]));
    assert_relative_eq!(&[a.0, a.1[0]][..], &[b.0, b.1[0]][..], max_relative = 1e-13);
}

#[test]
fn a_missing_outcome_is_left_out_and_predicted() {
    for rows in [4, 400] {
        let (x, mut y) = (noise(1, rows), noise(2, rows));
        let complete = line(&x[1..], &y[1..], None);
        y[0] = NAN;
        assert_same(&line(&x, &y, None), &complete);
    }
    // The posterior of b is N(7/6, 1/6).
    let fit = fit(&line(&[1.0, 3.0, 2.0], &[1.0, NAN, 3.0], None));
    assert_moments(&fit.imputed().unwrap(), "y[1]", 3.5, 2.5_f64.sqrt());
    assert_eq!(fit.imputed().unwrap().get("y").unwrap().variable().size(), 1);
    assert_eq!(fit.log_likelihood().unwrap().names().collect::<Vec<_>>(), ["y[0]", "y[2]"]);
}

#[test]
fn a_weight_counts_a_row_that_many_times() {
    let weighted = line(&[1.0, 2.0, 5.0], &[0.5, 3.0, 9.0], Some(&[1.0, 2.0, 0.0]));
    assert_same(&weighted, &line(&[1.0, 2.0, 2.0], &[0.5, 3.0, 3.0], None));
    let message = |weights: &[f64]| {
        refusal(|m| {
            _ = m.observe("y", Normal::new(0.0, 1.0), [1, 2]).weighted(m.data("w", weights))
        })
    };
    assert_mentions(&message(&[1.0, -1.0]), &["weight[1]` is -1"]);
    assert_mentions(&message(&[1.0]), &["`y` is a vector of 2", "`w`"]);
}

/// With x ~ N(1, 1) and y ~ N(2x, 1), x given y is N((1 + 2y)/5, 1/5).
#[test]
fn a_missing_predictor_becomes_a_parameter() {
    let model = Model::build(|m| {
        let x = m.data_with_missing("x", Normal::new(1.0, 1.0), [0.5, NAN, 2.0, NAN]);
        m.observe("y", Normal::new(2.0 * x, 1.0), [1.0, 7.0, 4.0, -3.0]);
    })
    .unwrap();
    let fit = fit(&model);
    assert_moments(fit.trace(), "x_missing[1]", 3.0, 0.2_f64.sqrt());
    assert_moments(fit.trace(), "x_missing[3]", -1.0, 0.2_f64.sqrt());
    assert_moments(&fit.posterior_predictive().unwrap(), "y[1]", 6.0, 1.8_f64.sqrt());
    assert_moments(&fit.predict(Data::new().with("x", [10.0])).unwrap(), "y[0]", 20.0, 1.0);
    assert_moments(&model.simulation().seed(1).run().unwrap(), "y[3]", 2.0, 5.0_f64.sqrt());
    assert_eq!(fit.log_likelihood().unwrap().rows(), 4);
}

/// The rate's posterior is Gamma(2 + 2, 1 + 3): the gaps say nothing, and the rest says all.
#[test]
fn the_observed_part_of_a_predictor_informs_its_distribution() {
    let model = Model::build(|m| {
        let rate = m.param("rate", Gamma::new(2.0, 1.0));
        m.data_with_missing("x", Exponential::new(rate), [1.0, NAN, 2.0]);
    });
    let fit = fit(&model.unwrap());
    assert_moments(fit.trace(), "rate", 1.0, 0.5);
    assert_mean(fit.trace().element("x_missing[1]").unwrap(), 4.0 / 3.0);
}

#[test]
fn a_missing_binary_predictor_is_drawn_exactly() {
    let model = Model::build(|m| {
        let x = m.data_with_missing("x", Bernoulli::new(0.25), [1.0, NAN, 0.0]);
        m.observe("y", Normal::new(x, m.param("s", LogNormal::new(0.0, 1e-6))), [0.0, 1.5, 0.0]);
    });
    assert_mean(
        fit(&model.unwrap()).trace().element("x_missing[1]").unwrap(),
        (0.25.logit() + 1.0).sigmoid(),
    );
}
