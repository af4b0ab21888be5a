//! Times every feature through its public interface, on one thread.

mod approximations;
mod chains;
mod checkpoints;
mod comparison;
mod diagnosis;
mod diagnostics;
mod distributions;
mod executor;
mod files;
mod formulas;
mod gaussian_processes;
mod kernels;
mod likelihoods;
mod many;
mod models;
mod particles;
mod plots;
mod program;
mod report;
mod scale;
mod validation;

use std::hint::black_box;
use std::time::{Duration, Instant};

use crate::Result;

type Area = (&'static str, fn() -> Result<()>);

const AREAS: &[Area] = &[
    ("kernels", kernels::run),
    ("executor", executor::run),
    ("distributions", distributions::run),
    ("models", models::run),
    ("chains", chains::run),
    ("checkpoints", checkpoints::run),
    ("particles", particles::run),
    ("diagnostics", diagnostics::run),
    ("gaussian-processes", gaussian_processes::run),
    ("formulas", formulas::run),
    ("likelihoods", likelihoods::run),
    ("comparison", comparison::run),
    ("approximations", approximations::run),
    ("diagnosis", diagnosis::run),
    ("plots", plots::run),
    ("validation", validation::run),
    ("report", report::run),
    ("many", many::run),
    ("scale", scale::run),
    ("files", files::run),
    ("tables", program::tables),
    ("program", program::commands),
];

/// Work is repeated until this has passed, or it has run [`MOST_RUNS`] times. On a virtual machine
/// a first run can spend a second on touching fresh memory.
const PATIENCE: Duration = Duration::from_millis(1500);
const MOST_RUNS: usize = 5;

/// Runs the named areas, or all of them.
pub(crate) fn run(wanted: &[String]) -> Result<()> {
    if let Some(unknown) = wanted.iter().find(|name| AREAS.iter().all(|area| area.0 != *name)) {
        let known: Vec<_> = AREAS.iter().map(|area| area.0).collect();
        return Err(
            format!("there is no area `{unknown}`; choose from {}", known.join(", ")).into()
        );
    }
    rayon::ThreadPoolBuilder::new().num_threads(1).build_global()?;
    for (name, area) in AREAS {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            println!("\n== {name}");
            area()?;
        }
    }
    Ok(())
}

/// The least time of a few runs, and the last result.
fn best<T>(mut work: impl FnMut() -> T) -> (Duration, T) {
    let (begun, mut least, mut runs) = (Instant::now(), Duration::MAX, 0);
    loop {
        let start = Instant::now();
        let result = black_box(work());
        (least, runs) = (least.min(start.elapsed()), runs + 1);
        if runs == MOST_RUNS || begun.elapsed() > PATIENCE {
            return (least, result);
        }
    }
}

/// Prints a line with the least time of a few runs, and returns the last result.
fn time<T, E>(
    name: &str,
    work: impl FnMut() -> std::result::Result<T, E>,
) -> std::result::Result<T, E> {
    let (least, result) = best(work);
    println!("  {name:52}{:>12}", format!("{least:.2?}"));
    result
}

/// Nanoseconds for each of the `count` values that a call handles. A run makes calls until it has
/// handled `least`.
fn nanoseconds<T>(count: usize, least: usize, mut call: impl FnMut() -> T) -> f64 {
    let calls = least.div_ceil(count);
    let (elapsed, ()) = best(|| (0..calls).for_each(|_| drop(black_box(call()))));
    elapsed.as_secs_f64() * 1e9 / (calls * count) as f64
}

/// Times one value and gradient of a target, at a position of equal coordinates.
fn time_gradient(target: &dyn flujo::core::Target, calls: usize) {
    let position = vec![0.1; target.layout().dimension()];
    let (mut evaluator, mut gradient) = (target.evaluator(), position.clone());
    let each = nanoseconds(1, calls, || evaluator.log_density(&position, &mut gradient));
    println!("  {:52}{:>12}", "gradient", format!("{:.2?}", Duration::from_secs_f64(each / 1e9)));
}

/// The same standard normal numbers in every run. Each `index` gives others.
fn normals(count: usize, index: u64) -> Vec<f64> {
    let stream = &mut flujo::core::Seed(1).stream(flujo::core::Purpose::Simulation, index);
    let draws =
        flujo::prelude::Univariate::draw_array(&flujo::prelude::Normal::STANDARD, count, stream);
    draws.expect("a standard normal can be drawn").to_vec()
}
