//! The Cox process again, with f integrated out by Laplace's method at each length-scale.

use flujo::prelude::*;

use crate::processes::g08_cox_process::{bins, model};
use crate::{Course, Result};

pub(crate) fn run(course: &mut Course) -> Result {
    let model = model(&bins(&course.table("coal.csv")?)?)?;
    let inla = Inla::default().seed(1).approximate(&model)?;
    let (mean, sd) = inla.moments("ell")?;
    course.text("check", &inla.check);
    course.moments("ell", mean, sd);

    let nuts = model.fit(Nuts::default().seed(1))?;
    let by_nuts = nuts.summary().row("ell")?.clone();
    course.value("gap from NUTS, in sds", (mean - by_nuts.mean?) / by_nuts.sd?);
    let figure = plots::kde(nuts.trace().element("ell")?)?.named("NUTS");
    let figure = figure.overlay(plots::kde(inla.trace.element("ell")?)?.named("INLA"))?;
    course.save("ell", figure.x_label("ell (years)").x_limits(0.0, 80.0))
}
