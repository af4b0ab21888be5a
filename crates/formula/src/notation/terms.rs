//! The right side of a formula, multiplied out into terms by Wilkinson and Rogers' rules.

use std::collections::{HashMap, HashSet};

use super::arguments::count;
use super::{Atom, AtomKind, Kind, Named, Node, Operator, ProcessTerm, Use, Uses};
use crate::error::Result;
use crate::limits::{ORDER, PRODUCTS, TERMS, VARYING};

/// An interaction, as positions among the atoms, in the order written.
type Term = Vec<usize>;

#[derive(Clone, Debug, Default)]
pub(crate) struct RightSide {
    pub atoms: Vec<Atom>,
    pub has_intercept: bool,
    pub terms: Vec<Term>,
    pub offsets: Vec<Named>,
    pub groups: Vec<GroupTerm>,
    pub processes: Vec<ProcessTerm>,
}

/// `(terms | columns)`, for one grouping.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct GroupTerm {
    pub columns: Vec<String>,
    pub has_intercept: bool,
    pub terms: Vec<Term>,
    pub is_correlated: bool,
}

impl RightSide {
    /// `formed` counts the terms that are made on the way, over all the formulas of a text.
    pub(crate) fn read(node: &Node, formed: &mut usize) -> Result<Self> {
        let mut reader =
            Reader { leaves: Vec::new(), places: HashMap::new(), atoms: HashMap::new(), formed };
        let sum = reader.sum(node)?;
        let mut side = Self { has_intercept: sum.intercept.unwrap_or(true), ..Self::default() };
        for term in sum.terms {
            let leaf = reader.leaves[term[0]];
            match (term.len(), leaf.call().unwrap_or_default().0, &leaf.kind) {
                (1, "offset", _) => side.offsets.push(Named::read(leaf.bind("x", [])?.0)?),
                (1, "gp" | "hsgp", _) => side.processes.push(ProcessTerm::read(leaf)?),
                (1, _, Kind::Chain(effects, rest)) => reader.groups(effects, rest, &mut side)?,
                _ => {
                    let term = reader.interaction(&term, &mut side.atoms)?;
                    side.terms.push(term);
                }
            }
            VARYING.check(side.groups.len() + side.processes.len())?;
        }
        Ok(side)
    }

    pub(crate) fn uses<'f>(&'f self, uses: &mut Uses<'f>) {
        self.atoms.iter().for_each(|atom| atom.uses(uses));
        self.offsets.iter().for_each(|offset| offset.value.uses(uses));
        self.processes.iter().for_each(|process| process.uses(uses));
        let columns = self.groups.iter().flat_map(|group| &group.columns);
        uses.extend(columns.map(|column| (column.as_str(), Use::Groups)));
    }
}

/// Distinct terms, over leaves of the tree.
#[derive(Clone, Default)]
struct Sum {
    intercept: Option<bool>,
    terms: Vec<Term>,
    seen: HashSet<Term>,
}

fn sorted(term: &Term) -> Term {
    let mut sorted = term.clone();
    sorted.sort_unstable();
    sorted
}

fn joined(left: &[usize], right: &[usize]) -> Term {
    left.iter().chain(right.iter().filter(|leaf| !left.contains(leaf))).copied().collect()
}

struct Reader<'n, 'f> {
    leaves: Vec<&'n Node>,
    /// The leaf for each text, and the atom for each leaf.
    places: HashMap<String, usize>,
    atoms: HashMap<usize, usize>,
    formed: &'f mut usize,
}

