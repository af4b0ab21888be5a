//! Long loops, which threads share, and large matrices, which are read in place.

use std::time::Duration;

use approx::assert_relative_eq;
use flujo_autodiff::{Expr, Gradient, Graph, Real};
use ndarray::Array2;
use rayon::ThreadPoolBuilder;

use crate::{evaluate, numbers};

/// Holds a function to `plain`, which adds a row's gradient and returns its value, and to itself bit
/// for bit on other numbers of threads.
#[track_caller]
fn check_rows(
    point: &[f64],
    rows: usize,
    function: impl for<'g> FnOnce(&'g Graph, Expr<'g>) -> Expr<'g>,
    plain: impl Fn(usize, &mut [f64]) -> f64,
) {
    let mut expected = vec![0.0; point.len() + 1];
    expected[point.len()] = (0..rows).map(|row| plain(row, &mut expected)).sum();
    let compiled = &mut Gradient::of(point.len(), function).unwrap();
    let elsewhere: Vec<_> = point.iter().map(|x| 0.5 * x).collect();
    let results = [1, 2, 3, 5].map(|threads| {
        let pool = ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        let (mut found, count) = (vec![0.0; point.len() + 1], point.len());
        let run = || {
            compiled.evaluate(&elsewhere, &mut found[..count]).unwrap();
            // This lets the other threads start, even on a busy machine.
            std::thread::sleep(Duration::from_millis(2));
            found[count] = compiled.evaluate(point, &mut found[..count]).unwrap();
            found.clone()
        };
        pool.install(|| std::iter::repeat_with(run).take(4).collect::<Vec<_>>())
    });
    let results = results.iter().flatten().collect::<Vec<_>>();
    assert!(results.iter().all(|found| *found == results[0]));
    for (found, expected) in results[0].iter().zip(expected) {
        assert_relative_eq!(*found, expected, max_relative = 1e-10, epsilon = 1e-9);
    }
}

/// b₀x₀ − b₁x₁ + b₂x₂ − …
fn alternating_sum<'g>(graph: &'g Graph, x: &Array2<f64>, b: Expr<'g>) -> Expr<'g> {
    x.columns().into_iter().enumerate().fold(0.0.into(), |sum, (at, column)| {
        let term = b.at(at) * graph.constant(column.to_vec());
        if at % 2 == 0 { sum + term } else { sum - term }
    })
}

fn sign(column: usize) -> f64 {
    [1.0, -1.0][column % 2]
}

#[test]
fn a_logistic_regression_on_a_matrix_or_on_columns() {
    for (rows, width) in [(301, 7), (40_003, 25), (90_001, 25), (131_075, 16), (420_005, 5)] {
        let x = Array2::from_shape_vec((rows, width), numbers(1, rows * width)).unwrap();
        let (y, b): (Vec<_>, _) =
            (numbers(2, rows).iter().map(|u| u.signum()).collect(), numbers(3, width + 1));
        let plain = |row: usize, gradient: &mut [f64]| {
            let signed = || (0..width).map(|at| sign(at) * x[[row, at]]).chain([1.0]);
            let t = y[row] * signed().zip(&b).map(|(x, b)| x * b).sum::<f64>();
            let slope = y[row] / (1.0 + (-t).exp());
            gradient.iter_mut().zip(signed()).for_each(|(sum, x)| *sum += slope * x);
            t.exp().ln_1p()
        };
        for is_matrix in [true, false] {
            check_rows(
                &b,
                rows,
                |graph, b| {
                    let signs = graph.constant((0..width).map(sign).collect::<Vec<_>>());
                    let sum = match is_matrix {
                        true => graph.constant(x.clone()).dot(signs * b.slice(..width)),
                        false => alternating_sum(graph, &x, b),
                    };
                    (graph.constant(y.clone()) * (b.at(width) + sum)).softplus()
                },
                plain,
            );
        }
    }
}

