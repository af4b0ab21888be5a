//! Known moments and quantiles, within four Monte Carlo standard errors.

use flujo_core::{FnTarget, Sampler};
use flujo_samplers::MetricKind;
use statrs::distribution::{Continuous, ContinuousCDF, Normal, StudentsT};

use crate::support::*;

fn normal_quantile(probability: f64) -> f64 {
    Normal::standard().inverse_cdf(probability)
}

#[test]
fn a_correlated_normal_in_a_hundred_dimensions() {
    let trace = nuts().sample(&autoregression(100, 0.9)).unwrap();
    for index in 0..100 {
        assert_moments(element(&trace, index), 0.0, 1.0);
        assert_quantiles(element(&trace, index), normal_quantile);
    }
    for lag in [1, 5, 50] {
        let products = &element(&trace, 20) * &element(&trace, 20 + lag);
        assert_mean(products.view(), 0.9_f64.powi(lag as i32));
    }
    assert_eq!((trace.divergences(), trace.run.warnings.len()), (0, 0));
}

#[test]
fn every_metric_gives_the_same_posterior() {
    for kind in [MetricKind::Automatic, MetricKind::Diagonal, MetricKind::LowRank] {
        let trace = nuts().metric(kind).draws(5000).sample(&autoregression(6, 0.8)).unwrap();
        assert_eq!(trace.run.method.contains("diagonal"), kind == MetricKind::Diagonal);
        for index in 0..6 {
            assert_moments(element(&trace, index), 0.0, 1.0);
            assert_quantiles(element(&trace, index), normal_quantile);
        }
    }
}

#[test]
fn a_student_t() {
    let (nu, location, scale) = (5.0, 3.0, 2.0);
    let target = scalar(|x| {
        let z = (x - location) / scale;
        (-0.5 * (nu + 1.0) * (z * z / nu).ln_1p(), -(nu + 1.0) * z / (nu + z * z) / scale)
    });
    let trace = nuts().draws(20_000).sample(&target).unwrap();
    assert_moments(element(&trace, 0), location, scale * f64::sqrt(nu / (nu - 2.0)));
    let exact = StudentsT::new(location, scale, nu).unwrap();
    assert_quantiles(element(&trace, 0), |probability| exact.inverse_cdf(probability));
}

#[test]
fn a_cauchy() {
    let target = scalar(|x| (-(x * x).ln_1p(), -2.0 * x / (1.0 + x * x)));
    let trace = nuts().draws(10_000).sample(&target).unwrap();
    assert_quantiles(element(&trace, 0), |p| (std::f64::consts::PI * (p - 0.5)).tan());
}

#[test]
fn eight_schools_not_centred() {
    let effects = [28.0, 8.0, -3.0, 7.0, -1.0, 1.0, 18.0, 12.0];
    let errors: [f64; 8] = [15.0, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0];
    // mu ~ N(0, 5), tau ~ HalfCauchy(5) as its logarithm, and a standard normal for each school.
    let target = FnTarget::new(10, |x, gradient| {
        let (mu, tau) = (x[0], x[1].exp());
        let mut log_density = x[1] - mu * mu / 50.0 - (tau * tau / 25.0).ln_1p();
        (gradient[0], gradient[1]) = (-mu / 25.0, 1.0 - 2.0 * tau * tau / (25.0 + tau * tau));
        for (school, z) in x[2..].iter().enumerate() {
            let residual = effects[school] - mu - tau * z;
            let pull = residual / errors[school].powi(2);
            log_density -= 0.5 * (residual * pull + z * z);
            gradient[0] += pull;
            gradient[1] += pull * tau * z;
            gradient[2 + school] = pull * tau - z;
        }
        log_density
    });
    // The exact values are by quadrature.
    let trace = nuts().draws(25_000).sample(&target).unwrap();
    assert_moments(element(&trace, 0), 4.3968, 3.3177);
    assert_moments(element(&trace, 1).exp().view(), 3.5977, 3.2200);
    assert_mean(element(&trace, 1).mapv(|log| f64::from(log < 0.0)).view(), 0.1999);
    assert!(trace.divergences() < 200, "{}", trace.divergences());
}

#[test]
fn a_banana() {
    // x ~ N(0, 1) and y ~ N((x² − 1) / 2, 1), so that Var y = 3/2.
    let bend = |x: f64| 0.5 * (x * x - 1.0);
    let target = FnTarget::new(2, |x, gradient| {
        let residual = x[1] - bend(x[0]);
        gradient.copy_from_slice(&[x[0] * (residual - 1.0), -residual]);
        -0.5 * (x[0] * x[0] + residual * residual)
    });
    let trace = nuts().draws(5000).sample(&target).unwrap();
    assert_moments(element(&trace, 0), 0.0, 1.0);
    assert_moments(element(&trace, 1), 0.0, 1.5_f64.sqrt());
    assert_quantiles(element(&trace, 0), normal_quantile);

    // The marginal of y by the trapezoid rule, inverted by bisection.
    let normal = Normal::standard();
    let nodes = || (-160..=160).map(|node| 0.05 * f64::from(node));
    let cdf = |y: f64| nodes().map(|x| 0.05 * normal.pdf(x) * normal.cdf(y - bend(x))).sum::<f64>();
    assert_quantiles(element(&trace, 1), |probability| {
        let halvings = (0..40).map(|halving| 8.0 * 0.5_f64.powi(halving));
        halvings.fold(0.0, |y, step| if cdf(y) < probability { y + step } else { y - step })
    });
}
