//! Rewrites that reorder or merge the rows of a sum.
//!
//! They apply when everything that differs between rows is known: data, positions and matrices.

use flujo_math::Function::{Mul, Select, TimesOrZero};
use rustc_hash::FxHashMap;

use super::matrix::LARGEST_COPIED;
use super::{Id, Index, Ir, KnownMatrix, Op, Shared};

/// Shorter sums are left alone, since a vector instruction covers them in a few steps.
pub(super) const FEWEST_ROWS: usize = 24;

/// Up to this many distinct rows become scalar terms, which other sums can share.
const MOST_SCALAR_TERMS: usize = 3;

/// Sorting copies the data, so many rows are sorted only if each holds at most this many numbers.
/// Wider ones cost much more than their gathers anyway.
const WIDEST_SORTED: usize = 6;

/// From this many rows on, a sample of them is searched for repeats before all are.
const FEWEST_SAMPLED: usize = 1 << 14;

impl Ir {
    /// The arrays that `rows` is computed from row by row, itself included, in order.
    pub(super) fn row_nodes(&self, rows: Id) -> Vec<Id> {
        let is_source = |id: Id| self.is_scalar(id) || !matches!(self[id].op, Op::Map(_));
        let mut nodes = self.needed(&[rows], is_source);
        nodes.retain(|&id| !self.is_scalar(id));
        nodes
    }

    /// [`Ir::row_nodes`], if there are enough rows and they can be taken in any order at no cost.
    fn movable_rows(&self, rows: Id) -> Option<Vec<Id>> {
        let nodes = (self[rows].length >= FEWEST_ROWS).then(|| self.row_nodes(rows))?;
        let is_movable = |&id: &Id| {
            matches!(self[id].op, Op::Map(_) | Op::Array(_) | Op::Gather(_) | Op::Product(_))
        };
        nodes.iter().all(is_movable).then_some(nodes)
    }

    /// The rows in an order that makes runs of the gather with the most groups. Its adjoint is
    /// then a segmented sum.
    pub(super) fn sorted_by_group(&mut self, rows: Id) -> Id {
        let Some(nodes) = self.movable_rows(rows) else { return rows };
        let mut indices: Vec<_> = nodes.iter().filter_map(|&id| self.gather_index(id)).collect();
        let width: usize = nodes.iter().map(|&id| self.width(id)).sum();
        let is_too_large = width > WIDEST_SORTED && width * self[rows].length > LARGEST_COPIED;
        if is_too_large || indices.iter().any(|index| !index.runs.is_empty()) {
            return rows;
        }
        indices.retain(|index| index.gains_by_sorting());
        let Some(group) = indices.iter().max_by_key(|index| index.bound) else { return rows };
        let mut order: Vec<_> = (0..self[rows].length).collect();
        order.sort_by_key(|&row| group.positions[row]);
        let order = self.index(order, self[rows].length);
        self.take_rows(rows, &order)
    }

    /// How many known numbers each row of a node holds.
    fn width(&self, id: Id) -> usize {
        match &self[id].op {
            Op::Array(_) | Op::Gather(_) => 1,
            Op::Product(matrix) => matrix.columns,
            _ => 0,
        }
    }

    pub(super) fn gather_index(&self, id: Id) -> Option<Shared<Index>> {
        match &self[id].op {
            Op::Gather(index) => Some(index.clone()),
            _ => None,
        }
    }

    /// Σᵢ wᵢ f(xᵢ) = Σ over distinct x of (Σ w) f(x), if that saves operations.
    pub(super) fn sum_over_distinct_rows(&mut self, term: Id) -> Option<Id> {
        let weighted = self.as_map(term, Mul).or_else(|| self.as_map(term, TimesOrZero));
        // Weights of both signs would cancel, and hide an infinite term.
        let weighted = weighted
            .filter(|&[weights, _]| self.is_known(weights) && self.is_non_negative(weights));
        let [weights, rows] = weighted.unwrap_or([self.number(1.0), term]);
        let count = self[term].length;
        let nodes = self.movable_rows(rows)?;
        // Merging is sure to save the last operation. The others may be needed for all rows by
        // another term, and are then computed again for the distinct ones.
        let total: usize = nodes.iter().map(|&id| self.cost(id)).sum();
        let most = (count / 4).max(count * self.cost(rows) * 9 / (10 * (total + 1)));
        let classes = self.classes(&nodes, count, most)?;
        let mut totals = vec![0.0; classes.firsts.len()];
        for (&class, weight) in classes.of_row.iter().zip(self.values(weights, count)?) {
            totals[class] += weight;
        }
        let size = if totals.len() <= MOST_SCALAR_TERMS { 1 } else { totals.len() };
        let mut sum = self.number(0.0);
        for (firsts, totals) in classes.firsts.chunks(size).zip(totals.chunks(size)) {
            let firsts = self.index(firsts.iter().copied(), count);
            let factors = [self.array(totals.to_vec()), self.take_rows(rows, &firsts)];
            let terms = self.map(TimesOrZero, &factors);
            let part = self.plain_sum(terms, size);
            sum = self.add(sum, part);
        }
        Some(sum)
    }

