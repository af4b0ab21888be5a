//! Whole analyses, as a user would write them.

use flujo::diagnostics::{quantile, rhat};
use flujo::prelude::*;
use ndarray::{Array2, array};

use super::{COVARIANCE, assert_close, build, rows};
use crate::support::{assert_mean, assert_moments, fit, noise};

/// The chains have mixed, and the truth is inside the central 99.9% of the posterior.
#[track_caller]
fn assert_recovers(trace: &Trace, element: &str, truth: f64, most_sd: f64) {
    let draws = trace.element(element).unwrap();
    let [low, high] = [0.0005, 0.9995].map(|p| quantile(draws, p).unwrap());
    assert!(low < truth && truth < high, "{element} is from {low} to {high}, not {truth}");
    assert!(draws.std(1.0) < most_sd && rhat(draws).unwrap() < 1.01, "{element}");
}

#[test]
fn correlated_varying_slopes() {
    let (cafes, visits) = (60, 10);
    let truth = MvNormal::<f64>::new([3.5, -1.0], [[1.0, -0.35], [-0.35, 0.25]]).unwrap();
    let (effects, errors) = (rows(truth, cafes), noise(7, cafes * visits));
    let labels: Vec<usize> = (0..cafes * visits).map(|row| row / visits).collect();
    let afternoons: Vec<f64> = (0..cafes * visits).map(|row| (row % 2) as f64).collect();
    let wait = |(row, &cafe): (usize, &usize)| {
        effects[(cafe, 0)] + effects[(cafe, 1)] * afternoons[row] + 0.3 * errors[row]
    };
    let waits: Vec<f64> = labels.iter().enumerate().map(wait).collect();

    let model = build(|m| {
        let cafe = m.factor("cafe", &labels);
        let term = Dimension::labelled("term", ["intercept", "slope"]);
        let mean = m.param_over("mean", &term, Normal::new(0.0, 5.0));
        let sd = m.param_over("sd", &term, Exponential::new(1.0));
        let factor = m.param("factor", LKJCholesky::new(2, 2.0));
        m.derived("correlation", factor.dot(factor.transpose()).at(0).at(1));
        let spread = MvNormal::from_cholesky(mean, sd.diagonal_matrix().dot(factor));
        let effect = m.param_over("effect", (&cafe, &term), spread).take(&cafe);
        let expected = effect.column(0) + effect.column(1) * m.data("afternoon", &afternoons);
        let sigma = m.param("sigma", Exponential::new(1.0));
        m.observe("wait", Normal::new(expected, sigma), &waits);
    });
    let fit = fit(&model);
    assert_eq!(fit.trace().divergences(), 0);
    for (element, truth, most_sd) in [
        ("mean[intercept]", 3.5, 0.2),
        ("mean[slope]", -1.0, 0.1),
        ("sd[intercept]", 1.0, 0.15),
        ("sd[slope]", 0.5, 0.1),
        ("correlation", -0.7, 0.12),
        ("sigma", 0.3, 0.02),
        ("effect[7, slope]", effects[(7, 1)], 0.25),
    ] {
        assert_recovers(fit.trace(), element, truth, most_sd);
    }

    // A new cafe has a new row of effects, drawn from the population.
    let new = Data::new().with("cafe", [1000]).with("afternoon", [0.0]);
    let predicted = fit.simulation().data(new).new_groups().expected().run().unwrap();
    let of = |element| fit.trace().element(element).unwrap();
    let standardised =
        (&predicted.element("wait[0]").unwrap() - &of("mean[intercept]")) / of("sd[intercept]");
    assert_mean(standardised.view(), 0.0);
    assert_mean(standardised.pow2().view(), 1.0);
}

