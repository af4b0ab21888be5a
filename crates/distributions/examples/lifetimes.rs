//! Questions about how long a pump lasts, answered with the distributions alone.

use flujo_distributions::prelude::*;
use flujo_distributions::rand::{SeedableRng, rngs::ChaCha8Rng};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // One pump in twenty has a flaw and fails early. The rest wear out after some eight years.
    let years = Mixture::new([0.05, 0.95], [Weibull::new(1.2, 0.5), Weibull::new(4.0, 9.0)])?;
    let (low, high) = years.highest_density_interval(0.8)?;
    println!("mean life {:.2} years, sd {:.2}", years.mean()?, years.sd()?);
    println!("the narrowest span with 80% of failures: {low:.2} to {high:.2} years");
    println!("{:.1}% fail under a two-year warranty", 100.0 * years.cdf(2.0));

    // The chance itself is far too small for a float, but its logarithm is exact.
    println!("ln P(lasting 300 years) = {:.3}", years.log_sf(300.0));

    let survivor = Truncated::at_least(years.clone(), 10.0)?;
    println!("a ten-year-old pump has a median of {:.2} years left", survivor.median()? - 10.0);

    // A study that ends after six years records 6 for every pump that is still running.
    let recorded = Censored::right(years, 6.0)?;
    let study = recorded.draw_array(500, &mut ChaCha8Rng::seed_from_u64(1))?;
    let running = study.iter().filter(|&&time| time == 6.0).count();
    let log_likelihood = recorded.log_density_array(&study).sum();
    println!("in a study of 500, {running} still run; the log-likelihood is {log_likelihood:.1}");
    Ok(())
}
