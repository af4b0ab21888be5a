//! Fits posteriordb's regressions by every method, with default settings.

use std::time::Instant;

use flujo::core::Seed;
use flujo::prelude::*;

use super::comparison::element_name;
use super::database::Reference;
use super::models::REGRESSIONS;
use crate::Result;

/// The most that a mean or a standard deviation may be off, in standard deviations.
const MOST_ERROR: f64 = 0.2;

/// Each method's name, whether it must be right, and the method. The others may instead refuse, or
/// mark their fit unreliable.
fn methods() -> Vec<(&'static str, bool, Box<dyn Sampler>)> {
    vec![
        ("nuts", true, Box::new(Nuts::default())),
        ("adaptive-metropolis", true, Box::new(AdaptiveMetropolis::default())),
        ("smc", true, Box::new(Smc::default())),
        ("laplace", true, Box::new(LaplaceApproximation::default())),
        ("inla", true, Box::new(Inla::default())),
        ("advi", false, Box::new(Advi::mean_field())),
        ("full-rank-advi", false, Box::new(Advi::full_rank())),
        ("pathfinder", false, Box::new(Pathfinder::default())),
        ("grid", false, Box::new(Grid::default())),
        ("metropolis", false, Box::new(Metropolis::random_walk(0.1))),
        ("slice", false, Box::new(Slice::default())),
        ("elliptical-slice", false, Box::new(EllipticalSlice::default())),
        ("hmc", false, Box::new(Hmc::new(0.1, 10))),
    ]
}

pub(crate) fn run(arguments: &[String]) -> Result<()> {
    let (arguments, wanted) = arguments.split_at(arguments.len().min(2));
    let (database, seed) = super::open(arguments)?;
    let mut methods = methods();
    let names: Vec<_> = methods.iter().map(|method| method.0).collect();
    if let Some(unknown) = wanted.iter().find(|name| !names.contains(&name.as_str())) {
        return Err(
            format!("there is no method `{unknown}`; choose from {}", names.join(", ")).into()
        );
    }
    methods.retain(|method| wanted.is_empty() || wanted.iter().any(|name| name == method.0));

    let mut failures = 0;
    for (posterior, recipe) in REGRESSIONS {
        let (data, reference) = database.posterior(posterior)?;
        let model = recipe(&data)?;
        println!("{posterior}");
        for (name, must_be_right, method) in &methods {
            let method = method.reseeded(Seed(seed)).ok_or(format!("`{name}` takes no seed"))?;
            let start = Instant::now();
            let fit = model.fit(&*method);
            let milliseconds = 1e3 * start.elapsed().as_secs_f64();
            let (passed, details) = match fit {
                Err(error) => (!must_be_right, format!("refused: {error}")),
                Ok(fit) => {
                    let ([mean, sd], is_reliable) =
                        (errors(fit.trace(), &reference)?, fit.is_reliable());
                    let is_right = mean <= MOST_ERROR && sd <= MOST_ERROR;
                    let mark = if is_reliable { "" } else { "  marked unreliable" };
                    let line = format!("mean {mean:.3}  sd {sd:.3}{mark}");
                    (is_right || !(*must_be_right || is_reliable), line)
                }
            };
            println!(
                "  {name:20} {}  {milliseconds:8.1} ms  {details}",
                if passed { "pass" } else { "FAIL" }
            );
            failures += usize::from(!passed);
        }
    }
    match failures {
        0 => Ok(()),
        _ => Err(format!("{failures} of {} fits failed", REGRESSIONS.len() * methods.len()).into()),
    }
}

/// The greatest errors in a mean and in a standard deviation, in standard deviations.
fn errors(trace: &Trace, reference: &Reference) -> Result<[f64; 2]> {
    let mut worst = [0.0; 2];
    for (name, reference) in reference {
        let (draws, sd) = (trace.element(&element_name(name)?)?, reference.std(1.0));
        let shift =
            draws.mean().zip(reference.mean()).map_or(f64::NAN, |(found, mean)| found - mean);
        for (worst, gap) in worst.iter_mut().zip([shift, draws.std(1.0) - sd]) {
            *worst = std::cmp::max_by(*worst, (gap / sd).abs(), f64::total_cmp);
        }
    }
    Ok(worst)
}
