//! The points on which a process is evaluated, group by group.

use std::collections::HashMap;
use std::ops::Range;

use flujo_autodiff::Array;
use flujo_linalg::PaddedFactor;

use super::packed::packed_length;
use crate::ProcessError;
use crate::points::numbers;

/// The most points in one covariance matrix. Each chain then takes about 2 GB.
pub(super) const MOST_POINTS: usize = 8000;

/// Rows of inputs, end to end, with the group of each.
#[derive(Clone, Debug, Default)]
pub(super) struct Rows {
    values: Vec<f64>,
    columns: usize,
    pub groups: Vec<usize>,
}

impl Rows {
    /// A scalar `groups` holds for every row.
    pub(super) fn new(inputs: &Array, groups: &Array) -> Result<Self, String> {
        let count = inputs.shape().first().copied().unwrap_or(1);
        if groups.ndim() > 0 && groups.len() != count {
            return Err(format!("has {count} rows of inputs, but {} group labels", groups.len()));
        }
        Ok(Self {
            values: inputs.iter().copied().collect(),
            columns: inputs.shape().get(1).copied().unwrap_or(1),
            groups: groups.iter().cycle().take(count).map(|&group| group as usize).collect(),
        })
    }

    pub(super) fn count(&self) -> usize {
        self.groups.len()
    }

    /// These rows, followed by some of `other`.
    pub(super) fn and(mut self, other: &Self, rows: impl IntoIterator<Item = usize>) -> Self {
        self.columns = other.columns;
        for row in rows {
            self.values.extend(other.row(row));
            self.groups.push(other.groups[row]);
        }
        self
    }

    fn row(&self, row: usize) -> &[f64] {
        &self.values[row * self.columns..][..self.columns]
    }
}

/// The points of each group lie together.
#[derive(Debug)]
pub(super) struct GroupedPoints {
    /// A row for each point.
    pub rows: Vec<usize>,
    /// The point of each row, or 0 for a row that is left out.
    pub of_row: Vec<usize>,
    pub blocks: Vec<Block>,
}

/// One group, and where its arrays start among those of all groups.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Block {
    pub order: usize,
    pub first: usize,
    pub packed: usize,
    pub factor: usize,
}

impl Block {
    /// The blocks of these orders, end to end.
    pub(super) fn each(orders: impl Iterator<Item = usize>) -> impl Iterator<Item = Self> {
        orders.scan(Self::default(), |last, order| {
            *last = Self { order, ..last.end() };
            Some(*last)
        })
    }

    /// The empty block that follows this one.
    pub(super) fn end(self) -> Self {
        Self {
            order: 0,
            first: self.first + self.order,
            packed: self.packed + packed_length(self.order),
            factor: self.factor + PaddedFactor::length(self.order),
        }
    }

    pub(super) fn points(self) -> Range<usize> {
        self.first..self.first + self.order
    }
}

impl GroupedPoints {
    /// The `kept` rows as points, in order of first appearance. If `merges`, rows of one group with
    /// equal inputs are one point.
    pub(super) fn new(
        rows: &Rows,
        kept: impl Fn(usize) -> bool,
        merges: bool,
    ) -> Result<Self, ProcessError> {
        let (mut numbers, mut firsts) = (HashMap::new(), HashMap::new());
        let (mut members, mut places) = (Vec::<Vec<usize>>::new(), vec![(0, 0); rows.count()]);
        for row in (0..rows.count()).filter(|&row| kept(row)) {
            let block = *numbers.entry(rows.groups[row]).or_insert(members.len());
            members.resize(members.len().max(block + 1), Vec::new());
            let mut place = members[block].len();
            if merges {
                // Adding 0 makes the two zeros equal.
                let key: Vec<_> = rows.row(row).iter().map(|x| (x + 0.0).to_bits()).collect();
                place = *firsts.entry((block, key)).or_insert(place);
            }
            if place == members[block].len() {
                members[block].push(row);
            }
            if place == MOST_POINTS {
                return Err(ProcessError::TooLarge { rows: rows.count(), limit: MOST_POINTS });
            }
            places[row] = (block, place);
        }
        let blocks: Vec<_> = Block::each(members.iter().map(Vec::len)).collect();
        let end = blocks.last().map_or_else(Block::default, |last| last.end());
        if end.packed > packed_length(MOST_POINTS) {
            return Err(ProcessError::TooLarge { rows: end.first, limit: MOST_POINTS });
        }
        let point =
            |&(block, place): &(usize, usize)| blocks.get(block).map_or(0, |b| b.first + place);
        Ok(Self { rows: members.concat(), of_row: places.iter().map(point).collect(), blocks })
    }

    /// The same points with each as far as possible from those before it in its block.
    ///
    /// The first few whitened values then fix the function's broad course at any length-scale, and
    /// the rest add detail. In sorted order each extrapolates from close neighbours instead, with
    /// weights that swing as the length-scale moves.
    pub(super) fn spread_out(mut self, rows: &Rows) -> Self {
        let spans = (0..rows.columns).map(|column| {
            let values = || rows.values.iter().copied().skip(column).step_by(rows.columns);
            let span = values().fold(f64::MIN, f64::max) - values().fold(f64::MAX, f64::min);
            span.max(f64::MIN_POSITIVE)
        });
        let spans: Vec<_> = spans.collect();
        let squared_distance = |a: usize, b: usize| -> f64 {
            let columns = rows.row(a).iter().zip(rows.row(b)).zip(&spans);
            columns.map(|((a, b), span)| ((a - b) / span).powi(2)).sum()
        };
        let (old_rows, mut moved) = (self.rows.clone(), vec![0; self.rows.len()]);
        for block in &self.blocks {
            let total = |a: usize| {
                old_rows[block.points()]
                    .iter()
                    .map(|&b| squared_distance(old_rows[a], b))
                    .sum::<f64>()
            };
            // Until one is chosen, the most central point ranks highest.
            let mut rest: Vec<_> = block.points().map(|point| (point, -total(point))).collect();
            for place in block.points() {
                let best = (0..rest.len()).max_by(|&a, &b| rest[a].1.total_cmp(&rest[b].1));
                let (point, _) = rest.remove(best.expect("a point is left for each place"));
                (self.rows[place], moved[point]) = (old_rows[point], place);
                for (other, nearest) in &mut rest {
                    let distance = squared_distance(old_rows[point], old_rows[*other]);
                    *nearest = if place == block.first { distance } else { distance.min(*nearest) };
                }
            }
        }
        self.of_row.iter_mut().for_each(|point| *point = moved[*point]);
        self
    }

    /// The first and the second row of each pair, in the order of the packed covariances.
    pub(super) fn pairs(&self) -> [Array; 2] {
        let tails = self
            .blocks
            .iter()
            .flat_map(|block| block.points().map(|point| &self.rows[point..block.points().end]));
        let left = tails.clone().flat_map(|tail| std::iter::repeat_n(tail[0], tail.len()));
        [numbers(left), numbers(tails.flatten().copied())]
    }

    /// The empty block that follows the last, which gives the lengths of all the arrays.
    pub(super) fn end(&self) -> Block {
        self.blocks.last().map_or_else(Block::default, |last| last.end())
    }

    pub(super) fn largest_order(&self) -> usize {
        self.blocks.iter().map(|block| block.order).max().unwrap_or(0)
    }
}
