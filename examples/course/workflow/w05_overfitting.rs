//! The polynomial that fits six points best is not the one that predicts two more.

use flujo::diagnostics::pooled;
use flujo::ndarray::{Array1, aview1};
use flujo::prelude::*;

use crate::{Course, Result};

/// The first six are fitted.
const X: [f64; 8] = [4.0, 5.0, 6.0, 9.0, 12.0, 14.0, 6.5, 10.0];
const Y: [f64; 8] = [4.2, 6.1, 5.0, 10.0, 10.0, 14.0, 7.0, 10.0];

pub(crate) fn run(course: &mut Course) -> Result {
    let grid = Array1::linspace(4.0, 14.0, 101).to_vec();
    let mut curves = Vec::new();
    for degree in [0, 1, 5] {
        // Least squares is the maximum of a normal likelihood.
        let model = Model::build(|m| {
            let x = (m.data("x", &X[..6]) - 9.0) / 5.0;
            let beta = m.param_over("beta", degree + 1, Flat::new());
            let polynomial = beta.into_iter().fold(0.0 * x, |sum, beta| sum * x + beta);
            m.observe("y", Normal::new(polynomial, 1.0), &Y[..6]);
        })?;
        let fit = model.fit(MaximumLikelihood::default().seed(1))?;
        let predict = |x: &[f64]| -> Result<Array1<f64>> {
            let expected = fit.simulation().data(Data::new().with("x", x)).expected().run()?;
            Ok(pooled(expected.get("y")?).row(0).to_owned())
        };
        for rows in [6, 8] {
            let y = aview1(&Y[..rows]);
            let unexplained = (predict(&X[..rows])? - y).pow2().sum() / (rows as f64 * y.var(0.0));
            course.value(format!("degree {degree}: R² of {rows} points"), 1.0 - unexplained);
        }
        curves.push(plots::line(&grid, &predict(&grid)?)?.named(&format!("degree {degree}")));
    }
    let fitted = plots::points(&X[..6], &Y[..6])?.named("fitted points");
    let points = fitted.overlay(plots::points(&X[6..], &Y[6..])?.named("new points"))?;
    course.save("fits", curves.into_iter().try_fold(points, Figure::overlay)?)
}
