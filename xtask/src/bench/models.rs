//! Each step from a model to its predictions. `scripts/predictive_timing.py` times PyMC on the
//! second regression.

use flujo::prelude::*;

use super::{normals, time, time_gradient};
use crate::Result;

pub(super) fn run() -> Result<()> {
    for rows in [100, 13_085, 100_000] {
        println!("regression, {rows} rows");
        regression(rows)?;
    }
    for groups in [10, 2000] {
        println!("hierarchical normal written centred, {groups} groups of 1 to 19 rows");
        hierarchy(groups)?;
    }
    for years in [111, 1000] {
        println!("switchpoint among {years} years, summed out");
        switchpoint(years)?;
    }
    Ok(())
}

fn fit(model: &Model) -> Result<Fit> {
    time_gradient(model, 1000);
    Ok(time("fit, 4000 draws", || model.fit(Nuts::default().seed(1).draws(1000)))?)
}

fn regression(rows: usize) -> Result<()> {
    let x = normals(rows, 0);
    let y: Vec<_> =
        x.iter().zip(normals(rows, 1)).map(|(x, noise)| 1.0 + 0.5 * x + noise).collect();
    let model = time("build", || {
        Model::build(|m| {
            let [alpha, beta] = ["alpha", "beta"].map(|name| m.param(name, Normal::new(0.0, 1.0)));
            let sigma = m.param("sigma", HalfNormal::new(5.0));
            m.observe("y", Normal::new(alpha + beta * m.data("x", &x), sigma), &y);
        })
    })?;
    let fit = fit(&model)?;
    time("summary", || Result::Ok(fit.summary()))?;
    if rows < 50_000 {
        time("posterior predictive", || fit.posterior_predictive())?;
    }
    time("a statistic of it, in blocks", || fit.simulation().statistic("y", |y| y.iter().sum()))?;
    let pointwise = fit.log_likelihood()?;
    time("pointwise likelihood, in blocks", || {
        (0..rows).step_by(256).try_for_each(|start| pointwise.block(start..start + 256).map(drop))
    })?;
    Ok(())
}

fn hierarchy(groups: usize) -> Result<()> {
    let group: Vec<_> =
        (0..groups).flat_map(|at| std::iter::repeat_n(at, 1 + at * 7 % 19)).collect();
    let (effects, noise) = (normals(groups, 0), normals(group.len(), 1));
    let y: Vec<_> = group.iter().zip(noise).map(|(&at, noise)| 0.4 * effects[at] + noise).collect();
    let model = time("build", || {
        Model::build(|m| {
            let group = m.factor("group", &group);
            let mu = m.param("mu", Normal::new(0.0, 5.0));
            let [tau, sigma] = ["tau", "sigma"].map(|name| m.param(name, HalfNormal::new(2.0)));
            let theta = m.param_over("theta", &group, Normal::new(mu, tau));
            m.observe("y", Normal::new(theta.take(&group), sigma), &y);
        })
    })?;
    fit(&model).map(drop)
}

fn switchpoint(years: u32) -> Result<()> {
    let count = |year: u32| f64::from(if year < years / 3 { year % 7 } else { year % 3 });
    let counts: Vec<_> = (0..years).map(count).collect();
    let model = time("build", || {
        Model::build(|m| {
            let year = m.data("year", (0..years).collect::<Vec<_>>());
            let switch = m.param("switch", DiscreteUniform::new(0.0, f64::from(years - 1)));
            let [early, late] = ["early", "late"].map(|name| m.param(name, Exponential::new(1.0)));
            m.observe("count", Poisson::new(year.at_most(switch).select(early, late)), &counts);
        })
    })?;
    fit(&model).map(drop)
}
