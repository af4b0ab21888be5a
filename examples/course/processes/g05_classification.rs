//! Setosa or versicolor, from the length of a sepal?

use flujo::diagnostics::{Crossings, hdi, mean, pooled, sd};
use flujo::ndarray::Array1;
use flujo::plots::Curves;
use flujo::prelude::*;

use crate::{Course, Result};

/// The sepal lengths of the two species, and 1 for each versicolor.
pub(crate) fn irises(course: &mut Course) -> Result<(Vec<f64>, Vec<f64>)> {
    let table = course.table("iris.csv")?;
    let rows = table.numbers("sepal_length")?.into_iter().zip(table.labels("species")?);
    let rows = rows.filter(|(_, species)| *species != "virginica");
    Ok(rows.map(|(length, species)| (*length, f64::from(species == "versicolor"))).unzip())
}

pub(crate) fn run(course: &mut Course) -> Result {
    let (x, y) = irises(course)?;
    let ell_prior = length_scale_prior(&x)?;
    let model = Model::build(|m| {
        let ell = m.param("ell", ell_prior);
        let f = Latent::new(ExpQuad::new(ell)).jitter(1e-6).prior(m, "f", m.data("x", &x));
        m.observe("y", Bernoulli::from_logit(f), &y);
    })?;
    let fit = model.fit(Nuts::default().target_accept(0.85).seed(1))?;
    course.fit("fit", &fit, &["ell"])?;
    // Where the data thin out, f goes back to 0 and the probability to ½.
    classify(course, &fit, 200)
}

/// The probability of versicolor on a grid of so many points, and the boundary between the species.
pub(crate) fn classify(course: &mut Course, fit: &Fit, points: usize) -> Result {
    let expected = |x: &[f64]| fit.simulation().data(Data::new().with("x", x)).expected().run();
    let some = expected(&[4.0, 5.0, 6.0, 7.0])?;
    for ((_, p), at) in some.get("y")?.elements().zip(4..) {
        course.value(format!("p at {at}"), mean(p)?);
    }

    let grid = Array1::linspace(4.0, 7.0, points).to_vec();
    let predicted = expected(&grid)?;
    let p = pooled(predicted.get("y")?);
    let boundary = Crossings::rising(&grid, p, 0.5)?;
    course.moments("boundary", mean(&boundary.places)?, sd(&boundary.places)?);
    course.value("draws with a boundary", boundary.places.len() as f64 / p.nrows() as f64);

    // The chapter's boundary is the point nearest to ½, which for some draws is in a tail.
    let nearest = p.map_axis(flujo::ndarray::Axis(1), |p| {
        let gaps = p.iter().map(|p| (p - 0.5).abs()).zip(&grid);
        gaps.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(f64::NAN, |(_, &x)| x)
    });
    course.value("sd of the point nearest to ½", sd(&nearest)?);

    let ((x, y), range) = (irises(course)?, hdi(&boundary.places, 0.94)?);
    let curves = Curves::new(&grid, p).labels("sepal length (cm)", "probability of versicolor");
    let figure = curves.hdi(0.94).mean().binary(&x, &y, ["setosa", "versicolor"]).plot()?;
    let figure = figure.interval(range.lower, range.upper, "boundary: 94% HDI, and mean");
    course.save("probability", figure.vertical(mean(&boundary.places)?, ""))
}
