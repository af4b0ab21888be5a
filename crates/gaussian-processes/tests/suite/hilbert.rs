//! The Hilbert-space approximation: its formula, its limit, and its check of itself.

use std::f64::consts::{PI, TAU};

use approx::assert_relative_eq;
use flujo_autodiff::Expr;
use flujo_core::{Data, Purpose, Seed, Target, Trace};
use flujo_distributions::{HalfNormal, InverseGamma, LogNormal, Normal, Poisson};
use flujo_gaussian_processes::*;
use flujo_model::{Builder, Model};
use flujo_samplers::Nuts;
use flujo_workflow::{Fit, FitModel};
use ndarray::{Array1, Array2, Axis, array};
use rand::RngExt;

use crate::alone::assert_close;

/// All draws of a variable, as draw × element.
pub(crate) fn draws(trace: &Trace, name: &str) -> Array2<f64> {
    let flat = trace.get(name).unwrap().flat();
    let (chains, count, size) = flat.dim();
    flat.to_shape((chains * count, size)).unwrap().to_owned()
}

pub(crate) fn noise(count: usize) -> Array1<f64> {
    let mut stream = Seed(1).stream(Purpose::Simulation, 0);
    (0..count).map(|_| stream.sample::<f64, _>(rand_distr::StandardNormal)).collect()
}

pub(crate) fn quickly(model: &Model) -> Fit {
    model.fit(Nuts::default().chains(2).draws(500).seed(1)).unwrap()
}

pub(crate) fn log_density(model: &Model, position: &[f64]) -> (f64, Vec<f64>) {
    let mut gradient = vec![0.0; position.len()];
    (model.evaluator().log_density(position, &mut gradient), gradient)
}

/// tr K and tr K² for a process f = A z of known hyperparameters. Under y = 0 ~ N(f, 1) the log
/// density's curvature in z is I + AᵀA, so tr Kᵖ = tr (AᵀA)ᵖ can be read from its gradients.
fn traces(state: impl for<'g> Fn(&Builder<'g>) -> Expr<'g>) -> [f64; 2] {
    let model = Model::build(|m| {
        let f = state(m);
        m.observe("y", Normal::new(f, 1.0), vec![0.0; f.shape().size()]);
    })
    .unwrap();
    let size = model.layout().dimension();
    let (mut traces, mut evaluator, mut gradient) = ([0.0; 2], model.evaluator(), vec![0.0; size]);
    for at in 0..size {
        let unit: Vec<_> = (0..size).map(|other| f64::from(other == at)).collect();
        evaluator.log_density(&unit, &mut gradient);
        gradient[at] += 1.0;
        traces[0] -= gradient[at];
        traces[1] += gradient.iter().map(|g| g * g).sum::<f64>();
    }
    traces
}

#[test]
fn converges_to_the_exact_covariance() {
    let x = Array2::from_shape_fn((9, 3), |(row, at)| {
        ((row * row) as f64 * (at as f64 + 5.0).sqrt()) % 2.0
    });
    let cases: [(Kernel, [usize; 2], f64, f64); 9] = [
        (ExpQuad::new(0.5).amplitude(2.0).columns([0]), [6, 40], 3.0, 1e-10),
        (Matern12::new(0.5).columns([1]), [100, 1000], 4.0, 5e-3),
        ((Matern32::new(0.5) + 0.3 * ExpQuad::new(0.2)).columns([0]), [20, 300], 4.0, 1e-5),
        (Matern52::new([0.5, 0.7]).columns([0, 1]), [10, 50], 3.0, 2e-3),
        (RationalQuadratic::new([0.6, 0.5], 6.0).columns([0, 1]), [10, 40], 4.0, 1e-3),
        (ExpQuad::new([0.7, 0.8, 0.9]), [4, 11], 3.0, 1e-3),
        (Periodic::new(0.4, 0.7).columns([0]) + Constant::new(0.5), [3, 25], 2.0, 1e-10),
        (Periodic::new(1.0, 0.7).columns([1]) * ExpQuad::new(0.6).columns([0]), [4, 20], 3.0, 1e-8),
        (ExpQuad::new(0.5).columns([0]) + ExpQuad::new(0.6).columns([1]), [6, 40], 3.5, 1e-10),
    ];
    for (kernel, sizes, boundary, tolerance) in cases {
        let exact = kernel.covariance(&x).unwrap();
        let [coarse, fine] = sizes.map(|size| {
            let [first, second] = traces(|m| {
                Hsgp::new(kernel.in_model()).size(size).boundary(boundary).prior(
                    m,
                    "f",
                    m.data("x", &x),
                )
            });
            (first / exact.diag().sum() - 1.0).abs().max((second / exact.pow2().sum() - 1.0).abs())
        });
        assert!(fine < tolerance && fine < coarse / 5.0, "{kernel}: {coarse:e}, then {fine:e}");
    }
}

