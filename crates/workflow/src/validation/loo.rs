//! Leave-one-out cross-validation that repairs itself.

use flujo_core::Target;
use flujo_model_comparison::{Elpd, Repair};

use super::leaving::Leaving;
use super::refits::Positions;
use super::rows::Rows;
use crate::Fit;
use crate::error::Result;

/// Where each row has a parameter of its own, a k from here to 0.7 is mostly a higher one that was
/// underestimated, and the score is then too high by several times its stated error.
pub(super) const DOUBTFUL_K: f64 = 0.5;

/// The settings of [`Fit::loo_with`].
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Loo {
    pub(super) outcome: Option<String>,
    integrates: bool,
    most_matches: usize,
    pub(super) most_refits: usize,
}

impl Default for Loo {
    fn default() -> Self {
        Self { outcome: None, integrates: true, most_matches: 100, most_refits: 20 }
    }
}

impl Loo {
    /// Pareto smoothing alone, with no repair.
    pub fn unrepaired() -> Self {
        Self { outcome: None, integrates: false, most_matches: 0, most_refits: 0 }
    }

    /// Scores only this observed variable. The others stay in every fit.
    pub fn outcome(self, outcome: &str) -> Self {
        Self { outcome: Some(outcome.to_owned()), ..self }
    }

    /// The most rows that get moment matching, worst first; 100 by default.
    pub fn most_matches(self, most_matches: usize) -> Self {
        Self { most_matches, ..self }
    }

    /// The most rows for which the model is fitted again, worst first; 20 by default.
    pub fn most_refits(self, most_refits: usize) -> Self {
        Self { most_refits, ..self }
    }
}

impl Fit {
    /// How well each row is predicted from all the others, by Pareto-smoothed importance sampling.
    ///
    /// A row whose Pareto k may be above 0.3 has the parameters of its group integrated out. Up to
    /// 100 that stay above 0.5 get moment matching, and then up to 20 a fit of their own, by
    /// this fit's sampler. The result names any that are left in doubt. A row with a weight counts
    /// as that many rows. The likelihood is computed in blocks, and is never stored.
    ///
    /// # Errors
    ///
    /// If nothing is observed, the fit is a single point, or a row's likelihood is not finite. If
    /// the outcome is its own predictor, a weight is not whole, or a potential reads the data.
    pub fn loo(&self) -> Result<Elpd> {
        self.loo_with(Loo::default())
    }

    /// [`Fit::loo`] with other budgets, or for one of several observed variables.
    ///
    /// # Errors
    ///
    /// As [`Fit::loo`].
    pub fn loo_with(&self, settings: Loo) -> Result<Elpd> {
        self.loo_of(&self.rows(settings.outcome.as_deref())?, &settings)
    }

    pub(super) fn loo_of(&self, rows: &Rows<'_>, settings: &Loo) -> Result<Elpd> {
        let rows = &rows.leaving(Leaving::OneCopy)?;
        let mut elpd = self.psis().loo(rows)?;
        let at_a_bound = rows.at_a_bound()?;
        let hidden = [at_a_bound.clone(), rows.decisive()?].concat();
        hidden.iter().for_each(|&row| elpd.rows[row].reliable = false);
        if settings.integrates {
            let threshold = elpd.k_threshold();
            for row in &mut elpd.rows {
                row.reliable &= row.greatest_k.is_none_or(|k| k <= threshold);
            }
            rows.integrate_scores(&mut elpd, &hidden)?;
        }
        let positions = Positions::new(rows, &at_a_bound);
        let repair =
            Repair::default().moment_matching(&positions).refits(rows).threshold(DOUBTFUL_K);
        let repair = repair.most_matches(settings.most_matches).most_refits(settings.most_refits);
        repair.apply(&mut elpd)?;
        elpd.parameters = Some(self.parameter_count());
        Ok(rows.complete(elpd))
    }

    /// The coordinates of a position, and the scalars that are summed out of it.
    fn parameter_count(&self) -> usize {
        let (layout, summed_out) = (self.model().layout(), self.model().summed_out());
        let scalars = layout.variables().iter().filter(|variable| variable.size() == 1);
        layout.dimension() + scalars.filter(|one| summed_out.contains(&one.name.as_str())).count()
    }
}

impl Rows<'_> {
    /// The rows that hold up a bound. Their weights look harmless, and are wrong.
    pub(super) fn at_a_bound(&self) -> Result<Vec<usize>> {
        let rows = self.fit.model().rows_at_a_bound(self.fit.loaded())?.into_iter();
        let own = rows.filter_map(|row| row.checked_sub(self.first));
        Ok(own.filter(|&row| row < self.count()).collect())
    }
}
