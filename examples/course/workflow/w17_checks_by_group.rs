//! Errors of computed chemical shifts, checked for all amino acids together and for each apart.

use flujo::diagnostics::Statistic;
use flujo::prelude::*;

use crate::{Course, Result};

pub(crate) fn run(course: &mut Course) -> Result {
    let shifts = course.table("chemical_shifts_theo_exp.csv")?;
    let (acids, error) = (shifts.labels("aa")?, &shifts.numbers("theo")? - &shifts.numbers("exp")?);
    let model = Model::build(|m| {
        let acid = m.factor("aa", acids);
        let mu = m.param_over("mu", &acid, Normal::new(0.0, 10.0));
        let sigma = m.param_over("sigma", &acid, HalfNormal::new(10.0));
        m.observe("error", Normal::new(mu.take(&acid), sigma.take(&acid)), &error);
    })?;
    let fit = model.fit(Nuts::default().seed(1))?;
    course.fit("fit", &fit, &["mu[PRO]", "sigma[PRO]"])?;

    let (prior, posterior) = (model.prior_check("error", 1)?, fit.predictive_check("error")?);
    course.text("posterior check", &posterior);
    course.value("groups", posterior.by("aa")?.len() as f64);
    let (prior, posterior) = (prior.figures(), posterior.figures());
    let by_acid = (prior.clone().by(acids).draws(20), posterior.clone().by(acids).draws(20));
    for (way, (prior, posterior)) in [("pooled", (prior, posterior)), ("by_acid", by_acid)] {
        course.save(&format!("prior_{way}"), prior.ecdf()?)?;
        course.save(&format!("posterior_{way}"), posterior.density()?)?;
        course.save(&format!("p_values_{way}"), posterior.pit(1)?)?;
        // The model has no parameter for the interquartile range, so it can fail this check.
        course
            .save(&format!("spread_{way}"), posterior.statistic(Statistic::InterquartileRange)?)?;
    }
    Ok(())
}
