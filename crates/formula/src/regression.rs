//! A formula that has met its data.

use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use flujo_core::{Column, Data, Target};
use flujo_model::{Builder, Model, Recipe};

use crate::error::Result;
use crate::model::Plan;
use crate::{
    ColumnUse, DesignMatrix, Expressions, Formula, FormulaError, Likelihood, StatedPrior, recipe,
};

/// A formula's model, with what it learned from the data. Clones share everything.
///
/// It dereferences to its [`Model`], whose inputs are the columns under their own names. It prints
/// the formula, how the data were read, and the priors.
#[derive(Clone)]
pub struct Regression {
    plan: Arc<Plan>,
    model: Model,
}

impl Regression {
    /// The regression with the family's usual link and default priors.
    ///
    /// # Errors
    ///
    /// As [`Formula::parse`] and [`Formula::on`].
    pub fn new(formula: &str, family: Likelihood, data: &Data) -> Result<Self> {
        Formula::parse(formula)?.family(family).on(data)
    }

    /// The regression whose model carried this recipe.
    ///
    /// # Errors
    ///
    /// If the recipe is damaged, or is not a formula's.
    pub fn from_recipe(recipe: &Recipe) -> Result<Self> {
        Self::build(recipe::read(recipe)?)
    }

    pub(crate) fn build(plan: Plan) -> Result<Self> {
        let model = Model::build(|m| drop(plan.state(m, true)))
            .map_err(|error| FormulaError::from(error).before_dropping(&plan.dropped))?;
        Ok(Self { model: model.with_recipe(recipe::write(&plan)), plan: Arc::new(plan) })
    }

    /// The model, to fit, simulate or print as equations.
    pub fn model(&self) -> &Model {
        &self.model
    }

    /// The formula, with its settings.
    pub fn formula(&self) -> &Formula {
        &self.plan.formula
    }

    /// Every prior, the user's and the defaults.
    pub fn priors(&self) -> &[StatedPrior] {
        &self.plan.priors
    }

    /// The variables worth reading, in the usual order: the intercept, the coefficients and scales,
    /// then the group effects. A process's own values and weights are left out.
    pub fn variables(&self) -> Vec<String> {
        let is_inner = |name: &str| {
            let mut rests =
                self.plan.process_names().filter_map(|process| name.strip_prefix(process));
            rests.any(|rest| rest.is_empty() || rest.ends_with("_z"))
        };
        let mut names: Vec<_> =
            self.model.layout().variables().iter().map(|v| v.name.clone()).collect();
        names.retain(|name| !is_inner(name));
        names.sort_by_cached_key(|name| {
            let is_own = |prior: &StatedPrior| {
                matches!(prior.name.strip_prefix(name), Some("" | "_centred"))
            };
            self.priors().iter().position(is_own).unwrap_or(usize::MAX)
        });
        names
    }

    /// The number of rows that are used.
    pub fn rows(&self) -> usize {
        self.plan.table.rows
    }

    /// The rows that were left out for their missing values, counted from 0.
    pub fn dropped(&self) -> &[usize] {
        &self.plan.dropped
    }

    /// The formula's columns, in the rows that are used.
    pub fn data(&self) -> &Data {
        &self.plan.table.data
    }

    /// The columns that new rows need. Each is to be read as it was in the fit, so none is
    /// [`ColumnUse::Any`].
    pub fn predictors(&self) -> Vec<(String, ColumnUse)> {
        let table = &self.plan.table;
        let settle = |(name, _): (String, ColumnUse)| {
            let usage = match table.data.get(&name) {
                Some(Column::Labels(_)) => ColumnUse::Labels,
                _ if table.fields[table.place(&name)].is_factor => ColumnUse::Categories,
                _ => ColumnUse::Numbers,
            };
            (name, usage)
        };
        self.formula().predictors().into_iter().map(settle).collect()
    }

    /// The labels of the outcome's values 0, 1, …, if it is a factor.
    pub fn levels(&self) -> Option<&[String]> {
        self.plan.levels()
    }

    /// Picks from a table the columns that a prediction needs, and checks them. A label that reads
    /// as the same whole number as a level becomes that level, so `7` finds `007`. So does any number.
    ///
    /// # Errors
    ///
    /// If a column is absent, or a cell is missing, is a new level of a common term, or lies outside
    /// the range of a function, a spline or an `hsgp`.
    pub fn new_rows(&self, table: &Data) -> Result<Data> {
        Ok(self.plan.new_rows(table)?.data)
    }

    /// The design matrix of the first formula, in the training rows.
    ///
    /// # Errors
    ///
    /// If it would hold over 2²⁷ numbers.
    pub fn design(&self) -> Result<DesignMatrix> {
        self.plan.design(self.formula().family.parameters()[0], &self.plan.table)
    }

    /// The design matrix of one of the family's [parameters](Likelihood::parameters), in any rows.
    ///
    /// # Errors
    ///
    /// If the parameter has no formula, and as [`Regression::new_rows`] and [`Regression::design`].
    pub fn design_of(&self, parameter: &str, rows: &Data) -> Result<DesignMatrix> {
        self.plan.design(parameter, &self.plan.new_rows(rows)?)
    }

    /// States the whole regression in a model of your own, and returns its expressions.
    pub fn add_to<'b, 'g>(&self, m: &'b Builder<'g>) -> Expressions<'b, 'g> {
        self.plan.state(m, false)
    }
}

impl Deref for Regression {
    type Target = Model;

    fn deref(&self) -> &Model {
        &self.model
    }
}

impl fmt::Debug for Regression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl fmt::Display for Regression {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let formula = self.formula();
        writeln!(f, "Formula: {formula}")?;
        writeln!(f, "Family: {}, with the {} link", formula.family, formula.chosen_link())?;
        write!(f, "Rows: {}", self.rows())?;
        if !self.dropped().is_empty() {
            write!(f, ", after dropping {} with missing values", self.dropped().len())?;
        }
        self.plan.notes().try_for_each(|note| write!(f, "\nNote: {note}"))?;
        write!(f, "\nPriors:")?;
        for prior in self.priors() {
            let remark = match (prior.is_default, prior.name.ends_with("_centred")) {
                (true, true) => "  (default; at the means of the predictors)",
                (true, false) => "  (default)",
                (false, _) => "",
            };
            write!(f, "\n  {prior}{remark}")?;
        }
        Ok(())
    }
}
