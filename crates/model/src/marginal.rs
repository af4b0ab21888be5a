//! Summing discrete parameters out of the log density, one after another.
//!
//! The terms that depend on a parameter are copied for each of its values, and replaced by the
//! log-sum-exp of the copies. Drawing the parameters back in the opposite order is then exact.

use std::collections::{BTreeSet, HashMap, HashSet};

use flujo_autodiff::{Expr, Graph, NodeId, Real, Shape};

use crate::builder::{Draft, ParameterDraft};
use crate::structure::SummedOut;
use crate::transform::Domain;

/// This many copies of a term are affordable however long the data are.
const ALWAYS_AFFORDABLE: usize = 16;

/// Otherwise the copies may have this many elements in all.
const MOST_ELEMENTS: usize = 5_000_000;

/// Or this many, where they are copies of copies.
const MOST_NESTED_ELEMENTS: usize = 200_000;

/// The copies never have more nodes than this.
const MOST_NODES: usize = 200_000;

pub(crate) struct Marginal<'g> {
    /// All the terms, and the priors alone, with the sums taken.
    pub terms: Vec<Expr<'g>>,
    pub priors: Vec<Expr<'g>>,
    /// For each observation, its term with the parameters of its own rows summed out.
    pub pointwise: Vec<Expr<'g>>,
    pub summed_out: Vec<SummedOut>,
    /// The terms and the priors before any scalar was summed out, if one was.
    pub unsummed: Option<[Vec<Expr<'g>>; 2]>,
}

/// `evidence` holds the terms of the observations, masked, then the potentials. `pointwise` holds
/// the first of those without their masks.
pub(crate) fn sum_out<'g>(
    discrete: &Discrete<'g>,
    draft: &Draft<'g>,
    priors: &[Expr<'g>],
    evidence: &[Expr<'g>],
    pointwise: &[Expr<'g>],
) -> Marginal<'g> {
    let graph = discrete.graph;
    let [stated, stated_priors, evidence] =
        [&[priors, evidence].concat(), priors, evidence].map(|terms| Terms::new(discrete, terms));
    let (mut terms, mut summed_priors) = (stated.clone(), stated_priors.clone());
    let (mut pointwise, mut summed_out, mut unsummed) = (pointwise.to_vec(), Vec::new(), None);
    // A transform that moves with a parameter would give each of its options another position.
    let continuous =
        draft.parameters.iter().filter(|it| !matches!(it.domain, Domain::Whole { .. }));
    let mut kept: HashSet<_> = continuous.flat_map(|it| discrete.behind(it.value)).collect();
    kept.extend(draft.sampled.iter().map(|&value| graph.id(value)));
    // Vectors go first, while their terms still have rows; and children before their parents.
    let mut order: Vec<_> = draft.parameters.iter().enumerate().rev().collect();
    order.retain(|(_, parameter)| !kept.contains(&graph.id(parameter.value)));
    order.sort_by_key(|(_, parameter)| parameter.value.shape() == Shape::Scalar);
    for (index, parameter) in order {
        let Some(sum) = Sum::plan(graph, parameter, &terms, &stated) else { continue };
        if parameter.value.shape() == Shape::Scalar && unsummed.is_none() {
            unsummed = Some([terms.to_vec(), summed_priors.to_vec()]);
        }
        let log_weights = sum.apply(&mut terms);
        let has_no_children = stated_priors.places(sum.unknown).len() == 1;
        if let &[user] = evidence.places(sum.unknown)
            && sum.by_rows
            && has_no_children
            && let Some(pointwise) = pointwise.get_mut(user)
        {
            *pointwise = sum.total(&sum.log_weights(&[*pointwise, priors[index]]));
        }
        sum.apply(&mut summed_priors);
        let log_weights = graph.id(graph.concatenate(log_weights));
        summed_out.push(SummedOut {
            parameter: index,
            options: sum.options,
            by_rows: sum.by_rows,
            log_weights,
        });
    }
    summed_out.reverse();
    Marginal {
        terms: terms.to_vec(),
        priors: summed_priors.to_vec(),
        pointwise,
        summed_out,
        unsummed,
    }
}

/// The values of the discrete parameters.
pub(crate) struct Discrete<'g> {
    graph: &'g Graph,
    nodes: BTreeSet<NodeId>,
}

impl<'g> Discrete<'g> {
    pub(crate) fn new(graph: &'g Graph, draft: &Draft<'g>) -> Self {
        let whole = draft.parameters.iter().filter(|it| matches!(it.domain, Domain::Whole { .. }));
        Self { graph, nodes: whole.map(|parameter| graph.id(parameter.value)).collect() }
    }

    /// Those that an expression is computed from.
    pub(crate) fn behind(&self, expr: Expr<'g>) -> Vec<NodeId> {
        let (Some(&first), Some(_)) = (self.nodes.first(), expr.graph()) else { return Vec::new() };
        // Nothing that was recorded before the first can depend on one.
        let mut found = self.graph.sources(expr, |node| node < first || self.nodes.contains(&node));
        found.retain(|&node| node >= first);
        found
    }
}

