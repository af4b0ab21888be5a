//! Fifteen noisy values of a sine, with the function integrated out.

use flujo::diagnostics::mean;
use flujo::ndarray::Array1;
use flujo::plots::Curves;
use flujo::prelude::*;

use crate::{Course, Result};

pub(crate) fn run(course: &mut Course) -> Result {
    let sine = course.table("gp_regression.json")?;
    let (x, y) = (sine.numbers("x")?, sine.numbers("y")?);
    let model = Model::build(|m| {
        let ell = m.param("ell", Exponential::new(0.5));
        let sigma = m.param("sigma", HalfNormal::new(25.0));
        Marginal::new(ExpQuad::new(ell), sigma).observe(m, "y", m.data("x", x), y);
    })?;
    let fit = model.fit(Nuts::default().seed(1))?;
    course.fit("fit", &fit, &["ell", "sigma"])?;

    let grid = Array1::linspace(0.0, 7.0, 100);
    let predicted = fit.predict(Data::new().with("x", &grid))?;
    let curves =
        Curves::from_draws(&grid, predicted.get("y_latent")?).labels("x", "f(x)").data(x, y);
    course.save("curves", curves.clone().draws(40).plot()?)?;
    course.save("fan", curves.fan().plot()?)?;

    // With the parameters known, the posterior of f is normal, and needs no sampler.
    let given = |ell, sigma| GaussianProcess::new(ExpQuad::new(ell)).noise(sigma).condition(x, y);
    let (ell, sigma) = (mean(fit.trace().element("ell")?)?, mean(fit.trace().element("sigma")?)?);
    let f = given(ell, sigma)?.predict(&grid)?;
    let figure = plots::mean_sd(&grid, &f.mean, &f.variance.sqrt())?.y_label("f(x)");
    let figure = figure.overlay(plots::points(x, y)?.named("observed"))?;
    course.save("mean_sd", figure.title("At the posterior means of ell and sigma"))?;

    let posterior = given(1.43, 0.17)?;
    course.value("log marginal likelihood", posterior.log_marginal_likelihood());
    for at in [3.0, 7.0, 20.0] {
        let f = posterior.predict([at])?;
        course.moments(format!("f({at})"), f.mean[0], f.variance[0].sqrt());
    }
    Ok(())
}
