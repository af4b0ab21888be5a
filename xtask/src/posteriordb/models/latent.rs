//! Models with latent effects, labels or functions.

use flujo::ndarray::Array2;
use flujo::prelude::*;

use super::{Dataset, Result};

pub(super) fn eight_schools(data: &Dataset) -> Result<Model> {
    let [y, sigma] = data.vectors(["y", "sigma"])?;
    Ok(Model::build(|m| {
        let mu = m.param("mu", Normal::new(0.0, 5.0));
        let tau = m.param("tau", HalfCauchy::new(5.0));
        let eta = m.param_over("eta", y.len(), Normal::new(0.0, 1.0));
        let theta = m.derived("theta", mu + tau * eta);
        m.observe("y", Normal::new(theta, m.data("sigma", sigma)), y);
    })?)
}

pub(super) fn normal_mixture(data: &Dataset) -> Result<Model> {
    let y = data.vector("y")?;
    Ok(Model::build(|m| {
        let mu = m.ordered("mu", 2, Normal::new(0.0, 2.0));
        let sigma = m.param_over("sigma", 2, HalfNormal::new(2.0));
        let theta = m.param("theta", Beta::new(5.0, 5.0));
        let components = [0, 1].map(|k| Normal::new(mu.at(k), sigma.at(k)));
        m.observe("y", Mixture::new([theta, 1.0 - theta], components), y);
    })?)
}

/// Here `sigma` is the variance of the noise.
pub(super) fn gaussian_process(data: &Dataset) -> Result<Model> {
    let [x, y] = data.vectors(["x", "y"])?;
    let gaps = Array2::from_shape_fn((x.len(), x.len()), |(i, j)| x[i] - x[j]);
    Ok(Model::build(|m| {
        let rho = m.param("rho", Gamma::new(25.0, 4.0));
        let alpha = m.param("alpha", HalfNormal::new(2.0));
        let sigma = m.param("sigma", HalfNormal::new(1.0));
        let signal = alpha.square() * (-0.5 * (m.data("gaps", gaps) / rho).square()).exp();
        let noise = sigma * m.constant(Array2::<f64>::eye(x.len()));
        m.observe("y", MvNormal::new(Expr::from(0.0), signal + noise), y);
    })?)
}
