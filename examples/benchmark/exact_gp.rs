//! The benchmark's exact Gaussian processes.
//!
//! The cases state an absolute jitter. It is a relative one where the kernel's variance is 1, and
//! white noise elsewhere.

use flujo::prelude::*;

use crate::case::{Case, Result};

pub(crate) fn regression(case: &Case) -> Result<Model> {
    let (x, y, jitter) = (case.vector("x")?, case.vector("y")?, case.number("jitter")?);
    let (ell_rate, sigma_sd) = (case.number("ell_rate")?, case.number("sigma_sd")?);
    Ok(Model::build(|m| {
        let ell = m.param("ell", Exponential::new(ell_rate));
        let sigma = m.param("sigma", HalfNormal::new(sigma_sd));
        Marginal::new(ExpQuad::new(ell), sigma).jitter(jitter).observe(m, "y", m.data("x", x), y);
    })?)
}

pub(crate) fn classification(case: &Case) -> Result<Model> {
    latent(case, |m, f, y| {
        m.observe("y", Bernoulli::from_logit(f), y);
    })
}

pub(crate) fn counts(case: &Case) -> Result<Model> {
    latent(case, |m, f, y| {
        m.observe("y", Poisson::from_log_rate(f), y);
    })
}

pub(crate) fn islands(case: &Case) -> Result<Model> {
    let (x, y, distances) = (case.vector("x")?, case.vector("y")?, case.matrix("distance")?);
    let (alpha_sd, beta_sd) = (case.number("alpha_sd")?, case.number("beta_sd")?);
    let (eta_rate, jitter) = (case.number("eta_rate")?, case.number("jitter")?);
    let ell_prior = length_scale(case)?;
    Ok(Model::build(|m| {
        let eta = m.param("eta", Exponential::new(eta_rate));
        // As published, the kernel does not use this length-scale.
        m.param("ell", ell_prior);
        let alpha = m.param("alpha", Normal::new(0.0, alpha_sd));
        let beta = m.param("beta", Normal::new(0.0, beta_sd));
        let kernel = eta * Matern12::new(2.0).with_distance_table(distances.to_owned())
            + WhiteNoise::new(jitter.sqrt());
        let island = m.data("island", (0..y.len()).map(|row| row as f64).collect::<Vec<_>>());
        let f = Latent::new(kernel).jitter(0.0).prior(m, "f", island);
        m.observe("y", Poisson::from_log_rate(alpha + beta * m.data("x", x) + f), y);
    })?)
}

pub(crate) fn marginal(case: &Case) -> Result<Model> {
    let (x, y, jitter) = (case.matrix("x")?, case.vector("y")?, case.number("jitter")?);
    let (eta_sd, sigma_sd) = (case.number("eta_sd")?, case.number("sigma_sd")?);
    let ell_prior = length_scale(case)?;
    Ok(Model::build(|m| {
        let ell = m.param_over("ell", x.ncols(), ell_prior);
        let eta = m.param("eta", HalfNormal::new(eta_sd));
        let sigma = m.param("sigma", HalfNormal::new(sigma_sd));
        let kernel = Matern52::new(ell).amplitude(eta) + WhiteNoise::new(jitter.sqrt());
        Marginal::new(kernel, sigma).jitter(0.0).observe(m, "y", m.data("x", x), y);
    })?)
}

fn latent(case: &Case, observe: impl for<'g> Fn(&Builder<'g>, Expr<'g>, &[f64])) -> Result<Model> {
    let (x, y, jitter) = (case.vector("x")?, case.vector("y")?, case.number("jitter")?);
    let ell_prior = length_scale(case)?;
    Ok(Model::build(|m| {
        let ell = m.param("ell", ell_prior);
        observe(m, Latent::new(ExpQuad::new(ell)).jitter(jitter).prior(m, "f", m.data("x", x)), y);
    })?)
}

fn length_scale(case: &Case) -> Result<InverseGamma> {
    Ok(InverseGamma::new(case.number("ell_shape")?, case.number("ell_scale")?)?)
}
