use approx::{assert_abs_diff_eq, assert_relative_eq};
use flujo::distributions::DMatrix;
use flujo::prelude::*;
use flujo::samplers::conjugate::*;
use ndarray::{Array2, Axis, array};

use crate::models::{COIN_EVIDENCE, tosses};
use crate::support::{assert_mentions, noise};

#[test]
fn a_coin_has_its_beta_posterior() {
    let update = beta_bernoulli(&Beta::new(1.0, 1.0).unwrap(), &tosses()).unwrap();
    assert_eq!(update.posterior, Beta::new(7.0, 15.0).unwrap());
    let (low, high) = update.posterior.highest_density_interval(0.94).unwrap();
    assert_abs_diff_eq!([low, high][..], [0.14134, 0.50062][..], epsilon = 5e-6);
    assert_abs_diff_eq!(update.posterior.sd().unwrap(), 0.097120, epsilon = 5e-7);
    assert_abs_diff_eq!(update.log_evidence, COIN_EVIDENCE, epsilon = 5e-7);
    assert_abs_diff_eq!(update.predictive().unwrap().mean().unwrap(), 0.318182, epsilon = 5e-7);
}

/// Bayes's rule holds at any point: evidence × posterior = prior × likelihood. The predictive
/// density of the last datum is the ratio of the evidences with it and without.
#[track_caller]
fn assert_coherent(evidences: [f64; 2], [prior, likelihood, posterior]: [f64; 3], predictive: f64) {
    assert_relative_eq!(evidences[1], prior + likelihood - posterior, max_relative = 1e-10);
    assert_relative_eq!(evidences[1] - evidences[0], predictive, max_relative = 1e-9);
}

fn total(count: usize, term: impl Fn(usize) -> f64) -> f64 {
    (0..count).map(term).sum()
}

#[test]
fn rates_and_probabilities_obey_bayes_rule() {
    let (counts, sizes) = ([3.0, 0.0, 11.0, 4.0], [9.0, 2.0, 11.0, 30.0]);
    for (a, b, x) in [(0.3, 2.0, 0.4), (40.0, 0.01, 0.9), (1e-6, 1e3, 0.01)] {
        let prior = Beta::new(a, b).unwrap();
        let [part, all] = [3, 4].map(|n| beta_binomial(&prior, &counts[..n], &sizes[..n]).unwrap());
        let likelihood =
            total(4, |at| Binomial::<f64>::new(sizes[at], x).unwrap().log_density(counts[at]));
        let densities = [prior.log_density(x), likelihood, all.posterior.log_density(x)];
        let next = part.predictive(30.0).unwrap().log_density(4.0);
        assert_coherent([part.log_evidence, all.log_evidence], densities, next);

        let prior = Gamma::new(a, b).unwrap();
        let [part, all] =
            [3, 4].map(|n| gamma_poisson_exposed(&prior, &counts[..n], &sizes[..n]).unwrap());
        let likelihood =
            total(4, |at| Poisson::<f64>::new(sizes[at] * x).unwrap().log_density(counts[at]));
        let densities = [prior.log_density(x), likelihood, all.posterior.log_density(x)];
        let next = part.predictive(30.0).unwrap().log_density(4.0);
        assert_coherent([part.log_evidence, all.log_evidence], densities, next);

        let [part, all] = [3, 4].map(|n| gamma_exponential(&prior, &sizes[..n]).unwrap());
        let likelihood = total(4, |at| Exponential::<f64>::new(x).unwrap().log_density(sizes[at]));
        let densities = [prior.log_density(x), likelihood, all.posterior.log_density(x)];
        let next = part.predictive().unwrap().log_density(30.0);
        assert_coherent([part.log_evidence, all.log_evidence], densities, next);

        let (prior, p) = (Dirichlet::new([a, b, 1.5]).unwrap(), [0.5 * x, 0.5 * x, 1.0 - x]);
        let rows = array![[3.0, 0.0, 2.0], [1.0, 7.0, 1.0]];
        let [part, all] = [1, 2]
            .map(|n| dirichlet_multinomial(&prior, rows.view().split_at(Axis(0), n).0).unwrap());
        let row = |at: usize| {
            Multinomial::new(rows.row(at).sum(), p).unwrap().log_density(rows.row(at).to_vec())
        };
        let densities = [prior.log_density(p), total(2, row), all.posterior.log_density(p)];
        let next = part.predictive(9.0).unwrap().log_density([1.0, 7.0, 1.0]);
        assert_coherent([part.log_evidence, all.log_evidence], densities, next);
    }
}

#[test]
fn a_very_sure_prior_loses_no_digits() {
    let sure = gamma_poisson(&Gamma::new(3e15, 1e15).unwrap(), &[2.0]).unwrap();
    assert_relative_eq!(sure.log_evidence, 4.5_f64.ln() - 3.0, max_relative = 1e-12);
    let sure = beta_bernoulli(&Beta::new(1e15, 3e15).unwrap(), &[1.0, 0.0]).unwrap();
    assert_relative_eq!(sure.log_evidence, 0.1875_f64.ln(), max_relative = 1e-12);
}

fn regression_data() -> (Array2<f64>, Vec<f64>, MvNormal) {
    let prior =
        MvNormal::new([1.0, -2.0, 0.5], [[4.0, 1.0, 0.0], [1.0, 2.0, 0.3], [0.0, 0.3, 9.0]]);
    (Array2::from_shape_vec((7, 3), noise(1, 21)).unwrap(), noise(2, 7), prior.unwrap())
}

