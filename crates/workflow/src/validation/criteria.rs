//! WAIC, DIC, AIC and BIC.

use std::fmt;

use flujo_core::Target;
use flujo_model_comparison::{self as comparison, Dic, Elpd};
use flujo_samplers::{Ending, MaximumLikelihood};

use super::leaving::Leaving;
use crate::Fit;
use crate::error::{Result, refuse};

/// AIC and BIC, from [`Fit::information_criteria`]. Lower is better.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct InformationCriteria {
    /// −2 ln L + 2k.
    pub aic: f64,
    /// −2 ln L + k ln n.
    pub bic: f64,
    /// ln L, the greatest log likelihood.
    pub log_likelihood: f64,
    /// k, the number of free parameters.
    pub parameters: usize,
    /// n, the number of rows, each counted as often as its weight says.
    pub rows: usize,
    /// Reasons to doubt the maximum, or the count.
    pub warnings: Vec<String>,
}

impl fmt::Display for InformationCriteria {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { aic, bic, log_likelihood, parameters, rows, warnings } = self;
        write!(
            f,
            "AIC {aic:.2}, BIC {bic:.2} (log likelihood {log_likelihood:.2}, k = {parameters}, n = {rows})"
        )?;
        warnings.iter().try_for_each(|warning| write!(f, "\nUNRELIABLE: {warning}"))
    }
}

impl Fit {
    /// The widely applicable information criterion, as an elpd. [`Fit::loo`] estimates the same
    /// thing, and can tell when it fails.
    ///
    /// # Errors
    ///
    /// As [`Fit::loo`].
    pub fn waic(&self) -> Result<Elpd> {
        let rows = self.rows(None)?.leaving(Leaving::OneCopy)?;
        Ok(rows.complete(comparison::waic(&rows)?))
    }

    /// The log pointwise predictive density of the rows that were fitted. It flatters the model,
    /// so it is no elpd.
    ///
    /// # Errors
    ///
    /// As [`Fit::loo`].
    pub fn lppd(&self) -> Result<f64> {
        let rows = self.rows(None)?.by_copies();
        rows.require_no_hidden_likelihood()?;
        let copies = rows.copies.iter().flatten().chain(std::iter::repeat(&1.0));
        Ok(comparison::lppd(&rows)?.iter().zip(copies).map(|(lppd, copies)| lppd * copies).sum())
    }

    /// The deviance information criterion. What is plugged in is the posterior mean of each row's
    /// own parameters, such as its rate.
    ///
    /// # Errors
    ///
    /// As [`Fit::loo`], or if a process or a mixture's labels are integrated out of the likelihood.
    pub fn dic(&self) -> Result<Dic> {
        let rows = self.rows(None)?;
        rows.require_no_hidden_likelihood()?;
        Ok(comparison::dic(&rows, self.model().log_likelihood_at_mean(self.loaded())?)?)
    }

    /// AIC and BIC, at the maximum of the likelihood, which is searched for. Priors only set bounds.
    ///
    /// # Errors
    ///
    /// If the likelihood has no single maximum, or the model is hierarchical or has as many
    /// parameters as rows.
    pub fn information_criteria(&self) -> Result<InformationCriteria> {
        self.require_all_rows()?;
        self.require_one_process()?;
        let (model, remedy) = (self.model(), "compare such models by `loo`");
        let outcomes = model.outcomes()?;
        let counts = outcomes.iter().map(|outcome| {
            outcome.weights.as_ref().map_or(outcome.rows() as f64, |weights| weights.iter().sum())
        });
        let (rows, dimension) = (counts.sum::<f64>().round() as usize, model.layout().dimension());
        if dimension >= rows {
            return refuse(format!("{dimension} parameters are too many for {rows} rows"), remedy);
        }
        if let Some(predictor) = model.modelled_predictors()?.first() {
            let name = &predictor.name;
            let problem =
                format!("`{name}` has a distribution, which the maximum would count as likelihood");
            return refuse(problem, remedy);
        }
        if let Some(name) = model.partially_pooled() {
            let problem = format!(
                "other parameters set the location or the spread of `{name}`, which a maximum of \
                 the likelihood ignores"
            );
            return refuse(problem, remedy);
        }
        let mode = MaximumLikelihood::default().seed(self.seed().0).find(model)?;
        if matches!(mode.ending, Ending::Ridge { .. }) {
            return refuse(
                format!("the parameters cannot be counted, since {}", mode.ending),
                remedy,
            );
        }
        let Some(log_likelihood) = mode.log_likelihood.filter(|_| mode.ending.is_bounded()) else {
            return refuse(format!("the likelihood has no known maximum: {}", mode.ending), remedy);
        };
        Ok(InformationCriteria {
            aic: comparison::aic(log_likelihood, mode.parameters)?,
            bic: comparison::bic(log_likelihood, mode.parameters, rows)?,
            log_likelihood,
            parameters: mode.parameters,
            rows,
            warnings: mode.trace.run.warnings.iter().map(ToString::to_string).collect(),
        })
    }
}
