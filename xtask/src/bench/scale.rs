//! Large data and large models: time, peak memory, and the gain from a second thread.

use std::process::Command;
use std::time::Instant;

use flujo::core::Column;
use flujo::ndarray::Array2;
use flujo::prelude::*;

use super::{normals, time, time_gradient};
use crate::Result;

/// Names the one job of a child process, whose peak memory is then that job's alone.
const JOB: &str = "FLUJO_BENCH_JOB";

const WIDTH: usize = 25;

/// Each is a model, its size, and what is done with it.
const JOBS: [&str; 9] = [
    "matrix 100000 fit",
    "matrix 1000000 fit",
    "columns 100000 fit",
    "columns 1000000 fit",
    "groups 5000 draws",
    "groups 50000 draws",
    "groups 50000 fit",
    "matrix 300000 threads",
    "groups 20000 threads",
];

pub(super) fn run() -> Result<()> {
    if let Ok(job) = std::env::var(JOB) {
        return run_job(&job);
    }
    for steps in [1000, 10_000] {
        let model = time(&format!("build a loop of {steps} scalar steps"), || scalar_loop(steps))?;
        time_gradient(&model, 100);
    }
    for job in JOBS {
        let mut child = Command::new(std::env::current_exe()?);
        let output = child.args(["bench", "scale"]).env(JOB, job).output()?;
        if !output.status.success() {
            return Err(format!("{job}: {}", String::from_utf8_lossy(&output.stderr)).into());
        }
        print!("{}", String::from_utf8_lossy(&output.stdout).trim_start_matches("\n== scale\n"));
    }
    Ok(())
}

fn run_job(job: &str) -> Result<()> {
    let [kind, size, task] = job.split(' ').collect::<Vec<_>>()[..] else {
        return Err(format!("{JOB} must be a model, a size and a task").into());
    };
    println!("{job}");
    let model = match kind {
        "groups" => hierarchical(size.parse()?),
        "loop" => Ok(scalar_loop(size.parse()?)?),
        _ => logistic(size.parse()?, kind == "matrix"),
    }?;
    time_gradient(&model, 10);
    let (sampler, all) = (Nuts::default().seed(1), std::thread::available_parallelism()?.get());
    match task {
        "threads" => {
            let sampler = sampler.chains(1).warmup(40).draws(40).max_depth(4);
            let [one, two] = [1, 2].map(|threads| fit(&model, sampler.clone(), threads));
            if one?.trace().variables() != two?.trace().variables() {
                return Err("the draws depend on the threads".into());
            }
        }
        "draws" => drop(fit(&model, sampler.draws(200), all)?),
        "fit" => drop(fit(&model, sampler, all)?),
        _ => {}
    }
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak = status.lines().find_map(|line| line.strip_prefix("VmHWM:")?.strip_suffix("kB"));
    if let Some(kibibytes) = peak {
        let megabytes = kibibytes.trim().parse::<f64>()? * 1024.0 / 1e6;
        println!("  {:52}{megabytes:>9.0} MB", "peak resident memory, with the data");
    }
    Ok(())
}

/// Fits, summarises and diagnoses, once.
fn fit(model: &Model, sampler: Nuts, threads: usize) -> Result<Fit> {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build()?;
    let start = Instant::now();
    let fit = pool.install(|| model.fit(sampler))?;
    let (fitted, trace) = (start.elapsed(), fit.trace());
    let verdict = if pool.install(|| fit.is_reliable()) { "reliable" } else { "unreliable" };
    let (chains, draws, gradients) = (trace.chains(), trace.draws(), trace.run.gradients);
    let fitting = format!("{chains} × {draws} draws, {gradients} gradients, {threads} thread(s)");
    let judging = format!("summary and diagnosis ({verdict})");
    for (name, elapsed) in [(fitting, fitted), (judging, start.elapsed() - fitted)] {
        println!("  {name:52}{:>12}", format!("{elapsed:.2?}"));
    }
    Ok(fit)
}

/// 0s and 1s whose log odds are about `signal`.
fn outcomes(signal: impl ExactSizeIterator<Item = f64>) -> Column {
    let noise = normals(signal.len(), 1000);
    signal.zip(noise).map(|(signal, noise)| f64::from(signal > 1.7 * noise)).collect()
}

fn logistic(rows: usize, is_matrix: bool) -> Result<Model> {
    let column = |at: usize| normals(rows, at as u64);
    let y = outcomes(column(0).iter().zip(column(1)).map(|(a, b)| a - 0.5 * b));
    Ok(Model::build(|m| {
        let alpha = m.param("alpha", Normal::new(0.0, 2.5));
        let beta = m.param_over("beta", WIDTH, Normal::new(0.0, 2.5));
        let sum = if is_matrix {
            let mut x = Array2::zeros((rows, WIDTH));
            (0..WIDTH).for_each(|at| x.column_mut(at).assign(&flujo::ndarray::aview1(&column(at))));
            m.data("x", x).dot(beta)
        } else {
            (0..WIDTH).map(|at| beta.at(at) * m.data(&format!("x{at}"), column(at))).sum()
        };
        m.observe("y", Bernoulli::from_logit(alpha + sum), y);
    })?)
}

/// A logistic regression with an intercept for each group of ten rows.
fn hierarchical(groups: usize) -> Result<Model> {
    let (x, effects) = (normals(10 * groups, 0), normals(groups, 1));
    let group: Vec<_> = (0..x.len()).map(|row| row % groups).collect();
    let y = outcomes(x.iter().zip(&group).map(|(x, &group)| 0.5 * x + effects[group]));
    Ok(Model::build(|m| {
        let group = m.factor("group", group);
        let [mu, slope] = ["mu", "slope"].map(|name| m.param(name, Normal::new(0.0, 2.5)));
        let tau = m.param("tau", HalfNormal::new(1.0));
        let effect = m.param_over("effect", &group, Normal::new(mu, tau));
        m.observe("y", Bernoulli::from_logit(effect.take(&group) + slope * m.data("x", x)), y);
    })?)
}

/// A random walk with a parameter and an observation stated for each step.
fn scalar_loop(steps: usize) -> std::result::Result<Model, flujo::model::ModelError> {
    Model::build(|m| {
        let sigma = m.param("sigma", HalfNormal::new(1.0));
        let mut level = Expr::from(0.0);
        for (step, y) in normals(steps, 0).into_iter().enumerate() {
            level = m.param(&format!("level{step}"), Normal::new(level, sigma));
            m.observe(&format!("y{step}"), Normal::new(level, 1.0), y);
        }
    })
}
