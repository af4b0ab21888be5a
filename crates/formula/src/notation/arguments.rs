//! The arguments of a call, and the literals among them.

use flujo_core::UnknownName;

use super::{Argument, Kind, Node, Value};
use crate::FormulaError;
use crate::error::Result;

impl Argument {
    /// The node for each parameter, by position or keyword. A parameter's names are joined by `|`.
    pub(crate) fn bind_all<'n>(
        function: &str,
        arguments: impl IntoIterator<Item = &'n Self>,
        parameters: &[&str],
    ) -> Result<Vec<Option<&'n Node>>> {
        let mut bound = vec![None; parameters.len()];
        let (named, plain): (Vec<&Self>, Vec<_>) =
            arguments.into_iter().partition(|argument| argument.keyword.is_some());
        for Self { keyword, value, offset } in named.into_iter().chain(plain) {
            let fail = |problem: String| FormulaError::at(*offset, problem);
            let place = match keyword {
                None => bound.iter().position(Option::is_none).ok_or_else(|| {
                    fail(format!("`{function}` takes at most {} argument(s)", parameters.len()))
                })?,
                Some(keyword) => {
                    let is_named = |names: &&str| names.split('|').any(|name| name == keyword);
                    parameters.iter().position(is_named).ok_or_else(|| {
                        let known = parameters.iter().filter_map(|names| names.split('|').next());
                        let kind = format!("argument of `{function}` called");
                        fail(UnknownName::new(&kind, keyword, known).to_string())
                    })?
                }
            };
            if bound[place].replace(value).is_some() {
                return Err(fail("this argument is given twice".to_owned()));
            }
        }
        let is_null =
            |node: &&Node| matches!(&node.kind, Kind::Name(n) if n == "None" || n == "NULL");
        Ok(bound.into_iter().map(|node| node.filter(|node| !is_null(node))).collect())
    }
}

impl Node {
    /// The first argument of a call, which must be there, and the others.
    pub(super) fn bind<const N: usize>(
        &self,
        first: &str,
        others: [&str; N],
    ) -> Result<(&Self, [Option<&Self>; N])> {
        let (function, arguments) = self.call().unwrap_or_default();
        let bound = Argument::bind_all(function, arguments, &[&[first], &others[..]].concat())?;
        Ok((self.given(bound[0], first)?, std::array::from_fn(|at| bound[at + 1])))
    }

    pub(super) fn given<'n>(&self, argument: Option<&'n Self>, name: &str) -> Result<&'n Self> {
        argument.ok_or_else(|| self.error(format!("`{self}` lacks its argument `{name}`")))
    }
}

/// The items of `[a, b]` or `c(a, b)`, or else the node itself.
fn items(node: &Node) -> Vec<&Node> {
    match (&node.kind, node.call()) {
        (Kind::List(items), _) => items.iter().collect(),
        (_, Some(("c", arguments))) => arguments.iter().map(|argument| &argument.value).collect(),
        _ => vec![node],
    }
}

/// A number, or arithmetic on numbers.
pub(super) fn number(node: &Node) -> Result<f64> {
    if let Kind::Negative(inner) = &node.kind {
        return number(inner).map(|number| -number);
    }
    if matches!(&node.kind, Kind::Name(name) if matches!(&**name, "inf" | "Inf" | "np.inf")) {
        return Ok(f64::INFINITY);
    }
    let number = Value::read(node)?.constant().filter(|number| !number.is_nan());
    number.ok_or_else(|| node.error("expected a number"))
}

/// A number, or a list of them.
pub(crate) fn numbers(node: &Node) -> Result<Vec<f64>> {
    items(node).into_iter().map(number).collect()
}

pub(super) fn count(node: &Node, least: usize) -> Result<usize> {
    let number = number(node)?;
    match number.fract() == 0.0 && number >= least as f64 {
        true => Ok(number as usize),
        false => Err(node.error(format!("expected a whole number from {least} up"))),
    }
}

pub(super) fn counts(node: &Node) -> Result<Vec<usize>> {
    items(node).into_iter().map(|item| count(item, 1)).collect()
}

pub(super) fn flag(node: Option<&Node>, default: bool) -> Result<bool> {
    let Some(node) = node else { return Ok(default) };
    match node.column().map(str::to_lowercase).as_deref() {
        Some("true" | "t") => Ok(true),
        Some("false" | "f") => Ok(false),
        _ => Err(node.error("expected `True` or `False`")),
    }
}

/// A level: text, a bare word or a number.
pub(super) fn label(node: &Node) -> Result<String> {
    match node.column() {
        Some(label) => Ok(label.to_owned()),
        None => number(node).map(|number| (number + 0.0).to_string()),
    }
}

pub(super) fn labels(node: &Node) -> Result<Vec<String>> {
    let labels: Vec<_> = items(node).into_iter().map(label).collect::<Result<_>>()?;
    let distinct: std::collections::HashSet<_> = labels.iter().collect();
    match distinct.len() == labels.len() && labels.len() > 1 {
        true => Ok(labels),
        false => Err(node.error("expected a list of distinct levels, as in ['low', 'high']")),
    }
}
