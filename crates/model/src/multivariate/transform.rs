//! Maps from unconstrained coordinates onto simplexes, sums of zero and correlation matrices.

use std::f64::consts::LN_2;

use flujo_autodiff::{Expr, Graph, Operand, Real, Shape};
use flujo_distributions::multivariate::{Conditions, Space, correlation_from_factor};
use ndarray::Array2;

use super::holds_throughout;
use crate::transform::Constrained;

/// The logarithm of the least diagonal entry of a factor, which must not underflow to 0.
const LN_LEAST: f64 = -700.0;

/// What an element must be, to follow "must be".
pub(crate) fn condition(space: Space<Expr<'_>>) -> &'static str {
    match space {
        Space::Simplex(_) => "one of several positive numbers that add up to 1",
        Space::ZeroSum(_) => "one of several numbers that add up to 0",
        Space::Correlation(_) => "part of a correlation matrix, which is positive definite",
        Space::CorrelationFactor(_) => {
            "part of a lower-triangular matrix with a positive diagonal and rows of length 1"
        }
        _ => "a number",
    }
}

/// The shape of the coordinates of a value of this shape.
pub(crate) fn coordinates(space: Space<Expr<'_>>, shape: Shape) -> Shape {
    match (space, shape) {
        (Space::Simplex(length) | Space::ZeroSum(length), Shape::Matrix(rows, _)) => {
            Shape::Matrix(rows, length.saturating_sub(1))
        }
        (Space::Simplex(length) | Space::ZeroSum(length), _) => {
            Shape::Vector(length.saturating_sub(1))
        }
        (Space::Correlation(size) | Space::CorrelationFactor(size), _) => {
            Shape::Vector(below_diagonal(size).count())
        }
        _ => shape,
    }
}

pub(crate) fn constrain<'g>(
    space: Space<Expr<'g>>,
    graph: &'g Graph,
    free: Expr<'g>,
) -> Constrained<'g> {
    let (value, log_jacobian) = match space {
        Space::Simplex(length) => {
            // Each element takes the share sigmoid(t) of what those before it left. Under any
            // Dirichlet distribution these shares are independent.
            let t = free - ln_followers(graph, length).as_rows_of(free);
            let zero = Expr::from(0.0).filling(free.columns(..1));
            let ln_left = beside(graph, zero, -t.softplus().cumulative_sum());
            let ln_value = ln_left + beside(graph, -(-t).softplus(), zero);
            (ln_value.exp(), ln_value)
        }
        Space::ZeroSum(length) => {
            // The reflection that takes the last axis to the direction of (1, …, 1).
            let (root, sums) = ((length as f64).sqrt(), free.row_sums());
            let first = free - (sums / (root + length as f64)).as_columns_of(free);
            let last = (sums / -root).as_columns_of(free.columns(..1));
            (beside(graph, first, last), 0.0.into())
        }
        Space::CorrelationFactor(size) => factor(graph, size, free, |row| row + 1),
        Space::Correlation(size) => {
            let (lower, log_jacobian) = factor(graph, size, free, |_| size);
            let value = correlation_from_factor::<Expr>(&lower.into()).bind(graph);
            return Constrained { value, log_jacobian, factor: Some(lower) };
        }
        _ => (free, 0.0.into()),
    };
    Constrained { value, log_jacobian, factor: None }
}

/// The coordinates of `value`. They are not finite where it lies outside, or on an edge.
pub(crate) fn unconstrain<'g>(
    space: Space<Expr<'g>>,
    graph: &'g Graph,
    value: Expr<'g>,
) -> Expr<'g> {
    let free = match space {
        Space::Simplex(length) => {
            let shares = value.columns(..-1).ln() - sums_to_end(graph, value).columns(1..).ln();
            shares + ln_followers(graph, length).as_rows_of(shares)
        }
        Space::ZeroSum(length) => {
            let first = value.columns(..-1);
            first - (value.column(-1) / (1.0 + (length as f64).sqrt())).as_columns_of(first)
        }
        Space::CorrelationFactor(size) => partial_correlations(graph, size, value),
        Space::Correlation(size) => partial_correlations(graph, size, value.cholesky()),
        _ => return value,
    };
    let mut conditions = Conditions::default();
    space.requirements(&Operand::from(value), &mut conditions);
    conditions.into_iter().fold(free, |free, stated| {
        let holds = holds_throughout(stated.requirement.holds, stated.place);
        holds.as_columns_of(free).select(free, f64::NAN)
    })
}

