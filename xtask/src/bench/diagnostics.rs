//! Summaries, densities and predictive checks.

use flujo::core::{Dimension, Role, Trace, Variable};
use flujo::diagnostics::*;
use flujo::ndarray::{Array2, Array3, Axis};

use super::{normals, time};
use crate::Result;

pub(super) fn run() -> Result<()> {
    summaries()?;
    for draws in [1000, 100_000] {
        one_quantity(draws)?;
    }
    [100, 5000].into_iter().try_for_each(checks)
}

/// The first is the task that ArviZ and R's posterior are timed on.
fn summaries() -> Result<()> {
    println!("summary of 1000 variables, 4 × 1000 draws, as text");
    for correlation in [0.0, 0.5, 0.99] {
        let mut draws = Array3::from_shape_vec((4, 1000, 1000), normals(4_000_000, 0))?;
        draws.accumulate_axis_inplace(Axis(1), |previous, draw| *draw += correlation * previous);
        let mut trace = Trace::new(4, 1000);
        trace.insert(Variable::new("x", Role::Parameter, vec![Dimension::unnamed(1000)]), draws)?;
        let summarise = || Summary::with_mass(&trace, 0.94).map(|summary| summary.to_string());
        time(&format!("autocorrelation {correlation}"), summarise)?;
    }
    Ok(())
}

fn one_quantity(draws: usize) -> Result<()> {
    println!("one quantity, 4 × {draws} draws");
    let (values, others) = (normals(4 * draws, 0), normals(4 * draws, 1));
    let chains = Array2::from_shape_vec((4, draws), values.clone())?;
    time("autocorrelation", || autocorrelation(&chains, 100))?;
    time("rank histogram", || rank_histogram(&chains, 20))?;
    time("ESS in 20 regions", || ess_by_region(&chains, 20))?;
    time("ESS at 20 lengths", || ess_by_draws(&chains, 20))?;
    time("histogram", || Binning::default().histogram(&values))?;
    time("density", || Kde::default().estimate(&values))?;
    time("joint density", || Kde2d::default().estimate(&values, &others))?;
    time("multimodal HDI", || hdi_multimodal(&values, 0.94))?;
    time("smoothing", || smooth(&values, &others))?;
    let events: Vec<bool> = others.iter().map(|&other| other > 0.0).collect();
    time("Kaplan–Meier", || kaplan_meier(&values, &events))?;
    Ok(())
}

fn checks(count: usize) -> Result<()> {
    println!("checks of {count} observations, 1000 replicates");
    let events = |size, index| normals(size, index).into_iter().map(|z| f64::from(z > 0.0));
    let observed: Vec<f64> = events(count, 0).collect();
    let replicated = Array2::from_shape_vec((1000, count), events(1000 * count, 1).collect())?;
    let predictive = Predictive::new(&observed, &replicated)?;
    time("sd", || predictive.statistic(Statistic::Sd))?;
    let test = time("PITs and their test", || Uniformity::of(&predictive.pit(1)))?;
    time("band of uniformity", || test.band(0.95))?;
    time("rootogram", || predictive.rootogram(0.94))?;
    time("calibration curve", || predictive.calibration(0.94))?;
    let curves = Array2::from_shape_vec((1000, count), normals(1000 * count, 2))?;
    time("HDI band", || Pointwise::of(&curves)?.hdi(0.94))?;
    time("R²", || Fitted::new(&observed, &curves)?.r_squared())?;
    Ok(())
}
