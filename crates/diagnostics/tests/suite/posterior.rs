//! Agreement with R's posterior package, whose values `scripts/diagnostics_reference.R` stores.

use approx::relative_eq;
use flujo_core::Role;
use flujo_diagnostics::*;
use ndarray::Array2;

use crate::chains::{of_kind, trace_of};

/// Every value that flujo offers for a column: from the function, and from the summary's row.
fn values(column: &str, draws: &Array2<f64>, row: &Row) -> Vec<Result<f64, Undefined>> {
    let (name, probability) = column.split_once(' ').unwrap_or((column, ""));
    let probability = || probability.parse::<f64>().unwrap();
    let superchains =
        if draws.nrows() == 4 { vec![1, 2, 2, 1] } else { (0..draws.nrows()).collect() };
    let first_half = || ess_by_draws(draws, 2).map(|steps| steps[0]);
    match name {
        "mean" => vec![mean(draws), row.mean],
        "sd" => vec![sd(draws), row.sd],
        "rhat" => vec![rhat(draws), row.rhat],
        "ess_bulk" => vec![ess_bulk(draws), row.ess_bulk],
        "ess_tail" => vec![ess_tail(draws), row.ess_tail],
        "ess_mean" => vec![ess_mean(draws)],
        "ess_sd" => vec![ess_sd(draws)],
        "mcse_mean" => vec![mcse_mean(draws), row.mcse_mean],
        "mcse_sd" => vec![mcse_sd(draws), row.mcse_sd],
        "rhat_split" => vec![rhat_split(draws)],
        "rhat_bulk" => vec![rhat_bulk(draws)],
        "rhat_folded" => vec![rhat_folded(draws)],
        "rhat_nested" => vec![rhat_nested(draws, &superchains)],
        "median" => vec![median(draws), BoxPlot::of(draws).map(|plot| plot.median)],
        "ess_median" => vec![ess_median(draws)],
        "mcse_median" => vec![mcse_median(draws)],
        "probability" => vec![flujo_diagnostics::probability(draws, |x| x > 0.25)],
        "mcse_probability" => vec![mcse_probability(draws, |x| x > 0.25)],
        "ess_region" => vec![ess_region(draws, 0.25, 0.5), ess_by_region(draws, 4).unwrap()[1].ess],
        "half_ess_bulk" => vec![first_half().and_then(|half| half.bulk)],
        "half_ess_tail" => vec![first_half().and_then(|half| half.tail)],
        "autocorrelation" => {
            let last_chain = autocorrelation(draws, probability() as usize).unwrap().pop().unwrap();
            vec![last_chain.map(|lags| lags[lags.len() - 1])]
        }
        "correlation" => vec![correlation(draws, &(draws * draws))],
        "quantile" => vec![quantile(draws, probability())],
        "ess_quantile" => vec![ess_quantile(draws, probability())],
        "mcse_quantile" => vec![mcse_quantile(draws, probability())],
        _ => panic!("no statistic is called {name}"),
    }
}

#[test]
fn every_statistic_agrees_on_every_kind_of_chain() {
    let split = |line: &'static str| line.split(',').collect::<Vec<_>>();
    let lines: Vec<_> = include_str!("posterior.csv").lines().map(split).collect();
    assert_eq!(lines.len(), 49);
    let mut disagreements = Vec::new();
    for line in &lines[1..] {
        let draws = of_kind(line[0], line[1].parse().unwrap(), line[2].parse().unwrap());
        let summary = Summary::of(&trace_of([("x", Role::Parameter, draws.clone())]));
        for (column, expected) in lines[0].iter().zip(line).skip(3) {
            for found in values(column, &draws, &summary.rows()[0]) {
                let agrees = match (found, expected.parse::<f64>()) {
                    (Ok(a), Ok(b)) => relative_eq!(a, b, max_relative = 1e-8),
                    (found, _) => found.is_err() && *expected == "NA",
                };
                if !agrees {
                    let case = &line[..3];
                    disagreements.push(format!("{case:?} {column}: {found:?}, not {expected}"));
                }
            }
        }
    }
    assert!(disagreements.is_empty(), "{disagreements:#?}");
}
