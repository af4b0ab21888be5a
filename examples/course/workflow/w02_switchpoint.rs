//! When did disasters in British coal mines become rarer?

use flujo::diagnostics::mode;
use flujo::prelude::*;

use crate::{Course, Result};

/// The number of disasters in each year from 1851 to 1961, a digit each (Jarrett, 1979).
pub(crate) fn disasters() -> Vec<u32> {
    let digits = "4540143406 3340263354 5314415534 2522342132 2111130010 1100310322 \
                  0111010100 0210001102 3311211112 4200140001 0000010010 1";
    digits.chars().filter_map(|digit| digit.to_digit(10)).collect()
}

pub(crate) fn model(sums_out: bool) -> Result<Model> {
    Ok(Model::build(|m| {
        let year = m.data("year", Vec::from_iter(1851..=1961));
        let s = m.param("s", DiscreteUniform::new(1851.0, 1961.0));
        let [r0, r1] = ["r0", "r1"].map(|name| m.param(name, Exponential::new(1.0)));
        m.observe("disasters", Poisson::new(year.at_most(s).select(r0, r1)), disasters());
        if !sums_out {
            m.do_not_sum_out(s);
        }
    })?)
}

pub(crate) fn run(course: &mut Course) -> Result {
    // The chapter samples the year by Metropolis beside NUTS. By default it is summed out.
    for (way, sums_out) in [("sampled", false), ("default", true)] {
        let fit = model(sums_out)?.fit(Nuts::default().seed(1))?;
        course.fit(way, &fit, &["s", "r0", "r1"])?;
        course.value(format!("{way}: mode of s"), mode(fit.trace().element("s")?)?);
        if sums_out {
            course.estimate("log evidence", fit.log_evidence()?.log);
        }
        course.save(way, plots::trace(fit.trace(), &[])?)?;
    }
    Ok(())
}
