//! Posteriors and samplers, on the eight schools as written in both forms.

use flujo::core::FnTarget;
use flujo::plots::{self, Forest, Point, Posterior};
use flujo::prelude::*;
use flujo::samplers::Dynamics;

use super::{Figures, nuts};
use crate::Result;

const SCHOOLS: [&str; 8] = [
    "Choate",
    "Deerfield",
    "Andover",
    "Exeter",
    "Hotchkiss",
    "Lawrenceville",
    "St. Paul's",
    "Mt. Hermon",
];

fn schools() -> Result<Model> {
    Ok(Model::build(|m| {
        let school = m.factor("school", SCHOOLS);
        let mu = m.param("mu", Normal::new(0.0, 5.0));
        let tau = m.param("tau", HalfCauchy::new(5.0));
        let theta = m.param_over("theta", &school, Normal::new(mu, tau));
        let error = m.data("error", [15.0, 10.0, 16.0, 11.0, 9.0, 11.0, 10.0, 18.0]);
        m.observe(
            "effect",
            Normal::new(theta, error),
            [28.0, 8.0, -3.0, 7.0, -1.0, 1.0, 18.0, 12.0],
        );
    })?)
}

pub(super) fn figures() -> Result<Figures> {
    let model = schools()?;
    let fit = model.fit(nuts())?;
    let (good, centred) = (fit.trace(), &nuts().draws(1000).centring(false).sample(&model)?);
    let prior = model.simulation().seed(1).draws(2000).run()?;
    let (top, three) = (["mu", "tau"], ["mu", "tau", "theta[Choate]"]);
    let sensitivity = fit.sensitivity()?;
    let responses: Vec<_> = sensitivity
        .rows
        .iter()
        .take(5)
        .map(|row| (row.name.as_str(), row.prior, row.likelihood))
        .collect();
    let both = [("centred", centred), ("centring chosen", good)];
    let walk = Metropolis::random_walk(0.6).seed(1).chains(1).draws(400).sample(&banana())?;
    Ok(vec![
        ("posterior", Posterior::default().reference(0.0).plot(good, &three)?),
        ("forest", plots::forest(centred, &[])?),
        ("forest_models", Forest::default().diagnostics(false).compare(&both, &three)?),
        ("pairs", plots::pairs(centred, &["theta[Choate]", "tau"])?.log_y()),
        ("pairs_grid", plots::pairs(centred, &three)?),
        (
            "prior_posterior",
            plots::prior_posterior(&prior, good, &["mu", "theta[Choate]"])?.x_limits(-20.0, 30.0),
        ),
        ("trace", plots::trace(centred, &top)?),
        ("trace_ranks", plots::trace_ranks(good, &top)?),
        ("trace_histogram", plots::trace_histogram(&walk, &[])?),
        ("ranks", plots::ranks(centred, &top)?),
        ("autocorrelation", plots::autocorrelation(centred, &top)?),
        ("ess_by_region", plots::ess_by_region(centred, &top)?),
        ("ess_by_quantile", plots::ess_by_quantile(good, &top)?),
        ("ess_by_draws", plots::ess_by_draws(good, &top)?),
        ("energy", plots::energy(centred)?),
        ("trajectories", trajectories()?),
        ("elbo", plots::elbo(&Advi::default().seed(1).approximate(&banana())?.history)?),
        ("sensitivity", plots::sensitivity(&responses, 0.05)?),
    ])
}

fn log_banana([x, y]: Point) -> f64 {
    -0.5 * x * x - 2.0 * (y - 0.25 * x * x).powi(2)
}

fn banana() -> impl flujo::core::Target {
    FnTarget::new(2, |at: &[f64], gradient: &mut [f64]| {
        let gap = at[1] - 0.25 * at[0] * at[0];
        gradient.copy_from_slice(&[at[0] * (2.0 * gap - 1.0), -4.0 * gap]);
        log_banana([at[0], at[1]])
    })
}

fn trajectories() -> Result<plots::Figure> {
    let target = banana();
    let path = |start: Point, momentum: Point, step_size, steps| -> Result<Vec<Point>> {
        let points =
            Dynamics::new(&target)?.trajectory(&start, &momentum, step_size, steps)?.points;
        Ok(points.iter().map(|point| [point.position[0], point.position[1]]).collect())
    };
    let short = path([0.3, -0.6], [0.8, 0.0], 0.05, 8)?;
    let tuned = path([-2.0, 1.0], [0.9, -0.2], 0.2, 13)?;
    let unstable = path([1.5, 0.8], [0.2, 0.4], 1.05, 6)?;
    let paths =
        [("too short", &short[..]), ("well tuned", &tuned[..]), ("unstable", &unstable[..])];
    Ok(plots::trajectories(log_banana, [-3.5, 3.5], [-2.0, 3.5], &paths)?
        .width(560.0)
        .panel_height(360.0))
}
