//! Times the summary of 1000 variables in 4 chains of 1000 draws, on one thread.

use std::hint::black_box;
use std::time::Instant;

use flujo_core::{Dimension, Role, Trace, Variable};
use flujo_diagnostics::Summary;
use ndarray::{Array3, Axis};
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global()?;
    let mut rng = StdRng::seed_from_u64(1);
    for correlation in [0.0, 0.5, 0.99] {
        let mut draws = Array3::from_shape_simple_fn((4, 1000, 1000), || xsf::ndtri(rng.random()));
        draws.accumulate_axis_inplace(Axis(1), |previous, draw| *draw += correlation * previous);
        let mut trace = Trace::new(4, 1000);
        trace.insert(Variable::new("x", Role::Parameter, vec![Dimension::unnamed(1000)]), draws)?;
        let time = |_| {
            let start = Instant::now();
            black_box(Summary::of(&trace).to_string());
            start.elapsed().as_secs_f64()
        };
        let best = (0..5).map(time).fold(f64::INFINITY, f64::min);
        println!("autocorrelation {correlation:4}: {best:.3} s");
    }
    Ok(())
}
