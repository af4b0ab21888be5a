//! Predictive checks, cross-validation and evidence, each in one call on a fit.

use flujo::prelude::*;
use flujo::workflow::Loo;

use super::{normals, time};
use crate::Result;

pub(super) fn run() -> Result<()> {
    for rows in [100, 10_000] {
        println!("a line through {rows} rows, one of them far off");
        let (mut x, mut y) = (normals(rows, 0), normals(rows, 1));
        (x[0], y[0]) = (2.0 * (rows as f64).sqrt(), 12.0);
        let model = Model::build(|m| {
            let [a, b] = ["a", "b"].map(|name| m.param(name, Normal::new(0.0, 5.0)));
            let sigma = m.param("sigma", HalfNormal::new(5.0));
            m.observe("y", Normal::new(a + b * m.data("x", &x), sigma), &y);
        })?;
        let fit = model.fit(Nuts::default().seed(1))?;
        time("masking a row", || model.masked(&[0]))?;
        time("positions", || model.positions(fit.trace()))?;
        time("LOO, unrepaired", || fit.loo_with(Loo::unrepaired()))?;
        time("LOO", || fit.loo())?;
        time("LOO-PIT", || fit.loo_pit("y"))?;
        time("WAIC", || fit.waic())?;
        time("DIC", || fit.dic())?;
        time("AIC and BIC", || fit.information_criteria())?;
        time("10-fold", || fit.k_fold(10))?;
        time("leave-future-out, the last 50 rows", || fit.leave_future_out(rows - 50, 1))?;
        time("log evidence", || fit.log_evidence())?;
        time("Savage-Dickey", || fit.savage_dickey("a", 0.0))?;
        time("predictive check", || fit.predictive_check("y"))?;
    }
    for groups in [300, 3000] {
        println!("{groups} groups of three rows");
        let (effects, mut y) = (normals(groups, 0), normals(3 * groups, 1));
        y.iter_mut().enumerate().for_each(|(row, y)| *y = 0.6 * *y + effects[row / 3]);
        let model = Model::build(|m| {
            let group = m.factor("group", Vec::from_iter((0..3 * groups).map(|row| row / 3)));
            let [tau, sigma] = ["tau", "sigma"].map(|name| m.param(name, HalfNormal::new(1.0)));
            let effect = m.param_over("effect", &group, Normal::new(0.0, tau));
            m.observe("y", Normal::new(effect.take(&group), sigma), &y);
        })?;
        let fit = model.fit(Nuts::default().seed(1))?;
        time("LOO", || fit.loo())?;
        time("LOO-PIT", || fit.loo_pit("y"))?;
    }
    Ok(())
}
