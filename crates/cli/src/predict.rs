//! `flujo predict`.

use std::path::PathBuf;

use clap::Args;
use flujo::core::{Column, Data};
use flujo::diagnostics::Summary;
use flujo::diagnostics::support::{printable, text_table};
use flujo::formula::FormulaError;
use flujo::io::{ColumnKind, Table};
use flujo::ndarray::Axis;
use serde_json::Value;

use crate::input::{Layout, located};
use crate::results::{self, Record, Results, record};
use crate::saved::Loaded;
use crate::{Result, Status, console, paths};

/// Rows are predicted in blocks of about this many numbers.
const BLOCK: usize = 10_000_000;

#[derive(Args)]
pub(crate) struct PredictArguments {
    /// A file from `flujo fit --out`
    fit: PathBuf,
    /// The new rows, which need no outcome, or - for standard input
    file: PathBuf,
    /// Give the expected outcome, in place of a new observation
    #[arg(long)]
    expected: bool,
    /// Draw effects for groups that the fit has not seen
    #[arg(long)]
    new_groups: bool,
    /// Fixes the draws [default: the fit's]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    layout: Layout,
    #[command(flatten)]
    results: Results,
}

pub(crate) fn run(arguments: &PredictArguments) -> Result<Status> {
    let results = &arguments.results;
    let export = [("--export-draws", results.export_draws.as_ref())];
    paths::check(&[&arguments.fit, &arguments.file], &export)?;
    let loaded = Loaded::open(&arguments.fit)?;
    let predictors = loaded.regression.predictors();
    if let [successes, failures] = &loaded.regression.formula().tallies()[..] {
        console::tell(format_args!(
            "A new row's number of trials is `{successes}` + `{failures}`, so 0 and 1 give a probability."
        ));
    }
    let (_, table) = arguments.layout.read(&arguments.file, &predictors)?;
    let predictors: Vec<_> = predictors.into_iter().map(|(name, _)| name).collect();
    predictors.iter().try_for_each(|name| check_dates(&loaded, &table, name))?;
    let data = loaded.regression.new_rows(table.data()).map_err(|error| located(error, &table))?;

    // The mean of a category's number says nothing, so categories get their probabilities.
    let levels = loaded.regression.levels().filter(|levels| levels.len() > 2);
    let (outcome, trace) = (loaded.regression.formula().outcome(), loaded.fit.trace());
    let mut simulation = loaded.fit.simulation().uncensored().only(&outcome);
    if levels.is_some() {
        simulation = simulation.probabilities();
    } else if arguments.expected {
        simulation = simulation.expected();
    }
    if arguments.new_groups {
        simulation = simulation.new_groups();
    }
    simulation = arguments.seed.into_iter().fold(simulation, |it, seed| it.seed(seed));
    console::tell(match (levels, loaded.regression.levels()) {
        (Some(_), _) => format!("The probability of each category of `{outcome}`."),
        (_, Some([_, one])) if arguments.expected => {
            format!("The probability that `{outcome}` is {one}.")
        }
        (_, Some([_, one])) => format!("A new observation of `{outcome}`, with 1 for {one}."),
        _ if arguments.expected => format!("The expected value of `{outcome}`."),
        _ => format!("A new observation of `{outcome}`; --expected gives its expected value."),
    });

    let (rows, each) = (table.rows(), levels.map_or(1, <[_]>::len));
    let block = match results.export_draws {
        Some(_) => rows,
        None => (BLOCK / (trace.chains() * trace.draws() * each).max(1)).max(1),
    };
    let mut output = Output { table: &table, predictors, levels, outcome, parts: Vec::new() };
    for first in (0..rows).step_by(block) {
        let places = Vec::from_iter(first..rows.min(first + block));
        let request = simulation.clone().data(match output.predictors.is_empty() {
            // Without predictors, a stand-in for the outcome gives the number of rows.
            true => select(loaded.regression.data(), &vec![0; places.len()]),
            false => select(&data, &places),
        });
        let draws = request.run().map_err(|error| {
            let mut error = FormulaError::from(error);
            if let FormulaError::Row { row, .. } = &mut error {
                *row += first;
            }
            located(error, &table)
        })?;
        output.parts.push(results.summarise(&draws)?);
        results.export(&draws)?;
    }
    match results.format.is_for_people() {
        true => console::show(output.aligned()),
        false => results.format.print(output.records(results.format.json)),
    }?;
    Ok(loaded.status())
}