#[test]
fn a_linear_regression_on_large_columns() {
    let (rows, width) = (300_001, 7);
    let x = Array2::from_shape_vec((rows, width), numbers(1, rows * width)).unwrap();
    let (y, b) = (numbers(2, rows), numbers(3, width));
    check_rows(
        &b,
        rows,
        |graph, b| (graph.constant(y.clone()) - alternating_sum(graph, &x, b)).square(),
        |row, gradient| {
            let signed = || (0..width).map(|at| sign(at) * x[[row, at]]);
            let residual = y[row] - signed().zip(&b).map(|(x, b)| x * b).sum::<f64>();
            gradient.iter_mut().zip(signed()).for_each(|(sum, x)| *sum -= 2.0 * residual * x);
            residual * residual
        },
    );
}

/// The first factor is sorted into runs if it has few levels. The second never is.
#[test]
fn crossed_groups() {
    let rows = 120_007;
    let codes = |seed, levels: usize| -> Vec<_> {
        numbers(seed, rows).iter().map(|u| (u.abs() * levels as f64).floor()).collect()
    };
    for levels in [3000, 30_000] {
        let (first, second, x) = (codes(1, levels), codes(2, 11), numbers(3, rows));
        let p = numbers(4, levels + 11);
        check_rows(
            &p,
            rows,
            |graph, p| {
                let [first, second, x] = [&first, &second, &x].map(|it| graph.constant(it.clone()));
                (p.slice(..levels).take(first) + p.slice(levels..).take(second) * x).sin().exp()
            },
            |row, gradient| {
                let (a, b) = (first[row] as usize, levels + second[row] as usize);
                let t = p[a] + p[b] * x[row];
                gradient[a] += t.sin().exp() * t.cos();
                gradient[b] += t.sin().exp() * t.cos() * x[row];
                t.sin().exp()
            },
        );
    }
}

/// A basis at distinct points, as in a Hilbert-space process: its products run in loops of their
/// own, which write and read arrays of rows.
#[test]
fn a_basis_whose_values_are_looked_up() {
    let (points, width, rows) = (30_011, 80, 70_001);
    let basis = Array2::from_shape_vec((points, width), numbers(1, points * width)).unwrap();
    let at: Vec<_> = numbers(2, rows).iter().map(|u| (u.abs() * points as f64).floor()).collect();
    let (y, z) = (numbers(3, rows), numbers(4, width));
    check_rows(
        &z,
        rows,
        |graph, z| {
            let f = graph.constant(basis.clone()).dot(z).take(graph.constant(at.clone()));
            (f + graph.constant(y.clone())).sin()
        },
        |row, gradient| {
            let values = basis.row(at[row] as usize);
            let t = values.dot(&ndarray::aview1(&z)) + y[row];
            gradient.iter_mut().zip(values).for_each(|(sum, value)| *sum += t.cos() * value);
            t.sin()
        },
    );
}

/// The mean puts the uses of `x` in different loops, and the condition takes an extreme.
#[test]
fn a_long_column_in_several_loops_and_a_bound_on_every_row() {
    let rows = 150_001;
    let mut x = numbers(1, rows);
    x[rows - 3] = 4.0;
    fn function<'g>(x: Expr<'g>, p: Expr<'g>) -> Expr<'g> {
        let t = (p.at(0) * x).exp();
        t.less_than(p.at(1)).select((t.mean() * x).sin(), f64::NEG_INFINITY)
    }
    let mean = |f: fn(f64) -> f64| x.iter().map(|&x| f(x)).sum::<f64>() / rows as f64;
    let (m, slope) = (mean(|x| (0.5 * x).exp()), mean(|x| x * (0.5 * x).exp()));
    check_rows(
        &[0.5, 8.0],
        rows,
        |graph, p| function(graph.constant(x.clone()), p),
        |row, gradient| {
            gradient[0] += (m * x[row]).cos() * x[row] * slope;
            (m * x[row]).sin()
        },
    );
    let outside = evaluate(2, &[0.5, 7.0], |graph, p| function(graph.constant(x.clone()), p));
    assert_eq!(outside.0, f64::NEG_INFINITY);
}

