//! The terms `gp()` and `hsgp()`.

use super::arguments::{counts, flag, number, numbers};
use super::{Argument, Atom, AtomKind, Named, Node, Use, Uses, folded};
use crate::error::Result;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Covariance {
    ExpQuad,
    Matern52,
    Matern32,
    Matern12,
    Periodic(f64),
}

#[derive(Clone, Debug)]
pub(crate) struct ProcessTerm {
    /// The function with its inputs and any group, so that settings do not rename its variables.
    pub name: String,
    pub written: String,
    pub inputs: Vec<Named>,
    pub by: Option<String>,
    pub covariance: Covariance,
    pub is_exact: bool,
    pub is_isotropic: bool,
    pub sizes: Option<Vec<usize>>,
    pub boundaries: Option<Vec<f64>>,
    pub covering: Option<[f64; 2]>,
}

impl ProcessTerm {
    pub(super) fn read(node: &Node) -> Result<Self> {
        let (function, arguments) = node.call().unwrap_or_default();
        let (options, inputs): (Vec<&Argument>, Vec<_>) =
            arguments.iter().partition(|argument| argument.keyword.is_some());
        let inputs = inputs.into_iter().map(|input| Named::varying(&input.value));
        let inputs = inputs.collect::<Result<Vec<_>>>()?;
        let names = [
            "m|k|size",
            "c|boundary",
            "by",
            "cov",
            "period",
            "iso",
            "covering",
            "share_cov",
            "scale",
        ];
        let bound = Argument::bind_all(function, options, &names)?;
        let [sizes, boundaries, by, covariance, period, iso, covering, shares, scales] =
            std::array::from_fn(|at| bound[at]);
        let is_exact = function == "gp" && sizes.is_none();
        if !(1..=if is_exact { 20 } else { 3 }).contains(&inputs.len()) {
            return Err(node.error("`hsgp` takes from 1 to 3 columns, and `gp` up to 20"));
        }
        if let Some(setting) = boundaries.or(covering).filter(|_| is_exact) {
            return Err(setting.error("an exact process has no boundary; use `hsgp`"));
        }
        if !flag(shares, true)? {
            return Err(node.error("the groups of `by` share one amplitude and length-scale"));
        }
        if flag(scales, false)? {
            return Err(node.error("write `scale(x)` for the input, in place of `scale=True`"));
        }
        let by = by.map(|by| match Atom::read(by)?.kind {
            AtomKind::Column(column) | AtomKind::Factor { column, .. } => Ok(column),
            AtomKind::Numbers(..) => Err(by.error("expected a column of group labels")),
        });
        let by = by.transpose()?;
        let covering = covering.map(|ends| match numbers(ends)?[..] {
            [lower, upper] => Ok([lower, upper]),
            _ => Err(ends.error("expected two numbers, as in [0, 30]")),
        });
        let shown = inputs.iter().map(|input| input.name.clone());
        let shown: Vec<_> = shown.chain(by.iter().map(|by| format!("by={by}"))).collect();
        let covariance = read_covariance(node, covariance, period)?;
        let repeat = period.map_or_else(String::new, |period| format!(", period={period}"));
        Ok(Self {
            name: format!("{function}({}{repeat})", shown.join(", ")),
            written: node.to_string(),
            is_isotropic: flag(iso, false)? || inputs.len() == 1,
            inputs,
            by,
            covariance,
            is_exact,
            sizes: sizes.map(counts).transpose()?,
            boundaries: boundaries.map(numbers).transpose()?,
            covering: covering.transpose()?,
        })
    }

    pub(crate) fn uses<'f>(&'f self, uses: &mut Uses<'f>) {
        self.inputs.iter().for_each(|input| input.value.uses(uses));
        uses.extend(self.by.as_deref().map(|by| (by, Use::Groups)));
    }
}

fn read_covariance(call: &Node, name: Option<&Node>, period: Option<&Node>) -> Result<Covariance> {
    let folded = name.map(|name| folded(name.column().unwrap_or_default()));
    Ok(match (folded.as_deref(), period) {
        (None | Some("periodic"), Some(period)) => Covariance::Periodic(number(period)?),
        (None | Some("expquad"), None) => Covariance::ExpQuad,
        (Some("matern52"), None) => Covariance::Matern52,
        (Some("matern32"), None) => Covariance::Matern32,
        (Some("matern12" | "exponential"), None) => Covariance::Matern12,
        _ => {
            return Err(name.unwrap_or(call).error(
                "expected 'ExpQuad', 'Matern52', 'Matern32' or 'Matern12', or else a `period`",
            ));
        }
    })
}
