//! Prior and posterior predictive checks: observed values beside replicates of them.

use std::fmt;

use flujo_diagnostics::support::{groups, printable};
use flujo_diagnostics::{
    Fitted, PValue, Predictive, Statistic, StatisticCheck, Undefined, Uniformity,
};
use flujo_model::{Observations, OutcomeKind};
use ndarray::{Array2, ArrayView2, Axis};

use super::replication::Source;
use crate::error::{Result, WorkflowError, refuse};
use crate::outcome::{compared, labels};
use crate::recording::{INTERVALS, as_recorded};

/// An observed variable with replicates of it, from the [prior](crate::FitModel::prior_check) or a
/// [posterior](crate::Fit::predictive_check). It prints as the p-values of a few statistics.
#[derive(Clone, Debug)]
pub struct PredictiveCheck {
    source: Source,
    /// Which of the outcome's values these are.
    kept: Vec<usize>,
    observed: Vec<f64>,
    replicates: Array2<f64>,
    /// What was done about replicates that overflowed.
    overflow: Option<String>,
}

impl PredictiveCheck {
    pub(super) fn new(source: Source) -> Result<Self> {
        let kept = compared(&source.outcome)?;
        let draws = source.draws(&source.simulation(), &kept)?;
        let (replicates, overflow) = as_recorded(draws, &source.outcome, &kept, source.seed)?;
        let observed = kept.iter().map(|&value| source.outcome.values[value]).collect();
        let check = Self { source, kept, observed, replicates, overflow };
        check.defined(Predictive::new(check.observed(), check.replicates()))?;
        Ok(check)
    }

    pub(crate) fn outcome(&self) -> &Observations {
        &self.source.outcome
    }

    /// The variable's name.
    pub fn name(&self) -> &str {
        &self.source.outcome.name
    }

    /// What values it can take.
    pub fn kind(&self) -> OutcomeKind {
        self.source.outcome.kind
    }

    /// Whether the replicates come from the prior.
    pub fn is_prior(&self) -> bool {
        self.source.posterior.is_none()
    }

    /// What must be said with any result of the check: that the fit is unreliable, that
    /// replicates overflowed, or that values stand for intervals. Its text and its figures say so.
    pub fn warnings(&self) -> Vec<String> {
        let doubt = self.source.doubt.iter().map(|doubt| format!("UNRELIABLE: {doubt}"));
        let intervals = self.outcome().has_intervals.then(|| INTERVALS.to_owned());
        doubt.chain(self.overflow.clone()).chain(intervals).collect()
    }

    /// The observed values.
    pub fn observed(&self) -> &[f64] {
        &self.observed
    }

