//! Operations on whole arrays, against nalgebra and finite differences.

use flujo_autodiff::{Expr, Graph, Real};
use nalgebra::DMatrix;

use crate::{check, evaluate, numbers};

type Matrix = DMatrix<f64>;

/// Holds every element of an array function of a matrix to its plain form, through a weighted sum.
#[track_caller]
fn check_matrix(
    (rows, columns): (usize, usize),
    function: impl for<'g> FnOnce(&'g Graph, Expr<'g>) -> Expr<'g>,
    plain: impl Fn(Matrix) -> Matrix,
) {
    let weighted = |point: &[f64]| {
        let result = plain(Matrix::from_row_slice(rows, columns, point)).transpose();
        result.iter().zip(numbers(7, result.len())).map(|(x, weight)| x * weight).sum()
    };
    check(
        (rows, columns),
        &numbers(1, rows * columns),
        |graph, x| {
            let result = function(graph, x);
            let size = result.shape().size();
            result.reshape(size).dot(graph.constant(numbers(7, size)))
        },
        weighted,
    );
}

fn known(graph: &Graph, rows: usize, columns: usize) -> Expr<'_> {
    graph.constant(numbers(3, rows * columns)).reshape((rows, columns))
}

fn plain_known(rows: usize, columns: usize) -> Matrix {
    Matrix::from_row_slice(rows, columns, &numbers(3, rows * columns))
}

#[test]
fn slices_and_rearrangements() {
    let shape = (4, 3);
    check_matrix(shape, |_, x| x.transpose(), |x| x.transpose());
    check_matrix(shape, |_, x| x.slice(..-1).slice(1..), |x| x.rows(1, 2).into());
    check_matrix(shape, |_, x| x.slice(2..2), |x| x.rows(2, 0).into());
    check_matrix(shape, |_, x| x.columns(1..), |x| x.columns(1, 2).into());
    check_matrix(shape, |_, x| x.at(-1), |x| x.rows(3, 1).into());
    check_matrix(shape, |_, x| x.column(1), |x| x.columns(1, 1).into());
    check_matrix(
        shape,
        |_, x| x.slice(..=2).diagonal(),
        |x| Matrix::from_fn(3, 1, |at, _| x[(at, at)]),
    );
    check_matrix(
        shape,
        |_, x| x.column(0).diagonal_matrix(),
        |x| Matrix::from_diagonal(&x.column(0)),
    );
    check_matrix(shape, |_, x| x.at(0).as_rows_of(x), |x| x.select_rows(&[0; 4]));
    check_matrix(shape, |_, x| x.column(2).as_columns_of(x), |x| x.select_columns(&[2; 3]));
    check_matrix(
        shape,
        |graph, x| x.take(graph.constant(vec![3.0, 0.0, 3.0])),
        |x| x.select_rows(&[3, 0, 3]),
    );
    check_matrix(
        shape,
        |graph, x| graph.concatenate([x.slice(2..), x]),
        |x| x.select_rows(&[2, 3, 0, 1, 2, 3]),
    );
    check_matrix(shape, |graph, x| graph.stack(x), |x| x.transpose());
    check_matrix(
        shape,
        |graph, x| graph.stack([x.at(1), 2.0.into()]),
        |x| Matrix::from_fn(2, 3, |row, column| if row == 0 { x[(1, column)] } else { 2.0 }),
    );
    check_matrix(
        shape,
        |graph, x| x.pick(graph.constant(vec![2.0, 0.0, 1.0, 2.0])),
        |x| Matrix::from_fn(4, 1, |row, _| x[(row, [2, 0, 1, 2][row])]),
    );
}

#[test]
fn an_index_known_only_at_run_time() {
    let taken = |index| evaluate(4, &[5.0, 6.0, 7.0, index], |_, x| x.slice(..3).take(x.at(3)));
    assert_eq!(taken(2.0), (7.0, vec![0.0, 0.0, 1.0, 0.0]));
    assert!([3.0, -1.0, 0.5, f64::NAN].into_iter().all(|index| taken(index).0.is_nan()));
}

