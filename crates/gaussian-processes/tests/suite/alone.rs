//! Processes on plain numbers, against scikit-learn and closed forms.

use approx::{assert_abs_diff_eq, assert_relative_eq};
use flujo_gaussian_processes::*;
use ndarray::{Array1, Array2, Axis, array};
use serde_json::Value;

fn vector(value: &Value) -> Array1<f64> {
    value.as_array().unwrap().iter().map(|x| x.as_f64().unwrap()).collect()
}

fn matrix(value: &Value) -> Array2<f64> {
    let rows: Vec<_> = value.as_array().unwrap().iter().map(vector).collect();
    Array2::from_shape_fn((rows.len(), rows[0].len()), |(row, column)| rows[row][column])
}

fn reference() -> Value {
    serde_json::from_str(include_str!("scikit_learn.json")).unwrap()
}

#[track_caller]
pub(crate) fn assert_close<'a>(
    found: impl IntoIterator<Item = &'a f64>,
    expected: impl IntoIterator<Item = &'a f64>,
    tolerance: f64,
) {
    let (found, expected) = (Vec::from_iter(found), Vec::from_iter(expected));
    assert_eq!(found.len(), expected.len());
    for (index, (found, expected)) in found.into_iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= tolerance, "at {index}: {found}, not {expected}");
    }
}

#[test]
fn agrees_with_scikit_learn() {
    let periodic = || Periodic::new(0.9, 1.7);
    let kernels: [Kernel; 9] = [
        ExpQuad::new([0.7, 2.0]),
        Matern12::new(1.3),
        Matern32::new([0.7, 2.0]),
        Matern52::new([0.7, 2.0]).amplitude(1.5),
        RationalQuadratic::new(1.3, 0.6),
        periodic(),
        Linear::new(0.0),
        Polynomial::new(0.0, 3, 0.25),
        2.0 * ExpQuad::new(3.0) * periodic() + Constant::new(0.5) + WhiteNoise::new(0.2),
    ];
    let reference = reference();
    for (index, kernel) in kernels.into_iter().enumerate() {
        let case = &reference["cases"][index];
        let (x, new) = (matrix(&case["x"]), matrix(&case["new"]));
        assert_close(&kernel.covariance(&x).unwrap(), &matrix(&case["prior"]), 1e-10);
        assert_close(&kernel.cross_covariance(&x, &new).unwrap(), &matrix(&case["cross"]), 1e-10);
        let process = GaussianProcess::new(kernel).noise(0.3);
        let posterior = process.condition(&x, vector(&case["y"])).unwrap();
        let expected = case["log_marginal"].as_f64().unwrap();
        assert_abs_diff_eq!(posterior.log_marginal_likelihood(), expected, epsilon = 1e-8);
        let (prediction, covariance) =
            (posterior.predict(&new).unwrap(), matrix(&case["covariance"]));
        assert_close(&prediction.mean, &vector(&case["mean"]), 1e-8);
        assert_close(&prediction.variance, covariance.diag(), 1e-8);
        assert_close(&posterior.covariance(&new).unwrap(), &covariance, 1e-8);
        assert_eq!(posterior.jitter(), 0.0);
    }
}

#[test]
fn finds_scikit_learns_optimum_in_any_units() {
    let case = &reference()["optimum"];
    for (x_unit, y_unit) in [(1.0, 1.0), (1e4, 1e-3), (1e-3, 1e5)] {
        let process = GaussianProcess::new(Matern52::new([1.0, 1.0]).amplitude(1.0)).noise(1.0);
        let found =
            process.optimise(matrix(&case["x"]) * x_unit, vector(&case["y"]) * y_unit).unwrap();
        let evidence = found.log_marginal_likelihood() + 120.0 * f64::ln(y_unit);
        assert_abs_diff_eq!(evidence, case["log_marginal"].as_f64().unwrap(), epsilon = 1e-6);
        let values = found.kernel().hyperparameters().iter().map(|one| one.value);
        let values = values.chain([found.noise()]).zip([y_unit, x_unit, x_unit, y_unit]);
        for ((value, unit), expected) in values.zip(vector(&case["values"])) {
            assert_relative_eq!(value / unit, expected, max_relative = 1e-3);
        }
    }
}

