//! Large data are not copied, and memory grows no faster than the model.

use flujo::core::{Column, Target};
use flujo::prelude::*;
use ndarray::Array2;

use crate::{normals, on_threads, outcomes};

const ROWS: usize = 100_000;
const WIDTH: usize = 25;

/// The most bytes in use at once, from building a model to diagnosing a short fit of it.
fn peak(statements: impl FnOnce(&Builder<'_>) + Send) -> u64 {
    let work = || {
        let model = Model::build(statements).unwrap();
        let fit = model.fit(Nuts::default().seed(1).warmup(5).draws(13).max_depth(1)).unwrap();
        assert_eq!(fit.summary().rows().len(), model.layout().value_count());
    };
    on_threads(1, || allocation_counter::measure(work).bytes_max)
}

fn assert_less_than_the_data(bytes: u64) {
    assert!(bytes < (8 * ROWS * WIDTH) as u64 * 2 / 3, "{bytes} bytes");
}

fn columns() -> Vec<Column> {
    (0..WIDTH as u64).map(|index| normals(ROWS, index).into()).collect()
}

fn predictor<'g>(m: &Builder<'g>, columns: &[Column]) -> Expr<'g> {
    let beta = m.param_over("beta", WIDTH, Normal::new(0.0, 1.0));
    columns.iter().enumerate().map(|(at, x)| beta.at(at) * m.data(&format!("x{at}"), x)).sum()
}

#[test]
fn a_matrix_is_not_copied() {
    let x = Array2::from_shape_vec((ROWS, WIDTH), normals(ROWS * WIDTH, 0)).unwrap();
    let y = outcomes(x.column(0).iter().copied());
    assert_less_than_the_data(peak(|m| {
        let beta = m.param_over("beta", WIDTH, Normal::new(0.0, 1.0));
        m.observe("y", Bernoulli::from_logit(m.data("x", x).dot(beta)), y);
    }));
}

#[test]
fn columns_are_not_copied_to_sort_them_by_group() {
    let (columns, y) = (columns(), outcomes(normals(ROWS, 0).into_iter()));
    let group: Column = (0..ROWS).map(|row| (row % 50) as f64).collect();
    assert_less_than_the_data(peak(|m| {
        let group = m.factor("group", group);
        let effect = m.param_over("effect", &group, Normal::new(0.0, 1.0));
        m.observe("y", Bernoulli::from_logit(effect.take(&group) + predictor(m, &columns)), y);
    }));
}

#[test]
fn columns_are_not_copied_to_shrink_a_sum_of_squares() {
    let (columns, y) = (columns(), normals(ROWS, 100));
    assert_less_than_the_data(peak(|m| {
        let sigma = m.param("sigma", HalfNormal::new(1.0));
        m.observe("y", Normal::new(predictor(m, &columns), sigma), y);
    }));
}

#[test]
fn ten_times_the_rows_and_groups_take_ten_times_the_memory() {
    let [small, large] = [300, 3000].map(|groups| {
        let x = normals(10 * groups, 0);
        let y = outcomes(x.iter().copied());
        peak(|m| {
            let group = m.factor("group", (0..x.len()).map(|row| row % groups).collect::<Vec<_>>());
            let tau = m.param("tau", HalfNormal::new(1.0));
            let effect = m.param_over("effect", &group, Normal::new(0.0, tau));
            let slope = m.param("slope", Normal::new(0.0, 1.0));
            m.observe("y", Bernoulli::from_logit(effect.take(&group) + slope * m.data("x", x)), y);
        })
    });
    assert!(large <= 10 * small, "{small} bytes, and then {large}");
}

#[test]
fn a_split_gradient_allocates_nothing_while_every_thread_is_busy() {
    let (columns, y) = (columns(), outcomes(normals(ROWS, 0).into_iter()));
    let model = Model::build(|m| {
        m.observe("y", Bernoulli::from_logit(predictor(m, &columns)), y);
    });
    let (model, both) = (model.unwrap(), std::sync::Barrier::new(2));
    let count = |_: rayon::BroadcastContext<'_>| {
        let (mut evaluator, mut gradient) = (model.evaluator(), [0.0; WIDTH]);
        let mut evaluate = || assert!(evaluator.log_density(&[0.1; WIDTH], &mut gradient) < 0.0);
        both.wait();
        evaluate();
        let allocations = allocation_counter::measure(|| (0..3).for_each(|_| evaluate()));
        both.wait();
        allocations.count_total
    };
    assert_eq!(on_threads(2, || rayon::broadcast(count)), [0, 0]);
}
