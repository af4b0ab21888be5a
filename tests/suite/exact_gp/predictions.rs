//! Draws and moments at new inputs, with the parameters held at known values.

use approx::assert_relative_eq;
use flujo::prelude::*;
use nalgebra::{DMatrix, DVector};

use super::{conditional, exp_quad, grid, matern12, plus_diagonal, together};
use crate::support::{assert_mean, assert_mentions, fit, noise, on_threads, refusal};

const DRAWS: usize = 10_000;

/// A trace in which the parameters always have these values.
fn held(model: &Model, given: Data, draws: usize) -> Trace {
    model.simulation().given(given).draws(draws).seed(1).run().unwrap()
}

/// The draws of a vector, one in each column.
fn matrix(trace: &Trace, name: &str) -> DMatrix<f64> {
    let draws = trace.get(name).unwrap().flat();
    DMatrix::from_column_slice(
        draws.dim().2,
        trace.chains() * trace.draws(),
        draws.as_slice().unwrap(),
    )
}

/// Every mean and covariance is within 5.5 standard errors, which allows for thousands of them.
#[track_caller]
fn assert_normal(trace: &Trace, name: &str, (mean, covariance): &(DVector<f64>, DMatrix<f64>)) {
    let mut draws = matrix(trace, name);
    draws.column_iter_mut().for_each(|mut draw| draw -= mean);
    let count = draws.ncols() as f64;
    let (gaps, found) = (draws.column_mean(), &draws * draws.transpose() / count);
    for i in 0..mean.len() {
        assert!(gaps[i].abs() <= 5.5 * (covariance[(i, i)] / count).sqrt(), "mean of {name}[{i}]");
        for j in 0..=i {
            let variance = covariance[(i, i)] * covariance[(j, j)] + covariance[(i, j)].powi(2);
            let gap = found[(i, j)] - covariance[(i, j)];
            assert!(
                gap.abs() <= 5.5 * (variance / count).sqrt(),
                "covariance of {name} at {i}, {j}"
            );
        }
    }
}

#[track_caller]
fn assert_moments(trace: &Trace, name: &str, (mean, covariance): &(DVector<f64>, DMatrix<f64>)) {
    let first = |suffix| matrix(trace, &format!("{name}_{suffix}")).column(0).into_owned();
    assert_relative_eq!(first("mean"), mean, epsilon = 1e-8);
    assert_relative_eq!(first("variance"), covariance.diagonal(), epsilon = 1e-8);
}

#[test]
fn a_marginal_process_predicts_with_and_without_noise() {
    let (x, y) = (noise(1, 10), noise(2, 10));
    // The first kernel has low numerical rank, and the second has full rank.
    for is_smooth in [true, false] {
        let model = Model::build(|m| {
            let ell = m.param("ell", HalfNormal::new(1.0));
            let kernel = if is_smooth { ExpQuad::new(ell) } else { Matern12::new(ell) };
            let process = Marginal::new(kernel, 0.3).mean(Mean::linear(1.0, 2.0));
            process.observe(m, "y", m.data("x", &x), &y);
        });
        let (model, given) = (model.unwrap(), Data::new().with("ell", 0.8));
        let k = |left: &[f64], right: &[f64]| {
            if is_smooth { exp_quad(left, right, 0.8) } else { matern12(left, right, 0.8) }
        };
        let level = |x: &[f64]| DVector::from_row_slice(x).map(|x| 1.0 + 2.0 * x);
        let trace = held(&model, given, DRAWS);
        assert_normal(&trace, "y", &(level(&x), plus_diagonal(k(&x, &x), 0.09)));

        let new = [grid(-3.0, 3.0, 45), vec![x[3], 3.0, 50.0]].concat();
        for (data, new) in [(Data::new().with("x", &new), &new), (Data::new(), &x)] {
            let residuals = DVector::from_row_slice(&y) - level(&x);
            let (mean, covariance) = conditional(
                [plus_diagonal(k(&x, &x), 0.09), k(new, &x), k(new, new)],
                residuals.as_slice(),
            );
            let latent = (mean + level(new), covariance);
            let noisy = (latent.0.clone(), plus_diagonal(latent.1.clone(), 0.09));
            let request = model.simulation().posterior(&trace).data(data).seed(2);
            let (draws, moments) = (request.run().unwrap(), request.moments().run().unwrap());
            for (name, expected) in [("y_latent", &latent), ("y", &noisy)] {
                assert_normal(&draws, name, expected);
                assert_moments(&moments, name, expected);
            }
        }
    }
}

