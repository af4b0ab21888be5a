//! Are the summers at Kilpisjärvi warming, and how many digits of the answer do the draws support?

use flujo::diagnostics::{hdi, mcse_mean, mcse_probability, mcse_quantile};
use flujo::prelude::*;

use crate::{Course, Result};

pub(crate) fn run(course: &mut Course) -> Result {
    let summers = course.table("kilpisjarvi.csv")?;
    let (year, temperature) = (summers.numbers("year")?, summers.numbers("temperature")?);
    let model = |sigma_scale: f64| {
        Model::build(|m| {
            let alpha = m.param("alpha", Normal::new(9.3129, 100.0));
            let beta = m.param("beta", Normal::new(0.0, 1.0 / 30.0));
            let sigma = m.param("sigma", HalfNormal::new(sigma_scale));
            m.derived("per_century", 100.0 * beta);
            let line = alpha + beta * (m.data("year", year) - 1982.5);
            m.observe("temperature", Normal::new(line, sigma), temperature);
        })
    };
    let fit = model(1.0)?.fit(Nuts::default().seed(1))?;
    course.text("summary", fit.summary());
    course.fit("fit", &fit, &["alpha", "per_century", "sigma"])?;
    course.fit("wider prior", &model(5.0)?.fit(Nuts::default().seed(1))?, &["sigma"])?;

    // These errors leave one digit of the interval's ends safe, and two of the probability.
    let trend = fit.trace().element("per_century")?;
    course.draws("P(beta > 0)", &trend.mapv(|trend| f64::from(trend > 0.0)))?;
    course.value("MCSE of the mean", mcse_mean(trend)?);
    course.value("MCSE of the 10% quantile", mcse_quantile(trend, 0.1)?);
    course.value("MCSE of the 90% quantile", mcse_quantile(trend, 0.9)?);
    course.value("MCSE of the probability", mcse_probability(trend, |trend| trend > 0.0)?);
    let (mean, range) = (flujo::diagnostics::mean(trend)?, hdi(trend, 0.8)?);
    let (lower, upper) = (range.lower, range.upper);
    course.text("report", format!("{mean:.0} °C a century, 80% between {lower:.0} and {upper:.0}"));

    // More digits take more draws: a hundred times as many for each.
    let long = model(1.0)?.fit(Nuts::default().draws(25_000).seed(1))?;
    for percent in [94.0, 80.0] {
        let range = hdi(long.trace().element("per_century")?, percent / 100.0)?;
        course.value(format!("{percent}% HDI from"), range.lower);
        course.value(format!("{percent}% HDI to"), range.upper);
    }

    let posterior = plots::Posterior::default().mass(0.8).reference(0.0);
    course.save("trend", posterior.plot(fit.trace(), &["per_century"])?.x_label("°C a century"))?;
    course.save("line", fit.plot_prediction("temperature", "year")?)
}
