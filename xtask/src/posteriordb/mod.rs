//! Fits posteriordb's models with default settings, and compares them with its reference draws.

mod comparison;
mod database;
pub(crate) mod methods;
mod models;

use std::time::Instant;

use flujo::prelude::*;

use crate::Result;
use comparison::Comparison;
use database::Database;
use models::{POSTERIORS, Recipe};

const SEED: u64 = 1;

/// The database and the seed that the arguments name.
fn open(arguments: &[String]) -> Result<(Database, u64)> {
    let (folder, seed) = match arguments {
        [folder] => (folder, SEED),
        [folder, seed] => {
            (folder, seed.parse().map_err(|_| format!("the seed `{seed}` is no whole number"))?)
        }
        _ => return Err("give posteriordb's folder, and perhaps a seed".into()),
    };
    Ok((Database::open(folder.as_ref())?, seed))
}

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let (database, seed) = open(arguments)?;
    let width = POSTERIORS.iter().map(|(name, _)| name.len()).max().unwrap_or(0);
    let mut failures = 0;
    for &(name, recipe) in POSTERIORS {
        let outcome = check(&database, name, recipe, seed);
        let (passed, details) = outcome.unwrap_or_else(|error| (false, error.to_string()));
        println!("{name:width$}  {}  {details}", if passed { "pass" } else { "FAIL" });
        failures += usize::from(!passed);
    }
    match failures {
        0 => Ok(()),
        _ => Err(format!("{failures} of {} posteriors failed", POSTERIORS.len()).into()),
    }
}

/// Whether a posterior passes, and the rest of its line.
fn check(database: &Database, name: &str, recipe: Recipe, seed: u64) -> Result<(bool, String)> {
    let (data, reference) = database.posterior(name)?;
    let start = Instant::now();
    let fit = recipe(&data)?.fit(Nuts::default().seed(seed))?;
    let milliseconds = 1e3 * start.elapsed().as_secs_f64();

    let trace = fit.trace();
    let comparison = Comparison::new(trace, &reference)?;
    let (gradients, divergences) = (trace.run.gradients, trace.divergences());
    let mut line = format!("{milliseconds:6.1} ms  {gradients:6} gradients  {comparison}");
    if divergences > 0 {
        line += &format!("; divergences: {divergences}");
    }
    for warning in &trace.run.warnings {
        line += &format!("; {warning}");
    }
    Ok((comparison.passes(), line))
}
