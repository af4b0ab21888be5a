//! Some elements of a node, at a cost that depends on them and not on the whole.

use std::sync::Arc;

use super::{Id, Index, Ir, Op, Shared};
use crate::Shape;
use crate::operation::Call;

/// Through how many rearrangements and calls a restriction passes.
const DEPTH: usize = 24;

impl Ir {
    /// The elements of `id` at these positions.
    pub(crate) fn restrict(&mut self, id: Id, positions: &[usize]) -> Id {
        self.restrict_within(id, positions, DEPTH)
    }

    fn restrict_within(&mut self, id: Id, positions: &[usize], depth: usize) -> Id {
        let length = self[id].length;
        if length == 1 {
            return id;
        }
        let mut distinct = positions.to_vec();
        distinct.sort_unstable();
        distinct.dedup();
        if depth == 0 || 2 * distinct.len() > length {
            return self.gather_at(id, positions.iter().copied(), length);
        }
        let index = self.index(distinct.iter().copied(), length);
        let taken = self.take_rows_by(id, &index, &mut |ir, source| {
            ir.restrict_source(source, &index, depth - 1)
                .unwrap_or_else(|| ir.gather(source, &index))
        });
        self.gather_at(taken, ranks(positions.iter().copied(), &distinct), distinct.len())
    }

    /// Increasing elements of a node that is not elementwise, from a part of its operands.
    fn restrict_source(&mut self, id: Id, index: &Shared<Index>, depth: usize) -> Option<Id> {
        let (node, count) = (self[id].clone(), index.positions.len());
        let source = *node.operands.first()?;
        let wanted: Vec<_> = index.iter().collect();
        let mut part = |id, positions: Vec<usize>| {
            (positions.len(), self.restrict_within(id, &positions, depth))
        };
        match &node.op {
            Op::Fill => Some(source),
            Op::View(offset) => Some(part(source, wanted.iter().map(|at| at + offset).collect()).1),
            Op::Gather(inner) => Some(
                part(source, wanted.iter().map(|&at| inner.positions[at] as usize).collect()).1,
            ),
            Op::Scatter(inner) => {
                let rows =
                    inner.iter().enumerate().filter(|(_, to)| wanted.binary_search(to).is_ok());
                let (rows, targets): (Vec<_>, Vec<_>) = rows.unzip();
                let rows = part(source, rows).1;
                let targets = self.index(ranks(targets, &wanted), count);
                Some(self.scatter(rows, &targets))
            }
            Op::Assemble(offsets) => {
                let mut parts = Vec::new();
                for (&offset, &operand) in offsets.iter().zip(&node.operands) {
                    let [start, end] = [offset, offset + self[operand].length]
                        .map(|end| wanted.partition_point(|&at| at < end));
                    let positions: Vec<_> =
                        wanted[start..end].iter().map(|at| at - offset).collect();
                    parts.push((
                        start,
                        end - start,
                        self.restrict_within(operand, &positions, depth),
                    ));
                }
                Some(self.assemble(&parts, count))
            }
            Op::Call(call) if call.operation.is_by_rows() => {
                let Shape::Matrix(_, columns) = call.inputs[0] else { return None };
                let width = call.output.as_columns().1;
                let mut rows: Vec<_> = wanted.iter().map(|at| at / width).collect();
                rows.dedup();
                let first = part(
                    source,
                    rows.iter().flat_map(|row| row * columns..(row + 1) * columns).collect(),
                )
                .1;
                let inputs = [&[Shape::Matrix(rows.len(), columns)], &call.inputs[1..]].concat();
                let output = call.operation.shape(&inputs).ok()?;
                let call = Call { operation: Arc::clone(&call.operation), inputs, output };
                let values = self.call(call, &[&[first], &node.operands[1..]].concat());
                let rows = ranks(wanted.iter().map(|at| at / width), &rows);
                let positions = rows.zip(&wanted).map(|(row, at)| row * width + at % width);
                Some(self.gather_at(values, positions, output.size()))
            }
            _ => None,
        }
    }
}

/// Where each value lies in `sorted`.
fn ranks(values: impl IntoIterator<Item = usize>, sorted: &[usize]) -> impl Iterator<Item = usize> {
    values.into_iter().map(|value| sorted.partition_point(|&other| other < value))
}
