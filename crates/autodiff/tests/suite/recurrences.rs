//! `scan` against plain loops.

use approx::assert_relative_eq;
use flujo_autodiff::{Expr, Graph, Real};
use rand::{RngExt, SeedableRng, rngs::ChaCha8Rng};

use crate::{check, evaluate, numbers};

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

/// A step of random operations on the carry, the row, and values computed from `x` outside the scan.
fn random_step<'g>(
    graph: &'g Graph,
    seed: u64,
    x: Expr<'g>,
    carry: Expr<'g>,
    row: Expr<'g>,
) -> Expr<'g> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    let width = carry.shape().size();
    let square = x.slice(..width * width).reshape((width, width));
    let known = graph.constant(numbers(seed, width * width)).reshape((width, width));
    let mut values = vec![-x.at(1), 2.0 * x.slice(..width), x.at(2).exp(), row, row.at(0), carry];
    for _ in 0..rng.random_range(1..8) {
        let a = values[values.len() - rng.random_range(1..3)].filling(carry);
        let b = values[rng.random_range(0..values.len())];
        values.push(match rng.random_range(0..14) {
            0 => a * b,
            1 => a - b,
            2 => a / (2.0 + b.sin()),
            3 => (a.exp() + b.exp()).ln(),
            4 => a.less_than(0.3).select(a, b),
            5 => a.less_than(0.9).usually().select(a.square(), b),
            6 => (a + b).sum(),
            7 => a.at(-1) * b,
            8 => square.dot(a),
            9 => known.dot(a) + a.dot(known),
            10 => (square + a.as_rows_of(square)).log_sum_exp(),
            11 => graph.concatenate([a.slice(1..), b.filling(carry).slice(..1)]),
            12 => a.softmax() * b,
            _ => a.cumulative_sum(),
        });
    }
    (0.3 * values[values.len() - 1]).sin().filling(carry)
}

#[test]
fn random_steps_agree_with_the_same_steps_written_out() {
    for seed in 0..400 {
        let (width, steps) = ([1, 2, 3, 5, 11][seed as usize % 5], [1, 4, 9][seed as usize % 3]);
        let steps = if seed % 50 == 1 { 135 } else { steps };
        let point = numbers(seed, 3 + width * width.max(steps));
        let [scanned, written] = [true, false].map(|is_scan| {
            evaluate(point.len(), &point, |graph, x| {
                let first = x.slice(3..3 + width).square();
                let rows = (x.slice(3..3 + width * steps) * x.at(0)).reshape((steps, width));
                let step = |carry, row| random_step(graph, seed, x, carry, row);
                if is_scan {
                    return graph.scan(first, [rows], |carry, [row]| step(carry, row)).exp();
                }
                let mut carry = first;
                graph.stack((0..steps).map(|at| {
                    carry = step(carry, rows.at(at));
                    carry.exp()
                }))
            })
        });
        assert_relative_eq!(scanned.0, written.0, max_relative = 1e-12);
        for (found, expected) in scanned.1.iter().zip(&written.1) {
            assert!((found - expected).abs() < 1e-11 * (1.0 + expected.abs()), "seed {seed}");
        }
    }
}