impl<'n> Reader<'n, '_> {
    fn add(&mut self, sum: &mut Sum, terms: impl IntoIterator<Item = Term>) -> Result<()> {
        for term in terms {
            ORDER.check(term.len())?;
            *self.formed = PRODUCTS.check(*self.formed + 1)?;
            if sum.seen.insert(sorted(&term)) {
                sum.terms.push(term);
                TERMS.check(sum.terms.len())?;
            }
        }
        Ok(())
    }

    fn add_products(&mut self, sum: &mut Sum, left: &[Term], right: &[Term]) -> Result<()> {
        self.add(sum, left.iter().flat_map(|a| right.iter().map(|b| joined(a, b))))
    }

    fn sum(&mut self, node: &'n Node) -> Result<Sum> {
        let mut sum = Sum::default();
        match &node.kind {
            Kind::Number(number @ (0.0 | 1.0)) => sum.intercept = Some(*number == 1.0),
            Kind::Number(_) | Kind::List(_) => {
                return Err(node.error("only 0 and 1 are terms; put arithmetic in `I()`"));
            }
            Kind::Negative(inner) => {
                let inner = self.sum(inner)?;
                if !inner.terms.is_empty() {
                    return Err(node
                        .error("there is nothing to take this from; to negate it write `I(-x)`"));
                }
                sum.intercept = inner.intercept.map(|is_there| !is_there);
            }
            Kind::Parentheses(inner) => match &inner.kind {
                Kind::Chain(_, rest) if rest[0].0.level() == Operator::Bar.level() => {
                    return self.leaf(inner);
                }
                _ => return self.sum(inner),
            },
            Kind::Chain(first, rest) => {
                sum = self.sum(first)?;
                for (operator, operand) in rest {
                    sum = self.combine(sum, *operator, operand)?;
                }
            }
            _ => return self.leaf(node),
        }
        Ok(sum)
    }

    fn leaf(&mut self, node: &'n Node) -> Result<Sum> {
        let key = node.column().map_or_else(|| node.to_string(), |column| format!("`{column}`"));
        let place = *self.places.entry(key).or_insert(self.leaves.len());
        if place == self.leaves.len() {
            self.leaves.push(node);
        }
        let mut sum = Sum::default();
        self.add(&mut sum, [vec![place]]).map(|()| sum)
    }

    fn combine(&mut self, mut left: Sum, operator: Operator, operand: &'n Node) -> Result<Sum> {
        if operator == Operator::Power {
            if left.terms.len() < 2 {
                return Err(
                    operand.error("`^` crosses the terms of a sum; for a power write `I(x^2)`")
                );
            }
            // Each round crosses the newest terms with the first ones, until none is new.
            let (base, mut done) = (left.terms.clone(), 0);
            for _ in 1..count(operand, 1)?.min(ORDER.most + 1) {
                let newest = left.terms[done..].to_vec();
                done = left.terms.len();
                self.add_products(&mut left, &newest, &base)?;
            }
            return Ok(left);
        }
        if operator.level() == Operator::Bar.level() {
            return Err(operand.error("a group effect needs parentheses, as in `x + (1 | g)`"));
        } else if operator.level() == Operator::Less.level() {
            return Err(operand.error("put a comparison in `I()`, as in `I(x > 0)`"));
        }
        let right = self.sum(operand)?;
        if operator.level() > Operator::Plus.level() {
            if left.terms.is_empty() || right.terms.is_empty() {
                return Err(operand.error("0 and 1 cannot interact; put arithmetic in `I()`"));
            } else if left.terms.len() == 1 && left.terms == right.terms {
                return Err(
                    operand.error("this crosses a term with itself; for a square write `I(x^2)`")
                );
            }
        }
        match operator {
            Operator::Plus => self.add(&mut left, right.terms)?,
            Operator::Minus => {
                *self.formed = PRODUCTS.check(*self.formed + left.terms.len())?;
                if right.seen.is_disjoint(&left.seen) && right.intercept.is_none() {
                    return Err(operand.error(
                        "`-` removes a term, and this one is not there; for a difference write \
                         `I(a - b)`, and put a name with a hyphen in backticks",
                    ));
                }
                left.terms.retain(|term| !right.seen.contains(&sorted(term)));
                left.seen.retain(|term| !right.seen.contains(term));
                left.intercept = right.intercept.map(|is_there| !is_there).or(left.intercept);
                return Ok(left);
            }
            Operator::Times => {
                let before = left.terms.clone();
                self.add(&mut left, right.terms.clone())?;
                self.add_products(&mut left, &before, &right.terms)?;
            }
            Operator::Over => {
                let join = |all: Term, term: &Term| {
                    let all = joined(&all, term);
                    ORDER.check(all.len()).map(|_| all)
                };
                let whole = left.terms.iter().try_fold(Term::new(), join)?;
                self.add_products(&mut left, &[whole], &right.terms)?;
            }
            _ if left.intercept.or(right.intercept).is_some() => {
                return Err(operand.error("0 and 1 cannot interact; add them outside"));
            }
            _ => {
                let before = std::mem::take(&mut left).terms;
                self.add_products(&mut left, &before, &right.terms)?;
            }
        }
        left.intercept = right.intercept.or(left.intercept);
        Ok(left)
    }

    /// A term over leaves as one over atoms.
    fn interaction(&mut self, term: &Term, atoms: &mut Vec<Atom>) -> Result<Term> {
        let atom = |&place: &usize| {
            if let Some(&atom) = self.atoms.get(&place) {
                return Ok(atom);
            }
            let leaf = self.leaves[place];
            let problem = match (leaf.call().unwrap_or_default().0, &leaf.kind) {
                ("gp" | "hsgp", _) => "a process stands alone; for one in each group add `by=g`",
                ("offset", _) => "an offset stands alone; add it with `+`",
                (_, Kind::Chain(..)) => "a group effect stands alone; for a slope write `(x | g)`",
                _ => {
                    self.atoms.insert(place, atoms.len());
                    atoms.push(Atom::read(leaf)?);
                    return Ok(atoms.len() - 1);
                }
            };
            Err(leaf.error(problem))
        };
        term.iter().map(atom).collect()
    }

    fn groups(
        &mut self,
        effects: &'n Node,
        rest: &'n [(Operator, Node)],
        side: &mut RightSide,
    ) -> Result<()> {
        let [(bar, grouping)] = rest else {
            return Err(rest[1].1.error("a group term has one `|`, as in `(x | g)`"));
        };
        let (sum, groupings) = (self.sum(effects)?, self.sum(grouping)?);
        let has_intercept = sum.intercept.unwrap_or(true);
        if !has_intercept && sum.terms.is_empty() {
            return Err(effects.error("this leaves nothing to vary by group"));
        } else if groupings.terms.is_empty() || groupings.intercept.is_some() {
            return Err(grouping.error("expected a column of group labels"));
        }
        let terms = sum.terms.iter().map(|term| self.interaction(term, &mut side.atoms));
        let terms = terms.collect::<Result<Vec<_>>>()?;
        VARYING.check(groupings.terms.len())?;
        for grouping in &groupings.terms {
            let column = |&place: &usize| match Atom::read(self.leaves[place])?.kind {
                AtomKind::Column(column) | AtomKind::Factor { column, .. } => Ok(column),
                _ => Err(self.leaves[place].error("expected a column of group labels")),
            };
            let columns: Vec<_> = grouping.iter().map(column).collect::<Result<_>>()?;
            let is_correlated = *bar == Operator::Bar;
            let group = GroupTerm { columns, has_intercept, terms: terms.clone(), is_correlated };
            let overlaps = |other: &GroupTerm| {
                other.has_same_grouping(&group)
                    && (other.has_intercept && has_intercept
                        || other.terms.iter().any(|term| terms.contains(term)))
            };
            if side.groups.contains(&group) {
                continue;
            } else if side.groups.iter().any(overlaps) {
                return Err(effects.error(
                    "this gives the groups an effect that they have already; `(x | g)` includes an \
                     intercept, so write it alone, or `(1 | g) + (0 + x | g)`",
                ));
            }
            side.groups.push(group);
        }
        Ok(())
    }
}

impl GroupTerm {
    pub(crate) fn has_same_grouping(&self, other: &Self) -> bool {
        self.columns.len() == other.columns.len()
            && self.columns.iter().all(|column| other.columns.contains(column))
    }
}
