//! `flujo effects`.

use flujo::core::{Column, Data, UnknownName};
use flujo::io::Table;

use crate::arguments::{EffectsArguments, Question};
use crate::saved::Loaded;
use crate::{Result, Status, console, paths};

pub(crate) fn run(arguments: &EffectsArguments) -> Result<Status> {
    let results = &arguments.results;
    paths::check(&[&arguments.fit], &[("--export-draws", results.export_draws.as_ref())])?;
    let loaded = Loaded::open(&arguments.fit)?;
    let Question { along, contrast, ratio, slope } = &arguments.question;

    let mut held = Data::new();
    for setting in &arguments.hold {
        let (column, value) = setting.split_once('=').ok_or("write --hold as COLUMN=VALUE")?;
        held.insert(column.trim(), values(&loaded, column.trim(), &[value])?);
    }
    let mut effects = loaded.fit.effects().holding(held);
    effects = arguments.by.iter().fold(effects, |it, column| it.by(column));
    if arguments.typical {
        effects = effects.typical();
    }
    if arguments.new_groups {
        effects = effects.new_groups();
    }
    let covariate = [along, contrast, ratio, slope].into_iter().find_map(Option::as_ref);
    if let Some(covariate) = covariate.filter(|_| !arguments.at.is_empty()) {
        effects = effects.at(values(&loaded, covariate, &arguments.at)?);
    }
    let effect = match covariate {
        None => effects.average(),
        Some(covariate) if along.is_some() => effects.predictions(covariate),
        Some(covariate) if contrast.is_some() => effects.contrasts(covariate),
        Some(covariate) if ratio.is_some() => effects.ratios(covariate),
        Some(covariate) => effects.slopes(covariate),
    }?;

    console::tell(effect.description());
    if let Some(dates) = covariate.filter(|covariate| loaded.is_date(covariate)) {
        console::tell(format_args!("`{dates}` is in days since 1970-01-01."));
    }
    results.print(results.summarise(effect.trace())?)?;
    results.export(effect.trace())?;
    Ok(loaded.status())
}

/// Values from the command line, as the kind of value that the column had in the fit.
fn values(loaded: &Loaded, column: &str, texts: &[impl AsRef<str>]) -> Result<Column> {
    let known = loaded.columns();
    if known.iter().all(|(name, _)| name != column) {
        return Err(
            UnknownName::new("predictor", column, known.iter().map(|(name, _)| name)).into()
        );
    }
    let texts = texts.iter().map(|text| text.as_ref().trim());
    if loaded.has_labels(column) {
        return Ok(Vec::from_iter(texts).into());
    }
    let number = |text: &str| {
        let truth = || text.to_lowercase().parse::<bool>().ok().map(f64::from);
        let (value, kind) = match loaded.is_date(column) {
            true => (Table::days(text), "a date such as 2024-01-31"),
            false => (text.parse().ok().or_else(truth), "a number"),
        };
        value.ok_or_else(|| {
            format!("a value of `{column}` must be {kind}, and `{text}` is not").into()
        })
    };
    texts.map(number).collect()
}
