//! The left side of a formula: the outcome, with its trials, censoring and weights.

use super::atom::factor;
use super::{AtomKind, Kind, Named, Node, Operator, Use, Uses, Value};
use crate::error::Result;

const STATUS: [(&str, f64); 5] =
    [("none", 0.0), ("right", 1.0), ("left", -1.0), ("false", 0.0), ("true", 1.0)];
const EVENT: [(&str, f64); 4] = [("false", 0.0), ("true", 1.0), ("no", 0.0), ("yes", 1.0)];

#[derive(Clone, Debug)]
pub(crate) struct Response {
    pub name: String,
    pub target: Target,
    pub trials: Option<Named>,
    pub censoring: Option<Censoring>,
    pub weights: Option<Named>,
}

#[derive(Clone, Debug)]
pub(crate) enum Target {
    /// A column, with its levels if they are stated.
    Column(String, Option<Vec<String>>),
    Value(Value),
}

#[derive(Clone, Debug)]
pub(crate) struct Censoring {
    pub flag: Named,
    /// Whether 1 marks an event that was seen, and not censoring on the right.
    pub marks_events: bool,
}

impl Response {
    pub(crate) fn read(node: &Node) -> Result<Self> {
        if let Kind::Chain(outcome, rest) = &node.kind {
            let [(Operator::Bar, additions)] = &rest[..] else {
                return Err(node.error("put arithmetic on the outcome in `I()`, as in `I(y / n)`"));
            };
            let mut response = Self::read(outcome)?;
            let additions = match &additions.kind {
                Kind::Chain(first, rest) if rest.iter().all(|link| link.0 == Operator::Plus) => {
                    [&**first].into_iter().chain(rest.iter().map(|link| &link.1)).collect()
                }
                _ => vec![additions],
            };
            for addition in additions {
                let (function, arguments) = addition.call().unwrap_or_default();
                response.add(
                    addition,
                    function,
                    arguments.iter().map(|one| &one.value).collect(),
                )?;
            }
            return Ok(response);
        }
        let wrappers = ["p", "prop", "proportion", "cbind", "censored", "Surv", "weighted"];
        if let Some((function, arguments)) = node.call()
            && (wrappers.contains(&function) || ["truncated", "c", "mvbind"].contains(&function))
        {
            let outcome = &node.given(arguments.first().map(|first| &first.value), "y")?;
            let mut response = Self::read(outcome)?;
            response.add(node, function, arguments[1..].iter().map(|one| &one.value).collect())?;
            return Ok(response);
        }
        let (name, target) = match (node.column(), &node.kind, factor(node)?) {
            (Some(column), ..) => (column.to_owned(), Target::Column(column.to_owned(), None)),
            (_, _, Some(AtomKind::Factor { column, contrast, levels })) => {
                if contrast.is_sum || contrast.level.is_some() {
                    return Err(node.error("an outcome's reference is the first of its `levels`"));
                }
                (column.clone(), Target::Column(column, levels))
            }
            (_, Kind::Level(column, _), _) => (column.clone(), Target::Value(Value::read(node)?)),
            _ => (node.name(), Target::Value(Named::varying(node)?.value)),
        };
        Ok(Self { name, target, trials: None, censoring: None, weights: None })
    }

    /// Takes in what a call says besides the outcome.
    fn add(&mut self, call: &Node, function: &str, arguments: Vec<&Node>) -> Result<()> {
        let was_given = match (function, &arguments[..]) {
            ("p" | "prop" | "proportion" | "trials", [trials]) => {
                self.trials.replace(Named::read(trials)?).is_some()
            }
            ("cbind", [failures]) => {
                let Named { name, value } = Named::read(failures)?;
                let value = Value::Chain(self.value().into(), vec![(Operator::Plus, value)]);
                let total = match &failures.kind {
                    // `cbind(y, n - y)` has n trials, which new rows can give without y.
                    Kind::Chain(trials, rest) if matches!(&rest[..], [(Operator::Minus, y)] if y.name() == self.name) => {
                        Named::read(trials)?
                    }
                    _ => Named { name: format!("{} + {name}", self.name), value },
                };
                self.trials.replace(total).is_some()
            }
            ("censored" | "cens" | "Surv", [flag]) => {
                let (marks_events, mut named) = (function == "Surv", Named::varying(flag)?);
                if let Some(column) = flag.column() {
                    let words = if marks_events { &EVENT[..] } else { &STATUS[..] };
                    named.value = Value::Coded(column.to_owned(), words);
                }
                self.censoring.replace(Censoring { flag: named, marks_events }).is_some()
            }
            ("weighted" | "weights", [weights]) => {
                self.weights.replace(Named::varying(weights)?).is_some()
            }
            ("censored" | "cens" | "Surv", [_, _, ..]) => {
                return Err(call.error(
                    "a formula censors on the left or the right; for intervals use \
                     `Censored::interval` in Rust",
                ));
            }
            ("truncated" | "trunc", _) => {
                return Err(call.error("a formula has no truncation; use `Truncated` in Rust"));
            }
            _ => {
                return Err(call.error(
                    "expected one outcome, perhaps as `p(y, n)`, `censored(y, status)`, \
                     `Surv(time, event)` or `weighted(y, w)`, or followed by `| trials(n)`, \
                     `| cens(status)` or `| weights(w)`",
                ));
            }
        };
        if was_given { Err(call.error("this is given twice")) } else { Ok(()) }
    }

    /// The outcome as numbers.
    pub(crate) fn value(&self) -> Value {
        match &self.target {
            Target::Column(column, _) => Value::Column(column.clone()),
            Target::Value(value) => value.clone(),
        }
    }

    /// The columns of the outcome itself.
    pub(crate) fn uses<'f>(&'f self, has_levels: bool, uses: &mut Uses<'f>) {
        match &self.target {
            Target::Column(column, Some(levels)) => uses.push((column, Use::Levels(Some(levels)))),
            Target::Column(column, None) if has_levels => uses.push((column, Use::Either)),
            Target::Column(column, None) => uses.push((column, Use::Numbers)),
            Target::Value(value) => value.uses(uses),
        }
    }
}