/// For each element but the last, the logarithm of how many follow it. With this shift, coordinates
/// of 0 give equal elements.
fn ln_followers(graph: &Graph, length: usize) -> Expr<'_> {
    graph.constant((1..length).rev().map(|count| (count as f64).ln()).collect::<Vec<_>>())
}

/// Two vectors end to end, or two matrices side by side.
fn beside<'g>(graph: &'g Graph, left: Expr<'g>, right: Expr<'g>) -> Expr<'g> {
    graph.concatenate([left.transpose(), right.transpose()]).transpose()
}

fn positions(graph: &Graph, positions: impl Iterator<Item = usize>) -> Expr<'_> {
    graph.constant(positions.map(|at| at as f64).collect::<Vec<_>>())
}

/// Along each row, the sum of an element and all after it.
fn sums_to_end<'g>(graph: &'g Graph, array: Expr<'g>) -> Expr<'g> {
    let backwards = positions(graph, (0..array.shape().as_rows().1).rev());
    let reversed = |array: Expr<'g>| array.transpose().take(backwards).transpose();
    reversed(reversed(array).cumulative_sum())
}

fn below_diagonal(size: usize) -> impl Iterator<Item = (usize, usize)> {
    (0..size).flat_map(|row| (0..row).map(move |column| (row, column)))
}

/// The Cholesky factor whose partial correlations are tanh(`free`), and terms of ln |Jacobian|.
///
/// Each entry takes the share tanh(y) of the length that is left in its row, and leaves sech(y) of
/// it. The Jacobian is Π sech(yᵢⱼ)^(`reach`(i) − j), where the reach is i + 1 for the factor, and
/// the size for the correlation matrix. Lewandowski, Kurowicka and Joe (2009).
fn factor<'g>(
    graph: &'g Graph,
    size: usize,
    free: Expr<'g>,
    reach: impl Fn(usize) -> usize,
) -> (Expr<'g>, Expr<'g>) {
    // The entries below the diagonal, moved right by `shift` columns, with 0 elsewhere.
    let laid_out = |entries: Expr<'g>, shift: usize| {
        let mut index = Array2::zeros((size, size));
        for (at, (row, column)) in below_diagonal(size).enumerate() {
            index[(row, column + shift)] = (at + 1) as f64;
        }
        graph.concatenate([0.0.into(), entries]).take(graph.constant(index))
    };
    let ln_sech = LN_2 - free.ln_add_exp(-free);
    let left = laid_out(ln_sech, 1).cumulative_sum().max(LN_LEAST).exp();
    let lower = graph.constant(Array2::eye(size)).select(left, laid_out(free.tanh(), 0) * left);
    let powers = positions(graph, below_diagonal(size).map(|(row, column)| reach(row) - column));
    (lower, powers * ln_sech)
}

/// The inverse of [`factor`], from the lengths that are left, so that nothing cancels near ±1.
fn partial_correlations<'g>(graph: &'g Graph, size: usize, lower: Expr<'g>) -> Expr<'g> {
    let entries = |matrix: Expr<'g>, shift: usize| {
        let flat = below_diagonal(size).map(|(row, column)| row * size + column + shift);
        matrix.reshape(size * size).take(positions(graph, flat))
    };
    let (left, entry) = (sums_to_end(graph, lower.square()).sqrt(), entries(lower, 0));
    let distance = ((entry.abs() + entries(left, 0)) / entries(left, 1)).ln();
    entry.less_than(0.0).select(-distance, distance)
}
