//! Mistakes are refused when the model is built, with the variable and the index.

use flujo::core::Target;
use flujo::prelude::*;
use ndarray::array;

use super::{COVARIANCE, build};
use crate::support::{assert_mentions, log_density, refusal};

macro_rules! refused {
    (|$m:ident| $statement:expr, $($part:expr),+) => {
        assert_mentions(&refusal(|$m| _ = $statement), &[$($part),+])
    };
}

#[test]
fn observed_values_must_be_in_the_support() {
    let half = [0.5, 0.5];
    let (fraction, short) = (array![[1.0, 2.0], [0.5, 2.5]], array![[1.0, 2.0], [1.0, 3.0]]);
    refused!(
        |m| m.observe("y", Multinomial::new(3.0, half), &fraction),
        "`y[1, 0]` is 0.5",
        "whole"
    );
    refused!(|m| m.observe("y", Multinomial::new(3.0, half), [-1, 4]), "`y[0]` is -1");
    refused!(
        |m| m.observe("y", DirichletMultinomial::new(m.data("n", [3, 5]), half), &short),
        "`sum(y[1])` is 4",
        "which is 5"
    );
    refused!(|m| m.observe("y", Dirichlet::new(half), [0.5, 0.75]), "`sum(y)` is 1.25", "divide");
    refused!(|m| m.observe("y", Dirichlet::new(half), [1.5, -0.5]), "`y[1]` is -0.5");
    refused!(|m| m.observe("y", ZeroSumNormal::new(1.0, 2), &short), "`sum(y[0])` is 3");
    refused!(|m| m.observe("y", LKJ::new(2, 1.0), &short), "`y[0, 1]` is 2", "mirror");
    refused!(
        |m| m.observe("y", LKJ::new(2, 1.0), array![[1.0, 2.0], [2.0, 1.0]]),
        "`y` must be positive definite"
    );
    refused!(|m| m.observe("y", MvNormal::new(0.0, COVARIANCE), [0.0, f64::NAN, 1.0]), "`y[1]`");
}

#[test]
fn shapes_must_agree() {
    refused!(
        |m| m.observe("y", MvNormal::new(0.0, COVARIANCE), [0.0, 1.0]),
        "`y` is a vector of 2"
    );
    refused!(|m| m.observe("y", Dirichlet::new([1.0, 1.0]), 0.5), "`y` is a scalar");
    refused!(|m| m.param_over("x", (3, 4), MvNormal::new(0.0, COVARIANCE)), "`x` is a 3×4 matrix");
    refused!(|m| m.param("x", MvNormal::new([0.0, 0.0], COVARIANCE)), "`x`", "`mu` has 2 elements");
    refused!(|m| m.param("x", MvNormal::new(0.0, m.data("v", [1.0, 2.0]))), "a square matrix");
    refused!(|m| m.param("x", LKJ::new(2, m.data("eta", [1.0, 2.0]))), "`eta` has 2 elements");
    refused!(
        |m| m.param(
            "x",
            MvStudentT::new(m.data("nu", [3, 4, 5]), [m.data("a", [0, 1]); 3], COVARIANCE)
        ),
        "`mu` has 2 elements",
        "3 rows of `nu`"
    );
    refused!(|m| m.ordered("x", 2, Dirichlet::new([1.0, 1.0])), "`x` is ordered");
    refused!(
        |m| m.param("x", Multinomial::new(3.0, [0.5, 0.5])),
        "`x`",
        "observed but not sampled"
    );
}

#[test]
fn known_parameters_must_meet_their_requirements() {
    refused!(|m| m.param("x", Dirichlet::new([1.0, -2.0])), "`x`", "`a[1]` is -2");
    refused!(
        |m| m.param("x", Dirichlet::new(m.data("a", array![[1.0, 1.0], [0.0, 1.0]]))),
        "`a[1, 0]` is 0"
    );
    refused!(|m| m.param("x", MvNormal::new(0.0, [[1.0, 0.5], [0.0, 1.0]])), "`cov[0, 1]` is 0.5");
    refused!(
        |m| m.param("x", MvNormal::new(0.0, [[1.0; 2]; 2])),
        "`cov` must be positive definite"
    );
    refused!(|m| m.observe("y", Multinomial::new(1.0, [0.5, 0.25]), [1, 0]), "`sum(p)` is 0.75");
    refused!(|m| m.param("x", ZeroSumNormal::new(m.data("s", [1, 0]), 3)), "x[1]", "`sigma` is 0");
}

#[test]
fn an_unknown_that_breaks_a_requirement_is_explained() {
    let model = build(|m| {
        let r = m.param("r", Normal::new(0.0, 1.0));
        m.observe("y", MvNormal::new(0.0, [[1.0.into(), r], [r, 1.0.into()]]), [0.0, 1.0]);
    });
    assert!(
        log_density(&model, &[0.5]).0.is_finite() && !log_density(&model, &[2.0]).0.is_finite()
    );
    assert_mentions(&model.explain(&[2.0]).unwrap(), &["`y`", "[[1, 2], [2, 1]]", "`r` = 2"]);

    // An upper factor would otherwise be read as its diagonal.
    let model = build(|m| {
        let lower = m.param("lower", LKJCholesky::new(2, 1.0));
        m.observe("y", MvNormal::from_cholesky(0.0, lower.transpose()), [0.0, 1.0]);
    });
    assert_mentions(&model.explain(&[0.5]).unwrap(), &["`chol[0, 1]`", "0 above it"]);
}

#[test]
fn a_given_value_must_be_in_the_support() {
    let model = build(|m| _ = m.param("p", Dirichlet::new([1.0, 1.0])));
    let error = model.simulation().given(Data::new().with("p", [0.5, 0.25])).run().unwrap_err();
    assert_mentions(&error.to_string(), &["`sum(p)` is 0.75"]);
}
