//! Could the switchpoint model have made the counts of disasters?

use flujo::diagnostics::Statistic::{InterquartileRange, Mean, Median};
use flujo::diagnostics::mean;
use flujo::prelude::*;

use super::w02_switchpoint::model;
use crate::{Course, Result};

pub(crate) fn run(course: &mut Course) -> Result {
    let check = model(true)?.fit(Nuts::default().seed(1))?.predictive_check("disasters")?;
    let figures = check.figures();
    course.save("counts", Figure::grid([figures.density()?, figures.rootogram()?], 2))?;

    // Counts tie so often that ≤ and < tell different stories. A p-value keeps the ties apart.
    let mut panels = Vec::new();
    for statistic in [Mean, Median, InterquartileRange] {
        let found = check.statistic(statistic)?;
        course.text(statistic, &found);
        course.value(format!("observed {statistic}"), found.observed);
        course.value(format!("{statistic}: P(≤)"), found.p_value.at_most());
        course.value(format!("{statistic}: P(<)"), found.p_value.below);
        panels.push(figures.statistic(statistic)?);
    }
    course.save("statistics", Figure::grid(panels, 3))?;

    // For the same reason each year's P(≤) is not uniform, even under a true model.
    let p_values = check.p_values();
    let at_most: Vec<_> = p_values.iter().map(|p| p.at_most()).collect();
    let mid: Vec<_> = p_values.iter().map(|p| p.mid()).collect();
    course.value("mean P(≤)", mean(&at_most)?);
    course.value("mean mid-p", mean(&mid)?);
    course.value("mean randomised p", mean(&check.pit())?);
    let plain = plots::pit("P(replicate ≤ observed)", &at_most)?.title("ties counted as below");
    course.save("p_values", Figure::grid([plain, figures.pit(1)?.title("randomised")], 2).share_y())
}
