//! Nodes that move elements about or combine them linearly, and calls of whole-array operations.

use super::{Id, Index, Ir, KnownMatrix, Node, Op, Shared};
use crate::operation::{Call, Inputs};

impl Ir {
    /// `id` with all its `length` elements written out.
    pub(crate) fn fill(&mut self, id: Id, length: usize) -> Id {
        match length {
            _ if self[id].length == length => id,
            0 => self.array(Vec::new()),
            _ => self.node(Op::Fill, &[id], length),
        }
    }

    pub(crate) fn view(&mut self, source: Id, offset: usize, length: usize) -> Id {
        if length == 0 {
            return self.array(Vec::new());
        }
        if self.is_scalar(source) || self[source].length == length {
            return source;
        }
        self.answer(Node { op: Op::View(offset), operands: vec![source], length }, |ir| {
            let node = &ir[source];
            match &node.op {
                Op::Array(_) => Some(ir.array(ir.as_array(source)?[offset..][..length].to_vec())),
                Op::View(outer) => Some(ir.view(node.operands[0], outer + offset, length)),
                Op::Gather(index) if length == 1 => {
                    Some(ir.view(node.operands[0], index.positions[offset] as usize, 1))
                }
                Op::Assemble(offsets) => {
                    let extent =
                        |(&start, &part): (&usize, &Id)| (start..start + ir[part].length, part);
                    let mut near = 0..offsets.len();
                    if ir.disjoint.contains(&source) {
                        let next = offsets.partition_point(|&start| start <= offset);
                        near = next.saturating_sub(1)..next;
                    }
                    let parts = offsets[near.clone()].iter().zip(&node.operands[near]);
                    let mut touched = parts
                        .map(extent)
                        .filter(|(range, _)| range.start < offset + length && offset < range.end);
                    let (range, part) = touched.next()?;
                    let is_inside = range.start <= offset && offset + length <= range.end;
                    (is_inside && touched.next().is_none()).then(|| match ir[part].op {
                        Op::Fill => ir[part].operands[0],
                        _ => ir.view(part, offset - range.start, length),
                    })
                }
                _ => None,
            }
        })
    }

    /// Zeros of this length, plus each part, given as (offset, length, node).
    pub(crate) fn assemble(&mut self, parts: &[(usize, usize, Id)], length: usize) -> Id {
        let parts: Vec<_> =
            parts.iter().filter(|part| part.1 > 0 && !self.is(part.2, 0.0)).collect();
        if parts.iter().all(|part| self.is_known(part.2)) {
            let mut values = vec![0.0; length];
            for &&(offset, size, part) in &parts {
                let part = self.values(part, size).into_iter().flatten();
                values[offset..].iter_mut().zip(part).for_each(|(sum, value)| *sum += value);
            }
            return self.array(values);
        }
        if parts.iter().all(|part| part.1 == length) {
            let zero = self.number(0.0);
            return parts.iter().fold(zero, |sum, part| self.add(sum, part.2));
        }
        let mut sorted = parts.clone();
        sorted.sort_by_key(|part| part.0);
        let is_disjoint = sorted.windows(2).all(|pair| pair[0].0 + pair[0].1 <= pair[1].0);
        let parts = if is_disjoint { sorted } else { parts };
        let operands: Vec<_> = parts.iter().map(|part| self.fill(part.2, part.1)).collect();
        let offsets = parts.iter().map(|part| part.0).collect();
        let assembled = self.node(Op::Assemble(offsets), &operands, length);
        self.disjoint.extend(is_disjoint.then_some(assembled));
        assembled
    }

    /// The parts end to end, each given as (length, node).
    pub(crate) fn concatenate(&mut self, parts: impl IntoIterator<Item = (usize, Id)>) -> Id {
        let mut end = 0;
        let place = |(length, id)| {
            end += length;
            (end - length, length, id)
        };
        let parts: Vec<_> = parts.into_iter().map(place).collect();
        self.assemble(&parts, end)
    }