#[test]
fn a_linear_mean_with_white_noise_is_least_squares() {
    let x = Array1::range(0.0, 30.0, 1.0) + 1.7e9;
    let y = Array1::from_shape_fn(30, |row| 0.2 * row as f64 + (row as f64 * 2.3).sin());
    let process = GaussianProcess::new(WhiteNoise::new(1.0)).mean(Mean::linear(0.0, 0.0));
    let found = process.optimise(&x, &y).unwrap();
    let centred = &x - x.mean().unwrap();
    let slope = centred.dot(&y) / centred.dot(&centred);
    assert_relative_eq!(found.prior_mean().coefficients()[1].value, slope, max_relative = 1e-5);
    let sigma = found.kernel().hyperparameters()[0].value;
    assert_relative_eq!(sigma, (y - slope * centred).std(0.0), max_relative = 1e-4);
}

#[test]
fn interpolates_without_noise_and_keeps_what_is_fixed() {
    let x = Array1::linspace(0.0, 6.0, 25);
    let kernel = ExpQuad::new(1.0).amplitude(2.0).fixed("eta");
    let found = GaussianProcess::new(kernel).optimise(&x, x.mapv(f64::sin)).unwrap();
    assert_eq!(found.kernel().hyperparameters()[0].value, 2.0);
    assert_eq!(found.noise(), 0.0);
    assert_close(&found.predict([1.1, 4.4]).unwrap().mean, &[1.1f64.sin(), 4.4f64.sin()], 1e-4);
}

#[test]
fn matern_has_a_gradient_at_repeated_inputs() {
    let (x, y) = ([0.0, 1.0, 1.0, 2.5], [0.2, 1.0, 1.4, -0.3]);
    let process = GaussianProcess::new(Matern52::new(0.8).amplitude(1.5)).noise(0.3);
    let posterior = process.condition(x, y).unwrap();
    assert_abs_diff_eq!(posterior.log_marginal_likelihood(), -4.82368494112399, epsilon = 1e-12);
    let expected = [-1.426715297564, 0.114943558740415, -0.653594938520634];
    assert_close(&posterior.gradient().unwrap(), &expected, 1e-11);
    let at_one = posterior.predict([1.0]).unwrap();
    assert_close(
        &[at_one.mean[0], at_one.variance[0]],
        &[1.17240255640271, 0.0439396531137915],
        1e-12,
    );

    // A second, constant column sends the distance through its square root.
    let plane = Array2::from_shape_fn((4, 2), |(row, column)| [x[row], 7.0][column]);
    let process = GaussianProcess::new(Matern52::new([0.8, 2.0]).amplitude(1.5)).noise(0.3);
    let gradient = process.condition(plane, y).unwrap().gradient().unwrap();
    assert_close(&gradient, &[expected[0], expected[1], 0.0, expected[2]], 1e-11);
}

#[test]
fn gradients_match_differences_across_blocks() {
    let x = Array2::from_shape_fn((300, 2), |(row, at)| {
        ((row * row) as f64 * (at as f64 + 2.0).sqrt()) % 5.0
    });
    let y = x.column(0).mapv(f64::sin);
    let own = Kernel::custom("Cauchy", [("ell", 1.2)], |pair, [ell]| {
        ((pair.distance() / ell).square() + 1.0).recip()
    });
    let kernel = own * Periodic::new([1.0, 2.0], 3.0)
        + RationalQuadratic::new(0.7, 2.0) * Cosine::new(4.0).columns([1])
        + 0.1 * Polynomial::new([1.0, -1.0], 2, 0.5)
        + Matern12::new([1.0, 3.0]);
    let fit = |kernel| GaussianProcess::new(kernel).noise(0.5).condition(&x, &y).unwrap();
    let gradient = fit(kernel.clone()).gradient().unwrap();
    for (index, slope) in gradient[..gradient.len() - 1].iter().enumerate() {
        let moved = |step: f64| {
            let mut positions = 0..;
            fit(kernel.map(|value| value + step * f64::from(positions.next() == Some(index))))
        };
        let rise = moved(1e-5).log_marginal_likelihood() - moved(-1e-5).log_marginal_likelihood();
        assert_relative_eq!(*slope, rise / 2e-5, epsilon = 1e-5, max_relative = 1e-5);
    }
}

