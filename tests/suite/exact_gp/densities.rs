//! Log densities, gradients and pointwise likelihoods.

use approx::assert_relative_eq;
use flujo::core::Target;
use flujo::prelude::*;
use nalgebra::{DMatrix, DVector};

use super::{conditional, exp_quad, log_normal, matern12, plus_diagonal, together};
use crate::support::{derivative, log_density, noise, parts, values};

/// Every remainder of the tiles, and orders on both sides of the switch to blocked algebra.
const ORDERS: [usize; 17] = [1, 2, 3, 4, 5, 6, 7, 8, 9, 11, 12, 13, 17, 22, 61, 237, 331];

#[track_caller]
fn assert_gradient(model: &Model, position: &[f64]) {
    let gradient = log_density(model, position).1;
    for coordinate in (0..position.len()).filter(|&at| at < 6 || at + 1 == position.len()) {
        let expected = derivative(|at| log_density(model, at).0, position, coordinate);
        assert_relative_eq!(gradient[coordinate], expected, epsilon = 1e-6, max_relative = 1e-6);
    }
}

#[test]
fn a_matern_gradient_is_exact_at_repeated_inputs() {
    let model = Model::build(|m| {
        let [ell, eta, sigma] = ["ell", "eta", "sigma"].map(|name| m.param(name, Flat::new()));
        let process = Marginal::new(Matern52::new(ell).amplitude(eta), sigma).jitter(0.0);
        process.observe(m, "y", m.data("x", [0.0, 1.0, 1.0, 2.5]), [0.2, 1.0, 1.4, -0.3]);
    });
    let (value, gradient) = log_density(&model.unwrap(), &[0.8, 1.5, 0.3]);
    assert_relative_eq!(value, -4.82368494112399, epsilon = 1e-12);
    let expected = [0.114943558740415, -1.426715297564, -0.653594938520634];
    assert_relative_eq!(gradient[..], expected[..], epsilon = 1e-11);
}

#[test]
fn the_marginal_density_is_a_multivariate_normal_at_every_order() {
    for order in ORDERS {
        let (x, y) = (noise(1, order), noise(2, order));
        let model = Model::build(|m| {
            let [ell, eta, sigma, slope] =
                ["ell", "eta", "sigma", "slope"].map(|name| m.param(name, Flat::new()));
            let x = m.data("x", &x);
            let process = Marginal::new(ExpQuad::new(ell).amplitude(eta), sigma).mean(slope * x);
            process.jitter(0.01).observe(m, "y", x, &y);
        });
        let (model, position) = (model.unwrap(), [0.7, 2.0, 0.5, 0.3]);
        let residuals: Vec<_> = x.iter().zip(&y).map(|(x, y)| y - 0.3 * x).collect();
        let expected =
            log_normal(plus_diagonal(4.0 * exp_quad(&x, &x, 0.7), 0.25 + 0.04), &residuals);
        assert_relative_eq!(parts(&model, &position).likelihood, expected, max_relative = 1e-11);
        assert_gradient(&model, &position);
    }
}

#[test]
fn z_is_a_latent_process_whitened_at_every_order() {
    for order in ORDERS {
        let (x, y, z) = (noise(1, order), noise(2, order), noise(3, order));
        let model = Model::build(|m| {
            let [ell, eta] = ["ell", "eta"].map(|name| m.param(name, Flat::new()));
            let process = Latent::new(Matern12::new(ell).amplitude(eta)).mean(0.5).jitter(0.01);
            m.observe("y", Normal::new(process.prior(m, "f", m.data("x", &x)), 1.0), &y);
        });
        let (model, position) = (model.unwrap(), [&[0.7, 2.0], &z[..]].concat());
        let f = DVector::from_row_slice(&values(&model, &position)[2 + order..]).add_scalar(-0.5);
        let factor = plus_diagonal(4.0 * matern12(&x, &x, 0.7), 0.04).cholesky().unwrap();
        assert_relative_eq!(
            f.dot(&factor.solve(&f)),
            DVector::from(z).norm_squared(),
            max_relative = 1e-11
        );
        assert_gradient(&model, &position);
    }
}

