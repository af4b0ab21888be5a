//! Agreement with R's loo package, whose values `scripts/comparison_reference.R` stores.

use std::collections::HashMap;

use approx::relative_eq;
use flujo_model_comparison::*;
use ndarray::Array3;

use crate::draws::of_kind;

const OBSERVED: [f64; 6] = [-2.1, -0.7, 0.1, 0.6, 1.3, 4.2];

fn statistics(case: &[&str]) -> HashMap<&'static str, Vec<f64>> {
    let draws = of_kind(case[0], case[1].parse().unwrap(), case[2].parse().unwrap());
    let shape = (draws.nrows(), draws.ncols(), OBSERVED.len());
    let locations = Array3::from_shape_fn(shape, |(chain, draw, _)| draws[[chain, draw]]);
    let log_likelihood = |freedom: f64| {
        Array3::from_shape_fn(shape, |at| {
            -(freedom + 1.0) / 2.0 * ((OBSERVED[at.2] - locations[at]).powi(2) / freedom).ln_1p()
        })
    };
    let psis =
        if case[3] == "one" { Psis::default().relative_efficiency(1.0) } else { Psis::default() };
    let values = log_likelihood(8.0);
    let (fit, other) = (psis.loo(&values).unwrap(), psis.loo(&log_likelihood(2.0)).unwrap());
    let predictions = psis.predict(&values, &locations, &[0.1, 0.8]).unwrap();
    let compare = Compare::default().weighting(Weighting::PseudoBma);
    let table = compare.table(&[("8", &fit), ("2", &other)]).unwrap();
    let rows =
        |value: fn(&Score) -> Option<f64>| fit.rows.iter().map(|row| value(row).unwrap()).collect();
    let totals = |of: &Elpd| vec![of.total(), of.se().unwrap(), of.effective_parameters().unwrap()];
    HashMap::from([
        ("elpd", fit.pointwise()),
        ("p", rows(|row| Some(row.lppd? - row.elpd))),
        ("error", rows(|row| row.error)),
        ("k", rows(|row| row.k.map(ParetoK::severity))),
        ("ess", rows(|row| row.ess)),
        ("totals", totals(&fit)),
        ("waic", totals(&waic(&values).unwrap())),
        ("mean", predictions.iter().map(|row| row.mean.value).collect()),
        ("sd", predictions.iter().map(|row| row.sd).collect()),
        ("quantiles", predictions.iter().flat_map(|row| row.quantiles.clone()).collect()),
        ("difference", vec![table.rows[1].difference, table.rows[1].dse.unwrap()]),
        ("pseudo_bma", table.weights()),
    ])
}

#[test]
fn every_statistic_agrees_on_every_kind_of_chain() {
    let split = |line: &'static str| line.split(',').collect::<Vec<_>>();
    let lines: Vec<_> = include_str!("loo.csv").lines().map(split).collect();
    let cases: Vec<_> = lines.chunk_by(|a, b| a[..4] == b[..4]).collect();
    assert_eq!(cases.len(), 30);
    let mut disagreements = Vec::new();
    for case in cases {
        let statistics = statistics(&case[0][..4]);
        for line in case {
            let found = &statistics[line[4]];
            let agrees = |(found, expected): (&f64, &&str)| {
                relative_eq!(*found, expected.parse::<f64>().unwrap(), max_relative = 1e-8)
            };
            if found.len() != line.len() - 5 || !found.iter().zip(&line[5..]).all(agrees) {
                disagreements.push(format!("{}: {found:?}", line.join(" ")));
            }
        }
    }
    assert!(disagreements.is_empty(), "{disagreements:#?}");
}
