//! Zero, subnormal, huge, infinite and NaN arguments; lengths and aliasing.

use std::cell::Cell;
use std::f64::consts::LN_2;

use flujo_math::{Dual, Function, Real, simd};

use crate::{assert_none, cells, every_form, ulps};

const INFINITY: f64 = f64::INFINITY;
const NAN: f64 = f64::NAN;
const SIZES: [f64; 11] =
    [0.0, 5e-324, 1e-300, 1e-9, 0.3, 1.0, 3.0, 800.0, 1e17, f64::MAX, INFINITY];

/// Every combination of awkward arguments.
fn grid(function: Function) -> Vec<Vec<f64>> {
    let mut values = [SIZES.to_vec(), vec![NAN, -0.0, -1.0]].concat();
    if function.arity() < 3 {
        values.extend(SIZES.map(|size| -size));
    }
    let is_beta = function.arity() == 4;
    let mut points = vec![Vec::new()];
    for _ in 0..function.arity() - usize::from(is_beta) {
        points = points
            .iter()
            .flat_map(|point| values.iter().map(move |&x| [point, &[x][..]].concat()))
            .collect();
    }
    if is_beta {
        points.iter_mut().for_each(|point| point.insert(1, 1.0 - point[0]));
    }
    points
}

#[test]
fn limits_are_right() {
    use Function::*;
    let cases: &[(Function, &[f64], f64)] = &[
        (Exp, &[-INFINITY], 0.0),
        (Exp, &[INFINITY], INFINITY),
        (Exp, &[-745.0], 5e-324),
        (ExpM1, &[-INFINITY], -1.0),
        (ExpM1, &[5e-324], 5e-324),
        (Ln, &[0.0], -INFINITY),
        (Ln, &[-1.0], NAN),
        (Ln1p, &[-1.0], -INFINITY),
        (Ln1p, &[INFINITY], INFINITY),
        (Ln1pMinus, &[-1.0], -INFINITY),
        (Ln1pMinus, &[INFINITY], -INFINITY),
        (Ln1pMinus, &[-2.0], NAN),
        (Pow, &[0.0, 0.0], 1.0),
        (Pow, &[0.0, 1.5], 0.0),
        (Pow, &[-2.0, 3.0], -8.0),
        (Tanh, &[-INFINITY], -1.0),
        (Sigmoid, &[INFINITY], 1.0),
        (Sigmoid, &[-INFINITY], 0.0),
        (Softplus, &[INFINITY], INFINITY),
        (Softplus, &[-INFINITY], 0.0),
        (Ln1mExp, &[0.0], -INFINITY),
        (Ln1mExp, &[-INFINITY], 0.0),
        (Ln1mExp, &[1.0], NAN),
        (LnAddExp, &[-INFINITY, -INFINITY], -INFINITY),
        (LnAddExp, &[INFINITY, INFINITY], INFINITY),
        (LnAddExp, &[-INFINITY, 2.0], 2.0),
        (LnGamma, &[0.0], INFINITY),
        (LnGamma, &[INFINITY], INFINITY),
        (Digamma, &[0.0], -INFINITY),
        (Digamma, &[INFINITY], INFINITY),
        (StirlingRemainder, &[0.0], INFINITY),
        (StirlingRemainder, &[INFINITY], 0.0),
        (LnGammaRatio, &[3.7, 0.0], 0.0),
        (LnGammaRatio, &[INFINITY, 4.0], 0.0),
        (LnGammaRatioInA, &[3.7, 0.0], 0.0),
        (LnBeta, &[0.0, 2.0], INFINITY),
        (LnBeta, &[2.0, INFINITY], -INFINITY),
        (LnNormalCdf, &[-INFINITY], -INFINITY),
        (LnNormalCdf, &[0.0], -LN_2),
        (LnNormalCdf, &[INFINITY], 0.0),
        (LnNormalCdfScaled, &[-INFINITY], -INFINITY),
        (LnBesselI0Scaled, &[0.0], 0.0),
        (LnBesselI0Scaled, &[INFINITY], -INFINITY),
        (LnBesselI0ScaledSlope, &[0.0], -1.0),
        (LnGammaLower, &[0.0, 2.0], -INFINITY),
        (LnGammaLower, &[INFINITY, 2.0], 0.0),
        (LnGammaLower, &[1.0, 0.0], NAN),
        (LnGammaUpper, &[0.0, 2.0], 0.0),
        (LnGammaUpper, &[-1.0, 2.0], 0.0),
        (LnGammaUpper, &[INFINITY, 2.0], -INFINITY),
        (LnGammaUpperInX, &[0.0, 1.0], -1.0),
        (LnGammaUpperInA, &[0.0, 0.5], 0.0),
        (LnBetaLower, &[0.0, 1.0, 2.0, 3.0], -INFINITY),
        (LnBetaLower, &[1.0, 0.0, 2.0, 3.0], 0.0),
        (LnBetaLowerInX, &[1.0, 0.0, 7.0, 1.0], 7.0),
        (TimesOrZero, &[0.0, NAN], 0.0),
        (TimesOrZero, &[INFINITY, 0.0], 0.0),
        (Select, &[0.0, NAN, 2.0], 2.0),
    ];
    for &(function, point, expected) in cases {
        for (form, values) in every_form(function, &[point.to_vec()]) {
            let is_right = if expected == 5e-324 {
                values[0] == expected
            } else {
                ulps(values[0], expected, 0.0) <= 2.0
            };
            assert!(is_right, "{form} {function:?}{point:?}: {values:?}");
        }
    }
}

