//! Mistakes in a model or its data are errors that name the variable, the index and the way out.

use approx::assert_relative_eq;
use flujo::prelude::*;
use ndarray::array;

use crate::support::*;

#[test]
fn a_column_against_a_vector_is_an_error() {
    let message = refusal(|m| {
        m.observe(
            "y",
            Normal::new(m.data("mu", [1.0, 2.0, 3.0]), 1.0),
            array![[1.5], [2.0], [2.0]],
        );
    });
    assert_mentions(&message, &["`y` is a 3×1 matrix", "a vector of 3"]);

    let model = Model::build(|m| {
        let mu = m.param_over("mu", 3, Flat::new());
        m.observe("y", Normal::new(mu, 1.0), [1.5, 2.0, 2.0]);
    })
    .unwrap();
    assert_relative_eq!(
        log_density(&model, &[1.0, 2.0, 3.0]).0,
        -3.3818155996,
        max_relative = 1e-10
    );
    let trace =
        model.simulation().draws(1).given(Data::new().with("mu", [1.0, 2.0, 3.0])).run().unwrap();
    let terms = model.log_likelihood(&trace, &Data::new()).unwrap().all().unwrap();
    assert_eq!(terms.shape(), [1, 1, 3]);
    assert_relative_eq!(terms.sum(), -3.3818155996, max_relative = 1e-10);
}

#[test]
fn shapes_that_differ_point_at_the_users_line() {
    let message = refusal(|m| {
        let mean = m.param("a", Flat::new()) * m.data("x", [1, 2]) + m.data("w", [1, 2, 3]);
        m.observe("y", Normal::new(mean, 1.0), [1, 2]);
    });
    assert_mentions(
        &message,
        &["`a`, `x` is a vector of 2", "`w` is a vector of 3", "bad_input.rs"],
    );
    let message = refusal(|m| {
        _ = m.observe("y", Normal::new(m.data("x", [1, 2]), m.data("s", [1, 2, 3])), [1, 2])
    });
    assert_mentions(&message, &["`y` is a vector of 2", "`s` in Normal(", "a vector of 3"]);
    let message = refusal(|m| _ = m.observe("y", Normal::new(m.data("x", [1, 2]), 1.0), 5.0));
    assert_mentions(&message, &["`y` is a scalar", "a vector of 2"]);
}

#[test]
fn outcomes_are_never_coerced() {
    let counts = |y: [f64; 3]| {
        refusal(|m| _ = m.observe("y", Poisson::new(m.param("rate", HalfFlat::new())), y))
    };
    assert_mentions(&counts([1.0, 2.7, 3.0]), &["`y[1]` is 2.7", "a whole number from 0 up"]);
    assert_mentions(&counts([1.0, -2.0, 3.0]), &["`y[1]` is -2", "Poisson(mu = rate)"]);
    assert_mentions(&counts([1.0, 2.0, f64::INFINITY]), &["`y[2]` is inf"]);
    let missing = refusal(|m| _ = m.observe("y", Normal::new(0.0, 1.0), [0.5, f64::NAN]));
    assert_mentions(&missing, &["`y[1]` is NaN", "allow_missing"]);
    let too_many = refusal(|m| _ = m.observe("y", Binomial::new(m.data("n", [5, 2]), 0.5), [3, 3]));
    assert_mentions(&too_many, &["`y[1]` is 3", "from 0 to 2"]);
    assert_mentions(
        &refusal(|m| _ = m.observe("y", Normal::new(0.0, 1.0), ["a"])),
        &["`y` is text"],
    );
}

#[test]
fn predictors_and_groups_are_checked() {
    assert_mentions(
        &refusal(|m| _ = m.data("x", [0.5, f64::NAN])),
        &["`x[1]` is NaN", "data_with_missing"],
    );
    assert_mentions(
        &refusal(|m| _ = m.data("x", array![[0.0, 1.0], [f64::INFINITY, 1.0]])),
        &["`x[1, 0]` is inf"],
    );
    let index = refusal(|m| {
        let a = m.param_over("a", 3, Normal::new(0.0, 1.0));
        m.observe("y", Normal::new(a.take(m.data("group", [0, 3])), 1.0), [1, 2]);
    });
    assert_mentions(&index, &["element 1 of `group` is 3", "`a`, which has 3"]);
    assert_mentions(
        &refusal(|m| _ = m.factor("g", [1.0, f64::NAN])),
        &["`g[1]`", "cannot be missing"],
    );
    let levels = Dimension::labelled("site", ["north", "south"]);
    assert_mentions(
        &refusal(|m| _ = m.factor_in("g", &levels, ["south", "North"])),
        &["`g[1]` is `North`"],
    );
}

