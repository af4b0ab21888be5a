//! One posterior, that of six successes in twenty, by seven methods.

use flujo::core::statistic::ACCEPTANCE;
use flujo::prelude::*;
use flujo::samplers::conjugate::beta_bernoulli;

use crate::{Course, Result};

fn tosses() -> Vec<f64> {
    [[1.0; 6].as_slice(), &[0.0; 14]].concat()
}

pub(crate) fn coin() -> Result<Model> {
    Ok(Model::build(|m| {
        m.observe("y", Bernoulli::new(m.param("theta", Beta::new(1.0, 1.0))), tosses());
    })?)
}

pub(crate) fn run(course: &mut Course) -> Result {
    let (model, exact) = (coin()?, beta_bernoulli(&Beta::new(1.0, 1.0)?, &tosses())?);
    let (lower, upper) = exact.posterior.highest_density_interval(0.94)?;
    course.moments("conjugate", exact.posterior.mean()?, exact.posterior.sd()?);
    course.value("conjugate: HDI from", lower);
    course.value("conjugate: HDI to", upper);
    course.value("conjugate: log evidence", exact.log_evidence);

    let tenths = (0..=10).map(|tenth| f64::from(tenth) / 10.0);
    let grid = Grid::default().axis("theta", tenths).evaluate(&model)?;
    course.moments("grid", grid.mean("theta")?, grid.sd("theta")?);
    let heights = Vec::from_iter(grid.weights().iter().map(|mass| mass / 0.1));
    let mut panels = vec![
        plots::points(grid.values("theta")?, &heights)?
            .named("mass / 0.1")
            .y_label("density")
            .title("Grid"),
    ];

    // Both Gaussians are on the logit of theta. Left uncorrected, they show their own error.
    let laplace = LaplaceApproximation::default().correction(false).seed(1).approximate(&model)?;
    course.moments("Laplace", laplace.gaussian.mean()[0], laplace.gaussian.sd()[0]);
    course.value("Laplace: log evidence", laplace.log_evidence);
    let advi = Advi::mean_field().correction(false).seed(1).approximate(&model)?;
    course.moments("variational", advi.gaussian.mean()[0], advi.gaussian.sd()[0]);
    course.value("variational: ELBO", advi.elbo);
    for (name, gaussian) in [("Laplace", &laplace.gaussian), ("Variational", &advi.gaussian)] {
        let theta = LogitNormal::new(gaussian.mean()[0], gaussian.sd()[0]);
        panels.push(plots::density(theta)?.title(name));
    }

    let smc = model.fit(Smc::default().seed(1))?;
    course.fit("SMC", &smc, &["theta"])?;
    course.value("SMC: log evidence", smc.log_evidence()?.log.value);
    panels.push(plots::kde(smc.trace().element("theta")?)?.named("SMC draws").title("SMC"));
    let figure =
        Figure::grid(panels, 2).overlay(plots::density(exact.posterior)?.named("exact"))?;
    course.save("approximations", figure.x_label("theta").x_limits(0.0, 1.0).share_y())?;

    let mut walks = Vec::new();
    for sd in [0.05, 0.25, 1.0] {
        let walk = Metropolis::random_walk(sd).on_user_scale().seed(1);
        let trace = walk.clone().draws(10_000).sample(&model)?;
        course.draws(format!("steps of {sd}: theta"), trace.element("theta")?)?;
        course.draws(
            format!("steps of {sd}: acceptance"),
            trace.statistic(ACCEPTANCE).ok_or("no rates")?,
        )?;
        let short = walk.chains(1).draws(500).sample(&model)?;
        walks.push(plots::trace_histogram(&short, &[])?.title(format!("steps of sd {sd}")));
    }
    course.save("metropolis", Figure::grid(walks, 2))?;

    // Warm-up tunes the scale, which is then frozen. The tuning draws are not kept.
    for sd in [0.05, 1.0] {
        let trace = AdaptiveMetropolis::default().scale(sd).seed(1).sample(&model)?;
        course.draws(format!("tuned from {sd}: theta"), trace.element("theta")?)?;
        course.draws(
            format!("tuned from {sd}: acceptance"),
            trace.statistic(ACCEPTANCE).ok_or("no rates")?,
        )?;
        course.value(format!("tuned from {sd}: draws kept"), trace.draws() as f64);
    }
    Ok(())
}
