//! Compares two models of some counts, from plain arrays of draws.
//!
//! The counts are Poisson, with one rate or with a rate for each half. Under Exponential(1) priors
//! the posteriors are gamma distributions, which stand in for a sampler here.

use std::error::Error;

use flujo_core::Purpose;
use flujo_core::Seed;
use flujo_math::Real;
use flujo_model_comparison::{BayesFactor, Bridge, compare, loo};
use ndarray::Array3;
use rand::RngExt;
use rand_distr::Gamma;

const COUNTS: [f64; 24] = [
    4., 5., 4., 2., 3., 6., 3., 4., 2., 5., 4., 3., 1., 0., 2., 1., 0., 0., 1., 2., 0., 1., 1., 0.,
];

fn log_poisson(count: f64, log_rate: f64) -> f64 {
    count * log_rate - log_rate.exp() - Real::ln_gamma(count + 1.0)
}

fn main() -> Result<(), Box<dyn Error>> {
    let (mut estimates, mut evidences) = (Vec::new(), Vec::new());
    for rates in [2, 1] {
        let span = COUNTS.len() / rates;
        let posterior =
            |counts: &[f64]| Gamma::new(1.0 + counts.iter().sum::<f64>(), 1.0 / (1 + span) as f64);
        let posteriors = COUNTS.chunks(span).map(posterior).collect::<Result<Vec<_>, _>>()?;
        let mut stream = Seed(1).stream(Purpose::Chain, rates as u64);
        let log_rates = Array3::from_shape_fn((4, 1000, rates), |(_, _, rate)| {
            f64::ln(stream.sample(posteriors[rate]))
        });

        let log_likelihood =
            Array3::from_shape_fn((4, 1000, COUNTS.len()), |(chain, draw, row)| {
                log_poisson(COUNTS[row], log_rates[[chain, draw, row / span]])
            });
        let estimate = loo(&log_likelihood)?.with_data(&COUNTS).with_parameters(rates);
        println!("{estimate}\n");
        estimates.push(estimate);

        // Prior, Jacobian and likelihood, over the logarithms of the rates.
        let log_density = |log_rates: &[f64]| {
            let prior: f64 = log_rates.iter().map(|log_rate| log_rate - log_rate.exp()).sum();
            let rows = COUNTS.iter().enumerate();
            prior + rows.map(|(row, &count)| log_poisson(count, log_rates[row / span])).sum::<f64>()
        };
        evidences.push(Bridge::default().evidence_of(log_density, &log_rates)?.with_data(&COUNTS));
    }
    println!("{}\n", compare(&[("two rates", &estimates[0]), ("one rate", &estimates[1])])?);
    println!("{}", BayesFactor::between(&evidences[0], &evidences[1])?);
    Ok(())
}
