//! Curves against a covariate.

use flujo::diagnostics::{Predictive, hdi, pooled};
use flujo::ndarray::Array2;
use flujo::plots::{self, Checks, Curves, Figure};
use flujo::prelude::*;

use super::{Figures, nuts, simulate, spaced};
use crate::Result;

pub(super) fn figures() -> Result<Figures> {
    Ok([process()?, classes()?, survival()?].concat())
}

fn process() -> Result<Figures> {
    let x = simulate(Uniform::new(0.0, 6.0)?, 15, 12)?;
    let noise = simulate(Normal::new(0.0, 0.15)?, 15, 13)?;
    let y: Vec<_> = x.iter().zip(noise).map(|(x, noise)| x.sin() + noise).collect();
    let fit = Model::build(|m| {
        let ell = m.param("ell", InverseGamma::new(5.0, 7.0));
        let sigma = m.param("sigma", HalfNormal::new(1.0));
        Marginal::new(ExpQuad::new(ell), sigma).observe(m, "y", m.data("x", &x), &y);
    })?
    .fit(nuts())?;
    let grid = spaced(0.0, 7.0, 60);
    let predicted = fit.predict(Data::new().with("x", &grid))?;
    let curves = || {
        Ok::<_, flujo::core::TraceError>(
            Curves::new(&grid, pooled(predicted.get("y_latent")?)).data(&x, &y),
        )
    };
    let bands = [
        curves()?.sd(2.0).sd(1.0).mean().plot()?,
        curves()?.hdi(0.94).hdi(0.5).outlined().smoothed().median().plot()?,
    ];
    Ok(vec![
        ("prediction", plots::prediction(&predicted, "y", "x", &grid)?.rug(&x, "observed x")),
        ("curves", curves()?.draws(40).mean().plot()?),
        ("fan", curves()?.fan().plot()?),
        ("bands", Figure::grid(bands, 2).share_y()),
    ])
}

fn classes() -> Result<Figures> {
    let dose = simulate(Uniform::new(0.0, 10.0)?, 100, 14)?;
    let needed = simulate(Logistic::new(5.5, 1.0)?, 100, 15)?;
    let cured: Vec<_> =
        dose.iter().zip(needed).map(|(&dose, needed)| f64::from(dose > needed)).collect();
    let fit = Model::build(|m| {
        let boundary = m.param("boundary", Normal::new(5.0, 3.0));
        let slope = m.param("slope", HalfNormal::new(3.0));
        let chance = m.derived("chance", (slope * (m.data("dose", &dose) - boundary)).sigmoid());
        m.observe("cure", Bernoulli::new(chance), &cured);
    })?
    .fit(nuts())?;
    let boundary = hdi(fit.trace().element("boundary")?, 0.94)?;
    let curve = Curves::new(&dose, pooled(fit.trace().get("chance")?))
        .labels("dose", "probability of a cure")
        .hdi(0.94)
        .mean()
        .binary(&dose, &cured, ["ill", "cured"])
        .plot()?
        .interval(boundary.lower, boundary.upper, "94% HDI of the boundary");
    let replicates = fit.posterior_predictive()?;
    let predictive = Predictive::from_draws(&cured, replicates.get("cure")?)?;
    Ok(vec![("binary", curve), ("calibration", Checks::new("cure", &predictive).calibration()?)])
}

/// Exponential lives, whose rate has a gamma posterior under a Gamma(1, 1) prior.
fn survival() -> Result<Figures> {
    let grid = spaced(0.0, 30.0, 40);
    let arm = |name: &str, rate: f64, index: u64| -> Result<Figure> {
        let lives = simulate(Exponential::new(rate)?, 80, index)?;
        let ends = simulate(Uniform::new(5.0, 30.0)?, 80, index + 1)?;
        let (times, events): (Vec<_>, Vec<_>) =
            lives.iter().zip(ends).map(|(life, end)| (life.min(end), *life <= end)).unzip();
        let deaths = events.iter().filter(|&&event| event).count() as f64;
        let rates =
            simulate(Gamma::new(1.0 + deaths, 1.0 + times.iter().sum::<f64>())?, 1000, index + 2)?;
        let draws =
            Array2::from_shape_fn((1000, grid.len()), |(draw, at)| (-rates[draw] * grid[at]).exp());
        Ok(plots::survival(&times, &events, &grid, &draws)?.named(name))
    };
    let both = arm("control", 0.11, 16)?.overlay(arm("treated", 0.05, 19)?)?;

    let weeks: Vec<_> = (0..39).map(|point| f64::from(point % 13 + 1)).collect();
    let stores: Vec<_> =
        (0..39).map(|point| ["Leeds", "York", "a new store"][point / 13]).collect();
    let noise = simulate(Normal::STANDARD, 39 * 1000, 22)?;
    let sales = Array2::from_shape_fn((1000, 39), |(draw, point)| {
        let (level, spread) = [(4.3, 0.1), (3.7, 0.1), (4.0, 0.35)][point / 13];
        (level + 0.3 * (weeks[point] / 4.0).sin() + spread * noise[39 * draw + point]).exp()
    });
    let forecasts = Curves::new(&weeks, &sales)
        .labels("weeks ahead", "sales")
        .by(&stores)
        .equal_tailed(0.9)
        .median()
        .plot()?;
    Ok(vec![("survival", both.x_label("months")), ("curves_by", forecasts)])
}
