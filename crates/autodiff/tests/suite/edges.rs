//! Values and gradients at the points where a careless engine gives NaN or loses digits.

use approx::assert_relative_eq;
use flujo_autodiff::{Gradient, Real};

use crate::{evaluate, numbers};

/// Checks a function of one scalar, and the same function on every element of longer vectors.
macro_rules! assert_point {
    ($x:ident = $point:expr, $formula:expr => $value:expr, $slope:expr) => {
        for length in [1, 3, 40, 300] {
            let (value, gradient) = evaluate(length, &vec![$point; length], |_, $x| $formula.sum());
            assert_relative_eq!(value / length as f64, $value, max_relative = 1e-13, epsilon = 0.0);
            for slope in gradient {
                assert_relative_eq!(slope, $slope, max_relative = 1e-13, epsilon = 0.0);
            }
        }
    };
}

/// The first point takes the usual side in every row, the second in some, and the third in none.
#[test]
fn a_usual_condition_changes_no_value_and_no_gradient() {
    for shift in [0.0, 1.5, 4.0] {
        let point: Vec<_> = crate::numbers(1, 40).iter().map(|x| x + shift).collect();
        crate::check(
            40,
            &point,
            |graph, x| {
                let rows = x.less_than(2.0).usually().select(x.exp(), x.sqrt());
                let level = x.at(0).less_than(3.0).usually().select(1.0, x.at(1));
                let shuffled = graph.constant(vec![7.0, 3.0, 3.0, 39.0]);
                let path = graph.scan(level, [rows], |sum, [row]| (sum + row).sin());
                path.sum() + rows.take(shuffled).log_sum_exp() + (rows * level).sum()
            },
            |x| {
                let rows: Vec<_> =
                    x.iter().map(|&x| if x < 2.0 { x.exp() } else { x.sqrt() }).collect();
                let level = if x[0] < 3.0 { 1.0 } else { x[1] };
                let path = rows.iter().scan(level, |sum, row| {
                    *sum = (*sum + row).sin();
                    Some(*sum)
                });
                let taken: f64 = [7, 3, 3, 39].iter().map(|&at| rows[at].exp()).sum();
                path.sum::<f64>() + taken.ln() + level * rows.iter().sum::<f64>()
            },
        );
    }
}

#[test]
fn the_branch_not_taken_leaves_no_nan() {
    assert_point!(x = -4.0, x.greater_than(0.0).select(x.sqrt(), 3.0 * x) => -12.0, 3.0);
    assert_point!(x = 800.0, x.less_than(700.0).select(x.exp(), x) => 800.0, 1.0);
    assert_point!(x = 0.0, x.greater_than(0.0).select(x.ln() * x, 0.0) => 0.0, 0.0);
    let mixed = evaluate(2, &[-4.0, 4.0], |_, x| x.greater_than(0.0).select(x.sqrt(), 3.0 * x));
    assert_eq!(mixed, (-10.0, vec![3.0, 0.25]));
    let mixed = evaluate(2, &[800.0, 0.0], |_, x| x.less_than(700.0).select(x.exp(), x));
    assert_eq!(mixed, (801.0, vec![1.0, 1.0]));
}

#[test]
fn a_scalar_in_the_branch_not_taken_leaves_no_nan() {
    for length in [3, 300] {
        let result = evaluate((), &[-1.0], |graph, x| {
            let data = graph.constant(numbers(1, length));
            (data + x).greater_than(5.0).select(data * x.sqrt(), x).mean()
        });
        assert_relative_eq!(result.0, -1.0, max_relative = 1e-14);
        assert_relative_eq!(result.1[0], 1.0, max_relative = 1e-14);
    }
}

#[test]
fn powers_of_zero_have_gradients() {
    let (value, gradient) =
        evaluate((), &[1.5], |graph, b| graph.constant(vec![0.0, 0.5, 3.0]).pow(b));
    assert_relative_eq!(value, 5.54970581329991, max_relative = 1e-13);
    assert_relative_eq!(gradient[0], 5.46349236951094, max_relative = 1e-13);
    for (exponent, slope) in [(0.0, 0.0), (1.0, 1.0), (2.0, 0.0)] {
        assert_eq!(evaluate((), &[0.0], |_, x| x.pow(exponent)).1, [slope]);
        assert_eq!(evaluate(2, &[0.0, exponent], |_, x| x.at(0).pow(x.at(1))).1[0], slope);
    }
}

#[test]
fn forms_that_lose_digits_are_repaired() {
    assert_point!(t = -800.0, t.exp().ln() => -800.0, 1.0);
    assert_point!(t = -800.0, t.sigmoid().ln() => -800.0, 1.0);
    assert_point!(t = 45.0, (1.0 - t.sigmoid()).ln() => -45.0, -1.0);
    assert_point!(t = 45.0, (-t.sigmoid()).ln_1p() => -45.0, -1.0);
    assert_point!(t = 45.0, (1.0 - 1.0 / (1.0 + (-t).exp())).ln() => -45.0, -1.0);
    assert_point!(t = 800.0, (1.0 - t.exp() / (1.0 + t.exp())).ln() => -800.0, -1.0);
    assert_point!(t = 800.0, (1.0 + t.exp()).ln() => 800.0, 1.0);
    assert_point!(t = -800.0, (2.0 * t.exp()).ln() => 2.0_f64.ln() - 800.0, 1.0);
    assert_point!(t = -800.0, (t.exp() + (t - 1.0).exp()).ln() => (-1.0_f64).exp().ln_1p() - 800.0, 1.0);
    assert_point!(t = 5.0, (-(1.0 - (-t.exp()).exp())).ln_1p() => -5.0_f64.exp(), -5.0_f64.exp());
    assert_point!(t = -800.0, (1.0 - (-t.exp()).exp()).ln() => -800.0, 1.0);
    assert_point!(x = 1e-20, (1.0 + x).ln() => 1e-20, 1.0);
    assert_point!(x = 1e-20, (x.exp() - 1.0) => 1e-20, 1.0);
    assert_point!(x = -1e-20, (1.0 - x.exp()).ln() => 1e-20_f64.ln(), -1e20);
    assert_point!(t = -60.0, t.softplus() => (-60.0_f64).exp(), (-60.0_f64).exp());
}

