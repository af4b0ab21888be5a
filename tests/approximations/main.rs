//! Modes, and the approximations with their self-check.

mod blocks;
mod course;
mod hard;
mod modes;
mod self_check;
#[path = "../suite/support.rs"]
#[allow(dead_code, reason = "the other test programs use the rest")]
mod support;

use flujo::core::{FnTarget, Origin, Target};
use flujo::prelude::*;

/// Every method that draws, with the same settings.
fn methods(seed: u64, start: &Data) -> [(&'static str, Box<dyn Sampler>); 6] {
    let start = || start.clone();
    [
        ("Laplace", Box::new(LaplaceApproximation::default().seed(seed).start(start()))),
        ("mean-field", Box::new(Advi::mean_field().seed(seed).start(start()))),
        ("full-rank", Box::new(Advi::full_rank().seed(seed).start(start()))),
        ("one path", Box::new(Pathfinder::default().paths(1).seed(seed).start(start()))),
        ("Pathfinder", Box::new(Pathfinder::default().seed(seed).start(start()))),
        ("INLA", Box::new(Inla::default().seed(seed).start(start()))),
    ]
}

/// Normal coordinates with these means and sds, any two of which have this correlation.
fn normal(means: Vec<f64>, sds: Vec<f64>, correlation: f64) -> impl Target {
    let size = means.len();
    let log_density = move |x: &[f64], gradient: &mut [f64]| {
        let z = |at: usize| (x[at] - means[at]) / sds[at];
        let shared = correlation / (1.0 + (size - 1) as f64 * correlation);
        let pull = shared * (0..size).map(z).sum::<f64>();
        let term = |(at, slope): (usize, &mut f64)| {
            *slope = (pull - z(at)) / (1.0 - correlation) / sds[at];
            0.5 * *slope * (x[at] - means[at])
        };
        gradient.iter_mut().enumerate().map(term).sum()
    };
    FnTarget::new(size, log_density).with_gaussian_blocks([0])
}

/// The larger of the errors in an element's mean and sd, in sds.
fn error(trace: &Trace, element: &str, mean: f64, sd: f64) -> f64 {
    let draws = trace.element(element).unwrap();
    (draws.mean().unwrap() - mean).abs().max((draws.std(1.0) - sd).abs()) / sd
}

/// There is no warning, and the mean and sd are within four standard errors of independent draws.
#[track_caller]
fn assert_right(trace: &Trace, element: &str, mean: f64, sd: f64) {
    let Origin::Independent { effective_size } = trace.run.origin else {
        panic!("{:?}", trace.run)
    };
    assert_eq!(trace.run.warnings, [], "{}", trace.run.method);
    let error = error(trace, element, mean, sd);
    assert!(error < 4.0 / effective_size.sqrt(), "{element}: {error} sd, {}", trace.run.method);
}

#[track_caller]
fn assert_close(found: f64, expected: f64, tolerance: f64) {
    assert!((found - expected).abs() <= tolerance, "{found}, not {expected}");
}