#[test]
fn choosing_among_options() {
    let chosen = evaluate(2, &[5.0, 6.0], |graph, x| {
        graph.constant(vec![1.0, 1.0, 0.0, 2.0, 0.5]).choose(&[x.at(0), x.at(1)], 100.0)
    });
    assert_eq!(chosen, (217.0, vec![1.0, 2.0]));
}

#[test]
fn reductions_along_rows() {
    for shape in [(1, 5), (4, 3), (3, 1), (40, 9)] {
        let sums = |x: &Matrix| Matrix::from_fn(x.nrows(), 1, |row, _| x.row(row).sum());
        check_matrix(shape, |_, x| x.column_means(), |x| sums(&x.transpose()) / x.nrows() as f64);
        check_matrix(shape, |_, x| x.row_sums(), |x| sums(&x));
        check_matrix(shape, |_, x| x.log_sum_exp(), |x| sums(&x.map(f64::exp)).map(f64::ln));
        check_matrix(
            shape,
            |_, x| x.softmax(),
            |x| x.map_with_location(|row, _, value| value.exp() / x.row(row).map(f64::exp).sum()),
        );
        check_matrix(
            shape,
            |_, x| x.cumulative_sum(),
            |x| x.map_with_location(|row, column, _| x.row(row).columns(0, column + 1).sum()),
        );
    }
}

#[test]
fn products_of_every_shape() {
    for (rows, inner, columns) in [
        (1, 1, 1),
        (1, 4, 1),
        (5, 1, 1),
        (3, 4, 2),
        (33, 2, 1),
        (1, 33, 2),
        (2, 0, 3),
        (140, 20, 1),
    ] {
        let (left, right) = (plain_known(rows, inner), plain_known(inner, columns));
        check_matrix((inner, columns), |graph, x| known(graph, rows, inner).dot(x), |x| &left * x);
        check_matrix(
            (rows.min(9), inner),
            |graph, x| x.dot(known(graph, inner, columns)),
            |x| x * &right,
        );
    }
    check_matrix((3, 4), |_, x| x.dot(x.transpose()), |x| &x * x.transpose());
    check_matrix((3, 4), |_, x| x.dot(x.at(0)), |x| &x * x.rows(0, 1).transpose());
    check_matrix((3, 4), |_, x| x.column(0).dot(x), |x| x.columns(0, 1).transpose() * &x);
}

#[test]
fn factors_and_solutions() {
    for size in [1, 2, 5, 9] {
        let shape = (size, size);
        let shifted = |x: Matrix| x + Matrix::identity(size, size) * 10.0;
        fn shift<'g>(graph: &'g Graph, x: Expr<'g>) -> Expr<'g> {
            x + graph.constant(ndarray::Array2::eye(x.shape().as_rows().0)) * 10.0
        }
        check_matrix(
            shape,
            |graph, x| shift(graph, x).cholesky(),
            |x| shifted(x).cholesky().unwrap().l(),
        );
        check_matrix(
            shape,
            |graph, x| shift(graph, x).solve_lower(x),
            |x| shifted(x.clone()).solve_lower_triangular(&x).unwrap(),
        );
        check_matrix(
            shape,
            |graph, x| shift(graph, x).solve_lower_transposed(x.column(0)),
            |x| shifted(x.clone()).tr_solve_lower_triangular(&x.columns(0, 1)).unwrap(),
        );
        // Reversed rows put the large elements off the diagonal, so the elimination must pivot.
        let reversed: Vec<_> = (0..size).rev().collect();
        let index: Vec<_> = reversed.iter().map(|&row| row as f64).collect();
        check_matrix(
            shape,
            |graph, x| shift(graph, x).take(graph.constant(index)).solve(x),
            |x| shifted(x.clone()).select_rows(&reversed).lu().solve(&x).unwrap(),
        );
    }
}

#[test]
fn a_matrix_that_cannot_be_factored_gives_nan() {
    assert!(evaluate((2, 2), &[1.0, 2.0, 2.0, 1.0], |_, x| x.cholesky()).0.is_nan());
    assert!(evaluate((2, 2), &[1.0, 2.0, 2.0, 4.0], |_, x| x.solve(x.at(0))).0.is_nan());
}