#[test]
fn the_logarithm_of_a_softmax_does_not_underflow() {
    assert_eq!(
        evaluate(2, &[0.0, 900.0], |_, x| x.softmax().at(0).ln()),
        (-900.0, vec![1.0, -1.0])
    );
}

#[test]
fn a_sum_of_logarithms_copes_with_any_factor() {
    for (odd, expected) in [(1e-300, -300.0), (1e300, 300.0), (0.0, f64::NEG_INFINITY)] {
        let mut point = vec![10.0; 64];
        (point[0], point[8]) = (odd, odd);
        let value = evaluate(64, &point, |_, x| x.ln()).0;
        assert_relative_eq!(value / 10.0_f64.ln(), 62.0 + 2.0 * expected, max_relative = 1e-14);
    }
    // Two negative factors in one lane have a positive product.
    assert!(evaluate(64, &[-10.0; 64], |_, x| x.ln()).0.is_nan());
}

#[test]
fn a_root_that_underflows_has_no_nan_gradient() {
    assert_eq!(evaluate((), &[40.0], |_, x| (x * (-x * x).exp()).sqrt()), (0.0, vec![0.0]));
    assert_eq!(evaluate(2, &[0.0, 0.0], |_, x| x.square().sum().sqrt()), (0.0, vec![0.0, 0.0]));
}

#[test]
fn log_sum_exp_takes_infinities() {
    let minus = f64::NEG_INFINITY;
    assert_eq!(evaluate(2, &[minus, minus], |_, x| x.log_sum_exp()), (minus, vec![0.0, 0.0]));
    assert_eq!(evaluate(2, &[minus, 3.0], |_, x| x.log_sum_exp()), (3.0, vec![0.0, 1.0]));
    assert_relative_eq!(
        evaluate(2, &[0.0, -50.0], |_, x| x.log_sum_exp()).0,
        (-50.0_f64).exp(),
        epsilon = 0.0,
        max_relative = 1e-14
    );
}

#[test]
fn one_impossible_row_makes_the_sum_impossible() {
    let sum = |point: &[f64]| {
        evaluate(3, point, |_, x| x.greater_than(0.0).select(x.ln(), f64::NEG_INFINITY)).0
    };
    assert_eq!((sum(&[1.0, 1.0, 1.0]), sum(&[1.0, -1.0, 1.0])), (0.0, f64::NEG_INFINITY));
}

#[test]
fn a_sum_of_differences_does_not_cancel() {
    let data: Vec<_> = (0..1000).map(|at| 1e15 + f64::from(at % 7)).collect();
    assert_eq!(evaluate((), &[1e15], |graph, x| graph.constant(data) - x).0, 2997.0);
}

#[test]
fn a_deep_graph_does_not_overflow_the_stack() {
    let (value, gradient) =
        evaluate(2, &[1.0, 2.0], |_, x| (0..30_000).fold(x, |sum, _| sum + x.square()));
    assert_eq!((value, gradient), (150_003.0, vec![60_001.0, 120_001.0]));
}

#[test]
fn a_gradient_allocates_nothing() {
    let mut function = Gradient::of(9, |graph, x| {
        let square = x.reshape((3, 3));
        let factor =
            (square.dot(square.transpose()) + graph.constant(ndarray::Array2::eye(3))).cholesky();
        let design =
            graph.constant(ndarray::Array2::from_shape_vec((300, 9), numbers(1, 2700)).unwrap());
        let path = graph.scan(0.0, [design.dot(x)], |state, [push]| state.tanh() + push);
        path.softplus().sum() + factor.solve_lower(x.slice(..3)).log_sum_exp()
    })
    .unwrap();
    let (point, mut gradient) = (numbers(2, 9), [0.0; 9]);
    function.evaluate(&point, &mut gradient).unwrap();
    let allocations = allocation_counter::measure(|| {
        assert!(function.evaluate(&point, &mut gradient).unwrap().is_finite());
    });
    assert_eq!(allocations.count_total, 0);
}

#[test]
fn a_bound_on_every_row_sees_each_row() {
    for length in [2, 9, 300] {
        for (bad, at) in [(-1.0, 0), (2.0, length / 2), (f64::NAN, length - 1), (0.5, 0)] {
            let mut point = vec![0.25; length];
            point[at] = bad;
            let (value, _) = evaluate(length, &point, |_, x| {
                x.greater_than(0.0).and(x.at_most(1.0)).select(1.0, f64::NEG_INFINITY)
            });
            assert_eq!(value, if bad == 0.5 { length as f64 } else { f64::NEG_INFINITY });
        }
    }
}

#[test]
fn the_logarithm_of_a_chosen_share_does_not_underflow() {
    let chosen = evaluate(2, &[0.0, 900.0], |graph, x| {
        let shares: Vec<_> = x.softmax().into_iter().collect();
        graph.constant(vec![0.0, 1.0, 0.0]).choose(&shares, 0.0).ln()
    });
    assert_eq!(chosen, (-1800.0, vec![2.0, -2.0]));
}
