//! All five in one fit.

use flujo::core::Seed;
use flujo::prelude::*;

use crate::{Barker, CubeRoot, Rayleigh, brownian, drift};

/// Both outcomes have the variance v, whose prior InverseGamma(4, 3) is conjugate. The path's
/// increments are independent, so v ~ InverseGamma(4 + 4 + 3/2, 3 + Σ y²/2 + Σ Δx²/(2 Δt)).
#[test]
fn the_posterior_is_the_conjugate_one() {
    let model = Model::build(|m| {
        let v = m.param("v", InverseGamma::new(4.0, 3.0));
        let scale = m.graph().call(CubeRoot, &[v.pow(1.5)]);
        m.observe("distance", Rayleigh::new(scale), [1.0, 2.0, 3.0, 2.0]);
        let time = m.data("time", [1.0, 3.0, 4.0]);
        Marginal::new(brownian(v), 1e-4).observe(m, "path", time, [1.0, -1.0, 0.0]);
    });
    let fit = model.unwrap().fit(Barker { seed: Seed(1), draws: 5000 }).unwrap();
    assert!(fit.is_reliable(), "{}", fit.diagnosis());

    let (shape, scale) = (9.5_f64, 3.0 + 9.0 + 2.0);
    let (mean, summary) = (scale / (shape - 1.0), fit.summary());
    let v = summary.row("v").unwrap();
    assert!((v.mean.unwrap() - mean).abs() < 4.0 * v.mcse_mean.unwrap());
    assert!((v.sd.unwrap() - mean / (shape - 2.0).sqrt()).abs() < 4.0 * v.mcse_sd.unwrap());
    assert!(drift(fit.trace().element("v").unwrap()).unwrap().abs() < 4.0);

    // Four more units of time add 4 v to the variance of a path that was last seen at 0.
    let later = fit.predict(Data::new().with("time", [8.0])).unwrap();
    let squares = later.element("path[0]").unwrap().mapv(|x| x * x);
    let error = flujo::diagnostics::mcse_mean(&squares).unwrap();
    assert!((squares.mean().unwrap() - 4.0 * mean).abs() < 4.0 * error);
    assert!(fit.loo().unwrap().total().is_finite());
}
