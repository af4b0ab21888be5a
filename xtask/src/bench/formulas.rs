//! Formulas: reading, building, a gradient, and the fit of a small model.

use flujo::prelude::*;

use super::{normals, time, time_gradient};
use crate::Result;

pub(super) fn run() -> Result<()> {
    let columns: Vec<_> = (0..25).map(|at| format!("x{at}")).collect();
    let formulas = [
        ("25 columns", format!("y ~ {}", columns.join(" + "))),
        ("correlated effects, a group to 100 rows", "y ~ x0 + x1 + (x0 | g)".to_owned()),
        ("a factor with a level to 100 rows", "y ~ C(g) + x0".to_owned()),
        ("a spline and a process", "y ~ bs(x0, df=8) + hsgp(x1, m=20)".to_owned()),
    ];
    for rows in [1000, 1_000_000] {
        let mut data = Data::new().with("g", Vec::from_iter((0..rows).map(|row| row / 100)));
        data.insert("y", Vec::from_iter(normals(rows, 25).iter().map(|noise| *noise > 0.0)));
        columns.iter().zip(0..).for_each(|(name, at)| data.insert(name, normals(rows, at)));
        for (name, text) in &formulas {
            println!("logistic, {name}, {rows} rows");
            let formula = time("parse", || Formula::parse(text))?.family(Likelihood::Bernoulli);
            let regression = time("learn and build", || formula.on(&data))?;
            time_gradient(regression.model(), 10);
            if rows == 1000 {
                time("fit", || regression.fit(Nuts::default().seed(1)))?;
            }
        }
    }
    Ok(())
}
