//! Predictions, contrasts and slopes on the outcome's scale.

mod answer;
mod averages;
mod population;
mod study;
mod values;

use flujo_core::{Column, Data, Dimension, Trace};
use ndarray::{Axis, Zip};

use crate::error::{Result, refuse};
use crate::{Fit, columns};
pub use answer::Effect;
#[cfg(feature = "plots")]
pub(crate) use averages::Predictor;
use averages::{Quantity, Scenario};
use values::grid;
#[cfg(feature = "plots")]
pub(crate) use values::spaced;

/// A covariate with more distinct values than this is shown on a grid of so many.
const GRID_POINTS: usize = 12;

impl Fit {
    /// Starts a question about the expected outcome: how it depends on a covariate, or its average
    /// over a population.
    ///
    /// ```
    /// # use flujo_distributions::{Bernoulli, Normal};
    /// # use flujo_workflow::FitModel;
    /// let model = flujo_model::Model::build(|m| {
    ///     let (dose, arm) = (m.data("dose", [1, 2, 3, 4].repeat(2)), m.factor("arm", [0, 0, 0, 0, 1, 1, 1, 1]));
    ///     let level = m.param_over("level", &arm, Normal::new(0.0, 2.0));
    ///     let logit = level.take(&arm) + m.param("b", Normal::new(0.0, 1.0)) * dose;
    ///     m.observe("cured", Bernoulli::from_logit(logit), [0, 0, 0, 1, 0, 1, 1, 1]);
    /// })?;
    /// let fit = model.fit(flujo_samplers::Nuts::default().seed(1))?;
    ///
    /// println!("{}", fit.effects().by("arm").at([1.0, 4.0]).predictions("dose")?);
    /// let gain = fit.effects().contrasts("arm")?.summary();
    /// assert!(gain.row("cured[arm: 1 − 0]")?.mean? > 0.0);
    /// # Ok::<(), Box<dyn std::error::Error>>(())
    /// ```
    pub fn effects(&self) -> Effects<'_> {
        Effects {
            fit: self,
            outcome: None,
            by: None,
            at: None,
            held: Data::new(),
            population: None,
            is_typical: false,
            is_summed: false,
            allows_new_groups: false,
            quantity: None,
        }
    }
}

/// A question about the expected outcome, from [`Fit::effects`].
///
/// In each draw, the covariate is set to one value in every training row, and the rows' expected
/// outcomes are averaged. Censoring is left out. An outcome with more than two labels gives the
/// probability of each.
#[derive(Clone, Debug)]
#[must_use]
pub struct Effects<'f> {
    fit: &'f Fit,
    outcome: Option<String>,
    by: Option<String>,
    at: Option<Column>,
    held: Data,
    population: Option<(Data, Column)>,
    is_typical: bool,
    is_summed: bool,
    allows_new_groups: bool,
    quantity: Option<Quantity>,
}

