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
fn steps_that_ignore_or_keep_the_carry() {
    check_step!(|_v, y, a, _b| y * a);
    check_step!(|_v, _y, a, _b| a);
    check_step!(|v, _y, _a, _b| v);
}

#[test]
fn a_hidden_markov_model_with_a_vector_carry() {
    for length in [1, 2, 50] {
        let data = numbers(2, length);
        check(
            12,
            &numbers(1, 12),
            |graph, x| {
                let (transition, means) = (x.slice(..9).reshape((3, 3)), x.slice(9..));
                let forward =
                    graph.scan(means * 0.5, [graph.constant(data.clone())], |before, [y]| {
                        (transition + before.as_rows_of(transition)).log_sum_exp()
                            - (y - means).square()
                    });
                forward.at(-1).log_sum_exp()
            },
            |x| {
                let mut forward: Vec<_> = x[9..].iter().map(|mean| (mean * 0.5).exp()).collect();
                for y in &data {
                    let reach = |to: usize| {
                        (0..3).map(|from| forward[from] * x[3 * to + from].exp()).sum::<f64>()
                    };
                    forward =
                        (0..3).map(|to| reach(to) * (-(y - x[9 + to]).powi(2)).exp()).collect();
                }
                forward.iter().sum::<f64>().ln()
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
