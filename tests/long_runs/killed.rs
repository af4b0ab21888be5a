//! A child process that is killed, or whose disk fills. The child is this same test.

#![cfg(unix)]

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use flujo::core::{Progress, Purpose, SampleError, Seed};
use flujo::io::Checkpoint;
use flujo::prelude::*;
use rand::RngExt;

use crate::support::*;

const FOLDER: &str = "FLUJO_TEST_CHECKPOINT";
const ITERATIONS: u64 = 4 * 1500;

fn model() -> Model {
    let stream = &mut Seed(1).generator();
    let x = ndarray::Array2::from_shape_fn((3000, 10), |_| stream.random_range(-1.0..1.0));
    let y: Vec<_> = x.column(0).iter().map(|&x| x > stream.random_range(-2.0..2.0)).collect();
    let model = Model::build(|m| {
        let scale = m.param("scale", HalfNormal::new(1.0));
        let beta = m.param_over("beta", 10, Normal::new(0.0, scale));
        m.observe("y", Bernoulli::from_logit(m.data("x", &x).dot(beta)), &y);
    });
    model.unwrap()
}

fn sampler() -> Nuts {
    Nuts::default().warmup(500).draws(1000).target_accept(0.8)
}

/// Runs one test of this binary in a shell, after these commands.
fn child(test: &str, commands: &str, folder: &Path) -> Command {
    let mut command = Command::new("sh");
    command.arg("-c").arg(format!("{commands} exec \"$0\" --exact --nocapture killed::{test}"));
    command.arg(std::env::current_exe().unwrap()).env(FOLDER, folder).stdin(Stdio::null());
    command
}

/// Prints the iterations so far, and waits to be killed before the run can end.
struct Reporter(AtomicU64);

impl Progress for Reporter {
    fn expect(&self, _: u64) {}

    fn advance(&self, iterations: u64) {
        let done = self.0.fetch_add(iterations, Relaxed) + iterations;
        println!("\n{done}");
        if done == ITERATIONS {
            std::thread::sleep(Duration::from_secs(60));
        }
    }
}

#[test]
fn twenty_kills_change_no_draw() {
    let model = model();
    if let Some(folder) = std::env::var_os(FOLDER) {
        model.fitting(sampler()).checkpoint(folder).progress(&Reporter(0.into())).run().unwrap();
    }
    let (folder, stream) = (tempfile::tempdir().unwrap(), &mut Seed(2).stream(Purpose::Chain, 0));
    let mut moments: [u64; 20] = std::array::from_fn(|_| stream.random_range(0..ITERATIONS));
    moments.sort_unstable();
    for moment in moments {
        let mut command = child("twenty_kills_change_no_draw", "", folder.path());
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let is_due = |line: String| line.parse().is_ok_and(|done: u64| done >= moment);
        let has_arrived = lines.by_ref().map_while(Result::ok).any(is_due);
        std::thread::sleep(Duration::from_micros(stream.random_range(0..5000)));
        child.kill().unwrap();
        assert!(has_arrived && child.wait().unwrap().code().is_none());
    }
    let saved = Checkpoint::read(&folder).unwrap();
    let fit = model.fitting(sampler()).checkpoint(&folder).run().unwrap();
    let whole = model.fit(sampler().seed(saved.run.seed.unwrap().0)).unwrap();
    assert!(saved.run.partial.is_some() && is_prefix(&saved, whole.trace()));
    assert_eq!(fit.trace(), whole.trace());
}

#[test]
fn a_full_disk_keeps_what_was_written() {
    let (model, sampler) = (schools(), nuts().draws(600).target_accept(0.8));
    if let Some(folder) = std::env::var_os(FOLDER) {
        let fitting = model.fitting(sampler).checkpoint(folder).checkpoint_every(Duration::ZERO);
        let outcome = fitting.run();
        assert!(matches!(outcome, Err(SampleError::Storage { .. })));
        return assert_refused(outcome, &["cannot write", "is kept", "make room"]);
    }
    // A shell's block is 512 or 1024 bytes. First the states of warm-up are too large, and then the draws.
    let (folder, whole) = (tempfile::tempdir().unwrap(), model.fit(&sampler).unwrap());
    for blocks in [20, 100] {
        let limit = format!("trap '' XFSZ; ulimit -f {blocks};");
        let output =
            child("a_full_disk_keeps_what_was_written", &limit, folder.path()).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        Alarm::at(1000).stops(model.fitting(&sampler).checkpoint(&folder)).unwrap();
    }
    let saved = Checkpoint::read(&folder).unwrap();
    assert!(saved.draws() > 200 && is_prefix(&saved, whole.trace()));
    assert_eq!(model.fitting(sampler).checkpoint(&folder).run().unwrap().trace(), whole.trace());
}
