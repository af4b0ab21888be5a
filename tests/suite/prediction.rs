//! Forward draws, predictions for new rows, and the pointwise likelihood.

use approx::assert_relative_eq;
use flujo::prelude::*;
use ndarray::{Array2, Axis};

use crate::support::*;

const X: [f64; 6] = [0.0, 1.0, 2.0, 3.0, 4.0, 5.0];
const Y: [f64; 6] = [10.1, 22.0, 13.9, 26.1, 18.0, 29.9];

fn by_group() -> Fit {
    let statements = |m: &Builder| {
        let g = m.factor("g", ["b", "a", "b", "a", "b", "a"]);
        let centre = m.param("centre", Normal::new(15.0, 3.0));
        let a = m.derived("a", centre + 7.0 * m.param_over("z", &g, Normal::new(0.0, 1.0)));
        let b = m.param("b", Normal::new(0.0, 10.0));
        let s = m.param("s", LogNormal::new(-1.0, 0.3));
        let mu = m.derived("mu", a.take(&g) + b * m.data("x", X));
        m.observe("y", Normal::new(mu, s), Y);
    };
    fit(&Model::build(statements).unwrap())
}

fn element(trace: &Trace, name: &str) -> Array2<f64> {
    trace.element(name).unwrap().to_owned()
}

/// The draws are independent standard normals.
#[track_caller]
fn assert_standard(draws: Array2<f64>) {
    assert_mean(draws.view(), 0.0);
    assert_mean(draws.mapv(|z| z * z).view(), 1.0);
}

#[test]
fn any_number_of_new_rows_uses_the_posterior() {
    let fit = by_group();
    let before = fit.trace().clone();
    for rows in [1, 6, 9] {
        let x: Vec<_> = (0..rows).map(|row| 10.0 + row as f64).collect();
        let data = Data::new().with("x", &x).with("g", vec!["b"; rows]);
        let (drawn, expected) = (
            fit.predict(data.clone()).unwrap(),
            fit.simulation().data(data).expected().run().unwrap(),
        );
        assert_eq!(drawn.get("y").unwrap().view().shape(), [4, 1000, rows]);
        let (last, mean) = (
            format!("y[{}]", rows - 1),
            element(&before, "a[b]") + element(&before, "b") * x[rows - 1],
        );
        assert_relative_eq!(
            element(&expected, &last).as_slice().unwrap(),
            mean.as_slice().unwrap(),
            max_relative = 1e-13
        );
        assert_eq!(element(&expected, &last), element(&drawn, &format!("mu[{}]", rows - 1)));
        assert_standard((element(&drawn, &last) - mean) / element(&before, "s"));
    }
    assert_eq!(&before, fit.trace());
}

#[test]
fn an_unseen_group_gets_a_fresh_effect_only_when_asked() {
    let fit = by_group();
    let data = Data::new().with("x", [0.0; 4]).with("g", ["new", "a", "new", "other"]);
    assert_mentions(
        &fit.predict(data.clone()).unwrap_err().to_string(),
        &["`g[0]` is `new`", "new_groups"],
    );
    let means = fit.simulation().data(data).new_groups().expected().run().unwrap();
    assert_eq!(element(&means, "y[1]"), element(fit.trace(), "a[a]"));
    assert_eq!(element(&means, "y[0]"), element(&means, "y[2]"));
    assert_eq!(element(&means, "y[0]"), element(&means, "a[new]"));
    assert_standard((element(&means, "y[0]") - element(fit.trace(), "centre")) / 7.0);
    assert_standard((element(&means, "y[0]") - element(&means, "y[3]")) / 98.0_f64.sqrt());
}

#[test]
fn new_rows_are_never_mixed_with_old_ones() {
    let fit = by_group();
    let message = |data| fit.predict(data).unwrap_err().to_string();
    assert_mentions(&message(Data::new().with("x", X)), &["`g` is needed", "beside `x`"]);
    assert_mentions(&message(Data::new().with("X", X)), &["no column of data `X`", "`x`"]);
    assert_mentions(
        &message(Data::new().with("x", [1.0]).with("g", ["a", "b"])),
        &["a vector of 1", "a vector of 2"],
    );
    assert_mentions(
        &message(Data::new().with("x", [f64::NAN]).with("g", ["a"])),
        &["`x[0]` is NaN"],
    );
    for rows in [3, 8] {
        let error = crate::support::fit(&eight_schools(false))
            .predict(Data::new().with("se", vec![1.0; rows]))
            .unwrap_err();
        assert_mentions(
            &error.to_string(),
            &["`z` has one element for each training row", "new_groups"],
        );
    }
}

#[test]
fn what_was_learned_from_the_training_rows_is_frozen() {
    let model = Model::build(|m| {
        let (x, design) = (m.data("x", [1.0, 2.0, 4.0, 9.0]), m.data("design", Array2::eye(4)));
        let centred = x - x.mean();
        let scaled = centred / centred.square().mean().sqrt();
        let column_sums = design.transpose().row_sums();
        let mean = m.param("b", Flat::new()) * scaled
            + 100.0 * (x - m.frozen(x.at(0)))
            + design.dot(column_sums);
        m.observe("y", Normal::new(mean, 1.0), [0.0; 4]);
    })
    .unwrap();
    let data =
        Data::new().with("x", [6.0]).with("design", ndarray::array![[1000.0, 0.0, 0.0, 0.0]]);
    let means = model
        .simulation()
        .draws(1)
        .given(Data::new().with("b", 1.0))
        .data(data)
        .expected()
        .run()
        .unwrap();
    assert_relative_eq!(element(&means, "y[0]").sum(), 1500.648885685, max_relative = 1e-12);
}

