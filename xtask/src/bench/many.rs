//! Many small fits, and the cost of a gradient for each row, which sharding divides.

use flujo::ndarray::Array2;
use flujo::prelude::*;

use super::{normals, time, time_gradient};
use crate::Result;

pub(super) fn run() -> Result<()> {
    let data = |index: u64| {
        let (x, noise) = (normals(100, 2 * index), normals(100, 2 * index + 1));
        let y = x.iter().zip(noise).map(|(x, noise)| 1.0 + 0.5 * x + noise).collect();
        [x, y]
    };
    let by_hand = |[x, y]: [Vec<f64>; 2]| {
        Model::build(|m| {
            let [a, b] = ["a", "b"].map(|name| m.param(name, Normal::new(0.0, 5.0)));
            let sigma = m.param("sigma", HalfNormal::new(5.0));
            m.observe("y", Normal::new(a + b * m.data("x", x), sigma), y);
        })
    };
    let formula = flujo::formula::Formula::parse("y ~ x")?;
    let by_formula = |[x, y]: [Vec<f64>; 2]| {
        formula.on(&Data::new().with("x", x).with("y", y)).map(|it| it.model().clone())
    };
    let many = || ManyFits::new(Nuts::default(), 1);
    for count in [10, 1000] {
        println!("{count} regressions of 100 rows, fitted and summarised");
        time("by hand", || summarise(many().fit((0..count).map(data), by_hand)))?;
        time("from a formula", || summarise(many().fit((0..count).map(data), by_formula)))?;
    }

    for rows in [10_000, 1_000_000] {
        println!("a logistic regression of {rows} rows by 25 columns");
        let x = Array2::from_shape_vec((rows, 25), normals(25 * rows, 0))?;
        let y = Vec::from_iter(normals(rows, 1).into_iter().map(|noise| f64::from(noise > 0.0)));
        let model = Model::build(|m| {
            let beta = m.param_over("beta", 25, Normal::new(0.0, 1.0));
            m.observe("y", Bernoulli::new(m.data("x", x).dot(beta).sigmoid()), y);
        })?;
        time_gradient(&model, 1_000_000 / rows);
    }
    Ok(())
}

fn summarise(
    mut fits: impl Iterator<Item = (usize, std::result::Result<Fit, flujo::workflow::ManyError>)>,
) -> Result<()> {
    Ok(fits.try_for_each(|(_, fit)| fit.map(|fit| drop(fit.summary())))?)
}
