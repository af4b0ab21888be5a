//! The command line. The comments on the items are the text of `--help`.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use flujo::formula::{Likelihood, Link};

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

#[derive(Args)]
pub(crate) struct FitArguments {
    /// Such as "y ~ x + (1 | g)"; that of another parameter follows a semicolon
    pub formula: String,
    /// The table, or - for standard input
    pub file: PathBuf,

    #[arg(long, default_value = "gaussian", hide_default_value = true)]
    #[arg(help = choices("The outcome's distribution [default: gaussian]", &Likelihood::ALL))]
    pub family: Likelihood,
    #[arg(long, help = choices("The link [default: the family's usual one]", &Link::ALL))]
    pub link: Option<Link>,
    /// A prior, such as "x ~ Normal(0, 1)"; may be repeated
    #[arg(long)]
    pub prior: Vec<String>,
    /// Draw from the prior, without fitting the outcome
    #[arg(long)]
    #[arg(conflicts_with_all = ["method", "warmup", "target_accept", "max_depth", "checkpoint", "time_limit", "memory"])]
    pub prior_only: bool,
    /// Save the fit as netCDF, which the other commands and ArviZ read
    #[arg(long, value_name = "FIT")]
    pub out: Option<PathBuf>,
    /// Further groups to save, separated by commas
    #[arg(
        long,
        value_name = "GROUPS",
        value_delimiter = ',',
        requires = "out",
        conflicts_with = "keep"
    )]
    pub include: Vec<SavedGroup>,

    #[command(flatten)]
    pub sampling: Sampling,
    #[command(flatten)]
    pub long_run: LongRun,
    #[command(flatten)]
    pub layout: Layout,
    #[command(flatten)]
    pub results: Results,
    /// Print only this variable or element; may be repeated
    #[arg(long, value_name = "NAME", help_heading = "Results")]
    pub only: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum SavedGroup {
    #[value(alias = "posterior-predictive", alias = "posterior_predictive")]
    Predictive,
    #[value(alias = "log_likelihood")]
    LogLikelihood,
    Prior,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Method {
    Nuts,
    Metropolis,
    Smc,
    Laplace,
    Inla,
    Advi,
    Pathfinder,
}

#[derive(Args)]
#[command(next_help_heading = "Sampling")]
pub(crate) struct Sampling {
    /// How the posterior is computed
    #[arg(long, default_value = "nuts", ignore_case = true)]
    pub method: Method,
    /// Fixes the draws [default: a random one, which is printed]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Chains [default: 4]
    #[arg(long, value_name = "N")]
    pub chains: Option<usize>,
    /// Draws in each chain [default: 1000, and more if the chains need them]
    #[arg(long, value_name = "N")]
    pub draws: Option<usize>,
    /// Warm-up iterations in each chain, for nuts and metropolis
    #[arg(long, value_name = "N")]
    pub warmup: Option<usize>,
    /// The acceptance that nuts tunes for [default: raised while that cures divergences]
    #[arg(long, value_name = "P")]
    pub target_accept: Option<f64>,
    /// The most doublings of a trajectory of nuts
    #[arg(long, value_name = "N")]
    pub max_depth: Option<usize>,
}

#[derive(Args)]
#[command(next_help_heading = "Long runs")]
pub(crate) struct LongRun {
    /// Keep the run in this folder; the same command resumes it, and more --draws extend it
    #[arg(long, value_name = "DIR")]
    pub checkpoint: Option<PathBuf>,
    /// Stop with the draws so far, as Ctrl-C does, after a time such as 90s, 10m or 2h
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub time_limit: Option<Duration>,
    /// Keep the draws of this variable alone; may be repeated
    #[arg(long, value_name = "NAME")]
    pub keep: Vec<String>,
    /// Memory for draws, such as 500MB; beyond it they stay on disk, in the checkpoint
    #[arg(long, value_name = "SIZE", value_parser = size)]
    pub memory: Option<usize>,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Mark {
    #[value(alias = ".")]
    Point,
    #[value(alias = ",")]
    Comma,
    Either,
}

#[derive(Args)]
#[command(next_help_heading = "Reading the table")]
pub(crate) struct Layout {
    /// Leave out the rows that have a missing value in a used column
    #[arg(long)]
    pub drop_missing: bool,
    /// What marks a missing value, in place of NA and its like; may be repeated
    #[arg(long, value_name = "TEXT", allow_negative_numbers = true)]
    pub missing: Vec<String>,
    /// The decimal mark; the other then separates thousands [default: as the cells show]
    #[arg(long, value_name = "MARK")]
    pub decimal: Option<Mark>,
    /// The character between cells, or `tab` [default: found among comma, semicolon and tab]
    #[arg(long, value_name = "CHARACTER", value_parser = separator)]
    pub separator: Option<u8>,
    /// The columns of a table that has no header, separated by commas
    #[arg(long, value_delimiter = ',')]
    pub names: Vec<String>,
    /// Ignore the lines before this one
    #[arg(long, value_name = "LINE")]
    pub first_line: Option<usize>,
    /// Ignore the lines after this one
    #[arg(long, value_name = "LINE")]
    pub last_line: Option<usize>,
    /// Read this column as labels, whatever it looks like; may be repeated
    #[arg(long, value_name = "COLUMN")]
    pub labels: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "Results")]
pub(crate) struct Results {
    /// Print a JSON list, at full precision, with null where a statistic is undefined
    #[arg(long, conflicts_with = "csv")]
    pub json: bool,
    /// Print CSV, at full precision
    #[arg(long)]
    pub csv: bool,
    /// The mass of the highest-density intervals [default: 0.94]
    #[arg(long, value_name = "MASS", value_parser = mass)]
    pub hdi: Option<f64>,
    /// Write every draw to a CSV file
    #[arg(long, value_name = "FILE")]
    pub export_draws: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct SummaryArguments {
    /// One netCDF file, a Stan CSV file for each chain, or a checkpoint's folder
    #[arg(required = true)]
    pub files: Vec<PathBuf>,
    #[command(flatten)]
    pub results: Results,
    /// Print only this variable or element; may be repeated
    #[arg(long, value_name = "NAME")]
    pub only: Vec<String>,
}

#[derive(Args)]
pub(crate) struct PredictArguments {
    /// A file from `flujo fit --out`
    pub fit: PathBuf,
    /// The new rows, which need no outcome, or - for standard input
    pub file: PathBuf,
    /// Give the expected outcome, in place of a new observation
    #[arg(long)]
    pub expected: bool,
    /// Draw effects for groups that the fit has not seen
    #[arg(long)]
    pub new_groups: bool,
    /// Fixes the draws [default: the fit's]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    #[command(flatten)]
    pub layout: Layout,
    #[command(flatten)]
    pub results: Results,
}

#[derive(Args)]
pub(crate) struct EffectsArguments {
    /// A file from `flujo fit --out`
    pub fit: PathBuf,
    #[command(flatten)]
    pub question: Question,
    /// The covariate's values, separated by commas
    #[arg(long, value_name = "VALUES", value_delimiter = ',', allow_hyphen_values = true)]
    #[arg(requires = "Question")]
    pub at: Vec<String>,
    /// Answer apart for each label of this column
    #[arg(long, value_name = "COLUMN")]
    pub by: Option<String>,
    /// Set another predictor, as in x=2; may be repeated
    #[arg(long, value_name = "COLUMN=VALUE")]
    pub hold: Vec<String>,
    /// Hold the other predictors at their medians or commonest labels [default: average over rows]
    #[arg(long)]
    pub typical: bool,
    /// Draw effects for groups that the fit has not seen
    #[arg(long)]
    pub new_groups: bool,
    #[command(flatten)]
    pub results: Results,
}

#[derive(Args)]
#[group(multiple = false)]
pub(crate) struct Question {
    /// The expected outcome at each level, or over the range, of this covariate
    #[arg(long, value_name = "COLUMN")]
    pub along: Option<String>,
    /// Differences from the first level, or between the quartiles
    #[arg(long, value_name = "COLUMN")]
    pub contrast: Option<String>,
    /// The same as ratios
    #[arg(long, value_name = "COLUMN")]
    pub ratio: Option<String>,
    /// The derivative of the expected outcome
    #[arg(long, value_name = "COLUMN")]
    pub slope: Option<String>,
}

#[derive(Args)]
pub(crate) struct CompareArguments {
    /// A file for each model; PyMC's need a log_likelihood group, and Stan's a `log_lik`
    #[arg(required = true, num_args = 2..)]
    pub fits: Vec<PathBuf>,
    /// Print a JSON list, at full precision
    #[arg(long, conflicts_with = "csv")]
    pub json: bool,
    /// Print CSV, at full precision
    #[arg(long)]
    pub csv: bool,
}

#[derive(Args)]
pub(crate) struct ReportArguments {
    /// A saved fit, the CSV files of Stan's chains, or several of flujo's fits to compare
    #[arg(required = true, value_name = "FIT")]
    pub fits: Vec<PathBuf>,
    /// The HTML file to write
    #[arg(long, value_name = "PAGE")]
    pub out: PathBuf,
}

fn choices(meaning: &str, all: &[impl ToString]) -> String {
    let names: Vec<_> = all.iter().map(ToString::to_string).collect();
    let lines: Vec<_> = names.chunks(4).map(|names| names.join(", ")).collect();
    format!("{meaning}:\n{}", lines.join(",\n"))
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

fn mass(text: &str) -> Result<f64, &'static str> {
    let mass = text.parse().ok().filter(|&mass| 0.0 < mass && mass <= 1.0);
    mass.ok_or("write a share between 0 and 1, such as 0.9")
}

fn separator(text: &str) -> Result<u8, &'static str> {
    match text.as_bytes() {
        b"tab" | b"\\t" => Ok(b'\t'),
        &[byte] => Ok(byte),
        _ => Err("write one ASCII character, or `tab`"),
    }
}
