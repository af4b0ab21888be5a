//! Gaussian processes, alone and in models. `scripts/gaussian_processes_timing.py` gives
//! scikit-learn the larger regression.

use flujo::ndarray::{Array1, Array2, Axis};
use flujo::prelude::*;

use super::{time, time_gradient};
use crate::Result;

pub(super) fn run() -> Result<()> {
    for rows in [200, 2000] {
        println!("regression alone, {rows} rows");
        alone(rows)?;
    }
    for rows in [30, 300] {
        println!("latent, {rows} rows");
        in_model(rows, 20, |m, kernel, x| Latent::new(kernel).prior(m, "f", x))?;
    }
    for rows in [1000, 1_000_000] {
        println!("Hilbert space, 30 sines, {rows} rows");
        in_model(rows, 20, |m, kernel, x| Hsgp::new(kernel).size(30).prior(m, "f", x))?;
    }
    Ok(())
}

/// Hyperparameters from one start, and predictions at half as many rows again.
fn alone(rows: usize) -> Result<()> {
    let scattered = |row: usize, square: f64| ((row * row) as f64 * square.sqrt()).fract();
    let shape = (rows + rows / 2, 2);
    let x = Array2::from_shape_fn(shape, |(row, at)| 10.0 * scattered(row, at as f64 + 2.0));
    let y = Array1::from_shape_fn(rows, |row| {
        x[[row, 0]].sin() + (0.4 * x[[row, 1]]).cos() + scattered(row, 5.0) - 0.5
    });
    let (observed, new) = x.view().split_at(Axis(0), rows);
    let posterior = time("optimise", || {
        let process = GaussianProcess::new(ExpQuad::new([1.0, 1.0]).amplitude(1.0));
        process.noise(1.0).starts(1).optimise(observed, y.clone())
    })?;
    time("predict", || posterior.predict(new))?;
    Ok(())
}

type Process = for<'g> fn(&Builder<'g>, Kernel<Expr<'g>>, Expr<'g>) -> Expr<'g>;

/// Counts whose log rate is a process.
fn in_model(rows: u32, calls: usize, process: Process) -> Result<()> {
    let x: Vec<_> = (0..rows).map(|row| f64::from(row) * 2f64.sqrt() % 10.0).collect();
    let y: Vec<_> = x.iter().map(|x| (3.0 + 2.0 * x.sin()).round()).collect();
    let model = time("build", || {
        Model::build(|m| {
            let kernel = ExpQuad::new(m.param("ell", InverseGamma::new(5.0, 5.0)));
            m.observe("y", Poisson::new(process(m, kernel, m.data("x", &x)).exp()), &y);
        })
    })?;
    time_gradient(&model, calls);
    if matches!(rows, 30 | 1000) {
        let fit = time("fit", || model.fit(Nuts::default().seed(1)))?;
        time("predict 100 rows", || {
            fit.predict(Data::new().with("x", Array1::linspace(0.1, 9.8, 100)))
        })?;
    }
    Ok(())
}
