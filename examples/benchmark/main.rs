//! Fits one model of the peer benchmark with default settings, and prints times and draws as JSON.
//!
//! Usage: `benchmark MODEL CASE.json [--chains C] [--seed S] [--method M]`

mod case;
mod exact_gp;
mod hsgp;
mod models;

use std::error::Error;
use std::io::{BufWriter, Write};
use std::process::ExitCode;
use std::time::Instant;

use flujo::core::{Draws, Role, Seed};
use flujo::prelude::*;
use serde_json::{Map, Value, json};

use case::Case;

const USAGE: &str = "usage: benchmark MODEL CASE.json [--chains C] [--seed S] [--method M]";

fn main() -> ExitCode {
    run().map_or_else(
        |error| {
            eprintln!("{error}");
            ExitCode::FAILURE
        },
        |()| ExitCode::SUCCESS,
    )
}

fn run() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [name, path, options @ ..] = &arguments[..] else { return Err(USAGE.into()) };
    let case = Case::read(path)?;
    let mut nuts = Nuts::default().draws(1000).target_accept(case.number("target_accept")?);
    let (mut seed, mut method) = (Seed::random(), "nuts");
    for option in options.chunks(2) {
        match option {
            [flag, value] if flag == "--chains" => nuts = nuts.chains(value.parse()?),
            [flag, value] if flag == "--seed" => seed = Seed(value.parse()?),
            [flag, value] if flag == "--method" => method = value,
            _ => return Err(USAGE.into()),
        }
    }
    let sampler = sampler(method, nuts)?.reseeded(seed).ok_or("the method takes no seed")?;

    let start = Instant::now();
    let model = models::build(name, &case)?;
    let built = Instant::now();
    let fit = model.fit(&*sampler)?;
    let sampled = Instant::now();

    let trace = fit.trace();
    let free = trace.variables().iter().filter(|draws| draws.variable().role == Role::Parameter);
    let report = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "build_s": (built - start).as_secs_f64(),
        "sample_s": (sampled - built).as_secs_f64(),
        "gradients": trace.run.gradients,
        "divergences": trace.divergences(),
        "reliable": fit.is_reliable(),
        "warmup": trace.run.warmup,
    });
    let Value::Object(mut report) = report else { unreachable!() };
    // A process `f` calls its whitened vector `f_z`, and the peers call it `z`.
    let key = |name: &str| name.trim_start_matches("f_").to_owned();
    let draws: Map<_, _> = free.map(|draws| (key(&draws.variable().name), nested(draws))).collect();
    report.insert("draws".to_owned(), draws.into());
    let mut output = BufWriter::new(std::io::stdout().lock());
    serde_json::to_writer(&mut output, &report)?;
    Ok(writeln!(output).and_then(|()| output.flush())?)
}

/// `--chains` and the case's `target_accept` apply to NUTS alone.
fn sampler(method: &str, nuts: Nuts) -> Result<Box<dyn Sampler>, String> {
    Ok(match method {
        "nuts" => Box::new(nuts),
        "adaptive-metropolis" => Box::new(AdaptiveMetropolis::default()),
        "slice" => Box::new(Slice::default()),
        "smc" => Box::new(Smc::default()),
        "grid" => Box::new(Grid::default()),
        "laplace" => Box::new(LaplaceApproximation::default()),
        "inla" => Box::new(Inla::default()),
        "advi" => Box::new(Advi::mean_field()),
        "full-rank-advi" => Box::new(Advi::full_rank()),
        "pathfinder" => Box::new(Pathfinder::default()),
        _ => return Err(format!("there is no method `{method}`")),
    })
}

/// Lists of chain × draw, or of chain × draw × element.
fn nested(draws: &Draws) -> Value {
    let is_scalar = draws.variable().dimensions.is_empty();
    let chain = |chain: flujo::ndarray::ArrayView2<f64>| -> Value {
        chain
            .outer_iter()
            .map(
                |draw| {
                    if is_scalar { Value::from(draw[0]) } else { draw.iter().copied().collect() }
                },
            )
            .collect()
    };
    draws.flat().outer_iter().map(chain).collect()
}
