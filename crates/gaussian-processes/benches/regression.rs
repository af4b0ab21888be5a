//! Times hyperparameters from one start on 2,000 rows, and predictions at 1,000 more.
//!
//! `scripts/gaussian_processes_timing.py` gives scikit-learn the same job.

use std::time::Instant;

use flujo_gaussian_processes::{ExpQuad, GaussianProcess, GpError};
use ndarray::{Array1, Array2, Axis};

fn main() -> Result<(), GpError> {
    let scattered = |row: usize, square: f64| ((row * row) as f64 * square.sqrt()).fract();
    let x = Array2::from_shape_fn((3000, 2), |(row, at)| 10.0 * scattered(row, at as f64 + 2.0));
    let y = Array1::from_shape_fn(2000, |row| {
        x[[row, 0]].sin() + (0.4 * x[[row, 1]]).cos() + scattered(row, 5.0) - 0.5
    });
    let process = GaussianProcess::new(ExpQuad::new([1.0, 1.0]).amplitude(1.0)).with_noise(1.0);

    let (observed, new) = x.view().split_at(Axis(0), 2000);
    let start = Instant::now();
    let posterior = process.with_starts(1).optimise(observed, y)?;
    let optimised = start.elapsed();
    std::hint::black_box(posterior.predict(new)?);
    println!("optimise {optimised:.2?}, predict {:.2?}", start.elapsed() - optimised);
    let (process, evidence) = (posterior.process(), posterior.log_marginal_likelihood());
    println!("{}, noise {:.4}: {evidence:.4}", process.kernel(), process.noise());
    Ok(())
}
