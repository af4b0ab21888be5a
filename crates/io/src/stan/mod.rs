//! Stan's CSV: a file for each chain, with comments, a header and a row for each draw.

mod columns;
mod output;
mod settings;

use flujo_core::{Buffer, Trace, statistic};
use ndarray::Array2;

pub(crate) use output::Output;

use crate::foreign::{MOST_VARIABLES, has_room, roles};
use crate::{Archive, Extra, FileError};

/// Stan's names for statistics, without their `__`, and ArviZ's.
const STATISTICS: [(&str, &str); 5] = [
    ("accept_stat", statistic::ACCEPTANCE),
    ("stepsize", statistic::STEP_SIZE),
    ("treedepth", statistic::TREE_DEPTH),
    ("n_leapfrog", statistic::STEPS),
    ("divergent", statistic::DIVERGING),
];

/// The columns by which R, CmdStanPy and flujo number chains and draws. The first pair that a file
/// has is its own.
const NUMBERING: [(&str, &str); 5] = [
    (".chain", ".iteration"),
    (".chain", ".draw"),
    (".chain", "draw"),
    ("chain", ".draw"),
    ("chain", "draw"),
];

type Result<T> = std::result::Result<T, FileError>;

/// The rows of one chain.
struct Chain<'o> {
    output: &'o Output<'o>,
    numbers: &'o [f64],
}

