//! As likelihoods, the graph forms agree with the plain ones, and gradients with finite differences.

use flujo::distributions::{DMatrix, DVector, ParameterError};
use flujo::prelude::*;
use ndarray::{Array2, array};

use super::{CENTRE, COVARIANCE, assert_close, assert_gradient, build, rows, somewhere};
use crate::support::{log_density, parts, values};

/// Checks a model against a plain log likelihood, which takes the values of its parameters.
#[track_caller]
fn check(model: &Model, plain: impl Fn(&[f64]) -> Result<f64, ParameterError>) {
    let position = somewhere(model);
    assert_close(parts(model, &position).likelihood, plain(&values(model, &position)).unwrap());
    assert_gradient(model, &position);
}

fn total(family: impl Multivariate<Value = DVector<f64>>, y: &Array2<f64>) -> f64 {
    y.rows().into_iter().map(|row| family.log_density(row.to_vec())).sum()
}

fn square(entries: &[f64]) -> DMatrix<f64> {
    DMatrix::from_row_slice(3, 3, &entries[..9])
}

#[test]
fn normal_and_t_rows_in_all_three_forms() {
    let y = rows(MvNormal::<f64>::new(CENTRE, COVARIANCE).unwrap(), 7);
    for form in 0..6 {
        let model = build(|m| {
            let correlations = m.param("correlations", LKJCholesky::new(3, 2.0));
            let sd = m.param_over("sd", 3, Exponential::new(1.0));
            let mu = m.param_over("mu", 3, Normal::new(0.0, 1.0));
            let nu = m.param("nu", Gamma::new(2.0, 0.1));
            let lower = sd.as_columns_of(correlations) * correlations;
            let matrix = lower.dot(lower.transpose());
            match form {
                0 => m.observe("y", MvNormal::new(mu, matrix), &y),
                1 => m.observe("y", MvNormal::from_precision(mu, matrix), &y),
                2 => m.observe("y", MvNormal::from_cholesky(mu, lower), &y),
                3 => m.observe("y", MvStudentT::new(nu, mu, matrix), &y),
                4 => m.observe("y", MvStudentT::from_precision(nu, mu, matrix), &y),
                _ => m.observe("y", MvStudentT::from_cholesky(nu, mu, lower), &y),
            };
        });
        check(&model, |at| {
            let lower = DMatrix::from_diagonal(&DVector::from_row_slice(&at[9..12])) * square(at);
            let (matrix, mu, nu) = (&lower * lower.transpose(), &at[12..15], at[15]);
            Ok(match form {
                0 | 2 => total(MvNormal::new(mu, matrix)?, &y),
                1 => total(MvNormal::from_precision(mu, matrix)?, &y),
                3 | 5 => total(MvStudentT::new(nu, mu, matrix)?, &y),
                _ => total(MvStudentT::from_precision(nu, mu, matrix)?, &y),
            })
        });
    }
}

#[test]
fn each_row_may_have_its_own_mean_and_degrees_of_freedom() {
    // As many rows as columns, so that a mix-up of the two would fit.
    let (x, y) = ([1.0, 2.0, 4.0], rows(MvNormal::<f64>::new(CENTRE, COVARIANCE).unwrap(), 3));
    let model = build(|m| {
        let (slope, x) = (m.param("slope", Exponential::new(1.0)), m.data("x", x));
        m.observe("y", MvStudentT::new(slope * x, [slope * x, slope, -x], COVARIANCE), &y);
    });
    check(&model, |at| {
        let of_row = |(row, x): (usize, f64)| {
            let family = MvStudentT::new(at[0] * x, [at[0] * x, at[0], -x], COVARIANCE)?;
            Ok(family.log_density(y.row(row).to_vec()))
        };
        x.into_iter().enumerate().map(of_row).sum()
    });
}

#[test]
fn one_vector_may_have_a_scalar_mean_and_a_matrix_of_scalars() {
    let model = build(|m| {
        let (mu, r) = (m.param("mu", Normal::new(0.0, 1.0)), m.param("r", Uniform::new(-1.0, 1.0)));
        m.observe("y", MvNormal::new(mu, [[1.0.into(), r], [r, 2.0.into()]]), [0.3, -1.0]);
        m.observe("z", MvNormal::new(mu, COVARIANCE), CENTRE);
    });
    check(&model, |at| {
        let first = MvNormal::new(at[0], [[1.0, at[1]], [at[1], 2.0]])?.log_density([0.3, -1.0]);
        Ok(first + MvNormal::new(at[0], COVARIANCE)?.log_density(CENTRE))
    });
}

#[test]
fn compositions_and_counts_of_any_size() {
    let shares = rows(Dirichlet::<f64>::new([2.0, 3.0, 5.0]).unwrap(), 4);
    let counts = array![[0.0, 2.0, 5.0], [0.0, 0.0, 0.0], [900.0, 0.0, 3e3], [1.0, 1.0, 1.0]];
    let n = [7.0, 0.0, 3900.0, 3.0];
    for scale in [1.0, 5e3] {
        let model = build(|m| {
            let p = m.param("p", Dirichlet::new([1.0, 1.0, 1.0]));
            let a = m.param_over("a", (4, 3), Exponential::new(1.0)) * scale;
            let n = m.data("n", n);
            m.observe("shared", Dirichlet::new(p * scale), &shares);
            m.observe("own", Dirichlet::new(a), &shares);
            m.observe("counts", Multinomial::new(n, p), &counts);
            m.observe("from_logits", Multinomial::from_logits(n, a.ln()), &counts);
            m.observe("spread", DirichletMultinomial::new(n, a), &counts);
            m.observe("pooled", DirichletMultinomial::new(n, p * scale), &counts);
        });
        check(&model, |at| {
            let p = DVector::from_row_slice(&at[..3]);
            let of_row = |row: usize| {
                let a = DVector::from_row_slice(&at[3 + 3 * row..][..3]) * scale;
                let (x, k) = (shares.row(row).to_vec(), counts.row(row).to_vec());
                Ok(Dirichlet::new(&p * scale)?.log_density(&x)
                    + Dirichlet::new(&a)?.log_density(&x)
                    + Multinomial::new(n[row], &p)?.log_density(&k)
                    + Multinomial::new(n[row], &a / a.sum())?.log_density(&k)
                    + DirichletMultinomial::new(n[row], &a)?.log_density(&k)
                    + DirichletMultinomial::new(n[row], &p * scale)?.log_density(&k))
            };
            (0..4).map(of_row).sum()
        });
    }
}

