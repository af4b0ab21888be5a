//! As priors, NUTS and forward draws both recover the known moments.

use flujo::prelude::*;

use super::{CENTRE, COVARIANCE, LOWER, assert_close, assert_gradient, build, somewhere};
use crate::support::{assert_moments, fit};

/// Checks each element of `x`, of which every row follows `plain`.
#[track_caller]
fn check(model: &Model, plain: impl Multivariate) {
    use flujo::distributions::multivariate::Event;
    let means = plain.mean().unwrap().into_array().transpose();
    let variances = plain.covariance().unwrap().diagonal();
    assert_gradient(model, &somewhere(model));
    let (fit, forward) = (fit(model), model.simulation().draws(4000).seed(1).run().unwrap());
    for trace in [fit.trace(), &forward] {
        for (at, (name, draws)) in trace.get("x").unwrap().elements().enumerate() {
            match (means[at % means.len()], variances[at % means.len()]) {
                (mean, 0.0) => draws.iter().for_each(|&x| assert_close(x, mean)),
                (mean, variance) => assert_moments(trace, &name, mean, variance.sqrt()),
            }
        }
    }
}

/// The same constructor serves in a model and alone.
macro_rules! recovers {
    ($family:expr) => {
        check(&build(|m| _ = m.param("x", $family)), $family.unwrap())
    };
    ($axes:expr, $family:expr) => {
        check(&build(|m| _ = m.param_over("x", $axes, $family)), $family.unwrap())
    };
}

#[test]
fn normal_and_t_vectors() {
    recovers!(MvNormal::new(CENTRE, COVARIANCE));
    recovers!((2, 3), MvNormal::from_precision(CENTRE, COVARIANCE));
    recovers!(MvStudentT::from_cholesky(12.0, CENTRE, LOWER));
}

#[test]
fn simplexes_and_zero_sums() {
    recovers!(Dirichlet::new([1.0, 1.0]));
    recovers!((2, 4), Dirichlet::new([0.4, 3.0, 1.0, 8.0]));
    recovers!(ZeroSumNormal::new(3.0, 4));
    recovers!((3, 2), ZeroSumNormal::new(0.1, 2));
}

#[test]
fn correlation_matrices_and_their_factors() {
    recovers!(LKJ::new(4, 1.0));
    recovers!(LKJ::new(2, 0.1));
    recovers!(LKJCholesky::new(4, 2.0));
}

#[test]
fn series() {
    recovers!(GaussianRandomWalk::new(0.5, 0.7, Normal::new(2.0, 1.0), 5));
    recovers!((2, 5), AR::with_constant(1.0, [0.5, -0.3], 0.8, Logistic::new(0.0, 1.0), 3));
}

#[test]
fn a_plain_distribution_is_a_prior() {
    let normal = MvNormal::<f64>::from_cholesky(CENTRE, LOWER).unwrap();
    check(&build(|m| _ = m.param("x", normal.clone())), normal);
    let walk = GaussianRandomWalk::new(0.0, 1.0, Normal::STANDARD, 2).unwrap();
    check(&build(|m| _ = m.param("x", walk.clone())), walk);
}

#[test]
fn parameters_by_row_give_a_row_each() {
    let model = build(|m| {
        m.param("x", ZeroSumNormal::new(m.data("sigma", [1.0, 10.0]), 2));
        m.param("p", Dirichlet::new(m.data("a", ndarray::array![[1.0, 1.0], [1.0, 3.0]])));
    });
    for trace in [fit(&model).trace(), &model.simulation().seed(1).run().unwrap()] {
        assert_moments(trace, "x[0, 1]", 0.0, f64::sqrt(0.5));
        assert_moments(trace, "x[1, 0]", 0.0, f64::sqrt(50.0));
        assert_moments(trace, "p[0, 0]", 0.5, f64::sqrt(1.0 / 12.0));
        assert_moments(trace, "p[1, 0]", 0.25, f64::sqrt(3.0 / 80.0));
    }
}

#[test]
fn a_model_prints_its_families() {
    let model = build(|m| {
        let p = m.param("p", Dirichlet::new([1.0, 2.0]));
        m.param("walk", GaussianRandomWalk::new(0.0, 1.0, Normal::new(0.0, 5.0), 3));
        m.observe("y", Multinomial::new(3.0, p), [1, 2]);
    });
    crate::support::assert_mentions(
        &model.to_string(),
        &[
            "~ Dirichlet(a = [1, 2])",
            "~ GaussianRandomWalk(mu = 0, sigma = 1, init = Normal(mu = 0, sigma = 5))",
            "~ Multinomial(n = 3, p = p)",
        ],
    );
}
