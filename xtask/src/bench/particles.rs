//! Conjugate updates, the grid and sequential Monte Carlo.

use flujo::ndarray::Array2;
use flujo::prelude::*;
use flujo::samplers::conjugate::{self, NormalInverseGamma};

use super::{normals, time};
use crate::Result;

pub(super) fn run() -> Result<()> {
    for (rows, columns) in [(100, 1), (100, 3), (100_000, 25)] {
        println!("regression, {rows} rows and {columns} coefficients");
        let design = Array2::from_shape_vec((rows, columns), normals(rows * columns, 0))?;
        let y = (&design.column(0) + &flujo::ndarray::Array1::from(normals(rows, 1))).to_vec();
        let variance = InverseGamma::<f64>::new(2.0, 2.0)?;
        let unit = MvNormal::new(0.0, Array2::<f64>::eye(columns))?;
        let prior = NormalInverseGamma::new(&unit, variance)?;
        let exact = time("conjugate update", || conjugate::regression(&prior, &design, &y))?;
        let model = Model::build(|m| {
            let sd = m.param("variance", variance).sqrt();
            let beta = m.param_over("beta", columns, Normal::new(0.0, sd));
            m.observe("y", Normal::new(m.data("x", &design).dot(beta), sd), &y);
        })?;
        let mut traces =
            vec![time("SMC, 4 runs of 1000", || Smc::default().seed(1).sample(&model))?];
        if columns <= 3 {
            traces.push(time("grid, 4000 draws", || Grid::default().seed(1).sample(&model))?);
        }
        for run in traces.iter().map(|trace| &trace.run) {
            let error = run.log_evidence.ok_or("there is no evidence")?.value - exact.log_evidence;
            println!("    {}: the log evidence is off by {error:.1e}", run.method);
        }
    }
    Ok(())
}
