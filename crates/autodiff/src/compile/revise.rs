//! Giving some nodes other meanings than they were recorded with.

use super::Compiler;
use crate::graph::{NodeId, Op, Recording};
use crate::{Array, GraphError, Shape};

impl Compiler<'_> {
    /// Gives `node` the value and the shape of `other`. Do so before anything uses the node.
    ///
    /// # Errors
    ///
    /// If `other` cannot be compiled.
    pub fn redirect(&mut self, node: NodeId, other: NodeId) -> Result<(), GraphError> {
        self.lowered[node.0] = Some(self.lower(other)?);
        self.shapes[node.0] = self.shapes[other.0];
        Ok(())
    }

    /// Computes `nodes` as they were recorded, passing over all that has been fixed or freed except
    /// the `shared` nodes. Do so before anything uses them.
    ///
    /// # Errors
    ///
    /// If the shapes of the shared nodes no longer fit.
    pub fn pin(&mut self, nodes: &[NodeId], shared: &[NodeId]) -> Result<(), GraphError> {
        let mut recorded = self.recording.compiler();
        for node in shared {
            recorded.shapes[node.0] = self.shapes[node.0];
            recorded.lowered[node.0] = self.lowered[node.0];
        }
        recorded.ir = std::mem::take(&mut self.ir);
        let outcome = nodes.iter().try_for_each(|&node| {
            self.lowered[node.0] = Some(recorded.lower(node)?);
            self.shapes[node.0] = recorded.shapes[node.0];
            Ok(())
        });
        self.ir = recorded.ir;
        outcome
    }
}

impl Recording {
    /// A copy in which some nodes are these constants, and others are variables of these shapes.
    ///
    /// # Errors
    ///
    /// If the new shapes do not fit together.
    pub fn revised(
        &self,
        constants: &[(NodeId, Array)],
        variables: &[(NodeId, Shape)],
    ) -> Result<Self, GraphError> {
        let mut nodes = self.nodes.clone();
        let constants =
            constants.iter().map(|(id, array)| (id, Op::Constant(Box::new(array.clone()))));
        for (id, op) in
            constants.chain(variables.iter().map(|(id, shape)| (id, Op::Variable(*shape))))
        {
            (nodes[id.0].op, nodes[id.0].operands) = (op, Vec::new());
        }
        let mut revised = Self { nodes: Vec::new(), names: self.names.clone() };
        for node in nodes {
            revised.push(node)?;
        }
        Ok(revised)
    }
}
