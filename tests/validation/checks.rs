//! Predictive checks before and after a fit, pooled and by group.

use flujo::diagnostics::Statistic;
use flujo::model::OutcomeKind;
use flujo::prelude::*;

use crate::exact::assert_near;
use crate::support::{assert_mentions, fit, noise};

/// One level for two sites that lie 2 apart, with a gap in the first row.
fn pooled_sites() -> (Model, Vec<f64>) {
    let mut y = noise(1, 81);
    y.iter_mut().enumerate().for_each(|(row, y)| *y += if row % 2 == 0 { 1.0 } else { -1.0 });
    y[0] = f64::NAN;
    let model = Model::build(|m| {
        m.factor("site", Vec::from_iter((0..81).map(|row| ["north", "south"][row % 2])));
        m.observe("y", Normal::new(m.param("mu", Normal::new(0.0, 3.0)), 1.5), &y).allow_missing();
    });
    (model.unwrap(), y)
}

#[test]
fn groups_show_what_pooling_hides() {
    let (model, y) = pooled_sites();
    let check = fit(&model).predictive_check("y").unwrap();
    assert_eq!(check.observed(), &y[1..]);
    assert_near(check.statistic(Statistic::Mean).unwrap().p_value.mid(), 0.5, 0.03);
    assert_mentions(&check.to_string(), &["Posterior predictive check of `y`: 80 values"]);

    let [(south, low), (north, high)] = &check.by("site").unwrap()[..] else { panic!("two sites") };
    assert_eq!([south, north], ["south", "north"]);
    assert_eq!((low.observed()[1], high.observed()[1]), (y[3], y[4]));
    assert!(low.statistic(Statistic::Mean).unwrap().p_value.at_most() < 0.01);
    let total = high.statistic_with("total", |values| values.iter().sum()).unwrap();
    assert!(total.p_value.at_least() < 0.01);
    assert!(
        high.residuals().iter().sum::<f64>() > 20.0 && high.uniformity().unwrap().p_value < 0.01
    );
    assert_mentions(&check.by("sight").unwrap_err().to_string(), &["`sight`", "`site`"]);
}

#[test]
fn a_prior_check_has_the_prior_predictive_spread() {
    let check = pooled_sites().0.prior_check("y", 1).unwrap();
    assert!(check.is_prior());
    assert_eq!(check.replicates().dim(), (1000, 80));
    assert_near(check.replicates().std(1.0), 3.0_f64.hypot(1.5), 0.25);
}

#[test]
fn r_squared_is_the_share_explained() {
    let x = noise(1, 2000);
    let y: Vec<_> = x.iter().zip(noise(2, 2000)).map(|(x, e)| 2.0 * x + e).collect();
    let model = Model::build(|m| {
        let mean = m.param("slope", Normal::new(0.0, 5.0)) * m.data("x", &x);
        m.observe("y", Normal::new(mean, 1.0), &y);
        m.observe(
            "is_high",
            Bernoulli::new(mean.sigmoid()),
            Vec::from_iter(y.iter().map(|&y| y > 0.0)),
        );
    });
    let fit = model.unwrap().fit(Nuts::default().seed(1).draws(200)).unwrap();
    let shares = fit.predictive_check("y").unwrap().r_squared().unwrap();
    assert_near(shares.iter().sum::<f64>() / shares.len() as f64, 0.8, 0.03);
    assert_eq!(fit.predictive_check("is_high").unwrap().kind(), OutcomeKind::Binary);
}

#[test]
fn a_prior_that_overflows_is_shown_and_does_not_stop_the_check() {
    let model = Model::build(|m| {
        let slope = m.param("slope", Normal::new(0.0, 10.0));
        m.observe("y", Poisson::new((slope * m.data("age", [20.0, 60.0])).exp()), [3, 9]);
    });
    let model = model.unwrap();
    let draws = model.simulation().seed(1).run().unwrap();
    let (slopes, counts) = (draws.element("slope").unwrap(), draws.element("y[1]").unwrap());
    let overflows = slopes.mapv(|slope| (60.0 * slope).exp().is_infinite());
    assert_eq!(counts.mapv(f64::is_infinite), overflows);
    let count = overflows.iter().filter(|&&flag| flag).count();
    assert_mentions(&draws.run.warning_text(), &[&format!("in {count} of 1000 draws"), "`y[1]`"]);

    let check = model.prior_check("y", 1).unwrap();
    assert_eq!(check.replicates().nrows(), 1000);
    assert_mentions(&check.to_string(), &["replicates overflow", "far too wide"]);
    assert_mentions(&check.plot().unwrap().notes.concat(), &["replicates overflow"]);
}

#[test]
fn scales_that_overflow_or_vanish_have_limits_but_a_negative_one_is_an_error() {
    let with = |is_logarithm: bool| {
        let model = Model::build(|m| {
            let scale = m.param("scale", Normal::new(0.0, 1000.0));
            m.observe("y", Normal::new(2.0, if is_logarithm { scale.exp() } else { scale }), [1.0]);
        });
        model.unwrap().simulation().seed(1).run()
    };
    let draws = with(true).unwrap();
    for (&scale, &y) in draws.element("scale").unwrap().iter().zip(draws.element("y[0]").unwrap()) {
        assert!(!y.is_nan() && (scale > -100.0 || y == 2.0) && (scale < 710.0 || y.is_infinite()));
    }
    assert_mentions(&with(false).unwrap_err().to_string(), &["`y[0]`", "positive"]);
}
