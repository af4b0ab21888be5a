//! From a formula and its data to the statements of a model.

mod expressions;
mod groups;
mod inputs;
mod likelihood;
mod outcome;
mod predictor;
mod prior;
mod priors;
mod process;

use std::collections::{HashMap, HashSet};

use flujo_core::{Column, Data, UnknownName};
use flujo_model::{Builder, Expr, Real};

pub use expressions::Expressions;
pub use priors::StatedPrior;

use crate::design::{DesignMatrix, Table};
use crate::error::Result;
use crate::formula::usages;
use crate::notation::{Target, Use};
use crate::{ColumnUse, Formula, FormulaError, Likelihood, Link};
use inputs::Inputs;
use likelihood::Observation;
use outcome::{Outcome, Scale, Values};
use predictor::{Predictor, Purpose, WIDTH};
use priors::{Priors, Range, Unknown};

/// Brackets mark an element, so a variable's name has parentheses in their place.
pub(crate) fn variable_name(name: &str) -> String {
    name.replace('[', "(").replace(']', ")")
}

/// All that a formula learned from its data.
pub(crate) struct Plan {
    pub formula: Formula,
    pub table: Table,
    pub dropped: Vec<usize>,
    pub priors: Vec<StatedPrior>,
    outcome: Outcome,
    main: Predictor,
    /// The family's further parameters.
    parameters: Vec<(&'static str, Parameter)>,
    /// The outcome's name, and those of the variables with priors.
    reserved: HashSet<String>,
}

enum Parameter {
    Constant(Unknown),
    Varying(Box<Predictor>, Link),
}

impl Plan {
    pub(crate) fn new(formula: &Formula, data: &Data) -> Result<Self> {
        check_settings(formula)?;
        let priors = Priors::read(&formula.priors, &formula.outcome())?;
        let way_out = "fill it in, or ask for rows with missing values to be dropped";
        let columns = formula.columns();
        let names = columns.iter().map(|column| column.0.as_str());
        let (data, dropped) =
            Table::select(names, data, (!formula.drops_missing).then_some(way_out))?;
        let data = Table::without(data, &dropped);
        let plan = Self::learn(formula, &data, priors);
        let plan = plan.map_err(|error| error.before_dropping(&dropped))?;
        Ok(Self { dropped, ..plan })
    }

    fn learn(formula: &Formula, data: &Data, mut priors: Priors) -> Result<Self> {
        let (family, link) = (formula.family, formula.chosen_link());
        let table = read_table(formula, data)?;
        let outcome = Outcome::learn(formula, &table)?;
        let offsets = predictor::offsets(&formula.main, &table)?;
        let offsets =
            offsets.iter().map(|offset| offset.in_table(&table)).collect::<Result<Vec<_>>>()?;
        let (scale, deviation) = outcome.scale(family, link, &offsets)?;
        let purpose = Purpose {
            prefix: String::new(),
            scale,
            classes: outcome.classes().filter(|_| family == Likelihood::Categorical),
            thresholds: outcome
                .levels()
                .filter(|_| family == Likelihood::Ordinal)
                .map(|all| all.len() - 1),
        };
        let main = Predictor::learn(&formula.main, purpose, &table, &mut priors)?;

        let mut parameters = Vec::new();
        for name in family.parameters().split_off(1) {
            let unknown = outcome::parameter(name, family, deviation);
            let parameter = match formula.others.iter().find(|other| other.0 == name) {
                None => Parameter::Constant(priors.settle(unknown)?),
                Some((_, side)) => {
                    let link =
                        if unknown.range == Range::Probability { Link::Logit } else { Link::Log };
                    let mut centre = unknown.scales[0].ln();
                    for offset in predictor::offsets(side, &table)? {
                        centre -= offset.in_table(&table)?.mean().unwrap_or(0.0);
                    }
                    let scale =
                        Scale { centre, unit: 1.0, reach: 0.5, width: WIDTH, is_spread: false };
                    let prefix = format!("{name}_");
                    let purpose = Purpose { prefix, scale, classes: None, thresholds: None };
                    Parameter::Varying(
                        Predictor::learn(side, purpose, &table, &mut priors)?.into(),
                        link,
                    )
                }
            };
            parameters.push((name, parameter));
        }
        let priors = priors.finish()?;
        let reserved =
            priors.iter().map(|prior| prior.name.clone()).chain([formula.outcome()]).collect();
        let (formula, dropped) = (formula.clone(), Vec::new());
        Ok(Self { formula, table, dropped, priors, outcome, main, parameters, reserved })
    }

