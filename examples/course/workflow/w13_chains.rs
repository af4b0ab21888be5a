//! The same 400 numbers as four chains that mix, and, once sorted, as four that do not.

use flujo::diagnostics::{ess_bulk, ess_tail, rhat};
use flujo::ndarray::Array2;
use flujo::prelude::*;

use crate::{Course, Result};

pub(crate) fn run(course: &mut Course) -> Result {
    // Lehmer's generator gives the same numbers in any language, to compare libraries on.
    let states =
        std::iter::successors(Some(12_345_u64), |state| Some(48_271 * state % 2_147_483_647));
    let good: Vec<_> =
        states.skip(1).take(400).map(|state| state as f64 / 2_147_483_647.0).collect();
    let mut bad = good.clone();
    bad.sort_by(f64::total_cmp);

    let split = |values| Array2::from_shape_vec((4, 100), values);
    let both = Trace::from_arrays([("good", split(good)?), ("bad", split(bad)?)])?;
    for name in ["good", "bad"] {
        let chains = both.element(name)?;
        course.value(format!("{name}: R-hat"), rhat(chains)?);
        course.value(format!("{name}: bulk ESS"), ess_bulk(chains)?);
        course.value(format!("{name}: tail ESS"), ess_tail(chains)?);
    }
    course.text("summary", Summary::of(&both));

    course.save("trace", plots::trace(&both, &[])?)?;
    course.save("trace_ranks", plots::trace_ranks(&both, &[])?)?;
    course.save("ranks", plots::ranks(&both, &[])?)?;
    course.save("autocorrelation", plots::autocorrelation(&both, &[])?)?;
    course.save("ess_by_region", plots::ess_by_region(&both, &[])?)?;
    course.save("ess_by_draws", plots::ess_by_draws(&both, &[])?)?;
    course.save("forest", plots::Forest::default().by_chain().plot(&both, &[])?)
}
