//! `flujo fit`.

use std::path::{Path, PathBuf};

use clap::{Args, ValueEnum};
use flujo::core::{Group, SampleError};
use flujo::io::{Archive, ColumnKind};
use flujo::prelude::*;

use crate::console::tell;
use crate::input::{Layout, located};
use crate::long_run::LongRun;
use crate::results::Results;
use crate::sampler::Sampling;
use crate::{Result, Status, paths, sampler, saved};

#[derive(Args)]
pub(crate) struct FitArguments {
    /// In quotes, such as "y ~ x + (1 | g)"; that of another parameter follows a semicolon
    formula: String,
    /// The table, or - for standard input
    file: PathBuf,

    #[arg(long, default_value = "gaussian", hide_default_value = true)]
    #[arg(help = choices("The outcome's distribution [default: gaussian]", &Likelihood::ALL))]
    family: Likelihood,
    #[arg(long, help = choices("The link [default: the family's usual one]", &Link::ALL))]
    link: Option<Link>,
    /// A prior, such as "x ~ Normal(0, 1)"; may be repeated
    #[arg(long)]
    prior: Vec<String>,
    /// Draw from the prior, without fitting the outcome
    #[arg(long)]
    #[arg(conflicts_with_all = ["method", "warmup", "target_accept", "max_depth", "checkpoint", "time_limit", "memory"])]
    prior_only: bool,
    /// Save the fit as netCDF, which the other commands and ArviZ read
    #[arg(long, value_name = "FIT")]
    out: Option<PathBuf>,
    /// Further groups to save, separated by commas
    #[arg(
        long,
        value_name = "GROUPS",
        value_delimiter = ',',
        requires = "out",
        conflicts_with = "keep"
    )]
    include: Vec<SavedGroup>,

    #[command(flatten)]
    sampling: Sampling,
    #[command(flatten)]
    long_run: LongRun,
    #[command(flatten)]
    layout: Layout,
    #[command(flatten)]
    results: Results,
    /// Print only this variable or element; may be repeated
    #[arg(long, value_name = "NAME", help_heading = "Results")]
    only: Vec<String>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum SavedGroup {
    #[value(alias = "posterior-predictive", alias = "posterior_predictive")]
    Predictive,
    #[value(alias = "log_likelihood")]
    LogLikelihood,
    Prior,
}

fn choices(meaning: &str, all: &[impl ToString]) -> String {
    let names: Vec<_> = all.iter().map(ToString::to_string).collect();
    let lines: Vec<_> = names.chunks(4).map(|names| names.join(", ")).collect();
    format!("{meaning}:\n{}", lines.join(",\n"))
}

/// All that can be settled before sampling.
struct Job {
    regression: Regression,
    sampler: Box<dyn Sampler>,
    contents: Save,
}

pub(crate) fn run(arguments: &FitArguments, group: Option<&dyn Group>) -> Result<Status> {
    let writes = group.is_none_or(|group| group.rank() == 0);
    let job = agreed(prepare(arguments, writes), group)?;
    if arguments.prior_only {
        return if writes { draw_prior(arguments, &job) } else { Ok(Status::Success) };
    }
    let fit = match arguments.long_run.fit(&job.regression, &*job.sampler, group) {
        Err(error @ SampleError::Stopped { .. }) => {
            tell(format_args!("No results are printed or saved, since {error}."));
            return Ok(Status::Unreliable);
        }
        fit => fit?,
    };
    if !writes {
        return Ok(Status::Success);
    }
    tell(saved::method(fit.trace()));
    let summary = match arguments.results.hdi {
        None => Ok(fit.summary()),
        Some(_) => arguments.results.summarise(fit.trace()),
    };
    let printed = summary.and_then(|all| print(arguments, &job.regression, &all));
    tell(fit.diagnosis());
    let saved = arguments.out.as_ref().map_or(Ok(()), |path| save(&fit, path, &job.contents));
    let exported = arguments.results.export(fit.trace());
    Ok(conclude([printed, saved, exported], Status::of(fit.is_reliable())))
}

