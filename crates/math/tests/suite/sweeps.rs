//! Dense comparisons with other libraries, and identities at random parameters.

use std::f64::consts::FRAC_1_SQRT_2;

use flujo_math::{Function, Real};
use proptest::prelude::*;

use crate::{accuracy, assert_none, every_form, seeded, ulps};

/// Points that fill an interval evenly, in no order.
fn even(lower: f64, upper: f64) -> impl Iterator<Item = f64> {
    (1..=20_000).map(move |i| lower + (upper - lower) * (f64::from(i) * FRAC_1_SQRT_2).fract())
}

fn magnitudes() -> impl Iterator<Item = f64> {
    even(-744.0, 709.7).map(f64::exp)
}

/// The peer may itself be off by an ulp.
#[track_caller]
fn compare(function: Function, points: Vec<Vec<f64>>, peer: impl Fn(&[f64]) -> f64) {
    let (allowed, floor) = accuracy(function);
    let mut failures = Vec::new();
    for (form, values) in every_form(function, &points) {
        for (point, found) in points.iter().zip(values) {
            let error = ulps(found, peer(point), floor);
            if error > allowed + 1.0 {
                failures.push(format!("{form} {function:?}{point:?}: {found:e} ({error:.1} ulps)"));
            }
        }
    }
    assert_none(&failures);
}

#[test]
fn functions_of_one_argument_match_std_and_libm() {
    type Peer = fn(f64) -> f64;
    let peers: [(Function, Peer); 11] = [
        (Function::Exp, f64::exp),
        (Function::ExpM1, f64::exp_m1),
        (Function::Ln, f64::ln),
        (Function::Ln1p, f64::ln_1p),
        (Function::Sin, f64::sin),
        (Function::Cos, f64::cos),
        (Function::Tanh, f64::tanh),
        (Function::Floor, f64::floor),
        (Function::Sigmoid, |x| if x < -40.0 { x.exp() } else { 1.0 / (1.0 + (-x).exp()) }),
        (Function::Softplus, |x| if x > 40.0 { x } else { x.exp().ln_1p() }),
        (Function::LnGamma, |x| if x < 0.0 { f64::NAN } else { libm::lgamma(x) }),
    ];
    for (function, peer) in peers {
        let points =
            even(-5.0, 5.0).chain(even(-750.0, 750.0)).chain(magnitudes().flat_map(|x| [x, -x]));
        compare(function, points.map(|x| vec![x]).collect(), |x| peer(x[0]));
    }
}

#[test]
fn powers_match_std() {
    let bases = even(0.0, 3.0).chain(magnitudes()).chain(even(-2.0, 2.0));
    let exponents = [-900.3, -17.0, -2.5, -0.3, 0.0, 0.01, 0.5, 1.0, 2.0, 3.7, 11.0, 60.5, 1e5];
    let points = bases.zip(exponents.into_iter().cycle()).map(|(x, y)| vec![x, y]);
    compare(Function::Pow, points.collect(), |x| x[0].powf(x[1]));
}

#[test]
fn the_normal_cdf_matches_libm() {
    let ln_cdf = |x: &[f64]| {
        let tail = 0.5 * libm::erfc(x[0].abs() * FRAC_1_SQRT_2);
        if x[0] < 0.0 { tail.ln() } else { (-tail).ln_1p() }
    };
    compare(Function::LnNormalCdf, even(-37.0, 15.0).map(|x| vec![x]).collect(), ln_cdf);
}

fn magnitude(least: f64, most: f64) -> impl Strategy<Value = f64> {
    (least.ln()..most.ln()).prop_map(f64::exp)
}

proptest! {
    #![proptest_config(seeded(5000))]

    #[test]
    fn the_gamma_family_matches_statrs(a in magnitude(0.01, 200.0), b in magnitude(0.01, 200.0), x in 0.001..0.999_f64) {
        use statrs::function::{beta, gamma};
        prop_assert!((a.digamma() - gamma::digamma(a)).abs() < 1e-12);
        prop_assert!((a.ln_beta(b) - beta::ln_beta(a, b)).abs() < 1e-11);
        prop_assert!((b.ln_gamma_lower(a).exp() - gamma::gamma_lr(a, b)).abs() < 1e-11);
        prop_assert!((x.ln_beta_lower(1.0 - x, a, b).exp() - beta::beta_reg(a, b, x)).abs() < 1e-11);
    }

    /// Q(a + 1, x) = Q(a, x) + xᵃ e⁻ˣ / Γ(a + 1).
    #[test]
    fn the_incomplete_gamma_function_follows_its_recurrence(a in magnitude(0.01, 1e14), z in -12.0..12.0_f64) {
        let a = (a + 1.0) - 1.0;
        let x = a * (z / (a + 1.0).sqrt()).exp();
        let t = (x - a) / a;
        let bend = if t < -0.5 { (x / a).ln() - t } else { t.ln_1p_minus() };
        let term = a * bend - 0.5 * (std::f64::consts::TAU * a).ln() - a.stirling_remainder();
        prop_assert!(ulps(x.ln_gamma_upper(a).ln_add_exp(term), x.ln_gamma_upper(a + 1.0), 1.0) < 500.0);
        prop_assert!(ulps(x.ln_gamma_lower(a + 1.0).ln_add_exp(term), x.ln_gamma_lower(a), 1.0) < 500.0);
    }

    /// Iₓ(a, b) = x Iₓ(a − 1, b) + (1 − x) Iₓ(a, b − 1).
    #[test]
    fn the_incomplete_beta_function_follows_its_recurrence(a in magnitude(1e-6, 1e14), b in magnitude(1e-6, 1e14), z in -8.0..8.0_f64) {
        let (a, b) = (a + 1.0, b + 1.0);
        let logit = (a / b).ln() + z * (1.0 / a + 1.0 / b).sqrt();
        let (x, y) = (logit.sigmoid(), (-logit).sigmoid());
        let mixed = (x.ln() + x.ln_beta_lower(y, a - 1.0, b)).ln_add_exp(y.ln() + x.ln_beta_lower(y, a, b - 1.0));
        prop_assert!(ulps(mixed, x.ln_beta_lower(y, a, b), 1.0) < 500.0);
    }
}
