//! What the tests share.

use flujo::core::{Parts, Target};
use flujo::diagnostics::{mcse_mean, mcse_sd};
use flujo::prelude::*;
use ndarray::ArrayView2;

pub(crate) fn fit(model: &Model) -> Fit {
    model.fit(Nuts::default().seed(1)).unwrap()
}

/// The message with which the statements are refused.
#[track_caller]
pub(crate) fn refusal(statements: impl FnOnce(&Builder)) -> String {
    Model::build(statements).unwrap_err().to_string()
}

#[track_caller]
pub(crate) fn assert_mentions(message: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| message.contains(part)), "{message}");
}

/// The mean of the draws is within 4 Monte Carlo standard errors of `expected`.
#[track_caller]
pub(crate) fn assert_mean(draws: ArrayView2<f64>, expected: f64) {
    let (mean, error) = (draws.mean().unwrap(), mcse_mean(draws).unwrap_or(0.0));
    assert!((mean - expected).abs() <= 4.0 * error, "mean {mean} ± {error}, not {expected}");
}

/// The mean and sd of an element are within 4 Monte Carlo standard errors of these.
#[track_caller]
pub(crate) fn assert_moments(trace: &Trace, element: &str, mean: f64, sd: f64) {
    let draws = trace.element(element).unwrap();
    assert_mean(draws, mean);
    let (found, error) = (draws.std(1.0), mcse_sd(draws).unwrap());
    assert!((found - sd).abs() <= 4.0 * error, "sd of {element} is {found} ± {error}, not {sd}");
}

pub(crate) fn log_density(model: &Model, position: &[f64]) -> (f64, Vec<f64>) {
    let mut gradient = vec![0.0; position.len()];
    (model.evaluator().log_density(position, &mut gradient), gradient)
}

pub(crate) fn parts(model: &Model, position: &[f64]) -> Parts {
    model.evaluator().parts(position).unwrap()
}

/// The elements of every variable at a position.
pub(crate) fn values(model: &Model, position: &[f64]) -> Vec<f64> {
    let mut values = vec![0.0; model.layout().value_count()];
    let stream = &mut Seed(0).generator();
    model.evaluator().values(position, stream, &mut values);
    values
}

/// The derivative in one coordinate, by central differences of fourth order.
pub(crate) fn derivative(
    function: impl Fn(&[f64]) -> f64,
    point: &[f64],
    coordinate: usize,
) -> f64 {
    let step = 1e-4 * point[coordinate].abs().clamp(0.1, 10.0);
    let at = |steps: f64| {
        let mut moved = point.to_vec();
        moved[coordinate] += steps * step;
        function(&moved)
    };
    (8.0 * (at(1.0) - at(-1.0)) - (at(2.0) - at(-2.0))) / (12.0 * step)
}

/// Standard normal numbers.
pub(crate) fn noise(seed: u64, count: usize) -> Vec<f64> {
    let stream = &mut Seed(seed).generator();
    (0..count).map(|_| Normal::STANDARD.draw(stream).unwrap()).collect()
}

pub(crate) fn on_threads<T: Send>(threads: usize, work: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(work)
}

/// Coaching effects in eight schools (Rubin, 1981), and their standard errors.
pub(crate) const SCHOOLS: [[f64; 8]; 2] = [
    [28.0, 8.0, -3.0, 7.0, -1.0, 1.0, 18.0, 12.0],
    [15.0, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0],
];

pub(crate) fn eight_schools(is_centred: bool) -> Model {
    let names = [
        "Choate",
        "Deerfield",
        "Andover",
        "Exeter",
        "Hotchkiss",
        "Lawrenceville",
        "St Paul's",
        "Mt Hermon",
    ];
    let school = Dimension::labelled("school", names);
    let statements = |m: &Builder| {
        let mu = m.param("mu", Normal::new(0.0, 5.0));
        let tau = m.param("tau", HalfCauchy::new(5.0));
        let theta = match is_centred {
            true => m.param_over("theta", &school, Normal::new(mu, tau)),
            false => {
                m.derived("theta", mu + tau * m.param_over("z", &school, Normal::new(0.0, 1.0)))
            }
        };
        m.observe("y", Normal::new(theta, m.data("se", SCHOOLS[1])), SCHOOLS[0]);
    };
    Model::build(statements).unwrap()
}
