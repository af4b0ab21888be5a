//! `flujo fit`.

use std::path::Path;

use flujo::core::{Group, SampleError};
use flujo::formula::{Formula, Regression, Usage};
use flujo::io::{Archive, Extra, Kind, Use};
use flujo::prelude::*;
use flujo::workflow::{Save, SavedError};

use crate::arguments::{FitArguments, SavedGroup};
use crate::console::tell;
use crate::input::Input;
use crate::{Result, Status, paths, sampler, saved, signals};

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
    let fit = match sample(arguments, &job, group) {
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
    let printed = summary.and_then(|all| print(arguments, &job.regression, all));
    tell(fit.diagnosis());
    let saved = arguments.out.as_ref().map_or(Ok(()), |path| save(&fit, path, &job.contents));
    let exported = arguments.results.export(fit.trace());
    Ok(conclude([printed, saved, exported], Status::of(fit.is_reliable())))
}

fn prepare(arguments: &FitArguments, writes: bool) -> Result<Job> {
    let sampler = sampler::choose(&arguments.sampling)?;
    let formula = Formula::parse(&arguments.formula)?.family(arguments.family);
    let formula = arguments.link.into_iter().fold(formula, Formula::link);
    let formula = arguments.prior.iter().fold(formula, |formula, prior| formula.prior(prior));
    if writes {
        let (out, draws) = (arguments.out.as_ref(), arguments.results.export_draws.as_ref());
        paths::check(&[&arguments.file], &[("--out", out), ("--export-draws", draws)])?;
        if out.and_then(|path| path.extension()).is_some_and(|end| end.eq_ignore_ascii_case("csv"))
        {
            return Err("--out writes netCDF; for CSV, use --csv or --export-draws".into());
        }
    }

    let usage = |usage| match usage {
        Usage::Numbers => Use::Numbers,
        Usage::Factor => Use::Categories,
        Usage::Either => Use::Any,
    };
    let columns: Vec<_> =
        formula.columns().into_iter().map(|(name, it)| (name, usage(it))).collect();
    let input = Input::read(&arguments.file, &arguments.layout, &columns)?;
    let regression = input.regression(formula)?;
    tell(&regression);

    let names = columns.iter().map(|(name, _)| name.as_str());
    let dates = names.filter(|name| input.table.kind(name) == Some(Kind::Dates));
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

fn sample(
    arguments: &FitArguments,
    job: &Job,
    group: Option<&dyn Group>,
) -> std::result::Result<Fit, SampleError> {
    let (flags, cancel) = (&arguments.long_run, signals::stop_on_request());
    let mut fitting = job.regression.fitting(&*job.sampler).cancel_by(&cancel);
    fitting = flags.checkpoint.iter().fold(fitting, |it, folder| it.checkpoint(folder));
    fitting = flags.time_limit.into_iter().fold(fitting, |it, time| it.time_limit(time));
    fitting = flags.memory.into_iter().fold(fitting, |it, bytes| it.memory(bytes));
    fitting = group.into_iter().fold(fitting, |it, group| it.group(group));
    if !flags.keep.is_empty() {
        fitting = fitting.keep(&flags.keep);
    }
    fitting.run()
}

/// A misspelt `--only` is an error, but must not cost the results.
fn print(arguments: &FitArguments, regression: &Regression, summary: Summary) -> Result<()> {
    let named = if arguments.only.is_empty() { &arguments.long_run.keep } else { &arguments.only };
    match saved::select(&summary, Some(regression), named) {
        Ok(rows) => arguments.results.print(rows),
        Err(error) => arguments.results.print(summary).and(Err(error)),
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
        Err(error @ SavedError::Extra { .. }) => return Err(error.into()),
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
        arguments.results.summarise(&trace).and_then(|all| print(arguments, regression, all));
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
