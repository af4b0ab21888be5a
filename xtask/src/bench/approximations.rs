//! Modes and approximations, each with its self-check and 4000 draws.

use flujo::ndarray::Array2;
use flujo::prelude::*;

use super::{normals, time};
use crate::Result;

pub(super) fn run() -> Result<()> {
    for (rows, columns) in [(200, 3), (5000, 25)] {
        println!("logistic regression, {rows} rows of {columns}");
        let x = Array2::from_shape_vec((rows, columns), normals(rows * columns, 0))?;
        let latent = x.column(0).into_iter().zip(normals(rows, 1));
        let y: Vec<_> = latent.map(|(x, noise)| f64::from(x + 2.0 * noise > 0.0)).collect();
        let model = Model::build(|m| {
            let beta = m.param_over("beta", columns, Normal::new(0.0, 2.5));
            m.observe("y", Bernoulli::from_logit(m.data("x", x).dot(beta)), y);
        })?;
        let methods: [(&str, &dyn Sampler); 6] = [
            ("maximum a posteriori", &MaximumAPosteriori::default().seed(1)),
            ("maximum likelihood", &MaximumLikelihood::default().seed(1)),
            ("Laplace", &LaplaceApproximation::default().seed(1)),
            ("mean-field ADVI", &Advi::mean_field().seed(1)),
            ("full-rank ADVI", &Advi::full_rank().seed(1)),
            ("Pathfinder", &Pathfinder::default().seed(1)),
        ];
        for (name, method) in methods {
            time(name, || method.sample(&model))?;
        }
    }
    for groups in [10, 200] {
        println!("hierarchical normal written centred, {groups} groups");
        let y: Vec<_> = normals(groups, 2).iter().map(|noise| 2.0 * noise).collect();
        let model = Model::build(|m| {
            let mu = m.param("mu", Normal::new(0.0, 5.0));
            let tau = m.param("tau", HalfNormal::new(5.0));
            let theta = m.param_over("theta", groups, Normal::new(mu, tau));
            m.observe("y", Normal::new(theta, 1.0), y);
        })?;
        time("INLA", || Inla::default().seed(1).sample(&model))?;
    }
    Ok(())
}
