//! The rate of disasters in coal mines as a smooth function of time.

use flujo::plots::Curves;
use flujo::prelude::*;

use crate::{Course, Result};

pub(crate) fn bins(disasters: &Data) -> Result<Bins> {
    Ok(Bins::of(disasters.numbers("date")?, [27])?)
}

pub(crate) fn model(bins: &Bins) -> Result<Model> {
    let ell_prior = length_scale_prior(&bins.edges[0])?;
    Ok(Model::build(|m| {
        let kernel = ExpQuad::new(m.param("ell", ell_prior)) + WhiteNoise::new(1e-5);
        let f = Latent::new(kernel).jitter(1e-6).prior(m, "f", m.data("year", &bins.centres));
        // A bin is 4.112 years wide. Dividing by 4, as the chapter does, gives rates 2.8% too high.
        m.derived("rate", f.exp() / bins.exposure);
        m.observe("disasters", Poisson::from_log_rate(f), &bins.counts);
    })?)
}

pub(crate) fn run(course: &mut Course) -> Result {
    let disasters = course.table("coal.csv")?;
    let bins = bins(&disasters)?;
    course.text("counts", &bins.counts);
    course.value("years in a bin", bins.exposure);

    let fit = model(&bins)?.fit(Nuts::default().seed(1))?;
    course.fit("fit", &fit, &["ell", "rate[0]", "rate[13]", "rate[26]"])?;

    // The legend says what was computed: this centre is a median, and no mean.
    let curves = Curves::from_draws(bins.centres.column(0), fit.trace().get("rate")?);
    let figure = curves.labels("year", "disasters a year").hdi(0.94).hdi(0.5).median().plot()?;
    course.save("rate", figure.rug(disasters.numbers("date")?, "a disaster"))
}
