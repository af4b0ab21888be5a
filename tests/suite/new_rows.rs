//! What follows new rows in a prediction, and what keeps its training value.

use approx::assert_relative_eq;
use flujo::model::ModelError;
use flujo::prelude::*;

use crate::support::*;

const X: [f64; 6] = [1.0, 2.0, 3.0, 4.0, 5.0, 6.0];

/// Expected values for new rows, under a posterior that is one draw with the given values.
fn expect(statements: impl FnOnce(&Builder), given: Data, rows: Data) -> Result<Trace, ModelError> {
    let model = Model::build(statements).unwrap();
    let posterior = model.simulation().draws(1).seed(1).given(given).run().unwrap();
    model.simulation().posterior(&posterior).data(rows).new_groups().expected().run()
}

fn value(trace: &Trace, name: &str) -> f64 {
    trace.element(name).unwrap().sum()
}

#[test]
fn a_summary_of_the_rows_follows_the_new_ones_whole() {
    let statements = |m: &Builder| {
        let (mu, w) = (m.param("b", Normal::new(0.0, 1.0)) * m.data("x", X), m.data("w", [10; 6]));
        m.derived("average", mu.mean());
        m.derived("weighted", (mu * (w / w.sum())).sum());
        m.observe("y", Normal::new(mu, 1.0), X);
    };
    let rows = Data::new().with("x", [10, 20]).with("w", [1, 3]);
    let means = expect(statements, Data::new().with("b", 1.0), rows).unwrap();
    assert_eq!((value(&means, "average"), value(&means, "weighted")), (15.0, 17.5));
}

#[test]
fn a_centre_that_depends_on_parameters_stays_on_the_training_rows() {
    let statements = |m: &Builder| {
        let x =
            m.data_with_missing("x", Normal::new(0.0, 1.0), [1.0, 2.0, f64::NAN, 4.0, 5.0, 6.0]);
        let f = x * m.param("b", Normal::new(0.0, 1.0));
        m.observe("y", Normal::new(f - f.mean() + 100.0 * m.frozen(f.at(0)), 1.0), X);
    };
    let given = Data::new().with("b", 2.0).with("x_missing", 3.0);
    assert_relative_eq!(
        value(&expect(statements, given, Data::new().with("x", [3.0])).unwrap(), "y[0]"),
        199.0
    );
}

#[test]
fn a_new_group_cannot_move_the_old_ones() {
    let statements = |m: &Builder| {
        let g = m.factor("g", ["a", "b", "c"]);
        let z = m.param_over("z", &g, Normal::new(0.0, 10.0));
        m.observe("y", Normal::new((z - z.mean()).take(&g), 1.0), [0, 0, 0]);
    };
    let of = |labels: &[&str]| {
        expect(statements, Data::new().with("z", [1, 2, 3]), Data::new().with("g", labels))
    };
    assert_eq!(value(&of(&["a"]).unwrap(), "y[0]"), -1.0);
    assert_mentions(&of(&["a", "new"]).unwrap_err().to_string(), &["`z` cannot get new groups"]);
}

#[test]
fn a_predictor_can_act_through_a_rows_label() {
    let statements = |m: &Builder| {
        let z = m.param(
            "z",
            Bernoulli::from_logit(m.param("c", Normal::new(0.0, 1.0)) * m.data("w", X)),
        );
        m.observe("y", Normal::new(10.0 * z + m.data("x", X), 1.0), X);
    };
    let of = |rows| expect(statements, Data::new().with("c", 100.0), rows);
    let means = of(Data::new().with("w", [9, -9]).with("x", [1, 2])).unwrap();
    assert_eq!((value(&means, "y[0]"), value(&means, "y[1]")), (11.0, 2.0));
    assert_mentions(&of(Data::new().with("x", X)).unwrap_err().to_string(), &["`w` is needed"]);
}

#[test]
fn training_rows_are_not_reused_when_the_lengths_happen_to_agree() {
    let message = |statements: &dyn Fn(&Builder)| {
        expect(statements, Data::new(), Data::new().with("x", X)).unwrap_err().to_string()
    };
    let through_a_prior = message(&|m| {
        m.observe("y", Normal::new(m.param("theta", Normal::new(m.data("x", X), 0.1)), 1.0), X);
    });
    assert_mentions(&through_a_prior, &["`theta` has one element for each training row"]);
    let path = message(&|m| {
        let path = m.param_over("e", 6, Normal::new(0.0, 1.0)).cumulative_sum();
        m.observe("y", Normal::new(path + m.data("x", X), 1.0), X);
    });
    assert_mentions(&path, &["`e` has one element for each training row"]);
    let lags = message(&|m| {
        let y = m.data("y", [0; 7]);
        m.observe("next", Normal::new(y.slice(..-1) + m.data("x", X), 1.0), y.slice(1..));
    });
    assert_mentions(&lags, &["`y` is needed"]);
    let unused = message(&|m| {
        m.observe("total", Normal::new(m.data("x", X).sum(), 1.0), 20.0);
    });
    assert_mentions(&unused, &["`x` was given, but no outcome follows it"]);
}
