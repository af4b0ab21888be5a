//! The switchpoint against a constant rate, by every other criterion.

use flujo::model_comparison::Folds;
use flujo::prelude::*;

use super::w02_switchpoint::{disasters, model};
use crate::{Course, Result};

/// The fits of the switchpoint and of the constant rate.
pub(crate) fn fits() -> Result<[Fit; 2]> {
    let constant = Model::build(|m| {
        m.observe("disasters", Poisson::new(m.param("rate", Exponential::new(1.0))), disasters());
    })?;
    Ok([model(true)?.fit(Nuts::default().seed(1))?, constant.fit(Nuts::default().seed(1))?])
}

pub(crate) fn run(course: &mut Course) -> Result {
    let [switchpoint, constant] = fits()?;
    for (name, fit) in [("switchpoint", &switchpoint), ("constant", &constant)] {
        let (criteria, dic) = (fit.information_criteria()?, fit.dic()?);
        course.value(format!("{name}: AIC"), criteria.aic);
        course.value(format!("{name}: AIC / −2"), criteria.aic / -2.0);
        course.value(format!("{name}: BIC"), criteria.bic);
        course.value(format!("{name}: DIC"), dic.value);
        course.value(format!("{name}: pD"), dic.effective_parameters);
        course.value(format!("{name}: LOO"), fit.loo()?.total());
        course.estimate(format!("{name}: log evidence"), fit.log_evidence()?.log);
    }
    course.estimate("log Bayes factor", switchpoint.bayes_factor(&constant)?.log);

    // The lppd scores the rows that were fitted, so it flatters the model and is no elpd.
    let waic = switchpoint.waic()?;
    course.value("lppd", switchpoint.lppd()?);
    course.value("elpd by WAIC", waic.total());
    course.value("p_waic", waic.effective_parameters());
    let folds = Folds::given(&Vec::from_iter((0..111).map(|year| year % 10)))?;
    course.value("elpd by ten folds", switchpoint.k_fold_with(&folds)?.total());
    Ok(())
}