#[test]
fn draws_have_the_right_moments_even_if_singular() {
    let x = Array1::linspace(0.0, 10.0, 12);
    let check = |draws: Array2<f64>, mean: Array1<f64>, covariance: Array2<f64>| {
        let (centred, count) = (draws - mean, 20_000.0_f64);
        let scale = covariance.diag().fold(0.0, |most: f64, &x| most.max(x));
        let average = centred.mean_axis(Axis(0)).unwrap();
        assert_close(&average, &Array1::zeros(12), 4.5 * (scale / count).sqrt());
        assert_close(
            &(centred.t().dot(&centred) / count),
            &covariance,
            4.5 * scale * (2.0 / count).sqrt(),
        );
    };
    for kernel in [Linear::new(3.0), Cosine::new(2.5), ExpQuad::new(10.0), Matern32::new(1.0)] {
        let process = GaussianProcess::new(kernel.clone()).mean(2.0).noise(0.4);
        let prior = process.draws(&x, 20_000, 1).unwrap();
        check(prior, Array1::from_elem(12, 2.0), kernel.covariance(&x).unwrap());
        let posterior = process.condition([1.0, 4.0], [3.0, 1.0]).unwrap();
        let (mean, covariance) =
            (posterior.predict(&x).unwrap().mean, posterior.covariance(&x).unwrap());
        check(posterior.draws(&x, 20_000, 2).unwrap(), mean.clone(), covariance.clone());
        let noisy = covariance + Array2::<f64>::eye(12) * 0.16;
        check(posterior.noisy_draws(&x, 20_000, 3).unwrap(), mean, noisy);
    }
}

#[test]
fn jitter_is_relative_and_reported() {
    for eta in [1e-4, 1.0, 1e6] {
        let process = GaussianProcess::new(ExpQuad::new(1.0).amplitude(eta));
        let y = array![0.2, 1.0, 1.0, -0.3] * eta;
        let posterior = process.condition([0.0, 1.0, 1.0, 2.5], y).unwrap();
        assert_eq!(posterior.jitter(), 1e-10);
        let prediction = posterior.predict([1.0, 50.0]).unwrap();
        assert_close(&(prediction.mean / eta), &[1.0, 0.0], 1e-6);
        assert_close(&(prediction.variance.sqrt() / eta), &[0.0, 1.0], 1e-4);
    }
}

#[test]
fn bad_input_is_named() {
    let process = GaussianProcess::new(ExpQuad::new(1.0));
    let fails = |result: Result<ProcessPosterior, ProcessError>, words: &str| {
        let message = result.unwrap_err().to_string();
        assert!(message.contains(words), "{message}");
    };
    fails(process.condition([0.0, f64::NAN], [0.0, 1.0]), "`x` has NaN in row 1");
    fails(process.condition([0.0, 1.0], [0.0]), "each of the 2 rows");
    fails(process.condition(Vec::<f64>::new(), Vec::<f64>::new()), "no rows");
    fails(process.condition(vec![0.0; 100_000], vec![0.0; 100_000]), "`Hsgp`");
    fails(process.clone().noise(-1.0).condition([0.0], [0.0]), "`sigma` is -1");
    fails(process.clone().starts(0).optimise([0.0], [0.0]), "`starts`");
    fails(process.clone().mean(Mean::linear(0.0, [1.0, 2.0])).condition([0.0], [0.0]), "2 slope");
    let posterior = process.condition([0.0], [1.0]).unwrap();
    assert!(posterior.predict(array![[1.0, 2.0]]).unwrap_err().to_string().contains("2 column"));
    assert!(posterior.predict(Vec::<f64>::new()).unwrap().mean.is_empty());
    assert_eq!(posterior.draws(Vec::<f64>::new(), 3, 1).unwrap().dim(), (3, 0));

    let around = ExpQuad::new(20.0).with_distance(|pair| {
        let steps = pair.difference(0).abs();
        steps.min(4.0 - steps) * 10.0
    });
    let (process, x) = (GaussianProcess::new(around), [0.0, 1.0, 2.0, 3.0]);
    fails(
        process.condition(x, x),
        "ExpQuad(ell = 20) on a given distance] is not positive definite",
    );
    assert!(matches!(process.draws(x, 1, 1), Err(ProcessError::NotPositiveDefinite { .. })));
}
