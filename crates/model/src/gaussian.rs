//! Which parameters have a jointly normal prior, given the others.
//!
//! The families name the candidates. Whether some of them are normal together is then tested on
//! numbers, which sees through any expression: the prior's gradient must be affine in them.

use std::cmp::Reverse;
use std::collections::HashSet;
use std::ops::Range;

use flujo_autodiff::{Executor, NodeId};
use flujo_core::BlockKind;

use crate::model::Compiled;
use crate::structure::{Order, Structure};

const NORMAL_FAMILIES: [&str; 5] =
    ["Normal", "MvNormal", "ZeroSumNormal", "AR", "GaussianRandomWalk"];

/// A block this small must also enter the predictors linearly. If it does not, it is a scale or a
/// length in all but name, as `v` is in `exp(v) * z`, and is better treated as one.
const SMALL: usize = 3;

/// The indices of the Gaussian blocks in the layout. Where two exclude each other, as a scale and
/// what it scales do, the larger stays.
pub(crate) fn blocks(model: &Compiled) -> Vec<usize> {
    let Compiled { structure, layout, .. } = model;
    let candidates = candidates(structure);
    let (predictors, spreads) = predictors(structure, &candidates);
    let coordinates = |block: usize| layout.blocks()[block].coordinates.clone();
    let is_small = |block: usize| coordinates(block).len() <= SMALL;
    let mut blocks: Vec<usize> = (structure.sampled_indices().enumerate())
        .filter(|(block, at)| {
            candidates.contains(at) && !(is_small(*block) && spreads.contains(at))
        })
        .map(|(block, _)| block)
        .collect();
    let Some(mut probe) = Probe::new(model, &predictors).filter(|_| !blocks.is_empty()) else {
        return Vec::new();
    };
    let all: Vec<_> = blocks.iter().map(|&block| coordinates(block)).collect();
    if probe.is_prior_normal(&all) && probe.are_predictors_linear(&all) {
        return blocks;
    }
    // Of two alike, the later stays: a parent is stated before its child.
    blocks.sort_by_key(|&block| Reverse((coordinates(block).len(), block)));
    let (mut kept, mut linear) = (Vec::new(), Vec::new());
    blocks.retain(|&block| {
        let with = |others: &[Range<usize>]| [others, &[coordinates(block)]].concat();
        let is_linear = probe.are_predictors_linear(&with(&linear));
        let stays = (is_linear || !is_small(block)) && probe.is_prior_normal(&with(&kept));
        kept.extend(stays.then(|| coordinates(block)));
        linear.extend((stays && is_linear).then(|| coordinates(block)));
        stays
    });
    blocks.sort_unstable();
    blocks
}

/// The parameters of a normal family on which only the priors of other such parameters depend.
fn candidates(structure: &Structure) -> HashSet<usize> {
    let (normal, others): (Vec<_>, Vec<_>) =
        structure.parameters.iter().enumerate().partition(|(_, parameter)| {
            NORMAL_FAMILIES.contains(&parameter.term.family) && parameter.order == Order::Free
        });
    let inputs: Vec<_> = others.iter().flat_map(|(_, other)| other.term.inputs.clone()).collect();
    let parents: HashSet<_> = structure.parameters_of(&inputs).into_iter().collect();
    normal.into_iter().map(|(at, _)| at).filter(|at| !parents.contains(at)).collect()
}

