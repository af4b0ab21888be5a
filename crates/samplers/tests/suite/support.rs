//! Targets and checks that several tests share.

use flujo_core::{FnTarget, Target, Trace, statistic};
use flujo_diagnostics::{ess_bulk, mcse_mean, mcse_quantile, mcse_sd};
use flujo_samplers::Nuts;
use ndarray::ArrayView2;

pub(crate) fn nuts() -> Nuts {
    Nuts::default().seed(1)
}

/// A target of one number, from its log density and derivative.
pub(crate) fn scalar(function: impl Fn(f64) -> (f64, f64) + Sync) -> impl Target {
    FnTarget::new(1, move |x, gradient| {
        let log_density;
        (log_density, gradient[0]) = function(x[0]);
        log_density
    })
}

/// Standard normals, each with this correlation to the one before.
pub(crate) fn autoregression(dimension: usize, correlation: f64) -> impl Target {
    let precision = 1.0 / (1.0 - correlation * correlation);
    FnTarget::new(dimension, move |x, gradient| {
        let mut squares = x[0] * x[0];
        gradient[0] = -x[0];
        for at in 1..dimension {
            let innovation = x[at] - correlation * x[at - 1];
            squares += innovation * innovation * precision;
            gradient[at] = -innovation * precision;
            gradient[at - 1] += correlation * innovation * precision;
        }
        -0.5 * squares
    })
}

/// The draws of one element of `x`.
pub(crate) fn element(trace: &Trace, index: usize) -> ArrayView2<'_, f64> {
    trace.get("x").unwrap().flat().index_axis_move(ndarray::Axis(2), index)
}

pub(crate) fn mean_steps(trace: &Trace) -> f64 {
    trace.statistic(statistic::STEPS).unwrap().mean().unwrap()
}

#[track_caller]
fn assert_within(found: f64, expected: f64, error: f64) {
    assert!((found - expected).abs() <= 4.0 * error, "{found} ± {error} is not {expected}");
}

#[track_caller]
pub(crate) fn assert_mean(draws: ArrayView2<'_, f64>, mean: f64) {
    // Poor mixing would widen the tolerance until anything passed.
    assert!(ess_bulk(draws).unwrap() > 200.0, "ESS {}", ess_bulk(draws).unwrap());
    assert_within(draws.mean().unwrap(), mean, mcse_mean(draws).unwrap());
}

#[track_caller]
pub(crate) fn assert_moments(draws: ArrayView2<'_, f64>, mean: f64, sd: f64) {
    assert_mean(draws, mean);
    assert_within(draws.std(1.0), sd, mcse_sd(draws).unwrap());
}

/// Checks the median and the 5% tails against a quantile function.
#[track_caller]
pub(crate) fn assert_quantiles(draws: ArrayView2<'_, f64>, quantile: impl Fn(f64) -> f64) {
    let mut sorted: Vec<f64> = draws.iter().copied().collect();
    sorted.sort_by(f64::total_cmp);
    for probability in [0.05, 0.5, 0.95] {
        let found = sorted[(probability * sorted.len() as f64) as usize];
        assert_within(found, quantile(probability), mcse_quantile(draws, probability).unwrap());
    }
}

pub(crate) fn on_threads<T: Send>(threads: usize, job: impl FnOnce() -> T + Send) -> T {
    rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(job)
}
