//! Roots, integrals and minima.

use std::f64::consts::PI;

use approx::assert_relative_eq;
use flujo_math::{
    IntegralError, MinimiseError, RootError, find_root, find_root_near, integrate, minimise,
};
use proptest::prelude::*;

use crate::{seeded, ulps};

const INFINITY: f64 = f64::INFINITY;
const LINE: (f64, f64) = (-INFINITY, INFINITY);

proptest! {
    #![proptest_config(seeded(500))]

    #[test]
    fn a_root_of_any_magnitude_is_found_in_bounded_time(ln_size in -700.0..700.0, negative: bool) {
        let root = f64::exp(ln_size) * if negative { -1.0 } else { 1.0 };
        let shapes: [fn(f64) -> f64; 4] = [|d| d, f64::cbrt, f64::signum, |d| d.exp_m1()];
        for shape in shapes {
            let mut count = 0;
            let found = find_root(|x| { count += 1; shape(x - root) }, -INFINITY, INFINITY)?;
            prop_assert!(ulps(found, root, 0.0) <= 2.0 && count <= 330, "{found:e} after {count}");
            let found = find_root_near(|x| shape(x - root), 1.0, 0.5, LINE)?;
            prop_assert!(ulps(found, root, 0.0) <= 2.0);
        }
    }

    #[test]
    fn gamma_and_beta_integrals_are_right(ln_a in -6.0..3.0, ln_b in -6.0..3.0, ln_unit in -100.0..100.0) {
        let [a, b, unit] = [ln_a, ln_b, ln_unit].map(f64::exp);
        let gamma = |x: f64| ((a - 1.0) * (x / unit).ln() - x / unit).exp() / unit;
        let found = integrate(gamma, &[0.0, unit, INFINITY], 1e-11)?;
        prop_assert!((found / libm::tgamma(a) - 1.0).abs() < 1e-10, "{found}");
        let found = integrate(|x| x.powf(a - 1.0) * (1.0 - x).powf(b - 1.0), &[0.0, 1.0], 1e-11)?;
        let expected = libm::tgamma(a) * libm::tgamma(b) / libm::tgamma(a + b);
        prop_assert!((found / expected - 1.0).abs() < 1e-10, "{found}, not {expected}");
    }
}

#[test]
fn a_smooth_root_takes_few_evaluations() {
    let mut count = 0;
    let cubic = |x: f64| {
        count += 1;
        x * x * x - 2.0
    };
    assert!(ulps(find_root(cubic, 0.0, 4.0).unwrap(), 2f64.cbrt(), 0.0) <= 2.0);
    assert!(count <= 14, "{count}");
}

#[test]
fn a_missing_root_is_an_error() {
    assert!(matches!(find_root(|x| x * x + 1.0, -1.0, 1.0), Err(RootError::NotBracketed { .. })));
    assert!(matches!(find_root(f64::ln, -1.0, 2.0), Err(RootError::NotANumber { .. })));
    assert!(matches!(find_root(|x| x, f64::NAN, 2.0), Err(RootError::NotANumber { .. })));
    assert!(matches!(find_root_near(|_| 1.0, 0.0, 1.0, LINE), Err(RootError::NotBracketed { .. })));
    assert!(find_root_near(|x| x + 1.0, 3.0, 1.0, (0.0, 5.0)).is_err());
}

#[test]
fn integrals_with_closed_forms_are_right() {
    type Integrand = fn(f64) -> f64;
    let cases: [(Integrand, &[f64], f64); 9] = [
        (|x| (-x * x).exp(), &[-INFINITY, INFINITY], PI.sqrt()),
        (|x| x * x * (-x).exp(), &[0.0, INFINITY], 2.0),
        (|x| 1.0 / (1.0 + x * x), &[-INFINITY, 0.0], PI / 2.0),
        (|x| x.powf(-1.01), &[1.0, INFINITY], 100.0),
        (f64::ln, &[0.0, 1.0], -1.0),
        (|x| (x - 0.3).abs(), &[0.0, 1.0], 0.29),
        (|x| x.sin().powi(2), &[0.0, 50.0 * PI], 25.0 * PI),
        (|x| (-(x - 1e4).powi(2)).exp(), &[-INFINITY, 9998.0, 10002.0, INFINITY], PI.sqrt()),
        (f64::exp, &[2.0, 2.0], 0.0),
    ];
    for (integrand, points, expected) in cases {
        let found = integrate(integrand, points, 1e-12).unwrap();
        assert_relative_eq!(found, expected, max_relative = 1e-11);
    }
}

#[test]
fn an_integral_that_cannot_be_had_is_an_error() {
    let error = |integrand: fn(f64) -> f64, points: &[f64]| {
        integrate(integrand, points, 1e-10).unwrap_err()
    };
    assert_eq!(
        error(|x| -1.0 / x, &[0.0, 1.0]),
        IntegralError::Diverges { point: 0.0, sign: -1.0 }
    );
    assert!(matches!(
        error(|x| x / (1.0 + x * x), &[0.0, INFINITY]),
        IntegralError::Diverges { .. }
    ));
    assert!(matches!(error(f64::sqrt, &[-1.0, 1.0]), IntegralError::NotFinite { .. }));
    assert!(matches!(error(|x| (1e9 * x).sin(), &[0.0, 1.0]), IntegralError::Inaccurate { .. }));
    for points in [&[1.0][..], &[1.0, 0.0], &[0.0, f64::NAN]] {
        assert_eq!(error(|x| x, points), IntegralError::BadPoints);
    }
}

#[test]
fn a_curved_valley_is_followed_at_any_scale() {
    for scale in [1.0, 1e12] {
        let rosenbrock = |x: &[f64], gradient: &mut [f64]| {
            let (off, short) = (x[1] - x[0] * x[0], 1.0 - x[0]);
            gradient[0] = scale * (-400.0 * x[0] * off - 2.0 * short);
            gradient[1] = scale * 200.0 * off;
            scale * (100.0 * off * off + short * short + 1.0)
        };
        let minimum = minimise(rosenbrock, &[-1.2, 1.0], 1e-6).unwrap();
        assert!(minimum.point.iter().all(|x| (x - 1.0).abs() < 1e-5), "{minimum:?}");
    }
}

#[test]
fn the_search_draws_back_from_nan() {
    let barrier = |x: &[f64], gradient: &mut [f64]| {
        gradient[0] = 1e3 - 1.0 / x[0];
        1e3 * x[0] - x[0].ln()
    };
    assert_relative_eq!(
        minimise(barrier, &[0.5], 1e-5).unwrap().point[0],
        1e-3,
        max_relative = 1e-6
    );
    assert_eq!(minimise(barrier, &[-1.0], 1e-5), Err(MinimiseError::BadStart));
}

#[test]
fn a_failed_search_is_an_error() {
    type Curve = fn(f64) -> (f64, f64);
    let curves: [Curve; 3] =
        [|x| (x, 1.0), |x| (x * x, -x), |x| ((x - 0.1).abs(), (x - 0.1).signum())];
    for curve in curves {
        let function = |x: &[f64], gradient: &mut [f64]| {
            gradient[0] = curve(x[0]).1;
            curve(x[0]).0
        };
        assert!(matches!(minimise(function, &[3.0], 1e-7), Err(MinimiseError::NotConverged(_))));
    }
}
