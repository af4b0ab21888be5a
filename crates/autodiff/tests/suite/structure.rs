//! The rewrites that shrink a sum, against plain loops and exact values.

use approx::assert_relative_eq;
use flujo_autodiff::Real;
use ndarray::Array2;

use crate::{check, evaluate, numbers};

#[test]
fn a_regression_by_group() {
    for rows in [30, 400, 3000] {
        let (x, y, scale) = (numbers(1, rows), numbers(2, rows), numbers(3, rows));
        // Groups of very unequal size: group 5 has one row, and group 6 has none.
        let mut group: Vec<_> = numbers(4, rows).iter().map(|u| (u * u * 5.0).floor()).collect();
        group[7] = 5.0;
        check(
            15,
            &numbers(5, 15),
            |graph, p| {
                let [x, y, scale, group] =
                    [&x, &y, &scale, &group].map(|data| graph.constant(data.clone()));
                let mean = p.slice(..7).take(group) + p.slice(7..14).take(group) * x
                    - p.at(14).exp() * x.square();
                ((y - mean) / (scale + 2.0) / p.at(14)).square()
            },
            |p| {
                let mean = |i: usize| {
                    p[group[i] as usize] + p[7 + group[i] as usize] * x[i]
                        - p[14].exp() * x[i] * x[i]
                };
                (0..rows).map(|i| ((y[i] - mean(i)) / (scale[i] + 2.0) / p[14]).powi(2)).sum()
            },
        );
    }
}

#[test]
fn a_regression_with_a_design_whose_columns_repeat() {
    let mut design = Array2::from_shape_vec((500, 4), numbers(1, 2000)).unwrap();
    let first = design.column(0).to_owned();
    design.column_mut(3).assign(&first);
    let y = numbers(2, 500);
    check(
        5,
        &numbers(3, 5),
        |graph, p| {
            (graph.constant(y.clone()) - p.at(4) - graph.constant(design.clone()).dot(p.slice(..4)))
                .square()
        },
        |p| {
            let means = design.dot(&ndarray::aview1(&p[..4]));
            y.iter().zip(means).map(|(y, mean)| (y - p[4] - mean).powi(2)).sum()
        },
    );
}

/// Normal equations would leave no correct digit here: Σ y² is 10²⁰ times the answer.
#[test]
fn a_badly_scaled_regression_keeps_its_digits() {
    let x: Vec<_> = (0..1000).map(|at| 1e9 + f64::from(at)).collect();
    let y: Vec<_> =
        x.iter().enumerate().map(|(at, x)| 3.0 + 2.0 * x + [0.25, -0.25][at % 2]).collect();
    let value = evaluate(2, &[3.0, 2.0], |graph, p| {
        (graph.constant(y) - p.at(0) - p.at(1) * graph.constant(x)).square()
    })
    .0;
    assert_relative_eq!(value, 62.5, max_relative = 1e-5);
}

#[test]
fn rows_with_few_distinct_values() {
    for levels in [2.0, 3.0, 20.0] {
        let x: Vec<_> = numbers(1, 500).iter().map(|u| (u.abs() * levels).floor()).collect();
        let y: Vec<_> = numbers(2, 500).iter().map(|u| (u.abs() * 9.0).floor()).collect();
        check(
            3,
            &[0.2, -0.1, 1.5],
            |graph, p| {
                let y = graph.constant(y.clone());
                let rate = (p.at(0) + p.at(1) * graph.constant(x.clone())).softplus();
                y.x_ln_y(rate) - rate + (y + p.at(2)).ln_gamma()
            },
            |p| {
                let term = |(x, y): (&f64, &f64)| {
                    let rate = (p[0] + p[1] * x).exp().ln_1p();
                    y * rate.ln() - rate + Real::ln_gamma(y + p[2])
                };
                x.iter().zip(&y).map(term).sum()
            },
        );
    }
}

#[test]
fn a_regression_over_many_groups() {
    let (x, y) = (numbers(1, 2000), numbers(2, 2000));
    for lowest in [0.0, 1.0] {
        // From 1, one group is empty. The last has one row.
        let mut group: Vec<_> =
            numbers(3, 2000).iter().map(|u| (u.abs() * 39.0).floor().max(lowest)).collect();
        group[5] = 39.0;
        check(
            80,
            &numbers(4, 80),
            |graph, p| {
                let [x, y, group] = [&x, &y, &group].map(|data| graph.constant(data.clone()));
                (y - p.slice(..40).take(group) - p.slice(40..).take(group) * x).square()
            },
            |p| {
                (0..2000)
                    .map(|i| {
                        (y[i] - p[group[i] as usize] - p[40 + group[i] as usize] * x[i]).powi(2)
                    })
                    .sum()
            },
        );
    }
}

/// Time stamps with a tiny residual. Every number here is exact, and so is the answer.
#[test]
fn columns_far_from_zero_cost_no_more_digits_than_their_spread() {
    let t: Vec<_> = (0..10_000).map(|at| 1.7e9 + f64::from(at) / 8.0).collect();
    let y: Vec<_> = t.iter().enumerate().map(|(at, t)| t + [1.0, -1.0][at % 2] / 128.0).collect();
    let value = evaluate(2, &[0.0, 1.0], |graph, p| {
        (graph.constant(y) - p.at(0) - p.at(1) * graph.constant(t)).square()
    })
    .0;
    assert_relative_eq!(value, 10_000.0 / 16_384.0, max_relative = 1e-7);
}

#[test]
fn some_elements_are_those_of_the_whole() {
    let graph = flujo_autodiff::Graph::new();
    let x = graph.variable("x", (4, 3));
    let shares = graph.constant(numbers(1, 800)).reshape((200, 4)).dot(x).softmax();
    let labels =
        graph.constant(numbers(2, 200).iter().map(|u| (u.abs() * 3.0).floor()).collect::<Vec<_>>());
    let chosen = labels.choose(&shares.into_iter().collect::<Vec<_>>(), 0.0).ln();
    let mixed = graph.concatenate([chosen.slice(1..), x.sum()])
        + shares.cumulative_sum().square().row_sums();
    let (x, mixed) = (graph.id(x), graph.id(mixed));
    let recording = graph.finish().unwrap();
    let (point, mut whole, mut compiler) = (numbers(3, 12), [0.0; 200], recording.compiler());
    compiler.program(&[x], &[mixed]).unwrap().executor().run(&point, &mut whole);
    for positions in [vec![], vec![7], vec![199, 3, 3, 0], (150..200).collect(), (0..200).collect()]
    {
        let mut some = vec![0.0; positions.len()];
        compiler
            .program_of_elements(&[x], mixed, &positions)
            .unwrap()
            .executor()
            .run(&point, &mut some);
        positions
            .iter()
            .zip(some)
            .for_each(|(&at, value)| assert_relative_eq!(value, whole[at], epsilon = 1e-13));
    }
}