    /// The replicates, as draw × value.
    pub fn replicates(&self) -> ArrayView2<'_, f64> {
        self.replicates.view()
    }

    /// The two together, for rootograms, calibration curves and other kinds of residual.
    pub fn predictive(&self) -> Predictive<'_> {
        Predictive::new(self.observed(), self.replicates()).expect("`new` has tried it")
    }

    /// Each value's label in a factor, or any other column of the model's data.
    ///
    /// # Errors
    ///
    /// If the model has no such column with an entry for each row.
    pub fn labels(&self, column: &str) -> Result<Vec<String>> {
        let labels = labels(&self.source.model, &self.source.outcome, column)?;
        let width = self.outcome().values.len() / self.outcome().rows();
        Ok(self.kept.iter().map(|value| labels[value / width].clone()).collect())
    }

    /// One check for each label of a column, in order of first appearance.
    ///
    /// # Errors
    ///
    /// As [`PredictiveCheck::labels`].
    pub fn by(&self, column: &str) -> Result<Vec<(String, Self)>> {
        let part = |members: &[usize]| Self {
            source: self.source.clone(),
            overflow: self.overflow.clone(),
            kept: members.iter().map(|&member| self.kept[member]).collect(),
            observed: members.iter().map(|&member| self.observed[member]).collect(),
            replicates: self.replicates.select(Axis(1), members),
        };
        let groups = groups(&self.labels(column)?).into_iter();
        Ok(groups.map(|(label, members)| (label, part(&members))).collect())
    }

    /// A statistic of the data among those of the replicates, with its p-value and any ties.
    ///
    /// # Errors
    ///
    /// If the data have no such statistic, or are interval-censored.
    pub fn statistic(&self, statistic: Statistic) -> Result<StatisticCheck> {
        self.require_values()?;
        self.defined(self.predictive().statistic(statistic))
    }

    /// [`PredictiveCheck::statistic`] for a statistic of your own.
    ///
    /// # Errors
    ///
    /// If it is not finite for the data, or they are interval-censored.
    pub fn statistic_with(
        &self,
        name: &str,
        of: impl Fn(&[f64]) -> f64 + Sync,
    ) -> Result<StatisticCheck> {
        self.require_values()?;
        self.defined(self.predictive().statistic_with(name, of))
    }

    /// Where each value lies among its replicates.
    pub fn p_values(&self) -> Vec<PValue> {
        self.predictive().p_values()
    }

    /// The share of its replicates below each value, randomised over ties. The fit has seen the
    /// values, which draws these towards ½; [LOO-PIT](crate::Fit::loo_pit) is free of that.
    pub fn pit(&self) -> Vec<f64> {
        self.predictive().pit(self.source.seed.0)
    }

    /// The test of whether the [PIT](PredictiveCheck::pit) is uniform.
    ///
    /// # Errors
    ///
    /// If there are too few values.
    pub fn uniformity(&self) -> Result<Uniformity> {
        self.defined(Uniformity::of(&self.pit()))
    }

    /// Each value less the mean of its replicates.
    pub fn residuals(&self) -> Vec<f64> {
        self.predictive().residuals()
    }

    /// Bayesian R², in each draw.
    ///
    /// # Errors
    ///
    /// If the outcome has no expected value, is censored by flags or intervals, or there are too
    /// few values.
    pub fn r_squared(&self) -> Result<Vec<f64>> {
        self.require_values()?;
        if self.outcome().lacks_limits.contains(&true) {
            let problem = format!("`{}` has no R², as some rows' limits are unknown", self.name());
            return refuse(problem, "compare models by `loo`");
        }
        let means = self.source.draws(&self.source.simulation().expected(), &self.kept)?;
        self.defined(Fitted::new(self.observed(), &means).and_then(|fitted| fitted.r_squared()))
    }

    fn require_values(&self) -> Result<()> {
        if self.outcome().has_intervals {
            let problem = format!("`{}` has intervals, which have no statistics", self.name());
            return refuse(problem, "use `pit`, `uniformity` or `loo_pit`");
        }
        Ok(())
    }

    fn defined<T>(&self, value: Result<T, Undefined>) -> Result<T> {
        value.map_err(|reason| WorkflowError::Check { outcome: self.name().to_owned(), reason })
    }
}

impl fmt::Display for PredictiveCheck {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        use Statistic::{Max, Mean, Median, Min, Sd, Skewness, Zeros};

        let ((draws, values), name) = (self.replicates.dim(), self.name());
        let origin = if self.is_prior() { "Prior" } else { "Posterior" };
        write!(f, "{origin} predictive check of `{name}`: {values} values, {draws} replicates")?;
        let levels = self.outcome().categories();
        for (at, label) in
            levels.and_then(|levels| levels.labels()).into_iter().flatten().enumerate()
        {
            let share = |all: &[f64]| {
                all.iter().filter(|&&y| y == at as f64).count() as f64 / all.len() as f64
            };
            let check = self.statistic_with(&format!("share of `{}`", printable(label)), share);
            check.iter().try_for_each(|check| write!(f, "\n{check}"))?;
        }
        let statistics = match self.kind() {
            _ if levels.is_some() => &[],
            OutcomeKind::Binary => &[Mean][..],
            OutcomeKind::Count => &[Mean, Sd, Zeros, Max],
            _ => &[Mean, Median, Sd, Skewness, Min, Max],
        };
        let mut checks = statistics.iter().filter_map(|&one| self.statistic(one).ok());
        checks.try_for_each(|check| write!(f, "\n{check}"))?;
        if self.source.outcome.is_own_predictor {
            write!(f, "\nEach row is replicated from the observed rows that it depends on.")?;
        }
        self.warnings().iter().try_for_each(|warning| write!(f, "\n{warning}"))
    }
}
