//! What is accepted, what is an error, and what has no density.

use flujo_distributions::ndarray::{Array1, arr2};
use flujo_distributions::*;
use nalgebra::{Matrix2, Vector2};

use super::{CENTRE, COVARIANCE, Outcome, rng};

#[track_caller]
fn refused<T: std::fmt::Debug, E: ToString>(outcome: Result<T, E>, message: &str) {
    let found = outcome.expect_err(message).to_string();
    assert!(found.contains(message), "{found}");
}

#[test]
fn vectors_and_matrices_come_in_many_types() -> Outcome {
    let (mu, x, rows) = ([1.0, 2.0], [0.5, 0.0], [[2.0, 0.0], [0.5, 1.0]]);
    let expected = MvNormal::from_cholesky(mu, rows)?.log_density(x);
    let (fixed, nested) = (Matrix2::new(2.0, 0.0, 0.5, 1.0), rows.map(Vec::from).to_vec());
    let dynamic = DMatrix::from_row_slice(2, 2, rows.as_flattened());
    let (array, by_columns) = (Array1::from(mu.to_vec()), arr2(&[[2.0, 0.5], [0.0, 1.0]]));
    let found = [
        MvNormal::from_cholesky(&array, arr2(&rows))?.log_density(Array1::from(x.to_vec())),
        MvNormal::from_cholesky(array.view(), by_columns.t())?.log_density(x),
        MvNormal::from_cholesky(&*array, &*arr2(&rows))?.log_density(x),
        MvNormal::from_cholesky(mu, rows.to_vec())?.log_density(x),
        MvNormal::from_cholesky(&mu[..], &rows[..])?.log_density(&x[..]),
        MvNormal::from_cholesky(mu.to_vec(), &nested)?.log_density(x.to_vec()),
        MvNormal::from_cholesky(Vector2::from(mu), fixed)?.log_density(Vector2::from(x)),
        MvNormal::from_cholesky(DVector::from_row_slice(&mu), &dynamic)?.log_density(x),
    ];
    assert_eq!(found, [expected; 8]);
    Ok(())
}

#[test]
fn bad_parameters_are_errors_that_name_the_element() {
    let identity = [[1.0, 0.0], [0.0, 1.0]];
    refused(MvNormal::<f64>::new([0.0], identity), "`mu` has 1 elements, but it must have 2");
    refused(MvNormal::<f64>::new([0.0, f64::NAN], identity), "`mu[1]` is NaN");
    refused(MvNormal::<f64>::new(0.0, [[1.0, 0.0]]), "`cov` must be a square matrix");
    refused(MvNormal::<f64>::new(0.0, vec![vec![1.0, 0.0], vec![1.0]]), "a square matrix");
    refused(MvNormal::<f64>::new(0.0, DMatrix::<f64>::zeros(0, 0)), "at least one row");
    refused(MvNormal::<f64>::new(0.0, [[1e12, 0.5], [0.0, 1e-9]]), "`cov[0, 1]` is 0.5");
    for indefinite in
        [[[1.0, 1.001], [1.001, 1.0]], [[0.0, 1.0], [1.0, 0.0]], [[1.0, 0.0], [0.0, -1e-30]]]
    {
        refused(MvNormal::<f64>::new(0.0, indefinite), "`cov` must be positive semi-definite");
    }
    refused(MvNormal::<f64>::from_precision(0.0, [[1.0; 2]; 2]), "`tau` must be positive definite");
    refused(MvNormal::<f64>::from_cholesky(0.0, [[1.0, 0.2], [0.0, 1.0]]), "`chol[0, 1]` is 0.2");
    refused(MvStudentT::<f64>::new(0.0, 0.0, identity), "MvStudentT's `nu` is 0");
    refused(Dirichlet::<f64>::new([1.0, 0.0]), "`a[1]` is 0, but it must be positive");
    refused(Dirichlet::<f64>::new(1.0), "`a` has 1 elements, but it must have at least 2");
    refused(Multinomial::<f64>::new(2.5, [0.5, 0.5]), "`n` is 2.5");
    refused(Multinomial::<f64>::new(2.0, [0.5, 0.75]), "`sum(p)` is 1.25");
    refused(Multinomial::<f64>::from_logits(2.0, [f64::NEG_INFINITY; 2]), "finite logits");
    refused(DirichletMultinomial::<f64>::new(2.0, [1.0, -1.0]), "DirichletMultinomial's `a[1]`");
    refused(LKJ::<f64>::new(1, 1.0), "LKJ's `n` is 1, but it must be from 2");
    refused(LKJCholesky::<f64>::new(usize::MAX, 1.0), "to 16384");
    refused(ZeroSumNormal::<f64>::new(-1.0, 3), "`sigma` is -1");
    refused(AR::new([0.5], 1.0, Normal::STANDARD, usize::MAX), "`steps`");
    refused(AR::new([0.5], 1.0, Normal::<f64>::new(0.0, 0.0), 3), "Normal's `sigma` is 0");
    refused(GaussianRandomWalk::new(f64::NAN, 1.0, Normal::STANDARD, 3), "`mu` is NaN");
    refused(GaussianRandomWalk::new(0.0, 1.0, Poisson::<f64>::new(1.0), 3), "cannot hold Poisson");
}

