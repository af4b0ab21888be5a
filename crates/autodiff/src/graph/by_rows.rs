//! Whether terms are computed row by row, so that their rows can be held in several places.

use std::hash::{DefaultHasher, Hash, Hasher};

use super::recording::Node;
use super::{Axis, NodeId, Op, Recording};

/// Which nodes depend on the rows of some terms, from [`Recording::by_rows`].
#[derive(Clone, Debug)]
pub struct ByRows {
    reads_rows: Vec<bool>,
    outlines: Vec<u64>,
}

impl ByRows {
    /// Whether the node depends on the values of the rows, or on their number.
    pub fn reads_rows(&self, node: NodeId) -> bool {
        self.reads_rows[node.0]
    }

    /// A hash of how the node is computed, and of every constant in it that is not a row's. It is
    /// the same for other rows, within one build.
    pub fn outline(&self, node: NodeId) -> u64 {
        self.outlines[node.0]
    }
}

impl Recording {
    /// Checks that each row of the `terms` comes from that row of some constants, and otherwise
    /// only from values that all rows share.
    ///
    /// # Errors
    ///
    /// The expression through which a row depends on other rows, on their number, or on an unknown
    /// of its own.
    pub fn by_rows(&self, terms: &[NodeId]) -> Result<ByRows, String> {
        let refuse = |id: NodeId, problem: &str| format!("`{}` {problem}", self.formula(id));
        // Backwards: the axis along which each node has the rows.
        let (mut axes, mut shared) = (vec![None; self.nodes.len()], Vec::new());
        terms.iter().for_each(|&term| axes[term.0] = (self.rank(term) > 0).then_some(0));
        shared.extend(terms.iter().filter(|term| axes[term.0].is_none()));
        for (id, node) in self.nodes.iter().enumerate().rev() {
            let Some(axis) = axes[id] else { continue };
            if matches!(node.op, Op::Variable(_)) {
                return Err(refuse(NodeId(id), "has an unknown for each row"));
            }
            let mixes = || refuse(NodeId(id), "is not computed row by row");
            for (at, &operand) in node.operands.iter().enumerate() {
                match self.operand_axis(node, axis, at).ok_or_else(mixes)? {
                    Some(own) if *axes[operand.0].get_or_insert(own) != own => return Err(mixes()),
                    Some(_) => {}
                    None => shared.push(operand),
                }
            }
        }

        let (mut reads_rows, mut outlines) = (Vec::<bool>::new(), Vec::<u64>::new());
        let mut variables = 0;
        for (id, node) in self.nodes.iter().enumerate() {
            let is_width = matches!(node.op, Op::Length(Axis::Last))
                && self.rank(node.operands[0]) == 2
                && axes[node.operands[0].0] == Some(0);
            let inherits = !is_width && node.operands.iter().any(|operand| reads_rows[operand.0]);
            reads_rows.push(axes[id].is_some() || inherits);

            let (hasher, mut lengths) = (&mut DefaultHasher::new(), node.shape.axes());
            if let Some(axis) = axes[id] {
                lengths[axis] = usize::MAX;
            }
            lengths.hash(hasher);
            node.operands.iter().for_each(|operand| outlines[operand.0].hash(hasher));
            match &node.op {
                Op::Constant(_) if axes[id].is_some() => self.names.get(&NodeId(id)).hash(hasher),
                Op::Constant(array) => array.iter().for_each(|value| value.to_bits().hash(hasher)),
                Op::Variable(_) => {
                    variables += 1;
                    hasher.write_usize(variables);
                }
                op => format!("{op:?}").hash(hasher),
            }
            outlines.push(hasher.finish());
        }
        match shared.into_iter().filter(|node| reads_rows[node.0]).min() {
            Some(node) => Err(refuse(node, "is computed from all the rows")),
            None => Ok(ByRows { reads_rows, outlines }),
        }
    }

    fn rank(&self, node: NodeId) -> usize {
        self[node].shape.axes().len()
    }

    /// Where operand `at` has the rows that `node` has along `axis`: `Some(None)` if all the rows
    /// share it, and `None` if the operation mixes rows.
    fn operand_axis(&self, node: &Node, axis: usize, at: usize) -> Option<Option<usize>> {
        let ranks = |at: usize| self.rank(node.operands[at]);
        let (own, result) = (ranks(at), node.shape.axes().len());
        let only = |operand: usize, axis: usize| (at == operand).then_some(axis);
        let along = match (&node.op, ranks(0), axis) {
            (Op::Map(_) | Op::Alias, ..) | (Op::Concatenate, 2, 1) => Some(axis),
            (Op::Spread(_), ..) if own == result => Some(axis),
            (Op::Spread(Axis::First), _, 1) | (Op::Spread(Axis::Last), _, 0) => Some(0),
            (Op::Spread(_), ..) => None,
            (Op::Transpose, ..) => Some(result - 1 - axis),
            (Op::Stack, _, 1) => Some(0),
            (Op::Sum(Axis::Last) | Op::Item(Axis::Last, _) | Op::Part(..), 2, _) => Some(0),
            (Op::Slice(Axis::Last, _), 2, 0) | (Op::Pick, 2, _) => Some(0),
            (Op::Slice(Axis::First, _), 2, 1) | (Op::Item(Axis::First, _), 2, _) => Some(1),
            (Op::Take, 2, _) if axis == result - 1 => only(0, 1),
            (Op::Take | Op::Pick, ..) => only(1, axis),
            (Op::Dot, 2, 0) => only(0, 0),
            (Op::Dot, ..) => only(1, 1),
            (Op::Call(operation), 2, 0) if operation.is_by_rows() => only(0, 0),
            (Op::Call(operation), _, 1) if operation.is_by_columns() => only(1, 1),
            _ => return None,
        };
        Some(along.filter(|_| own > 0))
    }
}