#[test]
fn the_parts_of_a_latent_sum_are_predicted_apart_and_add_up() {
    let (x, new) = ([0.0, 1.0, 1.0, 2.5, 3.0], grid(-0.9, 4.2, 9));
    let model = Model::build(|m| {
        let parts = [("slow", ExpQuad::new(3.0)), ("rough", 0.5 * Matern12::new(0.5))];
        let f = Latent::sum(parts).jitter(0.0).prior(m, "f", m.data("x", x));
        m.observe("y", Bernoulli::from_logit(f), [0.0, 1.0, 1.0, 0.0, 1.0]);
    });
    let model = model.unwrap();
    let trace = held(&model, Data::new().with("f_z", noise(1, 4)), DRAWS);
    let (x, f) = ([0.0, 1.0, 2.5, 3.0], [0, 1, 3, 4].map(|row| matrix(&trace, "f")[(row, 0)]));
    let request = model.simulation().posterior(&trace).data(Data::new().with("x", &new));
    let (draws, moments) = (request.run().unwrap(), request.moments().run().unwrap());
    let k = |[slow, rough]: [f64; 2], a: &[f64], b: &[f64]| {
        slow * exp_quad(a, b, 3.0) + rough * matern12(a, b, 0.5)
    };
    for (name, weights) in [("f", [1.0, 0.5]), ("f_slow", [1.0, 0.0]), ("f_rough", [0.0, 0.5])] {
        let expected =
            conditional([k([1.0, 0.5], &x, &x), k(weights, &new, &x), k(weights, &new, &new)], &f);
        assert_normal(&draws, name, &expected);
        assert_moments(&moments, name, &expected);
    }
    assert_relative_eq!(
        matrix(&draws, "f_slow") + matrix(&draws, "f_rough"),
        matrix(&draws, "f"),
        epsilon = 1e-12
    );
}

#[test]
fn each_group_is_predicted_from_its_own_rows_and_a_new_one_from_the_prior() {
    let (x, y, groups) = (noise(1, 9), noise(2, 9), [2.0, 1.0, 2.0, 3.0, 1.0, 2.0, 2.0, 1.0, 2.0]);
    let model = Model::build(|m| {
        let kernel = ExpQuad::new(m.param("ell", HalfNormal::new(1.0))) + WhiteNoise::new(0.2);
        Marginal::new(kernel, 0.3).by(&m.factor("group", groups)).observe(
            m,
            "y",
            m.data("x", &x),
            &y,
        );
    });
    let model = model.unwrap();
    let trace = held(&model, Data::new().with("ell", 0.8), DRAWS);
    let (new, new_groups) = ([0.0, 0.0, 0.0, 0.5, 0.5, 0.0], [1.0, 7.0, 2.0, 1.0, 7.0, 1.0]);
    let k = |a: [&[f64]; 2], b: [&[f64]; 2]| {
        exp_quad(a[0], b[0], 0.8).component_mul(&together(a[1], b[1]))
    };
    let (old, fresh) = ([&x[..], &groups], [&new[..], &new_groups]);
    let expected = conditional(
        [plus_diagonal(k(old, old), 0.13), k(fresh, old), plus_diagonal(k(fresh, fresh), 0.04)],
        &y,
    );
    let data = Data::new().with("x", new).with("group", new_groups);
    let request = model.simulation().posterior(&trace).data(data).new_groups();
    assert_normal(&request.run().unwrap(), "y_latent", &expected);
    assert_moments(&request.moments().run().unwrap(), "y_latent", &expected);
}

#[test]
fn two_processes_keep_what_was_learned_from_their_training_inputs() {
    let (a, b, y) = (noise(1, 6), noise(2, 6), noise(3, 6));
    let model = Model::build(|m| {
        let (a, b) = (m.data("a", &a), m.data("b", &b));
        let f = Latent::new(Matern12::new(1.0)).jitter(0.0).prior(m, "f", a - a.mean());
        Marginal::new(ExpQuad::new(2.0), 0.3).mean(f).observe(m, "y", b, &y);
    });
    let model = model.unwrap();
    let trace = held(&model, Data::new().with("f_z", noise(4, 6)), DRAWS);
    let f = matrix(&trace, "f").column(0).into_owned();
    let (new_a, new_b) = ([0.3, 4.0], [-1.0, 0.2]);
    let first = conditional(
        [matern12(&a, &a, 1.0), matern12(&new_a, &a, 1.0), matern12(&new_a, &new_a, 1.0)],
        f.as_slice(),
    );
    let second = conditional(
        [
            plus_diagonal(exp_quad(&b, &b, 2.0), 0.09),
            exp_quad(&new_b, &b, 2.0),
            exp_quad(&new_b, &new_b, 2.0),
        ],
        (DVector::from(y) - f).as_slice(),
    );
    let request =
        model.simulation().posterior(&trace).data(Data::new().with("a", new_a).with("b", new_b));
    let sum = (&first.0 + second.0, &first.1 + second.1);
    assert_normal(&request.run().unwrap(), "y_latent", &sum);
    let moments = request.clone().moments().run().unwrap();
    assert_moments(&moments, "f", &first);
    assert!(moments.get("y_latent_variance").is_err());
    assert_eq!(
        on_threads(1, || matrix(&request.run().unwrap(), "y")),
        on_threads(3, || matrix(&request.run().unwrap(), "y"))
    );
}