#[test]
fn a_category_with_no_probability_leaves_the_gradient_alone() {
    let model = build(|m| {
        let p = m.param("p", Uniform::new(0.0, 1.0));
        m.observe("y", Multinomial::new(4.0, [0.0.into(), p, 1.0 - p]), [0.0, 1.0, 3.0]);
    });
    let position = [0.25.logit()];
    assert_close(parts(&model, &position).likelihood, -0.863046217355343);
    assert_gradient(&model, &position);
}

#[test]
fn correlation_matrices_and_their_factors() {
    let matrix = LKJ::new(3, 1.0).unwrap().draw(&mut super::stream(1)).unwrap();
    let lower = matrix.clone().cholesky().unwrap().unpack();
    let array = |matrix: &DMatrix<f64>| Array2::from_shape_fn((3, 3), |place| matrix[place]);
    let model = build(|m| {
        let eta = m.param("eta", Exponential::new(1.0));
        m.observe("matrix", LKJ::new(3, eta), array(&matrix));
        m.observe("lower", LKJCholesky::new(3, 2.0 * eta), array(&lower));
    });
    check(&model, |at| {
        let first = LKJ::new(3, at[0])?.log_density(&matrix);
        Ok(first + LKJCholesky::new(3, 2.0 * at[0])?.log_density(&lower))
    });
}

#[test]
fn a_model_takes_ndarray_parameters() {
    let (centre, covariance) = (ndarray::arr1(&CENTRE), ndarray::arr2(&COVARIANCE));
    let model = build(|m| {
        m.param("x", MvNormal::new(&centre, &covariance));
        let nu = m.param("nu", Exponential::new(1.0));
        m.observe("y", MvStudentT::new(nu, centre.view(), covariance.clone()), [0.3, 0.1, -1.0]);
    });
    check(&model, |at| {
        Ok(MvStudentT::new(at[3], CENTRE, COVARIANCE)?.log_density([0.3, 0.1, -1.0]))
    });
}

#[test]
fn series_and_zero_sums() {
    let y = rows(ZeroSumNormal::<f64>::new(1.0, 6).unwrap(), 2);
    let model = build(|m| {
        let rho = m.param_over("rho", 2, Normal::new(0.0, 1.0));
        let sigma = m.param_over("sigma", 2, Exponential::new(1.0));
        let mu = m.param("mu", Normal::new(0.0, 1.0));
        m.observe("zero_sum", ZeroSumNormal::new(sigma, 6), &y);
        m.observe("walk", GaussianRandomWalk::new(mu, sigma, Normal::new(rho, 2.0), 5), &y);
        m.observe("second", AR::with_constant(mu, rho, sigma, Cauchy::new(mu, sigma), 4), &y);
        m.observe("first", AR::new(mu, 0.5, Normal::new(0.0, 1.0), 5), y.row(0));
    });
    check(&model, |at| {
        let (rho, mu) = (&at[..2], at[4]);
        let of_row = |row: usize| {
            let (x, sigma) = (y.row(row).to_vec(), at[2 + row]);
            Ok(ZeroSumNormal::new(sigma, 6)?.log_density(&x)
                + GaussianRandomWalk::new(mu, sigma, Normal::new(rho[row], 2.0), 5)?
                    .log_density(&x)
                + AR::with_constant(mu, rho, sigma, Cauchy::new(mu, sigma), 4)?.log_density(&x))
        };
        let first = AR::new(mu, 0.5, Normal::STANDARD, 5)?.log_density(y.row(0).to_vec());
        Ok(first + (0..2).map(of_row).sum::<Result<f64, ParameterError>>()?)
    });
}

#[test]
fn a_missing_row_is_left_out_and_a_weight_repeats_one() {
    let y = array![[0.3, 1.0], [f64::NAN, f64::NAN], [-0.5, 0.1]];
    let model = build(|m| {
        let r = m.param("r", LKJ::new(2, 1.0));
        m.observe("y", MvNormal::new(0.0, r), &y).allow_missing().weighted(m.data("w", [2, 1, 1]));
    });
    check(&model, |at| {
        let family = MvNormal::new(0.0, DMatrix::from_row_slice(2, 2, at))?;
        Ok(2.0 * family.log_density([0.3, 1.0]) + family.log_density([-0.5, 0.1]))
    });
}

#[test]
fn an_unknown_total_is_the_sum_of_the_counts() {
    let model = build(|m| {
        let p = m.param("p", Dirichlet::new([1.0, 1.0]));
        let n = m.param("n", DiscreteUniform::new(0.0, 9.0));
        m.observe("y", Multinomial::new(n, p), [1.0, 3.0]);
    });
    // A tenth for n, 4 / 16 for the counts, and a quarter for the Jacobian.
    assert_close(log_density(&model, &[0.0]).0, f64::ln(0.1 * 0.25 * 0.25));
    assert_eq!(values(&model, &[0.0])[2], 4.0);
}