#[test]
fn a_bad_parameter_of_a_distribution_gains_the_variables_name() {
    assert_mentions(
        &refusal(|m| _ = m.param("tau", HalfNormal::new(-1.0))),
        &["`tau`", "`sigma` is -1", "positive"],
    );
    let by_row =
        refusal(|m| _ = m.observe("y", Normal::new(0.0, m.data("se", [1.0, 0.0])), [1, 2]));
    assert_mentions(&by_row, &["`y[1]`", "`sigma` is 0"]);
    let atoms = refusal(|m| _ = m.param("b", ZeroInflated::new(0.5, Normal::new(0.0, 1.0))));
    assert_mentions(&atoms, &["`b`", "single points"]);
}

#[test]
fn names_and_labels_must_be_distinct() {
    let twice = refusal(|m| _ = m.param("a", Flat::new()) + m.param("a", Flat::new()));
    assert_mentions(&twice, &["`a` is the name of two things"]);
    assert_mentions(&refusal(|m| _ = m.data("x", 1.0) + m.data("x", 2.0)), &["two columns"]);
    assert_mentions(&refusal(|m| _ = m.param("a[0]", Flat::new())), &["brackets"]);
    let labels =
        refusal(|m| _ = m.param_over("a", Dimension::labelled("g", ["x", "x"]), Flat::new()));
    assert_mentions(&labels, &["two elements labelled `x`"]);
}

#[test]
fn an_outcome_cannot_depend_on_a_parameter() {
    let message =
        refusal(|m| _ = m.observe("y", Normal::new(0.0, 1.0), m.param("a", Flat::new()).exp()));
    assert_mentions(&message, &["`y`", "must be data", "potential"]);
}

#[test]
fn a_huge_parameter_is_refused_at_once() {
    assert_mentions(
        &refusal(|m| _ = m.param_over("a", (1 << 20, 1 << 20), Flat::new())),
        &["the limit is"],
    );
}

#[test]
fn no_rows_leave_the_prior() {
    let model = Model::build(|m| {
        let mu = m.param("mu", Normal::new(1.0, 2.0));
        m.observe("y", Normal::new(mu * m.data("x", [0.0; 0]), 1.0), [0.0; 0]);
    });
    let fit = fit(&model.unwrap());
    assert_moments(fit.trace(), "mu", 1.0, 2.0);
    assert_eq!(fit.posterior_predictive().unwrap().get("y").unwrap().view().shape(), [4, 1000, 0]);
}

#[test]
fn a_parameter_that_no_observation_uses_is_reported() {
    let model = Model::build(|m| {
        let scale = m.param("scale", HalfNormal::new(1.0));
        m.param("ell", InverseGamma::new(4.0, 7.0));
        m.observe("y", Normal::new(m.param("mu", Normal::new(0.0, scale)), 1.0), [0.3]);
    })
    .unwrap();
    assert_eq!(model.priors().iter().filter(|prior| prior.is_unused).count(), 1);
    assert_mentions(&fit(&model).summary().to_string(), &["No observation depends on `ell`"]);
}

#[test]
fn a_factor_looks_up_only_a_table_with_its_levels() {
    for away in [["B", "C", "B"], ["B", "C", "D"]] {
        let message = refusal(|m| {
            let (home, away) = (m.factor("home", ["A", "B", "C"]), m.factor("away", away));
            let skill = 2.0 * m.param_over("skill", &home, Normal::new(0.0, 1.0));
            m.derived("gap", skill.take(&away));
        });
        assert_mentions(&message, &["`away` looks up", "`skill`", "factor_in"]);
    }
    let ids = [1234567890123456789_u64, 1234567890123456790];
    assert_mentions(&refusal(|m| _ = m.factor("id", ids)), &["`id[0]`", "as text"]);
}

#[test]
fn a_series_with_a_gap_is_not_dropped_whole() {
    let message = refusal(|m| {
        let walk =
            GaussianRandomWalk::new(m.param("mu", Flat::new()), 1.0, Normal::new(0.0, 1.0), 2);
        m.observe("y", walk, [0.0, f64::NAN, 10.0]).allow_missing();
    });
    assert_mentions(&message, &["`y[1]` is NaN", "missing in part"]);
}

#[test]
fn weights_do_not_share_a_rows_label() {
    let message = refusal(|m| {
        let z = m.param_over("z", 2, Bernoulli::new(m.param("p", Uniform::new(0.0, 1.0))));
        m.observe("y", Normal::new(10.0 * z, 1.0), [0, 10]).weighted(m.data("w", [90, 10]));
    });
    assert_mentions(&message, &["`y` has weights", "`z`", "Mixture"]);
}