#[test]
fn values_outside_the_support_have_no_density() -> Outcome {
    let (normal, matrices) = (MvNormal::new(CENTRE, COVARIANCE)?, LKJ::new(2, 2.0)?);
    let (counts, factors) = (Multinomial::new(3.0, [0.5, 0.5])?, LKJCholesky::new(2, 2.0)?);
    let logs = [
        normal.log_density([0.0, 0.0]),
        normal.log_density(Vec::<f64>::new()),
        normal.log_density([f64::INFINITY, f64::INFINITY, 0.0]),
        normal.log_density([f64::MAX, f64::MIN, f64::MAX]),
        Dirichlet::new([1.0, 1.0])?.log_density([0.5, 0.6]),
        Dirichlet::new([1.0, 1.0])?.log_density([-0.5, 1.5]),
        counts.log_density([1.5, 1.5]),
        counts.log_density([1.0, 1.0]),
        counts.log_density([-1.0, 4.0]),
        ZeroSumNormal::new(1e-12, 2)?.log_density([1e-12, 0.0]),
        matrices.log_density([[1.0, 1.0], [1.0, 1.0]]),
        matrices.log_density([[1.0, 0.1], [0.2, 1.0]]),
        matrices.log_density([[2.0, 0.0], [0.0, 1.0]]),
        matrices.log_density(vec![vec![1.0, 0.0], vec![0.0]]),
        factors.log_density([[1.0, 0.0], [0.6, -0.8]]),
        factors.log_density([[1.0, 0.0], [0.6, 0.9]]),
        factors.log_density([[0.8, 0.6], [0.0, 1.0]]),
        AR::new([0.5, 0.1], 1.0, Normal::STANDARD, 3)?.log_density([0.0]),
    ];
    assert_eq!(logs, [f64::NEG_INFINITY; 18]);
    assert!(normal.log_density([0.0, f64::NAN, 0.0]).is_nan());
    Ok(())
}

#[test]
fn what_does_not_exist_says_so() -> Outcome {
    refused(MvStudentT::new(1.0, CENTRE, COVARIANCE)?.mean(), "no mean");
    refused(MvStudentT::new(2.0, CENTRE, COVARIANCE)?.covariance(), "no covariance");
    refused(Dirichlet::new([0.5, 2.0, 2.0])?.mode(), "no mode");
    refused(LKJ::new(3, 1.0)?.mode(), "no mode");
    refused(ZeroSumNormal::new(1.0, 1_000_000)?.covariance(), "the limit is 16384");
    refused(GaussianRandomWalk::new(0.0, 1.0, Flat::new(), 3)?.draw(&mut rng()), "Flat");
    Ok(())
}
