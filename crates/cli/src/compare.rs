//! `flujo compare`.

use std::path::PathBuf;

use clap::Args;
use flujo::model_comparison::Ranked;
use flujo::workflow::Saved;

use crate::advice::with_flags;
use crate::console::{show, tell};
use crate::results::{Format, record};
use crate::saved::{all_reliable, open_each};
use crate::{Result, Status};

#[derive(Args)]
pub(crate) struct CompareArguments {
    /// A file for each model; PyMC's need a log_likelihood group, and Stan's a `log_lik`
    #[arg(required = true, num_args = 2..)]
    fits: Vec<PathBuf>,
    #[command(flatten)]
    format: Format,
}

pub(crate) fn run(arguments: &CompareArguments) -> Result<Status> {
    let fits = open_each(&arguments.fits)?;
    let named: Vec<_> = fits.iter().map(|(name, saved)| (name.as_str(), saved)).collect();
    let comparison = Saved::compare(&named)?;
    let records = comparison.rows.iter().map(|row: &Ranked| {
        record([
            ("model", row.name.as_str().into()),
            ("rank", row.rank.into()),
            ("elpd", row.elpd.into()),
            ("se", row.se.into()),
            ("p", row.effective_parameters.into()),
            ("elpd_diff", row.difference.into()),
            ("dse", row.dse.into()),
            ("weight", row.weight.into()),
            ("warning", row.warning.into()),
        ])
    });
    if arguments.format.is_for_people() {
        show(with_flags(&comparison))?;
    } else {
        arguments.format.print(records)?;
        comparison.notes.iter().for_each(tell);
        for row in comparison.rows.iter().filter(|row| row.warning) {
            tell(format_args!("The estimate for `{}` is UNRELIABLE.", row.name));
        }
    }
    Ok(Status::of(all_reliable(&fits) && comparison.rows.iter().all(|row| !row.warning)))
}