    pub(crate) fn gather(&mut self, source: Id, index: &Shared<Index>) -> Id {
        let length = index.positions.len();
        if self.is_scalar(source) && length > 0 {
            return source;
        }
        self.answer(Node { op: Op::Gather(index.clone()), operands: vec![source], length }, |ir| {
            if let Some(offset) = index.as_range() {
                return Some(ir.view(source, offset, length));
            }
            if index.positions.iter().all(|&position| position == index.positions[0]) {
                return Some(ir.view(source, index.positions[0] as usize, 1));
            }
            if let Some(values) = ir.as_array(source) {
                return Some(ir.array(index.iter().map(|at| values[at]).collect::<Vec<_>>()));
            }
            let Op::Gather(inner) = ir[source].op.clone() else { return None };
            let composed =
                ir.index(index.iter().map(|at| inner.positions[at] as usize), inner.bound);
            Some(ir.gather(ir[source].operands[0], &composed))
        })
    }

    /// [`Ir::gather`] at positions below `bound`.
    pub(crate) fn gather_at(
        &mut self,
        source: Id,
        positions: impl IntoIterator<Item = usize>,
        bound: usize,
    ) -> Id {
        let index = self.index(positions, bound);
        self.gather(source, &index)
    }

    pub(crate) fn scatter(&mut self, rows: Id, index: &Shared<Index>) -> Id {
        let count = index.positions.len();
        if index.bound == 1 {
            return self.sum(rows, count);
        }
        if let Some(offset) = index.as_range() {
            return self.assemble(&[(offset, count, rows)], index.bound);
        }
        if let Some(values) = self.values(rows, count) {
            let mut sums = vec![0.0; index.bound];
            index.iter().zip(&values).for_each(|(position, value)| sums[position] += value);
            return self.array(sums);
        }
        let rows = self.fill(rows, count);
        self.node(Op::Scatter(index.clone()), &[rows], index.bound)
    }

    pub(crate) fn product(&mut self, matrix: &Shared<KnownMatrix>, vector: Id) -> Id {
        if let Some(values) = self.values(vector, matrix.columns) {
            let row = |row| values.iter().enumerate().map(|(at, x)| matrix.get(row, at) * x).sum();
            return self.array((0..matrix.rows).map(row).collect::<Vec<f64>>());
        }
        let vector = self.fill(vector, matrix.columns);
        self.node(Op::Product(matrix.clone()), &[vector], matrix.rows)
    }

    pub(crate) fn transposed_product(&mut self, matrix: &Shared<KnownMatrix>, vector: Id) -> Id {
        if let Some(values) = self.values(vector, matrix.rows) {
            let column = |at| matrix.column(at).zip(&values).map(|(a, x)| a * x).sum();
            return self.array((0..matrix.columns).map(column).collect::<Vec<f64>>());
        }
        let vector = self.fill(vector, matrix.rows);
        self.node(Op::TransposedProduct(matrix.clone()), &[vector], matrix.columns)
    }

    pub(crate) fn call(&mut self, call: Call, inputs: &[Id]) -> Id {
        let sized = || inputs.iter().zip(&call.inputs).map(|(&id, shape)| (id, shape.size()));
        let length = call.output.size();
        if length == 0 {
            return self.array(Vec::new());
        }
        if inputs.iter().all(|&id| self.is_known(id)) {
            let (mut memory, mut offsets) = (Vec::new(), Vec::new());
            for (id, size) in sized() {
                offsets.push(memory.len());
                memory.extend(self.values(id, size).into_iter().flatten());
            }
            let inputs = Inputs { memory: &memory, offsets: &offsets, shapes: &call.inputs };
            let mut output = vec![0.0; length];
            call.operation.value(inputs, &mut output, &mut vec![0.0; call.scratch()]);
            return self.array(output);
        }
        let operands: Vec<_> = sized().map(|(id, size)| self.fill(id, size)).collect();
        self.node(Op::Call(Shared::new(call)), &operands, length)
    }
}
