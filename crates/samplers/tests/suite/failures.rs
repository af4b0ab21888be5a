//! Bad settings and bad posteriors end promptly, and say so.

use flujo_core::{Data, FnTarget, SampleError, Sampler, Target};
use flujo_samplers::Nuts;

use crate::support::*;

#[test]
fn absurd_settings_are_named() {
    let cases = [
        ("chains", nuts().chains(0)),
        ("chains", nuts().chains(usize::MAX)),
        ("draws", nuts().draws(0)),
        ("warmup", nuts().warmup(usize::MAX)),
        ("max_depth", nuts().max_depth(0)),
        ("max_depth", nuts().max_depth(64)),
        ("target_accept", nuts().target_accept(0.0)),
        ("target_accept", nuts().target_accept(1.0)),
        ("target_accept", nuts().target_accept(f64::NAN)),
    ];
    for (name, nuts) in cases {
        let error = nuts.sample(&autoregression(2, 0.0)).unwrap_err();
        assert!(
            matches!(error, SampleError::Setting { setting, .. } if setting == name),
            "{error}"
        );
    }
    for draws in [1 << 40, usize::MAX] {
        let outcome = nuts().draws(draws).sample(&autoregression(2, 0.0));
        assert!(matches!(outcome, Err(SampleError::Memory { .. })));
    }
}

#[test]
fn a_target_without_parameters_is_an_error() {
    let error = nuts().sample(&FnTarget::new(0, |_, _| 0.0)).unwrap_err();
    assert!(error.to_string().contains("no parameter"));
}

#[track_caller]
fn assert_improper(nuts: Nuts, target: &dyn Target) {
    let message = match nuts.draws(50).sample(target) {
        Ok(trace) => trace.run.warning_text(),
        Err(error) => error.to_string(),
    };
    assert!(message.contains("improper") && message.contains("`x["), "{message:?}");
}

#[test]
fn separated_outcomes_under_a_flat_prior_are_called_improper() {
    // x = (−2, −1, 1, 2) and y = (0, 0, 1, 1), whose terms are equal in pairs.
    let target = scalar(|b| {
        let log_sigmoid = |t: f64| t.min(0.0) - (-t.abs()).exp().ln_1p();
        let slope = 2.0 / (1.0 + b.exp()) + 4.0 / (1.0 + (2.0 * b).exp());
        (2.0 * (log_sigmoid(b) + log_sigmoid(2.0 * b)), slope)
    });
    assert_improper(nuts().warmup(3000), &target);
    assert_improper(nuts().chains(1), &target);
}

#[test]
fn flat_rising_and_unidentified_posteriors_are_called_improper() {
    let ridge = FnTarget::new(2, |x, gradient| {
        gradient.fill(-x[0] - x[1]);
        -0.5 * (x[0] + x[1]).powi(2)
    });
    for nuts in [nuts(), nuts().chains(1).warmup(200)] {
        assert_improper(nuts.clone(), &scalar(|_| (0.0, 0.0)));
        assert_improper(nuts.clone(), &scalar(|x| (x, 1.0)));
        assert_improper(nuts.clone(), &scalar(|x| (x * x, 2.0 * x)));
        assert_improper(nuts, &ridge);
    }
}

#[test]
fn nan_is_a_rejection_and_is_reported() {
    let cut = |x: f64, value: f64| if x < 0.0 { f64::NAN } else { value };
    let in_density = scalar(|x| (cut(x, -0.5 * x * x), -x));
    let in_gradient = scalar(|x| (-0.5 * x * x, cut(x, -x)));
    for target in [&in_density as &dyn Target, &in_gradient] {
        let trace = nuts().draws(4000).sample(target).unwrap();
        let mean = f64::sqrt(2.0 / std::f64::consts::PI);
        assert_moments(element(&trace, 0), mean, (1.0 - mean * mean).sqrt());
        assert!(trace.run.undefined >= trace.divergences() as u64 && trace.divergences() > 0);
        assert!(trace.run.warnings[0].to_string().contains("NaN"));
    }
}

#[test]
fn a_density_that_is_finite_at_one_point_does_not_hang() {
    let target = scalar(|x| (if x == 1.0 { 0.0 } else { f64::NEG_INFINITY }, 0.0));
    let trace = nuts().draws(50).start(Data::new().with("x", 1.0)).sample(&target).unwrap();
    assert!(element(&trace, 0).iter().all(|&x| x == 1.0));
    assert!(trace.divergences() > 0 || !trace.run.warnings.is_empty());
}