#[test]
fn a_zero_in_a_column_stops_an_infinite_slope() {
    let mut x = Array2::from_shape_vec((400, 6), numbers(1, 2400)).unwrap().abs();
    x.row_mut(9).fill(0.0);
    let b: Vec<_> = (0..6).map(sign).collect();
    check_rows(
        &b,
        400,
        |graph, b| alternating_sum(graph, &x, b).sqrt(),
        |row, gradient| {
            let signed = || (0..6).map(|at| sign(at) * x[[row, at]]);
            let t: f64 = signed().zip(&b).map(|(x, b)| x * b).sum();
            let slope = 0.5 / t.sqrt();
            gradient.iter_mut().zip(signed()).for_each(|(sum, x)| *sum += x.times_or_zero(slope));
            t.sqrt()
        },
    );
}

#[test]
fn many_rows_with_repeats_that_lie_side_by_side() {
    let x: Vec<_> = numbers(1, 20_000).into_iter().flat_map(|x| [x; 5]).collect();
    check_rows(
        &[0.7],
        x.len(),
        |graph, p| (p.at(0) * graph.constant(x.clone())).sin(),
        |row, gradient| {
            gradient[0] += (0.7 * x[row]).cos() * x[row];
            (0.7 * x[row]).sin()
        },
    );
}

/// Masked rows hold NaN or not, and weights are zero in places. Either may leave a branch undefined.
#[test]
fn masked_and_weighted_rows_whose_other_branch_is_undefined() {
    let (rows, width) = (350_003, 6);
    let (b, weights): (_, Vec<_>) =
        (numbers(2, width + 1), numbers(3, rows).iter().map(|u| u.max(0.0)).collect());
    let mask: Vec<_> = (0..rows).map(|row| f64::from(row % 97 != 3 && row + 1 < rows)).collect();
    for (is_matrix, hidden) in [(true, 0.5), (false, 0.5), (true, f64::NAN), (false, f64::NAN)] {
        let mut x = Array2::from_shape_vec((rows, width), numbers(1, rows * width)).unwrap();
        (0..rows).filter(|&row| mask[row] == 0.0).for_each(|row| x[[row, 2]] = hidden);
        check_rows(
            &b,
            rows,
            |graph, b| {
                let [first, mask, weights] = [x.column(0).to_vec(), mask.clone(), weights.clone()]
                    .map(|it| graph.constant(it));
                let signs = graph.constant((0..width).map(sign).collect::<Vec<_>>());
                let sum = match is_matrix {
                    true => graph.constant(x.clone()).dot(signs * b.slice(..width)),
                    false => alternating_sum(graph, &x, b),
                };
                // The first column is used twice.
                let t = sum + b.at(width) * first;
                mask.select(weights * t.less_than(0.0).select(t.sin(), t * t.sqrt()), 0.0)
            },
            |row, gradient| {
                if mask[row] == 0.0 {
                    return 0.0;
                }
                let signed = || (0..width).map(|at| sign(at) * x[[row, at]]).chain([x[[row, 0]]]);
                let t: f64 = signed().zip(&b).map(|(x, b)| x * b).sum();
                let (value, slope) =
                    if t < 0.0 { t.sin_cos() } else { (t * t.sqrt(), 1.5 * t.sqrt()) };
                let slope = weights[row] * slope;
                gradient.iter_mut().zip(signed()).for_each(|(sum, x)| *sum += slope * x);
                weights[row] * value
            },
        );
    }
}

/// One array of rows is read at two offsets, and has an adjoint for each.
#[test]
fn neighbours_in_a_long_vector_of_unknowns() {
    let p = numbers(1, 100_004);
    check_rows(
        &p,
        p.len() - 1,
        |_, p| (p.slice(1..) * p.slice(..100_003)).sin().exp().softplus(),
        |row, gradient| {
            let t = p[row + 1] * p[row];
            let inner = t.sin().exp();
            let slope = t.cos() * inner / (1.0 + (-inner).exp());
            gradient[row] += slope * p[row + 1];
            gradient[row + 1] += slope * p[row];
            inner.exp().ln_1p()
        },
    );
}