#[test]
fn groups_missing_rows_and_noise_by_row_enter_the_marginal_density() {
    let (x, mut y) = (noise(1, 30), noise(2, 30));
    let groups: Vec<_> = (0..30).map(|row| f64::from(row * row % 7)).collect();
    (y[0], y[17]) = (f64::NAN, f64::NAN);
    let model = Model::build(|m| {
        let [ell, spread, white] =
            ["ell", "spread", "white"].map(|name| m.param(name, Flat::new()));
        let x = m.data("x", &x);
        let process = Marginal::new(ExpQuad::new(ell) + WhiteNoise::new(white), (spread * x).exp());
        process.by(&m.factor("group", &groups)).allow_missing().jitter(0.0).observe(m, "y", x, &y);
    });
    let (model, position) = (model.unwrap(), [0.7, 0.4, 0.2]);
    let present = |all: &[f64]| {
        (0..30).filter(|&row| !y[row].is_nan()).map(|row| all[row]).collect::<Vec<_>>()
    };
    let (x, groups) = (present(&x), present(&groups));
    let variances = DVector::from(x.clone()).map(|x| (0.8 * x).exp() + 0.04);
    let covariance = exp_quad(&x, &x, 0.7).component_mul(&together(&groups, &groups));
    let expected = log_normal(covariance + DMatrix::from_diagonal(&variances), &present(&y));
    assert_relative_eq!(parts(&model, &position).likelihood, expected, max_relative = 1e-12);
    assert_gradient(&model, &position);

    let prior = model
        .simulation()
        .given(Data::new().with("ell", 0.7).with("spread", 0.4).with("white", 0.2));
    let trace = prior.draws(2).run().unwrap();
    assert_eq!(model.log_likelihood(&trace, &Data::new()).unwrap().rows(), 28);
    let imputed = model.simulation().posterior(&trace).only_missing().run().unwrap();
    assert!(imputed.element("y[17]").unwrap().iter().all(|value| value.is_finite()));
}

#[test]
fn repeated_inputs_share_a_value_within_a_group_unless_there_is_white_noise() {
    let model = |white: Option<f64>| {
        Model::build(|m| {
            let smooth = ExpQuad::new(m.param("ell", Flat::new()));
            let kernel = white.map_or(smooth.clone(), |sigma| smooth + WhiteNoise::new(sigma));
            let process = Latent::new(kernel).by(&m.factor("group", ["b", "a", "b", "b", "a"]));
            let f = process.jitter(0.0).prior(m, "f", m.data("x", [2.0, 2.0, 1.0, 2.0, 2.0]));
            m.observe("y", Normal::new(f, 1.0), noise(1, 5));
        })
        .unwrap()
    };
    let (position, correlation) = ([1.0, 0.3, -1.0, 2.0], (-0.5f64).exp());
    let second = 0.3 * correlation - (1.0 - correlation * correlation).sqrt();
    assert_relative_eq!(
        values(&model(None), &position)[4..],
        [second, 2.0, 0.3, second, 2.0][..],
        epsilon = 1e-14
    );
    assert_gradient(&model(None), &position);
    assert_eq!(model(Some(0.1)).layout().variables()[1].size(), 5);
}

#[test]
fn inputs_can_depend_on_parameters() {
    let (x, y) = (noise(1, 9), noise(2, 9));
    let model = Model::build(|m| {
        let warped = (m.param("warp", Normal::new(0.0, 1.0)) * m.data("x", &x)).exp();
        Marginal::new(ExpQuad::new(1.0), 0.5).jitter(0.0).observe(m, "y", warped, &y);
    });
    let (model, warped): (_, Vec<_>) =
        (model.unwrap(), x.iter().map(|x| (0.6 * x).exp()).collect());
    let old = plus_diagonal(exp_quad(&warped, &warped, 1.0), 0.25);
    assert_relative_eq!(
        parts(&model, &[0.6]).likelihood,
        log_normal(old.clone(), &y),
        epsilon = 1e-12
    );
    assert_gradient(&model, &[0.6]);

    let trace = model.simulation().given(Data::new().with("warp", 0.6)).draws(1).run().unwrap();
    let request = model.simulation().posterior(&trace).data(Data::new().with("x", [0.0]));
    let (mean, _) = conditional([old, exp_quad(&[1.0], &warped, 1.0), DMatrix::identity(1, 1)], &y);
    let moments = request.moments().run().unwrap();
    assert_relative_eq!(moments.element("y_mean[0]").unwrap()[[0, 0]], mean[0], epsilon = 1e-12);
}

#[test]
fn a_pointwise_likelihood_is_that_of_a_row_given_the_training_rows_besides_it() {
    let (x, y) = (noise(1, 14), noise(2, 14));
    let model = Model::build(|m| {
        let process =
            Marginal::new(ExpQuad::new(m.param("ell", HalfNormal::new(1.0))), 0.5).jitter(0.0);
        let x_old = m.data("x", &x[..11]);
        process.mean(0.0 * x_old).observe(m, "y", x_old, &y[..11]);
    });
    let model = model.unwrap();
    let trace = model.simulation().given(Data::new().with("ell", 0.7)).draws(1).run().unwrap();
    let joint = |rows: &[usize]| {
        let [x, y] = [&x, &y].map(|all| rows.iter().map(|&row| all[row]).collect::<Vec<_>>());
        log_normal(plus_diagonal(exp_quad(&x, &x, 0.7), 0.25), &y)
    };
    let held_out = Data::new().with("x", &x[11..]).with("y", &y[11..]);
    let found = [Data::new(), held_out]
        .map(|data| model.log_likelihood(&trace, &data).unwrap().all().unwrap());
    assert_eq!([found[0].len(), found[1].len()], [11, 3]);
    for (row, &found) in found.iter().flatten().enumerate() {
        let others: Vec<_> = (0..11).filter(|&other| other != row).collect();
        assert_relative_eq!(
            found,
            joint(&[&others[..], &[row]].concat()) - joint(&others),
            epsilon = 1e-11
        );
    }
}
