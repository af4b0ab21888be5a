//! `scan` against plain loops.

use flujo_autodiff::Real;

use crate::{check, numbers};

const LENGTHS: [usize; 6] = [0, 1, 2, 9, 40, 301];

/// The sum of sin(carry) over the steps of a plain recurrence.
fn total(initial: f64, data: &[f64], step: impl Fn(f64, f64) -> f64) -> f64 {
    let carries = data.iter().scan(initial, |carry, &y| {
        *carry = step(*carry, y);
        Some(carry.sin())
    });
    carries.sum()
}

/// Holds a step, written once for expressions and for numbers, to a plain loop.
macro_rules! check_step {
    (|$carry:ident, $y:ident, $a:ident, $b:ident| $step:expr) => {
        for length in LENGTHS {
            let data = numbers(2, length);
            check(
                3,
                &[0.3, 0.7, -0.4],
                |graph, x| {
                    let ($a, $b) = (x.at(1), x.at(2));
                    let sequence = graph.constant(data.clone()) + $b;
                    graph.scan(x.at(0), [sequence], |$carry, [$y]| $step).sin()
                },
                |x| {
                    let ($a, $b) = (x[1], x[2]);
                    let sequence: Vec<_> = data.iter().map(|y| y + $b).collect();
                    total(x[0], &sequence, |$carry, $y| $step)
                },
            );
        }
    };
}

#[test]
fn steps_that_are_linear_in_the_carry() {
    check_step!(|v, y, a, b| 0.1 + a * (y - b).square() + a * v);
    check_step!(|e, y, a, b| y - b - a * e);
    check_step!(|v, y, a, b| (v * y.sin() + b) / (1.0 + a) - v * 0.1);
    check_step!(|v, _y, a, _b| v * a);
}

#[test]
fn steps_that_are_not() {
    check_step!(|v, y, a, b| (a * v).tanh() + (y * b).exp());
    check_step!(|v, y, a, _b| y.less_than(-0.2).select(v * a, y) / (1.0 + v * v));
}

#[test]
fn a_step_may_capture_what_the_simplifier_can_take_apart() {
    check_step!(|v, y, a, b| (v * (2.0 * a)).tanh() + y * (-b) + (v * (0.2 * y)).sin());
}

#[test]
fn steps_that_ignore_or_keep_the_carry() {
    check_step!(|_v, y, a, _b| y * a);
    check_step!(|_v, _y, a, _b| a);
    check_step!(|v, _y, _a, _b| v);
}

/// Few states run as scalars and are differentiated across steps. Many run as arrays.
#[test]
fn a_hidden_markov_model_with_a_vector_carry() {
    for (states, length) in [(3, 1), (3, 2), (2, 129), (3, 300), (6, 50), (13, 9)] {
        let (data, moves) = (numbers(2, length), states * states);
        check(
            moves + states,
            &numbers(1, moves + states),
            |graph, x| {
                let transition = x.slice(..moves as isize).reshape((states, states));
                let means = x.slice(moves as isize..);
                let forward =
                    graph.scan(means * 0.5, [graph.constant(data.clone())], |before, [y]| {
                        (transition + before.as_rows_of(transition)).log_sum_exp()
                            - (y - means).square()
                    });
                forward.at(-1).log_sum_exp()
            },
            |x| {
                let means = &x[moves..];
                let mut forward: Vec<_> = means.iter().map(|mean| (mean * 0.5).exp()).collect();
                for y in &data {
                    let reach = |to: usize| {
                        let row = x[states * to..].iter().zip(&forward);
                        row.map(|(weight, before)| weight.exp() * before).sum::<f64>()
                    };
                    forward = (0..states)
                        .map(|to| reach(to) * (-(y - means[to]).powi(2)).exp())
                        .collect();
                }
                forward.iter().sum::<f64>().ln()
            },
        );
    }
}