    fn predictors(&self) -> impl Iterator<Item = (&str, &Predictor)> {
        let others = self.parameters.iter().filter_map(|(name, parameter)| match parameter {
            Parameter::Varying(predictor, _) => Some((*name, &**predictor)),
            Parameter::Constant(_) => None,
        });
        [(self.formula.family.parameters()[0], &self.main)].into_iter().chain(others)
    }

    pub(crate) fn levels(&self) -> Option<&[String]> {
        self.outcome.levels()
    }

    /// How the data were read, and any advice.
    pub(crate) fn notes(&self) -> impl Iterator<Item = &String> {
        let groups = self.predictors().flat_map(|(_, predictor)| &predictor.varying[0].0);
        self.outcome.notes.iter().chain(groups.flat_map(|group| &group.notes))
    }

    pub(crate) fn process_names(&self) -> impl Iterator<Item = &str> {
        let varying = self.predictors().flat_map(|(_, predictor)| &predictor.varying);
        varying.flat_map(|varying| &varying.1).map(|process| process.name.as_str())
    }

    /// The columns that a prediction needs, checked.
    pub(crate) fn new_rows(&self, data: &Data) -> Result<Table> {
        let columns = self.formula.predictors();
        let names = columns.iter().map(|column| column.0.as_str());
        let table = self
            .table
            .like(&Table::select(names, data, Some("fill it in, or drop that row"))?.0)?;
        for place in 0..table.fields.len() {
            if table.fields[place].is_closed {
                table.codes(place)?;
            }
        }
        let quantities = self.predictors().flat_map(|(_, predictor)| predictor.quantities());
        for quantity in quantities.chain(&self.outcome.trials) {
            quantity.in_table(&table)?;
        }
        Ok(table)
    }

    pub(crate) fn design(&self, parameter: &str, table: &Table) -> Result<DesignMatrix> {
        let found = self.predictors().find(|known| known.0 == parameter).ok_or_else(|| {
            UnknownName::new("formula for", parameter, self.predictors().map(|known| known.0))
        })?;
        DesignMatrix::of(&found.1.terms, found.1.has_intercept(), table)
    }

    fn inputs<'p, 'g>(&'p self, m: &'p Builder<'g>) -> Inputs<'p, 'g> {
        let mut own = Vec::new();
        self.formula.response.uses(false, &mut own);
        let predictors = self.formula.predictor_uses();
        own.retain(|(name, _)| predictors.iter().all(|predictor| predictor.0 != *name));
        let outcomes = own.iter().map(|(name, _)| self.table.place(name)).collect();
        Inputs::new(m, &self.table, outcomes, &self.reserved)
    }

    pub(crate) fn state_terms<'g>(&self, m: &Builder<'g>) -> Expr<'g> {
        self.main.state(&mut self.inputs(m), true).sums[0]
    }

    /// States the whole model. If it `may_integrate`, an exact process may be no part of the predictor.
    pub(crate) fn state<'b, 'g>(
        &self,
        m: &'b Builder<'g>,
        may_integrate: bool,
    ) -> Expressions<'b, 'g> {
        let (outcome, family, link) =
            (&self.outcome, self.formula.family, self.formula.chosen_link());
        let is_plain_gaussian = (family, link) == (Likelihood::Gaussian, Link::Identity)
            && outcome.censoring.is_none()
            && outcome.weights.is_none()
            && self.formula.others.is_empty();
        let integrated = match &self.main.varying[0].1[..] {
            [only] if may_integrate && is_plain_gaussian && only.can_be_integrated => Some(only),
            _ => None,
        };
        let inputs = &mut self.inputs(m);
        let linear = self.main.state(inputs, integrated.is_none());
        let parameter = |(_, parameter): &(_, Parameter)| match parameter {
            Parameter::Constant(unknown) => inputs.unknown(unknown),
            Parameter::Varying(predictor, link) => link.mean(predictor.state(inputs, true).sums[0]),
        };
        let further: Vec<_> = self.parameters.iter().map(parameter).collect();
        let values = match &outcome.values {
            Values::Numbers(quantity) => inputs.quantity(quantity),
            Values::Levels(place, _) => inputs.column(*place),
        };
        if let Some(process) = integrated {
            process.observe(inputs, &outcome.name, [values, linear.sums[0], further[0]]);
        } else {
            let status = outcome.censoring.as_ref().map(|(flag, marks_events)| {
                let flag = inputs.checked(flag);
                if *marks_events { flag.equals(0.0) } else { flag }
            });
            let trials = outcome.trials.as_ref().map(|trials| inputs.quantity(trials));
            let weights = outcome.weights.as_ref().map(|weights| inputs.quantity(weights));
            let (name, parameters) = (&*outcome.name, further.clone());
            Observation { m, name, values, trials, status, weights, parameters }
                .state(family, link, &linear);
        }

        let names = family.parameters().into_iter().map(str::to_owned);
        let mut parameters: HashMap<_, _> =
            names.zip([link.mean(linear.sums[0])].into_iter().chain(further)).collect();
        if matches!(family, Likelihood::Categorical | Likelihood::Ordinal) {
            parameters.clear();
        }
        let (variables, columns) = (inputs.variables.clone(), inputs.columns.clone());
        Expressions { m, predictors: linear.sums, parameters, variables, columns }
    }
}