fn prepare(arguments: &FitArguments, writes: bool) -> Result<Job> {
    let sampler = sampler::choose(&arguments.sampling)?;
    if !arguments.formula.contains('~') && arguments.file.to_string_lossy().contains('~') {
        return Err("the formula comes first, and then the table: flujo fit FORMULA FILE".into());
    }
    let formula = Formula::parse(&arguments.formula)?.family(arguments.family);
    let formula = arguments.link.into_iter().fold(formula, Formula::link);
    let formula = arguments.prior.iter().fold(formula, |formula, prior| formula.prior(prior));
    if writes {
        let (out, draws) = (arguments.out.as_ref(), arguments.results.export_draws.as_ref());
        paths::check(&[&arguments.file], &[("--out", out), ("--export-draws", draws)])?;
        if out.is_some_and(|path| paths::has_extension(path, "csv")) {
            return Err("--out writes netCDF; for CSV, use --csv or --export-draws".into());
        } else if out.is_some_and(|path| paths::has_extension(path, "html")) {
            return Err("--out writes netCDF; `flujo report` makes a page of that file".into());
        }
    }

    let (table, complete) = arguments.layout.read(&arguments.file, &formula.columns())?;
    // The formula drops the rows itself, so that a saved fit knows which they were.
    let formula = if complete.dropped() > 0 { formula.drop_missing() } else { formula };
    let regression = formula.on(table.data()).map_err(|error| located(error, &table))?;
    tell(&regression);

    let names = table.data().iter().map(|(name, _)| name);
    let dates = names.filter(|name| table.kind(name) == Some(ColumnKind::Dates));
    let contents = saved::with_dates(Save::default(), dates.collect());
    let contents = arguments.include.iter().fold(contents, |it, group| match group {
        SavedGroup::Predictive => it.with(Extra::PosteriorPredictive),
        SavedGroup::LogLikelihood => it.with(Extra::LogLikelihood),
        SavedGroup::Prior => it.with(Extra::Prior).with(Extra::PriorPredictive),
    });
    Ok(Job { regression, sampler, contents })
}

/// If one process of a group cannot start, none does.
fn agreed<T>(own: Result<T>, group: Option<&dyn Group>) -> Result<T> {
    let Some(group) = group else { return own };
    let complaint = own.as_ref().err().map(ToString::to_string).unwrap_or_default();
    let complaints = group.all_gather(complaint.as_bytes());
    match complaints.iter().position(|complaint| !complaint.is_empty()) {
        Some(rank) if own.is_ok() => {
            Err(format!("on rank {rank}: {}", String::from_utf8_lossy(&complaints[rank])).into())
        }
        _ => own,
    }
}

/// A misspelt `--only` is an error, but must not cost the results.
fn print(arguments: &FitArguments, regression: &Regression, summary: &Summary) -> Result<()> {
    let named = if arguments.only.is_empty() { &arguments.long_run.keep } else { &arguments.only };
    match saved::select(summary, Some(regression), named) {
        Ok(rows) => arguments.results.print(rows),
        Err(error) => {
            arguments.results.print(saved::select(summary, Some(regression), &[])?)?;
            Err(error)
        }
    }
}

/// Falls back on the folder for temporary files.
fn save(fit: &Fit, path: &Path, contents: &Save) -> Result<()> {
    let error = match fit.save_with(path, contents.clone()) {
        Ok(()) => {
            tell(format_args!("Saved the fit to {}.", path.display()));
            return Ok(());
        }
        // The draws are saved, and the error says so.
        Err(error @ WorkflowError::SavedWithout { .. }) => return Err(error.into()),
        Err(error) => error,
    };
    let rescue = || -> Result<_> {
        let spare = tempfile::Builder::new().prefix("flujo-").suffix(".nc").tempfile()?;
        let spare = spare.into_temp_path();
        fit.save_with(&spare, contents.clone())?;
        Ok(spare.keep()?)
    };
    Err(match rescue() {
        Ok(spare) => format!("{error}\nThe fit is saved to {} instead.", spare.display()).into(),
        Err(_) => error.into(),
    })
}

/// Reports each step that failed; none has kept the others from being tried.
fn conclude<const N: usize>(steps: [Result<()>; N], status: Status) -> Status {
    steps.into_iter().filter_map(Result::err).fold(status, |_, error| {
        tell(format_args!("error: {error}"));
        Status::BadInput
    })
}

fn draw_prior(arguments: &FitArguments, job: &Job) -> Result<Status> {
    let (flags, regression) = (&arguments.sampling, &job.regression);
    let count = flags.chains.unwrap_or(4).saturating_mul(flags.draws.unwrap_or(1000));
    let mut simulation = regression.simulation().draws(count);
    if arguments.include.contains(&SavedGroup::LogLikelihood) {
        return Err("there is no log likelihood to include with --prior-only".into());
    } else if !arguments.include.contains(&SavedGroup::Predictive) {
        simulation = simulation.without_outcomes();
    }
    let trace = flags.seed.into_iter().fold(simulation, |it, seed| it.seed(seed)).run()?;
    tell(saved::method(&trace));
    let printed =
        arguments.results.summarise(&trace).and_then(|all| print(arguments, regression, &all));
    let seed = trace.run.seed.map_or(0, |seed| seed.0);
    match regression.prior_check(&regression.formula().outcome(), seed) {
        Ok(check) => tell(check),
        Err(error) => tell(format_args!("There is no prior predictive check: {error}")),
    }
    let saved = arguments.out.as_ref().map_or(Ok(()), |path| {
        let mut archive = Archive::of_prior(&trace);
        (archive.observed_data, archive.constant_data) = regression.model().data()?;
        archive.save(path)?;
        tell(format_args!("Saved the prior's draws to {}.", path.display()));
        Ok(())
    });
    Ok(conclude([printed, saved, arguments.results.export(&trace)], Status::Success))
}