#[test]
fn a_regression_has_the_evidence_of_its_marginal_distribution() {
    let (design, y, coefficients) = regression_data();
    let x = DMatrix::from_row_iterator(7, 3, design.iter().copied());
    let (mean, covariance) = (coefficients.mean().unwrap(), coefficients.covariance().unwrap());
    let spread = |noise: f64| &x * &covariance * x.transpose() + DMatrix::identity(7, 7) * noise;
    let (first, last) = design.view().split_at(Axis(0), 5);

    let known = regression_known_sd(&coefficients, 0.5, &design, &y).unwrap();
    let marginal = MvNormal::new(&x * &mean, spread(0.25)).unwrap();
    assert_relative_eq!(known.log_evidence, marginal.log_density(&y), max_relative = 1e-12);
    let part = regression_known_sd(&coefficients, 0.5, first, &y[..5]).unwrap();
    let likelihood =
        total(7, |at| Normal::<f64>::new(x.row(at).sum(), 0.5).unwrap().log_density(y[at]));
    let densities =
        [coefficients.log_density([1.0; 3]), likelihood, known.posterior.log_density([1.0; 3])];
    let next = part.predictive(0.5, last).unwrap().log_density(&y[5..]);
    assert_coherent([part.log_evidence, known.log_evidence], densities, next);

    let prior =
        NormalInverseGamma::new(&coefficients, InverseGamma::new(3.0, 1.5).unwrap()).unwrap();
    let all = regression(&prior, &design, &y).unwrap();
    let marginal = MvStudentT::new(6.0, &x * &mean, spread(1.0) * 0.5).unwrap();
    assert_relative_eq!(all.log_evidence, marginal.log_density(&y), max_relative = 1e-12);
    let part = regression(&prior, first, &y[..5]).unwrap();
    let rest = regression(&part.posterior, last, &y[5..]).unwrap();
    let next = part.predictive(last).unwrap().log_density(&y[5..]);
    assert_relative_eq!(part.log_evidence + next, all.log_evidence, max_relative = 1e-12);
    assert_relative_eq!(rest.log_evidence, next, max_relative = 1e-12);
    let [once, twice] =
        [&all, &rest].map(|it| it.posterior.coefficients().unwrap().log_density([1.0; 3]));
    assert_relative_eq!(once, twice, max_relative = 1e-12);
}

#[test]
fn a_normal_mean_follows_the_textbook_formulas_far_from_zero() {
    let y = [1.0, 2.0, 6.0].map(|y| y + 1e9);
    let known = normal_known_sd(&Normal::new(1e9, 2.0).unwrap(), 2.0, &y).unwrap();
    assert_abs_diff_eq!(
        [known.posterior.mu() - 1e9, known.posterior.sigma()][..],
        [2.25, 1.0][..],
        epsilon = 1e-6
    );
    assert_relative_eq!(known.predictive(2.0).unwrap().sigma(), 5_f64.sqrt(), max_relative = 1e-12);

    let prior =
        NormalInverseGamma::of_mean(1e9, 1.0, InverseGamma::new(2.0, 1.0).unwrap()).unwrap();
    let [part, all] = [2, 3].map(|n| normal(&prior, &y[..n]).unwrap());
    // 1 + ½ (14 + ¾ × 9).
    assert_relative_eq!(all.posterior.variance().scale(), 11.375, max_relative = 1e-12);
    assert_relative_eq!(
        all.posterior.marginals().unwrap()[0].sigma(),
        0.8125_f64.sqrt(),
        max_relative = 1e-12
    );
    let next = part.predictive().unwrap().log_density(y[2]);
    assert_abs_diff_eq!(all.log_evidence - part.log_evidence, next, epsilon = 1e-6);
    assert_abs_diff_eq!(normal(&prior, &[]).unwrap().log_evidence, 0.0, epsilon = 1e-15);
}

#[test]
fn bad_data_are_named() {
    let (beta, gamma) = (Beta::new(1.0, 1.0).unwrap(), Gamma::new(1.0, 1.0).unwrap());
    let (design, y, prior) = regression_data();
    let singular = MvNormal::new([0.0; 3], [[1.0; 3]; 3]).unwrap();
    let refusals = [
        (beta_bernoulli(&beta, &[0.0, 2.0]).err(), "`outcomes[1]` is 2"),
        (beta_binomial(&beta, &[3.0], &[2.0]).err(), "at most its number of trials"),
        (beta_binomial(&beta, &[3.0], &[]).err(), "`trials` has 0 elements"),
        (gamma_poisson(&gamma, &[1.0, 2.7]).err(), "`counts[1]` is 2.7"),
        (gamma_exponential(&gamma, &[f64::NAN]).err(), "`times[0]` is NaN"),
        (regression_known_sd(&prior, 1.0, &design, &y[1..]).err(), "`design` has 7 rows"),
        (regression_known_sd(&prior, -1.0, &design, &y).err(), "sigma"),
        (regression_known_sd(&singular, 1.0, &design, &y).err(), "singular"),
        (normal_known_sd(&Normal::STANDARD, 1.0, &[1e300, -1e300]).err(), "overflows"),
    ];
    for (error, part) in refusals {
        assert_mentions(&error.expect(part).to_string(), &[part]);
    }
}
