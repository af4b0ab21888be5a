//! Matching the user's priors to the variables, by name.

use std::collections::{HashMap, HashSet};
use std::fmt;

use flujo_core::{Dimension, Role, UnknownName, Variable};
use flujo_model::{Builder, Expr};

use super::prior::{Family, Place, Prior, constant};
use super::variable_name;
use crate::FormulaError;
use crate::error::Result;
use crate::notation::expression;

/// A printed prior shows this many numbers of a list, and a suggestion knows this many elements.
const SHOWN: usize = 12;

/// The prior that a variable got. It prints as [`Formula::prior`](crate::Formula::prior) reads it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StatedPrior {
    /// The variable, or `Intercept_centred` for the intercept at the means of the predictors.
    pub name: String,
    /// The family with its numbers, such as `Normal(0, 2.5)`. A long list is cut short.
    pub distribution: String,
    /// Whether it was chosen for the user.
    pub is_default: bool,
    /// The same with every number.
    pub(crate) exact: String,
}

impl fmt::Display for StatedPrior {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ~ {}", self.name, self.distribution)
    }
}

/// The values that a variable can take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Range {
    Real,
    Increasing,
    Positive,
    Probability,
    Correlation,
}

/// A variable with its prior, and the rough size at which it is sampled.
#[derive(Clone, Debug)]
pub(super) struct Unknown {
    pub name: String,
    pub dimensions: Vec<Dimension>,
    pub range: Range,
    pub prior: Prior,
    pub centre: f64,
    pub scales: Vec<f64>,
}

impl Unknown {
    pub(super) fn new(name: &str, range: Range, prior: Prior, scale: f64) -> Self {
        let (name, dimensions) = (variable_name(name), Vec::new());
        Self { name, dimensions, range, prior, centre: 0.0, scales: vec![scale] }
    }

    pub(super) fn state<'g>(&self, m: &Builder<'g>) -> Expr<'g> {
        self.state_shifted(m, 0.0.into(), false)
    }

    /// States a variable that is `shift` more than one near the centre. Its prior may be that one's.
    pub(super) fn state_shifted<'g>(
        &self,
        m: &Builder<'g>,
        shift: Expr<'g>,
        is_prior_shifted: bool,
    ) -> Expr<'g> {
        let Self { name, dimensions, .. } = self;
        let around = m.around(shift + self.centre, constant(m, &self.scales, dimensions));
        let place =
            Place { m, around, name, dimensions, is_ordered: self.range == Range::Increasing };
        self.prior.state(place, is_prior_shifted.then_some(shift))
    }

    fn check(&self, name: &str) -> Result<()> {
        let invalid = |problem: String| FormulaError::invalid(name, problem);
        let [lower, upper] = self.prior.support().map_err(|error| {
            invalid(format!("has no valid prior, since {error}; rescale the data, or state one"))
        })?;
        let is_lkj = self.prior.family == Family::Lkj;
        let (fits, wanted) = match self.range {
            Range::Real | Range::Increasing => (!is_lkj, "a number, as `Normal(0, 1)` is"),
            Range::Positive => (
                lower >= 0.0 && upper > 0.0,
                "positive, as `HalfNormal(1)`, `HalfStudentT(3, 1)` and `TruncatedNormal(5, 1, lower=0)` are",
            ),
            Range::Probability => (lower >= 0.0 && upper <= 1.0, "from 0 to 1, as `Beta(2, 2)` is"),
            Range::Correlation => {
                (is_lkj && self.prior.length() == 1, "a correlation matrix, as `LKJ(2)` is")
            }
        };
        match fits {
            true => Ok(()),
            false => Err(invalid(format!(
                "has the prior {}, but it must be {wanted}",
                self.prior.text(SHOWN)
            ))),
        }
    }
}

struct Given {
    name: String,
    key: String,
    prior: Prior,
    is_default: bool,
    is_used: bool,
}

#[derive(Default)]
pub(super) struct Priors {
    given: Vec<Given>,
    by_key: HashMap<String, usize>,
    /// The names that a prior could have.
    known: Vec<String>,
    taken: HashSet<String>,
    pub stated: Vec<StatedPrior>,
}

/// A name without what may differ between spellings: quotes, brackets, modules and stray spaces.
fn key(name: &str) -> String {
    let name = variable_name(name).replace("**", "^").replace(['`', '\'', '"'], "");
    let is_word = |character: char| character.is_alphanumeric() || character == '_';
    let join = |mut key: String, word: &str| {
        if key.ends_with(is_word) && word.starts_with(is_word) {
            key.push(' ');
        }
        key + word
    };
    name.split_whitespace().fold(String::new(), join)
}

fn group_effect(name: &str) -> Option<FormulaError> {
    let problem = format!("is a group effect, normal about 0; state a prior for `{name}_sigma`");
    let is_effect = name.contains('|') && !name.contains('_') && !name.starts_with('(');
    is_effect.then(|| FormulaError::invalid(name, problem))
}

impl Priors {
    pub(super) fn read(texts: &[(String, bool)], outcome: &str) -> Result<Self> {
        let mut priors = Self { taken: HashSet::from([outcome.to_owned()]), ..Self::default() };
        for (text, is_default) in texts {
            let Some(at) = text.rfind('~') else {
                let problem = "expected a name, `~` and a prior, as in `x ~ Normal(0, 1)`";
                return Err(FormulaError::at(0, problem).within(text));
            };
            let name = text[..at].trim();
            let prior = expression(text, at + 1).and_then(|node| Prior::read(&node));
            let prior = prior.map_err(|error| group_effect(name).unwrap_or(error.within(text)))?;
            let key = key(&name.replace("_centered", "_centred"));
            if priors.by_key.insert(key.clone(), priors.given.len()).is_some() {
                return Err(FormulaError::invalid(name, "has two priors; give one"));
            }
            let (name, is_default) = (name.to_owned(), *is_default);
            priors.given.push(Given { name, key, prior, is_default, is_used: false });
        }
        Ok(priors)
    }