/// Terms that can be found by their discrete parameters, so that a sum never looks at the others.
#[derive(Clone)]
struct Terms<'d, 'g> {
    discrete: &'d Discrete<'g>,
    /// `None` where a sum has taken the term in.
    slots: Vec<Option<Expr<'g>>>,
    users: HashMap<NodeId, Vec<usize>>,
}

impl<'d, 'g> Terms<'d, 'g> {
    fn new(discrete: &'d Discrete<'g>, terms: &[Expr<'g>]) -> Self {
        let mut new = Self { discrete, slots: Vec::new(), users: HashMap::new() };
        terms.iter().for_each(|&term| new.push(term));
        new
    }

    fn push(&mut self, term: Expr<'g>) {
        for node in self.discrete.behind(term) {
            self.users.entry(node).or_default().push(self.slots.len());
        }
        self.slots.push(Some(term));
    }

    fn places(&self, unknown: Expr<'g>) -> &[usize] {
        self.users.get(&self.discrete.graph.id(unknown)).map_or(&[], Vec::as_slice)
    }

    fn of(&self, unknown: Expr<'g>) -> Vec<Expr<'g>> {
        self.places(unknown).iter().filter_map(|&at| self.slots[at]).collect()
    }

    fn to_vec(&self) -> Vec<Expr<'g>> {
        self.slots.iter().flatten().copied().collect()
    }
}

struct Sum<'g> {
    graph: &'g Graph,
    unknown: Expr<'g>,
    options: Vec<Vec<f64>>,
    by_rows: bool,
}

impl<'g> Sum<'g> {
    /// How to sum a parameter out of the terms, if that is possible and affordable. `stated`
    /// are the terms before any sum.
    fn plan(
        graph: &'g Graph,
        parameter: &ParameterDraft<'g>,
        terms: &Terms<'_, 'g>,
        stated: &Terms<'_, 'g>,
    ) -> Option<Self> {
        let Domain::Whole { lower, upper } = parameter.domain else { return None };
        let unknown = parameter.value;
        let (terms, stated) = (terms.of(unknown), stated.of(unknown));
        let (lower, upper) = (lower.known()?, upper.known()?);
        let levels =
            Some(upper - lower + 1.0).filter(|&count| count <= MOST_NODES as f64)? as usize;
        let size = unknown.shape().size();
        if parameter.law.event_axes > 0 || size == 0 || levels == 0 {
            return None;
        }
        let by_rows = unknown.shape() != Shape::Scalar
            && terms.iter().all(|&term| graph.is_elementwise_in(term, unknown));
        let digits = if by_rows { 1 } else { u32::try_from(size).ok()? };
        let count = levels.checked_pow(digits)?;
        let (nodes, elements) = graph.dependent_size(&terms, unknown);
        // Earlier sums may have copied these terms already, and the copies multiply.
        let stated = graph.dependent_size(&stated, unknown).1;
        let most = if elements > 3 * stated / 2 { MOST_NESTED_ELEMENTS } else { MOST_ELEMENTS };
        let is_cheap = count.saturating_mul(elements) <= most.max(ALWAYS_AFFORDABLE * stated);
        let option = |number: usize| {
            (0..digits).map(|digit| lower + (number / levels.pow(digit) % levels) as f64).collect()
        };
        (is_cheap && count.saturating_mul(nodes) <= MOST_NODES).then(|| Self {
            graph,
            unknown,
            options: (0..count).map(option).collect(),
            by_rows,
        })
    }

    /// Replaces the terms that depend on the parameter by one, and returns each option's weight.
    fn apply(&self, terms: &mut Terms<'_, 'g>) -> Vec<Expr<'g>> {
        let log_weights = self.log_weights(&terms.of(self.unknown));
        terms.places(self.unknown).to_vec().into_iter().for_each(|at| terms.slots[at] = None);
        terms.push(self.total(&log_weights));
        log_weights
    }

    fn log_weights(&self, terms: &[Expr<'g>]) -> Vec<Expr<'g>> {
        let joint: Expr =
            terms.iter().map(|&term| if self.by_rows { term } else { term.sum() }).sum();
        let weight = |option: &Vec<f64>| {
            let value = match option[..] {
                [value] => Expr::from(value).filling(self.unknown),
                _ => self.graph.constant(option.clone()).reshape(self.unknown.shape()),
            };
            self.graph.substitute(&[joint], &[(self.unknown, value)])[0]
        };
        self.options.iter().map(weight).collect()
    }

    fn total(&self, log_weights: &[Expr<'g>]) -> Expr<'g> {
        match self.by_rows {
            true => {
                log_weights[1..].iter().fold(log_weights[0], |sum, &weight| sum.ln_add_exp(weight))
            }
            false => self.graph.stack(log_weights).log_sum_exp(),
        }
    }
}
