//! What do the priors of a regression say about the mass of predators, before any fit?

use flujo::diagnostics::pooled;
use flujo::prelude::*;

use crate::{Course, Result};

pub(crate) fn run(course: &mut Course) -> Result {
    let masses = course.table("pp_mass.csv")?;
    let (prey, predator) = (masses.numbers("prey")?.ln(), masses.numbers("predator")?.ln());
    let [cell, whale, earth] = [1e-14, 1.5e8, 5.97e27].map(f64::ln);

    let mut figures = Vec::new();
    for s in [100.0, 1.0] {
        let model = Model::build(|m| {
            let [alpha, beta] = ["alpha", "beta"].map(|name| m.param(name, Normal::new(0.0, s)));
            let sigma = m.param("sigma", HalfNormal::new(5.0));
            m.observe("y", Normal::new(alpha + beta * m.data("prey", &prey), sigma), &predator);
        })?;
        let sets = model.simulation().draws(100).seed(1).run()?;
        let ecdfs = plots::replicate_ecdfs("log mass of the predator (g)", pooled(sets.get("y")?))?;
        figures.push(ecdfs.title(format!("alpha and beta ~ Normal(0, {s})")));

        // A statistic of each data set needs none of them kept. The prior's mean is 0, so the
        // pooled variance is the mean square.
        let many = model.simulation().draws(4000).seed(1);
        let rows = prey.len() as f64;
        let square = many.statistic("y", |y| y.iter().map(|y| y * y).sum::<f64>() / rows)?;
        let is_plausible = |y: &&f64| (cell..=whale).contains(*y);
        let share = many.statistic("y", |y| y.iter().filter(is_plausible).count() as f64 / rows)?;
        course.root_mean(format!("s = {s}: pooled sd"), &square)?;
        course.draws(format!("s = {s}: share between a cell and a whale"), &share)?;
    }
    let figure = Figure::grid(figures, 1).vertical(cell, "a cell").vertical(whale, "a whale");
    course.save("ecdfs", figure.vertical(earth, "the Earth"))
}
