//! The benchmark's models, each written the natural way.

use flujo::prelude::*;

use crate::case::{Case, Result};
use crate::{exact_gp, hsgp};

pub(crate) fn build(name: &str, case: &Case) -> Result<Model> {
    match name {
        "eight_schools" => eight_schools(case),
        "kilpisjarvi" => kilpisjarvi(case),
        "student_t" => student_t(case),
        "radon" => radon(case),
        "logistic" => logistic(case),
        "garch" => garch(case),
        "gp_regression" => exact_gp::regression(case),
        "gp_iris" | "gp_flu" => exact_gp::classification(case),
        "gp_coal" => exact_gp::counts(case),
        "gp_islands" => exact_gp::islands(case),
        "gp_marginal_300" => exact_gp::marginal(case),
        "hsgp_bikes" => hsgp::bikes(case),
        _ => Err(format!("there is no model `{name}`").into()),
    }
}

fn eight_schools(case: &Case) -> Result<Model> {
    let (y, se) = (case.vector("y")?, case.vector("se")?);
    let (mu_sd, tau_scale) = (case.number("mu_sd")?, case.number("tau_scale")?);
    Ok(Model::build(|m| {
        let mu = m.param("mu", Normal::new(0.0, mu_sd));
        let tau = m.param("tau", HalfCauchy::new(tau_scale));
        let z = m.param_over("z", y.len(), Normal::new(0.0, 1.0));
        m.observe("y", Normal::new(mu + tau * z, m.data("se", se)), y);
    })?)
}

fn kilpisjarvi(case: &Case) -> Result<Model> {
    let (x, y) = (case.vector("x")?, case.vector("y")?);
    let (alpha_mean, alpha_sd) = (case.number("alpha_mean")?, case.number("alpha_sd")?);
    let (beta_sd, sigma_sd) = (case.number("beta_sd")?, case.number("sigma_sd")?);
    Ok(Model::build(|m| {
        let alpha = m.param("alpha", Normal::new(alpha_mean, alpha_sd));
        let beta = m.param("beta", Normal::new(0.0, beta_sd));
        let sigma = m.param("sigma", HalfNormal::new(sigma_sd));
        m.observe("y", Normal::new(alpha + beta * m.data("x", x), sigma), y);
    })?)
}

fn student_t(case: &Case) -> Result<Model> {
    let y = case.vector("y")?;
    let (mu_sd, sigma_sd) = (case.number("mu_sd")?, case.number("sigma_sd")?);
    let (nu_shape, nu_rate) = (case.number("nu_shape")?, case.number("nu_rate")?);
    Ok(Model::build(|m| {
        let mu = m.param("mu", Normal::new(0.0, mu_sd));
        let sigma = m.param("sigma", HalfNormal::new(sigma_sd));
        let nu = m.param("nu", Gamma::new(nu_shape, nu_rate));
        m.observe("y", StudentT::new(nu, mu, sigma), y);
    })?)
}

fn radon(case: &Case) -> Result<Model> {
    let (county, x, y) = (case.vector("county")?, case.vector("x")?, case.vector("y")?);
    let (mu_sd, sigma_sd) = (case.number("mu_sd")?, case.number("sigma_sd")?);
    let counties = Dimension::labelled("county", 1..=case.number("n_counties")? as usize);
    Ok(Model::build(|m| {
        let county = m.factor_in("county", &counties, county);
        let mu_a = m.param("mu_a", Normal::new(0.0, mu_sd));
        let mu_b = m.param("mu_b", Normal::new(0.0, mu_sd));
        let sigma_a = m.param("sigma_a", HalfNormal::new(sigma_sd));
        let sigma_b = m.param("sigma_b", HalfNormal::new(sigma_sd));
        let sigma = m.param("sigma", HalfNormal::new(sigma_sd));
        let a = mu_a + sigma_a * m.param_over("z_a", &county, Normal::new(0.0, 1.0));
        let b = mu_b + sigma_b * m.param_over("z_b", &county, Normal::new(0.0, 1.0));
        let mean = a.take(&county) + b.take(&county) * m.data("x", x);
        m.observe("y", Normal::new(mean, sigma), y);
    })?)
}

fn logistic(case: &Case) -> Result<Model> {
    let (x, y) = (case.matrix("x")?, case.vector("y")?);
    let (alpha_sd, beta_sd) = (case.number("alpha_sd")?, case.number("beta_sd")?);
    Ok(Model::build(|m| {
        let alpha = m.param("alpha", Normal::new(0.0, alpha_sd));
        let beta = m.param_over("beta", x.ncols(), Normal::new(0.0, beta_sd));
        m.observe("y", Bernoulli::from_logit(alpha + m.data("x", x).dot(beta)), y);
    })?)
}

fn garch(case: &Case) -> Result<Model> {
    let (y, first_sd) = (case.vector("y")?, case.number("first_sd")?);
    Ok(Model::build(|m| {
        let y = m.data("y", y);
        let mu = m.param("mu", Flat::new());
        let alpha0 = m.param("alpha0", HalfFlat::new());
        let alpha1 = m.param("alpha1", Beta::new(1.0, 2.0));
        let beta1 = (1.0 - alpha1) * m.param("share", Uniform::new(0.0, 1.0));
        let first = Expr::from(first_sd * first_sd);
        let later = m.scan(first, [y.slice(..-1)], |variance, [y]| {
            alpha0 + alpha1 * (y - mu).square() + beta1 * variance
        });
        m.observe("y", Normal::new(mu, m.concatenate([first, later]).sqrt()), y);
    })?)
}
