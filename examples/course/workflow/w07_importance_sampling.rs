//! Draws of one distribution, weighted to stand for another.

use flujo::diagnostics::{Binning, Weights};
use flujo::prelude::*;

use crate::{Course, Result};

pub(crate) fn run(course: &mut Course) -> Result {
    let (proposal, target) = (Normal::new(0.0, 10.0)?, Gamma::from_mean_sd(4.0, 1.5)?);
    let log_ratio = |x: f64| target.log_density(x) - proposal.log_density(x);
    let draws = proposal.draw_array(1000, &mut Seed(1).generator())?.to_vec();
    let weights = Weights::plain(&Vec::from_iter(draws.iter().map(|&x| log_ratio(x))))?;

    let mean = weights.mean(&draws)?;
    course.estimate("weighted mean", mean);
    course.value("its standard error", mean.error);
    course.value("ESS / n", weights.ess() / 1000.0);

    course.value("limit of ESS / n", 1.0 / target.expectation(|x| log_ratio(x).exp())?);

    let bins = Binning::default().range(0.0, 12.0).count(24).weights(weights.values());
    let figure = plots::histogram_with(bins, &draws)?.named("weighted draws");
    let figure = figure.overlay(plots::density(target)?.named("target"))?;
    let figure = figure.overlay(plots::density(proposal)?.named("proposal"))?;
    course.save("weighted", figure.x_limits(-5.0, 15.0))
}
