//! Posteriors whose approximations are known exactly.

use flujo::prelude::*;
use nalgebra::{DMatrix, DVector};

use crate::support::{assert_mentions, eight_schools};
use crate::{assert_close, assert_right, error, methods};

/// Six successes in twenty, with a uniform prior: Beta(7, 15).
fn coin() -> Model {
    let tosses: Vec<_> = (0..20).map(|toss| f64::from(toss < 6)).collect();
    let statements = |m: &Builder| {
        m.observe("y", Bernoulli::new(m.param("theta", Beta::new(1.0, 1.0))), tosses);
    };
    Model::build(statements).unwrap()
}

#[test]
fn advi_reaches_the_optimum_of_the_elbo() {
    for (seed, advi) in (0..10).zip([Advi::mean_field(), Advi::full_rank()].iter().cycle()) {
        let fit = advi.clone().seed(seed).approximate(&coin()).unwrap();
        assert_close(fit.gaussian.mean()[0], -0.800287, 0.02);
        assert_close(fit.gaussian.sd()[0], 0.468157, 0.02);
        assert_close(fit.elbo, -13.612039, 0.02);
        assert!(fit.converged && fit.history.last() == Some(&fit.elbo), "{:?}", fit.history);
        assert!(fit.held_out.iter().all(|&(index, elbo)| fit.history[index] == elbo));
    }
}

#[test]
fn corrected_draws_have_the_conjugate_posterior_and_its_evidence() {
    for seed in 0..5 {
        for (_, method) in &methods(seed, &Data::new())[..5] {
            let trace = method.sample(&coin()).unwrap();
            assert_right(&trace, "theta", 0.318182, 0.097120);
            let evidence = trace.run.log_evidence.unwrap();
            assert_close(evidence.value, -13.609667, 4.0 * evidence.error.unwrap());
        }
    }
}

/// British coal-mining disasters in 27 equal periods (Jarrett, 1979).
const DISASTERS: [u8; 27] =
    [14, 11, 13, 12, 18, 10, 17, 14, 10, 8, 7, 1, 2, 7, 5, 3, 1, 3, 2, 8, 6, 7, 3, 5, 1, 1, 2];
const YEARS_IN_A_PERIOD: f64 = 4.111744;

/// The Laplace approximation of ln p(disasters | ell), less a constant, with the exact Hessian.
fn cox_likelihood(ell: f64) -> f64 {
    let (y, identity) =
        (DVector::from_iterator(27, DISASTERS.map(f64::from)), DMatrix::<f64>::identity(27, 27));
    let kernel = |i: usize, j: usize| {
        (-0.5 * (i.abs_diff(j) as f64 * YEARS_IN_A_PERIOD / ell).powi(2)).exp()
    };
    let lower = (DMatrix::from_fn(27, 27, kernel) + &identity * 1e-6).cholesky().unwrap().unpack();
    let (mut z, mut f, mut hessian) = (DVector::zeros(27), y.map(f64::ln), identity.clone());
    for _ in 0..12 {
        let rates = f.map(f64::exp);
        hessian = lower.tr_mul(&(DMatrix::from_diagonal(&rates) * &lower)) + &identity;
        z = hessian
            .clone()
            .cholesky()
            .unwrap()
            .solve(&lower.tr_mul(&(rates.component_mul(&f) + &y - &rates)));
        f = &lower * &z;
    }
    y.dot(&f) - f.map(f64::exp).sum() - 0.5 * (z.norm_squared() + hessian.determinant().ln())
}