#[test]
fn spectral_densities_are_fourier_transforms() {
    let lags = Array1::range(0.0, 400.0, 0.002) + 0.001;
    let kernels: [Kernel; 3] = [
        Matern32::new(0.7),
        Matern52::new(2.0) + 0.5 * ExpQuad::new(1.0),
        RationalQuadratic::new(0.8, 2.5),
    ];
    for kernel in kernels {
        let covariances = kernel.cross_covariance([0.0], &lags).unwrap();
        for w in [0.0, 0.01, 1.0, 6.0] {
            let transform = 0.004 * covariances.row(0).dot(&(&lags * w).cos());
            assert_relative_eq!(
                kernel.spectral_density([w]).unwrap()[0],
                transform,
                epsilon = 1e-8
            );
        }
    }
    assert!(Periodic::new(1.0, 1.0).spectral_density([1.0]).is_err());
}

#[test]
fn gradients_match_differences() {
    let x = array![[0.0, 1.0], [0.7, 0.2], [2.0, 0.5], [1.1, 0.9]];
    let model = Model::build(|m| {
        let [a, b, c] = ["a", "b", "c"].map(|name| m.param(name, LogNormal::new(0.0, 1.0)));
        let kernel = RationalQuadratic::new([a, b], c)
            + Matern32::new(a).amplitude(b)
            + Periodic::new(c, 1.3);
        let group = m.factor("group", ["p", "q", "p", "q"]);
        let f = Hsgp::new(kernel).size(2).boundary(1.5).by(&group).prior(m, "f", m.data("x", &x));
        m.observe("y", Poisson::new(f.exp()), [0, 3, 1, 2]);
    })
    .unwrap();
    let position = (noise(model.layout().dimension()) * 0.5).to_vec();
    for (at, slope) in log_density(&model, &position).1.into_iter().enumerate() {
        let [before, after] = [-1e-5, 1e-5].map(|step| {
            let mut moved = position.clone();
            moved[at] += step;
            log_density(&model, &moved).0
        });
        assert_relative_eq!(slope, (after - before) / 2e-5, epsilon = 1e-7, max_relative = 1e-7);
    }
}

#[test]
fn a_density_that_underflows_leaves_a_gradient() {
    // Its root is 2.1e-274, so the density itself is below every float.
    assert_eq!(ExpQuad::new(8.0).spectral_density([TAU]).unwrap()[0], 0.0);
    let model = Model::build(|m| {
        let kernel = ExpQuad::new(m.param("ell", LogNormal::new(0.0, 1.0)));
        let f = Hsgp::new(kernel).size(40).boundary(2.0).prior(m, "f", m.data("x", [-1.0, 1.0]));
        m.observe("y", Normal::new(f, 1.0), [0.3, 0.1]);
    })
    .unwrap();
    let (value, gradient) = log_density(&model, &[8f64.ln(); 41]);
    assert!(value.is_finite() && gradient.iter().all(|slope| slope.is_finite()));
}

