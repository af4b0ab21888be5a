//! Mistakes are errors that say where they are and how to mend them.

use flujo_autodiff::{Expr, Gradient, Graph, GraphError};

fn message(function: impl for<'g> FnOnce(&'g Graph, Expr<'g>) -> Expr<'g>) -> String {
    Gradient::of(3, function).unwrap_err().to_string()
}

#[test]
fn a_column_against_a_vector_gives_both_shapes_and_the_line() {
    let text = message(|graph, x| {
        x * 2.0 + graph.name("y", graph.constant(ndarray::Array2::zeros((3, 1))))
    });
    assert!(
        text.starts_with("an expression of `x` is a vector of 3, and `y` is a 3×1 matrix"),
        "{text}"
    );
    assert!(text.contains("errors.rs") && text.contains("only scalars broadcast"), "{text}");
}

#[test]
fn a_bad_index_is_named_with_its_position() {
    for bad in [3.0, -1.0, 0.5, f64::NAN] {
        let text = message(|graph, x| x.take(graph.name("group", graph.constant(vec![0.0, bad]))));
        assert!(
            text.starts_with(&format!("element 1 of `group` is {bad}, but it indexes `x`")),
            "{text}"
        );
    }
}

#[test]
fn positions_past_the_end_are_refused() {
    assert!(message(|_, x| x.at(3)).contains("no position 3"));
    assert!(message(|_, x| x.at(-4)).contains("no position -4"));
    assert!(message(|_, x| x.slice(1..usize::MAX)).contains("does not fit"));
    assert!(
        message(|_, x| x + Expr::from(1.0).at(0)).contains("a plain number is used as a vector")
    );
}

#[test]
fn a_value_from_inside_a_scan_cannot_leave_it() {
    let text = message(|graph, x| {
        let mut leaked = x;
        graph.scan(0.0, [x], |sum, [item]| {
            leaked = sum + item;
            leaked
        });
        leaked * 2.0
    });
    assert!(text.contains("inside a scan's step"), "{text}");
}

#[test]
fn a_scan_checks_its_lengths_and_its_carry() {
    assert!(
        message(|graph, x| graph.scan(0.0, [x, x.slice(1..)], |sum, [a, b]| sum + a * b))
            .contains("one length")
    );
    assert!(message(|graph, x| graph.scan(0.0, [x], |sum, _| sum + x)).contains("keeps its shape"));
    assert!(
        message(|graph, _| graph.scan(0.0, [], |sum, []| sum)).contains("one or more sequences")
    );
}

#[test]
fn graphs_do_not_mix() {
    let (first, second) = (Graph::new(), Graph::new());
    let _ = first.variable("a", ()) + second.variable("b", ());
    assert!(first.finish().unwrap_err().to_string().contains("another graph"));
}

#[test]
fn a_missing_input_is_named() {
    let graph = Graph::new();
    let (a, b) = (graph.variable("a", ()), graph.variable("b", ()));
    let (a, product) = (graph.id(a), graph.id(a * b));
    let error = graph.finish().unwrap().compiler().program(&[a], &[product]).unwrap_err();
    assert!(error.to_string().starts_with("`b` is needed"), "{error}");
}

#[test]
fn a_huge_array_is_refused_before_it_is_made() {
    let error = Gradient::of(1 << 20, |_, x| x.diagonal_matrix()).unwrap_err();
    assert!(matches!(error, GraphError::TooLarge { .. }));
}

#[test]
fn slices_of_the_wrong_length_are_refused() {
    let error = Gradient::of(3, |_, x| x).unwrap().evaluate(&[0.0; 3], &mut [0.0; 2]).unwrap_err();
    assert_eq!(error, GraphError::Length { what: "gradient", expected: 3, found: 2 });
}
