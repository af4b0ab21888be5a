//! Which terms of the density read which elements of a parameter, found by moving the elements.

use flujo_autodiff::{Executor, NodeId, Program};
use ndarray::ArrayView2;

use crate::ModelError;
use crate::model::Compiled;
use crate::structure::Structure;

/// So many parameters are examined, the largest first.
const MOST_PARAMETERS: usize = 16;
/// A group has at most this many coordinates of one parameter.
const WIDEST: usize = 16;
/// A branch can hide what a term reads, so this many draws are examined.
const DRAWS: usize = 4;

/// The elements of all the terms that add up to the log density, end to end.
pub(super) struct Terms {
    pub nodes: Vec<NodeId>,
    /// Where each node's elements start, and where the last end.
    pub starts: Vec<usize>,
    program: Program,
}

impl Terms {
    pub(super) fn new(structure: &Structure, nodes: Vec<NodeId>) -> Result<Self, ModelError> {
        let (mut compiler, mut starts) = (structure.recording.compiler(), vec![0]);
        for (at, &node) in nodes.iter().enumerate() {
            starts.push(starts[at] + compiler.shape(node)?.size());
        }
        Ok(Self { program: compiler.program(&structure.position(0), &nodes)?, nodes, starts })
    }

    fn at(&self, executor: &mut Executor, position: &[f64]) -> Vec<f64> {
        let mut values = vec![0.0; self.program.output_length()];
        executor.run(position, &mut values);
        values
    }
}

/// Groups of coordinates, of which no term reads two.
pub(super) struct Grouping {
    /// They are all of one size.
    pub groups: Vec<Vec<usize>>,
    /// For each term, the group that it reads.
    pub owners: Vec<Option<usize>>,
}

/// The groupings, those with the most groups first. Parameters that are grouped alike, such as the
/// intercepts and the slopes of one factor, share one.
pub(super) fn groupings(
    model: &Compiled,
    terms: &Terms,
    positions: ArrayView2<'_, f64>,
) -> Vec<Grouping> {
    let mut candidates = Vec::new();
    for (index, block) in model.blocks() {
        let (parameter, count) = (&model.structure.parameters[index], block.coordinates.len());
        if count > 1 && count == parameter.shape.size() && !parameter.term.is_whole {
            candidates.push((block.coordinates.start, parameter.shape.as_columns()));
        }
    }
    candidates.sort_by_key(|&(_, (rows, columns))| std::cmp::Reverse(rows * columns));
    let mut found = Vec::<Grouping>::new();
    for &(start, (rows, columns)) in candidates.iter().take(MOST_PARAMETERS) {
        // By elements, by rows and by columns: the groups' number, stride, size and inner stride.
        let ways =
            [(rows * columns, 1, 1, 1), (rows, columns, columns, 1), (columns, 1, rows, columns)];
        let ways = ways.into_iter().take(if columns > 1 { 3 } else { 1 });
        let grouping = ways.filter(|way| way.0 > 1 && way.2 <= WIDEST).find_map(
            |(count, stride, size, inner)| {
                let group = |at: usize| {
                    Vec::from_iter((0..size).map(|own| start + at * stride + own * inner))
                };
                Grouping::new((0..count).map(group).collect(), terms, positions)
            },
        );
        let Some(new) = grouping else { continue };
        match found.iter_mut().find(|known| known.is_like(&new)) {
            Some(known) => known.absorb(new),
            None => found.push(new),
        }
    }
    found.sort_by_key(|grouping| std::cmp::Reverse(grouping.groups.len()));
    found
}

impl Grouping {
    /// For each bit of a group's number, the groups that have it clear are moved, and then those
    /// that have it set. A term that reads one group changes with just one of the two.
    fn new(groups: Vec<Vec<usize>>, terms: &Terms, positions: ArrayView2<'_, f64>) -> Option<Self> {
        let (bits, mut executor) = ((groups.len() - 1).ilog2() + 1, terms.program.executor());
        let mut changes = vec![[0_usize; 2]; terms.program.output_length()];
        let draws = positions.outer_iter().step_by(positions.nrows().div_ceil(DRAWS).max(1));
        for (position, sign) in draws.zip([1.0, -1.0].into_iter().cycle()) {
            let before = terms.at(&mut executor, &position.to_vec());
            for (bit, side) in (0..bits).flat_map(|bit| [(bit, 0), (bit, 1)]) {
                let mut moved = position.to_vec();
                for (_, group) in groups.iter().enumerate().filter(|(at, _)| at >> bit & 1 == side)
                {
                    for (own, &at) in group.iter().enumerate() {
                        moved[at] += sign * (1.0 + moved[at].abs()) / (2.0 + own as f64).sqrt();
                    }
                }
                let after = terms.at(&mut executor, &moved);
                for ((changes, before), after) in changes.iter_mut().zip(&before).zip(after) {
                    changes[side] |= usize::from(*before != after) << bit;
                    if changes[0] & changes[1] != 0 {
                        return None;
                    }
                }
            }
        }
        let owner = |[clear, set]: [usize; 2]| match clear | set {
            0 => Some(None),
            all => (all.count_ones() == bits && set < groups.len()).then_some(Some(set)),
        };
        Some(Self { owners: changes.into_iter().map(owner).collect::<Option<_>>()?, groups })
    }

    fn is_like(&self, other: &Self) -> bool {
        let mut shared =
            self.owners.iter().zip(&other.owners).filter_map(|(a, b)| a.zip(*b)).peekable();
        self.groups.len() == other.groups.len()
            && shared.peek().is_some()
            && shared.all(|(a, b)| a == b)
    }

    fn absorb(&mut self, other: Self) {
        self.groups.iter_mut().zip(other.groups).for_each(|(group, more)| group.extend(more));
        self.owners
            .iter_mut()
            .zip(other.owners)
            .for_each(|(owner, other)| *owner = owner.or(other));
    }

    /// For each place in a group, numbers in proportion to each term's slope in that coordinate.
    pub(super) fn slopes(&self, terms: &Terms, position: &[f64]) -> Vec<Vec<f64>> {
        let mut executor = terms.program.executor();
        let slopes = |own: usize| {
            let [below, above] = [-1e-6, 1e-6].map(|step| {
                let mut moved = position.to_vec();
                self.groups.iter().for_each(|group| moved[group[own]] += step);
                terms.at(&mut executor, &moved)
            });
            above.iter().zip(below).map(|(above, below)| above - below).collect()
        };
        (0..self.groups[0].len()).map(slopes).collect()
    }
}
