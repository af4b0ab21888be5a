//! The check of a default fit, the diagnosis, power scaling and calibration.

use flujo::prelude::*;

use super::time;
use crate::Result;

/// One observation of each of this many normal means.
fn means(count: usize) -> Result<Model> {
    let outcomes: Vec<_> = (0..count).map(|row| (row as f64).sin()).collect();
    Ok(Model::build(|m| {
        let mu = m.param_over("mu", count, Normal::new(0.0, 1.0));
        m.observe("y", Normal::new(mu, 1.0), outcomes);
    })?)
}

pub(super) fn run() -> Result<()> {
    for count in [10, 2000] {
        println!("{count} parameters");
        let (model, nuts) = (means(count)?, Nuts::default().seed(1));
        let fit = time("fit, checked until good enough", || model.fit(&nuts))?;
        let draws = fit.trace().draws();
        time(&format!("fit, unchecked, of as many draws ({draws})"), || {
            model.fit(nuts.clone().draws(draws).target_accept(0.8))
        })?;
        time("summary of the trace alone", || Result::Ok(Summary::of(fit.trace())))?;
        time("summary with the diagnosis", || Result::Ok(fit.clone().summary()))?;
        time("sensitivity", || fit.sensitivity())?;
    }
    let model = means(2)?;
    println!("2 parameters");
    time("calibration, 100 simulations", || {
        model.calibration().simulations(100).seed(1).run(Nuts::default())
    })?;
    Ok(())
}
