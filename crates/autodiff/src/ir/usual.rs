//! A cheaper graph for the points at which every usual condition holds.
//!
//! A graph computes both sides of a selection, so a formula for extreme values would slow every
//! gradient. It is left to a second program, which runs only where the first finds that it must.

use flujo_math::Function::{Select, Usually};
use rustc_hash::FxHashMap;

use super::{Id, Ir, Node, Op};

impl Ir {
    /// The scalars `totals` as if their usual conditions held, and whether those do. None if they
    /// have none.
    pub(crate) fn assuming_the_usual(&mut self, totals: &[Id]) -> Option<(Vec<Id>, Id)> {
        let (zero, one) = (self.number(0.0), self.number(1.0));
        let (mut changed, mut all_hold) = (FxHashMap::default(), one);
        for id in self.needed(totals, |_| false) {
            let node = &self[id];
            let is_usual = node.op == Op::Map(Usually);
            if !is_usual && !node.operands.iter().any(|id| changed.contains_key(id)) {
                continue;
            }
            let operands: Vec<_> =
                node.operands.iter().map(|id| *changed.get(id).unwrap_or(id)).collect();
            if is_usual {
                let holds = self.all(operands[0]);
                all_hold = self.map(Select, &[all_hold, holds, zero]);
            }
            changed.insert(id, if is_usual { one } else { self.with_operands(id, &operands) });
        }
        let totals = totals.iter().map(|id| *changed.get(id).unwrap_or(id));
        (!changed.is_empty()).then(|| (totals.collect(), all_hold))
    }

    /// The operation of `id` on other operands, any of which may have shrunk to a scalar.
    fn with_operands(&mut self, id: Id, operands: &[Id]) -> Id {
        let Node { op, operands: old, length } = self[id].clone();
        let source = operands[0];
        match op {
            Op::Map(function) => self.map(function, operands),
            Op::Fill => self.fill(source, length),
            Op::Sum => self.sum(source, self[old[0]].length),
            Op::Extreme(_) if self.is_scalar(source) => source,
            Op::Extreme(_) => self.node(op, operands, 1),
            Op::View(offset) => self.view(source, offset, length),
            Op::Assemble(offsets) => {
                let part = |at: usize| (offsets[at], self[old[at]].length, operands[at]);
                self.assemble(&(0..offsets.len()).map(part).collect::<Vec<_>>(), length)
            }
            Op::Gather(index) => self.gather(source, &index),
            Op::Scatter(index) => self.scatter(source, &index),
            Op::Product(matrix) => self.product(&matrix, source),
            Op::TransposedProduct(matrix) => self.transposed_product(&matrix, source),
            Op::Call(call) => self.call((*call).clone(), operands),
            Op::Leaf(_) | Op::Number(_) | Op::Array(_) | Op::Pullback(..) => {
                unreachable!("a source has no operands, and the reverse pass comes later")
            }
        }
    }
}