impl Effects<'_> {
    /// The observed variable, if the model has several.
    pub fn outcome(self, outcome: &str) -> Self {
        Self { outcome: Some(outcome.to_owned()), ..self }
    }

    /// Averages apart over the rows that have each value of this column.
    pub fn by(self, column: &str) -> Self {
        Self { by: Some(column.to_owned()), ..self }
    }

    /// The values of the covariate.
    pub fn at(self, values: impl Into<Column>) -> Self {
        Self { at: Some(values.into()), ..self }
    }

    /// Sets other predictors to one value each, in every row.
    pub fn holding(self, held: Data) -> Self {
        Self { held, ..self }
    }

    /// Holds the remaining predictors at their medians or commonest labels, and averages nothing.
    pub fn typical(self) -> Self {
        Self { is_typical: true, ..self }
    }

    /// Averages over these rows, such as the cells of a census, in place of the training rows.
    /// There is one weight for each row, or one for all.
    pub fn over(self, rows: Data, weights: impl Into<Column>) -> Self {
        Self { population: Some((rows, weights.into())), ..self }
    }

    /// Sums over the rows, and does not divide by their weight.
    pub fn summed(self) -> Self {
        Self { is_summed: true, ..self }
    }

    /// Gives new observations in place of their means, as a forecast needs. They are drawn jointly
    /// for all rows and values, and every row must have the weight 1.
    pub fn drawn(self) -> Self {
        Self { quantity: Some(Quantity::Draw), ..self }
    }

    /// Gives labels that the fit has not seen fresh effects in each draw.
    pub fn new_groups(self) -> Self {
        Self { allows_new_groups: true, ..self }
    }

    /// Gives the probability of each of the outcome's values, in place of its mean.
    pub fn probabilities(self) -> Self {
        Self { quantity: Some(Quantity::Probabilities), ..self }
    }

    /// Gives the probability that the outcome exceeds each of these values, in place of its mean.
    pub fn survival(self, values: &[f64]) -> Self {
        Self { quantity: Some(Quantity::Survival(values.to_vec())), ..self }
    }

    /// The expected outcome, with every row's predictors as they are.
    ///
    /// # Errors
    ///
    /// If a name is unknown, a value does not suit its column, or the rows cannot each be
    /// predicted from their own predictors.
    pub fn average(&self) -> Result<Effect> {
        if self.at.is_some() {
            return refuse("an average has no covariate to set with `at`", "use `predictions`");
        }
        let study = self.study(None, false)?;
        let averages = study.averages(&[Scenario::unchanged()])?;
        study.effect("The", "", None, averages)
    }

    /// The expected outcome at each level of a factor, or over the range of a numeric covariate.
    ///
    /// # Errors
    ///
    /// As [`Effects::average`].
    pub fn predictions(&self, covariate: &str) -> Result<Effect> {
        let study = self.study(Some(covariate), false)?;
        let at = self.values(covariate, |numbers| grid(numbers, GRID_POINTS))?;
        let averages = study.averages(&study.at_each(&at))?;
        let labels = columns::labels(&at).into_iter().map(|label| format!("{covariate} = {label}"));
        study.effect("The", "", Some((covariate, labels.collect())), averages)
    }

    /// The expected outcome at each later value of the covariate, less that at the first. Without
    /// [`at`](Effects::at), those are a factor's levels, or a number's lower and upper quartile.
    ///
    /// # Errors
    ///
    /// As [`Effects::average`], or if there is only one value.
    pub fn contrasts(&self, covariate: &str) -> Result<Effect> {
        self.compared(covariate, "Differences of the", '−', |later, first| later - first)
    }

    /// [`Effects::contrasts`] as ratios, such as a relative risk.
    ///
    /// # Errors
    ///
    /// As [`Effects::contrasts`], or if an expected outcome is not positive.
    pub fn ratios(&self, covariate: &str) -> Result<Effect> {
        let ratio = |later: f64, first: f64| match later >= 0.0 && first > 0.0 {
            true => later / first,
            false => f64::NAN,
        };
        self.compared(covariate, "Ratios of the", '/', ratio)
    }

    /// The derivative of the expected outcome in a numeric covariate: at each row's own value,
    /// which gives the average marginal effect, or [`at`](Effects::at) given values.
    ///
    /// # Errors
    ///
    /// As [`Effects::average`], or if the covariate is a factor, or the expected outcome jumps at
    /// one of the values.
    pub fn slopes(&self, covariate: &str) -> Result<Effect> {
        if self.quantity == Some(Quantity::Draw) {
            return refuse("new observations have no slope", "leave out `drawn`");
        }
        let study = self.study(Some(covariate), self.at.is_none())?;
        let Column::Numbers(training) = self.fit.model().column(covariate)? else {
            return refuse(
                format!("`{covariate}` is a factor, which has no slope"),
                "use `contrasts`",
            );
        };
        let step = values::Step::new(&training, study.predictor.is_random);
        let (points, labels) = match &self.at {
            Some(_) => {
                let at = self.values(covariate, |numbers| numbers)?;
                let label = |label| format!("{covariate} = {label}");
                (study.at_each(&at), columns::labels(&at).into_iter().map(label).collect())
            }
            None => {
                (vec![Scenario::at(0, study.population.column(covariate))], vec![covariate.into()])
            }
        };
        let quotients = |trace: &Trace, step: &values::Step| {
            let sides = points.iter().map(|point| point.differenced(covariate, step));
            let sides: Vec<_> = sides.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
            study.predictor.averages(trace, &study.population, Some(covariate), &sides)
        };
        let slopes = quotients(self.fit.loaded(), &step)?;
        let few = study.predictor.few_draws();
        let probe = |factor| quotients(&few, &step.times(factor));
        if !study.predictor.is_random
            && let [Ok(short), Ok(middle), Ok(long)] = [1.0, 3.0, 9.0].map(probe)
            && Zip::from(short.lanes(Axis(0)))
                .and(middle.lanes(Axis(0)))
                .and(long.lanes(Axis(0)))
                .any(|a, b, c| values::is_unbounded([a.view(), b.view(), c.view()]))
        {
            let problem = format!(
                "the expected `{}` jumps, or has no finite slope, at a value of `{covariate}`",
                study.outcome.name
            );
            return refuse(problem, "use `contrasts`, or give other values with `at`");
        }
        let change = format!(", for each unit of `{covariate}`");
        study.effect("Slopes of the", &change, Some((covariate, labels)), slopes)
    }

    fn compared(
        &self,
        covariate: &str,
        opening: &str,
        sign: char,
        compare: impl Fn(f64, f64) -> f64,
    ) -> Result<Effect> {
        let study = self.study(Some(covariate), false)?;
        let at = self.values(covariate, values::quartiles)?;
        let labels = columns::labels(&at);
        let [first, later @ ..] = &labels[..] else { unreachable!("`values` gives at least one") };
        if later.is_empty() {
            return refuse(format!("`{covariate}` has one value to compare"), "give two with `at`");
        }
        let averages = study.averages(&study.at_each(&at))?;
        let (base, others) = averages.view().split_at(Axis(2), 1);
        let mut compared = others.to_owned();
        compared.zip_mut_with(&base, |a, &b| *a = compare(*a, b));
        if sign == '/' && compared.iter().any(|ratio| ratio.is_nan()) {
            let problem = format!("the expected `{}` is not always positive", study.outcome.name);
            return refuse(problem, "a ratio means nothing then, so use `contrasts`");
        }
        let labels = later.iter().map(|label| format!("{covariate}: {label} {sign} {first}"));
        study.effect(opening, "", Some((covariate, labels.collect())), compared)
    }

    /// The user's values, or the covariate's levels, or a choice among its numbers.
    fn values(&self, covariate: &str, choose: impl Fn(Vec<f64>) -> Vec<f64>) -> Result<Column> {
        let model = self.fit.model();
        let at = match (&self.at, model.levels(covariate).and_then(Dimension::labels)) {
            (Some(Column::Numbers(numbers)), _) => numbers.iter().copied().collect(),
            (Some(labels), _) => labels.clone(),
            (None, Some(levels)) => Column::Labels(levels.into()),
            (None, None) => {
                let column = model.column(covariate)?;
                choose(column.numbers().into_iter().flatten().copied().collect()).into()
            }
        };
        match columns::length(&at) {
            Some(1..) => Ok(at),
            _ => refuse(format!("there is no value of `{covariate}`"), "give some with `at`"),
        }
    }
}