/// A year among dates, or a date among years, would be read on the wrong axis.
fn check_dates(loaded: &Loaded, table: &Table, name: &str) -> Result<()> {
    let found = table.kind(name).unwrap_or(ColumnKind::Numbers);
    if (found == ColumnKind::Dates) == loaded.is_date(name) {
        return Ok(());
    }
    let had = if loaded.is_date(name) { "dates such as 2024-01-31" } else { "numbers" };
    Err(format!("{}: `{name}` holds {found}, but in the fit it held {had}", table.file()).into())
}

/// These rows of the columns.
pub(crate) fn select(data: &Data, rows: &[usize]) -> Data {
    data.iter().fold(Data::new(), |part, (name, column)| match column {
        Column::Labels(labels) => {
            part.with(name, Vec::from_iter(rows.iter().map(|&row| &*labels[row])))
        }
        Column::Numbers(numbers) => part.with(name, numbers.select(Axis(0), rows)),
    })
}

/// The predictions beside the rows that they are for.
struct Output<'a> {
    table: &'a Table,
    predictors: Vec<String>,
    levels: Option<&'a [String]>,
    outcome: String,
    /// A summary of each block of rows.
    parts: Vec<Summary>,
}

impl Output<'_> {
    /// The row, and the category if there is one, of a line of the output.
    fn place(&self, index: usize) -> (usize, Option<&str>) {
        match self.levels {
            Some(levels) => (index / levels.len(), Some(&levels[index % levels.len()])),
            None => (index, None),
        }
    }

    fn values(&self, row: usize) -> impl Iterator<Item = (&String, String)> {
        let text = move |name: &str| self.table.text(name, row).unwrap_or_default();
        self.predictors.iter().map(move |name| (name, text(name)))
    }

    /// A summary's statistics, then the line and the predictors: in an object `data` if `nested`,
    /// and else with `data.` before a name that is taken.
    fn records(&self, nested: bool) -> impl Iterator<Item = Record> {
        let rows = self.parts.iter().flat_map(Summary::rows);
        rows.enumerate().map(move |(index, statistics)| {
            let ((row, level), mut fields) = (self.place(index), results::statistics(statistics));
            let category = level.map_or_else(String::new, |level| format!(", {level}"));
            fields[0].1 = format!("{}[{row}{category}]", self.outcome).into();
            fields.extend(record([("line", self.table.line(row).into())]));
            fields.extend(level.map(|level| ("category".to_owned(), level.into())));
            let values = self.values(row).map(|(name, text)| {
                let is_number = self.table.kind(name) == Some(ColumnKind::Numbers);
                let number = text.parse::<f64>().ok().filter(|_| is_number);
                (name.clone(), number.map_or_else(|| text.into(), Value::from))
            });
            match nested {
                true => fields.extend(record([("data", values.collect())])),
                false => {
                    for (mut name, value) in values {
                        while fields.iter().any(|(taken, _)| *taken == name) {
                            name.insert_str(0, "data.");
                        }
                        fields.push((name, value));
                    }
                }
            }
            fields
        })
    }

    /// The line, the predictors, and the mean, sd and interval as a summary rounds them.
    fn aligned(&self) -> String {
        let mut lines: Vec<Vec<String>> = Vec::new();
        for cells in self.parts.iter().map(Summary::cells) {
            let estimates = |line: Vec<String>| line.into_iter().skip(1).take(4);
            let mut cells = cells.into_iter().map(estimates);
            if let Some(headings) = cells.next().filter(|_| lines.is_empty()) {
                let category = self.levels.map(|_| self.outcome.clone());
                let names = self.predictors.iter().cloned().chain(category);
                lines.push(["line".to_owned()].into_iter().chain(names).chain(headings).collect());
            }
            for estimates in cells {
                let (row, level) = self.place(lines.len() - 1);
                let line = self.table.line(row).map(|line| line.to_string());
                let values = self.values(row).map(|(_, text)| text).chain(level.map(String::from));
                lines.push(line.into_iter().chain(values).chain(estimates).collect());
            }
        }
        lines.iter_mut().flatten().for_each(|cell| *cell = printable(cell));
        text_table(&lines, &[]) + "\n"
    }
}
