//! How far a fit is from the reference draws.

use std::fmt;

use flujo::diagnostics::{Undefined, ess_bulk, mcse_mean, mcse_sd, rhat};
use flujo::ndarray::ArrayView2;
use flujo::prelude::Trace;

use super::database::Reference;
use crate::Result;

const MOST_STANDARD_ERRORS: f64 = 4.0;
const MOST_SD_ERROR: f64 = 0.1;
const MOST_RHAT: f64 = 1.01;

/// The errors in one quantity.
struct Errors {
    name: String,
    /// In combined MCSE.
    mean: f64,
    sd: f64,
    /// As a share of the reference.
    relative_sd: f64,
    rhat: f64,
    ess: f64,
}

impl Errors {
    fn new(
        name: &str,
        draws: ArrayView2<'_, f64>,
        reference: ArrayView2<'_, f64>,
    ) -> std::result::Result<Self, Undefined> {
        let mean_error = mcse_mean(draws)?.hypot(mcse_mean(reference)?);
        let sd_error = mcse_sd(draws)?.hypot(mcse_sd(reference)?);
        let mean = |draws: ArrayView2<'_, f64>| draws.sum() / draws.len() as f64;
        let sd_gap = (draws.std(1.0) - reference.std(1.0)).abs();
        Ok(Self {
            name: name.to_owned(),
            mean: (mean(draws) - mean(reference)).abs() / mean_error,
            sd: sd_gap / sd_error,
            relative_sd: sd_gap / reference.std(1.0),
            rhat: rhat(draws)?,
            ess: ess_bulk(draws)?,
        })
    }

    fn passes(&self) -> bool {
        self.mean <= MOST_STANDARD_ERRORS
            && (self.relative_sd <= MOST_SD_ERROR || self.sd <= MOST_STANDARD_ERRORS)
            && self.rhat <= MOST_RHAT
    }
}

/// The errors in every quantity of the reference. It prints the worst of each kind.
pub(super) struct Comparison(Vec<Errors>);

impl Comparison {
    pub(super) fn new(trace: &Trace, reference: &Reference) -> Result<Self> {
        let errors = reference.iter().map(|(name, reference)| {
            let errors = Errors::new(name, trace.element(&element_name(name)?)?, reference.view());
            Ok(errors.map_err(|reason| format!("`{name}` cannot be compared: {reason}"))?)
        });
        errors.collect::<Result<_>>().map(Self)
    }

    pub(super) fn passes(&self) -> bool {
        self.0.iter().all(Errors::passes)
    }
}

impl fmt::Display for Comparison {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let worst = |error: fn(&Errors) -> f64| {
            self.0.iter().max_by(|one, other| error(one).total_cmp(&error(other))).ok_or(fmt::Error)
        };
        let (mean, sd) = (worst(|it| it.mean)?.mean, worst(|it| it.relative_sd)?);
        write!(f, "mean {mean:.2} MCSE  sd {:4.1}% ({:.2} MCSE)", 100.0 * sd.relative_sd, sd.sd)?;
        write!(
            f,
            "  R-hat {:.4}  ESS {:4.0}",
            worst(|it| it.rhat)?.rhat,
            worst(|it| -it.ess)?.ess
        )?;
        let mut failed = self.0.iter().filter(|errors| !errors.passes());
        failed.try_for_each(|errors| write!(f, "; `{}` fails", errors.name))
    }
}

/// Stan's `a[1,2]` is `a[0, 1]` in a trace.
pub(super) fn element_name(name: &str) -> Result<String> {
    let Some((variable, indices)) = name.split_once('[') else { return Ok(name.to_owned()) };
    let shift = |index: &str| Some(index.trim().parse::<usize>().ok()?.checked_sub(1)?.to_string());
    let indices: Option<Vec<_>> = indices.trim_end_matches(']').split(',').map(shift).collect();
    let indices = indices.ok_or(format!("`{name}` does not have indices from 1 up"))?;
    Ok(format!("{variable}[{}]", indices.join(", ")))
}

#[cfg(test)]
mod tests {
    use flujo::core::FnTarget;
    use flujo::ndarray::{Array2, array};
    use flujo::prelude::*;

    use super::*;

    fn normal_draws(seed: u64) -> Array2<f64> {
        let target = FnTarget::new(1, |x, gradient| {
            gradient[0] = -x[0];
            -0.5 * x[0] * x[0]
        });
        Nuts::default().seed(seed).sample(&target).unwrap().element("x[0]").unwrap().to_owned()
    }

    #[test]
    fn a_wrong_mean_a_wrong_sd_and_chains_apart_each_fail() {
        let (draws, reference) = (normal_draws(1), normal_draws(2));
        let errors = |draws: Array2<f64>| Errors::new("x", draws.view(), reference.view()).unwrap();
        assert!(errors(draws.clone()).passes());
        assert!(!errors(&draws + 0.25).passes());
        assert!(!errors(&draws * 1.25).passes());
        assert!(!errors(&draws + array![[0.25], [-0.25], [0.25], [-0.25]]).passes());
    }

    #[test]
    fn indices_count_from_zero() {
        let names = ["mu", "beta[10]", "a[1,2]"].map(|name| element_name(name).unwrap());
        assert_eq!(names, ["mu", "beta[9]", "a[0, 1]"]);
        assert!(element_name("a[0]").is_err());
    }
}
