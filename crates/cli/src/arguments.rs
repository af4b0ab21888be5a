//! The commands. Here and beside each command, the comments on arguments are the text of `--help`.

use std::num::NonZeroUsize;

use clap::{Parser, Subcommand};

use crate::compare::CompareArguments;
use crate::effects::EffectsArguments;
use crate::fit::FitArguments;
use crate::predict::PredictArguments;
use crate::report::ReportArguments;
use crate::summary::SummaryArguments;

const EXAMPLES: &str = r#"Examples:
  flujo fit "rented ~ hsgp(hour)" bikes.csv --family negative-binomial --out bikes.nc
  flujo summary bikes.nc
  flujo predict bikes.nc new.csv
  flujo effects bikes.nc --along hour
  flujo compare bikes.nc linear.nc
  flujo report bikes.nc --out bikes.html

Results go to standard output, and everything else to standard error.
Exit status: 0 for success, 2 for bad input, 3 for an unreliable fit."#;

const FIT_EXAMPLES: &str = r#"Examples:
  flujo fit "mass ~ flipper + species" penguins.csv --drop-missing
  flujo fit "reaction ~ days + (days | subject)" sleep.csv --seed 1 --out sleep.nc
  flujo fit "count ~ child + camper" fish.csv --family zero-inflated-poisson --json
  flujo fit "y ~ x; sigma ~ x" data.csv --prior "x ~ Normal(0, 1)" --prior-only
  flujo fit "y ~ x + (1 | g)" large.csv --checkpoint run --time-limit 2h

Exit status: 0 for success, 2 for bad input, 3 for an unreliable or partial fit,
whose results are still printed and saved."#;

/// Bayesian regression from a table and a formula
#[derive(Parser)]
#[command(name = "flujo", version, after_help = EXAMPLES)]
pub(crate) struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// The most threads to use; the draws do not depend on it [default: one for each core]
    #[arg(long, global = true, value_name = "N", display_order = 900)]
    pub threads: Option<NonZeroUsize>,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Fit a formula to a table, and summarise the posterior
    #[command(after_help = FIT_EXAMPLES)]
    Fit(Box<FitArguments>),
    /// Summarise a saved fit: flujo's or PyMC's netCDF file, or Stan's CSV files
    #[command(after_help = "Examples:
  flujo summary bikes.nc --only Intercept --only alpha
  flujo summary output_1.csv output_2.csv output_3.csv output_4.csv --json")]
    Summary(SummaryArguments),
    /// Predict the outcome for each row of a table, from a saved fit
    #[command(after_help = "Examples:
  flujo predict bikes.nc new.csv
  flujo predict sleep.nc new.csv --expected --new-groups --csv")]
    Predict(PredictArguments),
    /// Give predictions, contrasts or slopes against a covariate, on the outcome's scale
    #[command(after_help = "Examples:
  flujo effects bikes.nc --along hour --at 6,12,18
  flujo effects penguins.nc --contrast species --hold flipper=20
  flujo effects penguins.nc --slope flipper --by species")]
    Effects(EffectsArguments),
    /// Rank saved fits of the same data by leave-one-out cross-validation
    #[command(after_help = "Example:\n  flujo compare linear.nc smooth.nc")]
    Compare(CompareArguments),
    /// Write a page on a saved fit, or one that compares several
    #[command(after_help = "Examples:
  flujo report bikes.nc --out bikes.html
  flujo report linear.nc smooth.nc --out both.html")]
    Report(ReportArguments),
}
