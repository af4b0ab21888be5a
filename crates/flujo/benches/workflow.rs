//! Seconds for each step of the workflow, on one thread, for a regression of several sizes and for
//! a switchpoint. `scripts/predictive_timing.py` times PyMC on the second regression.

use std::error::Error;
use std::hint::black_box;
use std::time::Instant;

use flujo::core::{Purpose, Seed};
use flujo::prelude::*;

type Outcome<T> = Result<T, Box<dyn Error + Send + Sync>>;

fn main() -> Outcome<()> {
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global()?;
    for rows in [100, 13_085, 100_000] {
        println!("regression, {rows} rows, 4000 draws");
        regression(rows)?;
    }
    println!("switchpoint among 111 years, summed out");
    switchpoint()
}

/// Prints the best of three times.
fn time<T, E>(name: &str, mut work: impl FnMut() -> Result<T, E>) -> Result<T, E> {
    let (mut best, mut result) = (f64::INFINITY, None);
    for _ in 0..3 {
        drop(result.take());
        let start = Instant::now();
        result = Some(black_box(work()?));
        best = best.min(start.elapsed().as_secs_f64());
    }
    println!("  {name:32}{best:9.4}");
    result.map_or_else(work, Ok)
}

fn regression(rows: usize) -> Outcome<()> {
    let stream = &mut Seed(1).stream(Purpose::Simulation, 0);
    let x = (0..rows).map(|_| Normal::STANDARD.draw(stream)).collect::<Result<Vec<_>, _>>()?;
    let y = x
        .iter()
        .map(|x| Ok(1.0 + 0.5 * x + Normal::STANDARD.draw(stream)?))
        .collect::<Outcome<Vec<_>>>()?;
    let model = time("build", || {
        Model::build(|m| {
            let [alpha, beta] = ["alpha", "beta"].map(|name| m.param(name, Normal::new(0.0, 1.0)));
            let sigma = m.param("sigma", HalfNormal::new(5.0));
            m.observe("y", Normal::new(alpha + beta * m.data("x", &x), sigma), &y);
        })
    })?;
    let fit = time("fit", || model.fit(Nuts::default().seed(1)))?;
    time("summary", || Outcome::Ok(fit.summary()))?;
    if rows < 50_000 {
        time("posterior predictive", || fit.posterior_predictive())?;
    }
    time("a statistic of it, in blocks", || fit.simulation().statistic("y", |y| y.iter().sum()))?;
    let pointwise = fit.log_likelihood()?;
    time("pointwise likelihood, in blocks", || {
        (0..rows).step_by(256).try_for_each(|start| pointwise.block(start..start + 256).map(drop))
    })?;
    Ok(())
}

fn switchpoint() -> Outcome<()> {
    let stream = &mut Seed(1).stream(Purpose::Simulation, 0);
    let count = |year| Ok(Poisson::new(if year < 40 { 3.0 } else { 1.0 })?.draw(stream)?);
    let counts = (0..111).map(count).collect::<Outcome<Vec<f64>>>()?;
    let model = time("build", || {
        Model::build(|m| {
            let year = m.data("year", (0..111).collect::<Vec<_>>());
            let switch = m.param("switch", DiscreteUniform::new(0.0, 110.0));
            let [early, late] = ["early", "late"].map(|name| m.param(name, Exponential::new(1.0)));
            m.observe("count", Poisson::new(year.at_most(switch).select(early, late)), &counts);
        })
    })?;
    time("fit", || model.fit(Nuts::default().seed(1)))?;
    Ok(())
}
