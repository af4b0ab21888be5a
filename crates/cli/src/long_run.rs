//! Stopping, resuming and bounding the memory of a fit.

use std::path::PathBuf;
use std::time::Duration;

use clap::Args;
use flujo::core::{Group, SampleError};
use flujo::prelude::*;

use crate::signals;

#[derive(Args)]
#[command(next_help_heading = "Long runs")]
pub(crate) struct LongRun {
    /// Keep the run in this folder; the same command resumes it, and more --draws extend it
    #[arg(long, value_name = "DIR")]
    checkpoint: Option<PathBuf>,
    /// Stop with the draws so far, as Ctrl-C does, after a time such as 90s, 10m or 2h
    #[arg(long, value_name = "TIME", value_parser = duration)]
    time_limit: Option<Duration>,
    /// Keep the draws of this variable alone; may be repeated
    #[arg(long, value_name = "NAME")]
    pub keep: Vec<String>,
    /// Memory for draws, such as 500MB; beyond it they stay on disk, in the checkpoint
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<usize>,
}

impl LongRun {
    pub(crate) fn fit(
        &self,
        model: &Model,
        sampler: &dyn Sampler,
        group: Option<&dyn Group>,
    ) -> Result<Fit, SampleError> {
        let cancel = signals::stop_on_request();
        let mut fitting = model.fitting(sampler).cancel_by(&cancel);
        fitting = self.checkpoint.iter().fold(fitting, |it, folder| it.checkpoint(folder));
        fitting = self.time_limit.into_iter().fold(fitting, |it, time| it.time_limit(time));
        fitting = self.memory.into_iter().fold(fitting, |it, bytes| it.memory(bytes));
        fitting = group.into_iter().fold(fitting, |it, group| it.group(group));
        if !self.keep.is_empty() {
            fitting = fitting.keep(&self.keep);
        }
        fitting.run()
    }
}

/// A positive number, times the worth of the unit that follows it.
fn quantity(text: &str, units: &[(&str, f64)]) -> Option<f64> {
    let number = text.trim_end_matches(char::is_alphabetic);
    let unit = units.iter().find(|(unit, _)| unit.eq_ignore_ascii_case(&text[number.len()..]))?;
    number.trim().parse::<f64>().ok().filter(|&number| number > 0.0).map(|number| number * unit.1)
}

fn duration(text: &str) -> Result<Duration, &'static str> {
    let units = [("", 1.0), ("s", 1.0), ("m", 60.0), ("min", 60.0), ("h", 3600.0), ("d", 86_400.0)];
    let seconds = quantity(text, &units).and_then(|time| Duration::try_from_secs_f64(time).ok());
    seconds.ok_or("write a time such as 90s, 10m or 2h")
}

fn size(text: &str) -> Result<usize, &'static str> {
    let units = [("kB", 1e3), ("MB", 1e6), ("M", 1e6), ("GB", 1e9), ("G", 1e9), ("TB", 1e12)];
    quantity(text, &units).map(|bytes| bytes as usize).ok_or("write a size such as 500MB or 2GB")
}
