//! The bicycles again, from a formula.

use flujo::formula::{Formula, Likelihood};
use flujo::prelude::*;

use crate::{Course, Result};

pub(crate) fn run(course: &mut Course) -> Result {
    let bikes = course.table("bikes.csv")?;
    let ell = length_scale_prior(bikes.numbers("hour")?)?;
    let regression = Formula::parse("rented ~ 0 + hsgp(hour, m = 10, c = 1.5)")?
        .family(Likelihood::NegativeBinomial)
        .prior(&format!("hsgp(hour)_ell ~ InverseGamma({}, {})", ell.shape(), ell.scale()))
        // An amplitude with mean 1 and sd 0.01.
        .prior("hsgp(hour)_sigma ~ Gamma(10000, 10000)")
        .prior("alpha ~ HalfNormal(1)")
        .on(&bikes)?;
    course.text("model", &regression);

    // Ten sines are as few here as they were in G10, and the fit and its figure say so.
    let fit = regression.fit(Nuts::default().seed(1))?;
    course.fit("fit", &fit, &["hsgp(hour)_ell", "alpha"])?;
    course.save("prediction", fit.plot_prediction("rented", "hour")?)
}