/// Refuses what is wrong whatever the data.
fn check_settings(formula: &Formula) -> Result<()> {
    let (family, link) = (formula.family, formula.chosen_link());
    if !family.links().contains(&link) {
        let kind = format!("link of the family {family} called");
        return Err(UnknownName::new(&kind, &link.to_string(), family.links()).into());
    }
    let further = family.parameters().split_off(1);
    if let Some((name, _)) = formula.others.iter().find(|other| !further.contains(&&*other.0)) {
        return Err(UnknownName::new(
            &format!("further parameter of the family {family} called"),
            name,
            further,
        )
        .into());
    }
    outcome::check_family(formula)?;
    let mut own = Vec::new();
    formula.response.uses(false, &mut own);
    let terms = formula.term_uses();
    if own.iter().all(|(name, _)| terms.iter().any(|term| term.0 == *name)) {
        return Err(FormulaError::invalid(
            own[0].0,
            "is on both sides of `~`; take it off the right",
        ));
    }
    let side = &formula.main;
    let is_empty =
        side.terms.len() + side.groups.len() + side.processes.len() + side.offsets.len() == 0;
    let problem = if is_empty && !side.has_intercept && family != Likelihood::Ordinal {
        "has nothing on the right of `~`; write `1` for an intercept alone"
    } else if family == Likelihood::Categorical && !side.offsets.is_empty() {
        "is categorical, so it has no one predictor for an offset to move"
    } else {
        return Ok(());
    };
    Err(FormulaError::invalid(&formula.response.name, problem))
}

fn read_table(formula: &Formula, data: &Data) -> Result<Table> {
    let (mut uses, family) = (formula.uses(), formula.family);
    let first = data.get(uses[0].0).expect("it was selected");
    if matches!(first, Column::Numbers(all) if all.is_empty())
        || matches!(first, Column::Labels(all) if all.is_empty())
    {
        return Err(FormulaError::invalid(
            uses[0].0,
            "has no rows, or none without a missing value",
        ));
    }
    if let Target::Column(name, stated) = &formula.response.target {
        let is_binary = first.numbers().is_some_and(|y| y.iter().all(|&y| y == 0.0 || y == 1.0));
        let is_text = matches!(first, Column::Labels(all) if all.iter().all(|label| label.parse::<f64>().is_err()));
        if family.has_levels()
            && stated.is_none()
            && !(family == Likelihood::Bernoulli && is_binary)
        {
            uses[0].1 = Use::Levels(None);
        } else if is_text && !family.has_levels() {
            let problem = format!(
                "is text, which the family {family} cannot take; use bernoulli, categorical or ordinal"
            );
            return Err(FormulaError::invalid(name, problem));
        }
        if family.has_levels() && usages(&uses)[0].1 != ColumnUse::Categories && !is_binary {
            return Err(FormulaError::invalid(
                name,
                "has levels, so it cannot also serve as numbers",
            ));
        }
    }
    Table::learn(&uses, data)
}
