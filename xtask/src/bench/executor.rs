//! Nanoseconds for each row of a value and its gradient, for each kernel of the executor.
//!
//! A kernel that is not inlined into the SIMD dispatch is still right, but many times slower.

use flujo::autodiff::{Expr, Gradient, Graph, Real};
use flujo::ndarray::Array2;

use super::nanoseconds;

type Formula = for<'g> fn(&'g Graph, Expr<'g>) -> Expr<'g>;

pub(super) fn run() -> crate::Result<()> {
    let formulas: [(&str, Formula); 15] = [
        ("sum of squares", |_, x| x.square()),
        ("arithmetic", |graph, x| (x * data(graph, x) + 2.0) / (x + 3.0)),
        ("select", |_, x| x.less_than(0.5).select(x.square(), x)),
        ("exp", |_, x| x.exp()),
        ("sum of logarithms", |_, x| x.ln_1p()),
        ("sum of softplus", |_, x| x.softplus()),
        ("gather, sorted", |graph, x| x * x.take(groups(graph, x, |row| row / 32))),
        ("gather, unsorted", |graph, x| x * x.take(groups(graph, x, |row| row * 7 % 8))),
        ("product, 8 columns", |graph, x| {
            let rows = x.shape().size();
            let matrix =
                Array2::from_shape_fn((rows, 8), |(row, column)| ((row * 8 + column) as f64).sin());
            x * graph.constant(matrix).dot(x.slice(..8)).exp()
        }),
        ("linear scan", |graph, x| graph.scan(0.0, [x], |sum, [item]| 0.9 * sum + item).square()),
        ("nonlinear scan", |graph, x| graph.scan(0.0, [x], |level, [item]| level.tanh() + item)),
        ("Markov, 2 states", |graph, x| hidden_markov(graph, x, 2)),
        ("Markov, 4 states", |graph, x| hidden_markov(graph, x, 4)),
        ("Markov, 12 states", |graph, x| hidden_markov(graph, x, 12)),
        ("ODE, midpoint rule", |graph, x| {
            let slope =
                |at| graph.stack([x.at(1) - Expr::at(at, 1).exp(), at.at(0).exp() - x.at(2)]);
            graph.scan(x.slice(..2), [0.01 * x], |at, [step]| {
                at + step * slope(at + 0.5 * step * slope(at))
            })
        }),
    ];
    let lengths = [8, 256, 10_000, 1_000_000];
    println!("{:20}{}", "ns a row, of", lengths.map(|length| format!("{length:>10}")).concat());
    for (name, formula) in formulas {
        print!("{name:20}");
        for length in lengths {
            let mut function = Gradient::of(length, formula)?;
            let point: Vec<_> = (0..length).map(|row| (row as f64).sin().abs()).collect();
            let mut gradient = vec![0.0; length];
            let each = nanoseconds(length, 500_000, || function.evaluate(&point, &mut gradient));
            print!("{each:10.2}");
        }
        println!();
    }
    Ok(())
}

/// The forward algorithm, on logarithms.
fn hidden_markov<'g>(graph: &'g Graph, x: Expr<'g>, states: usize) -> Expr<'g> {
    let gaps = Array2::from_shape_fn((states, states), |(to, from)| to.abs_diff(from) as f64);
    let arrivals = -graph.constant(gaps) * x.at(1);
    let means = graph.constant((0..states).map(|state| state as f64).collect::<Vec<_>>()) * x.at(2);
    let forward = graph.scan(means, [x], |before, [y]| {
        (arrivals + before.as_rows_of(arrivals)).log_sum_exp() - (y - means).square()
    });
    forward.at(-1).log_sum_exp()
}

fn data<'g>(graph: &'g Graph, like: Expr<'g>) -> Expr<'g> {
    graph.constant((0..like.shape().size()).map(|row| (row as f64).cos()).collect::<Vec<_>>())
}

fn groups<'g>(graph: &'g Graph, like: Expr<'g>, group: fn(usize) -> usize) -> Expr<'g> {
    graph.constant((0..like.shape().size()).map(|row| group(row) as f64).collect::<Vec<_>>())
}
