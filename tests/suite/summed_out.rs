//! Discrete parameters that are summed out and drawn back, against finite sums.

use approx::assert_relative_eq;
use flujo::core::Target;
use flujo::prelude::*;

use crate::support::*;

/// British coal-mining disasters in each year from 1851 to 1961 (Jarrett, 1979).
pub(crate) fn coal_counts() -> Vec<u32> {
    let digits = "4540143406 3340263354 5314415534 2522342132 2111130010 1100310322 \
                  0111010100 0210001102 3311211112 4200140001 0000010010 1";
    digits.chars().filter_map(|digit| digit.to_digit(10)).collect()
}

#[test]
fn the_coal_switchpoint() {
    let model = Model::build(|m| {
        let year = m.data("year", (1851..=1961).collect::<Vec<_>>());
        let s = m.param("s", DiscreteUniform::new(1851.0, 1961.0));
        let [r0, r1] = ["r0", "r1"].map(|name| m.param(name, Exponential::new(1.0)));
        m.observe("y", Poisson::new(year.at_most(s).select(r0, r1)), coal_counts());
    });
    let fit = fit(&model.unwrap());
    assert_mentions(fit.method(), &["NUTS", "`s` summed out"]);
    assert_moments(fit.trace(), "s", 1890.0028, 2.4537);
    assert_moments(fit.trace(), "r0", 3.066227, 0.284838);
    assert_moments(fit.trace(), "r1", 0.936064, 0.117842);
    assert!(fit.summary().rows().iter().all(|row| row.ess_bulk.unwrap() > 2000.0));

    // The evidence, by the midpoint rule over the logarithms of both rates.
    let mut evaluator = fit.model().evaluator();
    let grid = ndarray::indices((60, 60))
        .into_iter()
        .map(|(i, j)| [0.3 + 0.03 * i as f64, -1.0 + 0.03 * j as f64]);
    let sum: f64 =
        grid.map(|point| (evaluator.log_density(&point, &mut [0.0; 2]) + 176.0).exp()).sum();
    assert_relative_eq!((sum * 0.03 * 0.03).ln() - 176.0, -176.866085, epsilon = 1e-5);
}

fn mixture(y: &[f64], is_explicit: bool) -> Model {
    let statements = |m: &Builder| {
        let w = m.param("w", Beta::new(2.0, 2.0));
        let mu = m.ordered("mu", 2, Normal::new(0.0, 5.0));
        if is_explicit {
            let z = m.param_over("z", y.len(), Bernoulli::new(w));
            m.observe("y", Normal::new(mu.take(z), 1.0), y);
        } else {
            m.observe(
                "y",
                Mixture::new(
                    [1.0 - w, w],
                    mu.into_iter().map(|mu| Normal::new(mu, 1.0)).collect::<Vec<_>>(),
                ),
                y,
            );
        }
    };
    Model::build(statements).unwrap()
}

#[test]
fn a_label_for_each_row_gives_the_mixture() {
    let y: Vec<_> = noise(1, 300)
        .iter()
        .enumerate()
        .map(|(row, e)| e + if row % 3 == 0 { 3.0 } else { 0.0 })
        .collect();
    let (explicit, marginal) = (mixture(&y, true), mixture(&y, false));
    assert_eq!((explicit.summed_out(), explicit.layout().dimension()), (vec!["z"], 3));
    let ((value, gradient), expected) =
        (log_density(&explicit, &[0.2, -0.3, 1.0]), log_density(&marginal, &[0.2, -0.3, 1.0]));
    assert_relative_eq!(value, expected.0, max_relative = 1e-12);
    assert_relative_eq!(&gradient[..], &expected.1[..], max_relative = 1e-10);
    assert_relative_eq!(
        parts(&explicit, &[0.2, -0.3, 1.0]).prior,
        parts(&marginal, &[0.2, -0.3, 1.0]).prior,
        epsilon = 1e-10
    );

    // Each label is drawn with its conditional probability.
    let mut fit = fit(&explicit);
    for row in (0..300).filter(|&row| (y[row] - 1.7).abs() < 0.6).take(5) {
        let (label, name) = (format!("z[{row}]"), format!("surprise{row}"));
        let surprise = |[z, w, low, high]: [f64; 4]| {
            z - (w.logit() + 0.5 * ((y[row] - low).powi(2) - (y[row] - high).powi(2))).sigmoid()
        };
        fit.trace_mut().derive(&name, [&label, "w", "mu[0]", "mu[1]"], surprise).unwrap();
        assert_mean(fit.trace().element(&name).unwrap(), 0.0);
    }

    // The pointwise likelihood is the mixture's, for old rows and for new ones.
    for data in [Data::new(), Data::new().with("y", [0.0, 9.0])] {
        let [ours, theirs] = [&explicit, &marginal]
            .map(|model| model.log_likelihood(fit.trace(), &data).unwrap().block(0..5).unwrap());
        assert_relative_eq!(
            ours.as_slice().unwrap(),
            theirs.as_slice().unwrap(),
            max_relative = 1e-12
        );
    }
}

