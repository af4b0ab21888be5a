#![doc = include_str!("../README.md")]

mod advice;
mod arguments;
mod compare;
mod console;
mod effects;
mod fit;
mod input;
mod long_run;
mod paths;
mod predict;
mod report;
mod results;
mod sampler;
mod saved;
mod signals;
mod summary;

use std::process::ExitCode;

use clap::Parser;
use flujo::core::Group;

use arguments::{Arguments, Command};

type Result<T, E = Box<dyn std::error::Error>> = std::result::Result<T, E>;

/// How a command ends. The number is the exit status.
#[derive(Clone, Copy, PartialEq)]
enum Status {
    Success = 0,
    BadInput = 2,
    Unreliable = 3,
}

impl Status {
    fn of(is_reliable: bool) -> Self {
        if is_reliable { Self::Success } else { Self::Unreliable }
    }
}

fn main() -> ExitCode {
    let arguments = Arguments::parse();
    signals::survive_file_limit();
    #[cfg(feature = "mpi")]
    if flujo::mpi::is_launched() {
        let job =
            |world: std::sync::Arc<dyn Group>| Ok::<_, String>(run(&arguments, Some(&*world)));
        return ExitCode::from(flujo::mpi::run(job) as u8);
    }
    ExitCode::from(run(&arguments, None) as u8)
}

/// Runs the command, as one of a `group` of processes if there is one. Only the first then speaks.
fn run(arguments: &Arguments, group: Option<&dyn Group>) -> Status {
    let is_first = group.is_none_or(|group| group.rank() == 0);
    if !is_first {
        console::mute();
    }
    let command = || {
        if let Some(threads) = arguments.threads {
            // More threads than cores gain nothing, and thousands would stall the machine.
            let threads = threads.min(std::thread::available_parallelism().unwrap_or(threads));
            rayon::ThreadPoolBuilder::new().num_threads(threads.get()).build_global()?;
        }
        match &arguments.command {
            Command::Fit(arguments) => fit::run(arguments, group),
            _ if !is_first => Ok(Status::Success),
            Command::Summary(arguments) => summary::run(arguments),
            Command::Predict(arguments) => predict::run(arguments),
            Command::Effects(arguments) => effects::run(arguments),
            Command::Compare(arguments) => compare::run(arguments),
            Command::Report(arguments) => report::run(arguments),
        }
    };
    let status = command().unwrap_or_else(|error| {
        console::tell(format_args!("error: {error}"));
        Status::BadInput
    });
    // A launcher ends every process when one fails, which could cut the first one's output short.
    if is_first { status } else { Status::Success }
}