#[test]
fn new_rows_keep_the_training_basis() {
    let formula = |x: f64, b: &[f64]| -> f64 {
        let term = |(j, b): (i32, &f64)| {
            let w = f64::from(j) * PI / 15.0;
            (TAU.sqrt() * 2.0 * (-2.0 * w * w).exp() / 7.5).sqrt() * b * (w * (x + 2.5)).sin()
        };
        (1..).zip(b).map(term).sum()
    };
    let expected = [0.417379778929889, 0.826020979305205, 0.554837960765679];
    assert_close(&[3.0, 10.0, 11.0].map(|x| formula(x, &[1.0, -0.5, 0.25])), &expected, 1e-14);

    let model = Model::build(|m| {
        let x = m.data("x", [0.0, 1.0, 2.0, 10.0]);
        let f = Hsgp::new(ExpQuad::new(2.0)).size(3).boundary(1.5).prior(m, "f", x);
        m.observe("y", Normal::new(f, 1.0), [0.0; 4]);
    })
    .unwrap();
    let fit = quickly(&model);
    for new in [vec![3.0, 10.0, 11.0], vec![11.0]] {
        let predicted = draws(&fit.predict(Data::new().with("x", &new)).unwrap(), "f");
        for (f, z) in predicted.outer_iter().zip(draws(fit.trace(), "f_z").outer_iter()) {
            assert_close(f, &Vec::from_iter(new.iter().map(|&x| formula(x, &z.to_vec()))), 1e-13);
        }
    }
    let message = fit.predict(Data::new().with("x", [14.0])).unwrap_err().to_string();
    assert!(message.contains("at 14 in row 0") && message.contains("-2.5 to 12.5"), "{message}");
}