#[test]
fn several_parameters_are_drawn_back_from_their_joint_posterior() {
    let model = Model::build(|m| {
        let a = m.param("a", Bernoulli::new(0.3));
        let b = m.param("b", Categorical::new([0.2 + 0.3 * a, 0.3.into(), 0.5 - 0.3 * a]));
        let c = m.param_over("c", 2, Bernoulli::new(0.6));
        let mu = m.param("mu", Normal::new(a, 1.0));
        m.derived("product", a * b * c.at(0));
        m.observe("y", Normal::new(mu + b + c.at(0) - 2.0 * c.at(1), 1.0), 2.5);
    })
    .unwrap();
    assert_eq!(model.summed_out().len(), 3);
    let (mut total, mut sums) = (0.0, [0.0; 4]);
    for (a, b, c, d) in ndarray::indices((2, 3, 2, 2)) {
        let prior = [0.7, 0.3][a]
            * [[0.2, 0.3, 0.5], [0.5, 0.3, 0.2]][a][b]
            * [0.4, 0.6][c]
            * [0.4, 0.6][d];
        let [a, b, c, d] = [a, b, c, d].map(|value| value as f64);
        let weight = prior * (-(2.5 - a - b - c + 2.0 * d).powi(2) / 4.0).exp();
        total += weight;
        sums.iter_mut().zip([a, b, d, a * b * c]).for_each(|(sum, value)| *sum += weight * value);
    }
    let fit = fit(&model);
    for (name, sum) in ["a", "b", "c[1]", "product"].into_iter().zip(sums) {
        assert_mean(fit.trace().element(name).unwrap(), sum / total);
    }
}

#[test]
fn what_is_unbounded_or_too_costly_is_sampled() {
    let model = Model::build(|m| {
        let n = m.param("n", Poisson::new(10.0));
        let switches = m.param_over("switches", 40, Bernoulli::new(0.5));
        m.observe("y", Normal::new(n + switches.sum(), 1.0), 30.0);
    });
    assert!(model.unwrap().summed_out().is_empty());
}

#[test]
fn indicators_in_one_term_do_not_multiply_without_end() {
    let model = Model::build(|m| {
        let term = |j: u64| {
            m.param(&format!("g{j}"), Bernoulli::new(0.5))
                * m.data(&format!("x{j}"), noise(j, 1000))
        };
        m.observe("y", StudentT::new(4.0, (0..13).map(term).sum::<Expr>(), 1.0), noise(99, 1000));
    });
    assert!((1..=5).contains(&model.unwrap().summed_out().len()));
}

#[test]
fn a_loop_of_scalar_labels_is_the_mixture_of_each_row() {
    let (outcomes, mu) = (noise(1, 1000), 0.7);
    let model = Model::build(|m| {
        let mu = m.param("mu", Normal::new(0.0, 1.0));
        for (row, &y) in outcomes.iter().enumerate() {
            let label = m.param(&format!("label_{row}"), Bernoulli::new(0.3));
            m.observe(&format!("y_{row}"), Normal::new(mu * label, 1.0), y);
        }
    });
    let (model, density) = (model.unwrap(), |z| Normal::STANDARD.density(z));
    let rows = outcomes.iter().map(|y| (0.7 * density(*y) + 0.3 * density(y - mu)).ln());
    let expected = density(mu).ln() + rows.sum::<f64>();
    assert_relative_eq!(log_density(&model, &[mu]).0, expected, max_relative = 1e-12);

    // Rows of several outcomes come in the order asked for, each given its own label.
    let draw = model.simulation().draws(1).seed(1).run().unwrap();
    let value = |name: &str| draw.element(name).unwrap()[[0, 0]];
    let (rows, pointwise) = ([999, 0, 500, 0], model.log_likelihood(&draw, &Data::new()).unwrap());
    for (row, found) in rows.into_iter().zip(pointwise.at(&rows).unwrap()) {
        let mean = value("mu") * value(&format!("label_{row}"));
        assert_relative_eq!(found, density(outcomes[row] - mean).ln(), max_relative = 1e-12);
    }
}
