//! A course in the Bayesian workflow and Gaussian processes, as 28 short analyses.
//!
//! `cargo run --release --example course -- [--data DIR] [ID...]`. The README has the rest.

mod processes;
mod runner;
mod workflow;

use std::process::ExitCode;

use processes::*;
use runner::{Analysis, Course};
use workflow::*;

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const ANALYSES: [Analysis; 28] = [
    ("W1", "prior predictive check", w01_prior_check::run),
    ("W2", "coal switchpoint", w02_switchpoint::run),
    ("W3", "posterior predictive checks", w03_posterior_checks::run),
    ("W4", "PIT", w04_pit::run),
    ("W5", "overfitting", w05_overfitting::run),
    ("W6", "entropy", w06_entropy::run),
    ("W7", "importance sampling", w07_importance_sampling::run),
    ("W8", "LOO", w08_loo::run),
    ("W9", "other criteria", w09_criteria::run),
    ("W10", "comparison and averaging", w10_comparison::run),
    ("W11", "one posterior by every method", w11_every_method::run),
    ("W12", "INLA", w12_inla::run),
    ("W13", "good and bad chains", w13_chains::run),
    ("W14", "how many digits to report", w14_digits::run),
    ("W15", "HMC and NUTS", w15_trajectories::run),
    ("W16", "divergences", w16_divergences::run),
    ("W17", "checks by group", w17_checks_by_group::run),
    ("G1", "functions as random vectors", g01_random_vectors::run),
    ("G2", "kernels and prior draws", g02_kernels::run),
    ("G3", "regression", g03_regression::run),
    ("G4", "length-scale priors", g04_length_scale_priors::run),
    ("G5", "classification", g05_classification::run),
    ("G6", "a sum of kernels", g06_sum_of_kernels::run),
    ("G7", "space flu", g07_space_flu::run),
    ("G8", "Cox process", g08_cox_process::run),
    ("G9", "islands", g09_islands::run),
    ("G10", "HSGP", g10_hsgp::run),
    ("G11", "HSGP from a formula", g11_formula::run),
];

fn main() -> ExitCode {
    let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    match runner::run(&ANALYSES, words) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