#[test]
fn inla_integrates_over_the_length_scale_of_a_cox_process() {
    let model = Model::build(|m| {
        let ell = m.param("ell", InverseGamma::new(4.6250, 128.4127));
        let centres: Vec<_> =
            (0..27).map(|bin| (f64::from(bin) + 0.5) * YEARS_IN_A_PERIOD).collect();
        let f = Latent::new(ExpQuad::new(ell) + WhiteNoise::new(1e-5)).prior(
            m,
            "f",
            m.data("x", centres),
        );
        m.derived("rate", f.exp() / YEARS_IN_A_PERIOD);
        m.observe("y", Poisson::from_log_rate(f), DISASTERS.map(f64::from));
    });
    let fit = Inla::default().seed(1).approximate(&model.unwrap()).unwrap();
    assert!(fit.check.is_corrected && fit.trace.run.warnings.is_empty());
    assert!(error(&fit.trace, "ell", 28.3, 9.3) < 0.1);
    for (name, mean, sd) in
        [("rate[0]", 2.68, 0.55), ("rate[13]", 0.949, 0.219), ("rate[26]", 0.482, 0.191)]
    {
        assert!(error(&fit.trace, name, mean, sd) < 0.15, "{name}");
    }

    // The tail is long: a grid that stops at 135 gives an sd of 9.11, in place of 9.24.
    let mut sums = [0.0; 3];
    for ell in (0..100).map(|step| 4.0 * (0.05 * f64::from(step)).exp()) {
        let weight = (cox_likelihood(ell) - 4.6250 * ell.ln() - 128.4127 / ell).exp();
        sums = [sums[0] + weight, sums[1] + weight * ell, sums[2] + weight * ell * ell];
    }
    let (mean, sd) = fit.moments("ell").unwrap();
    assert_close(mean, sums[1] / sums[0], 0.005);
    assert_close(sd, (sums[2] / sums[0] - (sums[1] / sums[0]).powi(2)).sqrt(), 0.005);
}

#[test]
fn inla_is_exact_for_eight_schools_however_they_are_written() {
    let fit = |is_centred| Inla::default().seed(1).approximate(&eight_schools(is_centred)).unwrap();
    let fits = [true, false].map(fit);
    for fit in &fits {
        let (mean, sd) = fit.moments("tau").unwrap();
        assert_close(mean, 3.5977, 0.001);
        assert_close(sd, 3.2200, 0.001);
        assert_right(&fit.trace, "mu", 4.3968, 3.3177);
    }
    assert_close(fits[0].log_evidence.unwrap(), fits[1].log_evidence.unwrap(), 1e-4);
}

#[test]
fn inla_refuses_a_model_without_its_structure() {
    let refusal = |model: &Model| model.fit(Inla::default()).unwrap_err().to_string();
    assert_mentions(&refusal(&coin()), &["normal prior", "`Nuts`"]);
    let many = Model::build(|m| {
        let scales = m.param_over("scales", 11, HalfNormal::new(1.0));
        m.param("x", Normal::new(0.0, scales));
    });
    assert_mentions(&refusal(&many.unwrap()), &["at most 10", "11, in `scales`"]);
}

/// With y ~ N(X β, σ²), β ~ N(0, σ² τ² I) and σ² ~ InverseGamma(a, b), everything is in closed form.
#[test]
fn a_badly_scaled_regression_has_its_conjugate_posterior() {
    let x: Vec<f64> = (0..30).map(|year| 3950.0 + f64::from(year)).collect();
    let noise = crate::support::noise(3, 30);
    let y: Vec<f64> = x.iter().zip(noise).map(|(x, noise)| 0.02 * x - 70.0 + noise).collect();
    let (tau, a, b) = (1e3, 2.0, 2.0);
    let design = DMatrix::from_fn(30, 2, |row, column| x[row].powi(column as i32));
    let precision = design.transpose() * &design + DMatrix::identity(2, 2) / (tau * tau);
    let (covariance, outcome) = (precision.try_inverse().unwrap(), DVector::from_vec(y.clone()));
    let mean = &covariance * design.transpose() * &outcome;
    let squares = (&outcome - &design * &mean).norm_squared() + mean.norm_squared() / (tau * tau);
    let (shape, scale) = (a + 15.0, b + 0.5 * squares);
    let variance = scale / (shape - 1.0);

    let model = Model::build(|m| {
        let sigma = m.param("variance", InverseGamma::new(a, b)).sqrt();
        let beta = m.param_over("beta", 2, Normal::new(0.0, tau * sigma));
        m.observe("y", Normal::new(beta.at(0) + beta.at(1) * m.data("x", x), sigma), y);
    });
    for (name, method) in methods(1, &Data::new()) {
        let trace = method.sample(model.as_ref().unwrap()).unwrap();
        if name == "mean-field" && !trace.run.warnings.is_empty() {
            continue;
        }
        assert_right(&trace, "variance", variance, variance / (shape - 2.0).sqrt());
        for at in 0..2 {
            assert_right(
                &trace,
                &format!("beta[{at}]"),
                mean[at],
                (variance * covariance[(at, at)]).sqrt(),
            );
        }
    }
}
