//! Prior and posterior predictive checks: observed values beside replicates of them.

use std::fmt;

use flujo_core::{Seed, Trace};
use flujo_diagnostics::{
    Fitted, PValue, Predictive, Statistic, StatisticCheck, Undefined, Uniformity, groups, printable,
};
use flujo_model::{Model, Observations, OutcomeKind, Simulation};
use ndarray::{Array2, ArrayView2, Axis};

use super::rows::{labels, position, simulate};
use super::{Result, ValidationError, refuse};
use crate::Fit;

/// Draws are thinned until the replicates hold about this many numbers,
const MOST_VALUES: usize = 25_000_000;

/// but never to fewer than this.
const FEWEST_DRAWS: usize = 100;

/// Replicates are held within this size, so that their moments exist and keep their order.
const GREATEST: f64 = 1e100;

const PRIOR_DRAWS: usize = 1000;

/// An observed variable with replicates of it, from [`Fit::predictive_check`] or
/// [`CheckPrior::prior_check`]. It prints as the p-values of a few statistics.
#[derive(Clone, Debug)]
pub struct PredictiveCheck {
    source: Source,
    /// Which of the outcome's values these are.
    kept: Vec<usize>,
    observed: Vec<f64>,
    replicates: Array2<f64>,
}

#[derive(Clone, Debug)]
struct Source {
    model: Model,
    posterior: Option<Trace>,
    seed: Seed,
    outcome: std::sync::Arc<Observations>,
    doubt: Option<String>,
    /// What was done about replicates that overflowed.
    overflow: Option<String>,
}

/// Gives a [`Model`] its prior predictive check.
pub trait CheckPrior {
    /// An observed variable beside 1000 replicates from the prior.
    ///
    /// # Errors
    ///
    /// As [`Fit::predictive_check`], or if the prior cannot be drawn from.
    fn prior_check(&self, outcome: &str, seed: u64) -> Result<PredictiveCheck>;
}

impl CheckPrior for Model {
    fn prior_check(&self, outcome: &str, seed: u64) -> Result<PredictiveCheck> {
        let outcome = observations(self, outcome)?.into();
        Source {
            model: self.clone(),
            posterior: None,
            seed: Seed(seed),
            outcome,
            doubt: None,
            overflow: None,
        }
        .run()
    }
}

impl Fit {
    /// An observed variable beside one replicate for each posterior draw. Missing rows are left out.
    /// For long data the draws are thinned, to 25 million numbers or 100 replicates.
    ///
    /// # Errors
    ///
    /// If no observed variable has the name, it has unequal weights, or it cannot be simulated.
    pub fn predictive_check(&self, outcome: &str) -> Result<PredictiveCheck> {
        self.require_one_process()?;
        let (model, outcome) = (self.model().clone(), observations(self.model(), outcome)?);
        self.require_posterior()?;
        let posterior = match self.draw_count().div_ceil(most_draws(&outcome)) {
            1 => self.loaded().clone(),
            step => self.loaded().thin(step),
        };
        let (posterior, outcome) = (Some(posterior), outcome.into());
        Source { model, posterior, seed: self.seed(), outcome, doubt: self.doubt(), overflow: None }
            .run()
    }
}

fn observations(model: &Model, name: &str) -> Result<Observations> {
    let mut outcomes = model.outcomes()?;
    Ok(outcomes.swap_remove(position(&outcomes, name)?))
}

fn most_draws(outcome: &Observations) -> usize {
    (MOST_VALUES / outcome.values.len().max(1)).max(FEWEST_DRAWS)
}

/// The values of an outcome that a check compares: those of the rows whose weight is not 0.
pub(crate) fn compared(outcome: &Observations) -> Result<Vec<usize>> {
    if outcome.has_copies() {
        let name = &outcome.name;
        let problem = format!("`{name}` has weights, but a replicate has one value for each row");
        return refuse(problem, "repeat the rows instead");
    }
    let (weights, count) = (outcome.weights.as_deref().unwrap_or_default(), outcome.values.len());
    let width = count / outcome.rows().max(1);
    Ok((0..count).filter(|value| weights.get(value / width) != Some(&0.0)).collect())
}

/// Replicates that have statistics, however wide the prior, and what had to be done to them.
pub(crate) fn within_range(mut replicates: Array2<f64>) -> (Array2<f64>, Option<String>) {
    let is_beyond = |value: &f64| value.is_nan() || value.abs() > GREATEST;
    let count = replicates.outer_iter().filter(|draw| draw.iter().any(is_beyond)).count();
    if count == 0 {
        return (replicates, None);
    }
    let total = replicates.nrows();
    replicates.mapv_inplace(|value| value.clamp(-GREATEST, GREATEST));
    let defined = Vec::from_iter((0..total).filter(|&draw| !replicates.row(draw).sum().is_nan()));
    let mut note = format!(
        "{count} of {total} replicates overflow, and are held at {GREATEST:e}: the priors are far too wide."
    );
    if defined.len() < total {
        note += &format!(" {} that are NaN are left out.", total - defined.len());
    }
    (replicates.select(Axis(0), &defined), Some(note))
}

