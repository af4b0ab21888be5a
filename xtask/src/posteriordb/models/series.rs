//! Time series and recurrences.

use flujo::prelude::*;

use super::{Dataset, Result};

pub(super) fn autoregression(data: &Dataset) -> Result<Model> {
    let (y, order) = (data.vector("y")?, data.number("K")? as isize);
    Ok(Model::build(|m| {
        let y = m.data("y", y);
        let alpha = m.param("alpha", Normal::new(0.0, 10.0));
        let beta = m.param_over("beta", order as usize, Normal::new(0.0, 10.0));
        let sigma = m.param("sigma", HalfCauchy::new(2.5));
        let lags = (1..=order).map(|lag| beta.at(lag - 1) * y.slice(order - lag..-lag));
        m.observe("later", Normal::new(alpha + lags.sum::<Expr>(), sigma), y.slice(order..));
    })?)
}

pub(super) fn arma(data: &Dataset) -> Result<Model> {
    let y = data.vector("y")?;
    Ok(Model::build(|m| {
        let y = m.data("y", y);
        let mu = m.param("mu", Normal::new(0.0, 10.0));
        let phi = m.param("phi", Normal::new(0.0, 2.0));
        let theta = m.param("theta", Normal::new(0.0, 2.0));
        let sigma = m.param("sigma", HalfCauchy::new(2.5));
        let first = mu + phi * mu;
        let later = m.scan(first, [y.slice(..-1)], |mean, [y]| mu + phi * y + theta * (y - mean));
        m.observe("y", Normal::new(m.concatenate([first, later]), sigma), y);
    })?)
}

pub(super) fn garch(data: &Dataset) -> Result<Model> {
    let (y, first_sd) = (data.vector("y")?, data.number("sigma1")?);
    Ok(Model::build(|m| {
        let y = m.data("y", y);
        let mu = m.param("mu", Flat::new());
        let alpha0 = m.param("alpha0", HalfFlat::new());
        // Together these two are flat on the triangle α₁ + β₁ < 1.
        let alpha1 = m.param("alpha1", Beta::new(1.0, 2.0));
        let beta1 = m.param("beta1", Uniform::new(0.0, 1.0 - alpha1));
        let first = Expr::from(first_sd * first_sd);
        let later = m.scan(first, [y.slice(..-1)], |variance, [y]| {
            alpha0 + alpha1 * (y - mu).square() + beta1 * variance
        });
        m.observe("y", Normal::new(mu, m.concatenate([first, later]).sqrt()), y);
    })?)
}

/// The states are summed out by the forward algorithm, on logarithms.
pub(super) fn hidden_markov(data: &Dataset) -> Result<Model> {
    let y = data.vector("y")?;
    Ok(Model::build(|m| {
        let y = m.data("y", y);
        let rows = ["theta1", "theta2"].map(|name| m.param(name, Dirichlet::new([1.0, 1.0])));
        let centres = m.constant([3.0, 10.0]);
        let mu = m.ordered("mu", 2, Truncated::at_least(Normal::new(centres, 1.0), 0.0));
        let arrivals = m.stack(rows).transpose().ln();
        let emission = |y| m.log_density(Normal::new(mu, 1.0), y);
        let forward = m.scan(emission(y.at(0)), [y.slice(1..)], |forward, [y]| {
            (arrivals + forward.as_rows_of(arrivals)).log_sum_exp() + emission(y)
        });
        m.potential("likelihood", forward.at(-1).log_sum_exp());
    })?)
}

/// Solved for the logarithms of the populations, by classical Runge–Kutta steps.
pub(super) fn lotka_volterra(data: &Dataset) -> Result<Model> {
    /// The steps from one measurement to the next.
    const STEPS: usize = 8;
    let ([times, first], later) = (data.vectors(["ts", "y_init"])?, data.matrix("y")?);
    let gaps = times.iter().zip([0.0].iter().chain(&times)).map(|(time, last)| time - last);
    let steps: Vec<_> = gaps.flat_map(|gap| [gap / STEPS as f64; STEPS]).collect();
    let measured: Vec<_> = (1..=times.len()).map(|count| count * STEPS - 1).collect();
    Ok(Model::build(|m| {
        let centres = m.constant([1.0, 0.05, 1.0, 0.05]);
        let spreads = m.constant([0.5, 0.05, 0.5, 0.05]);
        let theta = m.param("theta", Truncated::at_least(Normal::new(centres, spreads), 0.0));
        let start = m.param_over("z_init", 2, LogNormal::new(10_f64.ln(), 1.0)).ln();
        let sigma = m.param_over("sigma", 2, LogNormal::new(-1.0, 1.0));
        let path = m.scan(start, [m.data("steps", steps)], |logs, [step]| {
            runge_kutta(logs, step, |logs| {
                let (prey, predators) = (logs.at(0).exp(), logs.at(1).exp());
                m.stack([theta.at(0) - theta.at(1) * predators, theta.at(3) * prey - theta.at(2)])
            })
        });
        let logs = path.take(m.data("measured", measured));
        m.observe("y_init", LogNormal::new(start, sigma), first);
        m.observe("y", LogNormal::new(logs, sigma.as_rows_of(logs)), later);
    })?)
}

fn runge_kutta<'g>(
    state: Expr<'g>,
    step: Expr<'g>,
    slope: impl Fn(Expr<'g>) -> Expr<'g>,
) -> Expr<'g> {
    let first = slope(state);
    let second = slope(state + 0.5 * step * first);
    let third = slope(state + 0.5 * step * second);
    let fourth = slope(state + step * third);
    state + step / 6.0 * (first + 2.0 * (second + third) + fourth)
}
