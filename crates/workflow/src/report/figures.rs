//! The figures of a fit, and of the results that come from one.

use flujo_core::{Dimension, Target};
use flujo_diagnostics::PowerScaling;
use flujo_model::Observations;
use flujo_model_comparison::LooPit;
use flujo_plots::{Checks, Figure, Ticks};

use super::predictive::prior_figure;
use super::replicates::{Replicates, require_proper};
use crate::error::Result;
use crate::guards::UNRELIABLE;
use crate::outcome::find;
use crate::{Calibration, Fit, LeftOut, PredictiveCheck, Sensitivity};

/// The prior's draws hold about this many numbers at most.
const MOST_PRIOR_NUMBERS: usize = 4_000_000;

/// The check that suits the data. Counts that no rootogram can hold get an ECDF.
pub(super) fn suited(checks: &Checks<'_>) -> Result<Figure> {
    Ok(checks.plot().or_else(|_| checks.ecdf())?)
}

/// Writes the categories' labels, in place of their positions, along the axes of the outcome.
pub(super) fn labelled(outcome: &Observations, mut figure: Figure) -> Figure {
    let Some(labels) = outcome.categories().and_then(Dimension::labels) else { return figure };
    for panel in figure.panels.iter_mut().filter(|panel| panel.x.label == outcome.name) {
        panel.x.ticks = Ticks::Categories(labels.to_vec());
    }
    figure
}

impl PredictiveCheck {
    /// Every figure of these replicates, pooled or by group, labelled as prior or posterior.
    ///
    /// ```
    /// use flujo_distributions::Normal;
    /// use flujo_workflow::FitModel;
    ///
    /// let model = flujo_model::Model::build(|m| {
    ///     m.observe("y", Normal::new(m.param("mu", Normal::new(0.0, 1.0)), 1.0), [0.3, 1.2, -0.4]);
    /// })?;
    /// let figure = model.prior_check("y", 1)?.figures().by(&["a", "b", "a"]).ecdf()?;
    /// assert!(figure.panels[1].mark("prior predictive").is_some());
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn figures(&self) -> Checks<'_> {
        let checks = Checks::new(self.name(), &self.predictive());
        let checks = self.warnings().into_iter().fold(checks, Checks::note);
        if self.is_prior() { checks.prior() } else { checks }
    }

    /// The figure that suits the data. From a posterior, that is a calibration curve for 0 and 1,
    /// a rootogram for other counts, and otherwise densities. From a prior it is ECDFs, which stay
    /// readable however wide the prior is, or for 0 and 1 the share of ones.
    ///
    /// # Errors
    ///
    /// If the figure's statistic does not exist.
    pub fn plot(&self) -> Result<Figure> {
        let figure = match self.is_prior() {
            true => {
                let figure = prior_figure(self.name(), self.kind(), &self.predictive(), &[])?;
                self.warnings().into_iter().fold(figure, Figure::note)
            }
            false => suited(&self.figures())?,
        };
        Ok(labelled(self.outcome(), figure))
    }
}

impl LeftOut<LooPit> {
    /// The values against the band that uniform ones keep to, with any warning beneath.
    ///
    /// # Errors
    ///
    /// If there are too few values.
    pub fn plot(&self) -> Result<Figure> {
        let figure = flujo_plots::pit(&format!("LOO-PIT of {}", self.outcome), &self.values())?;
        let notes = self.warnings.iter().map(|warning| format!("UNRELIABLE: {warning}"));
        Ok(notes.fold(figure, Figure::note))
    }
}

impl Sensitivity {
    /// Both sensitivities of each element, against the threshold, with any warning beneath.
    ///
    /// # Errors
    ///
    /// If there are no rows.
    pub fn plot(&self) -> Result<Figure> {
        let rows = self.rows.iter().map(|row| (row.name.as_str(), row.prior, row.likelihood));
        let figure = flujo_plots::sensitivity(&Vec::from_iter(rows), PowerScaling::THRESHOLD)?;
        Ok(self.warnings.iter().fold(figure, Figure::note))
    }
}

impl Calibration {
    /// The ranks of the twelve worst quantities, each against the band that uniform ones keep to.
    ///
    /// # Errors
    ///
    /// If there are no quantities.
    pub fn plot(&self) -> Result<Figure> {
        let worst = self.worst();
        let pairs =
            worst.iter().flat_map(|ranks| ranks.shares.iter().map(|&share| (&ranks.name, share)));
        let (names, shares): (Vec<_>, Vec<_>) = pairs.unzip();
        let figure = flujo_plots::pit_by("fractional rank of the truth", &shares, &names)?;
        Ok(match self.quantities.len() - worst.len() {
            0 => figure,
            more => figure.note(format!("Quantities with higher p-values, not shown: {more}.")),
        })
    }
}

impl Fit {
    /// The prior and the posterior of these variables or elements, or of all if none is named.
    ///
    /// # Errors
    ///
    /// If a name is unknown, the fit is a single point, or the prior cannot be drawn from.
    pub fn plot_prior_posterior(&self, names: &[&str]) -> Result<Figure> {
        require_proper(self.model())?;
        let size = self.model().layout().value_count().max(1);
        let prior = self.model().simulation().without_outcomes().seed(self.seed().0);
        let prior = prior.draws((MOST_PRIOR_NUMBERS / size).clamp(100, 4000)).run()?;
        Ok(self.with_doubt(flujo_plots::prior_posterior(&prior, self.trace(), names)?))
    }

    /// The posterior predictive check that suits an observed variable, as
    /// [`PredictiveCheck::plot`] draws it. Of more than 20,000 values it takes a sample, and says so.
    ///
    /// # Errors
    ///
    /// As [`Fit::predictive_check`].
    pub fn plot_predictive(&self, outcome: &str) -> Result<Figure> {
        let replicates = Replicates::posterior(self, &find(self.model(), outcome)?)?;
        let figure = suited(&Checks::new(outcome, &replicates.predictive()?))?;
        let figure = labelled(&replicates.sample.outcome, figure);
        Ok(self.with_doubt(replicates.sample.notes().fold(figure, Figure::note)))
    }

    /// A figure travels without the diagnosis, so it bears the warning itself.
    pub(super) fn with_doubt(&self, figure: Figure) -> Figure {
        match self.is_reliable() {
            true => figure,
            false => figure.note(UNRELIABLE),
        }
    }
}
