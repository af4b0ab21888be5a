//! A formula with its family, link and priors, before it meets any data.

use std::collections::HashMap;
use std::fmt;
use std::str::FromStr;

use flujo_core::Data;
use flujo_model::{Builder, Expr};

use crate::error::Result;
use crate::model::Plan;
use crate::notation::{Response, RightSide, Use, Uses, statements};
use crate::{ColumnUse, FormulaError, Likelihood, Link, Regression};

/// A regression in the notation of R and Bambi. Its settings are checked by [`Formula::on`].
///
/// ```
/// use flujo_formula::{ColumnUse, Formula, Likelihood};
///
/// let formula = Formula::parse("sold ~ log(price) + (1 | shop); alpha ~ season")?
///     .family(Likelihood::NegativeBinomial)
///     .prior("log(price) ~ Normal(-1, 0.5)");
/// assert_eq!(formula.columns()[2], ("shop".to_owned(), ColumnUse::Categories));
/// # Ok::<(), flujo_formula::FormulaError>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct Formula {
    pub(crate) text: String,
    pub(crate) response: Response,
    pub(crate) main: RightSide,
    /// The formulas of other parameters, by name.
    pub(crate) others: Vec<(String, RightSide)>,
    pub(crate) family: Likelihood,
    link: Option<Link>,
    /// Each prior's text, and whether it was a default when a recipe recorded it.
    pub(crate) priors: Vec<(String, bool)>,
    pub(crate) drops_missing: bool,
}

impl Formula {
    /// Reads a formula. Those of other parameters, such as `sigma ~ x`, follow after a semicolon or
    /// on a new line.
    ///
    /// # Errors
    ///
    /// If the syntax is wrong, with the place, or the formula is past a limit.
    pub fn parse(text: &str) -> Result<Self> {
        Self::read(text.trim()).map_err(|error| error.within(text.trim()))
    }

    fn read(text: &str) -> Result<Self> {
        let (statements, formed) = (statements(text)?, &mut 0);
        let (response, main) =
            (Response::read(&statements[0].0)?, RightSide::read(&statements[0].1, formed)?);
        let mut others: Vec<(String, _)> = Vec::new();
        for (left, right) in &statements[1..] {
            let name = left.column().filter(|name| others.iter().all(|other| other.0 != *name));
            let name = name.filter(|_| others.len() < 3).ok_or_else(|| {
                left.error("expected another parameter of the family, as in `sigma ~ x`")
            })?;
            others.push((name.to_owned(), RightSide::read(right, formed)?));
        }
        let (family, priors) = (Likelihood::Gaussian, Vec::new());
        let text = text.to_owned();
        Ok(Self { text, response, main, others, family, link: None, priors, drops_missing: false })
    }

    /// Sets the family of the outcome. The default is Gaussian.
    pub fn family(self, family: Likelihood) -> Self {
        Self { family, ..self }
    }

    /// Sets the link. The default is the first of the family's [`links`](Likelihood::links).
    pub fn link(self, link: Link) -> Self {
        Self { link: Some(link), ..self }
    }

    /// Sets a prior by the name of its variable or element: `x ~ Normal(0, 1)`,
    /// `1|g_sigma ~ Exponential(1)`. A number fixes the variable: `nu ~ 4`.
    pub fn prior(mut self, prior: &str) -> Self {
        self.priors.push((prior.to_owned(), false));
        self
    }

    /// Leaves out the rows that lack a value in a column of the formula, which are otherwise an
    /// error. NaN and the empty label are missing.
    pub fn drop_missing(self) -> Self {
        Self { drops_missing: true, ..self }
    }

    /// The name of the observed variable, such as `y` or `log(y)`.
    pub fn outcome(&self) -> String {
        crate::model::variable_name(&self.response.name)
    }

    /// The columns that a fit reads, the outcome's first, with what a reader of tables
    /// must know of each.
    pub fn columns(&self) -> Vec<(String, ColumnUse)> {
        usages(&self.uses())
    }

