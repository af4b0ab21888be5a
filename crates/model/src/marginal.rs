//! Summing discrete parameters out of the log density, one after another.
//!
//! The terms that depend on a parameter are copied for each of its values, and replaced by the
//! log-sum-exp of the copies. Drawing the parameters back in the opposite order is then exact.

use flujo_autodiff::{Expr, Graph, Real, Shape};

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
    graph: &'g Graph,
    draft: &Draft<'g>,
    priors: &[Expr<'g>],
    evidence: &[Expr<'g>],
    pointwise: &[Expr<'g>],
) -> Marginal<'g> {
    let mut marginal = Marginal {
        terms: [priors, evidence].concat(),
        priors: priors.to_vec(),
        pointwise: pointwise.to_vec(),
        summed_out: Vec::new(),
        unsummed: None,
    };
    let stated = marginal.terms.clone();
    // Vectors go first, while their terms still have rows; and children before their parents.
    let mut order: Vec<_> = draft.parameters.iter().enumerate().rev().collect();
    order.sort_by_key(|(_, parameter)| parameter.value.shape() == Shape::Scalar);
    for (index, parameter) in order {
        let Some(sum) = Sum::plan(graph, draft, parameter, &marginal.terms, &stated) else {
            continue;
        };
        if parameter.value.shape() == Shape::Scalar && marginal.unsummed.is_none() {
            marginal.unsummed = Some([marginal.terms.clone(), marginal.priors.clone()]);
        }
        let log_weights = sum.apply(&mut marginal.terms);
        if sum.by_rows {
            let users: Vec<_> = (0..evidence.len()).filter(|&at| sum.is_in(evidence[at])).collect();
            let has_no_children = priors.iter().filter(|&&prior| sum.is_in(prior)).count() == 1;
            if let (&[user], true) = (&users[..], has_no_children)
                && let Some(pointwise) = marginal.pointwise.get_mut(user)
            {
                *pointwise = sum.total(&sum.log_weights(&[*pointwise, priors[index]]));
            }
        }
        sum.apply(&mut marginal.priors);
        let log_weights = graph.id(graph.concatenate(log_weights));
        let summed =
            SummedOut { parameter: index, options: sum.options, by_rows: sum.by_rows, log_weights };
        marginal.summed_out.insert(0, summed);
    }
    marginal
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
        draft: &Draft<'g>,
        parameter: &ParameterDraft<'g>,
        terms: &[Expr<'g>],
        stated: &[Expr<'g>],
    ) -> Option<Self> {
        let Domain::Whole { lower, upper } = parameter.domain else { return None };
        let unknown = parameter.value;
        let is_kept = draft.sampled.iter().any(|&kept| graph.id(kept) == graph.id(unknown));
        // A transform that moves with the parameter would give each option another position.
        let mut continuous =
            draft.parameters.iter().filter(|other| !matches!(other.domain, Domain::Whole { .. }));
        let moves_a_bound = continuous.any(|other| graph.depends_on(other.value, unknown));
        let (lower, upper) = (lower.known()?, upper.known()?);
        let levels =
            Some(upper - lower + 1.0).filter(|&count| count <= MOST_NODES as f64)? as usize;
        let size = unknown.shape().size();
        if is_kept || moves_a_bound || parameter.law.event_axes > 0 || size == 0 || levels == 0 {
            return None;
        }
        let by_rows = unknown.shape() != Shape::Scalar
            && terms.iter().all(|&term| graph.is_elementwise_in(term, unknown));
        let digits = if by_rows { 1 } else { u32::try_from(size).ok()? };
        let count = levels.checked_pow(digits)?;
        let (nodes, elements) = graph.dependent_size(terms, unknown);
        // Earlier sums may have copied these terms already, and the copies multiply.
        let stated = graph.dependent_size(stated, unknown).1;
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

    fn is_in(&self, term: Expr<'g>) -> bool {
        self.graph.depends_on(term, self.unknown)
    }

    /// Replaces the terms that depend on the parameter by one, and returns each option's weight.
    fn apply(&self, terms: &mut Vec<Expr<'g>>) -> Vec<Expr<'g>> {
        let dependent: Vec<_> = terms.extract_if(.., |term| self.is_in(*term)).collect();
        let log_weights = self.log_weights(&dependent);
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