#[test]
fn jitter_is_relative_and_reported() {
    for eta in [1e-4, 1.0, 1e6] {
        let model = Model::build(|m| {
            Latent::new(ExpQuad::new(1.0).amplitude(eta)).prior(
                m,
                "f",
                m.data("x", [0.0, 1.0, 1.0, 2.5]),
            );
        });
        let model = model.unwrap();
        let columns = (0..3).map(|at| {
            let unit: Vec<_> = (0..3).map(|other| f64::from(other == at)).collect();
            matrix(&held(&model, Data::new().with("f_z", unit), 1), "f")
        });
        let variances: DMatrix<f64> = columns.map(|column| column.component_mul(&column)).sum();
        assert_relative_eq!(
            variances.map(f64::sqrt),
            DMatrix::repeat(4, 1, eta),
            max_relative = 1e-6
        );

        let fit = fit(&model);
        assert!(fit.method().contains("3 points, with a jitter of 1e-8 times"), "{}", fit.method());
        assert_eq!(fit.trace().element("f[1]").unwrap(), fit.trace().element("f[2]").unwrap());
        let request = fit.simulation().data(Data::new().with("x", [0.0, 1.0, 1.0 + 1e-9, 1.7]));
        let variances = matrix(&request.clone().moments().run().unwrap(), "f_variance");
        assert!(variances.min() >= 0.0 && variances[(1, 0)] < 1e-7 * eta * eta);
        let gaps = &request.run().unwrap().element("f[2]").unwrap()
            - &fit.trace().element("f[1]").unwrap();
        assert!(gaps.iter().all(|gap| gap.abs() < 1e-3 * eta));
    }
}

#[test]
fn a_latent_likelihood_of_new_rows_averages_to_the_predictive_density() {
    let model = Model::build(|m| {
        let f = Latent::new(ExpQuad::new(1.0)).prior(m, "f", m.data("x", [0.0]));
        m.observe("y", Normal::new(f, 1.0), [0.0]);
    });
    let model = model.unwrap();
    let trace = held(&model, Data::new().with("f_z", [1.0]), DRAWS);
    let rows =
        model.log_likelihood(&trace, &Data::new().with("x", [1.0]).with("y", [2.0])).unwrap();
    let (mean, variance) = ((-0.5f64).exp(), 2.0 - (-1f64).exp());
    let expected = super::log_normal(DMatrix::repeat(1, 1, variance), &[2.0 - mean]).exp();
    assert_mean(rows.all().unwrap().mapv(f64::exp).index_axis(ndarray::Axis(2), 0), expected);
}

#[test]
fn a_kernel_keeps_its_training_data() {
    let model = Model::build(|m| {
        let process = Marginal::new(ExpQuad::new(m.data("ell", 1.0)), 1.0);
        process.observe(m, "y", m.data("x", [0.0]), [2.0]);
    });
    let model = model.unwrap();
    let trace = held(&model, Data::new(), 1);
    let data = Data::new().with("x", [1.0]).with("ell", 5.0);
    let moments = model.simulation().posterior(&trace).data(data).moments().run().unwrap();
    assert_relative_eq!(matrix(&moments, "y_mean")[0], (-0.5f64).exp(), epsilon = 1e-10);
}

const YEARS: [f64; 5] = [2000.0, 2001.0, 2002.5, 2004.0, 2007.0];
const OUTCOMES: [f64; 5] = [0.3, 1.0, 0.2, -1.0, 0.8];