#[test]
fn every_form_agrees_and_keeps_to_the_range() {
    let mut failures = Vec::new();
    for &function in Function::ALL {
        let (points, (lower, upper)) = (grid(function), function.range());
        let lower = if lower == f64::MIN_POSITIVE { 0.0 } else { lower };
        let forms = every_form(function, &points);
        for (form, values) in &forms {
            for ((point, &found), &scalar) in points.iter().zip(values).zip(&forms[0].1) {
                if ulps(found, scalar, 1.0) > 500.0 || found < lower || found > upper {
                    failures
                        .push(format!("{form} {function:?}{point:?}: {found:e} and {scalar:e}"));
                }
            }
        }
    }
    assert_none(&failures);
}

#[test]
fn nan_comes_from_nan_and_never_from_within_the_domain() {
    use Function::*;
    let mut failures = Vec::new();
    for &function in Function::ALL.iter().filter(|f| **f >= Exp && !f.is_derivative()) {
        for point in grid(function) {
            let value = function.scalar(&point);
            let is_inside = !matches!(function, Ln1mExp | LnUrnSeries)
                && point.iter().all(|x| *x > 0.0)
                && point.iter().sum::<f64>().is_finite();
            let has_nan = function != Pow && point.iter().any(|x| x.is_nan());
            if is_inside && value.is_nan() || has_nan && !value.is_nan() {
                failures.push(format!("{function:?}{point:?}: {value}"));
            }
            let is_moderate = point.iter().all(|x| (1e-100..1e100).contains(x));
            for index in (0..point.len()).filter(|_| is_inside && is_moderate) {
                if function.partial(index, &point, value).is_nan() {
                    failures.push(format!("{function:?}{point:?} in {index}"));
                }
            }
        }
    }
    assert_none(&failures);
}

#[test]
fn a_result_depends_neither_on_length_nor_on_neighbours_nor_on_aliasing() {
    for &function in Function::ALL {
        let grid = grid(function);
        for (_, level) in simd::levels() {
            let run = |points: &[&Vec<f64>], alias: Option<usize>| -> Vec<f64> {
                let columns: Vec<_> = (0..function.arity())
                    .map(|index| cells(points.iter().map(|point| point[index])))
                    .collect();
                let slices: Vec<&[Cell<f64>]> = columns.iter().map(Vec::as_slice).collect();
                let fresh = cells(points.iter().map(|_| 0.0));
                let output = alias.map_or(&fresh, |index| &columns[index]);
                function.vector(level, &slices, output);
                output.iter().map(Cell::get).collect()
            };
            let mut stream = grid.iter().cycle().step_by(37);
            for length in [0, 1, 7, 8, 9, 15, 16, 17, 256] {
                let points: Vec<_> = stream.by_ref().take(length).collect();
                for alias in (0..function.arity()).map(Some).chain([None]) {
                    for (&point, found) in points.iter().zip(run(&points, alias)) {
                        let alone = run(&[point], None)[0];
                        assert_eq!(ulps(found, alone, 0.0), 0.0, "{function:?}{point:?}");
                    }
                }
            }
        }
    }
}

#[test]
fn what_is_not_taken_leaves_no_nan_in_a_derivative() {
    let x = Dual::variable(-4.0);
    assert_eq!(x.greater_than(0.0).select(x.sqrt(), x * 3.0), Dual::new(-12.0, 3.0));
    let impossible = Dual::variable(-INFINITY);
    assert_eq!(impossible.ln_add_exp(impossible), impossible);
    assert_eq!(x.ln_add_exp(impossible), x);
    assert_eq!(Dual::from(0.0).x_ln_y(Dual::variable(0.0)), Dual::from(0.0));
    assert_eq!([0.0, 1.0, 2.0].map(|b| Dual::variable(0.0).pow(b).derivative), [0.0, 1.0, 0.0]);
}
