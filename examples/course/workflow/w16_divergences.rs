//! Eight schools (Rubin, 1981). It is the centred form that diverges, and misses the small tau.

use flujo::prelude::*;

use crate::{Course, Result};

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

fn model(is_centred: bool) -> Result<Model> {
    Ok(Model::build(|m| {
        let school = m.factor("school", SCHOOLS);
        let mu = m.param("mu", Normal::new(0.0, 5.0));
        let tau = m.param("tau", HalfCauchy::new(5.0));
        let theta = match is_centred {
            true => m.param_over("theta", &school, Normal::new(mu, tau)),
            false => {
                m.derived("theta", mu + tau * m.param_over("z", &school, Normal::new(0.0, 1.0)))
            }
        };
        let error = m.data("error", [15, 10, 16, 11, 9, 11, 10, 18]);
        m.observe("effect", Normal::new(theta, error), [28, 8, -3, 7, -1, 1, 18, 12]);
    })?)
}

pub(crate) fn run(course: &mut Course) -> Result {
    // The chapter samples each form as it is written. By default warm-up chooses the centring.
    let as_written = Nuts::default().centring(false).target_accept(0.8).draws(1000).seed(1);
    let fits = [
        ("centred", model(true)?.fit(as_written.clone())?),
        ("non-centred", model(false)?.fit(as_written)?),
        ("default", model(true)?.fit(Nuts::default().seed(1))?),
    ];
    let mut panels = Vec::new();
    for (way, fit) in &fits {
        let trace = fit.trace();
        course.fit(way, fit, &["mu", "tau"])?;
        course.value(format!("{way}: divergences"), trace.divergences() as f64);
        for small in [1.0, 0.1] {
            let is_small = trace.element("tau")?.mapv(|tau| f64::from(tau < small));
            course.draws(format!("{way}: P(tau < {small})"), &is_small)?;
        }
        panels.push(plots::pairs(trace, &["theta[Choate]", "tau"])?.title(*way));
    }
    course
        .save("funnel", Figure::grid(panels, 3).log_y().share_x().share_y().panel_height(280.0))?;
    course.save("centred_trace", plots::trace(fits[0].1.trace(), &["mu", "tau"])?)
}
