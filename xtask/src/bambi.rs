//! Formulas on real data, against Bambi and against published results.
//!
//! `scripts/formula_bambi.py` stored Bambi's side in `bambi.json`, and exports R's data sets.

use std::path::Path;

use flujo::io::{ColumnUse::Categories, TableReader};
use flujo::prelude::*;
use serde_json::Value;

use crate::Result;

/// A mean or a standard deviation may differ by this many Monte Carlo errors. Over 400 are compared.
const ERRORS: f64 = 4.0;

/// Mixed models that must be reliable under default priors, besides those that Bambi fitted.
const MIXED: [(&str, &str); 4] = [
    ("sleepstudy", "Reaction ~ Days + (Days | Subject)"),
    ("radon", "log.radon ~ basement + uranium + (1 | county)"),
    ("radon", "log.radon ~ basement + (basement | county)"),
    ("Penicillin", "diameter ~ 1 + (1 | plate) + (1 | sample)"),
];

pub(crate) fn run(folders: &[String]) -> Result<()> {
    let read = |file: &str, formula: &Formula| -> Result<Data> {
        let mut paths = folders.iter().map(|folder| Path::new(folder).join(format!("{file}.csv")));
        let path = paths.find(|path| path.exists());
        // A column is read as numbers if all its cells are, and otherwise as labels.
        let reader = TableReader::of(formula.columns().iter().map(|it| (&it.0, Categories)));
        Ok(reader.read(path.ok_or_else(|| format!("no folder has {file}.csv"))?)?.into_data())
    };
    let mut failures = 0;
    let mut judge = |passes: bool, line: String| {
        println!("{} {line}", if passes { "ok  " } else { "FAIL" });
        failures += usize::from(!passes);
    };
    for case in serde_json::from_str::<Vec<Value>>(include_str!("bambi.json"))? {
        let text = |key: &str| case[key].as_str().unwrap_or_default();
        let mut formula = Formula::parse(text("formula"))?.family(text("family").parse()?);
        if !text("link").is_empty() {
            formula = formula.link(text("link").parse()?);
        }
        let (data, formula) = (read(text("file"), &formula)?, formula.drop_missing());
        let priors = case["priors"].as_array().into_iter().flatten().filter_map(Value::as_str);
        let regression = priors.fold(formula.clone(), Formula::prior).on(&data)?;
        println!("{formula}, {}", text("family"));
        let design = design_error(&regression, &case["designs"])?;
        judge(design < 1e-9, format!("design: greatest relative difference {design:.0e}"));
        let (count, worst, name) = posterior_error(&regression, &case["posterior"])?;
        judge(worst < ERRORS, format!("{count} elements: at most {worst:.1} errors, in {name}"));
        let (passes, line) = by_default(&formula, &data)?;
        judge(passes, line);
    }
    for (file, formula) in MIXED {
        println!("{formula}");
        let formula = Formula::parse(formula)?;
        let (passes, line) = by_default(&formula, &read(file, &formula)?)?;
        judge(passes, line);
    }
    let bikes = read("bikes", &"rented ~ hour".parse()?)?;
    let flu = read("space_flu", &"space_flu ~ age".parse()?)?;
    for (name, found, wanted, tolerance) in published(&bikes, &flu)? {
        judge((found - wanted).abs() < tolerance, format!("{name}: {found:.3}, against {wanted}"));
    }
    if failures == 0 { Ok(()) } else { Err(format!("{failures} check(s) failed").into()) }
}

fn number(list: &Value, at: usize) -> f64 {
    list[at].as_f64().unwrap_or(f64::NAN)
}

/// Each column x is known by Σ xᵢ cos i and Σ xᵢ².
fn design_error(regression: &Regression, designs: &Value) -> Result<f64> {
    let mut worst = 0.0_f64;
    for (parameter, sums) in designs.as_object().into_iter().flatten() {
        let design = regression.design_of(parameter, regression.data())?;
        let columns = design.values.columns().into_iter().zip(&design.names);
        let columns: Vec<_> = columns.filter(|column| column.1 != "Intercept").collect();
        if Some(columns.len()) != sums.as_array().map(Vec::len) {
            return Ok(f64::INFINITY);
        }
        for (at, (x, _)) in columns.iter().enumerate() {
            let wave: f64 = x.iter().enumerate().map(|(row, x)| x * (row as f64).cos()).sum();
            let squares = number(&sums[at], 1);
            worst = worst.max((wave - number(&sums[at], 0)).abs() / squares.sqrt());
            worst = worst.max((x.dot(x) / squares - 1.0).abs());
        }
    }
    Ok(worst)
}

