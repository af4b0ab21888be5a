//! The groups of draws that are computed only to be saved.

use std::error::Error;

use flujo_core::{Data, Dimension, Role, Target, Trace, Variable, available_memory};
use flujo_io::{Archive, Extra};

use crate::Fit;
use crate::outcome::draws_alone;

const PRIOR_DRAWS: usize = 1000;

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Adds a group to the archive of a fit. One that is too large is refused before any is computed.
pub(super) fn add(fit: &Fit, extra: Extra, archive: &mut Archive) -> Result<()> {
    let sizes = archive.observed_data.iter().filter_map(|(_, column)| column.numbers());
    let elements = sizes.map(|values| values.len()).sum::<usize>() as f64;
    let numbers = match extra {
        Extra::Prior => PRIOR_DRAWS as f64 * fit.model().layout().value_count() as f64,
        Extra::PriorPredictive => PRIOR_DRAWS as f64 * elements,
        _ => fit.draw_count() as f64 * elements,
    };
    // Half of the memory is left to the work, and to other programs.
    let (needed, spare) = (8e-9 * numbers, 0.5e-9 * available_memory());
    if needed > spare {
        let reason = format!(
            "it would take {needed:.1} GB, and {spare:.1} GB can be spared; thin the draws, or leave \
             it out, since flujo computes it in blocks when it is needed"
        );
        return Err(reason.into());
    }
    let prior = fit.model().simulation().draws(PRIOR_DRAWS).seed(fit.seed().0);
    let draws = match extra {
        Extra::Prior => prior.without_outcomes().run()?,
        Extra::PriorPredictive => draws_alone(&prior.run()?)?,
        Extra::PosteriorPredictive => draws_alone(&fit.posterior_predictive()?)?,
        Extra::LogLikelihood => log_likelihood(fit, &archive.observed_data)?,
        _ => return Err("a fit cannot compute it".into()),
    };
    archive.extras.insert(extra, draws);
    Ok(())
}

/// A variable for each outcome. It has the outcome's shape, unless that has gaps or is multivariate.
fn log_likelihood(fit: &Fit, observed: &Data) -> Result<Trace> {
    let (pointwise, mut first) = (fit.log_likelihood()?, 0);
    let mut trace = Trace::new(fit.trace().chains(), fit.trace().draws());
    for outcome in fit.model().outcomes()? {
        let (name, rows) = (&outcome.name, outcome.rows());
        let values = observed.get(name).and_then(|column| column.numbers());
        let values = values.ok_or_else(|| format!("`{name}` is not data alone"))?;
        let width = (outcome.elements.len() / rows.max(1)).max(1);
        let axes = if rows == values.len() {
            values.shape().iter().copied().map(Dimension::unnamed).collect()
        } else if outcome.elements.len() == values.len() {
            vec![Dimension::unnamed(rows)]
        } else {
            let present = outcome.elements.iter().step_by(width).map(|element| element / width);
            vec![Dimension::labelled(&format!("{name}_row"), present)]
        };
        let variable = Variable::new(name, Role::Derived, axes);
        trace.insert(variable, pointwise.block(first..first + rows)?)?;
        first += rows;
    }
    Ok(trace)
}