#[test]
fn blocks_and_statistics_give_the_same_draws() {
    let fit = by_group();
    let all = fit.posterior_predictive().unwrap();
    let pooled = all.pool();
    let blocks: Vec<_> = fit.simulation().blocks(1700).unwrap().map(Result::unwrap).collect();
    assert_eq!(blocks.iter().map(Trace::draws).collect::<Vec<_>>(), [1700, 1700, 600]);
    let views: Vec<_> = blocks.iter().map(|block| block.get("y").unwrap().flat()).collect();
    assert_eq!(ndarray::concatenate(Axis(1), &views).unwrap(), pooled.get("y").unwrap().flat());
    assert_eq!(fit.simulation().statistic("y", |y| y[4]).unwrap(), element(&all, "y[4]"));
    assert_ne!(fit.simulation().seed(2).run().unwrap().get("y"), all.get("y"));
}

#[test]
fn a_result_too_large_for_memory_is_refused() {
    let error = eight_schools(false).simulation().draws(usize::MAX / 2).run().unwrap_err();
    assert_mentions(&error.to_string(), &["the limit is", "blocks"]);
}

#[test]
fn the_pointwise_likelihood_of_old_and_new_rows() {
    let fit = by_group();
    let expected = |group: &str, x: f64, y: f64| {
        let [a, b, s] = [group, "b", "s"].map(|name| element(fit.trace(), name));
        ndarray::Zip::from(&a)
            .and(&b)
            .and(&s)
            .map_collect(|a, b, s| Normal::new(a + b * x, *s).unwrap().log_density(y))
    };
    let assert_close = |found: ndarray::ArrayView2<f64>, expected: Array2<f64>| {
        found.iter().zip(expected).for_each(|(&found, expected)| {
            assert_relative_eq!(found, expected, epsilon = 1e-10, max_relative = 1e-12)
        });
    };
    let old = fit.log_likelihood().unwrap();
    assert_eq!((old.rows(), old.names().nth(3).unwrap().as_str()), (6, "y[3]"));
    assert_close(old.block(3..99).unwrap().index_axis(Axis(2), 1), expected("a[b]", X[4], Y[4]));
    assert_close(old.all().unwrap().index_axis(Axis(2), 1), expected("a[a]", X[1], Y[1]));
    let rows = Data::new().with("x", [7.0]).with("g", ["a"]);
    let new = fit.log_likelihood_of(&rows.clone().with("y", [33.0])).unwrap();
    assert_close(new.all().unwrap().index_axis(Axis(2), 0), expected("a[a]", 7.0, 33.0));
    assert_mentions(&fit.log_likelihood_of(&rows).err().unwrap().to_string(), &["`y` is needed"]);
}

/// y = α + β·x + σ·e has variance s²(1 + x²) + 25 under these priors.
#[test]
fn the_prior_predictive_has_its_exact_spread() {
    let model = Model::build(|m| {
        let [alpha, beta] = ["alpha", "beta"].map(|name| m.param(name, Normal::new(0.0, 3.0)));
        let sigma = m.param("sigma", HalfNormal::new(5.0));
        m.observe("y", Normal::new(alpha + beta * m.data("x", [0.0, 4.0]), sigma), [0.0, 0.0]);
    })
    .unwrap();
    let prior = model.simulation().draws(8000).seed(1).run().unwrap();
    assert_moments(&prior, "y[0]", 0.0, 34.0_f64.sqrt());
    assert_moments(&prior, "y[1]", 0.0, 178.0_f64.sqrt());
    let given = |name, value: f64| {
        model.simulation().draws(8000).seed(1).given(Data::new().with(name, value)).run()
    };
    assert_moments(&given("beta", 2.0).unwrap(), "y[1]", 8.0, 34.0_f64.sqrt());
    assert_mentions(
        &given("sigma", -2.0).unwrap_err().to_string(),
        &["`sigma` is -2", "from 0 up"],
    );
    assert_mentions(&given("gamma", 1.0).unwrap_err().to_string(), &["no parameter `gamma`"]);
}

#[test]
fn a_draw_that_does_not_exist_is_an_error() {
    let model = Model::build(|m| {
        let scale = m.param("scale", Normal::new(0.0, 1.0));
        m.observe("y", Cauchy::new(0.0, scale), [1.0, 2.0]);
    })
    .unwrap();
    assert_mentions(
        &model.simulation().seed(1).run().unwrap_err().to_string(),
        &["`y[0]`", "`scale` is -"],
    );
    let mean =
        model.simulation().given(Data::new().with("scale", 1.0)).expected().run().unwrap_err();
    assert_mentions(&mean.to_string(), &["Cauchy has no mean"]);
}

#[test]
fn many_rows_of_normal_noise_are_independent_and_normal() {
    let model = Model::build(|m| {
        _ = m.observe("y", Normal::new(m.data("x", [5.0; 1003]), 2.0), [0.0; 1003])
    });
    let draws = model.unwrap().simulation().draws(400).seed(1).run().unwrap();
    let z = (&draws.get("y").unwrap().flat().index_axis_move(Axis(0), 0) - 5.0) / 2.0;
    let mean_of_each_draw =
        |terms: Array2<f64>| terms.mean_axis(Axis(1)).unwrap().insert_axis(Axis(0));
    for point in [-3.5, -1.0, 0.0, 0.3, 2.0] {
        assert_mean(
            mean_of_each_draw(z.mapv(|z| f64::from(z < point))).view(),
            Normal::STANDARD.cdf(point),
        );
    }
    for lag in [1, 8] {
        let products =
            Array2::from_shape_fn((400, 990), |(draw, row)| z[[draw, row]] * z[[draw, row + lag]]);
        assert_mean(mean_of_each_draw(products.mapv(|product| product * product)).view(), 1.0);
        assert_mean(mean_of_each_draw(products).view(), 0.0);
    }
}
