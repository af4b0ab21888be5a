//! Metropolis, slice, elliptical slice, HMC and compound samplers on models.

mod hard_cases;
mod posteriors;

use flujo::diagnostics::{ess_bulk, mcse_mean, mcse_sd};
use flujo::prelude::*;

/// Checks an element's mean and standard deviation to four Monte Carlo errors.
#[track_caller]
fn assert_moments(trace: &Trace, name: &str, mean: f64, sd: f64) {
    let (draws, method) = (trace.element(name).unwrap(), &trace.run.method);
    // Poor mixing would widen the tolerance until anything passed.
    assert!(ess_bulk(draws).unwrap() > 300.0, "{method}: ESS {}", ess_bulk(draws).unwrap());
    let pairs =
        [(draws.mean().unwrap(), mean, mcse_mean(draws)), (draws.std(1.0), sd, mcse_sd(draws))];
    for (found, expected, error) in pairs {
        let error = error.unwrap();
        assert!(
            (found - expected).abs() <= 4.0 * error,
            "{method}: {found} ± {error}, not {expected}"
        );
    }
}

/// Every method, for one parameter whose coordinate is about N(`$mean`, `$sd`), with `$settings`.
macro_rules! methods {
    ($mean:expr, $sd:expr, $($settings:tt)*) => {{
        let covariance = ndarray::array![[4.0 * $sd * $sd]];
        let methods: [Box<dyn Sampler>; 6] = [
            Box::new(Metropolis::random_walk(2.0 * $sd)$($settings)*),
            Box::new(AdaptiveMetropolis::default()$($settings)*),
            Box::new(Slice::default()$($settings)*),
            Box::new(EllipticalSlice::default().prior(&[$mean], &covariance)$($settings)*),
            Box::new(Hmc::new(0.3 * $sd, 5)$($settings)*),
            Box::new(Compound::default()$($settings)*),
        ];
        methods
    }};
}

use methods;