/// Each observation's predictor: what lies under the link in the input that has most to do with
/// the candidates. Then the parameters of its other inputs.
fn predictors(structure: &Structure, candidates: &HashSet<usize>) -> (Vec<NodeId>, HashSet<usize>) {
    let reach = |node: NodeId| -> usize {
        let own = structure.parameters_of(&[node]).into_iter().filter(|at| candidates.contains(at));
        own.map(|at| structure.parameters[at].coordinate_count).sum()
    };
    let (mut predictors, mut spreads) = (Vec::new(), HashSet::new());
    for observation in &structure.observations {
        let mut inputs = observation.term.inputs.clone();
        inputs.sort_by_cached_key(|&input| Reverse(reach(input)));
        let Some((&(mut node), others)) = inputs.split_first() else { continue };
        let own = structure.parameters_of(&[node]);
        spreads.extend(structure.parameters_of(others).into_iter().filter(|at| !own.contains(at)));
        while structure.parameter_at(node).is_none() {
            let mut operands = structure.recording.operands(node).to_vec();
            operands.retain(|&operand| reach(operand) > 0);
            operands.dedup();
            let [only] = operands[..] else { break };
            node = only;
        }
        predictors.push(node);
    }
    (predictors, spreads)
}

/// Evaluates the prior's gradient and the predictors along lines through one generic point.
struct Probe {
    prior: Executor,
    predictors: Executor,
    predictor_count: usize,
    dimension: usize,
    /// A position, followed by the summed-out parameters.
    origin: Vec<f64>,
}

impl Probe {
    fn new(model: &Compiled, predictors: &[NodeId]) -> Option<Self> {
        let Compiled { structure, layout, .. } = model;
        let mut origin: Vec<_> = (0..layout.dimension()).map(|at| generic(at, 0.618_034)).collect();
        for block in layout.blocks() {
            if let BlockKind::Integer { lower, upper } = &block.kind {
                let values =
                    lower.iter().zip(upper).map(|(&lower, &upper)| lower.max(1.0).min(upper));
                origin.splice(block.coordinates.clone(), values);
            }
        }
        for summed in &structure.summed_out {
            let size = structure.parameters[summed.parameter].coordinate_count;
            origin.extend(summed.options[summed.options.len() / 2].iter().cycle().take(size));
        }
        let mut compiler = structure.recording.compiler();
        let prior = compiler.gradient(structure.parts[0], &structure.position(0)).ok()?;
        let inputs = structure.position(structure.summed_out.len());
        let predictors = compiler.program(&inputs, predictors).ok()?;
        Some(Self {
            prior: prior.executor(),
            predictor_count: predictors.output_length(),
            predictors: predictors.executor(),
            dimension: layout.dimension(),
            origin,
        })
    }

    /// Three evenly spaced points that differ in these coordinates.
    fn line(&self, ranges: &[Range<usize>]) -> [Vec<f64>; 3] {
        [0.0, 1.0, 2.0].map(|steps| {
            let mut point = self.origin.clone();
            let coordinates = ranges.iter().cloned().flatten();
            coordinates.for_each(|at| point[at] += steps * generic(at, 0.414_214));
            point
        })
    }

    fn is_prior_normal(&mut self, ranges: &[Range<usize>]) -> bool {
        let gradients = self.line(ranges).map(|point| {
            let mut gradient = vec![0.0; self.dimension];
            self.prior.gradient(&point[..self.dimension], &mut gradient);
            gradient
        });
        ranges.iter().cloned().flatten().all(|at| is_straight(&gradients, at))
    }

    fn are_predictors_linear(&mut self, ranges: &[Range<usize>]) -> bool {
        let values = self.line(ranges).map(|point| {
            let mut values = vec![0.0; self.predictor_count];
            self.predictors.run(&point, &mut values);
            values
        });
        // A predictor that is missing says nothing.
        (0..self.predictor_count).all(|at| values[0][at].is_nan() || is_straight(&values, at))
    }
}

/// A number in (0.1, 0.6) that has nothing to do with its neighbours.
fn generic(index: usize, stride: f64) -> f64 {
    0.1 + 0.5 * ((index + 1) as f64 * stride).fract()
}

/// Whether the second difference of an element is no more than rounding.
fn is_straight(values: &[Vec<f64>; 3], at: usize) -> bool {
    let [first, middle, last] = values.each_ref().map(|values| values[at]);
    (first - 2.0 * middle + last).abs() <= 1e-7 * (first.abs() + last.abs())
}