/// The chain moves only to the right, so the last state has a logarithm of −∞ at first.
#[test]
fn states_that_cannot_be_reached_leave_no_nan() {
    let data = numbers(2, 20);
    let allowed = [1.0, 0.0, 0.0, 1.0, 1.0, 0.0, 0.0, 1.0, 1.0];
    check(
        3,
        &[0.3, 0.7, -0.4],
        |graph, means| {
            let transition = graph.constant(allowed.to_vec()).reshape((3, 3)).ln();
            let first = graph.constant(vec![1.0, 0.0, 0.0]).ln();
            let forward = graph.scan(first, [graph.constant(data.clone())], |before, [y]| {
                (transition + before.as_rows_of(transition)).log_sum_exp() - (y - means).square()
            });
            forward.at(-1).log_sum_exp()
        },
        |means| {
            let last = data.iter().fold([1.0, 0.0, 0.0], |[a, b, c], y| {
                let reach = [a, a + b, b + c];
                std::array::from_fn(|to| reach[to] * (-(y - means[to]).powi(2)).exp())
            });
            last.iter().sum::<f64>().ln()
        },
    );
}

/// Every operation that is written out element by element, with known and unknown matrices.
#[test]
fn a_recurrent_network_over_rows() {
    let known = numbers(3, 16);
    let times = |matrix: &[f64], vector: &[f64], strides: [usize; 2]| -> Vec<f64> {
        let term = |row: usize, at: usize| matrix[row * strides[0] + at * strides[1]] * vector[at];
        (0..4).map(|row| (0..4).map(|at| term(row, at)).sum()).collect()
    };
    for steps in [1, 7, 131] {
        check(
            16 + 4 * steps,
            &numbers(1, 16 + 4 * steps),
            |graph, x| {
                let (weights, rows) = (x.slice(..16).reshape((4, 4)), x.slice(16..));
                let known = graph.constant(known.clone()).reshape((4, 4));
                graph.scan(weights.at(0), [rows.reshape((steps, 4))], |state, [row]| {
                    let mixed = weights.dot(state) + known.dot(state) - state.dot(known);
                    let shifted = graph.concatenate([state.slice(1..), row.slice(..1)]);
                    let spread = (weights * state.as_rows_of(weights)).square().row_sums();
                    (0.2 * (mixed + shifted * row + spread + state.sum())).sin()
                })
            },
            |x| {
                let (mut state, mut sum) = (x[..4].to_vec(), 0.0);
                for row in x[16..].chunks(4) {
                    let [free, fixed, turned] =
                        [(x, [4, 1]), (&known[..], [4, 1]), (&known[..], [1, 4])]
                            .map(|(matrix, strides)| times(matrix, &state, strides));
                    let next = |to: usize| {
                        let shifted = state.get(to + 1).unwrap_or(&row[0]);
                        let spread: f64 =
                            (0..4).map(|at| (x[4 * to + at] * state[at]).powi(2)).sum();
                        let mixed = free[to] + fixed[to] - turned[to];
                        (0.2 * (mixed + shifted * row[to] + spread + state.iter().sum::<f64>()))
                            .sin()
                    };
                    state = (0..4).map(next).collect();
                    sum += state.iter().sum::<f64>();
                }
                sum
            },
        );
    }
}

#[test]
fn a_scan_over_rows_with_a_scan_inside() {
    check(
        (5, 2),
        &numbers(1, 10),
        |graph, x| {
            let states = graph.scan(x.at(0), [x], |state, [row]| {
                let inner =
                    graph.scan(state.at(0), [row], |sum, [y]| (sum * y + state.at(1)).sin());
                graph.stack([inner.at(-1), row.sum() * state.at(0)])
            });
            states.square()
        },
        |x| {
            let (mut state, mut sum) = ([x[0], x[1]], 0.0);
            for row in x.chunks(2) {
                let inner = row.iter().fold(state[0], |sum, y| (sum * y + state[1]).sin());
                state = [inner, (row[0] + row[1]) * state[0]];
                sum += state[0] * state[0] + state[1] * state[1];
            }
            sum
        },
    );
}
