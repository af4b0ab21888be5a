//! The irises again, with a linear term that keeps the tails from going back to ½.

use flujo::prelude::*;

use super::g05_classification::{classify, irises};
use crate::{Course, Result};

pub(crate) fn run(course: &mut Course) -> Result {
    let (x, y) = irises(course)?;
    let ell_prior = length_scale_prior(&x)?;
    let model = Model::build(|m| {
        let ell = m.param("ell", ell_prior);
        let (c, tau) = (m.param("c", Normal::new(4.3, 1.0)), m.param("tau", HalfNormal::new(5.0)));
        let kernel = ExpQuad::new(ell) + tau * Linear::new(c) + WhiteNoise::new(1e-5);
        let f = Latent::new(kernel).jitter(1e-6).prior(m, "f", m.data("x", &x));
        m.observe("y", Bernoulli::from_logit(f), &y);
    })?;
    let fit = model.fit(Nuts::default().target_accept(0.9).seed(1))?;
    course.fit("fit", &fit, &["ell", "c", "tau"])?;
    classify(course, &fit, 100)
}