#[test]
fn the_rows_of_a_transition_matrix_have_their_conjugate_posterior() {
    let counts = array![[12.0, 0.0, 3.0], [4.0, 30.0, 6.0], [0.0, 0.0, 0.0]];
    let model = build(|m| {
        let transition = m.param_over("transition", (3, 3), Dirichlet::new([1.0, 1.0, 1.0]));
        m.observe("moves", Multinomial::new(m.data("n", [15, 40, 0]), transition), &counts);
    });
    let fit = fit(&model);
    for ((row, column), _) in counts.indexed_iter() {
        let exact = Dirichlet::new((&counts.row(row) + 1.0).to_vec()).unwrap();
        let (mean, sd) = (exact.mean().unwrap(), exact.covariance().unwrap().map(f64::sqrt));
        let element = format!("transition[{row}, {column}]");
        assert_moments(fit.trace(), &element, mean[column], sd[(column, column)]);
    }
    let replicates = fit.posterior_predictive().unwrap();
    let totals = replicates.get("moves").unwrap().view().sum_axis(ndarray::Axis(3));
    assert!(totals.rows().into_iter().all(|totals| totals.to_vec() == [15.0, 40.0, 0.0]));
    assert_mean(replicates.element("moves[1, 1]").unwrap(), 40.0 * 31.0 / 43.0);
}

#[test]
fn a_regression_of_vectors_predicts_new_rows_and_has_a_term_for_each() {
    let x = noise(1, 40);
    let errors = rows(MvNormal::<f64>::new(0.0, COVARIANCE).unwrap(), 40);
    let y = Array2::from_shape_fn((40, 3), |(row, at)| x[row] * at as f64 + errors[(row, at)]);
    let model = build(|m| {
        let (slope, x) = (m.param("slope", Normal::new(0.0, 5.0)), m.data("x", &x));
        m.observe("y", MvNormal::new([0.0.into(), slope * x, 2.0 * slope * x], COVARIANCE), &y);
    });
    let fit = fit(&model);
    assert_recovers(fit.trace(), "slope", 1.0, 0.1);
    let slope = fit.trace().element("slope").unwrap();

    let terms = fit.log_likelihood().unwrap().all().unwrap();
    let mean = [0.0, 1.0, 2.0].map(|at| at * slope[(0, 0)] * x[5]);
    assert_eq!(terms.shape(), [4, 1000, 40]);
    assert_close(
        terms[(0, 0, 5)],
        MvNormal::new(mean, COVARIANCE).unwrap().log_density(y.row(5).to_vec()),
    );

    for count in [1, 3, 50] {
        let predicted = fit.predict(Data::new().with("x", vec![10.0; count])).unwrap();
        assert_eq!(predicted.get("y").unwrap().view().shape(), [4, 1000, count, 3]);
        let of = |at| predicted.element(&format!("y[{}, {at}]", count - 1)).unwrap();
        assert_mean((&of(0) * &(&of(2) - &(&slope * 20.0))).view(), COVARIANCE[0][2]);
    }
}

#[test]
fn counts_are_predicted_for_new_totals() {
    let model = build(|m| {
        let a = m.param_over("a", 2, Exponential::new(0.1));
        m.observe(
            "y",
            DirichletMultinomial::new(m.data("n", [5, 8]), a),
            array![[1.0, 4.0], [3.0, 5.0]],
        );
    });
    let request = model.simulation().seed(1).given(Data::new().with("a", [1.0, 3.0]));
    let request = request.data(Data::new().with("n", [4, 100, 12]));
    assert_moments(&request.run().unwrap(), "y[1, 0]", 25.0, f64::sqrt(18.75 * 104.0 / 5.0));
    assert_close(request.expected().run().unwrap().element("y[2, 1]").unwrap()[(0, 0)], 9.0);
}

#[test]
fn an_autoregression_recovers_its_coefficients() {
    let truth = AR::with_constant(1.0, [0.6, -0.3], 0.5, Normal::STANDARD, 998).unwrap();
    let y = rows(truth, 1);
    let model = build(|m| {
        let constant = m.param("constant", Normal::new(0.0, 5.0));
        let rho = m.param_over("rho", 2, Normal::new(0.0, 1.0));
        let sigma = m.param("sigma", HalfNormal::new(2.0));
        m.observe(
            "y",
            AR::with_constant(constant, rho, sigma, Normal::new(0.0, 1.0), 998),
            y.row(0),
        );
    });
    let fit = fit(&model);
    for (element, truth) in [("constant", 1.0), ("rho[0]", 0.6), ("rho[1]", -0.3), ("sigma", 0.5)] {
        assert_recovers(fit.trace(), element, truth, 0.07);
    }
}
