//! `flujo summary`.

use std::path::{Path, PathBuf};

use clap::Args;
use flujo::io::Checkpoint;

use crate::console::tell;
use crate::results::Results;
use crate::saved::{diagnosis, method, open, regression, select};
use crate::{Result, Status, paths};

#[derive(Args)]
pub(crate) struct SummaryArguments {
    /// One netCDF file, a Stan CSV file for each chain, or a checkpoint's folder
    #[arg(required = true)]
    files: Vec<PathBuf>,
    #[command(flatten)]
    results: Results,
    /// Print only this variable or element; may be repeated
    #[arg(long, value_name = "NAME")]
    only: Vec<String>,
}

pub(crate) fn run(arguments: &SummaryArguments) -> Result<Status> {
    let SummaryArguments { files, results, only } = arguments;
    paths::check(&Vec::from_iter(files), &[("--export-draws", results.export_draws.as_ref())])?;
    if let [folder] = &files[..]
        && folder.is_dir()
    {
        return summarise_checkpoint(arguments, folder);
    }
    let saved = open(files)?;
    let regression = saved.fit().map(regression).transpose()?.flatten();
    regression.iter().for_each(tell);
    tell(method(saved.trace()));
    let summary = match results.hdi {
        None => saved.summary(),
        Some(_) => results.summarise(saved.trace())?,
    };
    results.print(select(&summary, regression.as_ref(), only)?)?;
    tell(diagnosis(&saved));
    results.export(saved.trace())?;
    Ok(Status::of(saved.is_reliable()))
}

/// The draws so far, of a run that may still be going on.
fn summarise_checkpoint(arguments: &SummaryArguments, folder: &Path) -> Result<Status> {
    let (results, trace) = (&arguments.results, Checkpoint::read(folder)?);
    tell(method(&trace));
    let summary = results.summarise(&trace)?;
    results.print(select(&summary, None, &arguments.only)?)?;
    summary.warnings().iter().for_each(|warning| tell(format_args!("Warning: {warning}")));
    tell("A checkpoint has no model, so only its draws are checked; `flujo fit` checks the rest.");
    results.export(&trace)?;
    Ok(Status::of(summary.warnings().is_empty() && trace.run.partial.is_none()))
}
