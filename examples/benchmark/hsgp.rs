//! The benchmark's Hilbert-space Gaussian process.

use flujo::prelude::*;

use crate::case::{Case, Result};

pub(crate) fn bikes(case: &Case) -> Result<Model> {
    let (x, y) = (case.vector("x")?, case.vector("y")?);
    let (size, boundary) = (case.number("m")? as usize, case.number("c")?);
    let (ell_shape, ell_scale) = (case.number("ell_shape")?, case.number("ell_scale")?);
    let alpha_sd = case.number("alpha_sd")?;
    Ok(Model::build(|m| {
        let ell = m.param("ell", InverseGamma::new(ell_shape, ell_scale));
        let alpha = m.param("alpha", HalfNormal::new(alpha_sd));
        let process = Hsgp::new(ExpQuad::new(ell)).size(size).boundary(boundary);
        let f = process.prior(m, "f", m.data("x", x));
        m.observe("y", NegativeBinomial::from_log_mean(f, alpha), y);
    })?)
}
