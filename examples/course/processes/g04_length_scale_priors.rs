//! Priors that keep a length-scale between twice the least gap and two thirds of the range.

use flujo::gaussian_processes::great_circle_distances;
use flujo::prelude::*;

use super::g05_classification::irises;
use super::g08_cox_process::bins;
use super::g09_islands::RADIUS;
use crate::{Course, Result};

pub(crate) fn run(course: &mut Course) -> Result {
    let mut priors = vec![
        ("iris", length_scale_prior(irises(course)?.0)?),
        ("coal", length_scale_prior(&bins(&course.table("coal.csv")?)?.edges[0])?),
    ];
    if course.has_folder_for("the flu, the bikes and the islands") {
        priors.push(("flu", length_scale_prior(course.table("space_flu.csv")?.numbers("age")?)?));
        priors.push(("bikes", length_scale_prior(course.table("bikes.csv")?.numbers("hour")?)?));
        // The chapter takes the distances as if they were places on a line. G9 puts that right.
        let places = course.table("islands.csv")?.matrix(&["lon", "lat"])?;
        let distances = great_circle_distances(places, RADIUS)?;
        priors.push(("islands", length_scale_prior(distances.into_flat())?));
    }
    let mut panels = Vec::new();
    for (name, prior) in priors {
        course.value(format!("{name}: shape"), prior.shape());
        course.value(format!("{name}: scale"), prior.scale());
        // Nearly all of the 5% outside the interval lies above it.
        let upper = prior.quantile(0.95)?;
        course.value(format!("{name}: 95% quantile"), upper);
        panels.push(plots::density(prior)?.vertical(upper, "95% below").title(name));
    }
    course.save("priors", Figure::grid(panels, 2).x_label("ell"))
}
