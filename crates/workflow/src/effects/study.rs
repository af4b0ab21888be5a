//! A request with its outcome and rows settled, and the labels of its answer.

use flujo_core::{Column, Dimension, Role, Trace, Variable};
use flujo_formula::Regression;
use flujo_model::Observations;
use ndarray::{Array4, Axis};

use super::averages::{Predictor, Quantity, Scenario};
use super::population::Population;
use super::{Effect, Effects};
use crate::columns;
use crate::error::{Result, refuse};
use crate::outcome::position;
use crate::words::names;

impl Effects<'_> {
    pub(super) fn study<'s>(
        &'s self,
        covariate: Option<&'s str>,
        keeps_covariate: bool,
    ) -> Result<Study<'s>> {
        self.fit.require_posterior()?;
        covariate.map_or(Ok(()), |covariate| self.refuse_tally(covariate))?;
        let mut outcomes = self.fit.model().outcomes()?;
        let outcome = match (&self.outcome, outcomes.len()) {
            (Some(name), _) => outcomes.swap_remove(position(&outcomes, name)?),
            (None, 1) => outcomes.swap_remove(0),
            (None, count) => {
                return refuse(
                    format!("the model has {count} observed variables"),
                    "name one with `outcome`",
                );
            }
        };
        let mut predictor = Predictor::new(self.fit, &outcome, covariate)?;
        predictor.allows_new_groups = self.allows_new_groups;
        predictor.quantity = self.quantity.clone().unwrap_or(predictor.quantity);
        let dropped = covariate.filter(|_| !keeps_covariate);
        let population = Population::new(self, &outcome, &predictor.columns, covariate, dropped)?;
        Ok(Study { request: self, outcome, covariate, predictor, population })
    }

    /// More failures mean more trials, and so would seem to bring more successes.
    fn refuse_tally(&self, covariate: &str) -> Result<()> {
        let regression = self.fit.model().recipe().map(Regression::from_recipe);
        match regression {
            Some(Ok(it)) if it.formula().tallies().iter().any(|name| name == covariate) => refuse(
                format!("`{covariate}` is part of the outcome, and has no effect on it"),
                "name a column from the formula's right side",
            ),
            _ => Ok(()),
        }
    }
}

pub(super) struct Study<'s> {
    request: &'s Effects<'s>,
    pub outcome: Observations,
    covariate: Option<&'s str>,
    pub predictor: Predictor<'s>,
    pub population: Population,
}

/// Draw × group × value of the covariate × category. An axis that is not needed has length one.
pub(super) type Averages = Array4<f64>;

impl Study<'_> {
    pub(super) fn at_each(&self, values: &Column) -> Vec<Scenario> {
        let count = columns::length(values).unwrap_or(0);
        let repeated = |at| columns::pick(values, &vec![at; self.population.rows()]);
        (0..count).map(|at| Scenario::at(at, repeated(at))).collect()
    }

    pub(super) fn averages(&self, scenarios: &[Scenario]) -> Result<Averages> {
        let trace = self.request.fit.loaded();
        self.predictor.averages(trace, &self.population, self.covariate, scenarios)
    }

    pub(super) fn effect(
        &self,
        opening: &str,
        change: &str,
        scenarios: Option<(&str, Vec<String>)>,
        averages: Averages,
    ) -> Result<Effect> {
        let (Effects { fit, by, held, .. }, name) = (self.request, &self.outcome.name);
        let groups = by.as_ref().map(|by| {
            Dimension::labelled(
                by,
                self.population.groups.iter().map(|label| format!("{by} = {label}")),
            )
        });
        let scenarios =
            scenarios.map(|(name, labels)| Dimension::labelled(&format!("{name}_at"), labels));
        let categories = self.predictor.categories.get().cloned();
        let axes = groups.into_iter().chain(scenarios).chain(categories.clone()).collect();
        let variable = Variable::new(name, Role::Derived, axes);

        let (chains, draws) = (fit.trace().chains(), fit.trace().draws());
        debug_assert_eq!(averages.len_of(Axis(0)), chains * draws);
        let mut trace = Trace::new(chains, draws);
        trace.run = fit.trace().run.clone();
        let values = averages.iter().copied().collect::<Vec<_>>();
        trace.insert_buffer(variable, values.into())?;

        let quantity = match self.predictor.quantity {
            Quantity::Mean => "expected",
            Quantity::Draw => "new observations of",
            _ => "probabilities of",
        };
        let mut description = format!("{opening} {quantity} `{name}`{change}");
        if self.outcome.is_censored {
            description += ", before censoring";
        }
        let how = if self.request.is_summed { "summed" } else { "averaged" };
        let rows = if self.request.population.is_some() { "given" } else { "training" };
        if self.request.is_typical {
            description += ", with other predictors at their medians or commonest labels";
        }
        if !self.request.is_typical || self.request.is_summed {
            description += &format!(", {how} over the {rows} rows");
        }
        let held: Vec<_> = held.iter().map(|(name, _)| name).collect();
        if !held.is_empty() {
            description += &format!(", with {} held as given", names(&held));
        }
        Ok(Effect { trace, description: description + ".", is_reliable: fit.is_reliable() })
    }
}
