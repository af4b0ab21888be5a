//! The Markov chain methods beside NUTS, on a regression with few and with many coefficients.

use flujo::diagnostics::ess_bulk;
use flujo::ndarray::Array2;
use flujo::prelude::*;
use flujo::samplers::Dynamics;

use super::{normals, time};
use crate::Result;

const ROWS: usize = 200;

pub(super) fn run() -> Result<()> {
    for columns in [2, 40] {
        println!("logistic regression, {ROWS} rows and {columns} coefficients; 4000 draws");
        let x = Array2::from_shape_vec((ROWS, columns), normals(ROWS * columns, 0))?;
        let y: Vec<_> = normals(ROWS, 1).iter().map(|&noise| f64::from(noise > 0.0)).collect();
        let model = Model::build(|m| {
            let alpha = m.param("alpha", StudentT::new(3.0, 0.0, 2.5));
            let beta = m.param_over("beta", columns, Normal::new(0.0, 0.1));
            m.observe("y", Bernoulli::from_logit(alpha + m.data("x", &x).dot(beta)), &y);
        })?;
        let walk = Metropolis::random_walk(0.2 / (columns as f64).sqrt()).seed(1);
        let methods: [(&str, &dyn Sampler); 7] = [
            ("random-walk Metropolis", &walk),
            ("the same on the user's scale", &walk.clone().on_user_scale()),
            ("adaptive Metropolis", &AdaptiveMetropolis::default().seed(1)),
            ("slice", &Slice::default().seed(1)),
            ("elliptical slice", &EllipticalSlice::default().seed(1)),
            ("HMC", &Hmc::new(0.04, 4).seed(1)),
            ("slice and NUTS", &Compound::default().step(["alpha"], Slice::default()).seed(1)),
        ];
        for (name, method) in methods {
            let trace = time(name, || method.sample(&model))?;
            let sizes = trace.get("beta")?.elements().filter_map(|it| ess_bulk(it.1).ok());
            println!("    least ESS {:.0}", sizes.fold(f64::INFINITY, f64::min));
        }
        let (mut dynamics, start) = (Dynamics::new(&model)?, vec![0.1; columns + 1]);
        time("a trajectory of 1000 steps", || dynamics.trajectory(&start, &start, 0.04, 1000))?;
    }
    Ok(())
}
