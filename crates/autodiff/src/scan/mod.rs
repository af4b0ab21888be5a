//! Compiling a recurrence, so that as little as possible runs step by step.

mod linear;
mod step;
mod stepwise;
mod tiled;

use std::sync::Arc;

use flujo_math::Function::{Add, Div, Mul, Sub};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::ir::{Id, Ir, Op};
use crate::operation::Call;
use crate::{GraphError, Operation, Shape};
use linear::LinearRecurrence;
use step::Step;
use stepwise::Stepwise;

/// A scan whose step has been lowered. `carry` and each current item are leaves.
pub(crate) struct Recurrence {
    pub steps: usize,
    pub initial: Id,
    pub carry: Id,
    pub next: Id,
    /// As (current item, whole sequence).
    pub sequences: Vec<(Id, Id)>,
}

/// The nodes of a step that change from one step to the next.
struct Body {
    steps: usize,
    /// Those that need no carry, each with its values for all steps, one step after another.
    lifted: FxHashMap<Id, Id>,
    /// The others, in order, from the carry on.
    sequential: Vec<Id>,
}

impl Recurrence {
    /// The carry after each step.
    pub(crate) fn lower(self, ir: &mut Ir) -> Result<Id, GraphError> {
        let body = self.lift(ir);
        if !body.sequential.contains(&self.next) {
            return Ok(body.for_all_steps(ir, self.next, ir[self.carry].length));
        }
        if let Some((slopes, offsets)) = self.as_linear(ir, &body) {
            let inputs = [(self.initial, 1), (slopes, ir[slopes].length), (offsets, self.steps)];
            let carries = self.call(ir, LinearRecurrence, &inputs);
            ir.bound_recurrence(carries, [self.initial, slopes, offsets]);
            return Ok(carries);
        }
        let inside: FxHashSet<_> = body.sequential.iter().copied().collect();
        let mut outside = ir.needed(&[self.next], |id| !inside.contains(&id));
        outside.retain(|id| !inside.contains(id) && !ir.is_known(*id));
        let (items, captures): (Vec<_>, Vec<_>) =
            outside.iter().partition(|id| body.lifted.contains_key(id));
        let mut inputs = vec![(self.initial, ir[self.carry].length)];
        inputs.extend(items.iter().map(|item| (body.lifted[item], self.steps * ir[*item].length)));
        inputs.extend(captures.iter().map(|&capture| (capture, ir[capture].length)));
        let wanted: Vec<_> = inputs.iter().map(|input| !ir.is_known(input.0)).collect();
        let given = [&[self.carry], &items[..], &captures].concat();
        let step = Step::new(ir, &given, items.len(), &body.sequential[1..], self.next);
        let operation = Stepwise::new(ir, &step, self.steps, &wanted)?;
        Ok(self.call(ir, operation, &inputs))
    }

    fn call(&self, ir: &mut Ir, operation: impl Operation, inputs: &[(Id, usize)]) -> Id {
        let (ids, shapes): (Vec<_>, _) =
            inputs.iter().map(|&(id, length)| (id, Shape::Vector(length))).unzip();
        let output = Shape::Matrix(self.steps, ir[self.carry].length);
        ir.call(Call { operation: Arc::new(operation), inputs: shapes, output }, &ids)
    }

    fn lift(&self, ir: &mut Ir) -> Body {
        let lifted = self.sequences.iter().copied().collect();
        let mut body = Body { steps: self.steps, lifted, sequential: vec![self.carry] };
        let mut inside = FxHashSet::from_iter([self.carry]);
        for id in ir.needed(&[self.next], |id| id <= self.carry) {
            let node = ir[id].clone();
            let needs_carry = node.operands.iter().any(|operand| inside.contains(operand));
            if !needs_carry
                && !node.operands.iter().any(|operand| body.lifted.contains_key(operand))
            {
                continue;
            }
            let lifted = match node.op {
                _ if needs_carry => None,
                Op::Map(function) => {
                    let lift = |&operand: &Id| body.for_all_steps(ir, operand, node.length);
                    let operands: Vec<_> = node.operands.iter().map(lift).collect();
                    Some(ir.map(function, &operands))
                }
                Op::View(offset) => {
                    Some(body.gather(ir, node.operands[0], node.length, |at| offset + at))
                }
                Op::Gather(index) => {
                    Some(body.gather(ir, node.operands[0], node.length, |at| {
                        index.positions[at] as usize
                    }))
                }
                _ => None,
            };
            match lifted {
                Some(lifted) => drop(body.lifted.insert(id, lifted)),
                None => {
                    inside.insert(id);
                    body.sequential.push(id);
                }
            }
        }
        body
    }

    /// The a and b of each step, if the step is a·carry + b for a scalar carry.
    fn as_linear(&self, ir: &mut Ir, body: &Body) -> Option<(Id, Id)> {
        let (zero, one) = (ir.number(0.0), ir.number(1.0));
        let mut forms = FxHashMap::from_iter([(self.carry, (one, zero))]);
        if !body.sequential.iter().all(|&id| ir.is_scalar(id)) {
            return None;
        }
        for &id in &body.sequential[1..] {
            let node = ir[id].clone();
            let (Op::Map(function), &[left, right]) = (node.op, &node.operands[..]) else {
                return None;
            };
            let [(a, b), (c, d)] = [left, right].map(|operand| match forms.get(&operand) {
                Some(&form) => form,
                None => (zero, body.for_all_steps(ir, operand, 1)),
            });
            let (slope, offset) = match function {
                Add | Sub => ([a, c], [b, d]),
                Mul | Div if !forms.contains_key(&right) => ([a, d], [b, d]),
                Mul if !forms.contains_key(&left) => ([b, c], [b, d]),
                _ => return None,
            };
            forms.insert(id, (ir.map(function, &slope), ir.map(function, &offset)));
        }
        forms.get(&self.next).copied()
    }
}

impl Body {
    /// A node that needs no carry, broadcast to `width`, for one step after another.
    fn for_all_steps(&self, ir: &mut Ir, id: Id, width: usize) -> Id {
        let length = ir[id].length;
        self.gather(ir, id, width, |at| at % length)
    }

    /// For one step after another, the `width` elements of `id` at these positions.
    fn gather(&self, ir: &mut Ir, id: Id, width: usize, position: impl Fn(usize) -> usize) -> Id {
        let (source, stride) = self.lifted.get(&id).map_or((id, 0), |&all| (all, ir[id].length));
        if ir.is_scalar(source) {
            return source;
        }
        let positions =
            (0..self.steps * width).map(|at| at / width * stride + position(at % width));
        ir.gather_at(source, positions, ir[source].length)
    }
}
