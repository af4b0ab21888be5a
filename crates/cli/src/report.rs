//! `flujo report`.

use std::path::PathBuf;

use clap::Args;
use flujo::io::write_atomically;
use flujo::workflow::comparison_report;

use crate::console::tell;
use crate::saved::{all_reliable, diagnosis, open, open_each};
use crate::{Result, Status, paths};

#[derive(Args)]
pub(crate) struct ReportArguments {
    /// A saved fit, the CSV files of Stan's chains, or several of flujo's fits to compare
    #[arg(required = true, value_name = "FIT")]
    fits: Vec<PathBuf>,
    /// The HTML file to write
    #[arg(long, value_name = "PAGE")]
    out: PathBuf,
}

pub(crate) fn run(arguments: &ReportArguments) -> Result<Status> {
    paths::check(&Vec::from_iter(&arguments.fits), &[("--out", Some(&arguments.out))])?;
    let is_stan = |path: &PathBuf| paths::has_extension(path, "csv");
    let (report, is_reliable) = if arguments.fits.len() == 1 || arguments.fits.iter().all(is_stan) {
        let saved = open(&arguments.fits)?;
        tell(diagnosis(&saved));
        (saved.report()?, saved.is_reliable())
    } else {
        let saved = open_each(&arguments.fits)?;
        let (is_reliable, mut fits) = (all_reliable(&saved), Vec::new());
        for (name, saved) in saved {
            fits.push((name, saved.into_fit()?));
        }
        let named: Vec<_> = fits.iter().map(|(name, fit)| (name.as_str(), fit)).collect();
        (comparison_report(&named)?, is_reliable)
    };
    write_atomically(&arguments.out, |out| out.write_all(report.html().as_bytes()))?;
    tell(format_args!("Wrote the report to {}.", arguments.out.display()));
    Ok(Status::of(is_reliable))
}
