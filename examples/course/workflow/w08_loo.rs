//! How well does the switchpoint model predict each year from all the others?

use flujo::diagnostics::Uniformity;
use flujo::model_comparison::Reading;
use flujo::prelude::*;
use flujo::workflow::Loo;

use super::w02_switchpoint::model;
use crate::{Course, Result};

pub(crate) fn run(course: &mut Course) -> Result {
    let fit = model(true)?.fit(Nuts::default().seed(1))?;

    // The chapter stops at Pareto smoothing, which fails beside the switch. The default repairs it.
    for (way, loo) in [("unrepaired", fit.loo_with(Loo::unrepaired())?), ("default", fit.loo()?)] {
        course.text(way, &loo);
        course.value(format!("{way}: elpd"), loo.total());
        course.value(format!("{way}: SE"), loo.se());
        course.value(format!("{way}: p_loo"), loo.effective_parameters());
        course.value(format!("{way}: years with a high k"), (111 - loo.k_counts()[0]) as f64);
        course.text(format!("{way}: is reliable"), loo.is_reliable());
        course.save(&format!("pareto_k_{way}"), plots::pareto_k(&loo)?)?;
    }

    // The PIT of counts is uniform only once it is randomised over ties.
    let (mut panels, pit) = (Vec::new(), fit.loo_pit("disasters")?);
    let plain: Vec<_> = pit.iter().map(|pit| pit.at_or_below).collect();
    let randomised: Vec<_> = pit.iter().map(|pit| pit.value).collect();
    for (way, values) in [("ties counted as below", plain), ("randomised", randomised)] {
        course.value(format!("{way}: p of uniformity"), Uniformity::of(&values)?.p_value);
        panels.push(plots::pit("LOO-PIT", &values)?.title(way));
    }
    course.save("pit", Figure::grid(panels, 2).share_y())?;

    // What a high k says of a model depends on p_loo, the number of parameters and that of rows.
    for (p_loo, p, n) in [(2.0, 20, 1000), (45.0, 60, 100), (12.0, 3, 111), (90.0, 60, 100)] {
        course.text(format!("p_loo {p_loo}, p {p}, n {n}"), Reading::of(p_loo, p, n));
    }
    Ok(())
}