/// Regression with known noise, and with the length-scale's prior given.
fn regression(x: &Array1<f64>, y: &Array1<f64>, scale: f64, set: fn(Hsgp<'_>) -> Hsgp<'_>) -> Fit {
    let model = Model::build(|m| {
        let ell = m.param("ell", InverseGamma::new(5.0, scale));
        let f = set(Hsgp::new(ExpQuad::new(ell))).prior(m, "f", m.data("x", x));
        m.observe("y", Normal::new(f, 0.5), y);
    });
    quickly(&model.unwrap())
}

/// The exact posterior's mean and deviation of that length-scale, by quadrature.
fn exact_length_scale(x: &Array1<f64>, y: &Array1<f64>, scale: f64) -> (f64, f64) {
    let grid = Array1::linspace(-2.0, 4.5, 300).exp();
    let weights = grid.mapv(|ell| {
        let posterior = GaussianProcess::new(ExpQuad::new(ell)).noise(0.5).condition(x, y);
        (posterior.unwrap().log_marginal_likelihood() - 5.0 * f64::ln(ell) - scale / ell).exp()
    });
    let mean = weights.dot(&grid) / weights.sum();
    (mean, (weights.dot(&(&grid - mean).pow2()) / weights.sum()).sqrt())
}

fn complaints(fit: &Fit) -> String {
    fit.trace().run.warning_text().lines().filter(|warning| warning.contains("basis")).collect()
}

#[test]
fn the_default_basis_gives_the_exact_posterior() {
    let x = Array1::linspace(0.0, 10.0, 80);
    // The first prior suits the data. The second is too long for them, and the third too short.
    for (frequency, scale, refits) in [(1.0, 5.0, false), (3.5, 15.0, true), (0.02, 4.0, false)] {
        let y = (&x * frequency + 1.0).sin() * 1.5 + noise(80) * 0.5;
        let fit = regression(&x, &y, scale, |process| process);
        assert_eq!(complaints(&fit), "");
        assert!(!refits || fit.method().contains("each finer"), "{}", fit.method());
        let (mean, deviation) = exact_length_scale(&x, &y, scale);
        let found = draws(fit.trace(), "ell").mean().unwrap();
        assert!(
            (found - mean).abs() < 0.25 * deviation,
            "{found}, not {mean} ± {deviation}; {}",
            fit.method()
        );
        assert!(fit.predict(Data::new().with("x", [-1.0, 11.0])).is_ok());
        assert!(
            fit.predict(Data::new().with("x", [12.0]))
                .unwrap_err()
                .to_string()
                .contains("`covering`")
        );
    }
}

#[test]
fn what_is_fixed_is_kept_and_reported() {
    let x = Array1::linspace(0.0, 10.0, 80);
    let wiggly = (&x * 2.5).sin() * 1.5 + noise(80) * 0.5;
    let fit = regression(&x, &wiggly, 5.0, |process| process.size(8).boundary(1.5));
    assert!(complaints(&fit).contains("is too small"), "{}", complaints(&fit));
    assert_eq!(draws(fit.trace(), "f_z").ncols(), 8);
    let fit =
        regression(&x, &(noise(80) * 0.5 + 1.0), 20.0, |process| process.size(30).boundary(1.2));
    assert!(complaints(&fit).contains("ends too near"), "{}", complaints(&fit));
}

#[test]
fn groups_have_their_own_functions_and_forecasts_are_exact() {
    let x = Array1::from_shape_fn(80, |row| (row / 4) as f64 * 0.5);
    let sign = Array1::from_shape_fn(80, |row| [1.0, -1.0][row % 2]);
    let y = x.sin() * &sign + noise(80) * 0.5;
    let model = Model::build(|m| {
        let group =
            m.factor("group", (0..80).map(|row| ["up", "down"][row % 2]).collect::<Vec<_>>());
        let process = Hsgp::new(ExpQuad::new(1.5)).mean(0.2).by(&group).covering(0.0, 20.0);
        m.observe("y", Normal::new(process.prior(m, "f", m.data("x", &x)), 0.5), &y);
    });
    let fit = quickly(&model.unwrap());
    assert_eq!(complaints(&fit), "");
    let new = [1.5, 10.5, 20.0];
    for (first, group) in ["up", "down"].into_iter().enumerate() {
        let rows: Vec<_> = (first..80).step_by(2).collect();
        let process = GaussianProcess::new(ExpQuad::new(1.5)).mean(0.2).noise(0.5);
        let exact = process.condition(x.select(Axis(0), &rows), y.select(Axis(0), &rows));
        let exact = exact.unwrap().predict(new).unwrap();
        let f =
            draws(&fit.predict(Data::new().with("x", new).with("group", [group; 3])).unwrap(), "f");
        let scores = (f - exact.mean) / exact.variance.sqrt();
        assert_close(&scores.mean_axis(Axis(0)).unwrap(), &[0.0; 3], 0.15);
        assert_close(&scores.std_axis(Axis(0), 1.0), &[1.0; 3], 0.12);
    }
}

#[test]
fn mistakes_are_named() {
    let fails = |process: for<'g> fn(Expr<'g>) -> Hsgp<'g>, words: &str| {
        let model = Model::build(|m| {
            let x = m.data("x", array![[0.0, 1.0, 2.0, 3.0, 5.0], [1.0, 0.0, 0.0, 0.0, 5.0]]);
            let f = process(m.param("ell", HalfNormal::new(1.0))).prior(m, "f", x);
            m.observe("y", Normal::new(f, 1.0), [0.0, 0.0]);
        });
        let message = model.unwrap_err().to_string();
        assert!(message.contains("`f`") && message.contains(words), "{message}");
    };
    fails(|ell| Hsgp::new(ExpQuad::new(ell)), "over three columns");
    fails(|ell| Hsgp::new(ExpQuad::new(ell) + Linear::new(0.0)), "because of its Linear");
    fails(|ell| Hsgp::new(Periodic::new(1.0, ell)), "unknown period");
    fails(|ell| Hsgp::new(ExpQuad::new(ell) * Matern12::new(ell)), "multiplies two kernels");
    fails(|ell| Hsgp::new(ExpQuad::new(ell).columns([4])), "all through column 4");
    fails(|ell| Hsgp::new(ExpQuad::new(ell).columns([0])).boundary(1.0), "`boundary`");
    fails(|ell| Hsgp::new(ExpQuad::new(ell).columns([0])).size(0), "`size`");
    fails(|ell| Hsgp::new(ExpQuad::new(ell).columns([0, 1, 2])).size(usize::MAX), "the limit is");
    fails(|_| Hsgp::new(ExpQuad::new(-1.0)), "must be positive");
}