pub(crate) fn gather(outputs: &[Output<'_>]) -> Result<Archive> {
    let first = outputs.first().ok_or(FileError::NoFile)?;
    outputs.iter().try_for_each(|output| check_columns(first, output))?;
    let (names, width) = (&first.names, first.names.len());
    // In a file that Stan itself wrote, these would be the user's variables.
    let is_from_stan = first.settings.draw_rows().is_some();
    let has = |wanted: &str| !is_from_stan && names.iter().any(|name| name == wanted);
    let numbering = NUMBERING.into_iter().find(|&(chain, draw)| has(chain) && has(draw));
    let numbering = numbering.or(has("chain__").then_some(("chain__", "iter__")));
    let chain_column = names.iter().position(|name| numbering.is_some_and(|it| it.0 == name));
    let chains = split(outputs, chain_column)?;
    let extent = (chains.len(), chains[0].numbers.len() / width);
    let rows = || chains.iter().flat_map(|chain| chain.numbers.chunks_exact(width));

    // R writes its row names under an empty name.
    let is_numbering = |name: &str| {
        matches!(name, "" | ".draw" | "draw__")
            || numbering.is_some_and(|(chain, draw)| name == chain || name == draw)
    };
    let columns = names.iter().map(String::as_str).enumerate().filter(|it| !is_numbering(it.1));
    let (statistics, columns): (Vec<_>, Vec<_>) = columns.partition(|it| it.1.ends_with("__"));
    let variables = columns::variables(&columns);
    if variables.len() + statistics.len() > MOST_VARIABLES {
        let problem = format!("there are over {MOST_VARIABLES} variables; keep arrays whole");
        return Err(FileError::line(first.path, first.header_line, problem));
    }
    let mut filled = Vec::new();
    for (variable, columns) in variables {
        let size = extent.0 * extent.1 * columns.len();
        let values = has_room(size).then(|| Buffer::zeros(size)).flatten();
        let mut values =
            values.ok_or_else(|| FileError::too_large(first.path, &variable.name, size))?;
        for (draw, row) in values.chunks_exact_mut(columns.len()).zip(rows()) {
            draw.iter_mut().zip(&columns).for_each(|(value, &column)| *value = row[column]);
        }
        filled.push((variable, values));
    }

    let mut trace = Trace::new(extent.0, extent.1);
    let refused = |error: flujo_core::TraceError| {
        FileError::line(first.path, first.header_line, error.to_string())
    };
    for (role, (mut variable, values)) in roles(&filled).into_iter().zip(filled) {
        variable.role = role;
        trace.insert_buffer(variable, values).map_err(refused)?;
    }
    for (column, name) in statistics {
        let name = &*name[..name.len() - 2].to_ascii_lowercase();
        let name = STATISTICS.iter().find(|(stan, _)| *stan == name).map_or(name, |it| it.1);
        let value = |(chain, draw): (usize, usize)| chains[chain].numbers[draw * width + column];
        trace.insert_statistic(name, Array2::from_shape_fn(extent, value)).map_err(refused)?;
    }
    let limits: Option<Vec<_>> =
        chains.iter().map(|it| it.output.settings.greatest_depth()).collect();
    if let Some((depths, limits)) = trace.statistic(statistic::TREE_DEPTH).zip(limits) {
        let is_cut = |(chain, draw): (usize, usize)| depths[[chain, draw]] >= limits[chain] as f64;
        let flags = Array2::from_shape_fn(extent, |at| f64::from(u8::from(is_cut(at))));
        trace.insert_statistic(statistic::REACHED_MAX_TREE_DEPTH, flags).map_err(refused)?;
    }
    trace.run.warmup = first.settings.warmup().unwrap_or(0);

    let mut archive = Archive::new(trace);
    if let Ok(draws) = archive.posterior.select(["log_lik"]) {
        archive.extras.insert(Extra::LogLikelihood, draws);
    }
    archive.notes = outputs.iter().flat_map(|output| output.notes.clone()).collect();
    let mut axes = archive.posterior.variables().iter().flat_map(|it| &it.variable().dimensions);
    if axes.any(|axis| axis.labels().is_none()) {
        archive.notes.push("Elements are counted from 0, where Stan counts from 1.".to_owned());
    }
    Ok(archive)
}

fn check_columns(first: &Output<'_>, other: &Output<'_>) -> Result<()> {
    let count = first.names.len().max(other.names.len());
    let Some(at) = (0..count).find(|&at| first.names.get(at) != other.names.get(at)) else {
        return Ok(());
    };
    let name = |of: &Output<'_>| of.names.get(at).map_or("missing".into(), |it| format!("`{it}`"));
    let problem = format!(
        "column {} is {}, but in `{}` it is {}; give the chains of one model and one data set",
        at + 1,
        name(other),
        first.path.display(),
        name(first)
    );
    Err(FileError::line(other.path, other.header_line, problem))
}

/// The chains, which are of one length and all differ.
fn split<'o>(outputs: &'o [Output<'o>], chain_column: Option<usize>) -> Result<Vec<Chain<'o>>> {
    let (width, mut chains) = (outputs[0].names.len(), Vec::new());
    for output in outputs {
        let rows = output.numbers.chunks_exact(width);
        let labels: Vec<_> = rows.map(|row| chain_column.map(|at| row[at].to_bits())).collect();
        let (mut start, mut seen) = (0, std::collections::HashSet::new());
        for run in labels.chunk_by(PartialEq::eq) {
            if !seen.insert(run[0]) {
                let problem = "has the rows of its chains mixed; sort them by chain, then by draw";
                return Err(FileError::unusable(output.path, problem));
            }
            chains.push(Chain { output, numbers: output.rows(start..start + run.len()) });
            start += run.len();
        }
    }
    let length = |chain: &Chain<'_>| chain.numbers.len() / width;
    if let Some(other) = chains.iter().find(|chain| length(chain) != length(&chains[0])) {
        let problem = format!(
            "has a chain of {} draws, but `{}` has one of {}; give chains of equal length, or leave \
             out one that is unfinished",
            length(other),
            chains[0].output.path.display(),
            length(&chains[0])
        );
        return Err(FileError::unusable(other.output.path, problem));
    }
    // A repeated chain would pass for agreement, and double every effective sample size.
    for (at, output) in outputs.iter().enumerate() {
        let bits = |of: &'o Output<'o>| of.numbers.iter().map(|number| number.to_bits());
        if let Some(earlier) = outputs[..at].iter().find(|earlier| bits(earlier).eq(bits(output))) {
            let problem = format!(
                "has the same draws as `{}`; give each chain once, each with its own seed or id",
                earlier.path.display()
            );
            return Err(FileError::unusable(output.path, problem));
        }
    }
    Ok(chains)
}
