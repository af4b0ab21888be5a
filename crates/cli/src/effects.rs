//! `flujo effects`.

use std::path::PathBuf;

use clap::Args;
use flujo::core::{Column, Data, UnknownName};
use flujo::formula::FormulaError;
use flujo::io::{ColumnUse, Table};

use crate::predict::select;
use crate::results::Results;
use crate::saved::Loaded;
use crate::{Result, Status, console, paths};

#[derive(Args)]
pub(crate) struct EffectsArguments {
    /// A file from `flujo fit --out`
    fit: PathBuf,
    #[command(flatten)]
    question: Question,
    /// The covariate's values, separated by commas
    #[arg(long, value_name = "VALUES", value_delimiter = ',', allow_hyphen_values = true)]
    #[arg(requires = "Question")]
    at: Vec<String>,
    /// Answer apart for each label of this column
    #[arg(long, value_name = "COLUMN")]
    by: Option<String>,
    /// Set another predictor, as in x=2; may be repeated
    #[arg(long, value_name = "COLUMN=VALUE")]
    hold: Vec<String>,
    /// Hold the other predictors at their medians or commonest labels [default: average over rows]
    #[arg(long)]
    typical: bool,
    /// Draw effects for groups that the fit has not seen
    #[arg(long)]
    new_groups: bool,
    #[command(flatten)]
    results: Results,
}

#[derive(Args)]
#[group(multiple = false)]
struct Question {
    /// The expected outcome at each level, or over the range, of this covariate
    #[arg(long, value_name = "COLUMN")]
    along: Option<String>,
    /// Differences from the first level, or between the quartiles
    #[arg(long, value_name = "COLUMN")]
    contrast: Option<String>,
    /// The same as ratios
    #[arg(long, value_name = "COLUMN")]
    ratio: Option<String>,
    /// The derivative of the expected outcome
    #[arg(long, value_name = "COLUMN")]
    slope: Option<String>,
}

pub(crate) fn run(arguments: &EffectsArguments) -> Result<Status> {
    let results = &arguments.results;
    paths::check(&[&arguments.fit], &[("--export-draws", results.export_draws.as_ref())])?;
    let loaded = Loaded::open(&arguments.fit)?;
    let Question { along, contrast, ratio, slope } = &arguments.question;

    let mut held = Data::new();
    for setting in &arguments.hold {
        let (column, value) = setting.split_once('=').ok_or("write --hold as COLUMN=VALUE")?;
        let column = column.trim();
        if held.get(column).is_some() {
            return Err(format!(
                "`{column}` is held twice; to try several values, use --along {column} --at"
            )
            .into());
        }
        held.insert(column, values(&loaded, column, &[value])?);
    }
    let mut effects = loaded.fit.effects().holding(held.clone());
    effects = arguments.by.iter().fold(effects, |it, column| it.by(column));
    if arguments.typical {
        effects = effects.typical();
    }
    if arguments.new_groups {
        effects = effects.new_groups();
    }
    let covariate = [along, contrast, ratio, slope].into_iter().find_map(Option::as_ref);
    if let Some(covariate) = covariate {
        let at = values(&loaded, covariate, &arguments.at)?;
        if !arguments.at.is_empty() {
            held.insert(covariate, &at);
            effects = effects.at(at);
        }
    }
    let effect = match covariate {
        None => effects.average(),
        Some(covariate) if along.is_some() => effects.predictions(covariate),
        Some(covariate) if contrast.is_some() => effects.contrasts(covariate),
        Some(covariate) if ratio.is_some() => effects.ratios(covariate),
        Some(covariate) => effects.slopes(covariate),
    };
    let effect = effect.or_else(|error| check(&loaded, &held).and(Err(error.into())))?;

    console::tell(effect.description());
    if let Some(dates) = covariate.filter(|covariate| loaded.is_date(covariate)) {
        console::tell(format_args!("`{dates}` is in days since 1970-01-01."));
    }
    results.print(results.summarise(effect.trace())?)?;
    results.export(effect.trace())?;
    Ok(loaded.status())
}

/// Refuses a value from the command line as it would be in a new row. The model's own error would
/// name a row that the user never wrote.
fn check(loaded: &Loaded, given: &Data) -> Result<()> {
    for (name, values) in given.iter() {
        let count = match values {
            Column::Numbers(numbers) => numbers.len(),
            Column::Labels(labels) => labels.len(),
        };
        let rows = select(loaded.regression.data(), &vec![0; count]).with(name, values);
        if let Err(FormulaError::Row { column, problem, .. }) = loaded.regression.new_rows(&rows) {
            return Err(format!("`{column}` {problem}").into());
        }
    }
    Ok(())
}

/// Values from the command line for a predictor, as the kind of value that it had in the fit.
fn values(loaded: &Loaded, column: &str, texts: &[impl AsRef<str>]) -> Result<Column> {
    let known = loaded.regression.predictors();
    let unknown = || UnknownName::new("predictor", column, known.iter().map(|(name, _)| name));
    let (_, usage) = known.iter().find(|(name, _)| name == column).ok_or_else(unknown)?;
    let texts = texts.iter().map(|text| text.as_ref().trim());
    if *usage == ColumnUse::Labels {
        return Ok(Vec::from_iter(texts).into());
    }
    let number = |text: &str| {
        let truth = || text.to_lowercase().parse::<bool>().ok().map(f64::from);
        let (value, kind) = match loaded.is_date(column) {
            true => (Table::days(text), "a date such as 2024-01-31"),
            false => (
                text.parse().ok().filter(|x: &f64| x.is_finite()).or_else(truth),
                "a finite number",
            ),
        };
        value.ok_or_else(|| {
            format!("a value of `{column}` must be {kind}, and `{text}` is not").into()
        })
    };
    texts.map(number).collect()
}
