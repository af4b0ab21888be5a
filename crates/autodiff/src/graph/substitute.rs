//! Questions about dependence, and copies of expressions with parts replaced.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Expr, Graph, NodeId, Op};

impl Graph {
    /// Whether the value of `expr` is computed from `source`.
    pub fn depends_on<'g>(&'g self, expr: Expr<'g>, source: Expr<'g>) -> bool {
        let (expr, source) = (self.id(expr), self.id(source));
        // Nothing that was recorded before `source` can depend on it.
        self.recording.borrow().sources(&[expr], |id| id <= source).contains(&source)
    }

    /// [`Recording::sources`](super::Recording::sources) of an expression.
    pub fn sources<'g>(
        &'g self,
        expr: Expr<'g>,
        candidates: impl Fn(NodeId) -> bool,
    ) -> Vec<NodeId> {
        let root = self.id(expr);
        self.recording.borrow().sources(&[root], candidates)
    }

    /// The variables that `exprs` are computed from.
    pub fn variables<'g>(&'g self, exprs: &[Expr<'g>]) -> Vec<NodeId> {
        let nodes = exprs.iter().filter(|expr| expr.graph().is_some());
        let roots: Vec<_> = nodes.map(|&expr| self.id(expr)).collect();
        let recording = self.recording.borrow();
        recording.sources(&roots, |id| matches!(recording[id].op, Op::Variable(_)))
    }

    /// Whether each element of `expr` depends on the same element of `source`, and on no other.
    pub fn is_elementwise_in<'g>(&'g self, expr: Expr<'g>, source: Expr<'g>) -> bool {
        let (expr, source) = (self.id(expr), self.id(source));
        let dependents = self.dependents(&[source], &[expr]);
        let recording = self.recording.borrow();
        dependents.iter().all(|&id| {
            let node = &recording[id];
            let array = node.operands[0];
            let is_aligned = match node.op {
                Op::Map(_) | Op::Alias | Op::Spread(_) => true,
                Op::Take | Op::Pick => array != source && dependents.binary_search(&array).is_err(),
                _ => false,
            };
            is_aligned && node.shape == recording[source].shape
        })
    }

    /// How many nodes of `exprs` depend on `source`, and how many elements they have in all.
    pub fn dependent_size<'g>(&'g self, exprs: &[Expr<'g>], source: Expr<'g>) -> (usize, usize) {
        let roots: Vec<_> = exprs.iter().map(|&expr| self.id(expr)).collect();
        let dependents = self.dependents(&[self.id(source)], &roots);
        let recording = self.recording.borrow();
        (dependents.len(), dependents.iter().map(|&id| recording[id].shape.size()).sum())
    }

    /// Copies of `exprs` in which each first of a pair is replaced by its second.
    pub fn substitute<'g>(
        &'g self,
        exprs: &[Expr<'g>],
        pairs: &[(Expr<'g>, Expr<'g>)],
    ) -> Vec<Expr<'g>> {
        let roots: Vec<_> = exprs.iter().map(|&expr| self.id(expr)).collect();
        let mut copies: FxHashMap<_, _> =
            pairs.iter().map(|&(old, new)| (self.id(old), self.id(new))).collect();
        let replaced: Vec<_> = copies.keys().copied().collect();
        for id in self.dependents(&replaced, &roots) {
            let mut node = self.recording.borrow()[id].clone();
            for operand in &mut node.operands {
                *operand = copies.get(operand).copied().unwrap_or(*operand);
            }
            let pushed = self.recording.borrow_mut().push(node);
            copies.insert(id, pushed.unwrap_or_else(|error| self.fail(error)));
        }
        roots.iter().map(|root| self.expr(*copies.get(root).unwrap_or(root))).collect()
    }

    /// The nodes on the way from the sources to the roots, in order, without the sources.
    fn dependents(&self, sources: &[NodeId], roots: &[NodeId]) -> Vec<NodeId> {
        let recording = self.recording.borrow();
        let earliest = sources.iter().min().copied();
        let mut nodes = crate::order::reachable(roots, |id, pending| {
            pending
                .extend(recording[id].value_operands().iter().filter(|&&id| Some(id) > earliest));
        });
        let mut dependent: FxHashSet<_> = sources.iter().copied().collect();
        nodes.retain(|&id| {
            let depends = recording[id].value_operands().iter().any(|id| dependent.contains(id));
            depends && dependent.insert(id)
        });
        nodes
    }
}
