//! What an exact process refuses, and what it says.

use flujo::prelude::*;
use ndarray::array;

use super::grid;
use crate::support::{assert_mentions, refusal};

/// A box, which is no covariance function.
fn boxcar(width: Expr) -> Kernel<Expr> {
    Kernel::custom("Boxcar", [("width", width)], |pair, [width]| pair.distance().less_than(width))
}

#[test]
fn a_kernel_that_is_not_positive_definite_is_named() {
    let advice = ["Boxcar", "positive definite", "jitter"];
    let message = refusal(|m| {
        Latent::new(boxcar(1.5.into())).prior(m, "f", m.data("x", [0.0, 1.0, 2.0]));
    });
    assert_mentions(&message, &advice);

    let regression = |x: [f64; 3]| {
        Model::build(|m| {
            let kernel = boxcar(m.param("width", Uniform::new(1.1, 1.9)));
            Marginal::new(kernel, 0.1).observe(m, "y", m.data("x", x), [0.0, 1.0, 0.5]);
        })
        .unwrap()
    };
    let nuts = Nuts::default().seed(1);
    assert_mentions(
        &regression([0.0, 1.0, 2.0]).fit(nuts.clone()).unwrap_err().to_string(),
        &advice,
    );
    let fit = regression([0.0, 2.0, 4.0]).fit(nuts).unwrap();
    let request = fit.simulation().data(Data::new().with("x", [1.0]));
    assert_mentions(&request.run().unwrap_err().to_string(), &advice);
    assert_mentions(&request.moments().run().unwrap_err().to_string(), &advice);
}

#[test]
fn too_many_points_are_refused_with_a_way_out() {
    let many = grid(0.0, 1.0, 200_000);
    let message = refusal(|m| {
        Marginal::new(ExpQuad::new(1.0), 1.0).observe(m, "y", m.data("x", &many), &many)
    });
    assert_mentions(&message, &["`y`", "200000 rows", "Hsgp", "Inducing"]);

    let repeated: Vec<_> = many.iter().map(|x| (5.0 * x).round()).collect();
    let model = Model::build(|m| {
        Latent::new(ExpQuad::new(1.0)).prior(m, "f", m.data("x", &repeated));
    });
    let model = model.unwrap();
    let request = model.simulation().draws(1).data(Data::new().with("x", &many));
    assert_mentions(&request.run().unwrap_err().to_string(), &["`f`", "jointly", "moments"]);
    assert_eq!(
        request.moments().run().unwrap().get("f_variance").unwrap().variable().size(),
        200_000
    );
}

#[test]
fn inputs_that_do_not_fit_are_refused() {
    let regression = |x: &[f64], y: &[f64], sigma: f64, jitter: f64| {
        refusal(|m| {
            Marginal::new(ExpQuad::new(1.0), sigma).jitter(jitter).observe(
                m,
                "y",
                m.data("x", x),
                y,
            )
        })
    };
    assert_mentions(&regression(&[0.0, 1.0], &[1.0], 1.0, 0.0), &["`x` has 2 rows", "outcome"]);
    assert_mentions(&regression(&[], &[], 1.0, 0.0), &["no rows"]);
    assert_mentions(&regression(&[0.0, f64::INFINITY], &[1.0, 2.0], 1.0, 0.0), &["`x`", "row 1"]);
    assert_mentions(
        &regression(&[0.0, 1.0], &[1.0, f64::NAN], 1.0, 0.0),
        &["`y[1]`", "allow_missing"],
    );
    assert_mentions(&regression(&[0.0], &[1.0], -1.0, 0.0), &["`y`", "sigma", "-1"]);
    assert_mentions(&regression(&[0.0], &[1.0], 1.0, -1.0), &["`jitter` is -1"]);
    let message = refusal(|m| {
        Latent::new(ExpQuad::new(1.0)).by(&m.factor("g", ["a"])).prior(
            m,
            "f",
            m.data("x", [0.0, 1.0]),
        );
    });
    assert_mentions(&message, &["2 rows", "1 group labels"]);

    let model = Model::build(|m| {
        let x = m.data("x", array![[0.0, 1.0], [1.0, 0.0]]);
        Marginal::new(ExpQuad::new(1.0), 1.0).by(&m.factor("g", ["a", "b"])).observe(
            m,
            "y",
            x,
            [0.0, 1.0],
        );
    });
    let model = model.unwrap();
    let predict = |data| model.simulation().draws(1).data(data).run();
    let message =
        predict(Data::new().with("x", array![[0.0, 1.0], [2.0, 2.0]])).unwrap_err().to_string();
    assert_mentions(&message, &["`g` is needed"]);
    let none =
        Data::new().with("x", ndarray::Array2::<f64>::zeros((0, 2))).with("g", Vec::<f64>::new());
    assert_eq!(predict(none).unwrap().get("y").unwrap().variable().size(), 0);
}