#[test]
fn a_large_trend_leaves_the_noise_as_it_is() {
    let model = Model::build(|m| {
        let kernel = ExpQuad::new(1.5) + Polynomial::new(0.0, 2, 1.0).amplitude(0.1);
        Marginal::new(kernel, 0.3).observe(m, "y", m.data("x", YEARS), OUTCOMES);
    });
    let (model, new) = (model.unwrap(), [2000.5, 2001.5, 2002.0, 2003.0, 2003.5]);
    // The trend has rank 1, and its variance of 1.6e11 is as good as one of 1e6.
    let k = |a: &[f64], b: &[f64]| {
        let trend = DMatrix::from_fn(a.len(), b.len(), |i, j| (a[i] * b[j] / 4e3).powi(2));
        exp_quad(a, b, 1.5) + trend
    };
    let old = plus_diagonal(k(&YEARS, &YEARS), 0.09);
    let expected = conditional([old, k(&new, &YEARS), k(&new, &new)], &OUTCOMES);
    let trace = held(&model, Data::new(), DRAWS);
    let request = model.simulation().posterior(&trace).data(Data::new().with("x", new)).seed(2);
    let moments = request.clone().moments().run().unwrap();
    let first = |name| matrix(&moments, name).column(0).into_owned();
    // The covariance is itself rounded, by n ε times its variance, which counts against the noise.
    let rounding = 5.0 * f64::EPSILON * 1.6e11 / 0.09;
    assert_relative_eq!(first("y_latent_mean"), expected.0, epsilon = rounding);
    assert_relative_eq!(first("y_latent_variance"), expected.1.diagonal(), epsilon = rounding);
    assert_normal(&request.run().unwrap(), "y_latent", &expected);
}

#[test]
fn jitter_that_swamps_the_noise_or_a_term_is_refused_or_warned_of() {
    let message = refusal(|m| {
        let stamps = m.data("x", YEARS) + 1.7e9;
        Marginal::new(ExpQuad::new(1.5) + Linear::new(0.0), 0.3).observe(m, "y", stamps, OUTCOMES);
    });
    assert_mentions(&message, &["`y`", "swamps its noise", "centre"]);
    let message = refusal(|m| {
        let kernel = ExpQuad::new(1.5).amplitude(0.1) + Linear::new(0.0);
        Latent::new(kernel).prior(m, "f", m.data("x", YEARS));
    });
    assert_mentions(&message, &["`f`", "swamps the smallest term", "centre"]);

    for (centre, count) in [(0.0, 1), (2003.0, 0)] {
        let model = Model::build(|m| {
            let eta = m.param("eta", Uniform::new(0.1, 0.2));
            let kernel = ExpQuad::new(1.5).amplitude(eta) + Linear::new(0.0);
            Latent::new(kernel).prior(m, "f", m.data("x", YEARS) - centre);
        });
        let model = model.unwrap();
        let warnings = model.review(&held(&model, Data::new(), 50)).warnings;
        assert_eq!(
            warnings.iter().filter(|warning| warning.evidence.contains("swamps")).count(),
            count
        );
        assert_eq!(warnings.len(), count);
    }
}

#[test]
fn latent_white_noise_is_never_drawn_afresh_at_training_rows() {
    let message = refusal(|m| {
        let parts = [("s", ExpQuad::new(5.0)), ("w", WhiteNoise::new(1.0))];
        Latent::sum(parts).prior(m, "f", m.data("x", YEARS));
    });
    assert_mentions(&message, &["white noise", "Latent::new"]);

    let model = Model::build(|m| {
        let process = Latent::new(ExpQuad::new(5.0) + WhiteNoise::new(1.0));
        m.observe("y", Normal::new(process.prior(m, "f", m.data("x", YEARS)), 0.1), OUTCOMES);
    });
    let model = model.unwrap();
    let trace = held(&model, Data::new().with("f_z", noise(1, 5)), DRAWS);
    let f = matrix(&trace, "f").column(0).into_owned();
    let request = model.simulation().posterior(&trace).seed(2);
    assert_normal(&request.run().unwrap(), "y", &(f.clone(), DMatrix::identity(5, 5) * 0.01));
    let message = request.clone().moments().run().unwrap_err().to_string();
    assert_mentions(&message, &["`f`", "white noise", "draws"]);

    let (new, k) = ([2001.0, 2005.0], |a: &[f64], b: &[f64]| exp_quad(a, b, 5.0));
    let [old, own] = [k(&YEARS, &YEARS), k(&new, &new)].map(|smooth| plus_diagonal(smooth, 1.0));
    let expected = conditional([plus_diagonal(old, 1e-8), k(&new, &YEARS), own], f.as_slice());
    let moments = request.data(Data::new().with("x", new)).moments().run().unwrap();
    assert_moments(&moments, "f", &expected);
}

#[test]
fn inducing_points_predict_no_rows_as_an_exact_process_does() {
    let model = Model::build(|m| {
        Inducing::new(ExpQuad::new(1.5), 0.3).observe(m, "y", m.data("x", YEARS), OUTCOMES);
    });
    let model = model.unwrap();
    let trace = held(&model, Data::new(), 2);
    let request = model.simulation().posterior(&trace).data(Data::new().with("x", [0.0; 0]));
    assert_eq!(request.run().unwrap().get("y").unwrap().variable().size(), 0);
    assert_eq!(request.moments().run().unwrap().get("y_mean").unwrap().variable().size(), 0);
}
