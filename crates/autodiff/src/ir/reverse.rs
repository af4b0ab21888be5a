//! Reverse-mode differentiation, from graph to more graph.

use flujo_math::Function::{self, TimesOrZero};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Id, Ir, Op};

/// A scalar times an array. The scalar waits until the array has been summed, which saves a pass
/// over the rows and lets that pass run before the scalar is known.
#[derive(Clone, Copy)]
struct Scaled {
    scale: Id,
    rows: Id,
}

/// What the users of a node have sent back to it.
#[derive(Default)]
struct Adjoint {
    whole: Vec<Scaled>,
    /// As (offset, length, node).
    parts: Vec<(usize, usize, Id)>,
}

impl Ir {
    /// `seed`ᵀ · ∂`output`/∂input, for each of `inputs`.
    pub(crate) fn pull_back(&mut self, output: Id, seed: Id, inputs: &[Id]) -> Vec<Id> {
        let mut active: FxHashSet<Id> = inputs.iter().copied().collect();
        let mut order = self.needed(&[output], |id| active.contains(&id));
        order.retain(|&id| {
            !active.contains(&id)
                && self[id].operands.iter().any(|operand| active.contains(operand))
                && active.insert(id)
        });
        let mut adjoints: FxHashMap<Id, Adjoint> = FxHashMap::default();
        let seed = self.scaled(seed);
        adjoints.entry(output).or_default().whole.push(seed);
        for &id in order.iter().rev() {
            if let Some(adjoint) = adjoints.remove(&id) {
                let adjoint = self.total(id, adjoint);
                if !self.is(adjoint.scale, 0.0) && !self.is(adjoint.rows, 0.0) {
                    self.propagate(id, adjoint, &active, &mut adjoints);
                }
            }
        }
        let mut gradients = FxHashMap::default();
        for &input in inputs {
            gradients.entry(input).or_insert_with(|| {
                let total = self.total(input, adjoints.remove(&input).unwrap_or_default());
                self.unscaled(total)
            });
        }
        inputs.iter().map(|input| gradients[input]).collect()
    }

    /// The product of the chain rule: a zero on either side gives zero, even against NaN.
    fn chain(&mut self, a: Id, b: Id) -> Id {
        self.map(TimesOrZero, &[a, b])
    }

    fn scaled(&mut self, id: Id) -> Scaled {
        let (scale, rows) = self.split_scale(id);
        Scaled { scale, rows }
    }

    fn unscaled(&mut self, scaled: Scaled) -> Id {
        self.chain(scaled.scale, scaled.rows)
    }

    fn total(&mut self, id: Id, adjoint: Adjoint) -> Scaled {
        let mut terms = adjoint.whole;
        if !adjoint.parts.is_empty() {
            let assembled = self.assemble(&adjoint.parts, self[id].length);
            terms.push(self.scaled(assembled));
        }
        let by_rows = self.merge(terms.iter().map(|term| (term.rows, term.scale)));
        let by_scale = self.merge(by_rows.iter().map(|&(rows, scale)| (scale, rows)));
        if let [(scale, rows)] = by_scale[..] {
            return Scaled { scale, rows };
        }
        let mut sum = self.number(0.0);
        for (scale, rows) in by_scale {
            let term = self.chain(scale, rows);
            sum = self.add(sum, term);
        }
        self.scaled(sum)
    }

    /// Adds up the second of each pair, over pairs with the same first.
    fn merge(&mut self, pairs: impl Iterator<Item = (Id, Id)>) -> Vec<(Id, Id)> {
        let mut pairs: Vec<_> = pairs.collect();
        pairs.sort_unstable();
        pairs.dedup_by(|next, kept| {
            if next.0 == kept.0 {
                kept.1 = self.add(kept.1, next.1);
            }
            next.0 == kept.0
        });
        pairs
    }

    fn propagate(
        &mut self,
        id: Id,
        adjoint: Scaled,
        active: &FxHashSet<Id>,
        adjoints: &mut FxHashMap<Id, Adjoint>,
    ) {
        let node = self[id].clone();
        let mut send = |ir: &mut Self, to: Id, scale: Id, rows: Id| {
            let inner = ir.scaled(rows);
            let sent = Scaled { scale: ir.chain(scale, inner.scale), rows: inner.rows };
            adjoints.entry(to).or_default().whole.push(sent);
        };
        let Scaled { scale, rows } = adjoint;
        let source = node.operands[0];
        let active_operands =
            node.operands.iter().enumerate().filter(|(_, id)| active.contains(id));
        let moved = match &node.op {
            Op::Map(function) => {
                for (position, &operand) in active_operands {
                    let sent = self.through_map(*function, position, id, adjoint);
                    send(self, operand, sent.scale, sent.rows);
                }
                return;
            }
            Op::Assemble(offsets) => {
                for (position, &operand) in active_operands {
                    let part = self.view(rows, offsets[position], self[operand].length);
                    send(self, operand, scale, part);
                }
                return;
            }
            Op::Call(call) => {
                let wanted = node.operands.iter().map(|operand| active.contains(operand)).collect();
                let operands = [&node.operands[..], &[id, self.fill(rows, node.length)]].concat();
                let lengths: Vec<_> =
                    node.operands.iter().map(|&input| self[input].length).collect();
                let all =
                    self.node(Op::Pullback(call.clone(), wanted), &operands, lengths.iter().sum());
                for (position, &operand) in active_operands {
                    let part = self.view(all, lengths[..position].iter().sum(), lengths[position]);
                    send(self, operand, scale, part);
                }
                return;
            }
            Op::View(offset) => {
                let part = (*offset, node.length, self.unscaled(adjoint));
                return adjoints.entry(source).or_default().parts.push(part);
            }
            Op::Sum => rows,
            Op::Fill => self.plain_sum(rows, node.length),
            Op::Gather(index) => self.scatter(rows, index),
            Op::Scatter(index) => self.gather(rows, index),
            Op::Product(matrix) => self.transposed_product(matrix, rows),
            Op::TransposedProduct(matrix) => self.product(matrix, rows),
            Op::Leaf(_) | Op::Number(_) | Op::Array(_) | Op::Extreme(_) | Op::Pullback(..) => {
                unreachable!("no adjoint passes through a source, a comparison or a derivative")
            }
        };
        send(self, source, scale, moved);
    }

    fn through_map(
        &mut self,
        function: Function,
        position: usize,
        id: Id,
        adjoint: Scaled,
    ) -> Scaled {
        let node = self[id].clone();
        let partial = self.partial(function, position, &node.operands, id);
        let partial = self.scaled(partial);
        let scale = self.chain(adjoint.scale, partial.scale);
        let rows = self.chain(adjoint.rows, partial.rows);
        let is_broadcast = self.is_scalar(node.operands[position]);
        Scaled { scale, rows: if is_broadcast { self.plain_sum(rows, node.length) } else { rows } }
    }
}
