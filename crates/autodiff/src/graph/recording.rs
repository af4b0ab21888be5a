//! A graph as plain data.

use std::panic::Location;

use rustc_hash::FxHashMap;

use super::Op;
use crate::{GraphError, MAX_OPERATIONS, MAX_SIZE, Shape};

/// A node of a [`Recording`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct NodeId(pub(crate) usize);

#[derive(Clone, Debug)]
pub struct Node {
    pub(crate) op: Op,
    pub operands: Vec<NodeId>,
    /// The shape while recording. Compiling with other inputs can give another.
    pub shape: Shape,
    pub location: &'static Location<'static>,
    /// The carries of the scans inside whose steps alone this node has a value.
    pub scans: Vec<NodeId>,
}

impl Node {
    pub(crate) fn new(op: Op, operands: Vec<NodeId>, location: &'static Location<'static>) -> Self {
        Self { op, operands, shape: Shape::Scalar, location, scans: Vec::new() }
    }
}

/// A finished graph. It can be [compiled](Recording::compiler) any number of times, with other
/// data and other shapes.
#[derive(Clone, Debug, Default)]
pub struct Recording {
    /// Operands come before the nodes that use them.
    pub(crate) nodes: Vec<Node>,
    pub(crate) names: FxHashMap<NodeId, String>,
}

#[doc(hidden)]
impl std::ops::Index<NodeId> for Recording {
    type Output = Node;

    fn index(&self, id: NodeId) -> &Node {
        &self.nodes[id.0]
    }
}

impl Recording {
    pub(crate) fn push(&mut self, mut node: Node) -> Result<NodeId, GraphError> {
        let id = NodeId(self.nodes.len());
        if id.0 >= MAX_OPERATIONS {
            return Err(GraphError::TooManyOperations);
        }
        let shapes: Vec<_> = node.operands.iter().map(|&operand| self[operand].shape).collect();
        node.shape = self.shape_of(&node, &shapes)?;
        node.scans = node.operands.iter().flat_map(|&id| self[id].scans.iter().copied()).collect();
        match node.op {
            Op::Carry => node.scans.push(id),
            Op::Scan => node.scans.retain(|&scan| scan != node.operands[1]),
            _ => {}
        }
        node.scans.sort_unstable();
        node.scans.dedup();
        self.nodes.push(node);
        Ok(id)
    }

    /// The shape of a node whose operands have these shapes.
    pub(crate) fn shape_of(&self, node: &Node, shapes: &[Shape]) -> Result<Shape, GraphError> {
        let shape = node.op.shape(shapes).map_err(|advice| {
            let mut operands: Vec<_> = node.operands.iter().zip(shapes).collect();
            if matches!(node.op, Op::Map(_) | Op::Scan) {
                operands.retain(|(_, shape)| **shape != Shape::Scalar);
            }
            let operands =
                operands.iter().take(6).map(|(id, shape)| (self.describe(**id), **shape));
            match node.operands.is_empty() {
                true => GraphError::Misuse { problem: advice, location: node.location },
                false => GraphError::Shape {
                    operands: operands.collect(),
                    advice,
                    location: node.location,
                },
            }
        })?;
        if shape.size() > MAX_SIZE {
            let what = format!("the array at {}", node.location);
            return Err(GraphError::TooLarge { what, size: shape.size() });
        }
        Ok(shape)
    }

    /// The shape that a node was recorded with.
    pub fn shape(&self, node: NodeId) -> Shape {
        self[node].shape
    }

    /// The nodes that a node is computed from directly.
    pub fn operands(&self, node: NodeId) -> &[NodeId] {
        self[node].value_operands()
    }

    /// The nodes among `candidates` that `nodes` are computed from, looking no further back than
    /// each. They are in the order in which they were recorded.
    pub fn sources(&self, nodes: &[NodeId], candidates: impl Fn(NodeId) -> bool) -> Vec<NodeId> {
        let mut found = crate::order::reachable(nodes, |id, pending| {
            if !candidates(id) {
                pending.extend(self[id].value_operands());
            }
        });
        found.retain(|&id| candidates(id));
        found
    }

    /// A node in the user's words: its name, or the names of what it is computed from.
    pub fn describe(&self, node: NodeId) -> String {
        let named = self.sources(&[node], |id| self.names.contains_key(&id));
        let names: Vec<_> =
            named.iter().take(6).map(|id| format!("`{}`", self.names[id])).collect();
        match named[..] {
            [] => "a constant".to_owned(),
            [only] if only == node => names.concat(),
            _ => format!("an expression of {}", names.join(", ")),
        }
    }
}

impl Node {
    /// The operands whose values matter, not only their shapes.
    pub fn value_operands(&self) -> &[NodeId] {
        match self.op {
            Op::Length(_) => &[],
            Op::Spread(_) => &self.operands[..1],
            _ => &self.operands,
        }
    }
}