impl Source {
    fn simulation(&self) -> Simulation<'_> {
        let simulation = self.model.simulation().seed(self.seed.0);
        match &self.posterior {
            Some(trace) => simulation.posterior(trace),
            None => simulation.draws(PRIOR_DRAWS.min(most_draws(&self.outcome))),
        }
    }

    fn run(self) -> Result<PredictiveCheck> {
        let kept = compared(&self.outcome)?;
        let (replicates, overflow) = within_range(self.draws(&self.simulation(), &kept)?);
        let observed = kept.iter().map(|&value| self.outcome.values[value]).collect();
        let check =
            PredictiveCheck { observed, replicates, kept, source: Self { overflow, ..self } };
        check.predictive().map(drop)?;
        Ok(check)
    }

    fn draws(&self, simulation: &Simulation<'_>, kept: &[usize]) -> Result<Array2<f64>> {
        let elements: Vec<_> = kept.iter().map(|&value| self.outcome.elements[value]).collect();
        simulate(simulation, &self.outcome, &elements)
    }

    /// The number of values in a row.
    fn width(&self) -> usize {
        self.outcome.values.len() / self.outcome.rows()
    }

    fn undefined(&self, reason: Undefined) -> ValidationError {
        ValidationError::Undefined { outcome: self.outcome.name.clone(), reason }
    }
}

impl PredictiveCheck {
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

    /// What must be said with any result of the check: that the fit is unreliable, or that
    /// replicates overflowed. Its text and its figures say so.
    pub fn warnings(&self) -> Vec<String> {
        let doubt = self.source.doubt.iter().map(|doubt| format!("UNRELIABLE: {doubt}"));
        doubt.chain(self.source.overflow.clone()).collect()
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
    ///
    /// # Errors
    ///
    /// Never for a check that exists, since one with no values is refused.
    pub fn predictive(&self) -> Result<Predictive<'_>> {
        self.defined(Predictive::new(self.observed(), self.replicates()))
    }

    /// Each value's label in a factor, or any other column of the model's data.
    ///
    /// # Errors
    ///
    /// If the model has no such column with an entry for each row.
    pub fn labels(&self, column: &str) -> Result<Vec<String>> {
        let labels = labels(&self.source.model, &self.source.outcome, column)?;
        Ok(self.kept.iter().map(|value| labels[value / self.source.width()].clone()).collect())
    }

    /// One check for each label of a column, in order of first appearance.
    ///
    /// # Errors
    ///
    /// As [`PredictiveCheck::labels`].
    pub fn by(&self, column: &str) -> Result<Vec<(String, Self)>> {
        let part = |members: &[usize]| Self {
            source: self.source.clone(),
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
    /// If the data have no such statistic.
    pub fn statistic(&self, statistic: Statistic) -> Result<StatisticCheck> {
        self.defined(self.predictive()?.check(statistic))
    }

    /// [`PredictiveCheck::statistic`] for a statistic of your own.
    ///
    /// # Errors
    ///
    /// If it is not finite for the data.
    pub fn statistic_with(
        &self,
        name: &str,
        of: impl Fn(&[f64]) -> f64 + Sync,
    ) -> Result<StatisticCheck> {
        self.defined(self.predictive()?.check_with(name, of))
    }

    /// Where each value lies among its replicates.
    pub fn p_values(&self) -> Vec<PValue> {
        self.predictive().map(|both| both.p_values()).unwrap_or_default()
    }

    /// The share of its replicates below each value, randomised over ties. The fit has seen the
    /// values, which draws these towards ½; [`Fit::loo_pit`] is free of that.
    pub fn pit(&self) -> Vec<f64> {
        self.predictive().map(|both| both.pit(self.source.seed)).unwrap_or_default()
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
        self.predictive().map(|both| both.residuals()).unwrap_or_default()
    }

    /// Bayesian R², in each draw.
    ///
    /// # Errors
    ///
    /// If the outcome has no expected value, or there are too few values.
    pub fn r_squared(&self) -> Result<Vec<f64>> {
        let means = self.source.draws(&self.source.simulation().expected(), &self.kept)?;
        self.defined(Fitted::new(self.observed(), &means).and_then(|fitted| fitted.r_squared()))
    }

    fn defined<T>(&self, value: std::result::Result<T, Undefined>) -> Result<T> {
        value.map_err(|reason| self.source.undefined(reason))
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