/// How many elements there are, and the greatest difference in Monte Carlo errors, with its place.
fn posterior_error(regression: &Regression, posterior: &Value) -> Result<(usize, f64, String)> {
    let summary = regression.fit(Nuts::default().seed(1).draws(2000))?.summary();
    let mut worst = (0, 0.0, String::new());
    for (name, theirs) in posterior.as_object().into_iter().flatten() {
        let row = summary.row(&name.replace(" ** ", "^").replace(", m=30, c=2", ""))?;
        let ours = [(row.mean?, row.mcse_mean?, "mean"), (row.sd?, row.mcse_sd?, "sd")];
        worst.0 += 1;
        for (at, (value, error, what)) in ours.into_iter().enumerate() {
            let errors = (value - number(theirs, at)).abs() / error.hypot(number(theirs, at + 2));
            if errors > worst.1 || errors.is_nan() {
                (worst.1, worst.2) = (errors, format!("the {what} of {name}"));
            }
        }
    }
    Ok(worst)
}

fn by_default(formula: &Formula, data: &Data) -> Result<(bool, String)> {
    let fit = formula.on(data)?.fit(Nuts::default().seed(1))?;
    let (divergences, gradients) = (fit.trace().divergences(), fit.trace().run.gradients);
    let mut line = format!("default priors: {divergences} divergences, {gradients} gradients");
    if !fit.is_reliable() {
        line = format!("{line}\n{}", fit.diagnosis());
    }
    Ok((fit.is_reliable() && divergences == 0, line))
}

/// Results of the chapter on Gaussian processes in Martin's "Bayesian Analysis with Python", and
/// of its exercise by quadrature: each name, flujo's value, the reference and the tolerance.
fn published(bikes: &Data, flu: &Data) -> Result<Vec<(String, f64, f64, f64)>> {
    let mut results = Vec::new();
    let mut compare = |fit: &Fit, name: &str, mean: f64, sd: f64| -> Result<()> {
        let summary = fit.summary();
        let row = summary.row(name)?;
        results.push((format!("mean of {name}"), row.mean?, mean, 0.15 * sd));
        results.push((format!("sd of {name}"), row.sd?, sd, 0.15 * sd));
        Ok(())
    };
    let sampler = Nuts::default().seed(1);
    let formula = Formula::parse("rented ~ 0 + hsgp(hour, m=10, c=1.5)")?
        .family(Likelihood::NegativeBinomial)
        .prior("hsgp(hour)_sigma ~ Gamma(mu=1, sigma=0.01)")
        .prior("hsgp(hour)_ell ~ InverseGamma(5.0550, 30.6071)")
        .prior("alpha ~ HalfNormal(1)");
    let fit = formula.on(bikes)?.fit(sampler.clone())?;
    compare(&fit, "hsgp(hour)_ell", 3.415, 0.270)?;
    compare(&fit, "alpha", 1.855, 0.137)?;
    fit.plot_prediction("rented", "hour").map(drop)?;

    let logistic = |terms: &[&str]| -> Result<Fit> {
        let formula = Formula::parse(&format!("space_flu ~ {}", terms.join(" + ")))?;
        let priors =
            terms.iter().chain(&["Intercept"]).map(|name| format!("{name} ~ Normal(0, 2.5)"));
        let formula = priors.fold(formula, |formula, prior| formula.prior(&prior));
        Ok(formula.family(Likelihood::Bernoulli).on(flu)?.fit(sampler.clone())?)
    };
    let (line, curve) = (logistic(&["scale(age)"])?, logistic(&["scale(age)", "I(scale(age)^2)"])?);
    compare(&curve, "I(scale(age)^2)", 3.26, 0.73)?;
    results.push(("LOO of the line".to_owned(), line.loo()?.total(), -39.95, 0.3));
    results.push(("LOO of the curve".to_owned(), curve.loo()?.total(), -17.25, 0.3));
    Ok(results)
}