    /// About how many additions one row of a node costs.
    fn cost(&self, id: Id) -> usize {
        match &self[id].op {
            Op::Map(function) => function.cost(),
            Op::Product(matrix) => matrix.columns,
            Op::Gather(_) => 2,
            _ => 0,
        }
    }

    /// Σ select(c, a, b) for a known c, with each branch computed on its own rows only.
    pub(super) fn split_by_condition(&mut self, rows: Id) -> Option<[(Id, usize); 2]> {
        let [condition, then, otherwise] = self.as_map(rows, Select)?;
        let flags = self.as_array(condition)?;
        let count = flags.len();
        let (taken, others): (Vec<_>, Vec<_>) = (0..count).partition(|&row| flags[row] != 0.0);
        self.movable_rows(rows)?;
        Some([(then, taken), (otherwise, others)].map(|(branch, rows)| {
            let index = self.index(rows, count);
            (self.take_rows(branch, &index), index.positions.len())
        }))
    }

    /// The classes of rows that agree in all the known values of `nodes`, unless there are more
    /// than `most`, which is at most 90% of the rows.
    pub(super) fn classes(&self, nodes: &[Id], count: usize, most: usize) -> Option<Classes> {
        // If a tenth of n rows repeat others, 16 √n random ones hold 25 such pairs on average.
        if count >= FEWEST_SAMPLED {
            let mut sample: Vec<_> =
                (0..16 * count.isqrt()).map(|at| scrambled(at) % count).collect();
            sample.sort_unstable();
            sample.dedup();
            self.classes_among(nodes, sample.iter().copied(), sample.len() - 1)?;
        }
        self.classes_among(nodes, 0..count, most)
    }

    fn classes_among(
        &self,
        nodes: &[Id],
        rows: impl ExactSizeIterator<Item = usize> + Clone,
        most: usize,
    ) -> Option<Classes> {
        let mut classes = Classes::one(rows.len());
        for &id in nodes {
            for column in 0..self.width(id) {
                let key = |row: usize| match &self[id].op {
                    Op::Array(values) => values[row].to_bits(),
                    Op::Gather(index) => index.positions[row].into(),
                    Op::Product(matrix) => matrix.get(row, column).to_bits(),
                    _ => 0,
                };
                classes.refine(rows.clone().map(key), most)?;
            }
        }
        Some(classes)
    }

    /// Some rows of `rows`, computed from those rows of its sources.
    fn take_rows(&mut self, rows: Id, index: &Shared<Index>) -> Id {
        self.take_rows_by(rows, index, &mut |ir, source| ir.gather(source, index))
    }

    /// [`Ir::take_rows`], where `take` gives those rows of a source.
    pub(super) fn take_rows_by(
        &mut self,
        rows: Id,
        index: &Shared<Index>,
        take: &mut dyn FnMut(&mut Self, Id) -> Id,
    ) -> Id {
        let taken = |ir: &Self, id| ir.reindexed.get(&(id, index.clone())).copied().unwrap_or(id);
        for id in self.row_nodes(rows) {
            if self.reindexed.contains_key(&(id, index.clone())) {
                continue;
            }
            let node = self[id].clone();
            let new = match &node.op {
                Op::Map(function) => {
                    let operands: Vec<_> =
                        node.operands.iter().map(|&id| taken(self, id)).collect();
                    self.map(*function, &operands)
                }
                Op::Product(matrix) => {
                    let element =
                        |row: usize, column| matrix.get(index.positions[row] as usize, column);
                    let matrix =
                        KnownMatrix::from_fn(index.positions.len(), matrix.columns, element);
                    self.product(&Shared::new(matrix), node.operands[0])
                }
                _ => take(self, id),
            };
            self.reindexed.insert((id, index.clone()), new);
        }
        taken(self, rows)
    }
}

/// A number that looks random: the output function of SplitMix64.
fn scrambled(counter: usize) -> usize {
    let mix = |x: u64, shift: u32, factor: u64| (x ^ (x >> shift)).wrapping_mul(factor);
    let state = (counter as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (mix(mix(state, 30, 0xbf58_476d_1ce4_e5b9), 27, 0x94d0_49bb_1331_11eb) >> 16) as usize
}

/// A partition of rows. Classes are numbered in the order in which they first appear.
pub(super) struct Classes {
    pub of_row: Vec<usize>,
    pub firsts: Vec<usize>,
}

impl Classes {
    fn one(count: usize) -> Self {
        Self { of_row: vec![0; count], firsts: vec![0] }
    }

    fn refine(&mut self, keys: impl Iterator<Item = u64>, most: usize) -> Option<()> {
        let mut numbers = FxHashMap::default();
        self.firsts.clear();
        for (row, (class, key)) in self.of_row.iter_mut().zip(keys).enumerate() {
            // Whole numbers differ only in their high bits, which the hash would waste.
            *class = *numbers.entry((*class, key ^ (key >> 32))).or_insert_with(|| {
                self.firsts.push(row);
                self.firsts.len() - 1
            });
            if self.firsts.len() > most {
                return None;
            }
        }
        Some(())
    }
}