    fn place(&self, name: &str) -> Option<usize> {
        self.by_key.get(&key(&name.replace("_centered", "_centred"))).copied()
    }

    pub(super) fn of(&self, name: &str) -> Option<&Prior> {
        self.place(name).map(|at| &self.given[at].prior)
    }

    /// Whether a prior is given for the variable or for one of its elements.
    pub(super) fn mention(&self, name: &str) -> bool {
        let start = key(name) + "(";
        self.place(name).is_some() || self.given.iter().any(|given| given.key.starts_with(&start))
    }

    /// Gives the variable the user's prior in place of its default.
    pub(super) fn settle(&mut self, unknown: Unknown) -> Result<Unknown> {
        let name = unknown.name.clone();
        self.settle_as(unknown, &name, &[])
    }

    /// [`Priors::settle`], where the prior goes by `name`, or else by one of the `aliases`.
    pub(super) fn settle_as(
        &mut self,
        mut unknown: Unknown,
        name: &str,
        aliases: &[String],
    ) -> Result<Unknown> {
        if !self.taken.insert(unknown.name.clone()) {
            let name = &unknown.name;
            let problem = format!(
                "is the name of two variables; if one is a column, write `I({name})` for numbers, \
                 or `C({name})` for a factor"
            );
            return Err(FormulaError::invalid(name, problem));
        }
        let variable = Variable::new(name, Role::Parameter, unknown.dimensions.clone());
        let mut names = [name].into_iter().chain(aliases.iter().map(String::as_str));
        let mut is_default = true;
        if let Some(at) = names.find_map(|name| self.place(name)) {
            let given = &mut self.given[at];
            if ![1, variable.size()].contains(&given.prior.length()) {
                let (size, length) = (variable.size(), given.prior.length());
                let problem = format!("has {size} element(s), but its prior lists {length}");
                return Err(FormulaError::invalid(name, problem));
            }
            (unknown.prior, is_default, given.is_used) =
                (given.prior.clone(), given.is_default, true);
        }
        if !variable.dimensions.is_empty() && unknown.range != Range::Correlation {
            is_default &= !self.settle_elements(&variable, &mut unknown.prior)?;
            self.known.extend((0..variable.size().min(SHOWN)).map(|at| variable.element_name(at)));
        }
        unknown.check(name)?;
        let (distribution, exact) = (unknown.prior.text(SHOWN), unknown.prior.text(usize::MAX));
        self.stated.push(StatedPrior { name: name.to_owned(), distribution, is_default, exact });
        self.known.extend((name != unknown.name).then(|| unknown.name.clone()));
        Ok(unknown)
    }

    /// Whether any element has a prior of its own.
    fn settle_elements(&mut self, variable: &Variable, whole: &mut Prior) -> Result<bool> {
        let start = key(&variable.name) + "(";
        if !self.given.iter().any(|given| given.key.starts_with(&start)) {
            return Ok(false);
        }
        let own = (0..variable.size())
            .filter_map(|at| Some((at, self.place(&variable.element_name(at))?)));
        let own: Vec<_> = own.collect();
        if own.len() == variable.size() {
            *whole = self.given[own[0].1].prior.clone();
        }
        for list in &mut whole.arguments {
            *list = list.iter().copied().cycle().take(variable.size()).collect();
        }
        for &(element, at) in &own {
            let given = &mut self.given[at];
            if given.prior.family != whole.family || given.prior.length() > 1 {
                let problem = format!(
                    "must have one prior of the same family as the rest of `{}`; state that too",
                    variable.name
                );
                return Err(FormulaError::invalid(&given.name, problem));
            }
            let lists = whole.arguments.iter_mut().zip(&given.prior.arguments);
            lists.for_each(|(list, own)| list[element] = own[0]);
            given.is_used = true;
        }
        Ok(!own.is_empty())
    }

    /// Refuses a prior that no variable took.
    pub(super) fn finish(self) -> Result<Vec<StatedPrior>> {
        let Some(unused) = self.given.iter().find(|given| !given.is_used) else {
            return Ok(self.stated);
        };
        let known = self.stated.iter().map(|stated| &stated.name).chain(&self.known);
        let is_effect = self.taken.contains(&format!("{}_sigma", unused.key));
        let effect = group_effect(&unused.name).filter(|_| is_effect);
        Err(effect.unwrap_or_else(|| UnknownName::new("variable", &unused.name, known).into()))
    }
}

/// To two significant digits, so that a default prints briefly and exactly.
pub(super) fn rounded(scale: f64) -> f64 {
    format!("{scale:.1e}").parse().unwrap_or(scale)
}

/// To the last digit that the [rounded] scale has.
pub(super) fn rounded_beside(location: f64, scale: f64) -> f64 {
    match location.abs().log10().floor() - scale.log10().floor() + 1.0 {
        digits @ 0.0..17.0 => {
            format!("{location:.*e}", digits as usize).parse().unwrap_or(location)
        }
        ..0.0 => 0.0,
        _ => location,
    }
}
