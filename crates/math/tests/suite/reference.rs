//! Values and derivatives against the table from `scripts/math_reference.py`.

use approx::assert_relative_eq;
use flujo_math::{Dual, Function, Real, normal_quantile, normal_quantile_from_ln};

use crate::{accuracy, assert_none, every_form, ulps};

struct Row {
    point: Vec<f64>,
    value: f64,
    partials: Vec<f64>,
}

fn rows(function: Function) -> Vec<Row> {
    let (name, arity) = (format!("{function:?} "), function.arity());
    let row = |line: &str| {
        let numbers: Vec<f64> = line.split(' ').map(|word| word.parse().unwrap()).collect();
        let (point, partials) = (numbers[..arity].to_vec(), numbers[arity + 1..].to_vec());
        Row { point, value: numbers[arity], partials }
    };
    include_str!("reference.txt")
        .lines()
        .filter_map(|line| line.strip_prefix(&name))
        .map(row)
        .collect()
}

#[test]
fn the_table_has_every_function_beyond_arithmetic() {
    for &function in Function::ALL.iter().filter(|f| **f >= Function::Exp && !f.is_derivative()) {
        assert!(rows(function).len() >= 30, "{function:?}");
    }
}

#[test]
fn values_match() {
    let mut failures = Vec::new();
    for &function in Function::ALL {
        let rows = rows(function);
        let points: Vec<_> = rows.iter().map(|row| row.point.clone()).collect();
        let (allowed, floor) = accuracy(function);
        for (form, values) in every_form(function, &points) {
            for (Row { point, value, .. }, found) in rows.iter().zip(values) {
                // A log probability near 0 is minus the other tail, whose logarithm is what is held.
                let is_probability = function >= Function::LnNormalCdf && function.range().1 == 0.0;
                let slack = if is_probability { (-value.abs().ln() / 100.0).max(1.0) } else { 1.0 };
                let error = ulps(found, *value, floor);
                if error > allowed * slack.min(8.0) {
                    failures.push(format!(
                        "{form} {function:?}{point:?}: {found:e}, not {value:e} ({error:.0})"
                    ));
                }
            }
        }
    }
    failures.sort_by_key(|failure| !failure.starts_with("scalar"));
    assert_none(&failures);
}

#[test]
fn derivatives_match() {
    let mut failures = Vec::new();
    for &function in Function::ALL {
        for Row { point, partials, .. } in rows(function) {
            for (index, &expected) in partials.iter().enumerate() {
                let mut duals: Vec<Dual> = point.iter().map(|&x| x.into()).collect();
                duals[index].derivative = 1.0;
                let found = Dual::apply(function, &duals).derivative;
                let floor = match (function, index) {
                    // It crosses zero near k = ½, with a slope of 1/a.
                    (Function::LnGammaRatio, 1) => 1e-6 / point[0].max(1.0),
                    _ => 0.0,
                };
                if ulps(found, expected, floor) * f64::EPSILON > 1e-9 {
                    failures.push(format!(
                        "{function:?}{point:?} in {index}: {found:e}, not {expected:e}"
                    ));
                }
            }
        }
    }
    assert_none(&failures);
}

#[test]
fn derivatives_of_arithmetic_match_finite_differences() {
    for &function in Function::ALL.iter().filter(|&&function| function < Function::Exp) {
        for point in [[1.3, 2.7, -0.4], [2.7, -1.3, 0.6]] {
            for index in 0..function.arity() {
                let at = |step: f64| {
                    let mut moved = point;
                    moved[index] += step;
                    function.scalar(&moved)
                };
                let found = function.partial(index, &point[..function.arity()], at(0.0));
                assert_relative_eq!(found, (at(1e-6) - at(-1e-6)) / 2e-6, epsilon = 1e-8);
            }
        }
    }
}

#[test]
fn a_negative_binomial_keeps_its_gradient_as_it_becomes_a_poisson() {
    let ln_mass = |ln_alpha: Dual| {
        let (alpha, mean, count) = (ln_alpha.exp(), Dual::from(6.5), 4.0);
        let share = mean / alpha;
        alpha.ln_gamma_ratio(count) - alpha * share.ln_1p_minus() - share.ln_1p() * count
            + (mean.ln() * count - mean - 24f64.ln())
    };
    for (alpha, value, slope) in [
        (1e6, -2.19084399775562, -1.12497191694e-6),
        (1e12, -2.19084512274045, -1.125e-12),
        (1e18, -2.19084512274158, -1.125e-18),
    ] {
        let found = ln_mass(Dual::variable(f64::ln(alpha)));
        assert_relative_eq!(found.value, value, max_relative = 1e-14);
        assert_relative_eq!(found.derivative, slope, max_relative = 1e-9, epsilon = 0.0);
    }
}

#[test]
fn the_normal_quantile_inverts_the_tabulated_cdf() {
    for Row { point, value, .. } in rows(Function::LnNormalCdf) {
        if value.is_normal() {
            let found = normal_quantile_from_ln(value);
            assert!(ulps(found, point[0], 1.0) <= 4.0, "{found}, not {point:?}");
        }
    }
    for (p, z) in [
        (5e-324, -38.467405617144344),
        (1e-100, -21.273453560965326),
        (0.025, -1.9599639845400543),
        (0.5, 0.0),
        (0.75, 0.6744897501960817),
        (0.0, f64::NEG_INFINITY),
        (1.0, f64::INFINITY),
        (-0.1, f64::NAN),
        (1.1, f64::NAN),
        (f64::NAN, f64::NAN),
    ] {
        assert!(ulps(normal_quantile(p), z, 0.0) <= 4.0, "{p}: {}", normal_quantile(p));
        assert!(ulps(normal_quantile_from_ln(p.ln()), z, 1.0) <= 4.0, "{p}");
    }
}
