//! Diagnoses a hand-written Metropolis sampler, whose draws are plain arrays, and checks its
//! predictions against data with heavier tails.

use flujo_core::Trace;
use flujo_diagnostics::{
    Predictive, Statistic, Summary, Uniformity, ess_bulk, mcse_quantile, quantile, rhat,
};
use ndarray::Array2;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

const CHAINS: usize = 4;
const DRAWS: usize = 2000;

/// Random-walk Metropolis on a standard normal, as chain × draw.
fn metropolis(step: f64, rng: &mut StdRng) -> Array2<f64> {
    let mut draws = Array2::zeros((CHAINS, DRAWS));
    for chain in draws.rows_mut() {
        let mut position: f64 = rng.random_range(-2.0..2.0);
        for draw in chain {
            let proposal = position + rng.random_range(-step..step);
            if rng.random::<f64>().ln() < 0.5 * (position * position - proposal * proposal) {
                position = proposal;
            }
            *draw = position;
        }
    }
    draws
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut rng = StdRng::seed_from_u64(1);
    let mut trace = Trace::new(CHAINS, DRAWS);
    for (name, step) in [("timid", 0.1), ("tuned", 4.0), ("reckless", 100.0)] {
        let draws = metropolis(step, &mut rng);
        println!(
            "{name:8}  R-hat {:.3}, bulk ESS {:4.0}, 90% quantile {:.2} ± {:.2}",
            rhat(&draws)?,
            ess_bulk(&draws)?,
            quantile(&draws, 0.9)?,
            mcse_quantile(&draws, 0.9)?,
        );
        trace.insert_array(name, draws)?;
    }
    println!("\n{}", Summary::of(&trace));

    // A ratio of normal draws is Cauchy, so normal replicates of it should fail their checks.
    let tuned: Vec<f64> = trace.element("tuned")?.iter().copied().collect();
    let mut draw = || tuned[rng.random_range(0..tuned.len())];
    let observed: Vec<f64> = (0..100).map(|_| draw() / draw()).collect();
    let replicated = Array2::from_shape_simple_fn((1000, observed.len()), draw);
    let predictive = Predictive::new(&observed, &replicated)?;
    println!("\n{}", predictive.statistic(Statistic::Median)?);
    println!("{}", predictive.statistic(Statistic::Sd)?);
    println!("{}", Uniformity::of(&predictive.pit(1))?);
    Ok(())
}
