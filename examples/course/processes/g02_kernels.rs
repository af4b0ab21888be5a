//! Kernels as matrices, and the functions that each expects.

use flujo::diagnostics::correlation;
use flujo::ndarray::Array1;
use flujo::plots::Curves;
use flujo::prelude::*;

use crate::{Course, Result};

pub(crate) fn run(course: &mut Course) -> Result {
    let x = [-1.0, 0.7, 1.5];
    let covariance = ExpQuad::new(1.0).covariance(x)?;
    for (i, j) in [(0, 1), (0, 2), (1, 2)] {
        course.value(format!("k({}, {})", x[i], x[j]), covariance[[i, j]]);
    }
    course.save("three_points", plots::heat_map("covariance", &covariance, &x, &x)?)?;

    let (x, mut panels) = (Array1::linspace(0.0, 5.0, 200), Vec::new());
    let kernels: [Kernel; 6] = [
        ExpQuad::new(1.0),
        Matern32::new(1.0),
        Cosine::new(1.0),
        Linear::new(50.0),
        Polynomial::new(70.0, 3, 0.0),
        Constant::new(50.0),
    ];
    for kernel in kernels {
        let surface =
            plots::surface("covariance", &kernel.covariance(&x)?, [0.0, 5.0], [0.0, 5.0])?;
        panels.push(surface.y_label("x′").title(kernel.to_string()));
    }
    course.save("matrices", Figure::grid(panels, 2))?;

    let (x, ells) = (Array1::linspace(0.0, 10.0, 401), [0.2, 1.0, 2.0, 10.0]);
    let families: [(&str, [Kernel; 4]); 4] = [
        ("exp_quad", ells.map(ExpQuad::new)),
        ("matern32", ells.map(Matern32::new)),
        ("cosine", ells.map(Cosine::new)),
        ("linear", [1.0, 3.0, 7.0, 9.0].map(Linear::new)),
    ];
    for (name, kernels) in families {
        let mut panels = Vec::new();
        for kernel in kernels {
            // Linear has rank 1 and Cosine rank 2. They need no jitter, so their ends agree exactly.
            let draws = GaussianProcess::new(kernel.clone()).draws(&x, 3, 1)?;
            let ends = correlation(draws.column(0), draws.column(400))?;
            course.value(format!("{kernel}: correlation of the ends"), ends);
            let curves = Curves::new(&x, &draws).labels("x", "f(x)").draws(3);
            panels.push(curves.plot()?.title(kernel.to_string()));
        }
        course.save(name, Figure::grid(panels, 2).share_y())?;
    }
    Ok(())
}
