//! How rows flow through a graph, which tells a prediction what belongs together.

use super::{Axis, NodeId, Op, Recording};
use crate::Shape;

impl Recording {
    /// The nodes among `candidates` whose rows become the rows of `nodes`, perhaps shifted. A table
    /// that is looked up passes on no rows: its index does.
    pub fn row_sources(
        &self,
        nodes: &[NodeId],
        candidates: impl Fn(NodeId) -> bool,
    ) -> Vec<NodeId> {
        let roots: Vec<_> = nodes.iter().map(|&node| (node, 0)).collect();
        let rank = |node: NodeId| self[node].shape.axes().len();
        let found = crate::order::reachable(&roots, |(id, axis), pending| {
            let operands = &self[id].operands[..];
            if axis >= rank(id) || candidates(id) {
                return;
            }
            let (carriers, their_axis) = match (&self[id].op, axis) {
                (Op::Map(_) | Op::Alias | Op::Slice(..) | Op::Concatenate, _) => (operands, axis),
                (Op::Call(_), _) if operands.len() == 1 => (operands, axis),
                (Op::Sum(_) | Op::Item(Axis::Last, _) | Op::Part(..), _) => (operands, 0),
                (Op::Transpose, _) => (operands, rank(id) - 1 - axis),
                (Op::Spread(_), _) if rank(operands[0]) == rank(id) => (&operands[..1], axis),
                (Op::Spread(Axis::Last), 0) | (Op::Spread(Axis::First), 1) => (&operands[..1], 0),
                (Op::Dot | Op::Pick, 0) if rank(operands[0]) == 2 => {
                    (if matches!(self[id].op, Op::Dot) { &operands[..1] } else { operands }, 0)
                }
                (Op::Take | Op::Pick, 0) => (&operands[1..], 0),
                (Op::Stack, 1) => (operands, 0),
                (Op::Scan, 0) => (&operands[operands.len() / 2 + 1..], 0),
                _ => return,
            };
            pending.extend(carriers.iter().map(|&operand| (operand, their_axis)));
        });
        let is_source = |&(id, axis): &(NodeId, usize)| axis == 0 && rank(id) > 0 && candidates(id);
        found.into_iter().filter(is_source).map(|(id, _)| id).collect()
    }

    /// The table and the index of every [`take`](crate::Expr::take).
    pub fn lookups(&self) -> impl Iterator<Item = (NodeId, NodeId)> {
        let lookups = self.nodes.iter().filter(|node| matches!(node.op, Op::Take));
        lookups.map(|node| (node.operands[0], node.operands[1]))
    }

    /// The nodes that reduce the rows of `arrays` to something whose shape does not depend on their
    /// number, as a mean does. An operation's call counts only if it depends on no other variable.
    pub fn reductions_over_rows(&self, arrays: &[NodeId]) -> Vec<NodeId> {
        // Each node's shape if the arrays had one more row, unless that does not fit.
        let mut longer: Vec<Option<Shape>> =
            self.nodes.iter().map(|node| Some(node.shape)).collect();
        let mut varies = vec![false; self.nodes.len()];
        let mut reductions = Vec::new();
        for (id, node) in self.nodes.iter().enumerate() {
            if arrays.contains(&NodeId(id)) {
                let grown = node.shape.split_first().and_then(|(rows, row)| row.repeated(rows + 1));
                longer[id] = grown.or(Some(node.shape));
                continue;
            }
            varies[id] =
                matches!(node.op, Op::Variable(_)) || node.operands.iter().any(|id| varies[id.0]);
            if node.operands.iter().any(|&id| longer[id.0] != Some(self[id].shape)) {
                let shapes: Option<Vec<_>> = node.operands.iter().map(|id| longer[id.0]).collect();
                longer[id] = shapes.and_then(|shapes| node.op.shape(&shapes).ok());
                let reduces = match node.op {
                    Op::Call(_) => !varies[id],
                    _ => matches!(node.op, Op::Sum(_) | Op::Length(_) | Op::Dot),
                };
                reductions
                    .extend((reduces && longer[id] == Some(node.shape)).then_some(NodeId(id)));
            }
        }
        reductions
    }
}