    /// The columns of `cbind(successes, failures)`, which new rows need only because their sum is
    /// the number of trials. Other formulas have none.
    pub fn tallies(&self) -> Vec<String> {
        let (mut names, terms) = (self.predictors(), self.term_uses());
        names.retain(|(name, _)| terms.iter().all(|(used, _)| used != name));
        let names: Vec<_> = names.into_iter().map(|(name, _)| name).collect();
        if names.contains(&self.response.name) { names } else { Vec::new() }
    }

    /// The columns that new rows need.
    pub(crate) fn predictors(&self) -> Vec<(String, ColumnUse)> {
        usages(&self.predictor_uses())
    }

    /// Learns levels, bases and default priors from the data, and builds the model. Columns that the
    /// formula does not name are passed over, and those of numbers are shared, not copied.
    ///
    /// # Errors
    ///
    /// If a column is unknown, a cell is missing or unfit, a term is constant or collinear, or a
    /// setting does not suit the family.
    pub fn on(&self, data: &Data) -> Result<Regression> {
        Regression::build(Plan::new(self, data)?)
    }

    /// States the columns and the variables of the first formula's right side, and returns its linear
    /// predictor, for a likelihood of your own. The family and the link set only the default priors.
    ///
    /// A mistake fails the build.
    pub fn add_terms_to<'g>(&self, m: &Builder<'g>, data: &Data) -> Expr<'g> {
        let plan = match (self.family, self.drops_missing, self.others.len()) {
            (Likelihood::Categorical | Likelihood::Ordinal, ..) | (_, true, _) | (_, _, 1..) => {
                Err(FormulaError::invalid(
                    "add_terms_to",
                    "takes one formula, neither categorical nor ordinal, and drops no rows; use `Regression::add_to`",
                ))
            }
            _ => Plan::new(self, data),
        };
        plan.map(|plan| plan.state_terms(m)).unwrap_or_else(|error| {
            m.refuse(&self.text, format!("gives no model: {error}"));
            f64::NAN.into()
        })
    }

    pub(crate) fn chosen_link(&self) -> Link {
        self.link.unwrap_or(self.family.links()[0])
    }

    pub(crate) fn uses(&self) -> Uses<'_> {
        let (response, mut uses) = (&self.response, Vec::new());
        response.uses(self.family.has_levels(), &mut uses);
        let flag = response.censoring.iter().map(|censoring| &censoring.flag);
        flag.chain(&response.weights).for_each(|named| named.value.uses(&mut uses));
        [uses, self.predictor_uses()].concat()
    }

    pub(crate) fn predictor_uses(&self) -> Uses<'_> {
        let mut uses = Vec::new();
        self.response.trials.iter().for_each(|trials| trials.value.uses(&mut uses));
        [uses, self.term_uses()].concat()
    }

    pub(crate) fn term_uses(&self) -> Uses<'_> {
        let mut uses = Vec::new();
        self.main.uses(&mut uses);
        self.others.iter().for_each(|other| other.1.uses(&mut uses));
        uses
    }
}

/// Each column once, with the strictest of its uses.
pub(crate) fn usages(uses: &Uses<'_>) -> Vec<(String, ColumnUse)> {
    let (mut columns, mut places) = (Vec::new(), HashMap::new());
    for &(name, how) in uses {
        let place = *places.entry(name).or_insert(columns.len());
        if place == columns.len() {
            columns.push((name.to_owned(), ColumnUse::Categories));
        }
        match (how, &mut columns[place].1) {
            (Use::Numbers, usage) => *usage = ColumnUse::Numbers,
            (Use::Either, usage @ ColumnUse::Categories) => *usage = ColumnUse::Any,
            _ => {}
        }
    }
    columns
}

impl FromStr for Formula {
    type Err = FormulaError;

    fn from_str(text: &str) -> Result<Self> {
        Self::parse(text)
    }
}

/// The formulas as they were written.
impl fmt::Display for Formula {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}
