#![doc = include_str!("../README.md")]

mod bambi;
mod bench;
mod calibration;
mod course;
mod gallery;
mod posteriordb;
mod saved;

use std::process::ExitCode;

type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

struct Chore {
    name: &'static str,
    arguments: &'static str,
    purpose: &'static str,
    run: fn(&[String]) -> Result<()>,
}

const CHORES: &[Chore] = &[
    Chore {
        name: "bambi",
        arguments: "DIR...",
        purpose: "Fit formulas to real data, and compare designs and posteriors with Bambi's",
        run: bambi::run,
    },
    Chore {
        name: "bench",
        arguments: "[AREA...]",
        purpose: "Time every feature at a small and a large size, and every vector kernel",
        run: bench::run,
    },
    Chore {
        name: "calibration",
        arguments: "[SAMPLER...] [SEED]",
        purpose: "Test the exact samplers by simulation-based calibration",
        run: calibration::run,
    },
    Chore {
        name: "course",
        arguments: "[DATA_DIR] [ID...]",
        purpose: "Run the course's analyses against their stated numbers, and draw their figures",
        run: course::run,
    },
    Chore {
        name: "gallery",
        arguments: "[docs]",
        purpose: "Draw every kind of figure",
        run: gallery::run,
    },
    Chore {
        name: "saved",
        arguments: "DIR",
        purpose: "Save fits with their results, which scripts/arviz_check.py compares with ArviZ's",
        run: saved::run,
    },
    Chore {
        name: "posteriordb",
        arguments: "DIR [SEED]",
        purpose: "Fit posteriordb's models, and compare them with its reference draws",
        run: posteriordb::run,
    },
    Chore {
        name: "methods",
        arguments: "DIR [SEED [METHOD...]]",
        purpose: "Fit posteriordb's regressions by every method, and compare them likewise",
        run: posteriordb::methods::run,
    },
];

fn main() -> ExitCode {
    let words = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let words: Vec<_> = words.collect();
    let name = words.first().map(String::as_str);
    let Some(chore) = CHORES.iter().find(|chore| Some(chore.name) == name) else {
        eprintln!("Choose a chore:");
        for Chore { name, arguments, purpose, .. } in CHORES {
            eprintln!("\n  cargo xtask {name} {arguments}\n      {purpose}");
        }
        return ExitCode::from(2);
    };
    match (chore.run)(&words[1..]) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}
